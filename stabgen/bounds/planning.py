"""The inverse questions: what n, gamma or delta brings a bound down to a target gap.

An answer is always a point at which the bound was evaluated and met the target.
"""

import math
import sys
from collections.abc import Callable
from functools import partial
from typing import Any, cast

import numpy as np
from numpy.typing import ArrayLike

from stabgen.bisection import last_safe
from stabgen.bounds.calculators import TailBound, documented
from stabgen.bounds.catalogue import CATALOGUE
from stabgen.bounds.comparison import with_sides
from stabgen.bounds.resolving import resolve_bound
from stabgen.bounds.tightest_bounds import PROOFS, SIDES, tightest, tightest_tail
from stabgen.bounds.units import Values, common_shape, plain, unit_arguments
from stabgen.core.bound import Bound
from stabgen.importing import is_dotted
from stabgen.text import rounded_up
from stabgen.validation import (
    DELTA,
    NON_NEGATIVE,
    POSITIVE,
    ArgumentError,
    Floats,
    Integers,
    flag,
    suggestion,
)

Schedule = Callable[[int], float]
BoundLike = str | Callable[..., Any]

_MAX_N = 10**15
_MIN_DELTA = sys.float_info.min
_MAX_DELTA = math.nextafter(1, 0)
_MIN_OWN_GAMMA = 1e-100
_ZOOM_POINTS = 65
_NAMES = ["tightest", "tightest_tail", *(name for name, each in CATALOGUE.items() if hasattr(each, "sides"))]


class UnreachableError(ValueError):
    """Raised when no allowed n, gamma or delta brings a bound down to the target gap.

    It is a ``ValueError``, and its message gives the least value that the bound reaches.

    Examples
    --------
    >>> try:
    ...     required_n(gap=0.05, delta=0.05, gamma=0.1)
    ... except UnreachableError as error:
    ...     print(str(error).split(":")[0])
    No n up to 1e15 reaches gap = 0.05
    """


def _entrywise(bound: Bound, **given: ArrayLike | None) -> Values:
    """A user's function may handle single numbers only."""
    names = [name for name, value in given.items() if value is not None]
    arrays = np.broadcast_arrays(*(np.asarray(given[name], dtype=float) for name in names))
    points = zip(*(array.ravel().tolist() for array in arrays), strict=True)
    values = [bound.evaluate(**dict(zip(names, point, strict=True))) for point in points]
    return plain(np.array(values, dtype=float).reshape(arrays[0].shape))


def _calculator(given: BoundLike, sides: int, published_only: bool) -> tuple[Bound, Callable[..., Values]]:
    """The bound to plan with, and a function of n, gamma, beta, delta and loss_bound that broadcasts."""
    sides = SIDES.integer("sides", sides)
    allowed = f"a function of your own, its dotted path, or one of {', '.join(_NAMES)}"
    if isinstance(given, str) and not is_dotted(given) and given not in _NAMES:
        raise ArgumentError("bound", given, allowed, suggestion(given, _NAMES))
    bound = resolve_bound(given)
    if bound.function is tightest_tail:
        return bound, partial(tightest, sides=sides, published_only=published_only)
    if flag("published_only", published_only) and not bound.published:
        names = ", ".join(name for name in _NAMES if name in CATALOGUE and CATALOGUE[name].published)
        raise ArgumentError("bound", bound.name, f"tightest or a published bound: {names}")
    if not bound.built_in:
        if bound.measured:
            hint = f"A plan has no data from which to measure {bound.measured[0]!r}."
            allowed = "a function that takes any of n, gamma, beta, delta and loss_bound"
            raise ArgumentError("bound", bound.name, allowed, hint)
        if sides == 2:
            hint = f"If {bound.name} also bounds minus the gap, keep one side and halve delta."
            raise ArgumentError("sides", sides, "1 for a bound of your own", hint)
        return bound, partial(_entrywise, bound)
    if bound.name not in _NAMES:
        raise ArgumentError("bound", bound.name, allowed, "Plans need a bound on the gap from gamma or beta.")
    return bound, partial(with_sides, cast(TailBound, bound.function), sides)


def _require_reachable(best: Values, gap: Floats, *, sought: str, bound: str, where: str, hint: str) -> None:
    least, target = np.broadcast_arrays(best, gap)
    if (missed := least > target).any():
        entry = f" (entry {np.argwhere(missed)[0].tolist()})" if missed.ndim else ""
        raise UnreachableError(
            f"No {sought} reaches gap = {target[missed][0]:g}{entry}: {bound} is still "
            f"{rounded_up(least[missed][0])} {where}. {hint}"
        )


