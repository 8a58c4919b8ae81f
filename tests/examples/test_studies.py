"""The gallery's two whole studies show what their text says."""

import runpy
from pathlib import Path

import pytest
from matplotlib import pyplot


@pytest.fixture
def run_of(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    yield lambda name: runpy.run_path(str(Path(__file__).parents[2] / "examples" / f"{name}.py"))["run"]
    pyplot.close("all")


def test_both_bounds_hold_and_the_mean_gap_falls_faster_than_they_do(run_of, capsys):
    run = run_of("norm_bound")
    assert set(run.checks.query("claim in ['norm_bound', 'tightest_tail'] and n > 30").verdict) == {"holds"}
    rates = run.rate(["norm_bound", "gap"]).set_index("quantity")
    assert rates.exponent["norm_bound"] == pytest.approx(-0.5, abs=0.01)
    assert abs(rates.exponent["gap"] + 1) < 3 * rates.exponent_se["gap"] < 0.45
    assert "depends on the data (claimed)" in capsys.readouterr().out
    assert b"/CIDFontType2" in Path("norm_bound.pdf").read_bytes()


def test_the_interval_covers_for_the_stable_learner_alone(run_of):
    run = run_of("cv_coverage")
    stable, unstable = run.with_bounds().query("n == 200").itertuples()
    assert stable.cv_estimate_low < 0.05 < stable.cv_estimate < 0.1
    assert unstable.cv_estimate_low > 0.1
    assert run.rate("hypothesis_stability").exponent.tolist() == pytest.approx([-1, -0.5], abs=0.1)
