"""One of our learners, trained as usual and scored by a loss for which nothing is proved."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any, ClassVar

import numpy as np

from stabgen.fingerprint import is_known_class
from stabgen.learners import requirements
from stabgen.learners.adapter import EstimatorAdapter
from stabgen.learners.base import Learner
from stabgen.learners.row_losses import Loss, checked_loss
from stabgen.samples import Finite, Population, Sampled
from stabgen.validation import ArgumentError


class AsEstimator:
    """A ``learner`` as the fitted ``model`` that a user's loss gets. ``classes`` is None for a regressor."""

    def __init__(self, learner: Learner, classes: Any) -> None:
        self.learner, self.classes_ = learner, classes
        self._takes_signs = classes is not None and getattr(learner, "takes_signs", False)

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import Tags, TargetTags

        return Tags("regressor" if self.classes_ is None else "classifier", TargetTags(required=True))

    def fit(self, X: Any, y: Any) -> "AsEstimator":
        self.model_ = self.learner.fit(X, self._targets(y))
        return self

    def _targets(self, y: Any) -> Any:
        return np.where(y == self.classes_[-1], 1.0, -1.0) if self._takes_signs else y

    def predict(self, X: Any) -> Any:
        if self._takes_signs:
            return self.classes_[np.where(self.model_.scores(X) > 0, -1, 0)]
        if (answers := self.learner.predict(self.model_, X)) is None:
            raise ValueError(
                f"The learner {self.learner.display_name} must define predict(model, X) for this loss."
            )
        return answers

    def __getattr__(self, name: str) -> Any:
        """The optional parts of an estimator, and then whatever the learner's own model has."""
        if name.startswith("_") or name in ("learner", "model_"):
            raise AttributeError(name)
        if name == "decision_function" and self._takes_signs:
            return lambda X: self.model_.scores(X)
        if name == "predict_proba" and self._takes_signs and self.learner.prediction_range == 1:
            return lambda X: np.column_stack([1 - (last := self.learner.predictions(self.model_, X)), last])
        if name == "coef_" and (weights := self.learner.weights(self.model_)) is not None:
            return weights
        return getattr(self.model_, name)


def _of_own_model(function: Any, estimator: AsEstimator, X: Any, y: Any) -> Any:
    return function(estimator.model_, X, y)


@dataclass(frozen=True, kw_only=True)
class Rescored(Learner):
    """Without a constant to protect, the rows and targets need not lie within ``learner``'s bounds."""

    name: ClassVar[str] = "rescored"

    learner: Learner
    loss: Any = None
    loss_bound: float | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        object.__setattr__(self, "loss", checked_loss(self.loss))

    @property
    def kind(self) -> str:
        return self.learner.kind

    @property
    def display_name(self) -> str:
        return self.label or self.learner.display_name

    def resolve(self, population: Population, n: int) -> Learner:
        if not isinstance(population, Finite):
            raise requirements.misfit(
                self.kind, population, "a table of rows or a sampler, to take another loss"
            )
        return self._adapter(population, n).resolve(population, n)

    def resolve_sampled(self, population: Sampled, n: int) -> Learner:
        table = population.table(None, population.preview[1])
        return self._adapter(table, n).resolve_sampled(population, n)

    def _adapter(self, table: Finite, n: int) -> EstimatorAdapter:
        learner = self.learner.with_defaults(table, n)
        if type(learner).fit is Learner.fit:
            allowed = f"left out, or one of its own, for the learner {self.kind}, which fits no model"
            raise ArgumentError("loss", self.loss or self.loss_bound, allowed)
        classes = None
        if getattr(learner, "classifies", False):
            requirements.labels(self.kind, table)
            classes = requirements.classes(table)
            if getattr(learner, "takes_signs", False):
                requirements.signs(self.kind, table)
        loss = self.loss or learner.loss_name
        if callable(loss) and not is_known_class(type(learner).fit):
            given = loss if isinstance(loss, Loss) else Loss(loss, self.loss_bound or 1.0)
            if not given.takes_predictions:  # a user's function expects the model of that user's learner
                loss = replace(given, function=partial(_of_own_model, given.function))
        return EstimatorAdapter(
            class_=AsEstimator(learner, classes),
            loss=loss,
            loss_bound=self.loss_bound,
            margin=getattr(learner, "margin", 1.0),
            claimed_gamma=self.learner.claimed_gamma if self.claimed_gamma is None else self.claimed_gamma,
            change="replace" if learner.is_randomised else "remove",
        )
