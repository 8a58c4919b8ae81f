"""Ridge's closed-form risks equal those found by scoring every row."""

import numpy as np
import pytest

from stabgen import FinitePopulation
from stabgen.core.population import project
from stabgen.learners.linear import SolverRows
from stabgen.learners.ridge import Ridge


def population(bound, spread=1.0):
    """Unequally likely rows, on which the best line leaves [-bound, bound] at both ends."""
    rng = np.random.default_rng(0)
    X = project(rng.normal(size=(2000, 4)) / 2, 1.0)
    y = bound * np.tanh(1.5 * X.sum(axis=1) + 0.3 * rng.normal(size=len(X)))
    rows = FinitePopulation(X * spread, y)
    rows.probabilities = rng.dirichlet(np.ones(len(X)))
    return rows


def by_scoring_every_row(rows, counts, alpha, bound):
    X, y = rows.features, rows.targets
    weights = [np.linalg.solve(X.T * c @ X + alpha * np.eye(X.shape[1]), X.T @ (c * y)) for c in counts]
    scores = weights @ X.T
    assert scores.min() < -bound < bound < scores.max()
    losses = (scores.clip(-bound, bound) - y) ** 2 / (4 * bound**2)
    return np.average(losses, axis=1, weights=counts), losses @ rows.probabilities


@pytest.mark.parametrize("bound", [1e-3, 1.0, 50.0])
@pytest.mark.parametrize(
    ("n", "spread", "is_closed_form"),
    [(300, 1.0, True), (3000, 1.0, True), (10**7, 1.0, True), (8, 1.0, False), (3000, 0.01, False)],
    ids=["stacked", "counted", "huge", "scattered models", "large weights"],
)
def test_risks_equal_plain_scoring(monkeypatch, n, spread, is_closed_form, bound):
    rows, rng, alpha = population(bound, spread), np.random.default_rng(1), 0.1 * spread**2
    samples, plain_calls, plain = rows.draw(rng, 32, n), [], SolverRows.risks
    monkeypatch.setattr(SolverRows, "risks", lambda *arguments: plain_calls.append(1) or plain(*arguments))
    risks = Ridge(alpha=alpha, target_bound=bound).evaluator(rows, n)(samples, rng)
    assert (not plain_calls) == is_closed_form
    expected = by_scoring_every_row(rows, samples.counts, alpha, bound)
    np.testing.assert_allclose(risks[:2], expected, atol=1e-13, rtol=0)
