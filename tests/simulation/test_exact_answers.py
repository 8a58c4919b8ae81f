"""The simulation against closed forms and against scikit-learn."""

import numpy as np
import pytest
from scipy import special, stats

from stabgen import FinitePopulation, simulate
from stabgen.core.population import Samples
from stabgen.estimators import StableLogisticRegression
from stabgen.simulation.fitting import DATA_STREAM, ORDER_STREAM
from stabgen.simulation.plan import plan_cell
from tests.learners.problems import problem

SYNTHETIC = {"name": "synthetic", "size": 200, "features": 4}


def assert_mean(values, expected):
    assert abs(values.mean() - expected) <= 4 * values.std() / np.sqrt(values.size)
    assert values.std() / np.sqrt(values.size) < 0.02 * abs(expected)


def gaps_of(cell):
    return cell.true_risk - cell.empirical_risk


@pytest.mark.parametrize(("gamma", "n"), [(0.1, 50), (0.01, 1000)])
def test_the_memorisers_moments(gamma, n):
    gaps = gaps_of(simulate("bernoulli", {"name": "memoriser", "gamma": gamma}, n=n, trials=10_000))
    assert_mean(gaps, 2 * gamma)
    assert_mean(gaps**2, 4 * gamma**2 + (1 - 2 * gamma) ** 2 / (4 * n))


def test_the_memorisers_true_risk_on_a_biased_coin():
    cell = simulate({"name": "bernoulli", "p": 0.2}, {"name": "memoriser", "gamma": 0.1}, n=40)
    np.testing.assert_allclose(cell.true_risk, 0.8 * 0.2 + 0.2)
    assert_mean(cell.empirical_risk, 0.8 * 0.2)


@pytest.mark.parametrize(("p", "gamma"), [(0.5, 0.004), (0.6, 0.02)])
def test_the_mean_field_against_its_binomial_sum(p, gamma):
    cell = simulate({"name": "bernoulli", "p": p}, {"name": "mean_field", "gamma": gamma}, n=100, trials=5000)
    total = 2 * np.arange(101) - 100
    exact = (total / 100 - (2 * p - 1)) * np.clip(gamma * total, -0.5, 0.5)
    assert_mean(gaps_of(cell), exact @ stats.binom.pmf(np.arange(101), 100, p))


@pytest.mark.parametrize(
    ("population", "variance"),
    [
        ({"name": "bernoulli", "p": 0.3}, 0.21),
        ({"name": "beta", "a": 2, "b": 5}, 10 / 392),
        (FinitePopulation(np.zeros((101, 1)), np.linspace(0, 1, 101)), 0.085),
    ],
    ids=["bernoulli", "beta", "finite"],
)
def test_the_mean_underrates_the_variance_by_one_nth(population, variance):
    cell = simulate(population, "mean", n=10, trials=3000)
    assert_mean(cell.empirical_risk, variance * 0.9)
    assert_mean(cell.true_risk, variance * 1.1)


@pytest.mark.parametrize(("selector", "divisor"), [("exponential", 2), ("exponential_monotone", 1)])
def test_picks_follow_the_softmax(selector, divisor):
    learner = {"name": "memoriser", "gamma": 0.01}
    cell = simulate("bernoulli", learner, n=20, trials=40_000, m=3, epsilon=1.5, selector=selector)
    scores = np.pad(gaps_of(cell), ((0, 0), (0, 1)))
    chances = special.softmax(1.5 * scores / (divisor * (0.04 + 1 / 20)), axis=1)
    assert stats.chisquare(np.bincount(cell.selected), chances.sum(axis=0)).pvalue > 1e-3
    # Indices are symmetric, so the scale shows only in the ranks of the picks.
    order = np.argsort(scores, axis=1)
    observed = (order == cell.selected[:, None]).sum(axis=0)
    assert stats.chisquare(observed, np.take_along_axis(chances, order, 1).sum(axis=0)).pvalue > 1e-3


def test_permute_and_flip_picks_the_null_option_at_its_own_rate():
    # With gamma = 1/2 the gap is always 1, and the sensitivity is 3.
    learner = {"name": "memoriser", "gamma": 0.5}
    cell = simulate("bernoulli", learner, n=1, trials=40_000, m=1, epsilon=6, selector="permute_and_flip")
    assert_mean(cell.selected, np.exp(-1) / 2)


def test_an_infinite_epsilon_is_the_argmax():
    cell = simulate("beta", "mean", n=30, trials=200, m=3, epsilon=np.inf)
    np.testing.assert_array_equal(cell.selected, np.pad(gaps_of(cell), ((0, 0), (0, 1))).argmax(axis=1))
    assert 3 in cell.selected


def test_the_defaults_are_the_papers():
    cell = simulate("bernoulli", {"name": "memoriser", "gamma": 0.001}, n=100, trials=30)
    assert (cell.m, cell.epsilon) == pytest.approx((14, np.sqrt(0.014 * np.log(15))))
    assert (cell.empirical_risk.shape, cell.selected.shape) == ((30, 14), (30,))


