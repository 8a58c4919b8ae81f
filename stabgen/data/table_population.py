"""A user's table as a population, so that a sweep can run on it."""

from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd

from stabgen.core.population import Finite
from stabgen.data.populations import FinitePopulation
from stabgen.data.tables import load_table
from stabgen.data.tables.notices import warn_of
from stabgen.data.whole_table import WholeTable
from stabgen.fingerprint import fingerprint


class TablePopulation(FinitePopulation):
    """Built-in learners get its rows in the unit ball, and an estimator gets its own columns and labels."""

    def __init__(self, whole: WholeTable) -> None:
        super().__init__(whole.X, whole.y, name="table")
        self._whole = whole
        if whole.target.kind == "numeric":
            self.labels = None  # scaled values may happen to be whole, and would then pass for classes

    def for_estimator(self, estimator: Any) -> Finite:
        if type(estimator).__module__.startswith("stabgen.learners."):  # one that is scored by another loss
            return self
        given = Finite(*self._whole.rows_for(estimator), name=self.name)
        if self.labels is None:
            given.labels = None
        return given

    @cached_property
    def given_hash(self) -> str:
        cells = self._whole.table.text([*self._whole.features, self._whole.target.name])
        return fingerprint([list(cells.columns), pd.util.hash_pandas_object(cells, index=False).to_numpy()])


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
    For a built-in learner, rows have norm at most 1, a binary target is -1 or +1, a numeric one is scaled to
    [-1, 1], and more classes are 0, 1, 2, ... Guesses are issued as `TableNotice` warnings.
    docs/tables.md describes the options.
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
    warn_of(rows.notices)
    return TablePopulation(whole)
