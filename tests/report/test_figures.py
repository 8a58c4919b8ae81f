"""The public figures draw the numbers that they are given, on the axes that they are given."""

import matplotlib as mpl
import numpy as np
import pytest
from matplotlib.figure import Figure
from sklearn.dummy import DummyRegressor

import stabgen
from stabgen import bounds, report


@pytest.fixture
def ax():
    before = dict(mpl.rcParams)
    yield Figure(layout="constrained").add_subplot()
    assert dict(mpl.rcParams) == before


def drawn(ax, values):
    """Whether some line or set of markers has exactly these heights."""
    heights = [line.get_ydata() for line in ax.lines]
    heights += [path.vertices[:, 1] for collection in ax.collections for path in collection.get_paths()]
    return any(len(each) == len(values) and np.allclose(each, values, rtol=1e-9, atol=0) for each in heights)


@pytest.mark.parametrize(
    ("plot", "study", "claims"),
    [
        (report.plot_second_moment, "sizes", ["paper_second_moment", "sharp_second_moment"]),
        (report.plot_quantile, "sizes", ["paper_tail", "tightest_tail"]),
        (report.plot_pick_gap, "printed", ["selected_gap_as_printed", "selected_gap"]),
    ],
)
def test_a_statistic_stands_against_both_its_bounds(ax, checks, plot, study, claims):
    rows = checks[checks.study == study]
    assert plot(ax, rows) is ax
    assert (ax.get_xscale(), ax.get_yscale()) == ("log", "log")
    for claim in claims:
        assert drawn(ax, rows[rows.claim == claim].bound)
        assert drawn(ax, rows[rows.claim == claim].estimate)


@pytest.mark.parametrize("plot", [report.plot_quantile, report.plot_pick_risk, report.plot_looseness])
def test_a_mixed_table_draws_and_marks_a_claimed_gamma(ax, checks, plot):
    plot(ax, checks).figure.draw_without_rendering()
    assert any("claimed" in text.get_text() for text in ax.texts)


def test_epsilon_runs_from_zero_to_the_argmax(ax, checks):
    report.plot_pick_gap(ax, checks[checks.study == "picks"])
    assert [label.get_text() for label in ax.get_xticklabels()] == ["0", "1", "∞"]


def bars(ax, gaps, checks):
    return report.plot_gap_histogram(ax, gaps, checks).patches[0].get_data()[:2]


def test_unevenly_spaced_gaps_give_a_histogram_without_notches(ax):
    cell = stabgen.simulate({"name": "bernoulli", "p": 0.3}, "mean", n=1000, trials=50_000)
    heights, _ = bars(ax, cell.true_risk - cell.empirical_risk, cell.checks)
    rises = np.diff(heights[heights > heights.max() / 20]) > 0
    assert np.count_nonzero(np.diff(rises)) == 1


def test_the_histogram_is_empty_between_clusters(ax):
    checks = stabgen.simulate("bernoulli", "mean", n=50, trials=30).checks
    cluster = np.repeat(np.arange(10) / 1000, 100)
    heights, edges = bars(ax, np.append(cluster, cluster + 0.5), checks)
    assert np.diff(edges)[heights == 0].sum() > 0.47


@pytest.mark.parametrize(("population", "p"), [("bernoulli", 0.5), ("bernoulli", 0), ("beta", None)])
def test_the_gaps_distribution(ax, population, p):
    cell = stabgen.simulate({"name": population, **({} if p is None else {"p": p})}, "mean", n=50, trials=100)
    gaps = cell.true_risk - cell.empirical_risk
    heights, edges = bars(ax, gaps, cell.checks)
    assert edges[0] <= gaps.min() <= gaps.max() <= edges[-1]
    assert (heights.sum() if p == 0 else heights @ np.diff(edges)) == pytest.approx(1)
    tail = report.plot_gap_tail(Figure().add_subplot(), gaps, cell.checks)
    if p != 0:
        thresholds, shares = tail.lines[0].get_data()
        assert shares == pytest.approx([np.mean(gaps >= threshold) for threshold in thresholds])


def test_figures_of_the_bounds(ax):
    sizes, gammas = np.array([10, 1000, 10**5]), np.array([1e-6, 1e-3, 1e-2])
    report.plot_bounds_against_n(ax, n=sizes, gamma=1 / sizes, delta=0.05)
    assert drawn(ax, bounds.tightest(n=sizes, gamma=1 / sizes, delta=0.05))
    point = {"n": sizes, "gamma": 1 / sizes, "delta": 0.05}
    published = report.plot_bounds_against_n(Figure().add_subplot(), **point, published_only=True)
    assert drawn(published, bounds.tightest(**point, published_only=True))
    assert not drawn(published, bounds.tilt(**point))
    room = report.plot_tightness(Figure().add_subplot(), n=1000, gamma=gammas, delta=0.05)
    assert drawn(room, bounds.coin_memoriser(n=1000, gamma=gammas, delta=0.05))
    winners = report.plot_winners(Figure().add_subplot(), n=sizes, gamma=gammas, delta=0.05)
    assert [text.get_text() for text in winners.get_legend().get_texts()] == ["tilt", "cantelli"]


