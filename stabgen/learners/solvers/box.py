"""Piecewise-linear row losses, phi_j(f) = max over low_j <= a <= high_j of a (target_j - f).

The hinge has low = 0, and the absolute loss has low = -high. At the minimiser w = sum_j a_j x_j, and for any
w and feasible duals a, ||w - w*|| <= sqrt(2 gap).
"""

import warnings
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from importlib.util import find_spec
from typing import NamedTuple

import numpy as np

from stabgen.learners.solvers import interior_point, newton
from stabgen.learners.solvers.newton import SmoothProblem, per_dataset
from stabgen.learners.solvers.rows import Rows
from stabgen.validation import Floats, Integers

# The error is the root of a duality gap, so rounding alone leaves about this much.
ATTAINABLE_ERROR = 2e-7
MAX_ROUNDS = 40
_PATIENCE = 3


class BoxSolution(NamedTuple):
    """Weights and duals for each dataset, and a proved bound on the weights' distance from the minimiser."""

    weights: Floats
    errors: Floats
    duals: Floats


@dataclass(frozen=True)
class BoxProblem:
    """``targets``, ``low`` and ``high`` broadcast to (datasets, rows)."""

    rows: Rows
    targets: Floats
    low: Floats
    high: Floats

    def take(self, datasets: Integers) -> "BoxProblem":
        arrays = (per_dataset(values, datasets) for values in (self.targets, self.low, self.high))
        return BoxProblem(self.rows.take(datasets), *arrays)

    def errors(self, weights: Floats, duals: Floats) -> Floats:
        """sqrt(2 * duality gap)."""
        mismatch = weights - self.rows.combine(duals)
        gaps = slackness(self.targets - self.rows.scores(weights), duals, self.low, self.high)
        errors = np.sqrt(np.vecdot(mismatch, mismatch) + 2 * gaps)
        return np.where(np.isnan(errors), np.inf, errors)


def slackness(residuals: Floats, duals: Floats, low: Floats, high: Floats) -> Floats:
    """The duality gap at w = sum_j a_j x_j. Its terms are all >= 0, so nothing cancels."""
    room = np.where(residuals > 0, high, low) - duals
    return np.asarray(np.vecdot(room, residuals))


@cache
def has_compiler() -> bool:
    """Whether the ``fast`` extra is installed and works."""
    if find_spec("numba") is None:
        return False
    try:
        from stabgen.learners.solvers.compiled import IS_ENABLED
    except Exception as error:
        cause = f"{type(error).__name__}: {error}"
        warnings.warn(f"numba cannot be imported, so the slower NumPy solvers run. {cause}", stacklevel=2)
        return False
    return IS_ENABLED


def solve_box(problem: BoxProblem, weights: Floats, duals: Floats, tolerance: float) -> BoxSolution:
    """Solve from a guess of the weights (datasets, features) and of the duals (datasets, rows)."""
    solution = _from_guess(problem, weights, duals, tolerance)
    for dataset in np.flatnonzero(solution.errors > max(tolerance, interior_point.ACCEPTED_ERROR)):
        one = np.array([dataset])
        stalled = BoxSolution(*(values[one] for values in solution))
        _keep_better(solution, one, by_interior_point(problem.take(one), stalled, tolerance))
    return solution


def _from_guess(problem: BoxProblem, weights: Floats, duals: Floats, tolerance: float) -> BoxSolution:
    """The fast methods, which can stall where many rows nearly tie at the kink."""
    if not (has_compiler() and isinstance(problem.rows.features, np.ndarray)):
        return by_multipliers(problem, weights, duals, tolerance)
    from stabgen.learners.solvers.coordinate_descent import descend

    weights, duals = descend(problem.rows.features, problem.targets, problem.low, problem.high, duals)
    solution = BoxSolution(weights, problem.errors(weights, duals), duals)
    rest = np.flatnonzero(solution.errors > tolerance)
    if len(rest):
        polished = by_multipliers(problem.take(rest), weights[rest], duals[rest], tolerance)
        _keep_better(solution, rest, polished)
    return solution


