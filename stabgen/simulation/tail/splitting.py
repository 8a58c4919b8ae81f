"""Multilevel splitting. A pilot fixes a ladder of levels, which independent replicates then climb.

A replicate adapts nothing, so its estimate of P[gap > t] is unbiased at every t, even if it mixes badly.
"""

import math
from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

import numpy as np

from stabgen.core.experiment import Experiment
from stabgen.core.risks import Evaluator
from stabgen.simulation.tail.chain import Chain
from stabgen.validation import Floats

REPLICATES = 12
_TAIL_STREAM = 6
_KEPT_SHARE, _MOVES, _ACCEPTANCE = 0.25, 4, 0.35
# The pilot's own estimate is rough, so it climbs past delta by this factor.
_OVERSHOOT = 20
# The further moves in which the pilot looks for a larger gap, once all its gaps are equal.
_PATIENCE = 40
# Relative to the largest gap, or to 1. Equal gaps may differ by their rounding.
_TIE = 1e-13


class Rung(NamedTuple):
    """A level, and the rate at which rows are redrawn above it."""

    level: float
    rate: float


class Climb(NamedTuple):
    """One replicate: the ``weights`` of its ``gaps`` above t sum to its estimate of P[gap > t]."""

    gaps: Floats
    weights: Floats
    solver_error: float


class Splitting:
    """The work on one cell. A task's bits depend on the plan and on that task alone."""

    def __init__(self, plan: Experiment) -> None:
        self._plan, self._particles = plan, plan.particles

    @cached_property
    def _evaluator(self) -> Evaluator:
        return self._plan.learner.evaluator(self._plan.population, self._plan.n)

    def _chain(self, number: int) -> Chain:
        return Chain(self._plan, self._evaluator, self._plan.rng(_TAIL_STREAM, number))

    def pilot(self) -> Iterator[Rung]:
        """Rungs until their probability is well below delta, or until no larger gap is found."""
        chain, count = self._chain(0), self._particles
        particles, probability, rung = chain.drawn(count), 1.0, Rung(-math.inf, 1.0)
        while probability * _OVERSHOOT > self._plan.info.delta:
            for _ in range(_PATIENCE):
                if (level := _next_level(particles.gaps)) < particles.gaps.max():
                    break
                chain.move(particles, *rung)
            else:
                yield Rung(level, rung.rate)
                return
            kept = particles.take(particles.gaps > level)
            probability *= len(kept.gaps) / count
            particles, rate = chain.resampled(kept, count), rung.rate
            for _ in range(_MOVES):
                rate = min(1.0, rate * math.exp(3 * (chain.move(particles, level, rate) - _ACCEPTANCE)))
            yield (rung := Rung(level, rate))

    def replicate(self, ladder: list[Rung], number: int) -> Climb:
        """Each particle that falls short of a level keeps the weight that it had on the way there."""
        chain, count = self._chain(1 + number), self._particles
        particles, weight, left = chain.drawn(count), 1 / count, list[tuple[Floats, float]]()
        for level, rate in ladder:
            if not (is_above := particles.gaps > level).any():
                break
            left.append((particles.gaps[~is_above], weight))
            weight *= float(is_above.mean())
            particles = chain.resampled(particles.take(is_above), count)
            for _ in range(_MOVES):
                chain.move(particles, level, rate)
        left.append((particles.gaps, weight))
        gaps, places = np.unique(np.concatenate([gaps for gaps, _ in left]), return_inverse=True)
        weights = np.concatenate([np.full(len(gaps), weight) for gaps, weight in left])
        return Climb(gaps, np.bincount(places, weights).astype(np.float64), chain.solver_error)


def expected_fits(plan: Experiment) -> int:
    """Those of the pilot and the replicates together, unless the gap has a largest value."""
    rungs = math.ceil(math.log(plan.info.delta / _OVERSHOOT, _KEPT_SHARE))
    return (1 + REPLICATES) * plan.particles * (1 + _MOVES * rungs)


def _next_level(gaps: Floats) -> float:
    """A level between two gaps that keeps about the wanted share, or one above them all if they are tied."""
    ordered, tie = np.sort(gaps), _TIE * max(1.0, float(np.abs(gaps).max()))
    if not len(cuts := np.flatnonzero(np.diff(ordered) > tie)):
        return float(ordered[-1] + tie)
    shares = 1 - (cuts + 1) / len(gaps)
    cut = cuts[np.abs(np.log(shares / _KEPT_SHARE)).argmin()]
    # Not the middle, where gaps on a lattice may have a value that no particle took.
    return float(ordered[cut] + (ordered[cut + 1] - ordered[cut]) / math.e)
