"""A run's cells, and the verdicts on its claims, as LaTeX tables."""

import math
import re
from collections.abc import Iterable, Iterator, Sequence
from numbers import Real
from typing import Any

import pandas as pd

from stabgen.report import measurements
from stabgen.report.checks import FALSE_IN_GENERAL, VERDICTS, annotated, replace_one_only
from stabgen.report.grid import as_text, is_outdated, measurement_note, rule_of
from stabgen.report.names import UNCERTAINTY, Labels, Tex, checked_labels, marked, statistic_name
from stabgen.report.rounding import rounded
from stabgen.report.tabular import Column, escaped, tabular
from stabgen.report.tally import Tally, by_basis, tallies, without_lone_picks
from stabgen.simulation.failures import FAILURE_RATE
from stabgen.simulation.summary import RISKS, SUFFIXES
from stabgen.validation import ArgumentError, one_of

_MARKS = {
    "†": "γ is claimed, not proved.",
    "‡": "Only replace-one stability β is known; γ stands for β/2.",
    "*": "The measurement violates this bound.",
    "§": "This bound is vacuous.",
}
_STUDENT = "an earlier release took from Student's law"


def _number(estimate: float, **others: Any) -> str:
    if not math.isfinite(estimate):
        return _setting(estimate)
    parts = rounded(estimate, **others)
    rest = rf" \pm {parts.se}" if parts.se else rf"\;[{parts.low}, {parts.high}]" * bool(parts.low)
    body = parts.estimate + rest.replace("∞", r"\infty")
    if parts.exponent:
        body = rf"{f'({body})' if rest else body} \times 10^{{{parts.exponent}}}"
    return f"${body}$"


def _setting(value: Any) -> str:
    text = escaped(as_text(value))
    if rule_of(value):
        text = re.sub(r"n(?:\\\^\{\}(.*))?$", lambda n: f"$n^{{{n[1]}}}$" if n[1] else "$n$", text)
        text = text.replace(r"$\surd$$n$", r"$\sqrt{n}$")
    return text or "--"


def _chosen(columns: Sequence[str], choices: Iterable[Any], what: str) -> list[str]:
    if isinstance(columns, str) or not pd.api.types.is_list_like(columns) or not (names := list(columns)):
        raise ArgumentError("columns", columns, f"a list of {what}, or None")
    choices = list(choices)
    return list(dict.fromkeys(one_of("columns", name, choices) for name in names))


def _marks(name: str, cells: pd.DataFrame, checks: pd.DataFrame) -> list[str]:
    """What each cell's entry in a column must not be read without."""
    if name == "gamma":
        facts = zip(cells["gamma_source"] == "claimed", replace_one_only(cells), strict=True)
        return ["†" * is_claimed + "‡" * stands_in for is_claimed, stands_in in facts]
    rows = checks[checks["claim"] == name].set_index("cell").reindex(cells.index)
    signs, found = {"violated": "*", "vacuous": "§"}, zip(rows["gamma_source"], rows["verdict"], strict=True)
    return ["†" * (source == "claimed") + signs.get(verdict, "") for source, verdict in found]


def _status(row: dict[Any, Any], false: str) -> str:
    return false if row["known_false"] else row["mark"] or "proved"


def _claim_notes(checks: pd.DataFrame, headings: dict[str, str]) -> Iterator[str]:
    for name, heading in headings.items():
        for row in checks[checks["claim"] == name].drop_duplicates("title").to_dict("records"):
            status = _status(row, "known to be false")
            status = f" ({status})" * (f"({status})" not in heading)
            if row["statistic"] == FAILURE_RATE:
                yield f"{heading} depends on the data{status}, and its mean is shown."
            else:
                yield f"{heading} is on the {statistic_name(row['statistic'])}{status}."


