"""Measured stability, against exact values, plain refits and the proved constants."""

import math
from dataclasses import dataclass, replace

import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression, SGDClassifier
from sklearn.neighbors import KNeighborsClassifier

from stabgen import Learner, SampledPopulation, bounds, simulate
from stabgen.bounds.resolving import resolve_bound
from stabgen.learners.mean import Mean
from stabgen.learners.solvers import box
from stabgen.simulation.intervals import bounded_mean_interval
from stabgen.simulation.plan import plan_cell
from stabgen.simulation.summary import STABILITIES

MEASURE = {"measure": "stability", "m": 1}
ROWS = {"name": "synthetic", "size": 120, "features": 3}
BATCHED = [
    *(
        {"name": name, "lam": 0.3}
        for name in ("ridge", "logistic", "svm", "huber", "kernel_ridge", "kernel_svm")
    ),
    {"name": "kernel_svm", "lam": 0.3, "random_features": 10},
    {"name": "gradient_descent", "steps": 5},
    {"name": "sgd", "epochs": 1},
]


class OwnMean:
    def fit(self, X, y):
        self.coef_ = np.array([y.mean()])

    def predict(self, X):
        return np.full(len(X), self.coef_[0])

    def loss(self, X, y):
        return np.abs(y - self.coef_[0])


def coin(n, rng):
    y = (rng.random(n) < 0.3).astype(float)
    return y[:, None], y


def inside(summary, name, value):
    """The interval may be wide or endless, so the estimate must be near as well."""
    is_near = abs(summary[name] - value) <= 3.5 * summary[f"{name}_se"]
    return is_near and summary[f"{name}_low"] <= value <= summary[f"{name}_high"]


@pytest.mark.parametrize(
    ("population", "learner", "n", "trials"),
    [
        ("exact", Mean(loss="absolute"), 10, 200_000),
        ("exact", Mean(loss="absolute"), 10**9, 200_000),
        ("exact", OwnMean(), 10, 1500),
        ("sampled", OwnMean(), 10, 700),
    ],
)
def test_the_coin_has_its_exact_values(population, learner, n, trials):
    p, q = 0.3, 0.21
    population = {"name": "bernoulli", "p": p} if population == "exact" else SampledPopulation(coin, 100)
    summary = simulate(population, learner, n=n, trials=trials, left_out=2, **MEASURE).summary
    exact = {
        **dict.fromkeys(("hypothesis_stability", "pointwise_stability", "prediction_change"), 2 * q / n),
        "parameter_distance": 2 * q / n,
        "l2_stability": math.sqrt(q / (n * (n - 1))),
        "error_stability": 2 * q * (1 - 2 * p) / n,
        "loo_risk": 2 * q,
        "loss_variance": q * ((1 - 2 * p) ** 2 + 4 * q / n),
    }
    for name, value in exact.items():
        assert inside(summary, name, value), name
        assert summary[name] == pytest.approx(value, rel=0.01 if trials > 10**4 else 0.15), name
    assert inside(summary, "gap", 2 * q / n)
    assert 0.69 / n < summary.observed_gamma <= 1.000001 / n
    # The centred loss is (z - p)(1 - 2 mean), and a replacement moves the mean by (z_i - z')/n.
    nu, pi = math.sqrt(8) * q / n, 2 * math.sqrt(q * (1 - 3 * q) + q * q) / n
    expected = bounds.l2_second_moment(
        n=n, variance=exact["loss_variance"], loss_stability=nu, pointwise_stability=pi
    )
    assert summary.l2_bound == pytest.approx(expected, rel=0.01 if trials > 10**4 else 0.15)


def test_the_mean_of_a_continuous_law():
    summary = simulate({"name": "beta", "a": 1, "b": 1}, "mean", n=2, trials=4000, **MEASURE).summary
    # Without one of two uniform values, the mean moves by half their distance.
    assert inside(summary, "prediction_change", 1 / 6)
    assert inside(summary, "loo_risk", 1 / 6)
    assert summary.squared_gap <= summary.l2_bound


def test_the_memoriser_attains_its_gamma():
    cell = simulate("bernoulli", {"name": "memoriser", "gamma": 0.1}, n=50, trials=30, **MEASURE)
    names = ["hypothesis_stability", "pointwise_stability", "error_stability", "observed_gamma"]
    assert cell.summary[names].tolist() == pytest.approx([0.1] * 4)
    assert cell.summary.l2_bound == pytest.approx((0.2 + math.sqrt(0.16 / 50)) ** 2)
    assert cell.checks.verdict.iloc[-1] == "undecided"


