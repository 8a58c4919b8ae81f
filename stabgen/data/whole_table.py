"""Preprocessing fitted on every row of a table. It suits a population or an audit, never a certificate."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from stabgen.data.columns import Features, feature_names
from stabgen.data.inputs import EncodedColumns, Inputs, RawColumns, takes_raw_columns
from stabgen.data.preprocessing import Encoder, share_inside
from stabgen.data.tables import Table
from stabgen.data.targets import NumericTarget, Target, rows_with_target, target_of
from stabgen.validation import Floats


@dataclass(frozen=True, eq=False)
class WholeTable:
    """The rows that have a target: as read in ``table``, and as ``X`` in the unit ball with their ``y``."""

    table: Table
    features: list[str]
    target: Target
    encoder: Encoder
    X: Floats
    y: NDArray[Any]

    @classmethod
    def of(
        cls,
        table: Table,
        target: object,
        *,
        positive: Any = None,
        task: str | None = None,
        features: Sequence[str] | None = None,
        drop: Sequence[str] | None = None,
    ) -> "WholeTable":
        name = table.find(target, "target")
        names = feature_names(table, name, features, drop)
        table = rows_with_target(table, name)
        coding = target_of(table, name, None, task=task, positive=positive)
        cleaned = Features.read(table, {column: table.is_numeric(column) for column in names})
        keep = () if features is None else names
        encoder = Encoder.fit(
            cleaned, ranges={}, inside=share_inside(coding.kind), keep=keep, note=table.note
        )
        if not encoder.parts:
            raise ValueError(
                f"Each feature of {table.source} is constant or an identifier. Name some under features."
            )
        return cls(table, names, coding, encoder, encoder.in_ball(cleaned), coding.encode(table))

    def rows_for(self, estimator: Any, other: Table | None = None) -> tuple[Any, NDArray[Any]]:
        """These rows, or those of an ``other`` table that have a target, as the estimator gets them.

        A user's gets the table's own columns and units. Ours, and None, get the scale that proofs need.
        """
        is_ours = estimator is None or type(estimator).__module__.startswith("stabgen.")
        inputs: Inputs = EncodedColumns(self.encoder, "unit_ball" if is_ours else "named")
        if not is_ours and takes_raw_columns(estimator):
            inputs = RawColumns.of(self.table, self.features, None, np.arange(len(self.y)))
        table, target = self.table, self.target
        if other is not None:
            target = replace(target, name=other.find(target.name, "target"))
            table = rows_with_target(other, target.name).following(inputs.conventions(self.table))
        if isinstance(inputs, RawColumns):
            X = inputs.rows(table)
        else:
            X = inputs.encoded(Features.read(table, self.encoder.is_numeric))
        if isinstance(target, NumericTarget):
            return X, target.encode(table) if is_ours else table.numbers(target.name)
        labels = target.for_estimator(table)
        return X, target.encode(table) if estimator is None else labels[target.encode(table).clip(0)]
