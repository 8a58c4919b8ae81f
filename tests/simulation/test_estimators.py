"""A user's estimator gets what scikit-learn would give it, and a seed for each dataset."""

import json
import sys
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.compose import make_column_transformer
from sklearn.dummy import DummyClassifier
from sklearn.ensemble import BaggingClassifier, HistGradientBoostingClassifier, VotingRegressor
from sklearn.feature_selection import SelectKBest, f_regression
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder
from sklearn.tree import DecisionTreeClassifier

import stabgen
from stabgen import FinitePopulation, SampledPopulation, simulate

SMALL = {"n": 20, "trials": 30}
X = np.random.default_rng(0).normal(size=(60, 2))
Y = np.tanh(X[:, 0])


def test_a_frame_keeps_its_columns_and_gets_a_fresh_index():
    frame = pd.DataFrame({"town": ["Ash", "Elm"] * 10, "age": [np.nan, *range(19)]}, index=[7] * 20)
    joining = FunctionTransformer(lambda rows: rows.join(rows.town.rename("again")))
    model = make_pipeline(
        joining, make_column_transformer((OneHotEncoder(), ["again"])), DecisionTreeClassifier()
    )
    population = FinitePopulation(frame, frame.town)
    assert simulate(population, model, **SMALL, measure="stability").true_risk.max() == 0
    assert stabgen.audit(model, frame, frame.town, change="replace", rows=3).observed_gamma == 0
    with pytest.raises(ValueError, match=r"ridge does not fit.*rows of numbers"):
        simulate(FinitePopulation(frame, Y[:20]), {"name": "ridge", "lam": 1}, **SMALL)


@pytest.fixture
def table(tmp_path):
    frame = pd.DataFrame({"size": 100 + X[:, 0].round(2), "town": ["Ash", "Elm", "Elm"] * 20})
    frame.assign(kind=[1, 2, 2] * 20, cost=1000 * X[:, 1].round(2)).to_csv(tmp_path / "t.csv", index=False)
    return {"name": "table", "path": str(tmp_path / "t.csv")}


class Expecting(RegressorMixin, BaseEstimator):
    def fit(self, X, y):
        assert list(X.columns) == ["size", "town=elm", "town=ash", "kind"]
        assert 95 < X["size"].min() < 105 < np.abs(y).max()
        return self

    def predict(self, X):
        return np.zeros(len(X))


def test_an_estimator_gets_a_tables_own_names_and_units_everywhere(table):
    from click.testing import CliRunner

    from stabgen.cli import main

    cell = simulate({**table, "target": "cost"}, Expecting(), **SMALL, loss="absolute", loss_bound=np.inf)
    assert cell.true_risk == pytest.approx(np.abs(1000 * X[:, 1].round(2)).mean())
    assert stabgen.certify(table["path"], "cost", estimator=Expecting()).certified_risk < 1
    stabgen.certify(
        table["path"], "cost", estimator=Expecting(), method="out_of_bag", ranges={"cost": (-1e4, 1e4)}
    )
    line = ["audit", table["path"], "--target", "cost", "--estimator", "mine.Expecting", "--json"]
    with pytest.MonkeyPatch.context() as patch:
        patch.setitem(sys.modules, "mine", SimpleNamespace(Expecting=Expecting))
        assert json.loads(CliRunner().invoke(main, line).stdout)["observed_gamma"] == 0


def test_a_class_weight_weighs_the_tables_own_label(table):
    population = {**table, "target": "kind", "features": ["size"]}
    stump = DecisionTreeClassifier(min_samples_split=1000, class_weight={1: 1e6, 2: 1})
    for learner in (stump, {"name": "subbagging", "base": stump, "bags": 1}):
        assert simulate(population, learner, n=60, trials=30, m=1).true_risk == pytest.approx(2 / 3)
    by_town = make_pipeline(make_column_transformer((OneHotEncoder(), ["town"])), DecisionTreeClassifier())
    assert not simulate({**table, "target": "kind"}, by_town, n=60, trials=30).true_risk.any()


@pytest.mark.parametrize("positive", [None, "false"])
def test_a_files_true_and_false_are_flags(tmp_path, positive):
    (path := tmp_path / "t.csv").write_text(
        "x,late\n" + "".join(f"{i % 7},{i % 3 == 0}\n" for i in range(90))
    )
    always = DummyClassifier(strategy="constant", constant=np.array([True]))
    population = {"name": "table", "path": str(path), "target": "late", "positive": positive}
    assert simulate(population, always, n=60, trials=30).true_risk == pytest.approx(2 / 3)
    for method in ("holdout", "out_of_bag"):
        options = {"estimator": always, "positive": positive, "method": method, "independent": True}
        assert stabgen.certify(path, "late", **options).model.predict({"x": [1]}).tolist() == ["True"]


def test_an_estimator_that_lists_categorical_columns_gets_them(table):
    boosted = HistGradientBoostingClassifier(
        categorical_features=["town"], max_iter=1, learning_rate=1, min_samples_leaf=1
    )
    assert not simulate({**table, "target": "kind"}, boosted, n=60, trials=30).true_risk.any()
    assert stabgen.certify(table["path"], "kind", estimator=boosted, independent=True).model_risk == 0


def test_a_finite_population_may_be_sparse():
    dense, nearest = X * (X > -1), KNeighborsRegressor(1, algorithm="brute")
    population = FinitePopulation(sparse.coo_array(dense), Y)
    found, expected = (simulate(each, nearest, **SMALL) for each in (population, FinitePopulation(dense, Y)))
    assert found.true_risk == pytest.approx(expected.true_risk, abs=0.002)  # but for ties
    with pytest.raises(ValueError, match=r"ridge does not fit.*dense"):
        simulate(population, {"name": "ridge", "lam": 1}, **SMALL)


