"""Running one study of a config, while the others keep their results."""

import json
import shutil
from pathlib import Path

import pandas as pd
import pytest
from sklearn.linear_model import Ridge

import stabgen
from tests.sweep.scenarios import COIN, fits, probe_config

CONFIG = {
    **COIN,
    "studies": [
        {"name": "sizes", "population": {"name": "bernoulli", "p": 0.3}, "n": [50, 100]},
        {"name": "coins", "population": {"name": "bernoulli", "p": [0.1, 0.2]}},
        {"name": "seeds", "seed": [1, 2]},
    ],
}


def run(config, out, study=None, **options):
    stabgen.run(config, out, study=study, report=False, **options)
    return stabgen.load(out)


def test_studies_that_run_in_any_order_give_the_tables_of_a_whole_run(tmp_path):
    whole = run(CONFIG, tmp_path / "whole")
    assert run(CONFIG, tmp_path / "parts", "seeds").cells.study.tolist() == ["seeds"] * 2
    for study in ("sizes", "coins"):
        parts = run(CONFIG, tmp_path / "parts", study)
    assert parts.manifest == whole.manifest
    for name in ("cells.csv", "checks.csv"):
        assert (parts.path / name).read_bytes() == (whole.path / name).read_bytes()


def test_overrides_and_edits_leave_the_other_studies_as_they_were_run(tmp_path):
    before = run(CONFIG, tmp_path)
    sizes, coins, _ = CONFIG["studies"]
    edited = {**COIN, "studies": [{**sizes, "learner": {"name": "import", "class": "gone.Model"}}, coins]}
    after = run(edited, tmp_path, "coins", overrides=["trials=40"])
    assert after.cells.trials.tolist() == [30, 30, 40, 40]
    pd.testing.assert_frame_equal(after.cells[:2], before.cells[:2].drop(columns="seed"))
    assert after.config["studies"][0] == before.config["studies"][0]


def test_a_study_of_objects_is_kept(tmp_path):
    own = {"name": "own", "population": "synthetic", "learner": [Ridge(alpha=1), Ridge(alpha=2)]}
    config = {**COIN, "n": 20, "m": 1, "studies": [own, CONFIG["studies"][1]]}
    before = run(config, tmp_path, "own").cells
    after = run(config, tmp_path, "coins").cells
    pd.testing.assert_frame_equal(after[before.columns][:2], before, check_dtype=False)


def test_the_studies_of_an_earlier_release_are_kept(tmp_path):
    old = stabgen.load(shutil.copytree(Path(__file__).with_name("format_2"), tmp_path / "run"))
    config = {"studies": [*old.config["studies"], {**COIN, "name": "new"}]}
    new = run(config, old.path, "new")
    assert new.cells.gap.tolist()[:-1] == old.cells.gap.tolist()
    assert (new.cells.interval_method[:-1] == old.cells.interval_method).all()
    assert new.manifest.versions["stabgen of earlier trials"] == old.manifest.versions["stabgen"]


def test_results_do_not_outlive_the_trials_that_they_shared(tmp_path, monkeypatch):
    config = probe_config(tmp_path)
    code = tmp_path / "probe_learner.py"
    code.write_text(code.read_text().replace("+ self.shift", "+ float(os.environ['SHIFT'])"))
    config.write_text(config.read_text() + "studies: [{name: a}, {name: b, delta: 0.1}]")
    monkeypatch.setenv("SHIFT", "0")
    run(config, tmp_path / "out")
    assert run(config, tmp_path / "out", "a").unfinished == 0
    monkeypatch.setenv("SHIFT", "0.5")
    after = run(config, tmp_path / "out", "a")
    assert (after.cells.study.tolist(), after.unfinished) == (["a"], 1)


def test_another_study_is_not_refitted_and_its_failure_is_not_this_run_s(tmp_path):
    config = probe_config(tmp_path, "{sweep: [1, 0]}")
    config.write_text(config.read_text() + f"studies: [{{name: own}}, {json.dumps(COIN | {'name': 'coin'})}]")
    (tmp_path / "raise").touch()
    with pytest.raises(stabgen.CellsFailedError):
        run(config, tmp_path / "out", "own")
    fits(tmp_path)
    after = run(config, tmp_path / "out", "coin")
    assert (after.cells.study.tolist(), len(after.failures), fits(tmp_path)) == (["own", "coin"], 1, [])
