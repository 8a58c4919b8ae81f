"""All that is reported of a finished cell, as plain values, and the tables of several cells."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from typing import TYPE_CHECKING, Any

from stabgen.core.bound import Bound
from stabgen.core.info import CellInfo
from stabgen.simulation.claims import built_in_claims
from stabgen.simulation.intervals import Interval
from stabgen.simulation.judging import Check, judge
from stabgen.simulation.measurements import Measurements
from stabgen.simulation.summary import Summary, summarise

if TYPE_CHECKING:
    import pandas as pd

# Raise it with any change to intervals, verdicts or their stored form, so that a run judges its cells again.
JUDGE_VERSION = 2
# The columns of every table of checks. A run puts its study first, and its swept keys between the two groups.
CHECK_COLUMNS = (
    *("population", "learner", "n", "m", "epsilon", "delta", "trials", "selector"),
    *("gamma", "beta", "gamma_source", "claim", "estimate", "low", "high", "bound", "verdict"),
)
CHECK_DETAILS = (
    *("label", "loss", "statistic", "statement", "claim_label", "bound_source"),
    *("loss_bound", "covers_removal", "se", "interval_method", "counterexample"),
    *("mean_bound", "mean_gap"),
)


@dataclass(frozen=True)
class Outcome:
    info: CellInfo
    summary: Summary
    checks: list[Check]
    further: Mapping[str, Any] = field(default_factory=dict)
    """The data of each further result, by its name in ``measure``."""

    def extended(self, quantities: Mapping[str, Interval], note: str = "") -> "Outcome":
        """With these quantities and this note in its summary too."""
        old = self.summary
        new = replace(old, quantities={**old.quantities, **quantities}, note=f"{old.note} {note}".strip())
        return replace(self, summary=new)

    @classmethod
    def of(cls, measured: Measurements, claims: Sequence[Bound]) -> "Outcome":
        summary = summarise(measured)
        checks = judge([*built_in_claims(measured.info), *claims], measured, summary)
        means = {
            row["claim"]: Interval(row["mean_bound"], -math.inf, math.inf, row["mean_bound_se"])
            for row in checks
            if "mean_bound" in row
        }
        outcome = cls(measured.info, summary, checks).extended(means)
        judged = {row["claim"] for row in checks}
        if left_out := [claim.name for claim in claims if claim.name not in judged]:
            is_replaced = measured.info.change == "replace" or not measured.info.covers_removal
            lacks = {"gamma": not measured.info.has_gamma, "removal of rows": is_replaced}
            what = " and no ".join(name for name, is_lacking in lacks.items() if is_lacking) or "pick"
            note = f"Not judged, since this learner has no {what}: {', '.join(left_out)}."
            outcome = outcome.extended({}, note)
        if unbounded := [row["claim"] for row in checks if _lacks_range(row, measured.info)]:
            note = f"Not decided, since the statistic has no known largest value: {', '.join(unbounded)}."
            advice = "Give the claim a range, or the loss a finite loss_bound."
            outcome = outcome.extended({}, f"{note} {advice}")
        return outcome

    def to_dict(self) -> dict[str, Any]:
        quantities = [[name, *interval] for name, interval in self.summary.quantities.items()]
        summary = vars(self.summary) | {"quantities": quantities}
        return {"cell": asdict(self.info), **summary, "checks": self.checks, "further": dict(self.further)}

    @classmethod
    def from_dict(cls, stored: Mapping[str, Any]) -> "Outcome":
        quantities = {name: Interval(*interval) for name, *interval in stored["quantities"]}
        summary = Summary(quantities, stored["note"], stored["interval_method"])
        return cls(CellInfo(**stored["cell"]), summary, stored["checks"], stored.get("further", {}))


def _lacks_range(row: Check, info: CellInfo) -> bool:
    """More trials would give an exact quantile an upper end, and a largest change never has one."""
    if "mean_bound" in row:  # nothing bounds the error of a test sample
        return row["verdict"] == "undecided" and bool(info.test_size) and info.loss_bound == math.inf
    is_ranked = row["statistic"] == "observed_gamma" or (
        "quantile" in row["statistic"] and not info.test_size
    )
    return bool(row["verdict"] == "undecided" and row["high"] == math.inf and not is_ranked)


def checks_table(outcomes: Iterable[Outcome]) -> "pd.DataFrame":
    """A row for each check of these cells."""
    import pandas as pd

    rows = [
        {**vars(outcome.info), **check, "interval_method": outcome.summary.interval_method}
        for outcome in outcomes
        for check in outcome.checks
    ]
    return pd.DataFrame(rows, columns=[*CHECK_COLUMNS, *CHECK_DETAILS])
