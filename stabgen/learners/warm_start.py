"""Solvers for smooth losses that start every dataset from the solution of a typical one."""

from collections.abc import Callable

import numpy as np

from stabgen.arguments import Floats
from stabgen.learners.linear import Batch, Solver, Table
from stabgen.learners.solvers.newton import SmoothProblem, Solution, minimise


def smooth_solver(
    problem_of: Callable[[Batch], SmoothProblem], table: Table, tolerance: float, typical: Floats | None
) -> Solver:
    """Newton's method, from zero or from the minimiser for the ``typical`` counts."""
    centre = np.zeros((1, table.rows.dimension))
    if typical is not None:
        centre = minimise(problem_of(table.weighted(typical[None])), centre, tolerance).weights

    def solve(batch: Batch) -> Solution:
        return minimise(problem_of(batch), centre.repeat(batch.datasets, axis=0), tolerance)

    return solve
