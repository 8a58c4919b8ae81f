"""One cell's validated parts, from which every random number of the cell follows."""

from dataclasses import dataclass, field, fields
from functools import cached_property
from typing import Any

import numpy as np

from stabgen.core.bound import Bound
from stabgen.core.fits import Quantities
from stabgen.core.info import CellInfo, Change
from stabgen.core.learner import REFIT_BATCH_SIZE, Learner
from stabgen.core.population import Population, power_of_two_below
from stabgen.fingerprint import digest, is_known_class, is_plain
from stabgen.guarantees import Stability


@dataclass(frozen=True, kw_only=True)
class Experiment:
    """What to simulate. Dataset ``t * m + l`` is candidate l of trial t.

    Datasets are drawn in seeded blocks, whose size depends on the population and n alone, so every learner
    meets the same datasets. They are fitted in batches, each of which is a slice of one block.
    """

    population: Population
    learner: Learner
    info: CellInfo
    stability: Stability | None
    seed: int
    selector: Any
    claims: tuple[Bound, ...] = ()
    quantities: Quantities = field(default_factory=dict)
    change: Change | None = None
    """What is done to a row, if anything changes one. ``info.change`` is set only where the trials do."""
    further: tuple[str, ...] = ()
    """The names of its further results."""
    particles: int = 0
    """The datasets that each climb of the tail keeps."""

    @property
    def n(self) -> int:
        return self.info.n

    @property
    def trials(self) -> int:
        return self.info.trials

    @property
    def m(self) -> int:
        return self.info.m

    @property
    def epsilon(self) -> float:
        return self.info.epsilon

    @property
    def datasets(self) -> int:
        return self.trials * self.m

    @property
    def is_sampled(self) -> bool:
        return self.info.test_size is not None

    @cached_property
    def block_size(self) -> int:
        return self.population.block_size(self.n)

    @cached_property
    def batch_size(self) -> int:
        most = REFIT_BATCH_SIZE if self.is_sampled else self.learner.batch_size(self.population, self.n)
        return min(self.block_size, power_of_two_below(most))

    @property
    def batches(self) -> int:
        return -(-self.datasets // self.batch_size)

    def datasets_of(self, batches: range) -> slice:
        return slice(batches.start * self.batch_size, min(batches.stop * self.batch_size, self.datasets))

    @property
    def runs_in_threads(self) -> bool:
        return self.learner.runs_in_threads and not (self.is_sampled or self.quantities)

    @cached_property
    def has_user_code(self) -> bool:
        """Whether anything but stabgen and scikit-learn decides the trials."""
        is_own = not is_known_class(type(self.population)) or getattr(self.population, "has_user_code", False)
        settings = [getattr(self.learner, each.name) for each in fields(self.learner) if each.compare]
        is_known = is_known_class(type(self.learner)) and is_plain(settings)
        return is_own or bool(self.quantities) or not is_known

    @cached_property
    def _entropy(self) -> int:
        return int(digest([self.seed, self.population.name, self.n])[:32], 16)

    def rng(self, *stream: int) -> np.random.Generator:
        """An independent generator for each ``stream``."""
        return np.random.default_rng(np.random.SeedSequence(self._entropy, spawn_key=stream))
