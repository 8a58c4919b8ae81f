"""Splitting a pilot off a table, and fitting on it all that the main rows must not influence."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from stabgen.data.columns import Features, Ranges, checked_ranges, feature_names
from stabgen.data.preprocessing import Encoder, check_encoded_size, share_inside
from stabgen.data.tables import Table
from stabgen.data.targets import Target, rows_with_target, target_of
from stabgen.errors import option
from stabgen.text import listed, shown
from stabgen.validation import SEED, Integers, Range

MIN_ROWS = 30
MIN_PILOT_ROWS = 10
PILOT_SHARE = Range("a share above 0 and at most 0.5", 0, 0.5, includes_high=True)


@dataclass(frozen=True)
class Split:
    """A table's usable rows, cleaned and divided.

    ``order`` is the seeded shuffle whose first ``pilot_size`` rows are the pilot. ``encoder``
    was fitted on those rows alone. ``features``, ``y`` and ``subjects`` hold every row, in
    table order. Subjects are numbered as the shuffle meets them. Without a ``group``, each row is one.
    """

    table: Table
    order: Integers
    pilot_size: int
    target: Target
    encoder: Encoder
    features: Features
    y: NDArray[Any]
    ranges: Ranges
    keep: tuple[str, ...]
    subjects: Integers
    group: str | None

    @property
    def unit(self) -> str:
        return "rows" if self.group is None else "subjects"

    @property
    def pilot(self) -> Integers:
        return np.sort(self.order[: self.pilot_size])

    @property
    def main(self) -> Integers:
        return np.sort(self.one_each(self.order[self.pilot_size :]))

    def one_each(self, rows: Integers) -> Integers:
        """Each subject's first row among these shuffled ones. Such rows are independent."""
        return rows[np.unique(self.subjects[rows], return_index=True)[1]]

    def refitted(self, rows: Integers) -> Encoder:
        """An encoder like the pilot's, fitted on other rows."""
        inside = share_inside(self.target.kind)
        return Encoder.fit(self.features.take(rows), ranges=self.ranges, inside=inside, keep=self.keep)


def split_table(
    table: Table,
    target: object,
    *,
    positive: Any = None,
    task: str | None = None,
    features: Sequence[str] | None = None,
    drop: Sequence[str] | None = None,
    ranges: Mapping[str, Any] | None = None,
    pilot_share: float = 0.1,
    seed: int = 0,
    encodes: bool = True,
    group: object = None,
) -> Split:
    """Draw the pilot by position, unstratified, and fit the preprocessing on it.

    Column types and the label set come from the whole table. So does the scale of a target with no range,
    which the caller must replace. There is no pilot if ``ranges`` leave nothing to fit.
    Unless it ``encodes``, no feature is read, since the model brings its own preprocessing.
    """
    pilot_share, seed = PILOT_SHARE.number("pilot_share", pilot_share), SEED.integer("seed", seed)
    name = table.find(target, "target")
    names, public = feature_names(table, name, features, drop), checked_ranges(table, ranges)
    names = names if encodes else []
    table = rows_with_target(table, name)
    group = None if group is None else table.find(group, "group")
    order, subjects = _shuffled(table, group, seed)
    size = int(np.sum(subjects < max(MIN_PILOT_ROWS, round(pilot_share * (subjects.max() + 1)))))
    fitted = target_of(table, name, public.get(name), task=task, positive=positive)
    is_numeric = {column: column in public or table.is_numeric(column) for column in names}
    if public or not encodes:
        scaled = {**is_numeric, name: fitted.kind == "numeric"}
        lacking = [column for column in scaled if scaled[column] and column not in public]
        size = size if lacking else 0
        if lacking and public:
            table.notices.append(f"A pilot is still needed, since no public range covers {listed(lacking)}.")
    cleaned, keep = Features.read(table, is_numeric), () if features is None else tuple(names)
    inside = share_inside(fitted.kind)
    encoder = Encoder.fit(
        cleaned.take(np.sort(order[:size])),
        ranges=public,
        inside=inside,
        keep=keep,
        note=table.note,
        rows_to_encode=len(table),
    )
    # An encoder that is refitted on more rows can meet more categories than the pilot's did.
    check_encoded_size(cleaned, public, keep)
    if encodes and not encoder.parts:
        raise ValueError(
            f"No feature is left: in the {size:,} pilot rows, each of {listed(names)} is constant or looks "
            f"like an identifier. Name the ones to use with {option('features')}, "
            f"or raise {option('pilot_share')}."
        )
    return Split(
        table, order, size, fitted, encoder, cleaned, fitted.encode(table), public, keep, subjects, group
    )


def _shuffled(table: Table, group: str | None, seed: int) -> tuple[Integers, Integers]:
    """The rows in random order with each subject's together, and the place of each row's subject."""
    codes = np.arange(len(table)) if group is None else _subjects(table, group)
    if (count := len(np.unique(codes))) < MIN_ROWS:
        unit = "rows" if group is None else f"subjects in {shown(group)}"
        raise ValueError(
            f"{table.source} has too few {unit}: {count} usable, and at least {MIN_ROWS} are needed. "
            "Useful guarantees take thousands."
        )
    rng = np.random.default_rng(seed)
    subjects = np.argsort(rng.permutation(count))[codes]
    return np.lexsort((rng.random(len(codes)), subjects)), subjects


def _subjects(table: Table, group: str) -> Integers:
    """A number for each row's subject. AB1 and ab1 are one, since a split subject voids the bound."""
    labels = table.quiet().labels(group)
    if (labels.codes < 0).any():
        raise ValueError(
            f"{table.place(int(labels.codes.argmin()), group)}: the subject is missing, so this row cannot "
            f"be kept with its subject's others. Fill it in, remove such rows, or check {option('missing')}."
        )
    keys = labels.keys if table.options.keep_case else [key.casefold() for key in labels.keys]
    return np.asarray(pd.factorize(np.array(keys, object))[0][labels.codes])
