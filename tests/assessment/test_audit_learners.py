"""The audit of learners, losses and estimators of every kind that a user may bring."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler, scale

import stabgen
from stabgen import estimators as ours
from stabgen.core.population import project
from stabgen.learners import ridge

RNG = np.random.default_rng(0)
X = project(RNG.normal(size=(24, 3)) / 2, 1.0)
Y = np.tanh(X.sum(axis=1) + 0.5 * RNG.normal(size=24))
LABELS = np.where(Y > 0, "up", "down")


def distance(y_true, y_pred):
    return np.abs(y_true - y_pred)


@dataclass(frozen=True, kw_only=True)
class Centre(stabgen.Learner):
    weight: float = 1.0
    column: str | None = None

    def fit(self, X, y):
        return self.weight * (y.mean() if self.column is None else X[self.column].str.len().mean())

    def losses(self, model, X, y):
        return np.abs(y - model)


@pytest.mark.parametrize(
    ("learner", "estimator", "y", "options"),
    [
        ({"name": "ridge", "alpha": 2}, ours.StableRidge(alpha=2), Y, {}),
        (ridge.Ridge(alpha=2), ours.StableRidge(alpha=2), Y, {"loss": "absolute"}),
        ({"name": "logistic", "lam": 0.1}, ours.StableLogisticRegression(C=1 / 2.4), LABELS, {"margin": 2}),
        ({"name": "logistic", "C": 9}, ours.StableLogisticRegression(C=9), LABELS, {"on": "prediction"}),
        ({"name": "subbagging", "bags": 3}, ours.SubbaggingClassifier(bags=3), LABELS, {"on": "prediction"}),
        (
            {"name": "ridge", "alpha": 2},
            Ridge(2, fit_intercept=False),
            9 * Y,
            {"loss": distance, "loss_bound": 30},
        ),
        ("sklearn.linear_model.Ridge", Ridge(), Y, {}),
        (
            {"name": "import", "class": LogisticRegression, "params": {"C": 3}},
            LogisticRegression(C=3),
            LABELS,
            {},
        ),
    ],
)
def test_a_learner_is_audited_as_its_estimator_is(learner, estimator, y, options):
    found, expected = (stabgen.audit(each, X, y, rows=8, **options) for each in (learner, estimator))
    assert expected.changes.any()
    assert found.changes == pytest.approx(expected.changes, abs=1e-7)
    assert (found.method, found.notion, found.loss) == (expected.method, expected.notion, expected.loss)
    assert found.limit == pytest.approx(expected.limit)


@pytest.mark.parametrize(
    "learner", [Centre, Centre(), f"{__name__}.Centre", {"name": Centre, "weight": 1}, "mean"]
)
def test_a_learner_of_ones_own_by_hand(learner):
    options = {"loss": "absolute"} if learner == "mean" else {}
    found = stabgen.audit(learner, np.zeros((4, 1)), [0, 0, 0, 1], **options)
    assert found.per_row == pytest.approx([1 / 12, 1 / 12, 1 / 12, 1 / 4])


def test_a_learner_gets_its_frame_and_keeps_its_claim_and_label():
    learner = Centre(column="word", weight=0.1, claimed_gamma=0.01, label="mine")
    found = stabgen.audit(learner, pd.DataFrame({"word": ["a", "bbb"]}), [0, 0])
    assert (found.observed_gamma, found.verdict, found.estimator) == (pytest.approx(0.1), "violated", "mine")


def test_a_loss_of_any_bound_by_object_path_or_name():
    expected = 20 * 100 * stabgen.audit(Ridge(), X, Y, loss="absolute", target_bound=10).per_row
    for options in (
        {"loss": stabgen.Loss(distance, bound=np.inf, name="metres")},
        {"loss": f"{__name__}.distance", "loss_bound": 200},
        {"loss": "absolute", "loss_bound": np.inf},
    ):
        found = stabgen.audit(Ridge(), X, 100 * Y, claimed_gamma=2, **options)
        assert found.per_row == pytest.approx(expected)
        assert (found.limit, found.verdict) == (2, "violated")
    assert stabgen.audit(Ridge(), X, Y, loss_bound=5, claimed_gamma=5, rows=1).verdict == "vacuous"
    assert stabgen.audit(ours.StableRidge(), X, Y, loss_bound=np.inf, rows=1).stability is None


def test_answers_that_depend_on_the_other_rows_are_flagged_and_compared_like_for_like():
    class Unmoved:
        def fit(self, X, y):
            return self

        def predict(self, X):
            return X[:, 0] - X[:, 0].mean()

    def names(estimator, y=Y):
        return [obstacle.name for obstacle in stabgen.audit(estimator, X, y, rows=2).obstacles]

    assert "batch_dependent" in names(make_pipeline(FunctionTransformer(scale), LogisticRegression()), LABELS)
    assert "batch_dependent" not in names(make_pipeline(FunctionTransformer(lambda X: 2 * X), Ridge()))
    assert "batch_dependent" not in names(make_pipeline(StandardScaler(), Ridge()))
    found = stabgen.audit(Unmoved(), X, Y, probes=(X[:3] + 1, Y[:3]))
    assert (found.obstacles[0].name, found.observed_gamma) == ("batch_dependent", 0)


def test_the_public_encoder_is_no_obstacle():
    encoder = ours.PublicEncoder(ranges={0: (-1, 1), 1: (-1, 1)})
    found = stabgen.audit(make_pipeline(encoder, ours.StableRidge()), X, Y, rows=3)
    assert (found.obstacles, found.verdict) == ((), "not refuted")


class Unseeded(stabgen.Learner):
    def fit(self, X, y):
        return np.random.default_rng().random()

    def losses(self, model, X, y):
        return np.full(len(y), model)


PRIVATE = ours.PrivateClassifier(classes=["down", "up"])


@pytest.mark.parametrize(
    ("estimator", "y", "options", "message"),
    [
        (PRIVATE, LABELS, {}, "PrivateClassifier cannot be audited"),
        (make_pipeline(StandardScaler(), PRIVATE), LABELS, {}, "PrivateClassifier cannot be audited"),
        ("stabgen.estimators.PrivateClassifier", LABELS, {}, "cannot be audited"),
        ("rigde", Y, {}, "Did you mean 'ridge'"),
        ({"name": "memoriser", "gamma": 0.1}, Y, {}, "must define fit"),
        ({"name": "ridge", "C": 1, "feature_bound": 0.1}, Y, {}, "rows of norm at most 0.1"),
        (Unseeded(), Y, {}, "fixed seed"),
        (Centre(), 9 * Y, {}, "set loss_bound"),
        (Centre(), abs(Y), {"on": "prediction"}, "no predict method"),
        (Ridge(), Y, {"on": "score"}, "on must be"),
        (Ridge(), Y, {"label": ""}, "label must be"),
        (Ridge(), Y, {"loss_bound": 0}, "loss_bound must be"),
        (Ridge(), Y, {"claimed_gamma": 2}, "from 0 to 1"),
        (StandardScaler(), Y, {}, "estimator must be a class with predict"),
    ],
)
def test_bad_input(estimator, y, options, message):
    with pytest.raises(ValueError, match=message):
        stabgen.audit(estimator, X, y, **options)
