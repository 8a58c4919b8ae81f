"""A plot's axes, title, labels and legend, sized for the room that the plot has."""

import re
from collections.abc import Callable, Sequence
from functools import lru_cache, wraps
from typing import Any

import numpy as np
from matplotlib import rcParams
from matplotlib.axes import Axes
from matplotlib.font_manager import FontProperties, findfont
from matplotlib.lines import Line2D
from matplotlib.textpath import text_to_path
from matplotlib.transforms import Bbox, Transform, offset_copy

from stabgen.report.names import LOSSES_DIFFER, MATHEMATICS, axis_name, checked_labels, marked
from stabgen.report.names import Labels as Labels
from stabgen.report.style import GREY, LegendEntries, drawable, has_mathematics, literal, name_ticks
from stabgen.validation import ArgumentError

_SEPARATORS = re.compile("(, |; | on | = |: )")
# In units of the legend's font size.
_HANDLE, _HANDLE_PAD, _COLUMN_PAD, _ROW_HEIGHT = 1.7, 0.5, 1.0, 1.32
_MAX_SERIES = 30
# The shares of a figure's width and height that matplotlib gives to its one subplot.
_DEFAULT_SHARE = (0.775, 0.77)


def optional_axes(plot: Callable[..., Axes]) -> Callable[..., Axes]:
    """Let a call leave out the first argument, ``ax``, or give it by name after the data."""

    @wraps(plot)
    def wrapper(*args: Any, **kwargs: Any) -> Axes:
        if args and (args[0] is None or isinstance(args[0], Axes)):
            return plot(*args, **kwargs)
        if args and _holds_axes(args[0]):
            raise ArgumentError("ax", args[0], "one matplotlib Axes, or None")
        return plot(kwargs.pop("ax", None), *args, **kwargs)

    return wrapper


def _holds_axes(value: object) -> bool:
    return isinstance(value, np.ndarray) and value.size > 0 and isinstance(value.flat[0], Axes)


@lru_cache(maxsize=4096)
def _width_in_font(text: str, font: str) -> float:
    properties = FontProperties(fname=font, size=1)
    if not has_mathematics(text):
        return float(text_to_path.get_text_width_height_descent(text, properties, ismath=False)[0])
    try:
        return float(text_to_path.get_text_width_height_descent(literal(text)["text"], properties, True)[0])
    except ValueError as error:
        label = " ".join(MATHEMATICS[each] for each in text if each in MATHEMATICS)
        cause, allowed = str(error).strip().splitlines()[-1], "mathematics that matplotlib's mathtext can set"
        raise ArgumentError("A Tex label", label, allowed, cause) from None


def text_width(text: str, size: float) -> float:
    """The width of one line in points, with a little to spare for hinting."""
    return 1.03 * size * _width_in_font(text, findfont(FontProperties()))


def _wrapped(text: str, size: float, width: float, max_lines: int) -> list[str]:
    """``text`` in lines of ``width`` points at most, cut in the middle if it needs too many."""
    limit = int(max_lines * width / (0.4 * size))
    while True:
        lines: list[str] = []
        for word in drawable(text, limit).replace(" = ", "\xa0=\xa0").split(" "):
            if lines and text_width(f"{lines[-1]} {word}", size) <= width:
                lines[-1] += f" {word}"
            else:
                lines.append(word)
        if limit <= 8 or (len(lines) <= max_lines and all(text_width(x, size) <= width for x in lines)):
            return [line.replace("\xa0", " ") for line in lines]
        limit = int(0.9 * limit)


def _vertical_label(text: str, size: float, height: float) -> str:
    """``text`` in three lines at most. Where it must be cut, the warning that losses differ stays."""
    lines = _wrapped(text, size, height, 3)
    quantity, warning, _ = text.partition(f" ({LOSSES_DIFFER}")
    if warning and LOSSES_DIFFER not in " ".join(lines):
        lines = [*_wrapped(quantity, size, height, 2), f"({LOSSES_DIFFER})"]
    return "\n".join(lines)


