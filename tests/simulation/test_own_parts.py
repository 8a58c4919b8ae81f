"""A researcher's own learner, population, loss, bound and selector, one at a time."""

import math
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import make_classification
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge
from sklearn.naive_bayes import MultinomialNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline

import stabgen
from stabgen import Claim, FinitePopulation, Learner, Loss, Risks, SampledPopulation, bounds, simulate
from stabgen.estimators import StableRidge
from stabgen.simulation.plan import plan_cell

SMALL = {"n": 20, "trials": 30}
ROWS = {"name": "synthetic", "size": 100, "features": 2}


def inside(summary, name, value):
    """The interval may be wide or endless, so the estimate must be near as well."""
    is_near = abs(summary[name] - value) <= 3.5 * summary[f"{name}_se"]
    return is_near and summary[f"{name}_low"] <= value <= summary[f"{name}_high"]


def coin(n, rng):
    y = (rng.random(n) < 0.5).astype(float)
    return y[:, None], y


@dataclass(frozen=True, kw_only=True)
class ScaledMean(Learner):
    factor: float = 1.0

    def fit(self, X, y):
        return y.mean()

    def losses(self, model, X, y):
        return self.factor * (y - model) ** 2


def test_a_learner_without_a_gamma_gets_risks_and_no_claims():
    cell = simulate(ROWS, KNeighborsClassifier(1), **SMALL, bounds=["bousquet_elisseeff"])
    assert (cell.m, cell.selected, cell.stability, len(cell.checks)) == (1, None, None, 0)
    assert math.isnan(cell.gamma)
    summary = cell.summary
    assert summary[["label", "learner", "loss", "gamma_source"]].tolist() == [
        *("KNeighborsClassifier", "import", "zero_one", "none")
    ]
    assert summary.gap_low < summary.gap == pytest.approx(cell.gaps.mean())
    assert (summary.empirical_risk, summary.squared_gap) == (0, pytest.approx(np.mean(cell.true_risk**2)))
    assert "none is proved or claimed" in repr(cell)


@pytest.mark.parametrize(
    "learner",
    [LinearRegression(fit_intercept=False), {"name": "ridge", "alpha": 1e-9}],
    ids=["import", "ridge"],
)
def test_least_squares_on_gaussian_rows_has_the_known_risks(learner):
    population = {"name": "gaussian", "features": 5, "test_size": 500}
    summary = simulate(population, learner, n=25, trials=600, loss="squared", loss_bound=math.inf).summary
    assert inside(summary, "empirical_risk", 1 - 5 / 25)
    assert inside(summary, "true_risk", 1 + 5 / (25 - 5 - 1))
    assert summary.true_risk_se < 0.0105


def test_heavy_tails_keep_the_variance():
    population = plan_cell(
        {"name": "gaussian", "noise_df": 9, "features_df": 9, "features": 1}, Ridge(), n=5
    ).population
    X, y = population.rows(1, 1, 10**6)
    for values in (X[:, 0], y - X[:, 0]):
        assert (np.mean(values**2), np.mean(values**4)) == pytest.approx((1, 3 + 6 / (9 - 4)), rel=0.04)


def test_test_samples_make_no_claim_fail_or_hold():
    """At this n the noise of a test sample is far above the gaps, and a pick favours lucky noise."""
    population = SampledPopulation(coin, test_size=200)
    learner = {"name": "memoriser", "gamma": 0}

    class Blind(Learner):
        def fit(self, X, y):
            return None

        def losses(self, model, X, y):
            return y

    cell = simulate(population, Blind(), n=40_000, trials=60, m=8, epsilon=math.inf, claimed_gamma=0)
    checks = cell.checks.set_index("claim")
    assert np.quantile(cell.gaps, 0.95) > 5 * checks.bound["tightest_tail"]
    assert np.mean(cell.gaps**2) > 5 * checks.bound["paper_second_moment"]
    assert set(checks.verdict[["tightest_tail", "paper_second_moment", "selector_utility"]]) == {"undecided"}
    assert inside(cell.summary, "squared_gap", 1 / (4 * 40_000))
    exact = simulate("bernoulli", learner, n=40_000, trials=2000, m=8, epsilon=math.inf).checks.set_index(
        "claim"
    )
    assert cell.gaps.max(axis=1).mean() > 2 * (checks.estimate + 3.5 * checks.se)["selected_gap"]
    for claim in ("selected_gap", "tightest_tail", "expected_maximum"):
        assert checks.low[claim] <= exact.estimate[claim] <= checks.high[claim]


