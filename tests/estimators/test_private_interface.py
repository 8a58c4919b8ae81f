"""The private estimators and their encoder behave as scikit-learn's do, and spend a budget with care."""

import pickle
import sys

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from scipy import sparse
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import check_dataframe_column_names_consistency, parametrize_with_checks

import stabgen
from stabgen import estimators as est
from stabgen import privacy
from stabgen.estimators.records import Records

pytestmark = pytest.mark.filterwarnings("ignore::stabgen.estimators.NotPrivateWarning")

SIMULATED = [
    est.PrivateClassifier(epsilon=10, classes=[0, 1], random_state=0),
    est.PrivateRegressor(target_range=(-1, 1), random_state=0),
    est.PrivateRegressor(est.StableRidge(), target_range=(-1, 1), random_state=0),
]
X = np.random.default_rng(0).uniform(-0.7, 0.7, (2000, 2))
Y = X.sum(axis=1) > 0


def unmet_checks(estimator):
    """Each wants an error or an attribute that depends on the values in y."""
    unmet = {"check_supervised_y_no_nan": "an error for a missing target would reveal a row"}
    if isinstance(estimator, est.PrivateClassifier):
        unmet["check_classifiers_classes"] = "classes_ read off y would reveal a row"
        unmet["check_classifiers_regression_target"] = "an error for a fractional label would reveal a row"
        unmet["check_classifier_not_supporting_multiclass"] = "an error for a third label would reveal a row"
    return unmet


@parametrize_with_checks(SIMULATED, expected_failed_checks=unmet_checks, xfail_strict=True)
def test_scikit_learn_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("estimator", SIMULATED, ids=repr)
def test_column_names_are_checked(estimator):
    check_dataframe_column_names_consistency(type(estimator).__name__, estimator)


@pytest.mark.parametrize(
    "classes", [["no", "yes"], ["yes", "no"], [1, -1], [True, False], ["none", 7]], ids=str
)
def test_any_two_labels_work_and_all_others_count_as_the_first(classes):
    model = est.PrivateClassifier(epsilon=5, classes=classes, random_state=0)
    labels = [classes[each] for each in Y.tolist()]
    assert np.mean(model.fit(X, labels).predict(X) == np.array(labels, dtype=object)) > 0.95
    assert model.classes_.tolist() == (classes if classes[0] == "none" else sorted(classes))
    np.testing.assert_array_equal(model.classes_[model.predict_proba(X).argmax(axis=1)], model.predict(X))
    odd = [
        label if keep else [None, "other", 0.5][row % 3]
        for row, (label, keep) in enumerate(zip(labels, Y, strict=True))
    ]
    np.testing.assert_array_equal(clone(model).fit(X, odd).coef_, model.coef_)


def test_a_target_range_is_mapped_there_and_back():
    model = est.PrivateRegressor(epsilon=5, target_range=(100, 300), random_state=0)
    assert model.fit(X, 200 + 50 * X[:, 0]).score(X, 200 + 50 * X[:, 0]) > 0.95
    plain = clone(model).set_params(target_range=(-1, 1)).fit(X, X[:, 0] / 2)
    np.testing.assert_allclose(model.predict(X), 200 + 100 * plain.predict(X))
    model.coef_ = 9 * model.coef_
    assert model.predict([[-1e9, None], [1e9, 0]]).tolist() == [100, 300]


def test_a_seed_is_a_simulation_that_says_so_and_needs_no_opendp(monkeypatch):
    monkeypatch.setitem(sys.modules, "opendp", None)
    with pytest.warns(est.NotPrivateWarning, match="NOT a private release") as caught:
        model = clone(SIMULATED[0]).fit(X, Y)
    assert (model.is_private_, model.cost_, caught[0].filename) == (False, None, __file__)
    with pytest.raises(ImportError, match="release"):
        model.set_params(random_state=None).fit(X, Y)


def budget_of(epsilon=1):
    return privacy.Budget(epsilon=epsilon, delta=1e-6, neighbours="bounded")


def test_choosing_and_training_share_one_budget():
    budget = budget_of()
    candidates = [est.StableLogisticRegression(C=C) for C in (1e-4, 3e-3)]
    choice = stabgen.select(candidates, X, Y, epsilon=0.3, classes=[False, True], budget=budget)
    model = est.PrivateClassifier(choice.estimator, epsilon=0.7, classes=[False, True]).fit(X, Y, budget)
    assert (model.is_private_, model.C_, model.cost_) == (True, choice.estimator.C, budget.history[1][1])
    assert [label for label, _ in budget.history] == ["exponential", "PrivateClassifier"]
    assert (budget.remaining.epsilon, budget.remaining.delta) == (0, 0)


def test_the_budget_is_charged_before_a_row_is_read(monkeypatch):
    def interrupt(*_, **__):
        raise KeyboardInterrupt

    model, budget = est.PrivateRegressor(target_range=(0, 1)).fit(X, Y), budget_of()
    monkeypatch.setattr(Records, "of", interrupt)
    with pytest.raises(KeyboardInterrupt):
        model.fit(X, Y, budget)
    assert (budget.spent.epsilon, vars(model)) == (1, vars(est.PrivateRegressor(target_range=(0, 1))))
    with pytest.raises(privacy.BudgetExceeded):
        model.fit(X, Y, budget)