@pytest.mark.parametrize("n", [40, 150, 3000], ids=["stacked", "counted", "tabulated"])
@pytest.mark.parametrize(
    ("ours", "class_", "params"),
    [
        ({"name": "ridge", "alpha": 2}, "linear_model.Ridge", {"alpha": 2}),
        (
            {"name": "logistic", "C": 0.3},
            "linear_model.LogisticRegression",
            {"C": 0.3, "solver": "newton-cholesky", "tol": 1e-11},
        ),
        (
            {"name": "svm", "C": 0.1},
            "svm.LinearSVC",
            {"C": 0.1, "loss": "hinge", "tol": 1e-9, "max_iter": 10**7},
        ),
    ],
    ids=["ridge", "logistic", "svm"],
)
def test_batched_risks_equal_scikit_learns_on_the_same_samples(ours, class_, params, n):
    params = {**params, "fit_intercept": False}
    theirs = {"name": "import", "class": f"sklearn.{class_}", "params": params, "claimed_gamma": 0.1}
    batched, looped = (simulate(SYNTHETIC, learner, n=n, trials=30, m=1) for learner in (ours, theirs))
    np.testing.assert_allclose(batched.empirical_risk, looped.empirical_risk, atol=1e-6, rtol=0)
    np.testing.assert_allclose(batched.true_risk, looped.true_risk, atol=1e-6, rtol=0)
    assert batched.solver_error <= 1e-6 < batched.true_risk.std()


@pytest.mark.parametrize("n", [30, 400])
@pytest.mark.parametrize(
    "learner",
    [
        {"name": "huber", "lam": 0.01},
        {"name": "logistic", "lam": 0.001, "loss": "brier"},
        {"name": "ridge", "lam": 0.1, "loss": "absolute"},
        {"name": "kernel_ridge", "lam": 0.01},
        {"name": "kernel_svm", "lam": 0.01, "bandwidth": 0.5},
        {"name": "kernel_svm", "lam": 0.01, "random_features": 8},
        {"name": "gradient_descent", "radius": 0.8, "weight_decay": 0.01},
        {"name": "gradient_descent", "objective": "huber"},
        {"name": "sgd", "epochs": 2},
        {"name": "subbagging", "bags": 2},
    ],
    ids=str,
)
def test_simulated_risks_are_those_of_a_plain_fit(learner, n):
    cell = simulate(SYNTHETIC, learner, n=n, trials=30, m=1)
    plan = cell.plan
    drawn = plan.population.draw(plan.rng(DATA_STREAM, 0), plan.block_size, n)
    rows = drawn[: min(30, plan.batch_size)].rows(plan.rng(ORDER_STREAM, 0))[1]
    X, y = (
        plan.population.features,
        plan.population.labels if plan.learner.classifies else plan.population.targets,
    )
    losses = plan.learner.losses(plan.learner.fit(X[rows], y[rows]), X, y)
    assert cell.empirical_risk[1, 0] == pytest.approx(losses[rows].mean(), abs=1e-6)
    assert cell.true_risk[1, 0] == pytest.approx(losses.mean(), abs=1e-6)
    assert "violated" not in set(cell.checks.verdict)


def test_an_estimator_and_text_labels_give_the_same_cell_as_a_mapping():
    X, y = problem(100, 3, classifies=True)
    named = simulate(FinitePopulation(X, y), {"name": "logistic", "C": 0.02}, n=50, trials=30)
    labels = np.where(y > 0, "yes", "no")
    given = simulate(FinitePopulation(X, labels), StableLogisticRegression(C=0.02), n=50, trials=30)
    np.testing.assert_array_equal(named.true_risk, given.true_risk)
    assert given.stability == named.stability


@pytest.mark.parametrize(
    ("population", "learner"),
    [
        ("bernoulli", "mean"),
        ("bernoulli", {"name": "memoriser", "gamma": 0.05}),
        ("bernoulli", {"name": "mean_field", "gamma": 0.02}),
        (SYNTHETIC, {"name": "ridge", "gamma": 0.02}),
        (SYNTHETIC, {"name": "logistic", "gamma": 0.02}),
    ],
    ids=str,
)
def test_one_swap_moves_a_score_by_at_most_its_sensitivity(population, learner):
    plan, rng = plan_cell(population, learner, n=12), np.random.default_rng(0)
    size, evaluate = len(plan.population.features), plan.learner.evaluator(plan.population, 12)
    rows = rng.integers(size, size=(2000, 12))
    swapped = np.column_stack([rng.integers(size, size=2000), rows[:, 1:]])
    first, second = (evaluate(Samples(12, size, indices=each), rng) for each in (rows, swapped))
    moved = np.abs((first.true - first.empirical) - (second.true - second.empirical)).max()
    assert 0.005 < moved <= 4 * plan.stability.gamma + 1 / 12


def test_datasets_differ_between_blocks_seeds_and_sizes_and_extend_with_more_trials():
    def risks(**settings):
        return simulate("beta", "mean", **{"n": 500, "trials": 200, **settings}).true_risk

    assert len(np.unique([risks(), risks(seed=1), risks(n=501)])) == 3 * 200 * 14
    np.testing.assert_array_equal(risks(), risks(trials=300)[:200])
