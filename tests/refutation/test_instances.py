"""The hard instances, written out from their definitions: they are stable, and have the laws that we use."""

import itertools
import math
from collections import Counter
from fractions import Fraction

import mpmath
import numpy as np
import pytest
import scipy.stats

import stabgen
from stabgen import bounds
from stabgen.bounds.coins import Coins

HALF = Fraction(1, 2)
GAMMAS = [0, 0.03125, 0.25, 0.5]
# Among them are probabilities that the laws take exactly, where "above delta" must not become "at least".
DELTAS = [1e-9, 1 / 32, 0.05, 1 / 8, 1 / 4, 0.3, 5 / 16, 1 / 2, 0.7, 3 / 4, 7 / 8, 0.999]


# A point is a tag and a coin. A loss is that of a learner which is meant for n rows.
def coin_memoriser(rows, point, n, gamma):
    return (1 - 2 * gamma) * point[1] + (gamma if len(rows) < n else 2 * gamma * (point not in rows))


def signed_memoriser(rows, point, n, gamma):
    sign = 1 if 2 * sum(y for _, y in rows) <= n else -1
    return (1 - 2 * gamma) * point[1] + gamma + (len(rows) == n) * gamma * (-sign if point in rows else sign)


def mean_field(rows, point, n, gamma):
    return HALF - (2 * point[1] - 1) * max(-HALF, min(gamma * sum(2 * y - 1 for _, y in rows), HALF))


