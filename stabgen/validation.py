"""Checks of arguments, whose errors name the argument, its value and what is allowed."""

import difflib
import math
import reprlib
from collections.abc import Iterable
from dataclasses import dataclass
from decimal import Decimal
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Integers = NDArray[np.int64]

_SHORT = reprlib.Repr()
_SHORT.maxstring = _SHORT.maxother = 80
# What other libraries call our settings. No likeness of spelling would find these.
_OUR_WORDS = {"lr": "step_size", "learning_rate": "step_size"}


class ArgumentError(ValueError):
    """``name`` had a ``value`` that is not what is ``allowed``."""

    def __init__(self, name: str, value: object, allowed: str, hint: str = "") -> None:
        super().__init__(name, value.item() if isinstance(value, np.generic) else value, allowed, hint)

    def __str__(self) -> str:
        name, value, allowed, hint = self.args
        return f"{name} must be {allowed}; got {_SHORT.repr(value)}. {hint}".rstrip()

    def within(self, parent: str) -> "ArgumentError":
        """The same error, named by its dotted path."""
        name, value, allowed, hint = self.args
        return ArgumentError(f"{parent}.{name}", value, allowed, hint)


@dataclass(frozen=True)
class Range:
    """A set of allowed numbers. NaN, booleans and text are never in it."""

    allowed: str
    low: float = -math.inf
    high: float = math.inf
    includes_low: bool = False
    includes_high: bool = False
    whole: bool = False

    def array(self, name: str, value: Any) -> Floats:
        """``value`` as a float array of any shape, or an error that shows its first bad entry."""
        try:
            given = np.asarray(value)
            if not _holds_numbers(given, value):
                raise TypeError
            values = given.astype(np.float64, copy=False)
        except (TypeError, ValueError, OverflowError):
            raise ArgumentError(name, value, self.allowed) from None
        inside = values >= self.low if self.includes_low else values > self.low
        inside &= values <= self.high if self.includes_high else values < self.high
        if not inside.all():
            raise ArgumentError(name, given[~inside].flat[0], self.allowed)
        if self.whole and given.dtype.kind not in "iu" and (is_fraction := values != np.floor(values)).any():
            raise ArgumentError(name, given[is_fraction].flat[0], self.allowed, "Round it first.")
        return values

    def number(self, name: str, value: Any) -> float:
        """``value`` as one float."""
        values = self.array(name, value)
        if values.ndim:
            raise ArgumentError(name, value, f"{self.allowed} (a single one)")
        return float(values)

    def integer(self, name: str, value: Any) -> int:
        """``value`` as one int; ``1e5`` is accepted."""
        self.number(name, value)
        return int(value)


def _holds_numbers(given: NDArray[Any], value: Any) -> bool:
    if given.dtype.kind == "O":
        return all(isinstance(item, Real | Decimal) and not isinstance(item, bool) for item in given.flat)
    # NumPy would turn [True, 2] into integers.
    if isinstance(value, list | tuple) and any(isinstance(item, bool | np.bool_) for item in value):
        return False
    return given.dtype.kind in "iuf"


def whole_numbers(low: int, high: float = math.inf) -> Range:
    """The whole numbers from ``low`` to ``high``, both included."""
    bounded = math.isfinite(high)
    allowed = f"a whole number from {low:,} to {high:,.0f}" if bounded else f"a whole number >= {low:,}"
    return Range(allowed, low, high, includes_low=True, includes_high=bounded, whole=True)


FINITE = Range("a finite number")
POSITIVE = Range("a finite number > 0", low=0)
NON_NEGATIVE = Range("a finite number >= 0", low=0, includes_low=True)
PROBABILITY = Range("a number from 0 to 1", 0, 1, includes_low=True, includes_high=True)
COUNT = whole_numbers(1)
SEED = whole_numbers(0)
DELTA = Range("a number strictly between 0 and 1", 0, 1)
EPSILON = Range("a number >= 0, or infinity", low=0, includes_low=True, includes_high=True)


def suggestion(value: object, choices: Iterable[str]) -> str:
    """A "Did you mean" sentence with the nearest choices, or nothing."""
    by_folded = {choice.casefold(): choice for choice in choices}
    typed = str(value)[:200].casefold()
    near = [name for name in by_folded if name.endswith(f".{typed}")][:3]
    ours = _OUR_WORDS.get(typed.rpartition(".")[2])
    near = near or [name for name in by_folded if name.rpartition(".")[2] == ours]
    near = near or difflib.get_close_matches(typed, by_folded, n=3)
    return f"Did you mean {' or '.join(repr(by_folded[name]) for name in near)}?" if near else ""


def one_of(name: str, value: object, choices: Iterable[str]) -> str:
    """``value`` if it is among ``choices``, or an error that lists them."""
    choices = list(choices)
    if not isinstance(value, str) or value not in choices:
        raise ArgumentError(name, value, f"one of {', '.join(choices)}", suggestion(value, choices))
    return value


def flag(name: str, value: object) -> bool:
    """``value`` if it is a boolean."""
    if not isinstance(value, bool | np.bool_):
        raise ArgumentError(name, value, "true or false")
    return bool(value)
