"""Taking a user's estimator or fitted model, and checking what a holdout bound assumes of it."""

import copy
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import is_regressor

from stabgen.assessment.certification.model import TableModel
from stabgen.core.learner import is_learner_or_class
from stabgen.data.pilot import Split
from stabgen.data.tables import Table
from stabgen.data.targets import ClassTarget, NumericTarget
from stabgen.errors import option
from stabgen.estimators.resetting import check_resettable
from stabgen.importing import is_dotted, locate
from stabgen.learners import foreign, independence
from stabgen.learners.estimator_losses import is_classifier
from stabgen.learners.loading import instantiate
from stabgen.learners.seeding import seeded
from stabgen.text import listed, shown
from stabgen.validation import ArgumentError


def name_of(estimator: Any) -> str:
    return type(estimator.model if isinstance(estimator, foreign.Recoded) else estimator).__name__


def unfitted_copy(estimator: Any, params: Mapping[str, Any], seed: int, notices: list[str]) -> Any:
    """A copy of ``estimator``, a class or a dotted name, with ``params`` set and every open seed fixed."""
    if is_dotted(estimator):
        estimator = locate("estimator", estimator, "the dotted name of an estimator or of its class")
    if is_learner_or_class(estimator):
        raise ArgumentError("estimator", estimator, "an estimator", f"Pass a Learner as {option('learner')}.")
    is_class = isinstance(estimator, type)
    own = {key: value for key, value in params.items() if is_class and "__" not in key}
    made = instantiate("estimator", estimator, own)
    made = instantiate("estimator", made, {key: value for key, value in params.items() if key not in own})
    if not hasattr(made, "predict"):
        raise ArgumentError("estimator", made, "an estimator with fit(X, y) and predict(X)")
    _refuse_kernel("estimator", made)
    if (part := independence.fitted_part(made)) is not None:
        raise ValueError(
            f"The estimator holds a {type(part).__name__} that is frozen or was fitted already, and may have "
            "seen the test rows, which voids the bound. Pass it unfitted. A model that was fitted to other "
            "rows is certified by stabgen.certify(..., model=)."
        )
    independence.check_clonable(made)
    if not is_class and independence.holds_fitted(estimator):
        notices.append(
            "The estimator was fitted already, so an unfitted copy was trained. Its settings must not have "
            "been tuned on this table. To certify it as it is, call "
            "stabgen.certify(table, target, model=...) in Python, on rows that it never saw."
        )
    for given in params.values() if is_class else [made]:
        check_resettable(given)
    return seeded(made, seed, keep_given=True)


def private_copy(model: Any) -> Any:
    """A copy of a fitted model, which later changes to the user's own cannot reach."""
    if isinstance(model, type) or not callable(getattr(model, "predict", None)):
        raise ArgumentError("model", model, "a fitted model with predict(X)")
    _refuse_kernel("model", model)
    with failure_named(model, "be copied, so that later changes to it leave the certified model alone"):
        copied = copy.deepcopy(model)
    if copied is model:
        raise ArgumentError("model", model, "an object that copy.deepcopy really copies")
    return copied


def _refuse_kernel(name: str, estimator: Any) -> None:
    if foreign.is_pairwise(estimator):
        raise ArgumentError(name, estimator, "one that takes a table's rows, and not a precomputed kernel")


def task_of(estimator: Any, task: str | None, positive: Any) -> str | None:
    """The task that the estimator is for. Another that the user asks for is refused."""
    if isinstance(estimator, TableModel):
        own = "regression" if estimator.target.kind == "numeric" else "classification"
    elif is_classifier(estimator):
        own = "classification"
    elif hasattr(estimator, "__sklearn_tags__") and is_regressor(estimator):
        own = "regression"
    else:
        return task
    if task not in (None, own):
        raise ArgumentError("task", task, f"{own}, which is what {name_of(estimator)} does")
    if positive is not None and own == "regression":
        raise ArgumentError("positive", positive, f"left out for the regressor {name_of(estimator)}")
    return own


def fitted_columns(model: Any, table: Table, target: str) -> list[str] | None:
    """The table's columns that the model was fitted to, in its order, if it recorded their names."""
    own = model.features if isinstance(model, TableModel) else getattr(model, "feature_names_in_", None)
    if own is None:
        return None
    names = [table.find(name, "a feature of the model") for name in own]
    if target in names:
        raise ValueError(
            f"The model takes the target {shown(target)} as a feature. Check {option('target')}."
        )
    return names


def was_fitted_to_array(model: Any) -> bool:
    return hasattr(model, "n_features_in_") and not hasattr(model, "feature_names_in_")


@contextmanager
def failure_named(estimator: Any, action: str) -> Iterator[None]:
    """Turn a failure of the user's code into one error that names the estimator."""
    try:
        yield
    except (Exception, SystemExit) as error:
        raise ValueError(
            f"{name_of(estimator)} could not {action}. {type(error).__name__}: {error}"
        ) from error


def checked_codes(model: TableModel, X: Any) -> NDArray[Any]:
    """The predictions for the test rows, unless they are seen to depend on chance or on each other."""
    with failure_named(model.predictor, "predict the test rows"):
        codes, scale = model.codes(X), 1.0 if isinstance(model.target, NumericTarget) else None
        is_random = independence.differ(codes, model.codes(X), scale)
        is_coupled = not is_random and independence.depends_on_batch(partial(model.codes, X), codes, scale)
    if is_random:
        raise ValueError(
            f"{name_of(model.predictor)} gave other answers when it was asked for the same rows again. The "
            "bound is for one fixed model: it must not draw at random, learn or keep state as it predicts."
        )
    if is_coupled:
        raise ValueError(
            f"{name_of(model.predictor)} does not answer each row on its own: a prediction changed with the "
            "other rows in the call, which voids the bound. Use steps that learn in fit, such as "
            "StandardScaler in place of FunctionTransformer(scale)."
        )
    return codes


def with_models_classes(split: Split, model: Any) -> Split:
    """``split`` with any classes that the model knows and the table lacks, which count as wrong answers."""
    target = split.target
    if isinstance(target, NumericTarget):
        return split
    classes = np.asarray(getattr(model, "classes_", target.labels)).tolist()
    others = [c for c in classes if c not in target.labels and split.table.key(c) not in target.keys]
    # Against the rest, every answer but the positive label is read as the rest.
    is_against_rest, positive = target.keys[0] is None, target.labels[-1]
    if is_against_rest and not any(c == positive or split.table.key(c) == target.keys[-1] for c in classes):
        raise ValueError(
            f"The model's classes are {listed(classes)}, so it never answers {shown(positive)}. Write the "
            "target as the model knows it."
        )
    if is_against_rest:
        return split
    if len(others) == len(classes):
        raise ValueError(
            f"The model's classes are {listed(classes)}, and the table's labels {listed(target.labels)}. "
            "Write the target as the model knows it."
        )
    extra = {split.table.key(label): label for label in others}
    wider = ClassTarget(target.name, (*target.keys, *extra), (*target.labels, *extra.values()))
    return replace(split, target=wider, y=wider.encode(split.table))
