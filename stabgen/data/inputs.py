"""How a table's rows reach a model: encoded as numbers, or as a frame of raw columns."""

import datetime
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from decimal import Decimal
from typing import Any, Literal

import numpy as np
import pandas as pd

from stabgen.data.columns import Features
from stabgen.data.preprocessing import MAX_CATEGORIES, Encoder
from stabgen.data.tables.spelling import cell_text, tidy
from stabgen.data.tables.table import Convention, Table
from stabgen.errors import option
from stabgen.text import listed, shown
from stabgen.validation import Integers

# Only saved models have the last.
Form = Literal["unit_ball", "standardised", "named", "without_constant"]
# What a column of Python objects holds, by pandas' name for it.
_OBJECT_KINDS: Any = {
    "boolean": "flag",
    "integer": "integer",
    "floating": "number",
    "mixed-integer-float": "number",
}
_MAX_ORIGINALS = 1000
# The settings by which scikit-learn and CatBoost take columns of categories.
_CATEGORICAL = ("categorical_features", "cat_features")
# What pandas.read_csv takes for missing, and so what most models that were fitted to a file have met.
_PANDAS_MISSING = (
    *("", "NA", "N/A", "n/a", "NaN", "nan", "-NaN", "-nan", "NULL", "null", "None", "<NA>", "#N/A", "#NA"),
)
_ZONE = r"\d[T ]\d.*[Z+-]"


def takes_raw_columns(estimator: Any) -> bool:
    """Whether it brings its own preprocessing: it is or wraps a pipeline, or lists categorical columns."""
    from sklearn.compose import ColumnTransformer
    from sklearn.pipeline import Pipeline

    settings = estimator.get_params() if hasattr(estimator, "get_params") else {}
    return any(
        isinstance(part, Pipeline | ColumnTransformer)
        or (name.rpartition("__")[2] in _CATEGORICAL and isinstance(part, list | tuple | np.ndarray))
        for name, part in [("", estimator), *settings.items()]
    )


@dataclass(frozen=True)
class EncodedColumns:
    """Rows as ``encoder`` writes them, in one of its forms."""

    encoder: Encoder
    form: Form

    @property
    def features(self) -> list[str]:
        return list(self.encoder.parts)

    @property
    def categories(self) -> dict[str, tuple[str | None, ...]]:
        return self.encoder.categories

    @property
    def spelt_exactly(self) -> list[str]:
        return []

    def conventions(self, table: Table) -> dict[str, Convention]:
        return self.encoder.conventions(table)

    def encoded(self, features: Features) -> Any:
        if self.form == "named":
            return self.encoder.frame(features)
        if self.form == "unit_ball":
            return self.encoder.in_ball(features)
        matrix = self.encoder.matrix(features)
        return matrix if self.form == "standardised" else matrix[:, :-1]


