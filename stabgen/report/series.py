"""A measured series: its points, their bars, and the line through them."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from stabgen.report.style import COLOURS, DARK, MARKERS, colour
from stabgen.validation import Floats


def series_look(index: int, compact: bool) -> dict[str, Any]:
    return {
        "color": colour(index),
        "marker": MARKERS[(index + index // len(COLOURS)) % len(MARKERS)],
        "markersize": 3.2 if compact else 4.5,
        "linewidth": 1.1 if compact else 1.4,
    }


def below_axis(x: Any = (), bottom: float = 0, **look: Any) -> Line2D:
    """Marks on the edge for values that lie below the axis, or with no ``x`` their entry in a legend."""
    look = {"color": DARK, "marker": "v", "markerfacecolor": "white", "linestyle": "none", **look}
    return Line2D(x, [bottom] * len(x), clip_on=False, zorder=3, **look)


def draw_series(ax: Axes, points: Floats, joins: Any, **look: Any) -> None:
    """Draw rows of (x, y, low, high), with a line through those that ``joins`` marks. NaN breaks the line."""
    (x, y), (bottom, top) = points.T[:2], ax.get_ylim()
    low, high = points.T[2:].clip(bottom, top)
    has_bar, moved = np.isfinite(x) & (low < high), {key: look[key] for key in ("color", "transform")}
    ax.vlines(x[has_bar], low[has_bar], high[has_bar], linewidth=0.7 * look["linewidth"], **moved)
    if (is_below := y < bottom).any():
        ax.add_line(below_axis(x[is_below], bottom, **moved))
        y = np.where(is_below, np.nan, y)
    if not joins.all():
        ax.plot(x[~joins], y[~joins], **look)[0].set_linestyle("none")
    ax.plot(x[joins], y[joins], **look)
