"""Which row is the header, where it recurs among the data, and whether it lacks a heading for row names."""

import re
from collections import Counter
from itertools import pairwise

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from stabgen.data.tables.delimited import Delimited
from stabgen.data.tables.numerals import parse_numerals
from stabgen.data.tables.options import ReadOptions, Template
from stabgen.data.tables.raw_rows import RawRows
from stabgen.data.tables.spelling import MISSING_WORDS, fold
from stabgen.errors import option
from stabgen.validation import Integers

SAMPLE_ROWS = 100


def guess_header(raw: RawRows, source: str, notices: list[str]) -> int:
    """The line of the column names."""
    rows = [raw.row(index) for index in range(min(len(raw), SAMPLE_ROWS))]
    width = max(map(len, rows))
    cells = np.array([row + [""] * (width - len(row)) for row in rows], dtype=object)
    is_filled = cells != ""
    is_number = parse_numerals(cells.ravel().tolist()).is_number.reshape(cells.shape)
    header = _header_among(is_filled, is_number, raw.lengths[: len(rows)], raw.lines)
    lengths = raw.lengths[: len(rows)]
    if header == 1 and lengths[0] > 1 and (lengths[1:] == lengths[0] + 1).all() and not is_number.any():
        # Words alone, under a first line that is one field short: R's header, if the words recur as data.
        header = int(not any(cell in cells[2:, place] for place, cell in enumerate(rows[1]) if place))
    line = int(raw.lines[header])
    if _looks_like_data(cells[header:], is_number[header:]):
        raise ValueError(
            f"{source}, line {line}, looks like data, where column names should be. If the file has no "
            f"header, pass {option('header_row', 0)}; if these are the names, {option('header_row', line)}."
        )
    if header:
        notices.append(
            f"{source}: took line {line} as the header, not those above (override: {option('header_row')})."
        )
    return line


def _looks_like_data(cells: np.ndarray, is_number: np.ndarray) -> bool:
    """Whether the first row is like those below it: numbers above numbers, and labels or dates that recur."""
    is_copy = (cells == cells[0]).all(axis=1)
    fits, numbers, recurs = [], [], False
    for column, column_is_number in zip(cells.T, is_number.T, strict=True):
        is_value = ~is_copy & np.array([cell.casefold() not in ("", *MISSING_WORDS) for cell in column])
        name, below = column[0], column[is_value].tolist()
        if column_is_number[0]:
            numbers.append(name)
            recurs |= name in below
        elif name.casefold() in ("", *MISSING_WORDS):
            continue
        elif 2 * column_is_number[is_value].sum() > len(below):
            return False
        elif 2 * len(shapes := set(map(_shape, below))) <= len(below) and below:
            fits.append(_shape(name) in shapes)
    if numbers and not any(fits) and _count_up(numbers) and (len(numbers) > 3 or not recurs):
        return False
    if is_number[0].sum() == (cells[0] != "").sum():
        return True
    return bool(fits or numbers) and 2 * (sum(fits) + len(numbers)) >= len(fits) + len(numbers)


def _shape(cell: str) -> str:
    return re.sub(r"\d+", "0", cell.casefold())


def _count_up(numbers: list[str]) -> bool:
    """Whether they are names: positions from 0, as pandas writes them, or several years in order."""
    are_years = len(numbers) > 1 and all(re.fullmatch(r"(19|20)\d\d", number) for number in numbers)
    return numbers == (sorted(set(numbers)) if are_years else [str(place) for place in range(len(numbers))])


