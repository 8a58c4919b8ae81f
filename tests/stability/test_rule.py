"""A sweep and an audit measure by one rule, whatever form the learner has."""

from dataclasses import dataclass

import numpy as np
import pytest
from sklearn.ensemble import RandomForestRegressor
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import Normalizer
from sklearn.tree import DecisionTreeRegressor

import stabgen
from stabgen.estimators import StableRidge

RNG = np.random.default_rng(0)
X = RNG.integers(3, size=(40, 3)) / 4
Y = np.tanh(X[:, 0] + RNG.normal(size=40)).round(1)
POPULATION = stabgen.FinitePopulation(X, Y)


def one_pass(X, y, order):
    weights = np.zeros(X.shape[1], X.dtype)
    for row in order:
        weights += 0.3 * (y[row] - X[row] @ weights) * X[row]
    return weights


@dataclass(frozen=True, kw_only=True)
class Shuffling(stabgen.Learner):
    def fit(self, X, y):
        return one_pass(X, y, np.random.default_rng(0).permutation(len(y)))

    def losses(self, model, X, y):
        return np.minimum(np.abs(y - X @ model), 1)


class SinglePrecision:
    def fit(self, X, y):
        X, y = X.astype(np.float32), y.astype(np.float32)
        self.coef_ = np.linalg.solve(X.T @ X + np.eye(3, dtype=np.float32), X.T @ y)
        return self

    def predict(self, X):
        return X @ self.coef_


@pytest.mark.parametrize(
    ("learner", "change"),
    [
        (DecisionTreeRegressor(), "remove"),
        ({"name": DecisionTreeRegressor(), "change": "replace"}, "replace"),
        (DecisionTreeRegressor(max_features=1), "replace"),
        (RandomForestRegressor(2), "replace"),
        (GridSearchCV(DecisionTreeRegressor(), {"max_depth": [1]}, cv=KFold(2, shuffle=True)), "replace"),
        (KNeighborsRegressor(), "remove"),
        (SinglePrecision(), "remove"),
        (Shuffling(), "replace"),
        ({"name": Shuffling, "change": "remove"}, "remove"),
        ({"name": "ridge", "lam": 1, "change": "replace"}, "replace"),
        ({"name": "sgd", "loss": "absolute", "loss_bound": 5}, "replace"),
    ],
    ids=lambda value: " ".join(repr(value).split())[:40],
)
def test_both_choose_the_same_change(learner, change):
    cell = stabgen.simulate(POPULATION, learner, n=10, trials=30, m=1, measure="stability")
    assert cell.summary["change"] == change
    assert stabgen.audit(learner, X, Y, rows=2).notion == f"{change}-one"


def test_both_refuse_fits_that_agree_only_on_their_own_rows():
    class Guessing:
        def fit(self, X, y):
            self.seen, self.guess = set(X[:, 0]), np.random.default_rng().random()
            return self

        def loss(self, X, y):
            return np.where([value in self.seen for value in X[:, 0]], 0.0, self.guess)

    rows = np.arange(30.0)[:, None], np.zeros(30)
    with pytest.raises(ValueError, match="Two fits"):
        stabgen.audit(Guessing(), *rows)
    with pytest.raises(ValueError, match="Two fits"):
        stabgen.simulate(stabgen.FinitePopulation(*rows), Guessing(), n=10, measure="stability")


def test_our_estimator_keeps_its_strength_at_the_end_of_a_pipeline():
    unit = stabgen.FinitePopulation(Normalizer().transform(X + 1), Y)
    piped, bare = (
        stabgen.simulate(unit, learner, n=10, trials=30, m=1, measure="stability").summary
        for learner in (make_pipeline(Normalizer(), StableRidge(gamma=0.2)), StableRidge(gamma=0.2))
    )
    for name in ("true_risk", "hypothesis_stability", "observed_gamma"):
        assert piped[name] == pytest.approx(bare[name], rel=1e-6)


def test_a_shortcut_on_wide_rows_equals_refits():
    wide = RNG.normal(size=(8, 300)) / 20
    quick, plain = (
        stabgen.audit({"name": "ridge", "lam": 0.1}, wide, Y[:8], shortcuts=each) for each in (True, False)
    )
    assert (quick.method, plain.method) == ("shortcut", "refit")
    assert quick.changes == pytest.approx(plain.changes, abs=1e-10)
    assert quick.measures == pytest.approx(plain.measures)
