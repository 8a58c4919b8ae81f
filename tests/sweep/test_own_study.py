"""One file of a user's code, outside the package, from Python and from YAML on every backend."""

import math
import shutil
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import stabgen
from stabgen.sweep.config import load_config
from tests.sweep.scenarios import COIN, REFITS, checks_bytes, fits, probe_config

STUDY = """
from dataclasses import dataclass

import numpy as np

import stabgen


def draw(n, rng, noise=1.0):
    X = rng.normal(size=(n, 2))
    return X, 3 * X[:, 0] + noise * rng.normal(size=n)


class LeastSquares:
    def fit(self, X, y):
        self.coef_ = np.linalg.lstsq(X, y)[0]

    def predict(self, X):
        return X @ self.coef_


@dataclass(frozen=True, kw_only=True)
class Shrunk(stabgen.Learner):
    weight: float

    def fit(self, X, y):
        return self.weight * np.tanh(y).mean()

    def losses(self, model, X, y):
        return np.abs(np.tanh(y) - model) / 2

    def proved_stability(self, n):
        return stabgen.Stability.remove_one(self.weight / n, loss="half the distance")


def capped(y_true, y_pred):
    return np.minimum(np.abs(y_true - y_pred), 4)


def my_tail(*, n, delta):
    return 4 * np.sqrt(np.log(1 / delta) / n)


def greedy(scores):
    return scores.argmax()


spread = stabgen.Claim("spread", "second_moment", lambda n: 16 / n)
"""
CONFIG = """
population: {name: import, sample: my_study.draw, params: {noise: 0.5}, test_size: 300}
learner:
  - {name: import, class: my_study.LeastSquares, label: "OLS & co", loss: my_study.capped, loss_bound: 4}
  - {name: my_study.Shrunk, weight: {scale: 2, power: -0.5}}
n: [10, 40]
trials: 30
m: 2
selector: my_study.greedy
bounds: [bousquet_elisseeff, my_study.my_tail, my_study.spread]
measure: stability
"""


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    """The folder of the study, which holds its serial run."""
    folder = tmp_path_factory.mktemp("study")
    (folder / "my_study.py").write_text(STUDY)
    (folder / "mine.yaml").write_text(CONFIG)
    stabgen.run(folder / "mine.yaml", folder / "serial", report=False)
    return folder


def tables(folder):
    return [(folder / name).read_bytes() for name in ("cells.csv", "checks.csv")]


@pytest.mark.parametrize("backend", ["processes", "dask"])
def test_every_backend_gives_the_same_bits_and_resumes(study, backend, capsys):
    out, files = study / backend, []
    for _ in ("fresh", "resumed"):
        stabgen.run(study / "mine.yaml", out, n_jobs=2, backend=backend, report=False)
        assert tables(out) == tables(study / "serial")
        files.append({path: path.stat().st_mtime_ns for path in out.glob("trials/*")})
    assert files[0] == files[1]
    assert capsys.readouterr().err == ""


@pytest.mark.parametrize("backend", ["auto", "processes"])
def test_python_gives_what_the_config_gives(study, backend):
    mine = {"__name__": "__main__"}
    exec(STUDY, mine)
    population = stabgen.SampledPopulation(mine["draw"], 300, params={"noise": 0.5})
    bounds = ["bousquet_elisseeff", mine["my_tail"], mine["spread"]]
    shared = {
        "n": 40,
        "trials": 30,
        "m": 2,
        "selector": mine["greedy"],
        "bounds": bounds,
        "measure": "stability",
    }
    scoring = {"label": "OLS & co", "loss": mine["capped"], "loss_bound": 4}
    run = stabgen.load(study / "serial")
    for index, learner, options in (
        (1, mine["LeastSquares"](), scoring),
        (3, mine["Shrunk"](weight=2 * 40**-0.5), {}),
    ):
        cell = stabgen.simulate(population, learner, **shared, **options, n_jobs=2, backend=backend)
        assert np.array_equal(run.trials(index).true_risk, cell.true_risk.ravel())
        stored, summary = run.cells.iloc[index].drop("study"), cell.summary.drop("study")
        pd.testing.assert_series_equal(stored, summary, check_names=False, check_exact=True)


