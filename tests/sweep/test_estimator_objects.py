"""What a newcomer's own classes and objects get from a sweep: short names, and plain warnings."""

import numpy as np
import pytest
from sklearn.linear_model import RidgeClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import stabgen
from stabgen.report.terminal import summary_text
from stabgen.running import reportable


class Threshold:
    def __init__(self, level=0.0):
        self.level = level

    def fit(self, X, y):
        pass

    def predict(self, X):
        return 1 * (X[:, 0] > (np.median(X[:, 0]) if self.level == "median" else self.level))


def draw(n, rng):
    X = rng.normal(size=(n, 2))
    return X, 1 * (X.sum(axis=1) > 0)


POPULATION = stabgen.SampledPopulation(draw, test_size=100)


def finished(folder, **config):
    stabgen.run({"population": POPULATION, "n": 30, "trials": 30, **config}, folder, report=False)
    return stabgen.load(folder)


def test_objects_are_named_by_the_settings_that_they_were_given(tmp_path):
    learners = [make_pipeline(StandardScaler(), RidgeClassifier(alpha)) for alpha in (1.0, 5.0)]
    assert finished(tmp_path, learner=learners).cells["learner.class"].tolist() == [
        "StandardScaler() + RidgeClassifier()",
        "StandardScaler() + RidgeClassifier(alpha=5.0)",
    ]


def test_a_plain_class_on_two_classes_is_told_how_it_is_scored():
    with pytest.warns(UserWarning, match="scored as a regressor"):
        stabgen.simulate(POPULATION, Threshold(), n=10, trials=30)


def test_a_loss_that_depends_on_the_other_rows_has_no_stability():
    settings = {"n": 10, "trials": 30, "loss": "zero_one", "measure": "stability"}
    assert stabgen.simulate(POPULATION, Threshold(), **settings).summary["observed_gamma"] == 0
    with pytest.raises(ValueError, match="scored with other rows"):
        stabgen.simulate(POPULATION, Threshold("median"), **settings)


def test_too_few_datasets_are_explained_and_a_note_is_given_once(tmp_path):
    learner = {"name": "import", "class": Threshold(), "loss": "zero_one"}
    run = finished(tmp_path, learner=learner, n=[10, 20, 30], bounds=[lambda n: 0.99, "cantelli"])
    text = " ".join(summary_text(reportable(run)).split())
    assert 0.95**148 > 0.0005 > 0.95**149
    assert "well above 149." in text
    assert text.count("Not judged") == 1
