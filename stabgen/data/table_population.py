"""A user's table as a population, so that a sweep can run on it."""

from pathlib import Path

from stabgen.data.populations import FinitePopulation
from stabgen.data.tables import load_table
from stabgen.data.tables.notices import warn_of
from stabgen.data.whole_table import WholeTable


def table(
    *,
    path: str | Path,
    target: str,
    positive: str | float | bool | None = None,
    task: str | None = None,
    features: list[str] | None = None,
    drop: list[str] | None = None,
    encoding: str | None = None,
    separator: str | None = None,
    quoting: bool | None = None,
    decimal: str | None = None,
    header_row: int | None = None,
    row_names: bool | None = None,
    first_row: int | None = None,
    last_row: int | None = None,
    sheet: str | int | None = None,
    missing: list[str] | None = None,
    text_columns: list[str] | None = None,
    keep_case: bool = False,
) -> FinitePopulation:
    """The uniform distribution on the rows of a local file that have a ``target``.

    The table is the population, so preprocessing fitted on all of it is independent of every sample.
    Rows are dense, with norm at most 1. A binary target is -1 or +1, a numeric one is scaled to [-1, 1],
    and more classes are 0, 1, 2, ... Guesses are issued as `TableNotice` warnings. docs/tables.md describes
    the options.
    """
    rows = load_table(
        path,
        encoding=encoding,
        separator=separator,
        quoting=quoting,
        row_names=row_names,
        decimal=decimal,
        header_row=header_row,
        first_row=first_row,
        last_row=last_row,
        sheet=sheet,
        missing=missing,
        text_columns=text_columns,
        keep_case=keep_case,
    )
    whole = WholeTable.of(rows, target, positive=positive, task=task, features=features, drop=drop)
    population = FinitePopulation(whole.X, whole.y, name="table")
    if whole.target.kind == "numeric":
        # Scaled values may happen to be whole, and would then pass for classes.
        population.labels = None
    warn_of(rows.notices)
    return population
