"""A study's cells as rows of text for the page."""

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import pandas as pd

from stabgen.report.checks import BASES, FALSE_IN_GENERAL, replace_one_only
from stabgen.report.grid import CellGrid, as_text
from stabgen.report.measurements import column_name, setting_columns, swept_keys
from stabgen.report.names import axis_name
from stabgen.report.results import Study
from stabgen.report.rounding import estimate_text
from stabgen.report.tally import factor_text, looseness
from stabgen.text import joined, number, rounded_up

MAX_CELLS = 2000
FAILURE_NOTE = (
    "A bound that depends on the data may fail on a share δ of the datasets. Its verdict, and its ratio of "
    "bound to measurement, set δ against the failure rate. The mean bound is on the gap, also for a bound "
    "on the risk."
)


class CheckRow(NamedTuple):
    claim: str
    mark: str
    estimate: str
    se: str
    interval: str
    bound: str
    factor: str
    verdict: str
    known_false: bool


class CellRows(NamedTuple):
    name: str
    constants: str
    checks: list[CheckRow]


def settings(cells: pd.DataFrame, grid: CellGrid | None) -> Iterator[tuple[str, str]]:
    """Each setting of a study's rows of `Run.cells`, with the values that it takes."""
    keys = ["label", "population", "loss", *swept_keys(cells), "n", "trials", "m"]
    texts = {key: cells[key].map(as_text) for key in keys}
    texts["datasets in a cell"] = (cells["trials"] * cells["m"]).map(as_text)
    if grid is not None:
        picking = grid.texts[grid.cells["epsilon"].notna()]
        texts |= {
            "delta": grid.texts["delta"],
            "epsilon": picking["epsilon"],
            "selector": picking["selector"],
        }
    for key, column in {**texts, "gamma": cells["gamma_source"]}.items():
        if values := [text for text in column.unique() if text]:
            shown = "; ".join(values) if len(values) <= 12 else joined(values, limit=8)
            yield "learner" if key == "label" else axis_name(key), shown


def failure_table(study: Study, intervals: bool = False) -> tuple[list[str], list[list[str]]]:
    """The header, and a row for each cell and bound that depends on the data."""
    keys = [key for key in setting_columns(study.cells) if key != "delta"]
    cells, rows = study.cells[keys].to_dict("index"), []
    for row in study.failure_rates[:MAX_CELLS].to_dict("records"):
        spread = {end: row[end] for end in (("low", "high") if intervals else ("se",))}
        rows.append(
            [
                *map(as_text, cells[row["cell"]].values()),
                row["title"],
                estimate_text(row["mean_bound"], side="up"),
                estimate_text(row["estimate"], **spread),
                as_text(row["bound"]),
                row["verdict"],
            ]
        )
    header = [column_name(study.cells, key) for key in keys]
    return [*header, "bound", "mean bound", "failure rate", "δ", "verdict"], rows


def cell_rows(grid: CellGrid) -> list[CellRows]:
    """Every check of up to ``MAX_CELLS`` cells. Those with a violation are the last to be left out."""
    checks = grid.checks.assign(factor=looseness(grid.checks), stand_in=replace_one_only(grid.checks))
    violated = checks[checks["verdict"] == "violated"]
    by_need = [*violated["cell"][~violated["known_false"]], *violated["cell"], *grid.cells.index]
    checks = checks[checks["cell"].isin(list(dict.fromkeys(by_need))[:MAX_CELLS])]
    names = grid.names().to_dict()
    cells: dict[int, CellRows] = {}
    for row in checks.to_dict("records"):
        if (cell := row["cell"]) not in cells:
            cells[cell] = CellRows(names[cell] or grid.describe([cell]), _constants(row), [])
        cells[cell].checks.append(_check(row))
    return list(cells.values())


def _constants(row: dict[Any, Any]) -> str:
    if row["gamma_source"] == "none":
        return "no γ is proved or claimed"
    gamma, beta = rounded_up(row["gamma"]), rounded_up(row["beta"])
    stability = f"β = {beta}, γ stands for β/2" if row["stand_in"] else f"γ = {gamma}, β = {beta}"
    pick = f"; m = {row['m']:,}, ε = {number(row['epsilon'], 4)}" * (not math.isnan(row["epsilon"]))
    return f"{row['gamma_source']} {stability}{pick}"


def _check(row: dict[Any, Any]) -> CheckRow:
    defined = not math.isnan(row["estimate"])
    low = 0.0 - float(rounded_up(-row["low"]))
    return CheckRow(
        row["claim"],
        FALSE_IN_GENERAL if pd.notna(row["counterexample"]) else BASES[row["basis"]].mark,
        f"{row['estimate']:.4g}" if defined else "–",
        "–" if math.isnan(row["se"]) else f"{row['se']:.2g}",
        f"{low:.4g} to {rounded_up(row['high'])}" if defined else "–",
        rounded_up(row["bound"]),
        "–" if math.isnan(row["factor"]) else factor_text(row["factor"]),
        row["verdict"],
        row["known_false"],
    )
