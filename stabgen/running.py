"""Run a sweep and write its report."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import pandas as pd

from stabgen.report.results import RunResults
from stabgen.simulation.workers import Workers
from stabgen.sweep.config import Config, ConfigSource, load_config
from stabgen.sweep.directory import RunDirectory
from stabgen.sweep.estimates import estimate, estimates_text
from stabgen.sweep.execution import Execution
from stabgen.sweep.overrides import Overrides
from stabgen.sweep.planning import Sweep
from stabgen.sweep.results import Run
from stabgen.validation import ArgumentError, flag

Folder = str | os.PathLike[str]


class CellsFailedError(RuntimeError):
    """Some cells failed, and the others were saved.

    Attributes
    ----------
    failures : tuple of str
        Each failed cell with its cause.
    checks : DataFrame
        The checks of the finished cells.

    Examples
    --------
    >>> import stabgen
    >>> def checks_of(config):
    ...     try:
    ...         return stabgen.run(config)
    ...     except stabgen.CellsFailedError as error:
    ...         print(*error.failures)
    ...         return error.checks
    """

    def __init__(self, failures: tuple[str, ...], checks: pd.DataFrame) -> None:
        super().__init__(failures, checks)
        self.failures, self.checks = failures, checks

    def __str__(self) -> str:
        return f"Failed cells: {len(self.failures):,}. The first is {self.failures[0]}"


def run(
    config: ConfigSource,
    out: Folder | None = None,
    *,
    overrides: Overrides = (),
    study: str | None = None,
    n_jobs: int = 1,
    backend: str = "auto",
    scheduler: str | None = None,
    fail_fast: bool = False,
    report: bool = True,
) -> pd.DataFrame:
    """Simulate every cell of a config into a run directory, resuming from whatever it already holds.

    Parameters
    ----------
    config : path, str or mapping
        A YAML file, the name of a shipped config such as ``"paper"``, or the same content as a mapping.
        A config that names a ``class`` runs that code.
    out : path, optional
        The run directory; by default ``results/runs/NAME``, after the config's file.
    overrides : mapping or list of str
        ``{"learner.lam": [1, 2]}`` or ``["learner.lam=[1,2]"]``. Each wins in every study with that field.
    study : str, optional
        The one study to run, and to apply ``overrides`` to. The directory keeps the config's other studies
        as they were last run, in its tables and its report.
    n_jobs : int
        The number of joblib workers, or -1 for every core. It changes no result.
    backend : {"auto", "threads", "processes", "dask"}
        What the workers are. It changes no result.
    scheduler : str, optional
        The address of your Dask scheduler. Without it, "dask" starts a cluster on 127.0.0.1.
    fail_fast : bool
        Stop at the first cell that fails.
    report : bool
        Whether to write ``report.html`` and ``figures/``.

    Returns
    -------
    DataFrame
        The table of ``checks.csv``: a row for each cell and claim. `load` gives the measurements too.

    Raises
    ------
    ValueError
        For bad input, before any work.
    CellsFailedError
        If a cell failed, once the others are saved.

    Examples
    --------
    >>> from tempfile import TemporaryDirectory
    >>> config = {"population": "bernoulli", "learner": "mean", "n": [100, 10_000], "trials": 100}
    >>> with TemporaryDirectory() as folder:
    ...     checks = run(config, out=folder, report=False)
    >>> checks.query("claim == 'paper_tail'").verdict.tolist()
    ['vacuous', 'holds']
    """
    fail_fast, report = flag("fail_fast", fail_fast), flag("report", report)
    workers = Workers(n_jobs, backend, scheduler)
    with execution_of(load_config(config, overrides, study), out, workers) as execution:
        results = execution.run(fail_fast=fail_fast)
        if report:
            write_report_of(results, workers.jobs)
    checks = results.checks
    if execution.failures:
        raise CellsFailedError(execution.failures, checks) from execution.first_error
    return checks


@contextmanager
def execution_of(config: Config, out: Folder | None, workers: Workers) -> Iterator[Execution]:
    """Validate everything, and only then lock and change the run directory."""
    directory = _directory(config, out)
    with (
        directory.watching(),
        Sweep(config, directory.suspects_learner) as sweep,
        workers,
        directory.writing(),
    ):
        yield Execution(sweep, directory, workers)


def dry_run(source: ConfigSource, out: Folder | None, overrides: Overrides, study: str | None = None) -> str:
    """Validate everything, and list the cells with what they would cost."""
    config = load_config(source, overrides, study)
    directory = _directory(config, out)
    with Sweep(config) as sweep:
        return estimates_text(estimate(sweep, directory))


def reportable(results: Run) -> RunResults:
    """What the terminal's summary and the page are made from."""
    return RunResults(
        name=results.name,
        config=results.config,
        cells=results.cells,
        outcomes=results.outcomes,
        table=results.table(),
        gaps=results.gaps,
        versions=results.manifest.versions,
        unfinished=results.unfinished,
        failures=results.failures,
    )


def write_report_of(results: Run, jobs: int) -> Path:
    """Write the page and its figures, and return the page's path."""
    from stabgen.report.page import write_report

    with results.directory.reporting():
        return write_report(results.directory.path, reportable(results), jobs=jobs)


def _directory(config: Config, out: Folder | None) -> RunDirectory:
    if out is None:
        name = config.stem or re.sub(r"[^\w-]+", "-", config.document["name"]).strip("-")[:60]
        out = Path("results", "runs", name.strip(".") or "run")
    if not isinstance(out, str | os.PathLike) or not os.fspath(out):
        raise ArgumentError("out", out, "the path of a folder")
    directory = RunDirectory(Path(out).expanduser())
    directory.check_writable()
    return directory
