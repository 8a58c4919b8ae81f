"""The classifier and the regressor that linear and kernel estimators are built on."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import ClassifierMixin, RegressorMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from stabgen.estimators.base import (
    StableEstimator,
    clipped_targets,
    clipping_assumption,
    observed_classes,
    seed_from,
    stated_bounds,
    warn_if_many_exceed,
)
from stabgen.learners.base import default_gamma
from stabgen.learners.kernels import Kernelised
from stabgen.learners.linear import LinearModel
from stabgen.learners.losses import miss_probability
from stabgen.learners.scored import Penalised
from stabgen.learners.trainable import Trainable
from stabgen.validation import ArgumentError, Floats, one_of


def strength(n: int, gamma: Any, **penalty: Any) -> dict[str, Any]:
    """The settings of a penalty, with the default gamma where the user gave none."""
    if isinstance(gamma, str):
        raise ArgumentError("gamma", gamma, "a target stability", "A kernel's width is called bandwidth.")
    if gamma is None and all(value is None for value in penalty.values()):
        gamma = default_gamma(n)
    return {"gamma": gamma, **penalty}


def linear_or_kernel(
    estimator: Any, linear: type[Penalised], kernelised: type[Kernelised], settings: Mapping[str, Any]
) -> Penalised:
    """The learner for an estimator's ``kernel``."""
    if one_of("kernel", estimator.kernel, ("linear", "rbf")) == "linear":
        if estimator.random_features is not None:
            raise ArgumentError("random_features", estimator.random_features, 'None unless kernel="rbf"')
        return linear(**settings, **stated_bounds(estimator))
    return kernelised(
        bandwidth=estimator.bandwidth,
        random_features=estimator.random_features,
        max_kernel_rows=estimator.max_kernel_rows,
        seed=0 if estimator.random_features is None else seed_from(estimator.random_state),
        **settings,
        **{name: bound for name, bound in stated_bounds(estimator).items() if name != "feature_bound"},
    )


def class_probabilities(scores: Floats) -> Floats:
    """A column for each of two classes, from the log-odds of the second."""
    return miss_probability(np.column_stack([scores, -scores]))


class ScoredEstimator(StableEstimator):
    """A model with a real-valued score and no intercept."""

    @property
    def coef_(self) -> Floats:
        """A linear model's weights, in scikit-learn's shape. Read-only, as the certificate is about them."""
        if not isinstance(self.model_, LinearModel):
            raise AttributeError("coef_ exists only for a linear model.")
        weights = self.model_.weights[None] if self.learner_.classifies else self.model_.weights.view()
        weights.flags.writeable = False
        return weights

    @staticmethod
    def _within_bounds(X: Floats, learner: Trainable) -> Floats:
        with np.errstate(over="ignore"):
            warn_if_many_exceed(np.linalg.norm(X, axis=1), learner.row_bound, "feature_bound", "rows")
        return learner.bounded(X)

    def _scores(self, X: Any) -> Floats:
        check_is_fitted(self, "model_")
        X = validate_data(self, X, dtype=np.float64, reset=False)
        X = X if "feature_bound" in self._reach else self._within_bounds(X, self.learner_)
        scores: Floats = self.model_.scores(X)
        return scores

    def _own_assumptions(self) -> list[str]:
        learner = self.learner_
        rows = learner.row_assumptions()
        if learner.classifies:
            return [*rows, "The two class labels were known beforehand."]
        return [*rows, clipping_assumption(learner.target_bound)]


class ScoredClassifier(ClassifierMixin, ScoredEstimator):
    """Two classes, of which the larger label is the positive one."""

    def _training_data(self, X: Any, y: Any, *, reset: bool) -> tuple[Floats, Floats]:
        X, y = validate_data(self, X, y, dtype=np.float64, reset=reset)
        if reset:
            classes = observed_classes(y)
            if len(classes) > 2:
                raise ValueError(
                    f"Only binary classification is supported. y has {len(classes):,} classes: "
                    "use SubbaggingClassifier, or one class against the rest."
                )
            self.classes_ = classes
        elif not (known := np.isin(y, self.classes_)).all():
            raise ArgumentError("y", y[~known][0], f"one of the classes {self.classes_.tolist()}")
        learner = self._bounding_learner(len(y), reset=reset)
        return self._within_bounds(X, learner), np.where(y == self.classes_[1], 1.0, -1.0)

    def decision_function(self, X: Any) -> Floats:
        """Score each row.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The rows.

        Returns
        -------
        ndarray of shape (n_samples,)
            A positive score stands for ``classes_[1]``.
        """
        return self._scores(X)

    def predict(self, X: Any) -> NDArray[Any]:
        """Predict the class of each row.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The rows.

        Returns
        -------
        ndarray of shape (n_samples,)
            Labels from ``classes_``.
        """
        positive = self._scores(X) > 0
        return np.asarray(self.classes_[positive.astype(int)])

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        return tags


class LogisticClassifier(ScoredClassifier):
    """A classifier whose score is a log-odds."""

    def predict_proba(self, X: Any) -> Floats:
        """Estimate the probability of each class.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The rows.

        Returns
        -------
        ndarray of shape (n_samples, 2)
            The columns are in the order of ``classes_``.
        """
        return class_probabilities(self._scores(X))


class ScoredRegressor(RegressorMixin, ScoredEstimator):
    """Targets and predictions are both clipped to ±``target_bound``, if it is stated."""

    def _training_data(self, X: Any, y: Any, *, reset: bool) -> tuple[Floats, Floats]:
        X, y = validate_data(self, X, y, dtype=np.float64, y_numeric=True, reset=reset)
        if reset:
            self._read_reach(y, X)
        learner = self._bounding_learner(len(y), reset=reset)
        return self._within_bounds(X, learner), clipped_targets(y, learner.target_bound)

    def predict(self, X: Any) -> Floats:
        """Predict the target of each row, as the certificate covers it.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The rows.

        Returns
        -------
        ndarray of shape (n_samples,)
            The scores, clipped to ±``target_bound`` wherever the fit has a certificate.
        """
        scores, bound = self._scores(X), np.inf if self._reach else self.learner_.target_bound
        return scores.clip(-bound, bound)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        # By default the penalty is set for a useful certificate.
        tags.regressor_tags.poor_score = True
        return tags
