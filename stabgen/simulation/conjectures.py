"""Testing a user's bound against the hard instances."""

import math
import time
from collections.abc import Hashable, Iterable
from contextlib import suppress
from dataclasses import replace
from typing import Any

from stabgen.bounds import metadata
from stabgen.core.bound import Bound
from stabgen.core.info import CellInfo
from stabgen.refutation.instances import STATISTICS
from stabgen.refutation.result import Refutation
from stabgen.refutation.search import MIN_DELTA, Axis, axes_for, is_searchable, search
from stabgen.simulation.claims import resolve_claims
from stabgen.text import joined
from stabgen.validation import ArgumentError

# A simulation spends no more than this on testing one bound, which is then taken to exclude what is left.
_SECONDS = 10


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
        takes = f", which takes {joined(claim.measured)}" if claim.measured else ""
        raise ValueError(
            f"refute cannot judge {claim.name}{takes}. It needs a bound in n, gamma, beta, delta and "
            f"loss_bound alone, on one of {', '.join(STATISTICS)}. "
            "A simulation can judge any other, in bounds=."
        )
    axes = axes_for(claim, n=n, gamma=gamma, delta=delta)
    return Refutation._of(claim, bound, axes, search(claim, axes))


class Counterexamples:
    """The searches of one simulation or run, so that cells which ask the same of a bound share one."""

    def __init__(self) -> None:
        self._searched: dict[Hashable, Bound] = {}

    def marked(self, claims: Iterable[Bound], info: CellInfo) -> tuple[Bound, ...]:
        """``claims``, with a counterexample on each of the user's that is false of some stable learner."""
        return tuple(replace(claim, counterexample=self._of(claim, info)) for claim in claims)

    def _of(self, claim: Bound, info: CellInfo) -> str:
        # A bound that takes no stability is about the learner in hand, and claims nothing of others.
        if claim.built_in or not claim.needs_gamma or not is_searchable(claim):
            return ""
        # Likewise, one that does not take n or delta was written for the cell's.
        own = {"n": info.n, "delta": max(info.delta, MIN_DELTA)}
        fixed = {name: value for name, value in own.items() if name not in claim.inputs}
        # The entry keeps the function, and so its id, alive.
        key = id(claim.function), claim.statistic, info.loss_bound, *fixed.items()
        if key not in self._searched:
            found = _counterexample(claim, axes_for(claim, **fixed), info.loss_bound)
            self._searched[key] = replace(claim, counterexample=found)
        return self._searched[key].counterexample


def _counterexample(claim: Bound, axes: list[Axis], loss_bound: float) -> str:
    """With the instances scaled to the cell's loss. A point at which the bound does not work is left out."""
    deadline, scale = time.monotonic() + _SECONDS, loss_bound if loss_bound < math.inf else 1.0
    unit = scale ** metadata.STATISTICS[str(claim.statistic)].power

    def where_defined(**point: float) -> float:
        point |= {name: scale * point[name] for name in ("gamma", "beta") if name in point}
        with suppress(ValueError):
            if time.monotonic() < deadline:
                return claim.evaluate(**point | {"loss_bound": loss_bound}) / unit
        return math.inf

    witness = Refutation._of(claim, None, axes, search(replace(claim, function=where_defined), axes)).witness
    if witness is None or scale == 1:
        return str(witness or "")
    scaled = witness._replace(gamma=float(f"{scale * witness.gamma:.12g}"))
    return f"{scaled}, with its loss scaled to [0, {scale:g}]"
