import json
import re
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


def test_published_only_reaches_the_table_the_risk_and_the_plan(stabgen_command):
    line = "bound --gap 0.05 --gamma 1/n --empirical-risk 0.1 --published-only"
    result = json.loads(stabgen_command(f"{line} --json").stdout)
    # 2/n + 5 sqrt(ln 20 / (2n)) is 0.05 at n = 15,058.6.
    assert (result["n"], result["tightest_name"]) == (15_059, "bousquet_elisseeff")
    assert result["risk"] == 0.1 + result["tightest"]
    text = stabgen_command(line).stdout
    assert "Feldman and Vondrák (2018)" in text
    assert not any(name in text for name in ("tilt", "sharp_second_moment", "coin_memoriser"))


@pytest.mark.parametrize(
    ("arguments", "keys"),
    [
        ("--bound paper_tail", ["feldman2018generalization", "zhu2022two"]),
        ("--bound subbagging_stability", ["soloff2024bagging"]),
        ("--n 10000 --gamma 1/n", ["stabgen"]),
        ("--n 10000 --gamma 1/n --published-only", ["bousquet2002stability"]),
    ],
)
def test_bibtex_cites_the_bound_in_use(stabgen_command, arguments, keys):
    assert re.findall(r"^@\w+\{(\w+),$", stabgen_command(f"bound --bibtex {arguments}").stdout, re.M) == keys


def test_the_whole_bibliography_has_each_work_once(stabgen_command):
    text = stabgen_command("bound --bibtex").stdout
    assert text.isascii()
    assert text.count(bounds.feldman_vondrak_tail.bibtex) == text.count(bounds.tilt.bibtex) == 1
    assert bounds.tilt.bibtex not in stabgen_command("bound --bibtex --published-only").stdout


def test_a_plan_with_a_bound_of_ones_own_says_so(stabgen_command):
    Path("own_tail.py").write_text("def tail(gamma):\n    return gamma\n")
    first = stabgen_command("bound --gap 0.0101 --gamma 1/n --bound own_tail.tail").stdout.splitlines()[0]
    assert first.startswith("Least n: 100,")
    assert "not proved" in first


def test_plot(stabgen_command):
    stabgen_command("bound --n 1000 --gamma 1/n --plot b.svg")
    assert "paper_tail" in Path("b.svg").read_text(encoding="utf-8")


def test_plot_keeps_to_published_bounds(stabgen_command):
    stabgen_command("bound --n 1000 --gamma 1/n --published-only --plot b.svg")
    figure = Path("b.svg").read_text(encoding="utf-8")
    assert "bousquet_elisseeff" in figure
    assert "cantelli" not in figure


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
        ("--gap 0.1 --gamma 1/n --bound tilt --published-only", "a published bound"),
        ("--bibtex --bound tlt", "Did you mean 'tilt'"),
        ("--bibtex --json", "Give one of them"),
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


@pytest.mark.parametrize(
    ("given", "beta", "change"),
    [
        ("--beta 2e-4", 2e-4, "replacing"),
        ("--gamma 3e-4 --beta 2e-4", 2e-4, "replacing"),
        ("--gamma 1e-4 --beta 3e-4", None, "removing"),
    ],
)
def test_the_output_names_the_constant_that_it_rests_on(stabgen_command, given, beta, change):
    result = json.loads(stabgen_command(f"bound --n 1e4 {given} --json").stdout)
    assert (result["gamma"], result["beta"]) == (1e-4, beta)
    assert f"a proof that {change} one" in stabgen_command(f"bound --n 1e4 {given}").stdout


def test_a_plan_warns_where_more_examples_can_miss_the_gap(stabgen_command):
    assert bounds.tightest(n=10**4, gamma=1e-4, delta=0.05, published_only=True) > 0.05
    assert "rise again" in stabgen_command("bound --gap 0.05 --gamma 1e-4 --published-only").stdout
    assert "rise again" not in stabgen_command("bound --gap 0.05 --gamma 1/n").stdout


def test_the_signed_memoriser_limits_two_sided_bounds_and_second_moments(stabgen_command):
    text = stabgen_command("bound --n 100 --gamma 0.1 --sides 2").stdout
    assert "less than 0.28 (signed_memoriser)" in text  # 2 P[K <= 40] = 0.057, and 2 P[K <= 39] = 0.035
    assert "less than 0.05433 (signed_memoriser)" in text  # 0.04 + 0.32 * 0.039795 + 0.0016
