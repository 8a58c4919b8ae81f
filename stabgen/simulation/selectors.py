"""The private pick among each trial's m gaps and the null option."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from stabgen import privacy
from stabgen.arguments import Floats, Integers

# One row moves only its own dataset's score, so the monotone scale is epsilon-DP here too.
SELECTORS: dict[str, Callable[..., Any]] = {
    "exponential": privacy.exponential,
    "exponential_monotone": partial(privacy.exponential, monotone=True),
    "permute_and_flip": privacy.permute_and_flip,
    "permute_and_flip_monotone": partial(privacy.permute_and_flip, monotone=True),
}


def pick(
    selector: str,
    empirical: Floats,
    true: Floats,
    *,
    epsilon: float,
    sensitivity: float,
    rng: np.random.Generator,
) -> Integers:
    """An index for each trial, where m stands for the null option, whose score is 0."""
    trials, m = empirical.shape
    picks = np.empty(trials, dtype=np.int64)
    step = max(1, 2**16 // m)
    for start in range(0, trials, step):
        part = slice(start, start + step)
        scores = np.pad(true[part] - empirical[part], ((0, 0), (0, 1)))
        picks[part] = SELECTORS[selector](scores, epsilon=epsilon, sensitivity=sensitivity, rng=rng)
    return picks
