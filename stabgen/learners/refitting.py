"""The evaluator of learners that must be fitted one dataset at a time, on the rows themselves."""

from collections.abc import Callable
from typing import Any

import numpy as np

from stabgen.arguments import Floats
from stabgen.learners.base import Evaluator, Risks
from stabgen.samples import Finite, Samples

REFIT_BATCH_SIZE = 4


def refitting_evaluator(
    population: Finite, y: Any, fit: Callable[[Any, Any], Any], losses: Callable[[Any, Any, Any], Floats]
) -> Evaluator:
    """Fit each dataset with ``fit(X, y)``, and score the whole population with ``losses(model, X, y)``."""
    X = population.features

    def evaluate(samples: Samples, rng: np.random.Generator) -> Risks:
        # Copies, since a user's code may write into what it is given.
        table = np.stack([losses(fit(X[rows], y[rows]), X.copy(), y.copy()) for rows in samples.rows(rng)])
        return Risks(samples.mean(table), table @ population.probabilities)

    return evaluate