class Subclass(est.StableLogisticRegression):
    pass


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"estimator": est.StableSVC()}, "StableSVC.*hinge"),
        ({"estimator": est.StableKernelRidge(random_features=8)}, "StableKernelRidge.*kernel model"),
        ({"estimator": est.StableSGDClassifier()}, "StableSGDClassifier.*minimiser"),
        ({"estimator": est.SubbaggingClassifier()}, "does not cover SubbaggingClassifier"),
        ({"estimator": est.StableRidge()}, "must be a StableLogisticRegression; got StableRidge"),
        ({"estimator": LogisticRegression()}, "does not cover LogisticRegression"),
        ({"estimator": Subclass()}, "Subclass is a subclass"),
        ({"estimator": est.StableLogisticRegression().fit(X, Y)}, "must be unfitted"),
        ({"estimator": est.StableLogisticRegression(C=1e9)}, "too weak"),
        ({"estimator": est.StableLogisticRegression(C=-1)}, "C must be"),
        ({"classes": None}, "classes must be a list of the two"),
        ({"classes": [0, 1, 2]}, "Only binary"),
        ({"classes": [1, True]}, "different labels"),
        ({"epsilon": 0}, "epsilon must be"),
        ({"epsilon": np.inf}, "epsilon must be"),
        ({"delta": 0}, "delta must be"),
        ({"random_state": 0}, "budget must be left out"),
        ({"X": X[:5]}, "one value for each"),
        ({"X": sparse.csr_array(X)}, "sparse"),
        ({"budget": privacy.Budget(epsilon=1, delta=1e-6, neighbours="unbounded")}, "bounded"),
        ({"budget": privacy.Budget(epsilon=1, neighbours="bounded")}, "Cannot spend"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_refused_fit_spends_nothing_and_leaves_nothing_of_an_earlier_one(settings, message):
    model = clone(SIMULATED[0]).fit(pd.DataFrame(X[:9], columns=["a", "b"]), Y[:9])
    settings = {"random_state": None, **settings}
    budget, rows = settings.pop("budget", budget_of(10)), settings.pop("X", X)
    with pytest.raises(ValueError, match=message):
        model.set_params(**settings).fit(rows, Y, budget)
    assert not budget.history
    assert vars(model).keys() == model.get_params(deep=False).keys()
    with pytest.raises(NotFittedError):
        model.predict(X)


@pytest.mark.parametrize("ends", [None, (1, 1), (2, 1), (0, np.inf), (0, 1e31), 5])
def test_a_bad_range_is_refused(ends):
    with pytest.raises(ValueError, match="target_range must be"):
        est.PrivateRegressor(target_range=ends).fit(X, Y)
    with pytest.raises(ValueError, match=r"ranges\[0\] must be"):
        est.PublicEncoder({0: ends}).fit(X)


@pytest.mark.parametrize("epsilon", [1e-9, 1e9])
@pytest.mark.parametrize("bound", [1e-9, 1e9])
def test_the_default_strength_is_usable_at_extreme_settings(epsilon, bound):
    estimator = est.StableHuberRegressor(feature_bound=bound)
    model = est.PrivateRegressor(estimator, epsilon=epsilon, target_range=(0, 1), random_state=0).fit(
        X[:3], Y[:3]
    )
    assert np.isfinite(model.predict(X)).all()


ENCODER = est.PublicEncoder({"age": (20, 60), "kids": (0, 4)}, {"plan": ["a", "b"]})
TABLE = {"plan": ["b", None, "c"], "id": [1, 2, 3], "kids": [4, None, 1], "age": [30, -np.inf, np.nan]}


@parametrize_with_checks([est.PublicEncoder({0: (0, 1)})])
def test_scikit_learn_checks_of_the_encoder(estimator, check):
    check(estimator)


@pytest.mark.parametrize("container", [pd.DataFrame, pa.table])
def test_the_encoder_follows_its_rule_and_learns_nothing(container):
    encoder = clone(ENCODER)
    before = pickle.dumps(clone(ENCODER).fit(container({name: [0] for name in TABLE})))
    expected = [[-0.5, 1, 0, 1, 1], [-1, 0, 0, 0, 1], [0, -0.5, 0, 0, 1]]
    np.testing.assert_array_equal(2 * encoder.fit_transform(container(TABLE)), expected)
    assert encoder.get_feature_names_out().tolist() == ["age", "kids", "plan=a", "plan=b", "constant"]
    assert pickle.dumps(encoder) == before


@pytest.mark.parametrize(
    ("encoder", "message"),
    [
        (est.PublicEncoder(), "at least one column"),
        (est.PublicEncoder([(0, 1)]), "must be a dict"),
        (est.PublicEncoder({"Age": (0, 1)}), "'Age'. Its columns are 'plan'"),
        (est.PublicEncoder(categories={"plan": "ab"}), "a list of different values"),
        (est.PublicEncoder(categories={"plan": [1, 1.0]}), "a list of different values"),
    ],
    ids=repr,
)
def test_bad_encoder_settings_get_a_clear_error(encoder, message):
    with pytest.raises(ValueError, match=message):
        encoder.fit(pd.DataFrame(TABLE))


def test_a_pipeline_takes_a_frame_and_a_budget_and_pickles():
    table = pd.DataFrame(
        {"age": 40 + 28 * X[:, 0], "kids": "unknown", "plan": np.where(X[:, 1] > 0, "a", "b")}
    )
    labels, budget = np.where(table.age > 45, "old", "young"), budget_of(8)
    model = clone(make_pipeline(ENCODER, est.PrivateClassifier(epsilon=8, classes=["old", "young"])))
    model.fit(table, labels, privateclassifier__budget=budget)
    assert budget.remaining.epsilon == 0
    assert pickle.loads(pickle.dumps(model)).score(table, labels) == model.score(table, labels) > 0.8
