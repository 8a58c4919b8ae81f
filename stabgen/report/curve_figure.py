"""Any measured quantity against any swept key."""

import math
from collections.abc import Callable, Mapping, Sequence
from itertools import cycle
from typing import Any, Literal

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from stabgen.report import grid
from stabgen.report.checks import replace_one_only
from stabgen.report.curves import IMPLIED, MINOR, Curves, without_rounding
from stabgen.report.layout import Labels, Panel
from stabgen.report.names import UNCERTAINTY, WITH_CHANGE, WITHOUT_LOSS, axis_name, marked, quantity_name
from stabgen.report.rates import Rate, rates
from stabgen.report.rounding import LARGEST, SMALLEST, estimate_text
from stabgen.report.scales import set_axis, set_x_axis
from stabgen.report.series import below_axis, draw_series, series_look
from stabgen.report.style import DARK, FURTHER_STYLES, LINE_STYLES
from stabgen.simulation.summary import is_in_use
from stabgen.text import counted, joined, number, shown
from stabgen.validation import ArgumentError, Floats, flag, one_of

Scale = Literal["log", "linear"]
Theory = Mapping[str, Callable[[float], float]]


def plot_curve(
    cells: pd.DataFrame,
    x: str = "n",
    y: str | Sequence[str] = "gap",
    ax: Axes | None = None,
    *,
    title: str | None = None,
    labels: Labels | None = None,
    intervals: bool = False,
    rate: bool = False,
    theory: Theory | None = None,
    xscale: Scale | None = None,
    yscale: Scale | None = None,
) -> Axes:
    """Draw measured quantities against a swept key, with a line for each learner and standard errors.

    Cells that differ in any setting but ``x`` are on different lines. A cell that lacks the key ``x`` is a
    level line. The vertical axis names the loss; where losses differ, it says so and the legend names them.

    Parameters
    ----------
    cells : DataFrame
        ``Run.cells`` or ``Run.with_bounds()``, or some of its rows.
    x : str, default "n"
        The column along the horizontal axis, of numbers or of text, such as ``"learner.lam"``. If you
        derive it from a setting, drop that setting's column, so that the points are joined.
    y : str or sequence of str, default "gap"
        The quantities to draw. Bars come from the column ``y + "_se"``, or in a table that lacks it from
        ``y + "_low"`` and ``y + "_high"``.
    ax : Axes, optional
        Where to draw. By default, a new figure.
    title : str, optional
        The title. By default there is none.
    labels : mapping of str to str, optional
        New names for columns, learners, losses or whole legend entries, such as ``{"learner.lam": "λ"}``.
    intervals : bool, default False
        Whether the bars are the 99.9% intervals, on which verdicts rest, and not one standard error each way.
    rate : bool, default False
        Whether to draw the power law of `Run.rate` in place of each line, with its exponent in the legend.
        Where none fits, the points stay joined and the legend says so. Cells at one n share their datasets,
        so only `Run.rate` has the error of their exponent.
    theory : mapping of str to callable, optional
        Further curves by name, each a function of ``x``, such as ``{"1/n": lambda n: 1 / n}``.
    xscale, yscale : {"log", "linear"}, optional
        By default, an axis is logarithmic where its values span about a decade or more and none is negative.

    Returns
    -------
    Axes
        The axes that were drawn on.

    Raises
    ------
    ValueError
        If ``x`` or ``y`` is not a column, or no cell has a value for it.

    Examples
    --------
    >>> import pandas as pd
    >>> cells = pd.DataFrame({"label": "ridge", "loss": "squared", "n": [50, 500], "gap": [0.2, 0.02]})
    >>> plot_curve(cells, x="n", y="gap").get_ylabel()
    'gap (squared loss)'
    """
    curves = Curves(cells, x, y)
    for name, scale in (("xscale", xscale), ("yscale", yscale)):
        if scale is not None:
            one_of(name, scale, ("log", "linear"))
    noted = sum(bool(grid.measurement_note(note)) for note in cells.get("note", ()))
    lacking = len(cells) - len(curves.cells)
    notes = [f"Not drawn, for want of a finite value: {counted(lacking, 'cell')}"] * bool(lacking)
    cells, texts, lines, quantities = curves.cells, curves.texts, curves.lines, curves.quantities
    values = grid.ordered_values(cells[x].dropna())
    laws, theories = rates(curves) if flag("rate", rate) else {}, _theories(theory, values)
    panel = Panel(ax, title, labels)
    ax, series, guides = panel.ax, panel.series, panel.guides
    prefer_log = bool(laws) and not xscale
    x_axis = set_x_axis(panel, texts[x][cells[x].notna()], values, xscale, prefer_log=prefer_log)
    if x_axis.by_name and (laws or theories):
        raise ValueError(f"rate and theory need values of {x} that a scale can show.")
    positions = x_axis.positions.reindex(cells.index)
    joinable = (x_axis.inside | x_axis.by_name).reindex(cells.index, fill_value=False)
    estimates, errors = curves.estimates, curves.ends("_se")
    intervals = flag("intervals", intervals) or not any(f"{name}_se" in cells for name in quantities)
    lows = curves.ends("_low") if intervals else estimates - errors
    highs = curves.ends("_high") if intervals else estimates + errors
    heights = np.concatenate([estimates.to_numpy().ravel(), *(curve[1] for curve in theories.values())])
    if yscale is None and any(math.isfinite(law.exponent) for law in laws.values()):
        yscale = "log"
    bottom, top = _set_y_axis(ax, heights, np.append(lows, highs), yscale)

    drawn, bars = [], []
    for index, (_, members) in enumerate(lines):
        members = positions[members].sort_values(kind="stable").index
        for order, quantity in enumerate(quantities):
            if (middle := estimates[quantity][members]).notna().any():
                drawn.append((index, order, members))
                low, high = (side[quantity][members].fillna(middle).to_numpy() for side in (lows, highs))
                bars.append((positions[members].to_numpy(), low.clip(bottom, top), high.clip(bottom, top)))
    for (index, order, members), bar, transform in zip(drawn, bars, panel.side_by_side(bars), strict=True):
        name, quantity = lines[index][0], quantities[order]
        look = _look(index if len(lines) > 1 else order, order, panel.compact)
        is_alike = all(texts[key][members].nunique() == 1 for key in IMPLIED.get(x, ()) if key in texts)
        law, joins = laws.get((index, quantity)), joinable[members].to_numpy() & is_alike
        mark = _draw_line(ax, bar, estimates[quantity][members].to_numpy(), joins, look, transform, law)
        if len(quantities) > 1 and (len(lines) == 1 or laws):
            name = f"{name}: " * (len(lines) > 1) + _quantity_name(panel, quantity)
        if law:
            # Only the trials show how much of their noise cells with the same datasets have in common.
            name = f"{panel.renamed(name)}, {_slope(law, 'n' in cells and cells['n'][members].is_unique)}"
        if laws or len(lines) == 1 or not series or series[-1][1] != name:
            series.append((mark, name))
    if len(lines) > 1 and len(quantities) > 1 and not laws:
        for order, quantity in enumerate(quantities):
            if estimates[quantity].notna().any():
                look = _look(0, order, panel.compact) | {"color": DARK}
                guides.append((Line2D([], [], **look), _quantity_name(panel, quantity)))
    for (name, curve), dashes in zip(theories.items(), cycle(FURTHER_STYLES)):
        guides.append((ax.plot(*curve, color=DARK, linestyle=dashes, linewidth=1, zorder=1.5)[0], name))
    guides += [(below_axis(), "below the axis")] * bool((estimates < bottom).any(axis=None))

    if highs.notna().any(axis=None):
        is_cut = (lows < bottom).any(axis=None) or (highs > top).any(axis=None)
        notes.insert(0, f"bars are {UNCERTAINTY[intervals]}{', some cut off at the edge' * bool(is_cut)}")
    shared = [key for key in texts if texts[key].nunique() == 1 and key not in (x, "label", "loss", *MINOR)]
    if len(lines) == 1 and len(quantities) > 1 and "label" in texts and x != "label":
        shared.insert(0, "label")  # the legend names the quantities instead
    notes += grid.cell_notes(cells, with_change=bool(set(quantities) & set(WITH_CHANGE)))
    notes += [f"see the note column of {counted(noted, 'cell')}"] * bool(noted)
    notes.insert(0, grid.describe_settings({str(key): texts[key].iloc[0] for key in shared}))
    ylabel = joined((_quantity_name(panel, quantity) for quantity in quantities), limit=3)
    if any(is_in_use(name, ()) for name in set(quantities) - set(WITHOUT_LOSS)):
        ylabel += grid.loss_suffix(cells, panel.renamed)
    elif not set(quantities) <= set(WITHOUT_LOSS):  # a user's quantity, such as a norm, may be in other units
        notes.insert(1, grid.loss_text(cells, panel.renamed))
    naming = quantity_name if x in curves.outcomes else axis_name
    xlabel = panel.name(x, grid.AXIS_LABELS.get(x) or naming(x))
    # What gamma rests on has a line of its own, so that long settings cannot crowd it out.
    panel.notes = ["; ".join(filter(None, notes)), _gamma_note(cells) if "gamma" in (x, *quantities) else ""]
    return panel.finish("", xlabel, ylabel)


