"""Holding each claim's measured interval against its bound."""

import math
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from stabgen.bounds.metadata import STATISTICS
from stabgen.core.bound import SETTINGS, Bound
from stabgen.core.info import CellInfo
from stabgen.simulation import failures
from stabgen.simulation.intervals import Interval, bounded_mean_interval, share_interval
from stabgen.simulation.measurements import Measurements
from stabgen.simulation.summary import RISKS, SOLVED, STABILITIES, Summary, is_in_use
from stabgen.validation import ArgumentError, suggestion

ROUNDING = 1e-12
Check = dict[str, Any]


def verdict(interval: Interval, bound: float, allowance: float, largest: float = 1.0) -> str:
    """``allowance`` is what an inexact solver may explain, and ``largest`` the most the statistic can be."""
    if bound >= largest:
        return "vacuous"
    if interval.low > bound + ROUNDING * max(1, bound) + allowance:
        return "violated"
    doubt = allowance if allowance > SOLVED else 0.0
    return "holds" if interval.high + doubt <= bound else "undecided"


def applies(bound: Bound, info: CellInfo, *, quantities: Sequence[str] | None = None) -> bool:
    """Whether the cell has the constants that a bound needs. A missing setting is an error.

    ``quantities`` names all that the cell has, if that is known yet.
    """
    name = bound.statistic if isinstance(bound.statistic, str) else "gap"
    is_replaced = info.change == "replace" and (bound.measured or name == "loo_quantile")
    if bound.needs_gamma and (not info.has_gamma or (bound.needs_removal and not info.covers_removal)):
        return False
    if bound.needs_removal and is_replaced:
        return False
    takes_means = bound.measured and not bound.depends_on_data
    if info.change is None and (takes_means or name in (*STABILITIES, "observed_gamma", "loo_quantile")):
        raise ArgumentError("measure", None, f"stability for the bound {bound.name}")
    if name == "loo_quantile" and info.left_out < info.n:
        allowed = f"all for the bound {bound.name}, which is about the whole leave-one-out error"
        raise ArgumentError("left_out", info.left_out, allowed)
    if bound.range and isinstance(bound.statistic, str) and is_in_use(name, ()):
        hint = "Its range follows from loss_bound."
        raise ArgumentError(
            f"The range of {bound.name}", bound.range, f"left out for the statistic {name}", hint
        )
    known = [*STATISTICS, *RISKS, *STABILITIES, *(quantities or ())]
    if quantities is not None and name not in known:
        allowed = f"a function, or one of {', '.join(dict.fromkeys(known))}"
        raise ArgumentError(f"The statistic of {bound.name}", name, allowed, suggestion(name, known))
    return info.has_pick or not (name == "maximum" or _is_of_pick(name))


def _is_of_pick(statistic: object) -> bool:
    return isinstance(statistic, str) and statistic in STATISTICS and STATISTICS[statistic].of_pick


def bound_at(bound: Bound, info: CellInfo, **measured: float) -> float:
    """The value of a bound in this cell."""
    return bound.evaluate(**_point(info), **measured)


def _point(info: CellInfo) -> dict[str, Any]:
    point = {name: getattr(info, name) for name in SETTINGS}
    return point | {"gamma": info.gamma if info.covers_removal else None}


def judge(bounds: Iterable[Bound], measured: Measurements, summary: Summary) -> list[Check]:
    """A row for each of the ``bounds`` that applies to the cell."""
    rows = []
    for bound in bounds:
        failures.check_inputs(bound, measured.quantities)
        if applies(bound, measured.info, quantities=list(summary.quantities)):
            rows.append((_check_each_dataset if bound.depends_on_data else _check)(bound, measured, summary))
    return rows


def _check_each_dataset(bound: Bound, measured: Measurements, summary: Summary) -> Check:
    """The rate at which datasets exceed their own bound, against delta."""
    info, name, error = measured.info, bound.statistic, measured.solver_error
    if isinstance(name, str):
        values, largest = failures.exceeding(name, measured)
    else:
        values = _own_values(bound.name, name, measured).astype(np.float64)
        largest = np.full(len(values), _mean_in_range(bound, values)[1])
        if len(values) != measured.true_risk.size:
            raise ValueError(
                f"The statistic of {bound.name} must give a number for each dataset, as its bound does."
            )
    # Ours are about the exact model, whose empirical risk may be on either side of the one that was found.
    shifts = (0.0, -error, error) if bound.built_in and error else (0.0,)
    limits, *others = (failures.limits_of(bound, measured, _point(info), shift) for shift in shifts)
    allowance = _allowance(name, measured)
    lowest = np.min([limits, *others], axis=0) - (allowance if allowance > SOLVED else 0.0)
    highest = np.max([limits, *others], axis=0) + allowance + ROUNDING * np.maximum(1, np.abs(values))
    interval = failures.failure_rate(values, limits, lowest, highest, measured)
    outcome = "vacuous" if (limits >= largest).all() else verdict(interval, info.delta, 0.0)
    # Nothing bounds what a failed solver does to a user's function, or a test sample to a user's statistic.
    if (not bound.built_in and error > SOLVED) or (callable(name) and info.test_size is not None):
        outcome = "undecided"
    mean = failures.mean_limit(limits, measured)
    return _row(bound, interval, info.delta, outcome, failures.FAILURE_RATE, bound.status) | {
        "mean_bound": mean.estimate,
        "mean_bound_se": mean.se,
        "mean_gap": summary.quantities["gap"].estimate,
    }


