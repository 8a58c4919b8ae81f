"""Handing rows and labels to an estimator that is not ours, as scikit-learn's own wrappers would.

The estimator only ever gets copies, since it may write into what it is given or keep it.
"""

from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any

import numpy as np
from numpy.typing import NDArray

from stabgen.learners.estimator_losses import has_own_loss, is_classifier, one_for_each_row
from stabgen.learners.loading import fresh_copy
from stabgen.rows import shape_of, take
from stabgen.validation import Integers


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
    make: Callable[[], Any] | None = None,
    order: NDArray[Any] | None = None,
) -> Any:
    """A fresh copy of ``template``, fitted to ``rows`` (all by default), and to their columns of a kernel.

    ``make`` makes the copy, if it needs a seed. A classifier that refuses the labels, as XGBoost refuses all
    but 0, 1, 2, ..., gets those numbers for the rows' classes, sorted or in the given ``order``.
    """
    labels, columns = y if rows is None else y[rows], rows if is_pairwise(template) else None

    def fit(targets: NDArray[Any]) -> Any:
        model = make() if make else fresh_copy(template)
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
    if (
        not is_classifier(template)
        or has_own_loss(template)
        or type(template).__module__.startswith("stabgen.")
    ):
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
