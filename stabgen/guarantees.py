"""Records of what holds for a learner: its stability, and a certificate of its risk."""

from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from stabgen.display import DisplaysAsTable, DisplayTable
from stabgen.text import rounded_up
from stabgen.validation import NON_NEGATIVE, Floats

Source = Literal["proved", "claimed"]


class StabilityKind(StrEnum):
    """The change to the training set that a stability constant is about."""

    REMOVE_ONE = "remove-one"
    REPLACE_ONE = "replace-one"


def effective_gamma(*, gamma: ArrayLike | None = None, beta: ArrayLike | None = None) -> Floats:
    """The gamma that a bound on the gap consumes: min(gamma, beta / 2), of those given.

    The proofs use replace-one stability alone, and beta <= 2 gamma.
    """
    if beta is None:
        if gamma is None:
            raise ValueError("Give the stability as gamma= (remove-one) or beta= (replace-one).")
        return NON_NEGATIVE.array("gamma", gamma)
    half = NON_NEGATIVE.array("beta", beta) / 2
    return half if gamma is None else np.minimum(NON_NEGATIVE.array("gamma", gamma), half)


@dataclass(frozen=True, kw_only=True)
class Stability:
    """Record the uniform stability of a loss, over every training set of one size and every test point.

    Attributes
    ----------
    gamma : float
        The most that removing a row moves the loss. Where ``notion`` is replace-one, removal is not
        covered, and this is beta / 2, which the bounds on the gap may consume in its place.
    beta : float
        The most that replacing a row moves the loss.
    notion : StabilityKind
        Which of the two was established.
    source : {"proved", "claimed"}
        A claimed constant is the user's word. A measured one is never a ``Stability``.
    loss : str
        The loss that the constants are for.
    loss_bound : float
        The largest value of that loss, at which both constants are capped.

    References
    ----------
    Bousquet and Elisseeff (2002), "Stability and generalization", Definition 6, is the remove-one notion.

    Examples
    --------
    >>> print(Stability.remove_one(0.01, loss="squared error"))
    proved gamma = 0.01, beta = 0.02
    >>> Stability.replace_one(0.01, loss="squared error").effective_gamma
    0.005
    """

    gamma: float
    beta: float
    notion: StabilityKind
    source: Source
    loss: str
    loss_bound: float = field(default=1.0, repr=False)

    @classmethod
    def remove_one(
        cls,
        gamma: float,
        *,
        loss: str,
        beta: float | None = None,
        source: Source = "proved",
        loss_bound: float = 1.0,
    ) -> "Stability":
        """Make the record from a remove-one constant.

        Parameters
        ----------
        gamma : float
            The most that removing a row moves the loss.
        loss : str
            The loss, in words.
        beta : float, optional
            A replace-one constant, if one below 2 gamma is known.
        source : {"proved", "claimed"}, default "proved"
            Whether there is a proof.
        loss_bound : float, default 1
            The largest loss, at which both constants are capped.

        Returns
        -------
        Stability
            A record with both constants.
        """
        gamma = _capped(gamma, loss_bound)
        beta = _capped(2 * gamma if beta is None else beta, loss_bound)
        return cls(
            gamma=gamma,
            beta=beta,
            notion=StabilityKind.REMOVE_ONE,
            source=source,
            loss=loss,
            loss_bound=loss_bound,
        )

    @classmethod
    def replace_one(
        cls, beta: float, *, loss: str, source: Source = "proved", loss_bound: float = 1.0
    ) -> "Stability":
        """Make the record from a replace-one constant alone.

        Parameters
        ----------
        beta : float
            The most that replacing a row moves the loss.
        loss : str
            The loss, in words.
        source : {"proved", "claimed"}, default "proved"
            Whether there is a proof.
        loss_bound : float, default 1
            The largest loss, at which the constant is capped.

        Returns
        -------
        Stability
            A record whose ``gamma`` is beta / 2, and which does not cover the removal of a row.
        """
        beta = _capped(beta, loss_bound)
        gamma = float(effective_gamma(beta=beta))
        return cls(
            gamma=gamma,
            beta=beta,
            notion=StabilityKind.REPLACE_ONE,
            source=source,
            loss=loss,
            loss_bound=loss_bound,
        )

    @property
    def effective_gamma(self) -> float:
        """min(gamma, beta / 2), which certificates and the sharper bounds consume."""
        return float(effective_gamma(gamma=self.gamma, beta=self.beta))

    def __str__(self) -> str:
        gamma, beta = rounded_up(self.gamma), rounded_up(self.beta)
        if self.notion is StabilityKind.REPLACE_ONE:
            return f"{self.source} beta = {beta} (replace-one only; gamma stands for beta/2)"
        return f"{self.source} gamma = {gamma}, beta = {beta}"


