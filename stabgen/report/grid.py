"""A table of checks seen as a grid of cells: which axes were swept, and what to call each cell."""

import re
from collections.abc import Callable, Iterable, Sequence
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from stabgen import bounds
from stabgen.report.checks import ANNOTATIONS, annotated, replace_one_only
from stabgen.report.names import LOSSES_DIFFER, axis_name, change_name, loss_name
from stabgen.simulation.outcome import CHECK_COLUMNS, CHECK_DETAILS
from stabgen.simulation.summary import STUDENT
from stabgen.text import joined, number

_SETTINGS = ("learner", "population", "n", "m", "epsilon", "delta", "trials", "selector", "gamma_source")
_BARE_NAMES = ("study", "label", "learner", "population", "selector")
# Columns that are no settings of their own.
_FACTS = {*CHECK_COLUMNS, *CHECK_DETAILS, "study", "cell", "test_size", "change", *ANNOTATIONS} - {"loss"}
# These change the pick or the precision, but not the law of a dataset's gap.
PICK_AXES = ("m", "epsilon", "selector", "trials")
_RULE = re.compile(r"\{((scale|power): -?\d+(\.\d+)?(e[-+]\d+)?(, (?!\})|(?=\}))){1,2}\}")
AXIS_LABELS = {
    "n": "dataset size n",
    "m": "datasets to pick from, m",
    "epsilon": "privacy of the pick, ε",
    "delta": "failure probability δ",
    "label": "learner",
}


def as_text(value: Any) -> str:
    """A setting as it is shown; a cell that lacks the setting has the empty text."""
    if isinstance(value, Real) and not isinstance(value, bool):
        return "" if np.isnan(float(value)) else number(float(value), 10)
    if rule := rule_of(value):
        scale, power = number(rule[0], 10), abs(rule[1])
        size = {0.5: "√n", 1: "n"}.get(power, f"n^{power:g}")
        return f"{scale}/{size}" if rule[1] < 0 else f"{scale} {size}".removeprefix("1 ") if power else scale
    return "" if value is None or value is pd.NA else str(value)


def as_texts(rows: pd.DataFrame, keys: Iterable[str]) -> pd.DataFrame:
    """These columns as they are shown."""
    keys = list(keys)
    texts = [list(map(as_text, rows[key].tolist())) for key in keys]
    values = np.array(texts, object).reshape(len(keys), len(rows)).T
    return pd.DataFrame(values, rows.index, keys, dtype=object)


def variants(texts: pd.DataFrame) -> "pd.Series[int]":
    """Counts up from 1 over rows that no column tells apart, as when a study lists one learner twice."""
    return texts.groupby(list(texts), sort=False).cumcount() + 1


def telling_apart(texts: pd.DataFrame, named: Iterable[str], optional: Iterable[str]) -> list[str]:
    """The columns ``named``, and in turn each ``optional`` one that tells more rows apart."""
    found, columns = list(named), texts.to_dict("list")

    def distinct(*keys: str) -> int:
        return len(set(zip(*(columns[key] for key in keys), strict=True))) or 1  # no keys give one group

    for key in optional:
        if distinct(*found, key) > distinct(*found):
            found.append(key)
    return found


def rule_of(value: Any) -> tuple[float, float] | None:
    """The scale and the power of a setting that follows n, from its text in a table of cells."""
    if not (isinstance(value, str) and _RULE.fullmatch(value)):
        return None
    given = dict(part.split(": ") for part in value[1:-1].split(", "))
    return float(given.get("scale", 1)), float(given.get("power", 0))


def ordered_values(column: "pd.Series[Any]") -> "pd.Series[float] | None":
    """A setting's values as numbers, or None if it has no order."""
    column, name = column.astype(object), str(column.name)
    if name in _BARE_NAMES or name.endswith("seed") or column.map(type).isin([bool, np.bool_]).any():
        return None
    values = pd.to_numeric(column.map(str), errors="coerce").astype(float)
    return values if values.notna().all() else None


def learner_names(rows: pd.DataFrame) -> "pd.Series[Any]":
    """Each row's label, or else its learner."""
    names = rows["learner"].astype(object)
    if "label" not in rows:
        return names
    labels = rows["label"].astype(object)
    return labels.where(labels.map(as_text) != "", names)


