"""What a run stores, reuses and leaves alone."""

import gc
import json
import math
import shutil
import tracemalloc
import weakref
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import stabgen
from stabgen import load
from stabgen.sweep import keys, population_cache
from tests.sweep.scenarios import COIN, REFITS, checks_bytes, fits, probe_config

HEADER = (
    "study,population,learner,n,m,epsilon,delta,trials,selector,gamma,beta,gamma_source,"
    "claim,estimate,low,high,bound,verdict,"
    "label,loss,statistic,statement,claim_label,bound_source,loss_bound,covers_removal,se,interval_method,"
    "counterexample,mean_bound,mean_gap"
)


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_a_run_stores_what_simulate_gives(tmp_path):
    learner = {"name": "ridge", "lam": 0.5}
    settings = {"n": 30, "trials": 40, "m": 3, "seed": 5, "selector": "permute_and_flip"}
    config = {"population": "synthetic", "learner": learner, "epsilon": [math.inf, 0.5], **settings}
    checks = stabgen.run(config, tmp_path, report=False)
    manifest = json.loads((tmp_path / "run.json").read_text(), parse_constant=pytest.fail)
    assert (manifest["format"], manifest["versions"]["numpy"]) == (3, np.__version__)
    assert (tmp_path / "checks.csv").read_text().splitlines()[0] == HEADER == ",".join(checks)
    pd.testing.assert_frame_equal(pd.read_csv(tmp_path / "checks.csv", engine="pyarrow"), checks)
    stored = load(tmp_path)
    assert stored.manifest.config["studies"][0]["epsilon"] == [math.inf, 0.5]
    for index, epsilon in enumerate(config["epsilon"]):
        cell = stabgen.simulate("synthetic", learner, epsilon=epsilon, **settings)
        rows = checks[checks.epsilon == epsilon].drop(columns="study").reset_index(drop=True)
        pd.testing.assert_frame_equal(rows, cell.checks, check_exact=True)
        trials = pd.read_parquet(tmp_path / "trials" / f"{manifest['cells'][index]['key']}.parquet")
        assert np.array_equal(trials.true_risk, cell.true_risk.ravel())
        picks = trials[trials.selected].set_index("trial").candidate.reindex(range(40), fill_value=3)
        assert np.array_equal(picks, cell.selected)
        assert np.array_equal(stored.gaps(index), (cell.true_risk - cell.empirical_risk).ravel())
        assert manifest["data_hashes"] == {"synthetic": [cell.plan.population.data_hash]}


def test_other_swept_keys_get_columns_and_names_stay_text(tmp_path):
    studies = [
        {"name": "=1+1", "population": {"name": "bernoulli", "p": [0.1, 0.2]}, "seed": [1, 2]},
        {"name": "../b", "learner": {"name": "memoriser", "gamma": [0.1, {"scale": 2, "power": -1}]}},
    ]
    checks = stabgen.run({**COIN, "studies": studies}, tmp_path, report=False)
    cells = checks[checks.claim == "paper_tail"]
    assert list(checks)[18:21] == ["population.p", "seed", "learner.gamma"]
    assert cells.study.tolist() == ["=1+1"] * 4 + ["../b"] * 2
    assert cells["population.p"].tolist()[:4] == [0.1, 0.1, 0.2, 0.2]
    assert cells.seed.tolist() == [1, 2, 1, 2, 0, 0]
    assert cells["learner.gamma"].dropna().tolist() == ["0.1", "{scale: 2, power: -1}"]
    assert pd.read_csv(tmp_path / "checks.csv").study[0] == "'=1+1"


def test_objects_in_a_mapping(tmp_path):
    from stabgen.estimators import StableRidge

    population = stabgen.FinitePopulation([[0.1], [0.9], [-0.5]], [0.2, 0.7, -0.4])
    config = {**COIN, "population": population, "learner": [StableRidge(alpha=1), StableRidge(alpha=9)]}
    checks = stabgen.run(config, tmp_path, report=False)
    assert checks.gamma.nunique() == checks["learner.class"].nunique() == 2


