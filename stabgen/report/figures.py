"""Which figures a study gets, and rendering them."""

import hashlib
import math
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import matplotlib
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure

from stabgen.report import measurements, statistics
from stabgen.report.checks import claim_pair
from stabgen.report.curve_figure import plot_curve
from stabgen.report.gap_figures import plot_gap_histogram, plot_gap_tail
from stabgen.report.grid import AXIS_LABELS, PICK_AXES, CellGrid, as_texts, loss_suffix, ordered_values
from stabgen.report.looseness_figure import plot_looseness
from stabgen.report.names import WITHOUT_LOSS, axis_name, loss_name, quantity_name
from stabgen.report.results import RunResults, Study
from stabgen.report.saving import figure_bytes, opaque_png
from stabgen.report.small_font import use_small_font
from stabgen.report.statistics import PICK_GAP, PICK_RISK, QUANTILE, SECOND_MOMENT, Statistic
from stabgen.report.steps import step_factors
from stabgen.report.steps_figure import draw_steps
from stabgen.report.tail_figure import draw_deep_tail
from stabgen.report.tally import looseness
from stabgen.simulation.claims import BUILT_IN
from stabgen.simulation.failures import FAILURE_RATE
from stabgen.text import joined

FORMATS = ("png", "pdf")
PIXELS, _DPI = (1040, 900), 200
_MAX_LINES, _MAX_PAIRED_LINES, _MAX_PANELS = 6, 4, 4
STEPS_KIND = "looseness-steps"
# For each figure of measurements: its title, its quantities, of which a crowded one keeps the first, and
# what it shows.
_CURVES = {
    "gap": ("Generalization gap", ["gap"], "The mean gap"),
    "risks": ("Risk", ["true_risk", "empirical_risk"], "The mean loss"),
    "stability": (
        "Stability of the loss",
        ["hypothesis_stability", "observed_gamma"],
        "How far one training row moves the loss",
    ),
    "worst-case": (
        "Worst case",
        ["attained_gamma", "gamma"],
        "The largest change in the loss that a search found, beside any proved or claimed γ",
    ),
    "prediction-change": (
        "Stability of predictions",
        ["prediction_change"],
        "How far one training row moves a prediction",
    ),
    "parameter-distance": (
        "Stability of the weights",
        ["parameter_distance", "proved_distance"],
        "How far one training row moves the weights",
    ),
}


@dataclass(frozen=True)
class FigureSpec:
    """A figure that is yet to be drawn. ``kind`` ends its file name."""

    kind: str
    caption: str
    draw: Callable[[Axes], object]
    has_bounds: bool = True


def slug(name: str) -> str:
    """A safe file name. A hash keeps apart names that differ only in what had to go.

    >>> slug("ridge-2"), slug("../Ridge 2")[:8]
    ('ridge-2', 'ridge-2-')
    """
    plain = re.sub("[^a-z0-9]+", "-", name.lower())[:60].strip("-")
    if plain and plain == name:
        return plain
    return f"{plain or 'study'}--{hashlib.sha256(name.encode(errors='replace')).hexdigest()[:10]}"


def figure_specs(study: Study, results: RunResults) -> list[FigureSpec]:
    """The figures that say something about this study: its measurements, and then its bounds."""
    grid = study.grid
    specs: list[FigureSpec] = []
    groups = [] if results.is_about_paper and grid else [_curves(study.cells)]
    groups.append(_steps(study, results))
    if grid is not None:
        # Beside the paper's other studies, one that measures stability is there for the steps alone.
        is_one_of_papers = results.is_about_paper and len(results.studies) > 1
        is_for_steps = is_one_of_papers and len(_with_steps(study, results))
        groups += [_picks(grid)] if is_for_steps else [_statistics(grid), _picks(grid)]
    groups += [_mean_bounds(study, results), _failure_rates(study)]
    groups += [_deep_tails(study, results), _distribution(study, results)]
    for group in groups:
        try:
            specs += group
        except Exception as error:
            specs.append(FigureSpec("failed", "", partial(_fail, error)))
    # The paper's report has these factors in its tables, so there the figure is a last resort.
    if grid and not (results.is_about_paper and len(grid.cells) > 1 and specs):
        rows = grid.checks[grid.checks["verdict"] != "vacuous"]
        if len(looseness(rows)) or (rows["verdict"] == "violated").any():
            caption = "Each bound over its measurement, in each cell whose measurement is clearly above 0."
            claims = grid.checks["claim"]
            marked = claims.index.isin(looseness(grid.checks).index) | (grid.checks["verdict"] == "violated")
            lanes = grid.checks[claims.isin(claims[marked])]
            specs.append(FigureSpec("looseness", caption, partial(plot_looseness, checks=lanes)))
    return specs


