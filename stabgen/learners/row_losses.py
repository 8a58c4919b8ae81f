"""The ``loss`` that a user names or passes, as a function that gives a fitted model's loss on each row."""

import math
from typing import Any

import numpy as np

from stabgen.core.loss import Loss, OfModel
from stabgen.importing import is_dotted, locate
from stabgen.learners import bare, estimator_losses
from stabgen.learners.losses import MARGIN_LOSSES, REGRESSION_LOSSES, ScoreLoss, name_with_scale, named_loss
from stabgen.validation import ArgumentError, Floats, one_of, suggestion

LOSS_NAMES = (*MARGIN_LOSSES, *REGRESSION_LOSSES)


def checked_loss(loss: Any) -> Any:
    """None, one of `LOSS_NAMES`, a function or a `Loss`. A dotted path gives what it stands for."""
    if is_dotted(loss):
        found = locate("loss", loss, "the dotted path of a function")
        if not callable(found):
            raise ArgumentError("loss", loss, "the dotted path of a function")
        return found
    if loss is None or callable(loss):
        return loss
    if not (isinstance(loss, str) and loss in LOSS_NAMES):
        allowed = f"one of {', '.join(LOSS_NAMES)}, or a function that gives a value for each row"
        hint = suggestion(loss, LOSS_NAMES) or "A score such as R² or AUC means nothing on one row."
        raise ArgumentError("loss", loss, allowed, hint)
    return loss


def resolve_loss(
    loss: Any, estimator: Any, bound: float | None, margin: float, target_bound: float | None
) -> Loss:
    """The `Loss` for a ``checked_loss`` of an estimator.

    With no ``bound``, or a bound of 1, "squared" and "absolute" are scaled into [0, 1] by ``target_bound``.
    With any other they are the plain errors, capped at that bound.
    """
    if isinstance(loss, Loss):
        if bound not in (None, loss.bound):
            raise ArgumentError("loss_bound", bound, f"left out, since the loss has the bound {loss.bound:g}")
        resolved = loss
    elif callable(loss):
        resolved = Loss(loss, bound or 1.0)
    elif loss is None and estimator_losses.has_own_loss(estimator):
        owner = f"{type(estimator).__name__}.loss"
        return Loss(OfModel(_of_own_method), bound or 1.0, owner, owner)
    else:
        resolved = _named(loss, estimator, bound or 1.0, margin, target_bound)
    if (resolved.takes_predictions or not callable(loss)) and not hasattr(estimator, "predict"):
        raise ArgumentError("class", estimator, f"a class with predict(X), for the loss {resolved.name}")
    return resolved


def _named(name: str | None, estimator: Any, bound: float, margin: float, target_bound: float | None) -> Loss:
    has_tags = hasattr(estimator, "__sklearn_tags__")
    classifies = estimator_losses.is_classifier(estimator) if has_tags else name in MARGIN_LOSSES
    name = name or estimator_losses.default_loss_name(estimator, classes=2)
    if classifies:
        loss = named_loss(name, classifies=True, margin=margin)
        if bound < 1:
            raise ArgumentError("loss_bound", bound, f"at least 1 for the loss {name}")
        return Loss(
            OfModel(_of_scores, loss, None), bound, name_with_scale(name, margin, None), loss.description
        )
    one_of("loss", name, REGRESSION_LOSSES)
    if bound != 1:
        if target_bound is not None:
            raise ArgumentError("target_bound", target_bound, "left out when loss_bound is set")
        cap, limit = ("", "") if bound == math.inf else (f", capped at {bound:g}", f" (at most {bound:g})")
        errors = OfModel(_of_errors, 2 if name == "squared" else 1, bound)
        return Loss(errors, bound, f"{name}_error{limit}", f"{name} error{cap}")
    target_bound = target_bound or 1.0
    loss = named_loss(name, classifies=False, target_bound=target_bound)
    return Loss(
        OfModel(_of_scores, loss, target_bound),
        1.0,
        name_with_scale(name, None, target_bound),
        loss.description,
    )


def _of_scores(loss: ScoreLoss, target_bound: float | None, model: Any, X: Any, y: Any) -> Floats:
    targets = y if target_bound is None else np.asarray(y, dtype=np.float64).clip(-target_bound, target_bound)
    return estimator_losses.estimator_losses(bare.for_scoring(model, X, loss.name), X, targets, loss)


def _of_errors(power: int, cap: float, model: Any, X: Any, y: Any) -> Floats:
    errors = estimator_losses.predicted_values(model, X, len(y)) - np.asarray(y, dtype=np.float64)
    return np.asarray(np.minimum(np.abs(errors) ** power, cap))


def _of_own_method(model: Any, X: Any, y: Any) -> Any:
    return model.loss(X, y)
