"""Validating every cell of a config, before any work."""

import warnings
from collections.abc import Hashable
from concurrent.futures.process import BrokenProcessPool
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, Self

from stabgen.core.experiment import Experiment
from stabgen.data.populations import FinitePopulation
from stabgen.data.sampled import SampledPopulation
from stabgen.fingerprint import digest, fingerprint
from stabgen.importing import importing_from
from stabgen.opened_files import recording
from stabgen.parallel import UnsendableError, results_of
from stabgen.simulation.conjectures import Counterexamples
from stabgen.simulation.further import further
from stabgen.simulation.outcome import JUDGE_VERSION
from stabgen.simulation.plan import checked_numbers, plan_cell
from stabgen.simulation.registry import COMMON, population_at
from stabgen.simulation.settings import SETTINGS, Settings
from stabgen.sweep import keys
from stabgen.sweep.axes import CellConfig, dotted, expand
from stabgen.sweep.config import Config, within_study
from stabgen.sweep.population_cache import PopulationCache
from stabgen.sweep.values import token

# These have a column of their own in every checks.csv.
_ALWAYS_SHOWN = {*SETTINGS, "population.name", "learner.name", "learner.label"}
_ALWAYS_SHOWN -= {"seed", "bounds", "quantities", "measure", "left_out", "particles"}


@dataclass(frozen=True)
class PlannedCell:
    """A valid cell. Its ``plan`` lacks the population, which `Sweep.plan` adds.

    ``key`` names its trials, and ``outcome`` its checks, which also depend on delta and on the constants'
    source. Cells that share ``fits`` have the same risks, and differ only in how they pick among them.
    ``opened`` has the files that a user's code read while the cell was planned, and ``death`` says that
    a trial fit killed its process.
    """

    index: int
    point: CellConfig
    population_settings: Any
    plan: Experiment
    identity: dict[str, Any]
    needs_refits: bool
    series: str
    key: str
    outcome: str
    fits: str
    datasets: int
    population: str
    data_hash: str
    opened: set[str]
    death: BrokenProcessPool | None

    @property
    def label(self) -> str:
        return f"{self.point.study} ({self.point.label})" if self.point.label else self.point.study


class Sweep:
    """The validated cells of a config. Use it in a ``with`` block, which releases the populations."""

    def __init__(self, config: Config, suspects_learner: bool = False) -> None:
        self.config, self._suspects_learner = config, suspects_learner
        self._populations = PopulationCache(config.folder)
        self._counterexamples = Counterexamples()
        self._twins: dict[str, dict[Hashable, int]] = {}
        try:
            with importing_from(config.code_folder):
                points = expand(config.document["studies"])
                populations = list(map(_population_of, points))
                order = _work_order([settings for settings, _ in populations])
                self.in_work_order = [self._planned(at, points[at], *populations[at]) for at in order]
        except BaseException:
            self._populations.close()
            raise
        self.cells = sorted(self.in_work_order, key=lambda cell: cell.index)
        swept = dict.fromkeys(path for point in points for path in point.swept)
        self._columns = {dotted(path): path for path in swept if dotted(path) not in _ALWAYS_SHOWN}
        # A column of numbers would show a parameter's 1 and 1.0 alike.
        typed = {name: [point.value(path) for point in points] for name, path in self._columns.items()}
        self._as_text = [
            name
            for name, each in typed.items()
            if ".params." in name and len(set(each)) < len(set(map(token, each)))
        ]

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._populations.close()

    def plan(self, cell: PlannedCell) -> Experiment:
        """The cell's plan, which is cheapest to get in work order."""
        return replace(cell.plan, population=self._populations.population(cell.population_settings))

    def swept_values(self, cell: PlannedCell) -> dict[str, Any]:
        """The cell's entries in the last columns of ``checks.csv``."""
        values = {name: cell.point.value(path) for name, path in self._columns.items()}
        return values | {name: str(values[name]) for name in self._as_text if values[name] is not None}

    def _planned(self, index: int, point: CellConfig, at_n: Any, linked: dict[str, float]) -> PlannedCell:
        with within_study(point.study, point.label):
            population = self._populations.population(at_n)
            settings, death = {**point.settings, "population": population}, None
            is_suspect = self._suspects_learner and Settings(**settings).measures
            if is_suspect and (death := self._death_by(settings)):
                settings["measure"] = None
            with recording() as opened:
                plan = plan_cell(**settings)
            claims = self._counterexamples.marked(plan.claims, plan.info)
            plan = replace(plan, info=replace(plan.info, linked=linked), claims=claims)
            identity = keys.identity_of(plan, {**point.settings, "population": at_n})
        if plan.has_user_code:  # objects that look the same may still differ
            twins = self._twins.setdefault(digest([identity["made_from"], identity["population"]]), {})
            if isinstance(given := point.settings["learner"], dict):
                given = {key: given[key] for key in given if key not in COMMON}
            if twin := twins.setdefault(token([given, at_n]), len(twins)):
                identity["twin"] = twin
        key, series = digest(identity)[:24], keys.series_of(identity)
        judged_by = keys.rounded(asdict(plan.info)), plan.info.delta, fingerprint(plan.claims)
        asked = {name: further(name).depends_on(plan) for name in plan.further}
        return PlannedCell(
            index=index,
            point=point,
            population_settings=at_n,
            plan=replace(plan, population=None),  # type: ignore[arg-type]
            identity=identity,
            needs_refits=keys.needs_refits(plan),
            series=series,
            key=key,
            outcome=digest([key, *judged_by, *keys.rounded(asked).items(), JUDGE_VERSION])[:24],
            fits=f"{series}-{plan.datasets}",
            datasets=plan.datasets,
            population=population.name,
            data_hash=population.data_hash,
            opened=opened if plan.has_user_code else set(),
            death=death,
        )

    def _death_by(self, settings: dict[str, Any]) -> BrokenProcessPool | None:
        """Planning a measure takes trial fits, so try it in another process first."""
        try:
            with suppress(UnsendableError), warnings.catch_warnings(action="ignore"):  # they come again here
                planning = partial(_try_planning, settings)
                list(results_of(planning, [self.config.code_folder], backend="isolated"))
        except BrokenProcessPool as error:
            return error
        return None


def _try_planning(settings: dict[str, Any], folder: Path) -> None:
    with importing_from(folder), suppress(Exception, SystemExit):
        plan_cell(**settings)


def _population_of(point: CellConfig) -> tuple[Any, dict[str, float]]:
    """As `population_at`. A bad number is refused here, before any data load."""
    with within_study(point.study):
        n = checked_numbers(Settings(**point.settings))[0]
        return population_at(point.settings["population"], n)


def _work_order(populations: list[Any]) -> list[int]:
    """The cells, with those of one population together."""
    groups: dict[Hashable, list[int]] = {}
    for index, population in enumerate(populations):
        groups.setdefault(token(population), []).append(index)
        if isinstance(population, FinitePopulation | SampledPopulation):
            population.forget()
    return [index for group in groups.values() for index in group]