@dataclass(frozen=True)
class RawColumn:
    """A column's name in the user's frame, its pandas type, and the values of a categorical type.

    Text reaches the model as it is written, except that the cells in ``missing`` become NaN. A saved model
    without ``missing`` was certified on cleaned text, and still gets that. ``originals`` are the training
    values that a file can only spell, such as dates.
    """

    label: Any
    dtype: str
    kind: Literal["integer", "number", "flag", "time", "text"]
    levels: tuple[Any, ...] | None = None
    ordered: bool = False
    originals: tuple[Any, ...] = ()
    missing: tuple[str, ...] | None = None

    @classmethod
    def of(
        cls, label: Any, column: "pd.Series[Any]", seen: Integers, missing: tuple[str, ...]
    ) -> "RawColumn":
        if isinstance(column.dtype, pd.CategoricalDtype):
            levels = tuple(column.dtype.categories.tolist())
            return cls(label, "category", "text", levels, bool(column.dtype.ordered), missing=missing)
        kinds: Any = {"i": "integer", "u": "integer", "f": "number", "b": "flag", "M": "time"}
        kind = kinds.get(column.dtype.kind) or _OBJECT_KINDS.get(pd.api.types.infer_dtype(column), "text")
        originals = _originals(column.iloc[seen]) if kind == "text" else ()
        return cls(label, str(column.dtype), kind, originals=originals, missing=missing)

    def read(self, table: Table, name: str, *, verbatim: bool) -> Any:
        """The column with the type that it had in training. No cell's value depends on another cell."""
        cells = table.cells[name]
        is_alike = str(cells.dtype) == self.dtype or (self.kind == "text" and cells.dtype.kind == "O")
        if self.levels is None and verbatim and table.has_types and is_alike:
            return cells
        if self.kind in ("integer", "number"):
            numbers = self._numbers(table, name)
            return numbers.astype(object) if self.dtype == "object" else numbers
        if self.levels is not None and table.has_types and cells.dropna().isin(self.levels).all():
            return pd.Series(pd.Categorical(cells.astype(object), self.levels, self.ordered))
        if self.kind != "text":
            texts = table.text([name])[name]
            return self._parsed(
                texts.mask(texts.str.casefold().isin(table.template.missing_words)), table, name
            )
        spelt = table.text([name])[name] if self.missing is None else pd.Series(table.own_text(name))
        if self.levels is not None:
            # Spellings match exactly where they can, since two levels may differ by case alone.
            by_key = {table.key(level): code for code, level in enumerate(self.levels)}
            exact = {str(level): code for code, level in enumerate(self.levels)}
            codes = {text: exact.get(text, by_key.get(table.key(text), -1)) for text in spelt.unique()}
            return pd.Series(
                pd.Categorical.from_codes(spelt.map(codes).tolist(), pd.Index(self.levels), self.ordered)
            )
        is_stated = self.missing is None or table.options.missing is not None
        texts = spelt.mask(table.is_missing(name) if is_stated else spelt.isin(self.missing or ()))
        if not self.originals:
            return texts
        originals = {_spelling(value): value for value in self.originals}
        return pd.Series([originals.get(*pair) for pair in zip(spelt, texts, strict=True)], dtype=object)

    def _numbers(self, table: Table, name: str) -> "pd.Series[Any]":
        values = table.numbers(name)
        if self.kind != "integer":
            return pd.Series(values)
        if (values % 1 == 0).all() and (np.abs(values) < 2**53).all():
            return pd.Series(values.astype(np.int64))
        exact = table.long_integers(name) if (np.abs(values) >= 2**53).any() else None
        return pd.Series(values) if exact is None else exact

    def _parsed(self, texts: "pd.Series[Any]", table: Table, name: str) -> Any:
        if self.kind == "time":
            is_zoned = _is_zoned(self.dtype)
            # A zone on one side only would have to be guessed, and a guess shifts the hour.
            alike = texts.where(texts.str.contains(_ZONE, na=False) == is_zoned)
            values = pd.to_datetime(alike, format="ISO8601", errors="coerce", utc=is_zoned)
            wanted = f"an ISO 8601 date {'with' if is_zoned else 'without'} a time zone, as in training"
        else:
            values = texts.str.lower().map({"true": True, "false": False, "1": True, "0": False})
            wanted = "true or false"
        if (is_stray := (values.isna() & texts.notna()).to_numpy()).any():
            row = int(is_stray.argmax())
            raise ValueError(f"{table.place(row, name)}: {shown(texts.iloc[row])} is not {wanted}.")
        has_gaps = self.kind == "flag" and self.dtype != "object" and values.isna().any()
        return values.astype(pd.api.types.pandas_dtype("boolean" if has_gaps else self.dtype))


def _is_zoned(dtype: str) -> bool:
    kind = pd.api.types.pandas_dtype(dtype)
    return getattr(getattr(kind, "pyarrow_dtype", kind), "tz", None) is not None


def _spelling(value: Any) -> str:
    """How a value reads from a file."""
    return tidy(cell_text(value))


def _originals(column: "pd.Series[Any]") -> tuple[Any, ...]:
    """The values other than text whose spelling is theirs alone, unless there are too many to keep."""
    kinds = (str, int, float, Decimal, datetime.date)
    values = dict.fromkeys(value for value in column.dropna() if isinstance(value, kinds))
    if len(values) > _MAX_ORIGINALS:
        return ()
    counts = Counter(map(_spelling, values))
    return tuple(v for v in values if not isinstance(v, str) and counts[_spelling(v)] == 1)


def _missing_cells(table: Table, name: str) -> tuple[str, ...]:
    """The cells that stand for NaN in a column of text. What a frame or Parquet holds as text is not one."""
    if not table.has_types:
        labels = table.doubtful_words(name)
        return tuple(w for w in _PANDAS_MISSING if w not in labels and not table.template.is_label(w))
    cells = table.cells[name]
    held = set(table.own_text(name)[cells.notna().to_numpy()]) - ({""} if cells.hasnans else set())
    return tuple(word for word in _PANDAS_MISSING if word not in held)


def _readings(table: Table, name: str, label: Any) -> list[RawColumn]:
    """How else a model may have met a file's column: as pandas reads it, and as it is written."""
    texts = pd.Series(table.own_text(name))
    as_text = RawColumn(label, "str", "text", missing=_PANDAS_MISSING)
    numbers = pd.to_numeric(texts.mask(texts.isin(_PANDAS_MISSING)), errors="coerce")
    if (numbers.notna() | texts.isin(_PANDAS_MISSING)).all() and not table.is_declared_text(name):
        kind: Any = "number" if numbers.dtype.kind == "f" else "integer"
        as_numbers = RawColumn(label, str(numbers.dtype), kind)
        return [as_numbers, as_numbers if table.series(name).dtype.kind in "if" else as_text]
    return [as_text, replace(as_text, missing=("",))]