def _check(bound: Bound, measured: Measurements, summary: Summary) -> Check:
    info, name = measured.info, bound.statistic
    interval, largest = _statistic(bound, measured, summary)
    # A bound at a measured input has an interval of its own, and both of its ends must agree.
    inputs = {key: summary.quantities[key] for key in bound.measured}
    value, *ends = (
        math.nan
        if any(math.isnan(each[end]) for each in inputs.values())
        else bound_at(bound, info, **{key: min(each[end], info.loss_bound) for key, each in inputs.items()})
        for end in (range(3) if inputs else [0])
    )
    allowance = _allowance(name, measured)
    outcome = verdict(interval, value, allowance, largest)
    is_doubtful = outcome != "vacuous" and any(
        verdict(interval, end, allowance, math.inf) != outcome for end in ends
    )
    # Nothing bounds what the test samples' noise, or a solver that failed, does to a user's own statistic.
    if is_doubtful or (callable(name) and (info.test_size is not None or measured.solver_error > SOLVED)):
        outcome = "undecided"
    if math.isnan(interval.estimate):  # on the pick, that is where it needs an infinite exp(epsilon)
        outcome = "vacuous" if _is_of_pick(name) else "undecided"
    # The theorems on the pick are about a private selector, which a user's own is only claimed to be.
    is_claimed = not bound.built_in or (_is_of_pick(name) and not info.is_private)
    source = "claimed" if is_claimed else "measured" if inputs else bound.status
    return _row(bound, interval, value, outcome, name if isinstance(name, str) else "own", source)


def _row(
    bound: Bound, interval: Interval, value: float, outcome: str, statistic: str, source: str | None
) -> Check:
    return {
        "claim": bound.name,
        **interval._asdict(),
        "bound": value,
        "verdict": outcome,
        "statistic": statistic,
        "statement": bound.statement,
        "claim_label": bound.label,
        "bound_source": source,
        **({"counterexample": bound.counterexample} if bound.counterexample else {}),
    }


def _statistic(bound: Bound, measured: Measurements, summary: Summary) -> tuple[Interval, float]:
    """The interval of the bound's statistic, and the value from which a bound on it says nothing."""
    name = bound.statistic
    if not isinstance(name, str):
        return _mean_in_range(bound, _own_values(bound.name, name, measured))
    if bound.range:
        return _mean_in_range(bound, measured.quantities[name].ravel())
    if name not in summary.quantities:
        return getattr(measured, name), measured.info.loss_bound ** STATISTICS[name].power
    interval = summary.quantities[name]
    return interval, interval.high if name == "observed_gamma" else math.inf


def _mean_in_range(bound: Bound, values: NDArray[Any]) -> tuple[Interval, float]:
    least, largest = bound.range or (-math.inf, math.inf)
    if not np.isfinite(values).all():
        raise ValueError(f"The statistic of {bound.name} must give finite numbers; got NaN or infinity.")
    for value in (float(values.min()), float(values.max())):
        if max(least - value, value - largest) > ROUNDING * max(1.0, abs(value)):
            raise ValueError(
                f"The statistic of {bound.name} must stay in its range, from {least:g} to {largest:g}; got "
                f"{value!r}. Give a range that holds for every dataset that can be drawn."
            )
    if values.dtype == bool:
        return share_interval(int(values.sum()), len(values)), 1.0
    return bounded_mean_interval([values], largest, least), largest


def _allowance(statistic: object, measured: Measurements) -> float:
    """How far an inexact solver may have moved a statistic, and rounding where losses are larger than 1."""
    info = measured.info
    rounding = 0.0 if info.loss_bound <= 1 else ROUNDING * float(measured.true_risk.max())
    if statistic == "observed_gamma":  # half of the change where a row is replaced, and so half of its error
        return rounding + float(measured.quantities["change_error"].max()) / (1 + (info.change == "replace"))
    if statistic == "risk_excess":
        return rounding + measured.solver_error * (1 + measured.exp_epsilon)
    known = STATISTICS.get(statistic) if isinstance(statistic, str) else None
    return rounding + measured.solver_error * (known.error_factor if known else 4)


def _own_values(name: str, statistic: Any, measured: Measurements) -> NDArray[Any]:
    shape = measured.true_risk.shape
    try:
        values = np.asarray(statistic(_copy_of(measured)))
        values = values if values.dtype == bool else values.astype(np.float64)
    except Exception as error:
        raise ValueError(f"The statistic of {name} raised {type(error).__name__}: {error}") from error
    if values.shape not in (shape, shape[:1], (math.prod(shape),)):
        raise ValueError(
            f"The statistic of {name} must give a number for each dataset or each trial, in the shape "
            f"{shape} or {shape[:1]}; got shape {values.shape}."
        )
    return values.ravel()


def _copy_of(measured: Measurements) -> Measurements:
    """A user's function may sort or overwrite what it is given."""
    risks = (measured.empirical_risk.copy(), measured.true_risk.copy())
    selected = None if measured.selected is None else measured.selected.copy()
    quantities = {name: values.copy() for name, values in measured.quantities.items()}
    return Measurements(measured.info, *risks, selected, measured.solver_error, quantities)
