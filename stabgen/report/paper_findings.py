"""The answers to the paper's questions, in sentences that are computed from a run's checks."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import pandas as pd

from stabgen.report.checks import claim_pair
from stabgen.report.findings import Finding, example, where
from stabgen.report.grid import PICK_AXES, CellGrid
from stabgen.report.names import axis_name
from stabgen.report.results import RunResults
from stabgen.report.steps import step_sentences
from stabgen.report.tally import CLEAR, Tally, by_basis, is_above_zero, violations
from stabgen.simulation.claims import BUILT_IN
from stabgen.text import joined, number, upper_bound

_STEADY = 0.1
_MOMENT, _TAIL = claim_pair("second_moment")[0], claim_pair("quantile")[0]


def paper_findings(results: RunResults) -> Iterator[Finding]:
    """The questions that the run can answer. It must have some of the paper's claims."""
    checks = results.checks[results.checks["claim"].isin(BUILT_IN)]
    grids = [study.grid for study in results.studies if study.grid]
    studies = [grid.subset(cells) for grid in grids if len(cells := grid.claim(_TAIL.name).index)]
    for basis, rows in by_basis(checks).items():
        if (rows["claim"] == _TAIL.name).any():
            yield _do_they_hold(rows, basis)
    if sentences := step_sentences(results.cells, results.outcomes):
        steps, largest, caveat = sentences
        yield Finding(f"Why is {_MOMENT.number} so loose?", largest, f"{steps} {caveat}")
    yield _from_what_n(studies)
    yield from _growth_of_the_pick(studies)
    if len(private := checks[checks["basis"] != "selector"]) and private["known_false"].any():
        yield _as_printed(private)


def _record(tally: Tally) -> str:
    """Such as "holds in 3 cells and is vacuous in 2"."""
    counts = {verdict: count for verdict, count in tally.counts.items() if count}
    verbs = {verdict: verdict if verdict == "holds" else f"is {verdict}" for verdict in counts}
    if len(counts) == 1:
        cells = "the one cell" if tally.cells == 1 else f"all {tally.cells:,} cells"
        return f"{next(iter(verbs.values()))} in {cells}"
    first, *rest = (f"{verbs[verdict]} in {count:,}" for verdict, count in counts.items())
    return joined([f"{first} of {tally.cells:,} cells", *rest])


def _looseness(checks: pd.DataFrame, statistic: str, rival: str, measured: str) -> str:
    """The same ranges as in the table of verdicts."""
    paper, own = claim_pair(statistic)
    tally, sharper = Tally.of(checks, paper.name), Tally.of(checks, own.name).looseness
    sentence = f"{paper.number} {_record(tally)}."
    if not tally.looseness:
        return sentence
    sentence += f" Where it holds, it is {tally.looseness} times the measured {measured}."
    return f"{sentence} Where {rival} holds, that is {sharper} times." if sharper else sentence


def _do_they_hold(checks: pd.DataFrame, basis: str) -> Finding:
    counts = {claim.number: Tally.of(checks, claim.name).counts for claim in (_MOMENT, _TAIL)}
    violated, held = ([name for name in counts if counts[name][key]] for key in ("violated", "holds"))
    if violated:
        answer = f"No: {joined(violated)} {'is' if len(violated) == 1 else 'are'} violated."
    elif len(held) == 2:
        answer = "Yes, wherever this run can tell."
    else:
        answer = f"{held[0]} does; this run cannot tell for the other." if held else "This run cannot tell."
    moment = _looseness(checks, "second_moment", "its sharper form", "mean squared gap")
    tail = _looseness(checks, "quantile", "stabgen’s tightest bound", "1 − δ quantile of the gap")
    reason = " A sharper bound is vacuous in fewer cells, so its range can end higher."
    evidence = f"{moment} {tail}" + reason * ("that is" in moment + tail)
    condition = " with the claimed γ" * (basis != "proved")
    return Finding(f"Do {joined(counts)} hold{condition}, and how loose are they?", answer, evidence)


