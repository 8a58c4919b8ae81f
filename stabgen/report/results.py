"""What a report is made from: the finished cells of a run, and of each of its studies."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import pandas as pd

from stabgen.report.checks import annotated
from stabgen.report.grid import CellGrid
from stabgen.simulation.claims import BUILT_IN
from stabgen.simulation.outcome import Outcome
from stabgen.validation import Floats

_FACTS = ("test_size", "change")


@dataclass(frozen=True)
class Study:
    """One study's rows of `Run.cells`, and the ``grid`` of its checks if it has any."""

    name: str
    description: str | None
    cells: pd.DataFrame
    grid: CellGrid | None


@dataclass(frozen=True, kw_only=True)
class RunResults:
    """The stored results of a run, finished or not.

    Attributes
    ----------
    name, config, cells, outcomes, unfinished, failures
        As in `Run`.
    table : DataFrame
        The checks, which may be none, with the column ``cell`` for the index in ``cells``.
    gaps : callable
        Loads one cell's true minus empirical risks, as a flat array.
    versions : dict
        The version of each package that the run used.
    """

    name: str
    config: dict[str, Any]
    cells: pd.DataFrame
    outcomes: Sequence[Outcome]
    table: pd.DataFrame
    gaps: Callable[[int], Floats]
    versions: dict[str, str] = field(default_factory=dict)
    unfinished: int = 0
    failures: tuple[str, ...] = ()

    @cached_property
    def checks(self) -> pd.DataFrame:
        """The ``table``, with each row's wording and the facts of its cell that checks.csv lacks."""
        infos = [self.outcomes[cell].info for cell in self.table["cell"]]
        facts = {name: [getattr(info, name) for info in infos] for name in _FACTS}
        return annotated(self.table.assign(**facts))

    @cached_property
    def studies(self) -> list[Study]:
        descriptions = {str(study.get("name")): study.get("description") for study in self._configs}
        found = []
        for name, cells in self.cells.groupby("study", sort=False, dropna=False):
            checks, text = self.checks[self.checks["cell"].isin(cells.index)], descriptions.get(str(name))
            text = None if text == self.config.get("description") else text
            found.append(Study(str(name), text, cells, CellGrid(checks) if len(checks) else None))
        return found

    @cached_property
    def is_about_paper(self) -> bool:
        """Whether the config names one of the paper's claims in ``bounds``, or sweeps the paper's pick."""
        if not (self.checks["number"] != "").any():
            return False
        given = [study.get("bounds") for study in self._configs]
        named = {str(name) for each in given for name in (each if isinstance(each, list) else [each])}
        is_named = any(claim.number for name, claim in BUILT_IN.items() if name in named)
        picks = [study.get(key) for study in self._configs for key in ("epsilon", "m")]
        return is_named or any(isinstance(each, list) and len(each) > 1 for each in picks)

    @property
    def _configs(self) -> list[Mapping[str, Any]]:
        return [study for study in self.config.get("studies") or () if isinstance(study, Mapping)]
