"""The workload, and the loops that a user would write without stabgen."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit, softmax
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.svm import LinearSVC

Floats = NDArray[np.float64]
Fit = Callable[[Floats, Floats], Floats]
M = 14


def table(learner: str, rows: int, d: int, seed: int = 0) -> tuple[Floats, Floats]:
    rng = np.random.default_rng(seed)
    X = rng.standard_normal((rows, d)) / np.sqrt(d)
    X /= np.maximum(np.linalg.norm(X, axis=1, keepdims=True), 1)
    score = X.sum(axis=1) + 0.5 * rng.standard_normal(rows)
    return X, np.tanh(score) if "ridge" in learner else np.sign(score)


def losses(learner: str, scores: Floats, y: Floats) -> Floats:
    return (scores.clip(-1, 1) - y) ** 2 / 4 if "ridge" in learner else (1 - y * scores).clip(0, 1)


def scikit_learn_model(learner: str, n: int, lam: float, *, tight: bool = False) -> Any:
    """The fastest solver that is about 1e-6 accurate, or a ``tight`` one to check against."""
    C = 1 / (n * lam)
    if learner == "ridge":
        return Ridge(alpha=n * lam / 2, solver="cholesky", fit_intercept=False)
    if learner == "svm":
        return LinearSVC(C=C, loss="hinge", tol=1e-9 if tight else 1e-5, max_iter=10**7, fit_intercept=False)
    solver, tol = (
        ("newton-cholesky", 1e-11) if tight else ("lbfgs", 1e-6) if n >= 10**4 else ("liblinear", 1e-5)
    )
    return LogisticRegression(C=C, solver=solver, tol=tol, fit_intercept=False)


def scikit_learn_fit(learner: str, lam: float, *, tight: bool = False) -> Fit:
    return lambda X, y: scikit_learn_model(learner, len(y), lam, tight=tight).fit(X, y).coef_.ravel()


def numpy_fit(learner: str, lam: float) -> Fit:
    solve = {"ridge": _ridge, "logistic": _logistic, "svm": _hinge}[learner]
    return lambda X, y: solve(X, y, 1 / (len(y) * lam))


def _ridge(X: Floats, y: Floats, C: float) -> Floats:
    return np.linalg.solve(X.T @ X + np.eye(X.shape[1]) / (2 * C), X.T @ y)


def _logistic(X: Floats, y: Floats, C: float) -> Floats:
    """Newton's method from zero."""
    signed, weights = X * y[:, None], np.zeros(X.shape[1])
    while True:
        miss = expit(-signed @ weights)
        descent = C * miss @ signed - weights
        if np.linalg.norm(descent) <= 1e-6:
            return weights
        hessian = np.eye(len(weights)) + C * (signed.T * (miss * (1 - miss))) @ signed
        weights = weights + np.linalg.solve(hessian, descent)


def _hinge(X: Floats, y: Floats, C: float) -> Floats:
    """A primal-dual interior-point method. Row 0 of each pair is the bound a >= 0, and row 1 is a <= C."""
    signed, sides = X * y[:, None], np.array([[1.0], [-1.0]])
    slacks, prices, weights = np.full((2, len(y)), C / 2), np.ones((2, len(y))), np.zeros(X.shape[1])
    for _ in range(200):
        barrier = np.mean(slacks * prices)
        if barrier < 1e-12 * C:
            break
        targets, inverse = 0.1 * barrier / slacks, 1 / (prices / slacks).sum(axis=0)
        residuals = 1 - signed @ weights + (sides * targets).sum(axis=0)
        hessian = np.eye(len(weights)) + (signed.T * inverse) @ signed
        step = np.linalg.solve(hessian, (slacks[0] + inverse * residuals) @ signed - weights)
        slack_steps = sides * inverse * (residuals - signed @ step)
        price_steps = targets - prices - prices * slack_steps / slacks
        length = 1 / max(1, (-slack_steps / slacks).max() / 0.99, (-price_steps / prices).max() / 0.99)
        slacks, prices = slacks + length * slack_steps, prices + length * price_steps
        weights = weights + length * step
    return weights


def loop(learner: str, fit: Fit, X: Floats, y: Floats, n: int, trials: int) -> list[int]:
    """The whole experiment, one dataset at a time: draw, fit, take both risks, and pick."""
    rng, picks = np.random.default_rng(0), []
    for _ in range(trials):
        gaps = np.zeros(M + 1)
        for dataset in range(M):
            rows = rng.integers(len(y), size=n)
            each = losses(learner, X @ fit(X[rows], y[rows]), y)
            gaps[dataset] = each.mean() - each[rows].mean()
        picks.append(int(rng.choice(M + 1, p=softmax(gaps))))
    return picks


@dataclass
class OwnLearner:
    """A baseline as a user's own M(S, z), so that stabgen gives it the very same datasets."""

    learner: str
    solve: Fit
    claimed_gamma: float = 1.0

    def fit(self, X: Floats, y: Floats) -> None:
        self.weights = self.solve(X, y)

    def loss(self, X: Floats, y: Floats) -> Floats:
        return losses(self.learner, X @ self.weights, y)