def test_a_new_axis_value_computes_only_its_cells_and_old_ones_are_kept(tmp_path):
    out = tmp_path / "out"
    before = stabgen.run(probe_config(tmp_path, "{sweep: [0.1, 0.2]}"), out, report=False)
    assert len(fits(tmp_path)) == 120
    stored = contents(out / "trials")
    after = stabgen.run(probe_config(tmp_path, "{sweep: [0.3, 0.2]}"), out, report=False)
    assert len(fits(tmp_path)) == 60 + REFITS
    assert after["learner.params.shift"].unique().tolist() == [0.3, 0.2]
    pd.testing.assert_frame_equal(after[11:], before[11:], check_exact=True)
    assert stored.items() < contents(out / "trials").items()
    assert len(load(out).table()) == 22


def test_cells_that_differ_only_in_the_pick_share_their_fits(tmp_path):
    overrides = ["epsilon=[1,2]", "selector=[exponential,permute_and_flip]", "delta=[0.1,0.2]"]
    checks = stabgen.run(probe_config(tmp_path), tmp_path / "out", overrides=overrides, report=False)
    assert len(fits(tmp_path)) == 60
    assert checks[checks.claim == "paper_tail"].bound.nunique() == 2
    pd.testing.assert_frame_equal(load(tmp_path / "out").table().drop(columns="cell"), checks)


def test_a_claim_that_equals_the_proved_gamma_stays_marked_as_claimed(tmp_path):
    proved = {"name": "memoriser", "gamma": 0.1}
    stabgen.run({**COIN, "learner": [proved, {**proved, "claimed_gamma": 0.1}]}, tmp_path, report=False)
    assert load(tmp_path).table().gamma_source.tolist() == ["proved"] * 11 + ["claimed"] * 11


@pytest.mark.parametrize("change", ["seed", "data", "code", "engine"])
def test_results_of_anything_else_are_never_mixed_in(tmp_path, monkeypatch, change):
    config, out = probe_config(tmp_path), tmp_path / "out"
    checks_bytes(config, out)
    fits(tmp_path)
    if change == "code":
        code = tmp_path / "probe_learner.py"
        code.write_text(code.read_text().replace("values, 1", "values, 0.1"))
    if change == "engine":
        monkeypatch.setattr(keys, "ENGINE_VERSION", keys.ENGINE_VERSION + 1)
    checks_bytes(config, out, overrides={"seed": ["seed=1"], "data": ["population.noise=1"]}.get(change, []))
    assert len(fits(tmp_path)) == 60
    assert len(list((out / "trials").iterdir())) == 2


def test_axes_of_seeds_and_data_share_no_fits(tmp_path):
    config = {**COIN, "seed": [0, 1], "population": {"name": "bernoulli", "p": [0.3, 0.5]}, "n": [50, 60]}
    checks = stabgen.run({**config, "trials": [30, 31]}, tmp_path, report=False)
    assert checks[checks.claim == "paper_second_moment"].estimate.nunique() == 16


def test_each_population_is_built_once_and_only_one_is_held(tmp_path, monkeypatch):
    built, build = [], population_cache.build_population

    def counted(settings):
        gc.collect()
        assert not any(earlier() for earlier in built)
        built.append(weakref.ref(population := build(settings)))
        return population

    population = {"name": "synthetic", "size": [40, 50, 60]}
    ridge = {"name": "ridge", "lam": 1}
    config = {**COIN, "population": population, "learner": ridge, "studies": [{}, {"n": [5, 6]}]}
    monkeypatch.setattr(population_cache, "build_population", counted)
    monkeypatch.setattr(population_cache, "_KEPT_IN_MEMORY_BYTES", 1)
    checks = stabgen.run(config, tmp_path, report=False)
    assert len(built) == 3
    alone = stabgen.simulate({"name": "synthetic", "size": 60}, ridge, n=6, trials=30, m=2)
    assert np.array_equal(checks.estimate[-11:], alone.checks.estimate)


