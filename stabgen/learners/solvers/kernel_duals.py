"""Compiled work on a population's stored kernel matrix, for datasets that are lines of ``costs``."""

import numpy as np

from stabgen.learners.solvers.compiled import compiled
from stabgen.learners.solvers.coordinate_descent import descend_one
from stabgen.validation import Floats, Integers

_COARSE_SWEEPS, _MAX_ROUNDS = 4, 30


@compiled
def sparse_scores(kernel: Floats, coefficients: Floats) -> Floats:
    """coefficients @ kernel, without the rows whose coefficient is 0."""
    size = len(kernel)
    scores, rows, factors = np.zeros(coefficients.shape), np.zeros(size + 8, np.int64), np.zeros(size + 8)
    for dataset in range(len(coefficients)):
        used, total = 0, scores[dataset]
        for j in range(size):
            rows[used], factors[used] = j, coefficients[dataset, j]
            used += factors[used] != 0
        factors[used : used + 8] = 0
        for at in range(0, used, 8):  # memory sets the pace, and serves eight rows at once faster
            a, b, c, d = factors[at], factors[at + 1], factors[at + 2], factors[at + 3]
            e, f, g, h = factors[at + 4], factors[at + 5], factors[at + 6], factors[at + 7]
            p, q, r, s = kernel[rows[at]], kernel[rows[at + 1]], kernel[rows[at + 2]], kernel[rows[at + 3]]
            t, u = kernel[rows[at + 4]], kernel[rows[at + 5]]
            v, w = kernel[rows[at + 6]], kernel[rows[at + 7]]
            for j in range(size):
                total[j] += (
                    a * p[j] + b * q[j] + c * r[j] + d * s[j] + e * t[j] + f * u[j] + g * v[j] + h * w[j]
                )
    return scores


@compiled
def _factored(kernel: Floats, rows: Integers) -> Floats:
    """The lower Cholesky factor of these rows' kernel. A dependent row gets a zero column."""
    factor, inverses = np.zeros((len(rows), len(rows))), np.zeros(len(rows))
    for p in range(len(rows)):
        line, source = factor[p], kernel[rows[p]]
        for q in range(p + 1):
            line[q] = source[rows[q]]
        for q in range(p + 1):
            entry, other = line[q], factor[q]
            for r in range(q):
                entry -= line[r] * other[r]
            if q == p:
                inverses[p] = 1 / np.sqrt(entry) if entry > 1e-14 else 0.0
            line[q] = entry * inverses[q]
    return factor


@compiled
def ridge(kernel: Floats, y: Floats, costs: Floats) -> tuple[Floats, Floats]:
    """The coefficients of kernel ridge regression, solved on each dataset's distinct rows, and its scores."""
    coefficients, scores = np.zeros(costs.shape), np.empty(costs.shape)
    for dataset in range(len(costs)):
        rows = np.flatnonzero(costs[dataset])
        matrix, values = np.zeros((len(rows), len(rows))), y[rows]
        for p in range(len(rows)):
            line, source = matrix[p], kernel[rows[p]]
            for q in range(p + 1):  # the factorisation reads the lower triangle alone
                line[q] = source[np.uint64(rows[q])]
            matrix[p, p] += 1 / (2 * costs[dataset, rows[p]])
        factor = np.linalg.cholesky(matrix)
        for p in range(len(rows)):
            total = values[p]
            for q in range(p):
                total -= factor[p, q] * values[q]
            values[p] = total / factor[p, p]
        for p in range(len(rows) - 1, -1, -1):
            coefficients[dataset, rows[p]] = solved = values[p] / factor[p, p]
            for q in range(p):
                values[q] -= factor[p, q] * solved
        # Now, while part of each of these rows is in the cache.
        found, line = sparse_scores(kernel, coefficients[dataset : dataset + 1])[0], scores[dataset]
        for j in range(len(line)):
            line[j] = found[j]
    return coefficients, scores


@compiled
def _move(signed: Floats, row: int, change: float, residuals: Floats) -> None:
    line = signed[row]
    for j in range(len(residuals)):
        residuals[j] -= change * line[j]


@compiled
def hinge(kernel: Floats, y: Floats, costs: Floats) -> Floats:
    """The coefficients of the kernel SVM."""
    coefficients = np.zeros(costs.shape)
    most = max([np.count_nonzero(line) for line in costs])
    buffer = np.empty(most * most)
    for dataset in range(len(costs)):
        rows = np.flatnonzero(costs[dataset]).astype(np.uint32)
        size, signs, high = len(rows), y[rows], costs[dataset][rows]
        signed, duals, residuals = buffer[: size * size].reshape(size, size), np.zeros(size), np.ones(size)
        for p in range(size):
            source, line, sign = kernel[rows[p]], signed[p], signs[p]
            for q in range(size):
                line[q] = source[rows[q]] * signs[q] * sign
        _solve_duals(signed, high, duals, residuals)
        coefficients[dataset][rows] = duals * signs
    return coefficients


@compiled
def _solve_duals(signed: Floats, high: Floats, duals: Floats, residuals: Floats) -> None:
    """A few sweeps find the rows near the margin. Those are solved exactly, and any that were missed join."""
    size = len(duals)
    for _ in range(_COARSE_SWEEPS):
        for p in range(size):
            moved = min(max(duals[p] + residuals[p] / signed[p, p], 0.0), high[p])
            if moved != duals[p]:
                _move(signed, p, moved - duals[p], residuals)
                duals[p] = moved
    is_near = np.zeros(size, np.bool_)
    for round_ in range(_MAX_ROUNDS):
        is_wrong = (duals != np.where(residuals > 0, high, 0.0)) & ~is_near
        if round_ and not is_wrong.any():
            return
        is_near |= is_wrong | (np.abs(residuals) < 0.02)
        near = np.flatnonzero(is_near)
        # With the factor's rows as features, the change of the model is a linear problem of the same kind.
        features, box = _factored(signed, near), np.empty((len(near), 4))
        for place, row in enumerate(near):
            box[place, 0], box[place, 1], box[place, 2] = residuals[row], -duals[row], high[row] - duals[row]
            box[place, 3] = signed[row, row]
        changes = np.zeros(len(near))
        descend_one(features, box, np.arange(len(near)), changes, np.zeros(len(near)))
        for place, row in enumerate(near):
            if changes[place]:
                _move(signed, int(row), changes[place], residuals)
                duals[row] = min(duals[row] + changes[place], high[row])
                if changes[place] == box[place, 2]:  # the sum may round to just below the bound
                    duals[row] = high[row]
