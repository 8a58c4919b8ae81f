"""Rows of `Run.cells` as a LaTeX table that needs pdflatex and booktabs alone."""

import math
import re
import textwrap
import unicodedata
from collections.abc import Mapping, Sequence
from numbers import Real
from typing import Any

import pandas as pd

from stabgen.report import measurements
from stabgen.report.grid import as_text, is_outdated, measurement_note
from stabgen.report.names import UNCERTAINTY
from stabgen.report.rounding import Rounded, rounded
from stabgen.simulation.summary import RISKS, SUFFIXES
from stabgen.validation import ArgumentError, one_of

_COMMANDS = {
    "αβγδεζηθικλμ": "alpha beta gamma delta varepsilon zeta eta theta iota kappa lambda mu",
    "νξπρςστυφχψω": "nu xi pi rho varsigma sigma tau upsilon phi chi psi omega",
    "ΓΔΘΛΞΠΣΦΨΩ": "Gamma Delta Theta Lambda Xi Pi Sigma Phi Psi Omega",
    "±×≤≥≈∞·ℓµ†‡→\\~": "pm times leq geq approx infty cdot ell mu dagger ddagger to backslash sim",
}
_MATH = {
    character: name
    for characters, names in _COMMANDS.items()
    for character, name in zip(characters, names.split(), strict=True)
}
_ESCAPES = {
    **{character: f"\\{character}" for character in "&%$#_"},
    **{character: f"${character}$" for character in "<>|"},
    # After a row's end, LaTeX would take these for arguments.
    **{character: f"{{{character}}}" for character in "[*"},
    **{character: f"$\\{name}$" for character, name in _MATH.items()},
    **dict(
        zip(
            "ßæÆœŒøØłŁı",
            (f"{{\\{name}}}" for name in ["ss", "ae", "AE", "oe", "OE", "o", "O", "l", "L", "i"]),
            strict=True,
        )
    ),
    **{"{": r"$\{$", "}": r"$\}$", "^": r"\^{}", "`": r"\`{}", '"': "{''}", "−": "$-$"},
    **{"–": "{--}", "—": "{---}", "‘": "{`}", "’": "{'}", "“": "{``}", "”": "{''}"},
}
_ACCENTS = dict(
    zip(
        "\u0300\u0301\u0302\u0303\u0304\u0306\u0307\u0308\u030a\u030b\u030c\u0327",
        "`'^~=u.\"rHvc",
        strict=True,
    )
)
_SUPERSCRIPTS = "⁻⁰¹²³⁴⁵⁶⁷⁸⁹"
_MARKS = {"†": "γ is claimed, not proved.", "‡": "Only replace-one stability β is known; γ stands for β/2."}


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
    if character in _ESCAPES:
        return _ESCAPES[character]
    if character.isascii() and character.isprintable():
        return character
    letter, *accents = list(unicodedata.normalize("NFD", character))
    if letter.isascii() and letter.isalpha() and len(accents) == 1 and accents[0] in _ACCENTS:
        base = r"\i" if letter == "i" else letter  # an accent takes the place of the dot
        return f"\\{_ACCENTS[accents[0]]}{{{base}}}"
    return f"$<${ord(character):X}$>$"


def _number(parts: Rounded) -> str:
    rest = rf" \pm {parts.se}" if parts.se else rf"\;[{parts.low}, {parts.high}]" * bool(parts.low)
    body = parts.estimate + rest.replace("∞", r"\infty")
    if parts.exponent:
        body = rf"{f'({body})' if rest else body} \times 10^{{{parts.exponent}}}"
    return f"${body}$"


def _quantity(cells: pd.DataFrame, name: str, intervals: bool) -> list[str]:
    return [
        _number(rounded(**measurements.shown_parts(row, name, intervals)))
        if math.isfinite(row[name])
        else _setting(row[name])
        for row in cells.to_dict("records")
    ]


def _setting(value: Any) -> str:
    return escaped(as_text(value)) or "--"


def _printed_length(entry: str) -> int:
    return len(re.sub(r"[${}^ ]", "", re.sub(r"\\[a-zA-Z]+|\\.", "xx", entry)))


