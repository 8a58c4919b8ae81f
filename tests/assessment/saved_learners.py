"""The learners to which the pickles in saved_format_1 refer by name, so they must keep their place."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from stabgen import Learner
from stabgen.learners.linear import PenalisedLinear
from stabgen.learners.solvers.newton import SmoothProblem
from stabgen.learners.warm_start import smooth_solver


@dataclass(frozen=True, kw_only=True)
class MeanDirection(Learner):
    name: ClassVar[str] = "mean_direction"
    classifies: ClassVar[bool] = True
    scale: float = 2.0

    def fit(self, X, y):
        return self.scale * (y @ X) / len(y)

    def predict(self, model, X):
        return np.where(X @ model > 0, 1, -1)

    def losses(self, model, X, y):
        return (self.predict(model, X) != y).astype(float)


def negative_gradient(margins, costs):
    return costs * (1 + (1 - margins) / np.hypot(1 - margins, 1)) / 2


def curvature(margins, costs):
    return costs / np.hypot(1 - margins, 1) ** 3 / 2


@dataclass(frozen=True, kw_only=True)
class SmoothHinge(PenalisedLinear):
    name: ClassVar[str] = "smooth_hinge"
    classifies: ClassVar[bool] = True

    def score_stability(self, C, n):
        return C * self.kappa**2

    def solver(self, table, C, tolerance, typical=None):
        def problem(batch):
            return SmoothProblem(batch.rows, negative_gradient, curvature, (C * batch.counts,))

        return smooth_solver(problem, table, tolerance, typical)
