"""A curve joins only cells that differ in x alone, and says what it shows."""

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure

from stabgen import report
from stabgen.simulation.summary import WITHOUT_INTERVAL


@pytest.fixture
def cells():
    settings = [("ridge", "squared", 0.1, 1), ("ridge", "squared", 1, 2), ("net", "zero_one", np.nan, 5)]
    rows = [
        {
            "label": label,
            "learner": "import",
            "loss": loss,
            "n": n,
            "gamma": 1 / n,
            "learner.lam": lam,
            "gap": c / n,
        }
        for label, loss, lam, c in settings
        for n in (1000, 10, 100)
    ]
    return pd.DataFrame(rows).eval("gap_low = gap / 2").eval("gap_high = gap * 2")


def curve(cells, **options):
    ax = report.plot_curve(cells, ax=Figure().add_subplot(), **options)
    ax.figure.draw_without_rendering()
    return ax


def legend(ax):
    return [text.get_text() for text in ax.get_legend().get_texts()]


def test_a_line_for_each_setting_with_its_intervals(cells):
    ax = curve(cells, labels={"learner.lam": "λ", "net": "MLP", "n": "rows"})
    for line, bars, c in zip(ax.lines, ax.collections, (1, 2, 5), strict=True):
        assert line.get_xydata().tolist() == [[n, c / n] for n in (10, 100, 1000)]
        assert bars.get_segments()[1][:, 1] == pytest.approx([c / 200, c / 50])
    assert legend(ax) == [
        "ridge, loss = squared, λ = 0.1",
        "ridge, loss = squared, λ = 1",
        "MLP, loss = zero_one",
    ]
    assert (ax.get_xscale(), ax.get_yscale(), ax.get_xlabel()) == ("log", "log", "rows")
    assert ax.get_ylabel() == "gap (losses differ: squared and zero_one)"


@pytest.mark.parametrize(
    ("intervals", "bar", "name"), [(False, [0.009, 0.011], "standard errors"), (True, [0.005, 0.02], "99.9%")]
)
def test_bars_are_standard_errors_unless_intervals_are_asked_for(cells, intervals, bar, name):
    ax = curve(cells.eval("gap_se = gap / 10"), intervals=intervals)
    assert len(ax.lines) == 3
    assert ax.collections[0].get_segments()[1][:, 1] == pytest.approx(bar)
    assert f"bars are {name}" in " ".join(ax.texts[0].get_text().split())


@pytest.mark.parametrize(
    "key", ["study", "population", "trials", "m", "change", "test_size", "learner.params.a"]
)
def test_cells_that_differ_in_anything_else_are_not_joined(cells, key):
    ax = curve(cells[:3].assign(**{key: [1, 1, 2]}))
    assert [list(line.get_xdata()) for line in ax.lines] == [[10, 1000], [100]]
    assert len(set(legend(ax))) == 2


def test_repeated_cells_and_lines_renamed_alike_stay_apart(cells):
    assert len(curve(pd.concat([cells[:3]] * 2)).lines) == 2
    assert len(curve(cells, labels={"net": "ridge"}).lines) == 3


def test_a_learner_without_the_key_is_a_level_line(cells):
    zero, ridge, net = curve(cells[cells.n == 10], x="learner.lam").lines
    assert list(zero.get_ydata()) == [0, 0]
    assert (list(ridge.get_ydata()), list(net.get_ydata())) == ([0.1, 0.2], [0.5, 0.5])


def test_text_keys_and_several_quantities(cells):
    ax = curve(cells[:3].assign(n=["c", "a", "b"], true_risk=0.3), y=["gap", "true_risk"])
    assert [label.get_text() for label in ax.get_xticklabels()] == ["c", "a", "b"]
    assert (legend(ax), ax.get_ylabel()) == (["gap", "true risk"], "gap and true risk (squared loss)")


@pytest.mark.filterwarnings("error::UserWarning")
@pytest.mark.parametrize("column", ["n", "gap", "gap_high"])
@pytest.mark.parametrize(
    "values",
    [
        [5e-324, 1, 1.7e308],
        [0, 1, np.inf],
        [-np.inf, -1, np.nan],
        [0, 0, 0],
        [1, 1 + 1e-15, 1],
        [-1e99, 0, 1e99],
    ],
)
def test_extreme_values(cells, column, values):
    ax = curve(cells[:3].assign(**{column: values}, label="_$\\frac{$ 漢\x1b" * 50))
    assert np.isfinite([*ax.get_xlim(), *ax.get_ylim()]).all()
    assert legend(ax)[0].startswith("_$\\frac{$ <6F22>")


def test_the_cells_of_a_run_stay_joined_across_a_note(own_run):
    ax = curve(own_run.cells.assign(note=["", "odd", "", ""]), y="hypothesis_stability")
    assert [list(line.get_xdata()) for line in ax.lines] == [[6, 24], [200, 800]]
    note = " ".join(ax.texts[0].get_text().split())
    for part in ("some true risks are estimated", "removing a row", "note column"):
        assert part in note


def test_a_bound_without_an_interval_is_no_setting(cells):
    ax = curve(cells[:3].assign(**dict.fromkeys(WITHOUT_INTERVAL, (1, 2, 3))))
    assert [list(line.get_xdata()) for line in ax.lines] == [[10, 100, 1000]]


