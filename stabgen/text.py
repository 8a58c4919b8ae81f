"""Wording and escaping text for people to read."""

import math
import re
import sys
import textwrap
from collections.abc import Iterable
from decimal import ROUND_CEILING, Context

_WIDTH = 100
_SUPERSCRIPTS = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def printable(text: str) -> str:
    r"""Spell out the characters that a terminal would obey, in a form that is valid inside JSON too.

    >>> print(printable("red\x1b[31m"))
    red\u001b[31m
    """
    return _CONTROL.sub(lambda found: f"\\u{ord(found[0]):04x}", text.replace("\r\n", "\n"))


def number(value: float, digits: int = 2) -> str:
    """``value`` to ``digits`` significant digits.

    >>> [number(value) for value in (0.01234, 12345, 2.5e-7, 1e8, -0.5, math.inf)]
    ['0.012', '12,000', '2.5×10⁻⁷', '10⁸', '−0.5', '∞']
    """
    if not math.isfinite(value):
        return "undefined" if math.isnan(value) else "−∞" if value < 0 else "∞"
    sign, size = "−" * bool(value < 0), min(float(f"{abs(value):.{digits}g}"), sys.float_info.max)
    if size == 0 or 1e-4 <= size < 1e6:
        return f"{sign}{size:,.{max(digits, 6)}g}"
    mantissa, exponent = f"{size:.{digits - 1}e}".split("e")
    factor = "" if float(mantissa) == 1 else f"{float(mantissa):.{digits}g}×"
    return f"{sign}{factor}{power_of_ten(int(exponent))}"


def power_of_ten(exponent: int) -> str:
    return f"10{str(exponent).translate(_SUPERSCRIPTS)}"


def rounded_up(value: float, digits: int = 4) -> str:
    """``value`` to ``digits`` significant digits, never below it: how an upper bound is printed.

    >>> rounded_up(0.123401), rounded_up(0.25)
    ('0.1235', '0.25')
    """
    ceiling = Context(prec=digits, rounding=ROUND_CEILING).create_decimal(repr(float(value)))
    return f"{float(ceiling):.{digits}g}"


def upper_bound(value: float, digits: int = 3) -> str:
    """Like ``number``, but never below ``value``."""
    return number(float(rounded_up(value, digits)), digits)


def counted(count: int, noun: str) -> str:
    """A count with its noun.

    >>> counted(1, "cell"), counted(1200, "cell")
    ('1 cell', '1,200 cells')
    """
    return f"{count:,} {noun}{'s' * (count != 1)}"


def joined(items: Iterable[str], limit: int = 4) -> str:
    """The distinct items as they read in a sentence.

    >>> joined("ab"), joined("abcdef")
    ('a and b', 'a, b, c and 3 more')
    """
    names = list(dict.fromkeys(items))
    if len(names) > limit:
        names = [*names[: limit - 1], f"{len(names) - limit + 1:,} more"]
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))


def shortened(text: str, limit: int) -> str:
    """``text`` on one line, without control characters, and cut in the middle since both ends tell.

    >>> shortened("sklearn.tree.DecisionTree", 12), shortened("a\\x1b[2Jb", 12)
    ('sklea...Tree', 'a [2Jb')
    """
    line = "".join(character if character.isprintable() else " " for character in text)
    tail = (limit - 3) // 2
    return line if len(line) <= limit else f"{line[: limit - 3 - tail]}...{line[-tail:]}"


def shown(text: object) -> str:
    """A user's text for a message: quoted, short, and with control characters escaped."""
    text = str(text)
    return repr(text if len(text) <= 60 else text[:57] + "...")


def listed(names: Iterable[object], limit: int = 12) -> str:
    """The first few of a list of a user's names, for a message."""
    items = list(names)
    more = f" and {len(items) - limit:,} more" if len(items) > limit else ""
    return ", ".join(map(shown, items[:limit])) + more


def one_line(value: object) -> str:
    """The ``repr``, without the line breaks that scikit-learn puts into a long one."""
    return " ".join(repr(value).split())


def wrapped(paragraphs: Iterable[str], hanging: str = "") -> str:
    filled = (
        textwrap.fill(text, _WIDTH, subsequent_indent=hanging, break_on_hyphens=False) for text in paragraphs
    )
    return "\n".join(filled)


def bulleted(heading: str, items: Iterable[str]) -> str:
    return f"{heading}\n{wrapped((f'  - {item}' for item in items), hanging='    ')}"
