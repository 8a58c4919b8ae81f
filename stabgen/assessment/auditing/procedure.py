"""Choosing the rows, the probes and the kind of change, and putting the audit together."""

from functools import partial
from typing import Any

import numpy as np

from stabgen.assessment.auditing.audited import Audited, audited_of, is_learner
from stabgen.assessment.auditing.changes import gathered
from stabgen.assessment.auditing.members import Members, check_members
from stabgen.assessment.auditing.obstacles import BATCH_DEPENDENT, alternative_to, obstacles_of
from stabgen.assessment.auditing.refits import by_refitting, by_shortcut
from stabgen.assessment.auditing.result import Audit
from stabgen.assessment.auditing.rows import (
    Data,
    chosen_rows,
    replacements,
    with_probes,
    without_last_of_a_class,
)
from stabgen.core.fits import Fits
from stabgen.core.learner import Learner
from stabgen.core.measure import Outputs
from stabgen.core.protocols import LeavesOneOut
from stabgen.errors import option
from stabgen.guarantees import StabilityKind
from stabgen.learners.adapter import EstimatorAdapter
from stabgen.learners.estimator_losses import is_classifier
from stabgen.parallel import checked_jobs, results_of
from stabgen.stability import rule
from stabgen.stability.changes import Dataset
from stabgen.stability.measures import RESOLUTION
from stabgen.validation import NON_NEGATIVE, SEED, ArgumentError, Integers, flag, one_of

CHANGES = ("auto", "remove", "replace", "drop_members")
QUANTITIES = ("loss", "prediction")


