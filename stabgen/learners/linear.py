"""Linear models on a batch of datasets: the layout that solvers get, and the exact risks of the result."""

from abc import abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from typing import ClassVar, NamedTuple

import numpy as np

from stabgen.core.measure import Outputs
from stabgen.core.population import Finite, Samples, comes_as_indices
from stabgen.core.protocols import LeftOutScores, Refits, refitting_by
from stabgen.core.risks import Evaluator, Risks
from stabgen.learners.scored import Penalised, Scored
from stabgen.learners.solvers.newton import Solution, norms, per_dataset
from stabgen.learners.solvers.rows import Rows, SharedRows
from stabgen.validation import Floats, Integers

SIMULATION_TOLERANCE = 1e-6
FIT_TOLERANCE = 1e-10
LEAVE_ONE_OUT_TOLERANCE = 1e-8
SHARE_OF_A_CHANGE, _ATTAINABLE_TOLERANCE = 1e-6, 3e-14
_CACHED_VALUES = 2**15
# With more features, one matrix product scores a batch faster than compiled code does.
_MAX_FEATURES_FOR_FUSED_RISKS = 16


@dataclass(frozen=True)
class LinearModel:
    """The score <weights, x>."""

    weights: Floats
    solver_error: float = 0.0

    def scores(self, X: Floats) -> Floats:
        return X @ self.weights


class Batch(NamedTuple):
    """Datasets to fit. ``targets`` and ``counts`` broadcast to (datasets, rows)."""

    rows: Rows
    targets: Floats
    counts: Floats
    datasets: int
    indices: Integers | None = None
    """For stacked rows, where each came from."""

    def spread(self, values: Floats) -> Floats:
        """Lay out one value per row of the table as this batch's rows are laid out."""
        return values[None] if self.indices is None else values.take(self.indices)

    def take(self, datasets: Integers) -> "Batch":
        targets, counts = (per_dataset(values, datasets) for values in (self.targets, self.counts))
        indices = None if self.indices is None else self.indices[datasets]
        return Batch(self.rows.take(datasets), targets, counts, len(datasets), indices)


