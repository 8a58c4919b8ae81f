"""Every plot fits a paper's column, takes the caller's words, and saves with fonts that publishers accept."""

import subprocess
import sys

import matplotlib as mpl
import numpy as np
import pytest
from matplotlib import pyplot
from matplotlib.figure import Figure

import stabgen
from stabgen import report

SIZES, GAMMAS = [10, 1000, 10**5], [1e-6, 1e-3, 1e-2]


def arguments(name, checks, own_run):
    if name == "plot_change_tail":
        return {"changes": {"mine": np.linspace(0, 0.1, 50)}}
    if name == "plot_refutation":
        return {"found": stabgen.refute(lambda n, gamma, delta: gamma + n**-0.5, n=SIZES, delta=0.05)}
    if name == "plot_deep_tail":
        return {
            "results": stabgen.simulate("bernoulli", "mean", n=100, trials=30, delta=1e-4, measure="tail")
        }
    if name == "plot_looseness_steps":
        return {"results": own_run}
    if name in ("plot_gap_histogram", "plot_gap_tail"):
        return {"gaps": np.linspace(0, 0.1, 50), "checks": checks[checks.study == "claimed"]}
    if name == "plot_curve":
        return {"cells": checks[["learner", "n"]].drop_duplicates().eval("gap = 1 / n")}
    if name in ("plot_bounds_against_n", "plot_winners", "plot_tightness"):
        return {"n": SIZES, "gamma": GAMMAS, "delta": 0.05}
    return {"checks": checks[checks.study == "sizes"]}


def legend(ax):
    return [text.get_text() for text in ax.get_legend().get_texts()]


@pytest.mark.parametrize("layout", [None, "constrained"])
@pytest.mark.parametrize("name", [name for name in report.__all__ if name.startswith("plot_")])
def test_a_column_is_room_enough(checks, own_run, name, layout):
    figure = Figure(figsize=(3.3, 2.6), layout=layout)
    ax = getattr(report, name)(
        ax=figure.add_subplot(), title="Mine", labels={}, **arguments(name, checks, own_run)
    )
    assert [ax.get_title(side) for side in ("left", "center", "right")] == ["", "Mine", ""]
    figure.draw_without_rendering()
    assert (ax.get_position().size > (0.6, 0.3)).all()
    assert all(figure.bbox.padded(1).contains(*corner) for corner in ax.get_tightbbox().corners())
    assert not ax.get_legend().get_window_extent().overlaps(ax.xaxis.label.get_window_extent())


def test_the_axes_may_be_left_out(checks):
    rows, given = checks[checks.study == "sizes"], Figure().add_subplot()
    made = [report.plot_quantile(None, rows), report.plot_quantile(rows), report.plot_quantile(checks=rows)]
    assert len({ax.figure for ax in made}) == 3
    assert report.plot_quantile(rows, ax=given) is given
    assert all(legend(ax) == legend(given) for ax in made)
    pyplot.close("all")


def test_labels_and_losses(checks):
    rows = checks[checks.study == "printed"]
    rows = rows.assign(
        label=np.where(rows.epsilon == 1, "a, b", "c"), loss=np.where(rows.epsilon == 1, "ramp", "f")
    )
    names = {"a, b": "A", "n": "rows", "paper_tail": "theirs"}
    ax = report.plot_quantile(Figure().add_subplot(), rows, x="n", labels=names)
    assert (ax.get_xlabel(), legend(ax)[:2]) == ("rows", ["c, loss = f", "A, loss = ramp"])
    assert "losses differ: f and ramp" in ax.get_ylabel().replace("\n", " ")


def test_a_bound_off_the_plot_is_in_a_note_and_not_the_legend(checks):
    rows = checks[checks.study == "sizes"]
    is_off = rows.claim == "paper_tail"
    rows = rows.assign(
        bound=rows.bound.mask(is_off, 1e9), verdict=rows.verdict.mask(is_off, "vacuous"), loss_bound=1
    )
    ax = report.plot_quantile(Figure().add_subplot(), rows)
    assert legend(ax) == ["measured", "tightest tail bound", "vacuous"]
    assert any("Off the scale: bound (2)" in text.get_text() for text in ax.texts)


@pytest.mark.filterwarnings("error::UserWarning")
@pytest.mark.parametrize("value", [0, -1, 5e-324, 1.7e308, np.inf, np.nan])
def test_extreme_checks(checks, value):
    rows = checks[checks.study == "printed"]
    for columns in (["bound"], ["estimate", "low", "high"], ["epsilon", "gamma"]):
        odd = rows.assign(**{column: rows[column].mask(rows.epsilon == 1, value) for column in columns})
        for plot in (report.plot_pick_gap, report.plot_looseness):
            ax = plot(Figure().add_subplot(), odd)
            assert np.isfinite([*ax.get_xlim(), *ax.get_ylim()]).all()


def test_saving_embeds_no_type_3_font_and_changes_no_setting(tmp_path):
    before = dict(mpl.rcParams)
    ax = report.plot_winners(Figure().add_subplot(), n=SIZES, gamma=GAMMAS, delta=0.05)
    content = report.save_figure(ax, tmp_path / "a.pdf").read_bytes()
    assert (b"/Type3" in content, b"/CIDFontType2" in content) == (False, True)
    assert dict(mpl.rcParams) == before
    with pytest.raises(ValueError, match="ends in"):
        report.save_figure(ax, tmp_path / "a.txt")


def test_plotting_bounds_needs_no_pandas():
    code = (
        "import sys; from stabgen.report import plot_winners, save_figure; sys.exit('pandas' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
