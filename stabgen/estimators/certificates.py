"""From a fitted model's measured loss to its certificate."""

import math
from collections.abc import Iterable

from stabgen import bounds
from stabgen.guarantees import Certificate, Stability
from stabgen.validation import COUNT, DELTA

_CHECKED_PROOF = (
    "The proofs are model-written and not peer-reviewed. For finite populations, Coq checks the bound "
    "(theorem risk) and the gamma of stabgen's own learners. It does not check the step to other "
    "distributions or the floating-point code."
)
_UNCHECKED_PROOF = "The bound's proof is model-written and not peer-reviewed, and Coq has not checked it."
PROOF_NOTES = (_CHECKED_PROOF, _UNCHECKED_PROOF)


def _shared_delta(delta: float, settings_tried: int) -> tuple[float, int, float]:
    delta, settings = DELTA.number("delta", delta), COUNT.integer("settings_tried", settings_tried)
    return delta, settings, delta / settings


def stability_certificate(
    *,
    empirical_risk: float,
    n: int,
    stability: Stability,
    delta: float,
    solver_error: float = 0.0,
    settings_tried: int = 1,
    assumptions: Iterable[str] = (),
) -> Certificate:
    """Certify the exact minimiser, and pay ``solver_error`` twice: to reach it, and to come back."""
    delta, settings, share = _shared_delta(delta, settings_tried)
    gamma = stability.effective_gamma
    # Written so that a NaN becomes 1.
    error = solver_error if solver_error < 1 else 1.0
    start = empirical_risk + error if empirical_risk + error < 1 else 1.0
    exact = float(bounds.risk(empirical_risk=start, n=n, gamma=gamma, delta=share))
    return Certificate(
        certified_risk=min(1.0, exact + error),
        empirical_risk=empirical_risk,
        n=n,
        delta=delta,
        gamma=gamma,
        bound=str(bounds.tightest_name(n=n, gamma=gamma, delta=share)),
        loss=stability.loss,
        assumptions=(*assumptions, _CHECKED_PROOF),
        solver_error=error,
        status=stability.source,
        settings_tried=settings,
    )


def out_of_bag_certificate(
    *,
    out_of_bag_loss: float,
    n: int,
    bag_size: int,
    loss: str,
    delta: float,
    settings_tried: int = 1,
    assumptions: Iterable[str] = (),
) -> Certificate:
    """Certify the members' mean risk R by kl(a || R) <= ln(2 sqrt(k) / delta) / k, with k = n - bag_size.

    a is the mean of each member's own loss outside its bag. Each member obeys Maurer's moment bound on its
    k unseen rows, and Jensen's inequality carries that over to the mean, however the bags overlap.
    """
    delta, settings, share = _shared_delta(delta, settings_tried)
    unseen = n - bag_size
    if unseen < 1:
        raise ValueError(f"No row is out of bag: bag_size must be below the {n:,} rows; got {bag_size:,}.")
    level = share / (2 * math.sqrt(unseen))
    return Certificate(
        certified_risk=float(bounds.kl(empirical_risk=out_of_bag_loss, n=unseen, delta=level)),
        empirical_risk=out_of_bag_loss,
        n=n,
        delta=delta,
        gamma=None,
        bound="out_of_bag_kl",
        loss=loss,
        assumptions=(*assumptions, _UNCHECKED_PROOF),
        settings_tried=settings,
    )
