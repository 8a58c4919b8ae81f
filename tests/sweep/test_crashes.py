"""Whatever stops a run, repeating it gives the bytes of an uninterrupted one."""

import errno
import itertools
import json
import os
import shutil
import signal
import sys
from pathlib import Path

import pyarrow.parquet as pq
import pytest

import stabgen
from stabgen import load
from stabgen.sweep import checkpoints, store
from tests.sweep.scenarios import COIN, REFITS, checks_bytes, fits, probe_config, start, wait_for

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="uses POSIX signals")


@pytest.fixture
def probe(tmp_path):
    """A config, a run directory, and the checks of an uninterrupted run."""
    config = probe_config(tmp_path)
    expected = checks_bytes(config, tmp_path / "uninterrupted")
    fits(tmp_path)
    return config, tmp_path / "out", expected


def test_kill_9_within_a_cell(tmp_path, probe):
    config, out, expected = probe
    (tmp_path / "slow").touch()
    (tmp_path / "kill").touch()
    process = start(config, out, "--jobs", "1")
    process.communicate()
    assert process.returncode == -signal.SIGKILL
    assert (len(fits(tmp_path)), load(out).unfinished) == (30, 1)
    (tmp_path / "slow").unlink()
    leftover = out / "trials" / ".0123.stabgen-partial"
    leftover.touch()
    assert checks_bytes(config, out) == expected
    assert len(fits(tmp_path)) <= 48 + REFITS
    assert not leftover.exists()
    assert not (out / ".stabgen-working").exists()
    assert not (out / "checkpoints").exists()


@pytest.mark.parametrize(
    ("stop", "workers"),
    [
        (signal.SIGINT, ["--jobs", "2", "--backend", "processes"]),
        (signal.SIGINT, ["--jobs", "2", "--backend", "dask"]),
        (signal.SIGTERM, ["--jobs", "1"]),
    ],
)
def test_a_signal_saves_the_work_and_a_second_writer_is_refused(tmp_path, probe, stop, workers):
    config, out, expected = probe
    (tmp_path / "hang").touch()
    process = start(config, out, *workers)
    try:
        wait_for((tmp_path / "hanging").exists)
        with pytest.raises(ValueError, match="Another run is writing"):
            stabgen.run(COIN, out)
        assert load(out).unfinished == 1
    finally:
        os.killpg(process.pid, stop)
        _, errors = process.communicate()
    assert process.returncode == 128 + stop
    assert "repeat the command" in errors
    assert "Traceback" not in errors
    fits(tmp_path)
    assert checks_bytes(config, out) == expected
    assert 0 < len(fits(tmp_path)) < 60 + REFITS


def test_a_file_that_cannot_grow(tmp_path):
    import resource

    config, out = tmp_path / "c.yaml", tmp_path / "out"
    config.write_text("{population: beta, learner: mean, n: 5, trials: [30, 2000]}")
    process = start(config, out, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (50_000,) * 2))
    _, errors = process.communicate()
    assert process.returncode == 1
    assert "repeat the command" in errors
    assert "Traceback" not in errors
    assert (load(out).unfinished, len(load(out).outcomes)) == (1, 1)
    assert checks_bytes(config, out) == checks_bytes(config, tmp_path / "fresh")


def test_a_disk_that_fills_at_any_write(tmp_path, monkeypatch):
    config = {**COIN, "n": [10, 20]}
    expected = checks_bytes(config, tmp_path / "fresh")
    monkeypatch.setattr(checkpoints, "_MAX_UNSAVED_DATASETS", 1)
    for room in itertools.count():
        writes, out = itertools.count(), tmp_path / str(room)

        def sync(_, writes=writes, room=room):
            if next(writes) >= room:
                raise OSError(errno.ENOSPC, "No space left on device")

        with monkeypatch.context() as full:
            full.setattr(os, "fsync", sync)
            try:
                checks_bytes(config, out)
                break
            except OSError as error:
                message = str(error)
        assert "No space left" in message
        assert not list(out.rglob("*.stabgen-partial"))
        assert checks_bytes(config, out) == expected
    assert room >= 10


def flipped(content):
    """One bit in each of many bytes, since a single one may land in statistics that nothing reads."""
    start, stop = len(content) // 8, len(content) // 3
    return content[:start] + bytes(byte ^ 1 for byte in content[start:stop]) + content[stop:]


