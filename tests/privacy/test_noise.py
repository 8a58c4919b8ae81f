import math
from fractions import Fraction

import mpmath
import numpy as np
import pytest
from scipy import stats

from stabgen import privacy
from tests.privacy.laws import REFERENCE, follows


def exact_delta(epsilon, sigma):
    with mpmath.workdps(360):
        epsilon, mu = mpmath.mpf(epsilon), 1 / mpmath.mpf(sigma)
        return mpmath.ncdf(mu / 2 - epsilon / mu) - mpmath.exp(epsilon) * mpmath.ncdf(-mu / 2 - epsilon / mu)


@pytest.mark.parametrize("case", REFERENCE["analytic_gaussian"])
def test_analytic_sigma_is_the_reference_rounded_up(case):
    sigma = privacy.gaussian_sigma(epsilon=float(case["eps"]), delta=float(case["delta"]), sensitivity=1)
    assert 0 <= Fraction(sigma) / Fraction(case["sigma"]) - 1 < 1e-11


@pytest.mark.parametrize("case", REFERENCE["classical_gaussian"])
def test_classical_sigma_and_its_true_delta(case):
    epsilon, delta, sigma = (float(case[key]) for key in ("eps", "delta", "sigma"))
    true_delta = privacy.gaussian_delta(epsilon=epsilon, sigma=sigma, sensitivity=1)
    assert true_delta == pytest.approx(float(case["exact_delta"]), rel=1e-11, abs=0)
    assert (true_delta <= delta) == case["valid"]
    settings = {"epsilon": epsilon, "delta": delta, "sensitivity": 3, "method": "classical"}
    if epsilon < 1:
        assert privacy.gaussian_sigma(**settings) == pytest.approx(3 * sigma, rel=1e-14)
    else:
        with pytest.raises(ValueError, match="analytic"):
            privacy.gaussian(0, **settings)


@pytest.mark.parametrize("epsilon", [0, 1e-200, 1e-9, 0.3, 15, 1000, 1e12])
@pytest.mark.parametrize("delta", [1e-300, 1e-20, 0.3, 0.999])
def test_sigma_is_safe_and_tight_at_extremes(epsilon, delta):
    sigma = privacy.gaussian_sigma(epsilon=epsilon, delta=delta, sensitivity=1)
    reported = privacy.gaussian_delta(epsilon=epsilon, sigma=sigma, sensitivity=1)
    assert exact_delta(epsilon, sigma) <= reported <= delta < exact_delta(epsilon, sigma * (1 - 1e-9))
    assert privacy.gaussian_epsilon(delta=delta, sigma=sigma, sensitivity=1) <= epsilon * (1 + 1e-9)


@pytest.mark.parametrize("unit", [1e-300, 7, 1e300])
def test_sigma_is_linear_in_the_sensitivity(unit):
    sigma = privacy.gaussian_sigma(epsilon=1, delta=1e-5, sensitivity=unit)
    assert sigma / unit == pytest.approx(3.73063, rel=1e-6)


def test_sigma_agrees_with_dp_accounting():
    from dp_accounting import get_sigma_gaussian

    ours = privacy.gaussian_sigma(epsilon=0.7, delta=3e-7, sensitivity=1)
    assert ours == pytest.approx(get_sigma_gaussian(0.7, 3e-7), rel=1e-9)


def test_ends_of_the_curve():
    assert privacy.gaussian_delta(epsilon=1000, sigma=1, sensitivity=1) > 0
    assert privacy.gaussian_delta(epsilon=1000, sigma=0, sensitivity=1) == 1
    assert privacy.gaussian_delta(epsilon=0, sigma=0, sensitivity=0) == 0
    assert privacy.gaussian_epsilon(delta=0.1, sigma=0, sensitivity=1) == math.inf
    assert privacy.gaussian_epsilon(delta=0.1, sigma=100, sensitivity=1) == 0


def test_noise_laws_and_independence():
    value = np.array([10.0, -4.0])
    laplace = privacy.laplace(value, epsilon=0.5, sensitivity=3, rng=0, size=20_000) - value
    gaussian = privacy.gaussian(value, epsilon=1, delta=1e-5, sensitivity=2, rng=0, size=20_000) - value
    assert follows(laplace, stats.laplace(scale=6))
    assert follows(gaussian, stats.norm(scale=7.46126))
    assert max(abs(np.corrcoef(noise.T)[0, 1]) for noise in (laplace, gaussian)) < 0.03


def test_laplace_scale_is_rounded_up_against_the_decimal():
    for hundredths in range(1, 101):
        scale = privacy.laplace_scale(epsilon=hundredths / 100, sensitivity=1)
        assert 0 <= Fraction(scale) * Fraction(hundredths, 100) - 1 < 1e-15


MECHANISMS = [(privacy.laplace, {}), (privacy.gaussian, {"delta": 1e-5})]


@pytest.mark.parametrize(("mechanism", "extra"), MECHANISMS)
@pytest.mark.parametrize(("epsilon", "sensitivity"), [(1, 0), (0, 0), (math.inf, 1)])
def test_no_noise_where_none_is_needed(mechanism, extra, epsilon, sensitivity):
    noisy = mechanism(1.5, epsilon=epsilon, sensitivity=sensitivity, rng=0, **extra)
    assert type(noisy) is float
    assert noisy == 1.5


@pytest.mark.parametrize(("mechanism", "extra"), MECHANISMS)
@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("value", [1, math.nan]),
        ("epsilon", -1),
        ("epsilon", math.nan),
        ("sensitivity", math.inf),
        ("sensitivity", -1),
        ("sensitivity", 1e308),
    ],
)
def test_bad_input_draws_nothing(mechanism, extra, name, value):
    rng = np.random.default_rng(0)
    with pytest.raises(ValueError, match=name):
        mechanism(**{"value": 0, "epsilon": 0.1, "sensitivity": 1, "rng": rng, **extra, name: value})
    assert rng.random() == np.random.default_rng(0).random()


def test_laplace_needs_a_positive_epsilon():
    with pytest.raises(ValueError, match="epsilon must be > 0"):
        privacy.laplace(0, epsilon=0, sensitivity=1)


@pytest.mark.parametrize("delta", [0, 1, -0.1, math.nan])
def test_bad_delta(delta):
    with pytest.raises(ValueError, match="delta"):
        privacy.gaussian(0, epsilon=1, delta=delta, sensitivity=1)


def test_a_child_seed_per_task_makes_the_order_of_tasks_irrelevant():
    def run(order):
        seeds = np.random.SeedSequence(0).spawn(3)
        return {task: privacy.laplace(0, epsilon=1, sensitivity=1, rng=seeds[task]) for task in order}

    assert run([0, 1, 2]) == run([2, 0, 1])
    assert len(set(run([0, 1, 2]).values())) == 3


@pytest.mark.parametrize(
    ("mechanism", "settings"),
    [
        (privacy.laplace, {"sensitivity": 1}),
        (privacy.gaussian, {"sensitivity": 1, "delta": 1e-5}),
        (privacy.exponential, {"sensitivity": 1}),
        (privacy.permute_and_flip, {"sensitivity": 1}),
        (privacy.randomized_response, {}),
        (privacy.smooth_median, {"bounds": (0, 1)}),
    ],
)
def test_a_simulation_needs_its_rng_and_points_to_the_release(mechanism, settings):
    with pytest.raises(ValueError, match=r"rng must be.*stabgen\.privacy\.release"):
        mechanism([0, 1], epsilon=1, **settings)
