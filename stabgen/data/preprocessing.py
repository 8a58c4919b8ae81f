"""Imputation, scaling and one-hot codes, fitted once and then applied to each row on its own."""

import zlib
from collections.abc import Callable, Collection
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from stabgen.core.population import project
from stabgen.data.columns import Features, Ranges, looks_like_identifier
from stabgen.data.tables.table import Convention, Labels, Table
from stabgen.errors import option
from stabgen.text import listed, shown
from stabgen.validation import Floats

MAX_CATEGORIES = 50
HASH_BUCKETS = 32
MAX_ENCODED_VALUES = 250_000_000
CONSTANT_FEATURE = 0.4
# In standard deviations: far enough for trees, which hold float32, and near enough for linear scores.
_TREE_LIMIT, _BALL_LIMIT = 1e30, 4.0
_BLOCK_ROWS = 16_384


@dataclass(frozen=True)
class _Scaled:
    """(value - centre) / spread, with 0 for a missing value and, if any was seen, a column that flags it."""

    centre: float
    spread: float
    flags_missing: bool = False
    limit: float = _TREE_LIMIT

    @classmethod
    def fit(cls, column: Floats) -> "_Scaled | None":
        values = column[~np.isnan(column)]
        has_gaps = len(values) < len(column)
        if not len(values) or values.min() == values.max():
            return cls(float(values[0]), 1.0, has_gaps, limit=0.0) if len(values) and has_gaps else None
        # A few wild values must not squeeze all the others together.
        low, high = np.quantile(values, [0.01, 0.99], method="nearest")
        values = values.clip(low, high) if low < high else values
        peak = np.abs(values).max()
        centre, spread = peak * (values / peak).mean(), peak * (values / peak).std()
        return cls(float(centre), max(float(spread), 1e-300), has_gaps)

    @classmethod
    def of_range(cls, low: float, high: float) -> "_Scaled":
        """With the mean and the standard deviation of the uniform law on the range."""
        return cls(low / 2 + high / 2, (high - low) / 12**0.5, limit=3**0.5)

    @property
    def width(self) -> int:
        return 1 + self.flags_missing

    def write(self, column: Floats, out: Floats) -> None:
        with np.errstate(over="ignore"):
            out[:, 0] = np.nan_to_num((column - self.centre) / self.spread).clip(-self.limit, self.limit)
        if self.flags_missing:
            out[:, 1] = np.isnan(column)


@dataclass(frozen=True)
class _OneHot:
    """A column for each of ``keys``, where None stands for a missing value. Any other value is all zeros."""

    keys: tuple[str | None, ...]

    @classmethod
    def fit(cls, column: Labels) -> "_OneHot | None":
        codes, first_rows, counts = np.unique(column.codes, return_index=True, return_counts=True)
        # Ties go by position among these rows; the codes themselves are in the whole table's order.
        commonest = codes[np.lexsort((first_rows, -counts))][:MAX_CATEGORIES]
        keys = tuple(column.keys[code] if code >= 0 else None for code in commonest)
        return cls(keys) if len(keys) > 1 else None

    @property
    def width(self) -> int:
        return len(self.keys)

    def write(self, column: Labels, out: Floats) -> None:
        places = {key: place for place, key in enumerate(self.keys)}
        hot = np.array([places.get(key, -1) for key in [*column.keys, None]])[column.codes]
        out[hot >= 0, hot[hot >= 0]] = 1


@dataclass(frozen=True)
class _Hashed:
    """Categories spread over a fixed number of columns, which needs no rows to fit."""

    width: int = HASH_BUCKETS

    def write(self, column: Labels, out: Floats) -> None:
        buckets = [zlib.crc32(key.encode()) % self.width for key in [*column.keys, ""]]
        out[np.arange(len(out)), np.array(buckets)[column.codes]] = 1


_PARTS: dict[str, Any] = {"scaled": _Scaled, "one_hot": _OneHot, "hashed": _Hashed}


def _fit_parts(
    sample: Features, ranges: Ranges, keep: Collection[str], note: Callable[[str], None]
) -> dict[str, Any]:
    parts: dict[str, Any] = {}
    identifiers, constants = [], []
    for name, column in sample.columns.items():
        if name in ranges:
            parts[name] = _Scaled.of_range(*ranges[name])
        elif not sample.rows:
            parts[name] = _Hashed()
        elif name not in keep and looks_like_identifier(name, column):
            identifiers.append(name)
        elif part := _OneHot.fit(column) if isinstance(column, Labels) else _Scaled.fit(column):
            parts[name] = part
            if part.width == MAX_CATEGORIES:
                note(f"Column {shown(name)}: only its {MAX_CATEGORIES} commonest values are told apart.")
        else:
            constants.append(name)
    if identifiers:
        note(f"Left out as identifiers: {listed(identifiers)}. To keep one, name it in {option('features')}.")
    if constants:
        note(f"Left out as constant in the rows that fit the preprocessing: {listed(constants)}.")
    return parts


