"""Paragraphs and lists for a terminal."""

import textwrap
from collections.abc import Iterable

_WIDTH = 100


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
