"""The predictor that a table's certificate covers."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import pandas as pd
from numpy.typing import NDArray

from stabgen.assessment.recipes import Recipe
from stabgen.data.columns import Features
from stabgen.data.preprocessing import Encoder
from stabgen.data.tables import Table, as_table
from stabgen.data.tables.table import Convention
from stabgen.data.targets import Target


@dataclass(frozen=True, eq=False)
class TableModel:
    """The pilot's preprocessing, then the fitted ``estimator``, then back to the user's labels or units."""

    estimator: Any
    recipe: Recipe
    encoder: Encoder
    target: Target
    cell_options: Mapping[str, Any]
    conventions: Mapping[str, Convention]

    @property
    def features(self) -> list[str]:
        """The columns that `predict` needs. It ignores all others."""
        return list(self.encoder.parts)

    def predict(self, rows: Any, **overrides: Any) -> NDArray[Any]:
        """Predict raw rows: a DataFrame, a list of mappings, one row, or a file with reader ``overrides``."""
        if isinstance(rows, pd.Series) or _is_one_row(rows):
            rows = [dict(rows)]
        options = overrides if isinstance(rows, Table) else {**self.cell_options, **overrides}
        cleaned = Features.read(
            as_table(rows, **options).following(self.conventions), self.encoder.is_numeric
        )
        return self.target.decode(self.estimator.predict(self.recipe.rows(self.encoder, cleaned)))

    def __repr__(self) -> str:
        return f"TableModel({self.estimator!r} for {self.target})"


def _is_one_row(rows: Any) -> bool:
    return isinstance(rows, Mapping) and not any(map(pd.api.types.is_list_like, rows.values()))
