"""The holdout: train on some rows, and bound the risk from the loss on the others."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from sklearn.base import clone

from stabgen import bounds
from stabgen.assessment.certification import user_models
from stabgen.assessment.certification.cross_validation import cross_fit, with_strength
from stabgen.assessment.certification.model import TableModel
from stabgen.assessment.certification.stored_predictors import EnsemblePredictor
from stabgen.assessment.certification.task import Certified, ClassBound, Task
from stabgen.assessment.estimator_specs import EstimatorSpec
from stabgen.data.inputs import Inputs, RawColumns
from stabgen.data.targets import ClassTarget, NumericTarget
from stabgen.estimators.from_learner import authors_proof
from stabgen.guarantees import Certificate
from stabgen.learners import foreign
from stabgen.learners.ensemble import ConstantModel, Ensemble
from stabgen.learners.losses import named_loss
from stabgen.validation import Floats, Integers

# From strong to weak, so that a tie goes to the simpler model.
_SCALED_CS = (1e1, 1e2, 1e3, 1e4, 1e5, 1e6)
_MANY_ROWS = 50_000
_ROW_WISE = (
    "The model answers each row on its own and always alike, and nothing in it was fitted to the test rows "
    "beforehand. This can be checked only in part."
)
_NEVER_SEEN = (
    "No row of this table had any part in training, tuning or choosing the model or its preprocessing. This "
    "cannot be checked, and the bound is void without it."
)


def of_learner(task: Task, spec: EstimatorSpec, delta: float, *, or_constant: bool = False) -> Certified:
    """Preprocess, tune and train a learner on the training rows, and test it.

    With ``or_constant``, the constant takes its place if that wins in tuning, which costs no delta.
    """
    train, inputs = task.division.train, _inputs(task, spec)
    X, y, loss = task.rows(inputs, train), task.split.y[train], loss_of(task, spec)
    settings, excess = dict(spec.given), None
    if spec.is_tuned(classifies=task.classifies):
        sample = train[: spec.learner.max_tuning_rows]
        risk, best, scaled_C = _best_setting(task, spec, X[: len(sample)], sample)
        settings, excess = with_strength(spec, best, scaled_C, len(y)), risk - task.trivial_risk(loss, sample)
        if "estimator" in settings and len(y) > _MANY_ROWS:
            # As in a random forest: it halves the time, and with so many rows costs little.
            settings["estimator"] = clone(settings["estimator"]).set_params(max_features=0.5)
    if (task.classifies and (y == y[0]).all()) or (or_constant and excess is not None and excess > 0):
        return of_constant(task, loss, delta)
    estimator = spec.build(settings).fit(X, spec.centred(y))
    model = task.model(estimator, inputs, loss, centre=spec.centre)
    tested = _tested(task, model, delta, checks=bool(authors_proof(estimator)) or "estimator" in spec.given)
    excess = tested.excess if excess is None else excess
    return replace(tested, learner=spec.name, settings={**spec.fixed, **settings}, excess=excess)


def loss_of(task: Task, spec: EstimatorSpec) -> str:
    if task.classifies:
        return "zero_one"
    return spec.build(spec.given).learner_at(len(task.division.train)).loss_function.name


def of_constant(task: Task, loss: str, delta: float) -> Certified:
    """Test the constant that is best on the training rows."""
    members = (ConstantModel(task.best_constant(loss, task.division.train)),)
    if isinstance(target := task.split.target, NumericTarget):
        constant = EnsemblePredictor(Ensemble(members, 1.0), (), None, 0)
    else:
        constant = EnsemblePredictor(Ensemble(members, None), _class_codes(target), "majority", 0)
    model = task.model(constant, _inputs(task, None), loss)
    return replace(_tested(task, model, delta, checks=False), learner="constant")


def of_estimator(task: Task, estimator: Any, loss: str, delta: float) -> Certified:
    """Train a copy of a user's estimator on the training rows, in their own labels or units, and test it."""
    split, train, inputs = task.split, task.division.train, _inputs(task, None)
    if isinstance(split.target, NumericTarget):
        y, order = split.table.numbers(split.target.name)[train], None
    else:
        order = split.target.for_estimator(split.table)
        y = order[np.maximum(split.y[train], 0)]
    with user_models.failure_named(estimator, "be fitted"):
        fitted = foreign.fitted(estimator, task.rows(inputs, train), y, order=order)
    return _tested(task, task.model(fitted, inputs, loss, predicts_codes=False), delta, checks=True)


def of_model(task: Task, fitted: Any, loss: str, delta: float) -> Certified:
    """Test a model that was fitted elsewhere, on every row outside the pilot."""
    split = task.split
    assert task.raw_names is not None
    inputs = RawColumns.of(split.table, task.raw_names, task.frame_labels, split.order)
    inputs = replace(inputs, as_array=user_models.was_fitted_to_array(fitted))
    inputs = inputs.suited_to(fitted, split.table, partial(foreign.predicted, fitted))
    model = task.model(fitted, inputs, loss, predicts_codes=False)
    tested = _tested(task, model, delta, checks=True)
    pilot = f"The {split.pilot_size:,} pilot rows set the scale of the loss; the bound does not use them."
    assumptions = (_NEVER_SEEN, *[pilot] * bool(split.pilot_size), _ROW_WISE)
    return replace(tested, certificate=replace(tested.certificate, assumptions=assumptions), training_n=0)


