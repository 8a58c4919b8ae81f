"""A bound b(S) that depends on the data. It claims that at most delta of all datasets exceed their b(S)."""

import inspect
import math
from collections.abc import Collection

import numpy as np

from stabgen.core.bound import Bound
from stabgen.simulation.intervals import Interval, share_interval
from stabgen.simulation.measurements import Measurements
from stabgen.simulation.summary import INTERNAL, is_in_use
from stabgen.validation import ArgumentError, Floats, suggestion

FAILURE_RATE = "failure_rate"
OF_EACH_DATASET = ("quantile", "absolute_quantile", "loo_quantile")
_REMEDY = "Give its function in quantities. Only simulate and run give a bound the learner's settings"


def inputs_among(columns: Collection[str]) -> list[str]:
    """What such a bound may take, where the trials have these further columns."""
    return ["empirical_risk", *(name for name in columns if name not in INTERNAL or name == "loo_risk")]


def _defaults(bound: Bound) -> list[str]:
    """The parameters of a user's function that it is not given, and that no `functools.partial` has fixed."""
    given = (*bound.inputs, *getattr(bound.function, "keywords", ()))
    return (
        []
        if bound.built_in
        else [key for key in inspect.signature(bound.function).parameters if key not in given]
    )


def check_inputs(bound: Bound, columns: Collection[str]) -> None:
    """Refuse a bound that would miss a column or ask for one in vain, or whose own would replace one."""
    known = inputs_among(columns)
    if ignored := [name for name in _defaults(bound) if name in known]:
        raise ValueError(
            f"The bound {bound.name} has a default for {ignored[0]}, which each dataset has a value of. Drop "
            "the default to get that value, or fix one with functools.partial."
        )
    if not bound.depends_on_data:
        return
    if missing := [name for name in bound.measured if name not in known]:
        remedy = "Set measure to stability" if missing[0] == "loo_risk" else _REMEDY
        raise ValueError(
            f"The bound {bound.name} asks for {missing[0]}, which nobody gave: each dataset has only "
            f"{', '.join(known)}. {suggestion(missing[0], known) or f'{remedy}.'}"
        )
    if bound.name in columns or is_in_use(bound.name, columns):
        hint = "The mean of a bound that depends on the data gets a column under its name."
        raise ArgumentError("The name of a bound", bound.name, "one that is not in use", hint)


def limits_of(bound: Bound, measured: Measurements, point: dict[str, float], shift: float = 0.0) -> Floats:
    """b(S) for each dataset, flat, were its empirical risk larger by ``shift``."""
    risks = (measured.empirical_risk + shift).clip(0, measured.info.loss_bound)
    columns = {**measured.quantities, "empirical_risk": risks}

    def part(trials: slice) -> Floats:
        return bound.at_datasets({name: columns[name][trials].ravel() for name in bound.measured}, **point)

    return np.concatenate(list(measured.parts(part)))


def mean_limit(limits: Floats, measured: Measurements) -> Interval:
    if np.abs(limits).max() <= 1e100:
        return measured.mean_of(limits.reshape(measured.true_risk.shape), -math.inf, math.inf)
    with np.errstate(all="ignore"):
        return Interval(float(limits.mean()), -math.inf, math.inf)


def exceeding(name: str, measured: Measurements) -> tuple[Floats, Floats]:
    """What one of `OF_EACH_DATASET` is the quantile of, and the most that it could be, for each dataset."""
    base = measured.quantities["loo_risk"] if name == "loo_quantile" else measured.empirical_risk
    values, largest = (measured.true_risk - base).ravel(), (measured.info.loss_bound - base).ravel()
    if name == "absolute_quantile":
        return np.abs(values), np.maximum(largest, base.ravel())
    return values, largest


def failure_rate(
    values: Floats, limits: Floats, lowest: Floats, highest: Floats, measured: Measurements
) -> Interval:
    """The share of ``values`` above their ``limits``, which numerical errors leave between two ends.

    A dataset counts towards the lower end if it must have failed, and towards the upper one if it might have.
    """
    unlucky, error = measured.test_allowance

    def share(fails: np.ndarray) -> Interval:
        return share_interval(int(fails.sum()), len(values))

    must, might = share(values - error > highest), share(values + error > lowest)
    return share(values > limits)._replace(low=must.low - unlucky, high=might.high + unlucky).clipped(0, 1)