def _gamma_note(cells: pd.DataFrame) -> str:
    if "gamma_source" not in cells or cells["gamma"].isna().all():
        return ""
    note = f"γ is {joined(source for source in map(grid.as_text, cells['gamma_source']) if source != 'none')}"
    if {"label", "covers_removal"} <= set(cells) and (stand_in := replace_one_only(cells)).any():
        note += f", but stands for β/2 for {joined(map(grid.as_text, cells['label'][stand_in]))}"
    return note


def _theories(theory: Theory | None, values: "pd.Series[float] | None") -> dict[str, tuple[Floats, Floats]]:
    """Each function's points over the range of ``values``."""
    if theory is not None and not (isinstance(theory, Mapping) and all(map(callable, theory.values()))):
        allowed = 'a mapping from names to functions, such as {"1/n": lambda n: 1 / n}'
        raise ArgumentError("theory", theory, allowed)
    if not theory:
        return {}
    if values is None or not len(finite := values[np.isfinite(values)]):
        raise ArgumentError("theory", list(theory), "None where x is not a column of numbers")
    least, most = finite.min(), finite.max()
    start = finite[finite > 0].min() if least == 0 < most else least
    places = (np.geomspace if start > 0 else np.linspace)(start, most, 64)
    if (finite == finite.round()).all() and most - start >= 8:  # a bound may insist on a whole n
        places = np.unique(places.round())
    found = {}
    for name, function in theory.items():
        try:
            heights = np.array([float(function(each)) for each in places.tolist()])
        except Exception as error:
            raise ValueError(f"The theory {shown(name)} must give a number for each x: {error}") from error
        found[marked(name)] = places, np.where(np.abs(heights) <= LARGEST, heights, np.nan)
    return found