@dataclass(frozen=True)
class VacuityThreshold:
    """Where one line of cells along n stops being vacuous under (2).

    Attributes
    ----------
    name, setting : str
        What tells the line from the others of its study, and its description in full.
    vacuous_at, informative_from : int or None
        The largest n tried at which (2) is vacuous, and the next n tried.
    threshold : float or None
        The n at which (2) is the largest loss, if n gamma is steady enough nearby to tell.
    """

    name: str
    setting: str
    vacuous_at: int | None
    informative_from: int | None
    threshold: float | None


def vacuity_thresholds(grid: CellGrid) -> list[VacuityThreshold]:
    if (rows := grid.claim(_TAIL.name)).empty:
        return []
    grid, rows = grid.subset(rows.index), rows[["n"]].assign(share=rows["bound"] / rows["loss_bound"])
    by_cell = dict(zip(rows.index, rows.to_numpy(float).tolist(), strict=True))
    found = []
    for name, cells in grid.series("n", ignoring=PICK_AXES).items():
        points = list({by_cell[cell][0]: by_cell[cell] for cell in cells}.values())
        vacuity = max((index + 1 for index, (_, bound) in enumerate(points) if bound >= 1), default=0)
        nearest = max(min(vacuity, len(points) - 1), 1)
        setting = grid.describe(cells[:1], ["n", *PICK_AXES])
        sizes = [None, *(int(n) for n, _ in points), None]
        threshold = _threshold(points[nearest - 1 : nearest + 1])
        found.append(VacuityThreshold(name, setting, sizes[vacuity], sizes[vacuity + 1], threshold))
    return found


def _threshold(neighbours: list[list[float]]) -> float | None:
    """While n gamma is constant, (2) falls as 1 / sqrt(n), so it is 1 at n times its square."""
    estimates = [n * bound * bound for n, bound in neighbours]
    return max(estimates) if len(estimates) == 2 and math.isclose(*estimates, rel_tol=_STEADY) else None


def _from_what_n(studies: list[CellGrid]) -> Finding:
    question = "From what n is (2) not vacuous?"
    rule = "For a loss in [0, 1] a gap never exceeds 1, and (2) is below 1 only when n > 64(1 + 4nγ) ln(8/δ)."
    found = [vacuity for grid in studies for vacuity in vacuity_thresholds(grid)]
    # A setting that several studies share counts once, by the study that went furthest.
    found.sort(key=lambda vacuity: (vacuity.informative_from is not None, vacuity.vacuous_at or 0))
    every = list({vacuity.setting: vacuity for vacuity in found}.values())
    reached = [vacuity for vacuity in every if vacuity.informative_from is not None]
    if not reached:
        largest = max(vacuity.vacuous_at or 0 for vacuity in every)
        evidence = f"The largest n is {number(largest, 10)}. {rule}"
        return Finding(question, "Every setting here is vacuous at its largest n.", evidence)
    crossing = [vacuity for vacuity in reached if vacuity.vacuous_at is not None]
    ordered = sorted(crossing or reached, key=lambda each: (each.informative_from, each.threshold or 0))
    ends = list(dict.fromkeys([ordered[0], ordered[-1]]))
    sizes = list(dict.fromkeys(number(vacuity.informative_from or 0, 10) for vacuity in ends))
    if not crossing:
        evidence = f"No sweep here crosses from vacuous to informative, so a smaller n may do. {rule}"
        return Finding(question, f"Already at n = {sizes[0]}, for {ends[0].setting}.", evidence)
    answer = f"Among the sizes tried, from n = {' to '.join(sizes)}"
    answer += ", depending on the setting." if len(sizes) > 1 else "."
    sentences = [rule, *map(_crossing, ends)]
    if never := len(every) - len(reached):
        sentences.append(f"It is still vacuous at the largest n in {never:,} of the {len(every):,} settings.")
    return Finding(question, answer, " ".join(sentences))


