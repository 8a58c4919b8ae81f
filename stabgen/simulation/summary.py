"""A cell's row of `Run.cells`: its settings, and the mean of each quantity with its interval."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from stabgen import bounds
from stabgen.bounds.metadata import STATISTICS
from stabgen.core.bound import SETTINGS
from stabgen.core.info import CellInfo
from stabgen.core.measure import Measure
from stabgen.simulation.intervals import UNDEFINED, Interval, bounded_mean_interval
from stabgen.simulation.measurements import Measurements
from stabgen.stability.measures import MEASURES, RESOLUTION, STABILITY_COLUMNS

LEADING = ("label", "population", "learner", "loss", "n", "trials", "m", "gamma", "gamma_source")
TRAILING = ("loss_bound", "test_size", "change", "note", "covers_removal", "interval_method")
# The columns that go with a quantity's own.
SUFFIXES = ("_low", "_high", "_se")
# How intervals are computed. Runs of formats 1 and 2 stored Student's for most means.
DISTRIBUTION_FREE, STUDENT = "distribution-free", "student"
OUTDATED = (
    "An earlier release stored these verdicts and intervals. They rest on Student's interval, which can miss "
    "a rare event, so a false bound may be said to hold. Run the config again to have them judged soundly."
)
RISKS = ("empirical_risk", "true_risk", "gap", "squared_gap")
STABILITIES = (*(each.name for each in MEASURES if each.pooled != "max"), "loss_variance")
WITHOUT_INTERVAL = ("observed_gamma", "attained_gamma", "l2_bound", "proved_distance")
# Solvers that converge stay below this. One that did not must not make a claim hold.
SOLVED = 1e-3
INTERNAL = (*STABILITY_COLUMNS, "second_true_risk")
_RESERVED_NAMES = (
    *(*LEADING, *TRAILING, *RISKS, *WITHOUT_INTERVAL, "l2_stability"),
    *("gap_quantile" + suffix for suffix in ("", *SUFFIXES)),
    *("study", "dataset", "trial", "candidate", "selected", "epsilon", "delta", "seed", "selector"),
)
_NAMES_IN_USE = (
    *(*STABILITIES, *INTERNAL, *STATISTICS, *SETTINGS, "one_class", "gap_quantile"),
    *("bounds", "measure", "left_out", "quantities", "cell"),
)


def is_taken(name: str, others: Iterable[str]) -> bool:
    """Whether a further quantity called ``name`` would share its column, given the ``others``."""
    stems = (*RISKS, *STABILITIES, *others)
    return name in _RESERVED_NAMES or any(name == stem + suffix for stem in stems for suffix in SUFFIXES)


def is_in_use(name: str, others: Iterable[str]) -> bool:
    """As `is_taken`, for a user's function. Bounds take keywords, and claims statistics, by these names."""
    return is_taken(name, others) or name in _NAMES_IN_USE


@dataclass(frozen=True)
class Summary:
    """The quantities of a cell by name, and a ``note`` on any that could not be measured."""

    quantities: dict[str, Interval]
    note: str = ""
    interval_method: str = DISTRIBUTION_FREE

    def row(self, info: CellInfo) -> dict[str, Any]:
        """The columns of ``cells.csv``, but for the study and the swept keys."""
        row = {name: getattr(info, name) for name in LEADING}
        for name, (estimate, *rest) in self.quantities.items():
            row[name] = estimate
            if name not in WITHOUT_INTERVAL:
                row |= {
                    name + suffix: value
                    for suffix, value in zip(SUFFIXES, rest, strict=True)
                    if name + suffix not in self.quantities
                }
        last = (
            info.loss_bound,
            info.test_size or math.nan,
            info.change or "",
            self.note,
            info.covers_removal,
            self.interval_method,
        )
        return row | info.linked | dict(zip(TRAILING, last, strict=True))


