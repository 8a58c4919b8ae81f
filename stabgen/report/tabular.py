"""Text as LaTeX, and a table that fits a page with pdflatex and booktabs alone."""

import math
import re
import textwrap
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from stabgen.report.names import MATHEMATICS

# The widths of Computer Modern at 10 points, rounded up, where they are far from a digit's.
_WIDTHS = {
    **dict.fromkeys("ilj.,:;!'[]| ", 3.3),
    **dict.fromkeys("frstI()-", 4.0),
    **dict.fromkeys("bdhknpqu", 5.6),
    **dict.fromkeys("ABCDEFGHKLNOPQRTUVXYZw&<>=+", 7.8),
    **dict.fromkeys("mMW%#@", 9.5),
}
# Each size of print, with its share of the normal width and the points on each side of a column.
_PRINTS = (("", 1.0, 6), (r"\small", 0.93, 4), (r"\footnotesize", 0.86, 3))
_MAX_ROWS, _NOTE_CHARACTER, _HEADING, _TEXT = 36, 4.4, 11, 24
_COMMANDS = {
    "αβγδεζηθικλμ": "alpha beta gamma delta varepsilon zeta eta theta iota kappa lambda mu",
    "νξπρςστυφχψω": "nu xi pi rho varsigma sigma tau upsilon phi chi psi omega",
    "ΓΔΘΛΞΠΣΦΨΩ": "Gamma Delta Theta Lambda Xi Pi Sigma Phi Psi Omega",
    "±×≤≥≈∞·ℓµ†‡→\\~": "pm times leq geq approx infty cdot ell mu dagger ddagger to backslash sim",
}
_MATH = dict(zip("".join(_COMMANDS), " ".join(_COMMANDS.values()).split(), strict=True))
_LETTERS = dict(zip("ßæÆœŒøØłŁı", ["ss", "ae", "AE", "oe", "OE", "o", "O", "l", "L", "i"], strict=True))
_ESCAPES = {
    **{character: f"\\{character}" for character in "&%$#_"},
    **{character: f"${character}$" for character in "<>|"},
    **{character: character for character in "[*"},
    **{character: f"$\\{name}$" for character, name in _MATH.items()},
    **{character: f"{{\\{name}}}" for character, name in _LETTERS.items()},
    **{"{": r"$\{$", "}": r"$\}$", "^": r"\^{}", "`": r"\`{}", '"': "{''}", "−": "$-$"},
    **{"§": r"$\S$", "′": "$'$", "√": r"$\surd$"},
    **{"–": "{--}", "—": "{---}", "‘": "{`}", "’": "{'}", "“": "{``}", "”": "{''}"},
}
_COMBINING = "\u0300\u0301\u0302\u0303\u0304\u0306\u0307\u0308\u030a\u030b\u030c\u0327"
_ACCENTS = dict(zip(_COMBINING, "`'^~=u.\"rHvc", strict=True))
_SUPERSCRIPTS = "⁻⁰¹²³⁴⁵⁶⁷⁸⁹"


def escaped(text: str) -> str:
    r"""``text`` as ASCII that LaTeX prints as it is. A character that it cannot print becomes its code point.

    >>> print(escaped("Vondrák & λ_1 漢"))
    Vondr\'{a}k \& $\lambda$\_1 $<$6F22$>$
    """
    parts = re.findall(f"[{_SUPERSCRIPTS}]+|-+|.", unicodedata.normalize("NFC", " ".join(text.split())))
    return "".join(map(_character, parts))


def _character(character: str) -> str:
    if character[0] in _SUPERSCRIPTS:
        return f"$^{{{character.translate(str.maketrans(_SUPERSCRIPTS, '-0123456789'))}}}$"
    if character[0] == "-":  # two hyphens would join into a dash
        return "{}".join(character)
    if known := MATHEMATICS.get(character, _ESCAPES.get(character)):
        # After a row's end, LaTeX would take these for arguments.
        return f"{{{known}}}" if known[0] in "[*" else known
    if character.isascii() and character.isprintable():
        return character
    letter, *accents = list(unicodedata.normalize("NFD", character))
    if letter.isascii() and letter.isalpha() and len(accents) == 1 and accents[0] in _ACCENTS:
        base = r"\i" if letter == "i" else letter  # an accent takes the place of the dot
        return f"\\{_ACCENTS[accents[0]]}{{{base}}}"
    return f"$<${ord(character):X}$>$"