def test_a_failing_cell_is_recorded_while_the_others_finish(tmp_path):
    config, out = probe_config(tmp_path, "{sweep: [0.5, 0]}"), tmp_path / "out"
    (tmp_path / "raise").touch()
    with pytest.raises(RuntimeError, match=r"shift=0.5\): OSError: no luck today") as stopped:
        stabgen.run(config, out, report=False, fail_fast=True)
    assert stopped.value.checks.empty
    assert isinstance(stopped.value.__cause__, OSError)
    assert load(out).unfinished == 1
    with pytest.raises(RuntimeError) as failed:
        stabgen.run(config, out, report=False)
    assert set(failed.value.checks["learner.params.shift"]) == {0}
    assert (load(out).unfinished, load(out).manifest.failures) == (0, failed.value.failures)
    (tmp_path / "raise").unlink()
    assert checks_bytes(config, out) == checks_bytes(config, tmp_path / "fresh")
    assert not load(out).manifest.failures


@pytest.mark.parametrize("name", ["notes.txt", "run.json", "checks.csv"])
def test_another_folder_is_not_written_over(tmp_path, name):
    (tmp_path / name).write_text('{"format": 1}')
    before = contents(tmp_path)
    for out in (tmp_path, tmp_path / name, tmp_path / name / "below"):
        with pytest.raises(ValueError, match="out must be a new or empty folder, or a run directory"):
            stabgen.run(COIN, out)
    assert contents(tmp_path) == before


@pytest.mark.parametrize("name", ["run.json", ".stabgen-run"])
def test_a_newer_format_is_refused(tmp_path, name):
    checks_bytes(COIN, tmp_path)
    (tmp_path / name).write_text('{"program": "stabgen", "format": 4}')
    before = contents(tmp_path)
    for action in (lambda: load(tmp_path), lambda: stabgen.run(COIN, tmp_path)):
        with pytest.raises(ValueError, match=r"run format 4.*upgrade"):
            action()
    assert contents(tmp_path) == before


def test_a_manifest_cannot_name_files_elsewhere(tmp_path):
    shutil.copytree(Path(__file__).with_name("format_2"), tmp_path, dirs_exist_ok=True)  # it has no checksum
    manifest = json.loads((tmp_path / "run.json").read_text())
    manifest["cells"][0]["key"] = "../../other"
    (tmp_path / "run.json").write_text(json.dumps(manifest))
    with pytest.raises(ValueError, match="damaged"):
        load(tmp_path)


def test_a_report_of_other_results_does_not_stay(tmp_path):
    checks_bytes(COIN, tmp_path)
    (tmp_path / "figures").mkdir()
    (tmp_path / "report.html").write_text('<figure id="a_tail">')
    for name in ("a_tail.png", "mine.png"):
        (tmp_path / "figures" / name).touch()
    checks_bytes(COIN, tmp_path)
    assert (tmp_path / "report.html").exists()
    checks_bytes({**COIN, "n": 7}, tmp_path)
    assert not (tmp_path / "report.html").exists()
    assert [path.name for path in (tmp_path / "figures").iterdir()] == ["mine.png"]


def test_the_results_of_another_config_are_kept_once(tmp_path, capsys):
    names, other = ("run.json", "cells.csv", "checks.csv"), {**COIN, "population": "beta"}
    for _ in range(2):
        checks = stabgen.run(COIN, tmp_path, report=False)
    before = [(tmp_path / name).read_bytes() for name in names]
    assert not (tmp_path / "superseded").exists()
    for _ in range(2):
        checks_bytes(other, tmp_path)
    (kept,) = (tmp_path / "superseded").iterdir()
    assert capsys.readouterr().err.count(str(kept)) == 1
    assert [(kept / name).read_bytes() for name in names] == before
    for config in (COIN, other, COIN):
        checks_bytes(config, tmp_path)
    assert len(list((tmp_path / "superseded").iterdir())) == 2
    shutil.rmtree(tmp_path / "trials")
    pd.testing.assert_frame_equal(load(kept).checks, checks)


def test_the_results_of_an_edited_table_are_kept(tmp_path):
    table = tmp_path / "rows.csv"
    config = {**COIN, "population": {"name": "table", "path": table, "target": "y"}, "learner": "sgd"}
    for power in (1, 2):
        table.write_text("x,y\n" + "".join(f"{row**power / 7},{row % 2}\n" for row in range(20)))
        checks_bytes(config, tmp_path / "out")
    (kept,) = (tmp_path / "out" / "superseded").iterdir()
    assert load(kept).cells.gap[0] != load(tmp_path / "out").cells.gap[0]


