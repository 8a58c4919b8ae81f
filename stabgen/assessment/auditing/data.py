"""A user's rows, checked and indexed, but otherwise left as their estimator expects them."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse

from stabgen.learners.scoring import take_rows


class Data(NamedTuple):
    """``X`` is a DataFrame, a sparse matrix or an array."""

    X: Any
    y: NDArray[Any]

    @classmethod
    def checked(cls, X: Any, y: Any, names: tuple[str, str] = ("X", "y")) -> "Data":
        """What X may hold is for the estimator to judge."""
        rows = X if hasattr(X, "iloc") else X.tocsr() if sparse.issparse(X) else np.asarray(X)
        targets = np.asarray(y)
        targets = targets[:, 0] if targets.ndim == 2 and targets.shape[1] == 1 else targets
        if not rows.shape or not rows.shape[0]:
            raise ValueError(f"{names[0]} is empty. It needs a row for each target.")
        if targets.shape != rows.shape[:1]:
            raise ValueError(
                f"{names[1]} must have one value for each of the {rows.shape[0]:,} rows of {names[0]}; "
                f"got shape {targets.shape}."
            )
        unusable = ~np.isfinite(targets) if targets.dtype.kind == "f" else pd.isna(targets)
        if unusable.any():
            row = int(unusable.argmax())
            raise ValueError(f"{names[1]} must hold no NaN or infinity; row {row} is {targets[row]}.")
        return cls(rows, targets)

    def take(self, rows: Any) -> "Data":
        return Data(take_rows(self.X, rows), self.y[rows])

    def followed_by(self, other: "Data") -> "Data":
        if self.X.shape[1:] != other.X.shape[1:]:
            raise ValueError(
                f"The probes must have the columns of X, whose shape is {self.X.shape}; got {other.X.shape}."
            )
        if isinstance(self.X, pd.DataFrame):
            more = other.X if hasattr(other.X, "iloc") else pd.DataFrame(other.X, columns=self.X.columns)
            if set(more.columns) != set(self.X.columns):
                raise ValueError(f"The probes must have the columns of X; got {list(more.columns)!r:.200}.")
            X: Any = pd.concat([self.X, more], ignore_index=True)
        elif sparse.issparse(self.X):
            X = sparse.vstack([self.X, other.X], format="csr")
        else:
            X = np.concatenate([self.X, other.X])
        return Data(X, np.concatenate([self.y, other.y]))
