"""A cell is filed under what was asked for, whatever the processor or the spelling."""

import inspect
import math

import numpy as np
import pandas as pd
import pytest
from sklearn.base import BaseEstimator
from sklearn.linear_model import Ridge

import stabgen
from stabgen.sweep.config import load_config
from stabgen.sweep.planning import Sweep
from tests.sweep.scenarios import COIN, another_processor

TREE = {"name": "import", "class": "sklearn.tree.DecisionTreeClassifier"}


def key(**settings):
    with Sweep(load_config({**COIN, "population": "synthetic", **settings})) as sweep:
        (cell,) = sweep.cells
    return cell.key, cell.outcome


def curved(n, rng):
    X = rng.normal(size=(n, 1))
    return X, np.tanh(X[:, 0])


@pytest.mark.parametrize(
    "settings",
    [
        {"learner": {"name": "ridge", "lam": 0.1}},
        {"learner": {"name": "logistic", "gamma": 0.01}},
        {"learner": {"name": "logistic", "gamma": 0.01, "loss": "sklearn.metrics.zero_one_loss"}},
        {"learner": Ridge(), "population": curved},
    ],
)
def test_no_processor_changes_a_key(settings):
    here = key(**settings)
    with another_processor():
        assert key(**settings) == here


def test_a_run_goes_on_with_another_processor(tmp_path, capsys):
    learners = [{"name": "ridge", "lam": 0.1}, Ridge()]
    config = {**COIN, "population": "synthetic", "learner": learners}
    with another_processor():
        there = stabgen.run(config, tmp_path, report=False)
    stored = {path: path.read_bytes() for path in tmp_path.glob("trials/*")}
    pd.testing.assert_frame_equal(stabgen.run(config, tmp_path, report=False), there)
    assert {path: path.read_bytes() for path in tmp_path.glob("trials/*")} == stored
    assert capsys.readouterr().err == ""


def test_the_names_of_columns_count_for_an_estimator_alone():
    def keys(learner):
        frames = (pd.DataFrame({name: [0.0, 1.0]}) for name in "ab")
        return {key(population=stabgen.FinitePopulation(each, [0, 1]), learner=learner) for each in frames}

    assert (len(keys(Ridge())), len(keys({"name": "ridge", "lam": 1}))) == (2, 1)


def test_a_default_that_is_spelt_out_changes_no_key():
    population = {"name": "synthetic", "size": 2e3, "noise": 0.5}
    assert key(population=population, learner={"name": "ridge", "lam": 1, "margin": 1}) == key(
        learner={"name": "ridge", "lam": 1.0}
    )
    assert key(learner={**TREE, "params": {"splitter": "best"}}) == key(learner=TREE)


def test_a_new_parameter_of_scikit_learn_changes_no_key(monkeypatch):
    before, original = key(learner=Ridge(2.0)), Ridge.__init__

    def upgraded(self, *, novelty="auto", **params):
        original(self, **params)
        self.novelty = novelty

    novelty, signature = inspect.signature(upgraded).parameters["novelty"], inspect.signature(original)
    upgraded.__signature__ = signature.replace(parameters=[*signature.parameters.values(), novelty])
    monkeypatch.setattr(Ridge, "__init__", upgraded)
    assert key(learner=Ridge(alpha=2.0)) == before != key(learner=Ridge(alpha=2.0, novelty="other"))


def test_every_digit_and_type_that_was_typed_counts():
    near = math.nextafter(0.3, 1)
    cells = [
        *({"learner": {"name": "ridge", "lam": lam}} for lam in (0.3, near)),
        *({"learner": {"name": "ridge", "lam": 1, "claimed_gamma": gamma}} for gamma in (0.3, near)),
        *({"learner": {"name": "ridge", "lam": 1}, "epsilon": value} for value in (0.3, near, "auto")),
        *({"learner": TREE, "population": {"name": "synthetic", "noise": value}} for value in (0.3, near)),
        *({"learner": {**TREE, "params": {"max_features": value}}} for value in (0.3, near, 1, 1.0)),
        *({"learner": Ridge(alpha)} for alpha in (1, 1.0)),
    ]
    assert len({key(**cell)[0] for cell in cells}) == len(cells)


def test_one_and_one_point_zero_are_two_values_of_a_parameter(tmp_path):
    learner = {**TREE, "params": {"max_depth": 1, "max_features": {"sweep": [1, 1.0]}}}
    stabgen.run({**COIN, "population": "synthetic", "learner": learner, "m": 1}, tmp_path, report=False)
    cells = pd.read_csv(tmp_path / "cells.csv", dtype=str)
    assert cells["learner.params.max_features"].tolist() == ["1", "1.0"]
    assert cells.true_risk.nunique() == 2
    with pytest.raises(ValueError, match="repeats"):
        key(learner={"name": "ridge", "lam": [1, 1.0]})


class Misnamed(BaseEstimator):
    def __init__(self, weight=0.5):
        self._weight = weight

    def fit(self, X, y):
        return self

    def predict(self, X):
        return 0 * X[:, 0]


class WithoutTags(Misnamed):
    def __init__(self):
        pass

    def __sklearn_tags__(self):
        raise KeyError("weight")


@pytest.mark.parametrize("learner", [Misnamed, [Misnamed(1), Misnamed(2)], WithoutTags()])
def test_a_faulty_estimator_is_bad_input_in_its_own_words(tmp_path, learner):
    with pytest.raises(ValueError, match=r"(Attribute|Key)Error.*'weight'"):
        stabgen.run({**COIN, "learner": learner}, tmp_path / "out")
    assert not (tmp_path / "out").exists()
