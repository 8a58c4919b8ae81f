"""A table of checks, with each row's wording typeset and what its bound rests on."""

import re
from dataclasses import replace
from functools import lru_cache
from typing import Any, NamedTuple

import pandas as pd

from stabgen.bounds.metadata import STATISTICS
from stabgen.core.bound import Bound
from stabgen.simulation.claims import BUILT_IN

VERDICTS = ("holds", "undecided", "vacuous", "violated")
OF_PICK = [name for name, statistic in STATISTICS.items() if statistic.of_pick]
PICK_CLAIMS = [name for name, claim in BUILT_IN.items() if claim.statistic in (*OF_PICK, "maximum")]
FALSE_IN_GENERAL = "false in general"
ANNOTATIONS = ("basis", "known_false", "text", "number", "mark", "title", "legend")
_SYMBOLS = {
    **{r"(?<=\d) (?=gamma|\()": "", "gamma": "γ", "beta": "β", "delta": "δ", "epsilon": "ε"},
    **{r"\^2": "²", "sqrt": "√", "<=": "≤", "(?<=[ (])-": "−", r"(?<=\d)'": "′", "'": "’"},
}


class Basis(NamedTuple):
    """What a bound rests on: the ``heading`` of its table, and the ``mark`` after its name."""

    heading: str
    mark: str = ""


BASES = {
    "proved": Basis("At a proved γ: bounds that are proved, or known false"),
    "claimed_gamma": Basis("At a CLAIMED γ: bounds that follow only if it is right"),
    "quoted": Basis("Published bounds that stabgen quotes and has not proved", "quoted"),
    "quoted_at_claimed": Basis("Quoted bounds at a claimed γ, neither of them proved here", "quoted"),
    "measured": Basis("Bounds at a measured stability, which guarantee nothing", "measured input"),
    "selector": Basis("Claims on the pick of your own selector, whose privacy is not proved", "own selector"),
    "claimed": Basis("Your own bounds, which are claimed and not proved", "claimed"),
}


def _typeset(text: str) -> str:
    """Our own ASCII in symbols.

    >>> _typeset("(4'): sqrt(2 gamma^2 - 1) <= delta")
    '(4′): √(2γ² − 1) ≤ δ'
    """
    for pattern, symbol in _SYMBOLS.items():
        text = re.sub(pattern, symbol, text)
    return text


def annotated(checks: pd.DataFrame) -> pd.DataFrame:
    """``checks`` with the columns ``ANNOTATIONS``, and its statements and labels as pages show them."""
    if "basis" in checks:
        return checks
    given = checks[["claim", "gamma_source", "statement", "claim_label", "bound_source"]]
    pairs = zip(checks["counterexample"].notna().tolist(), given.to_numpy(), strict=True)
    rows = [_annotation(is_false, *map(str, row)) for is_false, row in pairs]
    added = pd.DataFrame(rows, checks.index, columns=["statement", "claim_label", *ANNOTATIONS])
    return checks.assign(**added.astype({"known_false": bool}))


@lru_cache
def _annotation(
    is_false: bool, name: str, gamma_source: str, text: str, label: str, source: str
) -> dict[str, Any]:
    claim, is_claimed = BUILT_IN.get(name), gamma_source == "claimed"
    if claim and source == "claimed" and claim.statistic in OF_PICK:
        basis = "selector"
    elif claim or source == "proved":
        basis = "claimed_gamma" if is_claimed else "proved"
    elif source in ("quoted", "textbook"):
        basis = "quoted_at_claimed" if is_claimed else "quoted"
    else:
        basis = "measured" if source == "measured" else "claimed"
    label, mark = _typeset(label) if claim else label, FALSE_IN_GENERAL if is_false else BASES[basis].mark
    suffix = mark and f" ({mark})"
    legend = label if not claim else f"bound {label}" if label.startswith("(") else f"{label} bound"
    return {
        "statement": _typeset(text) if claim else text.replace("<=", "≤"),
        "claim_label": label,
        "basis": basis,
        "known_false": bool(claim and claim.status == "false"),
        "text": text,
        "number": claim.number if claim else "",
        "mark": mark,
        "title": label + suffix,
        "legend": legend + suffix,
    }


def claim_pair(statistic: str) -> tuple[Bound, Bound]:
    """The paper's claim on a statistic, and ours that sharpens or corrects it, both typeset."""
    claims = [claim for claim in BUILT_IN.values() if claim.statistic == statistic]
    paper, own = (
        replace(claim, statement=_typeset(claim.statement), label=_typeset(claim.label))
        for claim in sorted(claims, key=lambda claim: not claim.published)[:2]
    )
    return paper, own


def replace_one_only(rows: pd.DataFrame) -> "pd.Series[bool]":
    """Where gamma is beta / 2, standing in for a remove-one constant that is not known."""
    return ~rows["covers_removal"].astype(bool) & rows["gamma"].notna()
