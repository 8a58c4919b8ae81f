"""Searching the datasets of a pool of rows for the one on which a learner is least stable.

The learner is a black box. A candidate costs two fits, and is scored at every row of the pool.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from stabgen.core.experiment import Experiment
from stabgen.core.fits import Fits, rows_for
from stabgen.core.learner import Learner
from stabgen.core.population import Finite, Samples, UnitInterval, comes_as_indices, tally
from stabgen.core.protocols import Batched, Edit, Stacked
from stabgen.learners import requirements
from stabgen.learners.adapter import EstimatorAdapter
from stabgen.learners.ontology.base import OntologyLearner
from stabgen.stability.changes import batch_change, refits_of
from stabgen.stability.rule import check_repeated
from stabgen.validation import Floats, Integers

_QUANTILES, _HINTS, _VALUES_IN_A_BATCH = 65, 8, 2**21
# How often each case of `Search._moved` is tried, by whether the row is replaced.
_MOVES = {False: (0.15, 0.4, 0.45, 0, 0), True: (0.15, 0.25, 0.3, 0.15, 0.15)}
_ROUNDING = 1e-12


@dataclass(frozen=True, eq=False)
class Candidate:
    """A dataset of the pool's ``rows``, and the ``substitute`` for the one at ``position``, if it has one.

    Once it is scored, the edit moves the loss at ``point`` by at least ``change``, and ``hints`` are the rows
    that lose or move most.
    """

    rows: Integers
    position: int
    substitute: int | None
    change: float = -np.inf
    point: int = 0
    hints: Sequence[int] = ()

    @property
    def edited(self) -> Integers:
        if self.substitute is None:
            return np.delete(self.rows, self.position)
        return np.where(np.arange(len(self.rows)) == self.position, self.substitute, self.rows)


class Climb(NamedTuple):
    """The best candidate of a task, and how many the learner failed on, with its first error."""

    best: Candidate | None
    failed: int
    error: str


def pool_of(experiment: Experiment) -> Any:
    """The population's rows: a sampler's first thousand, and evenly spaced quantiles of a law on [0, 1]."""
    population = experiment.population
    if isinstance(population, UnitInterval):
        values = population.quantiles(np.linspace(0, 1, _QUANTILES))
        return Finite(values[:, None], values, name=population.name)
    if isinstance(experiment.learner, OntologyLearner):
        return population
    return requirements.finite(experiment.info.label, population)


def fits_of(learner: Any, pool: Any) -> Fits:
    rows = rows_for(learner, pool) if isinstance(pool, Finite) else (pool.vectors, learner.labels_of(pool))
    return Fits(learner, *rows)


def needs_two_classes(learner: Learner) -> bool:
    """On one class an estimator gives way to a constant model, whose changes are not the estimator's."""
    return isinstance(learner, EstimatorAdapter) and learner.classifies


