"""Signs that a table's rows are not independent draws: subjects, an order in time, and repeats."""

import re
import warnings
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from stabgen.data.columns import is_named_like_identifier
from stabgen.data.pilot import Split
from stabgen.data.tables import Table, as_table
from stabgen.errors import option
from stabgen.text import shown
from stabgen.validation import Floats, Integers

_SUBJECT = (
    "(patient|pat|subject|subj|participant|respondent|person|individual|customer|cust|client|user|member"
    "|account|employee|student|household|family|donor|animal|player|speaker|author|session|device|machine)"
)
_CODE = "(id|ids|ident|identifier|uid|uuid|guid|key|no|nr)"
# These are matched against a name's words, in lower case and joined by spaces.
_NAMES_SUBJECTS = re.compile(rf"id|(.* )?{_SUBJECT} ?({_CODE}|num|number|code|name|ref|hash)|id ?{_SUBJECT}")
_MAY_NAME_SUBJECTS = re.compile(rf"(.* )?({_CODE}|mrn|ssn|pid|e ?mail|serial)|id .*|{_SUBJECT}s?")
_NAMES_TIME = re.compile(
    r"\b(date|datetime|time|timestamp|year|quarter|month|week|day|hour|period|epoch|created|dt|ts|t|at$)\b"
)
_DATE = r".*(\d{4}|\d[-/.]\w+[-/.]\d|\d:\d\d|[A-Za-z]{3}[- ]\d\d).*"
_FEW_CATEGORIES, _MANY_VALUES, _MAX_ROWS_EACH, _DATES_READ = 10, 30, 50, 2000
_LONG_NUMBER = 1e7


def repeats(split: Split, names: Sequence[str]) -> Integers:
    """A number for each row, which rows share if they agree in the target and in these columns.

    A column that only numbers the rows is left aside, since it would hide copies.
    """
    table = replace(split.table, notices=[])
    columns = {name: _values(table, name) for name in names}
    compared = [values for name, values in columns.items() if not _numbers_rows(name, values)]
    target = _values(table, split.target.name)
    return _numbered([*(compared or columns.values()), target])


def check_independent(split: Split, kinds: Integers, index: Any) -> None:
    """Stop at a sign of dependence in any column, used or not, or in a frame's ``index``."""
    table, distinct = replace(split.table, notices=[]), np.unique(kinds, return_index=True)[1]
    columns = {name: _values(table, name) for name in table.columns if name != split.target.name}
    if isinstance(index, pd.Index) and (any(index.names) or index.dtype.kind in "MO"):
        levels = as_table(pd.DataFrame(index=index).reset_index())
        columns |= {name: _values(levels.take(table.lines - 1), name) for name in levels.columns}
    y = split.y.astype(np.float64) if split.target.kind == "numeric" else split.y
    for name, values in columns.items():
        # The bound covers exact copies, so their identifier may repeat too.
        rows = np.unique(_numbered([pd.Series(kinds), values]), return_index=True)[1]
        if sign := _sign(name, values.iloc[rows].dropna(), y):
            raise ValueError(f"Column {shown(name)} {sign} {_question()}")
    if 2 * len(distinct) <= len(kinds):
        raise ValueError(
            f"Most rows repeat: the {len(kinds):,} rows hold only {len(distinct):,} different ones. If they "
            f"are copies, remove them, and oversample only inside an estimator. {_question()}"
        )


def _question() -> str:
    return (
        f"If several rows are about one subject or period, name its column with {option('group')}. If every "
        f"row is an independent draw, as new rows will be, pass {option('independent', True)}."
    )


def _sign(name: str, values: "pd.Series[Any]", y: Any) -> str | None:
    """What the column shows, if anything. ``values`` are indexed by their rows."""
    words = " ".join(re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", name.replace("#", " no"))).lower()
    if len(times := _times(words, values)):
        steps = np.sign(np.diff(times.to_numpy()))
        # Not every step, since series may follow each other, or a few rows be out of place.
        in_order = abs(steps.sum()) > max(1, np.abs(steps).sum() / 2)
        by_time = y[_sorted(times).index]
        near, far = (_gaps(by_time[lag:], by_time[:-lag]) for lag in (1, len(times) // 10 + 1))
        if in_order or (values.dtype.kind != "f" and _is_local(near, far, y)):
            how = "in order" if in_order else "and rows that are close in time have like targets"
            return f"holds dates or times, {how}. A bound from shuffled rows does not hold for later ones."
        return None
    count = values.nunique()
    if count == len(values) or (values.dtype.kind == "f" and (values % 1).any()):
        return None
    if (
        (count > 2 and _NAMES_SUBJECTS.fullmatch(words))
        or (count > _FEW_CATEGORIES and _MAY_NAME_SUBJECTS.fullmatch(words))
        or (count >= max(_MANY_VALUES, len(values) / _MAX_ROWS_EACH) and _acts_as_identifier(values, y))
    ):
        return (
            f"looks like an identifier, and repeats: it has {count:,} values in {len(values):,} rows. A "
            "model that is tested on subjects that it was trained on seems better than it is."
        )
    return None


def _times(words: str, values: "pd.Series[Any]") -> "pd.Series[float]":
    """The column as points in time, or nothing if it holds none. Text is read where it first changes."""
    if values.dtype.kind == "f":
        is_calendar = len(values) and values.between(19000101, 21001231).all() and (values % 100 <= 31).all()
        return values if is_calendar or _NAMES_TIME.search(words) else values[:0]
    if values.dtype.kind != "M":
        values = values[values != values.shift()][:_DATES_READ]
        if not values.str.fullmatch(_DATE).mean() > 0.9:
            return pd.Series(dtype=float)
    with warnings.catch_warnings(action="ignore"):
        dates = pd.to_datetime(values, errors="coerce", format="mixed", utc=True).dropna()
    return dates.rank()[: len(dates) * (len(dates) > 0.9 * len(values))]


def _acts_as_identifier(values: "pd.Series[Any]", y: Any) -> bool:
    """Whether it is written as codes are, or a value tells the target while the next value does not."""
    if values.dtype.kind != "f" and values.str.fullmatch(r"(?=.*[A-Za-z])\S*(\d{3}|@)\S*").mean() >= 0.5:
        return True
    ordered = _sorted(values)
    is_same, targets = ordered.to_numpy()[1:] == ordered.to_numpy()[:-1], y[ordered.index]
    gaps = _gaps(targets[1:], targets[:-1])
    return _is_local(gaps[is_same], gaps[~is_same], y)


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
    """A column as floats, dates or tidy text, whatever it holds. An unused column never causes an error."""
    cells = table.cells[name]
    if isinstance(cells.dtype, pd.PeriodDtype):
        return pd.Series(cells.dt.to_timestamp())
    if cells.dtype.kind == "M":
        return pd.to_datetime(cells.astype(object) if isinstance(cells.dtype, pd.ArrowDtype) else cells)
    try:
        if table.is_numeric(name) and not (np.abs(numbers := table.numbers(name)) >= 2**53).any():
            return pd.Series(numbers)
    except (ValueError, TypeError, NotImplementedError):
        pass
    try:
        return table.text([name])[name].mask(table.is_missing(name)).astype(object)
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
