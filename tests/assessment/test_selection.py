"""The private choice: its law, its sensitivity, and that nothing else tells of the rows."""

import logging
import math
import sys
import warnings
from dataclasses import replace
from functools import partial

import numpy as np
import pytest
from click.testing import CliRunner
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import KNeighborsClassifier
from sklearn.tree import DecisionTreeClassifier

import stabgen
from stabgen import estimators as ours
from stabgen import privacy
from stabgen.cli import main
from stabgen.core.population import project
from stabgen.learners.solvers import newton

pytestmark = pytest.mark.filterwarnings("ignore:The choice is close to random")

N = 60
X = project(np.random.default_rng(0).normal(size=(N, 2)), 1.0)
Y = np.where(X[:, 0] > 0, "yes", "no")
PAIR = [ours.StableSVC(C=0.002), ours.StableSVC(C=0.02)]
select = partial(stabgen.select, classes=["no", "yes"])


def risks(candidates, X, y, **options):
    selection = select(candidates, X, y, epsilon=1, seed=0, disclose=True, **options)
    return np.array(selection.empirical_risks), selection.sensitivity


def test_scores_are_the_estimators_own_training_losses():
    selection = select(PAIR, X, Y, epsilon=math.inf, seed=0, disclose=True, delta=0.1)
    assert selection.empirical_risks == pytest.approx([each.fit(X, Y).empirical_risk_ for each in PAIR])
    assert selection.index == 1
    assert selection.sensitivity == pytest.approx(1.01 * (0.04 + 1 / N) + 2e-6)
    own = PAIR[1].certificate(0.1, settings_tried=2).certified_risk
    assert own < selection.certificate.certified_risk < own + 1e-3


@pytest.mark.parametrize("vote", ["majority", "randomised"])
def test_a_disclosed_certificate_is_that_of_the_returned_estimator(vote):
    candidate = ours.SubbaggingClassifier(bags=100, vote=vote, random_state=None)
    many, labels = np.tile(X, (20, 1)), np.tile(Y, 20)
    selection = select([candidate], many, labels, epsilon=1, seed=0, disclose=True)
    own = selection.estimator.fit(many, labels).certificate()
    assert selection.certificate.certified_risk == pytest.approx(own.certified_risk)
    assert own.certified_risk < 1


@pytest.mark.parametrize("mechanism", ["exponential", "permute_and_flip"])
def test_a_seed_simulates_the_mechanism_and_says_so(mechanism):
    losses, sensitivity = risks(PAIR, X, Y)
    choices = [select(PAIR, X, Y, epsilon=0.1, seed=seed, mechanism=mechanism) for seed in range(30)]
    draw = getattr(privacy, mechanism)
    expected = [draw(-losses, epsilon=0.1, sensitivity=sensitivity, rng=seed) for seed in range(30)]
    assert [choice.index for choice in choices] == expected
    assert set(expected) == {0, 1}
    assert not choices[0].is_private
    assert "NOT a private release" in str(choices[0])


def test_a_release_goes_through_opendp_and_charges_the_budget(monkeypatch):
    calls, release = [], privacy.release.exponential
    monkeypatch.setattr(
        privacy.release, "exponential", lambda *a, **k: calls.append((a, k)) or release(*a, **k)
    )
    budget = privacy.Budget(epsilon=100, neighbours="bounded")
    selection = select(PAIR, X, Y, epsilon=60, budget=budget)
    assert (selection.index, selection.is_private, budget.spent.epsilon) == (1, True, 60)
    ((scores,), options), (losses, sensitivity) = calls[0], risks(PAIR, X, Y)
    assert (scores.tolist(), options["sensitivity"]) == ((-losses).tolist(), sensitivity)
    with pytest.raises(privacy.BudgetExceeded):
        select(PAIR, X, Y, epsilon=60, budget=budget)
    monkeypatch.setitem(sys.modules, "opendp", None)
    with pytest.raises(ImportError, match="release"):
        select(PAIR, X, Y, epsilon=1)


