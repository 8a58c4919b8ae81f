"""Handing rows and labels to an estimator that is not ours, as scikit-learn's own wrappers would.

The estimator only ever gets copies, since it may write into what it is given or keep it.
"""

import copy
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import numpy as np
from numpy.typing import NDArray

from stabgen.learners import bare
from stabgen.learners.estimator_losses import has_own_loss, is_classifier, one_for_each_row
from stabgen.learners.loading import fresh_copy, seeded
from stabgen.validation import Integers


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
    return X if hasattr(X, "iloc") or _library_of(X) in ("polars", "pyarrow") else np.asarray(X)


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
    """A copy of the ``rows`` and ``columns`` at these positions. None takes all."""
    if isinstance(X, np.ndarray) and X.dtype != object and rows is None and columns is None:
        return X.copy(order="K")
    if isinstance(X, np.ndarray) and X.dtype != object and rows is not None:
        return X[rows] if columns is None else X[np.ix_(rows, columns)]
    from sklearn.utils import _safe_indexing

    X = _safe_indexing(X, rows)
    if columns is not None:
        # Column names would name training rows, which differ from fit to fit and may repeat.
        X = (X if hasattr(X, "tocsr") else np.asarray(X))[:, columns]
    return copied(X)


def stacked(first: Any, second: Any) -> Any:
    """The rows of ``first`` and then those of ``second``, in the type and the column order of ``first``."""
    import pandas as pd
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
        cells = (
            [*first, *second] if _library_of(first) != "pyarrow" else [*np.array(first), *np.array(second)]
        )
        return pd.Series(cells, name=first.name) if hasattr(first, "iloc") else cells
    names = _column_names(first)
    if _column_names(second) is None:
        second = pd.DataFrame(second, columns=names)
    if set(_column_names(second)) != set(names):
        raise ValueError(f"it has {names!r:.200}; got {_column_names(second)!r:.200}")
    if hasattr(first, "iloc"):
        return pd.concat(
            [first, second if hasattr(second, "iloc") else second.to_pandas()], ignore_index=True
        )
    return _stacked_by_arrow(first, second, names)


def _stacked_by_arrow(first: Any, second: Any, names: list[str]) -> Any:
    import pyarrow as pa

    more = pa.Table.from_pandas(second, preserve_index=False) if hasattr(second, "iloc") else second
    if _library_of(first) == "polars":
        import polars as pl  # type: ignore[import-not-found, unused-ignore]

        return pl.concat([first, pl.DataFrame(more).select(names)], how="vertical_relaxed")
    return pa.concat_tables([pa.table(first), pa.table(more).select(names)], promote_options="permissive")


def _column_names(X: Any) -> Any:
    names = getattr(X, "column_names" if _library_of(X) == "pyarrow" else "columns", None)
    return None if names is None else list(names)


def is_pairwise(estimator: Any) -> bool:
    """Whether X is a precomputed kernel or distance matrix, with a column for each training row."""
    from sklearn.utils import get_tags

    # A pipeline has no tags if one of its steps has none.
    with suppress(AttributeError):
        return hasattr(estimator, "__sklearn_tags__") and bool(get_tags(estimator).input_tags.pairwise)
    return False


def check_square(X: Any) -> None:
    """Refuse what cannot be a precomputed kernel of the training rows."""
    shape = shape_of(X)
    if len(shape) != 2 or shape[0] != shape[1]:
        raise ValueError(
            "The estimator takes a precomputed kernel or distance matrix, so X must be square, with a column "
            f"for each row; got shape {shape}."
        )


def label_array(labels: Any) -> NDArray[Any]:
    """Labels in an array of one type, as classifiers need them. Mixed ones become text."""
    array = np.array(list(labels))
    return array.astype(str) if array.dtype == object else array


class Recoded:
    """A ``model`` that was fitted to 0, 1, 2, ... and answers with the ``classes_`` that they stand for."""

    def __init__(self, model: Any, classes: NDArray[Any]) -> None:
        self.model, self.classes_ = model, classes

    def predict(self, X: Any) -> NDArray[Any]:
        return np.asarray(self.classes_[np.ravel(self.model.predict(X)).astype(np.int64)])

    def __getattr__(self, name: str) -> Any:
        if name == "model" or name.startswith("__"):
            raise AttributeError(name)
        return getattr(self.model, name)


def fitted(
    template: Any,
    X: Any,
    y: NDArray[Any],
    rows: Integers | None = None,
    *,
    seed: int | None = None,
    order: NDArray[Any] | None = None,
    is_bare: bool = False,
) -> Any:
    """A fresh copy of ``template``, fitted to ``rows`` (all by default), and to their columns of a kernel.

    A ``seed`` replaces its every ``random_state``. A classifier that refuses the labels, as XGBoost refuses
    all but 0, 1, 2, ..., gets those numbers for the rows' classes, sorted or in the given ``order``.
    ``is_bare`` says that `bare.is_bare` holds.
    """
    if (
        is_bare
        and rows is not None
        and (model := bare.fitted(template, take(X, rows), y[rows], seed)) is not None
    ):
        return model
    labels, columns = y if rows is None else y[rows], rows if is_pairwise(template) else None

    def fit(targets: NDArray[Any]) -> Any:
        model = fresh_copy(template) if seed is None else seeded(template, seed)
        model.fit(take(X, rows, columns), targets.copy())
        return model

    try:
        return fit(labels)
    except ValueError:
        if _may_be_recoded(template):
            classes = np.unique(labels) if order is None else order[np.isin(order, labels)]
            codes = (labels[:, None] == classes).argmax(axis=1)
            # If the labels were not the trouble, the first error is the one to show.
            with suppress(Exception):
                if not np.array_equal(codes, labels):
                    return Recoded(fit(codes), classes)
        raise


def _may_be_recoded(template: Any) -> bool:
    """Not if a setting names labels, since it would then apply to other classes."""
    if not is_classifier(template) or has_own_loss(template) or _library_of(template) == "stabgen":
        return False
    settings = template.get_params() if hasattr(template, "get_params") else {}
    return not any(
        (name.endswith("class_weight") and isinstance(value, Mapping))
        or (name.rpartition("__")[2] in ("constant", "pos_label") and value is not None)
        for name, value in settings.items()
    )


def predicted(
    model: Any, X: Any, rows: Integers | None = None, columns: Integers | None = None
) -> NDArray[Any]:
    """The model's prediction for each of ``rows``. ``columns`` are its training rows, in a kernel."""
    answers = np.array(model.predict(take(X, rows, columns))).ravel()
    return one_for_each_row(model, answers, shape_of(X)[0] if rows is None else len(rows))
