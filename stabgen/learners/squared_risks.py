"""Squared risks of linear models without scoring every row.

Unclipped, a mean squared error is a quadratic form in the weights. Clipping a score f to B takes
max(f - y, B - y)^2 - (B - y)^2 off its row's error, and likewise at -B. A batch's models are close to
their mean, so few rows can be clipped.
"""

import numpy as np

from stabgen.core.population import Samples
from stabgen.core.risks import Risks
from stabgen.learners.linear import Batch, SolverRows
from stabgen.learners.solvers.newton import Solution, norms
from stabgen.learners.solvers.rows import SharedRows
from stabgen.validation import Floats, Integers

# In units of B. Larger scores would cancel in the quadratic form, and cost more than 1e-13 of accuracy.
_LARGEST_SCORE = 16


class SquaredRisks:
    """What ``SolverRows.risks`` gives for the squared loss."""

    def __init__(self, table: SolverRows, probabilities: Floats) -> None:
        self._table, self._probabilities = table, probabilities
        self._bound, self._loss = table.learner.target_bound, table.learner.loss_function
        self._lengths = norms(table.rows.features)
        self._products = table.with_targets.gram(probabilities[None])[0]

    def __call__(self, solution: Solution, samples: Samples, batch: Batch, products: Floats | None) -> Risks:
        """``products`` has the Gram matrices of ``SolverRows.with_targets``, unless rows are stacked."""
        weights, clippable = solution.weights, self._clippable(solution.weights)
        if clippable is None:
            return self._table.risks(solution, samples, self._probabilities)
        rows, signs = clippable
        vectors = np.column_stack([weights, np.full(len(weights), -1.0)])
        signed = self._table.with_targets.features.take(rows, axis=0) * signs[:, None]
        savings, room = SharedRows(signed).scores(vectors), self._bound - signed[:, -1]
        np.square(np.maximum(savings, room, out=savings), out=savings)
        savings -= room**2
        true = np.vecdot(vectors @ self._products, vectors) - savings @ self._probabilities.take(rows)
        if products is None:
            total = self._loss.core(batch.rows.scores(weights), batch.targets).sum(axis=1)
        else:
            unclipped = np.vecdot(vectors, (products @ vectors[..., None])[..., 0])
            total = unclipped - np.vecdot(savings, samples.counts.take(rows, axis=1))
        error = self._table.learner.loss_error(float(solution.errors.max()))
        return Risks(self._loss.finish(total / samples.n), self._loss.finish(true), error)

    def _clippable(self, weights: Floats) -> tuple[Integers, Floats] | None:
        """The rows that a model may clip, and on which side. None if scoring every row is better."""
        if norms(weights).max() * self._table.learner.kappa > _LARGEST_SCORE * self._bound:
            return None
        centre = weights.mean(axis=0)
        scores = self._table.rows.scores(centre)
        safe = self._bound - norms(weights - centre).max() * self._lengths
        above, below = np.flatnonzero(scores > safe), np.flatnonzero(scores < -safe)
        if 2 * (len(above) + len(below)) > len(scores):
            return None
        return np.concatenate([above, below]), np.repeat([1.0, -1.0], [len(above), len(below)])
