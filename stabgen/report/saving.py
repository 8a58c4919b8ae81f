"""Saving a figure in a form that publishers accept."""

import io
import os
import re
from pathlib import Path
from typing import Any

import matplotlib
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from PIL import Image
from PIL.PngImagePlugin import PngInfo

from stabgen.files import check_output, output
from stabgen.validation import POSITIVE, ArgumentError

# Matplotlib's default is Type 3 fonts, which many publishers refuse.
_WHILE_SAVING: dict[Any, Any] = {"pdf.fonttype": 42, "svg.hashsalt": "stabgen", "savefig.bbox": "standard"}
_METADATA: dict[str, dict[str, Any]] = {
    "pdf": {"Creator": "stabgen", "CreationDate": None},
    "png": {"Software": "stabgen"},
    "svg": {"Creator": "stabgen", "Date": None},
}
# Our name in a file that starts as matplotlib's do. A paper that includes the figure may hold the name too.
_OURS = re.compile(
    rb"%PDF-1.4\n%\xac\xdc.*/Creator \(stabgen\)|\x89PNG.{,64}Software\0stabgen"
    rb"|<\?xml[^>]*>\s*<!DOCTYPE svg.{,1000}<dc:title>stabgen<",
    re.DOTALL,
)


def figure_file(name: str, path: str | os.PathLike[str], *, overwrite: bool) -> Path:
    """The argument ``name`` as a file that a figure can be saved in."""
    if Path(path).suffix[1:].lower() not in _METADATA:
        raise ArgumentError(name, str(path), "a file name that ends in .png, .pdf or .svg")
    return check_output(name, path, "a figure that stabgen saved", _is_ours, overwrite=overwrite)


def _is_ours(file: Path) -> bool:
    return _OURS.match(file.read_bytes()) is not None


def figure_bytes(figure: Figure, suffix: str, dpi: float) -> bytes:
    """The figure as a file's content. The same figure gives the same bytes."""
    content = io.BytesIO()
    with matplotlib.rc_context(_WHILE_SAVING):
        figure.savefig(content, format=suffix, dpi=dpi, metadata=_METADATA[suffix])
    return content.getvalue()


def opaque_png(canvas: FigureCanvasAgg) -> bytes:
    """Without an alpha channel, light compression gives matplotlib's size in half its time."""
    content, info, dpi = io.BytesIO(), PngInfo(), canvas.figure.dpi
    info.add_text("Software", _METADATA["png"]["Software"])
    pixels, size = canvas.print_to_buffer()  # type: ignore[no-untyped-call]
    image = Image.frombytes("RGB", size, pixels, "raw", "RGBX")
    image.save(content, "png", dpi=(dpi, dpi), pnginfo=info, compress_level=3)
    return content.getvalue()


def save_figure(
    figure: Figure | Axes, path: str | os.PathLike[str], *, dpi: float = 300, overwrite: bool = False
) -> Path:
    """Save a figure at its exact size, with no Type 3 fonts and no change to matplotlib's settings.

    Parameters
    ----------
    figure : Figure or Axes
        The figure, or any axes in it, such as a plot function returns.
    path : str or path-like
        A file in an existing folder. Its ending, ``.pdf``, ``.png`` or ``.svg``, sets the format.
    dpi : float, default 300
        The resolution of a PNG, and of any raster inside the other formats.
    overwrite : bool, default False
        Whether to replace any file at ``path``. Otherwise only a figure that stabgen saved is replaced.

    Returns
    -------
    Path
        The file that was written.

    Raises
    ------
    ValueError
        If the ending is not one of the three, the folder does not exist, or another file is in the way.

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
    file = figure_file("path", path, overwrite=overwrite)
    content = figure_bytes(whole, file.suffix[1:].lower(), POSITIVE.number("dpi", dpi))
    with output(file) as written:
        written.write(content)
    return file