def summarise(measured: Measurements) -> Summary:
    info, bound = measured.info, measured.info.loss_bound
    error = measured.solver_error if measured.solver_error > SOLVED else 0.0
    notes = [f"The solver did not converge, and may have moved a risk by {error:.2g}."] if error else []
    quantities = {
        "empirical_risk": measured.mean_of(measured.empirical_risk, 0, bound)
        .widened(error)
        .clipped(0, bound),
        "true_risk": measured.mean_of(measured.true_risk, 0, bound).widened(error).clipped(0, bound),
        "gap": measured.gap.widened(2 * error).clipped(-bound, bound),
        "squared_gap": measured.second_moment.widened(4 * error).clipped(0, bound**2),
    }
    if measured.deep_quantile is not None:
        quantities["gap_quantile"] = measured.quantile.widened(2 * error).clipped(-bound, bound)
    if info.change is not None:
        stability = _stability(measured)
        quantities |= stability.quantities
        notes.append(stability.note)
        if info.proved_distance is not None:
            quantities["proved_distance"] = Interval(*[info.proved_distance] * 3)
    if count := int(np.sum(measured.quantities.get("one_class", 0))):
        notes.append(
            f"{count:,} of {info.trials * info.m:,} datasets held one class, and got the constant model."
        )
    for name, values in measured.quantities.items():
        if name not in INTERNAL:
            span = (0, 1) if name == "one_class" else (-math.inf, math.inf)
            quantities[name] = measured.mean_of(values, *span)
    return Summary(quantities, " ".join(notes).strip())


def _stability(measured: Measurements) -> Summary:
    info, columns, bound = measured.info, measured.quantities, measured.info.loss_bound
    times = 2 if info.change == "replace" else 1
    largest, error = float(columns["largest_change"].max()), float(columns["change_error"].mean())
    # Only a proof, and never a claim, may narrow the range that the intervals allow for.
    is_proved = info.is_proved_here and not math.isnan(info.gamma_for_change)
    limit = max(times * info.gamma_for_change, largest) if is_proved else bound

    def pooled(measure: Measure) -> Interval:
        most = limit if measure.largest is None else measure.largest(info)
        values = measured.parts(columns[measure.column].__getitem__)
        if measure.pooled == "rms":
            return bounded_mean_interval(values, most**2).sqrt()
        return bounded_mean_interval(values, most)

    quantities = {each.name: pooled(each) for each in MEASURES if each.pooled != "max"}
    if info.test_size is not None:  # the absolute value of a noisy mean is too large on average
        of_error, noise = quantities["error_stability"], quantities["l2_stability"].high / info.test_size**0.5
        quantities["error_stability"] = of_error._replace(low=of_error.low - noise)
    for name in (each.name for each in MEASURES if each.is_mean_change):
        quantities[name] = quantities[name].widened(error).clipped(0, math.inf)
    l2_bound = bounds.l2_second_moment(
        n=info.n,
        variance=measured.loss_variance.estimate,
        loss_stability=math.sqrt(columns["centred_squared_change"].mean()),
        pointwise_stability=math.sqrt(columns["centred_pointwise_squared_change"].mean()),
    )
    quantities |= {
        "loss_variance": measured.loss_variance,
        "observed_gamma": Interval(largest / times, largest / times, max(bound, largest) / times),
        "l2_bound": Interval(float(l2_bound), math.nan, math.nan),
    }
    typical = quantities["hypothesis_stability"].estimate
    # A loss that is flat at almost every row hardly changes, however well the model is solved.
    if error <= RESOLUTION * max(typical, 1e-3 * limit if is_proved else 0):
        return Summary(quantities)
    note = (
        f"Stability is NaN because the solver can only promise each change to within {error:.2g}, and the "
        f"changes are about {typical:.2g}. A smaller n makes them larger."
    )
    kept = ("loo_risk", "loss_variance")
    return Summary({name: value if name in kept else UNDEFINED for name, value in quantities.items()}, note)
