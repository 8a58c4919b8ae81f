"""The settings of a cell and their defaults, which `simulate` and configs share."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Any

from stabgen.validation import one_of

# The names that ``measure`` takes besides "risk" and "stability", each with the place of its `Further`.
FURTHER = {
    "worst_case": "stabgen.simulation.searching:WORST_CASE",
    "tail": "stabgen.simulation.tail.measure:TAIL",
}


@dataclass(frozen=True, kw_only=True)
class Settings:
    """As the user gave them. `plan_cell` validates them, and `simulate` documents them."""

    population: Any
    learner: Any
    n: Any
    trials: int = 1000
    m: int | str = "auto"
    epsilon: float | str = "auto"
    delta: float = 0.05
    seed: int = 0
    selector: Any = "exponential"
    bounds: Any = None
    quantities: Any = None
    measure: str | Sequence[str] | None = None
    left_out: int | str = 1
    particles: int = 200

    @property
    def measures(self) -> set[str]:
        """What is measured besides the risks."""
        given = () if self.measure is None else self.measure
        names = given if isinstance(given, list | tuple) else [given]
        return {one_of("measure", name, ("risk", "stability", *FURTHER)) for name in names} - {"risk"}


SETTINGS = tuple(field.name for field in fields(Settings))
