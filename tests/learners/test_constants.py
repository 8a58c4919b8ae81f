"""Each constant equals a value derived apart from the code, is nearly attained, and is never exceeded."""

import itertools
import math

import mpmath as mp
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.linear_model import SGDClassifier

from stabgen.guarantees import StabilityKind
from stabgen.learners.descent import SGD, GradientDescent
from stabgen.learners.huber import Huber
from stabgen.learners.kernel_ridge import KernelRidge
from stabgen.learners.kernel_svm import KernelSVM
from stabgen.learners.linear import SolverRows
from stabgen.learners.logistic import Logistic
from stabgen.learners.mean import Mean
from stabgen.learners.ridge import Ridge
from stabgen.learners.solvers.box import BoxProblem, solve_box
from stabgen.learners.solvers.rows import SharedRows
from stabgen.learners.subbagging import Subbagging
from stabgen.learners.svm import SVM
from tests.learners.problems import problem

E1, E2 = np.eye(2)
TREE = "sklearn.tree.DecisionTree"


def exact_growth(rho):
    def growth(t):
        return t * (1 + rho * mp.sqrt(t * (1 - t)))

    low, high = mp.mpf(0), mp.mpf(1)
    for _ in range(120):
        left, right = (2 * low + high) / 3, (low + 2 * high) / 3
        low, high = (left, high) if growth(left) < growth(right) else (low, right)
    return float(growth(low))


def sigmoid(x):
    return 1 / (1 + math.exp(-x))


SMALL_MARGIN = float(mp.findroot(lambda m: m - 2 / (1 + mp.exp(m)), 0.5))


@pytest.mark.parametrize(
    ("learner", "gamma"),
    [
        (SVM(C=0.01, feature_bound=2, margin=0.5), 0.08),
        (SVM(lam=0.1, loss="symmetric_ramp"), 0.005),
        (SVM(alpha=50), 0.01),
        (KernelSVM(C=0.01, feature_bound=9), 0.01),
        (KernelSVM(C=0.01, random_features=10), 0.01),
        (Huber(C=0.1, threshold=0.5, target_bound=2, feature_bound=3), 0.1 * 0.5 * 9 / 4),
        (Logistic(C=0.05), 0.05 * sigmoid(math.sqrt(0.27847 * 50))),
        (Logistic(C=0.0005, feature_bound=2, loss="brier"), 8 / 27 * 0.002 * sigmoid(SMALL_MARGIN)),
        (Logistic(C=1e-20), 0.5e-20),
        (Ridge(alpha=100), exact_growth(math.sqrt(9.99)) / 100),
        (Ridge(lam=0.2), exact_growth(math.sqrt(9.99)) / 100),
        (KernelRidge(alpha=1e6), exact_growth(math.sqrt(999e-6)) / 1e6),
        (Ridge(alpha=400, feature_bound=2, target_bound=5, loss="absolute"), exact_growth(9.99**0.5) / 200),
        (GradientDescent(objective="logistic", step_size=0.5, steps=40, feature_bound=2), 0.08),
        (GradientDescent(objective="huber", step_size=1, steps=2, weight_decay=0.5), 0.05 * 1.5 / 1000),
    ],
    ids=repr,
)
def test_remove_one_constants_at_n_1000(learner, gamma):
    stability = learner.stability(1000)
    assert (stability.gamma, stability.beta) == pytest.approx((gamma, 2 * gamma), rel=1e-12, abs=0)
    assert (stability.source, stability.notion) == ("proved", StabilityKind.REMOVE_ONE)


@pytest.mark.parametrize(
    ("learner", "beta"),
    [
        (SGD(objective="logistic", step_size=0.01, epochs=3, feature_bound=2), 0.24),
        (SGD(objective="huber", step_size=0.1, epochs=4, threshold=0.5), 0.2),
        (Subbagging(base=f"{TREE}Classifier", bags=20), 1 / 20),
        (Subbagging(base=f"{TREE}Classifier", bags=20, loss="ramp"), 2 / 20),
        (Subbagging(base=f"{TREE}Regressor", bags=10, bag_size=300, target_bound=7), 2 * 4 / 10),
        (Subbagging(base=f"{TREE}Regressor", bag_size=0.1, loss="absolute"), 1 / 10),
    ],
    ids=repr,
)
def test_replace_one_constants_at_n_1000(learner, beta):
    stability = learner.stability(1000)
    assert (stability.beta, stability.gamma) == pytest.approx((beta, beta / 2))
    assert stability.notion is StabilityKind.REPLACE_ONE


