"""Bounds on the gap through a centred sum that is never further than 2 gamma from it."""

import numpy as np

from stabgen.arguments import Floats
from stabgen.bounds.calculators import moment_bound, tail_bound

_SOURCE = "stabgen, by centring"


def _deviation(n: Floats, gamma: Floats) -> Floats:
    """sqrt(v), which bounds the standard deviation of the centred sum."""
    return np.sqrt(0.25 / n + (1 - 1 / n) * gamma**2)


@moment_bound(source=_SOURCE, status="proved")
def sharp_second_moment(n: Floats, gamma: Floats) -> Floats:
    """E gap^2 <= (2 gamma + sqrt(v))^2, which is at most 10 gamma^2 + 1/(2n).

    Examples
    --------
    >>> round(sharp_second_moment(n=100, gamma=0.01), 6)
    0.005038
    """
    return (2 * gamma + _deviation(n, gamma)) ** 2


@tail_bound(sides=2, source=f"{_SOURCE} and Chebyshev's inequality", status="proved")
def chebyshev(n: Floats, gamma: Floats, delta: Floats) -> Floats:
    """With probability at least 1 - delta, |gap| <= 2 gamma + sqrt(v/delta).

    Examples
    --------
    >>> round(chebyshev(n=10_000, gamma=1e-4, delta=0.05), 4)
    0.0226
    """
    return 2 * gamma + _deviation(n, gamma) / np.sqrt(delta)


@tail_bound(sides=1, source=f"{_SOURCE} and Cantelli's inequality", status="proved")
def cantelli(n: Floats, gamma: Floats, delta: Floats) -> Floats:
    """With probability at least 1 - delta, gap <= 2 gamma + sqrt(v (1 - delta) / delta).

    Examples
    --------
    >>> round(cantelli(n=10_000, gamma=1e-4, delta=0.05), 4)
    0.022
    """
    return 2 * gamma + _deviation(n, gamma) * np.sqrt(1 - delta) / np.sqrt(delta)


@tail_bound(sides=1, source=f"{_SOURCE} and the Azuma-Hoeffding inequality", status="proved")
def martingale(n: Floats, gamma: Floats, delta: Floats) -> Floats:
    """With probability at least 1 - delta, gap <= 2 gamma + sqrt(q L / (2n)).

    Here q = 1 + 4 gamma (n - 1) + (8/3) gamma^2 (n - 1)(2n - 1).

    Examples
    --------
    >>> round(martingale(n=10_000, gamma=1e-4, delta=0.05), 4)
    0.0395
    """
    others = gamma * (n - 1)
    mean_squared_range = 1 + 4 * others + 8 / 3 * others * (2 * others + gamma)
    bound: Floats = 2 * gamma + np.sqrt(mean_squared_range * -np.log(delta) / 2) / np.sqrt(n)
    return bound
