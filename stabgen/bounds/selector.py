"""The claims in the paper's proof, about a private pick among m datasets, and the best bound that it gives.

X and Y are the mean empirical and true risk of the picked dataset; the null option has both at 0.
"""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from stabgen.bounds.calculators import documented, tail_bound
from stabgen.bounds.numerics import golden_argmin
from stabgen.bounds.published import unit_sensitivity
from stabgen.bounds.references import ZHU_HUA_GAO, our_proof, the_paper
from stabgen.bounds.units import Values, evaluate
from stabgen.validation import DELTA, ArgumentError, Floats

_PROOF = our_proof("The private pick")
_SETTING = the_paper("the proof of (2)")
_MAX_LOG_M = 709.0
_NEWTON_STEPS = 7


@documented(the_paper("below (3)"), _PROOF, published=True)
def score_sensitivity(
    *,
    n: ArrayLike,
    gamma: ArrayLike | None = None,
    beta: ArrayLike | None = None,
    loss_bound: ArrayLike = 1.0,
) -> Values:
    """Bound how far replacing one example moves a dataset's score, which is its gap.

    The bound is ``s = 4 gamma + 1/n``.

    Examples
    --------
    >>> score_sensitivity(n=100, gamma=0.01)
    0.05
    """
    return evaluate(unit_sensitivity, loss_bound, n=n, gamma=gamma, beta=beta)


@documented(_SETTING, status=None, published=True)
def paper_m(*, delta: ArrayLike) -> int | Floats:
    """Give the number of datasets in one trial of the paper's experiment.

    It is ``ln(2)/delta``, rounded up so that ``(1 - delta)^m <= 1/2``.

    Returns
    -------
    int or ndarray
        An int for a single delta. An array holds whole floats, since m can exceed 64 bits.

    Raises
    ------
    ValueError
        If delta is below 1e-308, or is not below 1.

    Examples
    --------
    >>> paper_m(delta=0.05)
    14
    """
    deltas = DELTA.array("delta", delta)
    if (deltas < 1e-308).any():
        raise ArgumentError("delta", deltas.min(), "at least 1e-308, for m to be a finite number")
    m: Floats = np.ceil(np.log(2) / deltas)
    return m if m.ndim else int(m)


@documented(_SETTING, status=None, published=True)
def paper_epsilon(
    *,
    n: ArrayLike,
    gamma: ArrayLike | None = None,
    m: ArrayLike,
    beta: ArrayLike | None = None,
    loss_bound: ArrayLike = 1.0,
) -> Values:
    """Give the privacy level of the pick in the paper's experiment.

    It is ``sqrt((4 gamma + 1/n) ln(m + 1))``.

    Returns
    -------
    float or ndarray
        The level epsilon, which has no unit. Arrays broadcast.

    Examples
    --------
    >>> round(paper_epsilon(n=100, gamma=0.01, m=14), 4)
    0.368
    """

    def formula(n: Floats, gamma: Floats, m: Floats) -> Floats:
        return np.sqrt(unit_sensitivity(n, gamma) * np.log1p(m))

    return evaluate(formula, loss_bound, power=0, n=n, gamma=gamma, m=m, beta=beta)


def _gammas(count: int) -> Callable[..., Floats]:
    """A formula for ``count`` times gamma, in the shape that it has together with epsilon."""
    return lambda gamma, epsilon: count * gamma + np.zeros_like(epsilon)


@documented(
    the_paper("(4)"),
    _PROOF,
    source=f"stabgen, correcting {ZHU_HUA_GAO.short}, (4)",
    coq_theorem="selected_risk_upper",
    statistic="risk_excess",
    formula="2 gamma",
)
def selected_risk_upper(
    *,
    gamma: ArrayLike | None = None,
    epsilon: ArrayLike = 0.0,
    beta: ArrayLike | None = None,
    loss_bound: ArrayLike = 1.0,
) -> Values:
    """Bound a private pick's true risk from above, by the corrected inequality (4').

    X and Y are the mean empirical and true risk of the dataset that an epsilon-private selector picks.

    Examples
    --------
    >>> selected_risk_upper(gamma=0.1)
    0.2
    """
    return evaluate(_gammas(2), loss_bound, gamma=gamma, epsilon=epsilon, beta=beta)


