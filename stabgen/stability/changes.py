"""Refitting after the edit of one row: for one dataset, or for a batch from a finite population."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from stabgen.core.fits import NO_QUANTITIES, Fits, Quantities, rows_for
from stabgen.core.measure import Change, Outputs, difference
from stabgen.core.population import Finite, Samples
from stabgen.core.protocols import Batched, Edit, Refits
from stabgen.validation import Floats, Integers

WATCHED = ("predictions", "weights")


def change_between(
    before: Outputs, after: Outputs, at_row: tuple[Outputs, Outputs], on: str = "losses"
) -> Change:
    """From outputs at equally likely points, and before and after ``at_row``. ``on`` is what is compared."""
    moved, own = (difference(*(getattr(each, on) for each in pair)) for pair in ((before, after), at_row))
    shares = np.full(moved.shape[1], 1 / moved.shape[1])
    return Change(moved, own[:, 0], at_row[1].losses[:, 0], shares, before, after)


@dataclass(frozen=True, eq=False)
class Dataset:
    """The first ``n`` rows of a pool, their ``model``, and the rows at which it is watched, its ``points``.

    ``known`` holds the model's outputs at the points and at the training rows. Without them it is asked
    about the same rows as each refit is, as it must be if an answer depends on the other rows in the call.
    """

    fits: Fits
    n: int
    points: Integers
    model: Any
    seed: int
    known: tuple[Outputs, Outputs] | None
    wanted: Sequence[str] = WATCHED
    on: str = "losses"

    def change(self, row: int, substitute: int | None) -> Change:
        """Remove the ``row``, or give its place to the row of the pool that ``substitute`` names."""
        whole, asked = np.arange(self.n), np.append(self.points, row)
        training = np.delete(whole, row) if substitute is None else np.where(whole == row, substitute, whole)
        after = self.fits.outputs(self.fits.model(training, self.seed), asked, training, self.wanted)
        if self.known is None:
            full = self.fits.outputs(self.model, asked, whole, self.wanted)
            before, own = full.at(np.s_[:-1]), full.at([-1])
        else:
            before, own = self.known[0], self.known[1].at([row])
        return change_between(before, after.at(np.s_[:-1]), (own, after.at([-1])), self.on)


def refits_of(
    learner: Any, population: Finite, n: int, quantities: Quantities = NO_QUANTITIES
) -> Callable[[Samples], Refits]:
    """A function that fits a batch of datasets, all at once if the learner is `Batched`.

    Any other learner, and a randomised one, needs the datasets as sequences of rows. Only one that is not
    batched has models for the ``quantities``.
    """
    if isinstance(learner, Batched):
        return learner.refits(population, n)
    fits = Fits(learner, *rows_for(learner, population))

    def outputs(samples: Samples, quantities: Quantities = NO_QUANTITIES) -> Outputs:
        return fits.of_batch(samples, np.asarray(samples.indices), WATCHED, quantities)

    return lambda samples: (outputs(samples, quantities), lambda edit: outputs(edit.applied(samples)))


def batch_change(refits: Refits, edit: Edit, probabilities: Floats) -> Change:
    """What the ``edit`` does to each dataset of a batch, at every row of the population."""
    (before, refit), each = refits, np.arange(len(edit.removed))
    after = refit(edit)
    left_out = after.losses[each, edit.removed]
    at_row = before.losses[each, edit.removed] - before.unseen_loss - left_out
    return Change(before.losses - after.losses, at_row, left_out, probabilities, before, after)
