"""Each compiled or batched shortcut gives the risks of the plain solver."""

import numpy as np
import pytest

from stabgen import FinitePopulation, simulate
from stabgen.data.sampling import draw_uniform
from stabgen.learners import kernel_ridge
from stabgen.learners.kernels import Kernelised
from stabgen.learners.linear import SolverRows
from stabgen.learners.solvers import box
from stabgen.learners.solvers.newton import Solution
from stabgen.learners.svm import SVM

pytest.importorskip("numba")
from stabgen.learners.solvers import compiled, fused

ROWS = {"name": "synthetic", "size": 300, "features": 6}
LEARNERS = [
    *(
        {"name": name, "lam": lam}
        for name in ("logistic", "svm", "kernel_ridge", "kernel_svm")
        for lam in (0.3, 1e-3)
    ),
    {"name": "sgd", "epochs": 2},
    {"name": "sgd", "objective": "huber", "radius": 0.1, "shuffle": False, "step_size": 0.5, "epochs": 2},
]


def assert_plain_risks(monkeypatch, population, learner, n):
    fast = simulate(population, learner, n=n, trials=35, m=1)
    monkeypatch.setattr(box, "has_compiler", lambda: False)
    monkeypatch.setattr(kernel_ridge, "_PRODUCTS_WORTH_A_FACTORISATION", np.inf)
    plain = simulate(population, learner, n=n, trials=35, m=1)
    assert fast.solver_error <= max(1e-6, 2 * plain.solver_error)  # both may be at the floor of rounding
    for name in ("empirical_risk", "true_risk"):
        room = fast.solver_error + plain.solver_error + 1e-13
        np.testing.assert_allclose(getattr(fast, name), getattr(plain, name), rtol=0, atol=room)


@pytest.mark.parametrize("n", [3, 60, 250])
@pytest.mark.parametrize("learner", LEARNERS, ids=str)
def test_risks_are_those_of_the_plain_solver(monkeypatch, learner, n):
    assert_plain_risks(monkeypatch, ROWS, learner, n)


@pytest.mark.parametrize("n", [20, 250])
@pytest.mark.parametrize("loss", ["ramp", "symmetric_ramp"])
def test_compiled_risks_are_the_means_of_the_loss(loss, n):
    rng = np.random.default_rng(0)
    X, y, weights = rng.normal(size=(300, 7)), rng.choice([-1.0, 1.0], 300), rng.normal(size=(5, 7))
    samples, probabilities = draw_uniform(rng, 300, 5, n), rng.dirichlet(np.ones(300))
    margins = weights @ X.T * y
    losses = np.clip(1 - margins / 0.4 if loss == "ramp" else 0.5 - margins / 0.8, 0, 1)
    table = SolverRows(SVM(lam=1, loss=loss, margin=0.4), X, y)
    risks = table.risks(Solution(weights, np.zeros(5)), samples, probabilities, is_fused=True)
    np.testing.assert_allclose(risks.true, losses @ probabilities, atol=1e-14)
    np.testing.assert_allclose(risks.empirical, (losses * samples.counts).sum(axis=1) / n, atol=1e-14)

    weights[1, 0] = np.nan
    risks = table.risks(Solution(weights, np.zeros(5)), samples, probabilities, is_fused=True)
    assert risks.true[1] == risks.empirical[1] == 1


@pytest.mark.parametrize("name", ["logistic", "svm", "kernel_svm"])
def test_repeated_and_zero_rows(monkeypatch, name):
    X = np.tile([[0.0], [0.5], [-1.0], [0.5]], (20, 1))
    assert_plain_risks(
        monkeypatch, FinitePopulation(X, np.tile([1, 1, 0, 0], 20)), {"name": name, "C": 30}, 15
    )


@pytest.mark.parametrize("name", ["logistic", "svm", "kernel_ridge", "kernel_svm"])
def test_an_ordinary_problem_needs_no_help_from_the_plain_solver(monkeypatch, name):
    monkeypatch.setattr("stabgen.learners.linear.Batch.take", lambda *_: pytest.fail("fell back"))
    for kind in Kernelised.__subclasses__():
        monkeypatch.setattr(kind, "solve", lambda *_: pytest.fail("fell back"))
    for n in (60, 250):
        assert simulate(ROWS, {"name": name, "lam": 0.01}, n=n, trials=30, m=1).solver_error <= 1e-6


@pytest.mark.parametrize(("name", "kernel"), [("logistic", "logistic"), ("svm", "hinge")])
def test_a_dataset_that_the_kernel_misses_goes_to_the_plain_solver(monkeypatch, name, kernel):
    solve = getattr(fused, kernel)

    def failing(*arguments):
        found = solve(*arguments)
        found[0][::2], found[1][::2] = np.nan, np.nan
        return found

    monkeypatch.setattr(fused, kernel, failing)
    assert_plain_risks(monkeypatch, ROWS, {"name": name, "lam": 0.01}, 60)


def test_the_vectorised_sigmoid():
    from scipy.special import expit

    margins = np.concatenate([np.linspace(-60, 60, 9973), [-1e300, 1e300]])
    found = margins.copy()
    compiled.miss_probabilities(found, np.full(len(found), 2.0), len(found))
    np.testing.assert_allclose(found, 2 * expit(-margins), rtol=2e-14, atol=1e-300)
