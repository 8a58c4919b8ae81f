"""What all stable estimators share: a learner underneath, its stability and its certificate."""

import warnings
from abc import ABC, abstractmethod
from collections.abc import Mapping
from numbers import Integral
from types import MappingProxyType
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, clone
from sklearn.utils import check_random_state
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted

from stabgen.estimators.certificates import stability_certificate
from stabgen.guarantees import Certificate, Stability
from stabgen.learners.trainable import Trainable
from stabgen.validation import COUNT, ArgumentError, Floats

_MUCH_OF_THE_DATA = 0.1
_ROUNDING = 1e-6
_BOUNDS = ("feature_bound", "target_bound")


class OutOfBoundsWarning(UserWarning):
    """More than a tenth of the rows or targets were projected into an estimator's bounds.

    Examples
    --------
    To make such a fit an error:

    >>> import warnings
    >>> with warnings.catch_warnings():
    ...     warnings.simplefilter("error", OutOfBoundsWarning)
    """


def warn_if_many_exceed(sizes: Floats, bound: float, setting: str, what: str) -> None:
    if np.mean(sizes > bound * (1 + _ROUNDING)) > _MUCH_OF_THE_DATA:
        warnings.warn(
            f"More than {_MUCH_OF_THE_DATA:.0%} of the {what} exceed {setting}={bound:g} and were projected "
            f"onto it. The certificate still holds, but the model may fit badly. Scale them by ranges that "
            f"were known beforehand, or raise {setting}.",
            OutOfBoundsWarning,
            stacklevel=4,
        )


def stated_bounds(estimator: Any) -> dict[str, Any]:
    """The bounds that the user gave. A learner takes any other to be 1."""
    bounds = {name: getattr(estimator, name, None) for name in _BOUNDS}
    return {name: bound for name, bound in bounds.items() if bound is not None}


def clipped_targets(y: Any, bound: float) -> Floats:
    targets = np.asarray(y, dtype=np.float64)
    warn_if_many_exceed(np.abs(targets), bound, "target_bound", "targets")
    return targets.clip(-bound, bound)


def clipping_assumption(bound: float) -> str:
    return f"The loss is measured against the target clipped to ±{bound:g}."


def observed_classes(y: NDArray[Any]) -> NDArray[Any]:
    check_classification_targets(y)
    classes = np.unique(y)
    if len(classes) < 2:
        raise ValueError(f"y must hold at least two classes; got one class, {classes.tolist()[0]!r}.")
    return classes


def seed_from(random_state: Any) -> int:
    """An integer is its own seed, so that a config with that ``seed`` is the same learner."""
    if isinstance(random_state, Integral):
        return int(random_state)
    if isinstance(random_state, np.random.Generator):
        return int(random_state.integers(2**31))
    return int(check_random_state(random_state).randint(2**31 - 1))


def forget_fit(estimator: Any) -> None:
    for name in [name for name in vars(estimator) if name.endswith("_") or name == "_reach"]:
        delattr(estimator, name)


