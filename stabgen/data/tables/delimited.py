"""CSV and its relatives: the encoding, the separator and the records."""

import re
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

import clevercsv

from stabgen.data.tables.options import SEPARATORS, ReadOptions, Template
from stabgen.data.tables.quoting import check_record, split_line, split_lines
from stabgen.data.tables.raw_rows import Record
from stabgen.data.tables.sources import SAVE_AS, check_size, decoded
from stabgen.errors import option

_GUESSED_SEPARATORS = "\t;,|"
_SAMPLE_LINES = 200
_DECLARED_SEPARATOR = re.compile(r'"?sep=([^"\n])"?[,; ]*+(?=\r?\n|\Z)', re.IGNORECASE)
_QUOTED_NAMES_WITH_SPACES = re.compile(r'"[^"]*"( "[^"]*")+\s*')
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
    lines = _lines(decoded(data, source, options, notices, like), source)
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


def _lines(text: str, source: str) -> list[str]:
    text = text.replace("\r\n", "\n").replace("\r", "\n").removesuffix("\n")
    check_size(source, rows=text.count("\n"))
    lines = text.split("\n")
    longest = max(lines, key=len)
    check_record(source, lines.index(longest) + 1, len(longest))
    if re.match(r'\s*(<(!doctype|html|\?xml|table)|\[?\s*\{\s*")', text, re.IGNORECASE):
        raise ValueError(f"{source} holds HTML, XML or JSON, not a table. {SAVE_AS}")
    return lines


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
    if sample and options.quoting is not False and _QUOTED_NAMES_WITH_SPACES.fullmatch(sample[0]):
        # What R's write.table does by default.
        separator = " "
    else:
        # Names and numbers often hold commas, so these give way to a separator that every line has.
        unquoted = [_QUOTED.sub("", line) for line in sample]
        choices = [each for each in "\t;|" if all(each in line for line in unquoted)]
        text = "\n".join(sample)[:20_000].replace("\0", "")
        dialect = clevercsv.Detector().detect(text, choices or list(_GUESSED_SEPARATORS))
        separator = (dialect and dialect.delimiter) or ","
    if separator != ",":
        name = next(name for name, character in SEPARATORS.items() if character == separator)
        notices.append(f"{source}: took the {name} as the separator (override: {option('separator')}).")
    return separator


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