def _slope(law: Rate, with_error: bool) -> str:
    if math.isnan(law.exponent):
        return "too few points for a slope"
    has_error = with_error and law.exponent_se >= 5e-4 and (law.fits or law.points == 2)
    text = estimate_text(law.exponent, se=law.exponent_se) if has_error else number(round(law.exponent, 2), 3)
    caveat = "" if law.fits else " (two points)" if law.points == 2 else " (no power law)"
    return f"slope {text.replace('-', '−')}{caveat}"


def _quantity_name(panel: Panel, quantity: str) -> str:
    return panel.name(quantity, quantity_name(quantity))


def _set_y_axis(ax: Axes, heights: Floats, ends: Floats, scale: Scale | None) -> tuple[float, float]:
    """Fit the axis to the ``heights``, and to as much of their bars' ``ends`` as does not flatten them."""
    heights = without_rounding(heights[np.isfinite(heights)])
    least, most, positive = heights.min(), heights.max(), heights[heights >= SMALLEST]
    ends = np.append(heights, ends[np.isfinite(ends)])
    if scale == "log" and not len(positive):
        raise ArgumentError("yscale", scale, "linear or None where no value is above 0")
    # A log axis has no place for a 0, so it takes a wider span to be worth it.
    is_wide = least >= 0 and len(positive) and most >= (10 if least >= SMALLEST else 30) * positive.min()
    if log := scale == "log" or bool(is_wide and not scale):
        least = positive.min()
        low = max(ends[ends > 0].min(), least / 4) if (ends > 0).all() else least / 4
        high = min(ends.max(), 4 * most)
        margin = max((high / low) ** 0.05, 1.02)
        limits = float(low / margin), float(high * margin)
    else:
        reach = 2 * max(abs(least), abs(most)) or 1.0
        low, high = max(ends.min(), least - reach), min(ends.max(), most + reach)
        margin = max(0.06 * (high - low), 1e-3 * abs(high), SMALLEST) if high or low else 1.0
        limits = float(low - margin), float(high + margin)
        if limits[0] < 0 < limits[1]:
            ax.axhline(0, color="#BBBBBB", linewidth=0.6, zorder=1)
    set_axis(ax, "y", *limits, log=log)
    return limits


def _look(index: int, quantity: int, compact: bool) -> dict[str, Any]:
    """Colour and marker tell lines apart, and dashes and hollow markers tell quantities apart."""
    return series_look(index, compact) | {
        "linestyle": LINE_STYLES[quantity % len(LINE_STYLES)],
        "markerfacecolor": "white" if (quantity + quantity // len(LINE_STYLES)) % 2 else None,
    }


def _draw_line(
    ax: Axes, bars: Any, y: Floats, joins: Any, look: dict[str, Any], transform: Any, law: Rate | None
) -> Line2D:
    x, low, high = bars
    line_only: dict[str, Any] = look | {"marker": ""}
    if np.isnan(x).all():
        if low[0] < high[0]:
            ax.axhspan(low[0], high[0], color=look["color"], alpha=0.15, linewidth=0)
        return ax.axhline(y[0], **line_only)
    placed = look | {"transform": transform}
    if law and law.fits:
        places = np.geomspace(x[joins & (x > 0)].min(), x[joins].max(), 64)
        ax.plot(places, law.coefficient * places**law.exponent, transform=transform, **line_only)
        placed["linestyle"] = "none"
    draw_series(ax, np.column_stack([x, y, low, high]), joins, **placed)
    return Line2D([], [], **look)
