import copy
import math
import os
import pickle
import sys
from concurrent.futures import ThreadPoolExecutor
from decimal import Decimal
from fractions import Fraction

import numpy as np
import pytest
from scipy import stats

from stabgen import privacy
from stabgen.extras import MissingExtraError
from tests.privacy.laws import REFERENCE


def bounded(epsilon, delta=0):
    return privacy.Cost(epsilon=epsilon, delta=delta, neighbours="bounded")


def unbounded(epsilon, delta=0):
    return privacy.Cost(epsilon=epsilon, delta=delta, neighbours="unbounded")


def noise(kind, scale, sensitivity=1):
    return privacy.Noise(kind, scale=scale, sensitivity=sensitivity, neighbours="bounded")


@pytest.mark.parametrize(
    ("limit", "spend"), [(0.3, 0.1), (1, Fraction(1, 3)), (Decimal("0.3"), np.float32(0.1))]
)
def test_three_spends_fit_exactly(limit, spend):
    budget = privacy.Budget(epsilon=limit, neighbours="bounded")
    for step in "abc":
        budget.spend(epsilon=spend, label=step)
    with pytest.raises(privacy.BudgetExceeded):
        budget.spend(epsilon=5e-324)
    assert (budget.spent, budget.remaining) == (bounded(limit), bounded(0))
    assert [label for label, _ in budget.history] == ["a", "b", "c"]


@pytest.mark.parametrize(
    ("epsilon", "delta"),
    [(2, 1e-7), (0.5, 1e-5), (-1, 0), (math.nan, 0), (math.inf, 0), (0.5, -1e-9), (0.5, math.nan), ("1", 0)],
)
def test_a_refused_spend_charges_nothing(epsilon, delta):
    budget = privacy.Budget(epsilon=1, delta=1e-6, neighbours="bounded")
    with pytest.raises(ValueError, match=r"epsilon|delta"):
        budget.spend(epsilon=epsilon, delta=delta)
    assert (budget.remaining, budget.history) == (bounded(1, 1e-6), ())


def test_spent_rounds_up_and_the_remainder_can_be_spent():
    budget = privacy.Budget(epsilon=2, neighbours="bounded")
    budget.spend(epsilon=1)
    budget.spend(epsilon=1e-30)
    assert budget.spent.epsilon > 1 > budget.remaining.epsilon
    budget.charge(budget.remaining)


def test_threads_cannot_overspend():
    budget = privacy.Budget(epsilon=1, neighbours="bounded")

    def attempt(_):
        try:
            budget.spend(epsilon=0.001)
        except privacy.BudgetExceeded:
            return 0
        return 1

    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-6)
    try:
        with ThreadPoolExecutor(8) as pool:
            accepted = sum(pool.map(attempt, range(1500)))
    finally:
        sys.setswitchinterval(interval)
    assert accepted == len(budget.history) == 1000


def test_a_budget_cannot_be_duplicated(monkeypatch):
    budget = privacy.Budget(epsilon=1, neighbours="bounded")
    for duplicate in copy.copy, copy.deepcopy, pickle.dumps:
        with pytest.raises(TypeError, match="copied"):
            duplicate(budget)
    monkeypatch.setattr(os, "getpid", lambda: -1)
    with pytest.raises(ValueError, match="process"):
        budget.spend(epsilon=0.1)


def test_relations_do_not_mix():
    with pytest.raises(ValueError, match="as_bounded"):
        privacy.Budget(epsilon=9, neighbours="bounded").charge(unbounded(1))
    with pytest.raises(ValueError, match="for unbounded"):
        privacy.Budget(epsilon=9, neighbours="unbounded").charge(bounded(1))
    with pytest.raises(ValueError, match="same neighbours"):
        privacy.sequential_composition([bounded(1), unbounded(1)])
    with pytest.raises(ValueError, match="for bounded"):
        noise("gaussian", 1, privacy.global_sensitivity("count", neighbours="unbounded"))


def test_conversion():
    converted = unbounded(math.log(3), 1e-6).as_bounded()
    assert converted.epsilon == pytest.approx(math.log(9))
    assert 4e-6 <= converted.delta < 4.000001e-6
    assert converted.as_bounded() == converted.post_processed() == converted
    assert unbounded(1000, 1e-300).as_bounded() == bounded(2000, 1)
    assert unbounded(math.inf).as_bounded() == bounded(math.inf)


