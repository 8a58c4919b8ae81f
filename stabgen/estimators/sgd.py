"""Estimators trained by stochastic gradient descent."""

from typing import Any

from stabgen.estimators.base import seed_from
from stabgen.estimators.scored import LogisticClassifier, ScoredRegressor
from stabgen.learners.descent import SGD


def _sgd(estimator: Any, objective: str) -> SGD:
    settings = {name: value for name, value in estimator.get_params().items() if value is not None}
    return SGD(objective=objective, seed=seed_from(settings.pop("random_state", None)), **settings)


class StableSGDClassifier(LogisticClassifier):
    """Fit a logistic regression by stochastic gradient descent, with a proved stability.

    It steps ``w += step_size y_i sigmoid(-y_i <w, x_i>) x_i`` from w = 0, for a fixed number of epochs. That
    is ``SGDClassifier(loss="log_loss", penalty=None, learning_rate="constant", eta0=step_size,
    max_iter=epochs, tol=None, fit_intercept=False)``. Its replace-one stability holds for every seed.

    Parameters
    ----------
    step_size : float, optional
        The step, at most 8 / feature_bound^2.
    gamma : float, optional
        A target for beta / 2, from which the step follows. With neither, the target is 0.5 / sqrt(n).
    epochs : int, default 5
        The number of passes over the rows.
    radius : float, optional
        Project the weights onto the ball of this radius after each step.
    shuffle : bool, default True
        Visit the rows in a new order in each epoch.
    loss : {"ramp", "symmetric_ramp", "brier"}, default "ramp"
        The loss that is certified. The ramp loss is an upper bound on the error rate.
    margin : float, default 1
        The width of a ramp.
    feature_bound : float, default 1
        The largest norm of a row, known beforehand. Longer rows are projected.
    random_state : int, RandomState or None, default 0
        The seed of the orders. Do not choose it by its result.

    Attributes
    ----------
    coef_ : ndarray of shape (1, n_features)
        The weights, which are read-only.
    classes_ : ndarray of shape (2,)
        The sorted labels. The second is the positive one.
    stability_ : Stability
        The proved constants on as many rows as it was fitted to.
    empirical_risk_ : float
        The mean of the certified loss on the training rows.
    n_samples_, n_features_in_ : int
        The numbers of training rows and of features.
    feature_names_in_ : ndarray
        The column names, if ``X`` had any.

    References
    ----------
    Hardt, Recht and Singer (2016), "Train faster, generalize better", give the argument that convex steps
    never push two runs apart. docs/learners.md derives the constant for every seed.

    Examples
    --------
    >>> X, y = [[1.0], [-1.0]] * 500, ["up", "down"] * 500
    >>> model = StableSGDClassifier(step_size=0.001, epochs=2).fit(X, y)
    >>> model.stability_.beta, model.predict([[0.3]]).tolist()
    (0.004, ['up'])
    """

    _has_proof = True

    def __init__(
        self,
        *,
        step_size: float | None = None,
        gamma: float | None = None,
        epochs: int = 5,
        radius: float | None = None,
        shuffle: bool = True,
        loss: str = "ramp",
        margin: float = 1.0,
        feature_bound: float = 1.0,
        random_state: Any = 0,
    ) -> None:
        self.step_size = step_size
        self.gamma = gamma
        self.epochs = epochs
        self.radius = radius
        self.shuffle = shuffle
        self.loss = loss
        self.margin = margin
        self.feature_bound = feature_bound
        self.random_state = random_state

    def _learner(self, n: int) -> SGD:
        return _sgd(self, "logistic")


class StableSGDRegressor(ScoredRegressor):
    """Fit a Huber regression by stochastic gradient descent, with a proved stability.

    It steps ``w += step_size clip(y_i - <w, x_i>, ±threshold) x_i`` from w = 0, for a fixed number of
    epochs. That is ``SGDRegressor(loss="huber", epsilon=threshold)``, set up as in `StableSGDClassifier`.

    Parameters
    ----------
    step_size : float, optional
        The step, at most 2 / feature_bound^2.
    gamma : float, optional
        A target for beta / 2, from which the step follows. With neither, the target is 0.5 / sqrt(n).
    epochs : int, default 5
        The number of passes over the rows.
    threshold : float, default 0.1
        The size of a residual beyond which the training loss is linear.
    radius : float, optional
        Project the weights onto the ball of this radius after each step.
    shuffle : bool, default True
        Visit the rows in a new order in each epoch.
    loss : {"squared", "absolute"}, default "absolute"
        The loss that is certified, scaled to [0, 1].
    feature_bound : float, optional
        The largest norm of a row, known beforehand. Longer rows are projected. Without it, the bound is 1,
        or there is none if the fit has no certificate.
    target_bound : float, optional
        The largest size of a target, known beforehand. Targets and predictions are clipped to it. Without
        it, targets within ±1 have the bound 1, and larger ones are fitted as they are, with no certificate.
    random_state : int, RandomState or None, default 0
        The seed of the orders. Do not choose it by its result.

    Attributes
    ----------
    coef_ : ndarray of shape (n_features,)
        The weights, which are read-only.
    stability_ : Stability or None
        The proved constants on as many rows as it was fitted to, or None if the fit has no certificate.
    empirical_risk_ : float
        The mean of the certified loss on the training rows.
    n_samples_, n_features_in_ : int
        The numbers of training rows and of features.
    feature_names_in_ : ndarray
        The column names, if ``X`` had any.

    References
    ----------
    Hardt, Recht and Singer (2016), "Train faster, generalize better", give the argument that convex steps
    never push two runs apart. docs/learners.md derives the constant for every seed.

    Examples
    --------
    >>> X, y = [[1.0], [-1.0]] * 500, [0.5, -0.5] * 500
    >>> StableSGDRegressor(step_size=0.001, epochs=2).fit(X, y).coef_.round(6).tolist()
    [0.2]
    """

    _has_proof = True

    def __init__(
        self,
        *,
        step_size: float | None = None,
        gamma: float | None = None,
        epochs: int = 5,
        threshold: float = 0.1,
        radius: float | None = None,
        shuffle: bool = True,
        loss: str = "absolute",
        feature_bound: float | None = None,
        target_bound: float | None = None,
        random_state: Any = 0,
    ) -> None:
        self.step_size = step_size
        self.gamma = gamma
        self.epochs = epochs
        self.threshold = threshold
        self.radius = radius
        self.shuffle = shuffle
        self.loss = loss
        self.feature_bound = feature_bound
        self.target_bound = target_bound
        self.random_state = random_state

    def _learner(self, n: int) -> SGD:
        return _sgd(self, "huber")
