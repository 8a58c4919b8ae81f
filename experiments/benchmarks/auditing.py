"""The audit's exact shortcuts against n scikit-learn refits."""

from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import LogisticRegression

import stabgen
from benchmarks import baselines
from benchmarks.baselines import Floats
from benchmarks.timing import at_least, interleaved, print_heading, print_row
from stabgen import estimators

REFITS = 40


def refitted(learner: str, model: Any, X: Floats, y: Floats, probes: tuple[Floats, Floats]) -> Floats:
    """The largest change in loss, at the probes or the row itself, on removing each of the first rows."""
    points, targets = np.vstack([probes[0], X[:REFITS]]), np.append(probes[1], y[:REFITS])

    def losses(rows: Any) -> Floats:
        fitted = clone(model).fit(X[rows], y[rows])
        scores = points @ fitted.coef_.ravel() if hasattr(fitted, "coef_") else fitted.predict(points)
        return baselines.losses(learner, scores, targets)

    full = losses(slice(None))
    changes = np.abs([losses(np.arange(len(y)) != row) - full for row in range(REFITS)])
    return np.maximum(changes[:, :-REFITS].max(axis=1), changes[:, -REFITS:].diagonal())


def race(learner: str, n: int, ours: Any, theirs: Any, tight: Any, target: int, goal: int) -> None:
    (X, y), probes = baselines.table(learner, n, 20), baselines.table(learner, 2000, 20, seed=1)
    audited = stabgen.audit(ours, X, y, probes=probes).per_row[:REFITS]
    difference = np.abs(audited - refitted(learner, tight, X, y, probes)).max()
    if difference > (1e-4 if learner == "svm" else 1e-6):
        raise SystemExit(f"The audit of {learner} differs from plain refits by {difference:.2g}.")
    shortcut, sample = interleaved(
        lambda: stabgen.audit(ours, X, y, probes=probes), lambda: refitted(learner, theirs, X, y, probes)
    )
    ratio = sample * (n + 1) / (REFITS + 1) / shortcut
    verdicts = at_least(ratio, target), at_least(ratio, goal)
    print_row(learner, f"{n:,}", 1e3 * shortcut, ratio, *verdicts, f"{difference:.0e}")


def shortcuts() -> None:
    """d = 20 and 2,000 probes. The baseline's time is scaled up from a sample of its refits."""
    print_heading(
        "Audit", ["learner", "n", "ms", "times n refits", "must reach", "goal", "largest difference"]
    )
    ridge = baselines.scikit_learn_model("ridge", 2000, 0.01)
    race("ridge", 2000, estimators.StableRidge(alpha=10), ridge, ridge, 100, 1000)
    kernel = KernelRidge(alpha=5, kernel="rbf", gamma=0.5)
    race("kernel_ridge", 1000, estimators.StableKernelRidge(alpha=5), kernel, kernel, 100, 500)
    logistic = LogisticRegression(C=0.05, solver="newton-cholesky", tol=1e-8, fit_intercept=False)
    tight = baselines.scikit_learn_model("logistic", 2000, 0.01, tight=True)
    race("logistic", 2000, estimators.StableLogisticRegression(C=0.05), logistic, tight, 25, 150)
    svms = (baselines.scikit_learn_model("svm", 2000, 0.01, tight=tight) for tight in (False, True))
    race("svm", 2000, estimators.StableSVC(C=0.05), *svms, 10, 100)
