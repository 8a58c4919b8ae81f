import itertools
import math
import pickle
import statistics
import warnings
from fractions import Fraction

import numpy as np
import pytest
from scipy import stats

from stabgen import privacy
from tests.privacy.laws import REFERENCE, follows

DOMAIN, BOUNDS = (-1, 0, 3), (-1, 3)
STATISTICS = {
    "count": lambda data: (data > 0).sum(),
    "sum": np.sum,
    "mean": lambda data: data.mean() if data.size else 1,
    "histogram": lambda data: [(data == value).sum() for value in DOMAIN],
    "median": lambda data: statistics.median_low(data) if data.size else 1,
}


@pytest.mark.parametrize("statistic", STATISTICS)
@pytest.mark.parametrize("neighbours", ["bounded", "unbounded"])
@pytest.mark.parametrize("norm", ["l1", "l2"])
def test_global_sensitivity_is_the_largest_local_one(statistic, neighbours, norm):
    sizes, n = ([3], 3) if neighbours == "bounded" else ([1, 2, 3], None)
    searched = max(
        privacy.local_sensitivity(
            STATISTICS[statistic], data, domain=DOMAIN, neighbours=neighbours, norm=norm
        )
        for size in sizes
        for data in itertools.combinations_with_replacement(DOMAIN, size)
    )
    formula = privacy.global_sensitivity(statistic, neighbours=neighbours, bounds=BOUNDS, n=n, norm=norm)
    # Without n, a sum allows for two roundings of a billion values of size 3.
    allowance = 6e9 * 2.0**-53 if (statistic, n) == ("sum", None) else 0
    assert formula == pytest.approx(searched + allowance, rel=1e-14)
    assert formula.neighbours == neighbours


FLOAT_BOUNDS = [(1.7e9, 1.7e9 + 1), (0, 100), (-0.3, 0.1), (1e15, 1e15 + 0.125), (0, 1.5e-323)]


@pytest.mark.parametrize("bounds", FLOAT_BOUNDS)
@pytest.mark.parametrize("statistic", ["sum", "mean"])
def test_rounding_never_moves_a_statistic_past_its_sensitivity(statistic, bounds):
    rng, (low, high), n = np.random.default_rng(0), bounds, 3001

    def moved(add, first, second):
        one, other = (Fraction(add(x) / (len(x) if statistic == "mean" else 1)) for x in (first, second))
        return abs(one - other)

    def allowed(neighbours, n=None):
        return privacy.global_sensitivity(statistic, neighbours=neighbours, bounds=bounds, n=n)

    for _ in range(20):
        rest = privacy.clamp(rng.uniform(low, high, n - 1), bounds=bounds)
        first, second = np.append(low, rest), np.append(high, rest)
        for add in (np.sum, math.fsum, lambda x: x.cumsum()[-1]):
            assert moved(add, first, second) <= allowed("bounded", n)
        assert max(moved(math.fsum, rest, x) for x in (first, second)) <= allowed("unbounded")
        if statistic == "sum":
            assert moved(math.fsum, first, second) <= allowed("bounded")


def test_the_allowance_for_rounding_by_hand():
    mean = privacy.global_sensitivity("mean", neighbours="bounded", bounds=(2**30, 2**30 + 1), n=1024)
    assert mean == pytest.approx(2**-10 + 2**-12, rel=1e-9)
    assert privacy.global_sensitivity("mean", neighbours="bounded", bounds=(3, 3), n=9) == 0
    with pytest.raises(ValueError, match="overflow"):
        privacy.global_sensitivity("mean", neighbours="bounded", bounds=(0, 1e308), n=2)


def test_search_covers_removals_additions_and_rows():
    def search(function, data, domain):
        return privacy.local_sensitivity(function, data, domain=domain, neighbours="unbounded")

    assert search(max, [0, 10], range(11)) == 10
    assert search(max, [3, 3], range(11)) == 7
    assert search(lambda rows: rows[-1], [0, 0], [0, 5]) == 5
    assert search(lambda rows: rows.sum(axis=0), [(0, 1), (0, 1)], [(0, 1), (2, 3)]) == 5


def test_sensitivity_is_rounded_up_converts_and_pickles():
    assert privacy.global_sensitivity("mean", neighbours="bounded", bounds=(0, 1), n=3) >= Fraction(1, 3)
    converted = privacy.global_sensitivity("sum", neighbours="unbounded", bounds=(-5, 2)).as_bounded()
    copy = pickle.loads(pickle.dumps(converted))
    assert (copy, copy.neighbours, copy.as_bounded()) == (converted, "bounded", converted)
    assert copy == pytest.approx(10 * (1 + 2e9 * 2.0**-53), rel=1e-14)
    with pytest.raises(ValueError, match="local"):
        privacy.local_sensitivity(len, [0], domain=[0], neighbours="unbounded").as_bounded()


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"statistic": "meen"}, "Did you mean 'mean'"),
        ({"neighbours": "replace"}, "bounded, unbounded"),
        ({"neighbours": "unbounded"}, "private"),
        ({"n": None}, "n must"),
        *(({"bounds": bad}, "bounds") for bad in (None, 3, (1, 0), (0, math.inf), (-1e308, 1e308))),
    ],
)
def test_bad_global_sensitivity(changes, message):
    with pytest.raises(ValueError, match=message):
        privacy.global_sensitivity(
            **{"statistic": "mean", "neighbours": "bounded", "bounds": (0, 1), "n": 5, **changes}
        )


