"""``stabgen report``."""

from typing import TYPE_CHECKING

import click

if TYPE_CHECKING:
    from stabgen.sweep.results import Run


@click.command("report")
@click.argument("folder", metavar="DIR")
@click.option("--intervals", is_flag=True, help="Print 99.9% intervals in place of standard errors.")
def command(folder: str, intervals: bool) -> None:
    """Rebuild report.html and figures/ in the run directory DIR.

    It reads the stored results alone, so it needs neither the config nor the data, and runs none of the
    config's code. The run may be unfinished, or still going.
    """
    from joblib import cpu_count

    from stabgen.sweep.loading import load

    show(load(folder), with_report=True, jobs=cpu_count(), intervals=intervals)


def show(results: "Run", *, with_report: bool, jobs: int, intervals: bool = False) -> None:
    """Print what was found, what is missing from it, and where the rest is."""
    from stabgen.report.terminal import summary_text
    from stabgen.running import reportable, write_report_of

    if results.outcomes:
        click.echo(summary_text(reportable(results), intervals))
    cells, failures = len(results.manifest.cells), results.manifest.failures
    if failures:
        causes = results.directory.path / "run.json"
        click.echo(f"{len(failures):,} of {cells:,} cells failed; the causes are in {causes}.", err=True)
    if results.unfinished:
        click.echo(
            f"{results.unfinished:,} of {cells:,} cells are unfinished; 'stabgen run' resumes.", err=True
        )
    if with_report:
        click.echo(f"Report: {write_report_of(results, jobs)}")
    else:
        click.echo(f"Measurements: {results.path / 'cells.csv'}\nChecks: {results.directory.checks}")
