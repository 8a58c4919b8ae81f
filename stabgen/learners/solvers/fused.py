"""Compiled logistic and hinge solvers that finish one dataset while its rows are in the processor's cache.

Both take quasi-Newton steps in single precision, from a typical dataset's solution and inverse Hessian. The
hinge is rounded off for that, and coordinate descent then settles the few rows near its kink. Each measures
its error in double precision, and the caller hands whatever missed its tolerance to the plain solver.
``clipped_means`` scores the fits in one more call. ``table`` holds the population's signed rows by feature.
"""

from typing import Any

import numpy as np

from stabgen.core.population import Samples
from stabgen.learners.solvers.compiled import (
    combine,
    compiled,
    miss_probabilities,
    rough_miss_probabilities,
    score,
)
from stabgen.learners.solvers.coordinate_descent import descend_one
from stabgen.validation import Floats, Integers

_MAX_STEPS, _MAX_ROUNDS = 40, 20
_PADDING = 32  # rows of cost 0, so that no loop has a scalar remainder
_SINGLE_PRECISION = 2e-7


def _arguments(table: Floats, counts: Floats, indices: Integers | None) -> tuple[Floats, Floats, Integers]:
    """One array type for every caller, so that numba compiles once."""
    listed = np.zeros((0, 0), dtype=np.int64) if indices is None else indices
    table, counts = (np.require(array, np.float64, ["C", "W"]) for array in (table, counts))
    return table, counts, np.require(listed, np.int64, ["C", "W"])


def logistic(
    table: Floats,
    counts: Floats,
    indices: Integers | None,
    C: float,
    start: Floats,
    inverse: Floats,
    tolerance: float,
) -> tuple[Floats, Floats]:
    """Weights and errors for datasets that are lines of ``indices``, or else of ``counts``."""
    datasets = len(counts if indices is None else indices)
    weights, errors = np.tile(start, (datasets, 1)), np.empty(datasets)
    _logistic(*_arguments(table, counts, indices), C, inverse, tolerance, weights, errors)
    return weights, errors


def hinge(
    table: Floats,
    counts: Floats,
    indices: Integers | None,
    C: float,
    start: Floats,
    inverse: Floats,
    width: float,
) -> tuple[Floats, Floats, Floats]:
    """Weights, errors and duals. ``inverse`` is for the hinge rounded off over this ``width``."""
    shape = (counts if indices is None else indices).shape
    weights, errors, duals = np.tile(start, (shape[0], 1)), np.empty(shape[0]), np.zeros(shape)
    _hinge(*_arguments(table, counts, indices), C, inverse, width, weights, errors, duals)
    return weights, errors, duals


def clipped_means(
    table: Floats, samples: Samples, probabilities: Floats, weights: Floats, ends: tuple[float, float]
) -> Floats:
    """Two lines: each model's margins, clipped to ``ends``, averaged over its dataset and the population."""
    counts = samples.counts if samples.indices is None else np.zeros((0, 0))
    probabilities, weights = (np.require(each, np.float64, ["C", "W"]) for each in (probabilities, weights))
    means = np.empty((2, len(weights)))
    _clipped_sums(*_arguments(table, counts, samples.indices), probabilities, weights, *ends, means)
    means[0] /= samples.n
    return means


@compiled
def _clipped_sums(
    table: Floats,
    counts: Floats,
    indices: Integers,
    probabilities: Floats,
    weights: Floats,
    low: float,
    high: float,
    sums: Floats,
) -> None:
    size = len(probabilities)
    margins = np.empty(size)
    for dataset in range(len(weights)):
        score(table, weights[dataset], margins, size)
        own, true = 0.0, 0.0
        for j in range(size):
            margins[j] = min(max(margins[j], low), high)
            true += probabilities[j] * margins[j]
        if len(indices):
            for j in range(indices.shape[1]):
                own += margins[np.uint64(indices[dataset, j])]
        else:
            line = counts[dataset]
            for j in range(size):
                own += line[j] * margins[j]
        sums[0, dataset], sums[1, dataset] = own, true


