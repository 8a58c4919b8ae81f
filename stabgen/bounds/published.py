"""Published bounds from uniform stability. None is capped at 1."""

import numpy as np
from numpy.typing import ArrayLike

from stabgen.bounds.calculators import documented, moment_bound, tail_bound
from stabgen.bounds.numerics import golden_argmin
from stabgen.bounds.references import (
    BOUSQUET_ELISSEEFF,
    BOUSQUET_KLOCHKOV_ZHIVOTOVSKIY,
    FELDMAN_VONDRAK,
    ZHU_HUA_GAO,
    our_proof,
    the_paper,
)
from stabgen.bounds.units import Values, evaluate
from stabgen.core.citation import Citation
from stabgen.validation import Floats

_FELDMAN_VONDRAK = Citation(FELDMAN_VONDRAK, "Theorem 1.2", "abstract")
_THEOREM_11 = Citation(BOUSQUET_ELISSEEFF, "Theorem 11", "restatement")
_BOTH_PAPERS = f"{FELDMAN_VONDRAK.short}; {ZHU_HUA_GAO.short}"


def unit_sensitivity(n: Floats, gamma: Floats) -> Floats:
    """s, the most that swapping one example moves the gap."""
    return 4 * gamma + 1 / n


@moment_bound(
    "64 gamma^2 + 2/n",
    _FELDMAN_VONDRAK,
    the_paper("(1)"),
    our_proof("Centring"),
    source=f"{_BOTH_PAPERS}, (1)",
    published=True,
    coq_theorem="paper_second_moment",
)
def paper_second_moment(n: Floats, gamma: Floats) -> Floats:
    """Bound the mean squared gap by inequality (1) of Zhu, Hua and Gao.

    This is Feldman and Vondrák's earlier bound, ``feldman_vondrak_second_moment``, at beta = 2 gamma.

    Examples
    --------
    >>> round(paper_second_moment(n=100, gamma=0.01), 6)
    0.0264
    """
    return 64 * gamma**2 + 2 / n


@tail_bound(
    "8 sqrt((4 gamma + 1/n) ln(8/delta))",
    _FELDMAN_VONDRAK,
    the_paper("(2)"),
    our_proof("The private pick"),
    source=f"{_BOTH_PAPERS}, (2)",
    published=True,
    coq_theorem="paper_tail",
)
def paper_tail(n: Floats, gamma: Floats, delta: Floats) -> Floats:
    """Bound the gap by inequality (2) of Zhu, Hua and Gao.

    This is Feldman and Vondrák's earlier bound, ``feldman_vondrak_tail``, at beta = 2 gamma.

    Examples
    --------
    >>> round(paper_tail(n=10_000, gamma=1e-4, delta=0.05), 4)
    0.403
    """
    bound: Floats = 8 * np.sqrt(unit_sensitivity(n, gamma) * (np.log(8.0) - np.log(delta)))
    return bound


@tail_bound(
    "sqrt((64 gamma^2 + 2/n) / delta)",
    _FELDMAN_VONDRAK,
    the_paper("(1)"),
    our_proof("Centring"),
    sides=2,
    source=f"{_BOTH_PAPERS}, (1), with Markov's inequality",
    published=True,
    coq_theorem="paper_chebyshev",
)
def paper_chebyshev(n: Floats, gamma: Floats, delta: Floats) -> Floats:
    """Bound the absolute gap by Markov's inequality for ``paper_second_moment``.

    Examples
    --------
    >>> round(paper_chebyshev(n=10_000, gamma=1e-4, delta=0.05), 4)
    0.0633
    """
    return np.sqrt(paper_second_moment.formula(n, gamma)) / np.sqrt(delta)


@moment_bound(
    "16 beta^2 + 2/n",
    _FELDMAN_VONDRAK,
    our_proof("Centring"),
    published=True,
    same_as="paper_second_moment",
    coq_theorem="paper_second_moment",
)
def feldman_vondrak_second_moment(n: Floats, gamma: Floats) -> Floats:
    """Bound the mean squared gap as Feldman and Vondrák do, from replace-one stability.

    At beta = 2 gamma it is ``paper_second_moment``.

    Examples
    --------
    >>> round(feldman_vondrak_second_moment(n=100, beta=0.02), 6)
    0.0264
    """
    return paper_second_moment.formula(n, gamma)


