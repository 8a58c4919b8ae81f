"""Where the table is among a file's rows: its header, its data, and what stands above and below."""

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain
from typing import NamedTuple

import numpy as np
import pandas as pd

from stabgen.data.tables.delimited import Delimited
from stabgen.data.tables.headers import SAMPLE_ROWS, guess_header, has_row_names, without_repeated_headers
from stabgen.data.tables.numerals import parse_numerals
from stabgen.data.tables.options import ReadOptions, Template
from stabgen.data.tables.raw_rows import RawRows, Record
from stabgen.data.tables.sources import check_size
from stabgen.data.tables.spelling import fold, tidy
from stabgen.errors import option
from stabgen.text import shown
from stabgen.validation import Integers

_TOTAL = re.compile(r"(grand )?(totals?|sum|summe|gesamt|totale|totaal):?")


class Body(NamedTuple):
    """The data as columns of text under their names, each row's line, and what a `Template` records."""

    cells: pd.DataFrame
    lines: Integers
    headerless_width: int | None = None
    skipped: frozenset[tuple[str, ...]] = frozenset()
    padded: pd.DataFrame | None = None


def lay_out(
    records: Iterator[Record],
    source: str,
    options: ReadOptions,
    notices: list[str],
    text: Delimited | None,
    like: Template | None,
) -> Body:
    """Find the header and the data. Only in a ``text`` file can rows differ in length.

    Empty rows and totals are left out, except of new rows ``like`` earlier ones, which each get an answer.
    """
    every = RawRows.of(records, source)
    is_empty = every.filled_from(0) == 0
    raw = every.take(~is_empty)
    if not len(raw):
        raise ValueError(f"{source} is empty. Export the table again.")
    header_line = options.header_row
    if header_line is None and like:
        header_line = _header_like(raw, like)
    if header_line is None:
        header_line = guess_header(raw, source, notices)
    is_data = _is_data(raw.lines, header_line, options)
    body = raw.take(is_data)
    skipped = _rows_of_words(raw.take(~is_data & (raw.lines > header_line)), body)
    if like and like.skipped:
        body = _without_skipped(body, like, source, notices)
    width = None
    if header_line == 0:
        width = int(body.lengths.max(initial=0))
        names = _names_like(width, like, source, notices) if like and like.headerless_width else [""] * width
    elif header_line in raw.lines:
        head = raw.take(raw.lines <= header_line)
        names, body = head.row(len(head) - 1), without_repeated_headers(body, head, source, notices)
    else:
        raise ValueError(f"{source} has nothing on line {header_line}. Check {option('header_row')}.")
    if not like and options.last_row is None and len(body) > 1 and _is_total(body, source):
        notices.append(
            f"{source}: left out line {body.lines[-1]}, a row of totals (override: {option('last_row')})."
        )
        body = body.take(slice(-1))
    if text and header_line and has_row_names(body, names, text, source, options, notices, like):
        body = body.without_first_column()
    if text:
        _check_lengths(body, names, source, notices)
    if like:
        # Under several names, a line without a separator only spaces the rows out.
        is_row = (every.lengths > 1) | (len(names) == 1)
        body = body.with_empty_rows(
            every.lines[is_empty & is_row & _is_data(every.lines, header_line, options)]
        )
    cells, padded = _framed(body, names, source, notices, keep_unnamed=True), None
    if body.padded is not None:
        padded = _framed(replace(body, cells=body.padded), names, source, [], keep_unnamed=True)
    return Body(cells, body.lines, width, skipped, padded)


def lay_out_protected(
    records: Iterator[Record], source: str, options: ReadOptions, notices: list[str]
) -> Body:
    """As `lay_out`, by position alone: the first record is the header, and each later one is a row."""
    if options.header_row == 0:
        raise ValueError("Protected rows cannot decide the number of columns. Give the file a header row.")
    if (header := next(records, None)) is None:
        raise ValueError(f"{source} is empty, or has nothing from the header row on. Check the file.")
    header_line, names = header
    # A repeated header keeps its place, as a row with no values.
    rows = ((line, [] if cells == names else cells) for line, cells in records)
    raw = RawRows.of(chain([header], rows), source).take(slice(1, None))
    body = raw.take(_is_data(raw.lines, header_line, options))
    return Body(_framed(body, names, source, notices, keep_unnamed=False), body.lines)


def _header_like(raw: RawRows, like: Template) -> int | None:
    """The line with most of an earlier table's names; failing that, 0 if that table had no header."""
    matches = [like.names_among(raw.row(index)) for index in range(min(len(raw), SAMPLE_ROWS))]
    if any(matches):
        return int(raw.lines[np.argmax(matches)])
    return 0 if like.headerless_width else None