def test_the_mean_of_a_million_rows_is_not_falsely_violated():
    def biased(n, rng):
        return np.empty((n, 0)), rng.integers(0, 10, n, dtype=np.int8) == 0

    class Mean(Learner):
        def fit(self, X, y):
            return np.count_nonzero(y) / len(y)

        def fit_rows(self, X, y, rows):
            return self.fit(X, y)

        def losses(self, model, X, y):
            return np.abs(y - model)

    cell = simulate(SampledPopulation(biased), Mean(), n=10**6, trials=30, m=5, claimed_gamma=1e-6)
    checks = cell.checks.set_index("claim")
    assert checks.estimate["tightest_tail"] > 2 * checks.bound["tightest_tail"]
    assert "violated" not in set(checks.verdict)
    assert "estimated" in repr(cell)


@pytest.mark.parametrize(
    "learner",
    [
        "mean",
        {"name": "ridge", "lam": 1},
        {"name": "svm", "lam": 1},
        {"name": "kernel_ridge", "lam": 1},
        "sgd",
    ],
    ids=str,
)
def test_a_built_in_learner_on_a_sampler_agrees_with_the_exact_population(learner):
    exact = simulate("bernoulli", learner, n=5, trials=4000, m=1).summary
    sampled = simulate(SampledPopulation(coin, 200), learner, n=5, trials=100, m=1).summary
    assert sampled.gamma == exact.gamma
    assert all(inside(sampled, name, exact[name]) for name in ("empirical_risk", "true_risk"))


def test_a_proved_constant_is_not_used_on_rows_beyond_its_bounds():
    def rarely_long(n, rng):
        X = np.where(rng.random((n, 1)) < (2e-4 if n != 1000 else 0), 50.0, 0.5)
        return X, rng.uniform(-1, 1, n)

    with pytest.raises(ValueError, match="rows of norm at most 1"):
        simulate(rarely_long, {"name": "ridge", "lam": 1}, **SMALL)


def test_texts_and_labels_reach_the_learner_as_drawn():
    def reviews(n, rng):
        good = rng.random(n) < 0.5
        return pd.Series(np.where(good, "so lovely", "so awful")), np.where(good, "good", "bad")

    pipeline = make_pipeline(CountVectorizer(), MultinomialNB(fit_prior=False))
    summary = simulate(SampledPopulation(reviews, 20), pipeline, **SMALL, measure="stability").summary
    assert (summary.label, summary.true_risk, summary.loo_risk) == ("CountVectorizer + MultinomialNB", 0, 0)


def test_a_loss_bound_rescales_every_claim():
    unit = simulate("bernoulli", ScaledMean(), **SMALL, m=3, claimed_gamma=0.01)
    scaled = simulate("bernoulli", ScaledMean(factor=8), **SMALL, m=3, claimed_gamma=0.08, loss_bound=8)
    powers = np.where(unit.checks.claim.str.contains("moment"), 64, 8)[:, None]
    columns = ["estimate", "low", "high", "bound"]
    np.testing.assert_allclose(scaled.checks[columns], unit.checks[columns] * powers)
    assert scaled.checks.verdict.tolist() == unit.checks.verdict.tolist()
    assert (scaled.selected.tolist(), scaled.epsilon) == (unit.selected.tolist(), unit.epsilon)


def test_an_unbounded_loss_gets_only_the_claims_that_need_no_bound():
    options = {"claimed_gamma": 3, "loss_bound": math.inf, "bounds": ["mean_gap", "tilt"]}
    cell = simulate("bernoulli", ScaledMean(factor=8), **SMALL, **options)
    assert cell.checks[["claim", "bound", "verdict"]].to_numpy().tolist() == [
        ["mean_gap", 6, "undecided"],
        ["tilt", math.inf, "vacuous"],
    ]


