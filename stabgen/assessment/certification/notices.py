"""Signs in the rows that they are not independent draws from one distribution."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import pandas as pd

from stabgen.data.columns import is_named_like_identifier, looks_like_identifier
from stabgen.data.preprocessing import MAX_CATEGORIES
from stabgen.data.tables import Table
from stabgen.text import listed, shown

_FRACTION = r"[-+]?\d*[.,]0*[1-9]\d*"
# Among fewer values, a match says little about whether a row is a copy.
_MIN_IDENTIFIERS = 50


class _RepeatedIdentifier(NamedTuple):
    """A column, its distinct values, the rows that have one, and how many of those look like copies."""

    name: str
    values: int
    rows: int
    copies: int


def repeated_rows(table: Table, names: Sequence[str]) -> int:
    """How many rows equal an earlier one in all of these columns."""
    try:
        return int(table.cells[list(names)].duplicated().sum())
    except (TypeError, NotImplementedError):  # cells such as lists cannot be hashed
        return int(pd.DataFrame({name: table.cells[name].map(repr) for name in names}).duplicated().sum())


def identifiers(table: Table, names: Sequence[str]) -> list[str]:
    """The raw columns that only number the rows, and so would hide copies. Text with spaces is content."""
    quiet = replace(table, notices=[])

    def is_identifier(name: str) -> bool:
        if table.cells[name].dtype.kind in "iuf" or (not table.has_types and quiet.is_numeric(name)):
            return looks_like_identifier(name, quiet.numbers(name))
        if pd.api.types.infer_dtype(table.cells[name]) != "string":
            return False
        labels = quiet.labels(name)
        return looks_like_identifier(name, labels) and not any(" " in key for key in labels.keys)

    found = list(filter(is_identifier, names))
    return found if len(found) < len(names) else []


def dependence(
    table: Table, target: str, compared: Sequence[str], ignored: Sequence[str], repeats: int
) -> list[str]:
    """Notices of the ``repeats`` in the ``compared`` columns, and of identifiers that repeat, used or not."""
    if table.protected:
        return []
    named = [name for name in table.columns if name != target and is_named_like_identifier(name)]
    found = [each for name in named if (each := _repeated_identifier(table, name, compared))]
    notices = []
    if repeats:
        copied = max(found, key=lambda each: each.copies, default=None)
        notices.append(_repeats_notice(repeats, len(table), ignored, copied))
    if shared := [each for each in found if each.values < each.rows - each.copies]:
        notices.append(_subjects_notice(sorted(shared, key=lambda each: -each.values)))
    return notices


def _repeated_identifier(table: Table, name: str, compared: Sequence[str]) -> _RepeatedIdentifier | None:
    if not repeated_rows(table, [name]):
        return None
    try:
        is_filled = ~table.is_missing(name)
    except (TypeError, NotImplementedError):  # an unused column never causes an error
        return None
    distinct, rows = pd.Series(table.text([name])[name][is_filled].unique()), int(is_filled.sum())
    # Two values are a flag, and fractions a measurement, such as a body mass index.
    if not 2 < len(distinct) < rows or distinct.str.fullmatch(_FRACTION).any():
        return None
    copies = repeated_rows(table.take(is_filled), list(dict.fromkeys([*compared, name])))
    # A value that many different rows share, such as a shop's, can also agree by chance.
    tells_rows_apart = len(distinct) > 0.9 * (rows - copies) and len(distinct) >= _MIN_IDENTIFIERS
    return _RepeatedIdentifier(name, len(distinct), rows, copies if tells_rows_apart else 0)


def _repeats_notice(
    repeats: int, rows: int, ignored: Sequence[str], copied: _RepeatedIdentifier | None
) -> str:
    apart = f" but {listed(ignored)}," if ignored else ""
    count = (
        f"{repeats:,} of the {rows:,} rows repeat an earlier row in every feature{apart} and in the target."
    )
    if copied and copied.copies:
        return (
            f"{count} In {copied.copies:,} of them {shown(copied.name)} repeats too, so they look like "
            "copies. Copies are not independent, and the bound is then void: remove them, and oversample "
            "only inside the estimator."
        )
    return (
        f"{count} Where columns have few values, that happens by chance. If they are copies, the rows are "
        "not independent and the bound is void: remove the duplicates."
    )


def _subjects_notice(columns: Sequence[_RepeatedIdentifier]) -> str:
    first, *others = columns
    also = f" Values repeat in {listed([each.name for each in others], 4)} too." if others else ""
    return (
        f"Column {shown(first.name)} is named like an identifier, and has only {first.values:,} values in "
        f"{first.rows:,} rows.{also} Rows about one subject, such as a customer, are not independent, and "
        "the bound is then void: keep one row for each subject, drawn at random. A mere category is harmless."
    )


def unknown_categories(
    table: Table, known: Mapping[str, tuple[str | None, ...]], spelt_exactly: Sequence[str]
) -> list[str]:
    """A notice for each column in which most values are none of the ``known`` categories."""
    notices = []
    for name, keys in known.items():
        found = table.find(name, "a feature")
        counts = table.text([found])[found][~table.is_missing(found)].value_counts()
        spellings = counts.index if name in spelt_exactly else counts.index.map(table.key)
        unknown = counts[~spellings.isin(keys)]
        # Where only the commonest values were kept, many others are to be expected.
        if unknown.sum() > (0.5 if len(keys) < MAX_CATEGORIES else 0.99) * counts.sum():
            notices.append(
                f"Column {shown(name)}: {unknown.sum():,} of {counts.sum():,} values, such as "
                f"{shown(unknown.index[0])}, are categories that the model does not know. The bound holds "
                "only for rows from the training table's distribution."
            )
    return notices
