"""The ``stabgen`` command. Each subcommand is the ``command`` of the module with its name."""

import warnings
from importlib import import_module
from typing import Any

import click

from stabgen.cli.streams import safe_streams
from stabgen.version import __version__

# Summaries stand here so that ``--help`` imports no subcommand.
_SUMMARIES = {
    "run": "Run the simulations of a config, and judge every claim.",
    "report": "Rebuild the report of a run directory.",
    "bound": "Calculate and compare bounds, or plan n, gamma or delta.",
    "refute": "Search for a stable learner that breaks a bound.",
    "certify": "Train on a table, and certify the model's risk.",
    "predict": "Predict new rows with a model that certify saved.",
    "audit": "Measure how stable an estimator is on a table.",
    "select": "Choose among stable learners with differential privacy.",
}


class BadInput(click.ClickException):
    """One message and exit status 2."""

    exit_code = 2


def _show_plainly(message: Warning | str, *_: Any, **__: Any) -> None:
    """A notice is for the user, who has no use for the line of code that gave it."""
    click.echo(str(message), err=True)


class _LazyGroup(click.Group):
    def main(self, *arguments: Any, **options: Any) -> Any:
        with safe_streams():
            return super().main(*arguments, **options)

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_SUMMARIES)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _SUMMARIES:
            return None
        command: click.Command = import_module(f"stabgen.cli.{cmd_name}").command
        return command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl(list(_SUMMARIES.items()))

    def invoke(self, ctx: click.Context) -> Any:
        from concurrent.futures import BrokenExecutor

        from stabgen.extras import MissingExtraError

        try:
            with warnings.catch_warnings():
                warnings.showwarning = _show_plainly
                return super().invoke(ctx)
        except (ValueError, MissingExtraError) as error:
            raise BadInput(str(error)) from error
        except MemoryError as error:
            raise click.ClickException("Out of memory. Use fewer rows or columns, or fewer jobs.") from error
        except (OSError, BrokenExecutor) as error:
            raise click.ClickException(str(error)) from error


@click.group(cls=_LazyGroup, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, prog_name="stabgen")
def main() -> None:
    """Generalization bounds from uniform stability."""
