"""The record of what a mechanism costs, and the two neighbour relations that it can be about."""

from __future__ import annotations

import math
from dataclasses import dataclass
from enum import StrEnum
from fractions import Fraction

from stabgen.privacy.exact import decimal, decimal_above, exactly
from stabgen.text import rounded_up
from stabgen.validation import EPSILON, NON_NEGATIVE, PROBABILITY, one_of


class Neighbours(StrEnum):
    """Name the pairs of datasets that must look alike. The plain strings are accepted everywhere.

    ``"bounded"``: one record is replaced, and the number of records is public.
    ``"unbounded"``: one record is added or removed.

    References
    ----------
    Kifer and Machanavajjhala (2011), "No free lunch in data privacy".

    Examples
    --------
    >>> Neighbours.BOUNDED == "bounded"
    True
    """

    BOUNDED = "bounded"
    UNBOUNDED = "unbounded"


def relation(neighbours: object) -> Neighbours:
    """``neighbours`` as a member of the enum."""
    return Neighbours(one_of("neighbours", neighbours, map(str, Neighbours)))


def require_relation(name: str, found: Neighbours, needed: Neighbours) -> None:
    """Refuse to mix the two relations."""
    if found is not needed:
        remedy = (
            "Convert it with .as_bounded()."
            if needed is Neighbours.BOUNDED
            else "Nothing about bounded neighbours implies anything about unbounded ones; derive it afresh."
        )
        raise ValueError(f"{name} must be for {needed} neighbours; got one for {found} neighbours. {remedy}")


@dataclass(frozen=True, init=False)
class Cost:
    """Record that a mechanism M is (epsilon, delta)-differentially private.

    That means P[M(D) in S] <= e^epsilon P[M(D') in S] + delta, for all events S and all neighbours D and
    D'. Numbers count as the decimals that they print as, and derived costs are rounded up.

    Parameters
    ----------
    epsilon : float
        The privacy loss, from 0 to infinity.
    delta : float, default 0
        The additive slack of the guarantee.
    neighbours : {"bounded", "unbounded"}
        Whether neighbouring datasets differ by a replaced record, or by an added or removed one.

    Raises
    ------
    ValueError
        If an argument is outside its range.

    References
    ----------
    Dwork and Roth (2014), "The algorithmic foundations of differential privacy".

    Examples
    --------
    >>> print(Cost(epsilon=0.5, neighbours="unbounded").as_bounded())
    epsilon = 1, delta = 0 (bounded neighbours)
    """

    epsilon: float
    delta: float
    neighbours: Neighbours

    def __init__(self, *, epsilon: float | Fraction, delta: float | Fraction = 0, neighbours: str) -> None:
        if EPSILON.number("epsilon", epsilon) < math.inf:
            epsilon = decimal_above(exactly(NON_NEGATIVE, "epsilon", epsilon))
        object.__setattr__(self, "epsilon", float(epsilon))
        object.__setattr__(self, "delta", decimal_above(exactly(PROBABILITY, "delta", delta)))
        object.__setattr__(self, "neighbours", relation(neighbours))

    def as_bounded(self) -> Cost:
        """The cost under replacement: a removal and an addition give (2 epsilon, (1 + e^epsilon) delta).

        There is no way back: publishing the number of records is free under replacement.

        Returns
        -------
        Cost
            A cost for bounded neighbours, which is this one if it is for them already.
        """
        if self.neighbours is Neighbours.BOUNDED:
            return self
        delta = 0.0
        if self.delta:
            log_delta = math.log(self.delta) + self.epsilon + math.log1p(math.exp(-self.epsilon))
            delta = min(1.0, math.nextafter(math.exp(min(0.0, log_delta + 1e-12)), math.inf))
        doubled = total([self.epsilon], times=2)
        return Cost(epsilon=doubled, delta=delta, neighbours=Neighbours.BOUNDED)

    def post_processed(self) -> Cost:
        """The cost of any function of the output that does not look at the data again: this same cost.

        Returns
        -------
        Cost
            This cost, unchanged.
        """
        return self

    def __str__(self) -> str:
        epsilon, delta = rounded_up(self.epsilon), rounded_up(self.delta)
        return f"epsilon = {epsilon}, delta = {delta} ({self.neighbours} neighbours)"


def total(amounts: list[float], *, times: int = 1) -> float:
    """``times`` the exact sum of the decimals ``amounts``, rounded up."""
    if math.inf in amounts:
        return math.inf
    return decimal_above(times * sum(map(decimal, amounts), Fraction()))
