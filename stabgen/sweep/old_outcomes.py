"""Reading the outcomes that run formats 1 and 2 stored."""

import math
from dataclasses import fields
from pathlib import Path
from typing import Any

import scipy

from stabgen.bounds.metadata import STATISTICS
from stabgen.core.info import CellInfo
from stabgen.simulation.claims import BUILT_IN
from stabgen.simulation.intervals import TAIL, UNDEFINED, Interval
from stabgen.simulation.judging import Check
from stabgen.simulation.measurements import Measurements
from stabgen.simulation.outcome import Outcome
from stabgen.simulation.summary import SOLVED, STUDENT, Summary, summarise
from stabgen.sweep.trial_files import read_header, read_measurements

_CELL = {field.name for field in fields(CellInfo)}


def upgraded_outcome(stored: dict[str, Any], trials: Path) -> Outcome:
    """The stored numbers and verdicts, marked as resting on Student's interval.

    The standard errors come from the ``trials``, as does the whole summary in format 1, which stored none.
    """
    info = CellInfo(**stored["cell"]) if "cell" in stored else _format_1_info(stored["checks"][0], trials)
    measured = read_measurements(trials, info)
    found = summarise(measured)
    if "cell" in stored:
        errors = {name: each.se for name, each in found.quantities.items()}
        quantities = {
            name: Interval(*ends)._replace(se=errors.get(name, math.nan))
            for name, *ends in stored["quantities"]
        }
    else:
        quantities = {name: _students(name, each, measured) for name, each in found.quantities.items()}
    summary = Summary(quantities, stored.get("note", found.note), STUDENT)
    checks = [_upgraded_check(row, info) for row in stored["checks"]]
    for row in checks:
        name = row["statistic"]
        statistic = quantities.get(name) or (getattr(measured, name) if name in STATISTICS else UNDEFINED)
        row["se"] = statistic.se
    return Outcome(info, summary, checks)


def _students(name: str, found: Interval, measured: Measurements) -> Interval:
    """The interval that goes with the checks of format 1, whose losses lie in [0, 1]."""
    half = float(scipy.special.stdtrit(measured.true_risk.size - 1, 1 - TAIL)) * found.se
    interval = found._replace(low=found.estimate - half, high=found.estimate + half)
    return found if measured.solver_error > SOLVED else interval.clipped(-1 if name == "gap" else 0, 1)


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
