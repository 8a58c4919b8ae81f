"""The kernel support vector machine."""

import math
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from stabgen.learners.kernels import BatchSolver, Kernelised
from stabgen.learners.linear import PenalisedLinear
from stabgen.learners.solvers import box
from stabgen.learners.solvers.box import ATTAINABLE_ERROR, slackness
from stabgen.learners.solvers.rows import SharedRows
from stabgen.learners.svm import SVM, solve_hinge
from stabgen.validation import Floats


@dataclass(frozen=True, kw_only=True)
class KernelSVM(Kernelised):
    """Minimises ||f||^2 / 2 + C sum_i max(0, 1 - y_i f(x_i)). gamma = L C.

    scikit-learn's ``SVC`` always fits an intercept, so it is another learner.
    """

    name: ClassVar[str] = "kernel_svm"
    max_tuning_rows: ClassVar[int] = 900
    classifies: ClassVar[bool] = True
    linear_class: ClassVar[type[PenalisedLinear]] = SVM

    def solve(self, kernel: Floats, y: Floats, costs: Floats) -> tuple[Floats, float]:
        def residuals(duals: Floats) -> Floats:
            return np.asarray(1 - y * (kernel @ (duals * y)))

        def error(duals: Floats) -> float:
            return math.sqrt(2 * slackness(residuals(duals), duals, np.zeros(1), costs))

        # With a small C every row is inside the margin, and every dual is at its upper bound.
        if residuals(costs).min() >= 0:
            return costs * y, 0.0
        duals = solve_hinge(SharedRows(_square_root(kernel) * y[:, None]), costs, 0.0).duals[0]
        if error(duals) > ATTAINABLE_ERROR:
            # The model is the duals, and the last digits of the free ones decide its gap.
            free, polished = np.flatnonzero((duals > 0) & (duals < costs)), duals.copy()
            shift = np.linalg.lstsq(kernel[np.ix_(free, free)], (y * residuals(duals))[free], rcond=1e-10)[0]
            polished[free] += y[free] * shift
            duals = min(duals, polished.clip(0, costs), key=error)
        return duals * y, error(duals)

    def batch_solver(self, kernel: Floats, y: Floats, n: int) -> BatchSolver | None:
        if not box.has_compiler():
            return None
        from stabgen.learners.solvers import kernel_duals

        def solve(costs: Floats, _: float) -> tuple[Floats, Floats]:
            coefficients = kernel_duals.hinge(kernel, y, costs)
            scores = kernel_duals.sparse_scores(kernel, coefficients)
            return scores, np.sqrt(2 * slackness(1 - y * scores, coefficients * y, np.zeros(1), costs))

        return solve


def _square_root(kernel: Floats) -> Floats:
    """Rows whose inner products are the kernel, by a pivoted Cholesky factorisation."""
    from scipy.linalg.lapack import dpstrf

    factor, pivots, rank, _ = dpstrf(kernel, lower=True, tol=1e-15)
    return np.asarray(np.tril(factor[:, :rank])[np.argsort(pivots)])
