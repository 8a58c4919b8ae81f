"""Estimators that make any base estimator stable by subbagging."""

from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import ClassifierMixin, RegressorMixin
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor
from sklearn.utils import get_tags
from sklearn.utils.validation import check_is_fitted, validate_data

from stabgen.estimators.base import (
    StableEstimator,
    clipped_targets,
    clipping_assumption,
    observed_classes,
    seed_from,
    stated_bounds,
)
from stabgen.estimators.certificates import out_of_bag_certificate
from stabgen.estimators.resetting import check_resettable
from stabgen.estimators.voters import VOTES, vote_shares, voted
from stabgen.guarantees import Certificate
from stabgen.learners import foreign
from stabgen.learners.estimator_losses import is_classifier
from stabgen.learners.loading import fresh_copy
from stabgen.learners.subbagging import Subbagging
from stabgen.rows import as_rows, shape_of
from stabgen.validation import ArgumentError, Floats, one_of

AVERAGED_OVER_VOTERS = (
    "The error rate is averaged over the draw of the member that answers. The draw follows from the seed and "
    "the row, so if a few rows make up most one-row calls, use the majority vote."
)
INDEPENDENT_MEMBERS = (
    "Each member learns from its own bag alone and answers each row on its own: nothing in the base was "
    "fitted to these rows beforehand, and members share no state. This can be checked only in part."
)


class _SubbaggingEstimator(StableEstimator):
    learner_: Subbagging

    def _subbagging(self, default: Any, **settings: Any) -> Subbagging:
        base = default if self.estimator is None else fresh_copy(self.estimator)
        if is_classifier(base) != is_classifier(self):
            raise ArgumentError("estimator", base, "a classifier" if is_classifier(self) else "a regressor")
        learner = Subbagging(
            base=base,
            bags=self.bags,
            bag_size=self.bag_size,
            gamma=self.gamma,
            seed=seed_from(self.random_state),
            **settings,
        )
        check_resettable(base)
        return learner

    def _rows(self, X: Any, *, reset: bool) -> Any:
        """What the rows may hold is for the user's base to judge. Only their width and names are checked."""
        if self._has_default_base:
            return validate_data(self, X, reset=reset, accept_sparse="csr")
        X = as_rows(X)
        is_numeric = isinstance(X, np.ndarray) and X.dtype.kind in "biufc"
        if is_numeric and (X.ndim == 2 or (X.ndim == 1 and hasattr(self, "n_features_in_"))):
            return validate_data(self, X, reset=reset, dtype=None, ensure_all_finite=False)
        shape = shape_of(X)
        if not shape or not shape[0]:
            raise ValueError(f"X must hold at least one row; got 0 samples, in the shape {shape}.")
        # Texts and lists of tokens have no width.
        return validate_data(self, X, reset=reset, skip_check_array=True) if len(shape) > 1 else X

    def _rows_and_targets(self, X: Any, y: Any, *, reset: bool) -> tuple[Any, NDArray[Any]]:
        if reset:
            self._has_default_base = self.estimator is None
        # y comes first, since validating it alone forgets the feature names.
        y = validate_data(self, y=y, y_numeric=not is_classifier(self)) if reset else np.ravel(y)
        X = self._rows(X, reset=reset)
        if (rows := shape_of(X)[0]) != len(y):
            raise ValueError(f"X and y have inconsistent numbers of samples: {rows:,} and {len(y):,}.")
        return X, y

    def _measure(self, X: Any, y: Any) -> None:
        self.empirical_risk_, self.out_of_bag_risk_ = self.learner_.training_risks(self.model_, X, y)

    def out_of_bag_certificate(self, delta: float = 0.05, *, settings_tried: int = 1) -> Certificate:
        """Prove a bound from each member's loss outside its own bag, usually far below `certificate`.

        It needs no stability, so bags may be large. To report the better of the two, give each delta / 2.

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
        """
        loss = self._proved_stability().loss
        return out_of_bag_certificate(
            out_of_bag_loss=self.out_of_bag_risk_,
            n=self.n_samples_,
            bag_size=self.learner_.layout(self.n_samples_)[1],
            loss=loss,
            delta=delta,
            settings_tried=settings_tried,
            assumptions=self._assumptions(settings_tried),
        )

    def _own_assumptions(self) -> list[str]:
        seed = "The seed was not chosen by its result. Anything may be fitted or tuned inside a bag."
        kernel = "Each entry of the precomputed kernel is a fixed function of its two rows alone."
        return [seed, INDEPENDENT_MEMBERS, *[kernel] * foreign.is_pairwise(self.learner_.base)]

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = self.estimator is None
        with suppress(AttributeError):
            if hasattr(self.estimator, "__sklearn_tags__"):
                tags.input_tags = replace(get_tags(self.estimator).input_tags)
        # A pipeline's tags do not say whether a step imputes.
        tags.input_tags.allow_nan |= hasattr(self.estimator, "steps")
        return tags


