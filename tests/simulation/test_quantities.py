"""A function of the fitted model and its training rows, measured on every dataset."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import ExtraTreesRegressor
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import cross_val_predict

import stabgen
from stabgen import Risks

ROWS = {"name": "synthetic", "size": 60, "features": 3}
SMALL = {"n": 20, "trials": 30, "m": 1}


def disc(n, rng):
    X = rng.uniform(-0.5, 0.5, size=(n, 2))
    return X, np.tanh(X[:, 0] + rng.normal(size=n))


SAMPLER = stabgen.SampledPopulation(disc, 200)


def squared(model, X, y):
    return np.mean((model.predict(X) - y) ** 2)


def quarter(model, X, y):
    return np.mean((model.predict(X).clip(-1, 1) - y) ** 2) / 4


def wrong(model, X, y):
    return np.mean(model.predict(X) != y)


def ramp(model, X, y):
    return np.mean((1 - y * (X @ model.coef_)).clip(0, 1))


def first_target(model, X, y):
    return np.mean(np.abs(y - model) / 2) + (model != y[0])


@dataclass(frozen=True, kw_only=True)
class First(stabgen.Learner):
    def fit(self, X, y):
        return y[0]

    def losses(self, model, X, y):
        return np.abs(y - model) / 2


class FirstInBatches(First):
    def evaluator(self, population, n):
        return super().evaluator(population, n)


def own_loss(model, X, y):
    return np.abs(y - model) / 2


FOREST = ExtraTreesRegressor(2, max_depth=2)
SGD = {"name": "sgd", "step_size": 1, "epochs": 1}
TRAINING_LOSSES = {
    "seeded estimator": (ROWS, FOREST, quarter),
    "seeded estimator on a sampler": (SAMPLER, FOREST, quarter),
    "ridge": (ROWS, {"name": "ridge", "lam": 0.1}, quarter),
    "ridge on a sampler": (SAMPLER, {"name": "ridge", "lam": 0.1}, quarter),
    "ridge under another loss": (ROWS, {"name": "ridge", "lam": 0.1, "loss_bound": np.inf}, squared),
    "kernel": (ROWS, {"name": "kernel_ridge", "lam": 0.1}, quarter),
    "logistic": (ROWS, {"name": "logistic", "lam": 0.1, "loss": "zero_one"}, wrong),
    "order of tallied rows": (ROWS, SGD, ramp),
    "order of listed rows": (ROWS | {"size": 100}, SGD, ramp),
    "subbagging": (ROWS, {"name": "subbagging", "bags": 1, "bag_size": 5, "loss": "zero_one"}, wrong),
    "mean of a coin": ("bernoulli", "mean", squared),
    "mean on an interval": ("beta", "mean", squared),
    "own learner": (ROWS, First(), first_target),
    "own evaluator": (ROWS, FirstInBatches(), first_target),
    "own learner under another loss": (ROWS, {"name": First, "loss": own_loss}, first_target),
}


@pytest.mark.parametrize("measure", [None, "stability"])
@pytest.mark.parametrize("case", TRAINING_LOSSES)
def test_it_gets_the_model_whose_gap_is_measured_and_changes_no_risk(case, measure):
    population, learner, function = TRAINING_LOSSES[case]
    plain = stabgen.simulate(population, learner, measure=measure, **SMALL)
    cell = stabgen.simulate(population, learner, measure=measure, quantities={"mine": function}, **SMALL)
    assert cell.empirical_risk.std() > 1e-3
    np.testing.assert_allclose(cell.quantities["mine"], cell.empirical_risk, atol=1e-6)
    assert cell.summary[plain.summary.index].equals(plain.summary)


def test_it_is_summarised_with_its_standard_error():
    def ones(model, X, y):
        return round(len(y) * model.weights[0])

    cell = stabgen.simulate({"name": "bernoulli", "p": 0.2}, "mean", n=25, trials=400, m=1, quantities=ones)
    assert cell.summary["ones"] == pytest.approx(5, abs=0.35)
    assert cell.summary["ones_se"] == pytest.approx(2 / 20, rel=0.15)


def test_a_built_in_model_can_be_cross_validated_as_its_estimator_is():
    def cv(model, X, y):
        return np.mean((cross_val_predict(model, X, y, cv=2) - y) ** 2) + np.linalg.norm(model.coef_)

    ours, theirs = (
        stabgen.simulate("diabetes", learner, quantities=[cv], **SMALL).quantities["cv"]
        for learner in ({"name": "ridge", "alpha": 1}, Ridge(fit_intercept=False))
    )
    np.testing.assert_allclose(ours, theirs, rtol=1e-8)


def test_an_ontology_learner_has_a_model_too():
    def rows(model, X, y):
        return X.shape[0]

    for name in ("ontology_score", "ontology_vector"):
        cell = stabgen.simulate("ontology", {"name": name, "lam": 1}, quantities=[rows], **SMALL)
        assert cell.summary["rows"] == 20


@pytest.mark.parametrize("population", [ROWS, SAMPLER])
def test_one_that_spoils_the_model_or_the_rows_spoils_nothing_else(population):
    calls = []

    def vandal(model, X, y):
        X[:], y[:] = 0, 0
        calls.append(model.fit(X, y))
        return 0

    settings = {"measure": "stability", "claimed_gamma": 0.5, **SMALL}
    plain = stabgen.simulate(population, Ridge(), **settings)
    cell = stabgen.simulate(population, Ridge(), quantities=[vandal, quarter], **settings)
    np.testing.assert_allclose(cell.quantities["quarter"], plain.empirical_risk)
    assert all(np.array_equal(cell.quantities[name], values) for name, values in plain.quantities.items())
    assert len(calls) == 30  # and never for a neighbour


@pytest.mark.parametrize("backend", ["threads", "processes"])
def test_workers_change_no_value(backend):
    settings = {"quantities": {"norm": lambda model, X, y: np.linalg.norm(model.weights)}, **SMALL, "m": 3}
    serial, spread = (
        stabgen.simulate(SAMPLER, {"name": "ridge", "lam": 0.1}, **settings, **workers).quantities["norm"]
        for workers in ({}, {"n_jobs": 2, "backend": backend})
    )
    assert np.array_equal(serial, spread)


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda model, X, y: {}["key"], "The quantity mine raised KeyError"),
        (lambda model, X, y: np.nan, "The quantity mine must give one finite number.*got nan"),
        (lambda model, X, y: -np.inf, "mine must give one finite number.*got -inf"),
        (lambda model, X, y: 1e200, r"mine must give one finite number.*got 1e\+200"),
        (lambda model, X, y: y, r"mine must give one .* array of shape \(20,\)"),
        (lambda model, X, y: None, "mine must give one .* got None"),
        (lambda model, X, y: "1", "mine must give one .* got '1'"),
        (lambda model: 1, r"A quantity must be a function f\(model, X, y\)"),
        ("weight_norm", "A quantity must be a function .* got 'weight_norm'"),
        ("no_such.module", "quantities must be a function .* got 'no_such.module'"),
    ],
)
def test_a_faulty_one_is_named(function, message):
    with pytest.raises(ValueError, match=message):
        stabgen.simulate("bernoulli", "mean", quantities={"mine": function}, **SMALL)


@pytest.mark.parametrize(
    "name",
    ["gap", "n", "beta", "gap_se", "squared_se", "loo_risk", "quantile", "one_class", "paper_tail", "tilt"],
)
def test_a_name_in_use_is_refused(name):
    with pytest.raises(ValueError, match=f"The quantity {name} takes a name that is in use"):
        stabgen.simulate("beta", "mean", quantities={"squared": squared, name: wrong}, bounds="tilt", **SMALL)


class Counting(First):
    def evaluator(self, population, n):
        plain = super().evaluator(population, n)
        return lambda batch, rng: plain(batch, rng)._replace(extra={"first_target": np.ones(len(batch))})


class OtherRule(First):
    def evaluator(self, population, n):
        return lambda batch, rng: Risks(*np.zeros((2, len(batch))))


@pytest.mark.parametrize(
    ("population", "learner", "settings", "message"),
    [
        ("beta", "mean", {"quantities": [squared, squared]}, "squared takes a name that is in use"),
        ("beta", "mean", {"quantities": [lambda model, X, y: 1]}, "'<lambda>'. Rename .* a mapping"),
        ("bernoulli", "mean", {"n": 10**9}, "n must be at most .* for the quantity first_target"),
        ("bernoulli", {"name": "memoriser", "gamma": 0.1}, {}, "first_target needs a model"),
        (ROWS, Counting(), {}, "first_target takes a name that the evaluator of Counting uses"),
        (ROWS, OtherRule(), {}, "evaluator of OtherRule and its single fits give different risks"),
        ("bernoulli", LogisticRegression(), {"n": 2, "quantities": [ramp]}, "lacks the class.*ramp raised"),
    ],
)
def test_what_cannot_be_measured_is_refused(population, learner, settings, message):
    with pytest.raises(ValueError, match=message):
        stabgen.simulate(population, learner, **{**SMALL, "quantities": [first_target], **settings})


def test_a_run_stores_it_and_notices_an_edit(tmp_path):
    source, config = tmp_path / "my_study.py", tmp_path / "study.yaml"
    config.write_text("{population: beta, learner: mean, n: [5, 9], trials: 30, quantities: [my_study.size]}")

    def stored(factor):
        source.write_text(f"def size(model, X, y):\n    return {factor} * len(y)\n")
        stabgen.run(config, tmp_path / "run", report=False)
        return stabgen.load(tmp_path / "run"), {
            path: path.stat().st_ino for path in tmp_path.rglob("*.parquet")
        }

    run, files = stored(1)
    assert run.cells["size"].tolist() == [5, 9]
    assert (run.trials(1)["size"] == 9).all()
    assert pd.read_csv(tmp_path / "run" / "cells.csv")["size_se"].tolist() == [0, 0]
    assert stored(1)[1] == files
    assert stored(2)[0].cells["size"].tolist() == [10, 18]
