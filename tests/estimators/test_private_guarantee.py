"""The private estimators' sensitivity, solver and noise, and that nothing else tells of the rows."""

import math
import pickle
import warnings

import mpmath
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from scipy.optimize import brentq, minimize_scalar
from scipy.stats import norm
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression, Ridge

from stabgen import estimators as est
from stabgen import privacy
from stabgen.core.population import project
from stabgen.estimators.private_plan import TrainingPlan
from stabgen.estimators.records import Records

pytestmark = pytest.mark.filterwarnings("ignore::stabgen.estimators.NotPrivateWarning")

COVERED = [
    est.StableLogisticRegression(C=0.3, feature_bound=2),
    est.StableHuberRegressor(C=0.3, threshold=0.4, feature_bound=2, target_bound=3),
    est.StableRidge(alpha=5, feature_bound=2, target_bound=3),
]


def classifies(estimator):
    return isinstance(estimator, est.StableLogisticRegression)


def private(estimator, **settings):
    if classifies(estimator):
        return est.PrivateClassifier(estimator, classes=[-1, 1], **settings)
    bound = estimator.target_bound or 1
    return est.PrivateRegressor(estimator, target_range=(-bound, bound), **settings)


def moved(estimator, X, y, row, target):
    """How far replacing the last row moves the weights, over the stated sensitivity. The noise cancels."""
    other_X, other_y = np.vstack([X[:-1], row]), np.append(y[:-1], target)
    first, second = (private(estimator, random_state=0).fit(*data) for data in [(X, y), (other_X, other_y)])
    return np.linalg.norm(first.coef_ - second.coef_) / first.sensitivity_


@pytest.mark.parametrize(
    ("estimator", "n", "crowd", "angle", "reached"),
    [
        (est.StableLogisticRegression(C=1e-6, feature_bound=2), 50, 1, 90, 0.98),
        (est.StableLogisticRegression(C=0.25, feature_bound=2), 1000, 0.15, 110, 0.88),
        (est.StableHuberRegressor(C=0.05, feature_bound=2, target_bound=3), 200, 1, 90, 0.99),
        (est.StableRidge(alpha=1e6, feature_bound=2, target_bound=3), 50, 1, 90, 0.98),
        (est.StableRidge(alpha=400, feature_bound=2, target_bound=3), 1000, 0.32, 120, 0.75),
    ],
    ids=repr,
)
def test_worst_neighbours_come_near_the_sensitivity(estimator, n, crowd, angle, reached):
    """The crowd pulls the weights along one axis, and the last row is mirrored in that axis."""
    X, y = np.tile([2.0 * crowd, 0], (n, 1)), np.full(n, 1 if classifies(estimator) else 1e9)
    X[-1] = 1e9 * np.array([math.cos(math.radians(angle)), math.sin(math.radians(angle))])
    assert reached < moved(estimator, X, y, X[-1] * [1, -1], y[-1]) <= 1


@pytest.mark.parametrize("estimator", COVERED, ids=repr)
def test_random_neighbours_never_pass_the_sensitivity(estimator):
    rng = np.random.default_rng(0)
    for n in [1, 2, 5, 40] * 5:
        X = rng.normal(size=(n + 1, 2)) * rng.choice([0.1, 1, 1e200]) + rng.normal(size=2)
        y = rng.choice([-1, 1], n + 1, p=[0.1, 0.9]) * (1 if classifies(estimator) else 5)
        assert moved(estimator, X[:n], y[:n], X[n], -y[n]) <= 1


def hard_datasets(n):
    """Rows on one line reach the condition number, and a short second column converges the slowest."""
    rng = np.random.default_rng(1)
    signs = rng.choice([-1.0, 1.0], n)
    yield np.column_stack([np.full(n, 1.99), 0.05 * signs]), signs
    yield np.column_stack([2 * signs, np.zeros(n)]), signs
    yield np.column_stack([0.1 * signs, np.zeros(n)]), signs
    yield project(rng.normal(size=(n, 2)) + signs[:, None], 2.0), signs


@pytest.mark.parametrize("estimator", COVERED, ids=repr)
def test_the_solver_meets_its_tolerance_on_hard_datasets(estimator):
    plan = TrainingPlan.of(estimator, n=600, features=2, epsilon=1, delta=1e-6)
    assert plan.solver.error < 0.0021 * plan.sensitivity
    for X, y in hard_datasets(600):
        if classifies(estimator):
            other = LogisticRegression(C=0.3, fit_intercept=False, solver="newton-cholesky", tol=1e-12)
        else:
            other = Ridge(5, fit_intercept=False) if hasattr(estimator, "alpha") else clone(estimator)
        exact = other.fit(X, y).coef_.ravel()
        weights = plan.weights(Records(X, signs=y) if classifies(estimator) else Records(X, y))
        assert np.linalg.norm(weights - exact) <= plan.solver.error < np.linalg.norm(exact)