def audit(
    estimator: Any,
    X: Any,
    y: Any,
    *,
    probes: tuple[Any, Any] | None = None,
    on: str = "loss",
    loss: Any = None,
    loss_bound: float | None = None,
    margin: float | None = None,
    target_bound: float | None = None,
    claimed_gamma: float | None = None,
    label: str | None = None,
    rows: Any = None,
    change: str = "auto",
    shortcuts: bool = True,
    seed: int = 0,
    n_jobs: int = 1,
    progress: bool = True,
) -> Audit:
    """Measure how far removing, or replacing, one training row moves an estimator's loss or predictions.

    The largest change in the loss is a lower estimate of gamma. It can refute a stability constant, and is
    never a certificate.

    Parameters
    ----------
    estimator : estimator, Learner, str or mapping
        Anything with ``fit(X, y)`` and ``predict(X)`` or ``loss(X, y)``, of which copies are fitted. Or a
        learner as `simulate` takes it: a `Learner`, a built-in name, a dotted path or a config's mapping.
    X : array-like, data frame, sparse matrix or list of texts
        The training rows, of which the estimator gets copies. A precomputed kernel loses its column with
        its row, and its probes have a column for each training row.
    y : array-like of shape (n,)
        Their targets or labels.
    probes : (X_probe, y_probe), optional
        Where the model is watched, besides at the changed row. The default is up to 2,000 training rows.
    on : {"loss", "prediction"}, default "loss"
        What is compared. A prediction is the probability of the second of two classes where there is one,
        and otherwise the score or the value, which stabgen's linear and kernel regressors give before they
        clip it. A bare label changes by 1 if it differs.
    loss : str, callable or Loss, optional
        One of ramp, symmetric_ramp, brier, zero_one, squared and absolute; or ``f(y_true, y_pred)`` or
        ``f(model, X, y)`` with a value for each row, or its dotted path. The default is the estimator's own
        loss, or else ramp for a two-class score, zero_one for other classifiers and squared for regressors.
    loss_bound : float, optional
        The largest value of the loss, which may be infinite. The default is 1. With any other, squared and
        absolute are the plain errors, capped at that bound.
    margin : float, optional
        The width of a ramp, by default 1.
    target_bound : float, optional
        The B by which a regression loss is scaled into [0, 1]. The default is the largest ``abs(y)``, or 1.
    claimed_gamma : float, optional
        A constant of the loss to test. It takes the place of a proved one.
    label : str, optional
        What the result and its figures call the estimator.
    rows : int or array of int, optional
        How many rows to sample, or which. The default is every row.
    change : {"auto", "remove", "replace", "drop_members"}, default "auto"
        "auto" removes each row, but replaces it by a probe if the estimator is randomised, since removal
        would reshuffle it. "drop_members" fits a bagged ensemble once, and leaves a row out by dropping the
        members whose bags hold it. scikit-learn fits a member that takes weights to all rows, with a weight
        of 0 outside its bag, which may still move it. So put any such base but a tree, ``LogisticRegression``
        or ``Ridge`` into ``make_pipeline``, and use no balanced class weights.
    shortcuts : bool, default True
        Whether stabgen's linear learners and kernel ridge get exact shortcuts in place of refits.
    seed : int, default 0
        The seed of every sample here, and of any ``random_state`` that is None.
    n_jobs : int, default 1
        The number of joblib workers for refits, or -1 for every core.
    progress : bool, default True
        Whether a terminal shows the progress of refits.

    Returns
    -------
    Audit
        The changes, their largest and their means, the verdict on any constant, and plots.

    Raises
    ------
    ValueError
        If an argument is not allowed or a fit fails, if two fits to the same rows differ, if the estimator
        is a private one, or if ``claimed_gamma`` is given for changes that cannot refute it.

    References
    ----------
    Bousquet and Elisseeff (2002), "Stability and generalization", define the notions of stability.
    Soloff, Barber and Willett (2024), "Bagging provides assumption-free stability", study the tail of the
    changes in a prediction.

    Examples
    --------
    >>> from sklearn.neighbors import KNeighborsClassifier
    >>> X, y = [[0], [1], [3], [4]], list("abba")
    >>> result = audit(KNeighborsClassifier(1), X, y, claimed_gamma=0.1)
    >>> result.observed_gamma, result.verdict
    (1.0, 'violated')
    >>> result = audit(KNeighborsClassifier(1), X, y, probes=([[0.9]], ["b"]), on="prediction")
    >>> result.changes.ravel().tolist(), result.tail(0.5)
    ([0.0, 1.0, 0.0, 0.0], 0.25)
    """
    is_estimator = not isinstance(estimator, type) and callable(getattr(estimator, "fit", None))
    if not (is_estimator or is_learner(estimator)):
        allowed = "an instance with a fit(X, y) method, such as Ridge(), or a learner or its name"
        raise ArgumentError("estimator", estimator, allowed)
    seed = SEED.integer("seed", seed)
    on, change, n_jobs = one_of("on", on, QUANTITIES), one_of("change", change, CHANGES), checked_jobs(n_jobs)
    shortcuts, progress = flag("shortcuts", shortcuts), flag("progress", progress)
    claim, label = _checked_claim(claimed_gamma, on, change), Learner(label=label).label
    training = Data.checked(X, y)
    n, (row_rng, probe_rng, replacement_rng) = len(training.y), np.random.default_rng(seed).spawn(3)
    if n < 2:
        raise ValueError("X must have at least 2 rows, so that one is left when another is removed; got 1.")
    chosen, notices = chosen_rows(rows, n, row_rng), list[str]()
    pool, points = with_probes(training, probes, probe_rng)
    given = {"loss": loss, "loss_bound": loss_bound, "margin": margin, "target_bound": target_bound}
    options = {name: value for name, value in {**given, "claimed_gamma": claim}.items() if value is not None}
    audited = audited_of(estimator, pool, n, options, seed)
    fits, stability, stock = audited.fits, audited.stability, audited.estimator
    if is_classifier(stock):
        chosen, notices = without_last_of_a_class(training.y, chosen)
    if change == "drop_members":
        check_members(audited, len(points) + len(chosen))
    [(dataset, own)] = results_of(partial(_fitted, audited, points, seed), [on])  # as the refits are made
    is_randomised = change != "drop_members" and _natural_change(audited, seed) == "replace"
    if change == "auto":
        change = audited.change or ("replace" if is_randomised else "remove")
    if change == "replace" and fits.takes_kernel and probes is not None:
        raise ValueError(
            "A probe cannot replace a row of a precomputed kernel, since its kernel with the other probes is "
            f"not given. Leave out {option('probes')}, or pass {option('change', 'remove')}."
        )
    if is_randomised and change == "remove":
        notices.append("The estimator is randomised, so these changes include the noise of reshuffling.")
    if change == "drop_members":
        members = Members(audited, dataset)
        chosen, skipped = members.auditable(chosen)
        method, changes = "drop_members", gathered(members.changes(chosen), len(chosen), len(points))
        # The proof of beta covers dropped members. A claim about refits does not.
        stability = stability if stability and stability.source == "proved" else None
        notices += skipped
    elif shortcuts and change == "remove" and isinstance(audited.learner, LeavesOneOut):
        method, changes = "shortcut", by_shortcut(dataset, chosen)
    else:
        substitutes = replacements(points, n, replacement_rng)[chosen] if change == "replace" else None
        each = by_refitting(dataset, chosen, substitutes, n_jobs=n_jobs, progress=progress)
        method, changes = "refit", gathered(each, len(chosen), len(points))
    if changes.solver_error > RESOLUTION * changes.largest.mean() > 0:
        notices.append(f"The solver can only promise each change to within {changes.solver_error:.2g}.")
    per_row = np.full(n, np.nan)
    per_row[chosen] = changes.largest
    return Audit(
        per_row=per_row,
        on=on,
        notion=StabilityKind.REMOVE_ONE if change == "remove" else StabilityKind.REPLACE_ONE,
        loo_error=float(changes.left_out.mean()),
        training_error=float(own.losses[0, chosen].mean()),
        stability=stability if on == "loss" else None,
        estimator=label or audited.name,
        quantity=_quantity(fits, own, on),
        loss=fits.loss.description,
        loss_name=fits.loss.name,
        loss_bound=fits.loss.bound,
        method=method,
        probes=len(points),
        probes_are_training_rows=probes is None,
        solver_error=changes.solver_error,
        obstacles=(BATCH_DEPENDENT,) * (dataset.known is None)
        + (() if stock is None else obstacles_of(stock)),
        alternative=None if stock is None else alternative_to(stock),
        notices=tuple(notices),
        _changes=changes,
        _finer_option=_finer_option(dataset),
    )


