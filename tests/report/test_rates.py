"""Exponents are the known ones, their errors are of the right size, and a curve that bends does not fit."""

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure

import stabgen
from stabgen import report
from stabgen.report.rates import power_law

SIZES = np.array([10.0, 30, 100, 300, 1000])


def finished(folder, **config):
    stabgen.run(config, folder, report=False)
    return stabgen.load(folder)


@pytest.fixture(scope="module")
def coin(tmp_path_factory):
    learner = {"name": "mean", "loss": "absolute"}
    folder = tmp_path_factory.mktemp("coin")
    return finished(folder, population="bernoulli", learner=learner, n=[10, 30, 100, 300], trials=2000, m=1)


def test_the_mean_of_a_coin_has_the_gap_one_over_2n(coin):
    (rate,) = coin.rate("gap").itertuples()
    assert (rate.curve, rate.quantity, rate.points, rate.fits, rate.note) == ("mean", "gap", 4, True, "")
    assert abs(rate.exponent + 1) < 3 * rate.exponent_se < 0.06
    assert rate.coefficient == pytest.approx(0.5, rel=0.2)
    cells = coin.cells
    line, covariance = np.polyfit(
        np.log(cells.n), np.log(cells.gap), 1, w=cells.gap / cells.gap_se, cov="unscaled"
    )
    assert rate.exponent == pytest.approx(line[0])
    assert rate.exponent_se >= 0.9999 * covariance[0, 0] ** 0.5


def test_bounds_and_some_of_the_cells(coin):
    rates = coin.rate(["gap", "paper_second_moment"], cells=coin.cells.query("n > 10")).set_index("quantity")
    bounds = coin.checks.query("claim == 'paper_second_moment' and n > 10")
    assert rates.points.tolist() == [3, 3]
    assert rates.exponent["paper_second_moment"] == pytest.approx(
        np.polyfit(*np.log([bounds.n, bounds.bound]), 1)[0]
    )
    for options, message in (
        ({"y": "gaps"}, "Did you mean 'gap'"),
        ({"y": "gap", "x": "label"}, "of numbers"),
    ):
        with pytest.raises(ValueError, match=message):
            coin.rate(**options)


def test_what_a_claim_measured_is_a_column_that_no_default_table_shows(coin):
    cells, checks = coin.with_bounds(), coin.checks.query("claim == 'paper_tail'")
    columns = [f"paper_tail_estimate{end}" for end in ("", "_se", "_low", "_high")]
    assert cells[columns].values.tolist() == checks[["estimate", "se", "low", "high"]].values.tolist()
    (rate,) = coin.rate("paper_second_moment_estimate").itertuples()
    assert rate.exponent == pytest.approx(coin.rate("squared_gap").exponent[0], abs=1e-3)
    assert "estimate" not in coin.to_latex()


def test_cells_that_share_their_datasets_are_resampled_together(tmp_path):
    learner = {"name": "ridge", "lam": [4, 5, 6]}
    run = finished(tmp_path, population="diabetes", learner=learner, n=20, trials=200, m=1)
    (rate,) = run.rate("squared_gap", x="learner.lam").itertuples()
    values = np.square([run.gaps(cell) for cell in range(3)])
    draws = values[:, np.random.default_rng(0).integers(200, size=(2000, 200))].mean(axis=2)
    weights = run.cells.squared_gap / run.cells.squared_gap_se
    resampled = np.polyfit(np.log([4, 5, 6]), np.log(draws), 1, w=weights)[0].std()
    independent = np.polyfit(np.log([4, 5, 6]), np.log(values.mean(axis=1)), 1, w=weights, cov="unscaled")[1]
    assert 0.9 * resampled < rate.exponent_se < 3 * resampled < 0.5 * independent[0, 0] ** 0.5
    ax = report.plot_curve(run.cells, x="learner.lam", y="squared_gap", rate=True)
    (entry,) = (text.get_text() for text in ax.get_legend().get_texts())
    assert ("slope" in entry, "±" in entry) == (True, False)


