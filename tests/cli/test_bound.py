import json
import subprocess
import sys
from pathlib import Path

import pytest

from stabgen import bounds


def test_the_table_is_sorted_marked_and_rounded_up(stabgen_command):
    lines = stabgen_command("bound --n 1000 --gamma 1e-3").stdout.splitlines()
    rows = {line.split()[0]: line for line in lines if line}
    records = bounds.compare(n=1000, gamma=1e-3, delta=0.05)
    assert [name for name in rows if name in {r.name for r in records}] == [r.name for r in records]
    for record in records:
        assert record.value <= float(rows[record.name].split()[1]) <= record.value * 1.001
        assert record.source in rows[record.name]
    assert "tightest" in rows["tilt"]
    assert "vacuous" in rows["paper_tail"]


def test_json_has_full_precision(stabgen_command):
    line = "bound --n 1e4 --beta 2/n --delta 0.01 --sides 2 --empirical-risk 0.1 --json"
    result, point = json.loads(stabgen_command(line).stdout), {"n": 10_000, "gamma": 1e-4, "delta": 0.01}
    assert result["tightest"] == bounds.tightest(**point, sides=2)
    assert result["risk"] == bounds.risk(empirical_risk=0.1, **point)


@pytest.mark.parametrize(
    ("given", "unknown", "expected"),
    [
        ("--gamma 0.5/sqrt(n)", "n", bounds.required_n(gap=0.05, delta=0.05, gamma=lambda n: 0.5 / n**0.5)),
        ("--n 1000", "gamma", bounds.required_gamma(gap=0.05, delta=0.05, n=1000)),
        ("--n 1000 --gamma 1e-3", "delta", bounds.required_delta(gap=0.05, n=1000, gamma=1e-3)),
    ],
)
def test_planning_solves_for_what_is_left_out(stabgen_command, given, unknown, expected):
    result = json.loads(stabgen_command(f"bound --gap 0.05 {given} --json").stdout)
    assert (result["plan"]["solved_for"], result["plan"]["value"]) == (unknown, expected)
    assert result["tightest"] <= 0.05


def test_plot(stabgen_command):
    stabgen_command("bound --n 1000 --gamma 1/n --plot b.svg")
    assert "paper_tail" in Path("b.svg").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--n 0 --gamma 0.1", "n must be"),
        ("--n 10.5 --gamma 0.1", "n must be"),
        ("--n 10 --gamma nan", "gamma must be"),
        ("--n 10 --gamma 1/m", "C/sqrt(n)"),
        ("--n 10 --gamma 0.1 --delta 1", "delta must be"),
        ("--n 10", "--gamma (or --beta) is missing"),
        ("--gap 0.01 --gamma 0.1", "No n up to 1e15"),
        ("--gap 0.1 --n 10 --gamma 0.1 --delta 0.1", "leave out the one thing"),
        ("--n 10 --gamma 0.1 --plot b.txt", "ends in .png"),
    ],
)
def test_bad_input(stabgen_command, arguments, message):
    assert message in stabgen_command(f"bound {arguments}", status=2).stderr


@pytest.mark.parametrize("arguments", [["--help"], ["bound", "--n", "100", "--gamma", "0.01"]])
def test_quick_commands_load_nothing_heavy(arguments):
    command = [sys.executable, "-X", "importtime", "-m", "stabgen", *arguments]
    imports = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    loaded = {line.rpartition("|")[2].strip() for line in imports.splitlines()}
    assert "click" in loaded
    assert not loaded & {"scipy", "pandas", "matplotlib", "sklearn"}