def test_constants_are_capped_and_a_claim_replaces_them():
    assert (SVM(C=5).stability(10).gamma, SVM(C=0.7).stability(10).beta) == (1, 1)
    claimed = SVM(C=5, claimed_gamma=0.01).stability(10)
    assert (claimed.gamma, claimed.beta, claimed.source) == (0.01, 0.02, "claimed")


@pytest.mark.parametrize(
    "learner",
    [
        *(kind(gamma=0.003) for kind in (Ridge, Logistic, SVM, Huber, KernelRidge, KernelSVM)),
        SGD(objective="huber", gamma=0.003),
        GradientDescent(objective="logistic", gamma=0.003, weight_decay=0.01),
    ],
    ids=repr,
)
@pytest.mark.parametrize("n", [1, 50, 10_000])
def test_a_target_gamma_is_met_from_below(learner, n):
    assert 0.003 * (1 - 1e-12) <= learner.pinned(n).stability(n).gamma <= 0.003


def test_subbagging_meets_a_target_gamma_with_the_fewest_bags():
    assert Subbagging(base=f"{TREE}Classifier", gamma=0.003).layout(1000) == (167, 5)


def crowd_and_victim(n, crowd, victim, crowd_y=1.0, victim_y=1.0):
    return np.vstack([np.tile(crowd, (n - 1, 1)), victim]), np.append(np.full(n - 1, crowd_y), victim_y)


def largest_change(learner, first, second, probes, labels=(-1.0, 1.0)):
    models = learner.fit(*first), learner.fit(*second)
    losses = [[learner.losses(m, probes, np.full(len(probes), label)) for label in labels] for m in models]
    return np.abs(np.subtract(*losses)).max()


def share_of_gamma(learner, X, y, probes):
    return largest_change(learner, (X, y), (X[:-1], y[:-1]), probes) / learner.stability(len(y)).gamma


def direction(degrees):
    return np.stack([np.cos(np.radians(degrees)), np.sin(np.radians(degrees))], axis=-1)


DISC = (np.linspace(0.02, 1, 50)[:, None, None] * direction(np.arange(0, 360, 0.5))).reshape(-1, 2)


@pytest.mark.usefixtures("either_box_solver")
@pytest.mark.parametrize(
    ("learner", "victim"), [(SVM(C=0.05), E2), (Huber(C=0.05), E2), (KernelSVM(C=0.05), 50 * E2)], ids=repr
)
def test_a_victim_apart_from_the_rest_attains_gamma(learner, victim):
    assert share_of_gamma(learner, *crowd_and_victim(200, E1, victim), victim[None]) == pytest.approx(1, 1e-9)


@pytest.mark.usefixtures("either_box_solver")
def test_the_absolute_loss_attains_its_score_shift():
    X, y = crowd_and_victim(200, E1, E2)
    costs = np.full((2, 200), 0.05)
    costs[1, -1] = 0
    solved = solve_box(BoxProblem(SharedRows(X), y[None], -costs, costs), np.zeros((2, 2)), 0 * costs, 1e-7)
    np.testing.assert_allclose(solved.weights, [[1, 0.05], [1, 0]], atol=1e-7)


def test_a_flipped_label_attains_the_hinge_beta():
    X, y = crowd_and_victim(200, E1, E2)
    X[:10] = E2
    learner, flipped = SVM(C=0.05), np.append(y[:-1], -1)
    assert largest_change(learner, (X, y), (X, flipped), E2[None]) == pytest.approx(
        learner.stability(200).beta
    )


