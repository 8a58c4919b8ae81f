"""Every value of reference.json, which was computed separately at 40 digits."""

import json
from pathlib import Path

import pytest

from stabgen import bounds

REFERENCE = json.loads(Path(__file__).with_name("reference.json").read_text())


def close(value, rel=1e-9):
    return pytest.approx(value, rel=rel, abs=0)


@pytest.fixture(params=REFERENCE["stability"], ids=lambda row: f"{row['n']}-{row['gamma']}-{row['delta']}")
def row(request):
    return request.param


@pytest.fixture
def point(row):
    return {name: row[name] for name in ("n", "gamma", "delta")}


def test_tails(row, point):
    for name, value in {**row["one_sided"], **row["two_sided"], "tightest": row["tightest"]}.items():
        assert getattr(bounds, name)(**point) == close(value), name
    assert bounds.tightest_tail(**point) == close(row["tightest"])


def test_second_moments(row):
    for name, value in row["second_moment"].items():
        assert getattr(bounds, name)(n=row["n"], gamma=row["gamma"]) == close(value), name


def test_risks(row, point):
    for name, rel in (("risk", 1e-5), ("tilt_risk", 1e-5), ("tilt_risk_grid", 1e-9)):
        for empirical_risk, value in row[name].items():
            found = getattr(bounds, name)(empirical_risk=float(empirical_risk), **point)
            assert found == close(value, rel), name


@pytest.mark.parametrize("case", REFERENCE["holdout"])
def test_holdout(case):
    sample = {"n": case["n"], "delta": case["delta"]}
    mean = case["errors"] / case["n"]
    assert bounds.hoeffding(empirical_risk=mean, **sample) == close(case["hoeffding"])
    assert bounds.kl(empirical_risk=mean, **sample) == close(case["kl"])
    assert bounds.clopper_pearson(errors=case["errors"], **sample) == close(case["clopper_pearson"])


@pytest.mark.parametrize("case", REFERENCE["pure_dp"])
def test_pure_dp(case):
    given = {"n": case["n"], "epsilon": case["eps"], "delta": case["delta"]}
    assert bounds.dp_gap(**given) == close(case["dp_gap"])
    assert bounds.dp_risk(empirical_risk=case["empirical_risk"], **given) == close(case["dp_risk"])


def test_lower_bounds(row, point):
    for name, value in row["lower_bounds"].items():
        assert getattr(bounds, name)(**point) == close(value), name
