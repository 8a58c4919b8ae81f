"""How the gap's quantile grows with ln(1/delta), beside the bounds on it."""

import math
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from stabgen.report import style
from stabgen.report.grid import PICK_AXES, CellGrid, loss_suffix
from stabgen.report.layout import Labels, Panel
from stabgen.report.scales import set_axis
from stabgen.report.statistics import QUANTILE, line_styles
from stabgen.report.style import COLOURS, DARK, RED
from stabgen.simulation.cell import Cell
from stabgen.simulation.outcome import Outcome, checks_table
from stabgen.simulation.tail.measure import tail_frame
from stabgen.text import number
from stabgen.validation import Floats, whole_numbers

# Bounds that are further above the measurements would flatten them on a linear axis.
_LINEAR_RATIO = 5


def plot_deep_tail(
    results: Any,
    index: int = 0,
    *,
    ax: Axes | None = None,
    title: str | None = None,
    labels: Labels | None = None,
) -> Axes:
    """Draw the gap's 1 - delta quantile, as splitting measured it, against ln(1/delta), beside its bounds.

    A bound is contradicted where the measurements rise above it, but only the cell's own delta is judged.
    The vertical axis is logarithmic if every bound is far above them.

    Parameters
    ----------
    results : Cell or Run
        What `stabgen.simulate` or `stabgen.load` returned, with ``measure="tail"``.
    index : int
        For a run, the cell's index in ``results.cells``.
    ax : Axes, optional
        Where to draw; by default a new figure.
    title : str, optional
        A title in place of the built-in one. The empty text gives none.
    labels : mapping of str to str, optional
        New names for legend entries, for the names within them, and for the axes' labels.

    Returns
    -------
    Axes
        The axes that were drawn on.

    Raises
    ------
    ValueError
        If the cell did not measure its tail.

    Examples
    --------
    >>> import stabgen
    >>> cell = stabgen.simulate("bernoulli", "mean", n=100, delta=1e-4, measure="tail")
    >>> plot_deep_tail(cell).get_title()
    'Deep tail of the gap'
    """
    outcomes = [results.outcome] if isinstance(results, Cell) else getattr(results, "outcomes", None)
    if not outcomes:
        raise ValueError(f"results must be a Cell, or a Run with a finished cell; got {results!r:.80}.")
    outcome = outcomes[whole_numbers(0, len(outcomes) - 1).integer("index", index)]
    if "tail" not in outcome.further:
        raise ValueError('This cell has no deep tail to draw. Simulate it with measure="tail".')
    return draw_deep_tail(outcome, ax, title, labels)


def draw_deep_tail(
    outcome: Outcome, ax: Axes | None, title: str | None = None, labels: Labels | None = None
) -> Axes:
    panel, info, found = Panel(ax, title, labels), outcome.info, outcome.summary.quantities["gap_quantile"]
    ax, depth = panel.ax, -math.log(info.delta)
    level, probability, se = tail_frame(outcome.further).query("probability > 0").to_numpy().T
    depths = -np.log(probability)
    look: dict[str, Any] = {"color": COLOURS[0], "markersize": 3, "linewidth": 1.2, "zorder": 3}
    ax.errorbar(depths, level, xerr=se / probability, fmt="none", **look)
    panel.series += [(ax.plot(depths, level, "o-", **look)[0], "measured")] * bool(len(level))
    (mark,) = ax.plot(depth, found.estimate, "D", color=COLOURS[1], markersize=5, zorder=4)
    panel.series.append((mark, f"at δ = {number(info.delta, 10)}: {number(found.estimate, 3)}"))

    curves = {row["claim"]: np.array(row["curve"]).T for row in outcome.checks if row.get("curve")}
    tops = [top for _, each in curves.values() if (top := each[each < info.loss_bound].max(initial=0))]
    _set_y_axis(ax, np.append(level, found.estimate), tops)
    limits = ax.get_ylim()
    notes, suffix = [f"{info.label} on {info.population}, n = {info.n:,}"], ""
    if curves:
        grid = CellGrid(checks_table([outcome]))
        rows, suffix = QUANTILE.rows(grid), loss_suffix(grid.cells, panel.renamed)
        rows, notes = rows[rows["claim"].isin(curves)], grid.notes((*PICK_AXES, "delta"))
        verdicts = dict(zip(rows["claim"], rows["verdict"], strict=True))
        for (claim, legend), dashes in line_styles(rows).items():
            deltas, bounds = curves[claim]
            name, is_violated = panel.name(claim, legend), verdicts[claim] == "violated"
            name += ", violated" * is_violated
            if not ((limits[0] <= bounds) & (bounds <= limits[1])).any():
                panel.off_scale.append(name)
                continue
            look = {"linestyle": dashes} if np.isfinite(bounds).sum() > 1 else {"marker": "s", "ls": "none"}
            (line,) = ax.plot(-np.log(deltas), bounds, color=RED if is_violated else DARK, lw=1.3, **look)
            panel.guides.append((line, name))
    set_axis(ax, "x", 0, 1.04 * float(depths.max(initial=depth)))
    panel.notes = [*notes, "Bars are standard errors. Splitting can miss a route to a large gap."]
    return panel.finish("Deep tail of the gap", "ln(1/δ)", panel.renamed(QUANTILE.label) + suffix)


def _set_y_axis(ax: Axes, measured: Floats, tops: list[float]) -> None:
    """The scale is linear, unless even the nearest bound would flatten the rest."""
    lowest, highest = min(float(measured.min()), 0.0), float(measured.max())
    near = [top for top in tops if top <= _LINEAR_RATIO * highest]
    if tops and not near and highest > 0:
        least = max(float(measured[measured > 0].min()), highest / 30)
        set_axis(ax, "y", least / 1.3, min(max(tops) * 1.3, style.LARGEST), log=True)
    else:
        reach = max([highest, 0.0, *near])
        margin = 0.05 * ((reach - lowest) or 1)
        set_axis(ax, "y", lowest - margin * (lowest < 0), reach + margin)
