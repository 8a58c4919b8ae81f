"""Taking and joining rows in whatever form the user gave them: arrays, frames, sparse matrices or lists."""

import copy
from contextlib import suppress
from typing import Any

import numpy as np
from numpy.typing import NDArray

from stabgen.validation import Integers


def is_frame(X: Any) -> bool:
    """Whether it is a table or a column of pandas, Polars or Arrow."""
    return hasattr(X, "iloc") or _library_of(X) in ("polars", "pyarrow")


def as_rows(X: Any) -> Any:
    """``X`` in a form whose rows can be taken. Frames, texts and records keep their type."""
    from scipy import sparse

    if sparse.issparse(X):
        return X if X.format in ("csr", "csc") else X.tocsr()
    if isinstance(X, list | tuple):
        # An array of texts would pad each to the longest, and one of mixed cells would make all of them text.
        first = X[0] if len(X) else None
        with suppress(ValueError):
            if not isinstance(first, str | bytes) and (numbers := np.asarray(X)).dtype.kind in "biufc":
                return numbers
        return list(X)
    return X if is_frame(X) else np.asarray(X)


def _library_of(value: Any) -> str:
    return type(value).__module__.partition(".")[0]


def shape_of(X: Any) -> tuple[int, ...]:
    """The shape of the result of `as_rows`. A list has only a length."""
    return tuple(X.shape) if hasattr(X, "shape") else (len(X),)


def copied(X: Any) -> Any:
    """A copy that shares nothing that can be changed, not even a list in a cell."""
    if _library_of(X) == "pyarrow":
        return X
    if not hasattr(X, "iloc"):
        return copy.deepcopy(X)
    import pandas as pd

    if X.ndim == 1:
        if X.dtype != object:
            return X.copy()
        return pd.Series(copy.deepcopy(X.to_numpy()), index=X.index.copy(), name=X.name, dtype=object)
    frame = X.copy()
    for column, dtype in enumerate(X.dtypes):
        if pd.api.types.is_object_dtype(dtype):
            frame.isetitem(column, copied(X.iloc[:, column]))
    return frame


def take(X: Any, rows: Integers | None = None, columns: Integers | None = None) -> Any:
    """A copy of the ``rows`` and ``columns`` at these positions. None takes all.

    A frame gets a fresh index, since a row that is drawn twice would repeat its own.
    """
    if isinstance(X, np.ndarray) and X.dtype != object and rows is None and columns is None:
        return X.copy(order="K")
    if isinstance(X, np.ndarray) and X.dtype != object and rows is not None:
        return X[rows] if columns is None else X[np.ix_(rows, columns)]
    from sklearn.utils import _safe_indexing

    X = _safe_indexing(X, rows)
    if columns is not None:
        # Column names would name training rows, which differ from fit to fit and may repeat.
        X = (X if hasattr(X, "tocsr") else np.asarray(X))[:, columns]
    return copied(X.reset_index(drop=True) if hasattr(X, "iloc") else X)


def stacked(first: Any, second: Any) -> Any:
    """The rows of ``first`` and then those of ``second``, in the type and the column order of ``first``."""
    import narwhals as nw
    from scipy import sparse

    if isinstance(first, list):
        return [*first, *second]
    if shape_of(first)[1:] != shape_of(second)[1:] and not isinstance(second, list):
        raise ValueError(f"its shape is {shape_of(first)}; got {shape_of(second)}")
    if sparse.issparse(first):
        return sparse.vstack([first, sparse.csr_array(second)], format="csr")
    if isinstance(first, np.ndarray):
        return np.concatenate([first, second.toarray() if sparse.issparse(second) else np.asarray(second)])
    if len(shape_of(first)) == 1:
        column = nw.from_native(first, series_only=True)
        values = [*column.to_list(), *np.asarray(second, dtype=object)]
        return nw.new_series(column.name, values, backend=column.implementation).to_native()
    frame = nw.from_native(first, eager_only=True)
    if is_frame(second):
        cells = nw.from_native(second, eager_only=True).to_dict(as_series=False)
    else:
        cells = dict(zip(frame.columns, map(list, zip(*second, strict=True)), strict=True))
    if set(cells) != set(frame.columns):
        raise ValueError(f"it has {frame.columns!r:.200}; got {list(cells)!r:.200}")
    if hasattr(first, "iloc"):
        import pandas as pd

        return pd.concat(
            [first, second if hasattr(second, "iloc") else pd.DataFrame(cells)], ignore_index=True
        )
    more = nw.from_dict(cells, frame.schema, backend=frame.implementation)
    return nw.concat([frame, more.select(frame.columns)]).to_native()


def label_array(labels: Any) -> NDArray[Any]:
    """Labels in an array of one type, as classifiers need them. Mixed ones become text."""
    array = np.array(list(labels))
    return array.astype(str) if array.dtype == object else array
