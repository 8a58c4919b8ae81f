"""Bounds that depend on the data, which are judged by the share of datasets that exceed them."""

import math
from dataclasses import dataclass
from functools import partial

import numpy as np
import pytest
from scipy import stats

import stabgen
from stabgen import Claim, Risks, bounds

COIN = {"population": "bernoulli", "learner": {"name": "mean", "loss": "absolute"}, "n": 10, "m": 1}


def share(model, X, y):
    return y.mean()


def check(cell, name):
    return cell.checks.set_index("claim").loc[name]


def failing_up_to(ones):
    """The gap is 2 (share - 1/2)^2, so this fails exactly where a dataset has at most that many ones."""

    def mine(*, n, share):
        return 2 * (share - 0.5) ** 2 + (-0.6 if round(n * share) <= ones else 0.25)

    return mine


@pytest.mark.parametrize(("ones", "verdict"), [(1, "holds"), (2, "undecided"), (3, "violated")])
def test_the_failure_rate_is_held_against_delta(ones, verdict):
    cell = stabgen.simulate(**COIN, trials=800, quantities=[share], bounds=[failing_up_to(ones)])
    row, fails = check(cell, "mine"), int((cell.quantities["share"] < (ones + 0.5) / 10).sum())
    exact = stats.binomtest(fails, 800).proportion_ci(0.999)
    assert (row.verdict, row.bound, row.statistic, row.bound_source) == (
        verdict,
        0.05,
        "failure_rate",
        "claimed",
    )
    assert (row.estimate, row.low, row.high) == pytest.approx((fails / 800, exact.low, exact.high), rel=1e-6)
    assert row.low < stats.binom.cdf(ones, 10, 0.5) < row.high
    assert row.mean_gap == cell.summary["gap"]
    assert row.mean_bound == cell.summary["mine"] == pytest.approx(row.mean_gap + 0.25 - 0.85 * fails / 800)
    assert row.statement == "P[gap > mine(n, share)] <= delta"


@pytest.mark.parametrize("name", ["risk", "tilt_risk", "tilt_risk_grid"])
def test_a_bound_on_the_risk_is_judged_as_one_on_the_gap(name):
    calculator = getattr(bounds, name)
    cell = stabgen.simulate("beta", "mean", n=200, trials=30, bounds=[calculator if name == "risk" else name])
    risks = calculator(
        empirical_risk=cell.empirical_risk, n=200, gamma=cell.gamma, beta=cell.gamma, delta=0.05
    )
    row = check(cell, name)
    assert (row.verdict, row.bound_source) == ("holds", "proved")
    assert row.mean_bound == pytest.approx((risks - cell.empirical_risk).mean())


@pytest.mark.parametrize(
    ("settings", "verdict"),
    [({"n": 2}, "vacuous"), ({"claimed_gamma": 0}, "violated")],
)
def test_the_bound_behind_a_certificate_can_fail(settings, verdict):
    cell = stabgen.simulate(
        "bernoulli", {"name": "memoriser", "gamma": 0.1}, **{"n": 100, **settings}, trials=30, bounds="risk"
    )
    assert check(cell, "risk").verdict == verdict


@dataclass(frozen=True, kw_only=True)
class Inexact(stabgen.Learner):
    error: float = 0.0

    def evaluator(self, population, n):
        def evaluate(batch, rng):
            ones = np.ones(len(batch))
            return Risks(0.2 * ones, 0.3 * ones, self.error, {"norm": ones})

        return evaluate


@pytest.mark.parametrize(
    ("error", "limit", "verdict"),
    [
        (0, 0.0999, "violated"),
        (1e-4, 0.0999, "undecided"),
        (1e-4, 0.099, "violated"),
        (0, 0.5, "holds"),
        (0.01, 0.5, "undecided"),
        (0, 0.9, "vacuous"),
        (0, math.inf, "vacuous"),
    ],
)
def test_a_solvers_error_decides_nothing(error, limit, verdict):
    claim = Claim("mine", "quantile", lambda norm: limit * norm)
    cell = stabgen.simulate("bernoulli", Inexact(error=error), n=5, trials=200, bounds=[claim])
    assert (check(cell, "mine").verdict, cell.summary["mine"]) == (verdict, pytest.approx(limit))


@pytest.mark.parametrize(("error", "verdict"), [(0, "holds"), (0.05, "undecided")])
def test_a_failed_solver_lets_no_proved_bound_hold(error, verdict):
    learner = Inexact(error=error, claimed_gamma=0)
    assert (
        check(stabgen.simulate("bernoulli", learner, n=100, trials=30, bounds="risk"), "risk").verdict
        == verdict
    )


def flips(n, rng):
    return np.zeros((n, 1)), rng.integers(2, size=n).astype(float)


@dataclass(frozen=True, kw_only=True)
class Zero(stabgen.Learner):
    def fit(self, X, y):
        return 0

    def losses(self, model, X, y):
        return y


