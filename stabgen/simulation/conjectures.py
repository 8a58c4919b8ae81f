"""Testing a user's bound against the hard instances."""

from collections.abc import Iterable
from typing import Any

from stabgen.refutation.instances import STATISTICS
from stabgen.refutation.result import Refutation
from stabgen.refutation.search import axes_for, is_searchable, search
from stabgen.simulation.claims import resolve_claims
from stabgen.validation import ArgumentError


def refute(bound: Any, *, n: Any = None, gamma: Any = None, delta: Any = None) -> Refutation:
    """Search for a stable learner that breaks a bound, for a loss in [0, 1].

    The bound is held against the exact laws of learners that are built to have large gaps, so nothing is
    sampled. A bound that is refuted is false. One that is not refuted is not thereby proved.

    Parameters
    ----------
    bound : callable, Claim or str
        One entry of ``bounds=``: a function of any of n, gamma, beta, delta and loss_bound, which bounds the
        1 - delta quantile of the gap; a `Claim`; a dotted path; or a name of the catalogue. A claim may be on
        "quantile", "absolute_quantile", "loo_quantile", "second_moment" or "mean_gap". The function gets
        beta = 2 gamma, and may return infinity where it claims nothing.
    n, gamma, delta : number, list or tuple, optional
        One value, a list of values, or a tuple (low, high) for a range. By default the search covers n from 1
        to 10^12, gamma from 0 to 1/2 and delta from 1e-300 to 0.999.

    Returns
    -------
    Refutation
        The verdict, the largest ratio, the mildest witness, and a config that simulates it.

    Raises
    ------
    ValueError
        If the bound is about something else, raises an error or returns NaN, or if the search is outside its
        ranges or has more than a million points.

    Examples
    --------
    >>> import math
    >>> def my_tail(*, n, gamma, delta):
    ...     return gamma + math.sqrt(math.log(1 / delta) / (2 * n))
    >>> refute(my_tail).refuted, refute(my_tail, gamma=0).refuted, refute("tilt").refuted
    (True, False, False)
    """
    if bound is None or (isinstance(bound, Iterable) and not isinstance(bound, str | dict)):
        raise ArgumentError("bound", bound, "one function, claim or name", "Call refute for each bound.")
    (claim,) = resolve_claims([bound], with_built_in=True)
    if not is_searchable(claim):
        raise ValueError(
            f"refute cannot judge {claim.name}. It needs a bound in n, gamma, beta, delta and loss_bound "
            f"alone, on one of {', '.join(STATISTICS)}. A simulation can judge any other, in bounds=."
        )
    axes = axes_for(claim, n=n, gamma=gamma, delta=delta)
    return Refutation._of(claim, bound, axes, search(claim, axes))
