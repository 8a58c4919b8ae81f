"""The estimators behave as scikit-learn's do."""

import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone, is_classifier
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import Normalizer, OneHotEncoder
from sklearn.utils.estimator_checks import parametrize_with_checks

import stabgen
from stabgen import estimators as est
from tests.learners.problems import problem

pytestmark = pytest.mark.filterwarnings("ignore::stabgen.estimators.OutOfBoundsWarning")

ESTIMATORS = [
    est.StableLogisticRegression(),
    est.StableSVC(),
    est.StableSVC(kernel="rbf"),
    est.StableRidge(),
    est.StableKernelRidge(),
    est.StableKernelRidge(random_features=20),
    est.StableHuberRegressor(),
    est.StableSGDClassifier(),
    est.StableSGDRegressor(),
    est.SubbaggingClassifier(),
    est.SubbaggingRegressor(),
]


@parametrize_with_checks(ESTIMATORS)
def test_scikit_learn_checks(estimator, check):
    check(estimator)


def data_for(estimator):
    X, y = problem(200, 3, classifies=is_classifier(estimator))
    frame = pd.DataFrame(X, columns=["a", "b", "c"], index=np.arange(200)[::-1])
    return frame, pd.Series(np.where(y > 0, "yes", "no") if is_classifier(estimator) else y, frame.index)


@pytest.mark.parametrize("estimator", ESTIMATORS, ids=repr)
def test_grid_search_over_a_pipeline_with_frames_and_text_labels(estimator):
    X, y = data_for(estimator)
    pipeline = make_pipeline(Normalizer(), clone(estimator))
    grid = {f"{pipeline.steps[-1][0]}__gamma": [0.05, 0.2]}
    best = GridSearchCV(pipeline, grid, cv=2, error_score="raise").fit(X, y).best_estimator_
    assert best.score(X, y) > (0.7 if is_classifier(estimator) else 0.1)
    restored = pickle.loads(pickle.dumps(best))
    np.testing.assert_array_equal(restored.predict(X), best.predict(X))
    assert restored[-1].certificate(settings_tried=2) == best[-1].certificate(settings_tried=2)


@pytest.mark.parametrize("estimator", ESTIMATORS, ids=repr)
def test_bad_data_gets_a_clear_error(estimator):
    X, y = data_for(estimator)
    with pytest.raises(ValueError, match="NaN"):
        clone(estimator).fit(X.mask(X > 0.5), y)
    with pytest.raises(ValueError, match="0 sample"):
        clone(estimator).fit(X[:0], y[:0])
    if is_classifier(estimator):
        with pytest.raises(ValueError, match="one class, 'yes'"):
            clone(estimator).fit(X, ["yes"] * len(X))


def test_three_classes_point_to_subbagging():
    with pytest.raises(ValueError, match=r"3 classes.*SubbaggingClassifier"):
        est.StableSVC().fit([[0.1], [0.2], [0.3]], [0, 1, 2])


@pytest.mark.parametrize(
    ("estimator", "message"),
    [
        (est.StableSVC(gamma="scale"), "bandwidth"),
        (est.StableSVC(C=1, gamma=0.1), "gamma must be left out when C is set"),
        (est.StableSVC(C=-1), "C must be"),
        (est.StableSVC(kernel="poly"), "linear, rbf"),
        (est.StableSVC(random_features=10), "rbf"),
        (est.StableSVC(C=1, loss="zero_one"), "not stable"),
        (est.StableSGDClassifier(step_size=8.1), "at most 8 "),
        (est.StableSGDRegressor(step_size=0.6, feature_bound=2), r"at most 0\.5 "),
        (est.SubbaggingClassifier(vote="soft"), "majority, randomised"),
        (est.SubbaggingClassifier(bag_size=500), "at most the number of rows"),
        (est.SubbaggingClassifier(gamma=1e-4), r"at least 0\.0025"),
        (est.SubbaggingRegressor(LogisticRegression()), "must be a regressor"),
    ],
    ids=repr,
)
def test_bad_settings_get_a_clear_error(estimator, message):
    with pytest.raises(ValueError, match=message):
        estimator.fit(*data_for(estimator))


def test_a_kernel_that_would_not_fit_is_refused_and_random_features_work():
    X, y = problem(200_000, 2, classifies=False)
    with pytest.raises(ValueError, match=r"320\.0 GB.*random_features"):
        est.StableKernelRidge().fit(X, y)
    assert est.StableKernelRidge(random_features=8).fit(X, y).score(X, y) > 0.4


def test_subbagging_hands_a_frame_with_text_and_gaps_to_a_pipeline():
    X = pd.DataFrame({"colour": ["red", "blue", None] * 40, "unused": np.nan})
    y = np.array(["warm", "cold", "none"] * 40)
    encoder = make_column_transformer((OneHotEncoder(handle_unknown="ignore"), ["colour"]))
    for vote in ("majority", "randomised"):
        model = est.SubbaggingClassifier(make_pipeline(encoder, LogisticRegression()), bags=3, vote=vote)
        np.testing.assert_array_equal(model.fit(X, y).predict(X), y)


def test_what_exceeds_the_bounds_is_projected_in_fit_and_predict():
    X, y = problem(100, 3, classifies=False)
    unit = X / np.linalg.norm(X, axis=1, keepdims=True)
    with pytest.warns(est.OutOfBoundsWarning) as caught:
        model = est.StableRidge(alpha=0.01, target_bound=1).fit(unit * 1e300, 5 * y)
    assert ["feature_bound" in str(warning.message) for warning in caught] == [True, False]
    inside = est.StableRidge(alpha=0.01).fit(unit, np.clip(5 * y, -1, 1))
    np.testing.assert_allclose(model.predict(unit * 7), inside.predict(unit), atol=1e-12)
    assert np.abs(unit @ model.coef_).max() > 1 == np.abs(model.predict(unit)).max()


@pytest.mark.parametrize("estimator", [e for e in ESTIMATORS if not is_classifier(e)], ids=repr)
def test_targets_beyond_an_unstated_bound_are_fitted_and_get_no_certificate(estimator):
    X = np.random.default_rng(0).uniform(-2, 2, (1000, 1))
    model = clone(estimator).set_params(gamma=0.05).fit(X, 20 * X[:, 0])
    assert model.score(X, 20 * X[:, 0]) > 0.8
    assert model.stability_ is None
    for method in {"certificate", "out_of_bag_certificate"} & set(dir(model)):
        with pytest.raises(ValueError, match="Give it as target_bound"):
            getattr(model, method)()
    assert model.fit(X / 2, X[:, 0] / 2).certificate().certified_risk < 1


def test_such_a_fit_is_plain_ridge_regression_and_no_audit_calls_it_proved():
    X, y = problem(100, 3, classifies=False)
    model, plain = (
        est.StableRidge(alpha=2).fit(9 * X, 50 * y),
        Ridge(2, fit_intercept=False).fit(9 * X, 50 * y),
    )
    np.testing.assert_allclose(model.predict(100 * X), plain.predict(100 * X), rtol=1e-6)
    assert stabgen.audit(est.StableRidge(alpha=2), X, 50 * y).stability is None
    assert stabgen.audit(est.StableRidge(alpha=2), X, y).stability.source == "proved"
