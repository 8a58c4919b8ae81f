"""The statistics of a cell's trials, each with a 99.9% interval that holds for every law on its range.

Where true risks were estimated on test samples, that noise is inside every interval here: it is subtracted,
or the interval is widened by a bound on it.
"""

import math
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from stabgen import bounds
from stabgen.core.info import CellInfo
from stabgen.core.risks import Risks
from stabgen.simulation.intervals import (
    TAIL,
    UNDEFINED,
    Interval,
    bounded_mean_interval,
    upper_quantile_interval,
)
from stabgen.validation import Floats, Integers

# Beyond this, the variance of e^epsilon times a risk overflows, and epsilon counts as infinite.
_LARGEST_EXPONENT = 300.0
# The share of delta for which a test sample's error may be beyond the bound that widens a quantile.
_UNLUCKY_SHARE = 0.1
# The most chance that any gap of a cell has of leaving its narrowed range. It comes out of the 0.1%.
_ESCAPE = 1e-6


def _deepened(found: Interval, deep: Interval | None) -> Interval:
    """Splitting gives a quantile its estimate and may raise its lower end, but never lowers the upper one."""
    if deep is None:
        return found
    low = max(found.low, deep.low)
    return deep.clipped(low, max(found.high, low))


@dataclass(frozen=True)
class Measurements:
    """A cell's trials, as the statistic of a `Claim` gets them.

    Attributes
    ----------
    info : CellInfo
        The cell's settings, such as ``info.n``.
    empirical_risk, true_risk, gaps : ndarray of shape (trials, m)
    quantities : mapping
        Any further arrays of that shape, such as those of ``measure="stability"``.
    selected : ndarray of shape (trials,), or None
    solver_error : float
    """

    info: CellInfo
    empirical_risk: Floats
    true_risk: Floats
    selected: Integers | None
    solver_error: float
    quantities: Mapping[str, Floats]
    deep_quantile: Interval | None = None

    @classmethod
    def of(cls, info: CellInfo, risks: Risks, selected: Integers | None) -> "Measurements":
        shaped = {name: values.reshape(info.trials, info.m) for name, values in risks.columns().items()}
        empirical, true = shaped.pop("empirical_risk"), shaped.pop("true_risk")
        return cls(info, empirical, true, selected, risks.solver_error, shaped)

    @property
    def gaps(self) -> Floats:
        return self._gaps(slice(None))

    def parts(self, values: Callable[[slice], Floats]) -> Iterator[Floats]:
        """``values`` of a few trials at a time, flat, so that no large array is made."""
        step = max(1, 2**17 // self.info.m)
        return (values(slice(start, start + step)).ravel() for start in range(0, self.info.trials, step))

    def mean_of(self, values: Floats, least: float, largest: float) -> Interval:
        return bounded_mean_interval(self.parts(values.__getitem__), largest, least)

    @property
    def _escape(self) -> float:
        """Small beside the bounds too, which fall as 1/n."""
        return min(_ESCAPE, 1 / self.info.n)

    @cached_property
    def _gap_limit(self) -> float:
        """What no absolute gap exceeds: by `tightest`, but for `_escape`, or else by the loss's range.

        A gamma that rests on a user's word narrows nothing, since it is on trial.
        """
        info, bound = self.info, self.info.loss_bound
        if not info.is_proved_here or bound == math.inf:
            return bound
        # Each of a dataset's two test samples takes a share as large as its gap's.
        chance = self._escape / (info.trials * info.m * (1 if info.test_size is None else 3))
        point: dict[str, Any] = {"n": info.n, "gamma": info.gamma, "beta": info.beta, "loss_bound": bound}
        limit = float(bounds.tightest(**point, delta=chance, sides=2))
        limit += self._test_error(chance) + 2 * self.solver_error

        def sizes(part: slice) -> Floats:
            second = self._second_true_risk[part] - self.empirical_risk[part]
            return np.asarray(np.maximum(np.abs(self._gaps(part)), np.abs(second)))

        return limit if max(each.max() for each in self.parts(sizes)) <= limit < bound else bound

    def _mean_by_gaps(
        self, values: Callable[[slice], Floats], ends: Callable[[float], tuple[float, float]]
    ) -> Interval:
        """The mean of ``values``, which lie between ``ends(t)`` while their trial's gaps are within t."""
        (least, largest), (low, high) = ends(self.info.loss_bound), ends(self._gap_limit)
        if self._gap_limit == self.info.loss_bound:
            return bounded_mean_interval(self.parts(values), largest, least)
        found = bounded_mean_interval(self.parts(values), high, low, tail=TAIL - _ESCAPE)
        beyond = self._escape / self.info.trials  # a trial's chance of a value outside the narrowed range
        return found._replace(
            low=found.low - beyond * (low - least), high=found.high + beyond * (largest - high)
        )

    def _test_error(self, chance: float) -> float:
        """What a test sample's error exceeds with at most that chance, by Hoeffding's inequality."""
        info = self.info
        return (
            info.loss_bound * math.sqrt(math.log(2 / chance) / (2 * info.test_size))
            if info.test_size
            else 0.0
        )

    @property
    def _second_true_risk(self) -> Floats:
        """A pick favours a lucky test sample, so it is scored on a second one."""
        return self.quantities.get("second_true_risk", self.true_risk)

    def _gaps(self, part: slice) -> Floats:
        return self.true_risk[part] - self.empirical_risk[part]

    def _picked(self, risks: Floats, part: slice) -> Floats:
        """The null option has both risks 0."""
        assert self.selected is not None
        picks, m = self.selected[part], self.info.m
        return np.where(picks < m, risks[part][np.arange(len(picks)), np.minimum(picks, m - 1)], 0.0)

    def _at_pick(self, true_weight: float, empirical_weight: float) -> Interval:
        """With a ``true_weight`` of ±1, the sum is ± the pick's gap plus a multiple of its empirical risk."""

        def values(part: slice) -> Floats:
            true, empirical = (
                self._picked(risks, part) for risks in (self._second_true_risk, self.empirical_risk)
            )
            return true_weight * true + empirical_weight * empirical

        rest = (true_weight + empirical_weight) * self.info.loss_bound
        return self._mean_by_gaps(values, lambda t: (min(rest, 0) - t, max(rest, 0) + t))

    def _best(self, part: slice) -> Floats:
        return np.asarray(self._gaps(part).max(axis=1, initial=0.0))

    @property
    def _largest_test_error(self) -> float:
        """A bound on the mean of the largest of m test errors, by Hoeffding's lemma."""
        info = self.info
        return info.loss_bound * math.sqrt(math.log(2 * info.m) / (2 * (info.test_size or math.inf)))

    @property
    def test_allowance(self) -> tuple[float, float]:
        """A share of delta, and what a true risk's error exceeds with at most that chance, or zeros."""
        unlucky = _UNLUCKY_SHARE * min(self.info.delta, 1 - self.info.delta)
        return (0.0, 0.0) if self.info.test_size is None else (unlucky, self._test_error(unlucky))

    def _quantile(self, values: Floats) -> Interval:
        """The 1 - delta quantile of ``values``, which hold a test error and are reordered."""
        info, bound = self.info, self.info.loss_bound
        if info.test_size is None:
            return upper_quantile_interval(values.ravel(), info.delta, limit=bound)
        unlucky, error = self.test_allowance
        found = upper_quantile_interval(values.ravel(), info.delta, limit=bound, slack=unlucky)
        return found.widened(error).clipped(-bound, bound)

    @cached_property
    def exp_epsilon(self) -> float:
        return math.exp(self.info.epsilon) if self.info.epsilon <= _LARGEST_EXPONENT else math.inf

    @property
    def _largest_variance(self) -> float:
        # A sample's variance can exceed the law's largest by the factor T / (T - 1), which is at most 2.
        return self.info.loss_bound**2 / (4 if self.info.test_size is None else 2)

    @cached_property
    def loss_variance(self) -> Interval:
        return self.mean_of(self.quantities["loss_variance"], 0, self._largest_variance)

    @cached_property
    def gap(self) -> Interval:
        return self._mean_by_gaps(self._gaps, lambda t: (-t, t))

    @cached_property
    def mean_gap(self) -> Interval:
        return self.gap.absolute()

    @cached_property
    def second_moment(self) -> Interval:
        if (size := self.info.test_size) is None:
            return self._mean_by_gaps(lambda part: np.square(self._gaps(part)), lambda t: (0, t * t))
        variance = self.quantities["loss_variance"]
        return self._mean_by_gaps(
            lambda part: np.square(self._gaps(part)) - variance[part] / size,
            lambda t: (-self._largest_variance / size, t * t),
        ).clipped(0, math.inf)

    @cached_property
    def quantile(self) -> Interval:
        return _deepened(self._quantile(self.gaps), self.deep_quantile)

    @cached_property
    def absolute_quantile(self) -> Interval:
        gaps = self.gaps
        found, deep = self._quantile(np.abs(gaps, out=gaps)).clipped(0, math.inf), self.deep_quantile
        return _deepened(found, deep) if deep and deep.estimate > found.estimate else found

    @cached_property
    def loo_quantile(self) -> Interval:
        return self._quantile(self.true_risk - self.quantities["loo_risk"])

    @cached_property
    def risk_excess(self) -> Interval:
        return self._at_pick(1, -self.exp_epsilon) if math.isfinite(self.exp_epsilon) else UNDEFINED

    @cached_property
    def risk_shortfall(self) -> Interval:
        return self._at_pick(-1, 1 / self.exp_epsilon) if math.isfinite(self.exp_epsilon) else UNDEFINED

    @cached_property
    def selected_gap(self) -> Interval:
        return self._at_pick(1, -1).absolute()

    @cached_property
    def regret(self) -> Interval:
        def values(part: slice) -> Floats:
            picked = self._picked(self.true_risk, part) - self._picked(self.empirical_risk, part)
            return self._best(part) - picked

        return self._mean_by_gaps(values, lambda t: (0, 2 * t)).widened(2 * self._largest_test_error)

    @cached_property
    def maximum(self) -> Interval:
        return self._mean_by_gaps(self._best, lambda t: (0, t)).widened(self._largest_test_error)
