"""Lines of text as records: where a quote joins lines or hides a separator, and where it is only text."""

import csv
from collections import Counter
from collections.abc import Iterator

from stabgen.data.tables import sources
from stabgen.data.tables.raw_rows import Record
from stabgen.errors import option

# Files with these separators are often written with no quoting at all.
OFTEN_UNQUOTED = "\t|"
_LINES_COMPARED = 3


def check_record(source: str, line: int, characters: int) -> None:
    """Refuse a record so long that its cells alone could fill the memory."""
    if characters > sources.MAX_RECORD_CHARACTERS:
        raise ValueError(
            f"{source} is too large: the limit is {sources.MAX_RECORD_CHARACTERS:,} characters and "
            f"{sources.MAX_COLUMNS:,} columns in a row, and the row on line {line} has at least "
            f"{characters:,} characters. Check its line ends, or save only the columns that you need."
        )


def split_line(line: str, separator: str, quoting: bool | None) -> list[str]:
    """The cells of one line, taken on its own."""
    if quoting is False:
        return [cell for cell in line.split(" ") if cell] if separator == " " else line.split(separator)
    try:
        return next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
    except csv.Error:
        return [""] * 2


def split_lines(
    lines: list[str], separator: str, source: str, quoting: bool | None, notices: list[str]
) -> Iterator[Record]:
    """Each record, with the number of its first line. A blank line has one field at most."""
    if quoting is False:
        return ((number, split_line(line, separator, False)) for number, line in enumerate(lines, 1))
    if quoting is None and separator in OFTEN_UNQUOTED:
        _escape_literal_quotes(lines, separator, source, notices)
    return _quoted_records(lines, separator, source, notices, is_guess=quoting is None)


def _escape_literal_quotes(lines: list[str], separator: str, source: str, notices: list[str]) -> None:
    """A line that is a whole row without quoting, and is none with it, holds quotes that are only text."""
    with_quotes = [index for index, line in enumerate(lines) if '"' in line]
    if not with_quotes:
        return
    usual = Counter(line.count(separator) for line in lines if line.strip()).most_common(1)[0][0]
    literal, end = [], 0
    for start in with_quotes if usual else ():
        if start < end:
            continue
        cells, end = _record_at(lines, start, start + _LINES_COMPARED, separator)
        if end == start + 1 and len(cells) == usual + 1 and not cells[-1].endswith("\n"):
            continue
        # The lines of a true multi-line cell lack the separators of a row.
        if all(line.count(separator) == usual for line in lines[start:end] if line.strip()):
            literal.append(start)
            end = start + 1
        else:
            _, end = _record_at(lines, start, len(lines), separator)
    for index in literal:
        cells = lines[index].split(separator)
        lines[index] = separator.join('"' + cell.replace('"', '""') + '"' for cell in cells)
    if literal:
        notices.append(
            f'{source}: read the quotes (") on {len(literal):,} line(s) as text, since each is a whole row '
            f"without them. The first is line {literal[0] + 1} (override: {option('quoting', True)})."
        )


def _record_at(lines: list[str], start: int, stop: int, separator: str) -> tuple[list[str], int]:
    """The cells of the record at ``start``, or none if it is faulty, and the index after its last line."""

    def feed() -> Iterator[str]:
        length = 0
        for index in range(start, min(stop, len(lines))):
            yield lines[index] + "\n"
            if (length := length + len(lines[index])) > sources.MAX_RECORD_CHARACTERS:
                return

    reader = csv.reader(feed(), delimiter=separator, skipinitialspace=True)
    try:
        cells = next(reader)
    except csv.Error:
        cells = []
    return cells, start + reader.line_num


def _quoted_records(
    lines: list[str], separator: str, source: str, notices: list[str], *, is_guess: bool
) -> Iterator[Record]:
    start, joined = 0, []

    def feed() -> Iterator[str]:
        length = 0
        for index, line in enumerate(lines):
            length = len(line) + (length if index > start else 0)
            if length > sources.MAX_RECORD_CHARACTERS:
                check_record(source, start + 1, length)
            yield line + "\n"

    reader = csv.reader(feed(), delimiter=separator, skipinitialspace=True)
    try:
        for cells in reader:
            if reader.line_num > start + 1 or (cells and cells[-1].endswith("\n")):
                span = lines[start : reader.line_num]
                # A record may span lines only if its quotes are in order.
                list(csv.reader(span, delimiter=separator, skipinitialspace=True, strict=True))
                if is_guess and len(span) > 2 and _are_whole_rows(span, separator, len(cells)):
                    raise ValueError(
                        f'{source}: a quote (") joins lines {start + 1} to {reader.line_num} into one row, '
                        f"though each looks like a row. If quotes are only text, pass "
                        f"{option('quoting', False)}; if this is one row, {option('quoting', True)}."
                    )
                joined.append(start + 1)
            if separator != " " and " " in lines[start]:
                cells = _with_padding(cells, lines[start : reader.line_num], separator)
            yield start + 1, cells
            start = reader.line_num
    except csv.Error:
        raise ValueError(
            f'{source}, line {start + 1}, opens a quote (") that is not properly closed, or has a cell of '
            f"more than {csv.field_size_limit():,} characters. Mend that line, or pass "
            f"{option('quoting', False)} if quotes are only text."
        ) from None
    if joined and is_guess:
        notices.append(
            f"{source}: quotes join several lines into one row, {len(joined):,} time(s), first on line "
            f"{joined[0]} (override: {option('quoting', False)})."
        )


def _with_padding(cells: list[str], lines: list[str], separator: str) -> list[str]:
    """The cells with the spaces before them, which were skipped in case a quote followed."""
    if not any(line.startswith(" ") or separator + " " in line for line in lines):
        return cells
    padded = next(csv.reader((line + "\n" for line in lines), delimiter=separator))
    if len(padded) != len(cells):
        return cells
    return [own if own.lstrip(" ") == cell else cell for own, cell in zip(padded, cells, strict=True)]


def _are_whole_rows(lines: list[str], separator: str, width: int) -> bool:
    return width > 1 and all(line.count(separator) >= width - 1 for line in lines if line.strip())
