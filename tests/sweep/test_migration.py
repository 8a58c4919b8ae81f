"""Run directories of formats 1 and 2 resume. The stored ones are never to be regenerated."""

import itertools
import json
import os
import shutil
from pathlib import Path

import pandas as pd
import pytest

import stabgen
from stabgen.running import dry_run
from stabgen.sweep.checkpoints import Checkpoints
from stabgen.sweep.trial_files import read_groups, write_groups


def copied(name, folder):
    return shutil.copytree(Path(__file__).with_name(name), folder)


def rewrite_headers(folder, edit):
    """As if the release had stored them so."""
    for path in folder.glob("trials/*"):
        ((header, group),) = read_groups(path)
        edit(header["identity"])
        write_groups(path, header, [group])


@pytest.fixture
def fitted(monkeypatch):
    """The learner of each result that is fitted to be stored."""
    learners, add = [], Checkpoints.add
    monkeypatch.setattr(
        Checkpoints, "add", lambda it, *x: (learners.append(it.plan.info.learner), add(it, *x))
    )
    return learners


@pytest.mark.parametrize("name", ["format_1", "format_2"])
def test_an_old_run_resumes_without_fitting(tmp_path, fitted, name):
    folder = copied(name, tmp_path / "run")
    old = stabgen.load(folder)
    assert " new " not in dry_run(old.config, folder, ())
    for _ in range(2):
        stabgen.run(old.config, folder, report=False)
    new, (kept,) = stabgen.load(folder), (folder / "superseded").iterdir()
    assert (fitted, new.manifest.format, new.unfinished) == ([], 3, 0)
    assert len(list(folder.glob("trials/*"))) == len(old.cells)
    for index in old.cells.index:
        pd.testing.assert_frame_equal(new.trials(index), old.trials(index), check_exact=True)
    pd.testing.assert_frame_equal(stabgen.load(kept).checks, old.checks, check_exact=True)


def test_a_migration_that_is_stopped_at_any_write_loses_nothing(tmp_path, monkeypatch, fitted):
    for room in itertools.count():
        folder, writes = copied("format_1", tmp_path / str(room)), itertools.count()
        old = stabgen.load(folder)

        def sync(_, writes=writes, room=room):
            if next(writes) >= room:
                raise KeyboardInterrupt

        with monkeypatch.context() as stopping:
            stopping.setattr(os, "fsync", sync)
            try:
                stabgen.run(old.config, folder, report=False)
                break
            except KeyboardInterrupt:
                pass
        assert stabgen.load(folder).cells.gap.tolist() == old.cells.gap.tolist()
        stabgen.run(old.config, folder, report=False)
        assert (fitted, len(list(folder.glob("superseded/*")))) == ([], 1)
    assert room >= 8


def test_trials_of_another_processor_are_found_by_their_settings(tmp_path, fitted):
    folder = copied("format_2", tmp_path / "run")
    manifest = (folder / "run.json").read_text()
    here, there = json.loads(manifest)["data_hashes"]["gaussian"][0], "0" * 64
    (folder / "run.json").write_text(manifest.replace(here, there))
    rewrite_headers(folder, lambda old: old.update(data_hash=old["data_hash"].replace(here, there)))
    config = stabgen.load(folder).config
    stabgen.run(config, folder, overrides=["population.noise=1.0000000000001"], report=False)
    assert set(fitted) == {"import"}
    fitted.clear()
    stabgen.run(config, folder, report=False)
    assert fitted == []


def test_trials_whose_open_seed_may_matter_are_not_reused(tmp_path, fitted):
    """Here they would pass any refit, as a tree's may."""
    folder = copied("format_2", tmp_path / "run")
    config = stabgen.load(folder).config
    config["studies"] = config["studies"][1:]
    config["studies"][0]["learner"]["params"] |= {"solver": "sag"}
    stabgen.run(config, tmp_path / "new", report=False)
    new = list((tmp_path / "new").glob("trials/*"))
    for path in folder.glob("trials/*"):
        ((header, _),) = read_groups(path)
        if estimator := header["identity"]["learner"].get("class_"):
            estimator["params"]["solver"] = "sag"
            for other in new:
                ((today, group),) = read_groups(other)
                if today["identity"]["learner"]["class_"]["params"]["alpha"] == estimator["params"]["alpha"]:
                    write_groups(path, header, [group])
    fitted.clear()
    stabgen.run(config, folder, report=False)
    assert set(fitted) == {"import"}
