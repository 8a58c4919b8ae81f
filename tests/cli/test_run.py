import json
import re

import pandas as pd
import pytest
from click.testing import CliRunner

from stabgen.cli import main
from stabgen.sweep import estimates
from tests.sweep.scenarios import COIN, fits, probe_config, start


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "coin.yaml").write_text(json.dumps(COIN))
    return lambda *arguments: CliRunner().invoke(main, ["run", *map(str, arguments)])


def test_a_run_prints_its_verdicts_and_then_the_report(run, tmp_path):
    result = run("coin.yaml")
    assert (result.exit_code, result.stderr) == (0, "")
    assert "holds" in result.stdout
    page = result.stdout.splitlines()[-1].removeprefix("Report: ")
    assert tmp_path / page == tmp_path / "results" / "runs" / "coin" / "report.html"
    assert (tmp_path / page).is_file()
    again = run("coin.yaml", "n=[100,200]", "--no-report")
    assert again.stderr == "Reused 1 of 2 cells.\n"
    assert not list((tmp_path / page).parent.glob("figures/*"))


def test_the_control_is_violated_and_that_is_a_result(run):
    assert run("controls", "trials=30", "m=1", "--out", "out", "--no-report", "-j", "1").exit_code == 0
    checks = pd.read_csv("out/checks.csv").set_index("claim")
    assert tuple(checks.loc["paper_second_moment", ["verdict", "gamma_source"]]) == ("violated", "claimed")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["coin.yaml", "n=0"], "Study 'coin': n must be a whole number from 1 to 1,000,000,000,000; got 0."),
        (["coin.yaml", "delta=1", "--dry-run"], "delta must be"),
        (["coin.yaml", "--jobs", "0"], "--jobs must be"),
        (["coin.yaml", "--out", "."], "It holds other things, such as 'coin.yaml'"),
        (["coin.yaml", "--out", ".", "--dry-run"], "It holds other things"),
        (["coins.yaml"], "Did you mean 'coin.yaml'"),
    ],
)
def test_bad_input_exits_2_and_writes_nothing(run, tmp_path, arguments, message):
    result = run(*arguments)
    assert (result.exit_code, result.stdout) == (2, "")
    assert message in result.stderr
    assert [path.name for path in tmp_path.iterdir()] == ["coin.yaml"]


@pytest.mark.parametrize(("options", "rows"), [([], 11), (["--fail-fast"], 0)])
def test_a_failed_cell_exits_1(run, tmp_path, options, rows):
    (tmp_path / "raise").touch()
    result = run(probe_config(tmp_path, "{sweep: [1, 0]}"), "--out", "out", "--no-report", *options)
    assert result.exit_code == 1
    assert "no luck today" in result.stderr
    assert "no luck today" in (tmp_path / "out" / "run.json").read_text()
    assert len(pd.read_csv("out/checks.csv")) == rows


def test_a_dry_run_lists_cells_and_costs_and_writes_nothing(run, tmp_path):
    run("coin.yaml", "--no-report")
    before = {path: path.stat().st_mtime_ns for path in tmp_path.rglob("*")}
    header, *cells, total = run(
        "coin.yaml", "trials=[30,5e6]", "delta=[0.05,0.1]", "--dry-run"
    ).stdout.splitlines()
    assert header.split() == ["datasets", "time", "memory", "disk", "state", "cell"]
    assert [re.split(r"\s{2,}", line.strip())[4] for line in cells] == [
        "stored",
        "stored",
        "new",
        "shares fits",
    ]
    assert re.search(r"10,000,000 .* 320.0 MB +170.0 MB .* coin \(trials=5000000.0, delta=0.05\)", cells[2])
    assert total.startswith("4 cells, 2 already stored.")
    assert {path: path.stat().st_mtime_ns for path in tmp_path.rglob("*")} == before


def test_a_dry_run_scales_a_few_timed_fits(run, tmp_path, monkeypatch):
    config, log = probe_config(tmp_path), tmp_path / "fits"
    # A clock on which each fit takes a second.
    monkeypatch.setattr(
        estimates, "perf_counter", lambda: len(log.read_text().split()) if log.exists() else 0
    )
    assert "Estimated: 2.0 h on one core" in run(config, "trials=3600", "--dry-run").stdout
    assert len(fits(tmp_path)) == 5
    monkeypatch.setattr(estimates, "TIMING_SECONDS", -1)
    assert "without 1 not timed" in run(config, "--dry-run").stdout


def test_a_dry_run_counts_a_slow_start_once(run, tmp_path, monkeypatch):
    config, log = probe_config(tmp_path), tmp_path / "fits"
    # Each fit takes a second, and the first one 30 more.
    monkeypatch.setattr(
        estimates, "perf_counter", lambda: 30 + len(log.read_text().split()) if log.exists() else 0
    )
    assert "Estimated: 2.0 h on one core" in run(config, "trials=3600", "--dry-run").stdout


@pytest.mark.parametrize(
    "code",
    ["import sys; sys.exit(0)", "class L:\n def __init__(self): raise SystemExit(0)\n def fit(self): pass"],
)
def test_code_that_exits_is_bad_input(run, tmp_path, code):
    (tmp_path / "leaves.py").write_text(code)
    result = run("coin.yaml", "learner={name: import, class: leaves.L}")
    assert result.exit_code == 2
    assert "xit(0)" in result.stderr


@pytest.mark.parametrize("changes", [{"name": "\x1b]0;T\x07\r\x9b"}, {"\x1b]0;T\x07\r\x9b": 1}])
def test_control_characters_are_spelt_out(run, tmp_path, changes):
    (tmp_path / "odd.json").write_text(json.dumps({**COIN, **changes}))
    assert r"\u001b]0;T\u0007\u000d\u009b" in run("odd.json", "--dry-run").output


def test_a_run_outlives_closed_pipes(tmp_path):
    (tmp_path / "raise").touch()
    process = start(probe_config(tmp_path, "{sweep: [1, 0]}"), tmp_path / "out", "--jobs", "1")
    process.stdout.close()
    process.stderr.close()
    assert process.wait() == 1
    assert len(pd.read_csv(tmp_path / "out" / "checks.csv")) == 11


def test_one_study_runs_alone_and_the_report_keeps_the_other(run, tmp_path):
    (tmp_path / "two.yaml").write_text(
        json.dumps({**COIN, "studies": [{"name": "a"}, {"name": "b", "n": 9}]})
    )
    assert "1 cell, 0 already stored" in run("two.yaml", "--study", "b", "--dry-run").stdout
    assert "study must be one of a, b; got 'c'" in run("two.yaml", "--study", "c").stderr
    assert run("two.yaml", "--study", "b", "--out", "out", "--no-report").stderr == "Not run yet: a.\n"
    assert run("two.yaml", "--study", "a", "--out", "out").stderr == "Kept as last run: b.\n"
    page = (tmp_path / "out" / "report.html").read_text()
    assert re.findall('<section id="study-(.)"', page) == ["a", "b"]
