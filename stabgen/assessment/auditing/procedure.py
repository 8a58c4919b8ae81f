"""Choosing the rows, the probes and the kind of change, and putting the audit together."""

from dataclasses import replace
from typing import Any

import numpy as np

from stabgen.assessment.auditing.audited import AuditedEstimator, LossOptions, fit_audited, is_learner
from stabgen.assessment.auditing.changes import Outputs, gathered
from stabgen.assessment.auditing.members import Members
from stabgen.assessment.auditing.obstacles import BATCH_DEPENDENT, alternative_to, obstacles_of
from stabgen.assessment.auditing.refits import by_refitting, by_shortcut, has_shortcut
from stabgen.assessment.auditing.result import Audit
from stabgen.assessment.auditing.rows import (
    Data,
    chosen_rows,
    replacements,
    with_probes,
    without_last_of_a_class,
)
from stabgen.errors import option
from stabgen.guarantees import StabilityKind
from stabgen.learners.adapter import EstimatorAdapter
from stabgen.learners.base import Learner
from stabgen.learners.estimator_losses import is_classifier
from stabgen.parallel import checked_jobs
from stabgen.validation import NON_NEGATIVE, SEED, ArgumentError, flag, one_of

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
        and otherwise the score or the value. A bare label changes by 1 if it differs.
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
        members whose bags hold it.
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
    options, seed = LossOptions.checked(loss, loss_bound, margin, target_bound), SEED.integer("seed", seed)
    on, change, n_jobs = one_of("on", on, QUANTITIES), one_of("change", change, CHANGES), checked_jobs(n_jobs)
    shortcuts, progress = flag("shortcuts", shortcuts), flag("progress", progress)
    claim, label = _checked_claim(claimed_gamma, on, change), Learner(label=label).label
    training = Data.checked(X, y)
    n, (row_rng, probe_rng, replacement_rng) = len(training.y), np.random.default_rng(seed).spawn(3)
    if n < 2:
        raise ValueError("X must have at least 2 rows, so that one is left when another is removed; got 1.")
    chosen, notices = chosen_rows(rows, n, row_rng), list[str]()
    if is_classifier(estimator):
        chosen, notices = without_last_of_a_class(training.y, chosen)
    pool, points = with_probes(training, probes, probe_rng)

    audited = replace(fit_audited(estimator, pool, n, options, seed).claiming(claim), on=on)
    if not is_classifier(estimator) and is_classifier(audited.estimator):
        chosen, notices = without_last_of_a_class(training.y, chosen)
    full = audited.outputs_at(None, audited.model)
    depends_on_batch, stability = audited.depends_on_batch(full), audited.stability
    is_randomised = change != "drop_members" and audited.is_randomised(seed)
    replaces = change == "replace" or (change == "auto" and is_randomised)
    if replaces and audited.learner.takes_kernel and probes is not None:
        raise ValueError(
            "A probe cannot replace a row of a precomputed kernel, since its kernel with the other probes is "
            f"not given. Leave out {option('probes')}, or pass {option('change', 'remove')}."
        )
    if is_randomised and not replaces:
        notices.append("The estimator is randomised, so these changes include the noise of reshuffling.")
    if change == "drop_members":
        members = Members(audited)
        chosen, skipped = members.auditable(chosen)
        method, changes = "drop_members", gathered(members.blocks(chosen, points), len(chosen), len(points))
        # The proof of beta covers dropped members. A claim about refits does not.
        stability = stability if stability and stability.source == "proved" else None
        notices += skipped
    elif shortcuts and not replaces and has_shortcut(audited):
        method, changes = "shortcut", by_shortcut(audited, full, chosen, points)
    else:
        blocks = by_refitting(
            audited,
            None if depends_on_batch else full,
            chosen,
            points,
            substitutes=replacements(points, n, replacement_rng)[chosen] if replaces else None,
            n_jobs=n_jobs,
            progress=progress,
        )
        method, changes = "refit", gathered(blocks, len(chosen), len(points))
    per_row = np.full(n, np.nan)
    per_row[chosen] = changes.largest
    learner, stock = audited.learner, audited.estimator
    return Audit(
        per_row=per_row,
        on=on,
        notion=StabilityKind.REPLACE_ONE
        if replaces or change == "drop_members"
        else StabilityKind.REMOVE_ONE,
        loo_error=float(changes.left_out.mean()),
        training_error=float(full.losses[chosen].mean()),
        stability=stability if on == "loss" else None,
        estimator=label or audited.name,
        quantity=_quantity(audited, full),
        loss=learner.loss_description,
        loss_name=learner.loss_name,
        loss_bound=learner.largest_loss,
        method=method,
        probes=len(points),
        probes_are_training_rows=probes is None,
        solver_error=audited.solver_error(audited.model) + changes.solver_error,
        obstacles=(BATCH_DEPENDENT,) * depends_on_batch + (() if stock is None else obstacles_of(stock)),
        alternative=None if stock is None else alternative_to(stock),
        notices=tuple(notices),
        _changes=changes,
        _finer_option=_finer_option(audited),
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


def _quantity(audited: AuditedEstimator, full: Outputs) -> str:
    """What is compared, in a few words."""
    if audited.on == "loss":
        name = audited.learner.loss_name
        return name if "loss" in name.lower() or "error" in name else f"{name} loss"
    if full.values.dtype == object:
        return "predicted label"
    if not audited.classifies:
        return "predicted value"
    return "predicted probability" if audited.learner.prediction_range == 1 else "score"


def _finer_option(audited: AuditedEstimator) -> tuple[str, str] | None:
    """An option that takes more values than the chosen loss does, and so may separate rows that tie."""
    if audited.on == "prediction":
        return None
    learner, model = audited.learner, audited.model
    X = audited.rows_at(np.arange(len(audited.pool.y))[-100:]).X
    try:
        predictions = np.asarray(learner.predictions(model, X))
    except Exception:  # advice is not worth a failed audit
        return None
    if predictions.dtype.kind != "f" or (audited.classifies and np.isin(predictions, (0, 1)).all()):
        return None
    is_named = not isinstance(learner, EstimatorAdapter) or hasattr(model, "classes_")
    if audited.classifies and is_named and hasattr(learner, "loss") and learner.loss_name != "brier":
        return "loss", "brier"
    return "on", "prediction"
