"""The report of a run: one page that needs no other file and runs no script, and its figures for papers."""

import base64
import io
import json
import re
import warnings
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import jinja2
from ruamel.yaml import YAML

from stabgen.files import replacing
from stabgen.parallel import WarningCounts, results_of
from stabgen.report import figures, findings, measurements, tables, tally
from stabgen.report.checks import BASES, VERDICTS, claim_pair
from stabgen.report.paper_findings import paper_findings, vacuity_thresholds
from stabgen.report.results import RunResults, Study
from stabgen.report.small_font import small_font
from stabgen.report.steps import step_sentences
from stabgen.text import counted, number, shortened

MAX_ILLUSTRATED_STUDIES = 40
_STUDIES_PER_JOB = 8
_FIGURE_IN_PAGE = re.compile('<figure id="([a-z0-9-]+_[a-z0-9-]+)"')


class SavedFigure(NamedTuple):
    stem: str
    caption: str
    has_bounds: bool
    base64: str = ""
    failure: str = ""


def write_report(folder: Path, results: RunResults, *, jobs: int = 1) -> Path:
    """Write ``report.html`` and ``figures/`` into ``folder``, and return the page's path.

    Figures of the page that this one replaces are removed. Any other file is left alone.
    """
    page, figure_folder = folder / "report.html", folder / "figures"
    figure_folder.mkdir(parents=True, exist_ok=True)
    with small_font() as font:
        pictures = _pictures(results, figure_folder, font, jobs)
    lead, checks, is_about_paper = _lead(results, pictures), results.checks, results.is_about_paper
    shown = {name: [picture for picture in each if picture is not lead] for name, each in pictures.items()}
    html = _template().render(
        results=results,
        datasets=int((results.cells["trials"] * results.cells["m"]).sum()),
        headline=findings.headline(results) if results.studies else "",
        lead=lead,
        alerts=list(findings.alerts(checks)),
        answers=list(paper_findings(results)) if is_about_paper else [],
        caveats=list(findings.caveats(checks)),
        credit=findings.credit(checks),
        bases=tally.by_basis(checks),
        has_stability=measurements.has(results.cells, "hypothesis_stability"),
        has_gamma=checks["gamma"].notna().any(),
        sections=[_section(study, results, shown.get(study.name)) for study in results.studies],
        config=_as_yaml(results.config),
    )
    earlier = _FIGURE_IN_PAGE.findall(page.read_text("utf-8", "replace")) if page.is_file() else []
    with replacing(page) as temporary:
        temporary.write_text(html, encoding="utf-8", errors="replace")
    drawn = {picture.stem for each in pictures.values() for picture in each if not picture.failure}
    for stem in set(earlier) - drawn:
        for suffix in figures.FORMATS:
            (figure_folder / f"{stem}.{suffix}").unlink(missing_ok=True)
    return page


def _lead(results: RunResults, pictures: dict[str, list[SavedFigure]]) -> SavedFigure | None:
    """The figure of the first screen. In the paper's report it is the one that takes the looseness apart."""
    drawn = [picture for each in pictures.values() for picture in each if not picture.failure]
    if results.is_about_paper:
        drawn.sort(key=lambda picture: not picture.stem.endswith(f"_{figures.STEPS_KIND}"))
    else:
        drawn = [picture for picture in drawn if not picture.has_bounds]
    return next(iter(drawn), None)


def _section(study: Study, results: RunResults, pictures: list[SavedFigure] | None) -> dict[str, Any]:
    grid, quantities = study.grid, measurements.main_quantities(study.cells)
    header, rows = measurements.table(study.cells[: tables.MAX_CELLS], quantities)
    has_sizes = results.is_about_paper and grid and "n" in grid.axes
    return {
        "name": study.name,
        "anchor": f"study-{figures.slug(study.name)}",
        "description": study.description,
        "settings": list(tables.settings(study.cells, grid)),
        "header": header,
        "rows": rows,
        "setting_count": len(header) - len(quantities),
        "notes": list(measurements.notes(study.cells, quantities)),
        "steps": [] if results.is_about_paper else step_sentences(study.cells, results.outcomes),
        "bases": tally.by_basis(grid.checks) if grid else {},
        "vacuity_thresholds": vacuity_thresholds(grid) if grid and has_sizes else [],
        "failure_table": tables.failure_table(study) if len(study.failure_rates) else None,
        "pictures": pictures,
        "size": len(study.cells),
        "judged": len(grid.cells) if grid else 0,
        "cells": tables.cell_rows(grid) if grid else [],
    }


def _pictures(results: RunResults, folder: Path, font: Path, jobs: int) -> dict[str, list[SavedFigure]]:
    studies = results.studies[:MAX_ILLUSTRATED_STUDIES]
    drawings = ((study.name, spec) for study in studies for spec in figures.figure_specs(study, results))
    pictures: dict[str, list[SavedFigure]] = {study.name: [] for study in studies}
    # A few studies' figures take less time than starting the processes does.
    jobs, counts = min(jobs, 1 + len(studies) // _STUDIES_PER_JOB), WarningCounts("drawing")
    for name, picture in results_of(partial(_draw, folder, font), drawings, n_jobs=jobs, counts=counts):
        pictures[name].append(picture)
        if picture.failure:
            warnings.warn(f"The report lacks the figure {picture.stem}: {picture.failure}", stacklevel=2)
    counts.issue()
    return pictures


def _draw(folder: Path, font: Path, drawing: tuple[str, figures.FigureSpec]) -> tuple[str, SavedFigure]:
    study, spec = drawing
    picture = SavedFigure(f"{figures.slug(study)}_{spec.kind}", spec.caption, spec.has_bounds)
    try:
        files = figures.render(spec, font)
    except Exception as error:
        return study, picture._replace(failure=shortened(f"{type(error).__name__}: {error}", 300))
    for suffix, content in files.items():
        with replacing(folder / f"{picture.stem}.{suffix}") as temporary:
            temporary.write_bytes(content)
    return study, picture._replace(base64=base64.b64encode(files["png"]).decode())


def _as_yaml(config: dict[str, Any]) -> str:
    yaml, text = YAML(typ="safe", pure=True), io.StringIO()
    yaml.default_flow_style, yaml.width = None, 100
    yaml.representer.sort_base_mapping_type_on_output = False
    # By way of JSON, so that paths become text and nothing is written as an alias.
    yaml.dump(json.loads(json.dumps(config, default=str, skipkeys=True)), text)
    return text.getvalue()


def _template() -> jinja2.Template:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("stabgen.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(number=number, counted=counted, tallies=tally.tallies)
    environment.globals.update(claim_pair=claim_pair, VERDICTS=VERDICTS, BASES=BASES)
    environment.globals.update(FAILURE_NOTE=tables.FAILURE_NOTE, PIXELS=figures.PIXELS)
    return environment.get_template("report.html.jinja")
