"""A user's table as a population, so that a sweep can run on it."""

import warnings
from pathlib import Path

from stabgen.data.populations import FinitePopulation


class TableNotice(UserWarning):
    """A guess that was made in reading a table, or something that was left out of it.

    Examples
    --------
    To stop at any guess, turn the warning into an error:

    >>> import warnings
    >>> with warnings.catch_warnings():
    ...     warnings.simplefilter("error", TableNotice)
    """


def warn_of(notices: list[str]) -> None:
    """Issue ``notices`` as warnings, at the caller of the function that calls this."""
    for notice in notices:
        warnings.warn(notice, TableNotice, stacklevel=3)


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
    from stabgen.data.tables import load_table
    from stabgen.data.whole_table import WholeTable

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
