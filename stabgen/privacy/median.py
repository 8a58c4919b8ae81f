"""The lower median under bounded neighbours: its local and smooth sensitivity, and noise scaled to them."""

from __future__ import annotations

import math
import sys
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from stabgen.privacy.budget import DELTA_OR_ZERO
from stabgen.privacy.costs import Neighbours
from stabgen.privacy.noise import laplace_scale
from stabgen.privacy.randomness import Seed, Size, repeats, simulation_generator
from stabgen.privacy.sensitivity import Bounds, Sensitivity, checked_bounds, clamp
from stabgen.validation import EPSILON, NON_NEGATIVE, SEED, ArgumentError, Floats

_PAIRS_PER_BLOCK = 1 << 14
# Beyond these, Laplace noise at the smooth sensitivity can miss its delta.
_LAPLACE_MAX_EPSILON = 10
_LAPLACE_MAX_DELTA = 0.1


def _order_statistics(data: ArrayLike, bounds: Bounds) -> tuple[Floats, int]:
    """The sorted values with a bound at either end, and the position of the lower median among them."""
    low, high = checked_bounds(bounds)
    values = clamp(data, bounds=bounds)
    if values.ndim != 1 or not values.size:
        raise ArgumentError("the shape of data", values.shape, "(n,), with at least one value")
    return np.concatenate([[low], np.sort(values), [high]]), (values.size + 1) // 2


def median_local_sensitivity(data: ArrayLike, *, bounds: Bounds, distance: int = 0) -> Sensitivity:
    """Compute the lower median's largest local sensitivity within ``distance`` replacements of ``data``.

    With k = ``distance`` and r = ceil(n / 2), it is the largest x_(r+j) - x_(r+j-k-1) for j from 0 to
    k + 1, where ranks outside 1..n stand for the bounds. Values go through `clamp`. It is not private.

    Parameters
    ----------
    data : array_like of shape (n,)
        At least one value. Each goes through `clamp`.
    bounds : (float, float)
        The public range of the values, chosen without looking at the data.
    distance : int, default 0
        How many records may be replaced first.

    Returns
    -------
    Sensitivity
        A float that is marked as local, so that releases refuse it.

    Raises
    ------
    ValueError
        If ``data`` is empty or not one-dimensional, or another argument is outside its range.

    References
    ----------
    Nissim, Raskhodnikova and Smith (2007), "Smooth sensitivity and sampling in private data analysis".

    Examples
    --------
    >>> median_local_sensitivity([1, 2, 3, 4, 5], bounds=(0, 10))
    1.0
    """
    ranked, middle = _order_statistics(data, bounds)
    steps = min(SEED.integer("distance", distance), len(ranked)) + 1
    upper = middle + np.arange(steps + 1)
    widths = ranked.take(upper, mode="clip") - ranked.take(upper - steps, mode="clip")
    return Sensitivity(widths.max(), neighbours=Neighbours.BOUNDED, local=True)


def median_smooth_sensitivity(data: ArrayLike, *, bounds: Bounds, beta: float) -> Sensitivity:
    """Compute the smooth sensitivity of the lower median, in O(n log n) time.

    It is the largest exp(-beta k) `median_local_sensitivity` (distance=k), over all k. It must stay secret,
    and suits only the noise of `smooth_median`.

    Parameters
    ----------
    data : array_like of shape (n,)
        At least one value. Each goes through `clamp`.
    bounds : (float, float)
        The public range of the values, chosen without looking at the data.
    beta : float
        The rate, at least 0, at which distant datasets are discounted.

    Returns
    -------
    Sensitivity
        A float that is marked as local, so that releases refuse it.

    Raises
    ------
    ValueError
        If ``data`` is empty or not one-dimensional, or another argument is outside its range.

    References
    ----------
    Nissim, Raskhodnikova and Smith (2007), "Smooth sensitivity and sampling in private data analysis".

    Examples
    --------
    >>> round(median_smooth_sensitivity([1, 2, 3, 4, 5], bounds=(0, 10), beta=0.5), 4)
    2.5752
    """
    smooth = _smooth_sensitivity(*_order_statistics(data, bounds), NON_NEGATIVE.number("beta", beta))
    return Sensitivity(smooth, neighbours=Neighbours.BOUNDED, local=True)


