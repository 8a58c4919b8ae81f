import math
import runpy
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from stabgen import privacy

UNIT = {"epsilon": 1, "sensitivity": 1}
TIED, MIXED = np.zeros(10), np.r_[-1, np.ones(9)]
CALM, TOUCHY = [0, 0, 0, 0, 10], [0, 0, 0, 10, 10]


def audit(mechanism, data, neighbour, *, claimed_delta=0, **settings):
    def run(given, rng, size):
        return mechanism(given, **settings, rng=rng, size=size)

    return privacy.audit_epsilon(
        run, data, neighbour, epsilon=1, delta=claimed_delta, trials=60_000, batched=True, rng=0
    )


@pytest.mark.parametrize(
    ("mechanism", "data", "neighbour", "settings", "at_least"),
    [
        (privacy.laplace, 0, 1, UNIT, 0.9),
        (privacy.laplace, [1, 0, 4], [0, 1, 4], {"epsilon": 1, "sensitivity": 2}, 0.8),
        (privacy.gaussian, 0, 1, {**UNIT, "delta": 0.01, "claimed_delta": 0.01}, 0.7),
        (privacy.exponential, TIED, MIXED, UNIT, 0.75),
        (privacy.exponential, TIED, MIXED.clip(0), {**UNIT, "monotone": True}, 0.75),
        (privacy.permute_and_flip, TIED, MIXED, UNIT, 0.8),
        (privacy.randomized_response, "a", "b", {"epsilon": 1, "categories": ["a", "b", "c"]}, 0.9),
        (privacy.smooth_median, CALM, TOUCHY, {"epsilon": 1, "bounds": (0, 10)}, 0.05),
        (privacy.smooth_median, [0, 0, 9], [0, 9, 9], {"epsilon": 1, "bounds": (0, 9), "delta": 1e-4}, 0.4),
    ],
)
def test_our_mechanisms_are_not_refuted(mechanism, data, neighbour, settings, at_least):
    result = audit(mechanism, data, neighbour, **settings)
    assert not result.refuted
    assert result.measured_lower_bound > at_least


def local_median(data, *, rng, size):
    local = privacy.median_local_sensitivity(data, bounds=(0, 10))
    return privacy.laplace(sorted(data)[2], epsilon=1, sensitivity=local, rng=rng, size=size)


@pytest.mark.parametrize(
    ("mechanism", "pair", "settings", "truth"),
    [
        (privacy.laplace, (0, 1), {"epsilon": 1, "sensitivity": 0.5}, 2),
        (privacy.laplace, ([1, 0], [0, 1]), UNIT, 2),
        (local_median, (CALM, TOUCHY), {}, math.inf),
        (privacy.exponential, (TIED, MIXED), {**UNIT, "monotone": True}, 1.9096),
    ],
)
@pytest.mark.parametrize("order", [1, -1])
def test_broken_mechanisms_are_refuted(mechanism, pair, settings, truth, order):
    result = audit(mechanism, *pair[::order], **settings)
    assert result.refuted
    assert 1.5 < result.measured_lower_bound <= truth
    assert "is refuted" in str(result)


@pytest.mark.parametrize(
    "leak",
    [
        lambda bit, rng: {"secret": bit},
        lambda bit, rng: [0] * (1 + bit),
        lambda bit, rng: math.nan if bit else rng.random(),
        lambda bit, rng: [rng.random(), math.inf if bit else -1e308],
        lambda bit, rng: 2 * rng.integers(20) + bit,
        lambda bit, rng: rng.normal(size=2) * (1 + 50 * bit),
    ],
)
def test_any_kind_of_output_can_be_audited(leak):
    assert privacy.audit_epsilon(leak, 0, 1, epsilon=2, trials=2000, rng=0).refuted


@pytest.mark.parametrize("delta", [0, 0.5])
def test_the_bound_is_clopper_and_pearsons(delta):
    result = privacy.audit_epsilon(
        lambda bit, rng: bit, 0, 1, epsilon=1, delta=delta, trials=400, confidence=0.9
    )
    certain = 0.05 ** (1 / 300)
    assert (sorted(result.hits), result.runs) == ([0, 300], 300)
    assert result.measured_lower_bound == pytest.approx(math.log((certain - delta) / (1 - certain)))


def test_the_search_does_not_raise_the_false_alarm_rate():
    def blind(_, rng, size):
        return rng.random(size)

    settings = {"epsilon": 0, "trials": 400, "confidence": 0.8, "batched": True}
    assert sum(privacy.audit_epsilon(blind, 0, 1, **settings, rng=seed).refuted for seed in range(60)) <= 12


@pytest.mark.parametrize(
    ("name", "value"),
    [("trials", 10**9), ("epsilon", -1), ("confidence", 1), ("mechanism", None), ("batched", True)],
)
def test_bad_audit(name, value):
    with pytest.raises(ValueError, match=name):
        privacy.audit_epsilon(
            **{"mechanism": lambda *_: 0, "data": 0, "neighbour": 1, "epsilon": 1, name: value}
        )


def with_laplace(scale):
    return lambda sums, rng: sums + rng.laplace(scale=scale, size=sums.shape)


def test_differencing():
    secrets = np.random.default_rng(1).random(5000) < 0.5
    assert privacy.differencing_attack(secrets[:50], with_laplace(0)).accuracy == 1
    # The difference of two Laplace(b) noises exceeds t with probability (2 + t / b) exp(-t / b) / 4.
    accuracy = privacy.differencing_attack(secrets, with_laplace(1), rng=0).accuracy
    assert accuracy == pytest.approx(1 - 2.5 * math.exp(-0.5) / 4, abs=0.02)
    assert accuracy < privacy.guessing_bound(epsilon=1)
    assert privacy.guessing_bound(epsilon=math.log(3), delta=0.2) == pytest.approx(0.8)
    assert privacy.guessing_bound(epsilon=1000) == 1


@pytest.mark.parametrize(("scale", "low", "high"), [(0, 1, 1), (1, 0.97, 1), (256, 0.45, 0.56)])
def test_reconstruction(scale, low, high):
    rng = np.random.default_rng(0)
    runs = [
        privacy.reconstruction_attack(secrets, with_laplace(scale), queries=256, rng=rng)
        for secrets in rng.integers(0, 2, (20, 64))
    ]
    assert low <= np.mean([run.accuracy for run in runs]) <= high


@pytest.mark.parametrize(
    ("name", "value"),
    [("secrets", [0, 2]), ("secrets", []), ("queries", 10**9), ("mechanism", lambda *_: 0), ("mechanism", 3)],
)
def test_bad_attack(name, value):
    with pytest.raises(ValueError, match=name):
        privacy.reconstruction_attack(
            **{"secrets": [0, 1], "mechanism": with_laplace(1), "queries": 4, name: value}
        )


def test_the_experiment_writes_its_table_and_figures(tmp_path):
    experiment = runpy.run_path(str(Path(__file__).parents[2] / "experiments" / "privacy.py"))
    experiment["main"]([str(tmp_path), "--trials", "200"])
    figures = {f"{name}.{kind}" for name in ("attacks", "accuracy") for kind in ("png", "pdf")}
    assert {path.name for path in tmp_path.iterdir()} == {"privacy.csv", *figures}
    table = pd.read_csv(tmp_path / "privacy.csv").query("panel == 'count' and series == 'Laplace'")
    assert np.median(table["value"] * table["epsilon"]) == pytest.approx(1, abs=0.15)
