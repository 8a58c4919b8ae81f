"""Thirteen things that introductions to differential privacy get wrong."""

import math
from functools import partial

import numpy as np
import pytest
from scipy import integrate, optimize, stats

from stabgen import privacy
from tests.privacy.laws import REFERENCE

BOUNDED = privacy.Cost(epsilon=1, neighbours="bounded")
UNBOUNDED = privacy.Cost(epsilon=1, neighbours="unbounded")


def laplace_losses(here, there, outputs, *, sensitivity):
    scale = privacy.laplace_scale(epsilon=1, sensitivity=sensitivity)
    return (stats.laplace.logpdf(outputs, here, scale) - stats.laplace.logpdf(outputs, there, scale)).sum(-1)


def measured_epsilon(mechanism):
    audit = privacy.audit_epsilon(mechanism, 0, 1, epsilon=1, trials=40_000, batched=True, rng=0)
    return audit.measured_lower_bound


def three_runs(value, rng, size):
    return privacy.laplace(value, epsilon=1, sensitivity=1, rng=rng, size=(size, 3))


def test_privacy_is_an_inequality():
    here, there = privacy.exponential_probabilities([[0, 1, 2], [1, 1, 1]], epsilon=1, sensitivity=1)
    assert (here / there).min() < 1 < (here / there).max() < math.e


def test_parallel_composition_depends_on_the_split():
    assert privacy.parallel_composition([UNBOUNDED] * 3, split="record") == UNBOUNDED
    assert privacy.parallel_composition([BOUNDED] * 3, split="public") == BOUNDED
    moved = privacy.parallel_composition([UNBOUNDED] * 3, split="private")
    assert moved.neighbours == "bounded"
    assert moved.epsilon == pytest.approx(laplace_losses([1, 0], [0, 1], [1, 0], sensitivity=1))
    for cost, split in (BOUNDED, "private"), (BOUNDED, "record"), (UNBOUNDED, "public"):
        with pytest.raises(ValueError, match="neighbours"):
            privacy.parallel_composition([cost] * 3, split=split)


def test_mechanisms_on_one_shared_block_add_up():
    assert 2.5 < measured_epsilon(three_runs) <= privacy.sequential_composition([BOUNDED] * 3).epsilon


def test_convexity_is_a_random_choice_and_not_an_average():
    def chosen(value, rng, size):
        return three_runs(value, rng, size)[np.arange(size), rng.integers(3, size=size)]

    cost = privacy.random_choice([BOUNDED] * 3, weights=[1 / 3] * 3)
    assert measured_epsilon(chosen) <= cost.epsilon == 1
    assert measured_epsilon(lambda *arguments: three_runs(*arguments).mean(axis=1)) > 1.5


def test_the_laplace_ratio_is_bounded_in_absolute_value():
    losses = laplace_losses(0, 3, np.linspace(-9, 9, 19)[:, None], sensitivity=3)
    assert (losses.min(), losses.max()) == pytest.approx((-1, 1))
    with pytest.raises(ValueError, match="finite"):
        privacy.laplace(0, epsilon=1, sensitivity=math.inf)


def test_the_laplace_scale_needs_the_sensitivity():
    loss = partial(laplace_losses, [1, 0], [0, 1], [1, 0])
    assert loss(sensitivity=1) == pytest.approx(2)
    assert loss(sensitivity=privacy.global_sensitivity("histogram", neighbours="bounded")) == pytest.approx(1)


def test_counts_are_not_monotone_under_replacement():
    scores = [[0] * 10, [-1] + [1] * 9]
    logs = privacy.exponential_log_probabilities(scores, epsilon=1, sensitivity=1, monotone=True)
    assert (logs[0] - logs[1]).max() == pytest.approx(1.9096, abs=5e-5)


def test_local_sensitivity_tells_neighbours_apart():
    pair = [0, 0, 0, 0, 10], [0, 0, 0, 10, 10]
    assert [privacy.median_local_sensitivity(data, bounds=(0, 10)) for data in pair] == [0, 10]
    calm, touchy = (privacy.median_smooth_sensitivity(data, bounds=(0, 10), beta=0.5) for data in pair)
    assert touchy / calm == pytest.approx(math.exp(0.5))


def test_a_fifth_honest_cannot_give_8000_yes_of_10000():
    epsilon = privacy.randomized_response_epsilon(honest=0.2)
    assert epsilon == pytest.approx(math.log(1.5))
    assert privacy.randomized_response_probabilities(epsilon=epsilon) == pytest.approx((0.6, 0.4))
    for yes, share in (8000, 2), (5600, 0.8):
        reports = np.arange(10_000) < yes
        assert privacy.randomized_response_estimate(reports, epsilon=epsilon).shares[1] == pytest.approx(
            share
        )


def test_only_clipping_biases_randomized_response():
    count, epsilon = 25, math.log(1.5)
    estimates = [
        privacy.randomized_response_estimate(np.arange(count) < yes, epsilon=epsilon).shares[1]
        for yes in range(count + 1)
    ]
    chances = stats.binom.pmf(np.arange(count + 1), count, 0.4 + 0.2 * 0.1)
    assert chances @ estimates == pytest.approx(0.1)
    assert chances @ np.clip(estimates, 0, 1) > 0.2


def test_gaussian_noise_takes_l2_and_laplace_noise_l1():
    sigma = partial(privacy.gaussian_sigma, epsilon=1, delta=1e-5)
    shift = np.ones(100)
    assert sigma(sensitivity=shift.sum()) == pytest.approx(10 * sigma(sensitivity=np.linalg.norm(shift)))
    assert laplace_losses(shift, 0, shift, sensitivity=np.linalg.norm(shift)) == pytest.approx(10)
    in_l2 = privacy.global_sensitivity("histogram", neighbours="bounded", norm="l2")
    with pytest.raises(ValueError, match="L1"):
        privacy.laplace([3, 4], epsilon=1, sensitivity=in_l2)


@pytest.mark.parametrize("case", REFERENCE["classical_gaussian_break_even"])
def test_the_classical_sigma_fails_for_a_large_epsilon(case):
    delta = float(case["delta"])

    def excess(epsilon):
        sigma = math.sqrt(2 * math.log(1.25 / delta)) / epsilon
        return privacy.gaussian_delta(epsilon=epsilon, sigma=sigma, sensitivity=1) / delta - 1

    assert optimize.brentq(excess, 1, 20) == pytest.approx(float(case["eps"]), rel=1e-11)


def test_the_gaussian_ratio_is_unbounded_so_delta_is_an_integral():
    mu, epsilon = 0.8, 1
    loss = stats.norm(mu**2 / 2, mu)
    delta, _ = integrate.quad(lambda value: -math.expm1(epsilon - value) * loss.pdf(value), epsilon, 20)
    assert privacy.gaussian_delta(epsilon=epsilon, sigma=1, sensitivity=mu) == pytest.approx(delta)
    assert privacy.gaussian_delta(epsilon=20, sigma=1, sensitivity=mu) > 0
