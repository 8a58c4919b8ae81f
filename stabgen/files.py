"""Writing files so that a crash leaves no half of one, and a spreadsheet runs nothing in them."""

import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import pandas as pd

TEMPORARY_SUFFIX = ".stabgen-partial"


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a temporary path that takes the place of ``path`` once the block succeeds."""
    temporary = path.with_name(f".{uuid.uuid4().hex}{TEMPORARY_SUFFIX}")
    try:
        yield temporary
        with temporary.open("rb+") as written:
            os.fsync(written.fileno())
        temporary.replace(path)
    finally:
        temporary.unlink(missing_ok=True)


def as_spreadsheet_text(value: object) -> object:
    """Put an apostrophe before text that a spreadsheet would read as a formula."""
    if not isinstance(value, str):
        return value
    if not (value.startswith(("\t", "\r")) or value.lstrip().startswith(("=", "+", "-", "@"))):
        return value
    is_plain_number = value[0] in "+-" and value[1:].replace(".", "", 1).isdecimal()
    return value if is_plain_number else f"'{value}"


def write_csv(table: "pd.DataFrame", path: Path) -> None:
    """Write ``table`` atomically as UTF-8, with its text kept as text in a spreadsheet."""
    safe = table.rename(columns=as_spreadsheet_text)
    for position, dtype in enumerate(safe.dtypes):
        if dtype.kind == "O":
            safe.isetitem(position, safe.iloc[:, position].map(as_spreadsheet_text).to_numpy())
    with replacing(path) as temporary:
        safe.to_csv(temporary, index=False, lineterminator="\n", encoding="utf-8")
