"""The one rule: a row is removed, unless the learner is randomised. Then it is replaced in its place.

Removing a row from a randomised learner reshuffles the others, and that noise is not instability. Trial fits
tell, in the same way for every form of learner.
"""

import warnings
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np

from stabgen.core.fits import Fits
from stabgen.core.info import Change
from stabgen.core.learner import Learner
from stabgen.core.protocols import Batched
from stabgen.fingerprint import is_known_class
from stabgen.guarantees import Stability, StabilityKind
from stabgen.learners import independence
from stabgen.learners.adapter import EstimatorAdapter
from stabgen.validation import Floats, Integers

TRIAL_ROWS = 200
_ANOTHER_SEED = 1_000_003


def declared_change(learner: Learner, n: int) -> Change:
    """By what the learner says of itself, or its proof shows."""
    proved = learner.proved_stability(n)
    is_replaced = isinstance(proved, Stability) and proved.notion is StabilityKind.REPLACE_ONE
    return "replace" if learner.is_randomised or is_replaced else "remove"


def needs_trial(learner: Learner) -> bool:
    """Whether code that is not ours fits the model. It also refuses a learner that fits none."""
    if type(learner).fit is Learner.fit and not isinstance(learner, Batched):
        raise ValueError(
            f"The learner {learner.name} must define fit and losses to have its stability measured."
        )
    return isinstance(learner, EstimatorAdapter) or not is_known_class(type(learner))


def trial_rows(fits: Fits, probabilities: Floats, size: int) -> Integers:
    """A dataset from the first rows of the pool, which has every class and leaves some rows unseen."""
    rng, possible = np.random.default_rng(0), np.flatnonzero(probabilities)
    seen = rng.permutation(possible)[: len(possible) - len(possible) // 5]
    rows = rng.choice(seen, size, p=probabilities[seen] / probabilities[seen].sum())
    if fits.learner.classifies:
        firsts = possible[np.unique(fits.y[possible], return_index=True)[1]][:size]
        rows[: len(firsts)] = firsts
    return rows


def tried_change(
    fits: Fits, datasets: Sequence[Integers], seed: int = 0, *, asks_rows_alone: bool = False
) -> Change:
    """By trial fits to the first of the ``datasets`` that the learner accepts.

    It refuses a learner whose two fits to the same rows differ and, with ``asks_rows_alone``, one that
    answers a row by the others in the call.
    """
    learner, rng = fits.learner, np.random.default_rng(0)
    label, need = learner.label or learner.name, "A measure of stability needs fits that can be repeated"
    independence.check_no_fresh_noise(learner, need)
    # New rows too, since any two fits of an interpolating learner agree on its own.
    points = rng.permutation(len(fits.y))[: 2 * TRIAL_ROWS]

    def losses(fits: Fits, rows: Integers) -> Floats:
        return fits.outputs(fits.model(rows, seed), points, rows).losses

    with warnings.catch_warnings(action="ignore"):  # the same ones come from the real fits
        for rows in datasets:
            try:
                first = fits.outputs(model := fits.model(rows, seed), points, rows).losses
                break
            except Exception as error:
                if rows is datasets[-1]:
                    raise ValueError(
                        f"A trial fit of {label} failed. {type(error).__name__}: {error}"
                    ) from error
        differs = partial(independence.differ, first, scale=max(1.0, float(first.max())))
        check_repeated(learner, first, losses(fits, rows))
        if asks_rows_alone and depends_on_batch(fits, model, rows):
            raise ValueError(
                f"{label} gave a row another loss when it was scored with other rows, so its stability "
                "cannot be measured. Compute what it needs, such as a mean or a threshold, in fit."
            )
        if declared_change(learner, len(rows)) == "replace":
            return "replace"
        if isinstance(learner, EstimatorAdapter):
            reseeded = learner.reseeded(seed + _ANOTHER_SEED)
            if reseeded and differs(losses(Fits(reseeded, fits.X, fits.y), rows)):
                return "replace"
            if learner.is_library_code:  # in which the order of the rows only breaks ties
                return "remove"
        return "replace" if differs(losses(fits, rng.permutation(rows))) else "remove"


def check_repeated(learner: Learner, first: Floats, again: Floats) -> None:
    """Given the losses of two fits to the same rows."""
    if independence.differ(first, again, max(1.0, float(first.max()))):
        raise ValueError(
            f"Two fits of {learner.label or learner.name} to the same rows gave different losses, so a "
            "measure of stability would show that noise. Give it a fixed seed, or a random_state parameter."
        )


def depends_on_batch(fits: Fits, model: Any, training: Integers) -> bool:
    """Whether a user's code is seen to answer a row by the other rows in the call."""
    learner = fits.learner
    if isinstance(learner, EstimatorAdapter):
        if isinstance(learner.loss, str) and independence.is_known_row_wise(learner.class_):
            return False
    elif is_known_class(type(learner).losses):
        return False

    def answers(name: str, points: Integers | None) -> Any:
        return getattr(fits.outputs(model, points, training, [name]), name)[0]

    # A loss can hide what a prediction shows. A model that refuses a single row shows nothing.
    for name in ("losses", "predictions"):
        with suppress(Exception), warnings.catch_warnings(action="ignore"):
            together = answers(name, None)
            scale = None if together.dtype == object else max(1.0, float(np.abs(together).max()))
            if independence.depends_on_batch(partial(answers, name), together, scale):
                return True
    return False
