"""The matrix of changes, its tail and its means, on losses and on predictions, and how they are shown."""

import json
import pickle

import numpy as np
import pytest
from matplotlib.figure import Figure
from sklearn.base import clone
from sklearn.dummy import DummyRegressor
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.neighbors import KNeighborsClassifier
from sklearn.svm import SVC

import stabgen
from stabgen import estimators as ours
from stabgen import report
from stabgen.assessment.auditing import changes, findings
from stabgen.core.population import project

RNG = np.random.default_rng(0)
ALL = project(RNG.normal(size=(70, 4)) / 2, 1.0)
TARGETS = np.tanh(ALL.sum(axis=1) + 0.8 * RNG.normal(size=70))
SIGNS, THIRDS = np.where(TARGETS > 0, "up", "down"), np.digitize(TARGETS, [-0.4, 0.4])
MEANS = ("hypothesis_stability", "pointwise_stability", "l2_stability", "error_stability")


def audit(estimator, y, **options):
    return stabgen.audit(estimator, ALL[:30], y[:30], probes=(ALL[30:], y[30:]), **options)


def words(value):
    return " ".join(str(value).split())


def test_the_mean_by_hand():
    arguments = DummyRegressor(), np.zeros((4, 1)), [0, 0, 0, 1]
    probes = np.zeros((3, 1)), [0, 0, 1]
    # The mean is 1/4, and becomes 1/3 without a 0 and 0 without the 1.
    found = stabgen.audit(*arguments, probes=probes, loss="absolute", loss_bound=np.inf)
    assert found.changes * 12 == pytest.approx(np.array([[-1, -1, 1]] * 3 + [[3, 3, -3]]))
    assert [getattr(found, name) for name in MEANS] == pytest.approx([1 / 8, 1 / 8, 48**-0.5, 1 / 24])
    assert (found.tail(0.1), found.tail(0.25), found.flip_rate) == (0.25, 0, None)
    assert found.tail([0, 0.1, 0.25]).tolist() == [1, 0.25, 0]
    moved = stabgen.audit(*arguments, probes=probes, on="prediction")
    assert moved.changes * 12 == pytest.approx(np.array([[-1] * 3] * 3 + [[3] * 3]))
    assert (moved.prediction_change, found.prediction_change) == (pytest.approx(1 / 8), None)


def test_pointwise_stability_is_at_the_row_and_hypothesis_stability_at_the_probes():
    X, y = [[0], [1], [3], [4]], list("abba")
    found = stabgen.audit(KNeighborsClassifier(1), X, y, probes=([[0.1], [9]], ["a", "b"]))
    assert found.changes.tolist() == [[-1, 0], [0, 0], [0, 0], [0, 1]]
    assert (found.hypothesis_stability, found.pointwise_stability, found.flip_rate) == (0.25, 1, 0.25)


@pytest.mark.parametrize(
    ("estimator", "y", "answer", "quantity"),
    [
        (LogisticRegression(C=30), SIGNS, lambda m, X: m.predict_proba(X)[:, 1], "predicted probability"),
        (SVC(), SIGNS, lambda m, X: m.decision_function(X), "score"),
        (KNeighborsClassifier(3), THIRDS, None, "predicted label"),
        (Ridge(), TARGETS, lambda m, X: m.predict(X), "predicted value"),
        (
            ours.StableLogisticRegression(C=9),
            SIGNS,
            lambda m, X: m.predict_proba(X)[:, 1],
            "predicted probability",
        ),
        (ours.StableSVC(C=3), SIGNS, lambda m, X: m.decision_function(X), "score"),
    ],
    ids=lambda value: type(value).__name__,
)
def test_predictions_and_flips_equal_plain_refits(estimator, y, answer, quantity):
    found, rows = audit(estimator, y, on="prediction", rows=range(0, 30, 3)), np.arange(30)
    full, *refits = (
        clone(estimator).fit(ALL[kept], y[kept]) for kept in [rows, *(rows[rows != i] for i in found.rows)]
    )
    flips = np.array([full.predict(ALL[30:]) != model.predict(ALL[30:]) for model in refits])
    expected = (
        flips if answer is None else [answer(full, ALL[30:]) - answer(model, ALL[30:]) for model in refits]
    )
    assert found.changes == pytest.approx(np.array(expected, dtype=float), abs=1e-4)
    assert (found.quantity, flips.any()) == (quantity, True)
    assert found.flip_rate == (None if y is TARGETS else pytest.approx(flips.mean()))


