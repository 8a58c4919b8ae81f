"""A measured statistic and its bounds, along an axis of a sweep."""

from dataclasses import dataclass
from itertools import cycle
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.lines import Line2D

from stabgen.bounds.metadata import STATISTICS
from stabgen.report import style
from stabgen.report.curves import without_rounding
from stabgen.report.grid import AXIS_LABELS, PICK_AXES, CellGrid, loss_suffix
from stabgen.report.layout import Labels, Panel
from stabgen.report.names import UNCERTAINTY, axis_name, statistic_name
from stabgen.report.scales import XPositions, number_ticks, set_x_axis
from stabgen.report.style import COLOURS, DARK, MARKERS, RED, LegendEntries
from stabgen.report.tally import CLEAR
from stabgen.simulation.claims import BUILT_IN
from stabgen.text import counted, joined
from stabgen.validation import Floats, flag, one_of


@dataclass(frozen=True)
class Statistic:
    """How the claims on the statistic ``name`` are drawn. It does not depend on the axes ``ignoring``."""

    name: str
    title: str
    label: str
    ignoring: tuple[str, ...]

    def rows(self, grid: CellGrid) -> pd.DataFrame:
        return grid.checks[grid.checks["statistic"] == self.name]

    def cells_of(self, grid: CellGrid, x: str | None = None) -> CellGrid:
        """The cells that have a claim on it, without those that would repeat a point."""
        if (rows := self.rows(grid)).empty:
            raise ValueError(
                f"checks has no claim on the statistic {self.name}. The built-in claims need a proved or "
                "claimed gamma and a bounded loss; plot_curve draws measurements without them."
            )
        return grid.subset(rows["cell"]).distinct(self.name, [axis for axis in self.ignoring if axis != x])


SECOND_MOMENT = Statistic(
    "second_moment", "Second moment of the gap", "mean squared gap", (*PICK_AXES, "delta")
)
QUANTILE = Statistic("quantile", "Tail of the gap", "1 − δ quantile of the gap", PICK_AXES)
PICK_GAP = Statistic("selected_gap", "Gap of the pick", "|mean gap of the pick|", ("trials",))
PICK_RISK = Statistic(
    "risk_excess", "Excess risk of the pick", "true risk − exp(ε) × empirical risk", ("trials",)
)


def further_statistic(name: str) -> Statistic:
    """Any other statistic that a bound of the config is about."""
    return Statistic(name, "Further bounds", statistic_name(name), PICK_AXES)


def line_styles(checks: pd.DataFrame) -> dict[tuple[str, str], Any]:
    """The dashes of each claim and legend entry: the paper's bounds, then ours, then further ones."""
    further = cycle(style.FURTHER_STYLES)
    styles: dict[tuple[str, str], Any] = {}
    for name, legend in dict.fromkeys(zip(checks["claim"], checks["legend"], strict=True)):
        claim = BUILT_IN.get(name)
        dashes = None if claim is None else style.PAPER_STYLE if claim.published else style.OWN_STYLE
        styles[name, legend] = next(further) if dashes is None or dashes in styles.values() else dashes
    order = [style.PAPER_STYLE, style.OWN_STYLE, *style.FURTHER_STYLES]
    return dict(sorted(styles.items(), key=lambda item: min(order.index(item[1]), 2)))


def default_axis(grid: CellGrid, statistic: Statistic) -> str | None:
    swept = [axis for axis in ("epsilon", "m") if axis in grid.axes and axis not in statistic.ignoring]
    return swept[0] if swept else grid.leading_axis(statistic.ignoring)


