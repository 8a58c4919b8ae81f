"""Each method's bound fails no more often than delta allows, on a population whose risks are exact.

A loose bound would pass that whatever its formula. So each test also shrinks the bound's margin over the
measured loss, and requires that the same runs then fail too often.
"""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import binom

import stabgen

RUNS, ROWS = 100, 60
# Twenty equally likely rows. The sign of x gives the class of fourteen.
POPULATION = pd.DataFrame({"x": [-1.0] * 10 + [1.0] * 10, "y": [0] * 7 + [1] * 3 + [0] * 3 + [1] * 7})
POPULATION["z"] = np.tile([-1.0, 1.0], 10)


class Sign:
    """Answers each sign of x with its commonest training target."""

    def fit(self, X, y):
        is_high = np.asarray(X)[:, 0] > 0
        self.answers_ = [np.median(y[side]).round() if side.any() else 0 for side in (~is_high, is_high)]
        return self

    def predict(self, X):
        return np.array(self.answers_, dtype=int)[(np.asarray(X)[:, 0] > 0).astype(int)]


FITTED = Sign().fit(POPULATION[["x"]], POPULATION.y.to_numpy())
RANGES = {"x": (-1, 1), "z": (-1, 1)}
NUMERIC = {"task": "regression", "ranges": {**RANGES, "y": (0, 1)}}
# It predicts the median of 11 pilot rows, 0 or 1, so its loss has the largest variance and almost no gamma.
NEARLY_CONSTANT = {"ranges": {"y": (0, 1)}, "loss": "absolute", "pilot_share": 0.18, "params": {"alpha": 1e9}}


def true_risk(result):
    # Each row is asked many times, so that a randomised vote is averaged.
    rows = pd.concat([POPULATION] * (50 if result.settings.get("vote") == "randomised" else 1))
    return np.mean((result.model.predict(rows) - rows.y.to_numpy()) ** 2)


@pytest.mark.parametrize(
    ("options", "delta", "shrunk"),
    [
        ({"estimator": Sign()}, 0.2, 0.25),
        ({"model": FITTED}, 0.2, 0.25),
        ({"model": FITTED, **NUMERIC}, 0.2, 0.25),
        ({"method": "holdout", "params": {"C": 1}}, 0.2, 0.25),
        ({"method": "stability", **NEARLY_CONSTANT}, 0.1, 0.25),
        ({"method": "out_of_bag", "estimator": Sign()}, 0.1, 0.1),
        ({"method": "best", "estimator": Sign(), "holdout_share": 0.5}, 0.2, 0.15),
    ],
    ids=["estimator", "model", "numeric model", "holdout", "stability", "out_of_bag", "best"],
)
def test_coverage(options, delta, shrunk, monkeypatch):
    monkeypatch.setattr("stabgen.assessment.certification.options._BAGS", {"bags": 2, "bag_size": 0.5})
    monkeypatch.setattr("stabgen.assessment.certification.procedure.rows_needed", lambda *_: None)
    found = []
    for seed in range(RUNS):
        sample = POPULATION.sample(ROWS, replace=True, random_state=seed)
        result = stabgen.certify(
            sample, "y", delta=delta, seed=seed, independent=True, **{"ranges": RANGES, **options}
        )
        found.append((result.empirical_risk, result.certified_risk, true_risk(result)))
    measured, bound, true = np.array(found).T
    allowed = binom.ppf(0.99, RUNS, delta)
    assert np.sum(true > bound) <= allowed
    assert np.sum(true > measured + shrunk * (bound - measured)) > allowed


def test_the_holdout_bound_is_exact_for_a_fixed_classifier():
    """Over all tables of 30 rows, by their number of errors, no simulation is needed."""
    x = np.resize([-1.0, 1.0], 30)
    tables = [{"x": x, "y": ((x > 0) ^ (np.arange(30) < errors)).astype(int)} for errors in range(30)]
    bounds = np.array(
        [
            stabgen.certify(table, "y", model=FITTED, delta=0.1, independent=True).certified_risk
            for table in tables
        ]
    )
    failures = [binom.pmf(np.flatnonzero(bounds < risk), 30, risk).sum() for risk in bounds + 1e-9]
    assert failures == pytest.approx([0.1] * 30, abs=1e-6)
    assert max(failures) <= 0.1
