"""Root finding that reports both sides, so that a constant can take the safe one."""

import math
from collections.abc import Callable


def bracket(is_below: Callable[[float], bool], low: float, high: float) -> tuple[float, float]:
    """Narrow 0 < low < high to neighbouring floats around the point where ``is_below`` turns false."""
    while True:
        middle = math.sqrt(low) * math.sqrt(high) if high > 2 * low else (low + high) / 2
        if not low < middle < high:
            return low, high
        low, high = (middle, high) if is_below(middle) else (low, middle)
