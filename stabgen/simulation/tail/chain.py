"""A Markov chain on datasets, which leaves their law unchanged given that the gap is above a level."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from stabgen.core.experiment import Experiment
from stabgen.core.learner import Learner
from stabgen.core.population import Samples, UnitInterval, comes_as_indices, tally
from stabgen.core.protocols import Seeded
from stabgen.core.risks import Evaluator, Risks
from stabgen.fingerprint import is_known_class
from stabgen.simulation.fitting import checked_risks
from stabgen.validation import Floats, Integers

_MAX_ORDERED_ROWS = 10**5
# Up to this many draws for each row of the population, a list is cheaper to redraw than a tally.
_LISTED_COPIES = 8


class Particles(NamedTuple):
    """Datasets as lines of rows, of values or of counts, each with its seed and the gap that its fit gave.

    A gap is never computed twice, so any other randomness of that fit is part of the state too.
    """

    data: NDArray[Any]
    seeds: Integers
    gaps: Floats

    def take(self, datasets: Any) -> "Particles":
        return Particles(*(each[datasets] for each in self))


@dataclass(frozen=True)
class Layout:
    """How the chain holds a dataset: in ``width`` numbers, which are counts if it ``is_tallied``."""

    width: int
    is_tallied: bool = False
    is_ordered: bool = False

    @classmethod
    def of(cls, population: Any, learner: Learner, n: int) -> "Layout":
        if isinstance(population, UnitInterval):
            return cls(n)
        size = len(population.probabilities)
        # A tally gets a new order at each fit. That leaves the law unchanged too, but forgets a rare order.
        sees_order = learner.is_randomised or type(learner).evaluator is Learner.evaluator
        if comes_as_indices(size, n) or (sees_order and n <= _MAX_ORDERED_ROWS):
            return cls(n, is_ordered=True)
        return cls(n) if n <= min(_LISTED_COPIES * size, _MAX_ORDERED_ROWS) else cls(size, is_tallied=True)


class Chain:
    """Draws and moves particles with one generator. ``solver_error`` is the largest of any fit so far."""

    def __init__(self, plan: Experiment, evaluate: Evaluator, rng: np.random.Generator) -> None:
        self._plan, self._evaluate, self._rng = plan, evaluate, rng
        self._population: Any = plan.population
        self._layout = Layout.of(plan.population, plan.learner, plan.n)
        self._is_finite = not isinstance(plan.population, UnitInterval)
        self._is_seeded = isinstance(plan.learner, Seeded)
        self.solver_error = 0.0

    def drawn(self, count: int) -> Particles:
        n = self._plan.n
        data = self._counts(np.full(count, n)) if self._layout.is_tallied else self._rows(count * n)
        return self._fitted(data.reshape(count, -1), self._rng.integers(2**31, size=count))

    def resampled(self, particles: Particles, count: int) -> Particles:
        """``count`` copies, of which each particle expects the same number and gets it to within one."""
        kept = len(particles.gaps)
        return particles.take((np.arange(count) * kept + self._rng.integers(kept)) // count)

    def move(self, particles: Particles, level: float, rate: float) -> float:
        """Redraw each row, and the seed, with probability ``rate``, unless the gap then falls to the level.

        Redrawing is reversible, so this is Metropolis's rule. It works in place and returns the share moved.
        """
        rng, data, seeds = self._rng, particles.data.copy(), particles.seeds
        if self._layout.is_tallied:
            removed = rng.binomial(data, rate)
            data += self._counts(removed.sum(axis=1)) - removed
        elif len(places := np.flatnonzero(rng.random(data.shape) < rate)):
            data.put(places, self._rows(len(places)))
        seeds = np.where(rng.random(len(seeds)) < rate, rng.integers(2**31, size=len(seeds)), seeds)
        proposed = self._fitted(data, seeds)
        is_above = proposed.gaps > level
        for old, new in zip(particles, proposed, strict=True):
            old[is_above] = new[is_above]
        return float(is_above.mean())

    def _rows(self, count: int) -> NDArray[Any]:
        if not self._is_finite:
            return np.ravel(self._population.draw(self._rng, 1, count))
        probabilities = self._population.probabilities
        weights = None if (probabilities == probabilities[0]).all() else probabilities
        return np.asarray(self._rng.choice(len(probabilities), count, p=weights))

    def _counts(self, totals: Integers) -> Integers:
        return self._rng.multinomial(totals, self._population.probabilities)

    def _fitted(self, data: NDArray[Any], seeds: Integers) -> Particles:
        step = self._plan.batch_size
        parts = (slice(start, start + step) for start in range(0, len(data), step))
        # The evaluator gets copies, since a user's may write into them.
        risks = Risks.joined(self._risks(data[part].copy(), seeds[part].copy()) for part in parts)
        self.solver_error = max(self.solver_error, float(risks.solver_error))
        return Particles(data, seeds, risks.true - risks.empirical)

    def _risks(self, data: NDArray[Any], seeds: Integers) -> Risks:
        plan, batch = self._plan, self._samples(data, seeds) if self._is_finite else data
        try:
            risks = self._evaluate(batch, self._rng.spawn(1)[0])
        except Exception as error:
            error.add_note(f"This was raised while the learner {plan.info.label} met a dataset of its tail.")
            raise
        return risks if is_known_class(type(plan.learner)) else checked_risks(risks, plan, len(data))

    def _samples(self, data: Integers, seeds: Integers) -> Samples:
        n, size, given = self._plan.n, len(self._population.probabilities), seeds if self._is_seeded else None
        if self._layout.is_ordered:
            return Samples(n, size, indices=data, seeds=given)
        counts = data.astype(np.float64) if self._layout.is_tallied else tally(data, size)
        return Samples(n, size, tallies=counts, seeds=given)