def _header_among(is_filled: np.ndarray, is_number: np.ndarray, lengths: Integers, lines: Integers) -> int:
    filled = is_filled.sum(axis=1)
    lower_half = slice(len(filled) // 2, None)
    usual_length = Counter(lengths[lower_half][::-1].tolist()).most_common(1)[0][0]
    used = is_filled[lower_half, :usual_length].any(axis=0).sum()
    is_wide = 2 * filled > used
    # pandas leaves the name of its index column empty.
    is_wide |= (lengths == 2) & (used == 2) & is_filled[:, :2][:, -1]
    numeric = 2 * is_number[lower_half].sum(axis=0) > is_filled[lower_half].sum(axis=0)
    is_data = is_wide & is_number[:, numeric].any(axis=1) & (lengths >= usual_length)
    above = np.flatnonzero(is_wide[: is_data.argmax()])
    if not len(above):
        is_full_length = is_wide & (lengths >= usual_length)
        return int((is_wide if numeric.any() else is_full_length).argmax())
    # Of the rows above the numbers, the fullest; of equals, the first of the last block, so not its units.
    block = lines[above] - above
    return int(above[np.lexsort((above, -block, -filled[above]))[0]])


def without_repeated_headers(body: RawRows, head: RawRows, source: str, notices: list[str]) -> RawRows:
    """Leave out the copies of the header, and of the titles above it, that joined exports hold."""
    names = _folded(head.row(len(head) - 1))
    if not len(body) or parse_numerals([name for name in names if name] or ["0"]).is_number.all():
        return body
    rows = {index: _folded(body.row(index)) for index in _rows_with_a_cell_of(body, names)}
    if any(set(row) < set(names) and len(row) == len(names) for row in rows.values()):
        # Under the names a and b, a row of a and a shows that the names are ordinary values too.
        return body
    repeats = [index for index, row in rows.items() if row == names]
    for index, row in rows.items():
        if row != names and sorted(row) == sorted(names):
            raise ValueError(
                f"{source}, line {body.lines[index]}, repeats the header with its columns in another order. "
                f"Put all rows in one order, or stop before it with {option('last_row')}."
            )
    if not repeats:
        return body
    notices.append(
        f"{source}: left out {len(repeats):,} line(s) that repeat the header. "
        f"The first is line {body.lines[repeats[0]]}."
    )
    titles = [_folded(head.row(index)) for index in range(len(head) - 1)][-SAMPLE_ROWS:]
    is_kept = np.ones(len(body), dtype=bool)
    for index in repeats:
        is_kept[index] = False
        while titles and index and _folded(body.row(index - 1)) in titles:
            index -= 1
            is_kept[index] = False
    return body.take(is_kept)


def _folded(row: list[str]) -> list[str]:
    # The byte-order mark of a second file hides the quotes round its first name.
    cells = [fold(cell).strip('"') for cell in row]
    while cells and not cells[-1]:
        cells.pop()
    return cells


def _rows_with_a_cell_of(body: RawRows, names: list[str]) -> list[int]:
    """The rows that have one of ``names`` under both the first and the last name."""
    named = [position for position, name in enumerate(names) if name]
    rows, known = np.arange(len(body)), set(names) - {""}
    for position in (named[-1], named[0]):
        cells = body.take(rows).column(position)
        distinct = pc.unique(cells)
        # Most cells are ruled out at once. Only those beyond ASCII need folding one by one.
        is_plain_name = pc.is_in(pc.utf8_trim(pc.utf8_lower(distinct), '" '), pa.array(known, cells.type))
        possible = distinct.filter(pc.or_(is_plain_name, pc.invert(pc.string_is_ascii(distinct))))
        spellings = [cell for cell in possible.to_pylist() if known.intersection(_folded([cell]))]
        rows = rows[pc.is_in(cells, pa.array(spellings, cells.type)).to_numpy(zero_copy_only=False)]
    return list(rows.tolist())


def has_row_names(
    body: RawRows,
    names: list[str],
    text: Delimited,
    source: str,
    options: ReadOptions,
    notices: list[str],
    like: Template | None,
) -> bool:
    """Whether every row starts with a name of its own, for which the header has no field."""
    if options.row_names is not None:
        return options.row_names
    if not len(body) or (body.lengths != len(names) + 1).any() or not body.filled_from(len(names)).any():
        return False
    if pc.count_distinct(body.column(0)).as_py() < len(body):
        return False
    if text.separator == "," and not text.has_quotes and not (like and like.options.row_names):
        is_whole = [
            pc.all(pc.match_substring_regex(body.column(place), r"^-?\d+$")).as_py()
            for place in range(len(names) + 1)
        ]
        # Row numbers are no whole part of a number, unless they are all that could be.
        is_whole[0] &= len(names) == 1 or body.column(0).to_pylist() != [
            str(row + 1) for row in range(len(body))
        ]
        if any(map(all, pairwise(is_whole))):
            raise ValueError(
                f"{source}, line {body.lines[0]}, has {len(names) + 1} fields under a header of "
                f"{len(names)}, as has every row. If the first is the row's name, pass "
                f"{option('row_names', True)}. If a number has a decimal comma, use another separator."
            )
    notices.append(
        f"{source}: the header is one field short, so the first field of each row is taken as its name and "
        f"left out (override: {option('row_names', False)})."
    )
    return True
