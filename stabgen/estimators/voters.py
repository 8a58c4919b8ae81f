"""How the members of an ensemble vote."""

from contextlib import suppress
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from stabgen.learners.ensemble import Ensemble
from stabgen.validation import Floats, Integers

VOTES = ("majority", "randomised")


def vote_shares(model: Ensemble, X: Any, classes: NDArray[Any]) -> Floats:
    """The share of the members that vote for each class."""
    votes = sum(predicted[:, None] == classes for predicted in model.predictions(X))
    return np.asarray(votes / len(model.members))


def voted(model: Ensemble, X: Any, classes: NDArray[Any], vote: str, seed: int) -> NDArray[Any]:
    """The class of each row, by the majority or by one member."""
    if vote == "majority":
        return np.asarray(classes[vote_shares(model, X, classes).argmax(axis=1)])
    drawn = voters(X, len(model.members), seed)
    predicted = np.empty(len(drawn), dtype=classes.dtype)
    for voter in np.unique(drawn):
        rows = np.flatnonzero(drawn == voter)
        predicted[rows] = model.answers(voter, X, rows)
    return predicted


def voters(X: Any, members: int, seed: int) -> Integers:
    """A member for each row, from a hash of the seed, the row and how often it has come before.

    A generator restarted on each call would give every one-row call the same member, and the certificate
    does not cover any single member.
    """
    from pandas.util import hash_array

    rows = _hashes(X)
    repeats = rows.groupby(rows.to_numpy()).cumcount().to_numpy(dtype=np.uint64)
    salt = np.random.SeedSequence([seed, 2]).generate_state(1, np.uint64)
    draws = hash_array(rows.to_numpy() ^ hash_array(repeats + salt))
    return np.asarray(draws % np.uint64(members), dtype=np.int64)


def _hashes(X: Any) -> Any:
    import pandas as pd
    from pandas.util import hash_pandas_object

    if sparse.issparse(X):
        X = sparse.csr_array(X, dtype=np.float64, copy=True)
        X.sum_duplicates()
        X.eliminate_zeros()
        X = [(X.indices[start:end].tolist(), X.data[start:end].tolist()) for start, end in pairwise(X.indptr)]
    if isinstance(X, list):
        X = [row if isinstance(row, str) else repr(row) for row in X]
    elif isinstance(X, np.ndarray):
        X = X if X.dtype.names else X.reshape(len(X), -1)
    elif not hasattr(X, "iloc"):
        X = X.to_pandas()
    frame = pd.DataFrame(X)
    # Cells such as lists cannot be hashed as they are.
    with suppress(TypeError, ValueError):
        return hash_pandas_object(frame, index=False)
    return hash_pandas_object(frame.map(repr), index=False)
