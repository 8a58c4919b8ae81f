"""The table has the run's numbers, never a narrower interval, and compiles whatever the names are."""

import math
import re
import shutil
import subprocess
from functools import partial

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from stabgen import report
from stabgen.report.latex import cells_table
from stabgen.report.rounding import estimate_text, rounded
from stabgen.report.tabular import escaped

HOSTILE = '[a] *50% & #1_$x^2$ {\\input} ~<|>" --- !` Vondrák ß λ 10⁻³ 漢\x1b\n\n😀'
sizes = st.floats(0, 1e30) | st.floats(0, 1e-3) | st.just(0.0)


@settings(max_examples=300, derandomize=True, deadline=None)
@given(st.floats(-1e30, 1e30) | st.floats(-1e-3, 1e-3), sizes, sizes)
def test_rounding_never_narrows_an_interval_or_lowers_an_error_or_a_bound(estimate, below, above):
    low, high = estimate - below, estimate + above
    parts, up, error = rounded(estimate, low, high), rounded(estimate, side="up"), rounded(estimate, se=below)
    assert float(f"{parts.low}e{parts.exponent}") <= low <= high <= float(f"{parts.high}e{parts.exponent}")
    assert float(f"{up.estimate}e{up.exponent}") >= estimate
    assert float(f"{error.se or 0}e{error.exponent}") >= below or below <= 1e-13 * abs(estimate)


def test_digits_follow_the_error_or_the_interval():
    assert estimate_text(0.123456, se=0.0231) == "0.123 ± 0.024"
    assert estimate_text(5.04e-9, se=3.3e-10) == "(5.04 ± 0.33)e-9"
    assert (estimate_text(0.0, se=0.0), estimate_text(0.51, se=1e-17)) == ("0", "0.510")
    assert estimate_text(0.000351, 0, 0.24363) == "0.00035 [0, 0.25]"
    assert estimate_text(0.5, 0.4, 0.6) == "0.500 [0.400, 0.600]"
    assert estimate_text(2e-6, -math.inf, math.inf) == "2.00e-6 [-∞, ∞]"


def test_intervals_on_request(own_run):
    assert "with standard" in own_run.to_latex(["label", "n", "gap"])
    table = own_run.to_latex(["label", "n", "gap"], intervals=True)
    lines, cell = table.splitlines(), own_run.cells.iloc[3]
    assert (r"\pm" in table, "standard" in table, r"99.9\%" in table) == (False, False, True)
    assert r"[-\infty, \infty]" in lines[4]
    low, high = map(float, lines[7].partition("[")[2].partition("]")[0].split(","))
    assert (low, high) == pytest.approx((cell.gap_low, cell.gap_high), rel=0.1)
    assert low <= cell.gap_low < cell.gap_high <= high


def test_the_table_names_losses_and_estimates(own_run):
    lines = own_run.to_latex(["label", "n", "gap", "gamma"], labels={"gap": "Δ"}).splitlines()
    assert lines[2] == r"learner & $n$ & $\Delta$ & $\gamma$ \\"
    assert lines[4].startswith(r"OLS \& co & 6 & $")
    assert lines[4].endswith(r"& -- \\")
    estimate, margin = map(float, lines[7].split("&")[2].strip(" $").split(r"\pm"))
    cell = own_run.cells.iloc[3]
    assert abs(estimate - cell.gap) < 0.1 * margin
    assert cell.gap_se <= margin < 1.1 * cell.gap_se
    assert cell.gamma <= float(lines[7].split("$")[-2]) < 1.01 * cell.gamma
    notes = " ".join(line.partition("footnotesize ")[2].removesuffix(r"} \\") for line in lines[9:-1])
    assert "squared loss" in notes
    assert "were estimated, each on 200 new rows" in notes


def test_a_claimed_gamma_is_marked(run):
    lines = run.to_latex(["n", "gamma"], cells=run.cells[-2:]).splitlines()
    assert ["dagger" in line for line in lines[4:6]] == [False, True]
    assert "claimed" in "".join(lines[7:])


def test_a_loss_that_the_notes_cannot_place_gets_a_column(run):
    assert run.to_latex(["n", "gap"]).splitlines()[2] == r"$n$ & loss & gap \\"


def test_bad_input(run):
    for options, message in (
        ({"columns": ["gaps"]}, "Did you mean 'gap'"),
        ({"columns": "gap"}, "a list of columns"),
        ({"cells": run.cells[:0]}, "no finished cell"),
    ):
        with pytest.raises(ValueError, match=message):
            run.to_latex(**options)


def test_escaping():
    assert escaped("[a_b] -- 5% é") == r"{[}a\_b] -{}- 5\% \'{e}"
    assert escaped(HOSTILE).isascii()