@dataclass(frozen=True, kw_only=True)
class OneAtATime(Learner):
    """A learner's single fits, without its batched ways."""

    inner: Learner

    def __getattribute__(self, name):
        described = ("rows_of", "own_loss", "predictions", "for_user")
        if name in (*described, "weights", "is_randomised", "prediction_range"):
            return getattr(self.inner, name)
        return super().__getattribute__(name)

    def fit(self, X, y):
        return self.inner.fit(X, y)

    def losses(self, model, X, y):
        return self.inner.losses(model, X, y)


@pytest.mark.parametrize("n", [12, 150], ids=["listed", "tallied"])
@pytest.mark.parametrize("learner", BATCHED, ids=str)
def test_batched_changes_equal_plain_refits_and_change_no_risk(learner, n):
    settings = {"n": n, "trials": 30, "m": 1}
    batched, unmeasured = (simulate(ROWS, learner, **settings, measure=each) for each in ("stability", None))
    assert np.array_equal(batched.true_risk, unmeasured.true_risk)
    assert np.array_equal(batched.empirical_risk, unmeasured.empirical_risk)
    assert batched.checks.verdict.iloc[-1] == "undecided"
    assert 0 < batched.summary.observed_gamma <= batched.gamma * (1 + 1e-5)
    if learner["name"] == "sgd" and n == 150:
        return  # the order of tallied rows is drawn for each batch, and batches differ in size
    plain = simulate(ROWS, OneAtATime(inner=batched.plan.learner), **settings, measure="stability")
    assert (
        batched.summary.change
        == plain.summary.change
        == ("replace" if learner["name"] == "sgd" else "remove")
    )
    for name, values in plain.quantities.items():
        if name != "change_error":
            np.testing.assert_allclose(batched.quantities[name], values, rtol=1e-4, atol=1e-8, err_msg=name)


def test_logistic_changes_are_those_of_scikit_learn():
    settings = {"n": 25, "trials": 30, "left_out": 2, **MEASURE}
    theirs = simulate(
        ROWS, LogisticRegression(C=2, fit_intercept=False, solver="newton-cholesky", tol=1e-12), **settings
    )
    ours = simulate(ROWS, {"name": "logistic", "C": 2}, **settings)
    names = [*STABILITIES, "observed_gamma", "l2_bound"]
    assert ours.summary[names].tolist() == pytest.approx(theirs.summary[names].tolist(), rel=1e-5)


@pytest.mark.parametrize("name", ["ridge", "logistic", "svm", "huber"])
def test_changes_far_below_the_usual_tolerance_are_resolved(name):
    """n times a change tends to the influence of a row, so it hardly differs between large sizes."""
    learner, rows = {"name": name, "lam": 0.1}, {**ROWS, "features": 12}
    small, huge = (
        simulate(rows, learner, n=n, trials=30, left_out=30, **MEASURE).summary for n in (10**5, 10**9)
    )
    for quantity in ("hypothesis_stability", "pointwise_stability", "parameter_distance"):
        assert 1e9 * huge[quantity] == pytest.approx(1e5 * small[quantity], rel=0.1)
    assert huge.observed_gamma <= huge.gamma * 1.001


def test_the_svm_without_the_compiler(monkeypatch):
    settings = {
        "population": ROWS,
        "learner": {"name": "svm", "lam": 0.05},
        "n": 200,
        "trials": 30,
        **MEASURE,
    }
    compiled = simulate(**settings).summary
    monkeypatch.setattr(box, "has_compiler", lambda: False)
    assert simulate(**settings).summary.l2_stability == pytest.approx(compiled.l2_stability, rel=1e-3)


def test_a_change_that_cannot_be_resolved_is_nan_with_a_reason():
    cell = simulate(ROWS, {"name": "ridge", "lam": 1}, n=100, trials=30, **MEASURE)
    rough = replace(cell, quantities={**cell.quantities, "change_error": np.full((30, 1), 1e-3)})
    assert math.isnan(rough.summary.hypothesis_stability + rough.summary.observed_gamma)
    assert "solver" in rough.summary.note
    assert rough.checks.verdict.iloc[-1] == "undecided"


def test_nearest_neighbour_is_unstable_at_worst_and_stable_on_average():
    summaries = [
        simulate(
            {"name": "synthetic", "size": 600}, KNeighborsClassifier(1), n=n, trials=30, left_out=3, **MEASURE
        ).summary
        for n in (15, 90)
    ]
    for summary in summaries:
        assert (summary.observed_gamma, summary.gamma_source) == (1, "none")
        assert 0.2 < summary.n * summary.hypothesis_stability < 0.6


