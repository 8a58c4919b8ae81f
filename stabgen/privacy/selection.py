"""Choosing a high score privately: the exponential mechanism and permute-and-flip."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from stabgen.privacy.randomness import Seed, Size, repeats, simulation_generator
from stabgen.validation import COUNT, DELTA, EPSILON, FINITE, NON_NEGATIVE, ArgumentError, Floats, flag

_DRAWS_PER_BLOCK = 1 << 20
_QUADRATURE_NODES = 64
# Permute-and-flip's integrand is dropped where it is below exp(-_NEGLIGIBLE).
_NEGLIGIBLE = 45.0


def checked_scores(scores: ArrayLike) -> Floats:
    """``scores`` as finite floats, with at least one candidate on the last axis."""
    values = FINITE.array("scores", scores)
    if values.ndim == 0 or values.shape[-1] == 0:
        raise ArgumentError("scores", scores, "a sequence with one score per candidate, and at least one")
    return values


def scale_factor(monotone: bool) -> int:
    """The c of the scale c * sensitivity / epsilon."""
    return 1 if flag("monotone", monotone) else 2


def _log_weights(
    scores: ArrayLike, epsilon: float, sensitivity: float, monotone: bool, measure: ArrayLike | None = None
) -> Floats:
    """Unnormalised log-probabilities, whose largest in each row is 0."""
    values = checked_scores(scores)
    epsilon = EPSILON.number("epsilon", epsilon)
    sensitivity = NON_NEGATIVE.number("sensitivity", sensitivity)
    factor = scale_factor(monotone)
    if measure is None:
        return _scaled_gaps(values, values.max(axis=-1, keepdims=True), epsilon, sensitivity, factor)
    masses = _checked_measure(measure, values.shape)
    # A candidate without mass must not set the reference point: all the others could underflow.
    best = np.where(masses > 0, values, -np.inf).max(axis=-1, keepdims=True)
    with np.errstate(divide="ignore"):
        logs = _scaled_gaps(np.minimum(values, best), best, epsilon, sensitivity, factor) + np.log(masses)
    return np.asarray(logs - logs.max(axis=-1, keepdims=True))


def _scaled_gaps(values: Floats, best: Floats, epsilon: float, sensitivity: float, factor: int) -> Floats:
    """(values - best) epsilon / (factor sensitivity), where no step overflows unless the result does."""
    if epsilon == 0:
        return np.zeros_like(values)
    if epsilon == math.inf or sensitivity == 0:
        return np.where(values == best, 0.0, -np.inf)
    with np.errstate(over="ignore", under="ignore"):
        gaps = values - best
        overflowed = np.isinf(gaps)
        rate = epsilon / sensitivity / factor
        if 1e-300 < rate < 1e300 and not overflowed.any():
            return gaps * rate
        mantissas, exponents = np.frexp(np.where(overflowed, values / 2 - best / 2, gaps))
        (top, top_exponent), (bottom, bottom_exponent) = math.frexp(epsilon), math.frexp(sensitivity)
        exponents = exponents + overflowed + top_exponent - bottom_exponent
        return np.asarray(np.ldexp(mantissas * (top / bottom / factor), exponents))


def _checked_measure(measure: ArrayLike, shape: tuple[int, ...]) -> Floats:
    masses = NON_NEGATIVE.array("measure", measure)
    if masses.shape not in (shape, shape[-1:]):
        raise ArgumentError("measure", measure, f"one weight for each of the {shape[-1]} candidates")
    if not masses.any(axis=-1).all():
        raise ArgumentError("measure", measure, "positive for at least one candidate")
    return masses


def exponential_log_probabilities(
    scores: ArrayLike,
    *,
    epsilon: float,
    sensitivity: float,
    monotone: bool = False,
    measure: ArrayLike | None = None,
) -> Floats:
    """Compute the logarithms of `exponential_probabilities`, accurately even where those round to 0 or 1.

    Parameters
    ----------
    scores : array_like of shape (k,) or (..., k)
        A finite score for each candidate, where higher is better.
    epsilon : float
        The privacy loss, from 0 to infinity.
    sensitivity : float
        The most that any one score differs between neighbouring datasets.
    monotone : bool, default False
        Your promise that between neighbours no score rises while another falls. It halves the noise.
    measure : array_like, optional
        A base weight >= 0 for each candidate, chosen without looking at the data.

    Returns
    -------
    ndarray
        The log-probability of each candidate, in the shape of ``scores``.

    Raises
    ------
    ValueError
        If a score is not finite, there is no candidate, or another argument is outside its range.

    References
    ----------
    McSherry and Talwar (2007), "Mechanism design via differential privacy".

    Examples
    --------
    >>> exponential_log_probabilities([0, 4000], epsilon=1, sensitivity=1).tolist()
    [-2000.0, 0.0]
    """
    logs = _log_weights(scores, epsilon, sensitivity, monotone, measure)
    others = np.exp(logs)
    np.put_along_axis(others, logs.argmax(axis=-1, keepdims=True), 0.0, axis=-1)
    return np.asarray(logs - np.log1p(others.sum(axis=-1, keepdims=True)))


def exponential_probabilities(
    scores: ArrayLike,
    *,
    epsilon: float,
    sensitivity: float,
    monotone: bool = False,
    measure: ArrayLike | None = None,
) -> Floats:
    """Compute the probability that `exponential` picks each candidate.

    The probabilities reveal the scores, so they are not private.

    Parameters
    ----------
    scores : array_like of shape (k,) or (..., k)
        A finite score for each candidate, where higher is better.
    epsilon : float
        The privacy loss, from 0 to infinity.
    sensitivity : float
        The most that any one score differs between neighbouring datasets.
    monotone : bool, default False
        Your promise that between neighbours no score rises while another falls. It halves the noise.
    measure : array_like, optional
        A base weight >= 0 for each candidate, chosen without looking at the data.

    Returns
    -------
    ndarray
        The probability of each candidate, in the shape of ``scores``.

    Raises
    ------
    ValueError
        If a score is not finite, there is no candidate, or another argument is outside its range.

    References
    ----------
    McSherry and Talwar (2007), "Mechanism design via differential privacy".

    Examples
    --------
    >>> exponential_probabilities([0, 1, 2], epsilon=1, sensitivity=1).round(4).tolist()
    [0.1863, 0.3072, 0.5065]
    """
    weights = np.exp(_log_weights(scores, epsilon, sensitivity, monotone, measure))
    return np.asarray(weights / weights.sum(axis=-1, keepdims=True))


def exponential(
    scores: ArrayLike,
    *,
    epsilon: float,
    sensitivity: float,
    monotone: bool = False,
    measure: ArrayLike | None = None,
    rng: Seed = None,
    size: Size = None,
) -> Any:
    """Simulate the exponential mechanism: pick i with probability proportional to measure_i exp(score_i / s).

    The scale is s = 2 sensitivity / epsilon, or half of that for monotone scores. The pick is epsilon-DP.

    Parameters
    ----------
    scores : array of shape (k,) or (..., k)
        Finite; higher is better. Each row gets an independent pick.
    epsilon : float
        0 ignores the scores; infinity picks among the exact maxima.
    sensitivity : float
        The most that any one score differs between neighbouring data sets.
    monotone : bool
        Your promise that between neighbours no score rises while another falls. Counts keep it when
        a record is added or removed, but not when one is replaced.
    measure : array of shape (k,) or that of ``scores``, optional
        Base weights >= 0, chosen without looking at the data.
    rng : int or numpy.random.Generator
        Required, since this is a simulation, whose output must not be published.
    size : int or tuple of int, optional
        Independent repeats, as leading axes of the result.

    Returns
    -------
    int or ndarray
        The index of the pick, or an array of shape ``(*size, ...)`` with one for each row and repeat.

    Raises
    ------
    ValueError
        If a score is not finite, there is no candidate, or another argument is outside its range.

    References
    ----------
    McSherry and Talwar (2007), "Mechanism design via differential privacy".

    Examples
    --------
    >>> exponential([[0, 90, 1], [80, 2, 3]], epsilon=1, sensitivity=1, rng=0).tolist()
    [1, 0]
    """
    cumulative = np.exp(_log_weights(scores, epsilon, sensitivity, monotone, measure)).cumsum(axis=-1)
    shape = repeats(size) + cumulative.shape[:-1]
    points = simulation_generator(rng).random(shape) * cumulative[..., -1]
    if cumulative.ndim == 1:
        picks = np.searchsorted(cumulative, points, side="right")
    else:
        picks = (cumulative <= points[..., None]).sum(axis=-1)
    return picks if shape else int(picks)


def permute_and_flip(
    scores: ArrayLike,
    *,
    epsilon: float,
    sensitivity: float,
    monotone: bool = False,
    rng: Seed = None,
    size: Size = None,
) -> Any:
    """Simulate permute-and-flip: in random order, stop at i with probability exp((score_i - best) / s).

    The scale s and the epsilon are those of `exponential`, and the expected shortfall is never larger. It
    is drawn as the argmax of score / s plus standard exponential noise, which has the same law.

    Parameters
    ----------
    scores : array_like of shape (k,) or (..., k)
        A finite score for each candidate, where higher is better.
    epsilon : float
        The privacy loss, from 0 to infinity.
    sensitivity : float
        The most that any one score differs between neighbouring datasets.
    monotone : bool, default False
        Your promise that between neighbours no score rises while another falls. It halves the noise.
    rng : int or numpy.random.Generator
        Required, since this is a simulation, whose output must not be published.
    size : int or tuple of int, optional
        The number of independent repeats, which become leading axes of the result.

    Returns
    -------
    int or ndarray
        The index of the pick, or an array of shape ``(*size, ...)`` with one for each row and repeat.

    Raises
    ------
    ValueError
        If a score is not finite, there is no candidate, or another argument is outside its range.

    References
    ----------
    McKenna and Sheldon (2020), "Permute-and-flip: a new mechanism for differentially private selection".

    Examples
    --------
    >>> permute_and_flip([0, 90, 1], epsilon=1, sensitivity=1, rng=0)
    1
    """
    logs = _log_weights(scores, epsilon, sensitivity, monotone)
    leading, random = repeats(size), simulation_generator(rng)
    picks = np.empty((math.prod(leading), *logs.shape[:-1]), dtype=np.int64)
    step = max(1, _DRAWS_PER_BLOCK // max(1, logs.size))
    for start in range(0, len(picks), step):
        block = picks[start : start + step]
        block[...] = (logs + random.standard_exponential((len(block), *logs.shape))).argmax(axis=-1)
    picks = picks.reshape(leading + logs.shape[:-1])
    return picks if picks.ndim else int(picks)


def permute_and_flip_probabilities(
    scores: ArrayLike, *, epsilon: float, sensitivity: float, monotone: bool = False
) -> Floats:
    """Compute the probability that `permute_and_flip` picks each candidate.

    With a_i = exp((score_i - best) / s), P(i) is a_i times the integral over [0, 1] of the product of 1 -
    a_j t over j != i. The probabilities reveal the scores, so they are not private.

    Parameters
    ----------
    scores : array_like of shape (k,) or (..., k)
        A finite score for each candidate, where higher is better.
    epsilon : float
        The privacy loss, from 0 to infinity.
    sensitivity : float
        The most that any one score differs between neighbouring datasets.
    monotone : bool, default False
        Your promise that between neighbours no score rises while another falls. It halves the noise.

    Returns
    -------
    ndarray
        The probability of each candidate, in the shape of ``scores``.

    Raises
    ------
    ValueError
        If a score is not finite, there is no candidate, or another argument is outside its range.

    References
    ----------
    McKenna and Sheldon (2020), "Permute-and-flip: a new mechanism for differentially private selection".

    Examples
    --------
    >>> permute_and_flip_probabilities([0, 1, 2], epsilon=1, sensitivity=1).round(4).tolist()
    [0.1468, 0.2661, 0.5872]
    """
    stops = np.exp(_log_weights(scores, epsilon, sensitivity, monotone))
    # The product is below exp(-t (sum(a) - 1)), so a fixed rule suffices for any number of candidates.
    end = _NEGLIGIBLE / np.maximum(stops.sum(axis=-1, keepdims=True) - 1, _NEGLIGIBLE)
    integrals = np.zeros_like(stops)
    for node, weight in zip(*np.polynomial.legendre.leggauss(_QUADRATURE_NODES), strict=True):
        logs = np.log1p(-stops * end * (node + 1) / 2)
        integrals += weight * np.exp(logs.sum(axis=-1, keepdims=True) - logs)
    weights = stops * integrals
    return np.asarray(weights / weights.sum(axis=-1, keepdims=True))


def selection_shortfall(
    *,
    candidates: int,
    epsilon: float,
    sensitivity: float,
    monotone: bool = False,
    failure: float | None = None,
) -> float:
    """Bound how far the pick's score falls below the best, for both selection mechanisms.

    With m ``candidates``, no base measure and the scale s of `exponential`, the expected shortfall is
    at most s ln m. Given ``failure``, the shortfall is at most s ln(m / failure) except with that
    probability, since a candidate that is t behind is picked with probability at most exp(-t / s).

    Parameters
    ----------
    candidates : int
        The number of candidates.
    epsilon : float
        The privacy loss, from 0 to infinity.
    sensitivity : float
        The most that any one score differs between neighbouring datasets.
    monotone : bool, default False
        Your promise that between neighbours no score rises while another falls. It halves the noise.
    failure : float, optional
        The probability with which the bound may fail. Without it, the bound is on the mean.

    Returns
    -------
    float
        The proved bound, in the units of the scores.

    Raises
    ------
    ValueError
        If an argument is outside its range.

    References
    ----------
    McSherry and Talwar (2007), "Mechanism design via differential privacy".

    Examples
    --------
    >>> round(selection_shortfall(candidates=15, epsilon=1, sensitivity=0.01), 4)
    0.0542
    """
    count = COUNT.integer("candidates", candidates)
    epsilon = EPSILON.number("epsilon", epsilon)
    sensitivity = NON_NEGATIVE.number("sensitivity", sensitivity)
    factor = scale_factor(monotone)
    logarithm = math.log(count) - (0 if failure is None else math.log(DELTA.number("failure", failure)))
    if count == 1:
        return 0.0
    return sensitivity / epsilon * factor * logarithm if epsilon else math.inf