def test_every_spelling_of_a_loss_agrees():
    losses = [
        "zero_one",
        lambda y_true, y_pred: y_true != y_pred,
        lambda model, X, y: model.predict(X) != y,
        Loss(np.not_equal),
        "numpy.not_equal",
    ]
    for learner in (LogisticRegression(), {"name": "logistic", "C": 1}):
        risks = [simulate(ROWS, learner, **SMALL, loss=loss).true_risk for loss in losses]
        np.testing.assert_allclose(risks, [risks[0]] * len(risks), atol=1e-15)


@pytest.mark.parametrize(
    "learner", [{"name": "ridge", "lam": 1}, StableRidge(alpha=20)], ids=["name", "estimator"]
)
def test_another_loss_has_no_proved_gamma(learner):
    own = simulate(ROWS, learner, **SMALL, m=1)
    rescored = simulate(ROWS, learner, **SMALL, loss=lambda y, f: (y - f) ** 2 / 4)
    assert (own.summary.gamma_source, rescored.summary.gamma_source) == ("proved", "none")
    np.testing.assert_allclose(rescored.true_risk, own.true_risk)


def test_targets_keep_their_units():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(50, 1))
    population = FinitePopulation(X, np.append(100 + 20 * rng.normal(size=49), 250))
    plain, scaled, capped = (
        simulate(population, Ridge(), **SMALL, loss_bound=B) for B in (math.inf, None, 30)
    )
    np.testing.assert_allclose(plain.true_risk, scaled.true_risk * 4 * 250**2)
    assert [cell.summary.loss for cell in (plain, scaled)] == ["squared_error", "squared (±250)"]
    assert 10 < capped.true_risk.max() <= 30


def test_further_bounds_and_claims():
    def my_tail(*, n, beta):
        return beta / n

    deviation = Claim(
        "deviation", lambda trials: np.abs(trials.gaps), lambda n: 1 / math.sqrt(n), range=(0, 1)
    )
    further = [
        "bousquet_elisseeff",
        "paper_tail",
        my_tail,
        deviation,
        Claim("risk", "true_risk", lambda: 0.1),
    ]
    cell = simulate("beta", "mean", n=500, trials=100, bounds=further)
    checks = cell.checks.set_index("claim")
    assert list(checks.index[11:]) == ["bousquet_elisseeff", "my_tail", "deviation", "risk"]
    assert checks.verdict[11:].tolist() == ["holds", "violated", "holds", "holds"]
    assert checks.bound_source[11:].tolist() == ["quoted", "claimed", "claimed", "claimed"]
    assert checks.bound["bousquet_elisseeff"] == bounds.bousquet_elisseeff(n=500, beta=cell.gamma, delta=0.05)
    assert checks.bound["my_tail"] == cell.gamma / 500
    assert checks.estimate["my_tail"] == checks.estimate["paper_tail"]
    assert checks.estimate["deviation"] == pytest.approx(np.abs(cell.gaps).mean())


def test_a_proved_bound_on_another_statistic_is_only_claimed():
    cell = simulate("beta", "mean", **SMALL, bounds=[Claim("misused", "true_risk", "tilt")])
    assert cell.checks.bound_source.iloc[-1] == "claimed"


def test_a_selector_of_ones_own_has_no_proved_privacy():
    def greedy(scores):
        return np.argmax(scores)

    cell = simulate("beta", "mean", n=50, trials=100, epsilon=1e-3, selector=greedy)
    assert (
        cell.selected.tolist()
        == simulate("beta", "mean", n=50, trials=100, epsilon=math.inf).selected.tolist()
    )
    checks = cell.checks.set_index("claim")
    assert set(checks.selector) == {"greedy (no proved privacy)"}
    assert checks.bound_source.tolist() == ["proved"] * 4 + ["claimed"] * 6 + ["proved"]


