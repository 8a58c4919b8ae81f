"""The distribution of one cell's gaps, against the bounds on its tail."""

from __future__ import annotations

from itertools import cycle
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from numpy.typing import ArrayLike
from scipy.special import betaincinv

from stabgen.report import style
from stabgen.report.grid import PICK_AXES, CellGrid, loss_suffix
from stabgen.report.layout import Labels, Panel, optional_axes
from stabgen.report.scales import set_axis
from stabgen.report.statistics import QUANTILE, line_styles
from stabgen.report.style import COLOURS, DARK
from stabgen.simulation.claims import BUILT_IN
from stabgen.simulation.intervals import TAIL
from stabgen.text import number, upper_bound
from stabgen.validation import ArgumentError, Floats, Range

_GAP = Range("true minus empirical risks, which are finite", -style.LARGEST, style.LARGEST)
_GAP_LABEL = "gap = true risk − empirical risk"
_MAX_BINS = 60


class _Cell(NamedTuple):
    """One cell's gaps, its bounds on their quantile with the dashes of each, and what a figure says of it."""

    gaps: Floats
    tails: list[tuple[dict[Any, Any], Any]]
    facts: pd.DataFrame
    notes: list[str]


def _checked(gaps: ArrayLike, checks: pd.DataFrame, ignoring: tuple[str, ...]) -> _Cell:
    values = _GAP.array("gaps", gaps).ravel()
    if not len(values):
        raise ArgumentError("gaps", gaps, "one or more numbers")
    if isinstance(checks, pd.DataFrame) and checks.empty:
        return _Cell(values, [], checks, [])
    grid = CellGrid(checks)
    if len(grid.cells) > 1:
        raise ValueError(
            f"checks must be the rows of the one cell that the gaps are from; got {len(checks):,} rows "
            f"of {len(grid.cells):,} cells."
        )
    if (largest := grid.cells["loss_bound"].iloc[0]) * (1 + 1e-8) < np.abs(values).max():
        raise ArgumentError("gaps", gaps, f"true minus empirical risks, from -{largest:g} to {largest:g}")
    rows = QUANTILE.rows(grid)
    by_claim = {row["claim"]: row for row in rows.to_dict("records")}
    tails = [(by_claim[claim], dashes) for (claim, _), dashes in line_styles(rows).items()]
    return _Cell(values, tails, grid.cells, grid.notes(ignoring))