class SubbaggingClassifier(ClassifierMixin, _SubbaggingEstimator):
    """Make any classifier stable, by a vote of copies that are each fitted to a bag of rows.

    It takes any number of classes. If no row is in more than N of the Q bags, the error rate of the
    randomised vote has beta = N / Q.

    Parameters
    ----------
    estimator : classifier or Pipeline, optional
        The base, by default a decision tree. It gets copies of the rows: texts, sparse rows, a data frame or
        a precomputed kernel. It is refused if it is seen to hold a fitted or frozen part, to share state
        between copies, or to answer a row by the other rows in the call.
    bags : int, optional
        The number of bags. Without ``bag_size``, they are disjoint.
    bag_size : int or float, optional
        The size of a bag, in rows or as a share below 1. Without ``bags``, they are disjoint.
    gamma : float, optional
        In place of those two, a target for beta / 2. With none of the three, it is 0.5 / sqrt(n).
    vote : {"majority", "randomised"}, default "majority"
        "randomised" lets one member, drawn from the seed and the row, answer each row. The majority errs at
        most twice as often, so its certificates are twice as large.
    random_state : int, RandomState or None, default 0
        The seed of the bags, the members and the vote. Do not choose it by its result.

    Attributes
    ----------
    classes_ : ndarray
        The sorted labels.
    vote_ : str
        The ``vote`` at the time of the fit, which predictions and certificates follow.
    out_of_bag_risk_ : float
        The mean of each member's loss on the rows outside its bag.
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
    Elisseeff, Evgeniou and Pontil (2005), "Stability of randomized learning algorithms", study subbagging.
    docs/learners.md derives the constant and the out-of-bag bound that are used here.

    Examples
    --------
    >>> X, y = [[0], [1], [2]] * 300, ["a", "b", "c"] * 300
    >>> model = SubbaggingClassifier(bags=4, bag_size=0.25, vote="randomised").fit(X, y)
    >>> round(model.out_of_bag_certificate(delta=0.05).certified_risk, 4)
    0.0102
    """

    _has_proof = True

    def __init__(
        self,
        estimator: Any = None,
        *,
        bags: int | None = None,
        bag_size: float | None = None,
        gamma: float | None = None,
        vote: str = "majority",
        random_state: Any = 0,
    ) -> None:
        self.estimator = estimator
        self.bags = bags
        self.bag_size = bag_size
        self.gamma = gamma
        self.vote = vote
        self.random_state = random_state

    def _learner(self, n: int) -> Subbagging:
        self._checked_vote()
        return self._subbagging(DecisionTreeClassifier())

    def _checked_vote(self) -> str:
        return one_of("vote", self.vote, VOTES)

    def _training_data(self, X: Any, y: Any, *, reset: bool) -> tuple[Any, NDArray[Any]]:
        X, y = self._rows_and_targets(X, y, reset=reset)
        if reset:
            self.classes_, self.vote_ = observed_classes(y), self._checked_vote()
        return X, y

    def predict_proba(self, X: Any) -> Floats:
        """Return the share of the members that vote for each class.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The rows.

        Returns
        -------
        ndarray of shape (n_samples, n_classes)
            The columns are in the order of ``classes_``.
        """
        check_is_fitted(self, "model_")
        return vote_shares(self.model_, self._rows(X, reset=False), self.classes_)

    def predict(self, X: Any) -> NDArray[Any]:
        """Predict the class of each row, by the chosen ``vote``.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The rows.

        Returns
        -------
        ndarray of shape (n_samples,)
            Labels from ``classes_``.
        """
        check_is_fitted(self, "model_")
        return voted(self.model_, self._rows(X, reset=False), self.classes_, self.vote_, self.learner_.seed)

    def certificate(self, delta: float = 0.05, *, settings_tried: int = 1) -> Certificate:
        """Prove an upper bound on the error rate of the ``vote``, from stability.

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
        """
        return for_vote(super().certificate(delta, settings_tried=settings_tried), self.vote_)

    def out_of_bag_certificate(self, delta: float = 0.05, *, settings_tried: int = 1) -> Certificate:
        """Prove an upper bound on the error rate of the ``vote``, from the members' out-of-bag errors.

        It is usually far below `certificate`. To report the better of the two, give each delta / 2.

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
        """
        return for_vote(super().out_of_bag_certificate(delta, settings_tried=settings_tried), self.vote_)


