"""The page is one offline file, in which a user's text stays text."""

import re
from dataclasses import replace
from html.parser import HTMLParser

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure

import stabgen
from stabgen.report import figures
from stabgen.report.page import write_report
from stabgen.report.small_font import small_font
from stabgen.running import reportable

HOSTILE = '=<script>alert("x")</script> $\\frac{$ ../../up 漢'


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.addresses, self.text = set(), [], ""
        self.feed(path.read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attrs):
        self.tags.add(tag)
        self.addresses += [value for name, value in attrs if name in ("src", "href")]

    def handle_data(self, data):
        self.text += data


@pytest.mark.filterwarnings("error::UserWarning")
def test_names_stay_text_in_the_page_the_figures_the_file_names_and_the_csv(tmp_path):
    population = stabgen.FinitePopulation([[0], [1]], [0, 1], name=HOSTILE)
    study = {"name": HOSTILE, "description": HOSTILE, "population": population, "learner": "mean", "n": 10}
    stabgen.run({"name": HOSTILE, "trials": 30, "studies": [study]}, out := tmp_path / "a" / "out")
    page = Page(out / "report.html")
    assert HOSTILE in page.text
    assert "script" not in page.tags
    assert all(address.startswith(("data:", "#")) for address in page.addresses)
    assert sum(address.startswith("data:image/png") for address in page.addresses) == 3
    figures = [path for path in tmp_path.rglob("*.*") if path.suffix in (".png", ".pdf")]
    assert (len(figures), {path.parent for path in figures}) == (6, {out / "figures"})
    assert all(path.stem.replace("-", "").replace("_", "").isalnum() for path in figures)
    assert set(pd.read_csv(out / "checks.csv")[["study", "population"]].to_numpy().flat) == {f"'{HOSTILE}"}


def test_a_run_with_no_finished_cell(tmp_path, run):
    nothing = {"cells": run.cells[:0], "table": run.table()[:0], "outcomes": [], "gaps": pytest.fail}
    results = replace(
        reportable(run), **nothing, versions={"numpy": "9.9"}, unfinished=3, failures=("<b>no",)
    )
    text = Page(write_report(tmp_path, results)).text
    for part in ("This run is unfinished", "3 cells", "<b>no", "No cell has finished", "9.9"):
        assert part in text


@pytest.mark.filterwarnings("error::UserWarning")
@pytest.mark.parametrize(
    "settings",
    [
        {"epsilon": [1e-300, 1e300]},
        {"delta": [1e-300, 0.999], "m": 1},
        {"learner": {"name": "mean", "claimed_gamma": [1e-300, 1]}},
    ],
)
def test_extreme_axes_lose_no_figure(tmp_path, settings):
    stabgen.run({"population": "bernoulli", "learner": "mean", "n": 100, "trials": 30, **settings}, tmp_path)
    assert "could not be drawn" not in Page(tmp_path / "report.html").text
    assert len(list(tmp_path.glob("figures/*.pdf"))) >= 1


def test_a_figure_that_fails_costs_nothing_else(tmp_path, run):
    cells, table = run.cells.query("study == 'claimed'"), run.table().query("study == 'claimed'")
    results = replace(reportable(run), cells=cells, table=table, gaps=lambda _: [float("nan")])
    with pytest.warns(UserWarning, match="lacks the figure claimed_gap-.*gaps must be"):
        page = Page(write_report(tmp_path, results))
    assert page.text.count("could not be drawn") == 2
    assert [path.name for path in tmp_path.glob("figures/*.pdf")] == ["claimed_looseness.pdf"]


@pytest.fixture
def undrawn(monkeypatch):
    """Skip the rendering, where only the page's text and its choice of figures matter."""
    monkeypatch.setattr(figures, "render", lambda *_: {"png": bytes(24)})


def test_an_own_sweep_opens_with_its_measurements(tmp_path, own_run, undrawn):
    page = write_report(tmp_path, reportable(own_run))
    text, stems = Page(page).text, re.findall('<figure id="(.*?)"', page.read_text(encoding="utf-8"))
    assert stems[:3] == ["sampled_gap", "sampled_risks", "sampled_stability"]
    assert {"coin_looseness-steps", "coin_quantile"} <= set(stems)
    order = [
        "The mean gap between",
        "True risks were estimated",
        "If removing one of n",
        "(1)",
        "Feldman and",
    ]
    assert sorted(order, key=text.index) == order
    assert "survive as printed" not in text


def test_the_papers_cards_appear_when_the_config_asks(tmp_path, own_run, undrawn):
    results = reportable(own_run)
    results = replace(results, config={"studies": [{"name": "coin", "bounds": ["paper_tail"]}]})
    text = Page(write_report(tmp_path, results)).text
    assert text.index("If removing one of n") < text.index("(1)") < text.index("Why is (1) so loose?")
    assert "Only the first two bounds are guarantees" in text


@pytest.mark.filterwarnings("error::UserWarning")
def test_a_report_s_figure_loses_no_character_to_the_small_font(tmp_path):
    def draw(ax):
        ax.set(title="Ünïcode ж", xlabel="n ≤ 10⁵")
        fonts.extend([ax.title.get_fontproperties(), ax.xaxis.label.get_fontproperties()])

    fonts = []
    with small_font() as font:
        files = figures.render(figures.FigureSpec("any", "", draw), font)
    assert [each.get_file() for each in fonts] == [None, str(font)]
    assert b"/FontFile2" in files["pdf"]
    assert b"/Type3" not in files["pdf"]
    (path := tmp_path / "any.png").write_bytes(files["png"])
    assert stabgen.report.save_figure(Figure(), path, dpi=10) == path


def test_a_report_s_labels_stand_where_matplotlib_would_put_them(run):
    axes = []

    def draw(ax):
        axes.append(stabgen.report.plot_curve(run.cells.query("study == 'sizes'"), ax=ax))

    with small_font() as font:
        figures.render(figures.FigureSpec("any", "", draw), font)
    (ours,) = axes
    draw(Figure(ours.figure.get_size_inches(), ours.figure.dpi).add_subplot())
    for ax in axes:
        ax.figure.draw_without_rendering()
    found, usual = (
        np.array([each.label.get_window_extent().extents for each in (ax.xaxis, ax.yaxis)]) for ax in axes
    )
    assert found == pytest.approx(usual, abs=8)
