"""What a report is made from: the finished cells of a run, and of each of its studies."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import pandas as pd

from stabgen.report.checks import PICK_CLAIMS, annotated
from stabgen.report.grid import CellGrid
from stabgen.report.tally import without_lone_picks
from stabgen.simulation.claims import BUILT_IN
from stabgen.simulation.failures import FAILURE_RATE
from stabgen.simulation.outcome import Outcome
from stabgen.simulation.summary import SUFFIXES
from stabgen.validation import Floats

_FACTS = ("test_size", "change")


@dataclass(frozen=True)
class Study:
    """One study's rows of `Run.cells`, and the ``grid`` of its checks if it has any.

    ``cells`` lacks the means of the bounds that depend on the data, which are no measurements. The checks of
    those bounds are ``failure_rates``.
    """

    name: str
    description: str | None
    cells: pd.DataFrame
    grid: CellGrid | None
    failure_rates: pd.DataFrame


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
        """The rows of ``table`` that are worth showing."""
        is_asked = self.is_about_paper or not self._named.isdisjoint(PICK_CLAIMS)
        return self._annotated if is_asked else without_lone_picks(self._annotated)

    @property
    def left_out(self) -> str:
        """What to say of the checks that are not shown, if there are any."""
        return (
            "Where m = 1 there is nothing to pick among, so the claims on the pick are in checks.csv alone. "
            "None of those is violated."
        ) * (len(self.checks) < len(self.table))

    @cached_property
    def _annotated(self) -> pd.DataFrame:
        """The ``table``, with each row's wording and the facts of its cell that checks.csv lacks."""
        infos = [self.outcomes[cell].info for cell in self.table["cell"]]
        facts = {name: [getattr(info, name) for info in infos] for name in _FACTS}
        checks = annotated(self.table.assign(**facts))
        # A report filters these rows hundreds of times, and pandas takes each column of strings separately.
        return checks.astype({name: object for name, kind in checks.dtypes.items() if kind == "str"}).copy()

    @cached_property
    def studies(self) -> list[Study]:
        descriptions = {str(study.get("name")): study.get("description") for study in self._configs}
        found = []
        for name, cells in self.cells.groupby("study", sort=False, dropna=False):
            checks, text = self.checks[self.checks["cell"].isin(cells.index)], descriptions.get(str(name))
            text = None if text == self.config.get("description") else text
            rates = checks[checks["statistic"] == FAILURE_RATE]
            # No heading says what these rest on, as it does in a table of verdicts.
            marks = rates["basis"].map({"claimed_gamma": " (at a claimed γ)"}).fillna("")
            rates = rates.assign(title=list(map("".join, zip(rates["title"], marks, strict=True))))
            means = [claim + end for claim in rates["claim"].unique() for end in ("", *SUFFIXES)]
            grid = CellGrid(checks) if len(checks) else None
            found.append(Study(str(name), text, cells.drop(columns=means, errors="ignore"), grid, rates))
        return found

    @cached_property
    def is_about_paper(self) -> bool:
        """Whether the config names one of the paper's claims in ``bounds``, or sweeps the paper's pick."""
        if not (self._annotated["number"] != "").any():
            return False
        is_named = any(claim.number for name, claim in BUILT_IN.items() if name in self._named)
        picks = [study.get(key) for study in self._configs for key in ("epsilon", "m")]
        return is_named or any(isinstance(each, list) and len(each) > 1 for each in picks)

    @cached_property
    def _named(self) -> set[str]:
        given = [study.get("bounds") for study in self._configs]
        return {str(name) for each in given for name in (each if isinstance(each, list) else [each])}

    @property
    def _configs(self) -> list[Mapping[str, Any]]:
        return [study for study in self.config.get("studies") or () if isinstance(study, Mapping)]
