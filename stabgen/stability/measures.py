"""The measures of stability, and what a simulation stores of them for each dataset."""

import math
from collections.abc import Iterable

import numpy as np

from stabgen.core.measure import Change, Measure, Outputs, difference
from stabgen.validation import Floats

# A change is reported while the solver's error is within this share of it.
RESOLUTION = 0.05


def _largest(change: Change) -> Floats:
    is_possible = change.probabilities > 0
    moved = change.at_points if is_possible.all() else change.at_points[:, is_possible]
    return np.asarray(np.abs([change.at_row, moved.max(axis=1), moved.min(axis=1)]).max(axis=0))


def _prediction_change(change: Change) -> Floats | float:
    before, after = change.before.predictions, change.after.predictions
    if before is None or after is None:
        return math.nan
    moved = difference(before, after)
    return np.asarray(np.abs(moved, out=moved) @ change.probabilities)


def _distance(change: Change) -> Floats | float:
    before, after = change.before.weights, change.after.weights
    if before is None or after is None or before.shape[1] != after.shape[1]:
        return math.nan
    return np.asarray(np.linalg.norm(before - after, axis=1))


LARGEST = Measure("observed_gamma", "largest change", _largest, "max", column="largest_change")
MEASURES = (
    Measure("hypothesis_stability", "hypothesis stability", lambda c: np.abs(c.at_points) @ c.probabilities),
    Measure("pointwise_stability", "pointwise stability", lambda c: np.abs(c.at_row)),
    Measure(
        "l2_stability",
        "L2 stability",
        lambda c: np.square(c.at_points) @ c.probabilities,
        "rms",
        column="squared_change",
    ),
    Measure("error_stability", "error stability", lambda c: np.abs(c.at_points @ c.probabilities)),
    Measure("loo_risk", "leave-one-out error", lambda c: c.left_out, largest=lambda info: info.loss_bound),
    Measure(
        "prediction_change",
        "prediction change",
        _prediction_change,
        largest=lambda info: info.prediction_range,
    ),
    Measure(
        "parameter_distance",
        "parameter distance",
        _distance,
        largest=lambda info: (info.is_proved_here and info.proved_distance) or math.inf,
    ),
    LARGEST,
)
BY_NAME = {measure.name: measure for measure in MEASURES}
# Stored beside the measures: the inputs of bounds.l2_second_moment, and the solvers' error.
_FURTHER = ("loss_variance", "centred_squared_change", "centred_pointwise_squared_change", "change_error")
STABILITY_COLUMNS = (*(measure.column for measure in MEASURES), *_FURTHER)


def stability_columns(
    base: Outputs, probabilities: Floats, changes: Iterable[tuple[Change, Change]]
) -> dict[str, Floats]:
    """`STABILITY_COLUMNS`, from pairs of the change that is measured and the one with the row replaced."""
    columns, count = {name: np.zeros(len(base.losses)) for name in STABILITY_COLUMNS}, 0
    maxima = ["change_error", *(measure.column for measure in MEASURES if measure.pooled == "max")]
    for measured, replaced in changes:
        count += 1
        values = {measure.column: measure.of(measured) for measure in MEASURES} | {
            "centred_squared_change": _variances(replaced.at_points, probabilities),
            "centred_pointwise_squared_change": np.square(
                replaced.at_row - replaced.at_points @ probabilities
            ),
            "change_error": np.maximum(measured.error, replaced.error),
        }
        for name, value in values.items():
            (np.maximum if name in maxima else np.add)(columns[name], value, out=columns[name])
    columns = {name: values if name in maxima else values / count for name, values in columns.items()}
    return columns | {"loss_variance": _variances(base.losses, probabilities)}


def _variances(values: Floats, probabilities: Floats) -> Floats:
    centred = values - (values @ probabilities)[:, None]
    return np.asarray(np.square(centred, out=centred) @ probabilities)
