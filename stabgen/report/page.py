"""The report of a run, as one offline page."""

from pathlib import Path

from stabgen.files import replacing
from stabgen.report.results import RunResults


def write_report(folder: Path, results: RunResults) -> Path:
    """Write ``report.html`` and ``figures/`` into ``folder``, and return the page's path."""
    (folder / "figures").mkdir(parents=True, exist_ok=True)
    page = folder / "report.html"
    with replacing(page) as temporary:
        temporary.write_text(results.checks.to_html(), encoding="utf-8")
    return page
