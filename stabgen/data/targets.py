"""A target column as the numbers that learners take, and their predictions as the user's own values."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from stabgen.data.tables import Table
from stabgen.errors import option
from stabgen.rows import label_array
from stabgen.text import listed, shown
from stabgen.validation import ArgumentError, Floats, Integers, one_of, suggestion

TASKS = ("classification", "regression")
MAX_CLASSES = 100
_FEW_VALUES = 10
# A word that fills more of a target than this could be a class.
_CLASS_SHARE = 0.1


@dataclass(frozen=True)
class ClassTarget:
    """Two classes as -1 and +1, or more as 0, 1, 2, ... A label that is not listed counts as the first.

    ``keys`` are what cells are matched by, and ``labels`` what predictions are given as.
    """

    name: str
    keys: tuple[str | None, ...]
    labels: tuple[Any, ...]

    @property
    def kind(self) -> str:
        return "binary" if len(self.keys) == 2 else "multi-class"

    def encode(self, table: Table) -> Integers:
        column = table.labels(self.name)
        known = {key: code for code, key in enumerate(self.keys)}
        codes = np.array([*(known.get(key, 0) for key in column.keys), 0], dtype=np.int64)[column.codes]
        return 2 * codes - 1 if self.kind == "binary" else codes

    def codes_of(self, answers: NDArray[Any], *, key: Callable[[Any], str]) -> Integers:
        """The codes of a model's own labels. An unlisted one is refused, unless it is among the rest."""
        by_label = {label: code for code, label in enumerate(self.labels)}
        by_key = {key: code for code, key in enumerate(self.keys)}
        by_text = {str(label): code for label, code in by_label.items()}

        def code_of(answer: Any) -> int:
            code = by_label.get(answer, by_text.get(answer, by_key.get(key(answer), by_key.get(None))))
            if code is None:
                raise ValueError(f"The answer {shown(answer)} is none of the labels {listed(self.labels)}.")
            return code

        places, distinct = pd.factorize(answers, use_na_sentinel=False)
        codes = np.array([code_of(answer) for answer in distinct], dtype=np.int64)[places]
        return 2 * codes - 1 if self.kind == "binary" else codes

    def for_estimator(self, table: Table) -> NDArray[Any]:
        """The labels as a user's classifier gets them. A file's true and false are flags, as in pandas."""
        labels = label_array(self.labels)
        if labels.dtype.kind == "U" and not (table.has_types or table.is_declared_text(self.name)):
            words = np.char.lower(labels)
            return words == "true" if sorted(words) == ["false", "true"] else labels
        # scikit-learn would take fractions for a regression target.
        return labels.astype(str) if labels.dtype.kind == "f" and (labels % 1).any() else labels

    def decode(self, predictions: NDArray[Any]) -> NDArray[Any]:
        codes = predictions > 0 if self.kind == "binary" else predictions
        return pd.Series(self.labels).to_numpy()[codes.astype(np.int64)]

    def __str__(self) -> str:
        if self.kind == "binary":
            return f"{shown(self.name)}, {shown(self.labels[1])} against {shown(self.labels[0])}"
        return f"{shown(self.name)}, with the {len(self.labels)} classes {listed(self.labels, 6)}"


@dataclass(frozen=True)
class NumericTarget:
    """A number clipped to [low, high] and mapped onto [-1, 1]. A missing one counts as the middle.

    Unless the range ``is_stated``, it is only a scale, and numbers beyond it stay as they are.
    """

    name: str
    low: float
    high: float
    is_stated: bool = True
    kind = "numeric"

    @classmethod
    def spanning(cls, name: str, values: Floats) -> "NumericTarget":
        """With the range of ``values``."""
        present = values[~np.isnan(values)]
        low, high = (float(present.min()), float(present.max())) if len(present) else (0.0, 0.0)
        if not 1e-300 < high - low < np.inf:
            raise ValueError(
                f"The target {shown(name)} runs from {low:g} to {high:g} in the rows that set its range, "
                f"which leaves none to work with. Give one with {option('ranges')}."
            )
        return cls(name, low, high)

    @property
    def width(self) -> float:
        return self.high - self.low

    def encode(self, table: Table) -> Floats:
        return self.scaled(table.numbers(self.name))

    def clipped(self, values: NDArray[Any]) -> Floats:
        """Numbers within the range, and still in the target's units."""
        numbers = np.nan_to_num(values.astype(np.float64), nan=self.low + self.width / 2)
        return np.asarray(numbers.clip(self.low, self.high) if self.is_stated else numbers)

    def scaled(self, values: NDArray[Any]) -> Floats:
        with np.errstate(over="ignore"):
            codes = 2 * ((self.clipped(values) - self.low) / self.width) - 1
        return codes.clip(-1, 1) if self.is_stated else codes.clip(-1e100, 1e100)

    def decode(self, predictions: Floats) -> Floats:
        values: Floats = self.low + (predictions.clip(-1, 1) + 1) / 2 * self.width
        return np.minimum(values, self.high)

    def __str__(self) -> str:
        return f"{shown(self.name)}, a number from {self.low:.10g} to {self.high:.10g}"


