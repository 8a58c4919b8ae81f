"""How a report shows bounds that depend on the data, those that are false in general, and a lone pick."""

from dataclasses import replace

import numpy as np
import pytest
from matplotlib.figure import Figure

import stabgen
from stabgen.report import figures
from stabgen.report.page import write_report
from stabgen.report.tally import tallies
from stabgen.report.terminal import summary_text
from stabgen.running import reportable


def generous(*, empirical_risk):
    return 0.5001


def tiny(*, empirical_risk):
    return 0.0


def naive(*, n, gamma, delta):
    return gamma + np.sqrt(np.log(1 / delta) / (2 * n))


@pytest.fixture(scope="module")
def coin(tmp_path_factory):
    config = {"population": {"name": "bernoulli", "p": 0.2}, "learner": "mean", "n": [50, 200], "m": 1}
    folder = tmp_path_factory.mktemp("coin")
    stabgen.run({**config, "trials": 100, "bounds": [generous, tiny, naive]}, folder, report=False)
    return stabgen.load(folder)


def drawn(run):
    results = reportable(run)
    return {spec.kind: spec for spec in figures.figure_specs(results.studies[0], results)}


def axes_of(spec):
    spec.draw(ax := Figure().add_subplot())
    return ax


def legend(ax):
    return [text.get_text() for text in ax.get_legend().get_texts()]


def test_each_bound_s_own_failure_rate_is_drawn(coin):
    specs, rates = drawn(coin), [(coin.gaps(cell) > 0).mean() for cell in (0, 1)]
    assert [kind for kind in specs if kind.startswith(("failure", "quantity"))] == ["failure-rate-tiny"]
    ax = axes_of(specs["failure-rate-tiny"])
    assert ax.lines[0].get_ydata() == pytest.approx(rates)
    assert ax.get_ylim()[0] < 0.05 < max(rates) < ax.get_ylim()[1]
    assert legend(axes_of(specs["mean-bounds"]))[:3] == ["gap", "generous (claimed)", "tiny (claimed)"]


def test_the_terminal_and_the_page_set_failure_rates_apart_from_measurements(coin, tmp_path, monkeypatch):
    text = " ".join(summary_text(reportable(coin)).split())
    assert "learner n empirical risk true risk gap mean 50" in text
    assert "mean 50 generous (claimed) 0.501 0 0.05 undecided" in text
    assert f"mean 200 tiny (claimed) 0 {(coin.gaps(1) > 0).mean():.3f} +- " in text
    # ln(0.0005) / ln(0.95) = 148.2
    assert "Raise trials x m well above 149." in text
    monkeypatch.setattr(figures, "render", lambda *_: {"png": bytes(24)})
    assert '>generous (claimed)</td><td class="n">0.501<' in write_report(
        tmp_path, reportable(coin)
    ).read_text("utf-8")


def test_a_bound_that_is_false_in_general_says_so_in_figures_and_tables(coin):
    assert "naive (false in general)" in legend(axes_of(drawn(coin)["quantile"]))
    assert "naive & false in general" in coin.to_latex(verdicts=True, width=None)
    assert "(claimed)" not in coin.to_latex(["n", "naive"], width=None)


def test_claims_on_a_pick_of_one_dataset_show_only_if_violated_or_asked_for(coin):
    results, table = reportable(coin), coin.table()
    assert "selector_utility" not in summary_text(results)
    assert "nothing to pick among" in summary_text(results)
    assert "utility" not in coin.to_latex(verdicts=True)
    table.loc[table.claim == "selected_gap", "verdict"] = "violated"
    for other in (
        replace(results, table=table),
        replace(results, table=coin.table().assign(m=2)),
        replace(results, config={"studies": [{"bounds": ["selector_utility"]}]}),
    ):
        assert "selector_utility" in summary_text(other)


def test_a_proved_bound_on_the_data_says_if_its_gamma_is_claimed(tmp_path):
    config = {"population": "bernoulli", "learner": {"name": "mean", "claimed_gamma": 0.1}, "n": [50, 200]}
    stabgen.run({**config, "trials": 30, "m": 1, "bounds": ["risk"]}, tmp_path, report=False)
    run = stabgen.load(tmp_path)
    assert "risk (at a claimed gamma)" in summary_text(reportable(run))
    assert "risk (at a claimed γ)" in legend(axes_of(drawn(run)["mean-bounds"]))


def test_looseness_is_over_the_cells_that_hold_and_are_more_than_rounding(coin):
    rows = reportable(coin).checks[:3].assign(claim="any", bound=1.0, se=0.0, estimate=[0.5, 0.1, 1e-32])
    assert tallies(rows.assign(verdict=["holds", "undecided", "holds"]))[0].looseness == "2"
