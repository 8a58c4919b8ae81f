"""Distributions whose true risks are known exactly."""

import hashlib
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from stabgen.core.population import Finite, Samples, checked_features, power_of_two_below
from stabgen.data.sampling import draw_uniform, uniform_block_size
from stabgen.fingerprint import fingerprint
from stabgen.rows import as_rows, copied, is_frame, shape_of
from stabgen.validation import POSITIVE, PROBABILITY, ArgumentError, Floats

MAX_CONTINUOUS_ROWS = 10**7


class FinitePopulation(Finite):
    """The uniform distribution on the rows of (X, y), exactly as given.

    Datasets are drawn with replacement, so they are i.i.d. and a true risk is the mean over these rows.

    Parameters
    ----------
    X : array-like of shape (rows, features)
        Finite numbers, or a data frame or sparse matrix, which your own estimator gets as it is.
        Linear learners need rows of norm at most their ``feature_bound``.
    y : array-like of shape (rows,)
        Numbers for a regressor, or class labels of any type. Of two labels, the larger is positive.
    name : str
        What results call this population.

    Raises
    ------
    ValueError
        If X is none of these, or y lacks a number or label for a row.

    Examples
    --------
    >>> FinitePopulation([[0.6, 0.8], [-1.0, 0.0]], ["yes", "no"])
    FinitePopulation('finite', 2 rows, 2 features)
    """

    def __init__(self, X: "ArrayLike", y: "ArrayLike", *, name: str = "finite") -> None:
        is_free = is_frame(X) or hasattr(X, "tocsr")  # what these may hold is for the learner to judge
        keeps_type = is_free or getattr(X, "dtype", None) == np.float32
        rows = copied(as_rows(X)) if keeps_type else checked_features(X)
        super().__init__(rows, _checked_targets(y, shape_of(rows)[0]), name=name)
        self._given = Finite(rows, self.y, name=name) if keeps_type else None
        try:
            self.X = self.features = checked_features(rows) if keeps_type else rows
        except ValueError:
            if not is_free:
                raise
        self.labels, self.y = self.labels, self.y if self.targets is None else self.targets

    def __repr__(self) -> str:
        rows, features = (*shape_of(self.X), 1)[:2]
        return f"FinitePopulation({self.name!r}, {rows:,} rows, {features:,} features)"

    def for_estimator(self, estimator: Any) -> Finite:
        return self._given or self

    @cached_property
    def data_hash(self) -> str:
        """A SHA-256 of the rows and their probabilities."""
        digest = hashlib.sha256()
        for array in (self.X, self.probabilities, self.targets, self.labels):
            if isinstance(array, np.ndarray):
                digest.update(f"{array.dtype}{array.shape}".encode())
                digest.update(np.ascontiguousarray(array).view(np.uint8).data)
            elif array is not None:
                digest.update(fingerprint(array).encode())
        return digest.hexdigest()

    @property
    def given_hash(self) -> str | None:
        """Of what `for_estimator` shows and `data_hash` does not, if there is anything."""
        if self._given is None:
            return None
        X = self._given.X
        return fingerprint(X.iloc[:0] if hasattr(X, "iloc") else X[:0])  # its names and types

    def forget(self) -> None:
        """Drop the hash, since the rows may have been edited in place."""
        vars(self).pop("data_hash", None)

    def block_size(self, n: int) -> int:
        """How many datasets of size ``n`` are drawn at once."""
        return uniform_block_size(len(self.y), n)

    def draw(self, rng: np.random.Generator, datasets: int, n: int) -> Samples:
        """Draw ``datasets`` i.i.d. samples of size ``n``."""
        return draw_uniform(rng, len(self.y), datasets, n)


def _checked_targets(y: ArrayLike, rows: int) -> NDArray[Any]:
    values = np.array(y)
    if values.shape != (rows,) or not rows:
        raise ValueError(f"y must have one value for each of X's {rows:,} rows; got shape {values.shape}.")
    if values.dtype.kind == "O":
        is_text = [isinstance(value, str) for value in values]
        try:
            values = values.astype(str if all(is_text) else np.float64)
        except (TypeError, ValueError):
            raise ValueError("y must be all numbers or all text, with no missing value.") from None
    if values.dtype.kind not in "biufUS":
        raise ValueError(f"y must hold real numbers or text; got the type {values.dtype}.")
    if values.dtype.kind == "f" and not np.isfinite(values).all():
        row = np.flatnonzero(~np.isfinite(values))[0]
        raise ValueError(f"y must be finite; row {row} is {values[row]}.")
    return values


class Bernoulli(FinitePopulation):
    """The value 1 with probability ``p``, else 0. The value is both the one feature and the target."""

    def __init__(self, *, p: float = 0.5) -> None:
        super().__init__([[0.0], [1.0]], [0, 1], name="bernoulli")
        self.p = PROBABILITY.number("p", p)
        self.probabilities = np.array([1 - self.p, self.p])

    def block_size(self, n: int) -> int:
        return 8192

    def draw(self, rng: np.random.Generator, datasets: int, n: int) -> Samples:
        ones = rng.binomial(n, self.p, size=datasets).astype(np.float64)
        return Samples(n, 2, tallies=np.column_stack([n - ones, ones]))


@dataclass(frozen=True, kw_only=True)
class Beta:
    """The Beta(a, b) law on [0, 1]."""

    name: ClassVar[str] = "beta"
    a: float = 2.0
    b: float = 2.0

    def __post_init__(self) -> None:
        POSITIVE.number("a", self.a)
        POSITIVE.number("b", self.b)

    @property
    def data_hash(self) -> str:
        return hashlib.sha256(f"beta {float(self.a)!r} {float(self.b)!r}".encode()).hexdigest()

    @property
    def mean(self) -> float:
        return self.a / (self.a + self.b)

    def block_size(self, n: int) -> int:
        if n > MAX_CONTINUOUS_ROWS:
            allowed = f"at most {MAX_CONTINUOUS_ROWS:,} on the population beta, which draws every value"
            raise ArgumentError("n", n, allowed, "A finite population such as bernoulli has no such limit.")
        return power_of_two_below(min(4096, 2**18 / n))

    def draw(self, rng: np.random.Generator, datasets: int, n: int) -> Floats:
        return rng.beta(self.a, self.b, size=(datasets, n))

    def mean_squared_distance(self, points: Floats) -> Floats:
        return self.mean * (1 - self.mean) / (self.a + self.b + 1) + (points - self.mean) ** 2

    def quantiles(self, levels: Floats) -> Floats:
        from scipy.special import betaincinv

        return np.asarray(betaincinv(self.a, self.b, levels))

    def mean_absolute_distance(self, points: Floats) -> Floats:
        from scipy.special import betainc

        shortfall = points * betainc(self.a, self.b, points) - self.mean * betainc(self.a + 1, self.b, points)
        return np.asarray(2 * shortfall + self.mean - points)
