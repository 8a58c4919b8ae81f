"""Penalised regressors."""

from typing import Any

from stabgen.estimators.base import stated_bounds
from stabgen.estimators.scored import ScoredRegressor, linear_or_kernel, strength
from stabgen.learners.huber import Huber
from stabgen.learners.kernel_ridge import KernelRidge
from stabgen.learners.ridge import Ridge
from stabgen.learners.scored import Penalised


class StableRidge(ScoredRegressor):
    """Fit a ridge regression whose stability is proved.

    It minimises ``sum_i (y_i - <w, x_i>)^2 + alpha ||w||^2``. That is ``Ridge(alpha, fit_intercept=False)``
    on rows projected to ``feature_bound``.

    Parameters
    ----------
    alpha : float, optional
        The strength of the penalty.
    gamma : float, optional
        A target stability, from which ``alpha`` follows. It is never a kernel's width. With neither, the
        target is 0.5 / sqrt(n).
    loss : {"squared", "absolute"}, default "squared"
        The loss that is certified, scaled to [0, 1].
    feature_bound : float, optional
        The largest norm of a row, known beforehand. Longer rows are projected. Without it, the bound is 1,
        or there is none if the fit has no certificate.
    target_bound : float, optional
        The largest size of a target, known beforehand. Targets and predictions are clipped to it. Without
        it, targets within ±1 have the bound 1, and larger ones are fitted as they are, with no certificate.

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
    Bousquet and Elisseeff (2002), "Stability and generalization", Theorem 22, bound the stability of
    penalised learners. docs/learners.md derives the constant that is used here.

    Examples
    --------
    >>> X, y = [[1.0], [-1.0]] * 500, [0.5, -0.5] * 500
    >>> StableRidge(alpha=1000).fit(X, y).coef_.round(6).tolist()
    [0.25]
    """

    _has_proof = True

    def __init__(
        self,
        alpha: float | None = None,
        *,
        gamma: float | None = None,
        loss: str = "squared",
        feature_bound: float | None = None,
        target_bound: float | None = None,
    ) -> None:
        self.alpha = alpha
        self.gamma = gamma
        self.loss = loss
        self.feature_bound = feature_bound
        self.target_bound = target_bound

    def _learner(self, n: int) -> Ridge:
        return Ridge(
            loss=self.loss,
            **stated_bounds(self),
            **strength(n, self.gamma, alpha=self.alpha),
        )


