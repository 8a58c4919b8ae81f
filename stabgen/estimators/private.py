"""Differentially private linear models: a stable learner's weights plus Gaussian noise."""

import warnings
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.exceptions import DataConversionWarning
from sklearn.utils.validation import check_is_fitted

from stabgen import privacy
from stabgen.core.population import project
from stabgen.estimators.base import forget_fit, seed_from
from stabgen.estimators.private_plan import TrainingPlan, covered_estimator
from stabgen.estimators.records import (
    Records,
    cell_array,
    check_columns,
    checked_shape,
    class_keys,
    finite_features,
    public_range,
    shape_of,
    silenced,
)
from stabgen.estimators.scored import class_probabilities
from stabgen.privacy.budget import check_release
from stabgen.validation import DELTA, POSITIVE, ArgumentError, Floats


class NotPrivateWarning(UserWarning):
    """A private estimator was given a seed, so its fit is a simulation that must not be published.

    Examples
    --------
    To make a seeded fit an error:

    >>> import warnings
    >>> with warnings.catch_warnings():
    ...     warnings.simplefilter("error", NotPrivateWarning)
    """


class PrivateEstimator(BaseEstimator):
    """Output perturbation. Only ``coef_`` depends on the rows."""

    _classifies: ClassVar[bool]
    # What tells stabgen's own seeding to leave it alone.
    _needs_secret_noise: ClassVar[bool] = True
    estimator: Any
    epsilon: float
    delta: float
    random_state: Any

    def _check_targets(self, learner: Any) -> None:
        """Check and record the public description of the targets."""
        raise NotImplementedError

    def _records(self, X: Any, y: Any) -> Records:
        raise NotImplementedError

    def fit(self, X: Any, y: Any, budget: privacy.Budget | None = None) -> Self:
        """Train on the protected rows. Every call spends epsilon and delta again.

        Parameters
        ----------
        X : array-like or data frame of shape (n, d)
            The features. The shape and the columns' names and types are public. A missing or unreadable
            value counts as 0, and a row longer than the feature bound is projected, all without notice.
        y : array-like of shape (n,)
            The labels or targets, whose bad values are mapped without notice too.
        budget : privacy.Budget, optional
            A budget for bounded neighbours. It is charged once the settings and shapes are checked and
            before any row is used, and it is not kept. A pipeline's ``fit`` takes it under the step's name,
            as in ``privateclassifier__budget``.

        Returns
        -------
        self
            The fitted estimator. After an error it is unfitted, whatever it was before.

        Raises
        ------
        BudgetExceeded
            If epsilon or delta does not fit in ``budget``.
        ValueError
            For a bad setting or shape, or an ``estimator`` that the proof does not cover.
        """
        forget_fit(self)
        try:
            self._fit(X, y, budget)
        except BaseException:
            forget_fit(self)
            raise
        return self

    def _fit(self, X: Any, y: Any, budget: privacy.Budget | None) -> None:
        epsilon, delta = POSITIVE.number("epsilon", self.epsilon), DELTA.number("delta", self.delta)
        estimator = covered_estimator(self.estimator, classifies=self._classifies)
        seed = None if self.random_state is None else seed_from(self.random_state)
        check_release(budget, seeded=seed is not None)
        n, features = checked_shape(X, y)
        check_columns(self, X, reset=True)
        plan = TrainingPlan.of(estimator, n=n, features=features, epsilon=epsilon, delta=delta)
        self._check_targets(plan.learner)
        noise: dict[str, Any] = {"epsilon": epsilon, "delta": delta, "sensitivity": plan.sensitivity}
        if seed is None:
            self.noise_scale_ = privacy.release.gaussian_sigma(**noise)
        else:
            self.noise_scale_ = privacy.gaussian_sigma(**noise)
            message = (
                f"This fit is NOT a private release. It simulates epsilon = {epsilon:g} from a seed, which "
                "anyone can replay. Leave random_state unset to train a model that may be published."
            )
            warnings.warn(message, NotPrivateWarning, stacklevel=3)
        if len(shape_of(y)) == 2:
            message = "A column-vector y was passed when a 1d array was expected. Its one column is used."
            warnings.warn(message, DataConversionWarning, stacklevel=3)
        if budget is not None:
            budget.spend(epsilon=epsilon, delta=delta, label=type(self).__name__)

        weights = plan.weights(self._records(X, y))
        if seed is None:
            noisy = privacy.release.gaussian(weights, **noise)
        else:
            noisy = privacy.gaussian(weights, **noise, rng=seed)
        self.coef_: Floats = noisy[None] if self._classifies else noisy
        self.is_private_, self.sensitivity_, self.n_samples_ = seed is None, plan.sensitivity, n
        self.cost_ = (
            privacy.Cost(epsilon=epsilon, delta=delta, neighbours="bounded") if seed is None else None
        )
        self.C_, self.feature_bound_ = plan.solver.C, plan.learner.kappa

    def _scores(self, X: Any) -> Floats:
        check_is_fitted(self, "coef_")
        check_columns(self, X, reset=False)
        with silenced():
            return np.asarray(project(finite_features(X), self.feature_bound_) @ self.coef_.ravel())

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        tags.non_deterministic = self.random_state is None
        return tags