def _scheduled(name: str, schedule: Schedule, sizes: Integers) -> Floats:
    """A stability at each size. Where it has no finite value, as 1/(n - 1) at 1, nothing is guaranteed."""

    def at(size: int) -> float:
        try:
            value = schedule(size)
        except ArithmeticError:
            value = math.inf
        if isinstance(value, float) and value == math.inf:
            return sys.float_info.max
        return NON_NEGATIVE.number(f"{name}({size})", value)

    with np.errstate(all="ignore"):
        return np.array([at(size) for size in sizes.tolist()])


def _until_met(bound_at: Callable[[Integers], Floats], gap: float, sizes: Integers) -> Floats:
    """``bound_at`` up to the first size that meets ``gap``, to spare a user's code a needlessly huge n."""
    values = np.full(len(sizes), np.inf)
    for index in range(len(sizes)):
        values[index] = bound_at(sizes[index : index + 1])[0]
        if values[index] <= gap:
            break
    return values


def _least_size(bound_at: Callable[[Integers], Floats], gap: float) -> tuple[int, float]:
    """The first n that meets ``gap`` or else the n that comes closest, and the bound there.

    With gamma fixed, several bounds fall and then rise again, so plain bisection would not do.
    """
    # Eight sizes per doubling, with the powers of two, after which ceil(log2 n) jumps.
    doublings = np.arange(0, math.log2(_MAX_N), 1 / 8)
    sizes = np.unique(np.append(np.rint(2**doublings), _MAX_N).astype(np.int64))
    while True:
        values = bound_at(sizes)
        met = values <= gap
        index = int(np.argmax(met) if met.any() else np.argmin(values))
        low, high = sizes[max(index - 1, 0)], sizes[index if met.any() else min(index + 1, len(sizes) - 1)]
        if high - low <= (1 if met.any() else 2):
            return int(sizes[index]), float(values[index])
        spread = np.rint(np.linspace(low, high, _ZOOM_POINTS)).astype(np.int64)
        sizes = np.union1d(spread, sizes[index : index + 1])


@documented(*PROOFS, status=None)
def required_n(
    *,
    gap: ArrayLike,
    delta: ArrayLike,
    gamma: ArrayLike | Schedule | None = None,
    beta: ArrayLike | Schedule | None = None,
    bound: BoundLike = "tightest",
    sides: int = 1,
    loss_bound: ArrayLike = 1.0,
    published_only: bool = False,
) -> int | Integers:
    """Find the least number of examples at which a bound is at most ``gap``.

    The search scans eight sizes per doubling and then narrows. So the answer always meets the target, and it
    is the least unless the bound dips only between two scanned sizes. With a constant gamma, a larger n need
    not meet the target too.

    Parameters
    ----------
    gamma : array_like or callable, optional
        Remove-one stability, as a constant or as a function of one whole n.
    beta : array_like or callable, optional
        Replace-one stability, in the same forms. Give gamma, beta or both, unless the bound takes neither.

    Returns
    -------
    int or ndarray of int
        The number of examples. Arrays broadcast.

    Raises
    ------
    UnreachableError
        If no n up to 1e15 meets the target.
    ValueError
        If an argument is outside its range, or if your own bound fails or returns anything but one number
        that is at least 0.

    Examples
    --------
    >>> required_n(gap=0.05, delta=0.05, gamma=lambda n: 1 / n)
    770
    >>> def my_tail(*, n, gamma, delta):
    ...     return 2 * gamma + 1 / math.sqrt(n * delta)
    >>> required_n(gap=0.05, delta=0.05, gamma=lambda n: 1 / n, bound=my_tail)
    8080
    """
    chosen, calculate = _calculator(bound, sides, published_only)
    stability = {name: value for name, value in (("gamma", gamma), ("beta", beta)) if value is not None}
    schedules = {name: value for name, value in stability.items() if callable(value)}
    arrays = {
        "gap": POSITIVE.array("gap", gap),
        "delta": DELTA.array("delta", delta),
        "loss_bound": POSITIVE.array("loss_bound", loss_bound),
        **{name: NON_NEGATIVE.array(name, stability[name]) for name in stability.keys() - schedules.keys()},
    }
    shape = common_shape(**arrays)

    def bound_at(sizes: Integers, fixed: dict[str, float]) -> Floats:
        varying = {name: _scheduled(name, schedule, sizes) for name, schedule in schedules.items()}
        return np.asarray(calculate(n=sizes, **{"gamma": None, **fixed, **varying}))

    answers, reached = np.empty(shape, dtype=np.int64), np.empty(shape)
    for index in np.ndindex(shape):
        entry = {name: float(np.broadcast_to(array, shape)[index]) for name, array in arrays.items()}
        target = entry.pop("gap")
        at = partial(bound_at, fixed=entry)
        if not chosen.built_in:
            at = partial(_until_met, at, target)
        answers[index], reached[index] = _least_size(at, target)
    hint = "Allow a larger gap or delta, or give a stability that falls faster with n."
    _require_reachable(
        reached, arrays["gap"], sought="n up to 1e15", bound=chosen.name, where="at best", hint=hint
    )
    return answers if shape else int(answers)


