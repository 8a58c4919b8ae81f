"""Learners whose model is a real-valued score, and the rule that sets the strength of their penalty."""

import math
from abc import abstractmethod
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

import numpy as np

from stabgen.bisection import bracket
from stabgen.core.population import Finite, Population, project
from stabgen.guarantees import Stability
from stabgen.learners import requirements
from stabgen.learners.base import SCALE, TARGET_GAMMA, default_gamma
from stabgen.learners.losses import ScoreLoss, miss_probability, named_loss
from stabgen.learners.trainable import Trainable, three_digits
from stabgen.validation import ArgumentError, Floats

STRENGTHS = ("lam", "C", "alpha", "gamma")
# In the weights: five times what rounding leaves in the hinge solver, and 10,000 times the others' goal.
_WEIGHT_TOLERANCE = 1e-6
_SHARE_OF_SENSITIVITY = 0.005


@dataclass(frozen=True, kw_only=True)
class Scored(Trainable):
    """Settings shared by linear and kernel learners.

    ``feature_bound`` bounds the norm of every row, ``target_bound`` a regressor's |y|, and ``margin`` is the
    width of a ramp loss. A classifier's targets are -1 and +1.
    """

    default_loss: ClassVar[str]
    runs_in_threads: ClassVar[bool] = True

    feature_bound: float = 1.0

    def __post_init__(self) -> None:
        super().__post_init__()
        self._check(SCALE, "margin", "feature_bound", "target_bound")

    @property
    def loss_function(self) -> ScoreLoss:
        default = "ramp" if self.classifies else self.default_loss
        name = default if self.loss is None else self.loss
        return named_loss(
            name, classifies=self.classifies, margin=self.margin, target_bound=self.target_bound
        )

    @property
    def loss_description(self) -> str:
        return self.loss_function.description

    @property
    def kappa(self) -> float:
        """The largest norm of a row in the space of the weights."""
        return self.feature_bound

    @property
    def row_bound(self) -> float:
        return self.feature_bound

    def row_assumptions(self) -> list[str]:
        return [f"Rows are projected to norm {self.feature_bound:g}, a bound not read off these rows."]

    def losses(self, model: Any, X: Any, y: Any) -> Floats:
        return self.loss_function(model.scores(X), y)

    @property
    def gives_probabilities(self) -> bool:
        """Whether sigmoid(score) is meant as the probability of the second class."""
        return False

    @property
    def prediction_range(self) -> float:
        return 1.0 if self.gives_probabilities else math.inf

    def predict(self, model: Any, X: Any) -> Any:
        return np.where(model.scores(X) > 0, 1.0, -1.0) if self.classifies else model.scores(X)

    def predictions(self, model: Any, X: Any) -> Floats:
        return self.predictions_at(model.scores(X))

    def predictions_at(self, scores: Floats) -> Floats:
        return miss_probability(-scores) if self.gives_probabilities else scores

    def rows_of(self, population: Finite) -> tuple[Floats, Floats]:
        return project(self._fits(population).features, self.kappa), self.targets_of(population)

    def targets_of(self, population: Finite) -> Floats:
        """The population's targets as this learner sees them."""
        if self.classifies:
            return requirements.signs(self.name, population)
        return requirements.targets(self.name, population, -self.target_bound, self.target_bound)

    def loss_error(self, weight_error: float) -> float:
        """The most that a loss moves when the weights are off by ``weight_error``."""
        lipschitz = self.loss_function.lipschitz
        # A loss that jumps has no proved constant; its claim is about the model as computed.
        error = lipschitz * self.kappa * weight_error if math.isfinite(lipschitz) else 0.0
        return error if error < 1 else 1.0

    def weight_tolerance(self, loss_tolerance: float) -> float:
        """How exact the weights must be for losses, and for scores too, to be within ``loss_tolerance``."""
        lipschitz = self.loss_function.lipschitz
        return loss_tolerance / (self.kappa * (max(lipschitz, 1.0) if math.isfinite(lipschitz) else 1e3))

    def _fits(self, population: Population | Finite) -> Finite:
        table = requirements.finite(self.name, population)
        self.targets_of(table)
        requirements.bounded_features(self.name, table, self.feature_bound)
        return table

    def _lipschitz_for_target(self) -> float:
        """The loss's Lipschitz constant, which a target gamma cannot do without."""
        if not math.isfinite(self.loss_function.lipschitz):
            raise ArgumentError("loss", self.loss, "a Lipschitz loss such as ramp when gamma is the target")
        return self.loss_function.lipschitz