def _checked_claim(claimed_gamma: Any, on: str, change: str) -> float | None:
    if claimed_gamma is None:
        return None
    if on == "prediction":
        hint = "Gamma is about the loss, so a change of predictions cannot refute it."
        raise ArgumentError("claimed_gamma", claimed_gamma, f"left out with {option('on', on)}", hint)
    if change == "drop_members":
        hint = "Only a refit can refute a claim, since members also differ by chance."
        raise ArgumentError("claimed_gamma", claimed_gamma, f"left out with {option('change', change)}", hint)
    return NON_NEGATIVE.number("claimed_gamma", claimed_gamma)


def _fitted(audited: Audited, points: Integers, seed: int, on: str) -> tuple[Dataset, Outputs]:
    """The full model, and its outputs on the whole pool."""
    fits, training = audited.fits, np.arange(audited.n)
    compared = "losses" if on == "loss" else "predictions"
    try:
        full = fits.outputs(
            model := fits.model(training, seed), None, training, wanted := (compared, "labels")
        )
    except ValueError:
        raise
    except (Exception, SystemExit) as error:
        raise ValueError(f"{audited.name} failed on all rows: {type(error).__name__}: {error}") from error
    if on == "prediction" and (
        full.predictions is None
        or (full.predictions.dtype != object and not np.isfinite(full.predictions).all())
    ):
        raise ValueError(
            f"{option('on', on)} needs one finite number or one label for each row, and {audited.name} has "
            "no predict method that gives that."
        )
    known = None if rule.depends_on_batch(fits, model, training) else (full.at(points), full)
    return Dataset(fits, audited.n, points, model, seed, known, wanted, compared), full


def _natural_change(audited: Audited, seed: int) -> str:
    fits, n = audited.fits, audited.n
    if not rule.needs_trial(fits.learner):
        return rule.declared_change(fits.learner, n)
    return rule.tried_change(fits, [rule.trial_rows(fits, np.ones(n), rule.TRIAL_ROWS), np.arange(n)], seed)


def _quantity(fits: Fits, full: Outputs, on: str) -> str:
    """What is compared, in a few words."""
    if on == "loss":
        name = fits.loss.name
        return name if "loss" in name.lower() or "error" in name else f"{name} loss"
    if full.predictions.dtype == object:
        return "predicted label"
    if not fits.learner.classifies:
        return "predicted value"
    return "predicted probability" if getattr(fits.learner, "prediction_range", None) == 1 else "score"


def _finer_option(dataset: Dataset) -> tuple[str, str] | None:
    """An option that takes more values than the chosen loss does, and so may separate rows that tie."""
    if dataset.on == "predictions":
        return None
    fits, learner = dataset.fits, dataset.fits.learner
    try:
        predictions = fits.outputs(dataset.model, dataset.points[-100:], None, ["predictions"]).predictions
    except Exception:  # advice is not worth a failed audit
        return None
    if predictions is None or predictions.dtype.kind != "f":
        return None
    if not learner.classifies:
        return "on", "prediction"
    if np.isin(predictions, (0, 1)).all():
        return None
    is_named = not isinstance(learner, EstimatorAdapter) or hasattr(dataset.model, "classes_")
    return (
        ("loss", "brier")
        if is_named and hasattr(learner, "loss") and fits.loss.name != "brier"
        else ("on", "prediction")
    )
