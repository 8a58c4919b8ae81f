"""The bytes of a local file, unpacked, and the limits on a table's size."""

import gzip
import re
import zlib
from pathlib import Path

from bs4 import UnicodeDammit

from stabgen.data.tables.options import ReadOptions, Template
from stabgen.errors import option

MAX_BYTES = 500_000_000
MAX_ROWS = 5_000_000
MAX_COLUMNS = 5_000
MAX_CELLS = 50_000_000
MAX_RECORD_CHARACTERS = 5_000_000
# The format's own limit. Cells that hold formatting only may reach it.
MAX_SHEET_COLUMNS = 16_384
CHUNK_BYTES = 1 << 22

# Judged by the first line, which no protected row is on. Only UTF-16 and UTF-32 have control bytes there.
_NO_TEXT = re.compile(rb"%PDF-|\x89PNG|BZh.1AY|(?!\xff\xfe|\xfe\xff|\0\0\xfe\xff)[^\r\n]*?[\0-\x08\x0e-\x19]")
SAVE_AS = "Save the table as CSV, TSV, xlsx or Parquet."


def check_size(source: str, *, size: int = 0, rows: int = 0, columns: int = 0, cells: int = 0) -> None:
    """Refuse a table past a limit. Callers ask before they spend the memory."""
    for found, limit, unit in [
        (size, MAX_BYTES, "bytes once unpacked"),
        (rows, MAX_ROWS, "rows"),
        (columns, MAX_COLUMNS, "columns"),
        (max(cells, rows * columns), MAX_CELLS, "cells"),
    ]:
        if found > limit:
            raise ValueError(
                f"{source} is too large: the limit is {limit:,} {unit}, and it has at least {found:,}. "
                "Save a random sample of its rows, or only the columns that you need."
            )


def read_bytes(path: Path) -> bytes:
    """The contents of a regular local file, unpacked if they are gzip."""
    try:
        if not path.is_file():
            raise ValueError(_why_not_a_file(path))
        check_size(str(path), size=path.stat().st_size)
        with path.open("rb") as file:
            is_packed = file.read(2) == b"\x1f\x8b"
            file.seek(0)
            data = gzip.GzipFile(fileobj=file).read(MAX_BYTES + 1) if is_packed else file.read()
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise ValueError(f"{path} is a damaged gzip file ({error}). Copy or export it again.") from None
    except OSError as error:
        raise ValueError(f"{path} cannot be read: {error.strerror}. Check its path and its rights.") from None
    check_size(str(path), size=len(data))
    return data


def decoded(data: bytes, source: str, options: ReadOptions, notices: list[str], like: Template | None) -> str:
    """The text of a file, in the encoding that was stated, or else in the likeliest."""
    if options.encoding:
        try:
            return data.decode(options.encoding).removeprefix("\ufeff")
        except UnicodeError as error:
            raise ValueError(f"{source} is not valid text ({error}). Check {option('encoding')}.") from None
    usual = (like and like.options.encoding) or "windows-1252"
    found = UnicodeDammit(data or b"\n", user_encodings=["utf-8", usual])
    if found.original_encoding != "utf-8":
        notices.append(f"{source}: read as {found.original_encoding} (override: {option('encoding')}).")
    return found.unicode_markup or ""


def refuse_other_formats(data: bytes, source: str, options: ReadOptions, *, protected: bool) -> None:
    """Refuse what is no text, and Weka's format, which would pass for a CSV file under a long title."""
    if options.encoding is None and _NO_TEXT.match(data):
        raise ValueError(
            f"{source} is not a text file, nor another format that stabgen reads. {SAVE_AS} "
            f"If it is UTF-16 text without a byte-order mark, name its {option('encoding')}."
        )
    if protected and re.match(rb"[^\r\n,;\t|]*+[,;\t|]", data):
        # This line could be a header, and then the next is secret.
        return
    if re.match(rb"(?:\xef\xbb\xbf)?(?:\s|%[^\r\n]*+)*+@relation\s", data, re.IGNORECASE):
        raise ValueError(f"{source} is an ARFF file, which stabgen does not read. {SAVE_AS}")


def _why_not_a_file(path: Path) -> str:
    if path.exists():
        return f"{path} is a folder, pipe or device. Give the path of one table file."
    if re.match(r"[A-Za-z][\w+.-]+:[/\\]", str(path)):
        return "Only local files are read, never URLs. Download the table, and give its path."
    return f"There is no file {path}. Check the path."
