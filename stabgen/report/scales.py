"""Scales and ticks, and where a setting's values go along the horizontal axis."""

import math
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullLocator

from stabgen.report.layout import Panel, text_width
from stabgen.report.style import LARGEST, SMALLEST, name_ticks
from stabgen.text import number, power_of_ten
from stabgen.validation import ArgumentError, Floats

if TYPE_CHECKING:
    import pandas as pd

_MAX_TICKS = 9


def set_axis(ax: Axes, name: Literal["x", "y"], low: float, high: float, *, log: bool = False) -> None:
    """Set an axis's range, with a few plain labels. Those of matplotlib's log scale are slow to draw."""
    ax.set(**{f"{name}scale": "log" if log else "linear", f"{name}lim": (low, high)})
    axis, decades = ax.xaxis if name == "x" else ax.yaxis, math.log10(high) - math.log10(low) if log else 0
    if decades < 0.8:
        axis.set_major_locator(MaxNLocator(4, steps=[1, 2, 2.5, 5, 10], min_n_ticks=3))
    else:
        axis.set_major_locator(LogLocator(subs=(1, 2, 5) if decades < 1.8 else (1,), numticks=7))
    axis.set_minor_locator(NullLocator())
    digits = 6 if high - low > 1e-4 * abs(high) else 12
    axis.set_major_formatter(FuncFormatter(lambda value, _: _tick(value, digits, powers=decades > 3.5)))


def set_lanes(ax: Axes, names: list[str], least: float, most: float, **look: Any) -> None:
    """Named lanes from the top down, along a log axis of factors from ``least`` to ``most``."""
    margin = (most / least) ** 0.05
    set_axis(ax, "x", least / margin, most * margin, log=True)
    ax.set_ylim(len(names) - 0.5, -0.5)
    name_ticks(ax.yaxis, range(len(names)), names, **look)


def _tick(value: float, digits: int, *, powers: bool) -> str:
    if not powers or not 0 < value < math.inf or value in (1, 10):
        return number(value, digits)
    return power_of_ten(round(math.log10(value)))


class XPositions(NamedTuple):
    """Each cell's position. ``inside`` is false where no line should join it to its neighbours."""

    positions: "pd.Series[float]"
    inside: "pd.Series[bool]"
    by_name: bool = False


def set_x_axis(
    panel: Panel,
    texts: "pd.Series[str]",
    values: "pd.Series[float] | None",
    scale: str | None = None,
    *,
    prefer_log: bool = True,
) -> XPositions:
    """Set up the horizontal axis for a setting's ``values``, or for its ``texts`` if it has no order.

    A log axis has 0 and infinity at its ends. Values that no scale can show are spaced evenly, in order.
    """
    if values is None:
        if scale:
            raise ArgumentError("xscale", scale, "None where x is not a column of numbers")
        return _by_name(panel, texts)
    finite = np.isfinite(values)
    sizes = values[finite & (values != 0)].abs()
    steps = np.diff(np.unique(values[finite]))
    are_distinct = not steps.size or steps.sum() > 1e-6 * sizes.max()
    is_drawable = are_distinct and sizes.between(SMALLEST, LARGEST).all()
    if scale and not (is_drawable and (values >= 0 if scale == "log" else finite).all()):
        raise ArgumentError("xscale", scale, "a scale that can show every value of x, or None")
    if is_drawable and (values >= 0).all() and scale != "linear":
        is_wide = len(sizes) > 0 and sizes.max() >= (8 if (values > 0).all() else 50) * sizes.min()
        if scale or prefer_log or is_wide or not finite.all():
            return _logarithmic(panel, values)
    if is_drawable and finite.all() and steps.size:
        return _linear(panel, values)
    return _by_name(panel, texts[values.sort_values(kind="stable").index])


def _linear(panel: Panel, values: "pd.Series[float]") -> XPositions:
    ticks, margin = np.unique(values), 0.06 * (values.max() - values.min())
    limits = ticks[0] - margin, ticks[-1] + margin
    set_axis(panel.ax, "x", *limits)
    if _are_apart(panel, ticks, np.diff(ticks) / (limits[1] - limits[0])):
        panel.ax.set_xticks(ticks, [_value_label(tick, ticks) for tick in ticks], usetex=False)
    return XPositions(values, values.notna())


def _logarithmic(panel: Panel, values: "pd.Series[float]") -> XPositions:
    ax, inside = panel.ax, (values > 0) & np.isfinite(values)
    ordinary = np.unique(values[inside]) if inside.any() else np.ones(1)
    least, most = float(ordinary[0]), float(ordinary[-1])
    step = max((most / least) ** 0.2, 1.2) if most > least else 3.0
    positions = values.mask(values == 0, least / step).mask(np.isinf(values), most * step)
    limits = positions.min() / step**0.35, positions.max() * step**0.35
    set_axis(ax, "x", *limits, log=True)
    shares = np.diff(np.log(ordinary)) / (np.log(limits[1]) - np.log(limits[0]))
    ticks = ordinary if _are_apart(panel, ordinary, shares) else ax.get_xticks()
    shown = [float(tick) for tick in ticks if least <= tick <= most and inside.any()]
    labels = {tick: _value_label(tick, ordinary) for tick in shown}
    for value, label, border in ((0, "0", least / step**0.5), (np.inf, "∞", most * step**0.5)):
        if (values == value).any():
            labels[float(positions[values == value].iloc[0])] = label
            ax.axvline(border, color="#BBBBBB", linewidth=0.6, zorder=1)
    if ticks is ordinary or not inside.all():
        ax.set_xticks(sorted(labels), [labels[tick] for tick in sorted(labels)], usetex=False)
    return XPositions(positions, inside)


def _value_label(value: float, among: Floats) -> str:
    """Whole numbers in full, and others to the digits that tell them apart."""
    if value == round(value) and abs(value) < 1e6:
        return number(value, 6)
    return number(value, 3 if len({number(each, 3) for each in among}) == len(among) else 8)


def _are_apart(panel: Panel, values: Floats, shares: Floats) -> bool:
    """Whether a label for each value would fit, with those ``shares`` of the axis between them."""
    if len(values) > _MAX_TICKS:
        return False
    widths = np.array([text_width(_value_label(value, values), panel.small) for value in values])
    return bool((shares * (panel.width - 7 * panel.small) > (widths[1:] + widths[:-1]) / 2 + 3).all())


def _by_name(panel: Panel, texts: "pd.Series[str]") -> XPositions:
    names = {name: float(position) for position, name in enumerate(texts.unique())}
    shown = range(0, len(names), math.ceil(len(names) / (9 if panel.compact else 14)))
    panel.name_x_ticks(shown, [name or "not set" for name in list(names)[:: shown.step]])
    panel.ax.set_xlim(-0.6, len(names) - 0.4)
    positions = texts.map(names).astype(float)
    return XPositions(positions, positions < 0, by_name=True)
