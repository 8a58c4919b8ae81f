"""Protected rows as learners need them. Every cell is mapped by a fixed rule, so none causes an error."""

import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from stabgen.arguments import ArgumentError, Floats
from stabgen.data.tables.spelling import cell_text, label_key
from stabgen.learners.kernels import Kernelised
from stabgen.learners.subbagging import Subbagging
from stabgen.samples import project

# Trees hold single precision.
_LARGEST = 1e30


@dataclass(frozen=True, eq=False)
class Records:
    """Finite features with ``targets`` or else with ``labels``, as text, and their ``signs``."""

    X: Floats
    targets: Floats | None = None
    labels: NDArray[np.str_] | None = None
    signs: Floats | None = None

    @classmethod
    def of(cls, X: Any, y: Any, *, classifies: bool, classes: Any = None) -> "Records":
        """Only the shapes, which are public, are checked."""
        features, cells = _cells(X), _cells(y)
        if features.ndim != 2 or 0 in features.shape:
            raise ValueError(
                f"X must be a dense table of shape (rows, features); got shape {features.shape}."
            )
        if cells.shape not in ((len(features),), (len(features), 1)):
            raise ValueError(
                f"y must have one value for each of X's {len(features):,} rows; got {cells.shape}."
            )
        if classifies:
            return cls(_numbers(features), None, *_labels_and_signs(cells.ravel(), classes))
        if classes is not None:
            raise ArgumentError("classes", classes, "left out when the candidates are regressors")
        return cls(_numbers(features), _numbers(cells.ravel()))

    def seen_by(self, learner: Any) -> tuple[Floats, Any]:
        """The rows and targets within a learner's bounds."""
        is_bagged = isinstance(learner, Subbagging)
        X = self.X if is_bagged or isinstance(learner, Kernelised) else project(self.X, learner.feature_bound)
        if self.targets is not None:
            return X, self.targets.clip(-learner.target_bound, learner.target_bound)
        return X, self.labels if is_bagged else self.signs


def _cells(values: Any) -> NDArray[Any]:
    """A list stays objects, since one word in it would otherwise turn every number into text."""
    return np.asarray(values, dtype=object if isinstance(values, list | tuple) else None)


def _numbers(cells: NDArray[Any]) -> Floats:
    """What is missing or no number is 0."""
    with warnings.catch_warnings(action="ignore"), np.errstate(all="ignore"):
        values = cells if cells.dtype.kind in "biuf" else np.vectorize(_number, otypes=[float])(cells)
        return np.asarray(np.nan_to_num(values.astype(np.float64)).clip(-_LARGEST, _LARGEST))


def _number(cell: Any) -> float:
    try:
        return float(cell)
    except (TypeError, ValueError, OverflowError):
        return 0.0


def _key(label: Any) -> str:
    """The empty text for a label that is missing or has no spelling."""
    try:
        if pd.api.types.is_scalar(label) and pd.isna(label):
            return ""
        return label_key(
            cell_text(int(label) if isinstance(label, bool | np.bool_) else label), keep_case=True
        )
    except (ArithmeticError, ValueError):
        return ""


def _labels_and_signs(cells: NDArray[Any], classes: Any) -> tuple[NDArray[np.str_], Floats]:
    keys = [_key(cell) for cell in cells]
    if classes is None:
        # Two-class learners give the same loss if all signs flip, so which label is positive cannot show.
        positive = next(filter(None, keys), "")
    else:
        known = [_key(label) for label in np.ravel(_cells(classes))]
        if len(set(known)) < max(len(known), 2):
            raise ArgumentError("classes", classes, "two or more different labels")
        keys, positive = [key if key in known else known[0] for key in keys], known[-1]
    return np.array(keys), np.array([1.0 if key == positive else -1.0 for key in keys])
