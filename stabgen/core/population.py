"""A population, its three kinds, and the batches of datasets that a finite one draws."""

from dataclasses import dataclass
from functools import cached_property
from numbers import Real
from typing import Any, Protocol, runtime_checkable

import numpy as np
from numpy.typing import NDArray

from stabgen.validation import Floats, Integers


def tally(indices: Integers, size: int) -> Floats:
    """How often each of ``size`` rows occurs in each line of ``indices``."""
    counts = np.zeros((len(indices), size))
    np.add.at(counts.reshape(-1), (indices + np.arange(len(indices))[:, None] * size).ravel(), 1.0)
    return counts


def comes_as_indices(size: int, n: int) -> bool:
    """Whether ``n`` draws from ``size`` rows are few enough to be listed, and not tallied."""
    return 4 * n <= size


@dataclass(frozen=True)
class Samples:
    """Datasets of ``n`` draws each from a population of ``size`` rows.

    Small datasets come as ``indices`` (datasets, n), large ones as ``tallies`` (datasets, size).
    A `Seeded` learner also gets ``seeds``, one for each dataset.
    """

    n: int
    size: int
    indices: Integers | None = None
    tallies: Floats | None = None
    seeds: Integers | None = None

    def __len__(self) -> int:
        return len(self.counts if self.indices is None else self.indices)

    def __getitem__(self, datasets: slice) -> "Samples":
        arrays: tuple[Any, ...] = (self.indices, self.tallies, self.seeds)
        return Samples(self.n, self.size, *(None if each is None else each[datasets] for each in arrays))

    @cached_property
    def counts(self) -> Floats:
        """How often each row of the population occurs in each dataset."""
        if self.indices is not None:
            return tally(self.indices, self.size)
        assert self.tallies is not None
        return self.tallies

    def rows(self, rng: np.random.Generator) -> Integers:
        """The datasets as sequences of rows. Tallies are shuffled, so that the sequence is i.i.d."""
        if self.indices is not None:
            return self.indices
        population = np.arange(self.size)
        ordered = np.stack([np.repeat(population, counts) for counts in self.counts.astype(np.int64)])
        return rng.permuted(ordered, axis=1, out=ordered)

    def mean(self, values: Floats) -> Floats:
        """Each dataset's mean of ``values``, given per population row: (size,) or (datasets, size)."""
        if self.indices is None:
            return np.asarray(np.vecdot(self.counts, values) / self.n)
        offsets = np.arange(len(self))[:, None] * self.size if values.ndim == 2 else 0
        return np.asarray(values.take(self.indices + offsets).sum(axis=1) / self.n)


@runtime_checkable
class Population(Protocol):
    """A distribution that datasets are drawn from.

    `FinitePopulation` and `SampledPopulation` suit any learner. Implement this protocol yourself only for a
    `Learner` of your own whose ``evaluator`` knows the true risks, and understands what ``draw`` returns.

    Attributes
    ----------
    name : str
        What results call it. It is part of the seed.
    data_hash : str
        Equal for two populations only if they are the same distribution.

    Examples
    --------
    >>> import stabgen
    >>> isinstance(stabgen.FinitePopulation([[0.0]], [1]), Population)
    True
    """

    @property
    def name(self) -> str: ...

    @property
    def data_hash(self) -> str:
        """Equal for two populations only if they are the same distribution."""

    def block_size(self, n: int) -> int:
        """Return how many datasets to draw at once.

        Parameters
        ----------
        n : int
            The number of rows in a dataset.

        Returns
        -------
        int
            A power of two.

        Raises
        ------
        ValueError
            If datasets of that size cannot be drawn.
        """

    def draw(self, rng: np.random.Generator, datasets: int, n: int) -> Any:
        """Draw independent datasets.

        Parameters
        ----------
        rng : numpy.random.Generator
            The only source of randomness.
        datasets : int
            The number of datasets.
        n : int
            The number of rows in a dataset.

        Returns
        -------
        object
            A batch that can be sliced by dataset, and that the learner's ``evaluator`` understands.
        """


def checked_features(X: Any) -> Floats:
    try:
        if np.iscomplexobj(X):
            raise TypeError("it is complex")
        features = np.array(X, dtype=np.float64, order="C")
    except (TypeError, ValueError) as error:
        raise ValueError(f"X must be a dense table of real numbers ({error}).") from None
    if features.ndim != 2 or 0 in features.shape:
        raise ValueError(f"X must have the shape (rows, features), with neither 0; got {features.shape}.")
    if not np.isfinite(features).all():
        row, column = np.argwhere(~np.isfinite(features))[0]
        raise ValueError(f"X must be finite; row {row}, column {column} is {features[row, column]}.")
    return features


class Finite:
    """Rows ``X`` and ``y`` as they were given, and as the numbers and classes that built-in learners need.

    ``classes`` is set where these rows are a sample, which may lack one.
    """

    def __init__(self, X: Any, y: NDArray[Any], *, name: str, classes: NDArray[Any] | None = None) -> None:
        self.X, self.y, self.name, self.classes = X, y, name, classes
        self.probabilities = np.full(len(y), 1 / len(y))

    @cached_property
    def features(self) -> Floats:
        """X as finite numbers, or an error."""
        return checked_features(self.X)

    @cached_property
    def targets(self) -> Floats | None:
        """What a regressor learns; None where the rows carry no number."""
        is_number = self.y.dtype.kind in "biuf" or (
            self.y.dtype == object and all(isinstance(value, Real) for value in self.y)
        )
        return self.y.astype(np.float64) if is_number else None

    @cached_property
    def labels(self) -> NDArray[Any] | None:
        """What a classifier learns; None where the rows carry no class."""
        return self.y if self.targets is None or (self.targets == np.round(self.targets)).all() else None

    def for_estimator(self, estimator: Any) -> "Finite":
        """These rows as the user's own estimator gets them."""
        return self


@runtime_checkable
class Sampled(Population, Protocol):
    """Rows from a function. It draws a seed for each dataset, and true risks are estimated."""

    test_size: int

    @property
    def preview(self) -> tuple[Any, NDArray[Any]]:
        """Rows that are independent of every dataset."""

    def rows(self, seed: int, stream: int, n: int) -> tuple[Any, NDArray[Any]]: ...

    def table(self, X: Any, y: NDArray[Any]) -> Finite:
        """Drawn rows, with the classes of the whole population."""


@runtime_checkable
class UnitInterval(Population, Protocol):
    """A law on [0, 1] with closed-form moments. It draws an array of values (datasets, n)."""

    def mean_squared_distance(self, points: Floats) -> Floats: ...

    def mean_absolute_distance(self, points: Floats) -> Floats: ...

    def quantiles(self, levels: Floats) -> Floats: ...


def power_of_two_below(value: float) -> int:
    """The largest power of two that is at most ``value``, and at least 1."""
    return 1 << max(int(value).bit_length() - 1, 0)


def project(features: Floats, radius: float) -> Floats:
    """Shrink each row that is longer than ``radius`` onto that sphere."""
    # Dividing by the largest entry first keeps the norm of huge rows finite.
    peak = np.maximum(np.abs(features).max(axis=-1, keepdims=True, initial=0), radius)
    scaled = features / peak
    length = np.linalg.norm(scaled, axis=-1, keepdims=True)
    too_long = length > radius / peak
    return np.where(too_long, scaled * (radius / np.where(too_long, length, 1)), features)