@tail_bound(
    "8 sqrt((2 beta + 1/n) ln(8/delta))",
    _FELDMAN_VONDRAK,
    our_proof("The private pick"),
    published=True,
    same_as="paper_tail",
    coq_theorem="paper_tail",
)
def feldman_vondrak_tail(n: Floats, gamma: Floats, delta: Floats) -> Floats:
    """Bound the gap as Feldman and Vondrák do, from replace-one stability.

    At beta = 2 gamma it is ``paper_tail``.

    Examples
    --------
    >>> round(feldman_vondrak_tail(n=10_000, beta=2e-4, delta=0.05), 4)
    0.403
    """
    return paper_tail.formula(n, gamma, delta)


@documented(
    Citation(BOUSQUET_ELISSEEFF, "the proof of Theorem 12", "memory"),
    our_proof("Centring"),
    statistic="mean_gap",
    formula="min(beta, 2 gamma)",
    published=True,
    needs_bounded_loss=False,
    coq_theorem="mean_gap",
)
def mean_gap(
    *, gamma: ArrayLike | None = None, beta: ArrayLike | None = None, loss_bound: ArrayLike = 1.0
) -> Values:
    """Bound the mean of the gap over datasets, in absolute value.

    It does not depend on n or on the range of the loss. The memoriser attains it, so it cannot be improved.

    Examples
    --------
    >>> mean_gap(gamma=0.01), mean_gap(beta=0.01)
    (0.02, 0.01)
    """
    return evaluate(lambda gamma: 2 * gamma, loss_bound, gamma=gamma, beta=beta)


@moment_bound(
    "1/(2n) + 6 gamma", _THEOREM_11, source=BOUSQUET_ELISSEEFF.short, status="quoted", published=True
)
def bousquet_elisseeff_second_moment(n: Floats, gamma: Floats) -> Floats:
    """Bound the mean squared gap as Bousquet and Elisseeff do on the way to their Theorem 11.

    Examples
    --------
    >>> round(bousquet_elisseeff_second_moment(n=100, gamma=0.01), 6)
    0.065
    """
    return 0.5 / n + 6 * gamma


@tail_bound("sqrt((1/(2n) + 6 gamma) / delta)", _THEOREM_11, sides=2, status="quoted", published=True)
def bousquet_elisseeff_polynomial(n: Floats, gamma: Floats, delta: Floats) -> Floats:
    """Bound the absolute gap by Markov's inequality for ``bousquet_elisseeff_second_moment``.

    Examples
    --------
    >>> round(bousquet_elisseeff_polynomial(n=10_000, gamma=1e-4, delta=0.05), 4)
    0.114
    """
    return np.sqrt(bousquet_elisseeff_second_moment.formula(n, gamma)) / np.sqrt(delta)


@tail_bound(
    "2 gamma + (4 n gamma + 1) sqrt(ln(1/delta) / (2n))",
    Citation(BOUSQUET_ELISSEEFF, "Theorem 12", "restatement"),
    status="quoted",
    published=True,
)
def bousquet_elisseeff(n: Floats, gamma: Floats, delta: Floats) -> Floats:
    """Bound the gap by Bousquet and Elisseeff's exponential bound.

    It tends to 0 only if gamma falls faster than ``1/sqrt(n)``.

    Examples
    --------
    >>> round(bousquet_elisseeff(n=10_000, gamma=1e-4, delta=0.05), 4)
    0.0614
    """
    bound: Floats = 2 * gamma + (4 * gamma * n + 1) * np.sqrt(-np.log(delta) / 2) / np.sqrt(n)
    return bound


@tail_bound(
    "2 gamma + min over p >= 2 of delta^(-1/p) (48 sqrt(2) p gamma ceil(log2 n) + 4 sqrt(p/n))",
    Citation(BOUSQUET_KLOCHKOV_ZHIVOTOVSKIY, "Theorem 4", "original"),
    our_proof("Centring"),
    sides=2,
    status="quoted",
)
def bousquet_klochkov_zhivotovskiy(n: Floats, gamma: Floats, delta: Floats) -> Floats:
    """Bound the absolute gap through the moment inequality of Bousquet, Klochkov and Zhivotovskiy.

    The step from their theorem to these constants is our own derivation, so ``published_only`` leaves it out.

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