def _targets(gap: ArrayLike, loss_bound: ArrayLike, **given: ArrayLike | None) -> Floats:
    """The checked ``gap``, in the shape of the answer."""
    scale, arrays = unit_arguments(loss_bound, gap=gap, **given)
    return np.broadcast_to(POSITIVE.array("gap", gap), common_shape(**arrays, loss_bound=scale))


@documented(*PROOFS, status=None)
def required_gamma(
    *,
    gap: ArrayLike,
    delta: ArrayLike,
    n: ArrayLike,
    bound: BoundLike = "tightest",
    sides: int = 1,
    loss_bound: ArrayLike = 1.0,
    published_only: bool = False,
) -> Values:
    """Find the largest gamma at which a bound is at most ``gap``.

    The answer always meets the target. It is the largest one if the bound grows with gamma, as those of the
    catalogue do.

    Returns
    -------
    float or ndarray
        The remove-one stability; twice this is the largest replace-one beta. It is at most ``loss_bound``,
        which every learner meets. Arrays broadcast.

    Raises
    ------
    UnreachableError
        If even a gamma of 0 misses the target.
    ValueError
        If an argument is outside its range, or if your own bound fails or returns anything but one number
        that is at least 0.

    Examples
    --------
    >>> round(required_gamma(gap=0.05, delta=0.05, n=1000), 6)
    0.001693
    """
    target = _targets(gap, loss_bound, n=n, delta=delta)
    chosen, calculate = _calculator(bound, sides, published_only)
    if not chosen.needs_gamma:
        raise ArgumentError("bound", chosen.name, "a function that takes gamma or beta, to solve for gamma")
    at = partial(calculate, n=n, delta=delta, loss_bound=loss_bound)
    # A user's formula may hold ln(1/gamma), which has no value at 0.
    least = 0.0 if chosen.built_in else _MIN_OWN_GAMMA
    hint, where = "Allow a larger gap or delta, or raise n.", f"at gamma = {least:g}"
    _require_reachable(at(gamma=least), target, sought="gamma", bound=chosen.name, where=where, hint=hint)
    ceiling = np.broadcast_to(POSITIVE.array("loss_bound", loss_bound), target.shape)
    start = np.where(at(gamma=ceiling) <= target, ceiling, least)
    return plain(last_safe(lambda gamma: at(gamma=gamma) <= target, safe=start, unsafe=ceiling))


@documented(*PROOFS, status=None)
def required_delta(
    *,
    gap: ArrayLike,
    n: ArrayLike,
    gamma: ArrayLike | None = None,
    beta: ArrayLike | None = None,
    bound: BoundLike = "tightest",
    sides: int = 1,
    loss_bound: ArrayLike = 1.0,
    published_only: bool = False,
) -> Values:
    """Find the least delta at which a bound is at most ``gap``.

    The answer always meets the target, and so bounds the probability of a larger gap. It is the least one if
    the bound falls as delta grows, as those of the catalogue do.

    Returns
    -------
    float or ndarray
        The probability. It is at least 2.2e-308, the smallest float of full precision. Arrays broadcast.

    Raises
    ------
    UnreachableError
        If no delta below 1 meets the target.
    ValueError
        If an argument is outside its range, or if your own bound fails or returns anything but one number
        that is at least 0.

    Examples
    --------
    >>> round(required_delta(gap=0.05, n=1000, gamma=1e-3), 4)
    0.0166
    """
    chosen, calculate = _calculator(bound, sides, published_only)
    if "delta" not in chosen.inputs:
        raise ArgumentError("bound", chosen.name, "a function that takes delta, to solve for delta")
    stability = {"gamma": gamma, "beta": beta} if chosen.needs_gamma else {}
    target = _targets(gap, loss_bound, n=n, **stability)
    at = partial(calculate, n=n, **stability, loss_bound=loss_bound)
    hint = "Allow a larger gap, or make the learner more stable."
    _require_reachable(
        at(delta=_MAX_DELTA), target, sought="delta", bound=chosen.name, where="as delta nears 1", hint=hint
    )
    start = np.where(at(delta=_MIN_DELTA) <= target, _MIN_DELTA, _MAX_DELTA)
    return plain(last_safe(lambda delta: at(delta=delta) <= target, safe=start, unsafe=_MIN_DELTA))
