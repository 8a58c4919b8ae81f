"""Saving the one figure that a command's ``--plot`` asks for."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from stabgen.cli.outputs import OUTPUT


def option(subject: str, flag: str = "--plot") -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    return click.option(flag, type=OUTPUT, metavar="FILE", help=f"Draw {subject} into a .png, .pdf or .svg.")


def check(path: Path, flag: str = "--plot", *, overwrite: bool) -> None:
    from stabgen.errors import command_line_spelling
    from stabgen.report.saving import figure_file

    with command_line_spelling({}):
        figure_file(flag, path, overwrite=overwrite)


def draw(
    path: Path, on_axes: Callable[[Any], object], *, inches: tuple[float, float], overwrite: bool
) -> None:
    from matplotlib.figure import Figure

    from stabgen.report.saving import save_figure

    figure = Figure(figsize=inches, layout="constrained")
    on_axes(figure.add_subplot())
    save_figure(figure, path, dpi=150, overwrite=overwrite)
    click.echo(f"Wrote {path}", err=True)
