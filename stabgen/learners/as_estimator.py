"""A learner as an estimator, so that a loss for which nothing is proved can score it."""

from typing import Any

import numpy as np

from stabgen.core.learner import Learner


class AsEstimator:
    """A ``learner`` as the fitted ``model`` that a user's function gets. A regressor has no ``classes``."""

    def __init__(self, learner: Learner, classes: Any) -> None:
        self.learner: Any = learner
        self.classes_ = classes
        self._takes_signs = classes is not None and getattr(learner, "takes_signs", False)

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import Tags, TargetTags

        return Tags("regressor" if self.classes_ is None else "classifier", TargetTags(required=True))

    def __sklearn_clone__(self) -> "AsEstimator":
        return AsEstimator(self.learner, self.classes_)

    def fit(self, X: Any, y: Any) -> "AsEstimator":
        self.model_ = self.learner.fit(X, self._targets(y))
        return self

    def _targets(self, y: Any) -> Any:
        return np.where(y == self.classes_[-1], 1.0, -1.0) if self._takes_signs else y

    def predict(self, X: Any) -> Any:
        if self._takes_signs:
            return self.classes_[np.where(self.model_.scores(X) > 0, -1, 0)]
        if (answers := self.learner.predict(self.model_, X)) is None:
            raise ValueError(f"The learner {self.learner.name} must define predict(model, X) for this loss.")
        return answers

    def __getattr__(self, name: str) -> Any:
        """The optional parts of an estimator, and then whatever the learner's own model has."""
        if name.startswith("_") or name in ("learner", "model_"):
            raise AttributeError(name)
        if name == "decision_function" and self._takes_signs:
            return lambda X: self.model_.scores(X)
        if name == "predict_proba" and self._takes_signs and self.learner.prediction_range == 1:
            return lambda X: np.column_stack([1 - (last := self.learner.predictions(self.model_, X)), last])
        if name in ("coef_", "weights") and (weights := self.learner.weights(self.model_)) is not None:
            return weights
        return getattr(self.model_, name)


def of_own_model(function: Any, estimator: AsEstimator, X: Any, y: Any) -> Any:
    """A user's function expects the model of that user's learner."""
    return function(estimator.model_, X, y)
