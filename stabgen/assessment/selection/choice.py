"""Drawing one candidate by its training loss."""

from __future__ import annotations

import warnings
from collections.abc import Iterable
from typing import Any

import numpy as np

from stabgen import privacy
from stabgen.assessment.selection.result import Selection
from stabgen.assessment.selection.scores import Candidate
from stabgen.core.learner import Learner
from stabgen.estimators.certificates import stability_certificate
from stabgen.estimators.from_learner import authors_proof, estimator_of
from stabgen.estimators.records import Records, checked_shape, class_keys, own_labels
from stabgen.estimators.subbagging import for_vote
from stabgen.learners.estimator_losses import is_classifier
from stabgen.learners.seeding import seeded
from stabgen.privacy.budget import check_release
from stabgen.validation import DELTA, EPSILON, NON_NEGATIVE, SEED, ArgumentError, flag, one_of

MECHANISMS = ("exponential", "permute_and_flip")
MAX_CANDIDATES = 1000
_CLEAR_LEAD = 0.1
_MIN_CHANCE = 2 / 3
_ASSUMPTIONS = (
    "The protected rows and the new row are independent draws from one distribution.",
    "The candidates were fixed before these rows were seen.",
    "The model is the chosen one, trained on these rows after their bad values were mapped.",
)


def select(
    candidates: Iterable[Any],
    X: Any,
    y: Any,
    *,
    epsilon: float,
    classes: Any = None,
    mechanism: str = "exponential",
    budget: privacy.Budget | None = None,
    seed: int | None = None,
    disclose: bool = False,
    delta: float = 0.05,
) -> Selection:
    """Choose a stable learner with a low training loss, with epsilon-differential privacy for the rows.

    Replacing a row moves each loss by at most beta + 1/n, plus an allowance for the solver. The draw goes
    through `stabgen.privacy.release`, and needs the ``release`` extra.

    Parameters
    ----------
    candidates : list of estimators
        From `stabgen.estimators`, all classifiers or all regressors, and chosen without looking at the rows.
        Regressors must state their ``target_bound``.
        A `Learner` with a proved constant may stand among them; the privacy then rests on its author's proof.
    X : array-like or data frame of shape (n, d)
        The protected rows; their shape is public. A missing or unreadable number counts as 0, and what
        exceeds a candidate's bounds is projected, all without notice. Nothing may have been fitted to them.
    y : array-like of shape (n,)
        Their labels or targets, whose bad values are mapped without notice too.
    epsilon : float
        The privacy of the choice.
    classes : sequence
        The public labels, which classifiers require. Any other counts as the first, and two-class learners
        set the last against the rest.
    mechanism : {"exponential", "permute_and_flip"}, default "exponential"
        How the choice is drawn. Both are equally private, and permute-and-flip is never worse on average.
    budget : Budget, optional
        Charged with epsilon once the arguments and shapes are checked, before any row is used. It must be
        for bounded neighbours. A call that fails later stays charged.
    seed : int, optional
        Simulate the choice. The result is then no private release.
    disclose : bool, default False
        Also return what is NOT private: the training losses, and the choice's certificate.
    delta : float, default 0.05
        The probability with which that certificate may fail. It has no part in the privacy.

    Returns
    -------
    Selection
        With ``index`` and an unfitted ``estimator``. Print it.

    Raises
    ------
    BudgetExceeded
        If epsilon does not fit in ``budget``. Nothing is then fitted.
    ValueError
        For a bad argument or shape, or if a fit cannot prove the accuracy that the privacy rests on.

    Warns
    -----
    UserWarning
        If the choice is close to random, which public numbers alone decide, before anything is spent.

    See Also
    --------
    stabgen.estimators.PrivateClassifier, stabgen.estimators.PrivateRegressor : Train the choice privately.

    References
    ----------
    McSherry and Talwar (2007), "Mechanism design via differential privacy", introduce the exponential
    mechanism. The sensitivity is derived in docs/selection.md.

    Examples
    --------
    >>> from stabgen.estimators import StableRidge
    >>> x = np.linspace(-1, 1, 5000)
    >>> candidates = [StableRidge(alpha=alpha, target_bound=1) for alpha in (1e6, 2000)]
    >>> select(candidates, x[:, None], x, epsilon=2, seed=0).index
    1
    """
    estimators = _listed(candidates)
    epsilon = (NON_NEGATIVE if seed is None else EPSILON).number("epsilon", epsilon)
    mechanism, delta = one_of("mechanism", mechanism, MECHANISMS), DELTA.number("delta", delta)
    disclose, seed = flag("disclose", disclose), None if seed is None else SEED.integer("seed", seed)
    check_release(budget, seeded=seed is not None)
    classifies = is_classifier(estimators[0])
    n, features = checked_shape(X, y)
    if any(is_classifier(estimator) != classifies for estimator in estimators):
        raise ArgumentError("candidates", estimators, "all classifiers or all regressors")
    keys = class_keys(classes, classifies=classifies)
    labels = own_labels(classes)
    prepared = [Candidate.of(estimator, n, features, labels) for estimator in estimators]

    sensitivity = max(candidate.sensitivity for candidate in prepared)
    caveats = list(dict.fromkeys(note for estimator in estimators for note in authors_proof(estimator)))
    for caveat in caveats:
        warnings.warn(f"{caveat} So does the privacy of this choice.", stacklevel=2)
    if len(prepared) > 1:
        _warn_if_nearly_random(mechanism, epsilon, sensitivity)
    if budget is not None:
        budget.spend(epsilon=epsilon, label=mechanism)

    records = Records.of(X, y, classes=keys, labels=labels)
    risks, errors = np.array([candidate.training_loss(records, sensitivity) for candidate in prepared]).T
    if seed is None:
        release = getattr(privacy.release, mechanism)
        index = release(-risks, epsilon=epsilon, sensitivity=sensitivity)
    else:
        index = int(getattr(privacy, mechanism)(-risks, epsilon=epsilon, sensitivity=sensitivity, rng=seed))
    chosen = seeded(estimators[index], 0, keep_given=True)
    disclosed: dict[str, Any] = {}
    if disclose:
        disclosed["empirical_risks"] = tuple(risks.tolist())
        certificate = stability_certificate(
            empirical_risk=float(risks[index]),
            n=n,
            stability=prepared[index].stability,
            delta=delta,
            solver_error=float(errors[index]),
            settings_tried=len(prepared),
            assumptions=(*_ASSUMPTIONS, *caveats),
        )
        disclosed["certificate"] = (
            for_vote(certificate, chosen.vote) if hasattr(chosen, "vote") else certificate
        )
    shortfall = privacy.selection_shortfall(candidates=len(risks), epsilon=epsilon, sensitivity=sensitivity)
    return Selection(
        index=index,
        estimator=chosen,
        is_private=seed is None,
        epsilon=epsilon,
        mechanism=mechanism,
        candidates=len(prepared),
        n=n,
        sensitivity=sensitivity,
        expected_shortfall=min(1.0, float(shortfall)),
        protected=f"each of the {n:,} rows of X and y. Their number is public.",
        **disclosed,
    )


