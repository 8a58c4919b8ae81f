"""The model that subbagging fits."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from stabgen.learners import foreign
from stabgen.rows import shape_of
from stabgen.validation import Floats, Integers


@dataclass(frozen=True)
class ConstantModel:
    """The model of rows that hold one class, which many classifiers refuse, out of the ``classes_``."""

    label: Any
    classes_: Any = None

    def predict(self, X: Any) -> NDArray[Any]:
        return np.full(shape_of(X)[0], self.label)

    def predict_proba(self, X: Any) -> Floats:
        return np.asarray(self.predict(X)[:, None] == self.classes_, dtype=np.float64)

    def decision_function(self, X: Any) -> Floats:
        """A margin of 1, as a support vector machine would give."""
        scores = 2 * self.predict_proba(X) - 1
        return scores[:, -1] if len(self.classes_) <= 2 else scores


@dataclass(frozen=True)
class Ensemble:
    """A fitted model for each bag. A regressor's predictions are clipped to ±``bound``.

    ``columns`` holds the bags if X is a precomputed kernel, of which a member sees only its bag's columns.
    """

    members: tuple[Any, ...]
    bound: float | None
    solver_error: float = 0.0
    columns: tuple[Integers, ...] | None = None

    def answers(self, member: int, X: Any, rows: Integers | None = None) -> NDArray[Any]:
        """One member's predictions, for all of X or for some ``rows``."""
        columns = None if self.columns is None else self.columns[member]
        predicted = foreign.predicted(self.members[member], X, rows, columns)
        if self.bound is None:
            return predicted
        return np.nan_to_num(predicted.astype(np.float64)).clip(-self.bound, self.bound)

    def predictions(self, X: Any) -> Iterator[NDArray[Any]]:
        return (self.answers(member, X) for member in range(len(self.members)))

    def scores(self, X: Any) -> Floats:
        """A regressor's averaged prediction."""
        return np.asarray(sum(self.predictions(X)) / len(self.members))