@compiled
def _buffers(table: Floats, indices: Integers) -> tuple[Any, ...]:
    """Room for one dataset: its rows, then its columns, costs and scores in both precisions."""
    room = (indices.shape[1] if len(indices) else table.shape[1]) + _PADDING
    room += _PADDING - room % _PADDING
    double = (np.zeros((len(table), room)), np.zeros(room), np.zeros(room))
    single = (
        np.zeros((len(table), room), np.float32),
        np.zeros(room, np.float32),
        np.zeros(room, np.float32),
    )
    return np.zeros(room, np.uint32), double, single


@compiled
def _gather(
    table: Floats,
    counts: Floats,
    indices: Integers,
    dataset: int,
    C: float,
    rows: Any,
    double: Any,
    single: Any,
) -> tuple[int, int]:
    """Fill the buffers, and return the number of rows and that number with its padding."""
    columns, costs, _ = double
    used = 0
    if len(indices):
        used = indices.shape[1]
        for j in range(used):
            rows[j], costs[j] = indices[dataset, j], C
    else:
        line = counts[dataset]
        for j in range(len(line)):
            rows[used], costs[used] = j, C * line[j]
            used += line[j] > 0
    size = used + -used % _PADDING
    for j in range(used, size):
        rows[j], costs[j] = 0, 0.0
    for k in range(len(table)):
        source, target, rough = table[k], columns[k], single[0][k]
        for j in range(size):
            target[j] = source[rows[j]]
        for j in range(size):
            rough[j] = target[j]
    rough = single[1]
    for j in range(size):
        rough[j] = costs[j]
    return used, size


@compiled
def _norm(vector: Any) -> float:
    total = 0.0
    for k in range(len(vector)):
        total += vector[k] * vector[k]
    return float(np.sqrt(total))


@compiled
def _step(weights: Floats, descent: Floats, inverse: Floats, work: Floats, is_first: bool) -> None:
    """Update ``inverse`` by BFGS and move the weights. ``work`` keeps the last step and the last descent."""
    dimension, step, change, product = len(weights), work[0], work[1], work[2]
    if not is_first:
        curvature, stretch = 0.0, 0.0
        for k in range(dimension):
            change[k] -= descent[k]
            curvature += change[k] * step[k]
        if curvature > 0:
            for k in range(dimension):
                total = 0.0
                for i in range(dimension):
                    total += inverse[k, i] * change[i]
                product[k] = total
                stretch += total * change[k]
            for k in range(dimension):
                first = ((1 + stretch / curvature) * step[k] - product[k]) / curvature
                second = step[k] / curvature
                for i in range(dimension):
                    inverse[k, i] += first * step[i] - second * product[i]
    for k in range(dimension):
        total = 0.0
        for i in range(dimension):
            total += inverse[k, i] * descent[i]
        step[k], change[k] = total, descent[k]
        weights[k] += total


@compiled
def _roughly(
    single: Any,
    size: int,
    width: float,
    weights: Floats,
    inverse: Floats,
    goal: float,
    work: Floats,
    rough: Any,
) -> None:
    """Steps in single precision, on the logistic loss if ``width`` is 0 and else on the rounded hinge."""
    columns, costs, scores = single
    rounded, pull, descent, last = rough[0], rough[1], work[3], np.inf
    f, slope = np.float32, np.float32(1 / width if width else 0)
    for count in range(_MAX_STEPS):
        for k in range(len(weights)):
            rounded[k] = weights[k]
        score(columns, rounded, scores, size)
        if width:
            for j in range(size):
                scores[j] = costs[j] * min(max((f(1) - scores[j]) * slope + f(0.5), f(0)), f(1))
        else:
            rough_miss_probabilities(scores, costs, size)
        combine(columns, scores, pull, size)
        for k in range(len(weights)):
            descent[k] = pull[k] - np.float64(rounded[k])
        error = _norm(descent)
        if error > 2 * last:  # too far: take half of the last step back
            for k in range(len(weights)):
                work[0, k] /= 2
                weights[k] -= work[0, k]
            continue
        _step(weights, descent, inverse, work, count == 0)
        # The next gradient is foreseen from the rate so far.
        if not error * (min(error / last, 1.0) if count else 1.0) > goal:
            return
        last = error