def cells_table(
    cells: pd.DataFrame,
    checks: pd.DataFrame,
    columns: Sequence[str] | None,
    labels: Labels | None,
    intervals: bool,
    width: float | None,
) -> str:
    """A row for each of these rows of `Run.with_bounds`."""
    names, checks = checked_labels(labels), annotated(checks)
    measured = measurements.quantities(cells)
    legends = dict(zip(checks["claim"], checks["legend"], strict=True))
    if columns is None:
        of_claims = {f"{name}_estimate" for name in legends}
        main = [name for name in measurements.main_quantities(cells) if name not in of_claims]
        # A page has no room for both the risks and the stability.
        main = main[2:] if "hypothesis_stability" in main else main
        columns = [*measurements.setting_columns(cells), *main, *["gamma"] * measurements.has(cells, "gamma")]
    ends = {name + suffix for name in measured for suffix in SUFFIXES}
    columns = _chosen(columns, (key for key in cells if key not in ends), "columns of Run.cells or claims")
    shown = [name for name in columns if name in ("gamma", *measured)]
    cells = cells.assign(**{key: cells[key].replace(names) for key in ("label", "population", "loss")})
    cells["note"] = cells["note"].map(measurement_note)
    # The notes say which learner has which loss or change. Where that would not tell, a column does.
    for key in ("loss", "change") if shown else ():
        values = cells[key].replace("", None)
        mixed = values.groupby(cells["label"]).nunique().max() if "label" in columns else values.nunique()
        if mixed > 1 and key not in columns and (key == "loss" or set(shown) - set(RISKS)):
            columns.insert(columns.index(shown[0]), key)

    table, used, rows = [], "", cells.to_dict("records")
    for name in columns:
        heading = marked(Tex(f"${name}$")) if name in ("n", "m") else measurements.column_name(cells, name)
        if name in shown:
            side: dict[str, Any] = {"side": "up"} if name in legends and f"{name}_low" not in cells else {}
            marks = _marks(name, cells, checks)
            entries = [
                _number(**measurements.shown_parts(row, name, intervals) | side)
                + rf"\textsuperscript{{{escaped(mark)}}}" * bool(mark)
                for row, mark in zip(rows, marks, strict=True)
            ]
            used += "".join(marks)
        else:
            entries = list(map(_setting, cells[name]))
        is_numeric = all(isinstance(value, Real) for value in cells[name])
        heading = {name: heading, **legends, **names}[name]
        table.append(Column(heading, entries, is_numeric, name not in shown))

    notes = list(measurements.notes(cells, shown)) if shown else []
    if any(f"{name}_low" in cells for name in shown):
        method = f", which {_STUDENT}" * (intervals and is_outdated(cells))
        notes.insert(0, f"Measured values, with {UNCERTAINTY[intervals]}{method}.")
    notes += _claim_notes(checks, {name: column.heading for name, column in zip(columns, table, strict=True)})
    if "gamma" in columns and (cells["gamma_source"] == "proved").any():
        notes.append(f"γ is the proved uniform stability{', unless marked' * ('†' in used or '‡' in used)}.")
    return tabular(table, notes + [f"{mark} {text}" for mark, text in _MARKS.items() if mark in used], width)


def verdicts_table(
    checks: pd.DataFrame, claims: Sequence[str] | None, labels: Labels | None, width: float | None
) -> str:
    """A row for each claim, or several where it rests on different things in different cells."""
    names, checks = checked_labels(labels), annotated(checks)
    if checks.empty:
        raise ValueError("No bound was judged in these cells, so there are no verdicts to show.")
    checks = without_lone_picks(checks) if claims is None else checks
    order = list(checks["claim"].unique())
    order = order if claims is None else _chosen(claims, order, "claims")
    found = [each for rows in by_basis(checks).values() for each in tallies(rows) if each.claim in order]
    found.sort(key=lambda each: order.index(each.claim))

    def status(tally: Tally) -> str:
        if tally.is_false_in_general:
            return FALSE_IN_GENERAL
        is_claimed = tally.wording["basis"] in ("claimed_gamma", "quoted_at_claimed")
        return _status(tally.wording, "false") + "†" * is_claimed

    statuses = list(map(status, found))
    titles = [names.get(each.claim, each.wording["claim_label"]) for each in found]
    table = [
        Column("claim", list(map(escaped, titles)), False, True),
        Column("status", list(map(escaped, statuses)), False, True),
        *(Column(verdict, [f"{each.counts[verdict]:,}" for each in found], True) for verdict in VERDICTS),
        Column("bound / measured", [escaped(each.looseness) or "--" for each in found], True),
    ]
    method = f", which {_STUDENT}" * is_outdated(checks)
    notes = [
        f"The number of cells with each verdict, from 99.9% intervals{method}.",
        "The ratio is over the cells where the claim holds and the measurement is clearly above 0.",
        *[f"† {_MARKS['†']}"] * ("†" in "".join(statuses)),
    ]
    return tabular(table, notes, width)
