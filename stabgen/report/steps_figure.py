"""The steps from the paper's bound down to the measurement, as a figure."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from stabgen.report import style
from stabgen.report.checks import claim_pair
from stabgen.report.grid import as_texts, cell_notes, described, loss_text
from stabgen.report.layout import Labels, Panel
from stabgen.report.measurements import chosen_rows, setting_columns, swept_keys
from stabgen.report.scales import set_lanes
from stabgen.report.series import series_look
from stabgen.report.steps import STEPS, Outcomes, step_factors
from stabgen.report.style import DARK
from stabgen.simulation.cell import Cell
from stabgen.text import counted


def plot_looseness_steps(
    results: Any,
    cells: pd.DataFrame | None = None,
    ax: Axes | None = None,
    *,
    title: str | None = None,
    labels: Labels | None = None,
) -> Axes:
    """Draw the steps from the paper's bound on the mean squared gap down to the measurement.

    Each cell is a line through five values, all divided by the last: the paper's (1), the sharp bound at the
    same gamma, that bound at the observed change, ``l2_bound``, and the measured mean squared gap. Only the
    first two are guarantees, and only where gamma is proved; those alone get a filled marker. A cell with no
    gamma lacks the first two steps, and one with an unbounded loss the first three.

    Parameters
    ----------
    results : Run or Cell
        What `stabgen.load` or `stabgen.simulate` returned, with ``measure="stability"``.
    cells : DataFrame, optional
        Some rows of ``results.cells``, such as ``run.cells.query("n == 1000")``. By default, all that
        measured stability and have a mean squared gap clearly above 0.
    ax : Axes, optional
        Where to draw. By default, a new figure.
    title : str, optional
        A title in place of the built-in one. The empty text gives none.
    labels : mapping of str to str, optional
        New names for learners, keys and whole legend entries, and for the steps, which are "paper", "sharp",
        "observed", "l2_bound" and "measured".

    Returns
    -------
    Axes
        The axes that were drawn on.

    Raises
    ------
    ValueError
        If no cell measured stability and a mean squared gap clearly above 0.

    Examples
    --------
    >>> import stabgen
    >>> cell = stabgen.simulate("bernoulli", "mean", n=50, trials=30, measure="stability")
    >>> plot_looseness_steps(cell).get_title()
    'Why the bound is loose'
    """
    if isinstance(results, Cell):
        whole, outcomes = pd.DataFrame([results.summary.to_dict()]), [results.outcome]
    elif hasattr(results, "outcomes"):
        whole, outcomes = results.cells, results.outcomes
    else:
        raise ValueError(f"results must be a Run or a Cell; got {type(results).__name__}.")
    return draw_steps(ax, chosen_rows(whole, cells), outcomes, title, labels)


def draw_steps(
    ax: Axes | None,
    cells: pd.DataFrame,
    outcomes: Outcomes,
    title: str | None = None,
    labels: Labels | None = None,
) -> Axes:
    factors = step_factors(cells, outcomes).clip(style.SMALLEST, style.LARGEST)
    if factors.empty:
        raise ValueError(
            'No cell has both measure="stability" and a mean squared gap clearly above 0. '
            "Switch the measure on, or use more trials."
        )
    left_out = int((cells["change"] != "").sum()) - len(factors)
    cells, panel = cells.loc[factors.index], Panel(ax, title, labels)
    settings = ["label", "population", *swept_keys(cells), *setting_columns(cells), "loss", "gamma_source"]
    ax, keys = panel.ax, dict.fromkeys(settings)
    texts = as_texts(cells, keys)
    varying = [key for key in keys if texts[key].nunique() > 1]
    legend, heights = described(texts[varying]), np.arange(len(STEPS))
    is_proved = cells["gamma_source"] == "proved"
    # A marker must be large enough to show whether it is filled.
    sizes: dict[str, Any] = {"markersize": 3.5 if panel.compact else 5.5, "linewidth": 1.1}
    for index, cell in enumerate(factors.index):
        values, look = factors.loc[cell].to_numpy(), series_look(index, panel.compact) | sizes
        (line,) = ax.plot(values, heights, markerfacecolor="white", **look)
        if is_proved[cell]:
            ax.plot(values[:2], heights[:2], linestyle="none", **look)
        if varying:
            panel.series.append((line, legend[cell]))

    sources = set(cells["gamma_source"]) - {"none"}
    gamma = f"{sources.pop()} γ" if len(sources) == 1 else "given γ"
    paper = f"bound {claim_pair('second_moment')[0].number}"
    defaults = (paper, f"sharper, {gamma}", "sharper, observed γ", "L2 bound", "measured")
    names = [style.drawable(panel.name(*pair), 24) for pair in zip(STEPS, defaults, strict=True)]
    if panel.compact:
        names = [name.replace(", ", ",\n") for name in names]
    set_lanes(ax, names, factors.min().min(), max(factors.max().max(), 3), linespacing=0.9)
    kinds = [(DARK, "guarantee")] * bool((is_proved & factors["paper"].notna()).any())
    panel.guides = [
        (Line2D([], [], color=DARK, marker="o", markerfacecolor=fill, linestyle="none"), text)
        for fill, text in [*kinds, ("white", "no guarantee")]
    ]
    shared = described(texts.drop(columns=[*varying, "loss"])).iloc[0]
    omitted = f"not drawn, for want of a clear measurement: {counted(left_out, 'cell')}" * bool(left_out)
    facts = [shared, loss_text(cells, panel.renamed), *cell_notes(cells, with_change=True), omitted]
    panel.notes = ["; ".join(filter(None, facts))]
    xlabel = "times the mean squared gap" if panel.compact else "multiple of the measured mean squared gap"
    return panel.finish("Why the bound is loose", xlabel, "")