def test_the_tables_of_a_study(study):
    run = stabgen.load(study / "serial")
    assert " ".join(run.cells.columns[:13]) == (
        "study label population learner loss n trials m gamma gamma_source "
        "empirical_risk empirical_risk_low empirical_risk_high"
    )
    assert run.cells.label.tolist() == ["OLS & co"] * 2 + ["Shrunk"] * 2
    assert run.cells.gamma.tolist() == pytest.approx(
        [math.nan] * 2 + [2 * 10**-1.5, 2 * 40**-1.5], nan_ok=True
    )
    assert run.cells.parameter_distance.isna().tolist() == [False, False, True, True]
    assert run.checks[run.checks.label == "OLS & co"].claim.tolist() == ["my_tail", "spread"] * 2
    assert len(run.checks) == 2 * 2 + 2 * 15
    stored = pd.read_csv(study / "serial" / "cells.csv", engine="pyarrow")
    pd.testing.assert_frame_equal(stored.drop(columns="note"), run.cells.drop(columns="note"))
    assert "OLS &amp; co" in run._repr_html_()
    with pytest.raises(ValueError, match="index must be a whole number from 0 to 3"):
        run.trials(4)


def test_loading_and_judging_run_none_of_the_configs_code(study, tmp_path, monkeypatch):
    folder = shutil.copytree(study / "serial", tmp_path / "run")
    (tmp_path / "my_study.py").write_text("raise SystemExit")
    monkeypatch.chdir(tmp_path)

    def my_tail(*, n, delta):
        return 4 * np.sqrt(np.log(1 / delta) / n)

    run = stabgen.load(folder)
    again = run.judge(bounds=[my_tail, "selected_gap"])
    stored = run.checks[run.checks.claim.isin(["my_tail", "selected_gap"])]
    order = ["label", "n", "claim"]
    pd.testing.assert_frame_equal(*(each.sort_values(order, ignore_index=True) for each in (again, stored)))


def test_learner_objects_are_told_apart(tmp_path):
    from stabgen.learners.ridge import Ridge

    stabgen.run({**COIN, "learner": [Ridge(lam=1), Ridge(lam=2)]}, tmp_path, report=False)
    assert stabgen.load(tmp_path).cells["learner.lam"].tolist() == [1, 2]


def test_swept_settings_of_the_pick_get_columns(tmp_path):
    stabgen.run({**COIN, "epsilon": [1, "auto"]}, tmp_path, report=False)
    assert stabgen.load(tmp_path).cells.epsilon.tolist() == pytest.approx([1, math.nan], nan_ok=True)


@pytest.mark.parametrize(("trials", "new_fits"), [(35, 70 - 60), (34, 68 - 60), (31, 62 - 60)])
def test_more_trials_reuse_the_stored_ones(tmp_path, trials, new_fits):
    config, more = probe_config(tmp_path), {"overrides": [f"trials={trials}"]}
    expected = checks_bytes(config, tmp_path / "fresh", **more)
    checks_bytes(config, tmp_path / "out")
    fits(tmp_path)
    assert checks_bytes(config, tmp_path / "out", **more) == expected
    assert len(fits(tmp_path)) == new_fits + REFITS


def test_more_trials_of_a_batched_learner_end_with_the_bits_of_a_fresh_run(tmp_path):
    config = {"population": "breast_cancer", "learner": {"name": "logistic", "lam": 0.01}, "n": 2000, "m": 3}
    for out, trials in (("fresh", 200), ("out", 100), ("out", 200)):
        stabgen.run({**config, "trials": trials}, tmp_path / out, report=False)
    assert tables(tmp_path / "out") == tables(tmp_path / "fresh")


def test_format_1_loads_with_what_its_trials_give(tmp_path):
    folder = shutil.copytree(Path(__file__).with_name("format_1"), tmp_path / "run")
    old = stabgen.load(folder)
    assert old.cells[["label", "loss", "n"]].to_numpy().tolist() == [
        *(["mean", "squared", 1000], ["mean", "squared", 1000], ["memoriser", "memoriser loss", 100])
    ]
    moments = old.checks[old.checks.claim == "paper_second_moment"]
    assert old.cells.squared_gap.tolist() == moments.estimate.tolist()
    assert (
        old.judge(["selected_gap"]).estimate.tolist()
        == old.checks.query("claim == 'selected_gap'").estimate.tolist()
    )
    stabgen.run(old.config, folder, report=False)
    new = stabgen.load(folder)
    assert (new.manifest.format, len(list(folder.glob("trials/*")))) == (3, 3)
    # Only the intervals differ, since format 1 goes with Student's.
    same = "^(?!.*_low$|.*_high$|interval_method)"
    pd.testing.assert_frame_equal(new.cells.filter(regex=same), old.cells.filter(regex=same))


def test_an_override_leaves_the_other_settings_of_a_users_learner():
    @dataclass(frozen=True, kw_only=True)
    class Elastic(stabgen.Learner):
        lam: float = 1
        alpha: float = 0.5

    config = {**COIN, "learner": {"name": Elastic, "lam": 2, "alpha": 0.9}}
    assert load_config(config, ["learner.lam=3"]).document["studies"][0]["learner"]["alpha"] == 0.9
