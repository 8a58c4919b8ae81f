"""Protected rows as learners need them. Every cell is mapped by a fixed rule, so none causes an error."""

import hashlib
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray
from scipy.sparse import issparse
from sklearn.utils.validation import validate_data

from stabgen.data.tables.spelling import cell_text, label_key
from stabgen.learners.trainable import Trainable
from stabgen.rows import label_array
from stabgen.validation import FINITE, ArgumentError, Floats

# Trees hold single precision.
_LARGEST = 1e30
# In an array of labels, every row takes the room of the longest.
_MAX_LABEL_LENGTH = 64


@contextmanager
def silenced() -> Iterator[None]:
    """Suppress warnings and floating-point errors, which would tell of the rows."""
    with warnings.catch_warnings(action="ignore"), np.errstate(all="ignore"):
        yield


def shape_of(values: Any) -> tuple[int, ...]:
    """The shape of a data frame, an array or nested lists."""
    return tuple(values.shape) if frame_columns(values) else cell_array(values).shape


def table_shape(X: Any) -> tuple[int, int]:
    """The numbers of rows and features. They are public, so an error may depend on them."""
    # The hints use scikit-learn's wording, which its users and its checks know.
    if issparse(X):
        raise ValueError("X must be a dense table; got a sparse one. Convert it with X.toarray().")
    shape = shape_of(X)
    if len(shape) == 2 and 0 not in shape:
        return shape[0], shape[1]
    hint = "Reshape your data, and give every row the same length."
    if len(shape) == 2:
        lacking = "feature" if shape[0] else "sample"
        hint = f"It has 0 {lacking}(s) (shape={shape}) while a minimum of 1 is required."
    raise ValueError(f"X must be a dense table of shape (rows, features); got shape {shape}. {hint}")


def checked_shape(X: Any, y: Any) -> tuple[int, int]:
    """`table_shape`, after checking that ``y`` has a value for each row."""
    n, features = table_shape(X)
    if (found := shape_of(y)) not in ((n,), (n, 1)):
        hint = " Training requires y to be passed, but the target y is None." if y is None else ""
        raise ValueError(f"y must have one value for each of X's {n:,} rows; got {found}.{hint}")
    return n, features


def check_columns(estimator: Any, X: Any, *, reset: bool) -> None:
    """Record the public names and number of the columns on ``estimator``, or compare them with its own."""
    table_shape(X)
    if isinstance(X, np.ndarray) and X.dtype.kind == "c":
        raise ValueError("Complex data not supported: X must have a real type.")
    validate_data(estimator, X, reset=reset, skip_check_array=True)


def class_keys(classes: Any, *, classifies: bool) -> list[str] | None:
    """The public ``classes`` as text, after checking them."""
    if not classifies:
        if classes is None:
            return None
        raise ArgumentError("classes", classes, "left out when the candidates are regressors")
    keys = [label_text(label) for label in np.ravel(cell_array(classes))]
    if len(set(keys)) < max(len(keys), 2):
        hint = "State them, since reading the labels off y would reveal rows."
        raise ArgumentError("classes", classes, "two or more different labels", hint)
    return keys


def own_labels(classes: Any) -> NDArray[Any] | None:
    """The public ``classes`` as a foreign classifier gets them, unless an array could not tell them apart."""
    if classes is None:
        return None
    labels = label_array(np.ravel(cell_array(classes)))
    return labels if (labels[:, None] == labels).sum() == len(labels) else None


def public_range(name: str, ends: Any) -> tuple[float, float]:
    """``ends`` as the floats (low, high), within the size to which values are cut."""
    pair = FINITE.array(name, () if ends is None else ends)
    if pair.shape != (2,) or not -_LARGEST <= pair[0] < pair[1] <= _LARGEST:
        allowed = f"a pair (low, high) with low < high, both within ±{_LARGEST:g}"
        raise ArgumentError(name, ends, allowed, "Choose it without looking at the rows.")
    return float(pair[0]), float(pair[1])


