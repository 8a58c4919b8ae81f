"""A user's estimator, fitted model or learner gets what it expects, and is refused if it voids the bound."""

import copy
import json
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
import pandas as pd
import pytest
from scipy.stats import binom
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.dummy import DummyClassifier
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LinearRegression, LogisticRegression, PoissonRegressor
from sklearn.model_selection import GridSearchCV
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler, scale
from sklearn.svm import SVC, LinearSVC

import stabgen
from stabgen.data.pilot import split_table
from stabgen.data.tables import as_table
from stabgen.estimators import StableRidge, SubbaggingClassifier
from stabgen.learners.linear import PenalisedLinear
from stabgen.learners.logistic import Logistic
from stabgen.learners.trainable import has_proof
from tests.assessment.people import FEATURES, certify, people, pipeline

FRAME, FRESH = people(300), people(3000, seed=9)
BILLS = {"bill": (50, 160)}
ORDER = split_table(as_table(FRAME), "late").order


class Spy(ClassifierMixin, BaseEstimator):
    def fit(self, X, y):
        self.X_, self.y_, self.classes_ = X, y, np.unique(y)
        return self

    def predict(self, X):
        return np.full(len(X), self.classes_[0])


def test_a_pipeline_gets_the_raw_training_rows_and_the_users_labels():
    frame = FRAME.assign(town=FRAME.town.astype("category"), text=[f"note {i}" for i in range(300)])
    frame = frame.rename(columns={"age": 7})[[7, "town", "text", "late"]]
    spy = stabgen.certify(frame, "late", estimator=make_pipeline(Spy())).model.estimator[-1]
    training = frame.iloc[ORDER[:240]].reset_index(drop=True)
    pd.testing.assert_frame_equal(spy.X_, training.drop(columns="late"))
    assert spy.y_.tolist() == training.late.tolist()


def test_a_bare_estimator_gets_preprocessing_that_saw_no_test_row():
    other = FRAME.copy()
    other.loc[ORDER[240:], ["age", "town"]] = [1e6, "New"]
    first, second = (certify(rows, estimator=Spy()).model.estimator for rows in (FRAME, other))
    assert first.X_.shape == (240, 4)
    assert np.array_equal(first.X_, second.X_)


@pytest.mark.parametrize(
    "estimator",
    [
        GaussianNB,
        pipeline(LogisticRegression()),
        GridSearchCV(pipeline(LinearSVC()), {"linearsvc__C": [0.1, 1]}, cv=2),
        make_pipeline(pipeline(StandardScaler(copy=False)), GaussianNB()),
    ],
)
def test_the_bound_is_that_of_the_returned_models_test_errors(estimator):
    before = FRAME.copy()
    result, test = certify(FRAME, estimator=estimator), FRAME.iloc[ORDER[240:]]
    errors = np.sum(result.model.predict(test) != test.late)
    assert binom.cdf(errors, 60, result.certified_risk) == pytest.approx(0.05)
    assert (result.method, result.n, result.training_n) == ("holdout", 60, 240)
    assert errors < 15
    pd.testing.assert_frame_equal(FRAME, before)


@pytest.mark.parametrize("method", ["holdout", "out_of_bag", "best"])
def test_a_regressor_learns_in_the_targets_units(method):
    result = certify(FRAME, "bill", estimator=pipeline(PoissonRegressor()), method=method, ranges=BILLS)
    span = result.model.target
    errors = result.model.predict(FRESH) - FRESH.bill.clip(span.low, span.high)
    assert np.sqrt(np.mean(errors**2)) < min(5, result.in_target_units(result.certified_risk))
    assert result.model.predict({"age": 1e3, "town": "Oak"}) == pytest.approx(span.high)
    assert not hasattr(result.model, "predict_proba")


@pytest.mark.parametrize("method", [None, "stability"])
def test_our_own_estimator_is_its_learner(method):
    result = certify(
        FRAME, "bill", estimator=StableRidge(alpha=3, loss="absolute"), method=method, ranges=BILLS
    )
    named = certify(
        FRAME, "bill", params={"alpha": 3}, loss="absolute", method=method or "holdout", ranges=BILLS
    )
    assert (result.certified_risk, result.model.estimator.alpha) == (named.certified_risk, 3)


def test_params_reach_nested_settings_of_a_copy():
    given = pipeline(LogisticRegression())
    result = certify(FRAME, estimator=given, params={"logisticregression__C": 0.3})
    assert (result.model.estimator[-1].C, given[-1].C, hasattr(given[-1], "coef_")) == (0.3, 1, False)


def test_probabilities_and_scores_follow_the_classes():
    rows = FRESH[:50]
    for options in ({}, {"estimator": GaussianNB()}, {"method": "holdout", "learner": "subbagging"}):
        model = certify(FRAME, **options).model
        assert np.array_equal(model.classes_[model.predict_proba(rows).argmax(axis=1)], model.predict(rows))
    model = certify(FRAME, learner="svm", params={"C": 1}).model
    assert not hasattr(model, "predict_proba")
    assert np.array_equal(model.classes_[(model.decision_function(rows) > 0) * 1], model.predict(rows))


