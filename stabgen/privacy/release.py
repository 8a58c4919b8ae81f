"""The mechanisms for real data, drawn by OpenDP (the ``release`` extra).

There is no seed, and no fallback if OpenDP is missing. Every function checks its arguments, then charges
``budget`` if there is one, and only then draws. Epsilon must be finite. The first release imports OpenDP
and turns on its process-wide ``"contrib"`` feature. Running time is not protected.

A plain float ``sensitivity`` is taken to be for the budget's neighbours; a `Sensitivity` is checked.
"""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from stabgen.arguments import DELTA, FINITE, NON_NEGATIVE, ArgumentError, Floats, flag
from stabgen.privacy import opendp_measurements as measurements
from stabgen.privacy.budget import Budget
from stabgen.privacy.costs import Neighbours, require_relation
from stabgen.privacy.exact import exactly
from stabgen.privacy.noise import laplace_scale
from stabgen.privacy.responses import Categories, Codebook
from stabgen.privacy.selection import checked_scores
from stabgen.privacy.sensitivity import Sensitivity, global_only

__all__ = ["exponential", "gaussian", "gaussian_sigma", "laplace", "permute_and_flip", "randomized_response"]


def _check_budget(budget: Budget | None) -> None:
    if budget is not None and not isinstance(budget, Budget):
        raise ArgumentError("budget", budget, "a privacy.Budget, or None")


def _global(sensitivity: float, budget: Budget | None) -> float:
    """``sensitivity`` as a float, unless it is known to be local or for other neighbours than the budget."""
    _check_budget(budget)
    if isinstance(sensitivity, Sensitivity) and budget is not None:
        require_relation("sensitivity", sensitivity.neighbours, budget.neighbours)
    return global_only(sensitivity)


def _finite(name: str, private: ArrayLike) -> Floats:
    """A fresh float64 copy, which OpenDP needs. The error quotes nothing, since it may end up in a log."""
    try:
        return np.array(FINITE.array(name, private))
    except ArgumentError:
        pass
    raise ValueError(
        f"{name} must hold finite numbers only; got something else. "
        "Pass the records through privacy.clamp before computing it."
    )


def _noisy(measurement: Any, values: Floats) -> Any:
    noisy = np.array(measurement(values.ravel()), dtype=np.float64).reshape(values.shape)
    return noisy if noisy.ndim else float(noisy)


def laplace(value: ArrayLike, *, epsilon: float, sensitivity: float, budget: Budget | None = None) -> Any:
    """Release a number or an array with epsilon-DP Laplace noise; see `stabgen.privacy.laplace`."""
    values, distance = _finite("value", value), _global(sensitivity, budget)
    cost = exactly(NON_NEGATIVE, "epsilon", epsilon)
    scale = laplace_scale(epsilon=epsilon, sensitivity=sensitivity)
    measurement = measurements.laplace(scale, cost, distance)
    if budget is not None:
        budget.spend(epsilon=cost, label="laplace")
    return _noisy(measurement, values)


def gaussian_sigma(*, epsilon: float, delta: float, sensitivity: float) -> float:
    """The standard deviation that `gaussian` uses.

    OpenDP's Gaussian noise is discrete and certified through zCDP, so this exceeds the analytic sigma:
    4.05 against 3.73 at epsilon = 1, delta = 1e-5 and sensitivity 1.
    """
    return measurements.certified_sigma(
        exactly(NON_NEGATIVE, "epsilon", epsilon), exactly(DELTA, "delta", delta), global_only(sensitivity)
    )


def gaussian(
    value: ArrayLike, *, epsilon: float, delta: float, sensitivity: float, budget: Budget | None = None
) -> Any:
    """Release a number or an array with (epsilon, delta)-DP noise at this module's `gaussian_sigma`.

    ``sensitivity`` is that of the whole of ``value``, in the L2 norm.
    """
    values, distance = _finite("value", value), _global(sensitivity, budget)
    measurement = measurements.gaussian(gaussian_sigma(epsilon=epsilon, delta=delta, sensitivity=distance))
    if budget is not None:
        budget.spend(epsilon=epsilon, delta=delta, label="gaussian")
    return _noisy(measurement, values)


def _select(
    name: str, scores: ArrayLike, epsilon: float, sensitivity: float, monotone: bool, budget: Budget | None
) -> int:
    values = _finite("scores", scores)
    if values.ndim != 1:
        raise ArgumentError("the shape of scores", values.shape, "(k,)", "Each pick is a release of its own.")
    checked_scores(values)
    cost, distance = exactly(NON_NEGATIVE, "epsilon", epsilon), _global(sensitivity, budget)
    monotone = flag("monotone", monotone)
    weighted = cost > 0 and distance > 0
    if weighted:
        pick = measurements.selector(cost, distance, monotone=monotone, gumbel=name == "exponential")
    else:
        pick = measurements.uniform()
    if budget is not None:
        budget.spend(epsilon=cost, label=name)
    if weighted:
        return int(pick(values))
    eligible = np.flatnonzero(values == values.max()) if cost else np.arange(values.size)
    return int(eligible[pick(eligible.size)])


def exponential(
    scores: ArrayLike,
    *,
    epsilon: float,
    sensitivity: float,
    monotone: bool = False,
    budget: Budget | None = None,
) -> int:
    """Release the index of a high score, with the law of `stabgen.privacy.exponential`."""
    return _select("exponential", scores, epsilon, sensitivity, monotone, budget)


def permute_and_flip(
    scores: ArrayLike,
    *,
    epsilon: float,
    sensitivity: float,
    monotone: bool = False,
    budget: Budget | None = None,
) -> int:
    """Release the index of a high score, with the law of `stabgen.privacy.permute_and_flip`."""
    return _select("permute_and_flip", scores, epsilon, sensitivity, monotone, budget)


def randomized_response(
    answers: Any, *, epsilon: float, categories: Categories = 2, budget: Budget | None = None
) -> Any:
    """Release a report for each answer, with the law of `stabgen.privacy.randomized_response`.

    Each answer must be a different person's, so epsilon is charged once. The number of reports shows,
    so ``budget`` must be for bounded neighbours.
    """
    codebook = Codebook(categories)
    codes = codebook.encode("answers", answers)
    cost = exactly(NON_NEGATIVE, "epsilon", epsilon)
    _check_budget(budget)
    if budget is not None and budget.neighbours is not Neighbours.BOUNDED:
        hint = "Randomized response shows how many records there are."
        raise ArgumentError("budget.neighbours", str(budget.neighbours), "bounded", hint)
    respond = measurements.responder(cost, len(codebook))
    if budget is not None:
        budget.spend(epsilon=cost, label="randomized_response")
    reports = np.array([respond(code) for code in codes.ravel().tolist()], dtype=np.int64)
    return codebook.decode(reports.reshape(codes.shape))
