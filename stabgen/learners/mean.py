"""The sample mean of values in [0, 1]."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np

from stabgen.core.measure import Outputs
from stabgen.core.population import Finite, Population, Sampled, Samples, UnitInterval
from stabgen.core.protocols import Refits, refitting_by
from stabgen.core.risks import Evaluator, Risks
from stabgen.guarantees import Stability
from stabgen.learners import requirements
from stabgen.learners.base import BuiltIn
from stabgen.validation import Floats, one_of


@dataclass(frozen=True, kw_only=True)
class Mean(BuiltIn):
    """Predicts the mean. Removing or replacing a value moves it by at most 1 / n.

    So gamma = beta = 1 / n for the absolute loss, and (2n - 1) / n^2 for the squared loss.
    """

    name: ClassVar[str] = "mean"
    runs_in_threads: ClassVar[bool] = True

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
        if isinstance(population, Finite | Sampled):
            self.rows_of(requirements.finite(self.name, population))
        elif not isinstance(population, UnitInterval):
            raise requirements.misfit(self.name, population, "values from 0 to 1, as in bernoulli or beta")
        return self

    def with_defaults(self, population: Finite, n: int) -> Self:
        return self

    def rows_of(self, population: Finite) -> tuple[Any, Floats]:
        return population.X, requirements.targets(self.name, population, 0, 1)

    def fit(self, X: Any, y: Floats) -> float:
        return float(y.mean())

    def predict(self, model: float, X: Any) -> Floats:
        return np.full(X.shape[0] if hasattr(X, "shape") else len(X), model)

    def losses(self, model: Any, X: Any, y: Floats) -> Floats:
        return np.asarray(np.square(y - model) if self.loss == "squared" else np.abs(y - model))

    def weights(self, model: float) -> Floats:
        return np.array([model])

    @property
    def prediction_range(self) -> float:
        return 1.0

    def outputs(self, means: Floats, points: Floats) -> Outputs:
        column = means[:, None]
        predictions = np.broadcast_to(column, (len(means), len(points)))
        return Outputs(self.losses(column, None, points), predictions, column)

    def refits(self, population: Finite, n: int) -> Callable[[Samples], Refits]:
        targets = requirements.targets(self.name, population, 0, 1)
        return refitting_by(lambda samples: self.outputs(samples.mean(targets), targets))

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
        return 2**20 // (len(population.y) if isinstance(population, Finite) else 1)
