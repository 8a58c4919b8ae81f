"""How far each training row moves the loss or the predictions."""

from __future__ import annotations

from collections.abc import Callable, Mapping

import numpy as np
from matplotlib.axes import Axes
from numpy.typing import ArrayLike

from stabgen.report.layout import Labels, Panel
from stabgen.report.scales import set_axis
from stabgen.report.style import COLOURS, DARK, PAPER_STYLE, RED, colour
from stabgen.text import number, upper_bound
from stabgen.validation import FINITE, POSITIVE, ArgumentError, Floats

_TAIL_POINTS = 600
# Dashes are kept for the bound.
_STYLES = ("solid", (0, (1, 0.8)), "dashdot")


def plot_row_changes(
    ax: Axes | None,
    changes: Floats,
    *,
    subject: str,
    quantity: str,
    action: str,
    symbol: str,
    is_lower_estimate: bool,
    is_violated: bool,
    limit: tuple[str, float] | None,
    title: str | None = None,
    labels: Labels | None = None,
) -> Axes:
    """The changes by rank. ``limit`` is the source and the value of the constant called ``symbol``."""
    panel = Panel(ax, title, labels)
    ax, ordered = panel.ax, np.sort(changes)[::-1]
    # A log scale of ranks gives the few rows that matter as much room as the many that do not.
    area = ax.stairs(ordered, np.arange(1, len(ordered) + 2), fill=True, color=COLOURS[4])
    meaning = f", a lower estimate of {symbol}" * is_lower_estimate
    top = float(ordered[0])
    panel.guides.append((area, f"measured on {action}: the largest is {number(top, 3)}{meaning}"))
    if limit is not None:
        source, value = limit
        label = f"{source} {symbol} = {upper_bound(value)}"
        if value > 20 * top > 0:
            panel.off_scale.append(label)
        else:
            line = ax.axhline(value, color=RED if is_violated else DARK, linestyle=PAPER_STYLE, linewidth=1.3)
            panel.guides.append((line, label))
            top = max(top, value)
    set_axis(ax, "x", 1, len(ordered) + 1, log=True)
    ax.set_ylim(0, 1.08 * top or 1)
    return panel.finish(subject, "rank of the training row", f"largest change in the {quantity}")


def plot_change_tail(
    changes: Mapping[str, ArrayLike],
    *,
    quantity: str = "loss",
    bound: Callable[[Floats], ArrayLike] | None = None,
    max_size: float | None = None,
    ax: Axes | None = None,
    title: str | None = None,
    labels: Labels | None = None,
) -> Axes:
    """Draw the share of an audit's changes that exceed each size, with a curve for each audit.

    Parameters
    ----------
    changes : mapping from str to array-like
        Each curve's name and its changes, such as ``Audit.changes`` or one column of it. Signs are ignored.
    quantity : str, default "loss"
        What changed, as in ``Audit.quantity``. All curves must be about the same quantity.
    bound : callable, optional
        A function from an array of sizes to the most that the share can be. Its line is called "bound".
    max_size : float, optional
        Where the horizontal axis ends, by default just past the largest change.
    ax : Axes, optional
        Where to draw. By default a new figure is made.
    title : str, optional
        A title in place of the built-in one.
    labels : mapping, optional
        New text for an axis label or a legend entry, by its present text.

    Returns
    -------
    Axes
        The axes that were drawn on.

    Raises
    ------
    ValueError
        If there is no curve, or one is empty or holds a value that is not finite.

    References
    ----------
    Soloff, Barber and Willett (2024), "Bagging provides assumption-free stability", draw these curves.

    Examples
    --------
    >>> from matplotlib.figure import Figure
    >>> ax = plot_change_tail({"tree": [0, 0, 0.5, -1]}, ax=Figure().add_subplot())
    >>> float(ax.lines[0].get_ydata()[0])
    0.5
    """
    if not isinstance(changes, Mapping) or not changes or not all(map(np.size, changes.values())):
        raise ArgumentError("changes", changes, "a mapping from each curve's name to one or more changes")
    curves = {str(name): np.abs(FINITE.array("changes", each)).ravel() for name, each in changes.items()}
    largest, lowest = max(float(sizes.max()) for sizes in curves.values()), 0.5
    end = (1.04 * largest or 1) if max_size is None else POSITIVE.number("max_size", max_size)
    panel = Panel(ax, title, labels)
    ax, levels = panel.ax, np.linspace(0, end, _TAIL_POINTS)
    for index, (name, sizes) in enumerate(curves.items()):
        sizes.sort()
        # A curve of small changes gets points of its own, since few of the shared ones would fall on it.
        at = np.union1d(levels[levels < sizes[-1]], np.linspace(0, sizes[-1], _TAIL_POINTS))
        shares = (len(sizes) - np.searchsorted(sizes, at, side="right")) / len(sizes)
        lowest = shares[shares > 0].min(initial=lowest)
        dashes = _STYLES[index % len(_STYLES)]
        (line,) = ax.step(at, shares, where="post", color=colour(index), linestyle=dashes, linewidth=1.3)
        panel.series.append((line, name if sizes[-1] else f"{name}: no change"))
    if bound is not None:
        (line,) = ax.plot(levels[1:], bound(levels[1:]), color=DARK, linestyle=PAPER_STYLE, linewidth=1.3)
        panel.guides.append((line, "bound"))
    set_axis(ax, "x", 0, end)
    set_axis(ax, "y", lowest / 2, 1.3, log=True)
    return panel.finish("The tail of the changes", f"change ε in the {quantity}", "share above ε")