class Panel:
    """One plot's axes, with the caller's choice of title and names.

    Attributes
    ----------
    ax : Axes
        The axes given, or new ones.
    width, height : float
        The room for the plot and its text, in points.
    compact : bool
        Whether the room is about that of a paper's column.
    small : float
        The font size of the ticks and the legend.
    series, guides : list
        The legend's marks with their names. It lists all guides, such as bounds, and the series that fit.
    notes, off_scale : list of str
        The small print, in which an empty text takes no room, and the bounds that it names as not shown.
    """

    def __init__(self, ax: Axes | None, title: str | None, labels: Labels | None) -> None:
        if ax is not None and not isinstance(ax, Axes):
            raise ArgumentError("ax", ax, "one matplotlib Axes, or None")
        if title is not None and not isinstance(title, str):
            raise ArgumentError("title", title, "text, or None for the built-in title")
        given = checked_labels(labels)
        if ax is None:
            from matplotlib import pyplot

            ax = pyplot.subplots(layout="constrained")[1]
        self.ax, self._title = ax, None if title is None else marked(title)
        self._names = {**{axis_name(key): text for key, text in given.items()}, **given}
        figure: Any = ax.figure
        self._figure = figure
        spec = ax.get_subplotspec()
        box = ax.get_position(original=True) if spec is None else spec.get_position(figure)
        shares = np.minimum(np.divide(box.size, _DEFAULT_SHARE), 1)
        self.width, self.height = map(float, shares * self._figure.bbox.size * 72 / self._figure.dpi)
        self.compact = self.width < 300 or self.height < 225
        self.small = 7.0 if self.compact else 9.0
        self._tick_height = self.small
        self.series, self.guides = LegendEntries(), LegendEntries()
        self.notes, self.off_scale = list[str](), list[str]()

    def name(self, key: str, default: str) -> str:
        """The caller's name for ``key``, or for its ``default`` text, or else that text."""
        return self._names.get(key, self._names.get(default, default))

    def renamed(self, text: str) -> str:
        """``text`` as the caller renames it, as a whole or in parts such as "ridge" and "lam"."""
        if text in self._names:
            return self._names[text]
        # A name may hold a separator itself, so the longest run of parts that has a new name wins.
        parts, done = _SEPARATORS.split(text), ""
        while parts:
            runs = (end for end in range(len(parts), 0, -2) if "".join(parts[:end]) in self._names)
            end = next(runs, 1)
            run = "".join(parts[:end])
            done, parts = done + self._names.get(run, run) + "".join(parts[end : end + 1]), parts[end + 1 :]
        return done

    def name_x_ticks(self, positions: Sequence[int], names: Sequence[str]) -> None:
        """Put names along the horizontal axis, slanted if they would touch."""
        texts = [drawable(self.renamed(name), 16 if self.compact else 22) for name in names]
        longest = max(text_width(text, self.small) for text in texts)
        slant: dict[str, Any] = {}
        if (longest + 4) * (len(texts) + 0.2) > self.width - 6.5 * self.small:
            slant = {"rotation": 30, "ha": "right", "rotation_mode": "anchor"}
            self._tick_height = self.small + longest / 2
        name_ticks(self.ax.xaxis, positions, texts, **slant)

    def side_by_side(self, bars: Sequence[tuple[Any, Any, Any]]) -> list[Transform]:
        """For each series of bars (x, low, high), a transform that moves it aside if any bars overlap."""
        x, low, high = (np.concatenate(each) for each in zip(*bars, strict=True))
        order = np.lexsort((low, x))
        if not ((np.diff(x[order]) == 0) & (low[order][1:] <= high[order][:-1])).any():
            return [self.ax.transData] * len(bars)
        step = min(self.small / 2, 0.07 * self.width / len(bars))
        shifts = step * (np.arange(len(bars)) - (len(bars) - 1) / 2)
        return [offset_copy(self.ax.transData, self._figure, shift, units="points") for shift in shifts]

    def finish(self, title: str, xlabel: str, ylabel: str) -> Axes:
        """Write the title and labels, and under the axes the notes and a legend, where they hide no data."""
        ax, label_size = self.ax, self.small + 1
        inner = self.width - 7 * self.small
        room = self.width - 16 if self.compact else inner
        note_size = self.small - 1
        notes = [*self.notes, f"Off the scale: {'; '.join(self.off_scale)}" * bool(self.off_scale)]
        lines = [line for note in notes if note for line in _wrapped(self.renamed(note), note_size, room, 2)]
        note_height = 1.25 * note_size * len(lines) + 2 * bool(lines)
        entries, columns, size, legend_width, rows = self._arranged(room, 0.4 * self.height - note_height)
        below = 7 + self._tick_height + rcParams["axes.labelpad"] + label_size + 4
        footer = note_height + _ROW_HEIGHT * size * rows

        title_size = 9 if self.compact else 12
        title = title if self._title is None else self._title
        title = "\n".join(_wrapped(title, title_size, inner - 16, 2))
        ax.set_title(title, fontsize=title_size, **literal(title))
        (xlabel,) = _wrapped(self.renamed(xlabel), label_size, inner, 1)
        ax.set_xlabel(xlabel, fontsize=label_size, **literal(xlabel))
        tall = max(self.height - below - footer - 20, 0.4 * self.height)
        ylabel = _vertical_label(self.renamed(ylabel), label_size, tall)
        ax.set_ylabel(ylabel, fontsize=label_size, **literal(ylabel))
        ax.spines[["top", "right"]].set_visible(False)
        ax.tick_params(labelsize=self.small, pad=2.5)
        ax.grid(color="#EDEDED", linewidth=0.6)
        ax.set_axisbelow(True)
        taken = self._make_room(below + footer)

        # What is wider than the axes ends at their right edge, and so takes the room under the y label.
        widest = max([legend_width, *(text_width(line, note_size) for line in lines)])
        side, shift = (0, 0.0) if widest <= self.width - taken else (1, -widest)
        if lines:
            where: dict[str, Any] = {"xycoords": "axes fraction", "textcoords": "offset points", "va": "top"}
            note = ax.annotate("", (side, 0), (shift, -below), fontsize=note_size, color=GREY, **where)
            note.set(**literal("\n".join(lines)))
        if entries:
            corner = offset_copy(ax.transAxes, self._figure, shift, -below - note_height, units="points")
            self._legend(entries, columns, size, (side, 0), corner)
        return ax

    def _arranged(self, width: float, height: float) -> tuple[LegendEntries, int, float, float, int]:
        """The legend's entries, columns, font size, width and lines, in the largest print that fits."""
        if not self.series and not self.guides:
            return [], 0, 0, 0, 0
        room = width - (_HANDLE + _HANDLE_PAD) * self.small
        total = len(self.series)
        series, guides = (
            [(mark, "\n".join(_wrapped(self.renamed(text), self.small, room, 2))) for mark, text in part]
            for part in (self.series[:_MAX_SERIES], self.guides)
        )
        for count in range(len(series), -1, -1):
            if count == total - 1 and count > 2:
                continue  # "and 1 more" would save nothing
            rest = [(Line2D([], [], linestyle="none"), f"and {total - count:,} more")] * (count < total)
            entries = [*series[:count], *rest, *guides]
            for size in (self.small, self.small - 1):
                columns, needed, rows = _columns([text for _, text in entries], size, width)
                if _ROW_HEIGHT * size * rows <= height:
                    return entries, columns, size, needed, rows
            if count <= 2:
                break
        return entries, columns, size, needed, rows

    def _legend(self, entries: LegendEntries, columns: int, size: float, anchor: Any, transform: Any) -> None:
        legend = self.ax.legend(
            [mark for mark, _ in entries],
            ["-"] * len(entries),  # set below, since matplotlib drops a label that starts with an underscore
            loc="upper left",
            bbox_to_anchor=anchor,
            bbox_transform=transform,
            ncols=columns,
            frameon=False,
            fontsize=size,
            borderpad=0,
            borderaxespad=0,
            handlelength=_HANDLE,
            handletextpad=_HANDLE_PAD,
            columnspacing=_COLUMN_PAD,
            labelspacing=0.25,
        )
        for mark in legend.legend_handles:
            if isinstance(mark, Line2D):
                mark.set_markersize(min(mark.get_markersize(), 0.8 * size))
        for shown, (_, text) in zip(legend.get_texts(), entries, strict=True):
            shown.set(**literal(text))

    def _make_room(self, below: float) -> float:
        """Fit a subplot and its text into its part of a figure that has no layout engine to do so.

        Returns the width in points that the text beside the axes takes.
        """
        ax, figure, spec = self.ax, self._figure, self.ax.get_subplotspec()
        point = figure.dpi / 72
        labels = ax.yaxis.get_tightbbox()
        left = (ax.bbox.x0 - labels.x0) / point + 4 if labels else 4
        box = ax.get_position(original=True)
        if figure.figure.get_layout_engine() or spec is None or spec.get_topmost_subplotspec() != spec:
            return left + 14
        if np.allclose(box.bounds, spec.get_position(figure).bounds):
            rows, columns = spec.rowspan, spec.colspan
            bottoms, tops, lefts, rights = spec.get_gridspec().get_grid_positions(figure)
            xs, ys = [0, *(rights[:-1] + lefts[1:]) / 2, 1], [1, *(bottoms[:-1] + tops[1:]) / 2, 0]
            across, up = point / figure.bbox.size
            # A title of the default size may take the place of ours.
            above = 9 + 1.15 * max(12, self.small * 1.35 * len(ax.get_title().splitlines()))
            x0, x1 = xs[columns.start] + left * across, xs[columns.stop] - 12 * across
            y0, y1 = ys[rows.stop] + (below + 4) * up, ys[rows.start] - above * up
            if x0 < x1 and y0 < y1:
                ax.set_position(Bbox.from_extents(x0, y0, x1, y1))
                ax.set_in_layout(True)
        return left + 12


def _columns(texts: list[str], size: float, width: float) -> tuple[int, float, int]:
    """The fewest columns that give the fewest rows within ``width``, with their width and height in lines."""
    widths = np.array([max(text_width(line, size) for line in text.split("\n")) for text in texts])
    heights = np.array([text.count("\n") + 1 for text in texts])
    options = []
    for count in range(1, min(len(texts), 6) + 1):
        columns = np.array_split(np.arange(len(texts)), count)
        padding = count * (_HANDLE + _HANDLE_PAD) + (count - 1) * _COLUMN_PAD
        needed = sum(widths[column].max() for column in columns) + padding * size
        if count == 1 or needed <= width:
            options.append((count, float(needed), int(max(heights[column].sum() for column in columns))))
    return min(options, key=lambda option: option[2])
