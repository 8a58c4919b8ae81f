"""Exact i.i.d. sampling of equally likely rows, at a cost that stops growing with n.

Independent Poisson counts, given their total, are multinomial. So a layer of them whose total is at most n,
topped up with single uniform draws, is an exact sample of n rows.
"""

import math
from functools import lru_cache

import numpy as np

from stabgen.arguments import Floats, Integers
from stabgen.samples import Samples, power_of_two_below, tally

_SLOTS = 1 << 16
_MOST_TABULATED_MEAN = 1e5
_FEWEST_ROWS_FOR_TABLES = 64


def uniform_block_size(size: int, n: int) -> int:
    """Datasets per draw: about 2 MB of them, but enough for matrix products to be efficient."""
    width = n if _as_indices(size, n) else size
    return power_of_two_below(min(1024, max(2**18 / width, min(32, 2**22 / width))))


def draw_uniform(rng: np.random.Generator, size: int, datasets: int, n: int) -> Samples:
    """Draw ``datasets`` samples of ``n`` rows each, with replacement, from ``size`` rows."""
    if _as_indices(size, n):
        return Samples(n, size, indices=rng.integers(size, size=(datasets, n)))
    if n <= size:
        counts = tally(rng.integers(size, size=(datasets, n)), size)
    elif size < _FEWEST_ROWS_FOR_TABLES or n > size * _MOST_TABULATED_MEAN:
        counts = rng.multinomial(n, np.full(size, 1 / size), size=datasets)
    else:
        return Samples(n, size, tallies=_poisson_counts(rng, size, datasets, n))
    return Samples(n, size, tallies=counts.astype(np.float64))


def _as_indices(size: int, n: int) -> bool:
    return 4 * n <= size


def _poisson_counts(rng: np.random.Generator, size: int, datasets: int, n: int) -> Floats:
    counts, totals = _poisson_layer(rng, size, np.full(datasets, n), n)
    missing = n - totals
    while (short := np.flatnonzero(missing > 2 * size)).size:
        # Rounding to three leading bits lets datasets share a few tables.
        fraction, exponent = np.frexp(missing[short])
        levels = np.ldexp(np.floor(fraction * 8) / 8, exponent)
        for level in np.unique(levels):
            group = short[levels == level]
            layer, totals = _poisson_layer(rng, size, missing[group], int(level))
            counts[group] += layer
            missing[group] -= totals
    singles = np.repeat(np.arange(datasets) * size, missing)
    singles += rng.integers(size, size=len(singles))
    np.add.at(counts.reshape(-1), singles, 1.0)
    return counts


def _poisson_layer(
    rng: np.random.Generator, size: int, room: Integers, level: int
) -> tuple[Floats, Integers]:
    """Counts whose total is a little below ``level``, or zeros where it exceeds a dataset's ``room``."""
    first, cdf, by_slot = _poisson_table((level - 3 * math.sqrt(level)) / size)
    cells = len(room) * size
    slots = rng.integers(2**64, size=-(-cells // 4), dtype=np.uint64).view(np.uint16)[:cells]
    drawn = by_slot.take(slots)
    # Where 16 random bits do not settle the count, more bits do.
    unsettled = np.flatnonzero(drawn < 0)
    uniforms = (slots[unsettled] + rng.random(len(unsettled))) / _SLOTS
    drawn[unsettled] = first + np.searchsorted(cdf, uniforms, side="right")
    counts = drawn.reshape(-1, size).astype(np.float64)
    totals = (counts @ np.ones(size)).astype(np.int64)
    rejected = totals > room
    counts[rejected] = 0
    totals[rejected] = 0
    return counts, totals


@lru_cache(maxsize=64)
def _poisson_table(mean: float) -> tuple[int, Floats, np.typing.NDArray[np.int32]]:
    """The least count, the distribution function from there, and the count for each 16-bit slot or -1."""
    reach = 10 * math.sqrt(mean) + 30  # the mass beyond is far below the resolution of a float
    first = max(0, int(mean - reach))
    log_mass = np.cumsum(np.log(mean / np.arange(first + 1, int(mean + reach))))
    log_mass = np.concatenate([[0.0], log_mass])
    cdf = np.cumsum(np.exp(log_mass - log_mass.max()))
    cdf /= cdf[-1]
    at_edges = first + np.searchsorted(cdf, np.arange(_SLOTS + 1) / _SLOTS, side="right")
    return first, cdf, np.where(at_edges[:-1] == at_edges[1:], at_edges[:-1], -1).astype(np.int32)