def test_the_step_count_and_the_rounding_allowance_are_the_derived_ones():
    solver = TrainingPlan.of(COVERED[1], n=10_000, features=7, epsilon=1, delta=1e-6).solver
    # The condition number is 12,001, R^2 = 2 * 3000 * 0.4 * 3, and the exact sensitivity is 0.48.
    R, tolerance = math.sqrt(7200), 0.002 * 0.48
    assert (solver.root, solver.steps) == (110, 2506)
    assert tolerance > (1 - 1 / 110) ** (2506 / 2) * R
    rounding = 8 * (7 + 4096 + 3 + 64) * 2**-53 * (2400 + 3 * 110**2 * R)
    assert solver.error - tolerance == pytest.approx(rounding, rel=1e-6)


def test_every_block_of_a_long_table_counts():
    X = project(np.random.default_rng(2).normal(size=(9000, 2)), 1.0)
    y = np.where(np.arange(9000) < 8192, X[:, 0], X[:, 1])
    plan = TrainingPlan.of(est.StableRidge(alpha=2000), n=9000, features=2, epsilon=1, delta=1e-6)
    exact = np.linalg.solve(X.T @ X + 2000 * np.eye(2), X.T @ y)
    assert np.linalg.norm(plan.weights(Records(X, y)) - exact) <= plan.solver.error


def test_projected_rows_are_inside_the_ball_in_exact_arithmetic(monkeypatch):
    plan = TrainingPlan.of(COVERED[2], n=200, features=9, epsilon=1, delta=1e-6)
    monkeypatch.setattr(type(plan.solver), "solve", lambda self, X, y: X)
    rows = plan.weights(Records(np.random.default_rng(3).normal(size=(200, 9)) * 9, np.ones(200)))
    with mpmath.workdps(60):
        assert 4 - 1e-12 < max(mpmath.fsum(row, squared=True) for row in rows.tolist()) <= 4


def analytic_sigma(epsilon, delta):
    def excess(s):
        return norm.cdf(0.5 / s - epsilon * s) - math.exp(epsilon) * norm.cdf(-0.5 / s - epsilon * s) - delta

    return brentq(excess, 0.1, 100, xtol=1e-13)


def zcdp_sigma(epsilon, delta):
    """From the conversion of Canonne, Kamath and Steinke."""

    def excess(s):
        def log_delta(a):
            return (a - 1) * (a / (2 * s * s) - epsilon) + a * math.log(1 - 1 / a) - math.log(a - 1)

        return minimize_scalar(log_delta, bounds=(1.01, 500), method="bounded").fun - math.log(delta)

    return brentq(excess, 1, 30)


RIDGE_GROWTH = max(t * (1 + math.sqrt(4 * 99 / 5 * t * (1 - t))) for t in np.linspace(0.7, 0.9, 20_001))
EXACT = [2 * 0.3 * 2 / (1 + math.exp(-math.sqrt(0.27847 * 120))), 0.48, 2 * 3 * 2 * RIDGE_GROWTH / 5]


@pytest.mark.parametrize(("estimator", "exact"), list(zip(COVERED, EXACT, strict=True)), ids=repr)
@pytest.mark.parametrize(("seed", "sigma"), [(0, analytic_sigma), (None, zcdp_sigma)])
def test_the_noise_has_the_derived_scale(estimator, exact, seed, sigma):
    """On rows of zeros the weights are pure noise."""
    model = private(estimator, epsilon=0.7, delta=1e-5, random_state=seed)
    model.fit(np.zeros((100, 1500)), np.ones(100))
    assert model.sensitivity_ == pytest.approx(1.004 * exact, rel=1e-5)
    assert model.sensitivity_ > 1.004 * exact
    assert model.noise_scale_ == pytest.approx(1.004 * exact * sigma(0.7, 1e-5), rel=2e-5)
    assert np.sqrt(np.mean(model.coef_**2)) == pytest.approx(model.noise_scale_, rel=0.12)


def test_the_default_strength_follows_from_public_numbers():
    X, y, z = np.zeros((4000, 5)), np.ones(4000), analytic_sigma(0.5, 1e-7)
    settings = {"epsilon": 0.5, "delta": 1e-7, "random_state": 0}
    logistic = private(est.StableLogisticRegression(feature_bound=3), **settings).fit(X, y)
    assert pytest.approx((4 * 5 / (4000 * z**2)) ** (1 / 3) / 9, rel=0.01) == logistic.C_
    huber = est.PrivateRegressor(target_range=(-1, 1), **settings).fit(X, y)
    assert pytest.approx((0.3**2 * 5 / (4 * 0.1**2 * 4000 * z**2)) ** (1 / 3)) == huber.C_


