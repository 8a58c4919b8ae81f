"""An estimate with its interval, to the digits that the interval supports. Rounding never narrows it."""

import math
from decimal import ROUND_CEILING, ROUND_FLOOR, ROUND_HALF_EVEN, Decimal
from typing import NamedTuple

_MAX_DIGITS = 4


class Rounded(NamedTuple):
    """Numbers as text, in units of 10 to the ``exponent``. Only an even interval has a ``margin``."""

    estimate: str
    low: str = ""
    high: str = ""
    margin: str = ""
    exponent: int = 0


def _magnitude(value: float) -> int:
    return Decimal(repr(value)).adjusted()


def rounded(estimate: float, low: float = math.nan, high: float = math.nan, side: str = "") -> Rounded:
    """Round a finite ``estimate`` to nearest, or to the ``side`` "up" or "down", and its interval outwards.

    >>> rounded(0.012345, 0.011, 0.01369)
    Rounded(estimate='0.0123', low='0.0110', high='0.0137', margin='0.0014', exponent=0)
    >>> rounded(1.2301e-7, side="up")
    Rounded(estimate='1.24', low='', high='', margin='', exponent=-7)
    """
    estimate, low, high = float(estimate), float(low), float(high)
    has_interval = math.isfinite(low) and math.isfinite(high)
    half = (high - low) / 2 if has_interval else 0.0
    is_even = half > 0 and math.isclose(estimate - low, high - estimate, rel_tol=0.02)
    size = max(abs(estimate), half * (is_even or not estimate))
    if not size:
        return Rounded("0", "0", "0", "0") if has_interval else Rounded("0")
    place = _magnitude(half) - 1 if half > 0 else _magnitude(size) - 2
    if not is_even:  # a wide, lopsided interval must not round its estimate away
        place = min(place, _magnitude(size) - 1)
    place = max(place, _magnitude(size) + 1 - _MAX_DIGITS)
    largest = _magnitude(max(size, half))
    exponent = 0 if -4 <= largest < 5 else _magnitude(size)

    def at_place(value: float, rounding: str) -> Decimal:
        # The far end of a lopsided interval needs fewer digits than the estimate.
        is_far = not is_even and value not in (0, estimate)
        own = max(place, min(_magnitude(value - estimate), _magnitude(value)) - 1) if is_far else place
        return Decimal(repr(value)).quantize(Decimal(1).scaleb(own), rounding)

    def text(value: Decimal) -> str:
        return f"{value.scaleb(-exponent):f}" if value else "0"

    middle = at_place(estimate, {"up": ROUND_CEILING, "down": ROUND_FLOOR}.get(side, ROUND_HALF_EVEN))
    if not has_interval:
        if middle.adjusted() > largest:  # rounding carried into a further digit
            return rounded(float(middle))
        return Rounded(text(middle), exponent=exponent)
    bottom, top = at_place(low, ROUND_FLOOR), at_place(high, ROUND_CEILING)
    margin = text(max(middle - bottom, top - middle)) if is_even or not half else ""
    centre = f"{abs(middle).scaleb(-exponent):f}" if is_even and not middle else text(middle)
    return Rounded(centre, text(bottom), text(top), margin, exponent)


def interval_text(estimate: float, low: float = math.nan, high: float = math.nan, side: str = "") -> str:
    """
    >>> interval_text(0.5, 0.4, 0.6), interval_text(2e-6, 0, 9e-6), interval_text(math.nan)
    ('0.500 ± 0.100', '2.0e-6 [0, 9.0e-6]', '–')
    """
    if not math.isfinite(estimate):
        return "–" if math.isnan(estimate) else f"{estimate}"
    parts = rounded(estimate, low, high, side)
    power = f"e{parts.exponent}" * bool(parts.exponent)
    if parts.margin:
        both = f"{parts.estimate} ± {parts.margin}"
        return f"({both}){power}" if power else both
    middle, bottom, top = (each + power * (each != "0") for each in parts[:3])
    return f"{middle} [{bottom}, {top}]" if parts.low else middle
