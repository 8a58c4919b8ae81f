"""What keeps a stock scikit-learn model from having a proved gamma, and which of our estimators has one."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from sklearn.pipeline import Pipeline

from stabgen.assessment.auditing.audited import is_stable_estimator
from stabgen.learners.adapter import final_step
from stabgen.learners.estimator_losses import is_classifier
from stabgen.learners.seeding import parts_of

_COUNTERPARTS = {
    "LogisticRegression": "StableLogisticRegression",
    "LogisticRegressionCV": "StableLogisticRegression",
    "LinearSVC": "StableSVC",
    "SVC": 'StableSVC(kernel="rbf")',
    "NuSVC": 'StableSVC(kernel="rbf")',
    "LinearRegression": "StableRidge",
    "Ridge": "StableRidge",
    "RidgeCV": "StableRidge",
    "KernelRidge": "StableKernelRidge",
    "SVR": "StableKernelRidge",
    "HuberRegressor": "StableHuberRegressor",
    "LinearSVR": "StableHuberRegressor",
    "SGDClassifier": "StableSGDClassifier",
    "SGDRegressor": "StableSGDRegressor",
}
_ALWAYS_AN_INTERCEPT = ("SVC", "NuSVC", "SVR", "NuSVR")
# Each of these maps a row on its own, or only holds other steps.
_LEARNING_NOTHING = {
    *("Binarizer", "FunctionTransformer", "HashingVectorizer", "FeatureHasher", "Normalizer"),
    *("PolynomialFeatures", "PublicEncoder", "RBFSampler", "ColumnTransformer", "FeatureUnion", "Pipeline"),
}


class Obstacle(NamedTuple):
    """A short ``name`` for programs, and the ``reason`` in words."""

    name: str
    reason: str


BATCH_DEPENDENT = Obstacle(
    "batch_dependent",
    "An answer changed with the other rows in the call, so a row has no loss of its own. These changes hold "
    "only for these probes, asked together. Use steps that learn in fit, such as StandardScaler.",
)


def obstacles_of(estimator: Any) -> tuple[Obstacle, ...]:
    """Inside subbagging anything goes, so a stabgen estimator's own parts are not looked at."""
    last = final_step(estimator)
    earlier = [step for _, step in estimator.steps[:-1]] if isinstance(estimator, Pipeline) else []
    found = [obstacle for step in earlier for obstacle in _of_step(step)]
    if not is_stable_estimator(last):
        found += [obstacle for part in _estimators_in(last) for obstacle in _of_model(part)]
        found.append(_last_resort(last))
    return tuple(dict.fromkeys(found))


def alternative_to(estimator: Any) -> str | None:
    """The stabgen estimator to use instead, or None if this is one."""
    if is_stable_estimator(estimator):
        return None
    last = final_step(estimator)
    subbagged = f"Subbagging{'Classifier' if is_classifier(estimator) else 'Regressor'} around it"
    name = type(last).__name__ if is_stable_estimator(last) else _COUNTERPARTS.get(type(last).__name__)
    if name is None:
        return subbagged
    name = "StableSVC" if name.startswith("StableSVC") and getattr(last, "kernel", "") == "linear" else name
    if any(obstacle.name == "fitted_step" for obstacle in obstacles_of(estimator)):
        return f"{name} with preprocessing fitted to other rows, as in stabgen.certify, or {subbagged}"
    return name


def _estimators_in(estimator: Any) -> list[Any]:
    return [part for part in parts_of(estimator) if hasattr(part, "fit") and not isinstance(part, Pipeline)]


def _of_step(step: Any) -> Iterator[Obstacle]:
    if type(step).__name__ == "FrozenEstimator":
        return
    for part in _estimators_in(step):
        name = type(part).__name__
        if name not in _LEARNING_NOTHING:
            kind = "scaler" if name.endswith("Scaler") else "step"
            yield Obstacle(
                "fitted_step", f"{name} is a fitted {kind}: one row can move every other row's features."
            )
        yield from _of_kernel_width(part)


def _of_kernel_width(part: Any) -> Iterator[Obstacle]:
    if _is(part, "gamma", "scale") and not _is(part, "kernel", "linear"):
        reason = (
            'gamma="scale" takes the kernel\'s width from the variance of the rows, which one outlier moves.'
        )
        yield Obstacle("kernel_width", reason)


def _of_model(model: Any) -> Iterator[Obstacle]:
    name = type(model).__name__
    if hasattr(model, "transform") and not hasattr(model, "predict"):
        yield from _of_step(model)
        return
    if _is(model, "fit_intercept", True) or name in _ALWAYS_AN_INTERCEPT:
        yield Obstacle(
            "intercept", f"{name} fits an intercept, which the proofs do not allow: one row can move it far."
        )
    yield from _of_kernel_width(model)
    if _is(model, "class_weight", "balanced"):
        yield Obstacle(
            "balanced_weights", 'class_weight="balanced" lets one row change the weight of all others.'
        )
    if _is(model, "loss", "squared_hinge"):
        yield Obstacle(
            "squared_hinge", "The squared hinge has no bounded slope, so one row's pull has no bound."
        )
    if name.endswith("CV"):
        yield Obstacle("tuning", f"{name} tunes on the training rows, so one row can change the settings.")
    stops_by_tolerance = name.startswith("SGD") and getattr(model, "tol", None) is not None
    if _is(model, "early_stopping", True) or stops_by_tolerance:
        yield Obstacle(
            "early_stopping", "The rows decide when training stops; the steps must be fixed beforehand."
        )
    if name == "SGDClassifier" and _is(model, "loss", "hinge"):
        yield Obstacle("kinked_loss", "The hinge is not smooth, so an SGD step can drive two runs apart.")
    if name == "HuberRegressor":
        yield Obstacle("fitted_scale", "HuberRegressor also fits a scale, which has no penalty.")
    has_l1 = _is(model, "penalty", "l1") or (name == "LogisticRegression" and _is(model, "l1_ratio", 1))
    if name in ("LinearRegression", "Lasso") or has_l1:
        yield Obstacle(
            "no_l2_penalty", f"{name} has no L2 penalty here, and that is what makes a fit stable."
        )


def _last_resort(model: Any) -> Obstacle:
    name = type(model).__name__
    if name in _COUNTERPARTS:
        return Obstacle(
            "unbounded_rows", f"{name} does not enforce bounds on rows and targets, which a proof needs."
        )
    return Obstacle("no_theorem", f"stabgen has no stability theorem for {name}.")


def _is(model: Any, setting: str, value: object) -> bool:
    found = getattr(model, setting, None)
    return isinstance(found, str | bool | int | float) and found == value