@optional_axes
def plot_gap_histogram(
    ax: Axes | None,
    gaps: ArrayLike,
    checks: pd.DataFrame,
    *,
    title: str | None = None,
    labels: Labels | None = None,
) -> Axes:
    """Draw a histogram of the gaps, with their 1 - delta quantile and the bounds on it.

    A bound so far out that it would squeeze the histogram flat is given in a note instead.

    Parameters
    ----------
    ax : Axes, optional
        Where to draw. If it is None or left out, a new figure.
    gaps : array_like
        ``cell.true_risk - cell.empirical_risk``, in any shape.
    checks : DataFrame
        The rows of that one cell, such as ``cell.checks``. It may have none.
    title : str, optional
        A title in place of the built-in one. The empty text gives none.
    labels : mapping of str to str, optional
        New names for legend entries, for the names within them, and for the axes' keys or labels.

    Returns
    -------
    Axes
        The axes that were drawn on.

    Raises
    ------
    ValueError
        If a gap is not a number within the loss's range, or ``checks`` has rows of several cells.

    Examples
    --------
    >>> import stabgen
    >>> cell = stabgen.simulate("bernoulli", "mean", n=50, trials=30)
    >>> plot_gap_histogram(cell.true_risk - cell.empirical_risk, cell.checks).get_title()
    'Distribution of the gap'
    """
    values, tails, facts, notes = _checked(gaps, checks, PICK_AXES)
    panel = Panel(ax, title, labels)
    ax, key, edges = panel.ax, panel.guides, _edges(values)
    panel.notes += notes
    # Bins differ in width, so only a density is fair. A lone value has none.
    lone = len(edges) == 2
    heights = [1.0] if lone else np.histogram(values, edges, density=True)[0]
    key.append((ax.stairs(heights, edges, fill=True, color=COLOURS[4]), f"{len(values):,} datasets"))
    low, high = min(float(edges[0]), 0.0), max(float(edges[-1]), 0.0)
    reach, marked = high + 3 * (high - low), [high]
    if tails and low <= (quantile := float(tails[0][0]["estimate"])) <= high:
        label = f"measured {number(1 - float(tails[0][0]['delta']), 10)} quantile: {number(quantile, 3)}"
        key.append((ax.axvline(quantile, color=COLOURS[0]), label))
    for row, dashes in tails:
        bound, name = float(row["bound"]), panel.name(row["claim"], row["legend"])
        label = f"{name}: {upper_bound(bound)}{', vacuous' * (row['verdict'] == 'vacuous')}"
        if bound <= reach:
            marked.append(bound)
            key.append((ax.axvline(bound, color=DARK, linestyle=dashes, linewidth=1.3), label))
        else:
            panel.off_scale.append(label)
    margin = 0.04 * (max(marked) - low)
    set_axis(ax, "x", low - margin, max(marked) + margin)
    set_axis(ax, "y", 0, 1.05 * max(heights))
    loss = loss_suffix(facts, panel.renamed)
    xlabel = panel.name("gap", "gap" if loss and panel.compact else _GAP_LABEL) + loss
    ylabel = "share of datasets" if lone else "density"
    return panel.finish("Distribution of the gap", xlabel, ylabel)


def _edges(values: Floats) -> Floats:
    """Bin edges. Where the gaps take few values, edges lie midway between them, or the bars would beat."""
    least, most = float(values.min()), float(values.max())
    if most - least < 1e-13:
        reach = max(abs(least) / 50, 1e-12)
        return np.array([least - reach, least + reach])
    even = np.linspace(least, most, min(_MAX_BINS, int(np.sqrt(len(values))) + 1) + 1)
    sample = values[:20_000]
    points = np.unique(np.append(sample, [least, most]))
    points = points[np.append(True, np.diff(points) > 1e-9 * (most - least))]
    if 5 * len(points) > len(sample):
        return even
    steps = np.diff(points)
    # A void between clusters stays empty, instead of being shared out between them.
    reach = np.minimum(steps, 10 * np.median(steps)) / 2
    below = np.minimum(np.searchsorted(points, even[1:-1], side="right"), len(steps)) - 1
    inner = [points[below] + reach[below], points[below + 1] - reach[below]]
    edges = np.sort(np.concatenate([[least - reach[0], most + reach[-1]], *inner]))
    return np.asarray(edges[np.append(True, np.diff(edges) > 1e-10 * (most - least))])


