"""A user's estimator on a table, whose targets stabgen holds as codes."""

from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin

from stabgen.learners import foreign
from stabgen.rows import label_array
from stabgen.validation import Floats


class Relabelled(ClassifierMixin, BaseEstimator):
    """Takes and predicts codes, -1 and +1 or else 0, 1, 2, ..., and shows ``estimator`` their ``labels``."""

    def __init__(self, estimator: Any, labels: tuple[Any, ...]) -> None:
        self.estimator = estimator
        self.labels = labels

    def fit(self, X: Any, y: NDArray[Any]) -> Self:
        labels = label_array(self.labels)
        if foreign.is_pairwise(self.estimator):
            raise ValueError("A table's rows are no precomputed kernel. Name the kernel in the estimator.")
        self.model_ = foreign.fitted(self.estimator, X, labels[np.maximum(y, 0)], order=labels)
        return self

    def predict(self, X: Any) -> NDArray[Any]:
        labels = label_array(self.labels)
        places = (foreign.predicted(self.model_, X)[:, None] == labels).argmax(axis=1)
        return np.asarray(2 * places - 1 if len(labels) == 2 else places)


class Rescaled(RegressorMixin, BaseEstimator):
    """Takes and predicts numbers from -1 to 1, and shows ``estimator`` them from ``low`` to ``high``."""

    def __init__(self, estimator: Any, low: float, high: float) -> None:
        self.estimator = estimator
        self.low = low
        self.high = high

    def fit(self, X: Any, y: Floats) -> Self:
        self.model_ = foreign.fitted(self.estimator, X, self.low + (y + 1) / 2 * (self.high - self.low))
        return self

    def predict(self, X: Any) -> Floats:
        values = foreign.predicted(self.model_, X).astype(np.float64).clip(self.low, self.high)
        return np.asarray(2 * (values - self.low) / (self.high - self.low) - 1)
