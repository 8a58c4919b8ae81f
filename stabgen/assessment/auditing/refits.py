"""The model without each row: by refitting, or by an exact shortcut."""

import warnings
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import starmap
from typing import Any

import numpy as np
from tqdm import tqdm

from stabgen.assessment.auditing.changes import Changes, gathered
from stabgen.core.measure import Change, Outputs
from stabgen.estimators import OutOfBoundsWarning
from stabgen.learners.ridge import Ridge
from stabgen.parallel import results_of
from stabgen.stability.changes import Dataset
from stabgen.validation import Integers

# A shortcut that rounding has left further off than this gives way to a refit.
_SHORTCUT_TOLERANCE = 1e-5


def by_refitting(
    dataset: Dataset, rows: Integers, substitutes: Integers | None, *, n_jobs: int = 1, progress: bool = False
) -> Iterator[Change]:
    """Each of ``rows`` is removed, or gives its place to the row of the pool that ``substitutes`` names."""
    others = [None] * len(rows) if substitutes is None else substitutes.tolist()
    changes = results_of(partial(_refit, dataset), zip(rows.tolist(), others, strict=True), n_jobs=n_jobs)
    yield from tqdm(changes, total=len(rows), unit=" refits", leave=False, disable=None if progress else True)


def _refit(dataset: Dataset, edit: tuple[int, int | None]) -> Change:
    try:
        with warnings.catch_warnings(action="ignore", category=OutOfBoundsWarning):
            return dataset.change(*edit)
    except (Exception, SystemExit) as error:
        raise ValueError(
            f"The refit without row {edit[0]} failed: {type(error).__name__}: {error}"
        ) from error


def by_shortcut(dataset: Dataset, rows: Integers) -> Changes:
    """Ridge's closed form is quicker to repeat than to store, so its matrix is made when it is asked for."""
    in_full = partial(_gathered_shortcut, dataset, rows)
    if type(dataset.fits.learner) is not Ridge:
        return in_full()
    return gathered(_shortcut_changes(dataset, rows, largest_only=True), len(rows), 1, later=in_full)


def _gathered_shortcut(dataset: Dataset, rows: Integers) -> Changes:
    return gathered(_shortcut_changes(dataset, rows), len(rows), len(dataset.points))


def _shortcut_changes(dataset: Dataset, rows: Integers, *, largest_only: bool = False) -> Iterator[Change]:
    """With ``largest_only``, each row keeps the one probe that moved most, and all rows form one block."""
    assert dataset.known is not None
    learner, X, y, probes = dataset.fits.learner, dataset.fits.X, dataset.fits.y, dataset.points
    n, loss, on_loss = dataset.n, learner.loss_function, dataset.on == "losses"
    # A classifier with a shortcut is linear, so signed probes give the margins that its loss takes.
    signs = y[probes] if learner.classifies and on_loss else np.ones(len(probes))
    points, targets, shares = X[probes] * signs[:, None], y[probes], np.full(len(probes), 1 / len(probes))
    # A score of 0 stands for the first class, whatever the sign of the probe.
    threshold = np.where(signs > 0, 0.0, -np.finfo(np.float64).tiny)

    def outputs(scores: Any, error: float) -> Outputs:
        """Its losses are what is compared, and have yet to be scaled."""
        sides = scores > threshold if learner.classifies else None
        compared = loss.core(scores, targets) if on_loss else learner.predictions_at(scores)
        return Outputs(compared, errors=error, labels=sides)

    before, done = outputs(dataset.model.scores(points)[None], dataset.model.solver_error), 0
    own = getattr(dataset.known[1], dataset.on)[0]

    def moves(at_probes: Any, at_removed: Any, error: float) -> tuple[Any, Any, float, Outputs]:
        after = outputs(at_probes, error)
        moved = np.subtract(before.losses, after.losses, out=after.losses)
        return np.abs(moved, out=moved).max(axis=1) if largest_only else moved, at_removed, error, after

    blocks: Iterable[Any] = starmap(moves, learner.scores_without(X[:n], y[:n], rows, points))
    if largest_only:
        largest, scores, errors = zip(*(block[:3] for block in blocks), strict=True)
        worst = float(np.max(errors))
        whole = np.concatenate(largest)[:, None], np.concatenate(scores), worst, before._replace(errors=worst)
        blocks, shares = [whole], shares[:1]
    for moved, at_removed, error, after in blocks:
        removed = rows[done : (done := done + len(at_removed))]
        if not (error <= _SHORTCUT_TOLERANCE and np.isfinite(at_removed).all()):
            yield from by_refitting(dataset, removed, None)
            continue
        left_out = loss(at_removed, y[removed])
        if on_loss and loss.scale != 1:
            moved *= loss.scale
        at_row = own[removed] - (left_out if on_loss else learner.predictions_at(at_removed))
        yield Change(moved, at_row, left_out, shares, before, after)