def test_a_fitted_model_is_tested_on_every_row_and_cannot_be_changed_afterwards():
    fitted = pipeline(LogisticRegression()).fit(FRESH[FEATURES], FRESH.late)
    result, expected = stabgen.certify(FRAME, "late", model=fitted), fitted.predict(FRAME[FEATURES])
    assert (result.n, result.model.features) == (300, FEATURES)
    assert binom.cdf(np.sum(expected != FRAME.late), 300, result.certified_risk) == pytest.approx(0.05)
    fitted[-1].coef_ *= -1
    result.model.estimator[-1].coef_ *= -1
    assert np.array_equal(result.model.predict(FRAME), expected)
    assert "cannot be checked" in " ".join(result.assumptions)


def test_a_fitted_regressors_range_is_given_or_comes_from_rows_that_the_bound_leaves_out():
    fitted = LinearRegression().fit(FRESH[["age"]].to_numpy(), FRESH.bill)
    piloted = stabgen.certify(FRAME, "bill", model=fitted, features=["age"])
    pilot, rest = FRAME.bill.iloc[ORDER[:30]], FRAME.iloc[ORDER[30:]]
    errors = (piloted.model.predict(rest) - rest.bill) / np.ptp(pilot)
    assert (piloted.n, piloted.empirical_risk) == (270, pytest.approx(np.mean(errors**2)))
    assert stabgen.certify(FRAME, "bill", model=fitted, features=["age"], ranges={"bill": (0, 200)}).n == 300


def test_a_class_that_the_table_lacks_is_a_wrong_answer():
    fitted = DummyClassifier(strategy="constant", constant="h").fit(FRESH[FEATURES], FRESH.band)
    result = certify(FRAME[FRAME.band != "h"], "band", model=fitted)
    assert (result.certified_risk, result.model.predict(FRAME[:1]).tolist()) == (1, ["h"])


def test_a_fitted_estimator_is_trained_afresh():
    fitted = pipeline(GaussianNB()).fit(FRAME[FEATURES], FRAME.late)
    result = certify(FRAME, estimator=fitted)
    assert result.model.estimator[-1].class_count_.sum() == 240
    assert "fitted already" in result.notices[0]


class Coin(Spy):
    def predict(self, X):
        return np.random.default_rng().choice(self.classes_, len(X))


SEEN = pipeline(GaussianNB()).fit(FRAME[FEATURES], FRAME.late)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"estimator": FrozenEstimator(SEEN)}, "frozen or was fitted"),
        ({"estimator": make_pipeline(FrozenEstimator(SEEN[0]), GaussianNB())}, "frozen or was fitted"),
        ({"estimator": make_pipeline(FunctionTransformer(SEEN[0].transform), SVC())}, "frozen or was fitted"),
        ({"estimator": make_pipeline(pipeline(FunctionTransformer(scale)), SVC())}, "each row on its own"),
        ({"estimator": DummyClassifier(strategy="uniform")}, "each row on its own"),
        ({"estimator": Coin()}, "other answers"),
        ({"model": Coin().fit(None, FRAME.late)}, "other answers"),
        ({"estimator": SVC(kernel="precomputed")}, "precomputed kernel"),
        ({"estimator": SVC(), "method": "stability"}, "no proved stability"),
        ({"estimator": SVC(), "learner": "svm"}, "learner must be left out"),
        ({"estimator": SVC(), "task": "regression"}, "what SVC does"),
        ({"estimator": SVC(), "params": {"depth": 1}}, "depth"),
        ({"estimator": StandardScaler()}, "predict"),
        ({"estimator": make_pipeline(SVC())}, "Pipeline could not be fitted"),
        ({"model": SVC()}, "not fitted"),
        ({"model": SEEN, "method": "out_of_bag"}, "method must be left out"),
        ({"model": SEEN, "features": ["age"]}, "needs \\['town'\\]"),
        ({"model": DummyClassifier().fit([[0], [1]], [0, 1])}, "The model's classes are"),
    ],
)
def test_refusals(options, message):
    with pytest.raises(ValueError, match=message):
        certify(FRAME, **options)


@dataclass(frozen=True, kw_only=True)
class Copied(PenalisedLinear):
    classifies: ClassVar[bool] = True
    gives_probabilities: ClassVar[bool] = True

    score_stability, solver = Logistic.score_stability, Logistic.solver


@dataclass(frozen=True, kw_only=True)
class Centroid(stabgen.Learner):
    classifies: ClassVar[bool] = True
    sign: float = 1.0

    def fit(self, X, y):
        return self.sign * y @ X / len(y)

    def predict(self, model, X):
        return np.sign(X @ model)

    def losses(self, model, X, y):
        return (1 - y * (X @ model)) / 2

    def proved_stability(self, n):
        return stabgen.Stability.replace_one(1 / n, loss="linear loss")


