"""Writing a table as CSV in which a spreadsheet runs nothing."""

import re
from pathlib import Path

import pandas as pd

from stabgen.files import replacing

# Some spreadsheets also split at a semicolon or a tab, and some readers skip a blank line.
_NEEDS_QUOTES = re.compile(r'[",;\t\r\n]|\A\s+\Z')


def _as_text(value: object) -> object:
    """Put an apostrophe before text that a spreadsheet would read as a formula."""
    if not isinstance(value, str):
        return value
    if not (value.startswith(("\t", "\r")) or value.lstrip().startswith(("=", "+", "-", "@"))):
        return value
    is_plain_number = value[0] in "+-" and value[1:].replace(".", "", 1).isdecimal()
    return value if is_plain_number else f"'{value}"


def _as_cell(value: object) -> str:
    text = str(_as_text(value)).encode(errors="backslashreplace").decode()
    return '"{}"'.format(text.replace('"', '""')) if _NEEDS_QUOTES.search(text) else text


def csv_bytes(table: pd.DataFrame, *, with_header: bool = True) -> bytes:
    """``table`` as UTF-8, in which every row stays one row and text stays text in a spreadsheet."""
    columns = []
    for name, column in table.items():
        cells = (
            column.astype(object).map(_as_cell, na_action="ignore") if column.dtype.kind == "O" else column
        )
        texts = cells.astype(str).where(column.notna(), "").tolist()
        columns.append([_as_cell(name)] * with_header + texts)
    lines = (",".join(row) or '""' for row in zip(*columns, strict=True))
    return "".join(f"{line}\n" for line in lines).encode()


def write_csv(table: pd.DataFrame, path: Path) -> None:
    """Write `csv_bytes` atomically."""
    with replacing(path) as temporary:
        temporary.write_bytes(csv_bytes(table))
