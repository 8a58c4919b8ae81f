"""From a path or a DataFrame to a `Table`, and from a path to a DataFrame."""

import os
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from stabgen.data.tables.delimited import split_text
from stabgen.data.tables.layout import lay_out, lay_out_protected, unique_names
from stabgen.data.tables.notices import warn_of
from stabgen.data.tables.options import REVISION, ReadOptions, Template
from stabgen.data.tables.protected import split_protected_text
from stabgen.data.tables.sources import check_size, read_bytes, refuse_other_formats
from stabgen.data.tables.table import Table
from stabgen.errors import option
from stabgen.validation import ArgumentError


def read_table(path: str | os.PathLike[str], **options: Any) -> pd.DataFrame:
    """Read a local CSV, TSV, xlsx or Parquet file into a DataFrame, as `certify` reads it.

    The file may be gzipped, and its contents decide which format it is. Whatever no option states is
    guessed, and each guess is reported as a `TableNotice` warning. The guesses depend on every row, so
    this function is not for rows that `select` must protect.

    Parameters
    ----------
    path : str or path-like
        A local file. URLs are never fetched.
    **options
        Overrides of the guesses: ``encoding``, ``separator``, ``quoting``, ``decimal``, ``header_row``,
        ``row_names``, ``first_row``, ``last_row``, ``sheet``, ``missing``, ``text_columns`` and
        ``keep_case``. docs/tables.md describes them.

    Returns
    -------
    DataFrame
        One row for each row of data, indexed from 0. A column of numbers is int64 if all are whole and none
        is missing, and float64 otherwise. Whole numbers never lose a digit or a leading zero: they are Int64
        or text where a float would. Any other column holds text, with each label in its commonest spelling
        and NaN for a missing value. Parquet's other types, such as dates, are kept.

    Raises
    ------
    ValueError
        If the file is ambiguous, damaged or past a size limit, or if a column of numbers holds a stray
        word. The message names the place, and the option that settles it.

    Warns
    -----
    TableNotice
        For each guess, and for each row that is left out.

    Examples
    --------
    >>> import tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = Path(folder, "fruit.csv")
    ...     _ = path.write_text("weight;ripe\\n1.120,5;no\\n151;yes\\n")
    ...     read_table(path, separator=";", decimal="comma")
       weight ripe
    0  1120.5   no
    1   151.0  yes
    """
    ReadOptions.of(options)
    table = load_table(path, **options)
    try:
        return pd.DataFrame({name: table.series(name) for name in table.columns})
    finally:
        warn_of(table.notices)


def load_table(
    path: str | os.PathLike[str], *, protected: bool = False, like: Template | None = None, **overrides: Any
) -> Table:
    """Read a local file as a `Table`, whose columns are interpreted on request.

    Parameters
    ----------
    path : path
        A local file. URLs are never fetched.
    protected : bool
        Whether the rows are secret. Then guesses rest on the header alone, every record is a row, and
        no cell causes an error or a notice.
    like : Template, optional
        How an earlier table was read. It settles what ``overrides`` leave open.
    **overrides
        The fields of `ReadOptions`, each of which replaces a guess.
    """
    options = like.options_with(overrides) if like else ReadOptions.of(overrides)
    if not isinstance(path, str | os.PathLike):
        raise ArgumentError("path", path, "the path of a local file")
    source, notices = os.fspath(path), list[str]()
    data, text, separator = read_bytes(Path(path)), None, None
    revision = like.revision if like else REVISION
    if data.startswith(b"PAR1\x15"):
        from stabgen.data.tables.parquet import read_parquet

        frame = read_parquet(data, source, notices, protected=protected)
        return _from_frame(frame, source, options, notices, revision, protected=protected)
    if data.startswith(b"PK\x03\x04"):
        from stabgen.data.tables.workbooks import split_protected_workbook, split_workbook

        split = split_protected_workbook if protected else partial(split_workbook, like=like)
        records = split(data, source, options, notices)
    else:
        refuse_other_formats(data, source, options, protected=protected)
        if protected:
            records, separator = split_protected_text(data, source, options)
        else:
            text = split_text(data, source, options, notices, like)
            records, separator = text.records, text.separator
    del data
    if protected:
        body = lay_out_protected(records, source, options, notices)
    else:
        body = lay_out(records, source, options, notices, text, like)
    if not len(body.lines):
        raise ValueError(
            f"{source} has a header but no rows. Export it again, or check {option('header_row')}."
        )
    template = Template(
        options, tuple(body.cells.columns), separator, body.headerless_width, body.skipped, revision=revision
    )
    return Table(body.cells, body.lines, source, template, notices, protected=protected, padded=body.padded)


def as_table(data: Any, *, like: Template | None = None, **overrides: Any) -> Table:
    """A path, a DataFrame, or what `pandas.DataFrame` accepts, as a `Table`. A `Table` passes through."""
    if isinstance(data, Table):
        if overrides:
            raise ArgumentError("reader options", overrides, "passed to load_table, when it reads the file")
        return data
    if isinstance(data, str | os.PathLike):
        return load_table(data, like=like, **overrides)
    options = like.options_with(overrides) if like else ReadOptions.of(overrides)
    try:
        frame = pd.DataFrame(data.to_pandas() if hasattr(data, "to_pandas") else data)
    except (TypeError, ValueError):
        raise ArgumentError("the table", data, "a DataFrame or the path of a file") from None
    return _from_frame(frame, "the table", options, [], like.revision if like else REVISION, protected=False)


def _from_frame(
    frame: pd.DataFrame,
    source: str,
    options: ReadOptions,
    notices: list[str],
    revision: int,
    *,
    protected: bool,
) -> Table:
    if frame.empty:
        raise ValueError(f"{source} is empty: it has {len(frame)} rows and {frame.shape[1]} columns.")
    check_size(source, rows=len(frame), columns=frame.shape[1])
    names = unique_names([str(name) for name in frame.columns], source, notices)
    cells = frame.set_axis(names, axis="columns").reset_index(drop=True)
    lines, template = np.arange(1, len(frame) + 1), Template(options, tuple(names), revision=revision)
    return Table(cells, lines, source, template, notices, protected=protected, has_types=True)
