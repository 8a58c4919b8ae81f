"""Power laws, fitted to the curves of a sweep."""

import math
from collections.abc import Callable, Sequence
from itertools import combinations
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.optimize import least_squares
from scipy.special import chdtrc

from stabgen.report.curves import Curves, without_rounding
from stabgen.report.grid import ordered_values
from stabgen.report.tally import CLEAR
from stabgen.text import counted, number
from stabgen.validation import ArgumentError, Floats

# A quantity's value for each dataset of the cell at a position in the table, or None if it has none.
PerDataset = Callable[[int, str], Floats | None]
# An estimate is fitted by its logarithm from this many standard errors, and below that as it stands.
_PRECISE = 5
# A law fits unless chance gives such residuals this rarely, and also if it is this close to every point.
_LEVEL, _CLOSE = 1e-3, 0.01
# The relative error given to an exact value, so that all weights are finite.
_EXACT = 1e-7


class Rate(NamedTuple):
    """The law ``coefficient * x ** exponent``, fitted to that many ``points``."""

    exponent: float
    exponent_se: float
    coefficient: float
    points: int
    fits: bool
    note: str


def power_law(x: Floats, values: Floats, errors: Floats, correlation: Floats) -> Rate:
    """Fit ln ``values`` to ln ``x`` by least squares, weighted by the relative standard ``errors``.

    >>> x = np.array([10.0, 100, 1000])
    >>> [round(each, 6) for each in power_law(x, 3 / x, 0.3 / x, np.eye(3))[:3]]
    [-1.0, 0.030709, 3.0]
    """
    values, errors = without_rounding(values), np.nan_to_num(errors, posinf=math.inf)
    has_place = np.isfinite(x + values + errors) & (x > 0)
    # Leaving out the noisy cells that happened to be low would flatten the curve.
    used = has_place & ((values > 0) | (errors > 0))
    x, values, errors, points = x[used], values[used], errors[used], int(used.sum())
    notes = [f"Left out, for want of a logarithm: {counted(len(used) - points, 'cell')}."] * (not used.all())
    is_clear = values > CLEAR * errors
    if len(set(x[is_clear])) < 2:
        notes.insert(0, "Fewer than two values are clearly above 0.")
        return Rate(math.nan, math.nan, math.nan, points, False, " ".join(notes))

    design, is_precise = np.column_stack([np.ones(points), np.log(x)]), values > _PRECISE * errors
    logs = np.log(np.where(values > 0, values, 1))
    relative = errors / np.where(is_clear, values, np.inf)
    is_exact = is_precise.all() and relative.max() <= _EXACT
    # A sample without spread is not exact, so beside measured errors it gets the least of those.
    relative = np.maximum(relative, min(relative[relative > _EXACT], default=_EXACT))

    def measured(law: Floats) -> tuple[Floats, Floats]:
        """Each point's relative residual and error. A noisy value's logarithm would be biased."""
        line = design @ law
        level = np.exp(line.clip(-300, 300))
        residuals = np.where(is_precise, logs - line, values / level - 1)
        return residuals, np.where(is_precise, relative, errors / level)

    law = np.polyfit(design[is_clear, 1], logs[is_clear], 1, w=1 / relative[is_clear])[::-1]
    if not is_precise.all():
        law = least_squares(lambda law: np.divide(*measured(law)), law).x
    residuals, spread = measured(law)
    solver = np.linalg.pinv(design / spread[:, None])
    shared = correlation[np.ix_(used, used)] + _EXACT * np.eye(points)
    error = math.sqrt(solver[1] @ shared @ solver[1])
    if points == 2:
        fits, error = False, math.nan if is_exact else error
        notes.insert(0, "Some power law passes through any two points.")
    else:
        # Satterthwaite's chi-square, which for independent cells is the usual one on points - 2 degrees.
        rest = np.eye(points) - design / spread[:, None] @ solver
        expected = rest @ shared @ rest.T
        reduced = np.square(residuals / spread).sum() / expected.trace()
        degrees = expected.trace() ** 2 / np.square(expected).sum()
        error *= math.sqrt(reduced if is_exact else max(reduced, 1))
        off = np.abs(np.where(is_precise, np.expm1(residuals.clip(max=300)), residuals))
        fits = bool(chdtrc(degrees, degrees * reduced) >= _LEVEL or off.max() <= _CLOSE)
        if not fits:
            worst = off[np.abs(residuals / spread).argmax()]
            notes.insert(0, f"No power law fits: a point is {number(100 * worst)}% off the line.")
        elif (has_place & ~used).any():
            fits = False
            notes.insert(0, "No power law fits: a cell that was left out is far below the line.")
    with np.errstate(over="ignore"):
        return Rate(float(law[1]), error, float(np.exp(law[0])), points, fits, " ".join(notes))


def rates(curves: Curves, per_dataset: PerDataset | None = None) -> dict[tuple[int, str], Rate]:
    """The rate of each quantity on each line, by the line's number."""
    x = ordered_values(curves.cells[curves.x].dropna())
    if x is None:
        raise ArgumentError("x", curves.x, "a column of numbers, since a rate is a power of it")
    found, errors = {}, curves.ends("_se")
    for line, (_, members) in enumerate(curves.lines):
        for name in curves.quantities:
            cells = members[curves.estimates[name][members].notna() & members.isin(x.index)]
            if len(cells):
                shared = _correlation(curves.cells.loc[cells], name, per_dataset)
                at, values, se = np.array([each[cells] for each in (x, curves.estimates[name], errors[name])])
                law = power_law(at, values, se, shared)
                # Only their trials tell how far cells at one n agree.
                is_known = per_dataset or "n" not in curves.cells or curves.cells["n"][cells].is_unique
                found[line, name] = law if is_known else law._replace(exponent_se=math.nan)
    return found


def _correlation(cells: pd.DataFrame, name: str, per_dataset: PerDataset | None) -> Floats:
    """That of the cells' means when the datasets that they share are resampled together, in closed form.

    Cells at one n meet the same datasets in the same order, as far as both go.
    """
    correlation = np.eye(len(cells))
    for places in cells.groupby("n").indices.values() if per_dataset else ():
        if per_dataset and len(places) > 1:
            units = {at: _unit(per_dataset(int(cells.index[int(at)]), name)) for at in places}
            for one, other in combinations(units, 2):
                both = min(len(units[one]), len(units[other]))
                correlation[one, other] = correlation[other, one] = units[one][:both] @ units[other][:both]
    return correlation


def _unit(values: Floats | None) -> Floats:
    if values is None or not np.ptp(values) > 0:
        return np.zeros(0)
    centred = values - values.mean()
    return np.asarray(centred / np.linalg.norm(centred))


def rate_table(cells: pd.DataFrame, x: str, y: str | Sequence[str], per_dataset: PerDataset) -> pd.DataFrame:
    """The table of `Run.rate`."""
    curves = Curves(cells, x, y)
    rows = [(curves.lines[line][0], name, *rate) for (line, name), rate in rates(curves, per_dataset).items()]
    return pd.DataFrame(rows, columns=["curve", "quantity", *Rate._fields])
