"""Deep tails, against laws that are known exactly."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest
from scipy.stats import binom
from sklearn.dummy import DummyRegressor

import stabgen
from stabgen import bounds, report
from stabgen.simulation.plan import plan_cell
from stabgen.simulation.tail import measure
from stabgen.simulation.tail.chain import Chain, Particles
from stabgen.simulation.tail.estimates import probabilities, quantile
from stabgen.simulation.tail.splitting import Climb, Splitting

COIN, MEAN = {"name": "bernoulli", "p": 0.1}, {"name": "mean", "loss": "absolute"}
MEMORISER = {"name": "memoriser", "gamma": 0.01}


def tail_of(population, learner, **settings):
    return stabgen.simulate(population, learner, **{"measure": "tail", "trials": 30, **settings})


def verdicts(cell):
    return cell.checks.set_index("claim").verdict


def coin_law(gap, n, p=0.5):
    ones = np.arange(n + 1)
    return gap(ones / n), binom.pmf(ones, n, p)


def above(law, levels):
    return np.array([law[1][law[0] > level].sum() for level in levels])


@dataclass(frozen=True, kw_only=True)
class Lottery(stabgen.Learner):
    """Its gap counts the ones in the first 12 rows, one in four seeds thrice, and a toss of its own twice."""

    is_randomised = True
    error: float = 0.0

    def fit_seeded(self, X, y, seed):
        raise NotImplementedError

    def evaluator(self, population, n):
        def evaluate(samples, rng):
            rows = samples.rows(rng)
            count = rows[:, :12].sum(axis=1) + 3 * (samples.seeds % 4 == 0)
            rows[:] = samples.seeds[:] = 0  # an evaluator may write into what it gets
            return stabgen.Risks(0.0 * count, (count + 2 * rng.integers(2, size=len(rows))) / 20, self.error)

        return evaluate


class Depth(stabgen.Learner):
    def evaluator(self, population, n):
        losses = (1 + population.depth) / 2
        return lambda samples, _: stabgen.Risks(samples.mean(losses), np.full(len(samples), losses.mean()))


LOTTERY_LAW = (
    np.arange(18) / 20,
    np.convolve(np.convolve(binom.pmf(np.arange(13), 12, 0.3), [0.75, 0, 0, 0.25]), [0.5, 0, 0.5]),
)


@pytest.mark.parametrize(("delta", "exact"), [(1e-4, 0.028578), (1e-9, 0.047008), (1e-12, 0.0552)])
def test_the_coins_quantiles_and_probabilities_are_the_exact_ones(delta, exact):
    law = coin_law(lambda share: (0.1 - share) * (1 - 2 * share), 1000, 0.1)
    for seed in range(2):
        cell = tail_of(COIN, MEAN, n=1000, delta=delta, seed=seed)
        assert cell.summary["gap_quantile"] == pytest.approx(exact, rel=0.05)
        assert 0.85 * exact < cell.summary["gap_quantile_low"] <= exact + 1e-12
        assert 0 < cell.summary["gap_quantile_se"] < 0.02 * exact
        level, probability, se = cell.tail[["level", "probability", "probability_se"]].to_numpy().T
        assert (abs(probability - above(law, level)) < 5 * se).all()
        assert (se < 0.4 * probability).all()
        assert probability[-1] < delta


def signed(share):
    return 0.9 * (0.5 - share) + np.where(share <= 0.5, 0.1, -0.1)


@pytest.mark.parametrize(
    ("p", "learner", "n", "law"),
    [
        (0.1, MEAN, 200, coin_law(lambda share: (0.1 - share) * (1 - 2 * share), 200, 0.1)),
        (0.7, MEMORISER, 12, coin_law(lambda share: 0.02 + 0.98 * (0.7 - share), 12, 0.7)),
        (0.5, {"name": "signed_memoriser", "gamma": 0.05}, 40, coin_law(signed, 40)),
        (0.5, {"name": "mean_field", "gamma": 1e-3}, 99, coin_law(lambda x: 0.099 * (2 * x - 1) ** 2, 99)),
        (0.3, Lottery(), 50, LOTTERY_LAW),
    ],
    ids=["tallies", "lists", "a jump", "two routes", "order, seed and noise"],
)
def test_a_climb_is_unbiased_at_every_level_even_with_few_particles(p, learner, n, law):
    population = {"name": "bernoulli", "p": p}
    splitting = Splitting(plan_cell(population, learner, n=n, delta=0.01, particles=20, measure="tail"))
    ladder = list(splitting.pilot())
    levels = np.unique(law[0]) + 1e-9
    levels = levels[above(law, levels) > 1e-3]
    each = probabilities([splitting.replicate(ladder, number) for number in range(200)], levels)
    exact, se = above(law, levels), each.std(axis=0) / 200**0.5
    assert (abs(each.mean(axis=0) - exact) <= 4 * se + 1e-3 * exact).all()
    assert (se < 0.15 * exact).all()


def test_resampling_favours_no_particle():
    chain = Chain(plan_cell(COIN, MEAN, n=10, measure="tail"), None, np.random.default_rng(0))
    three = Particles(*[np.arange(3)] * 3)
    copies = np.bincount(np.concatenate([chain.resampled(three, 4).gaps for _ in range(1000)]))
    assert copies == pytest.approx([4000 / 3] * 3, rel=0.05)


def test_a_rare_order_of_rows_is_kept():
    cell = tail_of({"name": "bernoulli", "p": 0.3}, Lottery(), n=50, delta=1e-6)
    assert cell.summary["gap_quantile"] == LOTTERY_LAW[0][(above(LOTTERY_LAW, LOTTERY_LAW[0]) > 1e-6).sum()]


def test_a_continuous_population():
    """Of two uniform values, centred as u and v, the mean has the gap 1/12 + uv."""
    tail = tail_of({"name": "beta", "a": 1, "b": 1}, "mean", n=2, delta=0.01).tail
    z = 4 * (tail.level - 1 / 12)
    assert (abs(tail.probability - (1 - z + z * np.log(z)) / 2) < 4 * tail.probability_se).all()
    assert tail.probability.min() < 0.01


def test_a_trillion_rows_are_tallied():
    cell = tail_of("bernoulli", {**MEMORISER, "gamma": 0}, n=10**12, delta=1e-9)
    assert cell.summary["gap_quantile"] == pytest.approx(5.9978 / 2e6, rel=0.02)  # the normal quantile


@pytest.mark.parametrize(
    ("population", "learner"),
    [
        ("diabetes", {"name": "ridge", "lam": 0.1}),
        ("ontology", Depth()),
        ("bernoulli", {"name": DummyRegressor(), "loss": "absolute"}),
    ],
)
def test_shallow_levels_agree_with_plain_sampling(population, learner):
    cell = tail_of(population, learner, n=20, delta=0.5, trials=500, particles=20)
    level, probability, se = cell.tail.to_numpy().T
    plain = (cell.gaps > level).mean(axis=0)
    assert (abs(plain - probability) <= 4 * np.sqrt(se**2 + probability / 500)).all()
    assert 0 < probability[1] < 0.2


@pytest.mark.parametrize(("n", "delta"), [(30, 1e-6), (1000, 1e-9)])
def test_a_bound_that_is_just_true_is_undecided_and_a_false_one_is_violated(n, delta):
    exact = bounds.coin_memoriser(n=n, gamma=0.01, delta=delta)
    claims = [
        stabgen.Claim("true", "quantile", lambda: exact),
        stabgen.Claim("false", "quantile", lambda: 0.85 * exact),
        stabgen.Claim("false on both sides", "absolute_quantile", lambda: 0.85 * exact),
    ]
    for seed in range(3):
        found = verdicts(tail_of("bernoulli", MEMORISER, n=n, delta=delta, seed=seed, bounds=claims))
        assert found[[claim.name for claim in claims]].tolist() == ["undecided", "violated", "violated"]
        assert {found["paper_tail"], found["tightest_tail"]} <= {"undecided", "vacuous"}


@pytest.mark.parametrize(("ratio", "low"), [(2.76, -np.inf), (2.78, 0.3 - 0.02)])
def test_the_test_needs_a_product_of_2000(ratio, low):
    """((1 + ratio)/2)^12 is 1,949 and 2,078."""
    climb = Climb(np.array([0.1, 0.3]), np.array([1 - ratio * 1e-9, ratio * 1e-9]), 0.01)
    assert quantile([climb] * 12, 1e-9)[:3] == pytest.approx((0.3, low, np.inf))


@pytest.mark.parametrize(("error", "verdict"), [(0.0, "violated"), (0.1, "undecided")])
def test_a_solvers_error_may_explain_an_excess(error, verdict):
    claim = stabgen.Claim("mine", "quantile", lambda: 0.7)
    cell = tail_of("bernoulli", Lottery(error=error), n=12, delta=1e-6, bounds=[claim])
    assert verdicts(cell)["mine"] == verdict


def test_a_false_gamma_turns_a_built_in_bound():
    cell = tail_of("bernoulli", {"name": "memoriser", "gamma": 0.02}, n=10**4, delta=1e-9, claimed_gamma=0)
    assert verdicts(cell)["tightest_tail"] == "violated"
    assert cell.gaps.max() < cell.summary["gap_quantile_low"]


@pytest.mark.parametrize(("p", "largest", "last"), [(0.5, 0.51, [2**-10, 0]), (1, 0.02, [0])])
def test_a_largest_gap_ends_the_climb(p, largest, last):
    cell = tail_of({"name": "bernoulli", "p": p}, MEMORISER, n=10, delta=1e-12)
    assert cell.summary["gap_quantile"] == pytest.approx(largest)
    assert f"no gap above {largest}" in cell.summary["note"]
    assert cell.tail.probability.tolist()[-2:] == pytest.approx(last, rel=0.3)
    assert report.plot_deep_tail(cell).get_ylim()[1] > largest


class Paired(stabgen.FinitePopulation):
    def draw(self, rng, datasets, n):
        raise NotImplementedError


@pytest.mark.parametrize(
    ("population", "settings", "message"),
    [
        (lambda n, rng: (np.zeros((n, 1)), rng.random(n)), {}, "takes no sampler"),
        (Paired([[0.0], [1.0]], [0, 1]), {}, "a draw of its own"),
        (COIN, {"delta": 1e-13}, "delta must be at least 1e-12 with measure: tail"),
        (COIN, {"particles": 10_001}, "particles must be a whole number from 20 to 10,000"),
        ("beta", {"n": 10**6}, "particles must be at most 30 here"),
    ],
)
def test_refusals(population, settings, message):
    with pytest.raises(ValueError, match=message):
        tail_of(population, "mean", **{"n": 10, **settings})


@pytest.mark.parametrize("backend", ["threads", "processes"])
def test_the_jobs_change_no_bit(backend):
    one, two = (
        tail_of("diabetes", {"name": "ridge", "lam": 0.1}, n=500, particles=20, **workers)
        for workers in ({}, {"n_jobs": 2, "backend": backend})
    )
    pd.testing.assert_frame_equal(one.tail, two.tail, check_exact=True)
    assert one.summary["gap_quantile"] == two.summary["gap_quantile"]


def too_small(n, delta):
    return (np.log(1 / delta) / (8 * n)) ** 0.5


def test_a_sweep_stores_judges_and_draws_its_tails(tmp_path, monkeypatch):
    config = {"population": "bernoulli", "learner": MEMORISER, "n": 400, "trials": 30, "measure": "tail"}
    stabgen.run({**config, "delta": [1e-5, 1e-7]}, tmp_path, report=False)
    cell = tail_of("bernoulli", MEMORISER, n=400, delta=1e-7, bounds=[too_small])
    monkeypatch.setattr(measure, "Splitting", None)
    assert stabgen.load(tmp_path).judge([too_small]).verdict.tolist() == ["violated"] * 2
    stabgen.run({**config, "delta": 1e-7, "bounds": [too_small]}, tmp_path)
    run = stabgen.load(tmp_path)
    pd.testing.assert_frame_equal(run.tail(0), cell.tail, check_exact=True)
    assert run.cells.gap_quantile[0] == cell.summary["gap_quantile"]
    assert len(list((tmp_path / "figures").glob("*_deep-tail.png"))) == 1

    ax = report.plot_deep_tail(run, 0)
    assert "too_small (claimed), violated" in [text.get_text() for text in ax.get_legend().get_texts()]
    depth, drawn = ax.get_lines()[-1].get_data()
    assert drawn == pytest.approx((depth / 3200) ** 0.5)
    with pytest.raises(ValueError, match="no deep tail"):
        report.plot_deep_tail(stabgen.simulate("bernoulli", "mean", n=10, trials=30))
