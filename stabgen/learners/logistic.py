"""Logistic regression."""

import math
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from stabgen.bisection import bracket
from stabgen.core.population import Finite
from stabgen.learners.linear import Batch, PenalisedLinear, Solver, SolverRows
from stabgen.learners.losses import miss_probability
from stabgen.learners.solvers.newton import SmoothProblem, Solution, minimise
from stabgen.learners.warm_start import can_fuse, smooth_solver
from stabgen.validation import Floats

# m sigmoid(-m) peaks at m = 1 + PEAK with the value PEAK, which is rounded up here.
_PEAK = 0.27847
# Where datasets hold nearly every row, the plain solver's matrix products are as fast as the compiled one.
_FUSED_SHARE = 0.99


def logistic_negative_gradient(margins: Floats, costs: Floats) -> Floats:
    """-phi' of cost * ln(1 + exp(-margin))."""
    return miss_probability(margins, times=costs)


def _curvature(margins: Floats, costs: Floats) -> Floats:
    miss = miss_probability(margins)
    return costs * miss * (1 - miss)


def _is_fused(features: Any, n: float) -> bool:
    return n < _FUSED_SHARE * len(features) and can_fuse(features)


@dataclass(frozen=True, kw_only=True)
class Logistic(PenalisedLinear):
    """phi = ln(1 + exp(-y f)): ``LogisticRegression(C, fit_intercept=False)``.

    gamma = L C kappa^2 sigmoid(M), where M bounds every margin of the minimiser.
    """

    name: ClassVar[str] = "logistic"
    classifies: ClassVar[bool] = True

    @property
    def gives_probabilities(self) -> bool:
        return True

    def score_stability(self, C: float, n: int) -> float:
        # Optimality gives ||w||^2 = C sum_j m_j sigmoid(-m_j).
        scaled_C = C * n * self.kappa**2
        largest_margin = math.sqrt(_PEAK * scaled_C)
        if 1e-100 < largest_margin < 1 + _PEAK:
            largest_margin = bracket(lambda m: m * (1 + math.exp(m)) < scaled_C, 1e-250, largest_margin)[1]
        return C * self.kappa**2 / (1 + math.exp(-largest_margin))

    def is_fused(self, population: Finite, n: int) -> bool:
        return _is_fused(population.features, n)

    def solver(self, table: SolverRows, C: float, tolerance: float, typical: Floats | None = None) -> Solver:
        def problem(batch: Batch) -> SmoothProblem:
            return SmoothProblem(batch.rows, logistic_negative_gradient, _curvature, (C * batch.counts,))

        if typical is None or not _is_fused(table.rows.features, typical.sum()):
            return smooth_solver(problem, table, tolerance, typical)
        from stabgen.learners.solvers import fused

        usual = problem(table.weighted(typical[None]))
        centre = minimise(usual, np.zeros((1, table.rows.dimension)), tolerance).weights
        inverse = np.linalg.pinv(usual.rows.hessian(_curvature(usual.rows.scores(centre), *usual.data))[0])

        def solve(batch: Batch) -> Solution:
            given = (table.rows.transposed, batch.counts, batch.indices)
            weights, errors = fused.logistic(*given, C, centre, inverse, tolerance)
            if len(rest := np.flatnonzero(~(errors <= tolerance))):
                start = centre.repeat(len(rest), axis=0)
                weights[rest], errors[rest] = minimise(problem(batch.take(rest)), start, tolerance)
            return Solution(weights, errors)

        return solve