def _fail(error: Exception, _: Axes) -> None:
    """Stands in for figures that could not be planned, so that the page reports them as any other."""
    raise error


def _without_repeats(cells: pd.DataFrame) -> pd.DataFrame:
    """Of cells that differ in the pick alone, the one with the most datasets."""
    keys = measurements.setting_columns(cells) if len(cells) > 1 else []
    picks = [key for key in measurements.PICK_SETTINGS if key in cells]
    if not set(keys) & set(picks):
        return cells
    texts = as_texts(cells, (key for key in keys if key not in picks))
    largest_first = (cells["trials"] * cells["m"]).sort_values(ascending=False, kind="stable").index
    kept = texts.loc[largest_first].drop_duplicates().index.sort_values()
    return cells.loc[kept].drop(columns=[key for key in picks if key != "m"])


def _swept_most(cells: pd.DataFrame) -> str | None:
    keys = [key for key in measurements.setting_columns(cells) if cells[key].nunique() > 1]
    ordered = [key for key in keys if ordered_values(cells[key].dropna()) is not None]
    return max(reversed(ordered), key=lambda key: cells[key].nunique(), default=next(iter(keys), None))


def _curves(cells: pd.DataFrame) -> Iterator[FigureSpec]:
    cells = _without_repeats(cells)
    if not (x := _swept_most(cells)):
        return
    # Risks under different losses get a figure each, where each loss still has a curve to show.
    parts = [part for _, part in cells.groupby("loss", sort=False)]
    if len(parts) > _MAX_PANELS or any(part[x].nunique() < 2 for part in parts):
        parts = [cells]
    own = {
        f"quantity-{slug(name.replace('_', '-'))}": ("", [name], f"The measured {quantity_name(name)}")
        for name in measurements.own_quantities(cells)[: measurements.MAX_OWN]
    }
    for kind, (title, quantities, subject) in (_CURVES | own).items():
        if quantities[0] not in cells:
            continue
        own_parts = [cells] if quantities[0] in WITHOUT_LOSS else parts
        for position, part in enumerate((each.dropna(subset=quantities[0]) for each in own_parts), start=1):
            if not part[x].notna().any():
                continue
            is_crowded = x != "label" and len(part) > _MAX_PAIRED_LINES * part[x].nunique()
            shown = [name for name in quantities[: 1 if is_crowded else 2] if measurements.has(part, name)]
            loss = f", for the {loss_name(part['loss'].iloc[0])}" * (len(own_parts) > 1)
            yield FigureSpec(
                kind if len(own_parts) == 1 else f"{kind}-{position}",
                f"{subject}{loss}, against {AXIS_LABELS.get(x) or measurements.column_name(cells, x)}.",
                partial(plot_curve, part, x, shown, title=title),
                has_bounds=False,
            )


def _mean_bounds(study: Study, results: RunResults) -> Iterator[FigureSpec]:
    rows = study.failure_rates[study.failure_rates["mean_bound"] < math.inf]
    cells = results.cells.loc[rows["cell"].unique()]
    if len(cells) and (x := _swept_most(cells)):
        names = dict(sorted(zip(rows["claim"], rows["title"], strict=True)))  # one with a mark comes last
        shown = ["gap", *rows["claim"].unique()[: measurements.MAX_OWN]]
        yield FigureSpec(
            "mean-bounds",
            "The mean of each bound that depends on the data, as a bound on the gap, beside the mean gap.",
            partial(_draw_means, cells, x, shown, names),
        )


def _draw_means(cells: pd.DataFrame, x: str, y: list[str], names: dict[str, str], ax: Axes) -> None:
    loss = loss_suffix(cells, str)
    listed = joined((names.get(name, name) for name in y), limit=3) + loss
    label = f"mean over datasets{loss}"
    plot_curve(cells, x, y, ax, title="Bounds that depend on the data", labels=names | {listed: label})