def _inputs(task: Task, spec: EstimatorSpec | None) -> Inputs:
    train = task.division.train
    return task.inputs_for(spec, task.split.refitted(np.sort(train)), train)


def _class_codes(target: ClassTarget) -> Integers:
    return np.array([-1, 1]) if target.kind == "binary" else np.arange(len(target.labels))


def _best_setting(task: Task, spec: EstimatorSpec, X: Floats, rows: Integers) -> tuple[float, Any, float]:
    """The least loss in cross-validation, with its settings and its strength."""
    y = task.split.y[rows]

    def risk(settings: dict[str, Any], scaled_C: float) -> float:
        """A holdout needs no stability, so a classifier is judged by its plain errors."""
        losses = np.empty(len(y))
        for learner, model, _, unseen in cross_fit(spec, settings, scaled_C, X, y, task.kinds[rows]):
            predicted = learner.predict(model, X[unseen])
            losses[unseen] = (
                predicted != y[unseen]
                if task.classifies
                else spec.score_losses(learner, predicted, y[unseen])
            )
        return task.mean(losses, rows)

    strengths = _SCALED_CS if spec.tunes_strength else _SCALED_CS[:1]
    grid = spec.learner.tuning_grid(spec.given, classifies=task.classifies)
    return min(((risk(each, C), each, C) for each in grid for C in strengths), key=lambda point: point[0])


def _tested(task: Task, model: TableModel, delta: float, *, checks: bool) -> Certified:
    """The larger bound of the tests. One of them is the fair one, so they need not share delta."""
    tests = []
    for rows, leaked in task.division.tests:
        # The rows come in shuffled order, so that a row's position tells the model nothing.
        X = task.rows(model.inputs, rows)
        codes = user_models.checked_codes(model, X) if checks else model.codes(X)
        tests.append((rows, np.maximum(task.losses(model.loss, codes, rows), leaked), codes))
    rows, losses, codes = max(tests, key=lambda test: _bound_on(task, test[0], test[1], delta))
    risk, n, is_binary = task.mean(losses, rows), _count(task, rows), _is_binary(task)
    unseen = f"The {len(rows):,} test rows had no part in the preprocessing, the tuning or the training."
    certificate = Certificate(
        certified_risk=_bound_on(task, rows, losses, delta),
        empirical_risk=risk,
        n=n,
        delta=delta,
        gamma=None,
        bound="clopper_pearson" if is_binary else "kl",
        loss=f"{model.loss} error in widths of the target's scale, capped at 1"
        if task.lacks_range
        else named_loss(model.loss, classifies=task.classifies).description,
        assumptions=(unseen, *[_ROW_WISE] * checks),
    )
    return Certified(
        certificate=certificate,
        model=model,
        method="holdout",
        learner=user_models.name_of(model.predictor),
        rows=rows,
        codes=codes,
        training_n=len(task.division.train),
        forecast=partial(_bound, risk, delta=delta, is_binary=is_binary),
        excess=risk - task.trivial_risk(model.loss, rows),
        class_bounds=partial(_class_bounds, task, tests),
    )


def _class_bounds(
    task: Task, tests: list[tuple[Integers, Floats, Any]], delta: float
) -> dict[Any, ClassBound]:
    """Bounds that share ``delta``. Given which subjects have a class, their errors in it are independent."""
    if isinstance(target := task.split.target, NumericTarget):
        return {}

    def within(code: int, rows: Integers, losses: Floats) -> ClassBound:
        own = task.split.y[rows] == code
        bound = _bound_on(task, rows[own], losses[own], delta / len(target.labels)) if own.any() else 1.0
        return ClassBound(bound, int(losses[own].sum()), int(own.sum()))

    return {
        label: max(within(code, rows, losses) for rows, losses, _ in tests)
        for label, code in zip(target.labels, _class_codes(target), strict=True)
    }


def _count(task: Task, rows: Integers) -> int:
    return len(np.unique(task.split.subjects[rows]))


def _is_binary(task: Task) -> bool:
    """Whether each loss that the bound counts is 0 or 1, which a subject's mean is not."""
    return task.classifies and task.split.group is None


def _bound_on(task: Task, rows: Integers, losses: Floats, delta: float) -> float:
    return _bound(task.mean(losses, rows), _count(task, rows), delta=delta, is_binary=_is_binary(task))


def _bound(risk: float, n: int, *, delta: float, is_binary: bool) -> float:
    if is_binary:
        return float(bounds.clopper_pearson(errors=round(risk * n), n=n, delta=delta))
    return float(bounds.kl(empirical_risk=risk, n=n, delta=delta))
