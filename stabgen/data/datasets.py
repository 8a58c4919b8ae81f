"""Ready-made finite populations, with rows in the unit ball and targets in [-1, 1]."""

import numpy as np

from stabgen.core.population import project
from stabgen.data.populations import FinitePopulation
from stabgen.validation import COUNT, NON_NEGATIVE, SEED, ArgumentError, Floats, one_of

MAX_SYNTHETIC_VALUES = 10**8


def synthetic(*, size: int = 2000, features: int = 10, noise: float = 0.5, seed: int = 0) -> FinitePopulation:
    """Gaussian rows with score = sum(x) + noise. Regressors learn its tanh, classifiers its sign."""
    size, features = _shape(size, features)
    noise = NON_NEGATIVE.number("noise", noise)
    rng = np.random.default_rng(SEED.integer("seed", seed))
    X = project(rng.standard_normal((size, features)) / np.sqrt(features), 1.0)
    score = X.sum(axis=1) + noise * rng.standard_normal(size)
    population = FinitePopulation(X, np.tanh(score), name="synthetic")
    population.labels = np.where(score > 0, 1, -1)
    return population


def ball(*, size: int = 800, features: int = 2, task: str = "classification") -> FinitePopulation:
    """The rows that a proof must allow for: x and -x, each with the targets -1 and +1.

    Half lie on the unit sphere, starting with the axes. The others have evenly spaced norms from 0 up.
    """
    size, features = _shape(size, features, least=4)
    rng, lines = np.random.default_rng(0), -(-size // 4)
    directions = rng.standard_normal((lines, features))
    axes = min(features, -(-lines // 2))
    directions[: 2 * axes : 2] = np.eye(axes, features)
    norms = np.where(np.arange(lines) % 2, (np.arange(lines) - 1) / lines, 1.0)
    ends = project(directions * (norms / np.linalg.norm(directions, axis=1))[:, None], 1.0)
    X = np.repeat(ends, 4, axis=0) * np.tile([1, 1, -1, -1], lines)[:, None]
    population = FinitePopulation(X[:size], np.resize([1, -1], size), name="ball")
    if one_of("task", task, ("classification", "regression")) == "regression":
        population.labels = None
    return population


def _shape(size: int, features: int, least: int = 1) -> tuple[int, int]:
    size, features = COUNT.integer("size", size), COUNT.integer("features", features)
    if size < least:
        raise ArgumentError("size", size, f"at least {least}")
    if size * features > MAX_SYNTHETIC_VALUES:
        raise ArgumentError("size", size, f"at most {MAX_SYNTHETIC_VALUES:,} / features")
    return size, features


def breast_cancer() -> FinitePopulation:
    """The 569 tumours of the Wisconsin diagnostic data: benign (+1) against malignant."""
    from sklearn.datasets import load_breast_cancer

    X, y = load_breast_cancer(return_X_y=True)
    return FinitePopulation(_into_unit_ball(X), 2 * y - 1, name="breast_cancer")


def digits() -> FinitePopulation:
    """1,797 handwritten digits: odd (+1) against even."""
    from sklearn.datasets import load_digits

    X, y = load_digits(return_X_y=True)
    return FinitePopulation(_into_unit_ball(X), 2 * (y % 2) - 1, name="digits")


def diabetes() -> FinitePopulation:
    """442 diabetes patients, with the disease's progression scaled to [-1, 1]."""
    from sklearn.datasets import load_diabetes

    X, y = load_diabetes(return_X_y=True)
    return FinitePopulation(_into_unit_ball(X), 2 * (y - y.min()) / np.ptp(y) - 1, name="diabetes")


def _into_unit_ball(X: Floats) -> Floats:
    """Standardise, add a constant and project. The table is the population, so no sample leaks in."""
    varying = X[:, np.ptp(X, axis=0) > 0]
    columns = np.column_stack([(varying - varying.mean(axis=0)) / varying.std(axis=0), np.ones(len(X))])
    return project(columns / np.sqrt(columns.shape[1]), 1.0)
