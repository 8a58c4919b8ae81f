"""Dividing a table for a holdout, so that its test is fair whether repeated rows are copies or chance."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.stats import hypergeom

from stabgen.data.pilot import Split
from stabgen.errors import option
from stabgen.validation import ArgumentError, Integers


class Test(NamedTuple):
    """Rows to test on. Those that are ``leaked`` have a copy in training, and count as the largest loss."""

    rows: Integers
    leaked: NDArray[np.bool_]


class Division(NamedTuple):
    """The training rows, in random order, and a test for each reading of the repeats."""

    train: Integers
    tests: tuple[Test, ...]


def divided(split: Split, share: float | None, kinds: Integers | None, seed: int) -> Division:
    """Test the last ``share`` of the shuffled subjects, or without one, all but the pilot.

    ``kinds`` numbers each row's subject by its contents, if some are repeated and may be copies.
    """
    ranks, piloted = split.subjects[split.order], len(np.unique(split.subjects[split.pilot]))
    count, least = int(ranks[-1]) + 1, max(piloted, 3)
    tested = count - piloted if share is None else max(1, round(share * count))
    if share is not None and tested > count - least:
        allowed = (
            f"small enough to leave {least:,} of the {count:,} {split.unit} for the pilot and for training"
        )
        raise ArgumentError("holdout_share", share, allowed)
    train, test = np.split(split.order, [np.searchsorted(ranks, count - tested)])
    # Subjects take turns, so that the first rows are a fair sample for tuning.
    turns = pd.Series(train).groupby(split.subjects[train]).cumcount().to_numpy()
    train, by_chance = train[np.argsort(turns, kind="stable")], Test(test, np.zeros(len(test), dtype=bool))
    if kinds is None:
        return Division(train, (by_chance,))
    rng = np.random.default_rng([seed, 3])
    stays, chosen = _for_copies(kinds[split.one_each(split.order)], count - tested, rng)
    test = rng.permutation(np.flatnonzero(np.isin(split.subjects, chosen)))
    return Division(train[stays[kinds[train]]], (by_chance, Test(test, stays[kinds[test]])))


def _for_copies(
    kinds: Integers, trained: int, rng: np.random.Generator
) -> tuple[NDArray[np.bool_], Integers]:
    """Which kinds stay in training, and a test in which every kind has the same chance to be, once.

    ``kinds`` are those of the shuffled rows, or subjects, of which the first ``trained`` are for training.
    Rows with no copy in training would not do alone, since an oversampled class is hardly ever among them.
    So some rows that repeat within training are withdrawn. That choice never looks at the held-out rows,
    which therefore stay a fair test if the repeats are chance.
    """
    copies, rows = np.bincount(kinds), len(kinds)
    in_training = np.bincount(kinds[:trained], minlength=len(copies))
    odds = min(1.0, (rows - trained) / max(trained, 1))
    is_free = (in_training == 0) | ((in_training > 1) & (rng.random(len(copies)) < odds))
    sizes, size_of = np.unique(copies, return_inverse=True)
    none, one = (hypergeom.pmf(count, rows, sizes, trained) for count in (0, 1))
    chances = (none + odds * (1 - none - one))[size_of]
    is_tested = is_free & (rng.random(len(copies)) * chances <= chances.min())
    if not is_tested.any():
        raise ValueError(f"Too few different rows are left to test on. Raise {option('holdout_share')}.")
    # The model needs a very common row more than the test does, where it is only one.
    stays = ~is_free | (in_training > max(10, trained / 100))
    return stays, np.unique(kinds, return_index=True)[1][is_tested]
