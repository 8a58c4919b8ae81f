"""Numbers as people write them, parsed a whole column at a time."""

import unicodedata
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from stabgen.data.tables.spelling import tidy
from stabgen.validation import Floats

CURRENCIES = tuple("$€£¥₹")
_CURRENCY = f"[{''.join(CURRENCIES)}]"
_PARTS = (
    rf"^(?P<open>\(?)(?P<sign>[+-]?) ?(?P<before>(?:{_CURRENCY})?) ?(?P<inner>-?)"
    r"(?P<digits>[.,]?\d(?:[\d.,' _]*\d)?\.?(?:[eE][+-]?\d+)?)(?P<trailing>-?)"
    rf"(?P<after>(?: ?(?:%|°[CF]?|{_CURRENCY}|[kcm][gml])| \pL[\pL/23]{{0,5}})?)(?P<close>\)?)$"
)
_SIMPLE = r"^-?\d+(\.\d+)?$"
_SIGNS = str.maketrans({"−": "-", "–": "-", "’": "'"})


@dataclass(frozen=True)
class Numerals:
    """Each spelling's value under either decimal mark (NaN where it has none), and its unit or ''."""

    with_point: Floats
    with_comma: Floats
    units: NDArray[np.object_]

    @property
    def is_number(self) -> NDArray[np.bool_]:
        return ~(np.isnan(self.with_point) & np.isnan(self.with_comma))

    @property
    def is_ambiguous(self) -> NDArray[np.bool_]:
        """Spellings such as 1,234, whose value depends on the mark."""
        return (self.with_point < self.with_comma) | (self.with_point > self.with_comma)

    @property
    def marks(self) -> set[str]:
        """The decimal marks that some spelling cannot be read without."""
        needs = {".": np.isnan(self.with_comma), ",": np.isnan(self.with_point)}
        return {mark for mark, other_fails in needs.items() if (other_fails & self.is_number).any()}

    def values(self, mark: str, *, only: bool) -> Floats:
        """The values under ``mark``; unless ``only``, the other mark serves where it alone makes sense."""
        first, second = (self.with_point, self.with_comma)[:: 1 if mark == "." else -1]
        return first if only else np.where(np.isnan(first), second, first)


def parse_numerals(spellings: list[str]) -> Numerals:
    """Read ``spellings`` as numbers.

    >>> parse_numerals(["1.234,5", "(12)", "3 kg", "1,234", "many"]).values(".", only=False).tolist()
    [1234.5, -12.0, 3.0, 1234.0, nan]
    """
    text = pa.array(spellings, pa.large_string())
    units = np.full(len(spellings), "", dtype=object)
    with_point, with_comma = _plain_values(text, ".", ","), _plain_values(text, ",", ".")
    formatted = np.flatnonzero(~_matches(text, _SIMPLE) & _matches(text, r"\p{Nd}"))
    if len(formatted):
        plain = [unicodedata.normalize("NFKC", tidy(spellings[i])).translate(_SIGNS) for i in formatted]
        found = pc.extract_regex(pa.array(plain, pa.large_string()), _PARTS)
        parts = {field.name: pc.struct_field(found, field.name).fill_null("") for field in found.type}
        has = {name: _matches(parts[name], ".") for name in ("open", "close", "inner", "trailing")}
        minuses = np.sum([has["open"], has["inner"], has["trailing"], _matches(parts["sign"], "-")], axis=0)
        signs = np.where((minuses > 1) | (has["open"] != has["close"]), np.nan, 1.0 - 2 * minuses)
        with_point[formatted] = signs * _plain_values(parts["digits"], ".", ",")
        with_comma[formatted] = signs * _plain_values(parts["digits"], ",", ".")
        before, after = (pc.utf8_trim_whitespace(parts[side]) for side in ("before", "after"))
        units[formatted] = before.to_numpy(zero_copy_only=False) + after.to_numpy(zero_copy_only=False)
    return Numerals(with_point, with_comma, units)


def _matches(text: Any, pattern: str) -> NDArray[np.bool_]:
    return np.asarray(pc.match_substring_regex(text, pattern).to_numpy(zero_copy_only=False), dtype=bool)


def _plain_values(text: Any, mark: str, other: str) -> Floats:
    group = f"[{other}' _]"
    # The last alternative is the Indian grouping, 12,34,567.
    whole = rf"(\d+|[1-9]\d{{0,2}}({group}\d{{3}})+|[1-9]\d?([{other}]\d\d)+[{other}]\d{{3}})"
    valid = _matches(text, rf"^-?({whole}([{mark}]\d*)?|[{mark}]\d+)([eE][+-]?\d+)?$")
    # Nobody groups thousands before an exponent.
    valid &= ~_matches(text, f"{group}.*[eE]")
    digits = pc.replace_substring_regex(text.filter(pa.array(valid)), group, "")
    values = np.full(len(text), np.nan)
    values[valid] = pc.replace_substring(digits, mark, ".").cast(pa.float64()).to_numpy()
    return values