@pytest.mark.parametrize(
    ("n", "capacity", "length", "angle", "share"),
    [
        (200, 1, 0.6, 135, 0.88),
        (2000, 10, 0.3, 145, 0.77),
        (2000, 100, 0.3, 115, 0.83),
        (10**4, 1000, 0.1, 105, 0.96),
    ],
)
def test_logistic_attacks(n, capacity, length, angle, share):
    def attack(loss, length, angle):
        data = crowd_and_victim(n, length * E1, direction(angle))
        return share_of_gamma(Logistic(C=capacity / n, loss=loss), *data, DISC)

    ramp = attack("ramp", length, angle)
    assert share - 0.005 <= ramp <= 1
    nearby = itertools.product([length, min(1, 2 * length)], [angle, angle + 20, angle + 40])
    assert ramp - 0.06 <= max(attack("brier", *crowd) for crowd in nearby) <= 1


def ridge_attack(n, alpha, mass, angle):
    return crowd_and_victim(n, math.sqrt(mass * alpha / (n - 1)) * E1, direction(angle), victim_y=-1)


def score_shift_share(learner, X, y):
    shift = learner.fit(X, y).scores(X[-1:]) - learner.fit(X[:-1], y[:-1]).scores(X[-1:])
    return abs(shift[0]) / learner.score_stability(learner.cost(len(y)), len(y))


@pytest.mark.parametrize("rho", [0.1, 1, 3, 32])
def test_ridge_attains_its_score_shift(rho):
    n = 200_000 if rho > 3 else 2000
    alpha = (n - 1) / rho**2
    masses = np.geomspace(1e-3, min(1 / 3, rho**2), 12)
    best = max(score_shift_share(Ridge(alpha=alpha), *ridge_attack(n, alpha, mass, 0)) for mass in masses)
    assert 0.99 <= best <= 1


@pytest.mark.parametrize(("rho", "share"), [(0.1, 0.50), (3, 0.97), (32, 0.77)])
def test_ridge_attacks_on_the_squared_loss(rho, share):
    # The crowd is one row with a count, which makes a large n cheap.
    n = 10**7
    learner, best = Ridge(alpha=(n - 1) / rho**2), 0.0
    for mass, angle in itertools.product(np.geomspace(1e-3, min(3, rho**2), 25), range(0, 91, 5)):
        X = np.array([math.sqrt(mass) / rho * E1, direction(angle)])
        table = SolverRows(learner, X, np.array([1.0, -1.0]))
        counts = np.array([[n - 1, 1.0], [n - 1, 0.0]])
        weights = learner.solver(table, learner.cost(n), 0)(table.weighted(counts)).weights
        losses = learner.loss_function(weights @ DISC[-720:].T, np.ones(1))
        best = max(best, np.abs(losses[0] - losses[1]).max())
    assert share - 0.005 <= best / learner.stability(n).gamma <= 1


@pytest.mark.parametrize(("rho", "share"), [(0.3, 0.97), (1, 0.64), (3, 0.10)])
def test_kernel_ridge_attack_with_coincident_points(rho, share):
    learner = KernelRidge(alpha=199 / rho**2)
    assert score_shift_share(learner, *crowd_and_victim(200, E1, E1, victim_y=-1)) == pytest.approx(
        share, abs=0.01
    )


def test_the_constant_that_assumes_small_residuals_is_false():
    X, y = ridge_attack(10**5, 100, 1, 45)
    learner = Ridge(alpha=100)
    change = largest_change(learner, (X, y), (X[:-1], y[:-1]), DISC)
    assert 4.15 * 2 / 100 < change < learner.stability(10**5).gamma


@pytest.mark.parametrize(("loss", "power"), [("absolute", 1), ("squared", 2)])
def test_a_single_one_attains_the_constant_of_the_mean(loss, power):
    stability = Mean(loss=loss).proved_stability(200)
    attained = 1 - (1 - 1 / 200) ** power
    assert (stability.gamma, stability.beta, 2 * stability.effective_gamma) == pytest.approx((attained,) * 3)


@pytest.mark.parametrize("weight_decay", [0, 0.3])
def test_gradient_descent_attains_gamma(weight_decay):
    learner = GradientDescent(objective="huber", step_size=1, steps=30, weight_decay=weight_decay)
    counts = np.ones((2, 200))
    counts[1, -1] = 0
    weights = learner.descend(SolverRows(learner, *crowd_and_victim(200, E1, E2)).weighted(counts), 200)
    losses = learner.loss_function(weights @ E2, np.ones(2))
    assert losses[1] - losses[0] == pytest.approx(learner.stability(200).gamma)


