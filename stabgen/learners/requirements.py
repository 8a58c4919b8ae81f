"""What learners need of a population, each with the error that says why it does not fit."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from stabgen.core.population import Finite, Population, Sampled
from stabgen.rows import shape_of
from stabgen.validation import ArgumentError, Floats

MAX_LISTED_ROWS = 10**6
MAX_LISTED_VALUES = 10**8
_MAX_KERNEL_ROWS = 10_000
ROUNDING = 1e-9
_UNBOUNDED = "With loss_bound set to infinity, the learner runs without this need and without a proved gamma"


def misfit(learner: str, population: Population | Finite, need: str) -> ValueError:
    """The error for a learner that does not fit a population."""
    return ValueError(
        f"The learner {learner} does not fit the population {population.name}: it needs {need}."
    )


def finite(learner: str, population: Population | Finite) -> Finite:
    """The population's rows, or those of a sampler that are set aside for settling defaults."""
    if isinstance(population, Sampled):
        return population.table(*population.preview)
    if not isinstance(population, Finite):
        raise misfit(learner, population, "a table of rows, as in synthetic, breast_cancer or table")
    return population


def labels(learner: str, population: Finite) -> NDArray[Any]:
    if population.labels is None:
        need = "class labels (whole numbers or text), as in breast_cancer, digits or synthetic"
        raise misfit(learner, population, need)
    return population.labels


def classes(population: Finite) -> NDArray[Any] | None:
    """The labels of these rows, with those of the sampler that drew them."""
    if population.labels is None:
        return None
    known = population.classes
    return np.unique(population.labels) if known is None else np.union1d(known, population.labels)


def signs(learner: str, population: Finite) -> Floats:
    """Two classes as -1 and +1."""
    given, found = labels(learner, population), classes(population)
    assert found is not None
    if len(found) > 2:
        raise misfit(learner, population, f"two classes, and there are {len(found):,}")
    if population.classes is not None and len(population.classes) == 1:
        # Coding each sample by its own labels would give one label both signs.
        raise misfit(learner, population, "two classes, and a large trial sample held only one")
    if len(found) == 1 and population.targets is not None:
        return np.where(given > 0, 1.0, -1.0)
    return np.where(given == found[-1], 1.0, -1.0)


def targets(learner: str, population: Finite, low: float, high: float) -> Floats:
    """Numbers from ``low`` to ``high``."""
    values = population.targets
    if values is None:
        raise misfit(learner, population, "a numeric target, and this one is text")
    slack = ROUNDING * (high - low)
    if values.min() < low - slack or values.max() > high + slack:
        found = f"these run from {values.min():.6g} to {values.max():.6g}"
        raise misfit(learner, population, f"targets from {low:g} to {high:g}, and {found}. {_UNBOUNDED}")
    return values.clip(low, high)


def features(learner: str, population: Finite) -> Floats:
    try:
        return population.features
    except ValueError as error:
        raise misfit(learner, population, f"rows of numbers. {str(error).rstrip('.')}") from None


def bounded_features(learner: str, population: Finite, bound: float) -> None:
    with np.errstate(over="ignore"):
        lengths = np.linalg.norm(features(learner, population), axis=1)
    # Rows normalised in single precision miss the sphere by about 1e-7; the learner projects those.
    if lengths.max() > bound * (1 + 1e-6):
        found = f"row {lengths.argmax()} has norm {lengths.max():.6g}. Scale the rows, or raise feature_bound"
        raise misfit(learner, population, f"rows of norm at most {bound:g}, and {found}. {_UNBOUNDED}")


def check_kernel(learner: str, population: Finite, n: int) -> None:
    """An estimator that takes a precomputed kernel needs a population whose features are that kernel."""
    if len(set(shape_of(population.X))) != 1:
        need = "a square matrix of features, since the estimator takes a precomputed kernel or distances"
        raise misfit(learner, population, need)
    if n > _MAX_KERNEL_ROWS:
        raise ArgumentError("n", n, f"at most {_MAX_KERNEL_ROWS:,} with a precomputed kernel")


def most_listed_rows(X: Any) -> int:
    """The largest dataset of such rows that is ever written out, and not kept as counts."""
    return min(MAX_LISTED_ROWS, MAX_LISTED_VALUES // math.prod(shape_of(X)[1:]))


def check_sample_size(learner: str, population: Finite, n: int) -> None:
    """Refuse an n that is too large for a learner that needs the rows themselves, not their counts."""
    if n > (most := most_listed_rows(population.X)):
        allowed = f"at most {most:,} for the learner {learner}, which needs every row of a dataset"
        raise ArgumentError("n", n, allowed, "The penalised learners work on counts, at any n.")
