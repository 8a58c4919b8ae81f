"""Any measured quantity against any swept key."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from stabgen.report import grid
from stabgen.report.checks import replace_one_only
from stabgen.report.layout import Labels, Panel
from stabgen.report.names import UNCERTAINTY, WITHOUT_CHANGE, WITHOUT_LOSS, axis_name, quantity_name
from stabgen.report.scales import number_ticks, set_x_axis
from stabgen.report.style import COLOURS, DARK, LARGEST, LINE_STYLES, MARKERS, SMALLEST, LegendEntries
from stabgen.simulation.summary import STABILITIES, SUFFIXES, WITHOUT_INTERVAL
from stabgen.text import counted, joined
from stabgen.validation import ArgumentError, Floats, flag, one_of

# Columns that follow from a setting, whose cells may share a colour along it but not a line.
_IMPLIED = {
    "label": ("learner", "gamma_source", "change", "m", "loss_bound"),
    "learner": ("label", "gamma_source", "change", "m", "loss_bound"),
    "population": ("test_size",),
    "loss": ("loss_bound",),
    "delta": ("m",),
}
# Named in the legend only where nothing else tells two lines apart.
_MINOR = ("learner", "study", "gamma_source", "change", "m", "trials", "test_size", "loss_bound")


def plot_curve(
    cells: pd.DataFrame,
    x: str = "n",
    y: str | Sequence[str] = "gap",
    ax: Axes | None = None,
    *,
    title: str | None = None,
    labels: Labels | None = None,
    intervals: bool = False,
) -> Axes:
    """Draw measured quantities against a swept key, with a line for each learner and standard errors.

    Cells that differ in any setting but ``x`` are on different lines. A cell that lacks the key ``x`` is a
    level line. An axis is logarithmic where its values are positive and span about a decade or more. The
    vertical axis names the loss; where losses differ, it says so and the legend names them.

    Parameters
    ----------
    cells : DataFrame
        ``Run.cells``, or some of its rows.
    x : str, default "n"
        The column along the horizontal axis, of numbers or of text, such as ``"learner.lam"``.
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
    cells, quantities = _checked(cells, x, y)
    panel = Panel(ax, title, labels)
    ax = panel.ax
    estimates = cells[quantities].astype(float)
    estimates = estimates.where(estimates.abs() <= LARGEST)
    has_x, noted = cells[x].notna(), sum(bool(grid.measurement_note(note)) for note in cells.get("note", ()))
    # A cell without a setting does not depend on it, but one without a measurement has no place.
    shown = estimates.notna().any(axis=1) & (has_x | (x not in _measured_columns(cells)))
    notes = [f"Not drawn, for want of a finite value: {counted(int((~shown).sum()), 'cell')}"] * (
        not shown.all()
    )
    if not (shown & has_x).any():
        raise ValueError(f"No cell has both {x} and a finite {joined(quantities)} to draw.")
    cells, estimates, has_x = cells[shown], estimates[shown], has_x[shown]

    texts = cells[[key for key in cells if key == x or key not in _measured_columns(cells)]]
    texts = texts.astype(object).map(grid.as_text)
    x_axis = set_x_axis(panel, texts[x][has_x], grid.ordered_values(cells[x][has_x]), prefer_log=False)
    positions = x_axis.positions.reindex(cells.index)
    joinable = (x_axis.inside | x_axis.by_name).reindex(cells.index, fill_value=False)
    lows, highs, errors = (
        cells.reindex(columns=[q + suffix for q in quantities]).astype(float) for suffix in SUFFIXES
    )
    if not (intervals := flag("intervals", intervals) or not any(name in cells for name in errors)):
        lows, highs = estimates - errors.to_numpy(), estimates + errors.to_numpy()
    bottom, top = _set_y_axis(ax, estimates.to_numpy(), lows.to_numpy(), highs.to_numpy())

    lines = _lines(texts, x, quantities)
    series, dodge = LegendEntries(), min(0.08, 0.6 / len(lines)) * x_axis.by_name
    for index, (name, members) in enumerate(lines):
        members = positions[members].sort_values(kind="stable").index
        where: Any = positions[members].to_numpy() + (index - (len(lines) - 1) / 2) * dodge
        is_alike = (texts.loc[members].filter(_IMPLIED.get(x, ())).nunique() == 1).all()
        joins = joinable[members].to_numpy() & is_alike
        for order, quantity in enumerate(quantities):
            look = _look(index, order, one_line=len(lines) == 1, compact=panel.compact)
            heights = estimates[quantity][members].to_numpy()
            low, high = (side.iloc[:, order][members].clip(bottom, top).to_numpy() for side in (lows, highs))
            if not np.isnan(heights).all():
                mark = _draw_line(ax, where, heights, low, high, joins, look)
                if len(lines) == 1 and len(quantities) > 1:
                    series.append((mark, _quantity_name(panel, quantity)))
                elif not series or series[-1][1] != name:
                    series.append((mark, name))
    guides = LegendEntries()
    if len(lines) > 1 and len(quantities) > 1:
        for order, quantity in enumerate(quantities):
            if estimates[quantity].notna().any():
                look = _look(0, order, one_line=False, compact=panel.compact) | {"color": DARK}
                guides.append((Line2D([], [], **look), _quantity_name(panel, quantity)))

    if highs.notna().any(axis=None):
        is_cut = (lows < bottom).any(axis=None) or (highs > top).any(axis=None)
        notes.insert(0, f"bars are {UNCERTAINTY[intervals]}{', some cut off at the edge' * bool(is_cut)}")
    shared = [key for key in texts if texts[key].nunique() == 1 and key not in (x, "label", "loss", *_MINOR)]
    if len(lines) == 1 and len(quantities) > 1 and "label" in texts and x != "label":
        shared.insert(0, "label")  # the legend names the quantities instead
    notes += grid.cell_notes(cells, with_change=not set(quantities) <= set(WITHOUT_CHANGE))
    notes += [f"see the note column of {counted(noted, 'cell')}"] * bool(noted)
    notes.insert(0, grid.describe_settings({str(key): texts[key].iloc[0] for key in shared}))
    ylabel = joined((_quantity_name(panel, quantity) for quantity in quantities), limit=3)
    if not set(quantities) <= set(WITHOUT_LOSS):
        ylabel += grid.loss_suffix(cells, panel.renamed)
    xlabel = panel.name(
        x, grid.AXIS_LABELS.get(x) or (quantity_name if x in _measured_columns(cells) else axis_name)(x)
    )
    # What gamma rests on has a line of its own, so that long settings cannot crowd it out.
    notes = ["; ".join(filter(None, notes)), _gamma_note(cells) if "gamma" in (x, *quantities) else ""]
    return panel.finish("", xlabel, ylabel, series=series, guides=guides, notes=notes)


