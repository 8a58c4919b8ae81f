"""The learners are those that Coq's theorems are about, and have their constants. No Coq is needed."""

import dataclasses
import itertools
import re

import mpmath
import numpy as np
import pytest
from sklearn.base import BaseEstimator, RegressorMixin

import stabgen
from stabgen import estimators
from tests.bounds.coq_formulas import FORMULAS, STATEMENTS, definitions, evaluate
from tests.bounds.test_coq_statements import chosen_lambda

KAPPA, B, MARGIN, THRESHOLD = 1.5, 0.8, 0.7, 0.3
LIPSCHITZ = {
    name: float(evaluate(constant, {"r": MARGIN, "B": B}))
    for statement in ("margin_losses", "regression_losses")
    for name, constant in re.findall(r"unit_lipschitz \((\w+)[\w ]*\) (\(.*?\)+)", STATEMENTS[statement])
}
MARGIN_LOSSES, REGRESSION_LOSSES = ("ramp", "symmetric_ramp", "brier"), ("absolute", "squared")
CLASSIFIER = {"margin": MARGIN, "feature_bound": KAPPA}
REGRESSOR = {"target_bound": B, "feature_bound": KAPPA}

_rng = np.random.default_rng(0)
X = _rng.uniform(-1, 1, (12, 2))
TARGETS = (X @ [1.0, -0.5] + _rng.normal(0, 0.3, 12)).clip(-B, B)
SIGNS = np.sign(TARGETS)


def coq(name, *arguments):
    return float(FORMULAS[name](*map(mpmath.mpf, arguments)))


def named(theorem, formula, **values):
    """``formula`` with the arguments that the theorem's statement gives it."""
    text = re.sub(r"\((?:INR (\w+)|(lipschitz) T)\)", r"\1\2", STATEMENTS[theorem].replace("length ", ""))
    (call,) = re.findall(rf"\(({formula} [\w ]+)\)$", text.replace("(INR (orders))", "epochs"))
    return float(evaluate(call, {name: mpmath.mpf(value) for name, value in values.items()}))


def border(holds, low, high):
    """Two numbers around the one at which ``holds`` turns true."""
    for _ in range(60):
        middle = (low + high) / 2
        low, high = (low, middle) if holds(middle) else (middle, high)
    return low, high


def assert_gamma(estimator, n, expected):
    stability = estimator.stability_at(n)
    assert 0 < expected < 0.5, "the cap would hide the formula"
    assert (stability.gamma, stability.beta) == pytest.approx((expected, 2 * expected), rel=1e-11, abs=0)


@pytest.mark.parametrize("loss", MARGIN_LOSSES + REGRESSION_LOSSES)
def test_a_certified_loss_is_the_one_in_coq(loss):
    if loss in MARGIN_LOSSES:
        y, scale = SIGNS, () if loss == "brier" else (MARGIN,)
        model = estimators.StableSVC(C=1, loss=loss, **CLASSIFIER).fit(X, y)
    else:
        y, scale = TARGETS, (B,)
        model = estimators.StableRidge(0.01, loss=loss, **REGRESSOR).fit(X, y)
    scores = X @ model.coef_.ravel()
    assert np.abs(scores).min() < MARGIN < B < np.abs(scores).max()
    for targets in (y, -y):
        expected = [coq(loss, *scale, *each) for each in zip(targets, scores, strict=True)]
        assert model.row_losses(X, targets) == pytest.approx(expected, abs=1e-12)


@pytest.mark.parametrize(
    ("estimator", "y", "phi"),
    [
        (estimators.StableSVC(C=0.6, **CLASSIFIER), SIGNS, ["hinge"]),
        (estimators.StableLogisticRegression(C=0.6, **CLASSIFIER), SIGNS, ["logistic"]),
        (
            estimators.StableHuberRegressor(C=0.6, threshold=THRESHOLD, **REGRESSOR),
            TARGETS,
            ["huber", THRESHOLD],
        ),
        (estimators.StableRidge(1 / (2 * 0.6), **REGRESSOR), TARGETS, ["square"]),
    ],
)
def test_a_penalised_learner_minimises_the_objective_in_coq(estimator, y, phi):
    def objective(w):
        return w @ w / 2 + 0.6 * sum(coq(*phi, *each) for each in zip(y, X @ w, strict=True))

    weights = estimator.fit(X, y).coef_.ravel()
    for angle in np.linspace(0, 2 * np.pi, 12, endpoint=False):
        assert objective(weights + 1e-4 * np.array([np.cos(angle), np.sin(angle)])) > objective(weights)


@pytest.mark.parametrize("loss", MARGIN_LOSSES)
def test_the_svm(loss):
    values = {"lipschitz": LIPSCHITZ[loss], "C": 0.03}
    linear = estimators.StableSVC(C=0.03, loss=loss, **CLASSIFIER)
    assert_gamma(linear, 100, named("penalised_svm", "svm_gamma", kappa=KAPPA, **values))
    for features in (None, 10):
        kernel = linear.set_params(kernel="rbf", random_features=features)
        assert_gamma(kernel, 100, named("penalised_kernel_svm", "svm_gamma", **values))


