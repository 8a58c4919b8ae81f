"""Newton's method for smooth row losses. Strong convexity gives ||w - w*|| <= ||gradient||."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from stabgen.arguments import Floats, Integers
from stabgen.learners.solvers.rows import Rows

MOST_STEPS = 100
_MOST_SEARCH_STEPS = 40


class Solution(NamedTuple):
    """Weights for each dataset, and a proved bound on their distance from the exact minimiser."""

    weights: Floats
    errors: Floats


def per_dataset(values: Floats, datasets: Integers) -> Floats:
    """Index an array whose first axis is either the datasets or shared by all of them."""
    return values if len(values) == 1 else values[datasets]


def norms(vectors: Floats) -> Floats:
    """Row norms, with NaN read as infinite so that it can never pass for convergence."""
    lengths = np.sqrt(np.vecdot(vectors, vectors))
    return np.where(np.isnan(lengths), np.inf, lengths)


@dataclass(frozen=True)
class SmoothProblem:
    """``force(scores, *data)`` is -phi_j' and ``stiffness(scores, *data)`` is phi_j''."""

    rows: Rows
    force: Callable[..., Floats]
    stiffness: Callable[..., Floats]
    data: tuple[Floats, ...]

    def take(self, datasets: Integers) -> "SmoothProblem":
        data = tuple(per_dataset(values, datasets) for values in self.data)
        return replace(self, rows=self.rows.take(datasets), data=data)


def minimise(problem: SmoothProblem, start: Floats, tolerance: float | Floats) -> Solution:
    """Take damped Newton steps until each dataset's gradient is within its ``tolerance``."""
    solution = Solution(start.copy(), np.full(len(start), np.inf))
    tolerances = np.broadcast_to(tolerance, len(start))
    unsolved, weights = np.arange(len(start)), start
    scores = problem.rows.scores(weights)
    force = problem.force(scores, *problem.data)
    for steps_left in range(MOST_STEPS, -1, -1):
        descent = problem.rows.combine(force) - weights
        errors = norms(descent)
        solution.weights[unsolved], solution.errors[unsolved] = weights, errors
        rounding = 1e-15 * norms(weights)
        going = np.flatnonzero((errors > np.maximum(tolerances[unsolved], rounding)) & np.isfinite(errors))
        if not len(going) or not steps_left:
            break
        if len(going) < len(unsolved):
            problem, unsolved = problem.take(going), unsolved[going]
            weights, scores, descent = weights[going], scores[going], descent[going]
        try:
            step = problem.rows.solve(problem.stiffness(scores, *problem.data), descent)
        except np.linalg.LinAlgError:
            break  # The errors recorded above still hold.
        weights, scores, force = _search_line(problem, weights, scores, step, np.vecdot(descent, step))
    return solution


def _search_line(
    problem: SmoothProblem, weights: Floats, scores: Floats, step: Floats, initial_fall: Floats
) -> tuple[Floats, Floats, Floats]:
    """Shorten the steps that overshoot. Slopes decide, since they keep digits that objective values lose."""
    moved = weights + step
    new_scores = problem.rows.scores(moved)
    force = problem.force(new_scores, *problem.data)
    shift = new_scores - scores
    slope = np.vecdot(moved, step) - np.vecdot(force, shift)
    over = np.flatnonzero(slope > 0.1 * initial_fall)
    if len(over):
        data = tuple(per_dataset(values, over) for values in problem.data)
        start, direction, base, change = weights[over], step[over], scores[over], shift[over]

        def slope_at(length: Floats) -> Floats:
            pull = np.vecdot(problem.force(base + length[:, None] * change, *data), change)
            return np.asarray(np.vecdot(start + length[:, None] * direction, direction) - pull)

        length = _nearly_flat(slope_at, -initial_fall[over], slope[over])[:, None]
        moved[over], new_scores[over] = start + length * direction, base + length * change
        force[over] = problem.force(new_scores[over], *data)
    return moved, new_scores, force


def _nearly_flat(slope_at: Callable[[Floats], Floats], at_low: Floats, at_high: Floats) -> Floats:
    """Where in (0, 1) an increasing slope is near zero, by secants kept away from the bracket's ends."""
    flat = 0.1 * np.abs(at_low)
    low, high = np.zeros_like(flat), np.ones_like(flat)
    length, searching = high, np.ones(len(flat), dtype=bool)
    for _ in range(_MOST_SEARCH_STEPS):
        share = np.clip(-at_low / np.maximum(at_high - at_low, 1e-300), 0.2, 0.8)
        length = np.where(searching, low + share * (high - low), length)
        slope = slope_at(length)
        searching = np.abs(slope) > flat
        if not searching.any():
            break
        low, at_low = np.where(slope < 0, length, low), np.where(slope < 0, slope, at_low)
        high, at_high = np.where(slope < 0, high, length), np.where(slope < 0, at_high, slope)
    return length
