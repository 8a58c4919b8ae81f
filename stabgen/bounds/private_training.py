"""Bounds for a model that was trained with pure differential privacy. They need no stability."""

import numpy as np
from numpy.typing import ArrayLike

from stabgen.arguments import Floats
from stabgen.bounds.calculators import documented
from stabgen.bounds.holdout import hoeffding_margin, unit_kl
from stabgen.bounds.units import Values, evaluate


@documented
def dp_gap(*, n: ArrayLike, epsilon: ArrayLike, delta: ArrayLike, loss_bound: ArrayLike = 1.0) -> Values:
    """With probability at least 1 - delta, gap <= tanh(epsilon/4) + sqrt(ln(1/delta)/(2n)).

    Assumes n i.i.d. training examples, a loss in [0, B] (the formula is for B = 1) and a model that is
    epsilon-DP under replacement; double an add/remove epsilon. The probability is over the data and the
    model, and delta is not a privacy parameter. It holds on the same event as ``dp_risk``.

    Source: our own derivation in docs/proofs.md; model-written and model-checked, not peer-reviewed.

    Examples
    --------
    >>> round(dp_gap(n=1000, epsilon=0.1, delta=0.05), 4)
    0.0637
    """

    def formula(n: Floats, epsilon: Floats, delta: Floats) -> Floats:
        return np.tanh(epsilon / 4) + hoeffding_margin(n, delta)

    return evaluate(formula, loss_bound, n=n, epsilon=epsilon, delta=delta)


@documented
def dp_risk(
    *,
    empirical_risk: ArrayLike,
    n: ArrayLike,
    epsilon: ArrayLike,
    delta: ArrayLike,
    loss_bound: ArrayLike = 1.0,
) -> Values:
    """With probability at least 1 - delta, risk <= e^epsilon u / (1 + (e^epsilon - 1) u).

    Here u is the ``kl`` bound at the training loss. The assumptions are those of ``dp_gap``.

    Source: our own derivation in docs/proofs.md; model-written and model-checked, not peer-reviewed.

    Examples
    --------
    >>> round(dp_risk(empirical_risk=0.1, n=1000, epsilon=0.1, delta=0.05), 4)
    0.1361
    """

    def formula(empirical_risk: Floats, n: Floats, epsilon: Floats, delta: Floats) -> Floats:
        u = unit_kl(empirical_risk, n, delta)
        return np.fmin(u / (u + np.exp(-epsilon) * (1 - u)), 1)

    return evaluate(formula, loss_bound, empirical_risk=empirical_risk, n=n, epsilon=epsilon, delta=delta)