def test_an_evaluator_may_return_further_quantities():
    class Share(Learner):
        def evaluator(self, population, n):
            def evaluate(samples, rng):
                share = samples.mean(population.targets)
                return Risks(share, np.full_like(share, 0.5), extra={"ones": share * n})

            return evaluate

    cell = simulate(
        "bernoulli",
        Share(),
        n=10,
        trials=500,
        bounds=[Claim("few", "ones", lambda n: 0.4 * n, range=(0, 10))],
    )
    assert inside(cell.summary, "ones", 5)
    assert cell.checks.verdict.tolist() == ["violated"]


def test_settings_depend_on_n():
    root = {"scale": 0.5, "power": 0.5}
    learner = plan_cell(ROWS, {"name": "sgd", "epochs": root, "margin": root}, n=30).learner
    assert (learner.epochs, learner.margin) == (3, pytest.approx(0.5 * 30**0.5))
    for source, name, expected in ((KNeighborsClassifier, "n_neighbors", 3), (Ridge, "alpha", 0.5 * 30**0.5)):
        learner = plan_cell(
            ROWS, {"name": "import", "class": source, "params": {name: {"of_n": root}}}, n=30
        ).learner
        assert (type(value := getattr(learner.class_, name)), value) == (type(expected), expected)


class Evaluating(Learner):
    def __init__(self, make):
        self.make = make

    def evaluator(self, population, n):
        return lambda samples, rng: self.make(np.zeros(len(samples)))


class Predicting:
    def __init__(self, answer):
        self.answer = answer

    def fit(self, X, y):
        pass

    def predict(self, X):
        return self.answer(len(X))


def named(name, function):
    function.__name__ = name
    return function


FAULTS = {
    "The sampler short must return an X of": {"population": named("short", lambda n, rng: coin(n - 1, rng))},
    "The sampler nan must return a finite y": {
        "population": named("nan", lambda n, rng: (coin(n, rng)[0], np.full(n, np.nan)))
    },
    "The sampler alone must return X, y": {"population": named("alone", lambda n, rng: rng.random(n))},
    "fixed gave the same rows for another seed": {
        "population": named("fixed", lambda n, rng: coin(n, np.random.default_rng(0)))
    },
    "unseeded gave different rows": {
        "population": named("unseeded", lambda n, rng: coin(n, np.random.default_rng()))
    },
    r"The loss big must give values in \[0, 1\]; got 2.0.*loss_bound": {
        "loss": named("big", lambda y, f: 0 * y + 2)
    },
    "The loss nan must give finite values >= 0; got nan": {
        "loss": named("nan", lambda y, f: y * np.nan),
        "loss_bound": math.inf,
    },
    "The loss column must give one value for each": {"loss": named("column", lambda y, f: 0 * y[:, None])},
    "got 'mean'. It gave one number": {"loss": named("mean", lambda y, f: 0.5)},
    "The loss broken raised ZeroDivisionError": {"loss": named("broken", lambda y, f: 1 / 0)},
    r"ScaledMean.losses must give values in \[0, 1\]": {"learner": ScaledMean(factor=-1)},
    "Predicting must predict one value for each": {
        "learner": Predicting(lambda rows: np.zeros(1)),
        "loss": "squared",
    },
    "Predicting predicted NaN": {
        "learner": Predicting(lambda rows: np.full(rows, np.nan)),
        "loss": "zero_one",
    },
    "The learner Nothing must define fit": {"learner": type("Nothing", (Learner,), {})()},
    "The evaluator of Evaluating must give each true_risk": {
        "learner": Evaluating(lambda z: Risks(z, z + 2))
    },
    "The evaluator of Evaluating must give one true_risk": {"learner": Evaluating(lambda z: Risks(z, z[1:]))},
    r"The bound nan\(n=20\) returned nan": {"bounds": [named("nan", lambda n: math.nan)]},
    "The statistic of s must give a number for each": {"bounds": [Claim("s", lambda trials: 0, lambda: 1)]},
    "The statistic of s must be .*Did you mean 'gap'": {"bounds": [Claim("s", "gaps", lambda: 1)]},
    "The selector far must return one index": {
        "selector": named("far", lambda scores: 99),
        "claimed_gamma": 0.1,
    },
}


