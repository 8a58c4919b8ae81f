import math

import numpy as np
import pytest

from stabgen.learners.losses import named_loss

CASES = [
    # name, score, target, loss, with margin 2 or target_bound 2
    ("ramp", 0.5, 1, 0.75),
    ("ramp", 0.5, -1, 1.0),
    ("ramp", -3.0, -1, 0.0),
    ("symmetric_ramp", 1.0, 1, 0.25),
    ("symmetric_ramp", 1.0, -1, 0.75),
    ("symmetric_ramp", 9.0, -1, 1.0),
    ("brier", math.log(3), 1, 1 / 16),
    ("brier", 1000.0, -1, 1.0),
    ("brier", 1000.0, 1, 0.0),
    ("zero_one", 0.0, 1, 1.0),
    ("zero_one", -0.1, -1, 0.0),
    ("absolute", 5.0, -1, 0.75),
    ("squared", 5.0, -1, 9 / 16),
    ("squared", math.nan, 0, 1.0),
]


def loss_called(name):
    return named_loss(name, classifies=name not in ("absolute", "squared"), margin=2, target_bound=2)


@pytest.mark.parametrize(("name", "score", "target", "expected"), CASES)
def test_values(name, score, target, expected):
    scores = np.array([score])
    assert loss_called(name)(scores, np.array([target])) == pytest.approx([expected])
    np.testing.assert_array_equal(scores, [score])


@pytest.mark.parametrize("name", ["ramp", "symmetric_ramp", "brier", "absolute", "squared"])
def test_the_lipschitz_constant_is_the_steepest_slope(name):
    loss, scores = loss_called(name), np.linspace(-6, 6, 120_001)
    targets = np.full_like(scores, -2 if name in ("absolute", "squared") else -1)
    steepest = np.abs(np.diff(loss(scores, targets))).max() / 1e-4
    assert steepest == pytest.approx(loss.lipschitz, rel=1e-4)
