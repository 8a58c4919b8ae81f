"""What a cell accepts, what it refuses, and what its key depends on."""

import pickle
import sys

import numpy as np
import pytest

from stabgen import FinitePopulation, simulate
from stabgen.estimators import StableRidge
from stabgen.importing import importing_from
from stabgen.learners.mean import Mean
from stabgen.simulation.plan import plan_cell

RIDGE = {"name": "ridge", "lam": 1}
NEIGHBOURS = {"name": "import", "class": "sklearn.neighbors.KNeighborsClassifier"}
OWN_MEAN = """
class Mean:
    def __init__(self, factor=1):
        self.factor = factor

    def fit(self, X, y):
        self.mean = y.mean()

    def loss(self, X, y):
        return self.factor * (y - self.mean) ** 2
"""


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"n": 0}, "n must be a whole number from 1 to .*; got 0"),
        ({"n": 10.5}, "n must be"),
        ({"n": True}, "n must be"),
        ({"trials": 29}, "trials must be a whole number from 30"),
        ({"trials": 10**8}, "at most 100,000,000 datasets"),
        ({"delta": 1}, "delta must be"),
        ({"delta": 1e-300}, "while m is auto"),
        ({"m": "many"}, 'm must be "auto" or'),
        ({"epsilon": float("nan")}, "epsilon must be"),
        ({"seed": -1}, "seed must be"),
        ({"selector": "best"}, "one of exponential"),
        ({"population": "diabetis"}, "Did you mean 'diabetes'"),
        ({"population": {"name": "bernoulli", "p": 2}}, r"population\.p must be a number from 0 to 1; got 2"),
        ({"population": {"name": "digits", "p": 2}}, r"population\.p \(set to 2\).*none"),
        ({"population": {"name": "synthetic", "size": 1e12}}, r"population\.size"),
        ({"population": 3}, "FinitePopulation"),
        ({"learner": {"lam": 1}}, r"learner\.name must be one of mean, ridge"),
        ({"learner": "ridge"}, "exactly one of lam, C, alpha, gamma"),
        ({"learner": {**RIDGE, "C": 1}}, r"learner\.C must be left out"),
        ({"learner": {**RIDGE, "lamm": 1}}, "Did you mean 'lam'"),
        ({"learner": {**RIDGE, "lam": 0}}, r"learner\.lam must be"),
        ({"learner": {**RIDGE, "lam": {"scale": 1}}}, "scale and power"),
        ({"learner": {**RIDGE, "loss": "ramp"}}, r"learner\.loss must be one of squared, absolute"),
        ({"learner": {**RIDGE, "feature_bound": 0.5}}, "norm at most 0.5"),
        ({"learner": {**RIDGE, "target_bound": 0.5}}, "targets from -0.5 to 0.5"),
        ({"learner": {"name": "sgd", "step_size": 9}}, r"learner\.step_size must be at most 8"),
        ({"learner": "memoriser"}, r"learner\.gamma is missing"),
        ({"learner": {"name": "memoriser", "gamma": 0.6}}, "from 0 to 0.5"),
        ({"learner": {"name": "memoriser", "gamma": 0.1}}, "does not fit the population synthetic"),
        ({"learner": "mean"}, "targets from 0 to 1"),
        ({"learner": {"name": "logistic", "C": 1}, "population": "diabetes"}, "class labels"),
        ({"population": "beta"}, "a table of rows"),
        ({"population": FinitePopulation(np.eye(3), [0, 1, 2]), "learner": "sgd"}, "two classes"),
        ({"learner": {**NEIGHBOURS, "claimed_gamma": 2}}, r"learner\.claimed_gamma must be .* 0 to 1"),
        ({"learner": {**NEIGHBOURS, "label": ""}}, r"learner\.label must be text"),
        ({"learner": {**NEIGHBOURS, "loss": "r2"}}, "means nothing on one row"),
        ({"learner": {**NEIGHBOURS, "loss_bound": 0}}, r"learner\.loss_bound must be"),
        ({"measure": "stabilty"}, "Did you mean 'stability'"),
        ({"measure": "stability", "n": 1}, "at least 2"),
        ({"left_out": 0}, "left_out must be"),
        ({"bounds": ["bousquet"]}, "bounds must be"),
        ({"bounds": ["tilt", "tilt"]}, "differ from every other"),
        ({"bounds": ["bousquet_elisseeff_pointwise"]}, "measure must be stability"),
        ({"bounds": ["bousquet_elisseeff_loo"], "measure": "stability"}, "left_out must be all"),
        ({"learner": {**NEIGHBOURS, "params": {"k": 1}}}, r"learner\.params.*'k'"),
        ({"learner": {**NEIGHBOURS, "params": {"n_neighbors": 0}}}, "n_neighbors"),
        ({"learner": {**NEIGHBOURS, "class": "sklearn.nothing.Here"}}, r"learner\.class must be"),
        ({"learner": {**NEIGHBOURS, "class": "os.getcwd"}}, r"fit\(X, y\)"),
        ({"learner": "math.sqrt"}, r"learner\.name must be .*; got 'math.sqrt'"),
        ({"learner": {**RIDGE, "loss": "math.pi"}}, r"learner\.loss must be the dotted path of a function"),
        ({"learner": {"name": Mean(), "claimed_gamma": -1}}, r"learner\.claimed_gamma must be"),
        ({"learner": {"name": Mean(), "label": ""}}, r"learner\.label must be"),
        ({"population": "os.getpid"}, r"population\.name must be .* It returned \d"),
        ({"population": "sys.exit"}, "The population sys.exit cannot be made: SystemExit"),
        ({"population": "builtins.max"}, r"population\.name must be .*; got 'builtins.max'"),
        ({"learner": "sgd", "n": 10**8}, "needs every row"),
        ({"learner": "subbagging", "n": 10**8}, "needs every row"),
        ({"learner": {**NEIGHBOURS, "claimed_gamma": 0.1}, "n": 10**8}, "needs every row"),
        ({"learner": "mean", "population": "beta", "n": 10**8}, "draws every value"),
        ({"learner": {"name": "kernel_svm", "C": 1, "max_kernel_rows": 50}}, "random_features"),
    ],
    ids=str,
)
def test_bad_cells_are_refused(settings, message):
    with pytest.raises(ValueError, match=message):
        plan_cell(**{"population": "synthetic", "learner": RIDGE, "n": 100, **settings})


