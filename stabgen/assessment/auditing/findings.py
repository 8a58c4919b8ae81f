"""What an audit measured, and what follows from it."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from stabgen.assessment.auditing.changes import MAX_CHANGES, Changes
from stabgen.assessment.auditing.obstacles import Obstacle
from stabgen.errors import option
from stabgen.guarantees import Stability, StabilityKind
from stabgen.stability.measures import MEASURES
from stabgen.validation import COUNT, NON_NEGATIVE, Floats, Integers

_ROUNDING, _TIE = 1e-12, 1e-9
_QUANTILES = {"min": 0, "median": 0.5, "90%": 0.9, "99%": 0.99, "max": 1}


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Findings:
    """The figures of an `Audit`, whose docstring describes them."""

    per_row: Floats
    on: str
    notion: StabilityKind
    loo_error: float
    training_error: float
    stability: Stability | None
    estimator: str
    quantity: str
    loss: str
    loss_name: str
    loss_bound: float
    method: str
    probes: int
    probes_are_training_rows: bool
    solver_error: float
    obstacles: tuple[Obstacle, ...]
    alternative: str | None
    notices: tuple[str, ...]
    _changes: Changes
    _finer_option: tuple[str, str] | None

    @property
    def rows(self) -> Integers:
        """The positions of the audited rows."""
        return np.flatnonzero(~np.isnan(self.per_row))

    @property
    def changes(self) -> Floats:
        """The signed changes, audited rows by probes. More than 25 million (200 MB) are not kept."""
        size = len(self.rows) * self.probes
        if size > MAX_CHANGES or (matrix := self._changes.matrix) is None:
            raise ValueError(
                f"The {size:,} changes were not kept, since the limit is {MAX_CHANGES:,}. For the matrix or "
                f"its tail, audit fewer rows ({option('rows')}) or give fewer probes ({option('probes')})."
            )
        return matrix

    def tail(self, epsilon: "ArrayLike") -> float | Floats:
        """Return the share of ``changes`` that are above ``epsilon`` in absolute value.

        Parameters
        ----------
        epsilon : float or array-like
            One or more sizes of a change, each at least 0.

        Returns
        -------
        float or ndarray
            The share for each size, over all audited rows and probes.
        """
        levels, sizes = NON_NEGATIVE.array("epsilon", epsilon), np.abs(self.changes).ravel()
        if not levels.ndim:
            return float(np.mean(sizes > levels))
        sizes.sort()
        return (len(sizes) - np.searchsorted(sizes, levels, side="right")) / len(sizes)

    @property
    def measures(self) -> dict[str, float]:
        """Each measure of the changes, over the audited rows, by its name in a sweep."""
        return {each.name: self._changes.pooled(each) for each in MEASURES if each.is_mean_change}

    @property
    def hypothesis_stability(self) -> float:
        """The mean absolute change at the probes."""
        return self.measures["hypothesis_stability"]

    @property
    def pointwise_stability(self) -> float:
        """The mean absolute change at the row that was left out."""
        return self.measures["pointwise_stability"]

    @property
    def l2_stability(self) -> float:
        """The root mean square change at the probes."""
        return self.measures["l2_stability"]

    @property
    def error_stability(self) -> float:
        """The mean over rows of the absolute change in the probes' mean."""
        return self.measures["error_stability"]

    @property
    def prediction_change(self) -> float | None:
        """The mean absolute change of the predictions at the probes. None if losses were compared."""
        return self.hypothesis_stability if self.on == "prediction" else None

    @property
    def flip_rate(self) -> float | None:
        """The share of a classifier's labels at the probes that change. None for a regressor."""
        return None if self._changes.flips is None else float(self._changes.flips.mean())

    @property
    def loo_risk(self) -> float:
        """``loo_error``, under the name that it has in a sweep."""
        return self.loo_error

    @property
    def observed_gamma(self) -> float | None:
        """The largest change in the loss on removal, or half of ``observed_beta``. None for predictions."""
        if self.on == "prediction":
            return None
        return float(np.nanmax(self.per_row)) / (1 if self.notion is StabilityKind.REMOVE_ONE else 2)

    @property
    def observed_beta(self) -> float | None:
        """The largest change in the loss on replacing a row or dropping members. Otherwise None."""
        applies = self.on == "loss" and self.notion is StabilityKind.REPLACE_ONE
        return float(np.nanmax(self.per_row)) if applies else None

    @property
    def spread(self) -> dict[str, float]:
        """Quantiles of ``per_row``."""
        return {name: float(np.nanquantile(self.per_row, level)) for name, level in _QUANTILES.items()}

    @property
    def tied_rows(self) -> int:
        """How many rows share the largest change, up to rounding."""
        return int(np.sum(self.per_row >= np.nanmax(self.per_row) * (1 - _TIE)))

    @property
    def limit(self) -> float | None:
        """The proved or claimed constant for this kind of change. Beta says nothing about removal."""
        if self.stability is None:
            return None
        if self.notion is StabilityKind.REPLACE_ONE:
            return self.stability.beta
        return self.stability.gamma if self.stability.notion is StabilityKind.REMOVE_ONE else None

    @property
    def verdict(self) -> str | None:
        """Whether ``limit`` is "violated", "not refuted", or "vacuous" as it is the loss's whole range."""
        if self.limit is None:
            return None
        if self.limit >= self.loss_bound:
            return "vacuous"
        room = self.solver_error + _ROUNDING * max(1.0, self.limit, self.loo_error)
        return "violated" if self.spread["max"] > self.limit + room else "not refuted"

    def most_influential(self, count: int = 5) -> Integers:
        """Return the positions of the rows with the largest changes.

        Parameters
        ----------
        count : int, default 5
            How many rows to return.

        Returns
        -------
        ndarray of int
            The largest first. Rows that tie come in their own order; see ``tied_rows``.
        """
        rows = self.rows
        return rows[np.argsort(-self.per_row[rows], kind="stable")[: COUNT.integer("count", count)]]
