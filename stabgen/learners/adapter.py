"""Any scikit-learn estimator, or a user's own M(S, z), as a learner."""

import math
import warnings
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any, ClassVar, Literal, Self

import numpy as np

from stabgen.core.fits import Quantities, predicted_by
from stabgen.core.learner import Learner
from stabgen.core.loss import LOSS_BOUND, Loss, OfModel
from stabgen.core.population import Finite, Population, Sampled
from stabgen.fingerprint import is_known_class
from stabgen.learners import bare, estimator_losses, foreign, requirements
from stabgen.learners.as_estimator import AsEstimator
from stabgen.learners.base import SCALE, BuiltIn
from stabgen.learners.ensemble import ConstantModel
from stabgen.learners.loading import fresh_copy, instantiate
from stabgen.learners.losses import REGRESSION_LOSSES
from stabgen.learners.row_losses import checked_loss, resolve_loss
from stabgen.learners.seeding import Seeder, parts_of, seeded
from stabgen.learners.trainable import Trainable, has_proof
from stabgen.validation import ArgumentError, Floats

# Their seed only orders a solver's steps towards one answer.
_SOLVER_SEEDS = {
    *("ElasticNet", "Lasso", "LinearSVC", "LinearSVR", "LogisticRegression", "NuSVC", "SVC"),
    *("PCA", "Ridge", "RidgeClassifier"),
}
# Where a dataset of one class is less likely than this, results have no column that counts them.
_NEGLIGIBLE = 1e-9


def final_step(estimator: Any) -> Any:
    """The last step of a pipeline, or else the estimator itself."""
    while isinstance(steps := getattr(estimator, "steps", None), list) and hasattr(estimator, "named_steps"):
        estimator = steps[-1][1]
    return estimator