@dataclass(frozen=True, kw_only=True)
class Penalised(Scored):
    """Minimises ||w||^2 / 2 + C sum_i phi(<w, x_i>, y_i), with no intercept.

    The strength is one of ``C``, ``lam`` = 1 / (n C), ``alpha`` = 1 / (2 C) or a target ``gamma``.
    C stays fixed when a row is removed.
    """

    strength_name: ClassVar[str | None] = "C"

    lam: float | None = None
    C: float | None = None
    alpha: float | None = None
    gamma: float | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        self._check(SCALE, "lam", "C", "alpha")
        self._check(TARGET_GAMMA, "gamma")
        if not self._at_most_one_of(*STRENGTHS):
            raise ValueError(
                f"The learner {self.name} needs exactly one of {', '.join(STRENGTHS)}; got none."
            )
        if self.gamma is not None:
            self._lipschitz_for_target()
        object.__setattr__(self, "loss", self.loss_function.name)

    @abstractmethod
    def score_stability(self, C: float, n: int) -> float:
        """The most that removing one of n rows moves a score. It grows with C."""

    def cost(self, n: int) -> float:
        """C on n rows. For a target gamma, the largest C that stays within it."""
        if self.C is not None:
            return self.C
        if self.lam is not None:
            return 1 / (n * self.lam)
        if self.alpha is not None:
            return 1 / (2 * self.alpha)
        assert self.gamma is not None
        lipschitz, target = self.loss_function.lipschitz, self.gamma
        return bracket(lambda C: lipschitz * self.score_stability(C, n) <= target, 1e-200, 1e100)[0]

    def pinned(self, n: int) -> Self:
        """The same learner with its C on n rows, which it then keeps on any number of rows."""
        return replace(self, C=self.cost(n), lam=None, alpha=None, gamma=None)

    def pinned_settings(self) -> dict[str, Any]:
        assert self.C is not None
        return {self.strength_name or "C": 1 / (2 * self.C) if self.strength_name == "alpha" else self.C}

    @classmethod
    def configured(cls, n: int, **settings: Any) -> Self:
        if any(name in settings for name in STRENGTHS):
            unset: dict[str, Any] = dict.fromkeys(STRENGTHS)
            return cls(**unset | settings)
        has_default = any(getattr(cls, name) is not None for name in STRENGTHS)
        return cls(**settings) if has_default else cls(**settings, gamma=default_gamma(n))

    def strength_at(self, scaled_C: float, n: int) -> float:
        return three_digits(n / (2 * scaled_C) if self.strength_name == "alpha" else scaled_C / n)

    def solver_tolerance(self, n: int) -> float:
        floor = max(self.loss_error(_WEIGHT_TOLERANCE), _WEIGHT_TOLERANCE)
        return floor + _SHARE_OF_SENSITIVITY * (self.stability(n).beta + 1 / n)

    def resolve(self, population: Population, n: int) -> Self:
        self._fits(population)
        return self.pinned(n)

    def with_defaults(self, population: Finite, n: int) -> Self:
        return self.pinned(n)

    def proved_stability(self, n: int) -> Stability | None:
        loss = self.loss_function
        if not math.isfinite(loss.lipschitz):
            return None
        gamma = loss.lipschitz * self.score_stability(self.cost(n), n)
        return Stability.remove_one(gamma, loss=loss.description)
