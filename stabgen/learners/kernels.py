"""Gaussian-kernel learners, exact or through fixed random features."""

import math
from abc import abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np

from stabgen.core.fits import risks_of
from stabgen.core.measure import Outputs
from stabgen.core.population import Finite, Population, Sampled, Samples
from stabgen.core.protocols import Refits, refitting_by
from stabgen.core.risks import Evaluator
from stabgen.learners import requirements
from stabgen.learners.base import SCALE
from stabgen.learners.linear import (
    SHARE_OF_A_CHANGE,
    SIMULATION_TOLERANCE,
    LinearModel,
    PenalisedLinear,
    SolverRows,
)
from stabgen.learners.scored import Penalised
from stabgen.learners.solvers.box import ATTAINABLE_ERROR
from stabgen.learners.trainable import ParameterGrid, Settings
from stabgen.validation import COUNT, SEED, Floats, Integers, whole_numbers

_MAX_STORED_VALUES = 2**24
_MAX_FEATURE_VALUES = 2**28
_LARGE_PHASE = 1e6
_BANDWIDTHS = (0.5, 1.0, 2.0)
_EXACT_TABLE_ROWS, _TABLE_FEATURES = 3000, 300
_FEATURE_COUNT = whole_numbers(2, 20_000)


BatchSolver = Callable[[Floats, float], tuple[Floats, Floats]]


def gaussian_kernel(first: Floats, second: Floats, bandwidth: float) -> Floats:
    """exp(-||x - x'||^2 / (2 bandwidth^2)) for every pair of rows."""
    with np.errstate(over="ignore"):
        left, right = first / bandwidth, second / bandwidth
        left_squares, right_squares = np.vecdot(left, left), np.vecdot(right, right)
    # Expanding the square is several times faster, but it cancels on long rows, and its rounding can leave
    # the matrix of a solve indefinite.
    if first is not second and max(left_squares.max(initial=0), right_squares.max(initial=0)) < 100:
        kernel: Floats = left @ right.T
        kernel -= left_squares[:, None] / 2
        kernel -= right_squares / 2
    else:
        from scipy.spatial.distance import cdist

        kernel = cdist(first, second, "sqeuclidean")
        with np.errstate(over="ignore"):
            kernel /= -2 * bandwidth**2
    return np.exp(kernel, out=kernel)