def for_vote(randomised: Certificate, vote: str) -> Certificate:
    """The certificate of ``vote``, given that of the members' mean error rate."""
    if vote == "randomised":
        return replace(randomised, assumptions=(*randomised.assumptions, AVERAGED_OVER_VOTERS))
    # Where the majority is wrong, at least half of the members are.
    return replace(
        randomised,
        certified_risk=min(1.0, 2 * randomised.certified_risk),
        loss="error rate of the majority vote, bounded by twice that of the randomised vote",
    )


class SubbaggingRegressor(RegressorMixin, _SubbaggingEstimator):
    """Make any regressor stable, by averaging copies that are each fitted to a bag of rows.

    If no row is in more than N of the Q bags, beta is 2 N / Q for the squared loss and N / Q for the
    absolute one. Both losses are convex, so the out-of-bag certificate covers the mean too.

    Parameters
    ----------
    estimator : regressor or Pipeline, optional
        The base, by default a decision tree. It gets copies of the rows: texts, sparse rows, a data frame or
        a precomputed kernel. It is refused if it is seen to hold a fitted or frozen part, to share state
        between copies, or to answer a row by the other rows in the call.
    bags : int, optional
        The number of bags. Without ``bag_size``, they are disjoint.
    bag_size : int or float, optional
        The size of a bag, in rows or as a share below 1. Without ``bags``, they are disjoint.
    gamma : float, optional
        In place of those two, a target for beta / 2. With none of the three, it is 0.5 / sqrt(n).
    loss : {"squared", "absolute"}, default "squared"
        The loss that is certified, scaled to [0, 1].
    target_bound : float, optional
        The largest size of a target, known beforehand. Targets and predictions are clipped to it. Without
        it, targets within ±1 have the bound 1, and larger ones are fitted as they are, with no certificate.
    random_state : int, RandomState or None, default 0
        The seed of the bags and the members. Do not choose it by its result.

    Attributes
    ----------
    out_of_bag_risk_ : float
        The mean of each member's loss on the rows outside its bag.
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
    Elisseeff, Evgeniou and Pontil (2005), "Stability of randomized learning algorithms", study subbagging.
    docs/learners.md derives the constant and the out-of-bag bound that are used here.

    Examples
    --------
    >>> X, y = [[1.0], [-1.0]] * 500, [0.5, -0.5] * 500
    >>> model = SubbaggingRegressor(bags=10).fit(X, y)
    >>> model.stability_.beta, model.predict([[1.0]]).tolist()
    (0.2, [0.5])
    """

    _has_proof = True

    def __init__(
        self,
        estimator: Any = None,
        *,
        bags: int | None = None,
        bag_size: float | None = None,
        gamma: float | None = None,
        loss: str = "squared",
        target_bound: float | None = None,
        random_state: Any = 0,
    ) -> None:
        self.estimator = estimator
        self.bags = bags
        self.bag_size = bag_size
        self.gamma = gamma
        self.loss = loss
        self.target_bound = target_bound
        self.random_state = random_state

    def _learner(self, n: int) -> Subbagging:
        return self._subbagging(DecisionTreeRegressor(), loss=self.loss, **stated_bounds(self))

    def _training_data(self, X: Any, y: Any, *, reset: bool) -> tuple[Any, Floats]:
        X, y = self._rows_and_targets(X, y, reset=reset)
        if reset:
            self._read_reach(y)
        return X, clipped_targets(y, self._bounding_learner(len(y), reset=reset).target_bound)

    def predict(self, X: Any) -> Floats:
        """Predict the target of each row.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The rows.

        Returns
        -------
        ndarray of shape (n_samples,)
            The mean of the members' predictions, which are clipped wherever the fit has a certificate.
        """
        check_is_fitted(self, "model_")
        model = replace(self.model_, bound=np.inf) if self._reach else self.model_
        return np.asarray(model.scores(self._rows(X, reset=False)))

    def _own_assumptions(self) -> list[str]:
        return [*super()._own_assumptions(), clipping_assumption(self.learner_.target_bound)]

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.regressor_tags.poor_score = True
        return tags
