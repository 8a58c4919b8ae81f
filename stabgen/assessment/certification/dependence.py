"""Signs that a table's rows are not independent draws: subjects, an order in time, and repeats."""

import re
import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from stabgen.data.columns import is_named_like_identifier
from stabgen.data.pilot import Split
from stabgen.data.preprocessing import MAX_CATEGORIES
from stabgen.data.tables import Table, as_table
from stabgen.data.tables.spelling import cell_text
from stabgen.errors import option
from stabgen.text import shown
from stabgen.validation import Floats, Integers

_SUBJECT = (
    "(patient|pat|subject|subj|participant|respondent|person|individual|customer|cust|client|user|member"
    "|account|employee|student|household|family|donor|animal|player|speaker|author|session|device|machine"
    "|case)"
)
_CODE = "(id|ids|ident|identifier|uid|uuid|guid|key|no|nr)"
# These are matched against a name's words, in lower case and joined by spaces.
_NAMES_SUBJECTS = re.compile(rf"id|(.* )?{_SUBJECT} ?({_CODE}|num|number|code|name|ref|hash)|id ?{_SUBJECT}")
_MAY_NAME_SUBJECTS = re.compile(rf"(.* )?({_CODE}|mrn|ssn|pid|e ?mail|serial)|id .*|{_SUBJECT}")
_NAMES_TIME = re.compile(
    r"\b(date|datetime|time|timestamp|year|quarter|month|week|day|hour|period|epoch|created|dt|ts|t|at$"
    r"|when|stamp|datum|fecha)\b"
)
_DATE = r".*(\d{4}|\d[-/.]\w+[-/.]\d|\d:\d\d|[A-Za-z]{3}[- ]\d\d).*"
_YEAR = r"(?<![\dA-Za-z])((?:19|20)\d\d)(?!\d)"
_FEW_CATEGORIES, _MANY_VALUES, _MAX_ROWS_EACH, _DATES_READ = 10, 30, 50, 2000
_PAIRS_EACH, _LONG_NUMBER = 10, 1e7


def repeats(split: Split, names: Sequence[str]) -> Integers:
    """A number for each row, which rows share if they agree in the target and in these columns.

    With a group, it is one for each subject, which subjects share if all their rows agree. A column that
    only numbers the rows is left aside, since it would hide copies.
    """
    table = split.table.quiet()
    columns = {name: _values(table, name) for name in names}
    compared = [values for name, values in columns.items() if not _numbers_rows(name, values)]
    target = _values(table, split.target.name)
    kinds = _numbered([*(compared or columns.values()), target])
    if split.group is None:
        return kinds
    of_subject = pd.Series(kinds).sort_values().groupby(pd.Series(split.subjects)).agg(tuple)
    return np.asarray(pd.factorize(of_subject)[0][split.subjects])


def check_independent(split: Split, kinds: Integers, index: Any) -> None:
    """Stop at a sign of dependence in any column, used or not, or in a frame's ``index``."""
    table = split.table.quiet()
    columns = {name: _values(table, name) for name in table.columns if name != split.target.name}
    if isinstance(index, pd.Index) and (any(index.names) or index.dtype.kind in "MO"):
        levels = as_table(pd.DataFrame(index=index).reset_index())
        columns |= {name: _values(levels.take(table.lines - 1), name) for name in levels.columns}
    y = split.y.astype(np.float64) if split.target.kind == "numeric" else split.y
    # A subject's height gives it away too, but its code is the column to name.
    for name, values in sorted(columns.items(), key=lambda column: _has_fractions(column[1])):
        if split.group is not None and not _holds_subjects(name, values, split.subjects):
            continue
        # The bound covers exact copies, so their identifier may repeat too.
        rows = np.unique(_numbered([pd.Series(kinds), values]), return_index=True)[1]
        if sign := _sign(name, values.iloc[rows].dropna(), y):
            raise ValueError(f"Column {shown(name)} {sign} {_question()}")
    count, different = split.subjects.max() + 1, kinds.max() + 1
    if 2 * different <= count:
        raise ValueError(
            f"Most {split.unit} repeat: the {count:,} {split.unit} hold only {different:,} different ones. "
            f"If they are copies, remove them, and oversample only inside an estimator. {_question()}"
        )