def _smooth_sensitivity(ranked: Floats, middle: int, beta: float) -> float:
    """Maximise (x_j - x_i) exp(-beta (j - i - 1)) over i <= middle <= j. The best j rises with i."""
    if ranked[0] == ranked[-1]:
        return 0.0
    # A constant floor keeps the bound smooth, where underflow would switch the noise off.
    best = sys.float_info.min
    beta = min(beta, 1e4)
    pending = [(0, middle + 1, middle, len(ranked))]
    while pending:
        first, stop, left, right = pending.pop()
        whole = stop - first == 1 or (stop - first) * (right - left) <= _PAIRS_PER_BLOCK
        lower = np.arange(first, stop) if whole else np.array([(first + stop) // 2])
        widths = ranked[left:right] - ranked[lower, None]
        decays = beta * np.maximum(np.arange(left, right) - lower[:, None] - 1, 0)
        with np.errstate(divide="ignore"):
            logs = np.log(widths) - decays
        last_best = logs.size - 1 - int(logs.ravel()[::-1].argmax())
        root = math.exp(-decays.flat[last_best] / 2)
        best = max(best, float(widths.flat[last_best]) * root * root)
        if not whole:
            split = left + last_best
            halves = [(first, lower[0], left, split + 1), (lower[0] + 1, stop, split, right)]
            pending += [half for half in halves if half[0] < half[1]]
    return best


def smooth_median(
    data: ArrayLike, *, bounds: Bounds, epsilon: float, delta: float = 0, rng: Seed = None, size: Size = None
) -> Any:
    """Simulate the lower median plus noise at its smooth sensitivity S: DP for bounded neighbours.

    With delta = 0 the noise is Cauchy, of scale 6 S / epsilon at beta = epsilon / 6. Otherwise it is
    Laplace, of scale 2 S / epsilon at beta = epsilon / (2 ln(2 / delta)), which needs epsilon <= 10 and
    delta <= 0.1. Values go through `clamp`; the output does not. There is no twin in `release`.

    Parameters
    ----------
    data : array_like of shape (n,)
        At least one value. Each goes through `clamp`.
    bounds : (float, float)
        The public range of the values, chosen without looking at the data.
    epsilon : float
        The privacy loss, above 0.
    delta : float, default 0
        The additive slack of the guarantee.
    rng : int or numpy.random.Generator
        Required, since this is a simulation, whose output must not be published.
    size : int or tuple of int, optional
        The number of independent repeats, which become leading axes of the result.

    Returns
    -------
    float or ndarray
        The noisy median, or an array of shape ``size``.

    Raises
    ------
    ValueError
        If ``data`` is empty or not one-dimensional, or another argument is outside its range.

    References
    ----------
    Nissim, Raskhodnikova and Smith (2007), "Smooth sensitivity and sampling in private data analysis".

    Examples
    --------
    >>> round(smooth_median(range(1001), bounds=(0, 1000), epsilon=5, delta=1e-6, rng=0), -1)
    500.0
    """
    ranked, middle = _order_statistics(data, bounds)
    epsilon, delta = EPSILON.number("epsilon", epsilon), DELTA_OR_ZERO.number("delta", delta)
    for name, value, most in (
        ("epsilon", epsilon, _LAPLACE_MAX_EPSILON),
        ("delta", delta, _LAPLACE_MAX_DELTA),
    ):
        if delta and value > most:
            hint = "The Laplace variant is not private beyond that; delta=0 has no such limit."
            raise ArgumentError(name, value, f"at most {most} when delta > 0", hint)
    divisor, factor = (2 * (math.log(2) - math.log(delta)), 2) if delta else (6, 6)
    # Checked at the global sensitivity, so that whether this raises does not depend on the data.
    laplace_scale(epsilon=epsilon, sensitivity=factor * float(ranked[-1] - ranked[0]))
    smooth = _smooth_sensitivity(ranked, middle, epsilon / divisor)
    scale = laplace_scale(epsilon=epsilon, sensitivity=factor * smooth)
    shape, random = repeats(size), simulation_generator(rng)
    noise = random.laplace(size=shape) if delta else random.standard_cauchy(shape)
    with np.errstate(over="ignore"):
        noisy = ranked[middle] + scale * noise
    return noisy if shape else float(noisy)