@dataclass(frozen=True)
class Encoder:
    """Turns cleaned columns into a dense matrix. Rows of norm ``radius`` and more reach the unit sphere."""

    parts: dict[str, Any]
    radius: float

    @classmethod
    def fit(
        cls,
        sample: Features,
        *,
        ranges: Ranges,
        inside: float,
        keep: Collection[str] = (),
        note: Callable[[str], None] = lambda _: None,
        rows_to_encode: int = 0,
    ) -> "Encoder":
        """Fit to ``sample`` and to nothing else. With no rows, numbers need ``ranges`` and text is hashed.

        ``inside`` is the share of rows that `in_ball` leaves unprojected. Columns in ``keep`` stay even if
        they look like identifiers. It refuses ``rows_to_encode`` that would pass the limit on values.
        """
        parts = _fit_parts(sample, ranges, keep, note)
        encoder = cls(parts, max(len(parts), 1) ** 0.5)
        encoder.check_size(max(rows_to_encode, sample.rows))
        if not sample.rows:
            return encoder
        blocks = (
            sample.take(slice(start, start + _BLOCK_ROWS)) for start in range(0, sample.rows, _BLOCK_ROWS)
        )
        clipped = (encoder.matrix(block).clip(-_BALL_LIMIT, _BALL_LIMIT) for block in blocks)
        lengths = np.concatenate([np.linalg.norm(block, axis=1) for block in clipped])
        return replace(encoder, radius=max(float(np.quantile(lengths, inside)), 0.1))

    @property
    def is_numeric(self) -> dict[str, bool]:
        """The columns that are used, and whether each holds numbers."""
        return {name: isinstance(part, _Scaled) for name, part in self.parts.items()}

    @property
    def categories(self) -> dict[str, tuple[str | None, ...]]:
        """The values that are told apart, by column of text."""
        return {name: part.keys for name, part in self.parts.items() if isinstance(part, _OneHot)}

    def to_dict(self) -> dict[str, Any]:
        """Plain values for a saved model, whose format depends on their names."""
        kinds = {cls: kind for kind, cls in _PARTS.items()}
        parts = {name: {"kind": kinds[type(part)], **vars(part)} for name, part in self.parts.items()}
        return {"parts": parts, "radius": self.radius}

    @classmethod
    def from_dict(cls, plain: dict[str, Any]) -> "Encoder":
        def part(kind: str, **settings: Any) -> Any:
            return _OneHot(tuple(settings["keys"])) if kind == "one_hot" else _PARTS[kind](**settings)

        return cls({name: part(**settings) for name, settings in plain["parts"].items()}, plain["radius"])

    def conventions(self, table: Table) -> dict[str, Convention]:
        """How ``table`` writes the numeric columns that are used."""
        return {name: table.convention(name) for name, is_numeric in self.is_numeric.items() if is_numeric}

    def check_size(self, rows: int) -> int:
        """Refuse to encode so many rows that they pass the limit, or else return the encoded width."""
        width: int = sum(part.width for part in self.parts.values()) + 1
        if rows * width > MAX_ENCODED_VALUES:
            raise ValueError(
                f"{rows:,} rows of {width:,} encoded features pass the limit of {MAX_ENCODED_VALUES:,} "
                f"values. Use fewer rows, or leave out columns of many categories with {option('drop')}."
            )
        return width

    def matrix(self, features: Features) -> Floats:
        """Standardised numbers and one-hot codes, then a column of zeros that `in_ball` makes constant."""
        width = self.check_size(features.rows)
        out, start = np.zeros((features.rows, width)), 0
        for name, part in self.parts.items():
            part.write(features.columns[name], out[:, start : start + part.width])
            start += part.width
        return out

    def frame(self, features: Features) -> pd.DataFrame:
        """The columns under their own names and in their own units, with text as codes and gaps filled."""
        matrix, names = self.matrix(features)[:, :-1], list[str]()
        for name, part in self.parts.items():
            if isinstance(part, _Scaled):
                column = np.asarray(features.columns[name])
                matrix[:, len(names)] = np.where(np.isnan(column), part.centre, column)
                names += [name, f"{name} is missing"][: part.width]
            else:
                names += [f"{name}={key}" for key in getattr(part, "keys", range(part.width))]
        return pd.DataFrame(matrix, columns=names, copy=False)

    def in_ball(self, features: Features) -> Floats:
        """Rows of norm at most 1, whose last entry is a constant that stands in for an intercept."""
        out = self.matrix(features)
        # Just inside the sphere, so that rounding never puts a row outside it.
        room = (1 - CONSTANT_FEATURE**2) ** 0.5 * (1 - 1e-12)
        for start in range(0, len(out), _BLOCK_ROWS):
            block = out[start : start + _BLOCK_ROWS]
            block[:] = room * project(block.clip(-_BALL_LIMIT, _BALL_LIMIT) / self.radius, 1.0)
        out[:, -1] = CONSTANT_FEATURE
        return out


def check_encoded_size(features: Features, ranges: Ranges, keep: Collection[str]) -> None:
    """Refuse ``features`` if an encoder fitted on all of them would pass the limit on values."""
    widest = sum(MAX_CATEGORIES if isinstance(column, Labels) else 2 for column in features.columns.values())
    if features.rows * (widest + 1) > MAX_ENCODED_VALUES:
        Encoder(_fit_parts(features, ranges, keep, lambda _: None), 1.0).check_size(features.rows)


def share_inside(target_kind: str) -> float:
    """Classifiers gain margin from rows on the sphere; regressors need the lengths that projection loses."""
    return 0.9 if target_kind == "numeric" else 0.1
