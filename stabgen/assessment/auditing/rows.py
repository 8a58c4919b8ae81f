"""A user's rows as their estimator expects them, and which are audited, probes or substitutes."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from stabgen.rows import as_rows, shape_of, stacked, take
from stabgen.validation import COUNT, ArgumentError, Integers, whole_numbers

MAX_DEFAULT_PROBES = 2000


class Data(NamedTuple):
    """``X`` is a data frame, a sparse matrix, an array or a list, and may be the user's own object."""

    X: Any
    y: NDArray[Any]

    @classmethod
    def checked(cls, X: Any, y: Any, names: tuple[str, str] = ("X", "y")) -> "Data":
        """What X may hold is for the estimator to judge."""
        rows, targets = as_rows(X), np.asarray(y)
        shape = shape_of(rows)
        targets = targets[:, 0] if targets.ndim == 2 and targets.shape[1] == 1 else targets
        if not shape or not shape[0]:
            raise ValueError(f"{names[0]} is empty. It needs a row for each target.")
        if targets.shape != shape[:1]:
            raise ValueError(
                f"{names[1]} must have one value for each of the {shape[0]:,} rows of {names[0]}; "
                f"got shape {targets.shape}."
            )
        unusable = ~np.isfinite(targets) if targets.dtype.kind == "f" else pd.isna(targets)
        if unusable.any():
            row = int(unusable.argmax())
            raise ValueError(f"{names[1]} must hold no NaN or infinity; row {row} is {targets[row]}.")
        return cls(rows, targets)

    def take(self, rows: Integers | None = None, columns: Integers | None = None) -> "Data":
        """A copy of these rows, and of these columns of a precomputed kernel. None takes all."""
        return Data(take(self.X, rows, columns), take(self.y, rows))

    def followed_by(self, other: "Data") -> "Data":
        try:
            X = stacked(self.X, other.X)
        except (TypeError, ValueError) as error:
            raise ValueError(f"The probes must have the columns of X: {error}.") from error
        return Data(X, np.concatenate([self.y, other.y]))


def chosen_rows(rows: Any, n: int, rng: np.random.Generator) -> Integers:
    if rows is None:
        return np.arange(n)
    if np.ndim(rows) == 0:
        return np.sort(rng.permutation(n)[: COUNT.integer("rows", rows)])
    if not np.size(rows):
        raise ArgumentError("rows", rows, "a count, or the positions of one or more rows")
    return np.unique(whole_numbers(0, n - 1).array("rows", rows)).astype(np.int64)


def without_last_of_a_class(y: NDArray[Any], rows: Integers) -> tuple[Integers, list[str]]:
    """Classifiers refuse a single class, so a row whose removal would leave one cannot be audited."""
    classes, codes, counts = np.unique(y, return_inverse=True, return_counts=True)
    if len(classes) == 1:
        raise ValueError(f"y must hold at least two classes; got one class, {classes.tolist()[0]!r}.")
    is_last = (counts[codes[rows]] == 1) & (len(classes) == 2)
    if is_last.all():
        raise ValueError(
            "Without any one of the rows to audit, a single class is left. More rows are needed."
        )
    return rows[~is_last], [
        f"Row {row} was not audited: it is the only one of its class." for row in rows[is_last]
    ]


def with_probes(training: Data, probes: Any, rng: np.random.Generator) -> tuple[Data, Integers]:
    """All rows in one pool, and the positions of the probes in it."""
    n = len(training.y)
    if probes is None:
        return training, np.sort(rng.permutation(n)[:MAX_DEFAULT_PROBES])
    if not isinstance(probes, tuple | list) or len(probes) != 2:
        raise ArgumentError("probes", probes, "a pair (X_probe, y_probe)")
    pool = training.followed_by(Data.checked(probes[0], probes[1], names=("X_probe", "y_probe")))
    return pool, np.arange(n, len(pool.y))


def replacements(probes: Integers, n: int, rng: np.random.Generator) -> Integers:
    """A random probe for each training row, and never the row itself."""
    drawn = rng.integers(len(probes), size=n)
    drawn += probes[drawn] == np.arange(n)
    return probes[drawn % len(probes)]
