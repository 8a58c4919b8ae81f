"""No tool of stabgen's gives a private estimator a seed, from which anyone could replay its noise."""

import numpy as np
import pandas as pd
import pytest
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.kernel_approximation import RBFSampler
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.tree import DecisionTreeClassifier

import stabgen
from stabgen.estimators import NotPrivateWarning, PrivateClassifier, PublicEncoder, SubbaggingClassifier

pytestmark = pytest.mark.filterwarnings("error::stabgen.estimators.NotPrivateWarning")

X = np.random.default_rng(0).uniform(-1, 1, (300, 1))
Y = (X[:, 0] > 0).astype(int)
TABLE = pd.DataFrame({"x": X[:, 0], "y": Y})
ENCODER, PRIVATE = PublicEncoder({"x": (-1, 1)}), PrivateClassifier(classes=[0, 1])


class Wrapper(ClassifierMixin, BaseEstimator):
    def __init__(self, random_state=None):
        self.random_state = random_state

    def fit(self, X, y):
        self.private_ = PrivateClassifier(classes=[0, 1], random_state=self.random_state).fit(X, y)
        self.classes_ = self.private_.classes_
        return self

    def predict(self, X):
        return self.private_.predict(X)


def search_among(last):
    return GridSearchCV(Pipeline([("last", DecisionTreeClassifier())]), {"last": [last]}, cv=2)


@pytest.mark.parametrize(
    ("estimator", "inside"),
    [
        (PRIVATE, lambda model: model),
        (make_pipeline(ENCODER, PRIVATE), lambda model: model[-1]),
        (GridSearchCV(PRIVATE, {"epsilon": [1]}, cv=2), lambda model: model.best_estimator_),
        (search_among(PRIVATE), lambda model: model.best_estimator_[-1]),
        (Wrapper(), lambda model: model.private_),
    ],
    ids=["alone", "pipeline", "search", "in a grid", "made in fit"],
)
def test_certify_fits_with_new_noise(estimator, inside):
    fits = [
        inside(stabgen.certify(TABLE, "y", estimator=estimator, seed=0).model.estimator) for _ in range(2)
    ]
    assert [(fit.random_state, fit.is_private_) for fit in fits] == [(None, True)] * 2
    assert (fits[0].coef_ != fits[1].coef_).all()


def test_the_other_steps_of_a_pipeline_are_seeded():
    pipeline = make_pipeline(ENCODER, RBFSampler(n_components=2), PRIVATE)
    model = stabgen.certify(TABLE, "y", estimator=pipeline, seed=7).model.estimator
    assert (model[1].random_state, model[2].random_state) == (7, None)


def simulated(estimator, **options):
    return stabgen.simulate(
        stabgen.FinitePopulation(X, Y), estimator, n=20, m=1, trials=30, seed=0, **options
    )


def test_a_simulation_draws_new_noise():
    noisy = PrivateClassifier(epsilon=1e-3, classes=[0, 1])
    pipeline = make_pipeline(RBFSampler(gamma=50, n_components=20), noisy)
    assert not np.array_equal(simulated(pipeline).true_risk, simulated(pipeline).true_risk)


@pytest.mark.parametrize("estimator", [PRIVATE, search_among(PRIVATE)], ids=["alone", "in a grid"])
@pytest.mark.parametrize(
    "tool",
    [
        lambda estimator: stabgen.audit(estimator, X, Y),
        lambda estimator: simulated(estimator, measure="stability"),
        lambda estimator: SubbaggingClassifier(estimator, bags=2).fit(X, Y),
        lambda estimator: stabgen.select([SubbaggingClassifier(estimator)], X, Y, epsilon=1, classes=[0, 1]),
    ],
    ids=["audit", "stability", "subbagging", "select"],
)
def test_what_needs_fits_to_repeat_refuses(tool, estimator):
    with pytest.raises(ValueError, match="private"):
        tool(estimator)


def test_with_the_users_own_seed_stability_is_measured():
    seeded = PrivateClassifier(classes=[0, 1], random_state=0)
    with pytest.warns(NotPrivateWarning):
        first, second = (simulated(seeded, measure="stability") for _ in range(2))
    assert first.summary["hypothesis_stability"] == second.summary["hypothesis_stability"]


def test_another_librarys_private_estimator_is_not_seeded():
    library = type("Tree", (DecisionTreeClassifier,), {"__module__": "diffprivlib.models"})
    assert (
        stabgen.certify(TABLE, "y", estimator=library(), method="holdout").model.estimator.random_state
        is None
    )
