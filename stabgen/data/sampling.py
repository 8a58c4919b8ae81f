"""Exact i.i.d. sampling of equally likely rows, at a cost that stops growing with n.

Independent Poisson counts, given their total, are multinomial. So a layer of them whose total is at most n,
topped up with single uniform draws, is an exact sample of n rows.
"""

import math
from functools import cached_property, lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from stabgen.core.population import Samples, comes_as_indices, power_of_two_below
from stabgen.validation import Floats, Integers

_FINE_BITS, _COARSE_BITS = 16, 12
# The second layer's tables reach up to 8 sqrt(n) missing draws.
_RUNGS = 128
_MAX_TABULATED_MEAN = 1e5
_FEWEST_ROWS_FOR_TABLES = 64
# A few comparisons cost less than one look-up, where they settle this share of the draws.
_MAX_COMPARISONS, _COMMON_SHARE = 8, 0.998


def uniform_block_size(size: int, n: int) -> int:
    """Datasets per draw: about 2 MB of them, but enough for matrix products to be efficient."""
    width = n if comes_as_indices(size, n) else size
    return power_of_two_below(min(1024, max(2**18 / width, min(32, 2**22 / width))))


def draw_uniform(rng: np.random.Generator, size: int, datasets: int, n: int) -> Samples:
    """Draw ``datasets`` samples of ``n`` rows each, with replacement, from ``size`` rows."""
    if comes_as_indices(size, n):
        return Samples(n, size, indices=rng.integers(size, size=(datasets, n)))
    if size < _FEWEST_ROWS_FOR_TABLES or n > size * _MAX_TABULATED_MEAN:
        counts = rng.multinomial(n, np.full(size, 1 / size), size=datasets).astype(np.float64)
    else:
        counts = _poisson_counts(rng, size, datasets, n)
    return Samples(n, size, tallies=counts)


def _poisson_counts(rng: np.random.Generator, size: int, datasets: int, n: int) -> Floats:
    first = _tables(size, (n,), _FINE_BITS)
    counts, totals = first.draw(rng, np.full(datasets, n))
    while (rejected := np.flatnonzero(totals == 0)).size:
        counts[rejected], totals[rejected] = first.draw(rng, np.full(len(rejected), n))
    # About 3 sqrt(n) draws are missing. If they outnumber the rows, another layer is cheaper than singles.
    if 2 * math.sqrt(n) > size:
        rooms = tuple(round(rung * math.sqrt(n) / 16) for rung in range(_RUNGS))
        layer, more = _tables(size, rooms, _COARSE_BITS).draw(rng, n - totals)
        counts += layer
        totals += more
    singles = np.repeat(np.arange(datasets) * size, n - totals)
    singles += rng.integers(size, size=len(singles))
    np.add.at(counts.reshape(-1), singles, 1.0)
    return counts


class _PoissonTables:
    """Inverse distribution functions, one for each of ``rooms``: the totals that a layer stays just below.

    ``by_slot`` has the count for each value of ``bits`` random bits, or -1 where they do not settle it.
    """

    def __init__(self, size: int, rooms: tuple[int, ...], bits: int) -> None:
        self.size, self.rooms, self.bits = size, np.array(rooms), bits
        means = np.maximum(self.rooms - 3 * np.sqrt(self.rooms), 0) / size
        reach = 10 * np.sqrt(means) + 30  # the mass beyond is far below the resolution of a float
        self.least = np.maximum(means - reach, 0).astype(np.int64)
        counts = self.least[:, None] + np.arange(1, int((means + reach - self.least).max()))
        with np.errstate(divide="ignore"):
            log_mass = np.pad(np.cumsum(np.log(means[:, None] / counts), axis=1), ((0, 0), (1, 0)))
        cdf = np.cumsum(np.exp(log_mass - log_mass.max(axis=1, keepdims=True)), axis=1)
        self.cdf = cdf / cdf[:, -1:]
        edges = np.arange(2**bits + 1) / 2**bits
        at_edges = self.least[:, None] + [np.searchsorted(each, edges, side="right") for each in self.cdf]
        by_slot = np.where(at_edges[:, :-1] == at_edges[:, 1:], at_edges[:, :-1], -1)
        self.by_slot = by_slot.astype(np.min_scalar_type(-1 - int(by_slot.max())))

    def draw(self, rng: np.random.Generator, room: Integers) -> tuple[Floats, Integers]:
        """Counts for each dataset and their total, or zeros where that would exceed its ``room``."""
        tables, cells = np.searchsorted(self.rooms, room, side="right") - 1, len(room) * self.size
        words = rng.integers(2**64, size=-(-cells // 4), dtype=np.uint64)
        slots = words.view(np.uint16)[:cells].reshape(-1, self.size)
        drawn, unsettled, their_slots = self._settle(slots, tables)
        uniforms = (their_slots + rng.random(len(unsettled))) / 2**self.bits
        counts = drawn.astype(np.float64)
        counts.put(unsettled, self._inverse(tables[unsettled // self.size], uniforms))
        totals = (counts @ np.ones(self.size)).astype(np.int64)
        rejected = totals > room
        counts[rejected], totals[rejected] = 0, 0
        return counts, totals

    def _settle(self, slots: NDArray[Any], tables: Integers) -> tuple[NDArray[Any], Integers, NDArray[Any]]:
        """The counts that 16 random bits each settle, the flat places of the others, and their slots."""
        if self._staircase is not None:
            order, ends = self._staircase
            drawn = np.zeros(slots.shape, dtype=np.int8)
            for end in ends[:-1]:
                drawn += (slots >= end).view(np.int8)
            unsettled = np.flatnonzero(slots >= ends[-1])
            return drawn, unsettled, order.take(slots.take(unsettled))
        if len(self.rooms) == 1:
            drawn = self.by_slot.take(slots)
        else:
            slots >>= 16 - self.bits
            drawn = self.by_slot.take(slots + (tables << self.bits)[:, None])
        unsettled = np.flatnonzero(drawn < 0)
        return drawn, unsettled, slots.take(unsettled)

    @cached_property
    def _staircase(self) -> tuple[Integers, list[int]] | None:
        """For a small mean: the slots sorted by count, rare and unsettled last, and where each count ends."""
        common = int(self.least[0] + np.searchsorted(self.cdf[0], _COMMON_SHARE)) + 1
        if len(self.rooms) > 1 or common > _MAX_COMPARISONS:
            return None
        steps = np.where(self.by_slot[0] < 0, common, np.minimum(self.by_slot[0], common))
        return np.argsort(steps, kind="stable"), np.cumsum(np.bincount(steps))[:common].tolist()

    def _inverse(self, tables: Integers, uniforms: Floats) -> Integers:
        if len(self.rooms) == 1:
            return np.asarray(self.least + np.searchsorted(self.cdf[0], uniforms, side="right"))
        # Complex numbers sort by their real part first, so one search covers every table.
        places = np.searchsorted(self._ordered, tables + 1j * uniforms, side="right")
        return np.asarray(self.least[tables] + places - tables * self.cdf.shape[1])

    @cached_property
    def _ordered(self) -> NDArray[np.complex128]:
        return np.ravel(np.arange(len(self.cdf))[:, None] + 1j * self.cdf)


_tables = lru_cache(maxsize=16)(_PoissonTables)
