"""Sparing scikit-learn's own estimators the checks that stabgen has made already.

On a small dataset those checks can cost more than the fit. Skipping them changes no bit of a result.
"""

import copy
from contextlib import suppress
from typing import Any

import numpy as np

from stabgen.fingerprint import is_plain


def is_bare(estimator: Any) -> bool:
    """Whether it is one of scikit-learn's own estimators, and its settings are only numbers and text."""
    if not (type(estimator).__module__.startswith("sklearn.") and is_plain(estimator)):
        return False
    return all(isinstance(value, str | int | float | None) for value in vars(estimator).values())


def _is_safe(values: Any) -> bool:
    """Floats must stay finite in single precision, to which trees convert them."""
    if type(values) is not np.ndarray or not values.size:
        return False
    return values.dtype.kind in "biuU" or (
        values.dtype.kind == "f" and -1e38 < values.min() <= values.max() < 1e38
    )


def _is_table(X: Any) -> bool:
    return _is_safe(X) and X.dtype == np.float64 and X.ndim == 2


def is_tree(estimator: Any) -> bool:
    return type(estimator).__module__.startswith("sklearn.tree.")


def fitted(template: Any, X: Any, y: Any, seed: int | None) -> Any:
    """A fitted copy of a bare estimator, which may keep X and y. None where the usual way must be taken."""
    from sklearn import config_context

    if _is_table(X) and _is_safe(y):
        model = copy.copy(template)  # it shares only values that cannot change
        if type(model).__name__ == "LogisticRegression" and model.solver == "lbfgs":
            model.random_state = None  # it draws nothing, and seeding a generator takes 5% of a fit
        elif seed is not None and hasattr(model, "random_state"):
            model.random_state = seed
        with suppress(ValueError), config_context(assume_finite=True, skip_parameter_validation=True):
            # A Poisson tree's check of its targets is among those that would be skipped.
            if is_tree(model) and model.criterion != "poisson":
                return model.fit(X.astype(np.float32), y, check_input=False)
            return model.fit(X, y)
    return None


class _Direct:
    """A fitted tree or linear classifier that answers without validating its input."""

    def __init__(self, model: Any) -> None:
        self._model, self.classes_ = model, getattr(model, "classes_", None)

    def predict(self, X: Any) -> Any:
        if is_tree(self._model):
            return self._model.predict(X.astype(np.float32), check_input=False)
        return self.classes_[(self.decision_function(X) > 0).astype(np.intp)]  # type: ignore[index]

    def decision_function(self, X: Any) -> Any:
        return np.ravel(X @ self._model.coef_.T + self._model.intercept_)


def for_scoring(model: Any, X: Any, loss: str) -> Any:
    """The ``model``, or for one of scikit-learn's own a quicker stand-in that gives the named ``loss``."""
    if not type(model).__module__.startswith("sklearn."):
        return model
    is_linear = type(model).__name__ in ("LogisticRegression", "LinearSVC") and len(model.classes_) == 2
    uses = ("zero_one", "ramp", "symmetric_ramp") if is_linear else ("zero_one", "squared", "absolute")
    return _Direct(model) if (is_linear or is_tree(model)) and loss in uses and _is_table(X) else model
