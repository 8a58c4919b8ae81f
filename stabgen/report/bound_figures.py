"""Figures of the bounds themselves."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap, NoNorm
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from numpy.typing import ArrayLike

from stabgen import bounds
from stabgen.bounds.tightest_bounds import ties_or_beats
from stabgen.report import style
from stabgen.report.layout import Labels, Panel
from stabgen.report.scales import set_axis
from stabgen.report.style import COLOURS, LARGEST, LINE_STYLES, SMALLEST, VACUOUS, colour
from stabgen.text import counted, number
from stabgen.validation import COUNT, DELTA, POSITIVE, ArgumentError, Floats, Range

_N_LABEL = "number of examples n"
_GAMMA_LABEL = "remove-one stability γ"


def _axis(name: str, values: ArrayLike, allowed: Range) -> Floats:
    points = allowed.array(name, values)
    if points.ndim != 1 or len(points) < 2 or (np.diff(points) <= 0).any():
        raise ArgumentError(name, values, "a list of two or more increasing numbers")
    if points[0] < SMALLEST or points[-1] > LARGEST:
        raise ArgumentError(name, values, f"from {SMALLEST:g} to {LARGEST:g} to be drawn")
    return points


def _shade_vacuous(ax: Axes, least: float, loss_bound: float = 1.0) -> Patch:
    """Show a log scale from ``least`` to a little above ``loss_bound``, and shade what says nothing."""
    bottom, top = max(min(least, loss_bound) / 2, SMALLEST * loss_bound), 10 * loss_bound
    set_axis(ax, "y", bottom, top, log=True)
    return ax.axhspan(loss_bound, top, color=VACUOUS, linewidth=0, zorder=0)


def plot_bounds_against_n(
    ax: Axes | None = None,
    *,
    n: ArrayLike,
    gamma: ArrayLike | None = None,
    delta: float,
    beta: ArrayLike | None = None,
    sides: int = 1,
    loss_bound: float = 1.0,
    published_only: bool = False,
    title: str | None = None,
    labels: Labels | None = None,
) -> Axes:
    """Draw every tail bound against n, with the tightest highlighted.

    A bound that is above the plot at every n is counted in a note, and not listed.

    Parameters
    ----------
    ax : Axes, optional
        Where to draw. If it is None or left out, a new figure.
    n : array_like
        Increasing whole numbers.
    gamma : array_like, optional
        The remove-one stability: one number, or one for each n.
    delta : float
        The probability with which the bounds may fail.
    beta : array_like, optional
        The replace-one stability, in the same form. Give gamma, beta or both.
    sides : {1, 2}, default 1
        Whether to bound the gap or its absolute value.
    loss_bound : float, default 1
        The largest value of the loss.
    published_only : bool, default False
        Whether to draw only the published bounds, and to highlight the tightest of those.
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
        If an argument is out of its range, or an axis does not increase.

    Examples
    --------
    >>> plot_bounds_against_n(n=[100, 1000, 10_000], gamma=1e-4, delta=0.05).get_title()
    'Tail bounds at δ = 0.05'
    """
    sizes = _axis("n", n, COUNT)
    delta, loss_bound = DELTA.number("delta", delta), POSITIVE.number("loss_bound", loss_bound)
    point: dict[str, Any] = {"n": sizes, "gamma": gamma, "beta": beta, "delta": delta}
    records = bounds.compare(**point, loss_bound=loss_bound, sides=sides, published_only=published_only)
    best = np.min([np.where(record.tightest, record.value, np.inf) for record in records], axis=0)
    if best.shape != sizes.shape:
        raise ArgumentError("gamma", beta if gamma is None else gamma, "one number, or one for each n")
    panel = Panel(ax, title, labels)
    ax, width = panel.ax, 1.0 if panel.compact else 1.4
    set_axis(ax, "x", sizes[0], sizes[-1], log=True)
    vacuous = _shade_vacuous(ax, best.min(), loss_bound)
    top = ax.get_ylim()[1]
    series, guides = style.LegendEntries(), style.LegendEntries([(vacuous, "vacuous")])
    if best.min() < top:
        (band,) = ax.plot(sizes, best, color=style.HIGHLIGHT, linewidth=5 * width, solid_capstyle="butt")
        guides.insert(0, (band, "tightest"))
    for index, record in enumerate(records):
        if np.min(record.value) < top:
            dashes = LINE_STYLES[index // len(COLOURS) % len(LINE_STYLES)]
            values = np.minimum(record.value, LARGEST * loss_bound)
            (line,) = ax.plot(sizes, values, color=colour(index), linestyle=dashes, linewidth=width)
            series.append((line, record.name))
    panel.guides, hidden = series + guides, len(records) - len(series)
    panel.notes += [f"Loss in [0, {loss_bound:g}]"] * (loss_bound != 1)
    panel.off_scale += [counted(hidden, "bound")] * bool(hidden)
    ylabel = panel.name("gap", f"bound on the {'absolute ' * (sides == 2)}gap")
    return panel.finish(f"Tail bounds at δ = {delta:g}", panel.name("n", _N_LABEL), ylabel)


def _log_edges(centres: Floats) -> Floats:
    between = np.sqrt(centres[:-1]) * np.sqrt(centres[1:])
    return np.concatenate([centres[:1], between, centres[-1:]])


def plot_winners(
    ax: Axes | None = None,
    *,
    n: ArrayLike,
    gamma: ArrayLike,
    delta: float,
    sides: int = 1,
    title: str | None = None,
    labels: Labels | None = None,
) -> Axes:
    """Colour the plane of gamma and n by the least bound of the whole catalogue, or as vacuous.

    Parameters
    ----------
    ax : Axes, optional
        Where to draw. If it is None or left out, a new figure.
    n, gamma : array_like
        The grid: increasing whole numbers, and increasing numbers above 0.
    delta : float
        The probability with which the bounds may fail.
    sides : {1, 2}, default 1
        Whether to bound the gap or its absolute value.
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
        If an argument is out of its range, or an axis does not increase.

    Examples
    --------
    >>> plot_winners(n=[100, 10_000], gamma=[1e-5, 1e-2], delta=0.05).get_title()
    'Least bound at δ = 0.05'
    """
    sizes, gammas, delta = _axis("n", n, COUNT), _axis("gamma", gamma, POSITIVE), DELTA.number("delta", delta)
    records = bounds.compare(n=sizes[:, None], gamma=gammas, delta=delta, sides=sides)
    values = np.array([record.value for record in records])
    least = values.min(axis=0)
    winners = np.where(least < 1, ties_or_beats(values, least).argmax(axis=0), len(records))
    names = [*(record.name for record in records), "all vacuous"]
    colours = [*(colour(index) for index in range(len(records))), VACUOUS]
    # A bound keeps its colour of the other figures, unless an earlier winner has it.
    present, free = np.unique(winners), list(COLOURS)
    for index in present[present < len(records)]:
        if free:
            colours[index] = colours[index] if colours[index] in free else free[0]
            free.remove(colours[index])
    panel = Panel(ax, title, labels)
    ax, edges = panel.ax, (_log_edges(gammas), _log_edges(sizes))
    ax.pcolormesh(*edges, winners, cmap=ListedColormap(colours), norm=NoNorm(), rasterized=True)
    set_axis(ax, "x", gammas[0], gammas[-1], log=True)
    set_axis(ax, "y", sizes[0], sizes[-1], log=True)
    panel.guides = [(Patch(color=colours[index]), names[index]) for index in present]
    xlabel, ylabel = panel.name("gamma", _GAMMA_LABEL), panel.name("n", _N_LABEL)
    return panel.finish(f"Least bound at δ = {delta:g}", xlabel, ylabel)


def plot_tightness(
    ax: Axes | None = None,
    *,
    n: int | Sequence[int],
    gamma: ArrayLike,
    delta: float,
    title: str | None = None,
    labels: Labels | None = None,
) -> Axes:
    """Draw the tightest bound and the best lower bound against gamma. Any better theorem lies in between.

    Parameters
    ----------
    ax : Axes, optional
        Where to draw. If it is None or left out, a new figure.
    n : int or sequence of int
        The sizes to draw a band for, up to 1,000,000.
    gamma : array_like
        Increasing numbers above 0, up to 1/2.
    delta : float
        The probability with which the bounds may fail.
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
        If an argument is out of its range, or an axis does not increase.

    Examples
    --------
    >>> plot_tightness(n=1000, gamma=[1e-5, 1e-3, 1e-2], delta=0.05).get_title()
    'Room left at δ = 0.05'
    """
    sizes = COUNT.array("n", n).reshape(-1, 1)
    if not sizes.size:
        raise ArgumentError("n", n, "one or more sizes")
    gammas, delta = _axis("gamma", gamma, POSITIVE), DELTA.number("delta", delta)
    lower = np.maximum(
        bounds.coin_memoriser(n=sizes, gamma=gammas, delta=delta),
        bounds.many_features(n=sizes, gamma=gammas, delta=delta),
    )
    upper = np.asarray(bounds.tightest(n=sizes, gamma=gammas, delta=delta))
    panel = Panel(ax, title, labels)
    ax = panel.ax
    set_axis(ax, "x", gammas[0], gammas[-1], log=True)
    vacuous = _shade_vacuous(ax, np.where(lower > 0, lower, upper).min())
    for size, above, below in zip(sizes.flat, upper, lower, strict=True):
        # One colour for all, since colours stand for bounds in the other figures.
        ax.fill_between(gammas, below, above, color="black", alpha=0.1, linewidth=0)
        ax.plot(gammas, above, color="black", linewidth=1.2)
        ax.plot(gammas, below, color="black", linewidth=1.2, linestyle="dashed")
        label, start = f"{panel.name('n', 'n')} = {number(size, 7)}", (gammas[0], above[0])
        offset: dict[str, Any] = {"xytext": (4, 3), "textcoords": "offset points"}
        ax.annotate("", start, fontsize=panel.small, **offset).set(**style.literal(style.drawable(label)))
    solid, dashed = (Line2D([], [], color="black", linestyle=each) for each in ("solid", "dashed"))
    panel.guides += [(solid, "tightest")] * bool(upper.min() < ax.get_ylim()[1])
    panel.guides += [*[(dashed, "best lower bound")] * bool(lower.max() > 0), (vacuous, "vacuous")]
    return panel.finish(f"Room left at δ = {delta:g}", panel.name("gamma", _GAMMA_LABEL), "gap")
