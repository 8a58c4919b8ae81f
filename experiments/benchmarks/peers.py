"""Every other learner beside its nearest scikit-learn peer, and measured stability beside plain refits."""

import warnings
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from sklearn.ensemble import BaggingClassifier
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import HuberRegressor, LogisticRegression, SGDClassifier
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

import stabgen
from benchmarks import baselines
from benchmarks.baselines import Floats
from benchmarks.timing import at_least, per_unit, print_heading, print_row

LAM = 0.01
tree = partial(DecisionTreeClassifier, max_depth=3, random_state=0)


def sgd(n: int, *, max_iter: int = 5) -> Any:
    settings = {"penalty": None, "learning_rate": "constant", "eta0": 0.1 / n**0.5, "fit_intercept": False}
    return SGDClassifier(loss="log_loss", max_iter=max_iter, tol=None, random_state=0, **settings)


# Our learner, its peer at n, and the ratios to reach at n = 100 and 1,000. None has no target.
PEERS: dict[str, tuple[Any, Callable[[int], Any], tuple[float | None, float | None]]] = {
    "your own depth-3 tree": (tree(), lambda _: tree(), (1, 1)),
    "your own logistic regression": (LogisticRegression(), lambda _: LogisticRegression(), (1, 1)),
    "sgd": ({"name": "sgd"}, sgd, (49, 8)),
    "gradient_descent": ({"name": "gradient_descent"}, partial(sgd, max_iter=50), (None, None)),
    "kernel_ridge": (
        {"name": "kernel_ridge", "lam": LAM},
        lambda n: KernelRidge(alpha=n * LAM / 2, kernel="rbf", gamma=0.5),
        (15, 8),
    ),
    "kernel_svm": ({"name": "kernel_svm", "lam": LAM}, lambda n: SVC(C=1 / (n * LAM), gamma=0.5), (10, 8)),
    "subbagging": (
        {"name": "subbagging", "bags": 10},
        lambda _: BaggingClassifier(n_estimators=10, max_samples=0.1, bootstrap=False, random_state=0),
        (1.5, 1.3),
    ),
    "huber": (
        {"name": "huber", "lam": LAM},
        lambda n: HuberRegressor(alpha=n * LAM / 2, fit_intercept=False),
        (106, 67),
    ),
}


def row_losses(model: Any, X: Floats, y: Floats) -> Floats:
    if hasattr(model, "decision_function") and not isinstance(model, BaggingClassifier):
        return baselines.losses("classifier", model.decision_function(X), y)
    predicted = model.predict(X)
    return predicted != y if hasattr(model, "classes_") else baselines.losses("ridge", predicted, y)


def loop(make: Callable[[], Any], X: Floats, y: Floats, n: int, datasets: int) -> Floats:
    rng, gaps = np.random.default_rng(0), np.empty(datasets)
    for dataset in range(datasets):
        rows = rng.integers(len(y), size=n)
        each = row_losses(make().fit(X[rows], y[rows]), X, y)
        gaps[dataset] = each.mean() - each[rows].mean()
    return gaps


def ours(population: Any, learner: Any, n: int, datasets: int, **settings: Any) -> object:
    return stabgen.simulate(population, learner, n=n, trials=datasets, m=1, **settings).summary


def learners() -> None:
    """On 2,000 rows of 10 features."""
    print_heading("Other learners", ["learner", "n", "µs per dataset", "times its peer", "target"])
    for name, (learner, peer, targets) in PEERS.items():
        X, y = baselines.table("ridge" if name in ("kernel_ridge", "huber") else "classifier", 2000, 10)
        for n, target in zip((100, 1000), targets, strict=True):
            jobs = (
                partial(ours, stabgen.FinitePopulation(X, y), learner, n),
                partial(loop, partial(peer, n), X, y, n),
            )
            with warnings.catch_warnings(action="ignore"):
                # Many rounds, since the machine's pace drifts by more than some of these ratios exceed 1.
                fast, slow = per_unit(jobs, [32, 4], seconds=1 if "kernel" in name else 0.4, rounds=15)
            print_row(name, n, 1e6 * fast, slow / fast, at_least(slow / fast, target) if target else "")


def refitting_loop(learner: str, X: Floats, y: Floats, n: int, datasets: int) -> Floats:
    """The three fits that stabgen makes per dataset: whole, without a row, and with that row replaced."""
    rng, changes = np.random.default_rng(0), np.empty((datasets, 2))
    for dataset in range(datasets):
        rows = rng.integers(len(y), size=n + 1)
        whole, *others = (
            baselines.losses(
                learner,
                X @ baselines.scikit_learn_model(learner, n, LAM).fit(X[each], y[each]).coef_.ravel(),
                y,
            )
            for each in (rows[:n], rows[1:n], rows[1:])
        )
        changes[dataset] = np.abs(whole - others).mean(axis=1)
    return changes


def stability() -> None:
    """At n = 1,000 and d = 10."""
    print_heading("Measured stability", ["learner", "µs per dataset", "times scikit-learn", "target"])
    for name, target in (("ridge", 20), ("logistic", 20), ("svm", 10)):
        X, y = baselines.table(name, 2000, 10)
        measured = partial(
            ours, stabgen.FinitePopulation(X, y), {"name": name, "lam": LAM}, 1000, measure="stability"
        )
        fast, slow = per_unit([measured, partial(refitting_loop, name, X, y, 1000)], [128, 5])
        print_row(name, 1e6 * fast, slow / fast, at_least(slow / fast, target))
