"""What one engine version stores never changes. A failure here asks for a new `ENGINE_VERSION`."""

import pytest

import stabgen
from stabgen.simulation.plan import ENGINE_VERSION

# Population, learner and n; then the key, the first empirical risk, the mean true risk and the sum of picks.
STORED = {
    2: [
        ("bernoulli", "mean", 100, "0b08518b6aab5c4578838772", 0.24910000, 0.25220167, 30),
        ("beta", "mean", 50, "93049d81147b48f58e6de351", 0.04127822, 0.05099835, 21),
        (
            "synthetic",
            {"name": "ridge", "lam": 0.1},
            100,
            "91b4fcae21939317e6f7c8fd",
            0.03606727,
            0.04151822,
            30,
        ),
        (
            "synthetic",
            {"name": "logistic", "lam": 0.1},
            10000,
            "c2d7c2aece9ed7bcb20f03e1",
            0.81451935,
            0.81691724,
            26,
        ),
        (
            "synthetic",
            {"name": "svm", "lam": 0.1},
            100000000,
            "d02f6fce6e2e463861bdc6d3",
            0.62556696,
            0.62551932,
            35,
        ),
        ("synthetic", "sgd", 600, "e91f08a4373cb39e380d8736", 0.75784077, 0.75996074, 23),
        (
            "synthetic",
            {"name": "subbagging", "bags": 2},
            600,
            "b1d2c8e83efc442814b842be",
            0.13000000,
            0.29664583,
            22,
        ),
        (
            "synthetic",
            {"name": "import", "class": "sklearn.neighbors.KNeighborsClassifier", "claimed_gamma": 0.1},
            40,
            "9a10d42a19a606b7223b0f3f",
            0.20000000,
            0.31458333,
            27,
        ),
    ]
}


@pytest.mark.parametrize("stored", STORED[ENGINE_VERSION], ids=lambda stored: str(stored[1]))
def test_stored_risks_belong_to_the_engine_version(stored, tmp_path):
    population, learner, n, key, first, mean, picks = stored
    config = {"population": population, "learner": learner, "n": n, "trials": 30, "m": 2, "seed": 3}
    stabgen.run(config, tmp_path, report=False)
    trials = stabgen.load(tmp_path).trials(0)
    assert (trials.empirical_risk[0], trials.true_risk.mean()) == pytest.approx((first, mean), abs=2e-6)
    assert trials.candidate[trials.selected].sum() + 2 * (30 - trials.selected.sum()) == picks
    assert [path.stem for path in (tmp_path / "trials").iterdir()] == [key]