@pytest.mark.parametrize("seed", [0, 1])
def test_a_flipped_label_attains_the_sgd_beta_for_every_seed(seed):
    learner = SGD(objective="huber", step_size=0.2, seed=seed)
    X, y = crowd_and_victim(200, E1, E2)
    change = largest_change(learner, (X, y), (X, np.append(y[:-1], -1)), E2[None])
    assert change == pytest.approx(learner.stability(200).beta)


def test_sgd_on_the_plain_hinge_exceeds_the_beta_of_a_smooth_loss():
    X, y = problem(20_000, 200, classifies=True)

    def score_shift(loss):
        settings = {"penalty": None, "learning_rate": "constant", "tol": None, "fit_intercept": False}
        model = SGDClassifier(loss=loss, eta0=0.5, max_iter=1, shuffle=False, **settings)
        original = model.fit(X, y).coef_.copy()
        return np.linalg.norm(original - model.fit(X, np.append(-y[0], y[1:])).coef_)

    # The beta of the scores is 2 * eta0 = 1.
    assert score_shift("log_loss") <= 1 < 2.3 < score_shift("hinge")


class LargestLabel(RegressorMixin, BaseEstimator):
    def fit(self, X, y):
        self.largest_ = y.max()
        return self

    def predict(self, X):
        return np.full(len(X), 3 * self.largest_)


@pytest.mark.parametrize(("bags", "bag_size"), [(10, 20), (12, 50)])
def test_the_largest_label_attains_the_subbagging_beta(bags, bag_size):
    learner = Subbagging(base=LargestLabel(), bags=bags, bag_size=bag_size, loss="absolute")
    X, y = crowd_and_victim(200, E1, E1, crowd_y=-1)
    assert largest_change(learner, (X, y), (X, -np.ones(200)), E1[None]) == pytest.approx(
        learner.stability(200).beta
    )


@given(st.integers(1, 40), st.integers(1, 30), st.integers(1, 40))
def test_no_row_is_in_more_bags_than_beta_pays_for(n, bags, size):
    learner = Subbagging(base=LargestLabel(), bags=bags, bag_size=min(size, n), loss="absolute")
    rows = list(learner.bag_rows(n))
    assert [len(set(bag)) for bag in rows] == [min(size, n)] * bags
    assert np.bincount(np.concatenate(rows)).max() / bags <= learner.stability(n).beta


@pytest.mark.parametrize(
    "learner",
    [
        *(kind(gamma=0.2) for kind in (Ridge, Logistic, SVM, Huber, KernelRidge, KernelSVM)),
        Logistic(gamma=0.2, loss="brier"),
        KernelSVM(gamma=0.2, random_features=6),
        SGD(objective="logistic", gamma=0.2, radius=0.5),
        SGD(objective="huber", step_size=2, epochs=1),
        GradientDescent(objective="logistic", gamma=0.2, radius=0.5, weight_decay=0.1, steps=5),
        Subbagging(base=f"{TREE}Classifier", bags=3),
    ],
    ids=repr,
)
@settings(max_examples=20)
@given(st.integers(0, 2**32), st.integers(3, 15))
def test_random_neighbours_stay_within_the_constants(learner, seed, n):
    rng, learner = np.random.default_rng(seed), learner.pinned(n)
    X = direction(rng.uniform(0, 360, n + 1)) * rng.choice([0.3, 1], (n + 1, 1))
    y, stability, probes = rng.choice([-1.0, 1.0], n + 1), learner.stability(n), DISC[::97]
    replaced = np.append(np.arange(n - 1), n)
    assert (
        largest_change(learner, (X[:n], y[:n]), (X[replaced], y[replaced]), probes) <= stability.beta + 1e-6
    )
    if hasattr(learner, "cost"):
        assert share_of_gamma(learner, X[:n], y[:n], probes) <= 1 + 1e-6
