"""What a run found, as plain text: in ASCII but for the user's own names."""

import re
from collections.abc import Iterator

import pandas as pd

from stabgen.display import DisplayTable
from stabgen.report import findings, measurements, tables
from stabgen.report.checks import BASES, FALSE_IN_GENERAL, PICK_CLAIMS, VERDICTS
from stabgen.report.names import UNCERTAINTY
from stabgen.report.results import RunResults, Study
from stabgen.report.steps import step_sentences
from stabgen.report.tally import by_basis, tallies, violations
from stabgen.text import joined, shortened, wrapped

_ASCII = "gamma beta delta epsilon inf +- <= >= x sqrt ^2 - - ' ' \" \""
_SPELLINGS = str.maketrans(dict(zip("γβδε∞±≤≥×√²−–’′“”", _ASCII.split(), strict=True)))
_POWER = re.compile("(×?)10([⁻⁰¹²³⁴⁵⁶⁷⁸⁹]+)")
_EXPONENTS = str.maketrans("⁻⁰¹²³⁴⁵⁶⁷⁸⁹", "-0123456789")


def _spelt(text: str) -> str:
    """Our symbols in ASCII.

    >>> _spelt("2γ ≤ 2.5×10⁻⁷ ± 10⁸")
    '2 gamma <= 2.5e-7 +- 1e8'
    """
    text = _POWER.sub(lambda found: f"{'' if found[1] else '1'}e{found[2].translate(_EXPONENTS)}", text)
    text = re.sub(r"(?<=\d)(?=γ)", " ", text.replace("√n", "√(n)"))
    return text.translate(_SPELLINGS).replace("Vondrák", "Vondrak")


def _paragraphs(*texts: str) -> str:
    return wrapped(_spelt(text) for text in texts if text)


def summary_text(results: RunResults, intervals: bool = False) -> str:
    """What was found, then the measurements, the verdicts on each claim, and what they mean."""
    if results.cells.empty:
        return "No cell has finished, so nothing is measured."
    checks = results.checks
    alerts = [
        f"{'!!' if found.tone == 'alarm' else '!'} {found.statement} {found.evidence}"
        for found in findings.alerts(checks)
    ]
    parts = [_paragraphs(findings.headline(results)), *map(_paragraphs, alerts)]
    if intervals or not results.is_about_paper:
        parts += _measurements(results, intervals)
    parts += _failure_rates(results, intervals)
    parts += [_verdicts(rows, basis) for basis, rows in by_basis(checks).items()]
    parts.append(_paragraphs(" ".join(step_sentences(results.cells, results.outcomes))))
    parts.append(wrapped((_spelt(note) for note in _notes(results) if note), hanging="  "))
    return "\n\n".join(filter(None, parts))


def _measurements(results: RunResults, intervals: bool) -> Iterator[str]:
    for study in results.studies:
        shown = measurements.main_quantities(study.cells)
        shown = shown[(len(shown) > 3) + (len(shown) > 5) :]  # the line has no room for all
        title = f"Measured{_within(study, results)}, with {UNCERTAINTY[intervals]}"
        table = _table(title, *measurements.table(study.cells, shown, intervals))
        yield f"{table}\n{_paragraphs(' '.join(measurements.notes(study.cells, shown)))}"


def _failure_rates(results: RunResults, intervals: bool) -> Iterator[str]:
    for study in results.studies:
        if len(study.failure_rates):
            title = f"Bounds that depend on the data{_within(study, results)}, with {UNCERTAINTY[intervals]}"
            yield _table(title, *tables.failure_table(study, intervals))


def _within(study: Study, results: RunResults) -> str:
    return f" in {shortened(study.name, 50)}" * (len(results.studies) > 1)


def _table(title: str, header: list[str], rows: list[list[str]]) -> str:
    rows = [[shortened(row[0], 40), *map(_spelt, row[1:])] for row in rows]
    return str(DisplayTable(title=title, header=list(map(_spelt, header)), rows=rows))


def _verdicts(checks: pd.DataFrame, basis: str) -> str:
    counts = tallies(checks)
    rows = [["claim", *VERDICTS, "bound / measured"]]
    for tally in counts:
        number = f" {tally.wording['number']}" * bool(tally.wording["number"])
        name = shortened(tally.claim, 40) + number + " *" * tally.wording["known_false"]
        name += f" ({FALSE_IN_GENERAL})" * tally.is_false_in_general
        cells = (f"{count:,}" if count else "-" for count in tally.counts.values())
        rows.append([name, *cells, tally.looseness])
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    layout = "  ".join(f"{{:{side}{width}}}" for side, width in zip("<>>>><", widths, strict=True))
    lines = [f"{_spelt(BASES[basis].heading)} (cells with each verdict)", layout.format(*rows[0]).rstrip()]
    for tally, row in zip(counts, rows[1:], strict=True):
        lines += [layout.format(*row).rstrip(), f"    {shortened(tally.wording['text'], 200)}"]
    return "\n".join(lines)


def _notes(results: RunResults) -> Iterator[str]:
    checks = results.checks
    if results.is_about_paper:
        shown = ["gap", *["hypothesis_stability"] * measurements.has(results.cells, "hypothesis_stability")]
        yield " ".join(measurements.notes(results.cells, shown))
    if checks.empty:
        yield "No bound was judged. The built-in ones need a proved or claimed gamma and a bounded loss."
        return
    yield (
        "A cell is one combination of settings. Verdicts are measurements, from 99.9% intervals, and bound / "
        "measured is over the cells where that claim holds, which differ from claim to claim."
    )
    if checks["gamma"].notna().any():
        yield (
            "Removing a row moves the loss by at most gamma, and replacing one by at most beta. Built-in "
            "formulas are for a loss in [0, 1], and are rescaled for any other."
        )
    yield tables.FAILURE_NOTE * any(len(study.failure_rates) for study in results.studies)
    yield results.left_out
    if checks["claim"].isin(PICK_CLAIMS).any():
        yield "The pick is the one of m datasets that an epsilon-private selector chooses for its large gap."
    yield findings.credit(checks)
    if len(false := checks[checks["known_false"]]):
        rows = violations(checks, "proved", known_false=True)
        seen = f"; refuted here in {findings.where(rows)}" if len(rows) else ""
        corrections = joined(f"{number[:-1]}')" for number in false["number"])
        yield f"* Known to be false as the paper prints it{seen}. {corrections} are the corrections."
    yield from (f"{found.question} {found.answer}" for found in findings.caveats(checks))
