"""Randomized response over k categories, and the shares estimated from its reports."""

from __future__ import annotations

import math
from collections.abc import Hashable, Iterable, Set
from dataclasses import dataclass
from fractions import Fraction
from itertools import islice
from typing import Any

import numpy as np
from numpy.typing import NDArray

from stabgen.privacy.exact import exactly
from stabgen.privacy.randomness import Seed, Size, repeats, simulation_generator
from stabgen.validation import EPSILON, PROBABILITY, ArgumentError, Floats, Integers, whole_numbers

Categories = int | Iterable[Hashable]

_MAX_CATEGORIES = 1_000_000
_CATEGORY_COUNT = whole_numbers(2, _MAX_CATEGORIES)


class Codebook:
    """The public list of possible answers, and the way between them and the codes 0..k-1."""

    def __init__(self, categories: Categories) -> None:
        self._numbered = not isinstance(categories, Iterable)
        if not isinstance(categories, Iterable):
            self.labels: NDArray[Any] = np.arange(_CATEGORY_COUNT.integer("categories", categories))
            return
        labels = list(islice(categories, _MAX_CATEGORIES + 1))
        plain = all(label is None or np.isscalar(label) for label in labels)
        # NaN equals nothing, so no answer could be matched to it.
        distinct = plain and len({label for label in labels if label == label}) == len(labels)
        if isinstance(categories, str | Set) or not distinct or not 2 <= len(labels) <= _MAX_CATEGORIES:
            allowed = f"a count, or a list of 2 to {_MAX_CATEGORIES:,} distinct numbers or strings"
            raise ArgumentError("categories", categories, allowed, "Fix it without looking at the data.")
        self.labels = np.array(labels, dtype=None if len(set(map(type, labels))) == 1 else object)

    def __len__(self) -> int:
        return len(self.labels)

    def encode(self, name: str, answers: Any) -> Integers:
        """The codes of ``answers``. The error does not quote an answer, since they are private."""
        given = answers if isinstance(answers, np.ndarray) else np.asarray(answers, dtype=object)
        if self._numbered and given.dtype.kind in "biu":
            codes = given.astype(np.int64)
        else:
            known = {label: code for code, label in enumerate(self.labels.tolist())}
            found = [known.get(item, -1) if isinstance(item, Hashable) else -1 for item in given.flat]
            codes = np.array(found, dtype=np.int64).reshape(given.shape)
        if ((codes < 0) | (codes >= len(self))).any():
            allowed = f"whole numbers from 0 to {len(self) - 1}" if self._numbered else "among categories"
            raise ValueError(
                f"{name} must all be {allowed}; got something else. "
                "List the possible answers in categories=, and map the rest to one of them by a fixed rule."
            )
        return codes

    def decode(self, codes: Integers) -> Any:
        """The answers that ``codes`` stand for. Their type depends on the categories alone."""
        return self.labels[codes] if codes.ndim else self.labels.item(int(codes))


def randomized_response_probabilities(*, epsilon: float, categories: Categories = 2) -> tuple[float, float]:
    """Compute the probabilities that randomized response reports the truth, and that it does not.

    With k categories, the first is e^epsilon / (e^epsilon + k - 1).

    Parameters
    ----------
    epsilon : float
        The privacy loss, from 0 to infinity.
    categories : int or sequence, default 2
        The public list of possible answers. A count k means the numbers from 0 to k - 1.

    Returns
    -------
    (float, float)
        The probability of a true report, and that of any false one, each to full precision.

    Raises
    ------
    ValueError
        If an argument is outside its range.

    References
    ----------
    Warner (1965), "Randomized response: a survey technique for eliminating evasive answer bias".

    Examples
    --------
    >>> [round(p, 4) for p in randomized_response_probabilities(epsilon=1)]
    [0.7311, 0.2689]
    """
    odds = (len(Codebook(categories)) - 1) * math.exp(-EPSILON.number("epsilon", epsilon))
    return 1 / (1 + odds), odds / (1 + odds)


def randomized_response_epsilon(
    *, truth: float | None = None, honest: float | None = None, categories: Categories = 2
) -> float:
    """Compute the epsilon of a randomized-response survey, ln(p (k - 1) / (1 - p)).

    Parameters
    ----------
    truth : float
        The total probability p >= 1 / k that a report is true.
    honest : float
        The t of "be honest with probability t, else answer uniformly", so p = t + (1 - t) / k.
    categories : int or sequence, default 2
        The public list of possible answers. A count k means the numbers from 0 to k - 1.

    Returns
    -------
    float
        The epsilon, which is infinite if every report is true.

    Raises
    ------
    ValueError
        Unless exactly one of ``truth`` and ``honest`` is given, and it is within its range.

    References
    ----------
    Warner (1965), "Randomized response: a survey technique for eliminating evasive answer bias".

    Examples
    --------
    >>> round(randomized_response_epsilon(honest=0.2), 4)
    0.4055
    """
    count = len(Codebook(categories))
    if (truth is None) == (honest is None):
        raise ValueError("Give exactly one of truth= (a report is true) and honest= (no dice are thrown).")
    if truth is None:
        forced = exactly(PROBABILITY, "honest", honest)
    elif PROBABILITY.number("truth", truth) < 1 / count:
        raise ArgumentError("truth", truth, f"at least 1/{count}, the chance of a uniform answer")
    else:
        forced = max(Fraction(), (exactly(PROBABILITY, "truth", truth) * count - 1) / (count - 1))
    return math.inf if forced == 1 else math.log1p(forced * count / (1 - forced))