def loss_text(rows: pd.DataFrame, renamed: Callable[[str], str]) -> str:
    """What a figure says of the loss of ``rows``, such as "ramp loss"."""
    losses = [renamed(name) for name in dict.fromkeys(map(as_text, rows.get("loss", ())))]
    if len(losses) > 1:
        return f"{LOSSES_DIFFER}: {joined((name or 'unknown' for name in losses), limit=3)}"
    return loss_name(losses[0]) if any(losses) else ""


def loss_suffix(rows: pd.DataFrame, renamed: Callable[[str], str]) -> str:
    """The same in brackets, to follow an axis label."""
    return f" ({text})" if (text := loss_text(rows, renamed)) else ""


def measurement_note(note: Any) -> str:
    """A cell's note without what it says of bounds, for a table or a figure that has no verdicts."""
    return re.sub(r"\s*Not (judged|decided), since .*", "", as_text(note))


def is_outdated(rows: pd.DataFrame) -> bool:
    """Whether any of these cells or checks rest on an interval that today's verdicts would not accept."""
    return STUDENT in set(rows.get("interval_method", ()))


def cell_notes(cells: pd.DataFrame, *, with_change: bool = False) -> list[str]:
    """How the true risks of ``cells`` were found, and their stability, as far as the table says."""
    sizes = list(map(as_text, cells.get("test_size", ())))
    notes = [f"{'some ' * (not all(sizes))}true risks are estimated"] * any(sizes)
    change = change_name(list(map(as_text, cells.get("change", ()))))
    notes += ["an earlier release’s intervals (Student’s)"] * is_outdated(cells)
    return notes + [f"stability on {change}"] * bool(change and with_change)


