"""An estimate with its standard error or its interval, to the digits that they support.

Rounding never makes either smaller. A sign ± stands before a standard error, which an exact value lacks.
"""

import math
from decimal import ROUND_CEILING, ROUND_FLOOR, ROUND_HALF_EVEN, Decimal
from typing import NamedTuple

# Beyond these, matplotlib's margins and ticks overflow.
SMALLEST, LARGEST = 1e-100, 1e100
_MAX_DIGITS = 4
_ROUNDINGS = {"up": ROUND_CEILING, "down": ROUND_FLOOR, "": ROUND_HALF_EVEN}


class Rounded(NamedTuple):
    """Numbers as text, in units of 10 to the ``exponent``."""

    estimate: str
    low: str = ""
    high: str = ""
    se: str = ""
    exponent: int = 0


def _magnitude(value: float) -> int:
    return Decimal(repr(value)).adjusted()


def rounded(
    estimate: float, low: float = math.nan, high: float = math.nan, se: float = math.nan, side: str = ""
) -> Rounded:
    """Round a finite ``estimate`` to nearest, or to the ``side`` "up" or "down", with an interval or ``se``.

    >>> rounded(0.012345, 0.011, math.inf)
    Rounded(estimate='0.0123', low='0.0110', high='∞', se='', exponent=0)
    >>> rounded(1.2301e-7, side="up")
    Rounded(estimate='1.24', low='', high='', se='', exponent=-7)
    """
    estimate, low, high, se = float(estimate), float(low), float(high), float(se)
    if se <= 1e-13 * abs(estimate):  # every dataset gave this value, but for a float's rounding
        se = math.nan
    has_se = math.isfinite(se)
    reaches = [abs(end - estimate) for end in (low, high) if math.isfinite(end)]
    half = se if has_se else sum(reaches) / max(len(reaches), 1)
    size = max(abs(estimate), half * (has_se or not estimate)) or 1.0
    place = _magnitude(half) - 1 if half > 0 else _magnitude(size) - 2
    if not has_se:  # a wide interval must not round its estimate away
        place = min(place, _magnitude(size) - 1)
    place = max(place, _magnitude(size) + 1 - _MAX_DIGITS)
    largest = _magnitude(max(size, half))
    exponent = 0 if -4 <= largest < 5 else _magnitude(size)

    def at(value: float, way: str, digit: int = place) -> Decimal:
        return Decimal(repr(value)).quantize(Decimal(1).scaleb(digit), _ROUNDINGS[way])

    def text(value: Decimal) -> str:
        return f"{value.scaleb(-exponent):f}" if value else "0"

    def end(value: float, way: str) -> str:
        if math.isinf(value):
            return "∞" if value > 0 else "-∞"
        # A far end needs fewer digits than the estimate.
        own = (
            min(_magnitude(value - estimate), _magnitude(value)) - 1 if value not in (0, estimate) else place
        )
        return text(at(value, way, max(place, own)))

    middle = at(estimate, side)
    if has_se:
        centre = text(middle) if middle else f"{abs(middle).scaleb(-exponent):f}"
        return Rounded(centre, se=text(at(se, "up")), exponent=exponent)
    if not (math.isnan(low) or math.isnan(high)):
        return Rounded(text(middle), end(low, "down"), end(high, "up"), exponent=exponent)
    # Rounding may have carried into a further digit.
    return rounded(float(middle)) if middle.adjusted() > largest else Rounded(text(middle), exponent=exponent)


def estimate_text(
    estimate: float, low: float = math.nan, high: float = math.nan, se: float = math.nan, side: str = ""
) -> str:
    """
    >>> estimate_text(0.5, se=0.1), estimate_text(2e-6, 0, 9e-6), estimate_text(math.nan)
    ('0.50 ± 0.10', '2.0e-6 [0, 9.0e-6]', '–')
    """
    if not math.isfinite(estimate):
        return "–" if math.isnan(estimate) else f"{estimate}"
    parts = rounded(estimate, low, high, se, side)
    power = f"e{parts.exponent}" * bool(parts.exponent)
    if parts.se:
        both = f"{parts.estimate} ± {parts.se}"
        return f"({both}){power}" if power else both
    middle, bottom, top = (each + power * (each not in ("0", "∞", "-∞")) for each in parts[:3])
    return f"{middle} [{bottom}, {top}]" if parts.low else middle
