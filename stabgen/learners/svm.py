"""The linear support vector machine."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from stabgen.core.measure import Outputs
from stabgen.core.population import Finite, Samples
from stabgen.core.protocols import Edit, Refits
from stabgen.learners.linear import Batch, PenalisedLinear, Solver, SolverRows, counts_without
from stabgen.learners.solvers.box import ATTAINABLE_ERROR, BoxProblem, BoxSolution, solve_box
from stabgen.learners.solvers.newton import Solution, norms
from stabgen.learners.solvers.rows import Rows, SharedRows
from stabgen.learners.warm_start import can_fuse
from stabgen.validation import Floats, Integers

_ERROR_OF_A_CHANGE = 1e-5
_NEAR_ROWS = 5
_ZERO, _ONE = np.zeros((1, 1)), np.ones((1, 1))


def solve_hinge(rows: Rows, costs: Floats, tolerance: float) -> BoxSolution:
    """One hinge problem from a cold start. ``rows`` are multiplied by their signs."""
    problem = BoxProblem(rows, _ONE, _ZERO, costs[None])
    weights, duals = np.zeros((1, rows.dimension)), np.zeros((1, len(costs)))
    return solve_box(problem, weights, duals, max(tolerance, ATTAINABLE_ERROR))


class _Neighbours:
    """Solves for what an edit changes, in units of C. A duality gap could not resolve a small change.

    The given solution is exact for margins that are off by its rounding, and each error includes that shift.
    """

    def __init__(self, table: SolverRows, batch: Batch, C: float, solution: BoxSolution) -> None:
        self._table, self._C, self._weights = table, C, solution.weights
        counts = np.broadcast_to(batch.counts, solution.duals.shape)
        used = np.where(solution.duals >= C * counts, counts, solution.duals / C)
        residuals = 1 - batch.rows.scores(solution.weights)
        settled = np.where(np.where(residuals > 0, used == counts, used == 0), residuals, 0.0)
        self._shift = np.abs(residuals - settled).max(axis=1) + norms(
            self._weights - C * batch.rows.combine(used)
        )
        self._batch, self._counts, self._used, self._targets = batch, counts, used, settled / C
        # An edit moves no margin by more than this, so the other rows keep their duals.
        is_near = np.abs(self._targets) <= 2.001 * table.longest_row**2
        self._low, self._high = -used * is_near, (counts - used) * is_near

    def after(self, edit: Edit) -> Outputs:
        rows, removed, added, each = self._batch.rows, edit.removed, edit.added, np.arange(len(edit.removed))
        counts, used, targets = self._counts, self._used, self._targets
        low, high = self._low.copy(), self._high.copy()
        if (indices := self._batch.indices) is not None:  # the new row gets a last column of its own
            new = removed if added is None else added
            rows = self._table.rows.gathered(np.column_stack([indices, new]))
            counts, used, low, high = (np.pad(part, ((0, 0), (0, 1))) for part in (counts, used, low, high))
            residuals = 1 - np.vecdot(self._table.rows.features[new], self._weights)
            targets = np.column_stack([targets, residuals / self._C])
            removed, added = edit.positions, None if added is None else np.full(len(each), indices.shape[1])
        for edited in [removed] if added is None else [removed, added]:
            low[each, edited], high[each, edited] = (
                -used[each, edited],
                (counts[each, edited] - used[each, edited]),
            )
        high[each, removed] -= 1
        if added is not None:
            high[each, added] += 1
        # A removed row that held more than its new count must give that up.
        forced = np.minimum(high[each, removed], 0)
        offset = forced[:, None] * self._table.rows.features[edit.removed]
        low[each, removed] -= forced
        high[each, removed] -= forced
        problem = BoxProblem(rows, targets - rows.scores(offset), low, high)
        change = solve_box(problem, np.zeros_like(offset), np.zeros(low.shape), _ERROR_OF_A_CHANGE)
        weights = self._weights + self._C * (offset + change.weights)
        return self._table.outputs(Solution(weights, self._C * change.errors + self._shift))


@dataclass(frozen=True, kw_only=True)
class SVM(PenalisedLinear):
    """phi = max(0, 1 - y f): ``LinearSVC(C, loss="hinge", fit_intercept=False)``. gamma = L C kappa^2."""

    name: ClassVar[str] = "svm"
    max_tuning_rows: ClassVar[int] = 3000
    classifies: ClassVar[bool] = True

    def score_stability(self, C: float, n: int) -> float:
        return C * self.kappa**2

    def solver(self, table: SolverRows, C: float, tolerance: float, typical: Floats | None = None) -> Solver:
        solve = self._dual_solver(table, C, tolerance, typical)
        return lambda batch: Solution(*solve(batch)[:2])

    def _dual_solver(
        self, table: SolverRows, C: float, tolerance: float, typical: Floats | None
    ) -> Callable[[Batch], BoxSolution]:
        centre, shares = np.zeros((1, table.rows.dimension)), np.zeros(len(table))
        if typical is not None:
            centre, _, duals = solve_hinge(table.rows, C * typical, tolerance)
            np.divide(duals[0], C * typical, out=shares, where=typical > 0)

        def solve(batch: Batch) -> BoxSolution:
            costs = C * batch.counts
            problem = BoxProblem(batch.rows, _ONE, _ZERO, costs)
            start = centre.repeat(batch.datasets, axis=0), costs * batch.spread(shares)
            return solve_box(problem, *start, max(tolerance, ATTAINABLE_ERROR))

        if typical is None or not can_fuse(table.rows.features):
            return solve
        from stabgen.learners.solvers import fused

        # Wide enough that the kink holds several rows for each feature.
        width = float(np.clip(_NEAR_ROWS * table.rows.dimension / min(typical.sum(), len(table)), 0.02, 1))
        is_near = np.abs(1 - table.rows.scores(centre)) < width / 2
        inverse = np.linalg.pinv(table.rows.hessian(C * typical * is_near / width)[0])

        def solve_fused(batch: Batch) -> BoxSolution:
            given = (table.rows.transposed, batch.counts, batch.indices)
            weights, errors, duals = fused.hinge(*given, C, centre, inverse, width)
            if len(rest := np.flatnonzero(~(errors <= max(tolerance, ATTAINABLE_ERROR)))):
                weights[rest], errors[rest], duals[rest] = solve(batch.take(rest))
            return BoxSolution(weights, errors, duals)

        return solve_fused

    def refits_on(
        self, table: SolverRows, C: float, n: int, probabilities: Floats
    ) -> Callable[[Samples], Refits]:
        solve = self._dual_solver(table, C, 0.0, n * probabilities)

        def refit(samples: Samples) -> Refits:
            solution = solve(batch := table.batch(samples))
            base = table.outputs(Solution(solution.weights, np.zeros(1)))
            return base, _Neighbours(table, batch, C, solution).after

        return refit

    def is_fused(self, population: Finite, n: int) -> bool:
        return can_fuse(population.features)

    def weights_without(self, X: Floats, y: Floats, removed: Integers) -> Solution:
        """Refit on the rows near the margin alone, since the others provably keep their duals."""
        C, rows = self.cost(len(y)), SolverRows(self, X, y).rows
        (full,), (error,), (duals,) = solve_hinge(rows, np.full(len(y), C), 0.0)
        margins, lengths = rows.features @ full, norms(rows.features)
        # Removing a row moves the exact weights by at most C times its norm.
        near = np.abs(1 - margins) <= (C * lengths.max() + 2 * error) * lengths
        near[np.abs(1 - margins).argmin()] = True
        far_duals = np.where(~near & (margins < 1), C, 0.0)
        near_rows, near_duals, places = SharedRows(rows.features[near]), duals[near], np.cumsum(near) - 1
        far_weights = far_duals @ rows.features
        # A removed row that is far from the margin points at a spare last column.
        size = len(near_duals)
        spots, parts, done = np.where(near[removed], places[removed], size), [], 0
        for counts in counts_without(spots, size + 1):
            block = removed[done : done + len(counts)]
            done += len(counts)
            offsets = far_weights - far_duals[block, None] * rows.features[block]
            problem = BoxProblem(near_rows, 1 - near_rows.scores(offsets), _ZERO, C * counts[:, :size])
            solved = solve_box(problem, full - offsets, near_duals * counts[:, :size], ATTAINABLE_ERROR)
            parts.append((solved.weights + offsets, solved.errors))
        return Solution(*(np.concatenate(arrays) for arrays in zip(*parts, strict=True)))
