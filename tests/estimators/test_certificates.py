import math

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.exceptions import NotFittedError

from stabgen import Stability, bounds
from stabgen import estimators as est
from stabgen.estimators.certificates import stability_certificate
from stabgen.learners.solvers import newton
from tests.learners.problems import problem


def test_the_certificate_is_the_risk_bound_at_the_models_own_figures():
    X, y = problem(2000, 4, classifies=True)
    model = est.StableSVC(C=0.02).fit(X, y)
    certificate = model.certificate(delta=0.1, settings_tried=4)
    ramp = np.clip(1 - y * model.decision_function(X), 0, 1).mean()
    cantelli = 0.04 + math.sqrt((1 / 8000 + 0.9995 * 0.02**2) * 0.975 / 0.025)
    assert (certificate.empirical_risk, certificate.gamma) == pytest.approx((ramp, 0.02))
    assert certificate.certified_risk == pytest.approx(ramp + cantelli, abs=1e-6)
    assert (certificate.bound, certificate.n, certificate.delta) == ("cantelli", 2000, 0.1)
    for words in ("ramp", "earlier in a pipeline", "one of 4", "not peer-reviewed"):
        assert words in str(certificate)


def test_solver_error_is_paid_twice_and_nan_voids_the_certificate():
    stability = Stability.remove_one(1e-4, beta=1e-4, loss="a loss")
    settings = {"empirical_risk": 0.1, "n": 10_000, "stability": stability, "delta": 0.05}
    expected = bounds.risk(empirical_risk=0.11, n=10_000, gamma=5e-5, delta=0.05) + 0.01
    assert stability_certificate(solver_error=0.01, **settings).certified_risk == pytest.approx(expected)
    assert stability_certificate(solver_error=math.nan, **settings).vacuous
    assert stability_certificate(**{**settings, "empirical_risk": math.nan}).vacuous
    claimed = Stability.remove_one(0, loss="", source="claimed")
    assert stability_certificate(**{**settings, "stability": claimed}).status == "claimed"


@pytest.mark.parametrize("steps", [0, 1, 2])
def test_a_solver_that_does_not_converge_only_loosens(steps, monkeypatch):
    X, y = problem(2000, 4, classifies=True)
    converged = est.StableLogisticRegression(C=0.02).fit(X, y).certificate()
    monkeypatch.setattr(newton, "MAX_STEPS", steps)
    stopped = est.StableLogisticRegression(C=0.02).fit(X, y).certificate()
    assert stopped.solver_error > 1e-7 > converged.solver_error
    assert stopped.certified_risk > converged.certified_risk


def test_an_error_in_the_weights_costs_the_lipschitz_constant_times_the_feature_bound():
    learner = est.StableSVC(C=0.01, margin=0.2, feature_bound=3).learner_at(100)
    assert learner.loss_error(0.001) == pytest.approx(5 * 3 * 0.001)
    assert learner.loss_error(0.1) == learner.loss_error(math.nan) == 1


def test_the_default_gamma_and_the_errors():
    X, y = problem(400, 2, classifies=False)
    with pytest.raises(NotFittedError):
        est.StableRidge().certificate()
    model = est.StableRidge().fit(X, y)
    assert model.stability_.gamma == pytest.approx(0.025)
    with pytest.raises(ValueError, match="delta"):
        model.certificate(delta=1)
    with pytest.raises(ValueError, match="settings_tried"):
        model.certificate(settings_tried=0)
    with pytest.raises(ValueError, match="No row is out of bag"):
        est.SubbaggingRegressor(bags=2, bag_size=400).fit(X, y).out_of_bag_certificate()


def test_the_out_of_bag_certificate_in_closed_form_and_the_majoritys_double():
    X, y = [[0], [1], [2]] * 300, ["a", "b", "c"] * 300
    model = est.SubbaggingClassifier(bags=40, bag_size=100, vote="randomised").fit(X, y)
    expected = 1 - (0.05 / 3 / (2 * math.sqrt(800))) ** (1 / 800)
    assert model.out_of_bag_certificate(settings_tried=3).certified_risk == pytest.approx(expected)
    majority = clone(model).set_params(vote="majority").fit(X, y)
    assert majority.out_of_bag_certificate(settings_tried=3).certified_risk == pytest.approx(2 * expected)
    assert majority.certificate().certified_risk == pytest.approx(2 * model.certificate().certified_risk)


def test_the_randomised_vote_draws_a_member_for_each_row():
    X, y = problem(300, 2, classifies=True)
    model = est.SubbaggingClassifier(bags=30, vote="randomised").fit(X, y)
    point = np.zeros((1, 2))
    share = model.predict_proba(point)[0, 1]
    assert 0.2 < share < 0.8
    assert np.mean(model.predict(point.repeat(20_000, axis=0)) > 0) == pytest.approx(share, abs=0.015)
    one_at_a_time = [model.predict(point + 1e-9 * step)[0] > 0 for step in range(150)]
    assert np.mean(one_at_a_time) == pytest.approx(share, abs=0.15)
    np.testing.assert_array_equal(model.predict(X), model.predict(X[::-1])[::-1])


@pytest.mark.parametrize(
    ("estimator", "method"),
    [
        (est.StableLogisticRegression(gamma=0.002, margin=0.2), "certificate"),
        (est.SubbaggingClassifier(bags=2, vote="randomised"), "out_of_bag_certificate"),
    ],
    ids=["stability", "out-of-bag"],
)
def test_certificates_cover_the_true_risk(estimator, method):
    X, y = problem(3000, 3, classifies=True)
    failures, slack = 0, []
    for rows in np.random.default_rng(0).integers(3000, size=(200, 500)):
        model = clone(estimator).fit(X[rows], y[rows])
        slack.append(getattr(model, method)(delta=0.3).certified_risk - model.row_losses(X, y).mean())
        failures += slack[-1] < 0
    assert failures <= 0.3 * 200
    assert np.mean(slack) < 0.12


def test_coverage_where_the_bound_has_little_slack():
    """A constant member makes the bound a binomial one, so a certificate that is too good fails often."""
    model = est.SubbaggingClassifier(bags=1, bag_size=1, vote="randomised")
    runs, failures, X = 1000, 0, np.zeros((100, 1))
    for y in np.random.default_rng(0).random((runs, 100)) < 0.2:
        risk = 0.8 if model.fit(X, y).predict(X[:1])[0] else 0.2
        failures += model.out_of_bag_certificate(delta=0.05).certified_risk < risk
    assert failures <= 0.05 * runs
