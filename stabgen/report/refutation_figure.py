"""Where a bound fails."""

from __future__ import annotations

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap, NoNorm
from matplotlib.patches import Patch

from stabgen.bounds.metadata import STATISTICS
from stabgen.refutation.instances import refutes
from stabgen.refutation.result import Refutation
from stabgen.refutation.search import AXES, Axis
from stabgen.report.layout import Labels, Panel
from stabgen.report.names import axis_name
from stabgen.report.style import DARK, VACUOUS
from stabgen.text import number
from stabgen.validation import ArgumentError, one_of

_LABELS = {"n": "number of examples n", "gamma": "remove-one stability γ", "delta": "failure probability δ"}
# Failures are the darker, so that they stand out in grey too.
_SHADES = {
    "excluded": VACUOUS,
    "ratio below 0.5": "#F3F8FC",
    "0.5 to 0.9": "#D5E7F4",
    "0.9 to 1": "#B0D2EA",
    "fails, by 1 to 1.1": "#F2A469",
    "by 1.1 to 2": "#D55E00",
    "by 2 or more": "#8A3500",
}


def _ticks(axis: Axis, most: int) -> tuple[range, list[str]]:
    cells = range(0, len(axis.values), -(-len(axis.values) // most))
    return cells, ["any" if np.isnan(value) else number(value, 4) for value in axis.values[cells]]


def plot_refutation(
    found: Refutation,
    *,
    x: str | None = None,
    y: str | None = None,
    ax: Axes | None = None,
    title: str | None = None,
    labels: Labels | None = None,
) -> Axes:
    """Colour the grid of a search by the largest ratio of a hard instance's value to the bound.

    A cell stands for the points nearest to it, at every value of the argument that is on neither axis. The
    axes step through the grid's values, so they are not to scale.

    Parameters
    ----------
    found : Refutation
        What `stabgen.refute` returned.
    x, y : {"n", "gamma", "delta"}, optional
        The two axes. By default they are the first two of these that the search varied.
    ax : Axes, optional
        Where to draw; by default a new figure.
    title : str, optional
        A title in place of the built-in one. The empty text gives none.
    labels : mapping of str to str, optional
        New names for legend entries, and for the axes' keys or labels.

    Returns
    -------
    Axes
        The axes that were drawn on.

    Raises
    ------
    ValueError
        If ``x`` and ``y`` are not two different ones of the three names.

    Examples
    --------
    >>> import stabgen
    >>> def my_tail(n, gamma):
    ...     return 2 * gamma + n**-0.5
    >>> plot_refutation(stabgen.refute(my_tail), y="delta").get_title()
    'Where my_tail fails'
    """
    if not isinstance(found, Refutation):
        raise ArgumentError("found", found, "what stabgen.refute returns")
    axes = {axis.name: axis for axis in found.axes}
    free = sorted((name for name in AXES if name not in (x, y)), key=lambda name: len(axes[name].values) == 1)
    x = free.pop(0) if x is None else one_of("x", x, AXES)
    y = free.pop(0) if y is None else one_of("y", y, [name for name in AXES if name != x])
    points, rest = found.points, axes[free[0]]
    shades = np.where(
        refutes(points["ratio"]),
        4 + np.digitize(points["ratio"], [1.1, 2]),
        (1 + np.digitize(points["ratio"], [0.5, 0.9])) * (points["bound"] < np.inf),
    )
    row, column = (np.nan_to_num(axes[name].position(points[name])).round().astype(int) for name in (y, x))
    cells = np.zeros((len(axes[y].values), len(axes[x].values)), dtype=int)
    np.maximum.at(cells, (row, column), shades)

    panel = Panel(ax, title, labels)
    ax, colours = panel.ax, ListedColormap(list(_SHADES.values()))
    edges = (np.arange(size + 1) - 0.5 for size in cells.shape[::-1])
    ax.pcolormesh(*edges, cells, cmap=colours, norm=NoNorm(), rasterized=True)
    ax.set_xticks(*_ticks(axes[x], 5 if panel.compact else 8))
    ax.set_yticks(*_ticks(axes[y], 6 if panel.compact else 9))
    panel.guides = [
        (Patch(color=colour), name) for shade, (name, colour) in enumerate(_SHADES.items()) if shade in cells
    ]
    largest = f"largest: {number(found.ratio, 3)}"
    for point, marker, label in [(found.witness, "o", "mildest failure"), (found.largest, "*", largest)]:
        if point:
            at = np.nan_to_num([axes[key].position(np.array([getattr(point, key)], float)) for key in (x, y)])
            (mark,) = ax.plot(*at, marker, color="white", markeredgecolor=DARK, markersize=8, clip_on=False)
            panel.guides.append((mark, label))
    note = f"The ratio is the largest exact value over the bound on {STATISTICS[found.statistic].meaning}"
    if not np.isnan(rest.values[0]):
        note += f", with {str(rest).replace(rest.name, axis_name(rest.name))}"
    panel.notes.append(note.replace("1 - delta", "1 − δ"))
    own = f"Where {found.name} fails" if found.refuted else f"{found.name} is not refuted, which is no proof"
    return panel.finish(own, panel.name(x, _LABELS[x]), panel.name(y, _LABELS[y]))
