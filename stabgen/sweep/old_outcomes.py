"""Reading the outcomes that run formats 1 and 2 stored."""

from dataclasses import fields, replace
from pathlib import Path
from typing import Any

from stabgen.simulation.claims import BUILT_IN
from stabgen.simulation.info import CellInfo
from stabgen.simulation.judging import Check
from stabgen.simulation.outcome import Outcome
from stabgen.simulation.summary import summarise
from stabgen.sweep.trial_files import read_header, read_measurements

_CELL = {field.name for field in fields(CellInfo)}


def upgraded_outcome(stored: dict[str, Any], trials: Path) -> Outcome:
    """The stored numbers and verdicts in today's form. Format 1 has no summary, which ``trials`` give."""
    if "cell" in stored:
        outcome = Outcome.from_dict(stored)
    else:
        info = _format_1_info(stored["checks"][0], trials)
        outcome = Outcome(info, summarise(read_measurements(trials, info)), stored["checks"])
    return replace(outcome, checks=[_upgraded_check(row, outcome.info) for row in outcome.checks])


def _format_1_info(check: Check, trials: Path) -> CellInfo:
    cell = {name: value for name, value in check.items() if name in _CELL}
    learner = read_header(trials)["identity"]["learner"]
    estimator = learner.get("class_")
    label = estimator["class"].rpartition(".")[2] if isinstance(estimator, dict) else learner["name"]
    loss = learner.get("loss") or f"{label}{'.' if estimator else ' '}loss"
    is_replace_only = learner["name"] in ("sgd", "subbagging") and cell["gamma_source"] == "proved"
    return CellInfo(**cell, label=label, loss=loss, loss_description=loss, covers_removal=not is_replace_only)


def _upgraded_check(stored: Check, info: CellInfo) -> Check:
    """Old rows repeat their cell's settings. Built-in claims have no wording."""
    row = {name: value for name, value in stored.items() if name not in _CELL}
    if claim := BUILT_IN.get(row["claim"]):
        source = info.gamma_source if claim.statistic == "observed_gamma" else claim.status
        wording = {"statistic": claim.statistic, "statement": claim.statement, "claim_label": claim.label}
        return {"bound_source": source, **row, **wording}
    return row
