"""What each hard instance attains of each statistic, for a loss in [0, 1].

Removing a row moves every instance's loss by at most gamma, and replacing one by at most 2 gamma.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from stabgen.bounds.coins import Coins, memoriser_gap
from stabgen.validation import Floats

QUANTILES = ("quantile", "absolute_quantile", "loo_quantile")
STATISTICS = (*QUANTILES, "second_moment", "mean_gap")
# The learner that simulates each instance. many_features has none, since it needs exponentially many bits.
LEARNERS = {"coin_memoriser": "memoriser", "signed_memoriser": "signed_memoriser", "mean_field": "mean_field"}
FAIR = 0.5

# On more rows, a fair coin is nearly the worst.
_MAX_BIASED_N = 1000
_BIASES = (0.001, *(k / 100 for k in range(1, 100) if k != 50), 0.999, 0.9999, 0.999999, 0.999999999)


class Law(NamedTuple):
    """An instance's value at each point, on a coin that shows 1 with probability ``p``."""

    instance: str
    attained: Floats
    p: Floats | float = FAIR


def coins_of(n: int) -> Coins:
    return Coins(n, _BIASES if n <= _MAX_BIASED_N else ())


def laws(statistic: str, coins: Coins, gamma: Floats, delta: Floats) -> Iterator[Law]:
    """The instances that can be the worst for ``statistic``, with those on a fair coin first."""
    if statistic == "mean_gap":
        yield Law("coin_memoriser", 2 * gamma)
        return
    if statistic == "second_moment":
        yield Law("signed_memoriser", coins.signed_second_moment(gamma))
        return
    for law in _quantiles(coins, gamma, delta, is_absolute=statistic == "absolute_quantile"):
        # Left out, a row costs at most gamma more than in training.
        yield law._replace(attained=law.attained - gamma * (statistic == "loo_quantile"))


def _quantiles(coins: Coins, gamma: Floats, delta: Floats, *, is_absolute: bool) -> Iterator[Law]:
    if is_absolute:
        yield Law("signed_memoriser", memoriser_gap(gamma, coins.deviation(delta)))
    else:
        yield Law("coin_memoriser", memoriser_gap(gamma, coins.shortfall(delta)))
        yield Law("mean_field", coins.mean_field(gamma, delta))
    # Where it reaches nothing it gives the 0 of a constant loss, which is no value of its own.
    reached = coins.many_features(gamma, delta)
    yield Law("many_features", np.where(reached > 0, reached, -np.inf))
    # Above a delta of 1/2 sampling only lowers the quantile, so a coin that never shows 1 does better.
    yield Law("coin_memoriser", 2 * gamma, 0.0)
    if coins.biases:
        shortfall, p = coins.biased_shortfall(delta)
        yield Law("coin_memoriser", memoriser_gap(gamma, shortfall), p)


def ratios(attained: Floats, bound: Floats) -> Floats:
    """``attained`` over ``bound``, on the safe side. It is infinite above a bound of 0 or less."""
    # A quantile is a difference of numbers near 1/2, and a bound such as exp(beta) - 1 one of numbers near 1.
    # So neither's rounding error is a relative one.
    sure = attained - 1e-15
    with np.errstate(all="ignore"):
        return np.where(bound > 0, np.maximum(sure, 0) / bound, np.where(sure > bound, np.inf, 0.0))


def refutes(ratio: Floats) -> np.typing.NDArray[np.bool_]:
    """Whether the excess is more than rounding in the bound's own formula explains."""
    return ratio > 1 + 1e-9
