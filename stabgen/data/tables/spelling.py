"""When two spellings are the same name or label, and which ones mean that a value is missing."""

import datetime
import re
import unicodedata
from decimal import Decimal

import numpy as np

MISSING_WORDS = (
    *("na", "n/a", "n.a.", "nan", "-nan", "null", "none", "nil", "missing", "<na>", "nat", "\\n", "(null)"),
    *("-", "--", "---", "–", "—", "?", ".", ".."),
    *("#n/a", "#na", "#div/0!", "#value!", "#ref!", "#num!", "#name?", "#null!"),
)
# Among labels these are ordinary words, such as no pain or sodium. Only among numbers are they missing.
ORDINARY_WORDS = re.compile("(?i:none|nil)|Na|Nan|Nat")

_WORD = re.compile(r"[^\W\d_]+")
_INVISIBLE = dict.fromkeys(map(ord, "\0\u200b\u200e\u200f\u2060\ufeff"))
_WHOLE_WITH_ZEROS = re.compile(r"\+?(-?\d+)(?:[.,]0{1,2})?")


def tidy(text: str) -> str:
    """``text`` without padding or invisible marks, and with its accents composed."""
    if text.isascii() and "\0" not in text:
        return text.strip()
    return unicodedata.normalize("NFC", text.translate(_INVISIBLE)).strip()


def fold(text: str, *, keep_case: bool = False) -> str:
    """What is left of ``text`` once padding, letter width and case are set aside.

    >>> fold("  New\u00a0YORK ")
    'new york'
    """
    folded = " ".join(unicodedata.normalize("NFKC", tidy(text)).split())
    return folded if keep_case else folded.casefold()


def case_matters(text: str) -> bool:
    """Whether ``text`` is a symbol: it has no word of three letters, or one with a capital inside.

    >>> list(filter(case_matters, ["yes", "Yes", "YES", "No", "Bank of Italy", "MW", "mAh", "Aa"]))
    ['MW', 'mAh', 'Aa']
    """
    words = _WORD.findall(text)
    is_plain = all(word.isupper() or word[1:] == word[1:].lower() for word in words)
    return not is_plain or not any(len(word) > 2 or word.lower() in ("no", "ok") for word in words)


def label_key(text: str, *, keep_case: bool = False) -> str:
    """What the spellings of one label share.

    >>> label_key("Yes."), label_key("1.0"), label_key("+1")
    ('yes', '1', '1')
    """
    folded = fold(text, keep_case=keep_case)
    if whole := _WHOLE_WITH_ZEROS.fullmatch(folded):
        return "0" if whole[1] == "-0" else whole[1]
    return folded.removesuffix(".") or folded


def cell_text(value: object) -> str:
    """A typed cell as text that reads back as the same value."""
    if isinstance(value, str):
        return value.encode(errors="replace").decode()
    if isinstance(value, bytes):
        return value.decode(errors="replace")
    if isinstance(value, float | np.floating | Decimal):
        # The two zeros are equal, so either may stand for a column's others.
        text = str(abs(value) if str(value) == "-0.0" else value).removesuffix(".0")
        # A fourth decimal keeps 1.234 from being taken for a thousand and more.
        return text + "0" if text[-4:-3] == "." and text[-3:].isdigit() else text
    if isinstance(value, datetime.datetime):
        return str(value).removesuffix(" 00:00:00")
    return str(value)
