"""What the two ontology learners share: the population that they need, and their stability constant."""

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, ClassVar, Protocol, Self, runtime_checkable

import numpy as np
from scipy.sparse import csr_array

from stabgen.core.measure import Outputs
from stabgen.core.population import Population, Samples
from stabgen.core.protocols import Refits, refitting_by
from stabgen.core.risks import Evaluator, Risks
from stabgen.learners import requirements
from stabgen.learners.linear import FIT_TOLERANCE, SIMULATION_TOLERANCE
from stabgen.learners.scored import Penalised
from stabgen.validation import COUNT, Floats, Integers

_SQUARES_IN_A_SOLVE = 4


@runtime_checkable
class Terms(Population, Protocol):
    """The equally likely terms of an ontology. It draws ``Samples``. Rows have norm at most 1."""

    vectors: csr_array
    ancestry: csr_array
    depth: Floats
    position: Floats

    @property
    def probabilities(self) -> Floats: ...


@dataclass(frozen=True, kw_only=True)
class OntologyLearner(Penalised):
    """Minimises ||W||^2 / 2 + C sum_i phi(W x_i, y_i), with phi convex and 1-Lipschitz in the output.

    Removing a row moves W by at most C, and so any output by at most C: gamma = L C, and beta = 2 gamma.
    """

    classifies: ClassVar[bool] = False
    runs_in_threads: ClassVar[bool] = False
    simulation_tolerance: ClassVar[float] = SIMULATION_TOLERANCE

    # The population fixes these, so they are not settings.
    margin: float = field(default=1.0, init=False)
    feature_bound: float = field(default=1.0, init=False)
    target_bound: float = field(default=1.0, init=False)

    max_kernel_rows: int = field(default=5000, compare=False)

    def __post_init__(self) -> None:
        super().__post_init__()
        self._check(COUNT, "max_kernel_rows")

    @abstractmethod
    def labels_of(self, population: Terms) -> Any:
        """What is learnt, with a row for each term."""

    @abstractmethod
    def trainer(self, X: csr_array, y: Any, tolerance: float) -> Callable[[Floats], Any]:
        """A function from each row's cost, C times its count, to a model within ``tolerance`` of exact."""

    @abstractmethod
    def squared_distances(self, model: Any, X: csr_array) -> Callable[[Integers], Floats]:
        """A function from some rows u of ``X`` to ||f(u) - f(v)||^2 for every row v."""

    @abstractmethod
    def trivial_risk(self, population: Terms) -> float:
        """The true risk of the best constant output."""

    def score_stability(self, C: float, n: int) -> float:
        return C

    def matrix_side(self, rows: int, columns: int) -> int:
        """The side of the largest square matrix in a fit on this many distinct rows."""
        return rows

    def resolve(self, population: Population, n: int) -> Self:
        if not isinstance(population, Terms):
            raise requirements.misfit(self.name, population, "the population ontology")
        terms, columns = population.vectors.shape
        self._check_size(min(n, terms), columns)
        self._check_norms(population.vectors)
        return self.pinned(n)

    def rows_of(self, population: Any) -> tuple[Any, Any]:
        return population.vectors, self.labels_of(population)

    def fit(self, X: csr_array, y: Any) -> Any:
        return self.fit_counts(X, y, np.ones(X.shape[0]))

    def fit_counts(self, X: csr_array, y: Any, counts: Floats) -> Any:
        """The model of a sample that holds each row ``counts`` times."""
        used = np.flatnonzero(counts)
        self._check_size(len(used), X.shape[1])
        self._check_norms(X)
        train = self.trainer(X[used], y[used], self.weight_tolerance(100 * FIT_TOLERANCE))
        return train(self.cost(int(counts.sum())) * counts[used])

    def batch_size(self, population: Terms, n: int) -> int:
        return min(32, 10**9 // min(n, population.vectors.shape[0]) ** 3)

    def evaluator(self, population: Terms, n: int) -> Evaluator:
        X, y, C = population.vectors, self.labels_of(population), self.cost(n)
        train = self.trainer(X, y, self.weight_tolerance(self.simulation_tolerance))

        def evaluate(samples: Samples, _: np.random.Generator) -> Risks:
            losses, error = np.empty(samples.counts.shape), 0.0
            for dataset, counts in enumerate(samples.counts):
                model = train(C * counts)
                losses[dataset], error = self.losses(model, X, y), max(error, model.solver_error)
            return Risks(samples.mean(losses), losses.mean(axis=1), error)

        return evaluate

    def refits(self, population: Terms, n: int) -> Callable[[Samples], Refits]:
        X, y, C = population.vectors, self.labels_of(population), self.cost(n)
        train = self.trainer(X, y, self.weight_tolerance(min(self.simulation_tolerance, 1e-5 * C)))

        def outputs(samples: Samples) -> Outputs:
            models = [train(C * counts) for counts in samples.counts]
            losses = np.stack([self.losses(model, X, y) for model in models])
            errors = np.array([model.solver_error for model in models])
            if not hasattr(models[0], "weights"):
                return Outputs(losses, errors=errors)
            weights = np.stack([model.weights for model in models])
            return Outputs(losses, np.asarray(weights @ X.T), weights, errors)

        return refitting_by(outputs)

    def _check_norms(self, X: csr_array) -> None:
        """gamma rests on this, and a user may have put other vectors into the ontology."""
        if not (longest := float(np.sqrt(X.multiply(X).sum(axis=1).max()))) <= 1 + 1e-14:
            raise ValueError(
                f"The learner {self.name} needs term vectors of length at most 1; got one of length "
                f"{longest!r}. Divide each vector by its length."
            )

    def _check_size(self, rows: int, columns: int) -> None:
        """Refuse, before allocating it, a matrix that is too large."""
        if (side := self.matrix_side(rows, columns)) > self.max_kernel_rows:
            raise ValueError(
                f"The learner {self.name} would solve a system of {side:,} rows for up to {rows:,} distinct "
                f"terms, which takes about {_SQUARES_IN_A_SOLVE * 8 * side**2 / 1e9:,.1f} GB; "
                f"max_kernel_rows is {self.max_kernel_rows:,}. Lower n to that, or raise max_kernel_rows."
            )
