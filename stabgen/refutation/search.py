"""A grid of n, gamma and delta, climbs from its best points, and points scattered between them."""

import itertools
import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from stabgen.bounds.coins import Coins
from stabgen.core.bound import Bound
from stabgen.refutation.instances import QUANTILES, STATISTICS, coins_of, laws, ratios, refutes
from stabgen.text import joined
from stabgen.validation import ArgumentError, Floats, Range, whole_numbers

Points = NDArray[np.void]
COLUMNS = np.dtype(
    [("n", "i8"), ("gamma", "f8"), ("delta", "f8"), ("instance", "O"), ("p", "f8")]
    + [(name, "f8") for name in ("attained", "bound", "ratio")]
)
AXES = ("n", "gamma", "delta")
MAX_VALUES, MAX_POINTS = 1000, 1_000_000
MIN_DELTA = 1e-300

_ALLOWED = {
    "n": whole_numbers(1, 10**12),
    "gamma": Range("a number from 0 to 0.5", 0, 0.5, includes_low=True, includes_high=True),
    "delta": Range("a number from 1e-300 to below 1", MIN_DELTA, 1, includes_low=True),
}
_GRID = {
    "n": (1, 2, 3, 4, 5, 7, 10, 15, 20, 30, 50, 100, 200, 500, 1e3, 3e3, 1e4, 1e5, 1e6, 1e8, 1e10, 1e12),
    "gamma": (
        0,
        1e-12,
        1e-9,
        1e-7,
        1e-6,
        1e-5,
        1e-4,
        3e-4,
        1e-3,
        3e-3,
        0.01,
        0.02,
        0.05,
        0.1,
        0.2,
        0.35,
        0.5,
    ),
    "delta": (1e-300, 1e-100, 1e-50, 1e-24, 1e-12, 1e-6, 1e-3, 0.01, 0.05, 0.1, 0.2, 0.4, 0.7, 0.9, 0.999),
}
# A climb's steps, in cells of the grid.
_STEPS = (0.5, 0.5, 0.25, 0.25, 0.12, 0.06, 0.03, 0.015)
_MAX_SCATTERED = 10_000
# Means over a population, which gamma bounds for any learner. The catalogue's formulas grow with them.
_AT_MOST_GAMMA = ("hypothesis_stability", "pointwise_stability")


@dataclass(frozen=True)
class Axis:
    """The grid's ``values`` of one argument. In a range, a climb may also visit what lies between them."""

    name: str
    values: Floats
    is_range: bool

    @classmethod
    def of(cls, name: str, given: Any) -> "Axis":
        """From None for everything, a tuple (low, high) for a range, or else the values to try."""
        grid = np.array(_GRID[name], dtype=float)
        if given is None:
            return cls(name, grid, True)
        allowed = f"a number, a list of 1 to {MAX_VALUES:,} numbers, or a tuple (low, high)"
        if isinstance(given, range | list) and given[MAX_VALUES:]:
            raise ArgumentError(name, given, allowed)
        values = _ALLOWED[name].array(name, given)
        is_range = isinstance(given, tuple) and values.shape == (2,)
        if values.ndim > 1 or not 1 <= values.size <= MAX_VALUES or (is_range and values[0] > values[1]):
            raise ArgumentError(name, given, allowed)
        inside = grid[(grid > values[0]) & (grid < values[1])] if is_range else []
        return cls(name, np.union1d(values, inside), is_range)

    def __str__(self) -> str:
        texts = [f"{value:,.0f}" if 1 <= value < 1e7 else f"{value:g}" for value in self.values]
        is_wide = len(texts) > 1 and self.is_range
        return f"{self.name} from {texts[0]} to {texts[-1]}" if is_wide else f"{self.name} = {joined(texts)}"

    def position(self, values: Floats) -> Floats:
        """Where ``values`` lie, in cells of the grid."""
        return np.interp(_log(values), _log(self.values), np.arange(len(self.values)))

    def moved(self, values: Floats, step: Floats | float) -> Floats:
        """Round numbers about ``step`` cells from ``values``."""
        if not (self.is_range and np.any(step)):
            return values
        found = np.exp(np.interp(self.position(values) + step, range(len(self.values)), _log(self.values)))
        rounded = [_round_size(value) if self.name == "n" else float(f"{value:.3g}") for value in found]
        return np.clip(rounded, self.values[0], self.values[-1])


def _round_size(n: float) -> float:
    """Every new n needs a binomial table, so the larger ones are few."""
    n = 10 ** (round(2 * math.log10(n)) / 2) if n > 10_000 else n
    return float(f"{n:.{2 if 10 < n < 200 else 1}g}")


def _log(values: Floats) -> Floats:
    return np.log(np.where(values > 0, values, 1e-15))