def compiled(folder, body):
    document = rf"\documentclass{{article}}\usepackage{{booktabs}}\begin{{document}}{body}\end{{document}}"
    (folder / "a.tex").write_text(document, encoding="ascii")
    command = ["pdflatex", "-interaction=nonstopmode", "-no-shell-escape", "a.tex"]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout
    return done.stdout


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_it_compiles(tmp_path, own_run):
    every = "".join(map(chr, [*range(0x250), *range(0x370, 0x400)]))
    compiled(tmp_path, own_run.to_latex(labels={"average": HOSTILE, "OLS & co": every, "n": HOSTILE}))


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_it_fits_the_page(tmp_path, run, own_run):
    wide = ["label", "n", "empirical_risk", "true_risk", "gap", "squared_gap", "gamma", "paper_tail"]
    labels = {"average": "the average of all the tosses of a biased coin", "gap": report.Tex(r"$\Delta_n$")}
    options = [{}, {"intervals": True}, {"verdicts": True}, {"columns": wide}]
    tables = [each.to_latex(labels=labels, **given) for each in (run, own_run) for given in options]
    assert "Overfull" not in compiled(
        tmp_path, "".join(rf"\begin{{center}}{table}\end{{center}}" for table in tables)
    )
    assert "Overfull" in compiled(tmp_path, run.to_latex(wide, width=None))


def test_a_wide_table_goes_on_in_parts_that_repeat_the_settings(own_run):
    columns = ["label", "n", "empirical_risk", "true_risk", "gap", "squared_gap", "hypothesis_stability"]
    whole, parts = (own_run.to_latex(columns, width=width) for width in (None, 240))
    assert whole.count(r"\toprule") == 1 < parts.count(r"\toprule") == parts.count(r"OLS \& co & 24 ")
    assert sorted(re.findall(r"\$[^$]*pm[^$]*\$", whole)) == sorted(re.findall(r"\$[^$]*pm[^$]*\$", parts))


def test_a_claim_is_a_column_of_its_bound_with_what_it_rests_on(run):
    cells = run.cells.query("study in ('sizes', 'claimed')")
    lines = run.to_latex(["n", "paper_second_moment"], cells=cells).splitlines()
    checks = run.checks.query("claim == 'paper_second_moment' and study in ('sizes', 'claimed')")
    assert lines[2] == r"$n$ & bound (1) \\"
    for line, bound in zip(lines[4:8], checks.bound[:4], strict=True):
        shown = float(line.split("$")[1].replace(r" \times 10^{", "e").rstrip("}"))
        assert (bound <= shown < 1.01 * bound, "textsuperscript" in line) == (True, False)
    assert lines[8].endswith(r"\textsuperscript{$\dagger${*}} \\")
    assert ("violates" in "".join(lines[9:]), "claimed," in "".join(lines[9:])) == (True, True)


def test_a_table_of_verdicts(run):
    labels = {"paper_second_moment": report.Tex(r"\eqref{a_1}")}
    lines = run.to_latex(["paper_second_moment"], verdicts=True, labels=labels, width=None).splitlines()
    proved = run.checks.query("claim == 'paper_second_moment' and gamma_source == 'proved'").verdict.tolist()
    counts = [str(proved.count(verdict)) for verdict in ("holds", "undecided", "vacuous", "violated")]
    assert lines[4].split(" & ")[:6] == [r"\eqref{a_1}", "proved", *counts]
    assert lines[5].split(" & ")[1:] == [r"proved$\dagger$", "0", "0", "0", "1", r"-- \\"]
    with pytest.raises(ValueError, match="columns must be one of paper"):
        run.to_latex(["gap"], verdicts=True)


def test_a_table_of_measurements_is_silent_about_bounds_that_were_not_judged(own_run):
    notes = ["Not solved closely. Not judged, since this learner has no gamma: tilt.", "", "", ""]
    text = " ".join(
        cells_table(
            own_run.cells.assign(note=notes), own_run.table(), ["label", "gap"], None, False, None
        ).split()
    )
    assert ("closely." in text, "tilt" in text) == (True, False)


def test_rows_that_lost_their_index_are_refused(run):
    last = run.cells.iloc[::-1].head(3)
    assert run.to_latex(["n"], cells=last[["n", "gap"]]) == run.to_latex(["n"], cells=last)
    for draw in (run.to_latex, partial(report.plot_looseness_steps, run)):
        with pytest.raises(ValueError, match="without reset_index"):
            draw(cells=last.reset_index(drop=True))
        with pytest.raises(ValueError, match="other columns"):
            draw(cells=run.checks.head(3))


def test_rounding_up_to_a_power_of_ten():
    assert estimate_text(9.9999e-6, side="up") == "1.00e-5"