@pytest.mark.parametrize("shared", [0, 0.9])
def test_the_error_covers_the_exponent_and_a_true_law_fits(shared):
    correlation = shared ** np.abs(np.subtract.outer(range(5), range(5)))
    truth, noise = SIZES**-0.5, np.random.default_rng(1).multivariate_normal(np.zeros(5), correlation, 400)
    rates = pd.DataFrame(
        power_law(SIZES, truth * (1 + 0.05 * each), 0.05 * truth, correlation) for each in noise
    )
    assert 0.8 < ((rates.exponent + 0.5) / rates.exponent_se).std() < 1.05
    assert rates.fits.mean() > 0.98


@pytest.mark.parametrize(
    ("values", "errors", "note"),
    [
        (0.01 + 1 / SIZES, 0.02 / SIZES, "No power law fits: a point is"),
        (0.01 + 1 / SIZES, np.nan * SIZES, "No power law fits: a point is"),
        ((SIZES < 200) / SIZES, 0.02 / SIZES, "No power law fits: a point is"),
        (np.where(SIZES < 200, 1 / SIZES, 1e-32), 0 * SIZES, "far below the line"),
        (np.where(SIZES < 50, 1 / SIZES, np.nan), 0.02 / SIZES, "any two points"),
        (-1 / SIZES, 0.02 / SIZES, "Fewer than two"),
    ],
)
def test_it_says_when_no_law_fits(values, errors, note):
    rate = power_law(SIZES, values, errors, np.eye(5))
    assert (rate.fits, note in rate.note) == (False, True)


def test_cells_that_are_lost_in_noise_do_not_flatten_the_curve():
    """As for a mean gap, which falls as 1/n while its error falls as the root of that."""
    sizes = 10 ** np.arange(1, 5.1, 0.5)
    errors, noise = 0.04 / sizes**0.5, np.random.default_rng(2).normal(size=(200, len(sizes)))
    rates = pd.DataFrame(power_law(sizes, 1 / sizes + errors * each, errors, np.eye(9)) for each in noise)
    scores = (rates.exponent + 1) / rates.exponent_se
    assert abs(scores.mean()) < 0.25
    assert 0.8 < scores.std() < 1.1


def test_cells_without_spread_do_not_make_a_noisy_curve_exact():
    values = np.array([1.03, 0.98, 1.05, 0.95, 1]) / SIZES
    partly, wholly = (power_law(SIZES, values, 0.04 * values * (at < SIZES), np.eye(5)) for at in (50, 0))
    assert partly.exponent_se == pytest.approx(wholly.exponent_se)


def test_scatter_widens_the_error():
    # Residuals of 0.1 × (1, -2, 1) at errors of 0.01 give a chi-square of 600, and the error is 0.01 / √2.
    x, values = np.exp([-1.0, 0, 1]), np.exp([0.1, -0.2, 0.1])
    assert power_law(x, values, 0.01 * values, np.eye(3)).exponent_se == pytest.approx(0.01 * 300**0.5)


def test_a_figure_draws_the_law_and_the_theory(coin):
    ax = Figure().add_subplot()
    theory = {"1/2n": lambda n: 0.5 / n}
    report.plot_curve(coin.with_bounds(), y=["gap", "paper_second_moment"], ax=ax, rate=True, theory=theory)
    rate, (law, points, bound, known) = coin.rate("gap").iloc[0], ax.lines
    gap, bent, name = (text.get_text() for text in ax.get_legend().get_texts())
    assert float(gap.split()[2].replace("−", "-")) == pytest.approx(rate.exponent, abs=1e-3)
    assert ("±" in gap, bent.endswith("(no power law)"), name) == (True, True, "1/2n")
    assert law.get_ydata() == pytest.approx(rate.coefficient * law.get_xdata() ** rate.exponent)
    assert known.get_ydata() == pytest.approx(0.5 / known.get_xdata())
    assert (points.get_linestyle(), bound.get_linestyle()) == ("None", "--")
