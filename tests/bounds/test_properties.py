"""What must hold at every n, gamma and delta, the extremes included."""

import inspect
import math
import subprocess
import sys
from fractions import Fraction

import mpmath
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binom

from stabgen import bounds
from stabgen.bounds.catalogue import SECOND_MOMENTS, TAILS

each_tail = pytest.mark.parametrize("bound", [*TAILS.values(), bounds.tightest], ids=lambda f: f.__name__)
POINT = {"n": 1000, "gamma": 1e-3, "delta": 0.05}

_rng = np.random.default_rng(0)
SIZES = np.unique(np.rint([1, 2, 3, 1e12, *10 ** _rng.uniform(0, 12, 16)]))
GAMMAS = np.unique([0, 1e-300, 0.5, 1, *10 ** _rng.uniform(-14, 0, 16)])
DELTAS = np.unique(
    [1e-300, 0.05, 0.5, 1 - 1e-9, math.nextafter(1, 0), *10 ** -(10 ** _rng.uniform(-2, 2.4, 14))]
)
GRID = dict(zip(POINT, np.ix_(SIZES, GAMMAS, DELTAS), strict=True))
SMALL_GRID = dict(zip(POINT, np.ix_([*SIZES[SIZES < 1e5], 1e6], GAMMAS[GAMMAS <= 0.5], DELTAS), strict=True))


def never_falls(values, axis):
    return (np.diff(values, axis=axis) >= -1e-9 * np.abs(np.delete(values, 0, axis=axis))).all()


@each_tail
def test_finite_and_monotone(bound):
    values = bound(**GRID)
    assert values.shape == (len(SIZES), len(GAMMAS), len(DELTAS))
    assert (np.isfinite(values) & (values > 0)).all()
    assert never_falls(values, axis=1)
    assert never_falls(values[..., ::-1], axis=2)


@pytest.mark.parametrize("bound", TAILS.values(), ids=TAILS)
def test_nothing_is_below_the_tightest(bound):
    if bound.sides == 2:
        assert (np.minimum(bounds.tightest(**GRID, sides=2), 1) <= bound(**GRID) * (1 + 1e-9)).all()
    assert (np.minimum(bounds.tightest(**GRID), 1) <= bound(**GRID) * (1 + 1e-9)).all()


@pytest.mark.parametrize("lower", [bounds.coin_memoriser, bounds.many_features])
def test_lower_bounds_stay_below_the_tightest_and_refuse_the_rest(lower):
    assert (lower(**SMALL_GRID) <= bounds.tightest(**SMALL_GRID)).all()
    for name, value in (("n", 10**6 + 1), ("gamma", 0.51)):
        with pytest.raises(ValueError, match=f"{name} must be at most"):
            lower(**{**POINT, name: value})


@each_tail
@pytest.mark.parametrize("p", [0.5, 0.05])
def test_the_memorisers_exact_failure_probability_is_within_delta(bound, p):
    n, gamma, delta = SMALL_GRID["n"], SMALL_GRID["gamma"][:, :-1], SMALL_GRID["delta"]
    level = bound(n=n, gamma=gamma, delta=delta)
    # The gap 2 gamma + (1 - 2 gamma)(p - K / n) exceeds the level when K is below this.
    heads = n * (p - (np.minimum(level, 2) - 2 * gamma) / (1 - 2 * gamma))
    assert (binom.cdf(np.ceil(heads - 1e-9) - 1, n, p) <= delta).all()


@pytest.mark.parametrize("bound", [bounds.risk, bounds.tilt_risk, bounds.tilt_risk_grid])
def test_risk_bounds_cover_the_memoriser(bound):
    n, gamma, delta, heads = 400, 0.002, 0.05, np.arange(401)
    certified = bound(empirical_risk=(1 - 2 * gamma) * heads / n, n=n, gamma=gamma, delta=delta)
    failures = [
        binom.pmf(heads, n, p)[certified < (1 - 2 * gamma) * p + 2 * gamma].sum()
        for p in np.linspace(0, 1, 201)
    ]
    assert 0 < max(failures) <= delta