def test_the_default_folder_is_named_after_the_config(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("mine.yaml").write_text(json.dumps(COIN))
    stabgen.run("mine.yaml", report=False)
    stabgen.run({**COIN, "name": "../a b"}, report=False)
    assert sorted(path.name for path in Path("results/runs").iterdir()) == ["a-b", "mine"]


def test_the_stored_format_1_run_opens(tmp_path):
    """This run is never to be regenerated: users hold directories like it."""
    folder = shutil.copytree(Path(__file__).with_name("format_1"), tmp_path / "run")
    results = load(folder)
    expected = pd.read_csv(folder / "checks.csv", engine="pyarrow")
    pd.testing.assert_frame_equal(results.checks[expected.columns], expected, check_exact=True)
    assert (results.unfinished, len(results.outcomes)) == (0, 3)
    moments = expected[expected.claim == "paper_second_moment"].estimate
    assert [np.mean(results.gaps(cell) ** 2) for cell in range(3)] == pytest.approx(list(moments))
    stored = contents(folder / "trials")
    stabgen.run(results.manifest.config, folder, report=False)
    assert stored.items() <= contents(folder / "trials").items()


def test_the_stored_format_2_run_opens(tmp_path):
    """This run is never to be regenerated: users hold directories like it."""
    folder = shutil.copytree(Path(__file__).with_name("format_2"), tmp_path / "run")
    results = load(folder)
    assert (results.manifest.format, results.unfinished, len(results.outcomes)) == (2, 0, 4)
    for name, table in (("checks.csv", results.checks), ("cells.csv", results.cells)):
        expected = pd.read_csv(folder / name, engine="pyarrow").dropna(axis=1, how="all")
        found = table[expected.columns].replace("", np.nan)
        if name == "checks.csv":  # built-in claims were stored without their wording
            wording = ["statistic", "statement", "claim_label", "bound_source"]
            assert found[wording].notna().all(axis=None)
            found[wording] = found[wording].where(expected[wording].notna())
        pd.testing.assert_frame_equal(found, expected, check_exact=True, check_dtype=False)
    assert [results.gaps(cell).mean() for cell in range(4)] == pytest.approx(list(results.cells.gap))
    assert results.trials(0).loo_risk.mean() == pytest.approx(results.cells.loo_risk[0])
    picked = results.checks[results.checks.claim == "selected_gap"].estimate
    assert list(results.judge(["selected_gap"]).estimate) == pytest.approx(list(picked))
    stored = contents(folder / "trials")
    stabgen.run(results.config, folder, report=False)
    assert stored.items() <= contents(folder / "trials").items()


def test_the_stored_format_3_run_opens(tmp_path):
    """This run is never to be regenerated: users hold directories like it."""
    folder = shutil.copytree(Path(__file__).with_name("format_3"), tmp_path / "run")
    results = load(folder)
    assert (results.manifest.format, results.unfinished, len(results.outcomes)) == (3, 0, 4)
    for name, table in (("checks.csv", results.checks), ("cells.csv", results.cells)):
        expected = pd.read_csv(folder / name, engine="pyarrow").dropna(axis=1, how="all")
        found = table[expected.columns].replace("", np.nan)
        pd.testing.assert_frame_equal(found, expected, check_exact=True, check_dtype=False)
    assert results.checks.query("claim == 'too_good'").counterexample.str.contains("memoriser").all()
    assert results.cells.attained_gamma[0] == pytest.approx(2 / 400, rel=0.01)
    assert results.tail(2).probability.min() < 1e-4
    assert results.trials(3).slope.mean() == pytest.approx(results.cells.slope[3])
    stored = contents(folder / "trials")
    stabgen.run(results.config, folder, report=False)
    assert stored.items() <= contents(folder / "trials").items()
    assert load(folder).cells.gap.tolist() == pytest.approx(results.cells.gap.tolist())


def test_memory_grows_by_at_most_32_bytes_a_dataset(tmp_path):
    def peak(trials):
        tracemalloc.start()
        try:
            # m = 1 is the worst case, and a second cell shows that the first is let go.
            checks_bytes({**COIN, "m": 1, "trials": trials, "n": [10, 11]}, tmp_path)
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    checks_bytes(COIN, tmp_path)
    for _ in ("fitted and written", "read back"):
        assert peak(2**20) < 32 * 2**20 + 8e6