def _checked_columns(cells: pd.DataFrame, columns: Sequence[str] | None) -> list[str]:
    if columns is None:
        stability = measurements.main_quantities(cells)[3:]
        # A page has no room for both the risks and the stability.
        risks = RISKS[2:3] if stability else RISKS[:3]
        gamma = ["gamma"] * measurements.has(cells, "gamma")
        return [*measurements.setting_columns(cells), *risks, *stability, *gamma]
    if isinstance(columns, str) or not pd.api.types.is_list_like(columns) or not (names := list(columns)):
        raise ArgumentError("columns", columns, "a list of columns of Run.cells, or None")
    measured = measurements.quantities(cells)
    ends = [name + suffix for name in measured for suffix in SUFFIXES]
    return [one_of("columns", name, [key for key in cells.columns if key not in ends]) for name in names]


def latex_table(
    cells: pd.DataFrame,
    columns: Sequence[str] | None,
    labels: Mapping[str, str] | None,
    intervals: bool = False,
) -> str:
    """The text for `Run.to_latex`."""
    if labels is not None and not isinstance(labels, Mapping):
        raise ArgumentError("labels", labels, "a mapping from names to the text to show, or None")
    names = {str(key): str(text) for key, text in (labels or {}).items()}
    columns = _checked_columns(cells, columns)
    shown = [name for name in columns if name in ("gamma", *measurements.quantities(cells))]
    cells = cells.assign(**{key: cells[key].replace(names) for key in ("label", "population", "loss")})
    # The notes say which learner has which loss or change. Where that would not tell, a column does.
    for key in ("loss", "change") if shown else ():
        values = cells[key].replace("", None)
        mixed = values.groupby(cells["label"]).nunique().max() if "label" in columns else values.nunique()
        if mixed > 1 and key not in columns and (key == "loss" or set(shown) - set(RISKS)):
            columns.insert(columns.index(shown[0]), key)

    entries = {
        name: _quantity(cells, name, intervals) if name in shown else list(map(_setting, cells[name]))
        for name in columns
    }
    cells["note"] = cells["note"].map(measurement_note)
    notes = list(measurements.notes(cells, shown)) if shown else []
    if any(f"{name}_low" in cells for name in shown):
        method = ", which an earlier release took from Student's law" * (intervals and is_outdated(cells))
        notes.insert(0, f"Measured values, with {UNCERTAINTY[intervals]}{method}.")
    if "gamma" in columns:
        marks = [
            "†" * (source == "claimed") + "‡" * (source != "none" and not covers)
            for source, covers in zip(cells["gamma_source"], cells["covers_removal"], strict=True)
        ]
        entries["gamma"] = [
            entry + rf"\textsuperscript{{{escaped(mark)}}}" * bool(mark)
            for entry, mark in zip(entries["gamma"], marks, strict=True)
        ]
        if (cells["gamma_source"] == "proved").any():
            notes.append(f"γ is the proved uniform stability{', unless marked' * any(marks)}.")
        notes += [f"{mark} {meaning}" for mark, meaning in _MARKS.items() if mark in "".join(marks)]

    header = [_heading(names.get(name, measurements.column_name(cells, name))) for name in columns]
    is_numeric = [all(isinstance(value, Real) for value in cells[name]) for name in columns]
    # Notes are wrapped, since a long one would stretch the last column.
    width = sum(
        2 + max(map(_printed_length, [head, *entries[name]]))
        for head, name in zip(header, columns, strict=True)
    )
    lines = textwrap.wrap(" ".join(notes), max(30, min(width, 100)), break_on_hyphens=False)
    return "\n".join(
        [
            rf"\begin{{tabular}}{{{''.join('r' if each else 'l' for each in is_numeric)}}}",
            r"\toprule",
            " & ".join(header) + r" \\",
            r"\midrule",
            *(" & ".join(row) + r" \\" for row in zip(*(entries[name] for name in columns), strict=True)),
            r"\bottomrule",
            *(rf"\multicolumn{{{len(columns)}}}{{l}}{{\footnotesize {escaped(line)}}} \\" for line in lines),
            "\\end{tabular}\n",
        ]
    )


def _heading(name: str) -> str:
    return f"${name}$" if name in ("n", "m") else escaped(name)