def row_blocks(rows: int, width: int) -> Iterator[slice]:
    """Slices of ``rows`` whose blocks of ``width`` columns stay small."""
    step = max(1, 2**21 // max(width, 1))
    return (slice(start, start + step) for start in range(0, rows, step))


@dataclass(frozen=True)
class KernelModel:
    """The score sum_j coefficient_j k(x_j, x)."""

    support: Floats
    coefficients: Floats
    bandwidth: float
    solver_error: float

    def scores(self, X: Floats) -> Floats:
        parts = row_blocks(len(X), len(self.support))
        kernels = (gaussian_kernel(X[part], self.support, self.bandwidth) for part in parts)
        return np.concatenate([kernel @ self.coefficients for kernel in kernels])


def fourier_features(X: Floats, frequencies: Floats) -> Floats:
    """Cosines paired with sines, so that every row has norm exactly 1."""
    with np.errstate(over="ignore", invalid="ignore"):
        phases = X @ frequencies
        # BLAS orders its sums by the shape of the batch, and in a large phase that rounding is a whole turn.
        large = np.abs(X).max(axis=1) * np.abs(frequencies).sum(axis=0).max() > _LARGE_PHASE
        if large.any():
            phases[large] = sum(map(np.multiply.outer, X[large].T, frequencies))
        phases = np.nan_to_num(phases)
    return np.asarray(np.hstack([np.cos(phases), np.sin(phases)]) / np.sqrt(frequencies.shape[1]))


@dataclass(frozen=True)
class RandomFeatureModel:
    """A linear model on Fourier features."""

    frequencies: Floats
    linear: LinearModel

    @property
    def solver_error(self) -> float:
        return self.linear.solver_error

    @property
    def weights(self) -> Floats:
        return self.linear.weights

    def scores(self, X: Floats) -> Floats:
        parts = row_blocks(len(X), len(self.linear.weights))
        return np.concatenate([self.linear.scores(fourier_features(X[p], self.frequencies)) for p in parts])


@dataclass(frozen=True, kw_only=True)
class Kernelised(Penalised):
    """A linear learner in the space of a Gaussian kernel, where every row has norm kappa = 1.

    ``random_features`` replaces the kernel by that many features, drawn from ``seed`` and not from the data.
    """

    linear_class: ClassVar[type[PenalisedLinear]]

    bandwidth: float = 1.0
    random_features: int | None = None
    max_kernel_rows: int = 10_000
    seed: int = 0

    def __post_init__(self) -> None:
        super().__post_init__()
        self._check(SCALE, "bandwidth")
        self._check(_FEATURE_COUNT, "random_features")
        self._check(COUNT, "max_kernel_rows")
        self._check(SEED, "seed")

    @abstractmethod
    def solve(self, kernel: Floats, y: Floats, costs: Floats) -> tuple[Floats, float]:
        """The coefficients for rows with these ``costs``, and a bound on the error in the kernel's norm."""

    def batch_solver(self, kernel: Floats, y: Floats, n: int) -> BatchSolver | None:
        """A faster way to fit lines of costs on the population's ``kernel``, if there is one.

        It returns every row's score, and errors as `solve` does, which takes over where those are large.
        """
        return None

    @property
    def kappa(self) -> float:
        return 1.0

    @property
    def row_bound(self) -> float:
        return math.inf

    def row_assumptions(self) -> list[str]:
        return [f"The bandwidth, {self.bandwidth:g}, was not read off these rows."]

    def check_trainable(self, n: int, features: int, labels: Any = None) -> None:
        self.check_size(n)

    @classmethod
    def table_settings(cls, rows: int) -> dict[str, Any]:
        return {"kernel": "rbf", "random_features": _TABLE_FEATURES if rows > _EXACT_TABLE_ROWS else None}

    @classmethod
    def tuning_grid(cls, given: Settings, *, classifies: bool) -> list[dict[str, Any]]:
        return [dict(given)] if "bandwidth" in given else [{"bandwidth": b, **given} for b in _BANDWIDTHS]

    @classmethod
    def selection_grid(cls, n: int, *, classifies: bool) -> ParameterGrid:
        return {"bandwidth": _BANDWIDTHS}

    def score_stability(self, C: float, n: int) -> float:
        return self._linear(1.0).score_stability(C, n)

    def resolve(self, population: Population, n: int) -> Self:
        table = requirements.finite(self.name, population)
        self.targets_of(table)
        size = n if isinstance(population, Sampled) else len(table.y)
        requirements.features(self.name, table)
        self.check_size(size if self.random_features else min(n, size))
        return self.pinned(n)

    def check_size(self, rows: int) -> None:
        """Refuse, before allocating it, a matrix that is too large."""
        if self.random_features is None and rows > self.max_kernel_rows:
            raise ValueError(
                f"The kernel matrix of n = {rows:,} rows takes {8 * rows**2 / 1e9:,.1f} GB, and solving "
                f"takes about three of them; max_kernel_rows is {self.max_kernel_rows:,}. Set "
                "random_features (500, say) to keep the guarantee in linear memory, or raise max_kernel_rows."
            )
        if self.random_features is not None and rows * self.random_features > _MAX_FEATURE_VALUES:
            raise ValueError(
                f"random_features must be at most {_MAX_FEATURE_VALUES // rows:,} on {rows:,} rows, "
                f"which is 2 GB; got {self.random_features:,}."
            )

    def fit(self, X: Floats, y: Floats) -> KernelModel | RandomFeatureModel:
        self.check_size(len(y))
        C = self.cost(len(y))
        if self.random_features is not None:
            frequencies = self._frequencies(X.shape[1])
            return RandomFeatureModel(frequencies, self._linear(C).fit(fourier_features(X, frequencies), y))
        coefficients, error = self.solve(gaussian_kernel(X, X, self.bandwidth), y, np.full(len(y), C))
        return KernelModel(X.copy(), coefficients, self.bandwidth, self.loss_error(error))

    def batch_size(self, population: Finite, n: int) -> int:
        if self.random_features is not None:
            return min(32, 2**22 // (min(n, len(population.features)) * self.random_features))
        size = len(population.features)
        return 32 if size**2 <= _MAX_STORED_VALUES else min(32, 10**9 // min(n, size) ** 3)

    def rows_of(self, population: Finite) -> tuple[Floats, Floats]:
        return requirements.features(self.name, population), self.targets_of(population)

    def evaluator(self, population: Finite, n: int) -> Evaluator:
        C, probabilities = self.cost(n), population.probabilities
        if self.random_features is not None:
            linear, table = self._mapped(population, C)
            solve = linear.solver(table, C, self.weight_tolerance(SIMULATION_TOLERANCE), n * probabilities)
            return lambda batch, _: table.risks(solve(table.batch(batch)), batch, probabilities)
        outputs = self._exact_outputs(population, C, n, is_rough=True)
        return lambda samples, _: risks_of(outputs(samples), samples, population)

    def refits(self, population: Finite, n: int) -> Callable[[Samples], Refits]:
        C = self.cost(n)
        if self.random_features is None:
            return refitting_by(self._exact_outputs(population, C, n, is_rough=False))
        linear, table = self._mapped(population, C)
        return linear.refits_on(table, C, n, population.probabilities)

    def _mapped(self, population: Finite, C: float) -> tuple[PenalisedLinear, SolverRows]:
        (X, y), linear = self.rows_of(population), self._linear(C)
        return linear, SolverRows(linear, fourier_features(X, self._frequencies(X.shape[1])), y)

    def _exact_outputs(
        self, population: Finite, C: float, n: int, *, is_rough: bool
    ) -> Callable[[Samples], Outputs]:
        X, y = self.rows_of(population)
        stored = gaussian_kernel(X, X, self.bandwidth) if len(X) ** 2 <= _MAX_STORED_VALUES else None

        def scores_of(used: Integers, costs: Floats) -> tuple[Floats, float]:
            if stored is None:
                rows = X[used]
                coefficients, error = self.solve(gaussian_kernel(rows, rows, self.bandwidth), y[used], costs)
                return KernelModel(rows, coefficients, self.bandwidth, 0.0).scores(X), error
            against_all = stored[used]
            coefficients, error = self.solve(against_all.take(used, axis=1), y[used], costs)
            return coefficients @ against_all, error

        solve_batch = None if stored is None else self.batch_solver(stored, y, n)
        tolerance = max(self.weight_tolerance(SIMULATION_TOLERANCE), ATTAINABLE_ERROR) if is_rough else 0.0

        def outputs(samples: Samples) -> Outputs:
            costs = C * samples.counts  # repeated rows merge into one with a larger cost
            if solve_batch is None:
                scores, errors = np.empty(costs.shape), np.full(len(costs), np.inf)
            else:
                scores, errors = solve_batch(costs, tolerance or SHARE_OF_A_CHANGE * C)
            for dataset in np.flatnonzero(~(errors <= max(tolerance, ATTAINABLE_ERROR))):
                used = np.flatnonzero(costs[dataset])
                found = scores_of(used, costs[dataset, used])
                if not errors[dataset] < found[1]:
                    scores[dataset], errors[dataset] = found
            error = self.loss_error(float(errors.max()))
            return Outputs(self.loss_function(scores, y), scores, errors=error)

        return outputs

    def _frequencies(self, dimension: int) -> Floats:
        assert self.random_features is not None
        shape = (dimension, self.random_features // 2)
        return np.random.default_rng(self.seed).standard_normal(shape) / self.bandwidth

    def _linear(self, C: float) -> PenalisedLinear:
        return self.linear_class(C=C, loss=self.loss, margin=self.margin, target_bound=self.target_bound)
