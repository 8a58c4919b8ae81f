"""Bousquet and Elisseeff's bounds that are about removing an example, so that beta cannot stand in."""

import numpy as np
from numpy.typing import ArrayLike

from stabgen.bounds.calculators import documented
from stabgen.bounds.references import BOUSQUET_ELISSEEFF, our_proof
from stabgen.bounds.units import Values, evaluate
from stabgen.core.citation import Citation
from stabgen.validation import NON_NEGATIVE, Floats

_PROOF = our_proof("Removing an example")
_THEOREM_11 = Citation(BOUSQUET_ELISSEEFF, "Theorem 11", "restatement")


@documented(
    Citation(BOUSQUET_ELISSEEFF, "Theorem 12", "restatement"),
    _PROOF,
    statistic="loo_quantile",
    formula="gamma + (4 n gamma + 1) sqrt(ln(1/delta) / (2n))",
    published=True,
    needs_removal=True,
)
def bousquet_elisseeff_loo(
    *, n: ArrayLike, gamma: ArrayLike, delta: ArrayLike, loss_bound: ArrayLike = 1.0
) -> Values:
    """Bound how far the true risk exceeds the leave-one-out error, from uniform stability.

    The leave-one-out error is the mean loss at each example of the model trained without it.

    Parameters
    ----------
    gamma : array_like
        Remove-one stability, a proved supremum. Half of a replace-one beta will not do.

    Notes
    -----
    The n examples are independent draws from one distribution, and the learner ignores their order. The
    loss lies in [0, B], and the formula is written for B = 1.

    Examples
    --------
    >>> round(bousquet_elisseeff_loo(n=10_000, gamma=1e-4, delta=0.05), 4)
    0.0613
    """

    def formula(n: Floats, gamma: Floats, delta: Floats) -> Floats:
        bound: Floats = gamma + (4 * gamma * n + 1) * np.sqrt(-np.log(delta) / 2) / np.sqrt(n)
        return bound

    return evaluate(formula, loss_bound, n=n, gamma=NON_NEGATIVE.array("gamma", gamma), delta=delta)


def _markov(
    n: Floats, delta: Floats, hypothesis_stability: Floats, pointwise_stability: Floats | float = 0.0
) -> Floats:
    return np.sqrt(0.5 / n + 3 * (hypothesis_stability + pointwise_stability)) / np.sqrt(delta)


@documented(
    _THEOREM_11,
    _PROOF,
    statistic="loo_quantile",
    formula="sqrt((1 + 6 n hypothesis_stability) / (2 n delta))",
    published=True,
    needs_removal=True,
)
def bousquet_elisseeff_hypothesis(
    *, n: ArrayLike, hypothesis_stability: ArrayLike, delta: ArrayLike, loss_bound: ArrayLike = 1.0
) -> Values:
    """Bound how far the true risk exceeds the leave-one-out error, from hypothesis stability.

    It needs no uniform stability, and so covers learners such as nearest neighbour, whose hypothesis
    stability under the 0/1 loss is at most 1/n.

    Notes
    -----
    The n examples are independent draws from one distribution, and the learner ignores their order. The
    loss lies in [0, B], and the formula is written for B = 1. At a measured stability, the result is an
    estimate and guarantees nothing.

    Examples
    --------
    >>> round(bousquet_elisseeff_hypothesis(n=10_000, hypothesis_stability=1e-4, delta=0.05), 4)
    0.0837
    """
    return evaluate(_markov, loss_bound, n=n, hypothesis_stability=hypothesis_stability, delta=delta)


@documented(
    _THEOREM_11,
    _PROOF,
    statistic="quantile",
    formula="sqrt((1 + 6 n (pointwise_stability + hypothesis_stability)) / (2 n delta))",
    source=f"{_THEOREM_11.short}, with a term that stabgen adds",
    needs_removal=True,
)
def bousquet_elisseeff_pointwise(
    *,
    n: ArrayLike,
    pointwise_stability: ArrayLike,
    hypothesis_stability: ArrayLike,
    delta: ArrayLike,
    loss_bound: ArrayLike = 1.0,
) -> Values:
    """Bound the gap from pointwise hypothesis stability and hypothesis stability together.

    We recall the theorem with ``12 n pointwise_stability`` for the second term, which is this bound when the
    two stabilities are equal. In that form it is false: docs/proofs.md has a learner with a pointwise
    stability of 0 and a gap of 1.

    Parameters
    ----------
    pointwise_stability : array_like
        The mean absolute change of the loss at an example when that example is removed.

    Notes
    -----
    The n examples are independent draws from one distribution, and the learner ignores their order. The
    loss lies in [0, B], and the formula is written for B = 1. At measured stabilities, the result is an
    estimate and guarantees nothing.

    Examples
    --------
    >>> stabilities = dict(pointwise_stability=1e-4, hypothesis_stability=1e-4)
    >>> round(bousquet_elisseeff_pointwise(n=10_000, delta=0.05, **stabilities), 4)
    0.114
    """
    return evaluate(
        _markov,
        loss_bound,
        n=n,
        pointwise_stability=pointwise_stability,
        hypothesis_stability=hypothesis_stability,
        delta=delta,
    )