def _listed(candidates: Any) -> list[Any]:
    estimators = (
        list(candidates) if isinstance(candidates, Iterable) and not isinstance(candidates, str) else []
    )
    if not 1 <= len(estimators) <= MAX_CANDIDATES:
        raise ArgumentError("candidates", candidates, f"a list of 1 to {MAX_CANDIDATES:,} stabgen estimators")
    return [estimator_of(each) if isinstance(each, Learner) else each for each in estimators]


def _warn_if_nearly_random(mechanism: str, epsilon: float, sensitivity: float) -> None:
    """Judge by two imagined candidates, so that the warning tells nothing of the rows."""
    law = getattr(privacy, f"{mechanism}_probabilities")
    chance = law([0, -_CLEAR_LEAD], epsilon=epsilon, sensitivity=sensitivity)[0]
    if chance < _MIN_CHANCE:
        warnings.warn(
            f"The choice is close to random: at epsilon = {epsilon:g} and sensitivity {sensitivity:.3g}, a "
            f"candidate whose training loss is lower by {_CLEAR_LEAD} wins against one rival only "
            f"{chance:.0%} of the time. The least stable candidate sets the sensitivity, so leave it out or "
            "regularise it more strongly, or else use more rows or a larger epsilon.",
            stacklevel=3,
        )