@documented(
    the_paper("(4)"),
    _PROOF,
    source=f"stabgen, correcting {ZHU_HUA_GAO.short}, (4)",
    coq_theorem="selected_risk_lower",
    statistic="risk_shortfall",
    formula="2 gamma",
)
def selected_risk_lower(
    *,
    gamma: ArrayLike | None = None,
    epsilon: ArrayLike = 0.0,
    beta: ArrayLike | None = None,
    loss_bound: ArrayLike = 1.0,
) -> Values:
    """Bound a private pick's true risk from below, by the corrected inequality (4').

    X and Y are the mean empirical and true risk of the dataset that an epsilon-private selector picks.

    Examples
    --------
    >>> selected_risk_lower(gamma=0.1)
    0.2
    """
    return selected_risk_upper(gamma=gamma, epsilon=epsilon, beta=beta, loss_bound=loss_bound)


@documented(
    the_paper("(4)"),
    status="false",
    published=True,
    coq_theorem="as_printed_is_false",
    statistic="risk_excess",
    formula="gamma",
)
def selected_risk_as_printed(
    *,
    gamma: ArrayLike | None = None,
    epsilon: ArrayLike = 0.0,
    beta: ArrayLike | None = None,
    loss_bound: ArrayLike = 1.0,
) -> Values:
    """Evaluate the paper's inequality (4), which is false. Use ``selected_risk_upper`` instead.

    X and Y are the mean empirical and true risk of the dataset that an epsilon-private selector picks.

    Examples
    --------
    >>> selected_risk_as_printed(gamma=0.1)
    0.1
    """
    return evaluate(_gammas(1), loss_bound, gamma=gamma, epsilon=epsilon, beta=beta)


def _selected_gap(gamma: Floats, epsilon: Floats) -> Floats:
    return np.tanh(epsilon / 2) + 2 * gamma


@documented(
    the_paper("(5)"),
    _PROOF,
    source=f"stabgen, correcting {ZHU_HUA_GAO.short}, (5)",
    coq_theorem="selected_gap",
    statistic="selected_gap",
    formula="tanh(epsilon/2) + 2 gamma",
)
def selected_gap(
    *,
    gamma: ArrayLike | None = None,
    epsilon: ArrayLike,
    beta: ArrayLike | None = None,
    loss_bound: ArrayLike = 1.0,
) -> Values:
    """Bound a private pick's mean gap, by the corrected inequality (5').

    X and Y are the mean empirical and true risk of the dataset that an epsilon-private selector picks.

    Examples
    --------
    >>> round(selected_gap(gamma=1e-4, epsilon=0.1), 5)
    0.05016
    """
    return evaluate(_selected_gap, loss_bound, gamma=gamma, epsilon=epsilon, beta=beta)


@documented(
    the_paper("(5)"),
    status="false",
    published=True,
    coq_theorem="as_printed_is_false",
    statistic="selected_gap",
    formula="exp(epsilon) - 1 + gamma",
)
def selected_gap_as_printed(
    *,
    gamma: ArrayLike | None = None,
    epsilon: ArrayLike,
    beta: ArrayLike | None = None,
    loss_bound: ArrayLike = 1.0,
) -> Values:
    """Evaluate the paper's inequality (5), which is false. Use ``selected_gap`` instead.

    X and Y are the mean empirical and true risk of the dataset that an epsilon-private selector picks.

    Examples
    --------
    >>> round(selected_gap_as_printed(gamma=0.1, epsilon=0.01), 5)
    0.11005
    """
    return evaluate(
        lambda gamma, epsilon: np.expm1(epsilon) + gamma, loss_bound, gamma=gamma, epsilon=epsilon, beta=beta
    )


def _utility(n: Floats, gamma: Floats, m: Floats, epsilon: Floats) -> Floats:
    return 2 * unit_sensitivity(n, gamma) * np.log1p(m) / epsilon


