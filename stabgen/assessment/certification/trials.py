"""The settings that tuning tries, and their cross-validated fits on a sample of rows."""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from stabgen.arguments import Floats, Integers
from stabgen.assessment.recipes import Recipe

FOLDS = 3
_BANDWIDTHS = (0.5, 1.0, 2.0)
_LEAF_SIZES = (1, 3, 10, 30)
# Tuning gains little from more rows than these, and its time then stops growing with the table.
_MOST_ROWS = {"kernel_svm": 900, "kernel_ridge": 1200, "sgd": 1500, "svm": 3000}
_MOST_ROWS_OTHERWISE = 9000


class Fold(NamedTuple):
    """A fitted model, with the positions of the rows that it saw and did not see."""

    learner: Any
    model: Any
    seen: Integers
    unseen: Integers


def tuning_rows(recipe: Recipe, shuffled: Integers) -> Integers:
    """As many of the ``shuffled`` rows as tuning uses."""
    return shuffled[: _MOST_ROWS.get(recipe.name, _MOST_ROWS_OTHERWISE)]


def shapes(recipe: Recipe, given: Mapping[str, Any], *, classifies: bool) -> list[dict[str, Any]]:
    """The settings to try besides the strength of regularisation, each with the ``given`` ones."""
    if recipe.is_subbagging and "estimator" not in given:
        tree = DecisionTreeClassifier if classifies else DecisionTreeRegressor
        return [{"estimator": tree(min_samples_leaf=size), **given} for size in _LEAF_SIZES]
    if recipe.is_kernel and "bandwidth" not in given:
        return [{"bandwidth": bandwidth, **given} for bandwidth in _BANDWIDTHS]
    return [dict(given)]


def with_capacity(recipe: Recipe, shape: Mapping[str, Any], capacity: float, n: int) -> dict[str, Any]:
    """Settings for n rows. One ``capacity``, C n, gives about the same model on any number of rows."""
    if recipe.is_subbagging:
        return dict(shape)
    if recipe.strength == "step_size":
        learner = recipe.build(shape).learner_at(n)
        return {**shape, "step_size": min(_rounded(capacity / (n * learner.epochs)), learner.largest_step)}
    return {
        **shape,
        recipe.strength: _rounded(capacity / n if recipe.strength == "C" else n / (2 * capacity)),
    }


def _rounded(value: float) -> float:
    return float(f"{value:.3g}")


def cross_fit(
    recipe: Recipe, shape: Mapping[str, Any], capacity: float, X: Floats, y: NDArray[Any]
) -> Iterator[Fold]:
    """One fit per fold. The learners are used bare, since a small fold may hold one class only."""
    folds = np.arange(len(y)) % FOLDS
    for fold in range(FOLDS):
        seen, unseen = np.flatnonzero(folds != fold), np.flatnonzero(folds == fold)
        settings = with_capacity(recipe, shape, capacity, len(seen))
        learner = recipe.build(for_trial(recipe, settings)).learner_at(len(seen))
        yield Fold(learner, learner.fit(X[seen], as_learnt(recipe, y[seen])), seen, unseen)


def for_trial(recipe: Recipe, settings: Mapping[str, Any]) -> Mapping[str, Any]:
    """A few half-sized bags tell settings apart, whatever bags the final model has."""
    return {**settings, "bags": 5, "bag_size": 0.5, "gamma": None} if recipe.is_subbagging else settings


def as_learnt(recipe: Recipe, y: NDArray[Any]) -> NDArray[Any]:
    """Solvers take signs as floats; trees take classes as they are."""
    return y if recipe.is_subbagging else y.astype(np.float64)