def test_a_learner_subclass_is_certified_as_a_built_in_is():
    mine, built_in = certify(FRAME, learner=Copied), certify(FRAME, learner="logistic")
    assert (mine.certified_risk, mine.holdout_bound) == (built_in.certified_risk, built_in.holdout_bound)
    assert [note for note in mine.assumptions if note not in built_in.assumptions] == [
        "The stability constant of Copied rests on its author's proof, which stabgen has not checked."
    ]
    assert (mine.status, built_in.status) == ("claimed", "proved")
    assert str(mine).startswith("If the stability that Copied claims is right")
    assert "claimed bound for this model" in repr(mine)
    given = certify(FRAME, learner=Copied(C=0.01, loss="brier"))
    assert given.certified_risk == certify(FRAME, params={"C": 0.01}).certified_risk
    with pytest.raises(ValueError, match="claimed_gamma"):
        certify(FRAME, learner=Copied(C=1, claimed_gamma=0))


def test_a_constant_for_another_loss_certifies_no_error_rate():
    result = certify(FRAME, learner=Centroid)
    assert result.method == "holdout"
    assert np.mean(result.model.predict(FRESH) != FRESH.late) < result.certified_risk < 0.3
    with pytest.raises(ValueError, match="best, holdout for the learner Centroid"):
        certify(FRAME, learner=Centroid, method="stability")


def test_a_learner_works_by_its_dotted_name_in_both_commands(tmp_path, monkeypatch):
    from click.testing import CliRunner

    from stabgen.cli import main

    monkeypatch.chdir(tmp_path)
    FRAME[[*FEATURES, "late"]].to_csv("t.csv", index=False)
    FRAME[:100].to_csv("s.csv", index=False)
    (tmp_path / "study.py").write_text(f"from {__name__} import Copied\nclass Mine(Copied): pass\n")

    def run(line):
        return CliRunner().invoke(main, f"{line} t.csv --target late --json".split(), catch_exceptions=False)

    assert "author's proof" in run("certify --learner study.Mine --param C=0.1").stdout
    line = "select --public s.csv --grid C=1e-5,0.05 --epsilon 200 --seed 0 --learner"
    mine, built_in = run(f"{line} study.Mine"), json.loads(run(f"{line} logistic").stdout)
    assert json.loads(mine.stdout) == {**built_in, "estimator": "Mine(C=0.05)"}
    assert "author's proof" in mine.stderr


def test_select_takes_a_plain_learner():
    x = np.resize([-1.0, 1.0], 400)
    with pytest.warns(UserWarning, match="author's proof"):
        choice = stabgen.select(
            [Centroid(sign=-1), Centroid()], x[:, None], x, epsilon=5, seed=0, classes=[-1, 1]
        )
    assert (choice.index, choice.sensitivity) == (1, pytest.approx(2 / 400))


@pytest.mark.parametrize("classes", [[False, True], [3, 10], ["No", "Yes"]])
def test_select_shows_a_subbagged_base_the_public_labels(classes):
    x = np.resize([-1.0, 1.0], 200)
    base = DummyClassifier(strategy="constant", constant=classes[1])
    y = [classes[1]] * 150 + [classes[0]] * 49 + [None]
    candidates = [SubbaggingClassifier(base, bags=2)]
    choice = stabgen.select(candidates, x[:, None], y, epsilon=1, seed=0, classes=classes, disclose=True)
    assert choice.empirical_risks == (0.25,)


def test_a_subclass_of_an_estimator_inherits_no_proof():
    assert has_proof(StableRidge())
    assert not has_proof(type("Mine", (StableRidge,), {"__module__": StableRidge.__module__})())


class Memory:
    def __init__(self, default="no", seen=None):
        self.default, self.seen = default, seen or {}

    def fit(self, X, y):
        self.seen.update(zip(np.asarray(X)[:, 0], y, strict=True))
        return self

    def predict(self, X):
        return [self.seen.get(value, self.default) for value in np.asarray(X)[:, 0]]


class KeptByClone(Memory, ClassifierMixin, BaseEstimator):
    def __init__(self):
        super().__init__()

    def __sklearn_clone__(self):
        return copy.deepcopy(self)


@pytest.mark.parametrize("make", [Memory, lambda: Memory("yes"), KeptByClone])
def test_a_fitted_object_that_cloning_cannot_reset_is_refused(make):
    used = make().fit(FRAME[FEATURES], FRAME.late)
    for estimator in used, make_pipeline(SEEN[0], used):
        with pytest.raises(ValueError, match="holds more than a new one does"):
            certify(FRAME, estimator=estimator)
    assert certify(FRAME, estimator=make()).certified_risk > 0.4


def test_subbagging_refuses_such_a_base():
    used = KeptByClone().fit(FRAME[FEATURES], FRAME.late)
    with pytest.raises(ValueError, match="holds more than a new one does"):
        certify(FRAME, learner="subbagging", params={"estimator": used})


@pytest.mark.filterwarnings("ignore:More than 10% of the rows")
def test_our_own_regressor_is_subbagged_on_a_target_within_its_bound():
    result = certify(FRAME, "bill", estimator=StableRidge(alpha=1), method="out_of_bag", ranges=BILLS)
    assert max(result.model_risk, result.holdout_risk) < 0.2 * result.trivial_risk