Target = ClassTarget | NumericTarget


def rows_with_target(table: Table, name: str) -> Table:
    """``table`` without its rows that have no target, which a notice counts."""
    table = table.without_repeated_headers(name)
    is_missing = table.is_missing(name)
    if is_missing.all():
        raise ValueError(
            f"The target {shown(name)} has no value in any row. "
            f"Check {option('target')} and {option('missing')}."
        )
    if not is_missing.any():
        return table
    counts = table.take(is_missing).text([name])[name].value_counts()
    _refuse_possible_class(table, name, counts.drop("", errors="ignore"))
    spellings = listed(counts.index)
    table.note(
        f"Left out {is_missing.sum():,} row(s) whose target is missing "
        f"({spellings}; override: {option('missing')}). "
        f"The first is {table.place(int(is_missing.argmax()), name)}."
    )
    return table.take(~is_missing)


def _refuse_possible_class(table: Table, name: str, counts: "pd.Series[int]") -> None:
    """A bound says nothing of the rows that were left out, so no word is dropped that could be a value."""
    if table.options.missing is not None or counts.empty:
        return
    common = counts.index[(counts > 1) & (counts > _CLASS_SHARE * len(table))].tolist()
    if table.is_numeric(name):
        common = list(filter(table.template.is_label, common))
    for word in [*table.doubtful_words(name), *common]:
        if word in counts:
            raise ValueError(
                f"The target {shown(name)} is {shown(word)} in {counts[word]:,} of {len(table):,} rows, "
                f"which could be a value or mean none. To leave them out, name it in {option('missing')}. "
                "To keep it as a class, give that option only the other words for no value, or an empty one."
            )


def target_of(
    known: Table,
    name: str,
    ends: tuple[float, float] | None,
    *,
    task: str | None,
    positive: Any,
    is_complete: bool = True,
) -> Target:
    """Classes or a number, by the ``known`` rows. A number without stated ``ends`` spans those rows."""
    if not is_regression(known, name, task=task, positive=positive, has_range=ends is not None):
        return class_target(known, name, positive, is_complete=is_complete)
    return NumericTarget(name, *ends) if ends else NumericTarget.spanning(name, known.numbers(name))


def is_regression(known: Table, name: str, *, task: str | None, positive: Any, has_range: bool) -> bool:
    """Whether the target is a number to predict: as ``task`` says, or else if it has more than two values."""
    if task is not None:
        one_of("task", task, TASKS)
    if positive is not None and (task == "regression" or has_range):
        raise ArgumentError("positive", positive, "left out when the target is a number or has a range")
    if task == "classification" and has_range:
        raise ArgumentError("ranges", name, "for numeric columns, not for a target of classes")
    if task is not None or has_range or positive is not None:
        return has_range or task == "regression"
    if not known.is_numeric(name):
        return False
    values = known.numbers(name)
    distinct = len(np.unique(values[~np.isnan(values)]))
    if 2 < distinct <= _FEW_VALUES:
        known.note(
            f"The target {shown(name)} has only {distinct} values, and is taken as a number. "
            f"If they are classes, pass {option('task', 'classification')}."
        )
    return distinct > 2


def class_target(known: Table, name: str, positive: Any, *, is_complete: bool) -> ClassTarget:
    """The classes in ``known``, or ``positive`` against the rest. ``is_complete``: it has every label."""
    column = known.labels(name)
    labels = dict(sorted(zip(column.keys, column.values, strict=True), key=lambda pair: _rank(pair[0])))
    if positive is not None:
        key = known.key(positive)
        if key not in labels and is_complete:
            allowed = f"a label of {shown(name)} ({listed(list(labels.values()))})"
            raise ArgumentError(
                "positive", positive, allowed, suggestion(positive, map(str, labels.values()))
            )
        if key not in labels and labels:
            known.note(f"No public row has the label {shown(positive)}. Check its spelling.")
        label = labels.pop(key, positive)
        if labels or not is_complete:
            rest = next(iter(labels.values())) if len(labels) == 1 and is_complete else f"not {label}"
            return ClassTarget(name, (None, key), (rest, label))
        labels = {key: label}
    if len(labels) < 2:
        where = "" if is_complete else "public "
        advice = (
            f"Check {option('target')} and {option('missing')}"
            if is_complete
            else f"Pass {option('positive')}"
        )
        raise ValueError(
            f"The target {shown(name)} needs two labels or more; its {where}rows have only "
            f"{listed(list(labels.values())) or 'missing values'}. {advice}."
        )
    if len(labels) > MAX_CLASSES:
        raise ValueError(
            f"The target {shown(name)} has {len(labels):,} labels, and the limit is {MAX_CLASSES}. "
            f"Check {option('target')}, or set one class against the rest with {option('positive')}."
        )
    return ClassTarget(name, tuple(labels), tuple(labels.values()))


def _rank(key: str) -> tuple[float, str]:
    """Whole numbers by value, then text: an order that does not depend on the order of the rows."""
    return (float(key) if key.removeprefix("-").isdecimal() else np.inf, key)
