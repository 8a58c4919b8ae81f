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
from stabgen.report.grid import AXIS_LABELS, PICK_AXES, CellGrid, described, loss_suffix, ordered_values
from stabgen.report.layout import Labels, Panel
from stabgen.report.names import UNCERTAINTY, axis_name, statistic_name
from stabgen.report.scales import XPositions, set_axis, set_x_axis
from stabgen.report.series import below_axis, draw_series, series_look
from stabgen.report.style import COLOURS, DARK, RED
from stabgen.report.tally import CLEAR
from stabgen.simulation.claims import BUILT_IN
from stabgen.text import counted
from stabgen.validation import Floats, flag, one_of

Lines = list["pd.Index[Any]"]
# The cells of each colour, with the transform that moves their points aside.
Moves = list[tuple["pd.Index[Any]", Any]]
_CROWD = 150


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
    """The axis to plot against: the pick's, or n, or else the longest ordered one, or else the first."""
    axes = [axis for axis in grid.axes if axis not in statistic.ignoring]
    ordered = [axis for axis in axes if ordered_values(grid.cells[axis]) is not None]
    ordered.sort(key=lambda axis: -grid.texts[axis].nunique())
    return next((axis for axis in ("epsilon", "m", "n", *ordered, *axes) if axis in axes), None)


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
    ax, intervals = panel.ax, flag("intervals", intervals)
    x_axis = set_x_axis(panel, grid.texts[x], ordered_values(grid.cells[x]))
    limits, largest = checks["bound"].to_numpy(float), _largest(checks, power)
    bottom, top = _y_range(own if intervals else _with_bars(own, CLEAR), limits, largest)
    set_axis(ax, "y", bottom, top, log=True)

    groups = _colour_groups(grid, grid.series(x, unused), [x, *unused])
    moves = _measured(panel, own if intervals else _with_bars(own, 1), groups, x_axis)
    for (claim, legend), dashes in line_styles(checks).items():
        rows = checks[(checks["claim"] == claim) & (checks["legend"] == legend)]
        values, label = rows.set_index("cell")["bound"].reindex(own.index), panel.name(claim, legend)
        if values.between(bottom, top).any():
            _bounds(ax, values, list(groups.values()), x_axis, dashes)
            panel.guides.append((Line2D([], [], color=DARK, linestyle=dashes, linewidth=1.3), label))
        else:
            panel.off_scale.append(label)
    _ring_violations(panel, checks, x_axis, moves)
    panel.guides += [(below_axis(), "below the axis")] * bool((checks["estimate"] < bottom).any())
    if top > largest and (limits >= largest).any():
        panel.guides.append((ax.axhspan(largest, top, color=style.VACUOUS, linewidth=0, zorder=0), "vacuous"))

    shared, caveats = grid.notes([*unused, x, *["delta"] * ("quantile" not in statistic.name)])
    panel.notes = ["; ".join(filter(None, [shared, f"bars are {UNCERTAINTY[intervals]}"])), caveats]
    panel.notes += [f"Not drawn, for want of a bound: {counted(omitted, 'cell')}"] * bool(omitted)
    xlabel = panel.name(x, AXIS_LABELS.get(x, axis_name(x)))
    ylabel = panel.renamed(statistic.label) + loss_suffix(grid.cells, panel.renamed)
    return panel.finish(statistic.title, xlabel, ylabel)


def _with_bars(rows: pd.DataFrame, errors: float) -> pd.DataFrame:
    """``rows`` with that many standard errors each way in place of their intervals."""
    reach = errors * rows["se"].fillna(0)
    return rows.assign(low=rows["estimate"] - reach, high=rows["estimate"] + reach)


def _colour_groups(grid: CellGrid, lines: dict[str, Any], ignoring: list[str]) -> dict[str, Lines]:
    """A colour for each line or, if they are too many, for each value of one axis."""
    if len(lines) <= len(COLOURS):
        return {name: [cells] for name, cells in lines.items()}
    for axis in sorted(grid.axes, key=lambda axis: axis != "loss"):
        if axis not in ignoring and grid.texts[axis].nunique() <= len(COLOURS):
            labels = described(grid.texts[[axis]])
            groups: dict[str, Lines] = {}
            for cells in lines.values():
                groups.setdefault(labels[cells[0]] or "others", []).append(cells)
            return groups
    return {f"measured, {len(lines):,} settings": list(lines.values())}


