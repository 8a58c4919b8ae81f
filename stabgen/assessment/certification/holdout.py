"""The holdout: train on some rows, and bound the risk from the loss on the others."""

from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from stabgen import bounds
from stabgen.assessment.certification import user_models
from stabgen.assessment.certification.cross_validation import Fold, cross_fit, with_strength
from stabgen.assessment.certification.inputs import RawColumns
from stabgen.assessment.certification.model import TableModel
from stabgen.assessment.certification.task import Certified, Task
from stabgen.assessment.estimator_specs import EstimatorSpec
from stabgen.data.targets import NumericTarget
from stabgen.estimators.from_learner import authors_proof
from stabgen.guarantees import Certificate
from stabgen.learners import foreign
from stabgen.learners.ensemble import ConstantModel
from stabgen.learners.losses import named_loss
from stabgen.validation import ArgumentError, Floats, Integers

# From strong to weak, so that a tie goes to the simpler model.
_SCALED_CS = (1e1, 1e2, 1e3, 1e4, 1e5, 1e6)
_ROW_WISE = (
    "The model answers each row on its own and always alike, and nothing in it was fitted to the test rows "
    "beforehand. This can be checked only in part."
)
_NEVER_SEEN = (
    "No row of this table had any part in training, tuning or choosing the model or its preprocessing. This "
    "cannot be checked, and the bound is void without it."
)


class ClassBound(NamedTuple):
    """A proved bound on the error rate among rows of one class, with the test rows and errors behind it."""

    bound: float
    errors: int
    rows: int


def of_learner(task: Task, spec: EstimatorSpec, delta: float) -> Certified:
    """Preprocess, tune and train a learner on the training rows, and test it."""
    split, (train, test) = task.split, _divided(task)
    inputs = task.inputs_for(spec, split.refitted(np.sort(train)), train)
    X, y = task.rows(inputs, train), split.y[train]
    settings = dict(spec.given)
    if spec.is_tuned(classifies=task.classifies):
        sample = slice(spec.learner.max_tuning_rows)
        best = _best_setting(spec, X[sample], y[sample], classifies=task.classifies)
        settings = with_strength(spec, *best, len(y))
    estimator = spec.build(settings)
    loss = "zero_one" if task.classifies else estimator.learner_at(len(y)).loss_function.name
    has_one_class = task.classifies and (y == y[0]).all()
    fitted = ConstantModel(y[0]) if has_one_class else estimator.fit(X, spec.centred(y))
    model = task.model(fitted, inputs, loss, centre=spec.centre)
    is_users = bool(authors_proof(estimator)) or "estimator" in spec.given
    tested = _tested(task, model, test, delta, checks=is_users)
    return replace(tested, learner=spec.name, settings={**spec.fixed, **settings})


def of_estimator(task: Task, estimator: Any, loss: str, delta: float) -> Certified:
    """Train a copy of a user's estimator on the training rows, in their own labels or units, and test it."""
    split, (train, test) = task.split, _divided(task)
    inputs = task.inputs_for(None, split.refitted(np.sort(train)), train)
    if isinstance(split.target, NumericTarget):
        y, order = split.table.numbers(split.target.name)[train], None
    else:
        order = foreign.label_array(split.target.labels)
        y = order[np.maximum(split.y[train], 0)]
    with user_models.failure_named(estimator, "be fitted"):
        fitted = foreign.fitted(estimator, task.rows(inputs, train), y, order=order)
    return _tested(task, task.model(fitted, inputs, loss, predicts_codes=False), test, delta, checks=True)


def of_model(task: Task, fitted: Any, loss: str, delta: float) -> Certified:
    """Test a model that was fitted elsewhere, on every row outside the pilot."""
    split = task.split
    assert task.raw_names is not None
    inputs = RawColumns.of(split.table, task.raw_names, task.frame_labels, split.order)
    inputs = replace(inputs, as_array=user_models.was_fitted_to_array(fitted))
    inputs = inputs.suited_to(fitted, split.table)
    model = task.model(fitted, inputs, loss, predicts_codes=False)
    tested = _tested(task, model, split.order[split.pilot_size :], delta, checks=True)
    pilot = f"The {split.pilot_size:,} pilot rows set the target's range; the bound does not use them."
    assumptions = (_NEVER_SEEN, *[pilot] * bool(split.pilot_size), _ROW_WISE)
    return replace(tested, certificate=replace(tested.certificate, assumptions=assumptions), training_n=0)


