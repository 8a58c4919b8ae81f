"""Every verdict rests on an interval that holds for every law on its range. Student's does not."""

import math
import shutil
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pytest
from scipy import stats

import stabgen
from stabgen import Claim, bounds, simulate
from stabgen.report.terminal import summary_text
from stabgen.running import reportable
from stabgen.simulation.intervals import bounded_mean_interval, upper_quantile_interval

COIN = {"population": "bernoulli", "learner": "mean", "n": 100, "trials": 200, "m": 1}


def students(values):
    half = stats.t.ppf(0.9995, values.size - 1) * values.std(ddof=1) / math.sqrt(values.size)
    return values.mean() - half, values.mean() + half


def misses(intervals, truth):
    return sum(not low <= truth <= high for low, high in intervals)


def last(cell):
    return cell.checks.iloc[-1]


@pytest.mark.parametrize(
    ("draw", "truth", "least", "largest"),
    [
        (lambda rng: (rng.random(100) < 0.01) + 0.001 * rng.random(100), 0.0105, 0, 1.001),
        (lambda rng: 2 - 5 * rng.beta(0.005, 0.995, 100), 1.975, -3, 2),
        (lambda rng: np.minimum(1 + rng.pareto(1, 100), 1e4), 1 + math.log(1e4), 1, 1e4),
        (lambda rng: 1 + rng.pareto(1.1, 100), 11, 0, math.inf),
        (lambda rng: -rng.lognormal(0, 3, 100), -math.exp(4.5), -math.inf, 0),
    ],
    ids=["rare", "rare and low", "capped Pareto", "Pareto", "lognormal"],
)
def test_a_mean_is_covered_where_students_interval_misses(draw, truth, least, largest):
    rng = np.random.default_rng(0)
    samples = [draw(rng) for _ in range(200)]
    assert misses(map(students, samples), truth) > 40
    assert misses([bounded_mean_interval([each], largest, least)[1:3] for each in samples], truth) == 0


def test_each_end_is_the_better_of_chernoffs_bound_and_a_bet():
    ends = np.repeat([-1.0, 3.0], [700, 300])
    chernoff = [bounds.kl(empirical_risk=share, n=1000, delta=0.00025) for share in (0.7, 0.3)]
    found = bounded_mean_interval(np.array_split(ends, 7), 3, -1)
    assert found == pytest.approx((0.2, 3 - 4 * chernoff[0], 4 * chernoff[1] - 1, stats.sem(ends)))
    # Without any spread, the boldest of the 16 bets is stopped near where (1 + 0.99 y)^N = 16 / 0.00025.
    exact = 1 - 1 / (1 + math.expm1(math.log(64_000) / 10_000) / 0.99)
    low, high = bounded_mean_interval([np.ones(10_000)], 2)[1:3]
    assert exact <= 1 - low == pytest.approx(high - 1)
    assert 1 - low < 1.01 * exact


@dataclass(frozen=True, kw_only=True)
class Brittle(stabgen.Learner):
    """Row 0 makes it memorise its rows, and err on all others."""

    def fit(self, X, y):
        return X[:, 0].copy()

    def losses(self, model, X, y):
        return 1.0 - np.isin(X[:, 0], model) if (model == 0).any() else 0.01 * y


@dataclass(frozen=True, kw_only=True)
class Boastful(Brittle):
    def proved_stability(self, n):
        return stabgen.Stability.remove_one(0.0, loss="brittle")


@pytest.mark.parametrize("learner", [Brittle(claimed_gamma=0), Boastful()], ids=["claimed", "on its word"])
def test_a_gap_too_rare_to_be_drawn_lets_no_false_bound_hold(learner):
    size, n = 200_000, 1000
    population = stabgen.FinitePopulation(np.arange(size, dtype=float)[:, None], np.linspace(0, 1, size))
    cell = simulate(population, learner, n=n, trials=30, m=1)
    at_least = (1 - (1 - 1 / size) ** n) * (1 - n / size) ** 2
    row = cell.checks.set_index("claim").loc["paper_second_moment"]
    assert students(cell.gaps**2)[1] < row.bound < at_least < row.high
    assert row.verdict == "undecided"
    assert row.high == pytest.approx(1 - 0.00025 ** (1 / 30), rel=1e-4)


def test_a_skewed_statistic_lets_no_false_claim_hold():
    heads = np.arange(101)
    truth = stats.binom.pmf(heads, 100, 0.5) @ np.exp(200 * (heads / 100 - 0.5) ** 2)

    def statistic(trials):
        return np.exp(100 * trials.gaps)

    claims = [
        Claim(str(span), statistic, lambda: 0.8 * truth, range=span) for span in (None, (1, math.exp(50)))
    ]
    cells = [simulate(**COIN, seed=seed, bounds=claims) for seed in range(20)]
    assert sum(students(statistic(cell))[1] < 0.8 * truth for cell in cells) > 3
    assert {verdict for cell in cells for verdict in cell.checks.verdict[-2:]} == {"undecided"}