def draw(
    ax: Axes | None,
    grid: CellGrid,
    statistic: Statistic,
    x: str | None,
    title: str | None = None,
    labels: Labels | None = None,
    intervals: bool = False,
) -> Axes:
    """Draw the statistic and all its bounds against ``x``. Cells with no claim on it are left out."""
    x, cells = "learner" if x == "label" else x, len(grid.cells)
    if len(rows := statistic.rows(grid)):
        grid = grid.subset(rows["cell"])
    omitted = cells - len(grid.cells)
    x = one_of("x", (default_axis(grid, statistic) or "n") if x is None else x, map(str, grid.texts))
    grid = statistic.cells_of(grid, x)
    unused = [axis for axis in statistic.ignoring if axis != x]
    checks = statistic.rows(grid)
    own = checks.drop_duplicates("cell").set_index("cell")
    power = STATISTICS[statistic.name].power if statistic.name in STATISTICS else 1
    panel = Panel(ax, title, labels)
    ax = panel.ax
    x_axis, lines = set_x_axis(panel, grid.texts[x], grid.values(x)), list(grid.series(x, unused).items())
    intervals = flag("intervals", intervals)
    bottom = _scale(
        ax,
        own if intervals else _with_bars(own, CLEAR),
        checks["bound"].to_numpy(float),
        _largest(checks, power),
    )

    groups, series, guides = _colour_groups(grid, lines, [x, *unused]), LegendEntries(), LegendEntries()
    notes = grid.notes([*unused, x, *["delta"] * ("quantile" not in statistic.name)])
    bars = (own if intervals else _with_bars(own, 1)).assign(x=x_axis.positions)
    parts = [bars.loc[np.concatenate(members)] for members in groups.values()]
    moves = panel.side_by_side([(part["x"], part["low"], part["high"]) for part in parts])
    for index, (name, members) in enumerate(groups.items()):
        mark = _measured(panel, bars, members, x_axis, bottom, index, moves[index])
        if (own["estimate"][np.concatenate(members)] <= ax.get_ylim()[1]).any():
            series.append((mark, name or "measured"))
    off_scale = []
    for (claim, legend), dashes in line_styles(checks).items():
        rows = checks[(checks["claim"] == claim) & (checks["legend"] == legend)]
        limits, label = rows.set_index("cell")["bound"].reindex(own.index), panel.name(claim, legend)
        if limits.between(*ax.get_ylim()).any():
            _bounds(ax, limits, list(groups.values()), x_axis, dashes)
            guides.append((Line2D([], [], color=DARK, linestyle=dashes, linewidth=1.3), label))
        else:
            off_scale.append(label)
    guides += _marks(
        panel,
        checks,
        x_axis,
        bottom,
        {cell: move for part, move in zip(parts, moves, strict=True) for cell in part.index},
    )
    guides += [(band, "vacuous") for band in ax.patches if band.get_gid() == "vacuous"][:1]
    notes[0] = "; ".join(filter(None, [notes[0], f"bars are {UNCERTAINTY[intervals]}"]))
    notes += [f"Off the scale: {joined(off_scale)}"] * bool(off_scale)
    notes += [f"Not drawn, for want of a bound: {counted(omitted, 'cell')}"] * bool(omitted)
    xlabel = panel.name(x, AXIS_LABELS.get(x, axis_name(x)))
    ylabel = panel.renamed(statistic.label) + loss_suffix(grid.cells, panel.renamed)
    return panel.finish(statistic.title, xlabel, ylabel, series=series, guides=guides, notes=notes)


def _with_bars(rows: pd.DataFrame, errors: float) -> pd.DataFrame:
    """``rows`` with that many standard errors each way in place of their intervals."""
    reach = errors * rows["se"].fillna(0)
    return rows.assign(low=rows["estimate"] - reach, high=rows["estimate"] + reach)


Lines = list["pd.Index[Any]"]


def _colour_groups(grid: CellGrid, lines: list[tuple[str, Any]], ignoring: list[str]) -> dict[str, Lines]:
    """A colour for each line or, if they are too many, for each value of one axis."""
    if len(lines) <= len(COLOURS):
        return {name: [cells] for name, cells in lines}
    for axis in sorted(grid.axes, key=lambda axis: axis != "loss"):
        if axis not in ignoring and grid.texts[axis].nunique() <= len(COLOURS):
            labels = grid.labels([axis])
            groups: dict[str, Lines] = {}
            for _, cells in lines:
                groups.setdefault(labels[cells[0]] or "others", []).append(cells)
            return groups
    return {f"measured, {len(lines):,} settings": [cells for _, cells in lines]}


def _largest(checks: pd.DataFrame, power: int) -> float:
    """The value from which every bound is vacuous, or infinity if the cells have none in common."""
    units = checks["loss_bound"].unique()
    largest = float(units[0]) ** power if len(units) == 1 and units[0] < 1e50 else np.inf
    return largest if (checks["verdict"][checks["bound"] >= largest] == "vacuous").all() else np.inf


def _scale(ax: Axes, rows: pd.DataFrame, limits: Floats, largest: float) -> float:
    """Fit a log scale to what is clearly above 0, shade where bounds are vacuous, and return its bottom."""
    clear = rows[rows["low"] > 0]
    lows = np.maximum(clear["low"], clear["estimate"] / 3)
    values = np.concatenate([lows, rows["estimate"], rows["high"] / 3, rows["high"], limits])
    noise = np.concatenate([np.zeros(len(lows), bool), rows["low"] <= 0, rows["low"] > 0])
    values[: len(noise)][noise] = np.nan
    values = values[np.isfinite(values) & (without_rounding(values) > style.SMALLEST)]
    estimates = rows["estimate"][rows["estimate"] < style.LARGEST]
    unit = largest if largest < np.inf else max([1.0, *(100 * estimates)])
    least, most = (min(values.min(), unit), values.max()) if len(values) else (0.1 * unit, unit)
    most = min(most, max(2.0 * unit, unit * (least / unit) ** -0.2, *estimates))
    margin = max((most / least) ** 0.06, 1.15)
    bottom, top = float(least / margin), float(most * margin)
    ax.set(yscale="log", ylim=(bottom, top))
    number_ticks(ax.yaxis, bottom, top)
    if top > largest and (limits >= largest).any():
        ax.axhspan(largest, top, color=style.VACUOUS, linewidth=0, zorder=0, gid="vacuous")
    return bottom


