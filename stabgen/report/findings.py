"""What a run found, in plain sentences that are computed from its results."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
import pandas as pd

from stabgen.bounds.references import FELDMAN_VONDRAK
from stabgen.report import measurements
from stabgen.report.checks import OF_PICK, claim_pair, replace_one_only
from stabgen.report.grid import is_outdated, learner_names
from stabgen.report.results import RunResults
from stabgen.report.rounding import estimate_text
from stabgen.report.tally import Tally, factor_text, violations
from stabgen.simulation.failures import FAILURE_RATE
from stabgen.simulation.intervals import TAIL
from stabgen.simulation.plan import MAX_DATASETS
from stabgen.simulation.summary import OUTDATED
from stabgen.text import counted, joined, number, shortened, upper_bound


@dataclass(frozen=True)
class Finding:
    """A question, its short answer, and the evidence."""

    question: str
    answer: str
    evidence: str
    tone: Literal["plain", "caution", "alarm"] = "plain"

    @property
    def statement(self) -> str:
        """An answer such as "No: it fails", in a form that stands without its question."""
        text = self.answer.split(": ", 1)[-1]
        return text[0].upper() + text[1:]


# What a violation means depends on what the bound rests on. Only the first two blame a proof or gamma.
_VIOLATIONS = {
    "proved": Finding(
        "Is anything wrong?",
        "Yes: a proved claim is violated.",
        "A true claim is violated by chance in at most one check of 1,000, so repeat the run with "
        "another seed. If the violation stays, a proof or the code is wrong.",
        "alarm",
    ),
    "claimed_gamma": Finding(
        "Is the claimed stability γ credible?", "No: the claimed stability is refuted.", "", "alarm"
    ),
    "quoted": Finding(
        "Do the quoted bounds hold?",
        "No: a quoted bound is violated.",
        "stabgen has not proved it. Check its constants against the original.",
        "alarm",
    ),
    "quoted_at_claimed": Finding(
        "Do the quoted bounds hold at the claimed stability γ?",
        "No: a quoted bound is violated at the claimed stability.",
        "Neither is proved here, so either may be at fault.",
        "caution",
    ),
    "measured": Finding(
        "Do the bounds at a measured stability hold?",
        "No: a bound at a measured stability is violated.",
        "Its input is an estimate, so it was no guarantee.",
        "caution",
    ),
    "selector": Finding(
        "Do the claims on the picked dataset hold for your selector?",
        "No: a claim is violated under your own selector.",
        "These claims assume a private selector that picks well, and yours is not proved to be one.",
        "caution",
    ),
    "claimed": Finding(
        "Do your own bounds hold?",
        "No: a bound of your own is violated.",
        "That says nothing against the proved bounds.",
        "caution",
    ),
}


def where(rows: pd.DataFrame) -> str:
    studies = joined(f"“{shortened(str(name), 50)}”" for name in rows["study"])
    return f"{counted(rows['cell'].nunique(), 'cell')} of {studies}"


def example(rows: pd.DataFrame) -> str:
    """The violation that is furthest beyond its bound. One on the gap is plainer than one on the pick."""
    of_pick = rows["statistic"].isin(OF_PICK)
    rows = rows if of_pick.all() else rows[~of_pick]
    at = int((rows["low"] / rows["bound"].clip(lower=1e-300)).argmax())
    row = rows.iloc[at]
    place = f"{shortened(str(learner_names(rows).iloc[at]), 50)} at n = {number(row['n'], 10)}"
    if row["gamma_source"] != "none":
        place += f" and {row['gamma_source']} γ = {upper_bound(row['gamma'])}"
    if of_pick.all():
        place += f", with m = {row['m']:,} and ε = {number(row['epsilon'])}"
    interval = f" (99.9% interval {number(row['low'], 3)} to {number(row['high'], 3)})"
    if row["statistic"] == "observed_gamma":  # one change that was seen, and no estimate
        measured = f"{estimate_text(row['estimate'], side='down')} was measured"
    else:
        measured = f"{number(row['estimate'], 3)} was measured{interval}"
    claim = row["statement"] or row["claim"]
    allowed = "a failure rate of " * (row["statistic"] == FAILURE_RATE) + upper_bound(row["bound"])
    return f"For {place}, the claim “{claim}” allows {allowed}, but {measured}."


def alerts(checks: pd.DataFrame) -> Iterator[Finding]:
    """A finding for each kind of bound that is violated, the gravest first, and for each that is false."""
    for basis, found in _VIOLATIONS.items():
        if len(rows := violations(checks, basis)):
            seen = f"The measurements contradict {joined(rows['claim_label'], limit=6)} in {where(rows)}."
            yield replace(found, evidence=f"{seen} {example(rows)} {found.evidence}".strip())
    held = checks[checks["counterexample"].notna() & (checks["verdict"] == "holds")]
    for (label, counterexample), rows in held.groupby(["claim_label", "counterexample"], sort=False):
        yield Finding(
            f"Is {label} true of every stable learner?",
            f"No: your bound {label} held for {joined(learner_names(rows))}, and is false in general.",
            f"It fails for the hard instance {counterexample}. stabgen.refute shows where else it fails.",
            "caution",
        )


def caveats(checks: pd.DataFrame) -> Iterator[Finding]:
    """What is not proved about gamma."""
    claimed = checks[checks["gamma_source"] == "claimed"]
    claimed = claimed[~claimed["cell"].isin(violations(checks, "claimed_gamma")["cell"])]
    if len(claimed):
        yield Finding(
            f"Is the claimed γ credible in {where(claimed)}?",
            "It is neither refuted nor proved.",
            "No proved consequence of it was violated there, but a simulation can only refute a stability.",
            "caution",
        )
    is_open = (checks["verdict"] == "undecided") & (checks["high"] >= checks["loss_bound"])
    rows = checks[is_open & (checks["statistic"] == "quantile")]
    # The largest of N gaps is below the quantile with probability (1 - delta)^N.
    least = np.ceil(np.log(TAIL) / np.log1p(-rows["delta"].to_numpy(float)))
    if (is_few := (rows["trials"] * rows["m"]).to_numpy() < 2 * least).any():
        yield Finding(
            f"Why is a tail bound undecided in {where(rows[is_few])}?",
            f"There are too few datasets. Raise trials × m well above {needed:,.0f}."
            if (needed := least[is_few].max()) < MAX_DATASETS
            else "No cell has room for enough datasets at such a δ. “measure: tail” can only refute a bound.",
            "With fewer, the interval of the 1 − δ quantile has no upper end, so no bound can get “holds”.",
        )
    rows = checks[(checks["verdict"] == "undecided") & (checks["statistic"] == FAILURE_RATE)]
    least = np.ceil(np.log(TAIL) / np.log1p(-rows["delta"].to_numpy(float)))
    if (is_few := (rows["trials"] * rows["m"]).to_numpy() < least).any():
        yield Finding(
            f"Why is a failure rate undecided in {where(rows[is_few])}?",
            f"There are too few datasets. Raise trials × m well above {least[is_few].max():,.0f}.",
            "With fewer, its interval ends above δ even if the bound never fails.",
        )
    if len(rows := checks[replace_one_only(checks)]):
        yield Finding(
            f"What is γ for {joined(learner_names(rows))}?",
            "It stands for β/2, since only replace-one stability β is known for such a learner.",
            "The bounds on the gap need no more, but β/2 does not bound the effect of removing a row.",
        )


def headline(results: RunResults) -> str:
    """What was found, in words that need no definition, after any warning that all of it is outdated."""
    return f"{OUTDATED} " * is_outdated(results.cells) + _found(results)


def _found(results: RunResults) -> str:
    if not results.is_about_paper:
        return measurements.headline(results.cells)
    checks = results.checks
    basis = "proved" if (checks["basis"] == "proved").any() else "claimed_gamma"
    rows = checks[checks["basis"] == basis]
    tallies = [Tally.of(rows, claim_pair(each)[0].name) for each in ("second_moment", "quantile")]
    subject = "The two stability bounds on the gap between the loss on new data and on the training data"
    condition = ", taken at the claimed stability," * (basis != "proved")
    subject += condition
    if any(tally.counts["violated"] for tally in tallies):
        return f"{subject} do not both hold in this run."
    if not any(tally.counts["holds"] for tally in tallies):
        return f"{subject} are neither confirmed nor refuted by this run."
    least = min((tally.factors.min() for tally in tallies if len(tally.factors)), default=None)
    factor = f"at least {factor_text(least)} times what was measured" if least else ""
    if all(tally.counts["holds"] for tally in tallies):
        return f"{subject} hold wherever this run can tell{factor and f', and are {factor}'}."
    held, other = ("mean square", "tail")[:: 1 if tallies[0].counts["holds"] else -1]
    return (
        f"The stability bound on the {held} of the gap between the loss on new data and on the training data"
        f"{condition} holds wherever this run can tell{factor and f', and is {factor}'}. This run cannot "
        f"tell for the bound on its {other}."
    )


def credit(checks: pd.DataFrame) -> str:
    """Whose bounds the numbered ones are, if the checks have any."""
    if not (checks["number"] != "").any():
        return ""
    moment, tail = (claim_pair(each)[0] for each in ("second_moment", "quantile"))
    return (
        f"{moment.number} and {tail.number} are the bounds of {FELDMAN_VONDRAK.short} at β = 2γ. The "
        "numbers are those of the paper by Zhu, Hua and Gao (2022), which restates them."
    )
