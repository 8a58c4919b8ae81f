"""A run's outcomes as the tables of cells and of checks. ``outcomes`` are by their place in the manifest."""

import math
from collections.abc import Mapping
from typing import Any

import pandas as pd

from stabgen.simulation.outcome import CHECK_COLUMNS, CHECK_DETAILS, Outcome, checks_table
from stabgen.simulation.summary import LEADING, RISKS, SUFFIXES, TRAILING
from stabgen.sweep.manifest import Manifest
from stabgen.sweep.schema import listed

# These have no column among the swept keys of checks.csv, which has one for each of them anyway.
_SWEPT_SETTINGS = ("epsilon", "delta", "selector")


def cells_of(manifest: Manifest, outcomes: Mapping[int, Outcome]) -> pd.DataFrame:
    rows = [outcome.summary.row(outcome.info) for outcome in outcomes.values()]
    always = [f"{name}{end}" for name in RISKS for end in ("", *SUFFIXES)]
    named = dict.fromkeys([*always, *(name for row in rows for name in row)])
    quantities = [name for name in named if name not in (*LEADING, *TRAILING)]
    table = pd.DataFrame(rows, columns=[*LEADING, *quantities, *TRAILING])
    swept = _swept(manifest, list(outcomes))
    for name in _SWEPT_SETTINGS:
        if any(isinstance(study.get(name), list | dict) for study in manifest.config["studies"]):
            swept[name] = [_given(manifest, place, outcome, name) for place, outcome in outcomes.items()]
    studies = pd.DataFrame({"study": [manifest.cells[place].study for place in outcomes]})
    return pd.concat([studies, table[list(LEADING)], swept, table.drop(columns=list(LEADING))], axis=1)


def checks_of(manifest: Manifest, outcomes: Mapping[int, Outcome]) -> pd.DataFrame:
    """The columns of ``checks.csv``, then ``cell``, which is the index in the table of cells."""
    owners = [index for index, outcome in enumerate(outcomes.values()) for _ in outcome.checks]
    places = [place for place, outcome in outcomes.items() for _ in outcome.checks]
    table, swept = checks_table(list(outcomes.values())), _swept(manifest, places)
    studies = pd.DataFrame({"study": [manifest.cells[at].study for at in places]}, dtype=table["claim"].dtype)
    whole = pd.concat([studies, table[list(CHECK_COLUMNS)], swept, table[list(CHECK_DETAILS)]], axis=1)
    return whole.assign(cell=pd.Series(owners, dtype="int64"))


def with_bounds(cells: pd.DataFrame, checks: pd.DataFrame) -> pd.DataFrame:
    found: dict[str, Any] = {}
    for claim, rows in checks.set_index("cell").groupby("claim", sort=False):
        if (name := str(claim)) not in cells:  # its empty error marks it as an outcome, and not a setting
            found |= {name: rows["bound"], f"{name}_se": math.nan}
        if (measured := f"{name}_estimate") not in cells:
            found |= {measured + end: rows[end[1:] or "estimate"] for end in ("", *SUFFIXES)}
    ends = list(TRAILING)
    return pd.concat([cells.drop(columns=ends), pd.DataFrame(found, cells.index), cells[ends]], axis=1)


def _given(manifest: Manifest, place: int, outcome: Outcome, name: str) -> Any:
    """A cell's setting. An automatic epsilon follows from n, and is no value of an axis."""
    value, study = getattr(outcome.info, name), manifest.cells[place].study
    given = next(each for each in manifest.config["studies"] if each["name"] == study).get(name)
    return math.nan if name == "epsilon" and value not in (listed(given) or [given]) else value


def _swept(manifest: Manifest, places: list[int]) -> pd.DataFrame:
    """The swept keys of these cells. A column's type follows from all cells, finished or not."""
    records, table = manifest.cells, pd.DataFrame(index=pd.RangeIndex(len(places)))
    for name in records[0].swept if records else ():
        values = [record.swept[name] for record in records]
        if any(isinstance(value, str) for value in values):
            values = [None if value is None else str(value) for value in values]
        table[name] = pd.Series(values).iloc[places].reset_index(drop=True)
    return table
