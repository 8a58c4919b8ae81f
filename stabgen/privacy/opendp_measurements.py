"""OpenDP measurements, each calibrated until OpenDP's own accounting confirms its cost."""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from fractions import Fraction
from functools import lru_cache
from types import SimpleNamespace
from typing import Any

import numpy as np

from stabgen.bisection import bisect
from stabgen.extras import require
from stabgen.privacy.exact import decimal_below, float_above
from stabgen.privacy.gaussian_curve import gaussian_sigma
from stabgen.privacy.responses import randomized_response_probabilities
from stabgen.privacy.selection import scale_factor
from stabgen.validation import ArgumentError

# Not opendp.prelude, which also imports scikit-learn.
_MODULES = ("mod", "combinators", "domains", "measurements", "measures", "metrics")
_MAX_ROUNDING_STEPS = 64
_BISECTIONS = 22


@contextmanager
def _opendp() -> Iterator[SimpleNamespace]:
    """OpenDP's modules, with its refusals turned into ValueError."""
    dp = SimpleNamespace(**{name: require(f"opendp.{name}", extra="release") for name in _MODULES})
    dp.mod.enable_features("contrib")
    dp.vectors = dp.domains.vector_domain(dp.domains.atom_domain(T=float, nan=False))
    try:
        yield dp
    except dp.mod.OpenDPException as error:
        raise _uncertified() from error


def _uncertified() -> ValueError:
    return ValueError(
        "OpenDP cannot certify this epsilon, delta and sensitivity, since they are too extreme for its "
        "arithmetic. Nothing was charged. Rescale the statistic, or choose more moderate values."
    )


def _calibrated(
    build: Callable[[float], Any], start: float, towards: float, distance: float, epsilon: Fraction
) -> float:
    """The first float from ``start`` on whose measurement costs at most ``epsilon``; OpenDP rounds up."""
    for _ in range(_MAX_ROUNDING_STEPS):
        if build(start).map(distance) <= epsilon:
            return start
        start = math.nextafter(start, towards)
    raise _uncertified()


def laplace(scale: float, epsilon: Fraction, sensitivity: float) -> Any:
    """Laplace noise on a vector, at ``scale`` or the few floats more that OpenDP needs."""
    with _opendp() as dp:

        def build(scale: float) -> Any:
            return dp.measurements.make_laplace(dp.vectors, dp.metrics.l1_distance(T=float), scale=scale)

        return build(_calibrated(build, scale, math.inf, sensitivity, epsilon))


def gaussian(sigma: float) -> Any:
    """Gaussian noise on a vector."""
    with _opendp() as dp:
        return dp.measurements.make_gaussian(dp.vectors, dp.metrics.l2_distance(T=float), scale=sigma)


@lru_cache(maxsize=256)
def certified_sigma(epsilon: Fraction, delta: Fraction, sensitivity: float) -> float:
    """Nearly the smallest sigma that OpenDP's conversion from zCDP certifies."""
    float_delta = math.nextafter(decimal_below(delta), 0) or float(delta)
    low = gaussian_sigma(epsilon=float(epsilon), delta=float_delta, sensitivity=sensitivity)
    if low == 0:
        return 0.0
    with _opendp() as dp:

        def passes(sigma: float) -> bool:
            curve = dp.combinators.make_zCDP_to_approxDP(gaussian(sigma)).map(sensitivity)
            return bool(curve.epsilon(float_delta) <= epsilon)

        # The conversion costs well under twice the analytic sigma.
        high = 3 * low
        if not passes(high):
            raise _uncertified()
        return bisect(
            lambda sigma: not passes(sigma),
            low,
            high,
            midpoint=lambda low, high: low + (high - low) / 2,
            max_steps=_BISECTIONS,
        )[1]


def _noisy_max(dp: SimpleNamespace, scale: float, *, monotone: bool, gumbel: bool) -> Any:
    # The privacy measure is what chooses OpenDP's noise: Gumbel for zCDP, exponential for pure DP.
    measure = dp.measures.zero_concentrated_divergence() if gumbel else dp.measures.max_divergence()
    metric = dp.metrics.linf_distance(T=float, monotonic=monotone)
    return dp.measurements.make_noisy_max(dp.vectors, metric, measure, scale=scale)


def selector(epsilon: Fraction, sensitivity: float, *, monotone: bool, gumbel: bool) -> Any:
    """The exponential mechanism (``gumbel``) or permute-and-flip, for epsilon > 0 and sensitivity > 0."""
    with _opendp() as dp:
        # Both cost c sensitivity / scale, but OpenDP reports that for permute-and-flip only.
        scale = _calibrated(
            lambda scale: _noisy_max(dp, scale, monotone=monotone, gumbel=False),
            float_above(Fraction(sensitivity) * scale_factor(monotone) / epsilon),
            math.inf,
            sensitivity,
            epsilon,
        )
        return _noisy_max(dp, scale, monotone=monotone, gumbel=gumbel)


def uniform() -> Callable[[int], int]:
    """A uniform pick below a count. OpenDP has no infinite scale, and at scale 0 it breaks ties by order."""
    with _opendp() as dp:
        among_ties = _noisy_max(dp, 1.0, monotone=False, gumbel=False)
    return lambda count: int(among_ties(np.zeros(count)))


def responder(epsilon: Fraction, count: int) -> Callable[[int], int]:
    """Randomized response on the codes below ``count``."""
    truth, _ = randomized_response_probabilities(epsilon=float(epsilon), categories=count)
    if truth == 1:
        allowed = "small enough that the probability of a true report does not round to 1"
        raise ArgumentError("epsilon", float(epsilon), allowed, "Any epsilon up to 36 is.")
    if epsilon < 1e-13:
        # No float probability is that close to 1 / count from above. Uniform reports cost nothing.
        pick = uniform()
        return lambda _: pick(count)
    with _opendp() as dp:

        def build(truth: float) -> Any:
            return dp.measurements.make_randomized_response(list(range(count)), truth)

        measurement: Callable[[int], int] = build(_calibrated(build, truth, 0, 1, epsilon))
        return measurement