class SolverRows:
    """Rows as solvers see them. A classifier's are multiplied by their signs, so that scores are margins."""

    def __init__(self, learner: Scored, X: Floats, y: Floats) -> None:
        self.learner = learner
        self.rows = SharedRows(np.ascontiguousarray(X * y[:, None] if learner.classifies else X))
        self.targets = np.ones(len(y)) if learner.classifies else y
        self._loss = learner.loss_function

    @classmethod
    def of(cls, learner: Scored, population: Finite) -> "SolverRows":
        return cls(learner, *learner.rows_of(population))

    def __len__(self) -> int:
        return len(self.targets)

    @cached_property
    def with_targets(self) -> SharedRows:
        """The target as a last feature, so that one product gives both sides of the normal equations."""
        return SharedRows(np.column_stack([self.rows.features, self.targets]))

    @cached_property
    def longest_row(self) -> float:
        return float(norms(self.rows.features).max())

    def weighted(self, counts: Floats) -> Batch:
        """One dataset for each line of ``counts``."""
        return Batch(self.rows, self.targets[None], counts, len(counts))

    def batch(self, samples: Samples) -> Batch:
        if samples.indices is None:
            return self.weighted(samples.counts)
        rows = self.rows.gathered(samples.indices)
        return Batch(rows, self.targets.take(samples.indices), np.ones((1, 1)), len(samples), samples.indices)

    def outputs(self, solution: Solution) -> Outputs:
        """A classifier's scores are margins here, which changes no difference of its predictions."""
        scores, loss = self.rows.scores(solution.weights), self._loss
        predictions = self.learner.predictions_at(scores)
        losses = loss.core(scores.copy() if predictions is scores else scores, self.targets)
        if np.isfinite(solution.weights).all():
            losses *= loss.scale
            if loss.offset:
                losses += loss.offset
        else:
            losses = loss.finish(losses)
        return Outputs(
            losses, predictions, solution.weights, self.learner.loss_error(float(solution.errors.max()))
        )

    def risks(
        self, solution: Solution, samples: Samples, probabilities: Floats, *, is_fused: bool = False
    ) -> Risks:
        """``is_fused`` allows one compiled call in place of many short ones, which threads cannot share."""
        weights, ends = solution.weights, self._loss.ends
        is_narrow = self.rows.dimension <= _MAX_FEATURES_FOR_FUSED_RISKS
        if is_fused and is_narrow and ends and np.isfinite(weights).all():
            from stabgen.learners.solvers import fused

            empirical, true = fused.clipped_means(self.rows.transposed, samples, probabilities, weights, ends)
        else:
            empirical, true = np.empty((2, len(samples)))
            step = max(8, _CACHED_VALUES // len(self))
            for start in range(0, len(samples), step):
                part = slice(start, start + step)
                cores = self._loss.core(self.rows.scores(weights[part]), self.targets)
                empirical[part], true[part] = samples[part].mean(cores), cores @ probabilities
        error = self.learner.loss_error(float(solution.errors.max()))
        return Risks(self._loss.finish(empirical), self._loss.finish(true), error)


def stacked_batch_size(population: Finite, n: int) -> int:
    """Keep a batch's rows or counts near the processor's cache, and its Hessians to a few megabytes."""
    size, dimension = population.features.shape
    cached = max(2**18 // (n * dimension), 8) if comes_as_indices(size, n) else max(2**18 // size, 32)
    return min(cached, 2**21 // (dimension * min(dimension, 100)))


Solver = Callable[[Batch], Solution]


@dataclass(frozen=True, kw_only=True)
class PenalisedLinear(Penalised):
    """A penalised linear learner supplies ``solver`` and ``score_stability``; all else follows here."""

    _hooks: ClassVar[tuple[str, ...]] = (
        *("score_stability", "solver", "kappa"),
        *("name", "classifies", "default_loss", "gives_probabilities", "runs_in_threads", "strength_name"),
    )

    @abstractmethod
    def solver(self, table: SolverRows, C: float, tolerance: float, typical: Floats | None = None) -> Solver:
        """A function that fits batches from ``table``, to within ``tolerance`` in the weights.

        ``typical`` holds the counts that the datasets will be near, from which a solver may warm up.
        """

    def fit(self, X: Floats, y: Floats) -> LinearModel:
        table = SolverRows(self, X, y)
        solve = self.solver(table, self.cost(len(y)), self.weight_tolerance(FIT_TOLERANCE))
        weights, errors = solve(table.weighted(np.ones((1, len(y)))))
        return LinearModel(weights[0], self.loss_error(float(errors[0])))

    def evaluator(self, population: Finite, n: int) -> Evaluator:
        table, probabilities = SolverRows.of(self, population), population.probabilities
        tolerance = self.weight_tolerance(SIMULATION_TOLERANCE)
        solve = self.solver(table, self.cost(n), tolerance, n * probabilities)
        risks = partial(table.risks, probabilities=probabilities, is_fused=self.is_fused(population, n))
        return lambda samples, _: risks(solve(table.batch(samples)), samples)

    def is_fused(self, population: Finite, n: int) -> bool:
        """Whether the compiled code of ``solvers.fused`` fits the simulated datasets."""
        return False

    def refits(self, population: Finite, n: int) -> Callable[[Samples], Refits]:
        return self.refits_on(SolverRows.of(self, population), self.cost(n), n, population.probabilities)

    def refits_on(
        self, table: SolverRows, C: float, n: int, probabilities: Floats
    ) -> Callable[[Samples], Refits]:
        """Solve to a small share of the largest change, which at a large n is below the usual tolerance."""
        share = SHARE_OF_A_CHANGE * self.score_stability(C, n) / self.kappa
        tolerance = max(min(share, self.weight_tolerance(SIMULATION_TOLERANCE)), _ATTAINABLE_TOLERANCE)
        solve = self.solver(table, C, tolerance, n * probabilities)
        return refitting_by(lambda samples: table.outputs(solve(table.batch(samples))))

    def batch_size(self, population: Finite, n: int) -> int:
        return stacked_batch_size(population, n)

    def weights_without(self, X: Floats, y: Floats, removed: Integers) -> Solution:
        """The weights after removing each of the rows ``removed`` in turn, with C unchanged."""
        table = SolverRows(self, X, y)
        tolerance = self.weight_tolerance(LEAVE_ONE_OUT_TOLERANCE)
        solve = self.solver(table, self.cost(len(y)), tolerance, np.ones(len(y)))
        parts = [solve(table.weighted(counts)) for counts in counts_without(removed, len(y))]
        return Solution(*(np.concatenate(arrays) for arrays in zip(*parts, strict=True)))

    def scores_without(
        self, X: Floats, y: Floats, removed: Integers, probes: Floats
    ) -> Iterator[LeftOutScores]:
        """Exact leave-one-out scores, a block of the rows ``removed`` at a time."""
        weights, errors = self.weights_without(X, y, removed)
        own, error = np.vecdot(weights, X[removed]), self.loss_error(float(errors.max()))
        at_probes, step = SharedRows(probes), max(8, 2 * _CACHED_VALUES // len(probes))
        for start in range(0, len(removed), step):
            part = slice(start, start + step)
            yield LeftOutScores(at_probes.scores(weights[part]), own[part], error)


def counts_without(removed: Integers, size: int) -> Iterator[Floats]:
    """Blocks of counts that are 1 for every row but the removed one."""
    step = max(8, 4 * _CACHED_VALUES // size)
    for start in range(0, len(removed), step):
        rows = removed[start : start + step]
        counts = np.ones((len(rows), size))
        counts[np.arange(len(rows)), rows] = 0
        yield counts
