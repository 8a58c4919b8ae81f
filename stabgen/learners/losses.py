"""The losses that are certified. Each lies in [0, 1], and all but ``zero_one`` are Lipschitz in the score."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from stabgen.validation import Floats, one_of


@dataclass(frozen=True)
class ScoreLoss:
    """loss = offset + scale * core(scores, targets).

    ``core`` overwrites its scores, and the affine part is kept apart so that it can follow the averaging.
    A classifier's core takes margins, y f, and ignores the targets. ``ends`` is set where the core only
    clips the margin to them.
    """

    name: str
    description: str
    lipschitz: float
    core: Callable[[Floats, Floats], Floats]
    offset: float = 0.0
    scale: float = 1.0
    ends: tuple[float, float] | None = None

    def __call__(self, scores: Floats, targets: Floats) -> Floats:
        """The loss of each score. A classifier's targets are -1 or +1, and a NaN score loses 1."""
        arguments = scores * targets if self.name in MARGIN_LOSSES else np.array(scores, dtype=np.float64)
        return self.finish(self.core(arguments, targets))

    def of_best_constant(self, targets: Floats) -> float:
        """For a regression loss, its mean under the best constant prediction."""
        constant = np.mean(targets) if self.name == "squared" else np.median(targets)
        return float(self(np.full(len(targets), constant), targets).mean())

    def finish(self, cores: Floats) -> Floats:
        """The losses that belong to values, or to means, of ``core``."""
        return np.fmax(np.fmin(self.offset + self.scale * cores, 1.0), 0.0)


def _clipped(name: str, description: str, low: float, high: float) -> ScoreLoss:
    """A loss that falls from 1 at the margin ``low`` to 0 at ``high``."""
    slope, offset = 1 / (high - low), high / (high - low)
    return ScoreLoss(
        name, description, slope, lambda m, _: m.clip(low, high, out=m), offset, -slope, (low, high)
    )


def _ramp(width: float) -> ScoreLoss:
    description = f"ramp loss with margin {width:g}, an upper bound on the error rate"
    return _clipped("ramp", description, 0.0, width)


def _symmetric_ramp(width: float) -> ScoreLoss:
    description = f"symmetric ramp loss with margin {width:g}, the error rate of the randomised classifier"
    return _clipped("symmetric_ramp", description, -width, width)


def _brier(_: float) -> ScoreLoss:
    def core(margins: Floats, _: Floats) -> Floats:
        return np.square(miss_probability(margins, out=margins), out=margins)

    return ScoreLoss("brier", "Brier score of the probability sigmoid(score)", 8 / 27, core)


def _zero_one(_: float) -> ScoreLoss:
    # A score of exactly 0 counts as an error for either label.
    return ScoreLoss("zero_one", "error rate", math.inf, lambda m, _: np.heaviside(m, 0, out=m), 1.0, -1.0)


def _absolute(bound: float) -> ScoreLoss:
    def core(scores: Floats, targets: Floats) -> Floats:
        return np.abs(_clipped_residuals(scores, targets, bound), out=scores)

    description = f"absolute error of the prediction clipped to ±{bound:g}, divided by {2 * bound:g}"
    return ScoreLoss("absolute", description, 1 / (2 * bound), core, scale=1 / (2 * bound))


def _squared(bound: float) -> ScoreLoss:
    def core(scores: Floats, targets: Floats) -> Floats:
        return np.square(_clipped_residuals(scores, targets, bound), out=scores)

    description = f"squared error of the prediction clipped to ±{bound:g}, divided by {4 * bound**2:g}"
    return ScoreLoss("squared", description, 1 / bound, core, scale=1 / (4 * bound**2))


def _clipped_residuals(scores: Floats, targets: Floats, bound: float) -> Floats:
    return np.subtract(scores.clip(-bound, bound, out=scores), targets, out=scores)


def miss_probability(margins: Floats, out: Floats | None = None, *, times: float | Floats = 1.0) -> Floats:
    """``times`` sigmoid(-margin), several times faster than SciPy's."""
    with np.errstate(over="ignore"):
        odds = np.exp(margins, out=out)
    odds += 1
    return np.divide(times, odds, out=odds)


MARGIN_LOSSES = {"ramp": _ramp, "symmetric_ramp": _symmetric_ramp, "brier": _brier, "zero_one": _zero_one}
REGRESSION_LOSSES = {"squared": _squared, "absolute": _absolute}


def name_with_scale(name: str, margin: float | None, target_bound: float | None) -> str:
    """The name of a loss, with any setting that makes it another loss, so that the two never pass for one."""
    if name in ("ramp", "symmetric_ramp") and margin not in (None, 1):
        return f"{name} (margin {margin:g})"
    is_rescaled = name in REGRESSION_LOSSES and target_bound not in (None, 1)
    return f"{name} (±{target_bound:g})" if is_rescaled else name


def named_loss(name: str, *, classifies: bool, margin: float = 1.0, target_bound: float = 1.0) -> ScoreLoss:
    """A classifier's or a regressor's loss, by name."""
    table = MARGIN_LOSSES if classifies else REGRESSION_LOSSES
    return table[one_of("loss", name, table)](float(margin if classifies else target_bound))
