"""Ready-made finite populations, with rows in the unit ball and targets in [-1, 1]."""

import numpy as np

from stabgen.core.population import project
from stabgen.data.populations import FinitePopulation
from stabgen.validation import COUNT, NON_NEGATIVE, SEED, ArgumentError, Floats

MAX_SYNTHETIC_VALUES = 10**8


def synthetic(*, size: int = 2000, features: int = 10, noise: float = 0.5, seed: int = 0) -> FinitePopulation:
    """Gaussian rows with score = sum(x) + noise. Regressors learn its tanh, classifiers its sign."""
    size, features = COUNT.integer("size", size), COUNT.integer("features", features)
    if size * features > MAX_SYNTHETIC_VALUES:
        raise ArgumentError("size", size, f"at most {MAX_SYNTHETIC_VALUES:,} / features")
    noise = NON_NEGATIVE.number("noise", noise)
    rng = np.random.default_rng(SEED.integer("seed", seed))
    X = project(rng.standard_normal((size, features)) / np.sqrt(features), 1.0)
    score = X.sum(axis=1) + noise * rng.standard_normal(size)
    population = FinitePopulation(X, np.tanh(score), name="synthetic")
    population.labels = np.where(score > 0, 1, -1)
    return population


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