def test_a_release_draws_through_the_release_module_and_differs_each_time(monkeypatch):
    model, data = private(COVERED[0], epsilon=0.5), (np.eye(3), [1, -1, 1])
    assert (model.fit(*data).coef_ != model.fit(*data).coef_).all()
    calls = []
    monkeypatch.setattr(privacy.release, "gaussian", lambda value, **given: calls.append(given) or np.ones(3))
    assert model.fit(*data).coef_.tolist() == [[1, 1, 1]]
    assert calls == [{"epsilon": 0.5, "delta": 1e-6, "sensitivity": model.sensitivity_}]


class Unreadable:
    def __float__(self):
        warnings.warn("a secret", stacklevel=1)
        raise RuntimeError("a secret")

    __str__ = __float__


ODD = [None, math.nan, math.inf, -1e308, 10**400, "secret", 1j, pd.NA, [1, 2], Unreadable(), 5e-324]


@pytest.mark.parametrize("estimator", COVERED, ids=repr)
@pytest.mark.parametrize("container", [list, pd.DataFrame])
def test_no_row_shows_in_an_error_a_warning_or_the_pickle(estimator, container):
    def fitted(X, y):
        with warnings.catch_warnings(record=True, action="always") as caught, np.errstate(all="raise"):
            model = private(estimator, random_state=0).fit(
                X if container is list else container(X, dtype=object), y
            )
        assert [each.category for each in caught] == [est.NotPrivateWarning]
        weights, model.coef_ = model.coef_, np.zeros_like(model.coef_)
        return weights, pickle.dumps(model), model.sensitivity_

    X, y = np.random.default_rng(4).normal(size=(12, 2)).tolist(), [1, -1] * 6
    weights, rest, sensitivity = fitted(X, y)
    assert fitted([[0, 0]] * 12, [1] * 12)[1] == rest
    for odd in ODD:
        other, other_rest, _ = fitted([[odd, 1.0], *X[1:]], [odd, *y[1:]])
        assert other_rest == rest
        assert 0 < np.linalg.norm(other - weights) <= sensitivity


def leaves(value):
    if isinstance(value, dict | list | tuple):
        for part in value.values() if isinstance(value, dict) else value:
            yield from leaves(part)
    elif hasattr(value, "__dict__") and not isinstance(value, str):
        yield from leaves(vars(value))
    else:
        yield value


@pytest.mark.parametrize("estimator", COVERED, ids=repr)
def test_a_released_pickle_holds_the_noisy_weights_and_public_values_only(estimator):
    rng, found = np.random.default_rng(5), []
    for _ in range(2):
        budget = privacy.Budget(epsilon=1, delta=1e-6, neighbours="bounded")
        X = pd.DataFrame(rng.normal(size=(300, 3)), columns=list("abc"), index=rng.permutation(300))
        model = private(estimator).fit(X, rng.choice([-1, 1], 300), budget=budget)
        restored = pickle.loads(pickle.dumps(model))
        assert restored.coef_.size == 3
        found.append([repr(leaf) for leaf in leaves(restored) if leaf is not restored.coef_])
        assert len(pickle.dumps(model)) < 1500
    assert found[0] == found[1]
    assert repr(model.noise_scale_) in found[0]


def test_the_default_classifier_on_the_diamonds(real_data):
    table = pd.read_csv(real_data("diamonds.csv")).sample(frac=1, random_state=0)
    sizes = {"carat": (0, 3), "depth": (50, 75), "table": (45, 75), "x": (3, 10), "y": (3, 10), "z": (2, 6)}
    grades = {
        "cut": ["Fair", "Good", "Very Good", "Premium", "Ideal"],
        "color": list("DEFGHIJ"),
        "clarity": ["I1", "SI2", "SI1", "VS2", "VS1", "VVS2", "VVS1", "IF"],
    }
    X, y, n = est.PublicEncoder(sizes, grades).fit_transform(table), (table.price > 2500).to_numpy(), 43_152
    model = est.PrivateClassifier(epsilon=1, delta=1e-6, classes=[False, True], random_state=0)
    model.fit(X[:n], y[:n])
    # Taking the seeded noise out again gives many draws at a release's scale for one fit.
    noise = {"epsilon": 1, "delta": 1e-6, "sensitivity": model.sensitivity_}
    weights = model.coef_[0] - privacy.gaussian(np.zeros(27), **noise, rng=0)
    draws = np.random.default_rng(1).normal(weights, privacy.release.gaussian_sigma(**noise), (1000, 27))
    errors = np.array([np.mean((X[n:] @ draw > 0) != y[n:]) for draw in draws])
    assert errors.mean() <= 0.06


@pytest.mark.parametrize("last", [0.1, None])
def test_a_gap_in_a_dictionary_column_leaves_the_other_rows_alone(last):
    column = pa.array([0.1, 0.2, last], pa.float32()).dictionary_encode()
    frame = pa.table({"dose": column}).to_pandas(types_mapper=pd.ArrowDtype)
    encoded = est.PublicEncoder(categories={"dose": [0.1, 0.2]}).fit_transform(frame)
    assert (encoded[:2, :2] > 0).tolist() == [[True, False], [False, True]]