@pytest.mark.parametrize(
    ("test_size", "true_risk", "loss_bound", "verdict"),
    [
        (4, 0.501, 1, "undecided"),  # true, though a third of the test samples exceed it
        (2000, 0.6, 1, "holds"),
        (2000, 0.52, 1, "undecided"),
        (2000, 0.4, 1, "violated"),
        (2000, 0.4, math.inf, "undecided"),
    ],
)
def test_a_test_sample_decides_nothing(test_size, true_risk, loss_bound, verdict):
    claim = Claim("mine", "quantile", lambda empirical_risk: true_risk - empirical_risk)
    population = stabgen.SampledPopulation(flips, test_size)
    cell = stabgen.simulate(population, Zero(), n=5, trials=200, loss_bound=loss_bound, bounds=[claim])
    assert check(cell, "mine").verdict == verdict
    assert ("finite loss_bound" in cell.summary["note"]) == (loss_bound > 1)
    if verdict == "holds":  # no failure in 200, and a tenth of delta
        assert check(cell, "mine").high == pytest.approx(1 - 0.0005 ** (1 / 200) + 0.005)
    if verdict == "violated":  # and here all 200 must have failed
        assert check(cell, "mine").low == pytest.approx(0.0005 ** (1 / 200) - 0.005)


def test_other_statistics_of_a_dataset_are_judged_alike():
    def limit(empirical_risk):
        return empirical_risk / 4

    claims = [
        Claim("both", "absolute_quantile", limit),
        Claim("own", lambda trials: abs(trials.gaps), limit, range=(0, 1)),
        Claim("loo", "loo_quantile", lambda loo_risk: -loo_risk / 8),
    ]
    cell = stabgen.simulate(
        "bernoulli", Zero(), n=9, trials=50, bounds=claims, measure="stability", left_out="all"
    )
    expected = (abs(0.5 - cell.empirical_risk) > cell.empirical_risk / 4).mean()
    assert cell.checks.estimate.tolist() == pytest.approx(
        [expected, expected, (cell.empirical_risk < 4 / 7).mean()]
    )


def asks(*, delta, weight_norm):
    return 1


@pytest.mark.parametrize(
    ("bound", "message"),
    [
        (asks, "The bound asks asks for weight_norm, which nobody gave: .* only empirical_risk, share"),
        (lambda shares: 1, "asks for shares, .* Did you mean 'share'"),
        (lambda true_risk: 1, "asks for true_risk, which nobody gave"),
        (lambda loo_risk: 1, "asks for loo_risk, .* Set measure to stability"),
        (lambda share: math.nan, r"The bound <lambda>\(share=.*\) returned nan"),
        (lambda share: {}[share], r"The bound <lambda>\(share=.*\) raised KeyError"),
        (
            Claim("gap", "quantile", lambda share: 1),
            "name of a bound must be one that is not in use; got 'gap'",
        ),
        (Claim("mine", "second_moment", lambda share: 1), "statistic of mine must be a function, or one of"),
        (
            Claim("mine", lambda trials: trials.gaps[:, 0], lambda share: 1),
            "a number for each dataset, as its",
        ),
    ],
)
def test_a_faulty_one_is_named(bound, message):
    with pytest.raises(ValueError, match=message):
        stabgen.simulate(**COIN | {"m": 2}, trials=30, quantities=[share], bounds=[bound])


def test_no_hard_instance_or_plan_has_its_data():
    for bound in ("risk", lambda gamma, empirical_risk: 0):
        with pytest.raises(ValueError, match="refute cannot judge"):
            stabgen.refute(bound)
        with pytest.raises(ValueError, match="bound must be"):
            bounds.required_n(gap=0.1, gamma=0.01, delta=0.05, bound=bound)


def test_a_run_judges_from_the_stored_quantities(tmp_path):
    mine = failing_up_to(3)
    studies = [{"name": "with", "quantities": [share], "bounds": [mine]}, {"name": "without"}]
    stabgen.run({**COIN, "trials": 200, "studies": studies}, tmp_path, report=False)
    run = stabgen.load(tmp_path)
    again, stored = run.judge([mine]), run.checks.query("claim == 'mine'")
    columns = ["study", "estimate", "low", "high", "verdict", "mean_bound"]
    assert again[columns].to_numpy().tolist() == stored[columns].to_numpy().tolist()
    assert (again.verdict.tolist(), run.cells["mine"][0]) == (["violated"], again.mean_bound[0])
    with pytest.raises(ValueError, match="asks for weight_norm, which nobody gave"):
        run.judge([asks])


@pytest.mark.parametrize("name", ["share", "empirical_risk"])
def test_a_default_does_not_stand_in_silently_for_what_each_dataset_has(name):
    function = {"share": lambda share=1: share, "empirical_risk": lambda empirical_risk=1: empirical_risk}[
        name
    ]
    settings = {**COIN, "trials": 30, "quantities": [share]}
    with pytest.raises(ValueError, match=f"has a default for {name}"):
        stabgen.simulate(**settings, bounds=[function])
    assert (
        stabgen.simulate(**settings, bounds=[partial(function, **{name: 0.7})]).checks.bound.iloc[-1] == 0.7
    )


@pytest.mark.parametrize(("least", "verdict"), [(0.45, "violated"), (-1, "vacuous")])
def test_a_bound_is_vacuous_only_if_it_is_so_on_every_dataset(least, verdict):
    def mine(share):
        return math.inf if share > least else 0.0

    cell = stabgen.simulate(**COIN, trials=200, quantities=[share], bounds=[mine])
    assert check(cell, "mine").verdict == verdict
