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
        is_usual = len(totals) and 2 * totals.max() > self.counts[self.numerals.is_number].sum()
        return str(totals.idxmax()) if is_usual else ""

    @cached_property
    def is_number(self) -> NDArray[np.bool_]:
        """Another word after a number may make a label, as in 1 year and 6 months. Money never does."""
        return np.asarray(
            self.numerals.is_number & np.isin(self.numerals.units, ["", self.unit, "%", *CURRENCIES])
        )

    @cached_property
    def code(self) -> str | None:
        """A cell which shows that these whole numbers are codes: floats would drop its zero or its digits."""
        values = self.numerals.values(".", only=False)
        if (values != np.floor(values))[~np.isnan(values)].any():
            return None
        if padded := next(filter(_LEADING_ZERO.fullmatch, self.texts), None):
            return padded
        is_long = np.abs(values) >= 2**53
        by_value: dict[float, str] = {}
        for text, value in zip(compress(self.texts, is_long), values[is_long], strict=True):
            if "e" not in text.lower() and by_value.setdefault(value, text) != text:
                return text
        return None

    @property
    def holds_only_text(self) -> bool:
        return all(isinstance(value, str) for value in compress(self.values, ~self.is_missing))

    @property
    def numeric_share(self) -> float:
        return float(self.counts[self.is_number].sum() / max(self.counts[~self.is_missing].sum(), 1))
