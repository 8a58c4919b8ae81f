"""A table's cells, and each column read as numbers or as labels on request."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import compress
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray

from stabgen.data.tables.distinct import DistinctCells
from stabgen.data.tables.numerals import CURRENCIES
from stabgen.data.tables.options import ReadOptions, Template
from stabgen.data.tables.spelling import cell_text, fold, tidy
from stabgen.errors import option
from stabgen.text import listed, shown
from stabgen.validation import ArgumentError, Floats, Integers, suggestion


@dataclass(frozen=True)
class Labels:
    """A column as categories, in order of first appearance.

    ``codes`` has each row's category, or -1 where it is missing. ``keys`` are for matching, and
    ``values`` are the commonest spellings, as the user's own objects.
    """

    codes: Integers
    keys: list[str]
    values: list[Any]


class Convention(NamedTuple):
    """How a column's numbers were written: the decimal mark, if that showed, the unit, and the separator."""

    mark: str | None
    unit: str
    separator: str | None = None


@dataclass(frozen=True, eq=False)
class Table:
    """A table whose columns are interpreted only when asked for, so an unused one causes no error.

    Attributes
    ----------
    cells : DataFrame
        The cells as read. Those of a text file or a workbook are without their padding.
    lines : array of int
        Each row's line in the file or row in the worksheet; for Parquet and frames, its number from 1.
    source : str
        The table's name in messages.
    template : Template
        How it was read.
    notices : list of str
        The guesses so far. Reading a column may add to them.
    protected : bool
        Whether each cell is read by a fixed rule, with no error or notice: nonsense is missing.
    has_types : bool
        Whether the source tells text from numbers, as a DataFrame or a Parquet file does.
    public_mark : str or None
        The decimal mark of a protected table's public sample.
    expected : mapping
        By column, the conventions of an earlier table. They settle what a column's own cells leave open.
    padded : DataFrame or None
        The cells with their padding, if any had some.
    """

    cells: pd.DataFrame
    lines: Integers
    source: str
    template: Template
    notices: list[str]
    protected: bool = False
    has_types: bool = False
    public_mark: str | None = None
    expected: Mapping[str, Convention] = field(default_factory=dict)
    padded: pd.DataFrame | None = None
    _distinct: dict[str, DistinctCells] = field(default_factory=dict, init=False, repr=False)

    def __len__(self) -> int:
        return len(self.lines)

    @property
    def options(self) -> ReadOptions:
        """What the user stated."""
        return self.template.options

    @property
    def separator(self) -> str | None:
        """Of a text file."""
        return self.template.separator

    def quiet(self) -> "Table":
        """This table with notices of its own. It keeps the columns that were parsed."""
        other = replace(self, notices=[])
        other._distinct.update(self._distinct)
        return other

    def template_for(self, target: object) -> Template:
        """How to read new rows, which may lack ``target``."""
        return replace(self.template, target=self.find(target, "target"))

    @property
    def columns(self) -> list[str]:
        """The column names, without padding."""
        return list(self.cells.columns)

    def find(self, name: object, field: str = "column") -> str:
        """The column called ``name``, give or take padding and case. A number finds a column with no name."""
        if str(name) in self.cells.columns:
            return str(name)
        alike = [column for column in self.columns if fold(column) == fold(str(name))]
        if len(alike) == 1:
            return alike[0]
        if (unnamed := f"column {fold(str(name))}") in self.cells.columns:
            return unnamed
        if field == "target" and pd.api.types.is_list_like(name):
            raise ValueError(
                f"target must be the name of one column; got a value of type {type(name).__name__}. Put the "
                "target's values into the table, as in X.assign(y=y), and pass that column's name."
            )
        hint = (
            suggestion(name, self.columns)
            or f"If these are not its names, set {option('header_row')} or {option('separator')}."
        )
        raise ArgumentError(field, name, f"a column of {self.source} ({listed(self.columns)})", hint)

    def take(self, rows: Any) -> "Table":
        """Some of the rows, by position. Notices about them still arrive in this table's list."""
        padded = None if self.padded is None else self.padded.iloc[rows].reset_index(drop=True)
        cells = self.cells.iloc[rows].reset_index(drop=True)
        return replace(self, cells=cells, lines=self.lines[rows], padded=padded)

    def without_repeated_headers(self, target: str) -> "Table":
        """A frame without the rows that hold its column names, as one made from joined exports has."""
        if not self.has_types or self._is_typed(target) or target not in self._column(target).texts:
            return self
        is_header = (self.text() == self.columns).all(axis="columns").to_numpy()
        if not is_header.any():
            return self
        self.note(
            f"{self.source}: left out {is_header.sum():,} row(s) that repeat the header. "
            f"The first is row {self.lines[is_header.argmax()]}."
        )
        return self.take(~is_header)

    def text(self, names: list[str] | None = None) -> pd.DataFrame:
        """The cells as tidy text, with '' for an empty one. Words such as NA stay as they are."""
        distinct = {name: self._column(name) for name in names or self.columns}
        return pd.DataFrame({name: np.array(d.texts, dtype=object)[d.codes] for name, d in distinct.items()})

    def own_text(self, name: str) -> NDArray[np.object_]:
        """A column's cells exactly as they are written, with '' for an empty one."""
        column = self._column(name) if self.padded is None else DistinctCells(self.padded[name], frozenset())
        is_null = pd.Series(column.values, dtype=object).isna()
        texts = ["" if null else cell_text(value) for value, null in zip(column.values, is_null, strict=True)]
        return np.array(texts, dtype=object)[column.codes]

    def note(self, notice: str) -> None:
        """Report something about the rows, once, unless they are protected."""
        if not self.protected and notice not in self.notices:
            self.notices.append(notice)

    @property
    def row_unit(self) -> str:
        """What ``lines`` counts."""
        return "row" if self.separator is None else "line"

    def place(self, row: int, name: str) -> str:
        """Where a cell is, for a message."""
        return f"{self.source}, {self.row_unit} {self.lines[row]}, column {shown(name)}"

    def is_missing(self, name: str) -> NDArray[np.bool_]:
        """Which rows have no value in a column."""
        column = self._column(name)
        is_numbers = column.is_missing.any() and column.numeric_share >= 0.5
        return (column.is_missing if is_numbers else self._is_no_label(name))[column.codes]

    def doubtful_words(self, name: str) -> list[str]:
        """The words for a missing value that are written like a column's labels, as NA is beside EU."""
        return self._column(name).doubtful_words() if self.options.missing is None else []

    def is_declared_text(self, name: str) -> bool:
        """Whether ``text_columns`` names a column."""
        return name in [self.find(text, "text_columns") for text in self.options.text_columns]

    def is_numeric(self, name: str) -> bool:
        """Whether at least half of a column's values are numbers, and it is neither codes nor stated text."""
        if self.is_declared_text(name):
            return False
        if self._is_typed(name) and not _has_long_numbers(self.cells[name]):
            return True
        column = self._column(name)
        share = column.numeric_share
        if share >= 0.5 and column.clash:
            self.note(
                f"Column {shown(name)} is read as categories, since a number would not tell "
                f"{shown(column.clash)} from another of its values."
            )
            return False
        if self.has_types and share >= 0.5 and column.holds_only_text:
            is_numeric = share == 1 and not column.has_leading_zeros
            self.note(
                f"Column {shown(name)} has the type of text, and is read as numbers, since it holds nothing "
                f"else (override: {option('text_columns')})."
                if is_numeric
                else f"Column {shown(name)} has the type of text, so it is read as categories, though "
                f"{share:.0%} of it looks like numbers."
            )
            return is_numeric
        if 0.1 <= share < 0.5:
            self.note(f"Column {shown(name)} is read as categories, since only {share:.0%} of it is numbers.")
        return share >= 0.5

    def numbers(self, name: str) -> Floats:
        """A column as finite numbers, with NaN where one is missing. A stray word is an error."""
        if self._is_typed(name) and self.options.missing is None:
            values: Floats = self.cells[name].to_numpy(dtype=np.float64, na_value=np.nan)
            is_stray = np.isinf(values)
        else:
            column = self._column(name)
            only = self.options.decimal is not None and not self._is_typed(name)
            distinct = column.numerals.values(self._decimal_mark(name), only=only)
            values = distinct[column.codes]
            is_stray = ~np.isfinite(values) & ~column.is_missing[column.codes]
            self._note_missing_words(name, column.is_missing)
            if not self.protected:
                self._check_units(name, distinct)
        if is_stray.any() and not self.protected:
            row, others = int(is_stray.argmax()), int(is_stray.sum()) - 1
            raise ValueError(
                f"{self.place(row, name)}: {shown(self.cells[name].iloc[row])} is not a finite number"
                f"{f', nor are {others:,} more cells' * bool(others)}, in a column of numbers. Correct it; "
                f"or pass {option('missing')} for each word that means no value (they replace the usual "
                "ones, such as NA), "
                f"{option('text_columns')} if these are categories, "
                f"{option('first_row')} if it is a row of units, "
                f"{option('last_row')} if it is one of totals, or {option('drop')}."
            )
        return np.where(is_stray, np.nan, values)

    def series(self, name: str) -> "pd.Series[Any]":
        """A column as pandas users expect it: whole numbers, floats, text or Parquet's own type."""
        cells = self.cells[name]
        if self.has_types and not pd.api.types.is_string_dtype(cells) and not self.is_declared_text(name):
            if self.options.missing is not None:
                cells = cells.mask(self.is_missing(name))
            if not isinstance(cells.dtype, pd.ArrowDtype):
                return cells
            if not (cells.hasnans and _has_long_numbers(cells)):
                return pa.array(cells).to_pandas()  # type: ignore[no-any-return]
        if (integers := self.long_integers(name)) is not None:
            return integers
        column = self._column(name)
        if self.is_numeric(name) and not column.has_leading_zeros:
            values = self.numbers(name)
            if not (np.abs(values) >= 2**53).any():
                return pd.Series(values.astype(np.int64) if (values % 1 == 0).all() else values)
            # Fractions and exponents show measurements. Digits that no integer type holds stay text.
            if (values % 1 > 0).any() or any(
                "e" in text.lower() for text in compress(column.texts, column.is_number)
            ):
                return pd.Series(values)
        labels = self.labels(name, also=self.doubtful_words(name))
        return pd.Series(np.array([*map(cell_text, labels.values), np.nan], dtype=object)[labels.codes])

    def long_integers(self, name: str) -> "pd.Series[Any] | None":
        """A column of plain whole numbers, exactly, if some are too long for a float and all fit 64 bits."""
        return None if self.is_declared_text(name) else self._column(name).long_integers()

    def convention(self, name: str) -> Convention:
        """How `numbers` reads a column."""
        if self._is_typed(name):
            return Convention(None, "")
        column = self._column(name)
        if self.options.decimal or column.numerals.is_ambiguous.any():
            return Convention(self._decimal_mark(name), column.unit, self.separator)
        marks = column.numerals.marks or self.evident_marks
        return Convention(min(marks) if len(marks) == 1 else None, column.unit, self.separator)

    def following(self, conventions: Mapping[str, Convention]) -> "Table":
        """This table, expecting an earlier one's ``conventions``."""
        return replace(
            self, expected={self.find(name, "a feature"): each for name, each in conventions.items()}
        )

    def labels(self, name: str, also: Collection[str] = ()) -> Labels:
        """A column as categories. Spellings that share a `key` are one. The words ``also`` are labels."""
        column = self._column(name)
        is_missing = self._is_no_label(name, also)
        keys = np.array([self.key(text) for text in column.texts], dtype=object)
        keys[is_missing] = None
        codes, distinct_keys = pd.factorize(keys)
        commonest = {int(codes[index]): index for index in np.argsort(-column.counts, kind="stable")[::-1]}
        for index in np.flatnonzero(codes >= 0):
            usual, spelling = column.texts[commonest[codes[index]]], column.texts[index]
            if spelling != usual:
                self.note(
                    f"Column {shown(name)}: spellings such as {shown(spelling)} and {shown(usual)} are one "
                    f"label ({option('keep_case', True)} tells letter case apart)."
                )
                break
        if not self.options.keep_case:
            cased: dict[str, str] = {}
            if key := next((k for k in distinct_keys if cased.setdefault(k.casefold(), k) != k), None):
                self.note(
                    f"Column {shown(name)}: {shown(cased[key.casefold()])} and {shown(key)} are two labels, "
                    "since case tells symbols apart. If they are one, write them alike."
                )
        self._note_missing_words(name, is_missing)
        values = [column.values[commonest[code]] for code in range(len(distinct_keys))]
        values = [tidy(value) if isinstance(value, str) else value for value in values]
        return Labels(codes[column.codes].astype(np.int64), list(distinct_keys), values)

    def key(self, label: object) -> str:
        """What ``label`` is matched by, among a column's ``Labels.keys``."""
        return self.template.key(label)

    @cached_property
    def evident_marks(self) -> set[str]:
        """The decimal marks that the numeric columns of text give away."""
        texts = [self._column(name) for name in self.columns if not self._is_typed(name)]
        return {mark for column in texts if column.numeric_share >= 0.5 for mark in column.numerals.marks}

    def _is_typed(self, name: str) -> bool:
        return self.cells[name].dtype.kind in "iuf"

    def _column(self, name: str) -> DistinctCells:
        if name not in self._distinct:
            self._distinct[name] = DistinctCells(self.cells[name], self.template.missing_words)
        return self._distinct[name]

    def _is_no_label(self, name: str, also: Collection[str] = ()) -> NDArray[np.bool_]:
        """Which of a column's distinct cells are missing, if it is read as labels."""
        column = self._column(name)
        is_missing = column.is_missing.copy()
        words = compress(column.texts, column.is_missing)
        is_missing[column.is_missing] = [not (word in also or self.template.is_label(word)) for word in words]
        return is_missing

    def _check_units(self, name: str, values: Floats) -> None:
        """A column has one unit, that of the first table. A number may lack it only where that is safe."""
        column, earlier = self._column(name), self.expected.get(name)
        units, is_number = column.numerals.units, ~np.isnan(values)
        with_unit = is_number & (units != "")
        unit = earlier.unit if earlier else ""
        if not unit and (not earlier or self.template.revision == 1 or column.unit in CURRENCIES):
            unit = column.unit
        is_odd, is_bare = with_unit & (units != unit), is_number & (units == "") & (values != 0)
        if unit not in ("", *CURRENCIES) and self.template.revision > 1:
            # New rows may omit the unit, but 0.12 could be 12% or 0.12%. A frame holds what `series` gave.
            are_shares = not self.has_types and (np.abs(values[is_bare]) <= 1).all()
            if not earlier or (unit == "%" and (with_unit.any() or are_shares)):
                is_odd |= is_bare
        if is_odd.any():
            row = int(is_odd[column.codes].argmax())
            raise ValueError(
                f"{self.place(row, name)}: {shown(column.texts[column.codes[row]])} stands where "
                f"{'the first table had' if earlier else 'other cells have'} "
                f"{f'the unit {shown(unit)}' if unit else 'no unit'}. Write them all in one unit"
                + ("." if earlier else f", or pass {option('text_columns')} if these are categories.")
            )
        if with_unit.any():
            self.note(f"Column {shown(name)}: ignored the unit {shown(unit)} beside its numbers.")

    def _note_missing_words(self, name: str, is_missing: NDArray[np.bool_]) -> None:
        words = sorted(set(compress(self._column(name).texts, is_missing)) - {""})
        if words:
            self.note(
                f"Column {shown(name)}: read {listed(words)} as missing (override: {option('missing')})."
            )

    def _decimal_mark(self, name: str) -> str:
        """What settles a spelling such as 1,234: the column, an earlier table, the file, its separator."""
        if self.options.decimal or self.protected:
            return self.options.decimal or self.public_mark or "."
        column = self._column(name)
        marks, is_ambiguous = column.numerals.marks, column.numerals.is_ambiguous
        if is_ambiguous.any():
            example = int(is_ambiguous.argmax())
            has_comma = any("," in column.texts[index] for index in np.flatnonzero(is_ambiguous))
            is_plain = self.separator == "," or (self.separator != ";" and not has_comma)
            by_file = self.evident_marks or ({"."} if is_plain else set())
            earlier = self.expected.get(name)
            if earlier and earlier.mark:
                # A file of another dialect may have another mark, so what it suggests must agree.
                is_alike = self.separator in (None, earlier.separator)
                marks = marks or {earlier.mark} | (set() if is_alike else by_file)
            marks = marks or by_file
            if len(marks) != 1:
                raise ValueError(
                    f"{self.place(int((column.codes == example).argmax()), name)}: the mark in "
                    f"{shown(column.texts[example])} could be a decimal mark or separate thousands. "
                    f"Pass {option('decimal', 'point')} or {option('decimal', 'comma')}."
                )
            if has_comma and marks == {"."}:
                self.note(
                    f"{self.source}: read commas in numbers as thousands marks "
                    f"(override: {option('decimal')})."
                )
        if "," in marks:
            self.note(
                f"{self.source}: read commas in numbers as decimal marks (override: {option('decimal')})."
            )
        return "," if marks == {","} else "."


def _has_long_numbers(cells: "pd.Series[Any]") -> bool:
    return cells.dtype.kind in "iu" and bool(((cells >= 2**53) | (cells <= -(2**53))).any())
