"""Estimates, intervals, bounds and verdicts."""

import math

import numpy as np
import pytest
from scipy import stats

from stabgen import bounds, simulate
from stabgen.simulation.cell import Cell
from stabgen.simulation.intervals import Interval, upper_quantile_interval
from stabgen.simulation.judging import verdict


def test_every_row_against_its_definition():
    cell = simulate("beta", "mean", n=50, trials=20_000, m=9, epsilon=0.3, delta=0.1)
    gamma, s = 99 / 2500, 4 * 99 / 2500 + 1 / 50
    gaps = cell.true_risk - cell.empirical_risk
    true, empirical = (
        np.pad(risks, ((0, 0), (0, 1)))[np.arange(20_000), cell.selected]
        for risks in (cell.true_risk, cell.empirical_risk)
    )
    best, utility = np.maximum(gaps.max(axis=1), 0), 2 * s * math.log(10) / 0.3
    quantile = np.quantile(gaps, 0.9, method="inverted_cdf")
    excess, picked = np.mean(true - math.exp(0.3) * empirical), abs(np.mean(true - empirical))
    expected = {
        "paper_second_moment": (np.mean(gaps**2), 64 * gamma**2 + 2 / 50),
        "sharp_second_moment": (np.mean(gaps**2), (gamma + math.sqrt(1 / 200 + 0.98 * gamma**2 / 4)) ** 2),
        "paper_tail": (quantile, 8 * math.sqrt(s * math.log(80))),
        "tightest_tail": (quantile, bounds.tightest(n=50, gamma=gamma / 2, delta=0.1)),
        "selected_risk_upper": (excess, 2 * gamma),
        "selected_risk_lower": (np.mean(math.exp(-0.3) * empirical - true), 2 * gamma),
        "selected_gap": (picked, math.tanh(0.15) + 2 * gamma),
        "selected_risk_as_printed": (excess, gamma),
        "selected_gap_as_printed": (picked, math.expm1(0.3) + gamma),
        "selector_utility": (np.mean(best - (true - empirical)), utility),
        "expected_maximum": (best.mean(), math.expm1(0.3) + 2 * gamma + utility),
    }
    checks = cell.checks
    assert checks.claim.tolist() == list(expected)
    np.testing.assert_allclose(checks[["estimate", "bound"]], list(expected.values()), rtol=1e-9)
    assert ((checks.low < checks.estimate) & (checks.estimate < checks.high)).all()
    assert " ".join(checks.columns) == (
        "population learner n m epsilon delta trials selector gamma beta gamma_source "
        "claim estimate low high bound verdict "
        "label loss statistic statement claim_label bound_source loss_bound covers_removal se interval_method"
        " counterexample "
        "mean_bound mean_gap"
    )


@pytest.mark.parametrize("epsilon", [1000, math.inf])
def test_claims_that_need_an_infinite_factor_are_vacuous(epsilon):
    verdicts = simulate("beta", "mean", n=1000, trials=50, epsilon=epsilon).checks.set_index("claim").verdict
    assert set(verdicts[verdicts.index.str.match("selected|expected")]) == {"vacuous"}
    # That bound is then almost 0, and no sample rules out a rare pick that is not the best.
    assert verdicts["selector_utility"] == "undecided"


def test_a_false_claim_is_violated_unless_the_solver_may_be_to_blame():
    cell = simulate("bernoulli", {"name": "memoriser", "gamma": 0.2, "claimed_gamma": 0.001}, n=1000)
    assert cell.checks.loc[0, ["gamma", "gamma_source", "verdict"]].tolist() == [0.001, "claimed", "violated"]
    inexact = Cell(cell.plan, cell.empirical_risk, cell.true_risk, cell.selected, solver_error=0.05)
    assert inexact.checks.loc[0, "verdict"] == "undecided"


@pytest.mark.parametrize(
    ("low", "high", "bound", "expected"),
    [
        (0.1, 0.2, 0.2, "holds"),
        (0.1, 0.2, 0.15, "undecided"),
        (0.1 + 1e-13, 0.2, 0.1, "undecided"),
        (0.1 + 1e-11, 0.2, 0.1, "violated"),
        (0.1, 0.2, 1.0, "vacuous"),
    ],
)
def test_verdicts(low, high, bound, expected):
    assert verdict(Interval((low + high) / 2, low, high), bound, 0.0) == expected


def test_absolute_intervals():
    assert Interval(-0.1, -0.4, 0.2, 0.05).absolute() == (0.1, 0, 0.4, 0.05)
    assert Interval(-0.3, -0.4, -0.2, 0.05).absolute() == (0.3, 0.2, 0.4, 0.05)


@pytest.mark.parametrize(("count", "delta"), [(420, 0.05), (5000, 0.01), (200, 0.5)])
def test_the_quantile_interval_is_scipys(count, delta):
    values = np.random.default_rng(0).uniform(-1, 1, count)
    expected = stats.quantile_test(values, p=1 - delta).confidence_interval(0.999)
    assert upper_quantile_interval(values.copy(), delta)[1:3] == tuple(expected)


def test_too_few_datasets_leave_a_quantile_open():
    assert upper_quantile_interval(np.linspace(0, 0.1, 100), 0.01).high == 1
    assert upper_quantile_interval(np.linspace(0, 0.1, 100), 0.99).low == -1


def test_a_solver_that_failed_cannot_make_a_claim_hold():
    assert verdict(Interval(0.1, 0.09, 0.11), 0.11, 1e-6) == "holds"
    assert verdict(Interval(0.1, 0.09, 0.11), 0.2, 0.1) == "undecided"
