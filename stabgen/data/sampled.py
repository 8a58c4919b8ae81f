"""Populations that are given by a function which draws rows, so that true risks must be estimated."""

import math
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import cached_property, partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from stabgen.core.population import Finite
from stabgen.fingerprint import fingerprint, is_known_class
from stabgen.importing import locate, name_of
from stabgen.rows import as_rows
from stabgen.validation import NON_NEGATIVE, ArgumentError, Integers, Range, one_of, whole_numbers

MAX_ROWS, MAX_VALUES = 10**7, 10**8
TEST_SIZE = 20_000
_PREVIEW_ROWS = 1000
# The level is so low that a sound sampler is all but never refused, even where its values are rare events.
_CALLS, _ROWS_IN_A_CALL, _LEVEL = 12, 300, 1e-14
_DEGREES = Range("a number above 2, or infinity", low=2, includes_high=True)


class SampledPopulation:
    """Use a function that draws rows as the population of a simulation.

    Each dataset's true risk is estimated on a test sample of its own. Every interval allows for that noise,
    so a small ``test_size`` leaves claims undecided, and never makes them hold or fail.

    Parameters
    ----------
    sample : callable
        ``sample(n, rng)`` returns ``X, y``: n independent rows of one fixed distribution, drawn with the
        NumPy generator ``rng`` alone. X may be anything that the learner takes, such as a data frame.
    test_size : int
        The rows of each test sample.
    name : str, optional
        What results call this population; by default the function's name. It is part of the seed.
    params : mapping, optional
        Further keywords for ``sample``.

    Raises
    ------
    ValueError
        If ``sample`` returns the wrong shape, if its rows do not follow from ``rng``, or if its calls
        clearly come from different distributions.

    Examples
    --------
    >>> def line(n, rng):
    ...     X = rng.normal(size=(n, 1))
    ...     return X, 2 * X[:, 0] + rng.normal(size=n)
    >>> SampledPopulation(line)
    SampledPopulation('line', test_size=20,000)
    """

    def __init__(
        self,
        sample: Callable[..., Any],
        test_size: int = TEST_SIZE,
        *,
        name: str | None = None,
        params: Mapping[str, Any] | None = None,
    ) -> None:
        if not callable(sample):
            raise ArgumentError("sample", sample, "a function f(n, rng) that returns X, y")
        if not isinstance(params, Mapping | None):
            raise ArgumentError("params", params, "a mapping from parameter names to values")
        if any(isinstance(item, Mapping) and "of_n" in item for item in (params or {}).values()):
            hint = "To follow n, give the population as a mapping: {'name': sample, 'params': params}."
            raise ArgumentError("params", params, "free of of_n in a SampledPopulation", hint)
        if not isinstance(name, str | None):
            raise ArgumentError("name", name, "text")
        self.sample = partial(sample, **params) if params else sample
        self.params = dict(params or {})
        self.name = name or name_of(sample)
        self.test_size = whole_numbers(2, MAX_ROWS).integer("test_size", test_size)
        self.has_user_code = not is_known_class(sample)
        self._width = max(1, math.prod(getattr(self.preview[0], "shape", ())[1:]))
        self._check_size("test_size", self.test_size)
        self._check_randomness()
        if self.has_user_code:
            self._check_one_distribution()

    def __repr__(self) -> str:
        return f"SampledPopulation({self.name!r}, test_size={self.test_size:,})"

    @cached_property
    def data_hash(self) -> str:
        """A SHA-256 of the sampler's code and of what it draws."""
        return fingerprint([self.sample, self.test_size, self.preview])

    @cached_property
    def preview(self) -> tuple[Any, NDArray[Any]]:
        """Rows that are independent of every dataset, from which a learner may settle its defaults."""
        return self.rows(0, 0, _PREVIEW_ROWS)

    def forget(self) -> None:
        """Drop what was derived from the sampler, whose code or values may have changed since."""
        for name in ("data_hash", "preview", "classes"):
            vars(self).pop(name, None)

    def block_size(self, n: int) -> int:
        self._check_size("n", n)
        return 64

    def draw(self, rng: np.random.Generator, datasets: int, n: int) -> Integers:
        """A seed for each dataset. Its rows are drawn only when it is fitted."""
        return rng.integers(2**63, size=datasets)

    def rows(self, seed: int, stream: int, n: int) -> tuple[Any, NDArray[Any]]:
        """``n`` rows, which are independent for each ``seed`` and ``stream``."""
        owner = f"The sampler {name_of(self.sample)}"
        try:
            drawn = self.sample(n, np.random.default_rng([int(seed), stream]))
        except (Exception, SystemExit) as error:
            raise ValueError(f"{owner} raised {type(error).__name__}: {error}") from error
        if not isinstance(drawn, tuple | list) or len(drawn) != 2:
            raise ValueError(f"{owner} must return X, y; got {type(drawn).__name__}.")
        X, y = drawn[0], np.array(drawn[1])
        shape = tuple(X.shape) if hasattr(X, "shape") else (len(X),) if hasattr(X, "__len__") else ()
        if shape[:1] != (n,) or y.shape != (n,):
            raise ValueError(
                f"{owner} must return an X of {n:,} rows and a y of shape ({n},); got the shapes {shape} "
                f"and {y.shape}."
            )
        if y.dtype.kind == "f" and not np.isfinite(y).all():
            raise ValueError(f"{owner} must return a finite y; got {y[~np.isfinite(y)][0]}.")
        return (X.copy() if isinstance(X, np.ndarray) else X), y

    def table(self, X: Any, y: NDArray[Any]) -> Finite:
        """Drawn rows, with the classes of the whole population."""
        table = Finite(as_rows(X), y, name=self.name, classes=self.classes)
        if self.classes is None:  # a few values may happen to be whole
            table.labels = None
        return table

    @cached_property
    def classes(self) -> NDArray[Any] | None:
        """The labels in the preview, so that a dataset which lacks one still codes the others alike."""
        y = self.preview[1]
        if len(np.unique(y)) == 1:  # another class may be rare
            y = np.concatenate([y, self.rows(0, 1, min(10**5, MAX_VALUES // 10 // self._width + 1))[1]])
        return None if y.dtype.kind == "f" and (y != np.round(y)).any() else np.unique(y)

    def _check_size(self, name: str, rows: int) -> None:
        if rows > (most := min(MAX_ROWS, MAX_VALUES // self._width)):
            raise ArgumentError(name, rows, f"at most {most:,} for a sampler, which draws every row")

    def _check_randomness(self) -> None:
        owner, (X, y) = f"The sampler {name_of(self.sample)}", self.preview
        if fingerprint((X, y)) != fingerprint(self.rows(0, 0, _PREVIEW_ROWS)):
            raise ValueError(f"{owner} gave different rows for the same seed. Draw everything from its rng.")
        is_constant = isinstance(X, np.ndarray) and (X[0] == X).all() and (y[0] == y).all()
        if fingerprint((X, y)) == fingerprint(self.rows(1, 0, _PREVIEW_ROWS)) and not is_constant:
            raise ValueError(f"{owner} gave the same rows for another seed. Draw everything from its rng.")

    def _check_one_distribution(self) -> None:
        """Kruskal and Wallis's test of whether calls differ in y, in a feature, or in their product."""
        from scipy.special import chdtrc

        calls = [self.rows(seed, 2, _ROWS_IN_A_CALL) for seed in range(_CALLS)]
        y = np.concatenate([y for _, y in calls])
        columns = [ranks := _centred_ranks(y), np.abs(ranks)]
        with suppress(TypeError, ValueError):
            X = np.concatenate(
                [np.asarray(X, dtype=np.float64).reshape(len(y), -1)[:, :50] for X, y in calls]
            )
            features = [_centred_ranks(column) for column in X.T]
            columns += [*features, *(column * ranks for column in features)]
        for column in map(_centred_ranks, columns):
            between = _ROWS_IN_A_CALL * np.square(column.reshape(_CALLS, -1).mean(axis=1)).sum()
            if between and chdtrc(_CALLS - 1, between / column.var()) < _LEVEL:
                raise ValueError(
                    f"The sampler {name_of(self.sample)} draws from another distribution on each call, so "
                    "its test rows would not resemble its training rows. Draw what defines the problem, "
                    "such as true weights or cluster centres, once and outside the function."
                )


def _centred_ranks(values: NDArray[Any]) -> NDArray[np.float64]:
    _, places, counts = np.unique(values, return_inverse=True, return_counts=True)
    return np.asarray((np.cumsum(counts) - counts / 2)[places] - len(values) / 2)


def imported(
    *, sample: Any, params: Mapping[str, Any] | None = None, test_size: int = TEST_SIZE
) -> SampledPopulation:
    """The population of a user's ``sample(n, rng, **params)``, or of its dotted path."""
    allowed = "the dotted path of a function f(n, rng)"
    function = locate("sample", sample, allowed) if isinstance(sample, str) else sample
    return SampledPopulation(function, test_size, params=params)


def gaussian(
    *,
    features: int = 10,
    noise: float = 1.0,
    noise_df: float = math.inf,
    features_df: float = math.inf,
    task: str = "regression",
    test_size: int = TEST_SIZE,
) -> SampledPopulation:
    """Standard normal rows with y = sum(x) / sqrt(features) + noise, or its sign for classification.

    A finite ``noise_df`` or ``features_df`` gives the noise, or the rows, the heavy tails of Student's t
    with those degrees of freedom, at the same variance.
    """
    params = {
        "features": whole_numbers(1, MAX_VALUES // _PREVIEW_ROWS).integer("features", features),
        "noise": NON_NEGATIVE.number("noise", noise),
        "noise_df": _DEGREES.number("noise_df", noise_df),
        "features_df": _DEGREES.number("features_df", features_df),
        "classifies": one_of("task", task, ("regression", "classification")) == "classification",
    }
    return SampledPopulation(_linear_rows, test_size, name="gaussian", params=params)


def _linear_rows(
    n: int,
    rng: np.random.Generator,
    *,
    features: int,
    noise: float,
    noise_df: float,
    features_df: float,
    classifies: bool,
) -> tuple[Any, Any]:
    def spread(degrees: float) -> Any:
        return 1.0 if degrees == math.inf else np.sqrt((degrees - 2) / rng.chisquare(degrees, (n, 1)))

    X = rng.standard_normal((n, features)) * spread(features_df)
    errors = rng.standard_normal((n, 1)) * spread(noise_df)
    y = X.sum(axis=1) / math.sqrt(features) + noise * errors[:, 0]
    return X, np.where(y > 0, 1, -1) if classifies else y