def test_sequential_parallel_and_random_choice():
    costs = [bounded(0.1, 3e-6), bounded(0.2, 1e-6)]
    assert privacy.sequential_composition(costs, repeats=2) == bounded(0.6, 8e-6)
    assert privacy.sequential_composition([bounded(1, 0.6)], repeats=2).delta == 1
    assert privacy.parallel_composition(costs, split="public") == bounded(0.2, 3e-6)
    assert privacy.random_choice(costs, weights=[0.25, 0.75]) == bounded(0.2, 1.5e-6)
    assert privacy.random_choice(costs, weights=[1, 0]) == costs[0]
    moved = privacy.parallel_composition([unbounded(math.log(3), 1e-6), unbounded(2)], split="private")
    assert (moved.epsilon, moved.delta) == (4, pytest.approx(4e-6))


@pytest.mark.parametrize("weights", [[1], [0.5, 0.4], [2, -1]])
def test_bad_weights(weights):
    with pytest.raises(ValueError, match="weights"):
        privacy.random_choice([bounded(1)] * 2, weights=weights)


@pytest.mark.parametrize("costs", [[], [0.1], bounded(1)])
def test_bad_costs(costs):
    with pytest.raises(ValueError, match="costs must"):
        privacy.sequential_composition(costs)


@pytest.mark.parametrize("case", REFERENCE["gaussian_composition"])
@pytest.mark.parametrize("compose", [privacy.gaussian_composition, privacy.tight_composition])
def test_gaussian_reference_values(case, compose):
    step = noise("gaussian", 2 * float(case["sigma"]), 2)
    for steps, repeats in ([step], case["count"]), ([step] * case["count"], 1):
        cost = compose(steps, repeats=repeats, delta=float(case["delta"]))
        assert 0 <= Fraction(cost.epsilon) - Fraction(case["eps"]) < 1e-11


def optimal_delta(epsilon, step, count):
    """The exact delta of ``count`` worst-case pure steps, which are binary randomized responses."""
    truths = np.arange(count + 1)
    masses = stats.binom.pmf(truths, count, 1 / (1 + math.exp(-step)))
    return masses @ -np.expm1(np.minimum(0, epsilon - step * (2 * truths - count)))


@pytest.mark.parametrize(
    ("step", "count", "delta"),
    [(0.1, 100, 1e-5), (math.log(3), 10, 1e-5), (1e-5, 1000, 1e-6), (1, 3000, 1e-9), (0.1, 100, 1e-11)],
)
def test_tight_composition_is_safe_and_near_the_optimum(step, count, delta):
    epsilon = privacy.tight_composition([bounded(step)], repeats=count, delta=delta).epsilon
    assert optimal_delta(epsilon, step, count) <= delta < optimal_delta(epsilon * 0.99, step, count)


@pytest.mark.parametrize(("step", "delta"), [(0.1, 0), (0.1, 1e-16), (0.1, 1e-300), (1000, 1e-5), (0, 1e-5)])
def test_pure_steps_fall_back_on_their_sum(step, delta):
    assert privacy.tight_composition([bounded(step)], repeats=100, delta=delta).epsilon == 100 * step


def test_tight_composition_of_noise_and_mixes():
    # One Laplace run of cost e has delta(epsilon) = 1 - exp((epsilon - e) / 2).
    alone = privacy.tight_composition([noise("laplace", 1.5, 3)], delta=0.1).epsilon
    assert 0 <= alone - (2 + 2 * math.log(0.9)) < 1e-3
    epsilon = privacy.tight_composition([noise("gaussian", 4, 2), bounded(1, 1e-3)], delta=0.01).epsilon
    curve = [privacy.gaussian_delta(epsilon=epsilon + loss, sigma=2, sensitivity=1) for loss in (-1, 1)]
    assert 0.0099 < 1e-3 + 0.999 * np.average(curve, weights=[math.e, 1]) <= 0.01


def test_the_fallback_shares_delta_between_the_steps():
    cost = privacy.tight_composition([noise("gaussian", 1), bounded(1000, 1e-5)], delta=2e-5)
    assert cost.epsilon == pytest.approx(1004.377178096, abs=1e-8)


@pytest.mark.parametrize(("step", "delta"), [(bounded(1, 1e-3), 1e-5), (noise("gaussian", 1), 0)])
def test_an_unreachable_delta_is_refused(step, delta):
    with pytest.raises(ValueError, match="delta must be large enough"):
        privacy.tight_composition([step], delta=delta)


def test_bad_noise():
    with pytest.raises(ValueError, match="scale"):
        noise("gaussian", math.nan)
    with pytest.raises(ValueError, match="tight_composition"):
        privacy.gaussian_composition([noise("laplace", 1)], delta=1e-5)


def test_missing_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "dp_accounting.pld.privacy_loss_distribution", None)
    with pytest.raises(MissingExtraError, match=r"\[accounting\]"):
        privacy.tight_composition([bounded(1)], delta=1e-5)