def class_bounds(certified: Certified, y: NDArray[Any], delta: float) -> dict[Any, ClassBound]:
    """Bounds that share ``delta``. Given how many rows a class has, its errors are binomial."""
    target = certified.model.target
    if certified.method != "holdout" or isinstance(target, NumericTarget):
        return {}
    places, wrong = np.maximum(y, 0), certified.codes != y
    found = {}
    for place, label in enumerate(target.labels):
        errors, rows = int(wrong[places == place].sum()), int((places == place).sum())
        share = delta / len(target.labels)
        bound = float(bounds.clopper_pearson(errors=errors, n=rows, delta=share)) if rows else 1.0
        found[label] = ClassBound(bound, errors, rows)
    return found


def _divided(task: Task) -> tuple[Integers, Integers]:
    """The tested rows are the end of the shuffle, so none is in the pilot, which set the target's range."""
    order, least = task.split.order, max(task.split.pilot_size, 3)
    tested = max(1, round(task.holdout_share * len(order)))
    if tested > len(order) - least:
        allowed = f"small enough to leave {least:,} of the {len(order):,} rows for the pilot and for training"
        raise ArgumentError("holdout_share", task.holdout_share, allowed)
    return order[:-tested], order[-tested:]


def _best_setting(
    spec: EstimatorSpec, X: Floats, y: NDArray[Any], *, classifies: bool
) -> tuple[dict[str, Any], float]:
    def losses(fold: Fold) -> NDArray[Any]:
        """A holdout needs no stability, so a classifier is judged by its plain errors."""
        predicted = fold.learner.predict(fold.model, X[fold.unseen])
        if classifies:
            return np.asarray(predicted != y[fold.unseen])
        return spec.score_losses(fold.learner, predicted, y[fold.unseen])

    strengths = _SCALED_CS if spec.tunes_strength else _SCALED_CS[:1]
    grid = spec.learner.tuning_grid(spec.given, classifies=classifies)
    return min(
        ((settings, scaled_C) for settings in grid for scaled_C in strengths),
        key=lambda point: sum(losses(fold).sum() for fold in cross_fit(spec, point[0], point[1], X, y)),
    )


def _tested(task: Task, model: TableModel, test: Integers, delta: float, *, checks: bool) -> Certified:
    """The rows come in shuffled order, so that a row's position tells the model nothing."""
    X, n = task.rows(model.inputs, test), len(test)
    codes = user_models.checked_codes(model, X) if checks else model.codes(X)
    losses = model.losses(codes, task.split.y[test])
    risk = float(losses.mean())
    bound_on = partial(_bound, risk, delta=delta, is_binary=task.classifies)
    unseen = f"The {n:,} test rows had no part in the preprocessing, the tuning or the training."
    certificate = Certificate(
        certified_risk=bound_on(n),
        empirical_risk=risk,
        n=n,
        delta=delta,
        gamma=None,
        bound="clopper_pearson" if task.classifies else "kl",
        loss=named_loss(model.loss, classifies=task.classifies).description,
        assumptions=(unseen, *[_ROW_WISE] * checks),
    )
    return Certified(
        certificate=certificate,
        model=model,
        method="holdout",
        learner=user_models.name_of(model.predictor),
        rows=test,
        codes=codes,
        training_n=len(task.split.order) - n,
        forecast=bound_on,
    )


def _bound(risk: float, n: int, *, delta: float, is_binary: bool) -> float:
    if is_binary:
        return float(bounds.clopper_pearson(errors=round(risk * n), n=n, delta=delta))
    return float(bounds.kl(empirical_risk=risk, n=n, delta=delta))