@pytest.mark.parametrize(
    ("function", "data", "domain", "message"),
    [
        (max, [0], itertools.count(), "domain must"),
        (max, range(10**12), [0], "data must"),
        (max, [7], [0, 1], "members of domain"),
        (lambda data: math.nan, [0], [0, 1], "finite"),
        (np.unique, [0, 0], [0, 1], "shape"),
    ],
)
def test_bad_search(function, data, domain, message):
    with pytest.raises(ValueError, match=message):
        privacy.local_sensitivity(function, data, domain=domain, neighbours="bounded")


def test_clamp_maps_bad_records_by_a_fixed_rule():
    records = [3, math.nan, None, "n/a", -math.inf, 10**400, True, [1, 2], pytest]
    assert privacy.clamp(records, bounds=(0, 10)).tolist() == [3, 5, 5, 5, 0, 10, 1, 5, 5]
    with warnings.catch_warnings(action="error"):
        assert privacy.clamp([np.complex128(2 + 1j)], bounds=(0, 10)) == 2
        assert privacy.clamp(np.array([np.finfo(np.longdouble).max]), bounds=(0, 10)) == 10
    assert privacy.clamp(np.array([math.nan, 11]), bounds=(2, 10)).tolist() == [6, 10]


@pytest.mark.parametrize("case", REFERENCE["smooth_sensitivity_median"])
def test_median_reference_values(case):
    data, bounds = case["data"][::-1], case["bounds"]
    widths = [privacy.median_local_sensitivity(data, bounds=bounds, distance=k) for k in range(len(data) + 1)]
    assert widths == case["local_at_distance"]
    domain = range(bounds[0], bounds[1] + 1)
    searched = privacy.local_sensitivity(statistics.median_low, data, domain=domain, neighbours="bounded")
    assert searched == widths[0] == case["local"]
    smooth = privacy.median_smooth_sensitivity(data, bounds=bounds, beta=float(case["beta"]))
    assert smooth == pytest.approx(float(case["smooth"]), rel=1e-14)


@pytest.mark.parametrize("seed", range(6))
def test_fast_smooth_sensitivity_matches_its_definition(seed):
    data = np.random.default_rng(seed).normal(5, 1 + 2 * (seed % 3), 700).round(seed % 2 * 5)
    widths = np.array(
        [privacy.median_local_sensitivity(data, bounds=(0, 10), distance=k) for k in range(701)]
    )
    for beta in 0, 0.002, 0.02, 0.1, 1:
        expected = (widths * np.exp(-beta * np.arange(701))).max()
        found = privacy.median_smooth_sensitivity(data, bounds=(0, 10), beta=beta)
        assert found == pytest.approx(expected, rel=1e-12, abs=0)


def test_smooth_sensitivity_never_underflows_to_no_noise():
    assert privacy.median_smooth_sensitivity(np.zeros(20_000), bounds=(0, 1), beta=1) > 0
    assert privacy.smooth_median([4], bounds=(2, 2), epsilon=1, rng=0) == 2
    assert privacy.smooth_median([1, 2, 3, math.nan], bounds=(0, 10), epsilon=math.inf, rng=0) == 2


def test_smooth_median_noise():
    def draw(**settings):
        return privacy.smooth_median([1, 2, 3, 4, 5], bounds=(0, 10), **settings, size=40_000, rng=0)

    smooth = 7 / math.e  # at beta = 1/2, which both settings below give
    assert follows(draw(epsilon=3), stats.cauchy(3, 6 * smooth / 3))
    assert follows(draw(epsilon=4, delta=2 * math.exp(-4)), stats.laplace(3, 2 * smooth / 4))


def worst_laplace_delta(epsilon, delta):
    """The largest delta between Laplace noises that neighbouring smooth sensitivities allow."""
    points, step = np.linspace(-40, 40, 40_001, retstep=True)
    growth = math.exp(epsilon / (2 * math.log(2 / delta)))
    ours = stats.laplace.pdf(points)
    others = [stats.laplace.pdf(points, epsilon / 2 * min(1, scale), scale) for scale in (1 / growth, growth)]
    return max(np.maximum(ours - math.exp(epsilon) * other, 0).sum() * step for other in others)


@pytest.mark.parametrize(
    ("epsilon", "delta", "private"),
    [(0.1, 0.1, True), (10, 0.1, True), (10, 1e-9, True), (20, 1e-5, False), (10, 0.3, False)],
)
def test_the_laplace_variant_is_refused_where_it_fails(epsilon, delta, private):
    assert (worst_laplace_delta(epsilon, delta) <= delta) == private
    if private:
        assert math.isfinite(privacy.smooth_median([1], bounds=(0, 2), epsilon=epsilon, delta=delta, rng=0))
    else:
        with pytest.raises(ValueError, match="at most"):
            privacy.smooth_median([1], bounds=(0, 2), epsilon=epsilon, delta=delta, rng=0)


@pytest.mark.parametrize(("data", "epsilon"), [([], 1), ([[1]], 1), ([1], 0), ([1], math.nan)])
def test_bad_smooth_median(data, epsilon):
    with pytest.raises(ValueError, match=r"data|epsilon"):
        privacy.smooth_median(data, bounds=(0, 2), epsilon=epsilon)
