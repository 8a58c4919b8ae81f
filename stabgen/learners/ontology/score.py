"""One real score for each term of an ontology: the usual setting of ontology learning."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from scipy.sparse import csr_array

from stabgen.learners.linear import LinearModel
from stabgen.learners.ontology.base import OntologyLearner, Terms
from stabgen.learners.solvers.box import ATTAINABLE_ERROR, BoxProblem, solve_box
from stabgen.learners.solvers.rows import SharedRows
from stabgen.validation import ArgumentError, Floats, Integers, one_of, suggestion

_TARGETS = ("depth", "position")


@dataclass(frozen=True, kw_only=True)
class OntologyScore(OntologyLearner):
    """phi = |y - <w, x>|: ``LinearSVR(C, epsilon=0, fit_intercept=False)``. gamma = C / 2 at absolute loss.

    The ``target`` y is a term's "depth" or its depth-first "position", in [-1, 1]. A ``label`` that is one
    of those two words chooses the target too, and any other names the learner.
    """

    name: ClassVar[str] = "ontology_score"
    default_loss: ClassVar[str] = "absolute"

    target: str | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.label in _TARGETS and self.target is None:
            object.__setattr__(self, "target", self.label)
            object.__setattr__(self, "label", None)
        elif self.target is None and (near := suggestion(self.label or "", _TARGETS)):
            raise ArgumentError("label", self.label, "depth or position, or a name beside a target", near)
        object.__setattr__(self, "target", one_of("target", self.target or "position", _TARGETS))

    def labels_of(self, population: Terms) -> Floats:
        return population.depth if self.target == "depth" else population.position

    def matrix_side(self, rows: int, columns: int) -> int:
        return min(rows, columns)

    def trainer(self, X: csr_array, y: Floats, tolerance: float) -> Callable[[Floats], LinearModel]:
        def train(costs: Floats) -> LinearModel:
            used = np.flatnonzero(costs)
            problem = BoxProblem(SharedRows(X[used]), y[None, used], -costs[None, used], costs[None, used])
            start = np.zeros((1, X.shape[1])), np.zeros((1, len(used)))
            solution = solve_box(problem, *start, max(tolerance, ATTAINABLE_ERROR))
            return LinearModel(solution.weights[0], self.loss_error(float(solution.errors[0])))

        return train

    def squared_distances(self, model: LinearModel, X: csr_array) -> Callable[[Integers], Floats]:
        scores = model.scores(X)
        return lambda queries: np.square(scores[queries, None] - scores)

    def trivial_risk(self, population: Terms) -> float:
        return self.loss_function.of_best_constant(self.labels_of(population))
