"""CSV and its relatives: the encoding, the separator and the records."""

import codecs
import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from itertools import chain, islice
from typing import NamedTuple

from stabgen.data.tables.options import SEPARATORS, ReadOptions, Template
from stabgen.data.tables.quoting import check_record, split_line, split_lines
from stabgen.data.tables.raw_rows import Record
from stabgen.data.tables.sources import CHUNK_BYTES, SAVE_AS, check_size
from stabgen.errors import option

_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
    codecs.BOM_UTF8: "utf-8",
}
_AS_CP1252 = {0xDC00 + byte: bytes([byte]).decode("cp1252", errors="replace") for byte in range(128, 256)}
_GUESSED_SEPARATORS = "\t;,|"
_SAMPLE_LINES = 200
_DECLARED_SEPARATOR = re.compile(r'"?sep=([^"\n])"?[,; ]*+(?=\r?\n|\Z)', re.IGNORECASE)
_QUOTED_NAMES_WITH_SPACES = re.compile(r'"[^"]*"( "[^"]*")+\s*')
_BEYOND_TWO_BYTES = re.compile("[\U00010000-\U0010ffff]")
_MARKDOWN = re.compile(r"```.*|\|( *:?-{3,}:? *\|)+ *")
_QUOTED = re.compile('"[^"]*"')


class Delimited(NamedTuple):
    """A text file's records, its separator, and whether it holds any quote."""

    records: Iterator[Record]
    separator: str
    has_quotes: bool


def split_text(
    data: bytes, source: str, options: ReadOptions, notices: list[str], like: Template | None
) -> Delimited:
    """Split a text file into records. What is past a limit is refused before any cell is made."""
    encoding = options.encoding or _evident_encoding(data[:4096], data, source, notices)
    if encoding is None and like and like.options.encoding and not _is_utf8(data):
        encoding = like.options.encoding
    lines = _lines(data, source, encoding, notices)
    if len(lines) > 1 and not lines[-1]:
        lines.pop()
    declared = _DECLARED_SEPARATOR.match(lines[0])
    if declared:
        lines[0] = ""
    if lines[0].startswith(("```", "|")):
        lines = ["" if _MARKDOWN.fullmatch(line) else line for line in lines]
    from_header = filter(str.strip, islice(lines, max(options.header_row or 0, 1) - 1, None))
    sample = [line[:100_000] for line in islice(from_header, _SAMPLE_LINES)]
    separator = (
        options.separator
        or (declared and declared[1])
        or (like and _earlier_separator(sample, like))
        or _guessed_separator(sample, source, options, notices)
    )
    _check_cells(lines, sample, separator, source, options)
    records = split_lines(lines, separator, source, options.quoting, notices)
    return Delimited(records, separator, any('"' in line for line in sample))


def marked_encoding(data: bytes) -> str | None:
    """The encoding that a byte-order mark declares, if there is one."""
    return next((name for mark, name in _MARKS.items() if data.startswith(mark)), None)


def _evident_encoding(start: bytes, data: bytes, source: str, notices: list[str]) -> str | None:
    encoding = marked_encoding(data)
    if encoding is None and start.count(0) * 5 > len(start):
        encoding = "utf-16-le" if start[1::2].count(0) > start[::2].count(0) else "utf-16-be"
    if encoding not in (None, "utf-8"):
        notices.append(f"{source}: read as {encoding} (override: {option('encoding')}).")
    return encoding


def _is_utf8(data: bytes) -> bool:
    try:
        data.decode()
    except UnicodeDecodeError:
        return False
    return True


def _as_cp1252(text: str) -> str:
    """Put cp1252's letters for the bytes that were not UTF-8. Text without any is returned itself."""
    if text.isascii() or not re.search("[\udc80-\udcff]", text):
        return text
    try:
        return text.encode("ascii", "surrogateescape").decode("cp1252", "replace")
    except UnicodeEncodeError:
        # A file of mixed origin, whose UTF-8 must stay as it is.
        return text.translate(_AS_CP1252)


def _lines(data: bytes, source: str, encoding: str | None, notices: list[str]) -> list[str]:
    """Decode piece by piece, so that too many lines or too long a one cost little memory."""
    if encoding is None:
        check_size(source, rows=data.count(b"\n") - 1)
    errors = "strict" if encoding else "surrogateescape"
    stream = io.TextIOWrapper(io.BytesIO(data), encoding or "utf-8", errors)
    lines, is_legacy, held = [""], False, 0
    try:
        start = stream.read(4096).removeprefix("\ufeff")
        _refuse_other_text(start, source)
        for piece in chain([start], iter(lambda: stream.read(CHUNK_BYTES), "")):
            text = _as_cp1252(piece)
            is_legacy |= text is not piece
            check_size(source, rows=len(lines) + text.count("\n") - 2)
            last = len(lines) - 1
            lines[last:] = (lines[last] + text).split("\n")
            check_record(source, last + 1, len(lines[last]))
            held += len(text) if text.isascii() else sum(map(_room, lines[last:-1]))
            check_size(source, size=held)
    except UnicodeError:
        raise ValueError(
            f"{source}, line {first_bad_line(data, str(encoding)) or 1}, is not valid {encoding}. "
            f"Name its encoding with {option('encoding')}. If it is no text file: {SAVE_AS}"
        ) from None
    if is_legacy:
        notices.append(
            f"{source}: not UTF-8, so read as cp1252 (override: {option('encoding')}).{_other_script(data)}"
        )
    return lines