def _holds_subjects(name: str, values: "pd.Series[Any]", subjects: Integers) -> bool:
    """Whether it names wider subjects than the group does, as a patient is to a visit."""
    return bool(_NAMES_SUBJECTS.fullmatch(_words(name))) and values.groupby(subjects).nunique().max() == 1


def _has_fractions(values: "pd.Series[Any]") -> bool:
    return values.dtype.kind == "f" and bool((values % 1).any())


def _words(name: str) -> str:
    return " ".join(re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", name.replace("#", " no"))).lower()


def _question() -> str:
    return (
        f"If several rows are about one subject or period, name its column with {option('group')}. If every "
        f"row is an independent draw, as new rows will be, pass {option('independent', True)}."
    )


def _sign(name: str, values: "pd.Series[Any]", y: Any) -> str | None:
    """What the column shows, if anything. ``values`` are indexed by their rows."""
    words, is_number = _words(name), values.dtype.kind == "f"
    if len(times := _times(words, values)):
        steps = np.sign(np.diff(times.to_numpy()))
        # Not every step, since series may follow each other, or a few rows be out of place.
        in_order = abs(steps.sum()) > max(1, np.abs(steps).sum() / 2)
        by_time = y[_sorted(times).index]
        near, far = (_gaps(by_time[lag:], by_time[:-lag]) for lag in (1, len(times) // 10 + 1))
        if in_order or (not is_number and _is_local(near, far, y)):
            how = "in order" if in_order else "and rows that are close in time have like targets"
            return f"holds dates or times, {how}. A bound from shuffled rows does not hold for later ones."
    if (count := values.nunique()) == len(values):
        return None
    is_named = (count > 2 and _NAMES_SUBJECTS.fullmatch(words)) or (
        count > _FEW_CATEGORIES and _MAY_NAME_SUBJECTS.fullmatch(words)
    )
    may_act = count >= _MANY_VALUES and (is_number or not len(times))
    if (is_named and not _has_fractions(values)) or (may_act and _acts_as_identifier(values, count, y)):
        return (
            f"looks like an identifier, and repeats: it has {count:,} values in {len(values):,} rows. A "
            "model that is tested on subjects that it was trained on seems better than it is."
        )
    return None


def _times(words: str, values: "pd.Series[Any]") -> "pd.Series[float]":
    """The column as points in time, or nothing if it holds none. Text is read where it first changes."""
    if values.dtype.kind == "f":
        is_calendar = _is_calendar(values) and not _MAY_NAME_SUBJECTS.fullmatch(words)
        return values if is_calendar or _NAMES_TIME.search(words) else values[:0]
    if values.dtype.kind != "M":
        values = values[values != values.shift()][:_DATES_READ]
        if not values.str.fullmatch(_DATE).mean() > 0.9:
            return pd.Series(dtype=float)
    with warnings.catch_warnings(action="ignore"):
        dates = pd.to_datetime(values, errors="coerce", format="mixed", utc=True).dropna()
    if len(dates) <= 0.9 * len(values):  # in another language or form, the years still show an order
        years = values.astype(str).str.extract(_YEAR, expand=False).dropna()
        dates = years if years.is_monotonic_increasing or years.is_monotonic_decreasing else years[:0]
    return dates.rank()[: len(dates) * (len(dates) > 0.9 * len(values))]


def _is_calendar(values: "pd.Series[float]") -> bool:
    """Whether the numbers are written as 202401, 20240131 or longer, or are Unix times of over a day."""
    low, high = values.min(), values.max()
    for unit in 1, 1e2, 1e4, 1e6, 1e8:
        if 190001 * unit <= low <= high < 210013 * unit:
            months, days = values // unit % 100, values // (unit / 100) % 100
            return bool(months.between(1, 12).all() and (unit == 1 or (days <= 31).all()))
    return any(1e9 <= low / unit < high / unit - 86400 < 2e9 for unit in (1, 1e3, 1e6))


def _acts_as_identifier(values: "pd.Series[Any]", count: int, y: Any) -> bool:
    """Whether it is written as codes are, or a value tells the target while the next value does not."""
    if values.dtype.kind != "f":
        is_code = values.str.fullmatch(r"(?=.*[A-Za-z])\S*(\d{3}|@)\S*").mean() >= 0.5
        is_crowded = len(values) > _MAX_ROWS_EACH * count
        if is_code and not is_crowded:
            return True
        if is_crowded and not is_code and count <= MAX_CATEGORIES:
            return False  # a category may well tell the target
    ordered = _sorted(values)
    is_same, targets = ordered.to_numpy()[1:] == ordered.to_numpy()[:-1], y[ordered.index]
    gaps = _gaps(targets[1:], targets[:-1])
    # One common value, such as an amount of 0, must neither make the sign nor be outweighed by rare ones.
    is_early = ordered.groupby(ordered).cumcount().to_numpy()[1:] <= _PAIRS_EACH
    return all(_is_local(gaps[pairs], gaps[~is_same], y) for pairs in (is_same, is_same & is_early))


def _sorted(values: "pd.Series[Any]") -> "pd.Series[Any]":
    """With ties in random order, since a table may be sorted by its target."""
    return values.sample(frac=1, random_state=0).sort_values(kind="stable")


def _gaps(first: Any, second: Any) -> Floats:
    return np.asarray(np.abs(first - second) if first.dtype.kind == "f" else first != second, dtype=float)


def _is_local(near: Floats, far: Floats, y: Any) -> bool:
    """Whether near rows have like targets, beyond chance, and others do not. A mere feature has a trend."""
    usual = _gaps(y, np.random.default_rng(0).permutation(y))
    has_enough = len(near) * usual.mean() ** 2 > 64 * usual.var()
    return bool(
        has_enough and 2 * near.mean() < min(far.mean(), usual.mean()) and usual.mean() < 2 * far.mean()
    )


def _values(table: Table, name: str) -> "pd.Series[Any]":
    """A column as floats, dates or labels in one spelling each. An unused column never causes an error."""
    cells = table.cells[name]
    if isinstance(cells.dtype, pd.PeriodDtype):
        return pd.Series(cells.dt.to_timestamp())
    if cells.dtype.kind == "m":
        return pd.Series(cells.dt.total_seconds(), dtype=float)
    if cells.dtype.kind == "M":
        return pd.to_datetime(cells.astype(object) if isinstance(cells.dtype, pd.ArrowDtype) else cells)
    try:
        if table.is_numeric(name) and not (np.abs(numbers := table.numbers(name)) >= 2**53).any():
            return pd.Series(numbers)
    except (ValueError, TypeError, NotImplementedError):
        pass
    try:
        labels = table.labels(name)
        return pd.Series(
            np.array([*map(cell_text, labels.values), np.nan], dtype=object)[labels.codes], dtype=object
        )
    except (TypeError, NotImplementedError):  # cells such as lists cannot be hashed
        return pd.Series(list(map(repr, cells)), dtype=object)


def _numbers_rows(name: str, values: "pd.Series[Any]") -> bool:
    """Whether it hardly repeats, and holds codes, times, or whole numbers that look like serials."""
    if values.nunique() <= 0.9 * len(values):
        return False
    if values.dtype.kind != "f":
        return values.dtype.kind == "M" or not values.str.fullmatch(r"(?s)\D*\s.*\D").any()
    counts = (
        values.is_monotonic_increasing or values.is_monotonic_decreasing or np.ptp(values) < 2 * len(values)
    )
    return not (values % 1).any() and bool(
        counts or values.min() >= _LONG_NUMBER or is_named_like_identifier(name)
    )


def _numbered(columns: Sequence["pd.Series[Any]"]) -> Integers:
    """Rows that agree in all of the columns get one number, in order of first appearance."""
    numbers = np.zeros(len(columns[0]), dtype=np.int64)
    for column in columns:
        numbers = pd.factorize(numbers * (len(column) + 1) + pd.factorize(column)[0] + 1)[0]
    return numbers
