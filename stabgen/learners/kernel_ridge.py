"""Kernel ridge regression."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import ClassVar

import numpy as np

from stabgen.core.protocols import LeftOutScores
from stabgen.learners.kernels import BatchSolver, Kernelised, fourier_features, gaussian_kernel, row_blocks
from stabgen.learners.linear import PenalisedLinear
from stabgen.learners.ridge import Ridge
from stabgen.learners.solvers import box
from stabgen.learners.solvers.rows import SharedRows
from stabgen.validation import Floats, Integers

_PRODUCTS_WORTH_A_FACTORISATION, _MAX_PRODUCTS = 10, 60
_PRECONDITIONER_RANK = 64


@dataclass(frozen=True, kw_only=True)
class KernelRidge(Kernelised):
    """Minimises sum_i (y_i - f(x_i))^2 + alpha ||f||^2: ``KernelRidge(alpha, kernel="rbf")``."""

    name: ClassVar[str] = "kernel_ridge"
    strength_name: ClassVar[str | None] = "alpha"
    max_tuning_rows: ClassVar[int] = 1200
    default_loss: ClassVar[str] = "squared"
    classifies: ClassVar[bool] = False
    linear_class: ClassVar[type[PenalisedLinear]] = Ridge

    def solve(self, kernel: Floats, y: Floats, costs: Floats) -> tuple[Floats, float]:
        from scipy.linalg import cho_solve

        coefficients = cho_solve((_cholesky(kernel, 1 / (2 * costs)), True), y, check_finite=False)
        return coefficients, float(_errors(coefficients, kernel @ coefficients, y, costs))

    def batch_solver(self, kernel: Floats, y: Floats, n: int) -> BatchSolver | None:
        distinct = len(y) * -np.expm1(-n / len(y))
        if distinct**3 / 3 > _PRODUCTS_WORTH_A_FACTORISATION * 2 * kernel.size:
            return partial(_by_conjugate_gradients, kernel, _leading_features(kernel), y)
        if not box.has_compiler():
            return None
        from stabgen.learners.solvers import kernel_duals

        def solve(costs: Floats, _: float) -> tuple[Floats, Floats]:
            try:
                coefficients, scores = kernel_duals.ridge(kernel, y, costs)
            except np.linalg.LinAlgError:  # the errors are then large, and `solve` names the cause
                coefficients, scores = np.zeros((2, *costs.shape))
            return scores, _errors(coefficients, scores, y, costs)

        return solve

    def scores_without(
        self, X: Floats, y: Floats, removed: Integers, probes: Floats
    ) -> Iterator[LeftOutScores]:
        """With G = (K + alpha I)^-1 and v = G y, the coefficients without row i are v - G_i v_i / G_ii."""
        from scipy.linalg.lapack import dpotri

        self.check_size(len(y))
        C = self.cost(len(y))
        if self.random_features is not None:
            mapped, at = (fourier_features(rows, self._frequencies(X.shape[1])) for rows in (X, probes))
            yield from self._linear(C).scores_without(mapped, y, removed, at)
            return
        kernel = gaussian_kernel(X, X, self.bandwidth)
        inverse = np.tril(dpotri(_cholesky(kernel, 1 / (2 * C)), lower=True, overwrite_c=True)[0])
        inverse += np.tril(inverse, -1).T
        full = inverse @ y
        # Rounding in the inverse shows in the full fit's gradient, and is taken to be no worse without a row.
        error = self.loss_error(float(np.abs(full - 2 * C * (y - kernel @ full)).sum()))
        del kernel
        residuals = full[removed] / inverse[removed, removed]
        coefficients = full - inverse[removed] * residuals[:, None]
        for part in row_blocks(len(removed), len(probes) // 8):
            blocks = row_blocks(len(probes), len(y))
            kernels = (gaussian_kernel(X, probes[block], self.bandwidth) for block in blocks)
            scores = np.hstack([coefficients[part] @ kernel for kernel in kernels])
            yield LeftOutScores(scores, y[removed[part]] - residuals[part], error)


def _errors(coefficients: Floats, scores: Floats, y: Floats, costs: Floats) -> Floats:
    """The gradient is sum_j g_j k(x_j, .), and each k(x_j, .) has norm 1."""
    return np.asarray(np.abs(coefficients - 2 * costs * (y - scores)).sum(axis=-1))


def _leading_features(kernel: Floats) -> SharedRows:
    """Rows whose inner products are near the kernel, from its leading eigenvectors by subspace iteration."""
    basis = np.random.default_rng(0).standard_normal((len(kernel), min(_PRECONDITIONER_RANK, len(kernel))))
    for _ in range(2):
        basis = np.linalg.qr(kernel @ basis)[0]
    values, vectors = np.linalg.eigh(basis.T @ kernel @ basis)
    return SharedRows(basis @ vectors * np.sqrt(values.clip(0)))


def _by_conjugate_gradients(
    kernel: Floats, leading: SharedRows, y: Floats, costs: Floats, tolerance: float
) -> tuple[Floats, Floats]:
    """Solve (I + R K R) u = R y with R = sqrt(2 costs). One matrix product steps all datasets."""
    roots, inverses = np.sqrt(2 * costs), np.linalg.inv(leading.hessian(2 * costs))

    def preconditioned(values: Floats) -> Floats:
        """Woodbury's inverse of the same matrix with the leading features in place of the kernel."""
        return values - roots * leading.scores(
            (inverses @ leading.combine(roots * values)[..., None])[..., 0]
        )

    solution, residuals = np.zeros(costs.shape), roots * y
    direction = preconditioned(residuals)
    squares = np.vecdot(residuals, direction)
    for _ in range(_MAX_PRODUCTS):
        if np.vecdot(roots, np.abs(residuals)).max() <= tolerance / 2:
            break
        product = direction + roots * ((roots * direction) @ kernel)
        length = (squares / np.maximum(np.vecdot(direction, product), 1e-300))[:, None]
        solution += length * direction
        residuals -= length * product
        before, squares = squares, np.vecdot(residuals, steepest := preconditioned(residuals))
        direction = steepest + (squares / np.maximum(before, 1e-300))[:, None] * direction
    coefficients = roots * solution
    scores = coefficients @ kernel
    return scores, _errors(coefficients, scores, y, costs)


def _cholesky(kernel: Floats, ridge: float | Floats) -> Floats:
    from scipy.linalg import LinAlgError, cholesky

    matrix = kernel.copy()
    np.einsum("ii->i", matrix)[...] += ridge
    try:
        return np.asarray(cholesky(matrix.T, lower=True, overwrite_a=True, check_finite=False))
    except LinAlgError:
        raise ValueError(
            f"alpha = {np.min(ridge):.3g} is too small: the kernel matrix is singular to rounding. Raise it."
        ) from None