def test_an_unbounded_loss_has_no_upper_end_and_says_why():
    population = {"name": "gaussian", "features": 1, "noise_df": 2.2, "test_size": 200}
    claims = [
        Claim(name, name, lambda: 1e6) for name in ("true_risk", "second_moment", "mean_gap", "quantile")
    ]
    settings = {"n": 20, "trials": 200, "loss": "squared", "loss_bound": math.inf}
    claims.append(Claim("tiny", "true_risk", lambda: 0.01))
    cell = simulate(population, {"name": "ridge", "lam": 1}, **settings, bounds=claims)
    assert cell.checks.verdict.tolist() == ["undecided"] * 4 + ["violated"]
    assert set(cell.checks.high) == {cell.summary.true_risk_high, -cell.summary.gap_low} == {math.inf}
    assert "no known largest value: true_risk, second_moment, mean_gap, quantile. Give" in cell.summary.note


@pytest.mark.parametrize(
    ("span", "verdicts"),
    [
        (None, ["undecided"] * 3),
        ((0, math.inf), ["violated", "undecided", "undecided"]),
        ((-math.inf, 1), ["undecided", "holds", "vacuous"]),
        (np.array([0, 1]), ["violated", "holds", "vacuous"]),
    ],
)
def test_each_end_of_a_range_allows_one_verdict(span, verdicts):
    claims = [
        Claim(str(level), lambda trials: abs(trials.gaps), lambda level=level: level, range=span)
        for level in (1e-4, 0.5, 1)
    ]
    assert simulate(**COIN, bounds=claims).checks.verdict[-3:].tolist() == verdicts


@pytest.mark.parametrize("span", [(1, 0), (0, 0), (0, math.nan), (0, 1, 2), 1, "01", (None, 1)])
def test_a_range_is_two_ordered_numbers(span):
    with pytest.raises(ValueError, match="The range of mine must be a pair"):
        Claim("mine", abs, lambda: 1, range=span)


@pytest.mark.parametrize(
    ("statistic", "span", "message"),
    [
        (lambda trials: trials.gaps, (0, 0.01), "must stay in its range, from 0 to 0.01; got 0.0"),
        (lambda trials: -trials.gaps, (0, 1), "must stay in its range, from 0 to 1; got -0.0"),
        ("second_moment", (0, 0.01), "left out for the statistic second_moment"),
        ("gap_quantile", (0, 1), "left out for the statistic gap_quantile"),
        ("true_risk", (0, 0.5), "left out for the statistic true_risk"),
    ],
)
def test_a_range_that_is_wrong_or_not_the_users_to_give_is_refused(statistic, span, message):
    with pytest.raises(ValueError, match=message):
        last(simulate(**COIN, bounds=[Claim("mine", statistic, lambda: 1, range=span)]))


@pytest.mark.parametrize(("level", "verdict"), [(-1, "violated"), (0.012, "undecided"), (0.5, "holds")])
def test_booleans_get_clopper_and_pearsons_interval(level, verdict):
    cell = simulate(**COIN, bounds=[Claim("often", lambda trials: trials.gaps > level, lambda: 0.1)])
    exact = stats.binomtest(int((cell.gaps > level).sum()), 200).proportion_ci(0.999)
    assert (last(cell).low, last(cell).high) == pytest.approx(tuple(exact))
    assert last(cell).se == pytest.approx(stats.sem((cell.gaps > level).ravel()))
    assert last(cell).verdict == verdict
    assert last(replace(cell, solver_error=0.002)).verdict == "undecided"


def test_a_proved_gamma_narrows_the_range_until_a_gap_leaves_it():
    settings = {**COIN, "n": 10**8, "trials": 500, "m": 4}
    cell = simulate(**settings)
    limit = bounds.tightest(n=10**8, beta=cell.stability.beta, delta=1e-8 / 2000, sides=2)
    # The gaps are tiny beside that limit, so the upper end is nearly that of a sample of zeros.
    zeros = 1 - (0.000499 / 2) ** (1 / 2000)
    assert cell.summary.squared_gap_high == pytest.approx(limit**2 * zeros + 1e-8 / 500, rel=0.01)
    assert cell.checks.verdict[0] == "holds"
    claimed = simulate(**settings, claimed_gamma=cell.gamma)
    outlier = replace(cell, true_risk=cell.true_risk + 1.01 * limit * np.eye(500, 4))
    for each in (claimed, outlier):
        assert each.summary.squared_gap_high == pytest.approx(1 - 0.00025 ** (1 / 2000), rel=0.01)
        assert each.checks.verdict[0] == "undecided"