class Faulty(ClassifierMixin, BaseEstimator):
    def __init__(self, answer=None):
        self.answer = answer

    def fit(self, X, y):
        return self

    def predict(self, X):
        return np.full(len(X), self.answer())


@pytest.mark.parametrize(("answer", "words"), [(int, "labels"), (sys.exit, "SystemExit")])
def test_a_classifier_that_exits_or_answers_in_codes_is_refused(table, answer, words):
    with pytest.raises(ValueError, match=words):
        stabgen.audit(Faulty(answer), X, ["Ash", "Elm"] * 30)
    with pytest.raises(ValueError, match=words):
        stabgen.certify(table["path"], "town", estimator=Faulty(answer), independent=True)


def test_a_column_of_predictions_is_not_broadcast():
    class Column(Ridge):
        def predict(self, X):
            return super().predict(X)[:, None]

    column, flat = (
        simulate(FinitePopulation(X, Y), each, **SMALL, loss=lambda y, p: np.minimum(abs(y - p), 1))
        for each in (Column(), Ridge())
    )
    assert column.true_risk == pytest.approx(flat.true_risk)


def test_a_function_is_a_value():
    pick = {"k": 1, "score_func": {"function": "sklearn.feature_selection.f_regression"}}
    steps = [["pick", {"class": SelectKBest, "params": pick}], ["ridge", {"class": Ridge}]]
    given = {"name": "import", "class": "sklearn.pipeline.Pipeline", "params": {"steps": steps}}
    made = make_pipeline(SelectKBest(f_regression, k=1), Ridge())
    assert simulate("diabetes", given, **SMALL).gaps == pytest.approx(
        simulate("diabetes", made, **SMALL).gaps
    )


class Guess(RegressorMixin, BaseEstimator):
    def __init__(self, random_state=None):
        self.random_state = random_state

    def fit(self, X, y):
        self.answer_ = np.random.default_rng(self.random_state).random()
        return self

    def predict(self, X):
        return np.full(len(X), self.answer_)


@pytest.mark.parametrize(
    "population",
    [FinitePopulation(X, 0 * Y), SampledPopulation(lambda n, rng: (rng.random((n, 1)), np.zeros(n)), 10)],
    ids=["finite", "sampled"],
)
def test_each_dataset_has_its_own_seed_and_shares_it_with_its_neighbours(population):
    cell = simulate(population, Guess(), **SMALL, measure="stability")
    assert len(np.unique(cell.true_risk)) == 30
    assert cell.summary["observed_gamma"] == 0
    assert np.array_equal(cell.true_risk, simulate(population, Guess(), n=20, trials=31).true_risk[:30])
    assert len(np.unique(simulate(population, Guess(3), **SMALL).true_risk.round(12))) == 1


def test_no_block_of_datasets_repeats_the_seeds_or_the_places_of_another(monkeypatch):
    class First(Guess):
        def fit(self, X, y):
            self.answer_ = y[0]
            return self

    monkeypatch.setattr(FinitePopulation, "block_size", lambda self, n: 1)
    assert len(np.unique(simulate(FinitePopulation(X, 0 * Y), Guess(), **SMALL).true_risk)) == 30
    cell = simulate(FinitePopulation(X, Y), First(), n=2, trials=30, measure="stability")
    assert 5 < np.count_nonzero(cell.quantities["largest_change"]) < 25  # the first of two rows went


def test_the_members_of_a_vote_get_different_seeds():
    def spread(model, X, y):
        return np.ptp([member.answer_ for member in model.estimators_])

    vote = VotingRegressor([("a", Guess()), ("b", Guess())])
    assert simulate(FinitePopulation(X, Y), vote, **SMALL, quantities=spread).quantities["spread"].all()


def test_the_seed_reaches_an_inner_splitter():
    search = GridSearchCV(KNeighborsRegressor(), {"n_neighbors": [1, 2, 3]}, cv=KFold(2, shuffle=True))
    noisy = np.tanh(X[:, 0] + np.random.default_rng(1).normal(size=60))
    first, again = (stabgen.audit(search, X, noisy, rows=6).changes for _ in range(2))
    assert np.array_equal(first, again)
    assert search.cv.random_state is None


@pytest.mark.parametrize("loss", ["zero_one", "ramp", "brier"])
def test_a_dataset_of_one_class_gets_the_constant_model_and_is_counted(loss):
    population = FinitePopulation(X[:10], ["no"] * 9 + ["yes"])
    cell = simulate(population, LogisticRegression(), n=8, trials=40, loss=loss, measure="stability")
    is_constant = cell.quantities["one_class"] == 1
    assert 8 < is_constant.sum() < 26  # 0.9^8 of 40 is 17
    assert cell.true_risk[is_constant] == pytest.approx(0.1)
    assert not cell.empirical_risk[is_constant].any()
    assert f"{is_constant.sum()} of 40 datasets held one class" in cell.summary["note"]


def test_a_refusal_that_comes_from_a_missing_class_says_so():
    population = FinitePopulation(X[:21], ["a", "b"] * 10 + ["rare"])
    with pytest.raises(ValueError, match="lacks the class 'rare'"):
        simulate(population, DummyClassifier(strategy="constant", constant="rare"), n=10, trials=30)


def test_the_limit_on_members_is_checked_before_they_are_trained():
    class Untrainable(ClassifierMixin, BaseEstimator):
        def fit(self, X, y):
            raise AssertionError

        predict = fit

    with pytest.raises(ValueError, match="the limit is 400 MB"):
        stabgen.audit(BaggingClassifier(Untrainable(), 10**5), X, np.arange(60) % 30, change="drop_members")