@compiled
def _logistic(
    table: Floats,
    counts: Floats,
    indices: Integers,
    C: float,
    typical: Floats,
    tolerance: float,
    weights: Floats,
    errors: Floats,
) -> None:
    rows, double, single = _buffers(table, indices)
    columns, costs, scores = double
    dimension = len(table)
    work, rough, inverse = np.zeros((4, dimension)), np.zeros((2, dimension), np.float32), typical.copy()
    for dataset in range(len(weights)):
        current, descent = weights[dataset], work[3]
        size = _gather(table, counts, indices, dataset, C, rows, double, single)[1]
        for k in range(dimension):
            for i in range(dimension):
                inverse[k, i] = typical[k, i]
        goal = max(tolerance / 2, _SINGLE_PRECISION * _norm(current))
        _roughly(single, size, 0.0, current, inverse, goal, work, rough)
        for count in range(_MAX_STEPS + 1):
            score(columns, current, scores, size)
            miss_probabilities(scores, costs, size)
            combine(columns, scores, descent, size)
            for k in range(dimension):
                descent[k] -= current[k]
            errors[dataset] = _norm(descent)
            if not errors[dataset] > tolerance or count == _MAX_STEPS:
                break
            _step(current, descent, inverse, work, count == 0)


@compiled
def _hinge(
    table: Floats,
    counts: Floats,
    indices: Integers,
    C: float,
    typical: Floats,
    width: float,
    weights: Floats,
    errors: Floats,
    all_duals: Floats,
) -> None:
    rows, double, single = _buffers(table, indices)
    columns, costs, scores = double
    dimension, room = len(table), len(costs)
    work, rough = np.zeros((4, dimension)), np.zeros((2, dimension), np.float32)
    duals, is_near, places = np.zeros(room), np.zeros(room, np.bool_), np.zeros(room, np.int64)
    near, box, near_duals = np.empty((room, dimension)), np.empty((room, 4)), np.empty(room)
    order = np.empty(room, np.int64)
    for dataset in range(len(weights)):
        current = weights[dataset]
        used, size = _gather(table, counts, indices, dataset, C, rows, double, single)
        _roughly(single, size, width, current, typical.copy(), width / 20, work, rough)
        score(columns, current, scores, size)
        for j in range(size):
            duals[j], is_near[j] = costs[j] * min(max((1 - scores[j]) / width + 0.5, 0.0), 1.0), False
        combine(columns, duals, current, size)
        count, reach = 0, 0.6 * width
        for _ in range(_MAX_ROUNDS):
            before = count
            for j in range(used):
                residual = 1 - scores[j]
                if (abs(residual) < reach or (residual > 0) != (duals[j] > 0)) and not is_near[j]:
                    square = 0.0
                    for k in range(dimension):
                        near[count, k] = columns[k, j]
                        square += columns[k, j] ** 2
                    box[count, 0], box[count, 1], box[count, 2], box[count, 3] = 1.0, 0.0, costs[j], square
                    is_near[j], places[count], near_duals[count], order[count] = True, j, duals[j], count
                    count += 1
            if count == before and reach == 0:
                break
            descend_one(near, box, order[:count], near_duals, current)
            score(columns, current, scores, size)
            reach = 0.0
        for place in range(count):
            duals[places[place]] = near_duals[place]
        gap = 0.0
        for j in range(size):
            gap += ((costs[j] if scores[j] < 1 else 0.0) - duals[j]) * (1 - scores[j])
        combine(columns, duals, work[3], size)
        for k in range(dimension):
            gap += (current[k] - work[3, k]) ** 2 / 2
        errors[dataset] = np.sqrt(2 * gap)
        for j in range(used):
            all_duals[dataset, j if len(indices) else np.int64(rows[j])] = duals[j]
