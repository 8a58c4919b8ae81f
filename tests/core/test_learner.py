"""The learner's small interface, and the ways to extend a built-in one."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
import pytest

import stabgen
from stabgen.learners.linear import PenalisedLinear
from stabgen.learners.logistic import Logistic
from stabgen.learners.mean import Mean

SMALL = {"n": 50, "trials": 30, "m": 1}


def test_a_learner_has_only_its_documented_members():
    assert {name for name in dir(stabgen.Learner) if not name.startswith("_")} == {
        *("fit", "losses", "predict", "weights", "proved_stability", "proved_distance", "resolve"),
        *("evaluator", "batch_size", "name", "label", "claimed_gamma", "classifies", "loss_bound"),
        *("is_randomised", "runs_in_threads"),
    }


class Scoring:
    def losses(self, model, X, y):
        return np.zeros(len(y))


@pytest.mark.parametrize(
    ("bases", "members", "message"),
    [
        ((Mean,), {}, "cannot subclass the built-in Mean"),
        ((Logistic,), {"name": "renamed"}, "cannot subclass the built-in Logistic"),
        ((PenalisedLinear,), {"cost": lambda self, n: 1e9}, "cannot override cost of"),
        ((Scoring, PenalisedLinear), {}, "cannot override losses of"),
    ],
)
def test_a_subclass_cannot_inherit_a_proof_about_another_rule(bases, members, message):
    with pytest.raises(TypeError, match=f"{message}.*make_learner"):
        type("Mine", bases, members)


@dataclass(frozen=True, kw_only=True)
class Holding(stabgen.Learner):
    inner: stabgen.Learner

    def fit(self, X, y):
        return self.inner.fit(X, y)

    def losses(self, model, X, y):
        return self.inner.losses(model, X, y)

    def proved_stability(self, n):
        return self.inner.proved_stability(n)


@dataclass(frozen=True, kw_only=True)
class Hinge(PenalisedLinear):
    classifies: ClassVar[bool] = True

    def score_stability(self, C, n):
        return 1e-9

    def solver(self, table, C, tolerance, typical=None):
        return stabgen.make_learner("svm", C=C).solver(table, C, tolerance, typical)


def test_a_learner_that_holds_a_built_in_has_its_risks_and_only_claims_its_constant():
    mine = stabgen.simulate("diabetes", Holding(inner=stabgen.make_learner("ridge", alpha=5)), **SMALL)
    ours = stabgen.simulate("diabetes", {"name": "ridge", "alpha": 5}, **SMALL)
    assert mine.true_risk == pytest.approx(ours.true_risk)
    assert (mine.gamma, mine.stability.source, ours.stability.source) == (ours.gamma, "claimed", "proved")


def test_a_false_constant_of_a_hook_is_claimed_and_refuted():
    cell = stabgen.simulate("breast_cancer", Hinge(C=1), **SMALL, measure="stability")
    assert cell.summary["gamma_source"] == "claimed"
    assert cell.checks.set_index("claim").verdict["uniform_stability"] == "violated"
    found = stabgen.audit(Hinge(C=1), [[0.5], [-0.5], [0.2]], [1, -1, -1])
    assert (found.stability.source, found.verdict) == ("claimed", "violated")
