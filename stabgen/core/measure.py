"""A measure of stability: one number for what the change of one training row does to a model."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import numpy as np

from stabgen.core.info import CellInfo
from stabgen.validation import Floats


class Outputs(NamedTuple):
    """What each model of a batch gives at some points.

    ``losses``, ``predictions`` and a classifier's ``labels`` have the shape (models, points). Predictions are
    labels unless they are floats. ``errors`` bounds what an inexact solver did to any loss. ``unseen_loss``
    is what a new point loses beyond a training point with the same values.
    """

    losses: Floats
    predictions: Any = None
    weights: Floats | None = None
    errors: Floats | float = 0.0
    unseen_loss: Floats | float = 0.0
    labels: Any = None
    extra: Mapping[str, Floats] = {}

    def at(self, points: Any) -> "Outputs":
        arrays = {name: getattr(self, name) for name in ("losses", "predictions", "labels")}
        return self._replace(**{name: each[:, points] for name, each in arrays.items() if each is not None})


def difference(before: Any, after: Any) -> Floats:
    """A number changes by its difference, and a label by 1."""
    return np.asarray(before - after if before.dtype.kind == "f" else before != after, dtype=np.float64)


class Change(NamedTuple):
    """The full model's value less the edited model's, for each of a batch of edits.

    ``at_points`` is (edits, points), where the points have ``probabilities``, and ``at_row`` is at the
    changed row itself, whose loss is ``left_out`` after the edit. ``before`` and ``after`` are at the points.
    """

    at_points: Floats
    at_row: Floats
    left_out: Floats
    probabilities: Floats
    before: Outputs
    after: Outputs

    @property
    def error(self) -> Floats | float:
        """The most that inexact solvers add to any of these changes."""
        return self.before.errors + self.after.errors


@dataclass(frozen=True)
class Measure:
    """One definition gives a sweep's column and its interval, an audit's value, and the label in figures.

    ``of`` gives a number for each edit, or its square if they are ``pooled`` as a root mean square; trials
    store it as ``column``. ``largest`` is the end of its range, where that is not the largest change of loss.
    """

    name: str
    title: str
    of: Callable[[Change], Floats | float]
    pooled: Literal["mean", "rms", "max"] = "mean"
    largest: Callable[[CellInfo], float] | None = None
    column: str = ""

    def __post_init__(self) -> None:
        object.__setattr__(self, "column", self.column or self.name)

    @property
    def is_mean_change(self) -> bool:
        """Whether it averages changes of the loss, which a proved gamma limits and a solver's error blurs."""
        return self.largest is None and self.pooled != "max"