@pytest.mark.parametrize("empirical_risk", [0, 1e-9, 0.3, 1])
def test_risks_lie_between_the_training_risk_and_the_additive_bound(empirical_risk):
    for bound in (bounds.risk, bounds.tilt_risk, bounds.tilt_risk_grid):
        values = bound(empirical_risk=empirical_risk, **GRID)
        assert ((values >= empirical_risk) & (values <= 1)).all()
    additive = empirical_risk + bounds.tightest(**GRID)
    assert (bounds.risk(empirical_risk=empirical_risk, **GRID) <= additive * (1 + 1e-9)).all()


@given(n=st.integers(2, 10**12), log_gamma=st.floats(-13, 0), log_delta=st.floats(-300, -0.01))
def test_tilt_is_the_minimum_of_its_formula(n, log_gamma, log_delta):
    gamma, delta = 10**log_gamma, 10**log_delta
    with mpmath.workdps(60):
        limit, log_term = 1 / (4 * mpmath.mpf(gamma) * (n - 1)), -mpmath.log(delta)

        def at(lam):
            a = 4 * gamma * lam
            log_w = -(n - 1) * mpmath.log1p(a) - mpmath.log1p(-(n - 1) * a)
            return 2 * mpmath.mpf(gamma) + lam / 8 + (log_w + log_term) / (n * lam)

        low, high = mpmath.mpf(0), min(limit, mpmath.sqrt(8 * log_term / n))
        for _ in range(70):
            left, right = (2 * low + high) / 3, (low + 2 * high) / 3
            low, high = (low, right) if at(left) < at(right) else (left, high)
        expected = float(at((low + high) / 2))
    assert bounds.tilt(n=n, gamma=gamma, delta=delta) == pytest.approx(expected, rel=1e-11)


def test_values_derived_by_hand():
    assert bounds.paper_second_moment(n=50, gamma=0.5) == 16.04
    assert bounds.paper_tail(n=4, gamma=3 / 16, delta=8 / math.e**4) == pytest.approx(16)
    assert bounds.sharp_second_moment(n=1, gamma=0.25) == 1
    assert bounds.cantelli(n=25, gamma=0, delta=0.2) == pytest.approx(0.2)
    assert bounds.tightest(n=50, gamma=0, delta=math.exp(-4)) == pytest.approx(0.2)
    assert bounds.tightest(n=25, gamma=0.01, delta=0.5, sides=2) == pytest.approx(0.02 + 0.020192**0.5)
    assert bounds.selected_gap(gamma=0.1, epsilon=math.log(3)) == pytest.approx(0.7)
    assert bounds.selected_gap_as_printed(gamma=0.1, epsilon=math.log(3)) == pytest.approx(2.1)
    pick = {"n": 10, "gamma": 0.1, "m": 3, "epsilon": math.log(2)}
    assert bounds.selector_utility(**pick) == pytest.approx(2)
    assert bounds.expected_maximum(**pick) == pytest.approx(3.2)
    assert [bounds.paper_m(delta=delta) for delta in (0.05, 0.65, 0.7)] == [14, 2, 1]


