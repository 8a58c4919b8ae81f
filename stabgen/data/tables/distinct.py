"""A column's distinct cells, and what they show of its numbers."""

import re
from functools import cached_property
from itertools import compress
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray

from stabgen.data.tables.numerals import CURRENCIES, Numerals, parse_numerals
from stabgen.data.tables.spelling import cell_text, tidy
from stabgen.validation import Integers

_LEADING_ZERO = re.compile(r"0\d+")
_INTEGER = re.compile(r"\+?(0|-?[1-9][0-9]{0,18})(?:[.,]0{0,2})?")


class DistinctCells:
    """A column's distinct cells. Cleaning works on these, and ``codes`` spreads it over the rows."""

    def __init__(self, cells: "pd.Series[Any]", missing_words: frozenset[str]) -> None:
        # Python objects go by their text, since they may be unhashable, or equal without being alike.
        is_mixed = cells.dtype == object or str(cells.dtype).startswith(("list", "struct", "large_list"))
        keys: Any = cells
        if is_mixed:
            # Arrow's, because pandas compares Python's texts only up to a NUL.
            texts = cells.map(cell_text).where(cells.notna(), "")
            keys = pd.arrays.ArrowExtensionArray(pa.array(texts, pa.large_string()))
        self.codes: Integers = pd.factorize(keys, use_na_sentinel=False)[0]
        _, first_rows, self.counts = np.unique(self.codes, return_index=True, return_counts=True)
        firsts = cells.iloc[first_rows]
        self.values = firsts.tolist()
        is_null = firsts.isna().tolist()
        self.texts = [
            "" if null else tidy(cell_text(v)) for v, null in zip(self.values, is_null, strict=True)
        ]
        self.is_missing = np.array([text.casefold() in missing_words for text in self.texts], dtype=bool)

    @cached_property
    def numerals(self) -> Numerals:
        return parse_numerals(
            ["" if gap else text for text, gap in zip(self.texts, self.is_missing, strict=True)]
        )

    @cached_property
    def unit(self) -> str:
        """The commonest unit beside a number."""
        with_unit = self.numerals.is_number & (self.numerals.units != "")
        totals = pd.Series(self.counts[with_unit]).groupby(self.numerals.units[with_unit]).sum()
        return str(totals.idxmax()) if len(totals) else ""

    @cached_property
    def is_number(self) -> NDArray[np.bool_]:
        """Other words after numbers may make labels, as in 1 year and 6 months. Money never does."""
        is_number, units = self.numerals.is_number, self.numerals.units
        is_usual = 2 * self.counts[is_number & (units == self.unit)].sum() > self.counts[is_number].sum()
        return np.asarray(is_number & np.isin(units, ["", "%", *CURRENCIES, self.unit * bool(is_usual)]))

    @cached_property
    def has_leading_zeros(self) -> bool:
        """Whether a whole number starts with a zero, as a postcode may."""
        return any(map(_LEADING_ZERO.fullmatch, self.texts))

    @cached_property
    def clash(self) -> str | None:
        """A whole number that a float would not tell from another, such as 007 beside 7."""
        values = self.numerals.values(".", only=False)
        at_risk = np.abs(values) >= 2**53
        if self.has_leading_zeros:
            at_risk |= np.array([text.isdecimal() for text in self.texts])
        by_value: dict[float, str] = {}
        for text, value in zip(compress(self.texts, at_risk), values[at_risk], strict=True):
            if "e" not in text.lower() and by_value.setdefault(value, text) != text:
                return text
        return None

    @property
    def holds_only_text(self) -> bool:
        return all(isinstance(value, str) for value in compress(self.values, ~self.is_missing))

    @property
    def numeric_share(self) -> float:
        return float(self.counts[self.is_number].sum() / max(self.counts[~self.is_missing].sum(), 1))

    def long_integers(self) -> "pd.Series[Any] | None":
        if not (np.abs(self.numerals.with_point) >= 2**53).any():
            return None
        exact = [int(found[1]) if (found := _INTEGER.fullmatch(text)) else None for text in self.texts]
        if any(value is None or abs(value) >= 2**63 for value in compress(exact, ~self.is_missing)):
            return None
        integers = pd.Series(pd.array(exact, dtype="Int64")[self.codes])
        return integers if integers.hasnans else integers.astype(np.int64)

    def doubtful_words(self) -> list[str]:
        if not self.is_missing.any() or self.numeric_share >= 0.5:
            return []
        styles = set(map(_style, compress(self.texts, ~self.is_missing))) - {None}
        return [word for word in compress(self.texts, self.is_missing) if _style(word) in styles]


def _style(text: str) -> str | None:
    """How a code is written, if ``text`` is one."""
    if text.isalpha() and text.isupper():
        return "capitals"
    return "sign" if len(text) == 1 and not text.isalnum() else None
