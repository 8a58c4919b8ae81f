"""The sample mean of values in [0, 1]."""

from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np

from stabgen.arguments import Floats, one_of
from stabgen.guarantees import Stability
from stabgen.learners import requirements
from stabgen.learners.base import Evaluator, Learner, Risks
from stabgen.samples import Finite, Population, Samples, UnitInterval


@dataclass(frozen=True, kw_only=True)
class Mean(Learner):
    """Predicts the mean. Removing or replacing a value moves it by at most 1 / n.

    So gamma = beta = 1 / n for the absolute loss, and (2n - 1) / n^2 for the squared loss.
    """

    name: ClassVar[str] = "mean"

    loss: str = "squared"

    def __post_init__(self) -> None:
        super().__post_init__()
        one_of("loss", self.loss, ("squared", "absolute"))

    @property
    def loss_description(self) -> str:
        return f"{self.loss} distance from the mean"

    def proved_stability(self, n: int) -> Stability:
        constant = (2 * n - 1) / n**2 if self.loss == "squared" else 1 / n
        return Stability.remove_one(constant, beta=constant, loss=self.loss_description)

    def resolve(self, population: Population, n: int) -> Self:
        if isinstance(population, Finite):
            requirements.targets(self.name, population, 0, 1)
        elif not isinstance(population, UnitInterval):
            raise requirements.misfit(self.name, population, "values from 0 to 1, as in bernoulli or beta")
        return self

    def evaluator(self, population: Finite | UnitInterval, n: int) -> Evaluator:
        squared = self.loss == "squared"
        distance = np.square if squared else np.abs
        if isinstance(population, UnitInterval):
            true_risk = population.mean_squared_distance if squared else population.mean_absolute_distance

            def of_values(values: Floats, _: np.random.Generator) -> Risks:
                means = values.mean(axis=1)
                return Risks(distance(values - means[:, None]).mean(axis=1), true_risk(means))

            return of_values
        targets, probabilities = requirements.targets(self.name, population, 0, 1), population.probabilities

        def of_rows(samples: Samples, _: np.random.Generator) -> Risks:
            losses = distance(targets - samples.mean(targets)[:, None])
            return Risks(samples.mean(losses), losses @ probabilities)

        return of_rows

    def batch_size(self, population: Finite | UnitInterval, n: int) -> int:
        return 2**20 // (len(population.features) if isinstance(population, Finite) else 1)
