"""Counting verdicts, and measuring how loose a bound is."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from stabgen.report.claims import KNOWN_FALSE, VERDICTS


def looseness(rows: pd.DataFrame) -> "pd.Series[float]":
    """Bound over estimate, for the rows where both are finite and the estimate is clearly above 0."""
    usable = rows[(rows["low"] > 0) & (rows["bound"] > 0) & np.isfinite(rows["bound"])]
    factors: pd.Series[float] = usable["bound"] / usable["estimate"]
    return factors[factors < np.inf]


@dataclass(frozen=True)
class Tally:
    """How many cells gave each verdict on one claim, and its looseness in those where it holds."""

    claim: str
    counts: dict[str, int]
    factors: "pd.Series[float]"

    @classmethod
    def of(cls, checks: pd.DataFrame, claim: str) -> "Tally":
        rows = checks[checks["claim"] == claim]
        counts = {verdict: int((rows["verdict"] == verdict).sum()) for verdict in VERDICTS}
        return cls(claim, counts, looseness(rows[rows["verdict"] == "holds"]))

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


def tallies(checks: pd.DataFrame) -> list[Tally]:
    return [Tally.of(checks, claim) for claim in checks["claim"].unique()]


def by_source(checks: pd.DataFrame) -> dict[str, pd.DataFrame]:
    """The rows with a proved gamma, then those with a claimed one. The two are never counted together."""
    parts = {source: checks[checks["gamma_source"] == source] for source in ("proved", "claimed")}
    return {source: rows for source, rows in parts.items() if len(rows)}


def violations(checks: pd.DataFrame, source: str, *, known_false: bool = False) -> pd.DataFrame:
    """The violated rows of the proved claims, or else of those that are known to be false."""
    violated = (checks["verdict"] == "violated") & (checks["gamma_source"] == source)
    return checks[violated & (checks["claim"].isin(KNOWN_FALSE) == known_false)]