def _capped(constant: float, loss_bound: float) -> float:
    """A loss in [0, B] is always B-stable, which is also the safe reading of NaN."""
    if constant < 0:
        raise ValueError(f"A stability constant must be >= 0; got {constant}.")
    return float(constant) if constant < loss_bound else float(loss_bound)


@dataclass(frozen=True, kw_only=True, repr=False)
class Certificate(DisplaysAsTable):
    """Record a proved upper bound on a model's expected loss on a new row.

    With probability at least 1 - delta over the draw of the rows, the risk is at most ``certified_risk``.
    An estimator's ``certificate`` returns one. It displays as a table, and ``print`` adds the assumptions.

    Attributes
    ----------
    certified_risk : float
        The proved upper bound on the expected loss on a new row.
    empirical_risk : float
        The measured loss that the bound starts from.
    n, delta : int, float
        The number of rows that the bound counts, and the failure probability.
    gamma : float or None
        The effective gamma that the bound consumed; None where the bound needs no stability.
    bound : str
        The name of the bound that was used.
    loss : str
        The loss that is covered, in [0, 1].
    assumptions : tuple of str
        What must be true for the statement to hold.
    solver_error : float
        The most that the solver's inexactness moves a loss. It is already paid for.
    settings_tried : int
        The number of settings or models that share ``delta``.
    status : {"proved", "claimed"}
        It is claimed if it rests on the constant of a learner of your own.

    References
    ----------
    `stabgen.bounds.risk` states the bound from stability. The proofs are model-written and not peer-reviewed.

    Examples
    --------
    >>> from stabgen.estimators import StableLogisticRegression
    >>> model = StableLogisticRegression(C=0.01).fit([[1.0], [-1.0]] * 500, ["up", "down"] * 500)
    >>> certificate = model.certificate(delta=0.05)
    >>> certificate.empirical_risk < certificate.certified_risk < 0.15, certificate.n
    (True, 1000)
    """

    certified_risk: float
    empirical_risk: float
    n: int
    delta: float
    gamma: float | None
    bound: str
    loss: str
    assumptions: tuple[str, ...]
    solver_error: float = 0.0
    settings_tried: int = 1
    status: Source = "proved"

    @property
    def vacuous(self) -> bool:
        """Whether the certificate says nothing, since every risk is at most 1."""
        return self.certified_risk >= 1

    def to_dict(self) -> dict[str, Any]:
        """Return the certificate as plain values.

        Returns
        -------
        dict
            The attributes by name, in types that `json.dumps` accepts.
        """
        values = {name: getattr(self, name) for name in Certificate.__dataclass_fields__}
        return {**values, "assumptions": list(self.assumptions), "vacuous": self.vacuous}

    def _display_table(self) -> DisplayTable:
        rows: list[tuple[str, object]] = [
            (f"risk, {self.status} at most", rounded_up(self.certified_risk) + " (vacuous)" * self.vacuous),
            ("except with probability", f"{self.delta:g}"),
            ("measured loss", self.empirical_risk),
            ("rows", self.n),
            *([] if self.gamma is None else [("gamma", rounded_up(self.gamma))]),
            ("bound", self.bound),
            ("loss", self.loss),
        ]
        return DisplayTable(title="Certificate", rows=rows, notes=["print() gives the assumptions."])

    def __str__(self) -> str:
        stability = "" if self.gamma is None else f", gamma = {rounded_up(self.gamma)}"
        word = "Certified" if self.status == "proved" else "Claimed"
        lines = [
            f"{word} risk: at most {rounded_up(self.certified_risk)}{' (vacuous)' * self.vacuous}, "
            f"except with probability {self.delta:g}",
            f"Loss: {self.loss}",
            f"Measured on the {self.n:,} training rows: {self.empirical_risk:.4g}",
            f"Bound: {self.bound}{stability}",
            "Assumptions:",
            *(f"  - {assumption}" for assumption in self.assumptions),
        ]
        return "\n".join(lines)
