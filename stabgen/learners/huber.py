"""Huber regression."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from stabgen.arguments import Floats
from stabgen.learners.base import SCALE
from stabgen.learners.linear import Batch, PenalisedLinear, Solver, Table
from stabgen.learners.solvers.newton import SmoothProblem
from stabgen.learners.warm_start import smooth_solver


def huber_force(scores: Floats, costs: Floats, targets: Floats, threshold: float) -> Floats:
    """-phi' of cost * huber(target - score)."""
    return costs * np.clip(targets - scores, -threshold, threshold)


@dataclass(frozen=True, kw_only=True)
class Huber(PenalisedLinear):
    """phi = r^2 / 2 for |r| <= t and t |r| - t^2 / 2 beyond, with r = y - f and t the ``threshold``.

    gamma = L C t kappa^2. scikit-learn's ``HuberRegressor`` also fits a scale, and is not covered.
    """

    name: ClassVar[str] = "huber"
    default_loss: ClassVar[str] = "absolute"
    classifies: ClassVar[bool] = False

    threshold: float = 0.1

    def __post_init__(self) -> None:
        super().__post_init__()
        self._check(SCALE, "threshold")

    def score_stability(self, C: float, n: int) -> float:
        return C * self.threshold * self.kappa**2

    def solver(self, table: Table, C: float, tolerance: float, typical: Floats | None = None) -> Solver:
        def force(scores: Floats, costs: Floats, targets: Floats) -> Floats:
            return huber_force(scores, costs, targets, self.threshold)

        def stiffness(scores: Floats, costs: Floats, targets: Floats) -> Floats:
            return costs * (np.abs(targets - scores) <= self.threshold)

        def problem(batch: Batch) -> SmoothProblem:
            return SmoothProblem(batch.rows, force, stiffness, (C * batch.counts, batch.targets))

        return smooth_solver(problem, table, tolerance, typical)
