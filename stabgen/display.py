"""Show a result as a small table, as text in a terminal and as HTML in a notebook."""

import html
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any, TextIO

from stabgen.text import printable

MAX_ROWS = 40


def _text(value: object) -> str:
    """A cell on one line. Control characters are spelled out, so that a name cannot steer a terminal."""
    if value is None:
        return ""
    if isinstance(value, Real) and not isinstance(value, bool):
        return f"{int(value):,}" if isinstance(value, Integral) else f"{float(value):.4g}"
    return printable(str(value)).replace("\n", "\\n").replace("\t", "\\t")


def _escaped(value: object) -> str:
    # Notebooks would typeset the text between two dollar signs, unless each is in an element of its own.
    return html.escape(_text(value)).replace("$", "<span>$</span>")


@dataclass(frozen=True, kw_only=True)
class DisplayTable:
    """Rows of cells, with an optional title, header and notes. ``str`` gives the text.

    A float is shown to four digits, rounded to nearest, so pass an upper bound as ``rounded_up(value)``.
    None is an empty cell. Of more than ``MAX_ROWS`` rows, the middle ones are left out.

    Examples
    --------
    >>> print(DisplayTable(header=["learner", "n", "gap"], rows=[["ridge", 1000, 0.012345678]]))
    learner  n      gap
    ridge    1,000  0.01235
    """

    rows: Sequence[Sequence[object]]
    header: Sequence[str] = ()
    title: str = ""
    notes: Sequence[str] = ()

    def _shown(self) -> tuple[list[Sequence[object]], list[str]]:
        """The rows and the notes to show."""
        rows, half = list(self.rows), MAX_ROWS // 2
        if len(rows) <= MAX_ROWS:
            return rows, list(self.notes)
        note = f"{MAX_ROWS} of {len(rows):,} rows are shown."
        return [*rows[:half], ["..."] * len(rows[0]), *rows[-half:]], [note, *self.notes]

    def __str__(self) -> str:
        rows, notes = self._shown()
        cells = [[_text(cell) for cell in row] for row in ([self.header, *rows] if self.header else rows)]
        widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
        lines = ["  ".join(map(str.ljust, row, widths)).rstrip() for row in cells]
        return "\n".join([*([_text(self.title)] if self.title else []), *lines, *map(_text, notes)])

    def _repr_html_(self) -> str:
        def line(tag: str, row: Sequence[object]) -> str:
            cells = "".join(f'<{tag} style="text-align: left">{_escaped(cell)}</{tag}>' for cell in row)
            return f"<tr>{cells}</tr>"

        rows, notes = self._shown()
        title = f"<p><strong>{_escaped(self.title)}</strong></p>" if self.title else ""
        head = f"<thead>{line('th', self.header)}</thead>" if self.header else ""
        body = "".join(line("td", row) for row in rows)
        below = "".join(f"<p>{_escaped(note)}</p>" for note in notes)
        return f"<div>{title}<table>{head}<tbody>{body}</tbody></table>{below}</div>"


class DisplaysAsTable:
    """A base for results that define ``_display_table``. A dataclass must also say ``repr=False``."""

    def _display_table(self) -> DisplayTable:
        raise NotImplementedError

    def __repr__(self) -> str:
        return str(self._display_table())

    def _repr_pretty_(self, printer: Any, cycle: bool) -> None:
        printer.text(repr(self))

    def _repr_html_(self) -> str:
        return self._display_table()._repr_html_()


def terminal() -> TextIO:
    """Standard error, past any filter that would drop a progress bar's control characters."""
    stream: TextIO = getattr(sys.stderr, "unfiltered", sys.stderr)
    return stream if stream and stream.isatty() else sys.stderr


def progress_bar(**options: Any) -> Any:
    """A tqdm bar that shows on a terminal alone, and leaves no line behind."""
    from tqdm import tqdm

    return tqdm(disable=None, leave=False, file=terminal(), **options)
