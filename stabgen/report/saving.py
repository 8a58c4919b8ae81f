"""Saving a figure in a form that publishers accept."""

import io
import os
from pathlib import Path
from typing import Any

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from stabgen.files import replacing
from stabgen.validation import POSITIVE, ArgumentError

# Matplotlib's default is Type 3 fonts, which many publishers refuse.
_WHILE_SAVING: dict[Any, Any] = {"pdf.fonttype": 42, "svg.hashsalt": "stabgen", "savefig.bbox": "standard"}
_UNDATED: dict[str, dict[str, Any]] = {"pdf": {"CreationDate": None}, "png": {}, "svg": {"Date": None}}


def figure_file(name: str, path: str | os.PathLike[str]) -> Path:
    """The argument ``name`` as a file that a figure can be saved in."""
    file = Path(path).expanduser()
    if file.suffix[1:].lower() not in _UNDATED:
        raise ArgumentError(name, str(path), "a file name that ends in .png, .pdf or .svg")
    if not file.parent.is_dir():
        raise ArgumentError(name, str(path), "a file in an existing folder", "Create the folder first.")
    return file


def figure_bytes(figure: Figure, suffix: str, dpi: float) -> bytes:
    """The figure as a file's content. The same figure gives the same bytes."""
    content = io.BytesIO()
    with matplotlib.rc_context(_WHILE_SAVING):
        figure.savefig(content, format=suffix, dpi=dpi, metadata=_UNDATED[suffix])
    return content.getvalue()


def save_figure(figure: Figure | Axes, path: str | os.PathLike[str], *, dpi: float = 300) -> Path:
    """Save a figure at its exact size, with no Type 3 fonts and no change to matplotlib's settings.

    Parameters
    ----------
    figure : Figure or Axes
        The figure, or any axes in it, such as a plot function returns.
    path : str or path-like
        A file in an existing folder. Its ending, ``.pdf``, ``.png`` or ``.svg``, sets the format.
    dpi : float, default 300
        The resolution of a PNG, and of any raster inside the other formats.

    Returns
    -------
    Path
        The file that was written.

    Raises
    ------
    ValueError
        If the ending is not one of the three, or the folder does not exist.

    Examples
    --------
    >>> import tempfile
    >>> from stabgen import report
    >>> ax = report.plot_bounds_against_n(n=[100, 10_000], gamma=1e-4, delta=0.05)
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     report.save_figure(ax, f"{folder}/bounds.pdf").name
    'bounds.pdf'
    """
    whole = figure.figure.figure if isinstance(figure, Axes) else figure
    if not isinstance(whole, Figure):
        raise ArgumentError("figure", figure, "a matplotlib Figure or Axes")
    file = figure_file("path", path)
    content = figure_bytes(whole, file.suffix[1:].lower(), POSITIVE.number("dpi", dpi))
    with replacing(file) as temporary:
        temporary.write_bytes(content)
    return file
