"""What a sweep measured, as a table and in sentences. Each function takes rows of `Run.cells`."""

import math
from collections.abc import Iterator, Sequence
from typing import Any

import pandas as pd

from stabgen.report.grid import as_text, as_texts, described, telling_apart
from stabgen.report.names import WITH_CHANGE, WITHOUT_LOSS, axis_name, change_name, loss_name, quantity_name
from stabgen.report.rounding import estimate_text
from stabgen.report.tally import CLEAR
from stabgen.simulation.summary import LEADING, RISKS, SUFFIXES, TRAILING
from stabgen.text import counted, joined, number, shortened, upper_bound
from stabgen.validation import ArgumentError

# An upper bound is rounded up, and a lower estimate down.
SIDES = dict.fromkeys(("gamma", "l2_bound", "proved_distance"), "up")
SIDES |= dict.fromkeys(("observed_gamma", "attained_gamma"), "down")
MAX_OWN = 6
PICK_SETTINGS = ("m", "epsilon", "delta", "selector")
Table = tuple[list[str], list[list[str]]]


def swept_keys(cells: pd.DataFrame) -> list[str]:
    columns = list(cells.columns)
    return columns[columns.index(LEADING[-1]) + 1 : columns.index(RISKS[0])]


def quantities(cells: pd.DataFrame) -> list[str]:
    """All that was measured, in any cell."""
    columns = list(cells.columns)
    names = [name for name in columns[columns.index(RISKS[0]) :] if name not in TRAILING]
    ends = {name + suffix for name in names for suffix in SUFFIXES}
    return [name for name in names if name not in ends]


def own_quantities(cells: pd.DataFrame) -> list[str]:
    """What was measured besides the risks and the stability, such as a user's quantities."""
    built_in = (*RISKS, *WITH_CHANGE, "attained_gamma", "loss_variance", "one_class")
    # A bound of `Run.with_bounds` has an empty error and no interval.
    bounds = [name for name in cells.columns if f"{name}_se" in cells and f"{name}_low" not in cells]
    return [name for name in quantities(cells) if name not in (*built_in, *bounds) and has(cells, name)]


def main_quantities(cells: pd.DataFrame) -> list[str]:
    names = ("hypothesis_stability", "observed_gamma", "attained_gamma")
    stability = [name for name in names if has(cells, name)]
    return [*RISKS[:3], *stability, *own_quantities(cells)[:MAX_OWN]]


def has(cells: pd.DataFrame, column: str) -> bool:
    return column in cells and bool(cells[column].notna().any())


def chosen_rows(whole: pd.DataFrame, cells: pd.DataFrame | None) -> pd.DataFrame:
    """The rows of a run's cells that a user chose. They are found by their index, so that must be intact."""
    if cells is None:
        return whole
    allowed = "some rows of Run.cells, or None"
    if not isinstance(cells, pd.DataFrame):
        raise ArgumentError("cells", type(cells).__name__, allowed)
    if "gap" not in cells:
        raise ValueError(f"cells must be {allowed}; got a table with other columns, such as Run.checks has.")
    shared = [column for column in whole.columns if column in cells]
    if not cells.index.isin(whole.index).all() or any(
        whole.loc[cells.index, column].map(as_text).tolist() != cells[column].map(as_text).tolist()
        for column in shared
    ):
        raise ValueError(
            f"cells must be {allowed}; got rows that differ from the run's rows at their index. Filter and "
            "sort without reset_index or ignore_index, and rename with labels."
        )
    return whole.loc[cells.index.unique()]


def setting_columns(cells: pd.DataFrame) -> list[str]:
    """The columns that say which cell a row is: the learner, n, and whatever else varies within a learner."""
    optional = [*swept_keys(cells), "loss", "gamma_source", "m", "trials", "test_size", "loss_bound", "study"]
    texts = as_texts(cells, dict.fromkeys(["n", "label", "population", *optional]))
    named = ["n", "label", *["population"] * (texts["population"].nunique() > 1)]
    return [*telling_apart(texts, named, optional)[1:], "n"]


def cell_names(cells: pd.DataFrame, ignoring: Sequence[str] = ()) -> "pd.Series[str]":
    """Such as "ridge, lam = 0.1, n = 100"."""
    return described(as_texts(cells, (key for key in setting_columns(cells) if key not in ignoring)))


def column_name(cells: pd.DataFrame, column: str) -> str:
    if column in swept_keys(cells):
        return axis_name(column)
    names = {"label": "learner", "learner": "kind of learner", "gamma_source": "source of γ"}
    return names.get(column) or quantity_name(column)