def by_multipliers(problem: BoxProblem, weights: Floats, duals: Floats, tolerance: float) -> BoxSolution:
    """The method of multipliers: Newton's method on a rounded kink that sharpens as the duals settle."""
    best = BoxSolution(weights.copy(), problem.errors(weights, duals), duals.copy())
    unsolved, errors, sharpness = np.arange(len(weights)), best.errors, 2.0
    stalled = np.zeros(len(weights), dtype=np.int64)
    for _ in range(MAX_ROUNDS):
        going = np.flatnonzero((errors > tolerance) & (stalled[unsolved] < _PATIENCE))
        if not len(going):
            break
        problem, unsolved = problem.take(going), unsolved[going]
        steepness = sharpness * (problem.high - problem.low)
        data = (duals[going], steepness, problem.targets, problem.low, problem.high)
        rounded = SmoothProblem(problem.rows, _negative_gradient, _curvature, data)
        accuracy = 0.01 * np.minimum(errors[going], 1) ** 2
        weights = newton.minimise(rounded, weights[going], accuracy).weights
        duals = _negative_gradient(problem.rows.scores(weights), *data)
        errors = problem.errors(weights, duals)
        # Early rounds may lose ground; late ones that gain nothing have met rounding.
        stalled[unsolved] += (errors > 0.9 * best.errors[unsolved]) & (sharpness > 1e3)
        _keep_better(best, unsolved, BoxSolution(weights, errors, duals))
        sharpness = min(5 * sharpness, 1e6)
    return best


def by_interior_point(problem: BoxProblem, start: BoxSolution, tolerance: float) -> BoxSolution:
    """Improve one dataset's solution. Rows that its error proves to be off the kink stay at their bounds."""
    features, best = problem.rows.of(0), BoxSolution(*(values.copy() for values in start))
    targets, low, high = (
        np.broadcast_to(values, start.duals.shape)[0]
        for values in (problem.targets, problem.low, problem.high)
    )
    # What rounding the residuals alone can leave of the gap.
    goal = max(tolerance, float(np.sqrt(np.finfo(float).eps * (high - low).sum())))
    if start.errors[0] <= goal:
        return best
    with np.errstate(all="ignore"):
        residuals, lengths = targets - features @ start.weights[0], np.sqrt((features * features).sum(axis=1))
        is_far = (np.abs(residuals) > 2 * start.errors[0] * lengths) | (lengths == 0)
        near = np.flatnonzero(~is_far & (low < high))
        duals = np.where(residuals > 0, high, low)
        duals[near] = 0
        offset, rows = duals @ features, features[near]
        steps: Iterable[tuple[Floats, Floats]] = [(np.zeros_like(offset), duals[near])]
        if len(near):
            steps = interior_point.iterates(rows, targets[near] - rows @ offset, low[near], high[near])
        for shift, duals[near] in steps:
            weights = (offset + shift)[None]
            found = BoxSolution(weights, problem.errors(weights, duals[None]), duals[None])
            _keep_better(best, np.zeros(1, dtype=np.int64), found)
            if best.errors[0] <= goal:
                break
    return best


def _keep_better(best: BoxSolution, datasets: Integers, other: BoxSolution) -> None:
    better = other.errors < best.errors[datasets]
    for kept, candidate in zip(best, other, strict=True):
        kept[datasets[better]] = candidate[better]


def _negative_gradient(
    scores: Floats, duals: Floats, steepness: Floats, targets: Floats, low: Floats, high: Floats
) -> Floats:
    negative_gradient = targets - scores
    negative_gradient *= steepness
    negative_gradient += duals
    return np.minimum(np.maximum(negative_gradient, low, out=negative_gradient), high, out=negative_gradient)


def _curvature(
    scores: Floats, duals: Floats, steepness: Floats, targets: Floats, low: Floats, high: Floats
) -> Floats:
    negative_gradient = _negative_gradient(scores, duals, steepness, targets, low, high)
    return steepness * ((negative_gradient > low) & (negative_gradient < high))
