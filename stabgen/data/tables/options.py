"""The overrides of every guess that the reader makes, and the record of how a table was read."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any

from stabgen.data.tables.spelling import (
    MISSING_WORDS,
    ORDINARY_WORDS,
    case_matters,
    cell_text,
    fold,
    label_key,
    tidy,
)
from stabgen.validation import COUNT, ArgumentError, flag, one_of, whole_numbers

SEPARATORS = {"comma": ",", "semicolon": ";", "tab": "\t", "pipe": "|", "space": " "}
DECIMAL_MARKS = {"point": ".", "comma": ","}
REVISION = 2


@dataclass(frozen=True, kw_only=True)
class ReadOptions:
    """How to read a table. Whatever is None is guessed, and the guess is reported.

    Attributes
    ----------
    encoding : str
        The text encoding, by a name that Python knows.
    separator : str
        One character, or comma, semicolon, tab, pipe or space.
    quoting : bool
        Whether double quotes enclose cells. If not, they are text, and each line is a row.
    decimal : {".", ",", "point", "comma"}
        The decimal mark. The other mark then separates thousands.
    header_row : int
        The line that holds the column names, counted from 1. With 0 there is none.
    row_names : bool
        Whether each row starts with a name that has no heading, as R writes it. The names are left out.
    first_row, last_row : int
        The first and last lines that hold data.
    sheet : str
        The worksheet, by name or by number from 1.
    missing : sequence of str
        The spellings of a missing value, in place of the usual ones. An empty cell is always missing.
    text_columns : sequence of str
        Columns that hold categories, however numeric they look.
    keep_case : bool
        Whether words that differ only by letter case, such as Yes and YES, are different labels too.
    """

    encoding: str | None = None
    separator: str | None = None
    quoting: bool | None = None
    decimal: str | None = None
    header_row: int | None = None
    row_names: bool | None = None
    first_row: int | None = None
    last_row: int | None = None
    sheet: str | None = None
    missing: Sequence[str] | None = None
    text_columns: Sequence[str] = ()
    keep_case: bool = False

    @classmethod
    def of(cls, overrides: Mapping[str, Any]) -> "ReadOptions":
        """From keyword arguments, naming the valid ones if one is mistyped."""
        for name in overrides:
            one_of("a reader option", name, [field.name for field in fields(cls)])
        return cls(**overrides)

    def __post_init__(self) -> None:
        checks = {
            "encoding": _encoding,
            "separator": _separator,
            "quoting": flag,
            "row_names": flag,
            "decimal": _decimal_mark,
            "header_row": whole_numbers(0).integer,
            "first_row": COUNT.integer,
            "last_row": COUNT.integer,
            "sheet": lambda _, value: str(value),
            "missing": as_names,
        }
        for name, check in checks.items():
            if (value := getattr(self, name)) is not None:
                object.__setattr__(self, name, check(name, value))
        object.__setattr__(self, "text_columns", as_names("text_columns", self.text_columns or ()))
        flag("keep_case", self.keep_case)


@dataclass(frozen=True)
class Template:
    """How a table was read, so that new rows can be read alike.

    Attributes
    ----------
    options : ReadOptions
        What the user stated.
    columns : tuple of str
        The column names, by which a later file's header is found.
    separator : str or None
        Of a text file.
    headerless_width : int or None
        The number of fields in a row, if there was no header.
    skipped : frozenset of tuple of str
        Rows of words, such as units, that ``first_row`` or ``last_row`` left out.
    target : str or None
        The column that a later file may lack.
    revision : int
        Of the rules for cells. A saved model that records none keeps the first, and so its answers: case
        never tells labels apart, None is always missing, and a bare number may stand beside any unit.
    """

    options: ReadOptions
    columns: tuple[str, ...]
    separator: str | None = None
    headerless_width: int | None = None
    skipped: frozenset[tuple[str, ...]] = frozenset()
    target: str | None = None
    revision: int = 1

    def key(self, label: object) -> str:
        """What ``label`` is matched by. It depends on no other cell."""
        text = cell_text(label)
        keep_case = self.options.keep_case or (self.revision > 1 and case_matters(tidy(text)))
        return label_key(text, keep_case=keep_case)

    @property
    def missing_words(self) -> frozenset[str]:
        """The cells that mean no value, without case."""
        words = MISSING_WORDS if self.options.missing is None else self.options.missing
        return frozenset(["", *(tidy(word).casefold() for word in words)])

    def is_label(self, missing_word: str) -> bool:
        """Whether one of the `missing_words` is an ordinary value in a column of labels."""
        return (
            self.options.missing is None
            and self.revision > 1
            and bool(ORDINARY_WORDS.fullmatch(missing_word))
        )

    def options_with(self, overrides: Mapping[str, Any]) -> ReadOptions:
        """The options that say what cells mean. The others apply only where they fit a later file."""
        shared = {
            name: getattr(self.options, name) for name in ("quoting", "decimal", "missing", "keep_case")
        }
        return ReadOptions.of({**shared, **overrides})

    def names_among(self, cells: Iterable[str]) -> int:
        """How many of the column names are among ``cells``."""
        return len(self._folded_names.intersection(map(fold, cells)))

    @cached_property
    def _folded_names(self) -> set[str]:
        return set(map(fold, self.columns))


def as_names(field: str, value: object) -> tuple[str, ...]:
    """One name or several, as a tuple of text."""
    if isinstance(value, str):
        return (value,)
    if not isinstance(value, Iterable):
        raise ArgumentError(field, value, "a list of names")
    return tuple(str(name) for name in value)


def _encoding(field: str, value: Any) -> str:
    try:
        b"a".decode(value, errors="replace")
    except (LookupError, TypeError, ValueError):
        raise ArgumentError(field, value, "a text encoding, such as utf-8, cp1252 or utf-16") from None
    return str(value)


def _separator(field: str, value: Any) -> str:
    separator = {**SEPARATORS, "\\t": "\t"}.get(str(value), str(value))
    if len(separator) != 1 or separator in '"\r\n':
        raise ArgumentError(field, value, f"one character, or one of {', '.join(SEPARATORS)}")
    return separator


def _decimal_mark(field: str, value: Any) -> str:
    mark = DECIMAL_MARKS.get(str(value), str(value))
    if mark not in DECIMAL_MARKS.values():
        raise ArgumentError(field, value, "point (.) or comma (,)")
    return mark