def _crossing(vacuity: VacuityThreshold) -> str:
    sentence = (
        f"For {vacuity.setting}, it is vacuous at n = {number(vacuity.vacuous_at or 0, 10)} "
        f"and informative at {number(vacuity.informative_from or 0, 10)}"
    )
    return f"{sentence}, crossing near {number(vacuity.threshold)}." if vacuity.threshold else f"{sentence}."


def _pick_gap(row: "pd.Series[Any]") -> str:
    return number(row["estimate"]) if is_above_zero(row) else f"under {upper_bound(row['high'], 2)}"


def _place(axis: str, value: float) -> str:
    if value == float("inf"):
        return "the plain argmax"
    return f"{axis_name(axis)} = {number(value, 3 if axis == 'epsilon' else 10)}"


def _trend(studies: list[CellGrid], axis: str, other: str) -> tuple[str, str] | None:
    """The direction and the ends of the longest line along ``axis``, at the largest value of ``other``."""
    lines = []
    for grid in studies:
        if axis in grid.axes:
            rows = grid.claim(claim_pair("selected_gap")[1].name)
            lines += [(grid, rows, cells) for cells in grid.series(axis).values() if len(cells) > 1]
    if not lines:
        return None
    grid, rows, cells = max(lines, key=lambda line: (len(line[2]), line[1].at[line[2][0], other]))
    first, last = rows.loc[cells[0]], rows.loc[cells[-1]]
    rise, noise = last["estimate"] - first["estimate"], CLEAR * (first["se"] + last["se"])
    direction = "grows" if rise > noise else "falls" if -rise > noise else "does not change measurably"
    sentence = (
        f"For {grid.describe(cells, ['delta'])}, the pick’s absolute mean gap is {_pick_gap(first)} at "
        f"{_place(axis, first[axis])} and {_pick_gap(last)} at {_place(axis, last[axis])}."
    )
    return f"{direction} with {axis_name(axis)}", sentence


def _growth_of_the_pick(studies: list[CellGrid]) -> Iterator[Finding]:
    question = "How does the pick’s gap grow with ε and m?"
    trends = [trend for trend in (_trend(studies, "epsilon", "m"), _trend(studies, "m", "epsilon")) if trend]
    if trends:
        directions, sentences = zip(*trends, strict=True)
        yield Finding(question, f"It {', and '.join(directions)}.", " ".join(sentences))


def _as_printed(checks: pd.DataFrame) -> Finding:
    false = [claim for claim in BUILT_IN.values() if claim.status == "false"]
    fixes = [claim for claim in BUILT_IN.values() if claim.number.endswith("')")]
    question = (
        f"Do the paper’s claims on the pick, {joined(claim.number for claim in false)}, survive as printed?"
    )
    known = "Both are known to be false: their proof swaps an example, which costs 2γ, but pays γ."
    corrected = checks[checks["claim"].isin([claim.name for claim in fixes])]
    broken = corrected[corrected["verdict"] == "violated"]
    outcome = f"are violated in {where(broken)}" if len(broken) else "are violated in no cell"
    outcome += ", where γ is claimed" * (set(broken["gamma_source"]) == {"claimed"})
    numbers = joined(claim.number.replace("'", "′") for claim in fixes)
    corrections = f"The corrections {numbers} {outcome}."
    if len(rows := violations(checks, "proved", known_false=True)):
        records = [(claim.number, rows[rows["claim"] == claim.name]) for claim in false]
        refuted = [(formula, part) for formula, part in records if len(part)]
        seen = joined(f"{formula} is violated in {where(part)}" for formula, part in refuted)
        answer = "No, both are refuted." if len(refuted) == 2 else f"No, {refuted[0][0]} is refuted."
        return Finding(question, answer, f"{known} {seen}. {example(rows)} {corrections}", "caution")
    if len(violations(checks, "claimed_gamma", known_false=True)):
        seen = "They are violated here only where γ is claimed, for which the claim may be to blame."
    else:
        seen = f"No cell{' with the claimed γ' * ('proved' not in set(checks['basis']))} violates them here."
    advice = "The memoriser at a small ε refutes them."
    return Finding(question, "This run does not refute them.", f"{known} {seen} {advice} {corrections}")
