"""A table of cells seen as curves: which columns are outcomes, and which cells lie on one line."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from stabgen.core.info import AT_N
from stabgen.report import grid
from stabgen.report.names import WITH_CHANGE
from stabgen.report.rounding import LARGEST
from stabgen.simulation.summary import RISKS, SUFFIXES, WITHOUT_INTERVAL
from stabgen.text import joined
from stabgen.validation import ArgumentError, one_of

# Columns that follow from a setting, whose cells may share a colour along it but not a line.
IMPLIED = {
    "label": ("learner", "gamma_source", "change", "m", "loss_bound"),
    "learner": ("label", "gamma_source", "change", "m", "loss_bound"),
    "population": ("test_size",),
    "loss": ("loss_bound",),
    "delta": ("m",),
}
# Named in a line's name only where nothing else tells two lines apart.
MINOR = ("learner", "study", "gamma_source", "change", "m", "trials", "test_size", "loss_bound")
_FACTS = ("loss_variance", "gamma", "beta", "note", "covers_removal", "interval_method")
_OUTCOMES = (*RISKS, *WITH_CHANGE, *WITHOUT_INTERVAL, *_FACTS)


class Curves:
    """The cells that have a finite value of some quantity in ``y``, as lines along ``x``.

    Attributes
    ----------
    cells, estimates, texts : DataFrame
        Those cells, indexed by their position in the table; their quantities; and their settings as text.
    quantities : list of str
    outcomes : set of str
        The columns that are no settings.
    lines : list
        Each line's name and cells, which agree in every setting but ``x``.
    """

    def __init__(self, cells: pd.DataFrame, x: str, y: str | Sequence[str]) -> None:
        if not isinstance(cells, pd.DataFrame):
            raise ValueError(f"cells must be a DataFrame, such as run.cells; got {type(cells).__name__}.")
        if cells.empty:
            raise ValueError("cells must have at least one row; got none. Check the filter that made it.")
        cells = cells.rename(columns=str).reset_index(drop=True)
        self.x = one_of("x", x, [key for key in cells.columns if not key.endswith(SUFFIXES) or key == x])
        names = [y] if isinstance(y, str) or not np.iterable(y) else list(y)
        if not names:
            raise ArgumentError("y", y, "the name of a quantity, or a list of them")
        choices = [
            key
            for key, column in cells.items()
            if (pd.api.types.is_numeric_dtype(column) or column.isna().all())
            if key in names or not str(key).endswith(SUFFIXES)
        ]
        self.quantities = list(dict.fromkeys(one_of("y", name, map(str, choices)) for name in names))
        if "learner" in cells:
            cells["label"] = grid.learner_names(cells)
        # A swept key has a dotted name, and may end in "_low" too.
        stems = {key.rpartition("_")[0] for key in cells.columns if key.endswith(SUFFIXES) and "." not in key}
        stems |= set(self.quantities) - {x}
        self.outcomes = {*_OUTCOMES, *(stem + end for stem in stems for end in ("", *SUFFIXES))}

        estimates = cells[self.quantities].astype(float)
        estimates, has_x = estimates.where(estimates.abs() <= LARGEST), cells[x].notna()
        # A cell without a setting does not depend on it, but one without a measurement has no place.
        shown = estimates.notna().any(axis=1) & (has_x | (x not in self.outcomes))
        if not (shown & has_x).any():
            raise ValueError(f"No cell has both {x} and a finite {joined(self.quantities)}.")
        self.cells, self.estimates = cells[shown], estimates[shown]
        self.texts = grid.as_texts(self.cells, [k for k in cells.columns if k == x or k not in self.outcomes])
        self.lines = self._lines()

    def ends(self, suffix: str) -> pd.DataFrame:
        """Like ``estimates``, from the columns with that suffix. It is NaN where the table has none."""
        found = self.cells.reindex(columns=[name + suffix for name in self.quantities])
        return found.astype(float).set_axis(self.quantities, axis=1)

    def _lines(self) -> list[tuple[str, "pd.Index[Any]"]]:
        x, texts = self.x, self.texts
        # n and the settings that follow it are one axis.
        along_n = ["n", *(key for key in texts.columns if key.endswith(AT_N))]
        same = along_n if x in along_n else along_n[1:]
        keys = [key for key in texts.columns if key not in (x, *same, *IMPLIED.get(x, ()))]
        texts = texts[keys].assign(variant=grid.variants(texts[[x, *keys]]).astype(str))
        announced = ["population", "loss", *["gamma_source"] * ("gamma" in (x, *self.quantities))]
        announced += ["change"] * bool(set(self.quantities) & set(WITH_CHANGE))
        named = ["label"] * ("label" in keys)
        named += [key for key in announced if key in keys and texts[key].nunique() > 1]
        optional = [*(key for key in keys if key not in MINOR), *(key for key in MINOR if key in keys)]
        names = grid.described(texts[grid.telling_apart(texts, named, [*optional, "variant"])])
        lines = names.groupby([texts[key] for key in texts.columns], sort=False)
        return [(line.iloc[0] or "measured", line.index) for _, line in lines]


def without_rounding(values: Any) -> Any:
    """``values``, with 0 for those that are tiny and lie eight decades below all the rest.

    >>> without_rounding(np.array([0.1, -1e-17, 1e-32])), without_rounding(np.array([1e-9, 1e-15]))
    (array([0.1, 0. , 0. ]), array([1.e-09, 1.e-15]))
    """
    sizes = np.unique(np.abs(values[np.isfinite(values)]))
    beneath = sizes[:-1][(sizes[:-1] < 1e-12) & (sizes[1:] > 1e8 * sizes[:-1])]
    return np.where(np.abs(values) <= beneath.max(initial=0), 0.0, values)
