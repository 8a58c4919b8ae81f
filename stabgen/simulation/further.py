"""A cell's further results: those that come from fits of their own, and not from its datasets."""

import pkgutil
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, cast

from stabgen.core.bound import Bound
from stabgen.core.experiment import Experiment
from stabgen.simulation.outcome import Outcome
from stabgen.simulation.settings import FURTHER
from stabgen.simulation.workers import Workers

Data = dict[str, Any]
"""Numbers, text, lists and mappings, as JSON holds them."""


@dataclass(frozen=True, kw_only=True)
class Further:
    """What a name of `FURTHER` stands for in ``measure``."""

    check: Callable[[Experiment], None]
    """Refuses a cell that cannot have it, before any work."""
    compute: Callable[[Experiment, Workers], Data]
    """The costly part, which a sweep stores and reuses."""
    fits: Callable[[Experiment], int]
    """About how many fits that takes, for a dry run."""
    depends_on: Callable[[Experiment], Any]
    """Plain values: a version, and whatever decides it besides the population, the learner, n and seed."""
    reported: Callable[[Outcome, Data, Sequence[Bound]], Outcome]
    """Adds its quantities, checks and note, given the user's claims. That is done afresh in every run."""


def further(name: str) -> Further:
    return cast(Further, pkgutil.resolve_name(FURTHER[name]))
