"""What the estimators, `certify`, `select` and `audit` ask of a learner that is fitted to one dataset."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Protocol, Self, TypeGuard

from stabgen.core.learner import known_stability
from stabgen.core.population import project
from stabgen.guarantees import Stability
from stabgen.learners.base import BuiltIn, default_gamma
from stabgen.learners.losses import ScoreLoss
from stabgen.validation import Floats

Settings = Mapping[str, Any]
ParameterGrid = Mapping[str, Sequence[Any]]


@dataclass(frozen=True, kw_only=True)
class Trainable(BuiltIn, ABC):
    """A learner that can also be fitted to one dataset, whose rows must lie within its bounds.

    The methods for tuning spell settings as the learner's estimator does.
    """

    takes_signs: ClassVar[bool] = True
    """Whether a classifier's targets are -1.0 and +1.0, and not labels of any kind."""
    needs_scaled_rows: ClassVar[bool] = True
    """Whether a table's rows should be scaled into the unit ball for it."""
    methods: ClassVar[tuple[str, ...]] = ("stability", "holdout")
    """The methods of `certify` that cover it, the default first."""
    strength_name: ClassVar[str | None] = None
    """The setting by which tuning regularises it, if there is one."""
    max_tuning_rows: ClassVar[int] = 9000
    """Tuning gains little from more rows, and its time then stops growing with the table."""
    trial_settings: ClassVar[Settings] = {}
    """Cheaper settings under which tuning still tells the others apart."""

    loss: str | None = None
    margin: float = 1.0
    target_bound: float = 1.0

    @property
    @abstractmethod
    def classifies(self) -> bool:  # type: ignore[override]
        """Whether the targets are classes."""

    @property
    @abstractmethod
    def loss_function(self) -> ScoreLoss:
        """The loss of a score."""

    @abstractmethod
    def fit(self, X: Any, y: Any) -> Any:
        """A model, whose ``solver_error`` bounds how far any loss is from the exact solution's."""

    @abstractmethod
    def losses(self, model: Any, X: Any, y: Any) -> Floats:
        """The model's loss on each row."""

    def stability(self, n: int) -> Stability:
        """Its constants on n rows, for a caller that cannot do without."""
        if (known := known_stability(self, n)) is None:
            raise ValueError(
                f"The learner {self.name} has no proved gamma for its loss ({self.loss_description})."
            )
        return known

    @classmethod
    def configured(cls, n: int, **settings: Any) -> Self:
        """The learner with these settings, and with a default strength for n rows if they set none."""
        return cls(**settings)

    def pinned(self, n: int) -> Self:
        """The same learner with its strength on n rows, which it then keeps on any number of rows."""
        return self

    def pinned_settings(self) -> dict[str, Any]:
        """The settings that `pinned` has fixed, in every spelling."""
        return {}

    @property
    def row_bound(self) -> float:
        """The largest norm of a row that the proof allows."""
        return math.inf

    def bounded(self, X: Floats) -> Floats:
        """The rows, projected into `row_bound`."""
        return project(X, self.row_bound) if math.isfinite(self.row_bound) else X

    def row_assumptions(self) -> list[str]:
        """What a certificate assumes of the way in which rows reach the learner."""
        return []

    def solver_tolerance(self, n: int) -> float:
        """A bound, set before any row is seen, that the ``solver_error`` of a fit to n rows should meet."""
        return 0.0

    def check_trainable(self, n: int, features: int, labels: Any = None) -> None:
        """Refuse, from the shape and the public ``labels`` alone, a fit that could never work."""

    def with_wrapped_base(self, wrap: Callable[[Any], Any]) -> Self:
        """The same learner with ``wrap`` applied to any foreign estimator that it fits."""
        return self

    @classmethod
    def table_settings(cls, rows: int) -> dict[str, Any]:
        """The settings that suit a table of so many rows, and are not tuned."""
        return {}

    @classmethod
    def tuning_grid(cls, given: Settings, *, classifies: bool) -> list[dict[str, Any]]:
        """The settings that `certify` tries besides the strength, each with the ``given`` ones."""
        return [dict(given)]

    def strength_at(self, scaled_C: float, n: int) -> float:
        """The value of `strength_name` on n rows. One ``scaled_C``, C n, gives about one model at any n."""
        raise NotImplementedError(f"The learner {self.name} has no strength to tune.")

    @classmethod
    def selection_grid(cls, n: int, *, classifies: bool) -> ParameterGrid:
        """What `select` chooses among: at one gamma if possible, as the least stable one sets the noise."""
        if classifies:
            return {"margin": (0.1, 0.3, 1.0, 3.0)}
        return {"gamma": [float(f"{share * default_gamma(n):.2g}") for share in (0.1, 0.3, 1.0)]}


class ProvedEstimator(Protocol):
    """An estimator whose fit is exactly that of a learner."""

    def learner_at(self, n: int) -> Trainable: ...

    def pinned_params(self, n: int) -> dict[str, Any]: ...

    def get_params(self, deep: bool = True) -> dict[str, Any]: ...

    def set_params(self, **params: Any) -> Self: ...


def has_proof(estimator: object) -> TypeGuard[ProvedEstimator]:
    """Whether the estimator's own class vouches for its learner. A subclass may fit otherwise."""
    return vars(type(estimator)).get("_has_proof") is True


def three_digits(value: float) -> float:
    """A tuned setting as it is reported."""
    return float(f"{value:.3g}")