class CellGrid:
    """The cells of a non-empty table of checks.

    Attributes
    ----------
    checks : DataFrame
        The table, annotated, with the column ``cell`` even if it came without.
    cells, texts : DataFrame
        A row for each cell, indexed by it: its values, and its settings as they are shown.
    axes : list of str
        The settings that were swept. An automatic epsilon or m follows the others, and is no axis.
    """

    def __init__(self, checks: pd.DataFrame) -> None:
        if not isinstance(checks, pd.DataFrame):
            raise ValueError(f"checks must be a DataFrame, such as cell.checks; got {type(checks).__name__}.")
        if checks.empty:
            raise ValueError("checks must have at least one row; got none. Check the filter that made it.")
        if missing := [column for column in (*CHECK_COLUMNS, *CHECK_DETAILS) if column not in checks]:
            raise ValueError(
                f"checks lacks {joined(missing)}. Pass every column, as stabgen.load(DIR).checks has them."
            )
        others = [column for column in checks if column not in _FACTS]
        settings = [*["study"] * ("study" in checks), *_SETTINGS[:2], *map(str, others), *_SETTINGS[2:]]
        checks = annotated(checks.reset_index(drop=True))
        if "cell" not in checks:
            checks = checks.assign(cell=_cell_numbers(checks.assign(learner=learner_names(checks)), settings))
        self.checks = checks
        self.cells = self.checks.drop_duplicates("cell").set_index("cell")
        self.texts = as_texts(self.cells.assign(learner=learner_names(self.cells)), settings)
        self._mark_automatic()
        self.axes = [setting for setting in settings if self.texts[setting].nunique() > 1]

    def _mark_automatic(self) -> None:
        n, gamma, m, delta = (self.cells[name].to_numpy(float) for name in ("n", "gamma", "m", "delta"))
        gamma = gamma / self.cells["loss_bound"].to_numpy(float)
        known, automatic = np.isfinite(gamma) & (gamma >= 0), np.full(len(n), np.nan)
        with np.errstate(over="ignore"):
            automatic[known] = bounds.paper_epsilon(n=n[known], gamma=gamma[known], m=m[known])
        is_automatic = np.isclose(self.cells["epsilon"].to_numpy(float), automatic, rtol=1e-9, atol=0)
        self.texts.loc[is_automatic, "epsilon"] = "auto"
        if len(set(m)) > 1 and (m == bounds.paper_m(delta=np.maximum(delta, 1e-300))).all():
            self.texts["m"] = "auto"

    def subset(self, cells: Iterable[Any]) -> "CellGrid":
        kept = self.checks["cell"].isin(list(cells))
        return self if kept.all() else CellGrid(self.checks[kept])

    def claim(self, name: str) -> pd.DataFrame:
        """The rows of one claim, indexed by cell."""
        return self.checks[self.checks["claim"] == name].set_index("cell")

    def distinct(self, statistic: str, ignoring: Sequence[str]) -> "CellGrid":
        """One cell of those that differ only in ``ignoring``: a violated one, or else the largest."""
        ignored = [axis for axis in self.axes if axis in ignoring]
        if not ignored:
            return self
        rows = self.checks[self.checks["statistic"] == statistic]
        violated = self.cells.index.isin(rows["cell"][rows["verdict"] == "violated"])
        merit = pd.DataFrame({"violated": violated, "datasets": self.cells["trials"] * self.cells["m"]})
        best_first = merit.sort_values(["violated", "datasets"], ascending=False, kind="stable").index
        keys = self.texts.drop(columns=ignored).assign(variant=variants(self.texts))
        return self.subset(keys.loc[best_first].drop_duplicates().index)

    def names(self, ignoring: Sequence[str] = ()) -> "pd.Series[str]":
        """A label that cells share exactly when they differ only in ``ignoring``."""
        labels = described(self.texts[[axis for axis in self.axes if axis not in ignoring]])
        if ((counts := variants(self.texts)) == 1).all():
            return labels
        return (labels + ", variant " + counts.astype(str)).str.removeprefix(", ")

    def series(self, along: str, ignoring: Sequence[str] = ()) -> dict[str, "pd.Index[Any]"]:
        """The cells of each line through the grid, in order ``along`` that axis."""
        names, values = self.names([along, *ignoring]), ordered_values(self.cells[along])
        ordered = names if values is None else names.loc[values.sort_values(kind="stable").index]
        groups = ordered.groupby(ordered, sort=False).groups
        return {name: groups[name] for name in names.unique()}

    def describe(self, cells: Iterable[Any], ignoring: Sequence[str] = ()) -> str:
        """What ``cells`` have in common, such as "ridge on diabetes, lam = 0.1, n = 100"."""
        texts = self.texts.loc[list(cells)]
        implied = [axis for axis in ("trials", "selector", "loss") if axis not in self.axes]
        shared = [axis for axis in map(str, texts) if texts[axis].nunique() == 1]
        shown = [axis for axis in shared if axis not in (*ignoring, *implied, "study")]
        return describe_settings({axis: texts[axis].iloc[0] for axis in shown})

    def notes(self, ignoring: Sequence[str] = ()) -> list[str]:
        """What a figure says in small print: the settings that the cells share, and any caveat on gamma."""
        shared = self.describe(self.cells.index, [*ignoring, "gamma_source", "loss", "loss_bound", "change"])
        claimed, stand_in = self.cells["gamma_source"] == "claimed", replace_one_only(self.cells)
        notes = ["γ is claimed, not proved" + ", in some cells" * (not claimed.all())] * bool(claimed.any())
        notes += [f"γ stands for β/2 for {joined(self.texts['learner'][stand_in])}"] * bool(stand_in.any())
        return [shared, "; ".join(notes + cell_notes(self.cells))]


def describe_settings(texts: dict[str, str]) -> str:
    """Settings in words, such as "ridge on diabetes, lam = 0.1"."""
    parts: list[str] = []
    for axis, text in texts.items():
        if axis == "gamma_source":
            parts += ["claimed γ"] * (text == "claimed")
        elif axis == "population" and parts and ("learner" in texts or "label" in texts):
            parts[-1] += f" on {text}"
        elif axis == "change" and text in ("remove", "replace"):
            parts.append(f"row {text}d")
        elif axis in _BARE_NAMES:
            parts.append(text)
        elif text:
            parts.append(f"{axis_name(axis)} = {text}")
    return ", ".join(parts)


def described(texts: pd.DataFrame) -> "pd.Series[str]":
    """The settings of each row in words."""
    names = [describe_settings(dict(zip(texts.columns, row, strict=True))) for row in texts.to_numpy()]
    return pd.Series(names, texts.index)


def _cell_numbers(checks: pd.DataFrame, settings: list[str]) -> "pd.Series[int]":
    keys = checks[[*settings, "gamma", "beta", "claim"]].astype(object).map(repr)
    keys["claim"] = variants(keys)
    return keys.groupby(list(keys), sort=False).ngroup()
