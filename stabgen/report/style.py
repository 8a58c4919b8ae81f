"""Colours, line styles and the handling of text that every figure shares. Users' text stays text."""

from collections.abc import Iterable
from itertools import groupby
from typing import Any

from matplotlib import font_manager, rcParams
from matplotlib.artist import Artist
from matplotlib.axis import Axis

from stabgen.report.names import MATHEMATICS
from stabgen.report.rounding import LARGEST as LARGEST
from stabgen.report.rounding import SMALLEST as SMALLEST
from stabgen.text import shortened

# Okabe and Ito's colours without the yellow. Markers repeat the distinction for print in grey.
COLOURS = ("#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#000000", "#D55E00")
MARKERS = ("o", "s", "^", "D", "P", "X", "*")
LINE_STYLES = ("solid", "dashed", "dotted", "dashdot")
DARK, GREY, RED, VACUOUS, HIGHLIGHT = "#222222", "#666666", "#D55E00", "#E6E6E6", "#F0E442"
PAPER_STYLE, OWN_STYLE = (0, (5, 2)), (0, (1, 1.4))
# For the bounds that a config adds.
FURTHER_STYLES = ((0, (6, 1.5, 1, 1.5)), (0, (2.5, 2.5)), (0, (4, 1.2, 1, 1.2, 1, 1.2)), (0, (1, 4)))

LegendEntries = list[tuple[Artist, str]]


def colour(index: int) -> str:
    return COLOURS[index % len(COLOURS)]


def has_mathematics(text: str) -> bool:
    return not MATHEMATICS.keys().isdisjoint(text)


def literal(text: str) -> dict[str, Any]:
    """The properties of a matplotlib text that shows ``text``, with mathematics only where a `Tex` was.

    Mathtext stays on where it can do no harm, so that a later ``ax.set_xlabel("$n$")`` works.
    """
    if not has_mathematics(text):
        return {"text": text, "usetex": False, "parse_math": "$" not in text}
    spellings = {"$": r"\$", "\\": r"$\backslash$"} | MATHEMATICS
    return {"text": "".join(spellings.get(each, each) for each in text), "usetex": False, "parse_math": True}


def name_ticks(axis: Axis, positions: Iterable[float], names: Iterable[str], **look: Any) -> None:
    texts = list(map(literal, names))
    axis.set_ticks(list(positions), [text["text"] for text in texts], **look)
    for label, text in zip(axis.get_ticklabels(), texts, strict=True):
        label.set(**text)


def drawable(text: str, limit: int = 48) -> str:
    """``text``, cut to fit, with a code point for each character that the figure's fonts lack."""
    if has_mathematics(text):
        runs = ((is_tex, "".join(run)) for is_tex, run in groupby(text, MATHEMATICS.__contains__))
        return "".join(run if is_tex else drawable(run, limit) for is_tex, run in runs)
    if not text.isascii():
        families = (font_manager.FontProperties(family=[family]) for family in rcParams["font.family"])
        fonts = [font_manager.get_font(font_manager.findfont(family)) for family in families]
        text = "".join(
            character
            if any(font.get_char_index(ord(character)) for font in fonts)
            else f"<{ord(character):X}>"
            for character in shortened(text, limit)
        )
    return shortened(text, limit)
