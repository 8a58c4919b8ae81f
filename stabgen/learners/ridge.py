"""Ridge regression."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from stabgen.bisection import bracket
from stabgen.core.measure import Outputs
from stabgen.core.population import Finite, Samples, comes_as_indices
from stabgen.core.protocols import Edit, Refits
from stabgen.core.risks import Evaluator, Risks
from stabgen.learners.linear import Batch, PenalisedLinear, Solver, SolverRows
from stabgen.learners.solvers.newton import Solution, norms
from stabgen.learners.squared_risks import SquaredRisks
from stabgen.validation import Floats, Integers


def ridge_score_stability(C: float, n: int, *, kappa: float, target_bound: float) -> float:
    """B kappa^2 G(rho) / alpha, with rho = kappa sqrt((n - 1) / alpha) and alpha = 1 / (2 C).

    G(rho) is the maximum over t in [0, 1] of t (1 + rho sqrt(t (1 - t))). It accounts for scores that leave
    [-B, B], which is why "residuals are at most 2B" gives a constant that is too small.
    """
    rho = kappa * math.sqrt(2 * C * (n - 1))
    low, high = bracket(lambda t: rho * math.sqrt(t) * (4 * t - 3) < 2 * math.sqrt(1 - t), 0.75, 1.0)
    growth = high * (1 + rho * math.sqrt(low * (1 - low)))  # each factor at its larger end
    return target_bound * kappa**2 * growth * 2 * C


def _over_rows(batch: Batch, costs: Floats) -> Solution:
    """With more features than rows, the normal equations are never formed."""
    moments = batch.rows.combine(costs * batch.targets)
    weights = batch.rows.solve(costs, moments)
    return Solution(
        weights, norms(weights + batch.rows.combine(costs * batch.rows.scores(weights)) - moments)
    )


def _solve(table: SolverRows, batch: Batch, C: float) -> tuple[Solution, Floats | None]:
    """The solution, and the Gram matrices of ``table.with_targets`` where it was found from them."""
    if batch.rows.dimension > batch.targets.shape[1]:
        return _over_rows(batch, 2 * C * batch.counts), None
    if batch.indices is None:
        products = table.with_targets.gram(batch.counts)
        return _from_products(products, C), products
    hessians, moments = batch.rows.hessian(2 * C * batch.counts), 2 * C * batch.rows.combine(batch.targets)
    return _from_normal_equations(hessians, moments), None


def _from_products(products: Floats, C: float) -> Solution:
    hessians, moments = 2 * C * products[:, :-1, :-1], 2 * C * products[:, :-1, -1]
    np.einsum("...ii->...i", hessians)[...] += 1
    return _from_normal_equations(hessians, moments)


def _from_normal_equations(hessians: Floats, moments: Floats) -> Solution:
    weights = np.asarray(np.linalg.solve(hessians, moments[..., None]), dtype=np.float64)
    return Solution(weights[..., 0], norms((hessians @ weights)[..., 0] - moments))


@dataclass(frozen=True, kw_only=True)
class Ridge(PenalisedLinear):
    """Minimises sum_i (y_i - <w, x_i>)^2 + alpha ||w||^2: ``Ridge(alpha, fit_intercept=False)``."""

    name: ClassVar[str] = "ridge"
    strength_name: ClassVar[str | None] = "alpha"
    default_loss: ClassVar[str] = "squared"
    classifies: ClassVar[bool] = False

    def score_stability(self, C: float, n: int) -> float:
        return ridge_score_stability(C, n, kappa=self.kappa, target_bound=self.target_bound)

    def solver(self, table: SolverRows, C: float, tolerance: float, typical: Floats | None = None) -> Solver:
        return lambda batch: _solve(table, batch, C)[0]

    def evaluator(self, population: Finite, n: int) -> Evaluator:
        size, dimension = population.features.shape
        if self.loss != "squared" or 2 * dimension > min(n, size):
            return super().evaluator(population, n)
        table, C = SolverRows.of(self, population), self.cost(n)
        risks = SquaredRisks(table, population.probabilities)

        def evaluate(samples: Samples, _: np.random.Generator) -> Risks:
            batch = table.batch(samples)
            solution, products = _solve(table, batch, C)
            return risks(solution, samples, batch, products)

        return evaluate

    def refits_on(
        self, table: SolverRows, C: float, n: int, probabilities: Floats
    ) -> Callable[[Samples], Refits]:
        """One row changes a dataset's Gram matrix by its own outer product."""
        if comes_as_indices(len(table), n) or table.rows.dimension > len(table):
            return super().refits_on(table, C, n, probabilities)

        def outer(rows: Integers) -> Floats:
            vectors = table.with_targets.features[rows]
            return np.asarray(vectors[:, :, None] * vectors[:, None, :])

        def refit(samples: Samples) -> Refits:
            products = table.with_targets.gram(samples.counts)

            def after(edit: Edit) -> Outputs:
                added = 0 if edit.added is None else outer(edit.added)
                return table.outputs(_from_products(products - outer(edit.removed) + added, C))

            return table.outputs(_from_products(products, C)), after

        return refit

    def weights_without(self, X: Floats, y: Floats, removed: Integers) -> Solution:
        """By Sherman-Morrison: w - u_i (y_i - <x_i, w>) / (1 - <x_i, u_i>), with u_i = A^-1 x_i."""
        alpha = 1 / (2 * self.cost(len(y)))
        if X.shape[1] > len(y):  # every solution lies in the span of the rows
            basis, coordinates = np.linalg.qr(X.T)
            weights, errors = self.weights_without(coordinates.T, y, removed)
            return Solution(weights @ basis.T, errors)
        matrix, moments = X.T @ X + alpha * np.eye(X.shape[1]), X.T @ y
        rows, targets = X[removed], y[removed]
        inverse = np.linalg.inv(matrix)
        full, directions = inverse @ moments, rows @ inverse
        with np.errstate(divide="ignore", invalid="ignore"):
            residuals = (targets - rows @ full) / (1 - np.vecdot(rows, directions))
            weights = full - directions * residuals[:, None]
            gradients = weights @ matrix - moments + rows * (targets - np.vecdot(rows, weights))[:, None]
        return Solution(weights, norms(gradients) / alpha)
