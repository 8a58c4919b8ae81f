"""A study's cells as rows of text for the page."""

import math
from collections.abc import Iterator
from typing import Any

import pandas as pd

from stabgen.report.checks import replace_one_only
from stabgen.report.grid import CellGrid, as_text
from stabgen.report.measurements import Table, column_name, setting_columns, swept_keys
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


def settings(cells: pd.DataFrame, grid: CellGrid | None) -> Iterator[tuple[str, str]]:
    """Each setting of a study's rows of `Run.cells`, with the values that it takes."""
    keys = ["label", "population", "loss", *swept_keys(cells), "n", "trials", "m"]
    texts = {key: cells[key].map(as_text) for key in keys}
    texts["datasets in a cell"] = (cells["trials"] * cells["m"]).map(as_text)
    if grid is not None:
        picking = grid.texts[grid.cells["epsilon"].notna()]
        texts |= {"delta": grid.texts["delta"], **{key: picking[key] for key in ("epsilon", "selector")}}
    for key, column in {**texts, "gamma": cells["gamma_source"]}.items():
        if values := [text for text in column.unique() if text]:
            shown = "; ".join(values) if len(values) <= 12 else joined(values, limit=8)
            yield "learner" if key == "label" else axis_name(key), shown


def failure_table(study: Study, intervals: bool = False) -> Table:
    """The header, and a row for each cell and bound that depends on the data."""
    keys = [key for key in setting_columns(study.cells) if key != "delta"]
    cells, rows = study.cells[keys].to_dict("index"), []
    for row in study.failure_rates[:MAX_CELLS].to_dict("records"):
        spread = {end: row[end] for end in (("low", "high") if intervals else ("se",))}
        mean, rate = estimate_text(row["mean_bound"], side="up"), estimate_text(row["estimate"], **spread)
        place = map(as_text, cells[row["cell"]].values())
        rows.append([*place, row["title"], mean, rate, as_text(row["bound"]), row["verdict"]])
    header = [column_name(study.cells, key) for key in keys]
    return [*header, "bound", "mean bound", "failure rate", "δ", "verdict"], rows


def cell_rows(grid: CellGrid) -> list[tuple[str, str, list[dict[Any, Any]]]]:
    """The name, constants and checks of up to ``MAX_CELLS`` cells. Those with a violation are kept first."""
    checks = grid.checks.assign(factor=looseness(grid.checks), stand_in=replace_one_only(grid.checks))
    violated = checks[checks["verdict"] == "violated"]
    by_need = [*violated["cell"][~violated["known_false"]], *violated["cell"], *grid.cells.index]
    checks = checks[checks["cell"].isin(list(dict.fromkeys(by_need))[:MAX_CELLS])]
    names = grid.names().to_dict()
    cells: dict[int, list[dict[Any, Any]]] = {}
    for row in checks.to_dict("records"):
        cells.setdefault(row["cell"], []).append(row | {"numbers": _numbers(row)})
    return [(names[cell] or grid.describe([cell]), _constants(rows[0]), rows) for cell, rows in cells.items()]


def _constants(row: dict[Any, Any]) -> str:
    if row["gamma_source"] == "none":
        return "no γ is proved or claimed"
    gamma, beta = rounded_up(row["gamma"]), rounded_up(row["beta"])
    stability = f"β = {beta}, γ stands for β/2" if row["stand_in"] else f"γ = {gamma}, β = {beta}"
    pick = f"; m = {row['m']:,}, ε = {number(row['epsilon'], 4)}" * (not math.isnan(row["epsilon"]))
    return f"{row['gamma_source']} {stability}{pick}"


def _numbers(row: dict[Any, Any]) -> list[str]:
    defined, low = not math.isnan(row["estimate"]), 0.0 - float(rounded_up(-row["low"]))
    return [
        f"{row['estimate']:.4g}" if defined else "–",
        "–" if math.isnan(row["se"]) else f"{row['se']:.2g}",
        f"{low:.4g} to {rounded_up(row['high'])}" if defined else "–",
        rounded_up(row["bound"]),
        "–" if math.isnan(row["factor"]) else factor_text(row["factor"]),
    ]