def many_features(rows, bits, n, gamma):
    bets = [2 * gamma * (sum(row[f] for row in rows) - n // 2) + gamma * (n - len(rows)) for f in (0, 1)]
    return 1 - max(max(0, min(bet, 1)) * bit for bet, bit in zip(bets, bits, strict=True))


LOSSES = {loss.__name__: loss for loss in (coin_memoriser, signed_memoriser, mean_field, many_features)}


@pytest.mark.parametrize("loss", LOSSES.values())
@pytest.mark.parametrize("gamma", [Fraction(1, 32), Fraction(1, 5), HALF])
def test_an_instance_has_the_gamma_and_the_beta_that_the_bound_is_given(loss, gamma):
    points = list(itertools.product((0, 1), repeat=2))
    for n in (1, 2, 3):
        for rows, point in itertools.product(itertools.product(points, repeat=n), points):
            value = loss(rows, point, n, gamma)
            assert 0 <= value <= 1
            assert abs(value - loss(rows[1:], point, n, gamma)) <= gamma
            assert all(abs(value - loss((new, *rows[1:]), point, n, gamma)) <= 2 * gamma for new in points)


def law_on_a_coin(loss, n, gamma, p, *, leaves_out=False):
    """The probability of each gap. Tags are drawn from a continuum, so no two are the same."""
    law, gamma, p = Counter(), Fraction(gamma), Fraction(p)
    for coins in itertools.product((0, 1), repeat=n):
        rows = list(enumerate(coins))
        risk = p * loss(rows, (-1, 1), n, gamma) + (1 - p) * loss(rows, (-1, 0), n, gamma)
        fitted = [
            loss([each for each in rows if not (leaves_out and each == row)], row, n, gamma) for row in rows
        ]
        law[risk - sum(fitted) / n] += p ** sum(coins) * (1 - p) ** (n - sum(coins))
    return law


def quantile(law, delta, size=lambda gap: gap):
    return max(
        size(gap) for gap in law if sum(law[other] for other in law if size(other) >= size(gap)) > delta
    )


@pytest.mark.parametrize("n", [1, 2, 3, 4, 5])
def test_the_lower_bounds_are_the_exact_laws(n):
    for gamma in GAMMAS:
        plain, signed, field = (law_on_a_coin(loss, n, gamma, HALF) for loss in list(LOSSES.values())[:3])
        at = {"n": n, "gamma": gamma, "delta": DELTAS}
        assert bounds.coin_memoriser(**at) == pytest.approx([quantile(plain, each) for each in DELTAS])
        assert bounds.signed_memoriser(**at) == pytest.approx(
            [quantile(signed, each, abs) for each in DELTAS]
        )
        assert Coins(n).mean_field(gamma, np.array(DELTAS)) == pytest.approx(
            [quantile(field, d) for d in DELTAS]
        )
        assert bounds.signed_memoriser_second_moment(n=n, gamma=gamma) == pytest.approx(
            sum(gap**2 * probability for gap, probability in signed.items())
        )


def test_the_learner_signed_memoriser_has_that_law_and_attains_its_gamma():
    learner = {"name": "signed_memoriser", "gamma": 0.125}
    cell = stabgen.simulate({"name": "bernoulli", "p": 0.375}, learner, n=4, trials=300, measure="stability")
    law = law_on_a_coin(signed_memoriser, 4, 0.125, 0.375)
    assert np.unique(cell.gaps.round(12)) == pytest.approx(sorted(law))
    names = ["hypothesis_stability", "pointwise_stability", "observed_gamma"]
    assert cell.summary[names].tolist() == pytest.approx([0.125] * 3)


def law_of_many_features(n, gamma, threshold):
    columns, law = list(itertools.product((0, 1), repeat=n)), Counter()
    d = math.ceil(2**n / sum(sum(column) > threshold for column in columns))
    for chosen in itertools.combinations_with_replacement(columns, d):
        bets = [max(0, min(2 * gamma * (sum(column) - threshold), 1)) for column in chosen]
        won = sum(
            max(bet * column[row] for bet, column in zip(bets, chosen, strict=True)) for row in range(n)
        )
        expected = sum(bet / 2**rank for rank, bet in enumerate(sorted(bets, reverse=True), start=1))
        orders = math.factorial(d) // math.prod(map(math.factorial, Counter(chosen).values()))
        law[won / n - expected] += Fraction(orders, 2 ** (n * d))
    return law


@pytest.mark.parametrize(("n", "thresholds"), [(1, [0]), (2, [1]), (3, [1, 2])])
def test_many_features_reaches_its_lower_bound(n, thresholds):
    laws = [law_of_many_features(n, 0.25, threshold) for threshold in thresholds]
    claimed = bounds.many_features(n=n, gamma=0.25, delta=DELTAS)
    assert claimed.max() > 0
    for delta, value in zip(DELTAS, claimed, strict=True):
        assert value <= max(0, *(quantile(law, delta) for law in laws)) + 1e-15


@pytest.mark.parametrize("statistic", ["quantile", "absolute_quantile", "loo_quantile", "mean_gap"])
def test_every_point_of_a_search_is_attained_on_its_coin(statistic):
    claim = stabgen.Claim("one", statistic, lambda: 1)
    frame = stabgen.refute(claim, n=[1, 2, 5], gamma=GAMMAS, delta=DELTAS).to_frame()
    assert statistic == "mean_gap" or (frame.p != 0.5).any()
    for row in frame.query("instance != 'many_features'").itertuples():
        law = law_on_a_coin(LOSSES[row.instance], row.n, row.gamma, row.p, leaves_out="loo" in statistic)
        if statistic == "mean_gap":
            assert row.attained == sum(gap * probability for gap, probability in law.items())
        else:
            reached = [
                gap for gap in law if (abs(gap) if "absolute" in statistic else gap) > row.attained - 1e-15
            ]
            assert sum(law[gap] for gap in reached) > row.delta


def at_most(k, n, p=0.5):
    """P[Binomial(n, p) <= k], summed from k downwards until the terms no longer count."""
    p = mpmath.mpf(p)
    term = total = mpmath.binomial(n, k) * p**k * (1 - p) ** (n - k)
    while k > 0 and term > total * 1e-20:
        term *= k * (1 - p) / ((n - k + 1) * p)
        total, k = total + term, k - 1
    return total


@pytest.mark.parametrize(("n", "doubt"), [(999, 1), (10**5, 1), (10**6 + 1, 3)])
@mpmath.workdps(40)
def test_a_large_count_is_on_the_safe_side_and_near_the_exact_one(n, doubt):
    deltas = np.array([1e-300, 1e-24, 0.05, 0.5, 0.999])
    for delta, shortfall in zip(deltas, Coins(n).shortfall(deltas), strict=True):
        ones = round(n * (0.5 - shortfall))
        assert at_most(ones, n) > delta >= at_most(ones - doubt, n) * (1 - 1e-15)


@pytest.mark.parametrize("n", [10**8 + 1, 10**10])
def test_so_is_a_huge_count(n):
    deltas = np.array([1e-100, 1e-6, 0.05, 0.5, 0.999])
    ones = np.rint(n * (0.5 - Coins(n).shortfall(deltas)))
    assert (scipy.stats.binom.cdf(ones, n, 0.5) > deltas).all()
    assert (scipy.stats.binom.cdf(ones - 3, n, 0.5) < deltas).all()


@mpmath.workdps(40)
def test_deep_tails_of_biased_coins_are_reached():
    frame = stabgen.refute(lambda: 1, n=[50, 1000], gamma=[0, 0.02], delta=[1e-300, 1e-24, 1e-6]).to_frame()
    for row in frame.query("instance == 'coin_memoriser'").itertuples():
        ones = round(row.n * (row.p - (row.attained - 2 * row.gamma) / (1 - 2 * row.gamma)))
        assert at_most(ones, row.n, row.p) > row.delta


@pytest.mark.parametrize("n", [10_000, 2 * 10**6, 10**12])
@pytest.mark.parametrize(("gamma", "delta"), [(0.01, 1e-24), (1e-5, 1e-300), (0.2, 0.1)])
@mpmath.workdps(40)
def test_deep_tails_of_many_features_are_reached(n, gamma, delta):
    level, chances = Coins(n).many_features(np.array([gamma]), np.array([delta])).item(), []
    for threshold in range(n * 52 // 100, n, n // 50):
        ones = np.arange(threshold + 1, min(n, threshold + 10_000) + 1)
        gaps = np.minimum(1, 2 * gamma * (ones - threshold)) * (ones / n - 0.5)
        if gaps.max() < level - 1e-15:
            continue
        q = at_most(n - threshold - 1, n)
        d = mpmath.ceil(1 / q)
        chances.append(
            d * at_most(n - int(ones[gaps > level - 1e-15][0]), n) * mpmath.exp((d - 1) * mpmath.log1p(-q))
        )
    assert level > gamma / 4 * (math.log(1 / delta) - 1) or n == 10_000
    assert max(chances) > delta


@pytest.mark.parametrize("n", [30, 1000, 1001])
def test_the_signed_second_moment_at_larger_sizes(n):
    gamma = Fraction(1, 100)
    gaps = (2 * gamma + (1 - 2 * gamma) * abs(HALF - Fraction(k, n)) for k in range(n + 1))
    exact = float(sum(math.comb(n, k) * gap**2 for k, gap in enumerate(gaps)) / 2**n)
    assert exact * (1 - 1e-10) < bounds.signed_memoriser_second_moment(n=n, gamma=0.01) < exact * (1 + 1e-14)
    assert bounds.signed_memoriser_second_moment(n=n, beta=0.06, loss_bound=3) == pytest.approx(9 * exact)
