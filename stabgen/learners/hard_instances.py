"""Stable losses that are built to have a large gap. All live on a coin."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np

from stabgen.core.measure import Outputs
from stabgen.core.population import Finite, Population, Samples
from stabgen.core.protocols import Refits, refitting_by
from stabgen.core.risks import Evaluator, Risks
from stabgen.guarantees import Stability
from stabgen.learners import requirements
from stabgen.learners.base import BuiltIn
from stabgen.validation import Floats, Range

_GAMMA = Range("a number from 0 to 0.5", 0, 0.5, includes_low=True, includes_high=True)


@dataclass(frozen=True, kw_only=True)
class CoinInstance(BuiltIn, ABC):
    """A loss with remove-one stability exactly ``gamma``, whose risks follow from the share of ones."""

    runs_in_threads: ClassVar[bool] = True

    gamma: float

    def __post_init__(self) -> None:
        super().__post_init__()
        self._check(_GAMMA, "gamma")

    @abstractmethod
    def risks(self, share: Floats, p: float, n: int) -> Risks:
        """For datasets with this ``share`` of ones, from a coin with probability ``p``."""

    @abstractmethod
    def outputs(self, ones: Floats, size: int, coin: Floats, n: int) -> Outputs:
        """The losses at the values ``coin``, after datasets of ``size`` rows with this many ``ones``."""

    def refits(self, population: Finite, n: int) -> Callable[[Samples], Refits]:
        coin = requirements.targets(self.name, population, 0, 1)
        return refitting_by(lambda samples: self.outputs(samples.counts @ coin, samples.n, coin, n))

    @property
    def loss_description(self) -> str:
        return f"the loss of the hard instance {self.name}"

    def proved_stability(self, n: int) -> Stability:
        return Stability.remove_one(self.gamma, loss=self.loss_description)

    def resolve(self, population: Population, n: int) -> Self:
        targets = population.targets if isinstance(population, Finite) else None
        if targets is None or not np.isin(targets, (0, 1)).all():
            raise requirements.misfit(self.name, population, "values that are 0 or 1, as in bernoulli")
        return self

    def evaluator(self, population: Finite, n: int) -> Evaluator:
        coin = requirements.targets(self.name, population, 0, 1)
        p = float(coin @ population.probabilities)
        return lambda samples, _: self.risks(samples.mean(coin), p, n)


@dataclass(frozen=True, kw_only=True)
class Memoriser(CoinInstance):
    """M = (1 - 2 gamma) y + 2 gamma [u is not in S], where each point has a coin y and a unique tag u.

    On n - 1 points M = (1 - 2 gamma) y + gamma. Its mean gap is 2 gamma, the most that stability allows.
    """

    name: ClassVar[str] = "memoriser"

    def risks(self, share: Floats, p: float, n: int) -> Risks:
        weight = 1 - 2 * self.gamma
        return Risks(weight * share, np.full_like(share, weight * p + 2 * self.gamma))

    def outputs(self, ones: Floats, size: int, coin: Floats, n: int) -> Outputs:
        losses = (1 - 2 * self.gamma) * coin + (2 if size == n else 1) * self.gamma
        return Outputs(np.tile(losses, (len(ones), 1)), unseen_loss=2 * self.gamma)


@dataclass(frozen=True, kw_only=True)
class SignedMemoriser(CoinInstance):
    """M = (1 - 2 gamma) y + gamma ± gamma s, with + on an unseen point and - on a seen one.

    s is 1 if at most half of the coins show 1, and else -1, so the memory adds to the sampling error on
    either side. On n - 1 points M = (1 - 2 gamma) y + gamma.
    """

    name: ClassVar[str] = "signed_memoriser"

    def risks(self, share: Floats, p: float, n: int) -> Risks:
        weight, memory = 1 - 2 * self.gamma, self._memory(np.rint(share * n), n)
        return Risks(weight * share + (self.gamma - memory), weight * p + (self.gamma + memory))

    def outputs(self, ones: Floats, size: int, coin: Floats, n: int) -> Outputs:
        memory = self._memory(ones, n) * (size == n)
        return Outputs((1 - 2 * self.gamma) * coin + (self.gamma + memory)[:, None], unseen_loss=2 * memory)

    def _memory(self, ones: Floats, n: int) -> Floats:
        return np.where(2 * ones <= n, self.gamma, -self.gamma)


@dataclass(frozen=True, kw_only=True)
class MeanField(CoinInstance):
    """M = 1/2 - z clip(gamma T, -1/2, 1/2), where z = ±1 is the coin and T its sum over the dataset."""

    name: ClassVar[str] = "mean_field"

    def risks(self, share: Floats, p: float, n: int) -> Risks:
        mean_sign = 2 * share - 1
        field = np.clip(self.gamma * n * mean_sign, -0.5, 0.5)
        return Risks(0.5 - mean_sign * field, 0.5 - (2 * p - 1) * field)

    def outputs(self, ones: Floats, size: int, coin: Floats, n: int) -> Outputs:
        return Outputs(0.5 - np.clip(self.gamma * (2 * ones - size), -0.5, 0.5)[:, None] * (2 * coin - 1))