def test_a_false_claim_is_violated_and_narrows_no_interval():
    settings = {"n": 10, "trials": 30, **MEASURE}
    false, true, none = (
        simulate("bernoulli", OwnMean(), claimed_gamma=g, **settings) for g in (0.04, 0.1, None)
    )
    assert [cell.checks.set_index("claim").verdict["uniform_stability"] for cell in (false, true)] == [
        *("violated", "undecided")
    ]
    assert false.summary.hypothesis_stability_high == none.summary.hypothesis_stability_high > 0.1


@pytest.mark.parametrize(
    ("learner", "change"),
    [
        (SGDClassifier(), "replace"),
        (LogisticRegression(), "remove"),
        ("subbagging", "replace"),
        ({"name": "import", "class": SGDClassifier, "change": "remove"}, "remove"),
    ],
    ids=str,
)
def test_a_randomised_learner_has_its_row_replaced(learner, change):
    assert plan_cell(ROWS, learner, n=30, **MEASURE).info.change == change


def test_a_replaced_row_stands_against_beta():
    cell = simulate(
        ROWS,
        {"name": "subbagging", "bags": 2},
        n=20,
        trials=30,
        bounds=["bousquet_elisseeff_pointwise"],
        **MEASURE,
    )
    assert cell.quantities["largest_change"].max() == cell.stability.beta == 2 * cell.summary.observed_gamma
    assert cell.checks.iloc[-1][["claim", "bound", "verdict"]].tolist() == [
        "uniform_stability",
        0.25,
        "undecided",
    ]


@pytest.mark.parametrize(("excess", "verdict"), [(0.0009, "undecided"), (0.0011, "violated")])
def test_a_replaced_rows_change_may_exceed_beta_by_the_solvers_error_and_no_more(excess, verdict):
    cell = simulate(ROWS, {"name": "subbagging", "bags": 2}, n=20, trials=30, **MEASURE)
    error = 0.001 * np.eye(30, 1)
    changed = {"largest_change": np.full((30, 1), cell.stability.beta + excess), "change_error": error}
    assert replace(cell, quantities=cell.quantities | changed).checks.verdict.iloc[-1] == verdict


def test_a_bound_at_measured_values_is_never_called_proved():
    further = ["bousquet_elisseeff_loo", "bousquet_elisseeff_hypothesis"]
    cell = simulate("bernoulli", "mean", n=400, trials=400, left_out="all", bounds=further, **MEASURE)
    checks = cell.checks.set_index("claim").loc[further]
    assert (checks.bound_source.tolist(), set(checks.verdict)) == (["proved", "measured"], {"holds"})
    # Leaving a value out of a mean stretches its distance from the mean by n / (n - 1).
    np.testing.assert_allclose(cell.quantities["loo_risk"], cell.empirical_risk * (400 / 399) ** 2)


@pytest.mark.parametrize("at_estimate", [0.0, 0.9])
def test_a_verdict_that_depends_on_where_a_measured_input_lies_is_undecided(at_estimate):
    """At the input's estimate the bound is violated or holds, and at its upper end it does the opposite."""
    settings = {"n": 50, "trials": 400, **MEASURE}
    estimate = simulate("bernoulli", "mean", **settings).summary.hypothesis_stability

    def step(*, hypothesis_stability, **_):
        return at_estimate if hypothesis_stability <= estimate else 0.9 - at_estimate

    bound = replace(resolve_bound("bousquet_elisseeff_pointwise"), function=step)
    check = simulate("bernoulli", "mean", bounds=[bound], **settings).checks.iloc[-1]
    assert 0 < check.low < check.high < 0.9
    assert (check.bound, check.verdict) == (at_estimate, "undecided")


@pytest.mark.parametrize(("population", "name"), [("diabetes", "ridge"), ("breast_cancer", "logistic")])
def test_the_l2_bound_is_close_on_real_data(population, name):
    summary = simulate(population, {"name": name, "lam": 0.1}, n=1000, trials=1500, **MEASURE).summary
    assert summary.squared_gap_low <= summary.l2_bound <= 3 * summary.squared_gap


@pytest.mark.parametrize(("probability", "count"), [(0.002, 300), (0.02, 300), (0.5, 30), (0.99, 100)])
def test_the_interval_of_a_rare_change_covers_its_mean(probability, count):
    from scipy.stats import binom

    intervals = [bounded_mean_interval([3.0 * (np.arange(count) < ones)], 3) for ones in range(count + 1)]
    mass = binom.pmf(np.arange(count + 1), count, probability)
    assert mass @ [each.low > 3 * probability for each in intervals] <= 0.0005
    assert mass @ [each.high < 3 * probability for each in intervals] <= 0.0005
    assert intervals[0].high == pytest.approx(3 * (1 - 0.00025 ** (1 / count)))