class StableEstimator(BaseEstimator, ABC):
    """A learner as a scikit-learn estimator. A class that sets ``_has_proof`` fits exactly as it does."""

    learner_: Trainable
    # The bounds that were read off the training rows, because nobody stated any. No proof allows that.
    _reach: Mapping[str, float] = MappingProxyType({})

    @abstractmethod
    def _learner(self, n: int) -> Trainable:
        """The learner that this estimator's parameters describe."""

    @abstractmethod
    def _training_data(self, X: Any, y: Any, *, reset: bool) -> tuple[Any, Any]:
        """Validated rows and targets, within the learner's bounds."""

    @abstractmethod
    def _own_assumptions(self) -> list[str]: ...

    def _bounding_learner(self, n: int, *, reset: bool) -> Trainable:
        """A fitted model keeps its bounds, whatever ``set_params`` has done since."""
        return self._reaching()._learner(n) if reset else self.learner_

    def _reaching(self) -> Self:
        return clone(self).set_params(**self._reach) if self._reach else self

    def _read_reach(self, y: Any, X: Floats | None = None) -> None:
        """Let targets beyond 1 be as they are, and their rows too, unless a bound was stated for them."""
        stated, largest = stated_bounds(self), float(np.abs(np.asarray(y, dtype=np.float64)).max())
        if getattr(self, "target_bound", 1) is None and largest > 1 + _ROUNDING:
            self._reach = {"target_bound": largest}
            if X is not None and "feature_bound" not in stated:
                self._reach["feature_bound"] = float(np.hypot.reduce(X, axis=1, initial=0).max()) or 1.0

    def _proved_stability(self) -> Stability:
        check_is_fitted(self, "model_")
        if self.stability_ is None:
            raise ValueError(
                f"The targets reach {self._reach['target_bound']:g}, and a certificate needs a limit on them "
                "that you knew beforehand. Give it as target_bound, and the rows' as feature_bound if the "
                "estimator has one, and fit again."
            )
        return self.stability_

    def learner_at(self, n: int) -> Trainable:
        """The learner underneath, with the C, step or bags that it has on ``n`` rows."""
        n = COUNT.integer("n", n)
        learner = self._learner(n)
        if learner.loss == "zero_one":
            allowed = "a Lipschitz loss, since the error rate itself is not stable"
            raise ArgumentError("loss", learner.loss, allowed, "ramp is an upper bound on it.")
        return learner.pinned(n)

    def pinned_params(self, n: int) -> dict[str, Any]:
        """Parameters that keep, on any rows, the strength and the bounds that `stability_at` is about."""
        bounds = {name: 1.0 for name in _BOUNDS if getattr(self, name, 1) is None}
        return {**self.learner_at(n).pinned_settings(), "gamma": None, **bounds}

    def stability_at(self, n: int) -> Stability:
        """Return the proved stability constants, which need no data.

        Parameters
        ----------
        n : int
            The number of training rows.

        Returns
        -------
        Stability
            The constants for the certified loss.
        """
        return self.learner_at(n).stability(n)

    def fit(self, X: Any, y: Any) -> Self:
        """Train, and record what the certificate needs. A fit that fails leaves the estimator unfitted.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The rows.
        y : array-like of shape (n_samples,)
            Their labels or targets.

        Returns
        -------
        self
            The fitted estimator.

        Warns
        -----
        OutOfBoundsWarning
            If more than a tenth of the rows or targets had to be projected into the bounds.
        """
        forget_fit(self)
        try:
            X, y = self._training_data(X, y, reset=True)
            learner = self._reaching().learner_at(len(y))
            self.model_, self.learner_, self.n_samples_ = learner.fit(X, y), learner, len(y)
            self.stability_ = None if self._reach else learner.stability(len(y))
            self._measure(X, y)
        except BaseException:
            # Keeping the earlier fit would not do: in a pipeline, the steps before it have been refitted.
            forget_fit(self)
            raise
        return self

    def _measure(self, X: Any, y: Any) -> None:
        self.empirical_risk_ = float(self.learner_.losses(self.model_, X, y).mean())

    def training_rows(self, X: Any, y: Any) -> tuple[Any, Any]:
        """Rows and targets as `fit` would hand them to the learner."""
        rows: tuple[Any, Any] = clone(self)._training_data(X, y, reset=True)
        return rows

    def bounded_rows(self, X: Any, y: Any) -> tuple[Any, Any]:
        """Rows and targets as the fitted learner sees them."""
        check_is_fitted(self, "model_")
        return self._training_data(X, y, reset=False)

    def row_losses(self, X: Any, y: Any) -> Floats:
        """Return the loss that ``stability_`` is about, on each row.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The rows.
        y : array-like of shape (n_samples,)
            Their labels or targets.

        Returns
        -------
        ndarray of shape (n_samples,)
            Losses from 0 to 1.
        """
        rows = self.bounded_rows(X, y)
        losses: Floats = self.learner_.losses(self.model_, *rows)
        return losses

    def certificate(self, delta: float = 0.05, *, settings_tried: int = 1) -> Certificate:
        """Prove an upper bound on the expected loss on a new row, from stability.

        Parameters
        ----------
        delta : float, default 0.05
            The probability, over the training rows, that the bound may fail.
        settings_tried : int, default 1
            How many settings, fixed in advance, this one was chosen from. They share ``delta``.

        Returns
        -------
        Certificate
            The bound, with its assumptions.

        Raises
        ------
        ValueError
            If a regressor was fitted to targets beyond 1, and has no ``target_bound``.
        """
        stability = self._proved_stability()
        return stability_certificate(
            empirical_risk=self.empirical_risk_,
            n=self.n_samples_,
            stability=stability,
            delta=delta,
            solver_error=self.model_.solver_error,
            settings_tried=settings_tried,
            assumptions=self._assumptions(settings_tried),
        )

    def _assumptions(self, settings_tried: int) -> list[str]:
        settings = COUNT.integer("settings_tried", settings_tried)
        return [
            "The training rows and the new row are independent draws from one distribution.",
            "The settings were fixed before these rows were seen."
            if settings == 1
            else f"The settings are one of {settings:,} that were fixed before these rows were seen.",
            "Steps fitted earlier in a pipeline on the same rows, such as a scaler, are not covered.",
            *self._own_assumptions(),
        ]
