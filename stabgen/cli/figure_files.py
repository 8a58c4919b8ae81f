"""Saving the one figure that a command's ``--plot`` asks for."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import click


def check(path: Path, flag: str = "--plot") -> None:
    from stabgen.report.saving import figure_file

    figure_file(flag, path)


def draw(path: Path, on_axes: Callable[[Any], object], *, inches: tuple[float, float]) -> None:
    from matplotlib.figure import Figure

    from stabgen.report.saving import save_figure

    figure = Figure(figsize=inches, layout="constrained")
    on_axes(figure.add_subplot())
    save_figure(figure, path, dpi=150)
    click.echo(f"Wrote {path}", err=True)
