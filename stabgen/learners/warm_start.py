"""Solvers for smooth losses that start every dataset from the solution of a typical one."""

from collections.abc import Callable
from typing import Any

import numpy as np

from stabgen.learners.linear import Batch, Solver, SolverRows
from stabgen.learners.solvers import box
from stabgen.learners.solvers.chord import minimise_near
from stabgen.learners.solvers.newton import SmoothProblem, Solution, minimise
from stabgen.validation import Floats

# With fewer rows for each feature, a dataset's Hessian is too unlike the typical one.
_ROWS_PER_FEATURE = 4
# Beyond this, updating an inverse Hessian for each dataset costs more than a batch's matrix products.
_MAX_FUSED_FEATURES = 64


def can_fuse(features: Any) -> bool:
    """Whether the compiled solvers of ``solvers.fused`` are installed, and suit these rows."""
    is_dense = isinstance(features, np.ndarray)
    return is_dense and features.shape[1] <= _MAX_FUSED_FEATURES and box.has_compiler()


def smooth_solver(
    problem_of: Callable[[Batch], SmoothProblem], table: SolverRows, tolerance: float, typical: Floats | None
) -> Solver:
    """Newton's method from zero or, given ``typical`` counts, from their minimiser and with their Hessian."""
    centre, inverse = np.zeros((1, table.rows.dimension)), None
    if typical is not None:
        usual = problem_of(table.weighted(typical[None]))
        centre = minimise(usual, centre, tolerance).weights
        if typical.sum() >= _ROWS_PER_FEATURE * table.rows.dimension <= len(table):
            curvature = usual.curvature(usual.rows.scores(centre), *usual.data)
            inverse = np.linalg.pinv(usual.rows.hessian(curvature)[0], hermitian=True)

    def solve(batch: Batch) -> Solution:
        problem, start = problem_of(batch), centre.repeat(batch.datasets, axis=0)
        if inverse is None or batch.indices is not None:
            return minimise(problem, start, tolerance)
        return minimise_near(problem, start, inverse, tolerance)

    return solve