def test_bad_input(cells):
    for options, message in (
        ({"y": "gaps"}, "Did you mean 'gap'"),
        ({"x": "lam"}, "learner.lam"),
        ({"y": []}, "y must"),
    ):
        with pytest.raises(ValueError, match=message):
            curve(cells, **options)
    with pytest.raises(ValueError, match="No cell has"):
        curve(cells.assign(gap=np.nan))


def test_half_of_a_proved_beta_is_not_called_a_proved_gamma(cells):
    cells = cells.assign(gamma_source="proved", covers_removal=cells.label != "net")
    (note,) = curve(cells, y="gamma").texts
    assert "γ is proved, but stands for β/2 for net" in note.get_text()


def test_a_label_that_must_be_cut_still_says_that_losses_differ(cells):
    cells = cells.assign(true_risk=cells.gap, empirical_risk=cells.gap / 2)
    ax = Figure(figsize=(3.3, 2.6)).add_subplot()
    labels = {"squared": "mean squared error", "zero_one": "classification error rate"}
    report.plot_curve(cells, y=["true_risk", "empirical_risk"], ax=ax, labels=labels)
    assert "losses differ" in " ".join(ax.get_ylabel().split())


def test_scales_on_request(cells):
    ax = curve(cells, xscale="linear", yscale="linear")
    assert (ax.get_xscale(), ax.get_yscale()) == ("linear", "linear")
    ax = curve(cells[:3].assign(n=[3, 4, 5], gap=[0.2, 0.3, -0.1]), xscale="log", yscale="log")
    assert (ax.get_xscale(), ax.get_yscale(), legend(ax)[-1]) == ("log", "log", "below the axis")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"yscale": "logarithmic"}, "one of log, linear"),
        ({"x": "label", "xscale": "log"}, "not a column of numbers"),
        ({"x": "label", "rate": True}, "a column of numbers"),
        ({"theory": lambda n: 1 / n}, "a mapping from names to functions"),
        ({"theory": {"mine": lambda n: n / 0}}, "theory 'mine'"),
        ({"title": report.Tex(r"$\nonsense$")}, "A Tex label.*nonsense"),
    ],
)
def test_bad_options(cells, options, message):
    with pytest.raises(ValueError, match=message):
        curve(cells, **options)


@pytest.mark.parametrize(
    "gaps", [[0.035, 0.021, 0.009, 1e-32], [0.1, 1e-3, 1e-5, 0], [0.1, 1e-3, 1e-5, -1e-18]]
)
def test_a_zero_does_not_flatten_the_other_values(gaps):
    ax = curve(pd.DataFrame({"n": [3, 5, 8, 20], "gap": gaps}))
    heights = (ax.transData - ax.transAxes).transform(list(zip([3, 5, 8], gaps, strict=False)))[:, 1]
    assert (np.diff(heights) < -0.2).all()


def test_bars_that_would_overlap_stand_side_by_side(cells):
    ax = curve(cells)
    places = [bars.get_transform().transform(bars.get_segments()[0])[0, 0] for bars in ax.collections]
    assert (np.diff(places) > 3 * ax.figure.dpi / 72).all()
    apart = curve(cells.eval("gap_se = gap / 100"))
    assert all(line.get_transform() == apart.transData for line in apart.lines)


def test_a_users_quantity_is_not_given_the_units_of_the_loss(cells):
    assert curve(cells.assign(norm=cells.gap), y="norm").get_ylabel() == "norm"


def test_a_key_without_its_prefix_is_suggested(cells):
    with pytest.raises(ValueError, match=r"Did you mean 'learner\.lam'"):
        curve(cells, x="lam")


def test_only_a_tex_label_is_mathematics(cells):
    labels = {"learner.lam": report.Tex(r"$\lambda, \; x$"), "n": "$n$", "gap": report.Tex(r"$\Delta$")}
    ax = curve(cells[:6].assign(label="$5 or $6\\"), labels=labels, title=report.Tex("$a^2$"))
    assert legend(ax)[0] == r"\$5 or \$6$\backslash$, $\lambda, \; x$ = 0.1"
    assert (ax.get_ylabel(), ax.get_title()) == (r"$\Delta$ (squared loss)", "$a^2$")
    texts = [ax.get_legend().get_texts()[0], ax.yaxis.label, ax.title, ax.xaxis.label]
    assert [text.get_parse_math() for text in texts] == [True, True, True, False]
    names = curve(cells, x="label", labels={"ridge": report.Tex("$r$"), "net": "$x$"}).get_xticklabels()
    assert [(name.get_text(), name.get_parse_math()) for name in names] == [("$r$", True), ("$x$", False)]


def test_a_setting_that_follows_n_reads_as_a_formula(cells):
    rules = ["{scale: 0.5, power: -0.5}", "{power: 1}", "{power: -0.25, scale: 2}"]
    ax = curve(cells[:3].assign(**{"learner.lam": rules}))
    assert legend(ax) == ["ridge, lam = 0.5/√n", "ridge, lam = n", "ridge, lam = 2/n^0.25"]
