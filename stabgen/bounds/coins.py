"""The exact laws of the hard instances, which all follow from the number K of ones among n coins.

A quantile here is a gap that the instance reaches with probability above delta. Doubt about a probability
lowers it. docs/proofs.md defines the instances.
"""

import math
from dataclasses import dataclass
from functools import cached_property
from statistics import NormalDist

import numpy as np

from stabgen.validation import Floats

MAX_TABLE = 1_000_000
_THRESHOLD_PERCENTAGES = np.arange(52, 100, 2)


def memoriser_gap(gamma: Floats, shortfall: Floats | float) -> Floats:
    """A memoriser's gap where the share of ones is ``shortfall`` below its mean."""
    return 2 * gamma + (1 - 2 * gamma) * shortfall


def _log_one_active(log_q: Floats) -> Floats:
    """ln(d (1 - q)^(d - 1)), for d = ceil(1/q) features that are each active with probability q."""
    q = np.exp(np.maximum(log_q, -40))
    # Where 1/q is whole, rounding must not add a feature.
    features = np.ceil((1 - 1e-13) / q)
    return np.where(log_q < -40, -log_q - 1, np.log(features) + (features - 1) * np.log1p(-q))


@dataclass(frozen=True)
class Coins:
    """n tosses of a fair coin, or of the worst of the coins that show 1 with the probabilities ``biases``."""

    n: int
    biases: tuple[float, ...] = ()

    @cached_property
    def _log_weights(self) -> Floats:
        """ln C(n, k) for k = 0..n, less its largest value."""
        # Ratios of neighbouring terms, summed from the middle outwards, keep the bulk free of cancellation.
        k = np.arange(self.n // 2, 0, -1)
        left = np.append(np.cumsum(np.log(k / (self.n - k + 1)))[::-1], 0.0)
        return np.concatenate([left, left[: (self.n + 1) // 2][::-1]])

    @cached_property
    def _log_cdf(self) -> Floats:
        """ln P[K <= k] for k = 0..n. The tails needed are far below the smallest float."""
        cumulative: Floats = np.logaddexp.accumulate(self._log_weights)
        cumulative -= cumulative[-1]
        return cumulative

    @cached_property
    def _biased_log_cdfs(self) -> Floats:
        p, k = np.array(self.biases)[:, None], np.arange(self.n + 1)
        terms = self._log_weights + k * np.log(p) + (self.n - k) * np.log1p(-p)
        cumulative: Floats = np.logaddexp.accumulate(terms, axis=1)
        return cumulative - cumulative[:, -1:]

    @property
    def _margin(self) -> float:
        """More than the rounding error of a log-probability, so that a tie never counts as above delta."""
        return 1e-12 + 1e-14 * self.n

    def shortfall(self, delta: Floats) -> Floats:
        """1/2 - k/n, for the least k with P[K <= k] > delta."""
        n = self.n
        if n > MAX_TABLE:
            # Zubkov and Serov: P[K <= k] >= Phi(z), for z = sign(k - n/2) sqrt(2n kl(k/n || 1/2)). At
            # k = n (1 - x)/2 with |x| < 0.04, z^2 lies between n x^2 and n x^2 (1 + x^2/5).
            z = -np.array([NormalDist().inv_cdf(each) for each in delta]) - 1e-9
            x = z / np.sqrt(n + np.maximum(z, 0) ** 2 / 5)
            ones: Floats = np.ceil(n * (1 - x) / 2 + 1e-3)
            return 0.5 - ones / n
        from_below = np.searchsorted(self._log_cdf, np.log(delta) + self._margin)
        # Near delta = 1 only the other tail is accurate: P[K > k] = P[K <= n - k - 1] < 1 - delta.
        from_above = n - np.searchsorted(self._log_cdf, np.log1p(-delta) - self._margin)
        return 0.5 - np.where(delta <= 0.5, from_below, from_above) / n

    def biased_shortfall(self, delta: Floats) -> tuple[Floats, Floats]:
        """The largest such p - k/n among the biased coins, and its p."""
        p, needed = np.array(self.biases), np.log(delta) + 1000 * self._margin
        ones = np.array([np.searchsorted(log_cdf[:-1], needed) for log_cdf in self._biased_log_cdfs])
        shortfalls = p[:, None] - ones / self.n
        return shortfalls.max(axis=0), p[shortfalls.argmax(axis=0)]

    def deviation(self, delta: Floats) -> Floats:
        """The quantile of |1/2 - K/n|."""
        return np.maximum(self.shortfall(np.nextafter(delta / 2, 1)), self.n % 2 / (2 * self.n))

    def mean_field(self, gamma: Floats, delta: Floats) -> Floats:
        deviation = self.deviation(delta)
        return deviation * np.minimum(4 * gamma * self.n * deviation, 1)

    def many_features(self, gamma: Floats, delta: Floats) -> Floats:
        n = self.n
        threshold = (n * _THRESHOLD_PERCENTAGES // 100)[:, None]
        if n > MAX_TABLE:
            # One feature is active with probability 1/e. Up to `top`, each further one costs it at most the
            # factor (top + 1)/(n - top). That is above exp(0.08), so a tail has exp(-40) past 500 more.
            budget = -np.log(delta) - 1 - 1e-9
            top = threshold + budget / 0.08 + 502
            ones = threshold + 1 + np.floor(budget / np.log((top + 1) / (n - top)))
        else:
            needed = np.log(delta) + self._margin - _log_one_active(self._log_cdf[n - threshold - 1])
            ones = n - np.searchsorted(self._log_cdf, needed)
        gap = np.minimum(1, 2 * gamma * (ones - threshold)) * (ones / n - 0.5)
        best: Floats = np.where(ones > threshold, gap, 0.0).max(axis=0)
        return best

    def signed_second_moment(self, gamma: Floats) -> Floats:
        # E|K - n/2| = m C(2m, m)/4^m for m = ceil(n/2). Past 500, Stirling's series is below it by 5e-11.
        m = (self.n + 1) // 2
        central = math.comb(2 * m, m) / 4**m if m <= 500 else math.exp(-1 / (8 * m)) / math.sqrt(math.pi * m)
        weight = 1 - 2 * gamma
        return 4 * gamma**2 + 4 * gamma * weight * m * central / self.n + weight**2 / (4 * self.n)
