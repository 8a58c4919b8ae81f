"""``measure: tail``: what it refuses, what it stores, and how that reaches a cell's results."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from stabgen.core.bound import Bound
from stabgen.core.experiment import Experiment
from stabgen.core.info import CellInfo
from stabgen.fingerprint import is_known_class
from stabgen.simulation.claims import built_in_claims
from stabgen.simulation.further import Data, Further
from stabgen.simulation.intervals import Interval
from stabgen.simulation.judging import bound_at
from stabgen.simulation.measurements import Measurements
from stabgen.simulation.outcome import Outcome
from stabgen.simulation.tail.chain import Layout
from stabgen.simulation.tail.estimates import quantile, table
from stabgen.simulation.tail.splitting import REPLICATES, Climb, Rung, Splitting, expected_fits
from stabgen.simulation.workers import Workers
from stabgen.validation import ArgumentError

if TYPE_CHECKING:
    import pandas as pd

# Raise it with any change to what is stored, or to its random numbers.
_VERSION = 1
MIN_DELTA = 1e-12
# In all the particles of one climb.
MAX_NUMBERS = 3 * 10**7
_CURVE_POINTS = 16


def _check(plan: Experiment) -> None:
    population, info = plan.population, plan.info
    if plan.is_sampled or not is_known_class(type(population).draw):
        raise ValueError(
            "measure: tail needs exact true risks and rows that it can redraw one at a time, so it takes no "
            f"sampler, and no population with a draw of its own; got {population.name}. Draw many rows from "
            "it once, and make them a FinitePopulation."
        )
    if info.delta < MIN_DELTA:
        raise ArgumentError("delta", info.delta, f"at least {MIN_DELTA:g} with measure: tail")
    if plan.particles * (width := Layout.of(population, plan.learner, plan.n).width) > MAX_NUMBERS:
        hint = f"Together they may hold {MAX_NUMBERS:,}. A smaller n leaves room for more."
        allowed = f"at most {MAX_NUMBERS // width:,} here, where each holds {width:,} numbers"
        raise ArgumentError("particles", plan.particles, allowed, hint)


def _pilot(plan: Experiment) -> Callable[[int], list[Rung]]:
    return lambda _: list(Splitting(plan).pilot())


def _replicates(ladder: list[Rung], plan: Experiment) -> Callable[[int], Climb]:
    return partial(Splitting(plan).replicate, ladder)


def _compute(plan: Experiment, workers: Workers) -> Data:
    (ladder,) = workers.each(plan, _pilot, 1, "tail, pilot")
    climbs = workers.each(plan, partial(_replicates, ladder), REPLICATES, "tail")
    return {
        "table": table(climbs, [rung.level for rung in ladder]),
        "quantile": list(quantile(climbs, plan.info.delta)),
        "largest": max(float(climb.gaps[-1]) for climb in climbs),
    }


def _reported(outcome: Outcome, data: Data, claims: Sequence[Bound]) -> Outcome:
    """The verdicts have come by `with_tail`. Each tail bound gains its ``curve``, for the figure."""
    info, top = outcome.info, data["largest"]
    bounds = {each.name: each for each in (*built_in_claims(info), *claims) if each.statistic == "quantile"}
    checks = [
        {**row, "curve": _curve(bounds[row["claim"]], info)} if row["claim"] in bounds else row
        for row in outcome.checks
    ]
    note = (
        f"Splitting found no gap above {top:.4g}, which is likelier than delta. That is the largest gap, or "
        "else a route to larger ones was missed."
    )
    return replace(outcome, checks=checks).extended({}, note * (data["quantile"][0] == top))


def _curve(bound: Bound, info: CellInfo) -> list[list[float]]:
    """Pairs of a delta and the bound there, or the cell's own pair if the bound does not follow delta."""
    if bound.measured:
        return []

    def at(delta: float) -> float:
        try:
            return bound_at(bound, replace(info, delta=delta))
        except ValueError:  # nobody asked for a verdict at this delta
            return math.inf

    logs = np.linspace(0.7, math.sqrt(math.log(100 / info.delta)), _CURVE_POINTS) ** 2
    deltas = np.exp(-logs).tolist() if "delta" in bound.inputs else []
    return [[delta, at(delta)] for delta in sorted({*deltas, info.delta})]


TAIL = Further(
    check=_check,
    compute=_compute,
    fits=expected_fits,
    depends_on=lambda plan: [_VERSION, plan.info.delta, plan.particles],
    reported=_reported,
)


def with_tail(measured: Measurements, further: Mapping[str, Any]) -> Measurements:
    """The trials together with the quantile from splitting, if there is one."""
    if "tail" not in further:
        return measured
    return replace(measured, deep_quantile=Interval(*further["tail"]["quantile"]))


def tail_frame(further: Mapping[str, Any]) -> "pd.DataFrame":
    import pandas as pd

    columns = further["tail"]["table"] if "tail" in further else None
    return pd.DataFrame(columns, columns=["level", "probability", "probability_se"], dtype=float)
