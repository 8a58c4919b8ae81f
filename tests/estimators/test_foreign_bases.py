"""What a user's estimator gets from the wrappers, and which bases void a guarantee."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from scipy import sparse
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin, TransformerMixin, clone
from sklearn.compose import make_column_transformer
from sklearn.exceptions import NotFittedError
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler, scale
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier as Tree

import stabgen
from stabgen.assessment.selection.guarding import Guarded
from stabgen.estimators import StableSVC, SubbaggingClassifier, SubbaggingRegressor
from stabgen.learners.independence import is_known_row_wise
from stabgen.learners.kernels import fourier_features

X = np.random.default_rng(0).uniform(-0.7, 0.7, (90, 2))
Y = np.where(X[:, 0] > 0, "up", "down")
FRAME = pd.DataFrame(X, columns=["a", "b"])


def bagged(base, **settings):
    return SubbaggingClassifier(base, bags=3, **settings)


class Shared(ClassifierMixin, BaseEstimator):
    def fit(self, X, y):
        Shared.model = Tree(random_state=0).fit(X, y)
        return self

    def predict(self, X):
        return Shared.model.predict(X)


class CodesOnly(Tree):
    def fit(self, X, y):
        if np.unique(y).tolist() != list(range(len(np.unique(y)))):
            raise ValueError("Invalid classes")
        return super().fit(X, y)


SCALER = StandardScaler().fit(X)


@pytest.mark.parametrize(
    ("base", "message"),
    [
        (FrozenEstimator(Tree().fit(X, Y)), "frozen"),
        (make_pipeline(FrozenEstimator(SCALER), Tree()), "frozen"),
        (make_pipeline(FunctionTransformer(SCALER.transform), Tree()), "fitted already"),
        (
            make_pipeline(FunctionTransformer(lambda rows: SCALER.transform(rows) + 0), Tree()),
            "fitted already",
        ),
        (make_pipeline(FunctionTransformer(scale), Tree()), "other rows in the call"),
        (Shared(), "shared between members"),
        (SVC(kernel="precomputed"), "precomputed"),
    ],
)
def test_a_base_that_voids_the_proof_is_refused(base, message):
    with pytest.raises(ValueError, match=message):
        bagged(base).fit(X, Y)
    with pytest.raises(ValueError, match=message):
        stabgen.select([bagged(base)], X, Y, epsilon=1, seed=0, classes=np.unique(Y))


def test_protected_rows_are_answered_alone_by_construction():
    guarded = Guarded(make_pipeline(FunctionTransformer(scale), Tree())).fit(X, Y)
    other = np.vstack([[1e3, 1e3], X[1:]])
    assert guarded.predict(X)[1:].tolist() == guarded.predict(other)[1:].tolist()


@pytest.mark.parametrize("bad", [[0], [3, 4, 89], list(range(90))], ids=["one", "some", "all"])
def test_a_protected_row_that_cannot_be_predicted_changes_no_other_answer(bad):
    guarded, other = Guarded(LogisticRegression()).fit(X, Y), X.copy()
    other[bad] = np.nan
    expected = guarded.predict(X).astype(object)
    assert set(expected) == {"up", "down"}
    expected[bad] = ""
    assert guarded.predict(other).tolist() == expected.tolist()


def test_a_base_that_works_in_place_changes_nothing():
    rows, results = 50 + X, []
    for copy in (True, False):
        base = make_pipeline(StandardScaler(copy=copy), LogisticRegression())
        audit = stabgen.audit(base, rows, Y, rows=2)
        results.append((bagged(base).fit(rows, Y).out_of_bag_certificate(), audit.observed_gamma))
    assert results[0] == results[1]
    np.testing.assert_array_equal(rows, 50 + X)


@pytest.mark.parametrize("estimator", [bagged(None), StableSVC()], ids=repr)
def test_a_failed_fit_leaves_no_certificate(estimator):
    model = clone(estimator).fit(X, Y)
    with pytest.raises(ValueError, match="gamma"):
        model.set_params(gamma=-1).fit(X, Y)
    with pytest.raises(NotFittedError):
        model.certificate()


def test_later_changes_leave_the_fit_alone():
    rows = X.copy()
    model = bagged(SVC(), vote="randomised").fit(rows, Y)
    before = model.out_of_bag_certificate(), model.predict(X).tolist()
    rows[:] = 0
    model.set_params(vote="majority", estimator=None)
    assert (model.out_of_bag_certificate(), model.predict(X).tolist()) == before
    with pytest.raises(ValueError, match="read-only"):
        StableSVC().fit(X, Y).coef_[:] = 0


def test_fourier_features_of_huge_rows_ignore_the_batch():
    rng = np.random.default_rng(0)
    rows, frequencies = 1.7e18 + rng.uniform(0, 1e16, (50, 8)), rng.normal(size=(8, 50))
    alone = [fourier_features(row[None], frequencies)[0] for row in rows]
    np.testing.assert_allclose(fourier_features(rows, frequencies), alone, atol=1e-12)


@pytest.mark.parametrize("kind", ["texts", "series", "sparse", "pandas", "arrow", "polars"])
def test_rows_reach_the_base_in_their_own_type(kind):
    texts = [f"it went {label}" for label in Y]
    step = make_column_transformer((StandardScaler(), ["a"]))
    if kind in ("texts", "series"):
        step, rows = TfidfVectorizer(), texts if kind == "texts" else pd.Series(texts)
    elif kind == "sparse":
        step, rows = FunctionTransformer(lambda part: part.toarray()), sparse.coo_array(X)
    elif kind == "polars":
        rows = pytest.importorskip("polars").from_pandas(FRAME)
    else:
        rows = FRAME if kind == "pandas" else pa.table(FRAME)
    base = make_pipeline(step, Tree())
    assert np.mean(bagged(base, vote="randomised").fit(rows, Y).predict(rows) == Y) > 0.9
    assert stabgen.audit(base, rows, Y, probes=(rows, Y), rows=2).training_error == 0


def test_a_precomputed_kernel_equals_the_kernel_by_name():
    results = []
    for rows, kernel in ((X, "linear"), (X @ X.T, "precomputed")):
        base, population = SVC(kernel=kernel, tol=1e-8), stabgen.FinitePopulation(rows, Y)
        figures = [bagged(base).fit(rows, Y).out_of_bag_risk_]
        for estimator, change in ((base, "remove"), (base, "replace"), (bagged(base), "replace")):
            figures.append(stabgen.audit(estimator, rows, Y, rows=4, change=change).observed_gamma)
        for learner in ({"name": "import", "class": base, "claimed_gamma": 1}, bagged(base)):
            figures.append(stabgen.simulate(population, learner, n=30, m=1, trials=30).true_risk.mean())
        results.append(figures)
    assert results[1] == pytest.approx(results[0], abs=1e-4)


def test_a_classifier_that_takes_only_codes_works_in_a_sweep():
    cells = [
        stabgen.simulate(
            "synthetic", {"name": "import", "class": base, "claimed_gamma": 1}, n=20, m=1, trials=30
        )
        for base in (CodesOnly(), Tree())
    ]
    np.testing.assert_array_equal(cells[0].true_risk, cells[1].true_risk)


def test_certify_shows_the_base_the_tables_labels():
    def predictions(base):
        options = {"learner": "subbagging", "params": {"estimator": base, "bags": 3}}
        return stabgen.certify(FRAME.assign(y=Y), "y", **options).model.predict(FRAME)

    assert set(predictions(LogisticRegression(class_weight={"up": 1e4, "down": 1e-4}))) == {"up"}
    assert np.mean(predictions(CodesOnly()) == Y) > 0.9


STEPS = {"scale": [SCALER]}


def through_a_helper(rows):
    return STEPS["scale"][0].transform(rows)


class NamesAGlobal(TransformerMixin, BaseEstimator):
    def fit(self, X, y):
        return self

    def transform(self, X):
        return SCALER.transform(X)


class HasAClassAttribute(TransformerMixin, BaseEstimator):
    step = SCALER

    def fit(self, X, y):
        return self

    def transform(self, X):
        return self.step.transform(X)


class FitsItsOwn(TransformerMixin, BaseEstimator):
    def fit(self, X, y):
        self.SCALER = StandardScaler().fit(X)
        return self

    def transform(self, X):
        return self.SCALER.transform(X)


@pytest.mark.parametrize(
    "step",
    [
        FunctionTransformer(through_a_helper),
        FunctionTransformer(lambda rows: through_a_helper(rows) + 0),
        FunctionTransformer(lambda rows, *, step=SCALER: step.transform(rows)),
        FunctionTransformer(lambda rows: np.vstack([SCALER.transform([row]) for row in rows])),
        NamesAGlobal(),
        HasAClassAttribute(),
    ],
)
def test_a_fitted_part_is_found_wherever_the_code_names_it(step):
    with pytest.raises(ValueError, match="StandardScaler that is frozen or was fitted already"):
        bagged(make_pipeline(step, Tree())).fit(X, Y)


def test_a_frozen_part_is_found_in_an_array_of_settings():
    grid = {"standardscaler": np.array([FrozenEstimator(SCALER)], dtype=object)}
    with pytest.raises(ValueError, match="frozen"):
        bagged(GridSearchCV(make_pipeline(StandardScaler(), Tree()), grid)).fit(X, Y)


def test_an_attribute_is_not_taken_for_the_global_of_its_name():
    own, plain = (bagged(make_pipeline(step, Tree())).fit(X, Y) for step in (FitsItsOwn(), StandardScaler()))
    assert own.out_of_bag_risk_ == plain.out_of_bag_risk_


def test_a_regressor_may_answer_with_objects():
    class Boxed(RegressorMixin, BaseEstimator):
        def fit(self, X, y):
            return self

        def predict(self, X):
            return np.array([7 if row[0] > 0 else np.nan for row in X], dtype=object)

    model = SubbaggingRegressor(Boxed(), bags=3).fit(X, X[:, 0])
    assert model.predict([[1, 0], [-1, 0]]).tolist() == [1, 0]


@pytest.mark.parametrize(("vote", "is_trusted"), [("majority", True), ("randomised", False)])
def test_a_randomised_vote_is_not_trusted_to_answer_each_row_alone(vote, is_trusted):
    base = make_pipeline(StandardScaler(), SubbaggingClassifier(Tree(), vote=vote))
    assert is_known_row_wise(base) is is_trusted