def _gamma_note(cells: pd.DataFrame) -> str:
    if "gamma_source" not in cells or cells["gamma"].isna().all():
        return ""
    note = f"γ is {joined(source for source in map(grid.as_text, cells['gamma_source']) if source != 'none')}"
    if {"label", "covers_removal"} <= set(cells) and (stand_in := replace_one_only(cells)).any():
        note += f", but stands for β/2 for {joined(map(grid.as_text, cells['label'][stand_in]))}"
    return note


def _checked(cells: pd.DataFrame, x: str, y: str | Sequence[str]) -> tuple[pd.DataFrame, list[str]]:
    if not isinstance(cells, pd.DataFrame):
        raise ValueError(f"cells must be a DataFrame, such as run.cells; got {type(cells).__name__}.")
    if cells.empty:
        raise ValueError("cells must have at least one row; got none. Check the filter that made it.")
    cells = cells.rename(columns=str).reset_index(drop=True)
    one_of("x", x, [key for key in cells.columns if not key.endswith(SUFFIXES) or key == x])
    names = [y] if isinstance(y, str) or not np.iterable(y) else list(y)
    if not names:
        raise ArgumentError("y", y, "the name of a quantity, or a list of them")
    numeric = [
        key for key in cells.columns if pd.api.types.is_numeric_dtype(cells[key]) or cells[key].isna().all()
    ]
    choices = [key for key in numeric if not key.endswith(SUFFIXES) or key in names]
    quantities = list(dict.fromkeys(one_of("y", name, choices) for name in names))
    if "learner" in cells:
        cells["label"] = grid.learner_names(cells)
    return cells.assign(
        **{f"{q}_low": np.nan for q in quantities if f"{q}_low" not in cells and q != x}
    ), quantities


def _measured_columns(cells: pd.DataFrame) -> set[str]:
    """The columns that are outcomes rather than settings."""
    stems = [key.removesuffix("_low") for key in cells.columns if key.endswith("_low")]
    # A swept key has a dotted name, and may end in "_low" too.
    stems = [stem for stem in stems if "." not in stem]
    return {
        *WITHOUT_INTERVAL,
        "beta",
        *WITHOUT_CHANGE,
        *WITHOUT_LOSS,
        *STABILITIES,
        "note",
        "covers_removal",
        "interval_method",
        *(stem + end for stem in stems for end in ("", *SUFFIXES)),
    }