def test_nothing_but_the_index_depends_on_the_rows():
    first = select(PAIR, X, Y, epsilon=0, seed=0)
    second = select(PAIR, X[::-1] * 9, Y, epsilon=0, seed=0)
    assert (first, str(first), first.to_dict()) == (second, str(second), second.to_dict())
    assert (first.empirical_risks, first.certificate) == (None, None)
    assert not hasattr(first.estimator, "model_")


class Fragile(DecisionTreeClassifier):
    def fit(self, X, y):
        if (X > 100).any():
            raise RuntimeError("a secret")
        warnings.warn("another secret", stacklevel=1)
        if X.min() < 0:  # not the made-up rows of the trial fit
            print(X)
            logging.getLogger(__name__).error(X)
        return super().fit(X, y)

    def predict(self, X):
        if (X > 100).any():
            raise RuntimeError("a secret")
        return super().predict(X)


CLASSIFIERS = [
    ours.StableLogisticRegression(C=0.02),
    ours.StableSVC(C=0.02, kernel="rbf"),
    ours.StableSGDClassifier(gamma=0.02, epochs=1),
    ours.SubbaggingClassifier(Fragile(), bags=10),
]
REGRESSORS = [
    ours.StableRidge(alpha=50, target_bound=1),
    ours.StableHuberRegressor(C=0.2, target_bound=1),
    ours.SubbaggingRegressor(bags=20, target_bound=1),
]


@pytest.mark.parametrize("candidate", CLASSIFIERS + REGRESSORS, ids=repr)
def test_no_row_however_bad_moves_a_score_past_the_sensitivity_or_makes_a_sound(candidate, capsys, caplog):
    classifies = candidate in CLASSIFIERS
    y, options = (Y, {}) if classifies else (X[:, 0], {"classes": None})
    before, sensitivity = risks([candidate], X, y, **options)
    moves = []
    for row, (cell, target) in enumerate(
        [(np.nan, None), (np.inf, "maybe"), ("word", -1e308), (np.complex128(2j), 10**5000)]
    ):
        other_X, other_y = X.tolist(), y.tolist()
        other_X[row][0], other_y[row] = cell, target
        with warnings.catch_warnings(action="error"):
            moves.append(abs(risks([candidate], other_X, other_y, **options)[0] - before)[0])
    assert 0 < max(moves) <= sensitivity
    assert (*capsys.readouterr(), caplog.text) == ("", "", "")


def test_the_sensitivity_is_nearly_reached():
    C, X = 0.01, np.ones((N, 1))
    before, sensitivity = risks([ours.StableSVC(C=C)], X, np.ones(N), classes=[0, 1])
    after, _ = risks([ours.StableSVC(C=C)], X, np.arange(N) > 0, classes=[0, 1])
    # Everyone's score falls by 2C, and the flipped row loses the whole ramp.
    assert after - before == pytest.approx(2 * C * (N - 1) / N + C)
    assert 0.75 * sensitivity < after - before < sensitivity


def test_a_solver_that_misses_its_tolerance_releases_nothing_and_is_charged(monkeypatch):
    monkeypatch.setattr(newton, "MAX_STEPS", 0)
    budget = privacy.Budget(epsilon=1, neighbours="bounded")
    with pytest.raises(ValueError, match="nothing was chosen"):
        select([ours.StableLogisticRegression()], X, Y, epsilon=1, budget=budget)
    assert budget.spent.epsilon == 1
    with pytest.raises(privacy.BudgetExceeded):  # before any fit
        select([ours.StableLogisticRegression()], X, Y, epsilon=1, budget=budget)


