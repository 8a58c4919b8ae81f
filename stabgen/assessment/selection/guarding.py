"""A base estimator that cannot fail, since an error in one bag would reveal what the bag holds."""

from contextlib import suppress
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator
from sklearn.utils import get_tags

from stabgen.arguments import Floats
from stabgen.learners.loading import fresh_copy
from stabgen.learners.scoring import is_classifier


class Guarded(BaseEstimator):
    """``estimator``, with a fixed answer for any row that it cannot predict: no class, or 0."""

    def __init__(self, estimator: Any) -> None:
        self.estimator = estimator

    def fit(self, X: Floats, y: Any) -> Self:
        self.model_ = None
        with suppress(Exception):
            model = fresh_copy(self.estimator)
            model.fit(X, y)
            self.model_ = model
        return self

    def predict(self, X: Floats) -> NDArray[Any]:
        with suppress(Exception):
            if self.model_ is not None:
                return np.asarray(self.model_.predict(X.copy())).reshape(len(X))
        if self.model_ is None or len(X) == 1:
            return np.full(len(X), "" if is_classifier(self.estimator) else 0.0)
        # One bad row must not change the answers for the others.
        return np.concatenate([self.predict(half) for half in np.array_split(X, 2)])

    def __sklearn_tags__(self) -> Any:
        has_tags = hasattr(self.estimator, "__sklearn_tags__")
        return get_tags(self.estimator) if has_tags else super().__sklearn_tags__()