def legend(ax):
    return [text.get_text() for text in ax.get_legend().get_texts()]


def test_further_bounds_are_drawn_and_marked(ax, own_run):
    checks = own_run.checks
    report.plot_quantile(ax, checks)
    for claim in ("bousquet_elisseeff", "too_small"):
        assert drawn(ax, checks[checks.claim == claim].bound)
    assert {"bousquet_elisseeff (quoted)", "violates too_small (claimed)"} <= set(legend(ax))


def test_a_loss_up_to_ten_is_vacuous_from_ten(ax):
    learner = DummyRegressor(strategy="constant", constant=0)
    options = {"loss": lambda y, guess: 10 * np.abs(y - guess), "loss_bound": 10, "claimed_gamma": 0.02}
    cell = stabgen.simulate("bernoulli", learner, n=5, trials=30, m=1, **options)
    assert cell.gaps.max() > 1
    report.plot_gap_tail(ax, cell.gaps, cell.checks)
    assert ax.patches[0].get_x() == 10
    widths, levels = ax.lines[1].get_data()
    assert widths == pytest.approx(80 * np.sqrt((4 * 0.002 + 1 / 5) * np.log(8 / levels)))
    assert report.plot_quantile(Figure().add_subplot(), cell.checks).patches[0].get_y() == 10


def test_gaps_without_any_claim(ax, own_run):
    gaps, none = own_run.gaps(0), own_run.checks[:0]
    assert legend(report.plot_gap_tail(ax, gaps, none)) == ["measured, 40 datasets"]
    heights, edges = bars(Figure().add_subplot(), gaps, none)
    assert heights @ np.diff(edges) == pytest.approx(1)


def test_the_steps_of_the_looseness(ax, own_run):
    cell = own_run.cells.iloc[2]
    report.plot_looseness_steps(own_run, own_run.cells[2:3], ax)
    half_beta = own_run.checks.query("n == 200").beta.iloc[0] / 2

    def sharp(gamma):
        gamma = min(gamma, half_beta)
        return (2 * gamma + np.sqrt(1 / 800 + 199 / 200 * gamma**2)) ** 2

    steps = [64 * cell.gamma**2 + 2 / 200, sharp(cell.gamma), sharp(cell.observed_gamma), cell.l2_bound]
    line, guarantees = ax.lines
    assert line.get_xdata() * cell.squared_gap == pytest.approx([*steps, cell.squared_gap])
    assert (list(guarantees.get_ydata()), legend(ax)) == ([0, 1], ["guarantee", "no guarantee"])


def test_no_step_is_a_guarantee_at_a_claimed_gamma(ax, run):
    cell = stabgen.simulate("bernoulli", "mean", n=50, trials=30, measure="stability", claimed_gamma=0.05)
    report.plot_looseness_steps(cell, ax=ax)
    assert (len(ax.lines), legend(ax)) == (1, ["no guarantee"])
    assert "claimed γ" in ax.get_yticklabels()[1].get_text()
    with pytest.raises(ValueError, match='measure="stability"'):
        report.plot_looseness_steps(run)


def test_bad_input(ax, checks):
    for table, message in ((checks[:0], "at least one row"), (checks.drop(columns="low"), "lacks low")):
        with pytest.raises(ValueError, match=message):
            report.plot_quantile(ax, table)
    with pytest.raises(ValueError, match="the one cell"):
        report.plot_gap_tail(ax, [0.1], checks)


def test_a_refuted_claim_does_not_lower_the_step_at_the_observed_change(ax):
    cell = stabgen.simulate("bernoulli", "mean", n=20, trials=200, measure="stability", claimed_gamma=1e-4)
    report.plot_looseness_steps(cell, ax=ax)
    change = cell.summary.observed_gamma
    expected = (2 * change + (1 / 80 + 0.95 * change**2) ** 0.5) ** 2
    assert change > 0.02
    assert ax.lines[0].get_xdata()[2] * cell.summary.squared_gap == pytest.approx(expected)


def test_an_estimator_without_a_label_is_not_called_import(ax):
    cell = stabgen.simulate("bernoulli", DummyRegressor(), n=20, trials=30, m=1, claimed_gamma=0.1)
    report.plot_quantile(ax, cell.checks)
    assert ax.texts[0].get_text().startswith("DummyRegressor on bernoulli")


@pytest.mark.parametrize(("intervals", "name"), [(False, "standard errors"), (True, "99.9% intervals")])
def test_a_statistics_bars_are_what_the_note_says(ax, intervals, name):
    checks = stabgen.simulate("beta", "mean", n=500, trials=50).checks
    report.plot_second_moment(ax, checks, intervals=intervals)
    row = checks.iloc[0]
    expected = [row.low, row.high] if intervals else [row.estimate - row.se, row.estimate + row.se]
    assert ax.collections[0].get_segments()[0][:, 1] == pytest.approx(expected)
    assert name in " ".join(ax.texts[0].get_text().split())