@pytest.mark.parametrize("on", ["loss", "prediction"])
@pytest.mark.parametrize(
    ("estimator", "y"),
    [
        (ours.StableRidge(alpha=0.5), TARGETS),
        (ours.StableKernelRidge(alpha=0.3), TARGETS),
        (ours.StableLogisticRegression(C=9), SIGNS),
    ],
    ids=lambda value: type(value).__name__,
)
def test_a_shortcut_gives_the_signed_changes_of_refits(estimator, y, on):
    short, plain = audit(estimator, y, on=on), audit(estimator, y, on=on, shortcuts=False)
    assert (short.method, plain.method) == ("shortcut", "refit")
    assert pickle.loads(pickle.dumps(short)).changes == pytest.approx(plain.changes, abs=1e-6)
    for name in (*MEANS, "per_row", "flip_rate", "loo_risk"):
        assert getattr(short, name) == pytest.approx(getattr(plain, name), abs=1e-6)


def test_a_change_of_predictions_is_never_judged_against_gamma():
    found = audit(ours.StableRidge(alpha=20), TARGETS, on="prediction")
    assert (found.stability, found.limit, found.verdict, found.observed_gamma) == (None,) * 4
    assert "estimate of gamma" not in f"{found} {found!r}"
    assert not found.plot(Figure().add_subplot()).lines
    with pytest.raises(ValueError, match="cannot refute"):
        audit(Ridge(), TARGETS, on="prediction", claimed_gamma=0.1)


@pytest.mark.parametrize("estimator", [ours.StableRidge(), Ridge()], ids=repr)
def test_past_the_limit_only_the_matrix_is_lost(estimator, monkeypatch):
    expected = audit(estimator, TARGETS).to_dict()
    for module in (changes, findings):
        monkeypatch.setattr(module, "MAX_CHANGES", 30 * 40 - 1)
    found = audit(estimator, TARGETS)
    assert (found.to_dict(), found._changes.matrix) == (expected, None)
    with pytest.raises(ValueError, match="1,200 changes were not kept"):
        found.tail(0.1)


def test_the_loss_is_named_beside_each_figure():
    found = audit(LogisticRegression(), SIGNS, rows=4)
    for part in ("in the ramp loss", "Leave-one-out ramp loss", "give both loss='zero_one'", "that flip"):
        assert part in words(found)
    assert "ramp loss" in words(found.plot(Figure().add_subplot()).get_ylabel())
    assert "ramp loss" in found.plot_tail(Figure().add_subplot()).get_xlabel()
    assert f"leave-one-out loss {found.loo_error:.4g} ramp loss" in words(repr(found))


def test_ties_are_not_ranked_and_the_suggested_loss_separates_them():
    tied = audit(LogisticRegression(C=30), SIGNS, loss="zero_one")
    assert f"No ranking: {np.sum(tied.per_row == 1)} of the 30" in words(tied)
    assert "loss='brier' may separate" in words(tied)
    assert "matter most" not in words(tied)
    assert "matter most" in words(audit(LogisticRegression(C=30), SIGNS, loss="brier"))
    # Its probabilities are 0 or 1, so its Brier score is its error rate.
    nearest = stabgen.audit(KNeighborsClassifier(1), [[0], [1], [3], [4]], list("abba"))
    assert "all 4 audited rows tie at a change of 1. No finer loss" in words(nearest)


def test_a_label_stays_text_in_the_table_and_in_the_plots():
    found = audit(Ridge(), TARGETS, label="<b>$a$", rows=3, loss_bound=np.inf)
    assert repr(found).startswith("Audit of <b>$a$\n")
    assert ("&lt;b&gt;" in found._repr_html_(), "<b>" in found._repr_html_()) == (True, False)
    assert json.loads(json.dumps(found.to_dict(), allow_nan=False))["loss_name"] == "squared_error"
    assert found.plot_tail(Figure().add_subplot()).get_title() == "<b>$a$"
    ax = found.plot(Figure().add_subplot(), title="Mine", labels={"rank of the training row": "rank"})
    assert (ax.get_title(), ax.get_xlabel()) == ("Mine", "rank")


def test_the_plotted_tail_is_the_tail():
    found = audit(Ridge(), TARGETS, rows=5, on="prediction")
    sizes, shares = found.plot_tail(Figure().add_subplot()).lines[0].get_data()
    assert shares.tolist() == [np.mean(np.abs(found.changes) > size) for size in sizes]
    assert (shares[0], shares[-1]) == (1, 0)
    ax = report.plot_change_tail(
        {"still": [0, 0]}, bound=lambda size: 1 - size / 2, ax=Figure().add_subplot()
    )
    assert [text.get_text() for text in ax.get_legend().get_texts()] == ["still: no change", "bound"]
    for bad in ({}, {"a": []}, {"a": [np.nan]}, [1]):
        with pytest.raises(ValueError, match="changes must be"):
            report.plot_change_tail(bad)


def test_a_proved_constant_is_printed_rounded_up():
    found = stabgen.audit({"name": "mean", "loss": "absolute"}, [[0]] * 3, [0, 0, 1])
    assert "The proved gamma is 0.3334:" in str(found)