@pytest.mark.parametrize("loss", REGRESSION_LOSSES)
def test_huber_regression(loss):
    estimator = estimators.StableHuberRegressor(C=0.03, threshold=THRESHOLD, loss=loss, **REGRESSOR)
    values = {"lipschitz": LIPSCHITZ[loss], "C": 0.03, "kappa": KAPPA, "t": THRESHOLD}
    assert_gamma(estimator, 100, named("penalised_huber", "huber_gamma", **values))


# The limit on the margins changes its form at C n kappa^2 = 5.86952, between the two middle cases.
@pytest.mark.parametrize(("n", "scaled_C"), [(1, 1e-6), (50, 1), (100, 5.8695), (100, 5.8696), (10**4, 300)])
def test_logistic_regression(n, scaled_C):
    C = scaled_C / (n * KAPPA**2)
    _, least = border(lambda M: coq("margin_limit", n, C, KAPPA, M), 0, 20)
    values = {"lipschitz": LIPSCHITZ["ramp"], "C": C, "kappa": KAPPA, "M": least}
    expected = named("logistic_regression", "logistic_gamma", **values)
    assert_gamma(estimators.StableLogisticRegression(C=C, **CLASSIFIER), n, expected)


@pytest.mark.parametrize(("n", "alpha"), [(1, 10), (2, 100), (1000, 300), (10**7, 10**4)])
@pytest.mark.parametrize(
    ("estimator", "theorem", "kappa"),
    [(estimators.StableRidge, "ridge_regression", KAPPA), (estimators.StableKernelRidge, "ridge_kernel", 1)],
)
def test_ridge_regression(estimator, theorem, kappa, n, alpha):
    C = 1 / (2 * alpha)
    low, high = border(lambda t: not coq("rising", n, C, kappa, t), 0.75, 1)
    values = {"lipschitz": LIPSCHITZ["squared"], "n": n, "C": C, "kappa": kappa, "B": B}
    expected = named(theorem, "ridge_gamma", low=low, high=high, **values)
    assert_gamma(estimator(alpha, **REGRESSOR), n, expected)


def smooth_objective(name):
    """The sigma and the curvature that Coq allows for the training loss."""
    (text,) = definitions("smooth_objective T slope sigma curvature")
    (case,) = (each for each in text.split("\\/") if f"{name}_slope" in each)
    values = {"sigma": THRESHOLD} if f"{name}_slope sigma" in case else {}
    return values | {
        key: float(evaluate(value, {})) for key, value in re.findall(r"(\w+) = (\d+(?: / \d+)?)", case)
    }


def sgd(objective, **settings):
    if objective == "logistic":
        return estimators.StableSGDClassifier(**CLASSIFIER, **settings), SIGNS, "ramp"
    return estimators.StableSGDRegressor(threshold=THRESHOLD, **REGRESSOR, **settings), TARGETS, "absolute"


def updated(objective, w, rows, targets, *, radius, step, decay=0, divisor=1):
    """Coq's ``update``."""
    threshold = [THRESHOLD] if objective == "huber" else []
    slopes = [coq(f"{objective}_slope", *threshold, *each) for each in zip(targets, rows @ w, strict=True)]
    w = (1 - step * decay) * w - step / divisor * (slopes @ rows)
    return w if radius is None else radius / max(radius, np.linalg.norm(w)) * w


@pytest.mark.parametrize("objective", ["logistic", "huber"])
def test_sgd(objective):
    estimator, _, loss = sgd(objective, step_size=0.004, epochs=3)
    limits = smooth_objective(objective)
    values = {"lipschitz": LIPSCHITZ[loss], "kappa": KAPPA, "step": 0.004, "epochs": 3}
    assert_gamma(estimator, 100, named("sgd_linear", "sgd_beta", **values, **limits) / 2)
    largest = coq("largest_step", limits["curvature"], KAPPA, 0)
    estimator.set_params(step_size=largest * (1 - 1e-9)).stability_at(100)
    with pytest.raises(ValueError, match="step_size"):
        estimator.set_params(step_size=largest * (1 + 1e-9)).stability_at(100)


@pytest.mark.parametrize("objective", ["logistic", "huber"])
@pytest.mark.parametrize(("shuffle", "radius"), [(False, None), (True, 0.15)])
def test_sgd_takes_the_steps_in_coq_and_visits_each_row_once_an_epoch(objective, shuffle, radius):
    estimator, y, _ = sgd(objective, step_size=0.5, epochs=2, shuffle=shuffle, radius=radius)
    rows = [int(y.argmin()), int(y.argmax()), 5]
    fitted, matches = estimator.fit(X[rows], y[rows]).coef_.ravel(), 0
    for orders in itertools.product(itertools.permutations(rows) if shuffle else [rows], repeat=2):
        w = np.zeros(2)
        for j in itertools.chain(*orders):
            w = updated(objective, w, X[[j]], y[[j]], radius=radius, step=0.5)
        matches += np.allclose(w, fitted, rtol=1e-10, atol=0)
    assert matches