@pytest.mark.parametrize("damage", [lambda content: content[: len(content) // 2], lambda _: b"", flipped])
@pytest.mark.parametrize("pattern", ["run.json", "checks.csv", "trials/*", "outcomes/*", "**/*"])
def test_damaged_files(probe, tmp_path, pattern, damage):
    config, _, expected = probe
    out = tmp_path / "uninterrupted"
    for path in out.glob(pattern):
        if path.is_file():
            path.write_bytes(damage(path.read_bytes()))
    if pattern in ("trials/*", "outcomes/*"):
        assert load(out).unfinished == 1
    assert checks_bytes(config, out) == expected
    assert len(fits(tmp_path)) == (60 if pattern in ("trials/*", "**/*") else REFITS)
    assert load(out).unfinished == 0


def test_trials_that_were_edited_or_renamed_are_not_trusted(tmp_path):
    config = {**COIN, "n": [10, 20, 30]}
    expected = checks_bytes(config, tmp_path)
    first, second, third = (tmp_path / "trials").iterdir()
    second.write_bytes(first.read_bytes())
    table = pq.read_table(third).replace_schema_metadata(pq.read_metadata(third).metadata)
    pq.write_table(table.set_column(3, "true_risk", table["empirical_risk"]), third)
    assert load(tmp_path).unfinished == 2
    assert checks_bytes(config, tmp_path) == expected


def test_saved_datasets_serve_any_number_of_trials(tmp_path, probe, monkeypatch, capsys):
    config, out, expected = probe
    monkeypatch.setattr(checkpoints, "_MAX_UNSAVED_DATASETS", 1)
    monkeypatch.setattr("stabgen.simulation.workers._MAX_DATASETS_IN_A_TASK", 4)
    (tmp_path / "interrupt").touch()
    with pytest.raises(KeyboardInterrupt):
        checks_bytes(config, out, overrides=["trials=100"])
    fits(tmp_path)
    assert checks_bytes(config, out) == expected
    assert len(fits(tmp_path)) == REFITS
    saved = sorted(out.glob("checkpoints/*/*"))
    assert checks_bytes(config, out, overrides=["trials=31"])
    assert len(fits(tmp_path)) <= 2 * REFITS + 2
    for path in saved[::2]:
        path.write_bytes(path.read_bytes()[:-5])
    more = [checks_bytes(config, folder, overrides=["trials=100"]) for folder in (out, tmp_path / "fresh")]
    assert more[0] == more[1]
    assert "is damaged" in capsys.readouterr().err
    assert not (out / "checkpoints").exists()


def test_the_solver_error_outlasts_checkpoints_and_trials(tmp_path, monkeypatch):
    config = {**COIN, "population": "synthetic", "learner": {"name": "logistic", "lam": 0.01}}
    expected = checks_bytes(config, tmp_path / "fresh")
    assert stabgen.simulate(**config).solver_error > 0
    with monkeypatch.context() as stopping:
        stopping.setattr(checkpoints, "_MAX_UNSAVED_DATASETS", 1)
        stopping.setattr(store, "write_trials", lambda *_: 1 / 0)
        with pytest.raises(stabgen.CellsFailedError):
            checks_bytes(config, tmp_path / "out")
    monkeypatch.setattr(checkpoints.Checkpoints, "add", None)
    assert checks_bytes(config, tmp_path / "out") == expected == checks_bytes(config, tmp_path / "out")


KILLER = """
import os, stabgen

class Killer(stabgen.Learner):
    def fit(self, X, y):
        os._exit(9)

    def losses(self, model, X, y):
        return y
"""


@pytest.mark.parametrize("measure", ["risk", "stability"])
def test_a_learner_that_kills_its_process_costs_one_cell(tmp_path, measure):
    """A measure's trial fits come while the config is planned."""
    config, out, endings = tmp_path / "c.yaml", tmp_path / "out", []
    (tmp_path / "killer.py").write_text(KILLER)
    config.write_text(json.dumps({**COIN, "learner": ["killer.Killer", "mean"], "measure": measure}))
    for _ in range(2):
        process = start(config, out, "--jobs", "1")
        errors = process.communicate()[1]
        endings.append(process.returncode)
    assert endings == [9, 1]
    assert "killer.Killer): BrokenProcessPool: Worker processes died" in errors
    assert load(out).cells.learner.tolist() == ["mean"]
    assert (out / ".stabgen-working").exists()


def test_a_file_system_without_locks_is_named(tmp_path, monkeypatch):
    def flock(*_):
        raise OSError(errno.ENOLCK, "No locks available")

    monkeypatch.setattr("fcntl.flock", flock)
    with pytest.raises(ValueError, match=r"can lock files.*shared.*No locks available"):
        stabgen.run(COIN, tmp_path / "shared")


@pytest.mark.parametrize("fixture", [None, "format_1", "format_2"])
def test_a_damaged_manifest_relabels_nothing(tmp_path, fixture):
    if fixture:
        shutil.copytree(Path(__file__).with_name(fixture), tmp_path, dirs_exist_ok=True)
    else:
        checks_bytes({**COIN, "population": {"name": "bernoulli", "p": [0.2, 0.5]}}, tmp_path)
    whole = (tmp_path / "run.json").read_text()
    name, value = ("alpha", "10") if fixture == "format_2" else ("p", "0.5")
    edits = [(f'{name}": {value}', f'{name}": {value[:-1]}4'), (f'{name}": ', 'q": '), ('dy": "', 'dy": "x')]
    for old, new in [*edits, *[('"format": 3', '"format": 2'), ("sha256", "sha257")] * (not fixture)]:
        assert old in whole
        (tmp_path / "run.json").write_text(new.join(whole.rsplit(old, 1)))
        with pytest.raises(ValueError, match="damaged"):
            load(tmp_path)