@dataclass(frozen=True)
class Column:
    """A ``heading`` as text, and ``entries`` in LaTeX. A key names its row, so every part has it."""

    heading: str
    entries: list[str]
    is_numeric: bool
    is_key: bool = False
    is_narrow: bool = False

    @property
    def lines(self) -> list[str]:
        room = max(_HEADING, int(max(map(_width, self.entries)) / 5.5)) if self.is_narrow else 10_000
        return list(map(escaped, textwrap.wrap(self.heading, room, break_long_words=False))) or [""]

    @property
    def is_wrapped(self) -> bool:
        return self.is_narrow and not self.is_numeric and max(map(_width, self.entries)) > 5 * _TEXT

    @property
    def width(self) -> float:
        entries = " ".join(self.entries).split() if self.is_wrapped else self.entries
        return max(5 * _TEXT * self.is_wrapped, *map(_width, [*self.lines, *entries]))


def _width(entry: str) -> float:
    """Roughly, and rather too much, in points at the normal size."""
    entry = re.sub(r"\\textsuperscript|(?<=\$)-|[${}^]", lambda found: "+" * (found[0] == "-"), entry)
    entry = re.sub(r" ?\\(pm|times) ?", "n+", entry)
    return sum(_WIDTHS.get(each, 5.0) for each in re.sub(r"\\[a-zA-Z]+", "A", entry.replace(r"\_", "_")))


def tabular(columns: Sequence[Column], notes: Sequence[str], width: float | None) -> str:
    """The table in the largest print that fits ``width``, and in several parts if the smallest does not."""
    narrow = [replace(column, is_narrow=True) for column in columns]
    for shown, style in [(list(columns), _PRINTS[0]), *((narrow, each) for each in _PRINTS)]:
        size, share, pad = style
        widths = [share * column.width + 2 * pad for column in shown]
        if width is None or sum(widths) <= width:
            break
    count = len(columns[0].entries)
    step = count if width is None else math.ceil(count / math.ceil(count / _MAX_ROWS))
    parts = [
        (group, slice(start, start + step))
        for group in _groups(shown, widths, width or math.inf)
        for start in range(0, count, step)
    ]
    # Notes are wrapped, since a long one would stretch the last column.
    room = min(max(150, sum(widths[at] for at in parts[-1][0])), width or 450) - 2 * pad
    spelt = " ".join(notes).replace(" = ", "\xa0=\xa0")
    lines = textwrap.wrap(spelt, max(10, int(room / _NOTE_CHARACTER)), break_on_hyphens=False)
    text = "\\par\\medskip\\noindent\n".join(
        _part([shown[at] for at in group], rows, share, lines * (number == len(parts)))
        for number, (group, rows) in enumerate(parts, start=1)
    )
    return f"{{{size}\\setlength{{\\tabcolsep}}{{{pad}pt}}%\n{text.rstrip()}}}\n" if size else text


def _groups(columns: Sequence[Column], widths: list[float], room: float) -> Iterator[list[int]]:
    """The columns of each part: the keys, and as many others as fit, but at least one."""
    keys = [at for at, column in enumerate(columns) if column.is_key]
    group: list[int] = []
    for at in (at for at, column in enumerate(columns) if not column.is_key):
        if group and sum(widths[each] for each in (*keys, *group, at)) > room:
            yield sorted(keys + group)
            group = []
        group.append(at)
    yield sorted(keys + group)


def _part(columns: list[Column], rows: slice, share: float, notes: list[str]) -> str:
    kinds, header, entries = "", [], []
    for column in columns:
        side, lines = "r" if column.is_numeric else "l", column.lines
        kinds += side
        stacked = r"\strut\\".join(lines)
        header.append(rf"\shortstack[{side}]{{{stacked}}}" if len(lines) > 1 else stacked)
        box = rf"\parbox[t]{{{share * column.width:.0f}pt}}{{\raggedright %s\strut}}"
        form = box if column.is_wrapped else "%s"
        entries.append([form % each for each in column.entries[rows]])
    return "\n".join(
        [
            rf"\begin{{tabular}}{{{kinds}}}",
            r"\toprule",
            " & ".join(header) + r" \\",
            r"\midrule",
            *(" & ".join(row) + r" \\" for row in zip(*entries, strict=True)),
            r"\bottomrule",
            *(rf"\multicolumn{{{len(columns)}}}{{l}}{{\footnotesize {escaped(line)}}} \\" for line in notes),
            "\\end{tabular}\n",
        ]
    )