def test_at_a_sensitivity_of_one_a_failed_fit_still_scores():
    singular = ours.StableKernelRidge(alpha=1e-20, target_bound=1)
    selection = stabgen.select([singular], np.ones((N, 1)), X[:, 0], epsilon=1, seed=0, disclose=True)
    assert selection.empirical_risks == (1,)
    assert min(selection.sensitivity, selection.certificate.certified_risk) >= 1


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"candidates": []}, "a list of 1 to"),
        ({"candidates": [LogisticRegression()]}, "proved stability"),
        ({"candidates": [*PAIR, ours.StableRidge()]}, "all classifiers or all regressors"),
        ({"candidates": [ours.StableSVC(C=-1)]}, "C must be"),
        ({"candidates": [ours.SubbaggingClassifier(KNeighborsClassifier(50), bags=3)]}, "n_neighbors"),
        ({"epsilon": math.inf}, "epsilon must be"),
        ({"epsilon": math.nan}, "epsilon must be"),
        ({"X": X[:0], "y": Y[:0]}, "X must be"),
        ({"y": Y[:3]}, "one value for each"),
        (
            {"candidates": [ours.StableRidge(target_bound=None)], "classes": None},
            "target_bound must be the largest",
        ),
        ({"classes": ["yes"]}, "classes must be"),
        ({"classes": None}, "classes must be.*would reveal rows"),
        ({"seed": 0}, "left out when a seed is given"),
        ({"budget": privacy.Budget(epsilon=1, neighbours="unbounded")}, "bounded"),
    ],
)
def test_bad_input_charges_nothing(changes, message):
    budget = privacy.Budget(epsilon=1, neighbours="bounded")
    with pytest.raises(ValueError, match=message):
        select(**{"candidates": PAIR, "X": X, "y": Y, "epsilon": 1, "budget": budget, **changes})
    assert budget.history == ()


def test_a_nearly_random_choice_warns_before_anything_is_spent():
    # A lead of 0.1 has odds of 2 to 1 where 0.1 epsilon / (2 sensitivity) = ln 2.
    threshold = 20 * math.log(2) * (1.01 * (0.04 + 1 / N) + 2e-6)
    budget = privacy.Budget(epsilon=9, neighbours="bounded")
    with warnings.catch_warnings(action="error"):
        with pytest.raises(UserWarning, match=r"close to random.*66% of the time"):
            select(PAIR, X, Y, epsilon=0.98 * threshold, budget=budget)
        assert not budget.history
        select(PAIR, X, Y, epsilon=1.02 * threshold, budget=budget)
        select(PAIR[:1], X, Y, epsilon=0.01, budget=budget)
    assert len(budget.history) == 2


@pytest.mark.parametrize(("epsilon", "warns"), [("0.1", True), ("9", False)])
def test_the_command_warns_of_a_nearly_random_choice(tmp_path, epsilon, warns):
    path = tmp_path / "rows.csv"
    path.write_text("a,y\n" + "".join(f"{row[0]},{label}\n" for row, label in zip(X, Y, strict=True)))
    with warnings.catch_warnings(action="always"):
        result = CliRunner().invoke(
            main,
            [
                "select",
                str(path),
                "--target=y",
                "--positive=yes",
                "--range=a=-1:1",
                "--epsilon",
                epsilon,
                "--json",
            ],
        )
    assert (result.exit_code, "close to random" in result.stderr) == (0, warns)
    assert result.stdout.startswith("{")


def test_a_private_estimator_is_no_candidate():
    with pytest.raises(ValueError, match="pass the choice to a private one"):
        select([ours.PrivateClassifier()], X, Y, epsilon=1)


def test_a_selection_displays_as_a_table_that_marks_what_is_not_private():
    private = select(PAIR, X, Y, epsilon=1)
    simulated = select(PAIR, X, Y, epsilon=math.inf, seed=0, disclose=True)
    assert repr(private).startswith("Private choice\nchosen ")
    assert str(private).startswith("Chosen: StableSVC")
    assert "NOT private" not in repr(private) + private._repr_html_()
    for text in (repr(simulated), simulated._repr_html_()):
        assert "NOT a private release" in text
        assert text.count("(NOT private)") == 2
        assert "StableSVC(C=0.02)" in text
        assert "0.05724" in text


def test_the_printed_shortfall_is_never_below_the_bound():
    selection = replace(select(PAIR, X, Y, epsilon=1, seed=0), expected_shortfall=0.1231)
    assert "at most 0.124 above the best" in " ".join(str(selection).split())
