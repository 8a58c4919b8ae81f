import shutil
from pathlib import Path

import pytest
from click.testing import CliRunner

import stabgen
from stabgen.cli import main
from tests.sweep.scenarios import fits, probe_config


def report(folder):
    return CliRunner().invoke(main, ["report", str(folder)])


def test_the_stored_format_1_run_gets_a_report_even_with_cells_missing(tmp_path):
    folder = shutil.copytree(Path(__file__).parents[1] / "sweep" / "format_1", tmp_path / "run")
    for path in sorted((folder / "trials").iterdir())[1:]:
        path.write_bytes(b"")
    result = report(folder)
    assert result.exit_code == 0
    assert "2 of 3 cells are unfinished" in result.stderr
    assert result.stdout.endswith(f"Report: {folder / 'report.html'}\n")
    assert {path.suffix for path in (folder / "figures").iterdir()} == {".pdf", ".png"}


def test_a_report_shows_failures_and_needs_neither_config_nor_code(tmp_path):
    config = probe_config(tmp_path, "1")
    (tmp_path / "raise").touch()
    with pytest.raises(RuntimeError):
        stabgen.run(config, tmp_path / "out", report=False)
    fits(tmp_path)
    config.unlink()
    (tmp_path / "probe_learner.py").unlink()
    assert report(tmp_path / "out").exit_code == 0
    assert "no luck today" in (tmp_path / "out" / "report.html").read_text(encoding="utf-8")
    assert not fits(tmp_path)


@pytest.mark.parametrize("name", [".", "absent"])
def test_only_a_run_directory_gets_a_report(tmp_path, name):
    result = report(tmp_path / name)
    assert result.exit_code == 2
    assert "must be a run directory" in result.stderr
    assert not list(tmp_path.iterdir())