def _names_like(width: int, like: Template, source: str, notices: list[str]) -> list[str]:
    """The names of an earlier headerless table's columns, less its target if a field is lacking."""
    names = [f"column {position}" for position in range(1, (like.headerless_width or 0) + 1)]
    if width == len(names) - 1 and like.target in names:
        notices.append(f"{source}: its rows are one field short, so they are taken to lack the target.")
        names.remove(like.target)
    if width and width != len(names):
        raise ValueError(
            f"{source} has {width} fields in a row, and the first table had {len(names)}. With no header, "
            "the columns must be the same, with or without the target."
        )
    return names


def _words(row: list[str]) -> tuple[str, ...]:
    return tuple(filter(None, map(fold, row)))


def _rows_of_words(left_out: RawRows, body: RawRows) -> frozenset[tuple[str, ...]]:
    """Rows without a number cannot be data of a table that has numbers."""
    if not len(left_out) or not len(body) or not parse_numerals(body.row(0)).is_number.any():
        return frozenset()
    rows = map(left_out.row, _ends(len(left_out)))
    return frozenset(_words(row) for row in rows if not parse_numerals(row).is_number.any())


def _ends(rows: int) -> list[int]:
    return sorted({*range(rows)[:SAMPLE_ROWS], *range(rows)[-SAMPLE_ROWS:]})


def _without_skipped(body: RawRows, like: Template, source: str, notices: list[str]) -> RawRows:
    same = [index for index in _ends(len(body)) if _words(body.row(index)) in like.skipped]
    if same:
        lines = ", ".join(map(str, body.lines[same]))
        notices.append(f"{source}: left out line(s) {lines}, as in the first table.")
    return body.take(np.delete(np.arange(len(body)), same))


def unique_names(names: list[str], source: str, notices: list[str]) -> list[str]:
    """Tidy names, with one made up for each unnamed column and a number after each repeat."""
    unique: dict[str, None] = {}
    for position, given in enumerate(names, start=1):
        name = " ".join(tidy(given).split()) or f"column {position}"
        while name in unique:
            name = f"{name} ({position})"
            notices.append(f"{source}: column {position} repeats a name, and is called {shown(name)}.")
        unique[name] = None
    return list(unique)


def _framed(
    body: RawRows, names: list[str], source: str, notices: list[str], *, keep_unnamed: bool
) -> pd.DataFrame:
    check_size(source, rows=len(body), columns=len(names))
    columns = {}
    for position, name in enumerate(unique_names(names, source, notices)):
        cells = pd.arrays.ArrowExtensionArray(body.column(position))
        if tidy(names[position]) or (keep_unnamed and (cells != "").any()):
            columns[name] = cells
    return pd.DataFrame(columns, index=pd.RangeIndex(len(body)))


def _is_data(lines: Integers, header_line: int, options: ReadOptions) -> np.ndarray:
    first = max(header_line + 1, options.first_row or 0)
    return (lines >= first) & (lines <= (options.last_row or np.inf))


def _is_total(body: RawRows, source: str) -> bool:
    """Whether the last row is the word "total", which is no label of its column, beside a column's sum."""
    cells = body.row(len(body) - 1)
    is_number = parse_numerals(cells).is_number
    words = [position for position, cell in enumerate(cells) if cell and not is_number[position]]
    if len(words) != 1 or not is_number.any() or not _TOTAL.fullmatch(fold(cells[words[0]])):
        return False
    if body.column(words[0]).index(cells[words[0]]).as_py() < len(body) - 1:
        return False
    for position in np.flatnonzero(is_number):
        numerals = parse_numerals(body.column(int(position)).to_pylist())
        for values in (numerals.values(mark, only=False) for mark in ".,"):
            if values[-1] and np.isclose(np.nansum(values[:-1]), values[-1], rtol=0.01):
                return True
    before, last = body.lines[-2:].tolist()
    raise ValueError(
        f"{source}, line {last}, says {shown(cells[words[0]])}, but holds no column's sum. Pass "
        f"{option('last_row', before)} to leave it out, or {option('last_row', last)} if it is data."
    )


def _check_lengths(body: RawRows, names: list[str], source: str, notices: list[str]) -> None:
    too_long = np.flatnonzero(body.filled_from(len(names)))
    if len(too_long):
        raise ValueError(
            f"{source}, line {body.lines[too_long[0]]}, has {body.lengths[too_long[0]]} fields under a "
            f"header of {len(names)}. Put quotes round a cell that holds the separator, "
            f"or set {option('separator')} "
            f"or {option('header_row')}. "
            f"If each row starts with a name that has no heading, pass {option('row_names', True)}."
        )
    named = max((position for position, name in enumerate(names, start=1) if name), default=0)
    too_short = body.lines[body.lengths < named]
    if len(too_short):
        notices.append(
            f"{source}: {len(too_short):,} row(s) have fewer fields than the header, the first on line "
            f"{too_short[0]}. Their last cells count as missing."
        )
