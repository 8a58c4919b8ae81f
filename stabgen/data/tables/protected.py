"""The records of a text file whose rows are secret: one line is one record, whatever it holds.

The header, which is public, decides the encoding, the line end and the separator.
"""

import re
from collections.abc import Iterator
from functools import cache

from bs4.dammit import EncodingDetector, UnicodeDammit

from stabgen.data.tables import sources
from stabgen.data.tables.options import ReadOptions
from stabgen.data.tables.raw_rows import Record
from stabgen.data.tables.spelling import tidy

_DECLARED_SEPARATOR = re.compile(r'"?sep=([^"])"?[,; ]*\r*', re.IGNORECASE)


def split_protected_text(data: bytes, source: str, options: ReadOptions) -> tuple[Iterator[Record], str]:
    """The header and then each later line, cut to the header's width; and the separator."""
    text = _decoded(data, options.encoding)
    # A lone carriage return ends lines only in a file whose first line it ends. Elsewhere it is padding.
    first_end = re.search("\r*+\n|\r", text)
    end = "\r" if first_end and first_end[0] == "\r" else "\n"
    sources.check_size(source, rows=text.count(end) - 1)
    lines = enumerate((found[1] for found in re.finditer(f"(?!\\Z)([^{end}]*){end}?", text)), start=1)
    separator = options.separator
    for number, line in lines:
        if number == 1 and (declared := _DECLARED_SEPARATOR.fullmatch(line)):
            separator = separator or declared[1]
        elif number >= (options.header_row or 1) and tidy(line).strip(",;|"):
            break
    else:
        return iter(()), ","

    def names_under(separator: str) -> list[str]:
        return _cells(line, separator, options.quoting, sources.MAX_COLUMNS + 1)

    if separator is None:
        separator = max("\t;,|", key=lambda each: len(names_under(each)))
        if len(names_under(separator)) == 1:
            # R's write.table puts spaces between quoted names.
            separator = " " if line.startswith('"') else ","
    names, skipped = names_under(separator), int(bool(options.row_names))
    sources.check_size(source, rows=text.count(end) - number, columns=len(names))

    def records() -> Iterator[Record]:
        yield number, names
        for later, record in lines:
            yield later, _cells(record, separator, options.quoting, skipped + len(names))[skipped:]

    return records(), separator


def _decoded(data: bytes, encoding: str | None) -> str:
    if encoding is None:
        data, encoding = EncodingDetector.strip_byte_order_mark(data)
    if encoding is None:
        first_line = re.split(rb"[\r\n]", data[: sources.MAX_RECORD_CHARACTERS], maxsplit=1)[0]
        encoding = UnicodeDammit(first_line, user_encodings=["utf-8", "windows-1252"]).original_encoding
    return data.decode(encoding or "utf-8", errors="replace").removeprefix("\ufeff")


def _cells(line: str, separator: str, quoting: bool | None, limit: int) -> list[str]:
    """The first ``limit`` cells. The csv module would refuse a long cell, or a carriage return in one."""
    if quoting is False or '"' not in line:
        return (line.split(None, limit) if separator == " " else line.split(separator, limit))[:limit]
    cells: list[str] = []
    for found in _cell_pattern(separator).finditer(line.lstrip(" ")):
        quoted, plain, more = found.groups()
        cells.append(plain if quoted is None else quoted.replace('""', '"'))
        if more is None or len(cells) == limit:
            break
    return cells


@cache
def _cell_pattern(separator: str) -> re.Pattern[str]:
    """A cell in quotes, or else whatever stands before the next separator. A run of spaces counts once."""
    escaped = re.escape(separator)
    padding, between = ("", " ++") if separator == " " else (" *+", escaped)
    quoted = rf'{padding}"((?:[^"]++|"")*+)"{padding}\r*+(?={escaped}|\Z)'
    return re.compile(rf"(?:{quoted}|([^{escaped}]*+))({between})?")
