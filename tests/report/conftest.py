import math

import pytest

import stabgen


@pytest.fixture(scope="session")
def checks(tmp_path_factory):
    """A small run with something of everything: axes of each kind, and a refuted claim."""
    memoriser = {"name": "memoriser", "gamma": 0.1}
    studies = [
        {
            "name": "sizes",
            "learner": {"name": "memoriser", "gamma": {"power": -1}},
            "n": [100, 1000, 1e4, 1e5],
        },
        {
            "name": "picks",
            "learner": "mean",
            "population": "beta",
            "n": 20,
            "m": [1, 30],
            "epsilon": [0, 1, math.inf],
        },
        {"name": "printed", "learner": memoriser, "n": 1000, "epsilon": [0.01, 1]},
        {"name": "claimed", "learner": {**memoriser, "claimed_gamma": 0.001}, "n": 1000},
    ]
    config = {"population": "bernoulli", "trials": 500, "studies": studies}
    return stabgen.run(config, tmp_path_factory.mktemp("run"), report=False)
