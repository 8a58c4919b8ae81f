"""What a private choice returns."""

from dataclasses import dataclass, field
from typing import Any

from stabgen.display import DisplaysAsTable, DisplayTable
from stabgen.guarantees import Certificate
from stabgen.text import one_line, rounded_up, wrapped


@dataclass(frozen=True, kw_only=True, repr=False)
class Selection(DisplaysAsTable):
    """Hold the candidate that `select` chose, and the privacy of that choice.

    Unless ``disclose`` was set, ``index`` is all that depends on the protected rows. The result displays as
    a table, and ``print`` gives the same in sentences.

    Attributes
    ----------
    index : int
        The position of the chosen candidate.
    estimator : estimator
        An unfitted copy of it. Fitting it to the rows is not private, but it can be the ``estimator`` of a
        `PrivateClassifier` or a `PrivateRegressor` if it is one that they cover.
    is_private : bool
        False if a seed was given, which anyone can replay.
    epsilon, mechanism : float, str
        The privacy of ``index`` when one protected row is replaced, and how it was drawn.
    candidates, n : int
        The number of candidates, and of protected rows, which is public.
    sensitivity : float
        The most that one row moves a score.
    expected_shortfall : float
        A bound on how far, on average, the choice's training loss is above the best.
    protected : str
        Which rows are protected.
    empirical_risks, certificate : tuple of float or None, Certificate or None
        NOT private, and None unless ``disclose`` was set: every training loss, and the chosen model's
        certificate, with delta shared among the candidates.

    Examples
    --------
    >>> import stabgen
    >>> from stabgen.estimators import StableLogisticRegression
    >>> candidates = [StableLogisticRegression(C=C) for C in (0.001, 0.01)]
    >>> choice = stabgen.select(candidates, [[1.0], [-1.0]] * 50, [1, 0] * 50, epsilon=1, classes=[0, 1])
    >>> choice.index in (0, 1), choice.is_private
    (True, True)
    """

    index: int
    estimator: Any = field(compare=False)
    is_private: bool
    epsilon: float
    mechanism: str
    candidates: int
    n: int
    sensitivity: float
    expected_shortfall: float
    protected: str
    empirical_risks: tuple[float, ...] | None = None
    certificate: Certificate | None = None

    def to_dict(self) -> dict[str, Any]:
        """Return the choice as plain values.

        Returns
        -------
        dict
            The attributes that are not None, in types that `json.dumps` accepts.
        """
        values = {name: value for name, value in vars(self).items() if value is not None}
        values["estimator"] = one_line(self.estimator)
        if self.certificate is not None:
            values["certificate"] = self.certificate.to_dict()
        return values

    def _display_table(self) -> DisplayTable:
        rows: list[tuple[str, object]] = [
            ("chosen", one_line(self.estimator)),
            ("index", f"{self.index} of {self.candidates:,} candidates"),
            ("epsilon" if self.is_private else "simulated epsilon", rounded_up(self.epsilon)),
            ("mechanism", self.mechanism),
            ("sensitivity", rounded_up(self.sensitivity)),
            ("mean excess loss, at most", rounded_up(self.expected_shortfall)),
        ]
        if self.empirical_risks is not None:
            rows.append(("training loss (NOT private)", self.empirical_risks[self.index]))
        if self.certificate is not None:
            name = f"certified risk at delta = {self.certificate.delta:g} (NOT private)"
            rows.append((name, rounded_up(self.certificate.certified_risk)))
        title = "Private choice" if self.is_private else "Simulated choice, NOT a private release"
        caution = "Fitting the chosen estimator to these rows is not private."
        return DisplayTable(title=title, rows=rows, notes=[self._protection(), caution])

    def _protection(self) -> str:
        return f"{'Protected' if self.is_private else 'Protected without the seed'}: {self.protected}"

    def __str__(self) -> str:
        privacy = (
            f"This choice is {self.epsilon:g}-differentially private, when one protected row is replaced."
            if self.is_private
            else f"This is NOT a private release. It simulates epsilon = {self.epsilon:g} from a seed, "
            "which anyone can replay."
        )
        lines = [
            f"Chosen: {one_line(self.estimator)}, at index {self.index} of {self.candidates} candidates",
            privacy,
            self._protection(),
            f"Mechanism: {self.mechanism}, at sensitivity {self.sensitivity:.4g}. On average the choice's "
            f"training loss is at most {rounded_up(self.expected_shortfall, 3)} above the best.",
            "A model that is then trained on these rows is not private, nor is its loss or its certificate.",
        ]
        if self.empirical_risks is None:
            return wrapped(lines, hanging="  ")
        losses = (
            f"NOT private: the training losses are {', '.join(f'{r:.4g}' for r in self.empirical_risks)}."
        )
        return f"{wrapped(lines, hanging='  ')}\n\n{wrapped([losses])}\n{self.certificate}"
