"""A user's bound may take the learner's settings, and the number of features."""

import pytest
from sklearn.linear_model import Ridge

import stabgen


def own_check(population, learner, bound, **settings):
    return stabgen.simulate(
        population, learner, n=20, trials=30, m=1, bounds=[bound], **settings
    ).checks.iloc[-1]


def test_each_cell_of_a_sweep_gives_its_own_values(tmp_path):
    config = {
        "population": {"name": "synthetic", "size": 50, "features": {"scale": 0.25, "power": 1}},
        "learner": {"name": "ridge", "lam": [1, 2]},
        "bounds": [stabgen.Claim("mine", "second_moment", lambda n, lam, features: features / (lam * n**2))],
    }
    checks = stabgen.run(config | {"n": [8, 16], "trials": 30, "m": 1}, tmp_path, report=False)
    mine = checks.query("claim == 'mine'")
    assert len(mine) == 4
    assert mine.bound.tolist() == pytest.approx((1 / (4 * mine["learner.lam"] * mine.n)).tolist())


def test_an_estimator_gives_its_parameters_and_a_sampler_its_width():
    def mine(alpha, features, empirical_risk):
        return alpha * features + 0 * empirical_risk

    population = {"name": "gaussian", "features": 3, "test_size": 100}
    assert own_check(population, Ridge(alpha=0.25), mine).mean_bound == pytest.approx(0.75)


def test_a_quantity_goes_before_a_setting_of_its_name():
    def mine(lam):
        return lam

    ridge, quantities = {"name": "ridge", "lam": 1}, {"lam": lambda model, X, y: 0.5}
    assert own_check("diabetes", ridge, mine, quantities=quantities).mean_bound == pytest.approx(0.5)


def test_such_a_bound_is_about_its_learner_alone():
    def mine(gamma, lam):
        return 0.001 * gamma / lam

    check = own_check("diabetes", {"name": "ridge", "lam": 1}, mine)
    assert (check.verdict, isinstance(check.counterexample, str)) == ("violated", False)
    with pytest.raises(ValueError, match="refute cannot judge mine"):
        stabgen.refute(mine)