def test_a_setting_may_depend_on_n():
    plan = plan_cell("synthetic", {"name": "svm", "C": {"scale": 2, "power": -0.5}}, n=1e4)
    assert plan.stability.gamma == pytest.approx(0.02)


def test_a_subclass_of_our_estimator_has_no_proved_gamma():
    class Altered(StableRidge):
        pass

    assert plan_cell("synthetic", StableRidge(alpha=50), n=100).stability.source == "proved"
    assert plan_cell("synthetic", Altered(alpha=50), n=100).stability is None


def test_an_own_loss_beside_the_config(tmp_path):
    (tmp_path / "own_mean.py").write_text(OWN_MEAN)
    learner = {"name": "import", "class": "own_mean.Mean", "claimed_gamma": 0.2}

    def planned(learner):
        with importing_from(tmp_path):
            return plan_cell("bernoulli", learner, n=10)

    plan = planned(learner)
    assert "own_mean" not in sys.modules
    with pytest.raises(pickle.PicklingError):
        pickle.dumps(plan)  # so workers are sent the code itself

    own, built_in = (simulate("bernoulli", each, n=10, trials=30) for each in (plan.learner, "mean"))
    np.testing.assert_allclose(own.true_risk, built_in.true_risk)
    np.testing.assert_allclose(own.empirical_risk, built_in.empirical_risk)

    too_large = planned({**learner, "params": {"factor": 9}})
    with pytest.raises(ValueError, match=r"Mean\.loss must give values in \[0, 1\]"):
        simulate("bernoulli", too_large.learner, n=10)


def test_a_randomised_estimator_repeats():
    learner = {"name": "import", "class": "sklearn.tree.ExtraTreeClassifier", "claimed_gamma": 0.5}
    first, again = (simulate("synthetic", learner, n=30, trials=30, m=1).true_risk for _ in range(2))
    np.testing.assert_array_equal(first, again)