def _quantity_name(panel: Panel, quantity: str) -> str:
    return panel.name(quantity, quantity_name(quantity))


def _lines(texts: pd.DataFrame, x: str, quantities: list[str]) -> list[tuple[str, "pd.Index[Any]"]]:
    """Each line's name and cells. A line's cells agree in every setting but ``x``."""
    keys = texts.drop(columns=[x, *_IMPLIED.get(x, ()), *quantities], errors="ignore")
    # Cells that no column tells apart, as when a study lists one learner twice, go on different lines.
    repeats = texts.groupby([x, *keys.columns], sort=False).cumcount() + 1
    keys = keys.assign(variant=repeats.astype(str))
    groups = [members.index for _, members in keys.groupby(list(keys.columns), sort=False)]
    firsts = keys.loc[[members[0] for members in groups]]

    announced = ["population", "loss"]
    announced += ["gamma_source"] * ("gamma" in (x, *quantities))
    announced += ["change"] * (not set(quantities) <= set(WITHOUT_CHANGE))
    named = ["label"] * ("label" in firsts)
    named += [key for key in announced if key in firsts and firsts[key].nunique() > 1]
    rest = [key for key in firsts.columns if key not in (*named, *_MINOR, "variant")]
    for key in [*rest, *(key for key in _MINOR if key in firsts and key not in named), "variant"]:
        if len(firsts[[*named, key]].drop_duplicates()) > (
            len(firsts[named].drop_duplicates()) if named else 1
        ):
            named.append(key)
    names = (grid.describe_settings({key: firsts.at[row, key] for key in named}) for row in firsts.index)  # type: ignore[misc]
    return [(name or "measured", members) for name, members in zip(names, groups, strict=True)]


def _set_y_axis(ax: Axes, estimates: Floats, lows: Floats, highs: Floats) -> tuple[float, float]:
    """Fit the axis to the estimates, and to as much of their intervals as does not flatten them."""
    least, most = float(np.nanmin(estimates)), float(np.nanmax(estimates))
    ends = np.concatenate([[least, most], lows.ravel(), highs.ravel()])
    ends = ends[np.isfinite(ends)]
    if least >= SMALLEST and most >= 10 * least:
        low, high = max(ends[ends > 0].min(), least / 4), min(ends.max(), 4 * most)
        low = min(low, least / 2) if (ends <= 0).any() else low
        margin = (high / low) ** 0.05
        limits = float(low / margin), float(high * margin)
        ax.set_yscale("log")
    else:
        reach = 2 * max(abs(least), abs(most)) or 1.0
        low, high = max(ends.min(), least - reach), min(ends.max(), most + reach)
        margin = max(0.06 * (high - low), 1e-3 * abs(high), SMALLEST) if high or low else 1.0
        limits = float(low - margin), float(high + margin)
        if limits[0] < 0 < limits[1]:
            ax.axhline(0, color="#BBBBBB", linewidth=0.6, zorder=1)
    ax.set_ylim(limits)
    number_ticks(ax.yaxis, *limits)
    return limits


def _look(line: int, quantity: int, *, one_line: bool, compact: bool) -> dict[str, Any]:
    """Colour and marker tell lines apart, and dashes and hollow markers tell quantities apart."""
    index = quantity if one_line else line
    return {
        "color": COLOURS[index % len(COLOURS)],
        "marker": MARKERS[(index + index // len(COLOURS)) % len(MARKERS)],
        "linestyle": LINE_STYLES[quantity % len(LINE_STYLES)],
        "markerfacecolor": "white" if (quantity + quantity // len(LINE_STYLES)) % 2 else None,
        "markersize": 3.2 if compact else 4.5,
        "linewidth": 1.1 if compact else 1.4,
    }


def _draw_line(
    ax: Axes, x: Floats, y: Floats, low: Floats, high: Floats, joinable: Any, look: dict[str, Any]
) -> Line2D:
    if np.isnan(x).all():
        if np.isfinite(low[0] + high[0]):
            ax.axhspan(low[0], high[0], color=look["color"], alpha=0.15, linewidth=0)
        level = ax.axhline(y[0], **look)
        level.set_marker("")
        return level
    has_bar = np.isfinite(x + y + low + high)
    ax.vlines(x[has_bar], low[has_bar], high[has_bar], color=look["color"], linewidth=0.7 * look["linewidth"])
    if not joinable.all():
        ax.plot(x[~joinable], y[~joinable], **look)[0].set_linestyle("none")
    return ax.plot(x[joinable], y[joinable], **look)[0]