@optional_axes
def plot_gap_tail(
    ax: Axes | None,
    gaps: ArrayLike,
    checks: pd.DataFrame,
    *,
    title: str | None = None,
    labels: Labels | None = None,
) -> Axes:
    """Draw the share of gaps that reach t against t, on log axes, beside the tail bounds at every delta.

    A bound holds where the measured curve is to its left. The band is a pointwise 99.9% interval. A bound
    from ``bounds=`` is known at the cell's delta alone, and is a point.

    Parameters
    ----------
    ax : Axes, optional
        Where to draw. If it is None or left out, a new figure.
    gaps : array_like
        ``cell.true_risk - cell.empirical_risk``, in any shape.
    checks : DataFrame
        The rows of that one cell, such as ``cell.checks``. It may have none.
    title : str, optional
        A title in place of the built-in one. The empty text gives none.
    labels : mapping of str to str, optional
        New names for legend entries, for the names within them, and for the axes' keys or labels.

    Returns
    -------
    Axes
        The axes that were drawn on.

    Raises
    ------
    ValueError
        If a gap is not a number within the loss's range, or ``checks`` has rows of several cells.

    Examples
    --------
    >>> import stabgen
    >>> cell = stabgen.simulate("bernoulli", "mean", n=50, trials=30)
    >>> plot_gap_tail(cell.true_risk - cell.empirical_risk, cell.checks).get_title()
    'Chance of a large gap'
    """
    values, tails, facts, notes = _checked(gaps, checks, (*PICK_AXES, "delta"))
    panel = Panel(ax, title, labels)
    ax, key, count = panel.ax, panel.guides, len(values)
    panel.notes += notes
    delta = float(tails[0][0]["delta"]) if tails else np.nan
    largest = float(facts["loss_bound"].iloc[0]) if tails else np.nan
    rarest = max(float(np.fmin(0.7 / count, delta / 2)), style.SMALLEST)
    levels = np.geomspace(rarest, 0.999, 40)
    curves = [_curve(row, levels).clip(style.SMALLEST, style.LARGEST) for row, _ in tails]
    positive = np.sort(values[values > 1e-15])
    ends = [end for curve in curves for end in curve if style.SMALLEST < end < style.LARGEST]
    if len(positive):
        ranks = np.unique(np.geomspace(1, len(positive), 300).round().astype(int))
        ends += [min(positive[len(positive) // 10], positive[-1] / 3), positive[-1]]
        thresholds = np.unique(np.append(positive[-ranks], min(ends) / 2))
        key.append((_survival(ax, positive, thresholds, count), f"measured, {count:,} datasets"))
    else:
        panel.notes.append("No gap is above 0")
    ends = ends or [0.1, 1.0]
    for (row, dashes), curve, marker in zip(tails, curves, cycle("sD^vP")):
        if len(curve) > 1:
            (line,) = ax.plot(curve, levels, color=DARK, linestyle=dashes, linewidth=1.3)
        else:
            (line,) = ax.plot(curve, [delta], marker, color=DARK, markersize=4.5, zorder=3)
        name = panel.name(row["claim"], row["legend"])
        if ((curve >= min(ends)) & (curve <= max(ends))).any():
            key.append((line, name))
        else:
            panel.off_scale.append(name)
    if delta >= rarest:
        key.append((ax.axhline(delta, color=COLOURS[1], linewidth=1), f"δ = {number(delta, 10)}"))
    left, right = min(ends) / 1.3, max(ends) * 1.5
    if right > largest:
        key.append((ax.axvspan(largest, right, color=style.VACUOUS, linewidth=0, zorder=0), "vacuous"))
    set_axis(ax, "x", left, right, log=True)
    set_axis(ax, "y", rarest, 1.3, log=True)
    xlabel = panel.renamed("threshold t") + loss_suffix(facts, panel.renamed)
    return panel.finish("Chance of a large gap", xlabel, "P[gap ≥ t]")


def _curve(row: dict[Any, Any], levels: Floats) -> Floats:
    """A built-in bound at each of the ``levels`` of delta, and any other at the cell's own."""
    claim = BUILT_IN.get(row["claim"])
    if claim is None:
        return np.array([row["bound"]], float)
    return np.asarray(claim.function(**{key: row[key] for key in claim.inputs} | {"delta": levels}))


def _survival(ax: Axes, ascending: Floats, thresholds: Floats, count: int) -> Any:
    """The share of ``count`` gaps at or above each threshold, with Clopper and Pearson's interval."""
    reached = len(ascending) - np.searchsorted(ascending, thresholds)
    low = betaincinv(reached, count - reached + 1, TAIL)
    high = 1 - betaincinv(np.maximum(count - reached, 1e-300), reached + 1, TAIL)
    ax.fill_between(thresholds, low, high, step="pre", color=COLOURS[0], alpha=0.2, linewidth=0)
    return ax.step(thresholds, reached / count, where="pre", color=COLOURS[0], linewidth=1.5)[0]