@dataclass(frozen=True, eq=False)
class Records:
    """Finite features with ``targets`` or else with ``labels`` and their ``signs``."""

    X: Floats
    targets: Floats | None = None
    labels: NDArray[Any] | None = None
    signs: Floats | None = None

    @classmethod
    def of(
        cls, X: Any, y: Any, *, classes: list[str] | None, labels: NDArray[Any] | None = None
    ) -> "Records":
        """Map rows that passed `checked_shape`. ``classes`` and ``labels`` come from the functions above."""
        with silenced():
            features = finite_features(X)
            cells = cell_array((frame_columns(y) or [y])[0]).ravel()
            if classes is None:
                return cls(features, _numbers(cells))
            places = {key: place for place, key in enumerate(classes)}
            codes = np.array([places.get(label_text(cell), 0) for cell in cells])
            signs = np.where(codes == len(classes) - 1, 1.0, -1.0)
            return cls(features, None, (np.array(classes) if labels is None else labels)[codes], signs)

    def seen_by(self, learner: Trainable) -> tuple[Floats, Any]:
        """The rows and targets within a learner's bounds."""
        X = learner.bounded(self.X)
        if self.targets is not None:
            return X, self.targets.clip(-learner.target_bound, learner.target_bound)
        return X, self.signs if learner.takes_signs else self.labels


def finite_features(X: Any) -> Floats:
    """A fresh array of the features, with 0 for each that is missing or no number."""
    with silenced():
        return np.column_stack([_numbers(cell_array(part)) for part in frame_columns(X) or [X]])


def frame_columns(table: Any) -> list[Any]:
    """A data frame's columns, or none. Converted together, a gap in one could change the others' type."""
    if isinstance(table, pd.DataFrame):
        return [column for _, column in table.items()]
    for method in ("iter_columns", "itercolumns"):  # Polars, Arrow
        if hasattr(table, method):
            return list(getattr(table, method)())
    return []


def cell_array(values: Any) -> NDArray[Any]:
    """An array in which no entry depends on another."""
    if isinstance(values, list | tuple):
        # One word would otherwise turn every number into text.
        return np.asarray(values, dtype=object)
    kind = getattr(getattr(values, "dtype", None), "pyarrow_dtype", None)
    if kind is not None and pa.types.is_dictionary(kind):
        # With a gap, pandas would widen a dictionary's single-precision values.
        values = values.astype(pd.ArrowDtype(kind.value_type))
    with silenced():
        cells = np.asarray(values)
    if cells.dtype == np.float64 and cells.ndim == 1:
        # One gap turns a column of whole numbers into floats, which rounds the large ones.
        for method in ("to_pylist", "tolist", "to_list"):  # pandas 2 warns of a Categorical's to_list
            if hasattr(values, method) and (np.abs(cells) >= 2**53).any():
                return np.asarray(getattr(values, method)(), dtype=object)
    return cells


def _numbers(cells: NDArray[Any]) -> Floats:
    """What is missing or no number is 0."""
    values = cells if cells.dtype.kind in "biuf" else np.vectorize(_number, otypes=[float])(cells)
    return np.asarray(np.nan_to_num(values.astype(np.float64)).clip(-_LARGEST, _LARGEST))


def _number(cell: Any) -> float:
    try:
        return float(cell)
    except Exception:  # a cell can be any object
        return 0.0


def label_text(label: Any) -> str:
    """The text that equal labels share. It is empty for one that is missing or has no spelling."""
    try:
        if pd.api.types.is_scalar(label) and pd.isna(label):
            return ""
        key = label_key(
            cell_text(int(label) if isinstance(label, bool | np.bool_) else label), keep_case=True
        )
        if isinstance(label, float | np.floating) and "e+" in key:
            key = str(int(Decimal(key)))
    except Exception:  # a cell can be any object
        return ""
    if len(key) > _MAX_LABEL_LENGTH:
        return key[:_MAX_LABEL_LENGTH] + hashlib.sha256(key.encode(errors="replace")).hexdigest()
    return "0" if key == "-0" else key
