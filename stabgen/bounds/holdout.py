"""Textbook bounds on the true risk of a fixed model, from n fresh i.i.d. examples."""

import numpy as np
from numpy.typing import ArrayLike

from stabgen.bisection import last_safe
from stabgen.bounds.calculators import documented
from stabgen.bounds.numerics import log1p_deficit
from stabgen.bounds.references import CLOPPER_PEARSON, HOEFFDING
from stabgen.bounds.units import Values, common_shape, evaluate, plain
from stabgen.core.citation import Citation
from stabgen.validation import COUNT, DELTA, ArgumentError, Floats, whole_numbers

_THEOREM_1 = Citation(HOEFFDING, "Theorem 1", "memory")


def hoeffding_margin(n: Floats, delta: Floats) -> Floats:
    """sqrt(L/(2n))."""
    margin: Floats = np.sqrt(-np.log(delta) / 2) / np.sqrt(n)
    return margin


def unit_kl(empirical_risk: Floats, n: Floats, delta: Floats) -> Floats:
    """``kl`` of checked arrays, for losses in [0, 1]."""
    r, budget = empirical_risk, -np.log(delta) / n

    def divergence(u: Floats) -> Floats:
        # Two non-negative terms, where the usual two cancel. The first tends to u as r tends to 0.
        rise = u - r
        first = np.where(np.isfinite(rise / r), r * log1p_deficit(rise / r), rise)
        return first + (1 - r) * log1p_deficit(-rise / (1 - r))

    return last_safe(lambda u: divergence(u) > budget, safe=np.ones(np.broadcast(r, budget).shape), unsafe=r)


@documented(_THEOREM_1, status="textbook", published=True)
def hoeffding(
    *, empirical_risk: ArrayLike, n: ArrayLike, delta: ArrayLike, loss_bound: ArrayLike = 1.0
) -> Values:
    """Bound the true risk of a fixed model from held-out examples, by Hoeffding's inequality.

    With probability at least 1 - delta::

        risk <= empirical_risk + sqrt(ln(1/delta) / (2n))

    The bound is not capped at 1.

    Notes
    -----
    The n examples are independent draws from one distribution, and the model has not seen them. The loss
    lies in [0, B], and the formula is written for B = 1.

    Examples
    --------
    >>> round(hoeffding(empirical_risk=0.1, n=1000, delta=0.05), 4)
    0.1387
    """

    def formula(empirical_risk: Floats, n: Floats, delta: Floats) -> Floats:
        return empirical_risk + hoeffding_margin(n, delta)

    return evaluate(formula, loss_bound, empirical_risk=empirical_risk, n=n, delta=delta)


@documented(_THEOREM_1, status="textbook", published=True)
def kl(*, empirical_risk: ArrayLike, n: ArrayLike, delta: ArrayLike, loss_bound: ArrayLike = 1.0) -> Values:
    """Bound the true risk of a fixed model from held-out examples, by the Chernoff-Hoeffding bound.

    With probability at least 1 - delta, for the empirical risk r, the risk is at most the largest u with::

        r ln(r/u) + (1 - r) ln((1 - r)/(1 - u)) <= ln(1/delta) / n

    It is never above ``hoeffding``.

    Notes
    -----
    The n examples are independent draws from one distribution, and the model has not seen them. The loss
    lies in [0, B], and the formula is written for B = 1.

    Examples
    --------
    >>> round(kl(empirical_risk=0.1, n=1000, delta=0.05), 4)
    0.1248
    """
    return evaluate(unit_kl, loss_bound, empirical_risk=empirical_risk, n=n, delta=delta)


@documented(Citation(CLOPPER_PEARSON, "the upper limit", "memory"), status="textbook", published=True)
def clopper_pearson(*, errors: ArrayLike, n: ArrayLike, delta: ArrayLike) -> Values:
    """Bound the error rate of a fixed classifier from held-out examples, by the exact binomial limit.

    With probability at least 1 - delta, the error rate is at most the u that solves::

        P[Binomial(n, u) <= errors] = delta

    Parameters
    ----------
    errors : array_like
        How many of the n examples are misclassified, from 0 to n.

    Notes
    -----
    The n examples are independent draws from one distribution, the classifier has not seen them, and the
    loss is 0 or 1.

    Examples
    --------
    >>> round(clopper_pearson(errors=100, n=1000, delta=0.05), 4)
    0.117
    """
    from scipy.special import betaincc

    arrays = {
        "errors": whole_numbers(0).array("errors", errors),
        "n": COUNT.array("n", n),
        "delta": DELTA.array("delta", delta),
    }
    common_shape(**arrays)
    wrong, size, level = np.broadcast_arrays(*arrays.values())
    if (excess := wrong > size).any():
        raise ArgumentError("errors", int(wrong[excess][0]), f"at most n, which is {size[excess][0]:,.0f}")

    def at_most(u: Floats) -> Floats:
        probability: Floats = betaincc(wrong + 1, size - wrong, u)
        return probability

    with np.errstate(all="ignore"):
        chernoff = unit_kl(wrong / size, size, level)
        exact = last_safe(lambda u: at_most(u) <= level, safe=chernoff, unsafe=0.0)
        # A probability that underflowed proves nothing, and the kl bound is always valid.
        return plain(np.where((wrong < size) & (at_most(exact) > 0), exact, chernoff))
