"""Estimates with their standard errors, and two-sided 99.9% intervals that hold for every law."""

import math
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import scipy  # loads scipy.special on first use, which worker processes never reach

from stabgen import bounds
from stabgen.bisection import bisect, bracket_integers
from stabgen.validation import Floats

TAIL = 0.0005
# The shares of its capital that a bet in `bounded_mean_interval` may risk.
_BETS = np.array([0.99, 0.9, 0.7, *(0.5**k for k in range(1, 14))])


class Interval(NamedTuple):
    """Verdicts rest on ``low`` and ``high``. The standard error ``se`` describes the sample, and no more."""

    estimate: float
    low: float
    high: float
    se: float = math.nan

    def absolute(self) -> "Interval":
        """The interval of the absolute value."""
        ends = abs(self.low), abs(self.high)
        low = 0.0 if self.low <= 0 <= self.high else min(ends)
        return Interval(abs(self.estimate), low, max(ends), self.se)

    def sqrt(self) -> "Interval":
        """The interval of the root, whose standard error is the delta method's."""
        root, low, high = map(math.sqrt, self.clipped(0, math.inf)[:3])
        return Interval(root, low, high, self.se / (2 * root) if root else self.se)

    def widened(self, error: float) -> "Interval":
        return self._replace(low=self.low - error, high=self.high + error)

    def clipped(self, least: float, largest: float) -> "Interval":
        estimate, low, high = (min(max(value, least), largest) for value in self[:3])
        return Interval(estimate, low, high, self.se)


UNDEFINED = Interval(math.nan, math.nan, math.nan)


def _moments(parts: Iterable[Floats]) -> tuple[int, float, float]:
    """The count, the mean and the sum of squared deviations of values that come in parts."""
    count, mean, scatter = 0, 0.0, 0.0
    for values in parts:
        part_mean, total = float(values.mean()), count + len(values)
        shift = part_mean - mean
        scatter += float(np.square(values - part_mean).sum()) + shift**2 * count * len(values) / total
        mean += shift * (len(values) / total)
        count = total
    return count, mean, scatter


def bounded_mean_interval(
    parts: Iterable[Floats], largest: float, least: float = 0.0, *, tail: float = TAIL
) -> Interval:
    """The mean of i.i.d. values in [``least``, ``largest``], which come in parts to keep memory small.

    Each end fails with probability at most ``tail``, whatever their law. An infinite end of the range gives
    an infinite end of the interval, since no sample rules out a rare value that is large enough.
    """
    count, mean, scatter = _moments(parts)
    if not math.isfinite(mean):
        return UNDEFINED
    below, above = (
        _chernoff_room(
            distance,
            largest - least,
            count,
            tail / 2,
            _betting_room(distance, scatter / count, count, tail / 2),
        )
        for distance in (mean - least, largest - mean)
    )
    return Interval(mean, mean - below, mean + above, math.sqrt(scatter / (count - 1) / count))


def share_interval(hits: int, count: int) -> Interval:
    """A probability, with Clopper and Pearson's interval."""
    share = hits / count
    missed, high = np.asarray(bounds.clopper_pearson(errors=[count - hits, hits], n=count, delta=TAIL))
    return Interval(share, 1 - float(missed), float(high), math.sqrt(share * (1 - share) / (count - 1)))


def _chernoff_room(mean: float, largest: float, count: int, tail: float, room: float) -> float:
    """``room``, or less by Chernoff's bound, which is the better one where most values are at an end.

    This is `bounds.kl` for one number, which that takes a hundred times as long to find.
    """
    if not 0 < largest < math.inf:
        return room
    share, cost, entropy = min(mean / largest, 1.0), -math.log(tail) / count, scipy.special.rel_entr

    def is_possible(drop: float) -> bool:
        true = share - drop / largest
        return bool(entropy(share, true) + entropy(1 - share, 1 - true) <= cost)

    return bisect(is_possible, 0.0, room, midpoint=lambda low, high: (low + high) / 2, max_steps=30)[1]


def _betting_room(mean: float, variance: float, count: int, tail: float) -> float:
    """How far the true mean of values >= 0 can be below their ``mean``, but for a chance of ``tail``.

    At the true mean m, the product of 1 + b (x/m - 1) has expectation 1 for each bet b, and it grows as m
    falls. With ln(1 + b y) >= b y - psi y^2 for y >= -1, Markov's inequality and a union bound over the
    bets rule out every m below the smaller root of a quadratic.
    """
    if not 0 < mean < math.inf:
        return max(mean, 0.0)
    psi, cost = -np.log1p(-_BETS) - _BETS, math.log(len(_BETS) / tail) / count
    a, b, c = _BETS + psi + cost, _BETS + 2 * cost, psi * (math.sqrt(variance) / mean) ** 2 + cost
    discriminant = b * b - 4 * a * c
    shares = 2 * c / (b + np.sqrt(np.maximum(discriminant, 0)))
    return mean * float(shares[discriminant >= 0].min(initial=1.0))


def upper_quantile_interval(
    gaps: Floats, delta: float, *, limit: float = 1.0, slack: float = 0.0
) -> Interval:
    """The 1 - delta quantile between order statistics. It reorders ``gaps``, which lie within ±``limit``.

    With K ~ Binomial(count, delta) values beyond the quantile, the k-th largest is below it with probability
    at most P[K < k], and above it with probability at most P[K >= k]. Both hold with ties too. The interval
    also covers every level that is within ``slack`` of 1 - delta.

    The standard error is K's standard deviation, times the spacing of the values near the quantile.
    """
    count = len(gaps)
    high_rank = _last_rank_reached(count, delta - slack, 1 - TAIL)
    low_rank = _last_rank_reached(count, delta + slack, TAIL) + 1
    rank, deviation = min(math.floor(count * delta) + 1, count), math.sqrt(count * delta * (1 - delta))
    near = max(rank - math.ceil(2 * deviation), 1), min(rank + math.ceil(2 * deviation), count)
    ranks = (rank, low_rank, high_rank, *near)
    gaps.partition([count - rank for rank in ranks if 1 <= rank <= count])
    estimate, low, high, above, below = (
        limit if rank < 1 else -limit if rank > count else float(gaps[count - rank]) for rank in ranks
    )
    is_inside = 1 < rank < count  # a sample says nothing of the spacing beyond its ends
    return Interval(
        estimate, low, high, (above - below) * deviation / (near[1] - near[0]) if is_inside else math.nan
    )


def _last_rank_reached(count: int, delta: float, probability: float) -> int:
    """The largest k with P[K >= k] >= ``probability``."""

    def is_reached(rank: int) -> bool:
        return bool(scipy.special.betainc(rank, count - rank + 1, delta) >= probability)

    return bracket_integers(is_reached, 0, count + 1)[0]