def test_narrowed_intervals_cover_the_memorisers_exact_values():
    n, gamma = 10**6, 1e-5
    settings = {"n": n, "trials": 300, "m": 1, "epsilon": 0.0, "bounds": ["mean_gap"]}
    # A blind pick takes the one dataset half of the time.
    exact = {"paper_second_moment": 4 * gamma**2 + (1 - 2 * gamma) ** 2 / (4 * n), "mean_gap": 2 * gamma}
    exact |= {"selected_gap": gamma, "selected_risk_upper": gamma, "selected_risk_lower": -gamma}
    for seed in range(10):
        cell = simulate("bernoulli", {"name": "memoriser", "gamma": gamma}, **settings, seed=seed)
        for name, row in cell.checks.set_index("claim").loc[list(exact)].iterrows():
            assert row.low <= exact[name] <= row.high < 1e-3


def test_a_narrowed_range_leaves_room_for_the_test_samples_error():
    def coin(n, rng):
        return np.zeros((n, 1)), rng.integers(0, 2, n)

    cell = simulate(stabgen.SampledPopulation(coin, 400), "mean", n=2000, trials=50, m=1)
    # The squared loss of a fair coin's mean hardly varies, so only the theory can supply that room.
    assert np.abs(cell.gaps).max() < 0.01
    hoeffding = math.sqrt(math.log(2 * 3 * 50 / 1e-6) / 800)
    assert hoeffding**2 < cell.summary.squared_gap_high / (1 - 0.00025 ** (1 / 50)) < 0.5


def test_a_tenth_of_delta_pays_for_the_test_samples_error_in_a_quantile():
    def uniform(n, rng):
        return np.zeros((n, 1)), rng.random(n)

    population, claim = stabgen.SampledPopulation(uniform, 200), Claim("mine", "quantile", lambda: 0.5)
    cell = simulate(population, "mean", n=5, trials=200, m=1, delta=0.4, bounds=[claim])
    falling, error = np.sort(cell.gaps.ravel())[::-1], math.sqrt(math.log(2 / 0.04) / 400)
    low, high = (
        falling[int(stats.binom.isf(0.0005, 200, 0.44))],
        falling[int(stats.binom.ppf(0.0005, 200, 0.36)) - 1],
    )
    assert (last(cell).low, last(cell).high) == pytest.approx((low - error, high + error))


def test_standard_errors_are_the_spread_of_their_estimates():
    cell = simulate("beta", "mean", n=20, trials=400, m=1, measure="stability")
    assert cell.summary.gap_se == pytest.approx(stats.sem(cell.gaps.ravel()))
    assert (
        cell.checks.se[0] == cell.summary.squared_gap_se == pytest.approx(stats.sem(cell.gaps.ravel() ** 2))
    )
    squares = cell.quantities["squared_change"].ravel()
    assert cell.summary.l2_stability_se == pytest.approx(stats.sem(squares) / (2 * squares.mean() ** 0.5))
    normal = np.random.default_rng(0).normal(size=200_000)
    exact = math.sqrt(0.05 * 0.95 / 200_000) / stats.norm.pdf(stats.norm.isf(0.05))
    assert upper_quantile_interval(normal, 0.05, limit=math.inf).se == pytest.approx(exact, rel=0.1)
    assert math.isnan(upper_quantile_interval(normal[:30], 0.01, limit=math.inf).se)


def test_a_further_quantity_may_not_take_the_column_of_an_error():
    class Wordy(stabgen.Learner):
        def evaluator(self, population, n):
            return lambda samples, rng: stabgen.Risks(
                *[zeros := np.zeros(len(samples))] * 2, extra={"gap_se": zeros}
            )

    with pytest.raises(ValueError, match="'gap_se', which is a column already"):
        simulate(**{**COIN, "learner": Wordy()})


@pytest.mark.parametrize("name", ["format_1", "format_2"])
def test_an_earlier_releases_verdicts_are_not_passed_off_as_todays(tmp_path, name):
    folder = shutil.copytree(Path(__file__).parents[1] / "sweep" / name, tmp_path / "run")
    old = stabgen.load(folder)
    assert set(old.checks.interval_method) == set(old.cells.interval_method) == {"student"}
    for text in (repr(old), summary_text(reportable(old)), old.to_latex(intervals=True)):
        assert "Student's" in text
    gaps = old.gaps(0)
    assert old.cells.loc[0, ["gap_low", "gap_high", "gap_se"]].tolist() == pytest.approx(
        [*students(gaps), stats.sem(gaps)]
    )
    assert old.checks.se[0] == pytest.approx(stats.sem(gaps**2))
    again = old.judge(["paper_second_moment"])
    assert again.high[0] > old.checks.high[0]
    checks = stabgen.run(old.config, folder, report=False)
    assert set(again.interval_method) == set(checks.interval_method) == {"distribution-free"}
