"""Projected gradient descent and SGD, whose stability comes from stopping after a fixed number of steps."""

import math
from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, Self

import numpy as np

from stabgen.bisection import bracket
from stabgen.core.measure import Outputs
from stabgen.core.population import Finite, Population, Sampled, Samples, project
from stabgen.core.protocols import Refits, refitting_by
from stabgen.core.risks import Evaluator, Risks
from stabgen.guarantees import Stability
from stabgen.learners import requirements
from stabgen.learners.base import SCALE, TARGET_GAMMA, default_gamma
from stabgen.learners.huber import huber_negative_gradient
from stabgen.learners.linear import Batch, LinearModel, SolverRows, stacked_batch_size
from stabgen.learners.logistic import logistic_negative_gradient
from stabgen.learners.scored import Scored
from stabgen.learners.solvers import box
from stabgen.learners.solvers.newton import Solution
from stabgen.learners.trainable import three_digits
from stabgen.validation import (
    NON_NEGATIVE,
    SEED,
    ArgumentError,
    Floats,
    Integers,
    flag,
    one_of,
    whole_numbers,
)

_EXACT = np.zeros(1)


@dataclass(frozen=True, kw_only=True)
class Descent(Scored):
    """Constant steps from w = 0 on the ``objective``, logistic or huber, kept within an optional ``radius``.

    Steps of at most 2 / (s kappa^2), where phi'' <= s, never push two runs apart, so the runs differ only
    through the changed row's own gradient. The step is ``step_size``, or the largest that meets ``gamma``.
    """

    default_loss: ClassVar[str] = "absolute"
    strength_name: ClassVar[str | None] = "step_size"

    objective: str | None = None
    step_size: float | None = None
    gamma: float | None = None
    threshold: float = 0.1
    radius: float | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        self._check(SCALE, "step_size", "threshold", "radius")
        self._check(TARGET_GAMMA, "gamma")
        self._at_most_one_of("step_size", "gamma")
        if self.objective is None:
            return
        one_of("objective", self.objective, ("logistic", "huber"))
        object.__setattr__(self, "loss", self.loss_function.name)
        if self.step_size is not None and self.step_size > self.largest_step:
            allowed = f"at most {self.largest_step:.6g} here, beyond which steps are not proved stable"
            raise ArgumentError("step_size", self.step_size, allowed)

    @abstractmethod
    def reach(self, step: float, n: int) -> float:
        """The total step length that one row's gradient gets."""

    @property
    def classifies(self) -> bool:  # type: ignore[override]
        return self.objective != "huber"

    @property
    def curvature(self) -> float:
        """The largest second derivative of a row's loss in the weights."""
        return (0.25 if self.classifies else 1.0) * self.kappa**2

    @property
    def largest_step(self) -> float:
        return 2 / self.curvature

    def step(self, n: int) -> float:
        if self.step_size is not None:
            return self.step_size
        self._lipschitz_for_target()
        target = default_gamma(n) if self.gamma is None else self.gamma
        if self._gamma(self.largest_step, n) <= target:
            return self.largest_step
        return bracket(lambda step: self._gamma(step, n) <= target, 1e-200, self.largest_step)[0]

    def pinned(self, n: int) -> Self:
        """The same learner with its step on n rows, which it then keeps on any number of rows."""
        return replace(self, step_size=self.step(n), gamma=None)

    def pinned_settings(self) -> dict[str, Any]:
        return {"step_size": self.step_size}

    def strength_at(self, scaled_C: float, n: int) -> float:
        return min(three_digits(scaled_C / (n * self.reach(1.0, n))), self.largest_step)

    def resolve(self, population: Population, n: int) -> Self:
        table = requirements.finite(self.name, population)
        if self.is_randomised and not isinstance(population, Sampled):
            requirements.check_sample_size(self.name, table, n)
        learner = self.with_defaults(table, n)
        learner._fits(table)
        return learner

    def with_defaults(self, population: Finite, n: int) -> Self:
        objective = self.objective or ("huber" if population.labels is None else "logistic")
        return replace(self, objective=objective).pinned(n)

    @property
    def gives_probabilities(self) -> bool:
        return self.classifies

    def proved_stability(self, n: int) -> Stability | None:
        if not math.isfinite(self.loss_function.lipschitz):
            return None
        gamma, loss = self._gamma(self.step(n), n), self.loss_description
        if self.is_randomised:
            return Stability.replace_one(2 * gamma, loss=loss)
        return Stability.remove_one(gamma, loss=loss)

    def proved_distance(self, n: int) -> float:
        """A replaced row's gradient counts twice: the old one goes, and a new one comes."""
        slope = 1.0 if self.classifies else self.threshold
        return (2 if self.is_randomised else 1) * slope * self.kappa * self.reach(self.step(n), n)

    def _gamma(self, step: float, n: int) -> float:
        slope = 1.0 if self.classifies else self.threshold
        return self.loss_function.lipschitz * slope * self.kappa**2 * self.reach(step, n)

    def _negative_gradient(self, scores: Floats, costs: Floats, targets: Floats) -> Floats:
        if self.classifies:
            return logistic_negative_gradient(scores, costs)
        return huber_negative_gradient(scores, costs, targets, self.threshold)

    def _confined(self, weights: Floats) -> Floats:
        return weights if self.radius is None else project(weights, self.radius)


