import inspect
import math
import subprocess
import sys
from fractions import Fraction

import numpy as np
import pytest
from scipy import stats

from stabgen import privacy
from stabgen.extras import MissingExtraError
from stabgen.privacy import opendp_measurements, release
from tests.privacy.laws import follows, has_law

UNIT = {"epsilon": 1, "sensitivity": 1}
CALLS = {
    release.laplace: UNIT,
    release.gaussian: {**UNIT, "delta": 1e-5},
    release.exponential: UNIT,
    release.permute_and_flip: UNIT,
    release.randomized_response: {"epsilon": 1},
}
every_mechanism = pytest.mark.parametrize("mechanism", CALLS)
selectors = pytest.mark.parametrize("select", [release.exponential, release.permute_and_flip])


@pytest.fixture
def budget():
    return privacy.Budget(epsilon=1.5, delta=1e-4, neighbours="bounded")


@pytest.mark.parametrize("monotone", [False, True])
@pytest.mark.parametrize("name", ["exponential", "permute_and_flip"])
def test_selectors_sample_the_simulated_law(name, monotone):
    # On these scores the two selectors are far apart: the leader wins 0.63 and 0.75 of the time.
    scores, settings = [0.0] * 12 + [6.0], {"epsilon": 0.5 if monotone else 1, "sensitivity": 1}
    picks = [getattr(release, name)(scores, **settings, monotone=monotone) // 12 for _ in range(1000)]
    leader = getattr(privacy, f"{name}_probabilities")(scores, **settings, monotone=monotone)[-1]
    assert has_law(picks, [1 - leader, leader])


@pytest.mark.parametrize(("gumbel", "worse"), [(True, 0.268941), (False, 0.183940)])
def test_the_measure_chooses_the_distribution(gumbel, worse):
    select = opendp_measurements.selector(Fraction(2), 1.0, monotone=False, gumbel=gumbel)
    assert has_law([select(np.array([0.0, 1.0])) for _ in range(3000)], [worse, 1 - worse])


def test_noise_samples_the_simulated_law():
    values = np.full((2, 3000), 5, dtype=np.float32)
    values.flags.writeable = False
    noisy = release.laplace(values, epsilon=0.5, sensitivity=3)
    assert noisy.shape == values.shape
    assert follows(noisy, stats.laplace(5, 6))
    assert follows(release.gaussian(values, epsilon=1, delta=1e-5, sensitivity=2), stats.norm(5, 2 * 4.0452))


def test_gaussian_draws_at_the_sigma_that_opendp_certifies():
    assert release.gaussian_sigma(epsilon=1, delta=1e-5, sensitivity=1) == pytest.approx(4.04513, abs=1e-5)
    # At epsilon = 0 this is 1.5 times the analytic sigma, so a sample tells the two apart.
    settings = {"epsilon": 0, "delta": 0.01, "sensitivity": 1}
    assert follows(
        release.gaussian(np.zeros(3000), **settings), stats.norm(0, release.gaussian_sigma(**settings))
    )


@pytest.mark.parametrize(("epsilon", "law"), [(0, [1 / 3] * 3), (math.log(3), [0.2, 0.6, 0.2])])
def test_randomized_response_samples_the_simulated_law(epsilon, law):
    reports = release.randomized_response(["b"] * 2000, epsilon=epsilon, categories=["a", "b", "c"])
    assert has_law(["abc".index(report) for report in reports], law)


def test_opendp_confirms_every_calibration():
    for hundredths in range(1, 101):
        epsilon = Fraction(hundredths, 100)
        costs = [
            opendp_measurements.laplace(1 / float(epsilon), epsilon, 1.0).map(1.0),
            opendp_measurements.selector(epsilon, 0.1, monotone=False, gumbel=False).map(0.1),
            opendp_measurements.responder(epsilon, 3).map(1),
        ]
        assert all(0 <= epsilon - Fraction(cost) < 1e-14 for cost in costs)


@pytest.mark.parametrize("mechanism", [release.laplace, release.gaussian, release.randomized_response])
def test_the_audit_does_not_refute_a_release(mechanism):
    def run(value, _, size):
        return mechanism(np.full(size, value), **CALLS[mechanism])

    delta = CALLS[mechanism].get("delta", 0)
    settings = {"trials": 1500, "confidence": 1 - 1e-9, "batched": True}
    assert not privacy.audit_epsilon(run, 0, 1, epsilon=1, delta=delta, **settings).refuted


@selectors
def test_the_audit_does_not_refute_a_released_pick(select):
    def run(scores, _):
        return select(scores, **UNIT)

    assert not privacy.audit_epsilon(run, [0, 1], [1, 0], epsilon=1, trials=300, confidence=1 - 1e-9).refuted


@selectors
@pytest.mark.parametrize(
    ("scores", "epsilon", "sensitivity", "possible"),
    [
        ([1e308, -1e308, 1e308], 1, 1, {0, 2}),
        ([7, 7], 1000, 1, {0, 1}),
        ([0, 1], 1000, 1, {1}),
        ([0, 1e9], 0, 1, {0, 1}),
        ([0, 1e9], 0, 0, {0, 1}),
        ([1, 2, 2], 1, 0, {1, 2}),
    ],
)
def test_extreme_selection(select, scores, epsilon, sensitivity, possible):
    assert {select(scores, epsilon=epsilon, sensitivity=sensitivity) for _ in range(40)} == possible


def test_extreme_noise():
    assert release.laplace(1.5, epsilon=0, sensitivity=0) == 1.5
    assert release.gaussian(1.5, epsilon=1, delta=1e-5, sensitivity=0) == 1.5
    assert release.laplace(1e308, epsilon=1000, sensitivity=1) == 1e308
    assert abs(release.gaussian(0, epsilon=1000, delta=1e-300, sensitivity=1)) < 1
    assert release.randomized_response(True, epsilon=36) == 1


@every_mechanism
def test_the_budget_is_charged_and_enforced(mechanism, budget):
    mechanism([0, 1], **CALLS[mechanism], budget=budget)
    with pytest.raises(privacy.BudgetExceeded):
        mechanism([0, 1], **CALLS[mechanism], budget=budget)
    cost = privacy.Cost(epsilon=1, delta=CALLS[mechanism].get("delta", 0), neighbours="bounded")
    assert budget.history == ((mechanism.__name__, cost),)


@every_mechanism
def test_the_charge_comes_before_the_draw(mechanism, budget, monkeypatch):
    from opendp.mod import Measurement

    def fail(*_):
        raise RuntimeError("interrupted")

    monkeypatch.setattr(Measurement, "__call__", fail)
    with pytest.raises(RuntimeError, match="interrupted"):
        mechanism([0, 1], **CALLS[mechanism], budget=budget)
    assert budget.spent.epsilon == 1


@every_mechanism
def test_bad_input_charges_nothing_and_quotes_no_data(mechanism, budget):
    for epsilon in math.inf, math.nan, -1:
        with pytest.raises(ValueError, match="epsilon"):
            mechanism([0, 1], **{**CALLS[mechanism], "epsilon": epsilon}, budget=budget)
    for data in [0, math.nan], [31337, None]:
        with pytest.raises(ValueError, match="must") as refusal:
            mechanism(data, **CALLS[mechanism], budget=budget)
        assert "31337" not in f"{refusal.value} {refusal.value.__context__}"
    with pytest.raises(ValueError, match="budget"):
        mechanism([0, 1], **CALLS[mechanism], budget=1.0)
    assert budget.history == ()


def test_other_refusals_charge_nothing(budget):
    local = privacy.median_local_sensitivity([1, 2, 3], bounds=(0, 10))
    added = privacy.global_sensitivity("count", neighbours="unbounded")
    in_l2 = privacy.global_sensitivity("histogram", neighbours="bounded", norm="l2")
    for mechanism, data, settings, message in [
        (release.laplace, 0, {"epsilon": 0, "sensitivity": 1}, "epsilon"),
        (release.laplace, 0, {"epsilon": 1, "sensitivity": local}, "global"),
        (release.laplace, 0, {"epsilon": 1, "sensitivity": added}, "as_bounded"),
        (release.laplace, 0, {"epsilon": 1, "sensitivity": in_l2}, "L1"),
        (release.exponential, [], UNIT, "at least one"),
        (release.exponential, [[0, 1]], UNIT, "shape"),
        (release.exponential, [0], {"epsilon": 1e-9, "sensitivity": 1e308}, "too extreme"),
        (release.gaussian, 0, {"epsilon": 0, "delta": 1e-300, "sensitivity": 1}, "too extreme"),
        (release.randomized_response, 0, {"epsilon": 37}, "round to 1"),
    ]:
        with pytest.raises(ValueError, match=message):
            mechanism(data, **settings, budget=budget)
    assert budget.history == ()
    with pytest.raises(ValueError, match="how many records"):
        release.randomized_response(0, epsilon=1, budget=privacy.Budget(epsilon=1, neighbours="unbounded"))


@every_mechanism
@pytest.mark.parametrize("changes", [{}, {"sensitivity": 0}])
def test_no_seed_and_no_fallback(mechanism, changes, budget, monkeypatch):
    assert not {"rng", "seed"} & set(inspect.signature(mechanism).parameters)
    monkeypatch.setitem(sys.modules, "opendp.measurements", None)
    settings = {name: changes.get(name, value) for name, value in CALLS[mechanism].items()}
    with pytest.raises(MissingExtraError, match=r"\[release\]"):
        mechanism([0, 1], **settings, budget=budget)
    assert budget.history == ()


def test_opendp_is_imported_by_the_first_release_only():
    script = (
        "import sys; from stabgen import privacy; import stabgen.privacy.release\n"
        "heavy = {'opendp', 'dp_accounting', 'scipy', 'sklearn', 'pandas'}\n"
        "print(sorted(heavy & set(sys.modules)))\n"
        "privacy.release.exponential([0, 1], epsilon=1, sensitivity=1)\n"
        "print('opendp' in sys.modules, 'sklearn' in sys.modules)"
    )
    printed = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True)
    assert printed.stdout.splitlines() == ["[]", "True False"]