def _paths(values: "pd.Series[float]", lines: Lines, x_axis: XPositions) -> list[Floats]:
    points = np.column_stack([x_axis.positions[values.index], values.where(np.isfinite(values))])
    points[~x_axis.inside[values.index]] = np.nan
    return [points[values.index.get_indexer(cells)] for cells in lines]


def _measured(
    panel: Panel,
    rows: pd.DataFrame,
    lines: Lines,
    x_axis: XPositions,
    bottom: float,
    index: int,
    transform: Any,
) -> Line2D:
    ax, colour, crowded = panel.ax, COLOURS[index], len(rows) > 150
    size = 3.2 if panel.compact else 4.5
    paths = _paths(rows["estimate"].where(rows["estimate"].between(bottom, style.LARGEST)), lines, x_axis)
    moved: dict[str, Any] = {"color": colour, "transform": transform}
    ax.add_collection(LineCollection(paths, linewidths=0.6 if crowded else 1.4, **moved), autolim=False)
    rows = rows.loc[np.concatenate(lines)]
    x = rows["x"].to_numpy()
    low, high = (rows[end].to_numpy().clip(bottom / 10, style.LARGEST) for end in ("low", "high"))
    ax.vlines(x, low, high, linewidth=0.5 if crowded else 1, **moved)
    shown = rows["estimate"].where(rows["estimate"].between(bottom, style.LARGEST)).to_numpy()
    ax.plot(x, shown, MARKERS[index], markersize=2 if crowded else size, zorder=3, **moved)
    if len(below := x[rows["estimate"] < bottom]):
        ax.add_line(style.below_axis(below, bottom, **moved))
    return Line2D([], [], markersize=size, color=colour, marker=MARKERS[index])


def _bounds(
    ax: Axes, limits: "pd.Series[float]", groups: list[Lines], x_axis: XPositions, dashes: Any
) -> None:
    """Lines in their series' colours, or one dark line if all series share the bound."""
    by_position = limits.groupby(x_axis.positions[limits.index])
    is_shared = (
        limits.notna().all() and (by_position.nunique() == 1).all() and len(groups[0][0]) == len(by_position)
    )
    left, right = ax.get_xlim()
    for colour, lines in [(DARK, groups[0][:1])] if is_shared else zip(COLOURS, groups, strict=False):
        paths = _paths(limits.clip(1e-200, 1e100).where(np.isfinite(limits)), lines, x_axis)
        for cells, path in zip(lines, paths.copy(), strict=True):
            # A point that no line passes through gets a short one of its own.
            drawn = np.pad(np.isfinite(path[:, 1]), 1)
            for cell in cells[~(drawn[1:-1] & (drawn[:-2] | drawn[2:]))]:
                if 0 < (y := limits[cell]) < 1e100:
                    x = x_axis.positions[cell]
                    reach = (right / left) ** 0.04 if ax.get_xscale() == "log" else 0.0
                    ends = (x / reach, x * reach) if reach else (x - 0.3, x + 0.3)
                    paths.append(np.column_stack([ends, [y, y]]))
        width = 1.3 if len(limits) <= 150 else 0.6
        ax.add_collection(LineCollection(paths, colors=colour, linestyles=[dashes], lw=width), autolim=False)


def _marks(
    panel: Panel, checks: pd.DataFrame, x_axis: XPositions, bottom: float, moves: dict[int, Any]
) -> LegendEntries:
    """A ring around each point that violates a bound. ``moves`` has the transform of each cell's point."""
    key, violated = LegendEntries(), checks[checks["verdict"] == "violated"]
    for (_, rows), marker in zip(violated.groupby(["claim", "title"], sort=False), cycle("osD^")):
        first = rows.iloc[0]
        look: dict[str, Any] = {
            "markersize": 10,
            "markerfacecolor": "none",
            "markeredgewidth": 1.2,
            "zorder": 4,
        }
        look["color"] = DARK if first["known_false"] else RED
        for _, part in rows.groupby(rows["cell"].map(moves).map(id), sort=False):
            where = x_axis.positions[part["cell"]].to_numpy(), part["estimate"].to_numpy()
            (ring,) = panel.ax.plot(*where, marker, transform=moves[part["cell"].iloc[0]], **look)
        key.append((ring, f"violates {panel.name(first['claim'], first['title'])}"))
    return key + [(style.below_axis(), "below the axis")] * bool((checks["estimate"] < bottom).any())