@dataclass(frozen=True, kw_only=True)
class GradientDescent(Descent):
    """``steps`` full-batch steps on the mean loss + (weight_decay / 2) ||w||^2.

    gamma = L sigma kappa^2 (sum of the steps) / n, where the divisor n stays fixed when a row is removed.
    """

    name: ClassVar[str] = "gradient_descent"

    steps: int = 50
    weight_decay: float = 0.0
    divisor: int | None = field(default=None, init=False, compare=False, repr=False)

    def __post_init__(self) -> None:
        self._check(whole_numbers(1, 10**6), "steps")
        self._check(NON_NEGATIVE, "weight_decay")
        super().__post_init__()

    @property
    def largest_step(self) -> float:
        return 2 / (self.curvature + 2 * self.weight_decay)

    def reach(self, step: float, n: int) -> float:
        decay = step * self.weight_decay
        if decay < 1e-200:
            return step * self.steps / n
        forgotten = -math.expm1(self.steps * math.log1p(-decay)) if decay < 1 else 1.0
        return forgotten / (self.weight_decay * n)

    def pinned(self, n: int) -> Self:
        learner = super().pinned(n)
        object.__setattr__(learner, "divisor", n)
        return learner

    def descend(self, batch: Batch, n: int) -> Floats:
        """The weights of each dataset, with gradient sums divided by ``n``."""
        step = self.step(n)
        weights, costs = np.zeros((batch.datasets, batch.rows.dimension)), batch.counts * (step / n)
        for _ in range(self.steps):
            pull = batch.rows.combine(
                self._negative_gradient(batch.rows.scores(weights), costs, batch.targets)
            )
            weights = self._confined((1 - step * self.weight_decay) * weights + pull)
        return weights

    def fit(self, X: Floats, y: Floats) -> LinearModel:
        batch = SolverRows(self, X, y).weighted(np.ones((1, len(y))))
        return LinearModel(self.descend(batch, self.divisor or len(y))[0])

    def refits(self, population: Finite, n: int) -> Callable[[Samples], Refits]:
        table = SolverRows.of(self, population)
        return refitting_by(
            lambda samples: table.outputs(Solution(self.descend(table.batch(samples), n), _EXACT))
        )

    def batch_size(self, population: Finite, n: int) -> int:
        return stacked_batch_size(population, n)

    def evaluator(self, population: Finite, n: int) -> Evaluator:
        table = SolverRows.of(self, population)

        def evaluate(samples: Samples, _: np.random.Generator) -> Risks:
            solution = Solution(self.descend(table.batch(samples), n), _EXACT)
            return table.risks(solution, samples, population.probabilities)

        return evaluate


@dataclass(frozen=True, kw_only=True)
class SGD(Descent):
    """``epochs`` passes of single-row steps, in orders drawn from ``seed`` and not from the data.

    beta = 2 L sigma kappa^2 epochs step_size, for every seed. Removal reshuffles, so only beta is proved.
    """

    name: ClassVar[str] = "sgd"
    max_tuning_rows: ClassVar[int] = 1500
    runs_in_threads: ClassVar[bool] = False
    is_randomised: ClassVar[bool] = True

    epochs: int = 5
    shuffle: bool = True
    seed: int = 0

    def __post_init__(self) -> None:
        super().__post_init__()
        self._check(whole_numbers(1, 10**4), "epochs")
        self._check(SEED, "seed")
        flag("shuffle", self.shuffle)

    def reach(self, step: float, n: int) -> float:
        return self.epochs * step

    def descend(self, table: SolverRows, rows: Integers, *, is_single: bool = False) -> Floats:
        """The weights of each dataset, given as a line of ``rows`` of the table."""
        datasets, n = rows.shape
        step, rng = np.full(1, self.step(n)), np.random.default_rng(self.seed)
        weights = np.zeros((datasets, table.rows.dimension))
        # A single fit stays plain, so that an estimator's model does not depend on what is installed.
        if not is_single and box.has_compiler():
            from stabgen.learners.solvers.stochastic import epoch

            given = (table.rows.features, np.require(table.targets, np.float64, ["C", "W"]), rows.T.copy())
            threshold, radius = 0.0 if self.classifies else self.threshold, self.radius or math.inf
            for _ in range(self.epochs):
                order = rng.permutation(n) if self.shuffle else np.arange(n)
                epoch(*given, order, float(step[0]), threshold, radius, weights)
            return weights
        for _ in range(self.epochs):
            for visited in rows.T[rng.permutation(n)] if self.shuffle else rows.T:
                features = table.rows.features.take(visited, axis=0)
                negative_gradient = self._negative_gradient(
                    np.vecdot(features, weights), step, table.targets.take(visited)
                )
                weights = self._confined(weights + negative_gradient[:, None] * features)
        return weights

    def fit(self, X: Floats, y: Floats) -> LinearModel:
        return LinearModel(self.descend(SolverRows(self, X, y), np.arange(len(y))[None], is_single=True)[0])

    def refits(self, population: Finite, n: int) -> Callable[[Samples], Refits]:
        table = SolverRows.of(self, population)

        def outputs(samples: Samples) -> Outputs:
            assert samples.indices is not None
            return table.outputs(Solution(self.descend(table, samples.indices), _EXACT))

        return refitting_by(outputs)

    def batch_size(self, population: Finite, n: int) -> int:
        return 2**23 // n

    def evaluator(self, population: Finite, n: int) -> Evaluator:
        table = SolverRows.of(self, population)

        def evaluate(samples: Samples, rng: np.random.Generator) -> Risks:
            solution = Solution(self.descend(table, samples.rows(rng)), _EXACT)
            return table.risks(solution, samples, population.probabilities)

        return evaluate