@pytest.mark.parametrize("objective", ["logistic", "huber"])
@pytest.mark.parametrize("decay", [0, 0.4])
def test_gradient_descent(objective, decay):
    y, loss, bounded = (
        (SIGNS, "ramp", CLASSIFIER) if objective == "logistic" else (TARGETS, "absolute", REGRESSOR)
    )
    learner = {"name": "gradient_descent", "objective": objective, "threshold": THRESHOLD, **bounded}
    learner |= {"steps": 4, "weight_decay": decay, "radius": 0.3}

    def simulated(step):
        # Two rows, so that a dataset is known by its count of the first.
        population = stabgen.FinitePopulation(X[rows], y[rows])
        return stabgen.simulate(population, learner | {"step_size": step}, n=20, trials=30, m=1)

    rows, limits = [int(y.argmin()), int(y.argmax())], smooth_objective(objective)
    cell = simulated(0.5)
    values = {"lipschitz": LIPSCHITZ[loss], "kappa": KAPPA, "n": 20, "step": 0.5, "steps": 4, "decay": decay}
    expected = named("gradient_descent_linear", "descent_gamma", **values, **limits)
    assert cell.gamma == pytest.approx(expected, rel=1e-11)
    with pytest.raises(ValueError, match="step_size"):
        simulated(coq("largest_step", limits["curvature"], KAPPA, decay) * (1 + 1e-9))

    def true_risk(count):
        w, counts = np.zeros(2), np.array([count, 20 - count])
        for _ in range(4):
            dataset = X[rows].repeat(counts, axis=0), y[rows].repeat(counts)
            w = updated(objective, w, *dataset, radius=0.3, step=0.5, decay=decay, divisor=20)
        return np.mean([coq(loss, MARGIN if loss == "ramp" else B, y[j], X[j] @ w) for j in rows])

    possible = np.array([true_risk(count) for count in range(21)])
    assert np.abs(cell.true_risk - possible).min(axis=1).max() < 1e-12


class RowRecorder(RegressorMixin, BaseEstimator):
    """Predicts above the range for the rows of its bag, and below it for the others."""

    def fit(self, X, y):
        self.rows_ = np.ravel(X)
        return self

    def predict(self, X):
        return np.where(np.isin(np.ravel(X), self.rows_), 5.0, -5.0)


@pytest.mark.parametrize(
    ("n", "bags", "size"), [(40, 8, 5), (40, 9, 5), (41, 27, 3), (43, 3, 2), (20, 14, 3)]
)
def test_subbagging(n, bags, size):
    shuffles = coq("shuffles", n, bags, size)
    for loss in REGRESSION_LOSSES:
        regressor = estimators.SubbaggingRegressor(
            RowRecorder(), bags=bags, bag_size=size, loss=loss, target_bound=B
        )
        assert_gamma(regressor, n, coq("subbagging_beta", LIPSCHITZ[loss], B, shuffles, bags) / 2)
    # A vote is -1 or 1, and its loss is the symmetric ramp with margin 1.
    lipschitz = LIPSCHITZ["symmetric_ramp"] * MARGIN
    classifier = estimators.SubbaggingClassifier(bags=bags, bag_size=size)
    assert_gamma(classifier, n, coq("subbagging_beta", lipschitz, 1, shuffles, bags) / 2)

    rows = np.arange(n, dtype=float)[:, None]
    bags_holding = (regressor.fit(rows, np.zeros(n)).predict(rows) / B + 1) * bags / 2
    assert (bags_holding.max(), bags_holding.sum()) == pytest.approx((shuffles, bags * size))


def test_the_mean():
    cell = stabgen.simulate("bernoulli", {"name": "mean", "loss": "squared"}, n=7, trials=30, m=1)
    assert cell.gamma == pytest.approx(coq("mean_gamma", 7), rel=1e-12)


@pytest.mark.parametrize(
    ("n", "C", "error", "settings", "bound"),
    [
        (1200, 1e-4, 0.0, 1, "tilt"),
        (1200, 1e-4, 0.004, 3, "tilt"),
        (1200, 0.01, 0.004, 1, "cantelli"),
        (1200, 1e-4, 0.6, 1, "tilt"),
        (12, 5, 0.0, 1, "cantelli"),
    ],
)
def test_a_certificate_is_the_formula_in_coq(n, C, error, settings, bound):
    model = estimators.StableSVC(C=C, margin=0.5, feature_bound=KAPPA)
    model.fit(np.tile(X, (n // 12, 1)), np.tile(SIGNS, n // 12))
    # A real solver's error is too small to show where it enters.
    model.model_ = dataclasses.replace(model.model_, solver_error=error)
    certificate = model.certificate(0.05, settings_tried=settings)
    gamma, delta = coq("svm_gamma", 2, C, KAPPA), 0.05 / settings
    lam = chosen_lambda({"n": n, "gamma": coq("capped", gamma), "delta": delta})
    expected = coq("certified_risk", n, gamma, delta, lam, error, model.empirical_risk_)
    assert (certificate.certified_risk, certificate.gamma) == pytest.approx(
        (expected, coq("capped", gamma)), rel=1e-11
    )
    assert (certificate.bound, certificate.vacuous) == (bound, error > 0.5 or C > 1)