class Search:
    """Scores and improves the candidates of one experiment."""

    def __init__(self, experiment: Experiment) -> None:
        self._learner, self._n, self._pool = experiment.learner, experiment.n, pool_of(experiment)
        self._replaces, self._loss_bound = experiment.change == "replace", experiment.info.loss_bound
        self._probabilities: Floats = self._pool.probabilities
        self._possible, size = np.flatnonzero(self._probabilities), len(self._probabilities)
        self._fits = fits_of(self._learner, self._pool)
        is_batched = isinstance(self._learner, Batched)
        self._is_listed = self._learner.is_randomised or not is_batched or comes_as_indices(size, self._n)
        most = min(self._learner.batch_size(self._pool, self._n), _VALUES_IN_A_BATCH // max(size, self._n))
        self._batch_size = max(1, most) if is_batched or isinstance(self._learner, Stacked) else 1

    @cached_property
    def _refits(self) -> Any:
        return refits_of(self._learner, self._pool, self._n)

    def climb(self, start: Candidate | None, budget: int, step: int, rng: np.random.Generator) -> Climb:
        """Try ``budget`` candidates, ``step`` at a time: neighbours of the best so far, or else new ones."""
        best, failed, error = start, 0, ""
        for done in range(0, budget, step):
            proposed = [
                self._valid(self._moved(best, rng) if start and best else self._new(best, rng), rng)
                for _ in range(min(step, budget - done))
            ]
            for at in range(0, len(proposed), self._batch_size):
                batch, refits = proposed[at : at + self._batch_size], self._refits
                try:
                    scored = list(self._scored(refits, batch))
                except Exception as caught:  # many learners refuse a dataset of a few distinct rows
                    failed, error = failed + len(batch), error or f"{type(caught).__name__}: {caught}"
                    continue
                for each in scored:
                    # A tie moves on, since a loss that jumps is flat almost everywhere.
                    best = each if best is None or each.change >= best.change else best
        return Climb(best, failed, error)

    def confirmed(self, found: Candidate) -> Candidate:
        """The candidate with the change that two plain fits give, less their error and their rounding."""
        if type(self._learner).fit is Learner.fit or not isinstance(self._pool, Finite):
            # A hard instance has a formula and no model, and an ontology's refits are plain already.
            [again] = self._scored(self._refits, [found])
            return replace(again, change=again.change - _ROUNDING)
        fits, point = self._fits, np.array([found.point])
        # The search would single out noise that shows only on odd data, such as a coin tossed at a tie.
        outputs = [fits.outputs(fits.model(rows), point, rows) for rows in (found.rows, found.edited) * 2]
        losses, repeated = np.reshape([each.losses for each in outputs], (2, 2))
        check_repeated(self._learner, losses, repeated)
        before, after = losses.tolist()
        is_exact = before.is_integer() and after.is_integer()
        rounding = 0.0 if is_exact else _ROUNDING * max(before, after, min(self._loss_bound, 1))
        error = sum(float(np.max(each.errors)) for each in outputs[:2])
        return replace(found, change=abs(before - after) - error - rounding)

    def _scored(self, refits: Any, batch: list[Candidate]) -> Iterator[Candidate]:
        rows, size, each = np.stack([one.rows for one in batch]), len(self._probabilities), range(len(batch))
        positions = np.array([one.position for one in batch])
        added = np.array([one.substitute for one in batch]) if self._replaces else None
        samples = Samples(self._n, size, *((rows, None) if self._is_listed else (None, tally(rows, size))))
        edit = Edit(positions, rows[each, positions], added)
        change = batch_change(refits(samples), edit, self._probabilities)
        moved = np.abs(change.at_points)
        moved[each, edit.removed] = np.maximum(moved[each, edit.removed], np.abs(change.at_row))
        moved, losses = moved[:, self._possible], change.before.losses[:, self._possible]
        largest = np.nan_to_num(moved.max(axis=1) - change.error, nan=-np.inf)
        order = [np.argsort(-values, axis=1, kind="stable")[:, :_HINTS] for values in (moved, losses)]
        for one, value, hints in zip(batch, largest, self._possible[np.hstack(order)].tolist(), strict=True):
            yield replace(one, change=float(value), point=hints[0], hints=hints)

    def _any(self, rng: np.random.Generator) -> int:
        return int(self._possible[rng.integers(len(self._possible))])

    def _new(self, best: Candidate | None, rng: np.random.Generator) -> Candidate:
        """A random sample, or copies of one, two or three rows, around the row that is changed."""
        if distinct := rng.integers(4):
            rows = rng.choice(rng.choice(self._possible, distinct), self._n, p=rng.dirichlet([1] * distinct))
        else:
            rows = rng.choice(self._possible, self._n)
        position = int(rng.integers(self._n))
        # A row that moves one model far tends to move others too.
        rows[position] = self._instead_of(best.rows[best.position], best, rng) if best else self._any(rng)
        return Candidate(rows, position, self._any(rng) if self._replaces else None)

    def _moved(self, old: Candidate, rng: np.random.Generator) -> Candidate:
        rows, position, substitute, n = old.rows.copy(), old.position, old.substitute, self._n
        own, some = int(rows[position]), int(rng.choice(rows))
        new = self._instead_of(some, old, rng) if rng.random() < 0.75 else rng.choice(np.unique(rows))
        match rng.choice(5, p=_MOVES[self._replaces]):
            case 0:  # another row is changed
                own = self._instead_of(own, old, rng)
            case 1:  # all copies of one row become another
                rows[rows == some] = new
            case 2:  # some rows become one
                rows[rng.choice(n, int((n + 1) ** rng.random() ** 0.5), replace=False)] = new
            case 3:
                substitute = self._instead_of(substitute or 0, old, rng)
            case _:  # a randomised learner treats positions differently
                position = int(rng.integers(n))
                rows[old.position] = rows[position]
        rows[position] = own
        return Candidate(rows, position, substitute)

    def _instead_of(self, row: int, old: Candidate, rng: np.random.Generator) -> int:
        """Any row, a hint, or one that is near ``row``, at any order of magnitude of its rank."""
        kind = rng.integers(4)
        if kind == 0:
            return int(rng.choice(old.hints))
        if kind == 1 or self._places is None:
            return self._any(rng)
        distances = np.square(self._places[self._possible] - self._places[row]).sum(axis=1)
        rank = min(int(len(distances) ** rng.random()), len(distances) - 1)
        return int(self._possible[np.argsort(distances, kind="stable")[rank]])

    @cached_property
    def _places(self) -> Floats | None:
        """Each row's features and target, where those are numbers."""
        X, y = self._fits.X, self._fits.y
        if not (isinstance(X, np.ndarray) and X.dtype.kind == "f"):
            return None
        return np.column_stack(
            [X.reshape(len(y), -1), y if y.dtype.kind in "fi" else np.unique(y, return_inverse=True)[1]]
        )

    def _valid(self, candidate: Candidate, rng: np.random.Generator) -> Candidate:
        """With a row of a second class among those that stay, if the learner needs one."""
        if needs_two_classes(self._learner):
            labels, others = self._fits.y, np.delete(np.arange(self._n), candidate.position)
            kept = labels[candidate.rows[others]]
            if (kept == kept[0]).all() and len(rest := self._possible[labels[self._possible] != kept[0]]):
                candidate.rows[rng.choice(others)] = rng.choice(rest)
        return candidate
