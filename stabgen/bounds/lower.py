"""Lower bounds: gaps that some stable learner reaches with probability above delta.

No theorem in n, gamma and delta alone can promise less. Doubt about a probability lowers the answer.
"""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from stabgen.bounds.calculators import documented
from stabgen.bounds.coins import MAX_TABLE, Coins, memoriser_gap
from stabgen.bounds.references import our_proof
from stabgen.bounds.units import Values, plain, unit_arguments
from stabgen.validation import ArgumentError, Floats

MAX_N = MAX_TABLE
MAX_GAMMA = 0.5

_PROOF = our_proof("Lower bounds")


def _evaluate(
    law: Callable[..., Floats], loss_bound: ArrayLike, *, power: int = 1, **given: ArrayLike | None
) -> Values:
    """``law(coins, gamma)`` or ``law(coins, gamma, delta)``, in the loss's units to the ``power``."""
    scale, arrays = unit_arguments(loss_bound, **given)
    used = [arrays[name] for name in ("n", "gamma", "delta") if name in arrays]
    scale, n, gamma, *delta = np.broadcast_arrays(scale, *used)
    if (n > MAX_N).any():
        hint = "A lower bound needs an exact binomial table; the upper bounds have no such limit."
        raise ArgumentError("n", int(n.max()), f"at most {MAX_N:,} for a lower bound", hint)
    if (refused := gamma > MAX_GAMMA).any():
        allowed = "at most half of loss_bound for a lower bound (beta, at most loss_bound)"
        raise ArgumentError(
            "gamma", (gamma * scale)[refused][0], allowed, "Beyond that, no bound is below 1."
        )
    values = np.empty(n.shape)
    for size in np.unique(n):
        here = n == size
        values[here] = law(Coins(int(size)), *(each[here] for each in (gamma, *delta)))
    with np.errstate(over="ignore"):
        return plain(values * scale**power)


@documented(_PROOF)
def coin_memoriser(
    *,
    n: ArrayLike,
    gamma: ArrayLike | None = None,
    delta: ArrayLike,
    beta: ArrayLike | None = None,
    loss_bound: ArrayLike = 1.0,
) -> Values:
    """Give a lower bound on every tail bound, from a learner that memorises its examples.

    Scored on a fair coin, that learner has, with probability above delta::

        gap >= 2 gamma + (1 - 2 gamma)(1/2 - k/n)

    Here k is the least count with ``P[Binomial(n, 1/2) <= k] > delta``. The value can be negative for a delta
    of 1/2 or more.

    Raises
    ------
    ValueError
        If an argument is outside its range, the shapes do not broadcast, n is above 1,000,000, or gamma is
        above half of ``loss_bound``.

    Examples
    --------
    >>> round(coin_memoriser(n=100, gamma=0.01, delta=0.05), 6)
    0.0984
    """

    def law(coins: Coins, gamma: Floats, delta: Floats) -> Floats:
        return memoriser_gap(gamma, coins.shortfall(delta))

    return _evaluate(law, loss_bound, n=n, gamma=gamma, delta=delta, beta=beta)


@documented(_PROOF)
def signed_memoriser(
    *,
    n: ArrayLike,
    gamma: ArrayLike | None = None,
    delta: ArrayLike,
    beta: ArrayLike | None = None,
    loss_bound: ArrayLike = 1.0,
) -> Values:
    """Give a lower bound on every two-sided tail bound, from a memoriser that follows the sampling error.

    Its memory moves the gap away from 0, on whichever side the coins fell. With probability above delta::

        |gap| >= 2 gamma + (1 - 2 gamma)(1/2 - k/n)

    Here k is the least count with ``2 P[Binomial(n, 1/2) <= k] > delta``.

    Raises
    ------
    ValueError
        If an argument is outside its range, the shapes do not broadcast, n is above 1,000,000, or gamma is
        above half of ``loss_bound``.

    Examples
    --------
    >>> round(signed_memoriser(n=100, gamma=0.01, delta=0.05), 6)
    0.118
    """

    def law(coins: Coins, gamma: Floats, delta: Floats) -> Floats:
        return memoriser_gap(gamma, coins.deviation(delta))

    return _evaluate(law, loss_bound, n=n, gamma=gamma, delta=delta, beta=beta)


@documented(_PROOF)
def signed_memoriser_second_moment(
    *,
    n: ArrayLike,
    gamma: ArrayLike | None = None,
    beta: ArrayLike | None = None,
    loss_bound: ArrayLike = 1.0,
) -> Values:
    """Give a lower bound on every bound on the mean squared gap, from the learner of `signed_memoriser`.

    With K the number of ones among n fair coins, that learner has::

        E gap^2 = 4 gamma^2 + 4 gamma (1 - 2 gamma) E|1/2 - K/n| + (1 - 2 gamma)^2/(4n)

    Raises
    ------
    ValueError
        If an argument is outside its range, the shapes do not broadcast, n is above 1,000,000, or gamma is
        above half of ``loss_bound``.

    Examples
    --------
    >>> round(signed_memoriser_second_moment(n=100, gamma=0.01), 5)
    0.00436
    """
    return _evaluate(Coins.signed_second_moment, loss_bound, power=2, n=n, gamma=gamma, beta=beta)


@documented(_PROOF)
def many_features(
    *,
    n: ArrayLike,
    gamma: ArrayLike | None = None,
    delta: ArrayLike,
    beta: ArrayLike | None = None,
    loss_bound: ArrayLike = 1.0,
) -> Values:
    """Give a lower bound on every tail bound, from a learner that bets on the best of many random bits.

    The learner bets on whichever bit was most often 1. With probability above delta, its gap is at least
    about ``(gamma/2)(ln(1/delta) - 1)``, so no bound can avoid a term linear in ``ln(1/delta)``. Where it
    reaches no gap with that probability, the answer is 0, which is the gap of a constant loss. The idea comes
    from Dewasurendra's preprint on the sharp tail of uniform stability.

    Raises
    ------
    ValueError
        If an argument is outside its range, the shapes do not broadcast, n is above 1,000,000, or gamma is
        above half of ``loss_bound``.

    Examples
    --------
    >>> round(many_features(n=100, gamma=0.01, delta=0.05), 6)
    0.0152
    """
    return _evaluate(Coins.many_features, loss_bound, n=n, gamma=gamma, delta=delta, beta=beta)