class PrivateClassifier(ClassifierMixin, PrivateEstimator):
    """Train a two-class logistic regression with (epsilon, delta)-differential privacy.

    It minimises ||w||^2 / 2 + C sum_i ln(1 + exp(-y_i <w, x_i>)), and adds Gaussian noise to w. The fitted
    object is private when one row is replaced. There is no intercept, and rows should have a norm near the
    feature bound: `PublicEncoder` sees to both. A release needs the ``release`` extra.

    Parameters
    ----------
    estimator : StableLogisticRegression, optional
        An unfitted estimator that gives the feature bound, which is 1 by default, and the strength. If it
        sets neither ``C`` nor ``gamma``, C follows from epsilon, delta and the shape of X.
    epsilon : float, default 1
        The privacy loss of one fit, finite and above 0.
    delta : float, default 1e-6
        The additive slack of the guarantee, which should be well below 1 / n.
    classes : sequence of two labels
        The public labels, which are required. Any other label in ``y`` counts as the first.
    random_state : int, RandomState or None, default None
        Leave it unset for a release. A seed makes the fit a simulation, with a `NotPrivateWarning`.

    Attributes
    ----------
    coef_ : ndarray of shape (1, d)
        The noisy weights. No other attribute depends on the rows.
    classes_ : ndarray of shape (2,)
        The labels, sorted where they can be.
    is_private_ : bool
        False after a simulation.
    cost_ : privacy.Cost or None
        The guarantee, or None after a simulation.
    sensitivity_ : float
        The most that replacing a row moves the weights before noise, in the L2 norm.
    noise_scale_ : float
        The standard deviation of the noise on each weight.
    C_, feature_bound_ : float
        The inverse penalty, and the norm to which longer rows are projected.
    n_samples_, n_features_in_ : int
        The shape of X.
    feature_names_in_ : ndarray
        The names of the columns, if X had any.

    Notes
    -----
    The default C is the one at which the noise, of standard deviation sigma, costs as much loss as the
    penalty: s (sigma kappa)^2 = W^2 / (C n). Here s = 1/4 is the largest curvature of the loss, kappa the
    feature bound, and W = 2 sqrt(d) / kappa a guess at the length of good weights. The guess was set by
    trials on the diamonds and on synthetic tables, and affects accuracy only. The condition number is kept
    to about a million at most.

    Four of scikit-learn's estimator checks fail, since they ask for something that would reveal a row:
    ``classes_`` read off ``y``, and errors for a missing, a fractional and a third label.

    References
    ----------
    Chaudhuri, Monteleoni and Sarwate (2011), "Differentially private empirical risk minimization",
    introduce output perturbation. Our constants are derived in docs/private-training.md.

    Examples
    --------
    >>> X, y = [[1.0], [-1.0]] * 500, ["up", "down"] * 500
    >>> model = PrivateClassifier(epsilon=1, classes=["down", "up"]).fit(X, y)
    >>> model.predict([[0.8]]).tolist()
    ['up']
    >>> print(model.cost_)
    epsilon = 1, delta = 1e-06 (bounded neighbours)
    """

    _classifies = True

    def __init__(
        self,
        estimator: Any = None,
        *,
        epsilon: float = 1.0,
        delta: float = 1e-6,
        classes: Any = None,
        random_state: Any = None,
    ) -> None:
        self.estimator = estimator
        self.epsilon = epsilon
        self.delta = delta
        self.classes = classes
        self.random_state = random_state

    def _check_targets(self, learner: Any) -> None:
        if shape_of(self.classes) != (2,):
            hint = "Only binary classification is supported, and reading the labels off y would reveal rows."
            raise ArgumentError("classes", self.classes, "a list of the two public labels", hint)
        class_keys(self.classes, classifies=True)
        given = cell_array(self.classes)
        labels = np.array(given.tolist())
        # NumPy would turn a number that stands beside a word into text.
        self.classes_ = (
            np.sort(labels) if labels.dtype != object and (labels == given).all() else given.copy()
        )

    def _records(self, X: Any, y: Any) -> Records:
        given = class_keys(self.classes, classifies=True)
        records = Records.of(X, y, classes=given)
        assert records.signs is not None
        is_in_order = given == class_keys(self.classes_, classifies=True)
        return records if is_in_order else Records(records.X, signs=-records.signs)

    def decision_function(self, X: Any) -> Floats:
        """Compute the score of each row.

        Parameters
        ----------
        X : array-like of shape (rows, features)
            The rows. Bad values are mapped as in `fit`.

        Returns
        -------
        ndarray of shape (rows,)
            A positive score means ``classes_[1]``.
        """
        return self._scores(X)

    def predict(self, X: Any) -> NDArray[Any]:
        """Predict the class of each row.

        Parameters
        ----------
        X : array-like of shape (rows, features)
            The rows. Bad values are mapped as in `fit`.

        Returns
        -------
        ndarray of shape (rows,)
            One of ``classes_`` for each row.
        """
        positive = self._scores(X) > 0
        return np.asarray(self.classes_[positive.astype(int)])

    def predict_proba(self, X: Any) -> Floats:
        """Estimate the probability of each class.

        Parameters
        ----------
        X : array-like of shape (rows, features)
            The rows. Bad values are mapped as in `fit`.

        Returns
        -------
        ndarray of shape (rows, 2)
            The columns are in the order of ``classes_``.
        """
        return class_probabilities(self._scores(X))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        return tags


