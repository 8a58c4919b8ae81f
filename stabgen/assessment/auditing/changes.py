"""The changes that an audit measures, gathered a block of rows at a time in bounded memory."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from stabgen.core.measure import Change, Measure
from stabgen.stability.measures import LARGEST, MEASURES
from stabgen.validation import Floats

MAX_CHANGES = 25_000_000


@dataclass(frozen=True, eq=False)
class Changes:
    """A value for each audited row. ``largest`` is over the probes and the row itself.

    ``flips`` is the share of the probes whose label changes. ``source`` holds the rest, or finds it.
    """

    largest: Floats
    left_out: Floats
    flips: Floats | None
    solver_error: float
    source: tuple[dict[str, Floats], Floats | None] | Callable[[], "Changes"]

    @cached_property
    def _details(self) -> tuple[dict[str, Floats], Floats | None]:
        return self.source()._details if callable(self.source) else self.source

    @property
    def matrix(self) -> Floats | None:
        """The changes at the probes, if they are within `MAX_CHANGES`."""
        return self._details[1]

    def pooled(self, measure: Measure) -> float:
        values = self._details[0][measure.name]
        total = float(values.max() if measure.pooled == "max" else values.mean())
        return math.sqrt(total) if measure.pooled == "rms" else total


def gathered(
    changes: Iterable[Change], rows: int, probes: int, *, later: Callable[[], Changes] | None = None
) -> Changes:
    """Join the blocks. With ``later``, all but the largest change at the probes is left for it to find."""
    measures = [LARGEST] if later else MEASURES
    values, (left_out, flips) = {each.name: np.empty(rows) for each in measures}, np.full((2, rows), np.nan)
    matrix = np.empty((rows, probes)) if later is None and rows * probes <= MAX_CHANGES else None
    done, error = 0, 0.0
    for change in changes:
        part = slice(done, done := done + len(change.at_row))
        left_out[part], error = change.left_out, max(error, float(np.max(change.error)))
        for measure in measures:
            values[measure.name][part] = measure.of(change)
        if change.before.labels is not None:
            flips[part] = (change.before.labels != change.after.labels).mean(axis=1)
        if matrix is not None:
            matrix[part] = change.at_points
    if matrix is not None:
        matrix.flags.writeable = False
    known_flips = None if np.isnan(flips).any() else flips
    return Changes(values[LARGEST.name], left_out, known_flips, error, later or (values, matrix))
