"""Each habit that voids a certificate: the audit names it, and refutes the constant that ignores it."""

import numpy as np
import pytest
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.decomposition import PCA
from sklearn.frozen import FrozenEstimator
from sklearn.kernel_approximation import RBFSampler
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import LogisticRegression, Ridge, SGDClassifier
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC, LinearSVC
from sklearn.tree import DecisionTreeRegressor

import stabgen
from stabgen.assessment.auditing.obstacles import alternative_to, obstacles_of
from stabgen.estimators import StableRidge, SubbaggingRegressor

N, C, ALPHA = 201, 0.001, 1000
RIDGE_GAMMA = StableRidge(alpha=ALPHA, loss="absolute").stability_at(N).gamma
ZEROS, SIGNS = np.zeros((N, 1)), np.where(np.arange(N) % 2, -1, 1)
WITH_OUTLIER = np.append(1, 0.001 * SIGNS[1:])[:, None]
HINGE = {"C": C, "loss": "hinge", "fit_intercept": False, "tol": 1e-9}
EXACT = {"C": C, "solver": "newton-cg", "tol": 1e-10}


def positives(count):
    return np.where(np.arange(N) < count, 1, -1)


def orthogonal(others=(1, 0)):
    return np.array([(0, 1), *[others] * (N - 1)], dtype=float)


class ScaledKernelRidge(RegressorMixin, BaseEstimator):
    def __init__(self, gamma="scale"):
        self.gamma = gamma

    def fit(self, X, y):
        self.model_ = KernelRidge(alpha=ALPHA, kernel="rbf", gamma=1 / X.var()).fit(X, y)
        return self

    def predict(self, X):
        return self.model_.predict(X)


# The obstacle, the estimator, its rows, a probe, the loss, and the least ratio to the naive constant.
MISTAKES = [
    ("intercept", SVC(C=C, kernel="linear"), ZEROS, positives(101), [0], "ramp", 900),
    ("intercept", LogisticRegression(**EXACT), ZEROS, positives(2), [0], "ramp", 690),
    ("intercept", Ridge(alpha=ALPHA), ZEROS, -positives(1), [0], "absolute", 8.5),
    (
        "fitted_step",
        make_pipeline(StandardScaler(), LinearSVC(**HINGE)),
        WITH_OUTLIER,
        SIGNS,
        [0.005],
        "ramp",
        900,
    ),
    ("kernel_width", ScaledKernelRidge(), WITH_OUTLIER, SIGNS, [0.001], "absolute", 40),
    (
        "balanced_weights",
        LogisticRegression(**EXACT, fit_intercept=False, class_weight="balanced"),
        orthogonal(),
        positives(2),
        [0, 1],
        "ramp",
        24,
    ),
    ("squared_hinge", LinearSVC(C=C, fit_intercept=False), orthogonal(), positives(2), [0, 1], "ramp", 1.99),
]


@pytest.mark.parametrize(("name", "estimator", "X", "y", "probe", "loss", "ratio"), MISTAKES)
def test_the_mistake_is_caught(name, estimator, X, y, probe, loss, ratio):
    naive = C if loss == "ramp" else RIDGE_GAMMA
    # The ramp is wide enough for scores near -5 to lie on it, and its constant is scaled to match.
    loss, margin = ("symmetric_ramp", 10) if loss == "ramp" else (loss, None)
    naive /= 20 if margin else 1
    options = {"probes": ([probe], [1]), "loss": loss, "margin": margin, "rows": [0]}
    result = stabgen.audit(estimator, X, y, claimed_gamma=naive, **options)
    assert (result.notion, result.verdict) == ("remove-one", "violated")
    assert result.observed_gamma / naive >= ratio
    assert name in [obstacle.name for obstacle in result.obstacles]


def test_without_the_mistake_the_same_attack_only_reaches_the_constant():
    options = {"probes": ([[0, 1]], [1]), "rows": [0], "claimed_gamma": C * (1 + 1e-6)}
    result = stabgen.audit(LinearSVC(**HINGE), orthogonal(), positives(2), **options)
    assert (result.verdict, result.observed_gamma) == ("not refuted", pytest.approx(C))
    assert [obstacle.name for obstacle in result.obstacles] == ["unbounded_rows"]


@pytest.mark.parametrize(
    ("estimator", "names", "alternative"),
    [
        (SVC(), ["intercept", "kernel_width", "unbounded_rows"], 'StableSVC(kernel="rbf")'),
        (SVC(kernel="linear"), ["intercept", "unbounded_rows"], "StableSVC"),
        (
            SGDClassifier(),
            ["intercept", "early_stopping", "kinked_loss", "unbounded_rows"],
            "StableSGDClassifier",
        ),
        (DecisionTreeRegressor(), ["no_theorem"], "SubbaggingRegressor around it"),
        (
            GridSearchCV(KernelRidge(), {"alpha": [1]}),
            ["tuning", "no_theorem"],
            "SubbaggingRegressor around it",
        ),
        (make_pipeline(RBFSampler(), FrozenEstimator(PCA()), StableRidge()), [], "StableRidge"),
        (SubbaggingRegressor(make_pipeline(StandardScaler(), Ridge())), [], None),
    ],
)
def test_obstacles_and_alternatives(estimator, names, alternative):
    assert [obstacle.name for obstacle in obstacles_of(estimator)] == names
    assert alternative_to(estimator) == alternative
