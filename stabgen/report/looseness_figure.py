"""How far each bound is above what was measured."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from stabgen.report import style
from stabgen.report.grid import CellGrid, loss_text
from stabgen.report.layout import Labels, Panel, optional_axes
from stabgen.report.scales import set_lanes
from stabgen.report.style import COLOURS, DARK, RED
from stabgen.report.tally import looseness

_MARKER_STYLES: dict[str, dict[str, Any]] = {
    "holds": {"marker": "o", "color": COLOURS[0], "alpha": 0.75, "markeredgewidth": 0},
    "undecided": {"marker": "D", "color": COLOURS[1], "markeredgewidth": 0},
    "vacuous": {"marker": "o", "color": "#999999", "markerfacecolor": "none", "zorder": 1.9},
    "violated": {"marker": "x", "color": RED, "markeredgewidth": 1.6},
}


def _lane_name(title: str, limit: int) -> str:
    """A long name is cut, but not a mark such as "(claimed)" after it."""
    name, bracket, mark = title.rpartition(" (")
    if not name or len(mark) > 17:
        return style.drawable(title, limit)
    return f"{style.drawable(name, max(limit - len(mark), 16))}{bracket}{style.drawable(mark)}"


@optional_axes
def plot_looseness(
    ax: Axes | None, checks: pd.DataFrame, *, title: str | None = None, labels: Labels | None = None
) -> Axes:
    """Draw each claim's bound divided by its estimate, with a mark for each cell. A factor of 1 is tight.

    Estimates that cannot be told from 0 have no factor and are left out. A violated bound of 0, and a
    vacuous one beyond the scale, are drawn at the edge.

    Parameters
    ----------
    ax : Axes, optional
        Where to draw. If it is None or left out, a new figure.
    checks : DataFrame
        Rows of ``checks.csv``, or what ``stabgen.run`` or ``Cell.checks`` gives.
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
        If ``checks`` is empty or lacks a column.

    Examples
    --------
    >>> import stabgen
    >>> cell = stabgen.simulate("bernoulli", "mean", n=50, trials=30)
    >>> plot_looseness(cell.checks).get_xlabel()[:16]
    'bound / measured'
    """
    grid, panel = CellGrid(checks), Panel(ax, title, labels)
    ax = panel.ax
    rows = grid.checks.assign(factor=looseness(grid.checks).clip(style.SMALLEST, style.LARGEST))
    rows.loc[(rows["verdict"] == "violated") & rows["factor"].isna(), "factor"] = 0.0
    # A claim that rests on less in some cells, as under a user's selector, has a lane for each kind.
    kinds = list(zip(rows["claim"], rows["title"], strict=True))
    claims = list(dict.fromkeys(kinds))
    lanes = np.array([claims.index(kind) for kind in kinds])
    # Cells keep their order down each lane, so that marks do not hide one another.
    spread = (pd.factorize(rows["cell"])[0] + 0.5) / len(grid.cells) - 0.5
    rows = rows.assign(height=lanes + 0.6 * spread).dropna(subset="factor")

    factors = rows["factor"][rows["factor"] > 0].to_numpy()
    informative = rows["factor"][rows["verdict"] != "vacuous"].to_numpy().max(initial=10)
    least = factors.min(initial=0.5 if (rows["factor"] == 0).any() else 1)
    most = min(factors.max(initial=3), 1000 * informative)
    for verdict, look in _MARKER_STYLES.items():
        part = rows[rows["verdict"] == verdict]
        if len(part):
            where = part["factor"].clip(least, most).to_numpy(), part["height"].to_numpy()
            size = (5 if len(grid.cells) <= 150 else 2.5) * (0.7 if panel.compact else 1)
            panel.guides.append((ax.plot(*where, linestyle="none", markersize=size, **look)[0], verdict))
    panel.guides.append((ax.axvline(1, color=DARK, linewidth=1), "exactly tight"))
    names = [_lane_name(panel.name(*claim), 24 if panel.compact else 28) for claim in claims]
    set_lanes(ax, names, least, most)
    # The lanes' names leave no room for the loss in the x label.
    panel.notes = [loss_text(grid.cells, panel.renamed), *grid.notes()]
    return panel.finish("Looseness of each bound", "bound / measured", "")