def test_the_coin_bound_is_an_exact_binomial_quantile():
    n, total = 60, Fraction()
    for heads in range(n // 2):
        below, total = total, total + Fraction(math.comb(n, heads), 2**n)
        delta = float((below + total) / 2)
        assert bounds.coin_memoriser(n=n, gamma=0.1, delta=delta) == pytest.approx(
            0.2 + 0.8 * (0.5 - heads / n)
        )


@each_tail
def test_units_and_broadcasting(bound):
    value = bound(**POINT)
    assert type(value) is float
    assert bound(n=1000, beta=2e-3, delta=0.05) == bound(**POINT, beta=1) == value
    assert bound(n=1000, gamma=5e-3, delta=0.05, loss_bound=5) == pytest.approx(5 * value)
    assert bound(n=[[10], [1000]], gamma=[0.1, 1e-3], delta=0.05)[1, 1] == value


def test_shapes_that_do_not_broadcast_are_named():
    with pytest.raises(ValueError, match=r"do not broadcast: n \(2,\), gamma \(3,\)\."):
        bounds.tightest(n=[10, 100], gamma=[0.1, 0.2, 0.3], delta=0.05)


def test_second_moments_and_risks_scale_with_the_loss():
    for bound in SECOND_MOMENTS:
        assert bound(n=9, gamma=0.3, loss_bound=3) == pytest.approx(9 * bound(n=9, gamma=0.1))
    scaled = bounds.risk(empirical_risk=0.4, n=1000, gamma=4e-3, delta=0.05, loss_bound=4)
    assert scaled == pytest.approx(4 * bounds.risk(empirical_risk=0.1, **POINT))


def test_lambda_may_be_fixed_or_tuned_to_a_guess():
    point = {"empirical_risk": 0.01, "n": 1000, "gamma": 1e-5, "delta": 0.05}
    fixed = bounds.tilt_risk(**point, lam=np.geomspace(0.01, 20, 400))
    assert bounds.tilt_risk(**point, risk_guess=0.01) == pytest.approx(fixed.min(), rel=1e-3)
    with pytest.raises(ValueError, match="lam must be below"):
        bounds.tilt_risk(**point, lam=30)


def test_compare_sorts_marks_and_splits_delta():
    records = bounds.compare(**POINT)
    assert [record.value for record in records] == sorted(bound(**POINT) for bound in TAILS.values())
    assert [record.name for record in records if record.tightest] == ["tilt"]
    assert all(record.vacuous == (record.value >= 1) and record.source for record in records)
    two_sided = {record.name: record.value for record in bounds.compare(**POINT, sides=2)}
    assert two_sided["tilt"] == bounds.tilt(**{**POINT, "delta": 0.025})
    assert two_sided["chebyshev"] == bounds.chebyshev(**POINT)


BAD = {
    "n": [0, -1, 2.5, True, math.nan, math.inf, "10", [10, 0]],
    "gamma": [-1e-9, math.nan, [0.1, math.nan]],
    "delta": [0, 1, -0.1, math.nan],
    "empirical_risk": [-0.1, 1.1, math.nan],
    "epsilon": [-1, math.nan],
    "bag_size": [0, 2.5, 1000],
    "published_only": ["no", None],
    "loss_bound": [0, math.inf],
}
GOOD = {
    **POINT,
    "empirical_risk": 0.1,
    "epsilon": 1,
    "m": 3,
    "errors": 1,
    "gap": 0.2,
    "loss_bound": 1,
    "bag_size": 5,
    "published_only": False,
}
for _name in ("variance", "loss_stability", "pointwise_stability", "hypothesis_stability"):
    GOOD[_name], BAD[_name] = 0.01, [-1e-9, math.nan, math.inf]


@pytest.mark.parametrize("name", [name for name in bounds.__all__ if name.islower()])
def test_bad_arguments_are_named(name):
    function = getattr(bounds, name)
    good = {key: GOOD[key] for key in inspect.signature(function).parameters if key in GOOD}
    function(**good)
    for key in good.keys() & BAD.keys():
        for value in BAD[key]:
            with pytest.raises(ValueError, match=f"^{key} must be"):
                function(**{**good, key: value})


def test_the_calculators_load_nothing_heavy():
    code = (
        "import sys; from stabgen import bounds; bounds.compare(n=10, gamma=0.1, delta=0.1);"
        "print([name for name in ('sklearn', 'pandas', 'matplotlib', 'scipy') if name in sys.modules])"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "[]"