@documented(
    the_paper("where it is cited as Lemma 7.1"),
    _PROOF,
    published=True,
    statistic="regret",
    formula="2 (4 gamma + 1/n) ln(m + 1)/epsilon",
)
def selector_utility(
    *,
    n: ArrayLike,
    gamma: ArrayLike | None = None,
    m: ArrayLike,
    epsilon: ArrayLike,
    beta: ArrayLike | None = None,
    loss_bound: ArrayLike = 1.0,
) -> Values:
    """Bound how far the pick's score is below the best score, on average.

    X and Y are the mean empirical and true risk of the pick, which has the weights
    ``exp(epsilon score / (2s))``, with ``s = 4 gamma + 1/n``.

    Examples
    --------
    >>> round(selector_utility(n=100, gamma=0.01, m=14, epsilon=1), 4)
    0.2708
    """
    return evaluate(_utility, loss_bound, n=n, gamma=gamma, m=m, epsilon=epsilon, beta=beta)


@documented(
    the_paper("the step after (5)"),
    _PROOF,
    statistic="maximum",
    formula="exp(epsilon) - 1 + 2 gamma + 2 (4 gamma + 1/n) ln(m + 1)/epsilon",
)
def expected_maximum(
    *,
    n: ArrayLike,
    gamma: ArrayLike | None = None,
    m: ArrayLike,
    epsilon: ArrayLike,
    beta: ArrayLike | None = None,
    loss_bound: ArrayLike = 1.0,
) -> Values:
    """Bound the mean of the largest gap among m datasets.

    The paper has gamma where the corrected inequality (5') gives 2 gamma.

    Examples
    --------
    >>> round(expected_maximum(n=10_000, gamma=1e-4, m=14, epsilon=0.05), 4)
    0.1056
    """

    def formula(n: Floats, gamma: Floats, m: Floats, epsilon: Floats) -> Floats:
        return np.expm1(epsilon) + 2 * gamma + _utility(n, gamma, m, epsilon)

    return evaluate(formula, loss_bound, n=n, gamma=gamma, m=m, epsilon=epsilon, beta=beta)


def _best_epsilon(price: Floats) -> Floats:
    """The epsilon in (0, 2] that minimises tanh(epsilon/2) + price/epsilon."""
    # x = epsilon/2 solves x / cosh(x) = target. That is concave on (0, 1], so Newton climbs to the root.
    half = target = np.minimum(np.sqrt(price / 2), 1 / np.cosh(1.0))
    for _ in range(_NEWTON_STEPS):
        half = half - (half - target * np.cosh(half)) / (1 - half * np.tanh(half))
    epsilon: Floats = 2 * np.minimum(half, 1)
    return epsilon


@tail_bound(
    "min over m, epsilon of (2 gamma + tanh(epsilon/2) + (4 gamma + 1/n) ln(m + 1) / epsilon) "
    "/ (1 - (1 - delta)^m)",
    _PROOF,
    _SETTING,
    source=f"stabgen, by optimising the proof of {ZHU_HUA_GAO.short}",
)
def tuned_selector(n: Floats, gamma: Floats, delta: Floats) -> Floats:
    """Bound the gap by the best that the paper's argument gives.

    The minimum is over whole m >= 1 and epsilon in (0, 2].

    Examples
    --------
    >>> round(tuned_selector(n=10_000, gamma=1e-4, delta=0.05), 4)
    0.0673
    """
    sensitivity, log_miss = unit_sensitivity(n, gamma), np.log1p(-delta)

    def bound(m: Floats) -> Floats:
        price = sensitivity * np.log1p(m)
        epsilon = _best_epsilon(price)
        return (_selected_gap(gamma, epsilon) + price / epsilon) / -np.expm1(m * log_miss)

    # The best m delta lies between 0.01 and 20, unless m = 1 is best.
    low, high = (np.clip(np.log(factor) - np.log(delta), 0, _MAX_LOG_M) for factor in (0.01, 20))
    below = np.floor(np.exp(golden_argmin(lambda log_m: bound(np.exp(log_m)), low, high)))
    return np.fmin(bound(below), bound(below + 1))