class StableKernelRidge(ScoredRegressor):
    """Fit a kernel ridge regression whose stability is proved.

    It minimises ``sum_i (y_i - f(x_i))^2 + alpha ||f||^2``. That is
    ``KernelRidge(alpha, kernel="rbf", gamma=1 / (2 * bandwidth**2))``.

    Parameters
    ----------
    alpha : float, optional
        The strength of the penalty.
    gamma : float, optional
        A target stability, from which ``alpha`` follows. It is never a kernel's width. With neither, the
        target is 0.5 / sqrt(n).
    kernel : {"linear", "rbf"}, default "rbf"
        "rbf" is ``exp(-||x - z||^2 / (2 bandwidth^2))``, and needs no ``feature_bound``.
    bandwidth : float, default 1
        The kernel's width, known beforehand. scikit-learn's gamma is 1 / (2 bandwidth^2).
    random_features : int, optional
        Replace the kernel by this many Fourier features.
    max_kernel_rows : int, default 10000
        More rows than this are refused, unless ``random_features`` is set.
    loss : {"squared", "absolute"}, default "squared"
        The loss that is certified, scaled to [0, 1].
    feature_bound : float, optional
        The largest norm of a row, known beforehand. Longer rows are projected. Without it, the bound is 1,
        or there is none if the fit has no certificate.
    target_bound : float, optional
        The largest size of a target, known beforehand. Targets and predictions are clipped to it. Without
        it, targets within ±1 have the bound 1, and larger ones are fitted as they are, with no certificate.
    random_state : int, RandomState or None, default 0
        The seed of the random features. Do not choose it by its result.

    Attributes
    ----------
    coef_ : ndarray of shape (n_features,)
        The weights, which are read-only. Only the linear kernel has them.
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
    Bousquet and Elisseeff (2002), "Stability and generalization", Theorem 22, bound the stability of
    penalised learners. docs/learners.md derives the constant that is used here.

    Examples
    --------
    >>> X, y = [[1.0], [-1.0]] * 50, [0.5, -0.5] * 50
    >>> StableKernelRidge(alpha=50, bandwidth=0.1).fit(X, y).predict([[1.0]]).round(6).tolist()
    [0.25]
    """

    _has_proof = True

    def __init__(
        self,
        alpha: float | None = None,
        *,
        gamma: float | None = None,
        kernel: str = "rbf",
        bandwidth: float = 1.0,
        random_features: int | None = None,
        max_kernel_rows: int = 10_000,
        loss: str = "squared",
        feature_bound: float | None = None,
        target_bound: float | None = None,
        random_state: Any = 0,
    ) -> None:
        self.alpha = alpha
        self.gamma = gamma
        self.kernel = kernel
        self.bandwidth = bandwidth
        self.random_features = random_features
        self.max_kernel_rows = max_kernel_rows
        self.loss = loss
        self.feature_bound = feature_bound
        self.target_bound = target_bound
        self.random_state = random_state

    def _learner(self, n: int) -> Penalised:
        penalty = strength(n, self.gamma, alpha=self.alpha)
        settings = {"loss": self.loss, **penalty}
        return linear_or_kernel(self, Ridge, KernelRidge, settings)


class StableHuberRegressor(ScoredRegressor):
    """Fit a linear regression with Huber's loss, whose stability is proved.

    It minimises ``||w||^2 / 2 + C sum_i h(y_i - <w, x_i>)``, where h(r) is r^2 / 2 for residuals up to
    ``threshold``, and linear with that slope beyond. Unlike ridge, its gamma does not grow with n / alpha.
    scikit-learn's ``HuberRegressor`` also fits a scale, so it is another learner.

    Parameters
    ----------
    C : float, optional
        The inverse strength of the penalty.
    gamma : float, optional
        A target stability, from which ``C`` follows. It is never a kernel's width. With neither, the target
        is 0.5 / sqrt(n).
    threshold : float, default 0.1
        The size of a residual beyond which the training loss is linear.
    loss : {"squared", "absolute"}, default "absolute"
        The loss that is certified, scaled to [0, 1].
    feature_bound : float, optional
        The largest norm of a row, known beforehand. Longer rows are projected. Without it, the bound is 1,
        or there is none if the fit has no certificate.
    target_bound : float, optional
        The largest size of a target, known beforehand. Targets and predictions are clipped to it. Without
        it, targets within ±1 have the bound 1, and larger ones are fitted as they are, with no certificate.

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
    Bousquet and Elisseeff (2002), "Stability and generalization", Theorem 22, bound the stability of
    penalised learners. docs/learners.md derives the constant that is used here.

    Examples
    --------
    >>> X, y = [[1.0], [-1.0]] * 500, [0.5, -0.5] * 500
    >>> StableHuberRegressor(C=0.002).fit(X, y).coef_.round(6).tolist()
    [0.2]
    """

    _has_proof = True

    def __init__(
        self,
        *,
        C: float | None = None,
        gamma: float | None = None,
        threshold: float = 0.1,
        loss: str = "absolute",
        feature_bound: float | None = None,
        target_bound: float | None = None,
    ) -> None:
        self.C = C
        self.gamma = gamma
        self.threshold = threshold
        self.loss = loss
        self.feature_bound = feature_bound
        self.target_bound = target_bound

    def _learner(self, n: int) -> Huber:
        return Huber(
            threshold=self.threshold,
            loss=self.loss,
            **stated_bounds(self),
            **strength(n, self.gamma, C=self.C),
        )