def _failure_rates(study: Study) -> Iterator[FigureSpec]:
    """A figure for each bound that ever failed, since each has a rate of its own in a cell."""
    failed = study.failure_rates["claim"][study.failure_rates["estimate"] > 0].unique()
    for claim in failed[: measurements.MAX_OWN]:
        rows = study.failure_rates[study.failure_rates["claim"] == claim]
        title = f"Failure rate of {max(rows['title'])}"
        statistic = Statistic(FAILURE_RATE, title, "share of datasets", PICK_AXES)
        grid = statistic.cells_of(CellGrid(rows.assign(legend="δ", title="the bound")))
        if x := statistics.default_axis(grid, statistic):
            kind, subject = f"failure-rate-{slug(claim.replace('_', '-'))}", f"How often {claim} failed"
            yield from _panels(grid, statistic, x, kind, subject)


def _with_steps(study: Study, results: RunResults) -> pd.DataFrame:
    return study.cells.loc[step_factors(study.cells, results.outcomes).dropna().index]


def _steps(study: Study, results: RunResults) -> Iterator[FigureSpec]:
    cells = _without_repeats(_with_steps(study, results))
    if len(cells) > _MAX_LINES:
        cells = cells[cells["n"] == cells["n"].max()]
        cells = cells.iloc[:: -(-len(cells) // _MAX_LINES)]
    if len(cells):
        yield FigureSpec(
            STEPS_KIND,
            f"From the bound {claim_pair('second_moment')[0].number} down to the measured mean squared gap. "
            "Only the first two steps are guarantees, and only where γ is proved.",
            partial(draw_steps, cells=cells, outcomes={cell: results.outcomes[cell] for cell in cells.index}),
        )


def _deep_tails(study: Study, results: RunResults) -> Iterator[FigureSpec]:
    """A few of the cells that measured one: those that violate a tail bound, and then the deepest."""
    outcomes = results.outcomes
    cells = [cell for cell in study.cells.index if "tail" in outcomes[cell].further]

    def rank(cell: int) -> tuple[bool, float]:
        is_violated = any("curve" in row and row["verdict"] == "violated" for row in outcomes[cell].checks)
        return not is_violated, outcomes[cell].info.delta

    for position, cell in enumerate(sorted(cells, key=rank)[:_MAX_PANELS], start=1):
        yield FigureSpec(
            "deep-tail" if len(cells) == 1 else f"deep-tail-{position}",
            f"The gap’s quantile for {measurements.cell_names(study.cells)[cell]}, by multilevel splitting. "
            "A bound on it must stay above the measurements.",
            partial(draw_deep_tail, outcomes[cell]),
        )


def _distribution(study: Study, results: RunResults) -> Iterator[FigureSpec]:
    """The gaps of a study's only cell, or else of the first that violates a bound on their tail or size."""
    checks = pd.DataFrame() if study.grid is None else study.grid.checks
    distinct = study.cells if results.is_about_paper and study.grid else _without_repeats(study.cells)
    cell = int(distinct.index[0])
    if len(distinct) > 1:
        if checks.empty:
            return
        on_gaps = checks["statistic"].isin([SECOND_MOMENT.name, QUANTILE.name])
        if (broken := checks["cell"][on_gaps & (checks["verdict"] == "violated")]).empty:
            return
        cell = int(broken.iloc[0])
    name = measurements.cell_names(study.cells)
    values, rows = results.gaps(cell), checks[checks["cell"] == cell] if len(checks) else checks
    loss = loss_name(study.cells["loss"][cell])
    caption = f"The gap of every dataset for {name[cell]}, under the {loss}."
    # In one's own sweep, a lone cell's histogram opens the page, where no bound is explained yet.
    has_bounds = results.is_about_paper or len(distinct) > 1
    shown = rows if has_bounds or rows.empty else rows[rows["statistic"] != QUANTILE.name]
    histogram = partial(plot_gap_histogram, gaps=values, checks=shown)
    yield FigureSpec("gap-histogram", caption, histogram, has_bounds)
    if len(rows) and (rows["statistic"] == QUANTILE.name).any():
        yield FigureSpec(
            "gap-tail",
            f"The gaps for {name[cell]}, against the tail bounds. A bound holds where they stay to its left.",
            partial(plot_gap_tail, gaps=values, checks=rows),
        )


def _statistics(grid: CellGrid) -> Iterator[FigureSpec]:
    further = grid.checks["statistic"][~grid.checks["claim"].isin(BUILT_IN)].unique()
    drawn = {each.name: each for each in (SECOND_MOMENT, QUANTILE)}
    others = [name for name in further if name not in (*drawn, "own", FAILURE_RATE)]
    drawn |= {name: statistics.further_statistic(name) for name in others}
    for name, statistic in drawn.items():
        if (statistic.rows(grid)["bound"] < math.inf).any():
            cells = statistic.cells_of(grid)
            if x := statistics.default_axis(cells, statistic):
                subject = f"The {statistic.label} and its bounds"
                yield from _panels(cells, statistic, x, slug(name.replace("_", "-")), subject)


def _picks(grid: CellGrid) -> Iterator[FigureSpec]:
    """The pick is drawn where it was swept, or violates a claim."""
    if (rows := PICK_GAP.rows(grid)).empty:
        return
    grid = grid.subset(rows["cell"])
    swept = [axis for axis in ("epsilon", "m") if axis in grid.axes]
    subject = f"The pick’s absolute mean gap, {claim_pair(PICK_GAP.name)[0].label} and its correction"
    for x in swept:
        yield from _panels(grid, PICK_GAP, x, f"pick-gap-by-{x}", subject)
    leading = statistics.default_axis(grid, PICK_GAP)
    if leading and not swept and ("selector" in grid.axes or (rows["verdict"] == "violated").any()):
        yield from _panels(grid, PICK_GAP, leading, "pick-gap", subject)
    # Elsewhere the excess risk is far below 0, and there is nothing to see.
    if leading and (PICK_RISK.rows(grid)["verdict"] == "violated").any():
        subject = f"The pick’s excess risk, {claim_pair(PICK_RISK.name)[0].label} and its correction"
        yield from _panels(grid, PICK_RISK, leading, "pick-risk", subject)


def _panels(grid: CellGrid, statistic: Statistic, x: str, kind: str, subject: str) -> Iterator[FigureSpec]:
    """One figure or, if it would be crowded, one for each value of a short axis."""
    parts = [grid]
    free = [axis for axis in grid.axes if axis not in (x, *statistic.ignoring)]
    short = [axis for axis in free if grid.texts[axis].nunique() <= _MAX_PANELS]
    if short and len(grid.series(x, statistic.ignoring)) > _MAX_LINES:
        parts = [grid.subset(cells.index) for _, cells in grid.texts.groupby(short[-1], sort=False)]
    for position, part in enumerate(parts, start=1):
        yield FigureSpec(
            kind if len(parts) == 1 else f"{kind}-{position}",
            f"{subject}, against {axis_name(x)}. Bars are standard errors.",
            partial(statistics.draw, grid=part, statistic=statistic, x=x),
        )


def render(spec: FigureSpec, font: Path) -> dict[str, bytes]:
    """The figure in every format. The same figure gives the same bytes."""
    # The files must not need LaTeX, and a plot makes room for its own text faster than a layout engine.
    with matplotlib.rc_context({"text.usetex": False, "text.hinting": "none", "axes.titley": 1.0}):
        figure = Figure((PIXELS[0] / _DPI, PIXELS[1] / _DPI), _DPI, layout="none")  # type: ignore[arg-type]
        canvas, ax = FigureCanvasAgg(figure), figure.add_subplot()
        left = ax.bbox.x0
        spec.draw(ax)
        # The plot has measured its ticks before moving its axes, and each drawing would measure them again.
        ax.yaxis.set_label_coords((ax.yaxis.label.get_position()[0] - left) / ax.bbox.width, 0.5)
        use_small_font(figure, font)
        png = opaque_png(canvas)
        ax.xaxis.set_label_coords(0.5, (ax.xaxis.label.get_position()[1] - ax.bbox.y0) / ax.bbox.height)
        return {"png": png, "pdf": figure_bytes(figure, "pdf", _DPI)}