def shown_parts(row: Any, quantity: str, intervals: bool) -> dict[str, Any]:
    """The arguments of `rounded` for a quantity with its interval, or else with its standard error."""
    ends = ("low", "high") if intervals else ("se",)
    parts = {end: row.get(f"{quantity}_{end}", math.nan) for end in ends}
    return {"estimate": row[quantity], **parts, "side": SIDES.get(quantity, "")}


def table(cells: pd.DataFrame, shown: Sequence[str], intervals: bool = False) -> Table:
    """The header, and a row of text for each cell: its settings, then the quantities ``shown``."""
    settings = setting_columns(cells)
    rows = [
        [as_text(row[key]) for key in settings]
        + [estimate_text(**shown_parts(row, name, intervals)) for name in shown]
        for row in cells.to_dict("records")
    ]
    return [column_name(cells, column) for column in (*settings, *shown)], rows


def _by_learner(cells: pd.DataFrame, values: "pd.Series[Any]") -> str:
    """The one value, or else each with the learners that have it."""
    groups = cells["label"].groupby(values, sort=False)
    if len(groups) == 1 and values.notna().all():
        return str(values.iloc[0])
    return "; ".join(f"{value} for {joined(labels, limit=6)}" for value, labels in groups)


def notes(cells: pd.DataFrame, shown: Sequence[str]) -> Iterator[str]:
    """What a reader must know about the quantities ``shown``."""
    if not set(shown) <= set(WITHOUT_LOSS):
        yield f"Scored by the {_by_learner(cells, cells['loss'].map(loss_name)).replace('; ', '; the ')}."
        if has(cells, "test_size"):
            sizes = cells["test_size"].map(lambda size: f"{size:,.0f} new rows", na_action="ignore")
            which = "" if sizes.notna().all() else f" on {joined(cells['population'][sizes.notna()])}"
            rows = joined(sizes.dropna()).replace(" and ", " or ")
            yield f"True risks{which} were estimated, each on {rows}."
    measured = cells[cells["change"] != ""]
    if len(measured) and set(shown) & set(WITH_CHANGE):
        changes = measured["change"].map(lambda change: change_name([change]))
        yield f"Stability was measured by {_by_learner(measured, changes)}."
        if "observed_gamma" in shown:
            half = ", halved where the row was replaced" * bool((measured["change"] == "replace").any())
            yield f"Observed γ is the largest change in the loss that was seen{half}. It is no upper bound."
    if "attained_gamma" in shown:
        yield "Attained γ is the largest change in the loss that a search found. The true γ is at least that."
    if "l2_bound" in shown:
        yield "The L2 bound is computed from measured values, and is no guarantee."
    if len(noted := cells["note"][cells["note"] != ""]):
        names, groups = cell_names(cells), [group for _, group in noted.groupby(noted, sort=False)]
        for group in groups[:5]:
            others = f", and {counted(len(group) - 1, 'more cell')}" * (len(group) > 1)
            yield f"{names[group.index[0]]}{others}: {group.iloc[0]}"
        if rest := sum(map(len, groups[5:])):
            yield f"cells.csv has a note on {counted(rest, 'more row')}."


def headline(cells: pd.DataFrame) -> str:
    """One sentence on the gap. Gaps under different losses are not compared."""
    ignoring = [*PICK_SETTINGS, *["n"] * (len(cells) > 1 and cells["n"].nunique() == 1)]
    names = cell_names(cells, ignoring).map(lambda name: shortened(name, 80))
    losses = cells["loss"].unique()
    spans = [
        f"{_span(cells[cells['loss'] == loss], names)} under the {loss_name(loss)}" for loss in losses[:2]
    ]
    rest = " The tables have further losses." * (len(losses) > 2)
    return f"The mean gap between the loss on new data and on the training data {'. It '.join(spans)}.{rest}"


def _span(cells: pd.DataFrame, names: "pd.Series[str]") -> str:
    gaps, is_clear = cells["gap"].dropna(), cells["gap"].abs() > CLEAR * cells["gap_se"]
    if not is_clear.any():
        if not (error := cells["gap_se"].max()):
            return "was 0 on every dataset"
        return f"cannot be told from 0, with a standard error of up to {upper_bound(error, 2)},"

    def text(cell: Any) -> str:
        if is_clear[cell]:
            return f"{number(gaps[cell])} ({names[cell]})"
        if abs(gaps[cell]) < gaps[is_clear].abs().min():
            return "about 0"
        return f"{number(gaps[cell])} ({names[cell]}, too uncertain to tell from 0)"

    ends: list[Any] = [gaps.idxmin(), gaps.idxmax()]
    near, far = sorted(ends, key=lambda cell: abs(gaps[cell]))
    return f"is {text(far)}" if near == far else f"runs from {text(near)} to {text(far)}"
