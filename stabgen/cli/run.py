"""``stabgen run``."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager

import click

from stabgen.cli.report import show


class _RunCommand(click.Command):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        try:
            return super().parse_args(ctx, args)
        except click.NoSuchOption as error:
            hint = "To change a key of the config, write it without dashes, as in seed=1."
            raise click.UsageError(f"{error.format_message()}\n{hint}", ctx) from None


@click.command("run", cls=_RunCommand)
@click.argument("config")
@click.argument("overrides", nargs=-1, metavar="[KEY=VALUE]...")
@click.option("--out", metavar="DIR", help="The run directory.  [default: results/runs/NAME]")
@click.option("--study", metavar="NAME", help="Run this study alone, and keep the others as they were run.")
@click.option(
    "--jobs", "-j", type=int, default=-1, help="How many workers.  [default: -1, one for each core]"
)
@click.option(
    "--backend",
    type=click.Choice(["auto", "threads", "processes", "dask"]),
    default="auto",
    show_default=True,
    help="What the workers are. It changes no result.",
)
@click.option("--scheduler", metavar="ADDRESS", help="Your Dask scheduler, in place of a local cluster.")
@click.option("--dry-run", is_flag=True, help="List the cells with their estimated cost, and write nothing.")
@click.option("--fail-fast", is_flag=True, help="Stop at the first cell that fails.")
@click.option(
    "--no-report",
    is_flag=True,
    help="Draw no report, and remove an outdated one. 'stabgen report DIR' draws it later.",
)
def command(
    config: str,
    overrides: tuple[str, ...],
    out: str | None,
    study: str | None,
    jobs: int,
    backend: str,
    scheduler: str | None,
    dry_run: bool,
    fail_fast: bool,
    no_report: bool,
) -> None:
    """Run the simulations of CONFIG, and report what they measured and which bounds hold.

    CONFIG is a YAML file or the name of a shipped config, such as paper. One that names a class runs that
    code. Each KEY=VALUE wins in every study that has such a field. Repeat a command to resume it.

    \b
      stabgen run paper
      stabgen run my.yaml trials=100 'learner.lam=[0.1,1]' --out results/runs/quick
    """
    from stabgen import running
    from stabgen.errors import command_line_spelling
    from stabgen.simulation.workers import Workers
    from stabgen.sweep.config import load_config

    with command_line_spelling({"n_jobs": "--jobs", "backend": "--backend", "scheduler": "--scheduler"}):
        workers = Workers(jobs, backend, scheduler)
    if dry_run:
        click.echo(running.dry_run(config, out, overrides, study))
        return
    with (
        _stopping_on_signals(),
        running.execution_of(load_config(config, overrides, study), out, workers) as execution,
    ):
        results = execution.run(fail_fast=fail_fast)
        if execution.reused:
            click.echo(f"Reused {execution.reused:,} of {len(execution.records):,} cells.", err=True)
        show(results, with_report=not no_report, jobs=workers.jobs)
    if execution.failures:
        raise SystemExit(1)


class _Terminated(KeyboardInterrupt):
    """SIGTERM, which is how a batch system asks a job to end."""


@contextmanager
def _stopping_on_signals() -> Iterator[None]:
    def terminate(*_: object) -> None:
        raise _Terminated

    in_main_thread = threading.current_thread() is threading.main_thread()
    previous = signal.signal(signal.SIGTERM, terminate) if in_main_thread else None
    try:
        yield
    except KeyboardInterrupt as stop:
        click.echo("Stopped. Finished work is saved; repeat the command to resume.", err=True)
        raise SystemExit(128 + (signal.SIGTERM if isinstance(stop, _Terminated) else signal.SIGINT)) from None
    finally:
        if previous is not None:
            signal.signal(signal.SIGTERM, previous)
