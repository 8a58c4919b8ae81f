"""Additive noise: the Laplace and Gaussian mechanisms."""

from __future__ import annotations

import math
from collections.abc import Callable
from fractions import Fraction
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from stabgen.privacy.exact import exactly, float_above
from stabgen.privacy.gaussian_curve import gaussian_sigma
from stabgen.privacy.randomness import Seed, Size, repeats, simulation_generator
from stabgen.privacy.sensitivity import Sensitivity
from stabgen.validation import EPSILON, FINITE, NON_NEGATIVE, ArgumentError, Floats


def require_l1(sensitivity: float) -> None:
    """Refuse a sensitivity known to be in the L2 norm, which is too small for Laplace noise."""
    if isinstance(sensitivity, Sensitivity) and sensitivity.norm == "l2":
        hint = 'This one is in the L2 norm; ask for norm="l1".'
        raise ArgumentError("sensitivity", sensitivity, "in the L1 norm for Laplace noise", hint)


def laplace_scale(*, epsilon: float, sensitivity: float) -> float:
    """Compute the scale of the Laplace mechanism's noise, which is sensitivity / epsilon.

    Parameters
    ----------
    epsilon : float
        The privacy loss. It is above 0 unless the sensitivity is 0, and infinity gives no noise.
    sensitivity : float
        The global sensitivity of the whole statistic, in the L1 norm.

    Returns
    -------
    float
        The scale, rounded up. The noise's standard deviation is sqrt(2) times that.

    Raises
    ------
    ValueError
        If the scale would not be finite, or the sensitivity is known to be in the L2 norm.

    References
    ----------
    Dwork, McSherry, Nissim and Smith (2006), "Calibrating noise to sensitivity in private data analysis".

    Examples
    --------
    >>> laplace_scale(epsilon=0.5, sensitivity=2)
    4.0
    """
    require_l1(sensitivity)
    given = EPSILON.number("epsilon", epsilon)
    sensitivity = NON_NEGATIVE.number("sensitivity", sensitivity)
    if sensitivity == 0 or given == math.inf:
        return 0.0
    if given:
        # 0.1 is charged as 1/10 but stored as slightly more; cover both readings.
        smaller = min(Fraction(given), exactly(NON_NEGATIVE, "epsilon", epsilon))
        if (scale := float_above(Fraction(sensitivity) / smaller)) < math.inf:
            return scale
    allowed = f"> 0, and large enough for a finite noise scale at sensitivity {sensitivity}"
    raise ArgumentError("epsilon", epsilon, allowed)


def _add_noise(value: ArrayLike, scale: float, draw: Callable[..., Floats], size: Size) -> Any:
    values = FINITE.array("value", value)
    with np.errstate(over="ignore"):
        noisy = values + scale * draw(size=repeats(size) + values.shape)
    return noisy if noisy.ndim else float(noisy)


def laplace(
    value: ArrayLike, *, epsilon: float, sensitivity: float, rng: Seed = None, size: Size = None
) -> Any:
    """Simulate the epsilon-DP Laplace mechanism: noise of scale sensitivity / epsilon on every entry.

    Parameters
    ----------
    value : float or array
        The exact statistic.
    epsilon : float
        Positive, unless the sensitivity is 0. Infinity adds no noise.
    sensitivity : float
        The global sensitivity of the whole of ``value``, in the L1 norm.
    rng : int or numpy.random.Generator
        Required, since this is a simulation, whose output must not be published.
    size : int or tuple of int, optional
        Independent repeats, as leading axes of the result.

    Returns
    -------
    float or ndarray
        The noisy statistic, of shape ``(*size, *value.shape)``.

    Raises
    ------
    ValueError
        If an argument is outside its range, or the sensitivity is known to be in the L2 norm.

    References
    ----------
    Dwork, McSherry, Nissim and Smith (2006), "Calibrating noise to sensitivity in private data analysis".

    Examples
    --------
    >>> laplace([120, 45], epsilon=1, sensitivity=2, rng=0).round(1).tolist()
    [120.6, 43.8]
    """
    scale = laplace_scale(epsilon=epsilon, sensitivity=sensitivity)
    return _add_noise(value, scale, simulation_generator(rng).laplace, size)


def gaussian(
    value: ArrayLike,
    *,
    epsilon: float,
    delta: float,
    sensitivity: float,
    method: str = "analytic",
    rng: Seed = None,
    size: Size = None,
) -> Any:
    """Simulate the (epsilon, delta)-DP Gaussian mechanism: noise of `gaussian_sigma` on every entry.

    This is no private release: see `release.gaussian` for real data.

    Parameters
    ----------
    value : float or array_like
        The exact statistic, which must be finite.
    epsilon : float
        The privacy loss, from 0 to infinity.
    delta : float
        The additive slack of the guarantee, strictly between 0 and 1.
    sensitivity : float
        The global sensitivity of the whole statistic, in the L2 norm.
    method : {"analytic", "classical"}, default "analytic"
        How `gaussian_sigma` sets the noise.
    rng : int or numpy.random.Generator
        Required, since this is a simulation, whose output must not be published.
    size : int or tuple of int, optional
        The number of independent repeats, which become leading axes of the result.

    Returns
    -------
    float or ndarray
        The noisy statistic, of shape ``(*size, *value.shape)``.

    Raises
    ------
    ValueError
        If an argument is outside its range.

    References
    ----------
    Balle and Wang (2018), "Improving the Gaussian mechanism for differential privacy".

    Examples
    --------
    >>> round(gaussian(120, epsilon=1, delta=1e-5, sensitivity=1, rng=0), 1)
    120.5
    """
    sigma = gaussian_sigma(epsilon=epsilon, delta=delta, sensitivity=sensitivity, method=method)
    return _add_noise(value, sigma, simulation_generator(rng).standard_normal, size)