@pytest.mark.parametrize("message", FAULTS)
def test_a_faulty_part_is_named(message):
    with pytest.raises(ValueError, match=message):
        stabgen.simulate(**{"population": ROWS, "learner": Ridge(), **SMALL, **FAULTS[message]})


def test_a_rare_class_is_coded_alike_in_every_sample():
    def rare(n, rng, share):
        return np.ones((n, 1)), np.where(rng.random(n) < share, "pos", "neg")

    learner = {"name": "svm", "lam": 0.1}
    assert (
        simulate(SampledPopulation(rare, 5000, params={"share": 2e-4}), learner, **SMALL, m=1).true_risk.max()
        < 0.01
    )
    with pytest.raises(ValueError, match="held only one"):
        simulate(SampledPopulation(rare, params={"share": 0}), learner, **SMALL)


def test_a_sampler_that_draws_a_new_problem_on_each_call_is_refused():
    def weights_inside(n, rng):
        X = rng.normal(size=(n, 5))
        return X, X @ rng.normal(size=5) + rng.normal(size=n)

    def library(n, rng):
        return make_classification(n, random_state=rng.integers(2**31))

    for sample in (weights_inside, library):
        with pytest.raises(ValueError, match="another distribution on each call"):
            SampledPopulation(sample)


def test_a_constant_is_not_capped_below_its_loss():
    class Wide(ScaledMean):
        loss_bound = 1000

        def proved_stability(self, n):
            return stabgen.Stability.remove_one(25, loss="wide", **self.options)

    Wide.options = {"loss_bound": 1000}
    assert plan_cell("bernoulli", Wide(), n=9).info.gamma == 25
    Wide.options = {}
    with pytest.raises(ValueError, match="capped at 1, but its loss can be 1000"):
        plan_cell("bernoulli", Wide(), n=9)


def test_refits_that_differ_by_chance_are_not_measured_as_stability():
    class Noisy(ScaledMean):
        def fit(self, X, y):
            return np.random.default_rng().random()

    class Projected(KNeighborsClassifier):
        def fit(self, X, y):
            self.direction_ = np.random.default_rng().normal(size=(2, 1))
            return super().fit(X @ self.direction_, y)

        def predict(self, X):
            return super().predict(X @ self.direction_)

    for population, learner in (("bernoulli", Noisy()), ({**ROWS, "size": 2000}, Projected(1))):
        with pytest.raises(ValueError, match="Two fits of"):
            plan_cell(population, learner, n=20, measure="stability")


def test_agreement_of_all_datasets_does_not_settle_a_mean():
    def rare(n, rng):
        return np.zeros((n, 1)), (rng.random(n) < 1e-7).astype(float)

    tiny = Claim("tiny", "true_risk", lambda: 1e-9)
    cell = simulate(SampledPopulation(rare, 100), ScaledMean(), **SMALL, bounds=[tiny, "tilt"])
    assert cell.checks[["estimate", "verdict"]].to_numpy().tolist() == [[0, "undecided"]]
    assert cell.summary.note == "Not judged, since this learner has no gamma: tilt."


def test_a_loss_gets_the_model_of_a_users_learner():
    own = simulate("bernoulli", ScaledMean(), **SMALL)
    again = simulate("bernoulli", ScaledMean(), **SMALL, loss=lambda model, X, y: (y - model) ** 2)
    assert np.array_equal(own.true_risk, again.true_risk)
    with pytest.raises(ValueError, match="ScaledMean must define predict"):
        simulate("bernoulli", ScaledMean(), **SMALL, loss="absolute")


@pytest.mark.parametrize(
    ("learner", "name"),
    [
        ({"name": "logistic", "C": 1}, "ramp"),
        ({"name": "logistic", "C": 1, "margin": 0.1}, "ramp (margin 0.1)"),
        ({"name": "ridge", "C": 1, "target_bound": 10}, "squared (±10)"),
        ({"name": "import", "class": Ridge, "loss_bound": 0.01}, "squared_error (at most 0.01)"),
    ],
)
def test_losses_of_another_scale_have_another_name(learner, name):
    assert plan_cell(ROWS, learner, n=9).info.loss == name