def _room(line: str) -> int:
    """A line's share of the limit on size. One emoji makes Python take four bytes for each letter."""
    return len(line) * (4 if _BEYOND_TWO_BYTES.search(line) else 1)


def first_bad_line(data: bytes, encoding: str) -> int | None:
    """The first line that is not valid in ``encoding``, if there is one."""
    try:
        data.decode(encoding)
    except UnicodeDecodeError as error:
        return data[: error.start].decode(encoding, errors="replace").count("\n") + 1
    return None


def _other_script(data: bytes) -> str:
    """Western text seldom has four accents in a row; text in another script always has."""
    sample = data[:100_000]
    if not re.search(rb"[\x80-\xff]{4}", sample):
        return ""
    from charset_normalizer import from_bytes

    best = from_bytes(sample).best()
    return f" If its text looks wrong, try {best.encoding}." if best else ""


def _refuse_other_text(start: str, source: str) -> None:
    if len(re.findall(r"[\x01-\x08\x0e-\x1a]", start)) * 50 > len(start):
        raise ValueError(f"{source} is not a text file. {SAVE_AS}")
    if re.match(r'\s*(<(!doctype|html|\?xml|table)|\[?\s*\{\s*")', start, re.IGNORECASE):
        raise ValueError(f"{source} holds HTML, XML or JSON, not a table. {SAVE_AS}")


def _earlier_separator(sample: list[str], like: Template) -> str | None:
    """An earlier table's separator, if it gives that table's names, or rows as wide as its own."""
    if not like.separator or not sample:
        return None

    def fit(separator: str) -> int:
        rows = [split_line(line, separator, like.options.quoting) for line in sample]
        if like.headerless_width:
            return sum(like.headerless_width - len(row) in (0, 1) for row in rows)
        return max(map(like.names_among, rows))

    return like.separator if fit(like.separator) >= max(1, *map(fit, _GUESSED_SEPARATORS)) else None


def _guessed_separator(sample: list[str], source: str, options: ReadOptions, notices: list[str]) -> str:
    separator = _most_regular_separator(sample, options.quoting)
    if separator != ",":
        name = next(name for name, character in SEPARATORS.items() if character == separator)
        notices.append(f"{source}: took the {name} as the separator (override: {option('separator')}).")
    return separator


def _most_regular_separator(lines: list[str], quoting: bool | None) -> str:
    """The separator that gives the most lines one and the same number of fields."""
    if lines and quoting is not False and _QUOTED_NAMES_WITH_SPACES.fullmatch(lines[0]):
        # What R's write.table does by default.
        return " "
    fits = {}
    for separator in _GUESSED_SEPARATORS:
        widths = Counter(len(split_line(line, separator, quoting)) for line in lines)
        agreeing, width = max(((count, w) for w, count in widths.items() if w > 1), default=(0, 0))
        fits[separator] = (agreeing, width if len(lines) == 1 else 0)
    best = max(fits.values())
    tied = [separator for separator, fit in fits.items() if fit == best]
    if best[0] == 0:
        return ","
    if len(tied) == 1:
        return tied[0]
    import clevercsv

    # Equally regular either way, as with decimal commas under names that hold commas: let cell types decide.
    try:
        dialect = clevercsv.Detector().detect("\n".join(lines)[:20_000], delimiters=tied)
    except (csv.Error, clevercsv.Error):
        return tied[0]
    return str(dialect.delimiter) if dialect and dialect.delimiter in tied else tied[0]


def _check_cells(
    lines: list[str], sample: list[str], separator: str, source: str, options: ReadOptions
) -> None:
    """Refuse too many cells from a count of separators, which is far quicker than splitting at them."""
    width = max((len(split_line(line, separator, options.quoting)) for line in sample), default=0)
    check_size(source, columns=width)
    # Separators inside quotes make no cells. Lines from all over the file say what share of them do.
    spread = [line[:100_000] for line in lines[:: len(lines) // _SAMPLE_LINES + 1]]
    unquoted = spread if options.quoting is False else [_QUOTED.sub("", line) for line in spread]
    share = sum(line.count(separator) for line in unquoted) / max(sum(s.count(separator) for s in spread), 1)
    if separator != " ":
        check_size(
            source, cells=int(sum(share * line.count(separator) + 1 for line in lines if line)) - width
        )
