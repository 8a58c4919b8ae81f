"""Counting verdicts, and measuring how loose a bound is."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from stabgen.report.checks import BASES, PICK_CLAIMS, VERDICTS
from stabgen.report.curves import without_rounding

# A report describes an estimate as different from 0 at this many standard errors. No verdict rests on that.
CLEAR = 3.3


def is_above_zero(rows: Any) -> Any:
    """Whether the estimate of a check, or of each row of a table of them, is clearly above 0."""
    return (rows["low"] > 0) | (rows["estimate"] > CLEAR * rows["se"])


def looseness(rows: pd.DataFrame) -> "pd.Series[float]":
    """Bound over estimate, for the rows where both are finite and the estimate is clearly above 0."""
    estimate, bound = (rows[name].to_numpy(float) for name in ("estimate", "bound"))
    with np.errstate(all="ignore"):
        factors = bound / estimate
    is_clear = is_above_zero(rows).to_numpy(bool) & (without_rounding(estimate) > 0)
    usable = is_clear & (bound > 0) & (factors < np.inf)
    return pd.Series(factors[usable], rows.index[usable])


@dataclass(frozen=True)
class Tally:
    """How many cells gave each verdict on one claim, and its looseness in those where it holds."""

    claim: str
    counts: dict[str, int]
    factors: "pd.Series[float]"
    wording: dict[Any, Any]
    is_false_in_general: bool

    @classmethod
    def of(cls, checks: pd.DataFrame, claim: str) -> "Tally":
        return tallies(checks, [claim])[0]

    @property
    def cells(self) -> int:
        return sum(self.counts.values())

    @property
    def looseness(self) -> str:
        """The range of the factors, such as "1.5 to 320", or nothing."""
        ends = [self.factors.min(), self.factors.max()] if len(self.factors) else []
        return " to ".join(dict.fromkeys(map(factor_text, ends)))


def factor_text(factor: float) -> str:
    """
    >>> [factor_text(factor) for factor in (1.004, 1.53, 12.34, 4567, 3.21e9)]
    ['1.004', '1.53', '12', '4,600', '3.2e+09']
    """
    digits = 4 if abs(factor - 1) < 0.01 else 3 if factor < 10 else 2
    rounded = float(f"{factor:.{digits}g}")
    return f"{rounded:,.0f}" if 10 <= rounded < 1e9 else f"{rounded:g}"


def tallies(checks: pd.DataFrame, claims: Iterable[str] | None = None) -> list[Tally]:
    """One for each of ``claims``, or of all. They are counted in arrays, since pandas is slow to filter."""
    names, verdicts = (checks[key].to_numpy(object) for key in ("claim", "verdict"))
    factors, is_false = looseness(checks).reindex(checks.index), checks["counterexample"].notna().to_numpy()
    is_loose = (verdicts == "holds") & factors.notna().to_numpy()
    wordings = {row["claim"]: row for row in checks.drop_duplicates("claim").to_dict("records")}
    found = []
    for claim in wordings if claims is None else claims:
        own = names == claim
        counts = {verdict: int((verdicts[own] == verdict).sum()) for verdict in VERDICTS}
        wording = wordings.get(claim, {})
        found.append(Tally(claim, counts, factors[own & is_loose], wording, bool(is_false[own].any())))
    return found


def by_basis(checks: pd.DataFrame) -> dict[str, pd.DataFrame]:
    """Annotated checks by what their bounds rest on. Different kinds are never counted together."""
    present = set(checks["basis"])
    return {basis: checks[checks["basis"] == basis] for basis in BASES if basis in present}


def without_lone_picks(checks: pd.DataFrame) -> pd.DataFrame:
    """Without the built-in claims on the pick, where m is 1 throughout a study and they found nothing."""
    picks = checks[checks["claim"].isin(PICK_CLAIMS)]
    matters = (picks["m"] > 1) | (picks["verdict"] == "violated") | (picks["selector"].nunique() > 1)
    return checks.drop(picks.index[~picks["study"].isin(picks["study"][matters])])


def violations(checks: pd.DataFrame, basis: str, *, known_false: bool = False) -> pd.DataFrame:
    """The violated rows of one basis: of the claims that are known to be false, or else of the others."""
    violated = (checks["verdict"] == "violated") & (checks["basis"] == basis)
    return checks[violated & (checks["known_false"] == known_false)]