def randomized_response(
    answers: Any, *, epsilon: float, categories: Categories = 2, rng: Seed = None, size: Size = None
) -> Any:
    """Simulate randomized response: a report is e^epsilon times likelier to be true than any one other.

    With one answer per person, all the reports together are epsilon-DP for bounded neighbours.

    Parameters
    ----------
    answers : category or array_like
        Each person's true answer.
    epsilon : float
        0 gives uniform reports, and infinity the answers themselves.
    categories : int or sequence
        The public list of possible answers. A count k means 0..k-1, with False and True as 0 and 1.
    rng : int or numpy.random.Generator
        Required, since this is a simulation, whose output must not be published.
    size : int or tuple of int, optional
        The number of independent repeats, which become leading axes of the result.

    Returns
    -------
    category or ndarray
        A report for each answer, of shape ``(*size, *answers.shape)``.

    Raises
    ------
    ValueError
        If an answer is not among the categories, or another argument is outside its range.

    References
    ----------
    Warner (1965), "Randomized response: a survey technique for eliminating evasive answer bias".

    Examples
    --------
    >>> randomized_response(["no", "yes"], epsilon=30, categories=["no", "yes", "unsure"], rng=0).tolist()
    ['no', 'yes']
    """
    codebook = Codebook(categories)
    _, lie = randomized_response_probabilities(epsilon=epsilon, categories=len(codebook))
    codes = codebook.encode("answers", answers)
    shape, random = repeats(size) + codes.shape, simulation_generator(rng)
    shifts = (random.random(shape) < lie) * random.integers(1, len(codebook), shape)
    return codebook.decode(np.asarray((codes + shifts) % len(codebook)))


@dataclass(frozen=True, kw_only=True, eq=False)
class ShareEstimate:
    """Estimated shares of the categories.

    Attributes
    ----------
    categories : tuple
    shares : array
        Unbiased, and summing to 1. They can leave [0, 1]; clipping them would add bias.
    standard_errors : array
        For the population that the respondents were drawn from; slightly cautious for the respondents.
    """

    categories: tuple[Any, ...]
    shares: Floats
    standard_errors: Floats


def randomized_response_estimate(
    reports: Any, *, epsilon: float, categories: Categories = 2
) -> ShareEstimate:
    """Estimate the true shares from the reports of `randomized_response`. This costs no privacy.

    With t = (e^epsilon - 1) / (e^epsilon + k - 1), an observed share q of n reports gives the estimate
    (q - (1 - t) / k) / t and the standard error sqrt(q (1 - q) / n) / t.

    Parameters
    ----------
    reports : array_like of shape (n,)
        The randomized reports.
    epsilon : float
        The epsilon at which the reports were made.
    categories : int or sequence, default 2
        The public list of possible answers. A count k means the numbers from 0 to k - 1.

    Returns
    -------
    ShareEstimate
        The ``categories``, their unbiased ``shares``, which can leave [0, 1], and the ``standard_errors``.

    Raises
    ------
    ValueError
        If there is no report, a report is not among the categories, or epsilon is 0.

    References
    ----------
    Warner (1965), "Randomized response: a survey technique for eliminating evasive answer bias".

    Examples
    --------
    >>> estimate = randomized_response_estimate([1] * 5600 + [0] * 4400, epsilon=math.log(1.5))
    >>> estimate.shares.round(3).tolist(), estimate.standard_errors.round(3).tolist()
    ([0.2, 0.8], [0.025, 0.025])
    """
    codebook = Codebook(categories)
    count = len(codebook)
    truth, _ = randomized_response_probabilities(epsilon=epsilon, categories=count)
    honest = -math.expm1(-epsilon) * truth
    if honest < 1e-300:
        raise ArgumentError("epsilon", epsilon, "> 0", "Uniform reports say nothing about the shares.")
    codes = codebook.encode("reports", reports)
    if codes.ndim != 1 or not codes.size:
        raise ArgumentError("the shape of reports", codes.shape, "(n,), with at least one report")
    observed = np.bincount(codes, minlength=count) / codes.size
    return ShareEstimate(
        categories=tuple(codebook.labels.tolist()),
        shares=1 / count + (observed - 1 / count) / honest,
        standard_errors=np.sqrt(observed * (1 - observed) / codes.size) / honest,
    )
