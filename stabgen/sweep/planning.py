"""Validating every cell of a config, before any work."""

from collections.abc import Hashable
from dataclasses import asdict, dataclass, fields
from typing import Any, Self

from stabgen.data.populations import FinitePopulation
from stabgen.data.sampled import SampledPopulation
from stabgen.fingerprint import digest, fingerprint
from stabgen.importing import importing_from
from stabgen.simulation.outcome import JUDGE_VERSION
from stabgen.simulation.plan import Plan, checked_numbers, plan_cell
from stabgen.simulation.registry import COMMON, PARTS
from stabgen.simulation.settings import SETTINGS, Settings
from stabgen.sweep.axes import CellConfig, dotted, expand
from stabgen.sweep.config import Config, within_study
from stabgen.sweep.population_cache import PopulationCache
from stabgen.sweep.values import token

# These have a column of their own in every checks.csv.
_ALWAYS_SHOWN = {*SETTINGS, "population.name", "learner.name", "learner.label"} - {
    "seed",
    "bounds",
    "measure",
    "left_out",
}
_DECIDE_NO_FIT = ("gamma", "epsilon", "selector", "trials", "m")


def series_of(identity: dict[str, Any]) -> str:
    """The same for cells whose first datasets, as far as both go, get the same fits."""
    return digest({name: value for name, value in identity.items() if name not in _DECIDE_NO_FIT})


@dataclass(frozen=True)
class PlannedCell:
    """A valid cell, without its population's data.

    ``key`` names its trials, and ``outcome`` its checks, which also depend on delta and on the constants'
    source. Cells that share ``fits`` have the same risks, and differ only in how they pick among them.
    With ``needs_refits``, stored trials are compared with new fits before they are reused.
    """

    index: int
    point: CellConfig
    plan_fields: dict[str, Any]
    identity: dict[str, Any]
    needs_refits: bool
    series: str
    key: str
    outcome: str
    fits: str
    datasets: int
    population: str
    data_hash: str

    @property
    def label(self) -> str:
        return f"{self.point.study} ({self.point.label})" if self.point.label else self.point.study


class Sweep:
    """The validated cells of a config. Use it in a ``with`` block, which releases the populations."""

    def __init__(self, config: Config) -> None:
        self.config = config
        self._populations = PopulationCache(config.folder)
        self._twins: dict[str, dict[Hashable, int]] = {}
        try:
            with importing_from(config.code_folder):
                points = expand(config.document["studies"])
                self.in_work_order = [self._planned(at, points[at]) for at in _work_order(points)]
        except BaseException:
            self._populations.close()
            raise
        self.cells = sorted(self.in_work_order, key=lambda cell: cell.index)
        swept = dict.fromkeys(path for point in points for path in point.swept)
        self._columns = {dotted(path): path for path in swept if dotted(path) not in _ALWAYS_SHOWN}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._populations.close()

    def plan(self, cell: PlannedCell) -> Plan:
        """The cell's plan, which is cheapest to get in work order."""
        return Plan(
            population=self._populations.population(cell.point.settings["population"]), **cell.plan_fields
        )

    def swept_values(self, cell: PlannedCell) -> dict[str, Any]:
        """The cell's entries in the last columns of ``checks.csv``."""
        return {name: cell.point.value(path) for name, path in self._columns.items()}

    def _planned(self, index: int, point: CellConfig) -> PlannedCell:
        with within_study(point.study, point.label):
            population = self._populations.population(point.settings["population"])
            plan = plan_cell(**{**point.settings, "population": population})
        identity = {**plan.identity, **self._origin(point, plan)}
        key = digest(identity)[:24]
        return PlannedCell(
            index=index,
            point=point,
            plan_fields={f.name: getattr(plan, f.name) for f in fields(plan) if f.name != "population"},
            identity=identity,
            needs_refits=plan.has_user_code or plan.learner.holds_estimator,
            series=series_of(identity),
            key=key,
            outcome=digest([key, asdict(plan.info), fingerprint(plan.claims), JUDGE_VERSION])[:24],
            fits=digest([series_of(identity), plan.datasets])[:24],
            datasets=plan.datasets,
            population=population.name,
            data_hash=population.data_hash,
        )

    def _origin(self, point: CellConfig, plan: Plan) -> dict[str, Any]:
        """What a user's objects were made from, and which one it is of several that look the same."""
        if not plan.has_user_code:
            return {}
        given = {kind: point.settings[kind] for kind in PARTS}
        if isinstance(learner := given["learner"], dict):
            given["learner"] = {key: learner[key] for key in sorted(learner) if key not in COMMON}
        if isinstance(population := given["population"], dict):
            # Its data are in the key already, wherever their file lies.
            given["population"] = {key: population[key] for key in sorted(population) if key != "path"}
        made_from = fingerprint(given)
        twins = self._twins.setdefault(made_from, {})
        return {"made_from": made_from, "twin": twins.setdefault(token(given), len(twins))}


def _work_order(points: list[CellConfig]) -> list[int]:
    """The cells, with those of one population together. A bad number is refused before any data load."""
    groups: dict[Hashable, list[int]] = {}
    for index, point in enumerate(points):
        with within_study(point.study):
            checked_numbers(Settings(**point.settings))
        population = point.settings["population"]
        groups.setdefault(token(population), []).append(index)
        if isinstance(population, FinitePopulation | SampledPopulation):
            population.forget()
    return [index for group in groups.values() for index in group]
