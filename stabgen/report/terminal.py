"""The verdicts as plain text."""

import pandas as pd


def verdict_text(checks: pd.DataFrame) -> str:
    """How many cells gave each verdict on each claim."""
    if checks.empty:
        return "No cell has finished."
    return pd.crosstab(checks["claim"], checks["verdict"]).to_string()
