"""Which columns of a table are features, and their values once cleaned."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from stabgen.data.tables import Table
from stabgen.data.tables.options import as_names
from stabgen.data.tables.table import Labels
from stabgen.errors import option
from stabgen.validation import FINITE, ArgumentError, Floats

Ranges = Mapping[str, tuple[float, float]]

_IDENTIFIER_NAME = re.compile(r"(?i:(^|[ _.-])(id|index|key|nr|no)$|^id[ _.-]|^unnamed: 0$)|[a-z]I[dD]$")
# Fewer values than this are often all different, or in order, by chance.
_MIN_VALUES_TO_JUDGE = 10


@dataclass(frozen=True)
class Features:
    """Cleaned columns: numbers with NaN for a missing one, or labels. Nothing in them is fitted."""

    columns: dict[str, Floats | Labels]
    rows: int

    @classmethod
    def read(cls, table: Table, is_numeric: Mapping[str, bool]) -> "Features":
        """The named columns of ``table``, each as numbers or as labels."""
        found = {name: table.find(name, "a feature") for name in is_numeric}
        read: dict[bool, Any] = {True: table.numbers, False: table.labels}
        columns: dict[str, Any] = {name: read[is_numeric[name]](found[name]) for name in found}
        return cls(columns, len(table))

    def take(self, rows: Any) -> "Features":
        """Some of the rows, by position."""
        columns = {
            name: replace(column, codes=column.codes[rows]) if isinstance(column, Labels) else column[rows]
            for name, column in self.columns.items()
        }
        return Features(columns, len(np.arange(self.rows)[rows]))


def feature_names(
    table: Table, target: str, features: Sequence[str] | None, drop: Sequence[str] | None
) -> list[str]:
    """The columns in ``features`` (by default all but the target) less those in ``drop``, in table order."""
    dropped = {table.find(name, "drop") for name in as_names("drop", () if drop is None else drop)}
    if target in dropped:
        raise ArgumentError("drop", target, "columns other than the target")
    chosen = set(table.columns) - {target}
    if features is not None:
        chosen = {table.find(name, "features") for name in as_names("features", features)}
        if target in chosen:
            raise ArgumentError("features", target, "columns other than the target")
    chosen -= dropped
    names = [name for name in table.columns if name in chosen]
    if not names:
        raise ValueError(
            f"{table.source} has no column to learn from besides the target. "
            f"Check {option('features')}, {option('drop')} and {option('separator')}."
        )
    return names


def checked_ranges(table: Table, ranges: Mapping[str, Any] | None) -> Ranges:
    """Public (low, high) pairs under the table's own column names."""
    if ranges is not None and not isinstance(ranges, Mapping):
        raise ArgumentError("ranges", ranges, "a mapping from column names to (low, high)")
    checked = {}
    for name, pair in (ranges or {}).items():
        ends = FINITE.array(f"the range of {name}", pair)
        if ends.shape != (2,) or not 1e-300 < float(ends[1]) - float(ends[0]) < np.inf:
            raise ArgumentError(f"the range of {name}", pair, "a pair (low, high) with low < high")
        checked[table.find(name, "ranges")] = (float(ends[0]), float(ends[1]))
    return checked


def is_named_like_identifier(name: str) -> bool:
    return _IDENTIFIER_NAME.search(name) is not None


def looks_like_identifier(name: str, column: Floats | Labels) -> bool:
    """Text that hardly ever repeats, or whole numbers that never do and count upwards or are named so."""
    if isinstance(column, Labels):
        codes = column.codes[column.codes >= 0]
        return len(codes) >= _MIN_VALUES_TO_JUDGE and len(np.unique(codes)) > 0.9 * len(codes)
    values = column[~np.isnan(column)]
    if len(values) < _MIN_VALUES_TO_JUDGE or (values % 1).any() or len(np.unique(values)) < len(values):
        return False
    return is_named_like_identifier(name) or bool((values[1:] > values[:-1]).all())