def is_searchable(bound: Bound) -> bool:
    return bound.statistic in STATISTICS and (
        not (bound.measured or bound.fixed) or (bound.built_in and set(bound.measured) <= set(_AT_MOST_GAMMA))
    )


def axes_for(bound: Bound, **given: Any) -> list[Axis]:
    """The axes of n, gamma and delta. delta is NaN where neither side of the claim depends on it."""
    axes = [Axis.of(name, given.get(name)) for name in AXES]
    if bound.statistic not in QUANTILES and "delta" not in bound.inputs:
        axes[2] = Axis("delta", np.array([math.nan]), False)
    if (count := math.prod(len(axis.values) for axis in axes)) > MAX_POINTS:
        raise ValueError(
            f"A search has at most {MAX_POINTS:,} points, and these values of n, gamma and delta make "
            f"{count:,}. Give fewer, or give a range."
        )
    return axes


def search(bound: Bound, axes: list[Axis]) -> Points:
    """Every point searched, in order."""
    grid = np.array(list(itertools.product(*(axis.values for axis in axes))))
    coins = cache(coins_of)  # but not for a user's list of sizes, whose tables could fill the memory
    points = _searched(bound, grid, coins if axes[0].is_range else coins_of)
    # At a large gamma many a bound is nearly attained, which would draw a single climb away from a failure.
    gammas = axes[1].values[:: len(axes[1].values) // 32 + 1]
    starts = [each[each["ratio"].argmax()] for each in (points[points["gamma"] == gamma] for gamma in gammas)]
    best, found = np.array(starts, dtype=COLUMNS), [points]
    directions = np.concatenate([np.eye(3), -np.eye(3), [[1, -1, 0], [-1, 1, 0]]])
    for step in _STEPS:
        moves = [
            [
                axis.moved(best[axis.name].astype(float), step * sign)
                for axis, sign in zip(axes, signs, strict=True)
            ]
            for signs in directions
        ]
        near = _searched(bound, np.transpose(moves, (0, 2, 1)).reshape(-1, 3), coins)
        choices = np.vstack([best, near.reshape(len(directions), -1)])
        best = choices[choices["ratio"].argmax(axis=0), np.arange(len(best))]
        found.append(near)
    if not refutes(best["ratio"]).any():  # a bound with cases may be false in a band that has no slope to it
        rng, count = np.random.default_rng(0), min(2 * len(grid) + 1000, _MAX_SCATTERED)
        at = [axis.moved(rng.choice(axis.values, count), rng.uniform(-0.5, 0.5, count)) for axis in axes]
        found.append(_searched(bound, np.column_stack(at), coins))
    points = np.concatenate(found)
    keys = np.nan_to_num(np.column_stack([points[name] for name in AXES]))
    return points[np.unique(keys, axis=0, return_index=True)[1]]


def _searched(bound: Bound, at: Floats, coins: Callable[[int], Coins]) -> Points:
    """The bound and the worst instance at each row of n, gamma and delta."""
    points, statistic = np.zeros(len(at), dtype=COLUMNS), str(bound.statistic)
    points["n"], points["gamma"], points["delta"] = at.T
    points["bound"], points["attained"] = _values(bound, points), -np.inf
    for n in np.unique(points["n"]):
        rows = np.flatnonzero(points["n"] == n)
        for law in laws(statistic, coins(int(n)), points["gamma"][rows], points["delta"][rows]):
            is_worse = law.attained > points["attained"][rows]
            for name, values in law._asdict().items():
                points[name][rows[is_worse]] = np.broadcast_to(values, rows.shape)[is_worse]
    points["ratio"] = ratios(points["attained"], points["bound"])
    return points


def _values(bound: Bound, points: Points) -> Floats:
    gamma = points["gamma"]
    columns = {name: points[name] for name in AXES} | {"beta": 2 * gamma, "loss_bound": np.ones_like(gamma)}
    columns |= dict.fromkeys(_AT_MOST_GAMMA, gamma)
    if bound.built_in:  # the calculators take arrays
        return np.asarray(bound.function(**{name: columns[name].copy() for name in bound.inputs}))
    rows = zip(*(column.tolist() for column in columns.values()), strict=True)
    with np.errstate(all="ignore"):
        return np.array([_value(bound, dict(zip(columns, row, strict=True))) for row in rows])


def _value(bound: Bound, point: dict[str, float]) -> float:
    """`Bound.evaluate`, but many times as quick. It takes a negative value too, as at a delta near 1."""
    try:
        value = bound.function(**{name: point[name] for name in bound.inputs})
    except Exception:  # `evaluate` says what that means
        value = None
    try:
        return value if isinstance(value, float) and not math.isnan(value) else bound.evaluate(**point)
    except ValueError as error:
        hint = "Let it return math.inf where it claims nothing, or narrow the search by n, gamma or delta."
        raise ValueError(f"{str(error).rstrip('.')}. {hint}") from error
