"""What independent climbs say of the gap's tail, and of its quantile."""

import math
from collections.abc import Sequence

import numpy as np

from stabgen.simulation.intervals import TAIL, Interval
from stabgen.simulation.tail.splitting import Climb
from stabgen.validation import Floats


def probabilities(climbs: Sequence[Climb], levels: Floats | Sequence[float]) -> Floats:
    """Each climb's estimate of P[gap > level], in the shape (climbs, levels)."""
    return np.array(
        [
            # Summed from the top, since the deepest weights would vanish beside the others.
            np.append(np.cumsum(weights[::-1])[::-1], 0.0)[np.searchsorted(gaps, levels, side="right")]
            for gaps, weights, _ in climbs
        ]
    )


def table(climbs: Sequence[Climb], levels: list[float]) -> dict[str, list[float]]:
    each = probabilities(climbs, levels)
    se = each.std(axis=0, ddof=1) / math.sqrt(len(climbs))
    return {"level": levels, "probability": each.mean(axis=0).tolist(), "probability_se": se.tolist()}


def quantile(climbs: Sequence[Climb], delta: float) -> Interval:
    """The 1 - delta quantile. It has no upper end, since every climb may miss a route to a large gap.

    At the true quantile each estimate p has a mean of at most delta, so the product of (1 + p/delta)/2 has a
    mean of at most 1. That product falls as the level rises, so Markov's inequality gives a lower end.
    """
    gaps = np.unique(np.concatenate([climb.gaps for climb in climbs]))
    each = probabilities(climbs, gaps)
    mean, evidence = each.mean(axis=0), np.log((1 + each / delta) / 2).sum(axis=0)
    # The estimates step down at each gap, so rejecting one rejects every level short of the next.
    rejected, at = int((evidence >= -math.log(TAIL)).sum()), int((mean > delta).sum())
    low = gaps[rejected] - 2 * max(climb.solver_error for climb in climbs) if rejected else -math.inf
    # The probability's relative error, times the slope of the level against ln(1/probability).
    reached = each[:, at - 1] if at else np.ones(len(climbs))
    error = reached.std(ddof=1) / reached.mean() / math.sqrt(len(climbs))
    below, above = (gaps[(mean > delta * math.exp(shift)).sum()] for shift in (1, -1))
    return Interval(float(gaps[at]), float(low), math.inf, float(error * (above - below) / 2))
