"""Each estimator is the scikit-learn model that its docstring names, or SciPy's solution of its objective."""

import numpy as np
import pytest
from scipy.optimize import minimize
from sklearn import kernel_ridge, linear_model, svm
from sklearn.base import clone, is_classifier
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.tree import DecisionTreeRegressor

from stabgen import estimators as est
from stabgen.learners.solvers import box
from tests.learners.problems import problem

PLAIN = {"fit_intercept": False}
PLAIN_SGD = {"penalty": None, "learning_rate": "constant", "tol": None, "shuffle": False, **PLAIN}
TIGHT = {"method": "L-BFGS-B", "jac": True, "options": {"ftol": 0, "gtol": 1e-13, "maxcor": 50}}


def scores(model, X):
    return model.decision_function(X) if is_classifier(model) else model.predict(X).clip(-1, 1)


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        (
            est.StableLogisticRegression(C=0.3),
            linear_model.LogisticRegression(C=0.3, solver="newton-cholesky", tol=1e-12, **PLAIN),
        ),
        (est.StableSVC(C=0.3), svm.LinearSVC(C=0.3, loss="hinge", tol=1e-10, max_iter=10**6, **PLAIN)),
        (est.StableRidge(alpha=3), linear_model.Ridge(alpha=3, **PLAIN)),
        (est.StableKernelRidge(alpha=3, kernel="linear"), kernel_ridge.KernelRidge(alpha=3)),
        (est.StableKernelRidge(alpha=3, bandwidth=0.5), kernel_ridge.KernelRidge(3, kernel="rbf", gamma=2)),
        (
            est.StableSGDClassifier(step_size=0.05, epochs=3, shuffle=False),
            linear_model.SGDClassifier(loss="log_loss", eta0=0.05, max_iter=3, **PLAIN_SGD),
        ),
        (
            est.StableSGDRegressor(step_size=0.05, threshold=0.3, shuffle=False),
            linear_model.SGDRegressor(loss="huber", epsilon=0.3, eta0=0.05, max_iter=5, **PLAIN_SGD),
        ),
    ],
    ids=lambda model: type(model).__name__,
)
def test_against_scikit_learn(ours, theirs):
    X, y = problem(400, 5, classifies=is_classifier(ours))
    ours, theirs = clone(ours).fit(X[:300], y[:300]), clone(theirs).fit(X[:300], y[:300])
    np.testing.assert_allclose(scores(ours, X), scores(theirs, X), atol=1e-6, rtol=0)
    assert scores(ours, X).std() > 0.2
    if hasattr(theirs, "coef_"):
        np.testing.assert_allclose(ours.coef_, theirs.coef_, atol=1e-6, rtol=0, strict=True)
    if hasattr(ours, "predict_proba"):
        np.testing.assert_allclose(ours.predict_proba(X), theirs.predict_proba(X), atol=1e-6)


def test_huber_against_scipy():
    X, y = problem(300, 5, classifies=False)

    def objective(w):
        residuals = y - X @ w
        capped = residuals.clip(-0.2, 0.2)
        return w @ w / 2 + 0.7 * capped @ (residuals - capped / 2), w - 0.7 * capped @ X

    expected = minimize(objective, np.zeros(5), **TIGHT).x
    np.testing.assert_allclose(
        est.StableHuberRegressor(C=0.7, threshold=0.2).fit(X, y).coef_, expected, atol=1e-6
    )


@pytest.mark.parametrize("compiled", [True, False])
@pytest.mark.parametrize("C", [0.01, 0.8])
def test_kernel_svm_against_scipy(C, compiled, monkeypatch):
    monkeypatch.setattr(box, "has_compiler", lambda: compiled)
    X, y = problem(130, 4, classifies=True)
    signed = rbf_kernel(X, gamma=2) * np.outer(y, y)
    duals = minimize(
        lambda a: (a @ signed @ a / 2 - a.sum(), signed @ a - 1), 0 * y, bounds=[(0, C)] * 130, **TIGHT
    ).x
    model = est.StableSVC(C=C, kernel="rbf", bandwidth=0.5).fit(X, y)
    np.testing.assert_allclose(model.decision_function(X), y * (signed @ duals), atol=1e-6, rtol=0)
    assert model.certificate().solver_error < 1e-6


def test_random_features_approach_the_kernel():
    X, y = problem(200, 3, classifies=False)
    exact = est.StableKernelRidge(alpha=3, bandwidth=0.5).fit(X, y)
    mapped = est.StableKernelRidge(alpha=3, bandwidth=0.5, random_features=4000).fit(X, y)
    np.testing.assert_allclose(mapped.predict(X), exact.predict(X), atol=0.04)
    assert mapped.stability_ == exact.stability_


def test_subbagging_is_the_mean_of_trees_on_its_bags():
    X, y = problem(200, 1, classifies=False)
    model = est.SubbaggingRegressor(bags=5, bag_size=80).fit(X, y)
    bags = list(model.learner_.bag_rows(200))
    trees = np.array([DecisionTreeRegressor().fit(X[bag], y[bag]).predict(X) for bag in bags])
    np.testing.assert_allclose(model.predict(X), trees.mean(axis=0), atol=1e-12)
    assert model.empirical_risk_ == pytest.approx(np.mean((trees.mean(axis=0) - y) ** 2) / 4)
    own = [np.delete((tree - y) ** 2 / 4, bag).mean() for tree, bag in zip(trees, bags, strict=True)]
    assert model.out_of_bag_certificate().empirical_risk == pytest.approx(np.mean(own))


def test_sgd_shuffles_by_its_seed():
    X, y = problem(100, 3, classifies=True)
    first, again, other = (est.StableSGDClassifier(random_state=seed).fit(X, y).coef_ for seed in (1, 1, 2))
    assert (first == again).all()
    assert (first != other).all()
