"""The loss, row by row, of a model that is not ours."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from stabgen.learners.losses import ScoreLoss
from stabgen.validation import Floats


def has_own_loss(model: Any) -> bool:
    """Whether this is a user's M(S, z). Many scikit-learn estimators have a ``loss`` that is a name."""
    return callable(getattr(model, "loss", None))


def is_classifier(estimator: Any) -> bool:
    from sklearn import base

    return hasattr(estimator, "__sklearn_tags__") and bool(base.is_classifier(estimator))


def default_loss_name(estimator: Any, classes: int) -> str:
    """Ramp for a two-class score, the error rate for other classifiers, and squared for regressors."""
    if not is_classifier(estimator):
        return "squared"
    return "ramp" if classes <= 2 and hasattr(estimator, "decision_function") else "zero_one"


def predicted_values(model: Any, X: Any, rows: int) -> Floats:
    """A regressor's prediction for each of the ``rows`` rows."""
    return _finite(_predicted(model, X, rows), model)


def one_for_each_row(model: Any, answers: NDArray[Any], rows: int) -> NDArray[Any]:
    """The model's flat ``answers``, once there are as many as ``rows``."""
    if len(answers) != rows:
        raise ValueError(
            f"{type(model).__name__} must predict one value for each of {rows:,} rows; got {len(answers):,}."
        )
    return answers


def _predicted(model: Any, X: Any, rows: int) -> Any:
    answers = one_for_each_row(model, np.ravel(model.predict(X)), rows)
    if answers.dtype.kind == "f":
        _finite(answers, model)
    return answers


def estimator_losses(model: Any, X: Any, y: Any, loss: ScoreLoss) -> Floats:
    """The named loss of a fitted scikit-learn estimator on each row."""
    y = np.asarray(y)
    if loss.name == "zero_one":
        answers = _predicted(model, X, len(y))
        if answers.dtype.kind in "biuf" and len(y) and isinstance(y[0], str):
            raise ValueError(
                f"{type(model).__name__} must answer with the labels that it was fitted to, such as "
                f"{y[:1].tolist()[0]!r}; got {answers[:1].tolist()[0]!r}."
            )
        return np.asarray(answers != y, dtype=np.float64)
    if loss.name in ("squared", "absolute"):
        return loss(predicted_values(model, X, len(y)), y)
    classes = np.asarray(model.classes_)
    if len(classes) > 2:
        raise ValueError(f"The loss {loss.name} needs two classes; got {len(classes)}. Use zero_one.")
    signs = np.where(y == classes[-1], 1.0, -1.0)
    if hasattr(model, "predict_proba") and (loss.name == "brier" or not hasattr(model, "decision_function")):
        last = _finite(np.asarray(model.predict_proba(X))[:, len(classes) - 1], model)
        return (last - (signs > 0)) ** 2 if loss.name == "brier" else loss(2 * last - 1, signs)
    if hasattr(model, "decision_function"):
        return loss(_finite(np.ravel(model.decision_function(X)), model), signs)
    return loss(np.where(model.predict(X) == classes[-1], 1.0, -1.0), signs)


def _finite(values: Any, model: Any) -> Floats:
    scores = np.asarray(values, dtype=np.float64)
    if np.isnan(scores).any():
        raise ValueError(f"{type(model).__name__} predicted NaN, which has no loss.")
    return scores