def _as_pandas_reads(table: Table, name: str) -> "pd.Series[Any]":
    """A file's column, with 007 as a number and true and false as flags. A user's model expects them so."""
    cells = table.series(name)
    if table.has_types or cells.dtype.kind != "O" or table.is_declared_text(name):
        return cells
    if table.is_numeric(name):
        return RawColumn(name, "int64", "integer").read(table, name, verbatim=False)  # type: ignore[no-any-return]
    words = pd.Series(table.own_text(name), dtype=object).mask(cells.isna() | (cells == "None"))
    flags = words.map(lambda cell: {"true": True, "false": False}.get(str(cell).lower(), np.nan))
    return flags if flags.notna().any() and flags.isna().equals(words.isna()) else cells


@dataclass(frozen=True)
class RawColumns:
    """Rows as a pandas frame. ``verbatim`` says that training saw the cells of a user's frame unchanged."""

    columns: Mapping[str, RawColumn]
    categories: Mapping[str, tuple[str | None, ...]]
    verbatim: bool
    as_array: bool = False

    @classmethod
    def of(
        cls, table: Table, names: Sequence[str], labels: Mapping[str, Any] | None, seen: Integers
    ) -> "RawColumns":
        """``labels`` are the names in the user's frame, if any. The ``seen`` rows give the categories."""
        options = table.options
        is_reread = options.missing is not None or options.decimal or options.text_columns
        verbatim = labels is not None and not is_reread
        columns, categories = {}, {}
        for name in names:
            cells = table.cells[name] if verbatim else _as_pandas_reads(table, name)
            missing = _missing_cells(table, name) if cells.dtype.kind in "OU" else ()
            columns[name] = RawColumn.of((labels or {}).get(name, name), cells, seen, missing)
            if pd.api.types.infer_dtype(cells) in ("string", "categorical"):
                values = cells.iloc[seen].dropna().unique()
                if 0 < len(values) < MAX_CATEGORIES:
                    key = _spelling if columns[name].levels is None else table.key
                    categories[name] = tuple(dict.fromkeys(map(key, values)))
        return cls(columns, dict(categories), verbatim)

    def suited_to(self, model: Any, table: Table, predict: Callable[[Any], Any]) -> "RawColumns":
        """The reading of a file for a ``model`` that was fitted elsewhere.

        A file does not say whether NA, 007 or $5 is text. The readings that the model accepts must agree.
        """
        if table.has_types:
            return self
        labels = {table.find(label): label for label in getattr(model, "feature_names_in_", ())}
        usual = {name: replace(each, label=labels.get(name, name)) for name, each in self.columns.items()}
        differing = {}
        for name, column in usual.items():
            if column.kind == "text" or (column.kind != "flag" and table.options.decimal is None):
                cells, others = column.read(table, name, verbatim=False), _readings(table, name, column.label)
                if not all(cells.equals(other.read(table, name, verbatim=False)) for other in others):
                    differing[name] = others
        changes = [{name: others[choice] for name, others in differing.items()} for choice in (0, 1)]
        candidates = [replace(self, columns=usual | changed) for changed in ({}, *changes)]
        accepted = []
        for candidate in candidates if differing else ():
            # If the model takes none of them, its own error is reported when it is tested.
            with suppress(Exception):
                accepted.append((candidate, predict(candidate.rows(table))))
        if any(not np.array_equal(answers, accepted[0][1]) for _, answers in accepted[1:]):
            raise ValueError(
                f"The model's answers depend on whether cells of {listed(list(differing))} are text, "
                f"numbers or missing, which {table.source} does not say. State it with {option('missing')} "
                f"or {option('text_columns')}, or pass the DataFrame that you would give the model."
            )
        return accepted[0][0] if accepted else candidates[0]

    @property
    def features(self) -> list[str]:
        return list(self.columns)

    @property
    def spelt_exactly(self) -> list[str]:
        """The columns that reach the model as they are spelt, so that "ELM" is not "Elm" to it."""
        return [name for name, column in self.columns.items() if column.levels is None]

    def conventions(self, table: Table) -> dict[str, Convention]:
        numeric = [name for name, column in self.columns.items() if column.kind in ("integer", "number")]
        return {name: table.convention(name) for name in numeric}

    def rows(self, table: Table) -> Any:
        frame = pd.DataFrame(
            {
                column.label: column.read(table, table.find(name, "a feature"), verbatim=self.verbatim)
                for name, column in self.columns.items()
            }
        )
        return frame.to_numpy() if self.as_array else frame


Inputs = EncodedColumns | RawColumns
