"""Settings of a population that follow n."""

import math

import pytest
from sklearn.linear_model import LinearRegression

import stabgen
from stabgen import report

QUARTER = {"scale": 0.25, "power": 1}
LEAST_SQUARES = {"name": LinearRegression(fit_intercept=False), "loss_bound": math.inf}
WIDTH = {"width": lambda model, X, y: X.shape[1]}


def cells_of(folder, **config):
    stabgen.run({"trials": 30, "m": 1, **config}, folder, report=False)
    return stabgen.load(folder).cells


def test_least_squares_in_a_growing_dimension_has_the_known_risk(tmp_path):
    population = {"name": "gaussian", "features": QUARTER, "test_size": 500}
    cells = cells_of(tmp_path, population=population, learner=LEAST_SQUARES, n=[16, 40, 80], trials=150)
    n, d = cells["n"], cells["population.features_at_n"]
    assert d.tolist() == [4, 10, 20]
    assert (abs(cells.true_risk - (1 + d / (n - d - 1))) < 3 * cells.true_risk_se).all()
    assert (cells.true_risk_se < 0.04).all()
    alone = stabgen.simulate(population, LEAST_SQUARES, n=16, trials=150).summary
    assert (alone["true_risk"], alone["population.features_at_n"]) == (cells.true_risk[0], 4)


def test_each_rule_is_one_curve(tmp_path):
    population = {"name": "synthetic", "size": 50, "features": {"scale": [0.25, 0.5], "power": 1}}
    learner = {"name": "ridge", "lam": 1}
    cells = cells_of(tmp_path, population=population, learner=learner, n=[8, 16, 32], quantities=WIDTH)
    assert cells["width"].tolist() == cells["population.features_at_n"].tolist() == [2, 4, 8, 4, 8, 16]
    lines = [line.get_ydata() for line in report.plot_curve(cells, y="width").lines]
    assert [list(line) for line in lines if len(line) == 3] == [[2, 4, 8], [4, 8, 16]]
    ax = report.plot_curve(cells, x="population.features_at_n", y="width")
    assert [list(line.get_xdata()) for line in ax.lines] == [[2, 4, 8], [4, 8, 16]]


def test_a_rule_and_its_value_share_their_trials(tmp_path):
    settings = {"learner": {"name": "ridge", "lam": 1}, "n": 20}
    cells_of(tmp_path, population={"name": "synthetic", "features": 5}, **settings)
    files = {path: path.stat().st_ino for path in tmp_path.glob("trials/*")}
    cells = cells_of(tmp_path, population={"name": "synthetic", "features": QUARTER}, **settings)
    assert {path: path.stat().st_ino for path in tmp_path.glob("trials/*")} == files
    assert cells["population.features_at_n"].tolist() == [5]


def plain(n, rng, d, top=1):
    return rng.normal(size=(n, d)), top * rng.random(n)


def annotated(n, rng, d: int, top: float = 1):
    return plain(n, rng, d, top)


@pytest.mark.parametrize(
    ("sampler", "n", "rule"), [(plain, 12, {}), (plain, 13, {"round": True}), (annotated, 13, {})]
)
def test_a_sampler_gets_the_value_at_n_for_its_test_rows_too(tmp_path, sampler, n, rule):
    params = {"d": {"of_n": QUARTER | rule}, "top": {"of_n": {"power": -1}}}
    population = {"name": sampler, "params": params, "test_size": 50}
    cells = cells_of(
        tmp_path, population=population, learner="mean", n=[n, 2 * n - n % 2 * 2], quantities=WIDTH
    )
    assert cells["width"].tolist() == cells["population.params.d_at_n"].tolist() == [3, 6]
    assert (cells.true_risk * cells.n**2).tolist() == pytest.approx([1 / 12] * 2, rel=0.2)


@pytest.mark.parametrize(
    ("population", "message"),
    [
        (
            {"name": "gaussian", "features": {"scale": 2}},
            "population.features must be a number, or a mapping",
        ),
        ({"name": "bernoulli", "p": {"power": 1}}, "population.p must be .* got 20"),
        ({"name": plain, "params": {"d": {"of_n": 2}}}, "population.params.d.of_n must be"),
    ],
)
def test_a_bad_rule_is_named(population, message):
    with pytest.raises(ValueError, match=message):
        stabgen.simulate(population, "mean", n=20)


def test_a_population_that_is_already_made_cannot_follow_n():
    with pytest.raises(ValueError, match="give the population as a mapping"):
        stabgen.SampledPopulation(plain, params={"d": {"of_n": QUARTER}})
