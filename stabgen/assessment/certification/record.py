"""The figures of a table's certificate, apart from how they are shown and stored."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from stabgen.assessment.certification.model import TableModel
from stabgen.assessment.certification.task import ClassBound
from stabgen.data.targets import NumericTarget
from stabgen.errors import option
from stabgen.guarantees import Certificate
from stabgen.text import shown


class Alternative(NamedTuple):
    """A model that was tried, and its proved bound at its share of delta."""

    learner: str
    method: str
    certified_risk: float


@dataclass(frozen=True, kw_only=True, repr=False)
class Record(Certificate):
    """The attributes of a `TableCertificate`, which describes them."""

    model: TableModel = field(compare=False)
    method: str
    alternatives: tuple[Alternative, ...]
    class_bounds: Mapping[Any, ClassBound] = field(hash=False)
    model_risk: float
    trivial_risk: float
    is_constant: bool
    constant_answer: Any
    holdout_bound: float
    holdout_risk: float
    holdout_n: int
    holdout_method: str
    holdout_share: float
    learner: str
    settings: Mapping[str, Any] = field(hash=False)
    training_n: int
    pilot_n: int
    seed: int
    clipped_share: float | None
    repeated_rows: int
    group: str | None
    goal: float
    rows_needed: int | None
    notices: tuple[str, ...]
    caveats: tuple[str, ...] = ()

    @property
    def useless(self) -> bool:
        """Whether the certificate fails to show that the model beats a constant prediction."""
        return self.certified_risk >= self.trivial_risk

    @property
    def best(self) -> str:
        """Which figure is least: "trivial", "holdout" or "certificate". A tie goes to the earlier."""
        figures = {
            "trivial": self.trivial_risk,
            "holdout": self.holdout_bound,
            "certificate": self.certified_risk,
        }
        return min(figures, key=figures.__getitem__)

    @property
    def has_units(self) -> bool:
        """Whether the target is a number with a stated range, within which all of its values lie."""
        target = self.model.target
        return isinstance(target, NumericTarget) and target.is_stated and not self.clipped_share

    def in_target_units(self, risk: float) -> float:
        """Convert a regression risk to the target's units.

        Parameters
        ----------
        risk : float
            A risk from 0 to 1, such as ``certified_risk``.

        Returns
        -------
        float
            The root mean squared error or, for the absolute loss, the mean absolute error.

        Raises
        ------
        ValueError
            Unless the target has a stated range that holds all of its values.
        """
        target = self.model.target
        if not isinstance(target, NumericTarget):
            raise ValueError(f"The target {target} has classes, so its risk is an error rate, with no units.")
        if not self.has_units:
            raise ValueError(
                f"A figure in the units of {shown(target.name)} needs a range that you knew without the "
                "table, and that holds every value: one rare large value can outweigh all other errors. "
                f"Give it with {option('ranges')}."
            )
        return target.width * (math.sqrt(risk) if self.model.loss == "squared" else risk)
