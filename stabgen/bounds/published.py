"""The bounds of the paper and of the earlier literature. None is capped at 1."""

import numpy as np

from stabgen.arguments import Floats
from stabgen.bounds.calculators import PAPER, moment_bound, tail_bound
from stabgen.bounds.numerics import golden_argmin

_BOUSQUET_ELISSEEFF = "Bousquet and Elisseeff (2002)"


def unit_sensitivity(n: Floats, gamma: Floats) -> Floats:
    """s, the most that swapping one example moves the gap."""
    return 4 * gamma + 1 / n


@moment_bound(source=f"{PAPER}, (1)", status="proved")
def paper_second_moment(n: Floats, gamma: Floats) -> Floats:
    """E gap^2 <= 64 gamma^2 + 2/n.

    Examples
    --------
    >>> round(paper_second_moment(n=100, gamma=0.01), 6)
    0.0264
    """
    return 64 * gamma**2 + 2 / n


@tail_bound(sides=1, source=f"{PAPER}, (2)", status="proved")
def paper_tail(n: Floats, gamma: Floats, delta: Floats) -> Floats:
    """With probability at least 1 - delta, gap <= 8 sqrt(s ln(8/delta)).

    Examples
    --------
    >>> round(paper_tail(n=10_000, gamma=1e-4, delta=0.05), 4)
    0.403
    """
    bound: Floats = 8 * np.sqrt(unit_sensitivity(n, gamma) * (np.log(8.0) - np.log(delta)))
    return bound


@tail_bound(sides=2, source=f"{PAPER}, (1), with Markov's inequality", status="proved")
def paper_chebyshev(n: Floats, gamma: Floats, delta: Floats) -> Floats:
    """With probability at least 1 - delta, |gap| <= sqrt((64 gamma^2 + 2/n) / delta).

    Examples
    --------
    >>> round(paper_chebyshev(n=10_000, gamma=1e-4, delta=0.05), 4)
    0.0633
    """
    return np.sqrt(paper_second_moment.formula(n, gamma)) / np.sqrt(delta)


@moment_bound(source=_BOUSQUET_ELISSEEFF, status="quoted")
def bousquet_elisseeff_second_moment(n: Floats, gamma: Floats) -> Floats:
    """E gap^2 <= 1/(2n) + 6 gamma.

    Examples
    --------
    >>> round(bousquet_elisseeff_second_moment(n=100, gamma=0.01), 6)
    0.065
    """
    return 0.5 / n + 6 * gamma


@tail_bound(sides=2, source=f"{_BOUSQUET_ELISSEEFF}, Theorem 11", status="quoted")
def bousquet_elisseeff_polynomial(n: Floats, gamma: Floats, delta: Floats) -> Floats:
    """With probability at least 1 - delta, |gap| <= sqrt((1/(2n) + 6 gamma) / delta).

    Examples
    --------
    >>> round(bousquet_elisseeff_polynomial(n=10_000, gamma=1e-4, delta=0.05), 4)
    0.114
    """
    return np.sqrt(bousquet_elisseeff_second_moment.formula(n, gamma)) / np.sqrt(delta)


@tail_bound(sides=1, source=f"{_BOUSQUET_ELISSEEFF}, Theorem 12", status="quoted")
def bousquet_elisseeff(n: Floats, gamma: Floats, delta: Floats) -> Floats:
    """With probability at least 1 - delta, gap <= 2 gamma + (4 n gamma + 1) sqrt(L/(2n)).

    Examples
    --------
    >>> round(bousquet_elisseeff(n=10_000, gamma=1e-4, delta=0.05), 4)
    0.0614
    """
    bound: Floats = 2 * gamma + (4 * gamma * n + 1) * np.sqrt(-np.log(delta) / 2) / np.sqrt(n)
    return bound


@tail_bound(sides=2, source="Bousquet, Klochkov and Zhivotovskiy (2020), Theorem 4", status="quoted")
def bousquet_klochkov_zhivotovskiy(n: Floats, gamma: Floats, delta: Floats) -> Floats:
    """With probability at least 1 - delta, |gap| <= 2 gamma + the least Markov bound on a p-th moment.

    That is the minimum over p >= 2 of delta^(-1/p) (48 sqrt(2) p gamma ceil(log2 n) + 4 sqrt(p/n)). The
    step from the theorem to the gap is our own derivation.

    Examples
    --------
    >>> round(bousquet_klochkov_zhivotovskiy(n=10_000, gamma=1e-4, delta=0.05), 3)
    0.958
    """
    log_term = -np.log(delta)
    # The bit length of n - 1 is ceil(log2 n) exactly, where a logarithm could round down.
    slope = 48 * np.sqrt(2.0) * gamma * np.frexp(n - 1)[1]

    def markov(p: Floats) -> Floats:
        level: Floats = np.exp(log_term / p) * (slope * p + 4 * np.sqrt(p / n))
        return level

    inside = golden_argmin(markov, 2, 2 + 2 * log_term)
    return 2 * gamma + np.minimum(markov(inside), markov(np.array(2.0)))