@dataclass(frozen=True, kw_only=True)
class EstimatorAdapter(BuiltIn):
    """Fits ``class_(**params)`` to each dataset, with the dataset's seed for every open ``random_state``.

    A class with ``fit(X, y)`` and ``loss(X, y)`` brings its own loss. Only stabgen's own estimators have a
    proved gamma.
    """

    name: ClassVar[str] = "import"
    takes_any_loss: ClassVar[bool] = True

    class_: Any
    params: Mapping[str, Any] | None = None
    loss: Any = None
    loss_bound: float | None = None  # type: ignore[assignment, misc]
    margin: float = 1.0
    target_bound: float | None = None
    classes: Any = field(default=None, init=False, compare=False, repr=False)
    quantities: Quantities = field(default_factory=dict, init=False, compare=False, repr=False)

    def __post_init__(self) -> None:
        super().__post_init__()
        self._check(SCALE, "margin", "target_bound")
        self._check(LOSS_BOUND, "loss_bound")
        object.__setattr__(self, "class_", estimator := instantiate("class", self.class_, self.params))
        object.__setattr__(self, "params", None)
        object.__setattr__(self, "loss", checked_loss(self.loss))
        if self.loss is None and not (
            estimator_losses.has_own_loss(estimator) or hasattr(estimator, "predict")
        ):
            raise ArgumentError("class", estimator, "a class with predict(X) or loss(X, y)")
        if self.label is None:
            steps = (
                [step for _, step in estimator.steps]
                if final_step(estimator) is not estimator
                else [estimator]
            )
            names = " + ".join(type(step).__name__ for step in steps if hasattr(step, "fit"))
            object.__setattr__(self, "label", names[:200])

    @cached_property
    def takes_kernel(self) -> bool:
        return foreign.is_pairwise(self.class_)

    @cached_property
    def classifies(self) -> bool:  # type: ignore[override]
        if hasattr(self.class_, "__sklearn_tags__"):
            return estimator_losses.is_classifier(self.class_)
        return isinstance(self.loss, str) and self.loss not in REGRESSION_LOSSES

    @property
    def prediction_range(self) -> float:
        return math.inf if self._predicts in ("predict", "decision_function") else 1.0

    def resolve(self, population: Population, n: int) -> Learner:
        table, learner = requirements.finite(str(self.label), population), self
        if has_proof(self.class_) and (ours := self.last_learner(table, n)) is not None:
            return replace(ours, claimed_gamma=self.claimed_gamma).resolve(population, n)
        table = table.for_estimator(self.class_)
        # No sample shows the range of all targets, so one that leaves [-1, 1] has no range to be scaled by.
        is_unscaled = isinstance(population, Sampled) and self._scales_targets and self.target_bound is None
        if is_unscaled and table.targets is not None and np.abs(table.targets).max() > 1:
            is_open = self.loss_bound is None
            learner = replace(self, loss_bound=math.inf) if is_open else replace(self, target_bound=1.0)
        return learner.with_defaults(table, n)

    def last_learner(self, table: Finite, n: int) -> Trainable | None:
        """The learner of our estimator that this is or ends in, if its constant covers the chosen loss."""
        if not self._ends_in_proof(table) or callable(self.loss) or self.loss_bound not in (None, 1):
            return None
        ours: Trainable = seeded(final_step(self.class_), 0, keep_given=True).learner_at(n)
        scales = {name: getattr(self, name) for name in ("margin", "target_bound")}
        chosen = {name: value for name, value in scales.items() if value not in (None, 1)}
        return replace(ours, loss=self.loss or ours.loss, **chosen)

    def _ends_in_proof(self, table: Finite) -> bool:
        """One of our regressors has no proof on targets beyond 1, unless a bound on them was stated."""
        last = final_step(self.class_)
        if not has_proof(last) or getattr(last, "target_bound", 1) is not None or self.target_bound:
            return has_proof(last)
        return table.targets is None or np.abs(table.targets).max() <= 1 + requirements.ROUNDING

    @property
    def _scales_targets(self) -> bool:
        """Whether the loss is a named one that clips the targets to ``target_bound``."""
        is_named = isinstance(self.loss, str) or (
            self.loss is None and not estimator_losses.has_own_loss(self.class_)
        )
        return is_named and not self.classifies and self.loss_bound in (None, 1)

    def with_defaults(self, population: Finite, n: int) -> Self:
        """This adapter with the classes, the default loss and the scale that the table's targets give it."""
        changes: dict[str, Any] = {}
        label, classes = str(self.label), requirements.classes(population)
        if self._ends_in_proof(population):  # its strength must not follow a dataset that lost a row
            last = final_step(changes.setdefault("class_", fresh_copy(self.class_)))
            last.set_params(**last.pinned_params(n))
            if last is not changes["class_"] and (ours := self.last_learner(population, n)):
                own = Loss(OfModel(_of_last_step, ours), 1.0, ours.own_loss().name, ours.loss_description)
                changes |= {"loss": own, "target_bound": None}
        if self.loss is None and "loss" not in changes and not estimator_losses.has_own_loss(self.class_):
            changes["loss"] = estimator_losses.default_loss_name(
                self.class_, 0 if classes is None else len(classes)
            )
            if classes is not None and len(classes) == 2 and not hasattr(self.class_, "__sklearn_tags__"):
                warnings.warn(
                    f"{label} does not say whether it classifies, so it is scored as a regressor, by a "
                    "squared error that is scaled into [0, 1]. Give the loss zero_one for its error rate, or "
                    "squared to keep this.",
                    stacklevel=2,
                )
        learner = replace(self, **changes)
        if learner._scales_targets and self.target_bound is None:
            largest = float(np.abs(requirements.targets(label, population, -math.inf, math.inf)).max())
            learner = replace(learner, target_bound=largest if largest > 1 + requirements.ROUNDING else 1.0)
        if learner.classifies and isinstance(learner.loss, str) and learner.loss != "zero_one":
            requirements.signs(label, population)
        object.__setattr__(learner, "classes", classes)
        if learner._refuses_one_class:
            shares = np.bincount(
                np.unique(requirements.labels(label, population), return_inverse=True)[1],
                population.probabilities,
            )
            if shares.max() ** n > _NEGLIGIBLE:
                object.__setattr__(learner, "quantities", {"one_class": _is_constant})
        learner.own_loss()
        return learner

    def rows_of(self, population: Finite) -> tuple[Any, Any]:
        table, bound = population.for_estimator(self.class_), self.target_bound or 1.0
        if self._scales_targets:
            return table.X, requirements.targets(str(self.label), table, -bound, bound)
        return table.X, requirements.labels(str(self.label), table) if self.classifies else table.y

    def fit(self, X: Any, y: Any) -> Any:
        return self.fit_seeded(X, y, 0)

    def fit_seeded(self, X: Any, y: Any, seed: int) -> Any:
        if self._refuses_one_class and (y == y[0]).all():
            return ConstantModel(y[0], self.classes)
        if self._is_bare:
            is_open = getattr(self.class_, "random_state", 0) is None
            if (model := bare.fitted(self.class_, X, y, seed if is_open else None)) is not None:
                return model
        return foreign.fitted(self.class_, X, y, make=partial(self._seeder, seed))

    @cached_property
    def _refuses_one_class(self) -> bool:
        """As many classifiers do. A learner, or a class with its own loss, has a rule for every dataset."""
        has_rule = isinstance(self.class_, AsEstimator) or estimator_losses.has_own_loss(self.class_)
        return self.classifies and self.classes is not None and not has_rule

    @cached_property
    def _seeder(self) -> Seeder:
        return Seeder(self.class_, keep_given=True)

    @cached_property
    def _is_bare(self) -> bool:
        return bare.is_bare(self.class_) and not self.takes_kernel

    def own_loss(self) -> Loss:
        return resolve_loss(self.loss, self.class_, self.loss_bound, self.margin, self.target_bound)

    def losses(self, model: Any, X: Any, y: Any) -> Floats:
        return self.own_loss()(model, X, y)

    @cached_property
    def _predicts(self) -> Literal["predict_proba", "decision_function", "labels", "predict"]:
        if not self.classifies:
            return "predict"
        if self.classes is not None and len(self.classes) == 2:
            if hasattr(self.class_, "predict_proba"):
                return "predict_proba"
            if hasattr(self.class_, "decision_function"):
                return "decision_function"
        return "labels"

    def predictions(self, model: Any, X: Any) -> Any:
        if _is_users_learner(model):
            return predicted_by(model.learner, model.model_, X)  # which may make none
        if self._predicts == "predict_proba":  # a small dataset may lack the second class
            is_second = np.asarray(getattr(model, "classes_", self.classes)) == self.classes[1]
            return np.asarray(model.predict_proba(X), dtype=np.float64)[:, : len(is_second)] @ is_second
        if self._predicts == "decision_function":
            return np.ravel(model.decision_function(X)).astype(np.float64)
        if not hasattr(model, "predict"):
            return None
        answers = np.ravel(model.predict(X))
        is_label = self._predicts == "labels" or answers.dtype.kind not in "iuf"
        return answers.astype(object if is_label else np.float64)

    def for_user(self, model: Any) -> Any:
        """A user's own learner keeps its own model under any loss."""
        return model.model_ if _is_users_learner(model) else model

    def weights(self, model: Any) -> Floats | None:
        last = final_step(model)
        layers = getattr(last, "coefs_", None) or [getattr(last, "coef_", None)]
        if layers[0] is None:
            return None
        return np.concatenate(
            [np.ravel(each.toarray() if hasattr(each, "toarray") else each) for each in layers]
        )

    @cached_property
    def _seeded_parts(self) -> list[Any]:
        return [part for part in parts_of(self.class_) if _seed_may_matter(part)]

    @cached_property
    def is_randomised(self) -> bool:  # type: ignore[override]
        """Whether it is known to shuffle, to resample or to draw splits, even where trial fits agree."""
        draws = (
            getattr(part, "shuffle", None) is True
            or getattr(part, "bootstrap", None) is True
            or bare.is_tree(part)
            for part in self._seeded_parts
        )
        learners = (part.learner_at(10**6) if has_proof(part) else part for part in parts_of(self.class_))
        return any(draws) or any(each.is_randomised for each in learners if isinstance(each, Learner))

    @property
    def is_library_code(self) -> bool:
        """Whether all its parts are scikit-learn's or ours."""
        return all(is_known_class(type(part)) for part in parts_of(self.class_))

    def reseeded(self, seed: int) -> Self | None:
        """The same with another seed in the place of every one, or None if no seed can matter."""
        if not self._seeded_parts:
            return None
        other = replace(self, class_=seeded(self.class_, seed))
        object.__setattr__(other, "classes", self.classes)
        return other


def _seed_may_matter(part: Any) -> bool:
    """A plain tree's seed only breaks ties between equally good splits."""
    if bare.is_tree(part):
        return part.splitter != "best" or bool(part.max_features)
    return hasattr(part, "random_state") and type(part).__name__ not in _SOLVER_SEEDS


def _is_users_learner(model: Any) -> bool:
    return isinstance(model, AsEstimator) and not isinstance(model.learner, BuiltIn)


def _is_constant(model: Any, X: Any, y: Any) -> bool:
    return isinstance(model, ConstantModel)


def _of_last_step(learner: Learner, pipeline: Any, X: Any, y: Any) -> Floats:
    """The loss that the constant of a pipeline's last step is about."""
    if isinstance(pipeline, ConstantModel):
        return np.asarray(pipeline.predict(X) != y, dtype=np.float64)
    while (last := final_step(pipeline)) is not pipeline:
        X, pipeline = pipeline[:-1].transform(X) if len(pipeline) > 1 else X, pipeline[-1]
    with warnings.catch_warnings(action="ignore"):  # its fit has warned of rows beyond its bounds
        return learner.losses(last.model_, *last.bounded_rows(X, y))