def _largest(checks: pd.DataFrame, power: int) -> float:
    """The value from which every bound is vacuous, or infinity if the cells have none in common."""
    units = checks["loss_bound"].unique()
    largest = float(units[0]) ** power if len(units) == 1 and units[0] < 1e50 else np.inf
    return largest if (checks["verdict"][checks["bound"] >= largest] == "vacuous").all() else np.inf


def _y_range(rows: pd.DataFrame, limits: Floats, largest: float) -> tuple[float, float]:
    """The ends of a log scale for what is clearly above 0, and for the bounds that are not far off."""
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
    return float(least / margin), float(most * margin)


def _measured(panel: Panel, rows: pd.DataFrame, groups: dict[str, Lines], x_axis: XPositions) -> Moves:
    """Draw each colour's lines as one series, so that hundreds of them cost no more than one."""
    estimates = rows["estimate"].mask(rows["estimate"] > style.LARGEST)
    points = rows.assign(x=x_axis.positions, estimate=estimates)[["x", "estimate", "low", "high"]]
    # No cell has the index -1, so its row of NaN parts the lines.
    parts = [points.reindex([at for cells in lines for at in (-1, *cells)][1:]) for lines in groups.values()]
    moves = panel.side_by_side([(part["x"], part["low"], part["high"]) for part in parts])
    for index, (name, part, move) in enumerate(zip(groups, parts, moves, strict=True)):
        look, joins = series_look(index, panel.compact), x_axis.inside.reindex(part.index, fill_value=True)
        thin = look | {"markersize": 2, "linewidth": 0.6} if len(rows) > _CROWD else look
        draw_series(panel.ax, part.to_numpy(float), joins.to_numpy(), transform=move, zorder=2.5, **thin)
        if (part["estimate"] <= panel.ax.get_ylim()[1]).any():
            panel.series.append((Line2D([], [], **look), name or "measured"))
    return [(part.index, move) for part, move in zip(parts, moves, strict=True)]


def _bounds(
    ax: Axes, limits: "pd.Series[float]", groups: list[Lines], x_axis: XPositions, dashes: Any
) -> None:
    """Lines in their series' colours, or one dark line if all series share the bound."""
    by_position = limits.groupby(x_axis.positions[limits.index])
    is_level = limits.notna().all() and (by_position.nunique() == 1).all()
    is_shared = is_level and len(groups[0][0]) == len(by_position)
    x, y = x_axis.positions[limits.index], limits.clip(1e-200, 1e100).where(np.isfinite(limits))
    points, inside = np.column_stack([x, y]), x_axis.inside[limits.index].to_numpy()
    left, right = ax.get_xlim()
    for colour, lines in [(DARK, groups[0][:1])] if is_shared else zip(COLOURS, groups, strict=False):
        paths = []
        for rows in map(limits.index.get_indexer, lines):
            paths.append(np.where(inside[rows, None], points[rows], np.nan))
            # A point that no line passes through gets a short one of its own.
            drawn = np.pad(np.isfinite(paths[-1][:, 1]), 1)
            for at, height in points[rows][~(drawn[1:-1] & (drawn[:-2] | drawn[2:]))]:
                reach = (right / left) ** 0.04 if ax.get_xscale() == "log" else 0.0
                ends = (at / reach, at * reach) if reach else (at - 0.3, at + 0.3)
                paths.append(np.column_stack([ends, [height, height]]))
        width = 1.3 if len(limits) <= _CROWD else 0.6
        ax.add_collection(LineCollection(paths, colors=colour, linestyles=[dashes], lw=width), autolim=False)


def _ring_violations(panel: Panel, checks: pd.DataFrame, x_axis: XPositions, moves: Moves) -> None:
    violated = checks[checks["verdict"] == "violated"]
    look: dict[str, Any] = {"markersize": 10, "markerfacecolor": "none", "markeredgewidth": 1.2, "zorder": 4}
    for (_, rows), marker in zip(violated.groupby(["claim", "title"], sort=False), cycle("osD^")):
        first, heights = rows.iloc[0], rows["estimate"].to_numpy()
        x, colour = x_axis.positions[rows["cell"]].to_numpy(), DARK if first["known_false"] else RED
        for cells, move in moves:
            if (own := rows["cell"].isin(cells).to_numpy()).any():
                (ring,) = panel.ax.plot(x[own], heights[own], marker, color=colour, transform=move, **look)
        panel.guides.append((ring, f"violates {panel.name(first['claim'], first['title'])}"))