class PrivateRegressor(RegressorMixin, PrivateEstimator):
    """Train a linear regression with (epsilon, delta)-differential privacy.

    It minimises the objective of ``estimator``, and adds Gaussian noise to the weights. The fitted object is
    private when one row is replaced. There is no intercept, and rows should have a norm near the feature
    bound: `PublicEncoder` sees to both. A release needs the ``release`` extra.

    Parameters
    ----------
    estimator : StableHuberRegressor or StableRidge, optional
        An unfitted estimator that gives the loss, the bounds and the strength. If it sets none of ``C``,
        ``alpha`` and ``gamma``, the strength follows from epsilon, delta and the shape of X. The default is
        Huber regression, whose weights need less noise than ridge's.
    epsilon : float, default 1
        The privacy loss of one fit, finite and above 0.
    delta : float, default 1e-6
        The additive slack of the guarantee, which should be well below 1 / n.
    target_range : (float, float)
        The public range of the target, which is required, and is mapped onto the estimator's
        ±``target_bound`` for training. Targets and predictions are clipped to the range, and a missing target
        counts as 0 before that.
    random_state : int, RandomState or None, default None
        Leave it unset for a release. A seed makes the fit a simulation, with a `NotPrivateWarning`.

    Attributes
    ----------
    coef_ : ndarray of shape (d,)
        The noisy weights, for the mapped target. No other attribute depends on the rows.
    target_range_ : (float, float)
        The range of the predictions.
    target_bound_ : float
        The score that stands for the upper end of that range.
    is_private_, cost_, sensitivity_, noise_scale_, C_, feature_bound_
        As in `PrivateClassifier`. For ridge, C is 1 / (2 alpha).
    n_samples_, n_features_in_, feature_names_in_
        As in `PrivateClassifier`.

    Notes
    -----
    The default strength is found as in `PrivateClassifier`, with s = 1 for Huber's loss and 2 for ridge, and
    W = 0.3 B sqrt(d) / kappa for the target bound B.

    One of scikit-learn's estimator checks fails, since an error for a missing target would reveal a row.

    References
    ----------
    Chaudhuri, Monteleoni and Sarwate (2011), "Differentially private empirical risk minimization",
    introduce output perturbation. Our constants are derived in docs/private-training.md.

    Examples
    --------
    >>> X, y = [[1.0], [-1.0]] * 5000, [70.0, 30.0] * 5000
    >>> model = PrivateRegressor(epsilon=4, target_range=(0, 100)).fit(X, y)
    >>> model.predict([[1.0]]).round(-1).tolist()
    [70.0]
    """

    _classifies = False

    def __init__(
        self,
        estimator: Any = None,
        *,
        epsilon: float = 1.0,
        delta: float = 1e-6,
        target_range: tuple[float, float] | None = None,
        random_state: Any = None,
    ) -> None:
        self.estimator = estimator
        self.epsilon = epsilon
        self.delta = delta
        self.target_range = target_range
        self.random_state = random_state

    def _check_targets(self, learner: Any) -> None:
        self.target_bound_ = learner.target_bound
        self.target_range_ = public_range("target_range", self.target_range)

    def _records(self, X: Any, y: Any) -> Records:
        records, (low, high) = Records.of(X, y, classes=None), self.target_range_
        assert records.targets is not None
        with silenced():
            shares = (records.targets.clip(low, high) - low) / (high - low)
            return Records(records.X, (2 * shares - 1) * self.target_bound_)

    def predict(self, X: Any) -> Floats:
        """Predict the target of each row.

        Parameters
        ----------
        X : array-like of shape (rows, features)
            The rows. Bad values are mapped as in `fit`.

        Returns
        -------
        ndarray of shape (rows,)
            Values within ``target_range_``.
        """
        shares = (self._scores(X) / self.target_bound_ + 1) / 2
        low, high = self.target_range_
        return np.asarray((low + shares * (high - low)).clip(low, high))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        # Targets are clipped to a public range.
        tags.regressor_tags.poor_score = True
        return tags
