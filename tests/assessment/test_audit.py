"""The audit against plain refits, and on every kind of estimator, loss and input."""

import json

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from scipy import sparse
from sklearn import metrics
from sklearn.compose import make_column_transformer
from sklearn.dummy import DummyRegressor
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression, Ridge, RidgeCV, SGDClassifier
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import Normalizer, OneHotEncoder
from sklearn.svm import LinearSVC

import stabgen
from stabgen import estimators as ours
from stabgen.core.population import project
from stabgen.learners import ridge


def rows(n, seed=0):
    rng = np.random.default_rng(seed)
    X = project(rng.normal(size=(n, 4)) / 2, 1.0)
    return X, np.tanh(X.sum(axis=1) + 0.5 * rng.normal(size=n))


X, Y = rows(60)
X_PROBE, Y_PROBE = rows(40, seed=1)
LABELS, PROBE_LABELS = np.where(Y > 0, "up", "down"), np.where(Y_PROBE > 0, "up", "down")


def audit(estimator, **options):
    classifies = "Classifier" in str(type(estimator).__mro__) or isinstance(estimator, LogisticRegression)
    y, y_probe = (LABELS, PROBE_LABELS) if classifies else (Y, Y_PROBE)
    return stabgen.audit(estimator, X, y, probes=(X_PROBE, y_probe), **options)


def test_the_mean_by_hand():
    result = stabgen.audit(DummyRegressor(), np.zeros((4, 1)), [0, 0, 0, 1], loss="absolute")
    # The mean is 1/4, and becomes 1/3 or 0; the absolute loss is halved.
    assert result.per_row == pytest.approx([1 / 24, 1 / 24, 1 / 24, 1 / 8])
    assert (result.observed_gamma, result.observed_beta, result.verdict) == (1 / 8, None, None)
    assert (result.loo_error, result.training_error) == pytest.approx((1 / 4, 3 / 16))
    assert result.most_influential(1).tolist() == [3]


@pytest.mark.parametrize(
    ("estimator", "tolerance"),
    [
        (ours.StableRidge(alpha=0.5), 1e-6),
        (ours.StableRidge(gamma=0.05, loss="absolute"), 1e-6),
        (ours.StableKernelRidge(alpha=0.3), 1e-6),
        (ours.StableKernelRidge(alpha=0.3, random_features=20), 1e-6),
        (ours.StableLogisticRegression(), 1e-6),
        (ours.StableLogisticRegression(C=100, loss="brier"), 1e-6),
        (ours.StableHuberRegressor(C=2), 1e-6),
        (ours.StableSVC(C=0.02), 1e-4),
        (ours.StableSVC(C=5, margin=2), 1e-4),
    ],
    ids=repr,
)
def test_shortcuts_equal_refits(estimator, tolerance):
    short, plain = audit(estimator), audit(estimator, shortcuts=False)
    assert (short.method, plain.method) == ("shortcut", "refit")
    assert plain.observed_gamma > 1e-3
    assert short.per_row == pytest.approx(plain.per_row, abs=tolerance)
    assert short.loo_error == pytest.approx(plain.loo_error, abs=tolerance)
    assert short.verdict in ("not refuted", "vacuous")
    assert audit(estimator, rows=[7, 3]).per_row[[3, 7]] == pytest.approx(
        short.per_row[[3, 7]], abs=tolerance
    )


@pytest.mark.parametrize(
    ("estimator", "stock", "tolerance"),
    [
        (ours.StableRidge(alpha=2), Ridge(alpha=2), 1e-9),
        (
            ours.StableLogisticRegression(C=0.5),
            LogisticRegression(C=0.5, solver="newton-cg", tol=1e-10),
            1e-6,
        ),
        (ours.StableSVC(C=0.5), LinearSVC(C=0.5, loss="hinge", tol=1e-9, max_iter=10**6), 1e-4),
    ],
    ids=repr,
)
def test_shortcuts_equal_scikit_learns_refits(estimator, stock, tolerance):
    plain = audit(stock.set_params(fit_intercept=False))
    assert plain.notion == "remove-one"
    assert audit(estimator).per_row == pytest.approx(plain.per_row, abs=tolerance)


def test_the_leave_one_out_error_is_ridge_cvs():
    oracle = RidgeCV(alphas=[3], fit_intercept=False, store_cv_results=True).fit(X, Y)
    assert audit(ours.StableRidge(alpha=3)).loo_error == pytest.approx(oracle.cv_results_.mean() / 4)


def test_a_shortcut_that_fails_gives_way_to_refits(monkeypatch):
    expected, exact = audit(ours.StableRidge(alpha=2)).per_row, ridge.Ridge.weights_without

    def broken(*arguments):
        solution = exact(*arguments)
        return solution._replace(weights=solution.weights + 1, errors=solution.errors + 1)

    monkeypatch.setattr(ridge.Ridge, "weights_without", broken)
    assert audit(ours.StableRidge(alpha=2)).per_row == pytest.approx(expected)


def test_the_worst_case_reaches_the_proved_constant_and_refutes_a_smaller_claim():
    victim, labels = [[1, 0]] * 19 + [[0, 1]], [0] * 19 + [1]
    victim[0], labels[0] = [-1, 0], 1
    result = stabgen.audit(ours.StableSVC(C=0.05), victim, labels)
    assert (result.observed_gamma, result.limit) == pytest.approx((0.05, 0.05))
    assert (result.verdict, result.stability.source) == ("not refuted", "proved")
    claimed = stabgen.audit(ours.StableSVC(C=0.05), victim, labels, claimed_gamma=0.049)
    assert (claimed.verdict, claimed.stability.source) == ("violated", "claimed")


@pytest.mark.parametrize(
    "estimator",
    [
        ours.StableSGDClassifier(epochs=2),
        ours.SubbaggingRegressor(bags=4),
        SGDClassifier(max_iter=5, tol=None),
        RandomForestClassifier(n_estimators=3),
    ],
    ids=repr,
)
def test_a_randomised_estimator_keeps_one_seed_and_is_audited_by_replacement(estimator):
    result = audit(estimator, rows=6)
    assert result.notion == "replace-one"
    assert result.observed_beta == 2 * result.observed_gamma == np.nanmax(result.per_row) > 0
    assert np.array_equal(result.per_row, audit(estimator, rows=6).per_row, equal_nan=True)
    if result.stability:
        assert (result.limit, result.verdict) == (estimator.stability_at(60).beta, "not refuted")
    removal = audit(estimator, rows=2, change="remove")
    assert (removal.verdict, "reshuffling" in removal.notices[0]) == (None, True)


def test_replacing_a_row_by_itself_changes_nothing():
    forest = RandomForestClassifier(n_estimators=3)
    assert stabgen.audit(forest, X, LABELS, probes=(X[:1], LABELS[:1]), rows=[0]).observed_gamma == 0


class Own:
    def __init__(self, weigh):
        self.weigh = weigh

    def fit(self, X, y):
        self.centre = np.average(y, weights=self.weigh(len(y)))
        y[:] = 0

    def loss(self, X, y):
        return np.abs(y - self.centre) / 2


def test_a_users_own_class():
    plain = audit(Own(np.ones))
    assert plain.per_row == pytest.approx(audit(DummyRegressor(), loss="absolute").per_row)
    assert (plain.estimator, plain.loss, plain.notion) == ("Own", "Own.loss", "remove-one")
    assert audit(Own(lambda n: np.random.default_rng(0).random(n)), rows=3).notion == "replace-one"
    with pytest.raises(ValueError, match="fixed seed"):
        audit(Own(lambda n: np.random.default_rng().random(n)))


def test_a_pipeline_gets_its_frame_and_is_refitted_whole():
    frame = pd.DataFrame(
        {"size": X[:, 0], "kind": np.where(X[:, 1] > 0, "a", "b")}, index=np.arange(60)[::-1]
    )
    columns = make_column_transformer((OneHotEncoder(), ["kind"]), remainder="passthrough")
    result = stabgen.audit(
        make_pipeline(columns, Ridge()), frame, Y, probes=(frame[["kind", "size"]], Y), rows=5
    )
    coded = np.column_stack([frame.kind == "a", frame.kind == "b", frame["size"]])
    assert result.per_row == pytest.approx(stabgen.audit(Ridge(), coded, Y, rows=5).per_row, nan_ok=True)


def test_our_estimator_in_a_pipeline_keeps_its_strength_and_its_constant_is_only_a_claim():
    unit = Normalizer().transform(X)
    piped = stabgen.audit(make_pipeline(Normalizer(), ours.StableRidge()), X, Y)
    assert piped.per_row == pytest.approx(stabgen.audit(ours.StableRidge(), unit, Y).per_row, abs=1e-9)
    assert (piped.stability.source, piped.obstacles) == ("claimed", ())


def test_sparse_rows_samples_and_workers():
    dense = stabgen.audit(KNeighborsClassifier(3), X, LABELS, loss="brier", rows=8)
    other = stabgen.audit(
        KNeighborsClassifier(3), sparse.coo_array(X), LABELS, loss="brier", rows=8, n_jobs=2
    )
    assert len(dense.rows) == 8 == np.isfinite(dense.per_row).sum()
    assert np.array_equal(dense.per_row, other.per_row, equal_nan=True)


def test_losses_by_name_or_function():
    expected = audit(ours.StableLogisticRegression(C=3), loss="zero_one")
    assert (expected.observed_gamma, expected.stability) == (1, None)
    for loss in (lambda y, predicted: y != predicted, lambda model, X, y: model.predict(X) != y):
        assert np.array_equal(audit(ours.StableLogisticRegression(C=3), loss=loss).per_row, expected.per_row)
    assert audit(ours.StableSVC(gamma=0.1), margin=2).limit == pytest.approx(0.05)


def test_large_targets_are_scaled_and_said_to_be():
    result = stabgen.audit(Ridge(), X, 100 * Y, target_bound=100)
    assert result.per_row == pytest.approx(stabgen.audit(Ridge(), X, Y).per_row)
    assert f"±{np.abs(100 * Y).max():g}" in stabgen.audit(Ridge(), X, 100 * Y, rows=1).loss


def test_the_only_row_of_a_class_is_skipped_with_a_notice():
    result = stabgen.audit(LogisticRegression(), X[:5], [0, 0, 1, 0, 0])
    assert (result.rows.tolist(), "Row 2" in result.notices[0]) == ([0, 1, 3, 4], True)


def test_it_reads_as_a_lower_estimate_and_plots():
    result = audit(ours.StableRidge(alpha=20), rows=10)
    assert str(result).startswith("Lower estimate of gamma")
    assert "is no certificate" in " ".join(str(result).split())
    assert json.loads(json.dumps(result.to_dict(), allow_nan=False))["per_row"].count(None) == 50
    ax = result.plot(Figure().add_subplot())
    assert ax.patches[0].get_data().values.tolist() == sorted(result.per_row[result.rows], reverse=True)
    assert ax.lines[0].get_ydata()[0] == result.stability.gamma


WITH_NAN = np.where(np.eye(60, 4), np.nan, X)


@pytest.mark.parametrize(
    ("arguments", "options", "message"),
    [
        ((Ridge(), X, Y), {"loss": "r2"}, "means nothing on one row"),
        ((Ridge(), X, Y), {"loss": metrics.r2_score}, "means nothing on one row"),
        ((Ridge(), X, Y), {"loss": metrics.get_scorer("r2")}, "means nothing on one row"),
        ((Ridge(), X, Y), {"loss": "sqared"}, "Did you mean 'squared'"),
        ((Ridge(), X, Y), {"loss": "ramp"}, "one of squared, absolute"),
        ((Ridge(), X, Y), {"loss": lambda y, predicted: y - 5}, r"in \[0, 1\]"),
        ((Ridge(), X, LABELS), {}, "needs a numeric target"),
        ((Ridge(), WITH_NAN, Y), {}, "NaN"),
        ((ours.StableRidge(), X, Y), {"probes": (WITH_NAN, Y)}, "NaN"),
        ((Ridge(), X, WITH_NAN[:, 1]), {}, "row 1 is nan"),
        ((Ridge(), X[:0], Y[:0]), {}, "X is empty"),
        ((Ridge(), X[:1], Y[:1]), {}, "at least 2 rows"),
        ((Ridge(), X, Y[:5]), {}, "one value for each"),
        ((Ridge, X, Y), {}, "an instance"),
        ((LogisticRegression(), X, np.ones(60)), {}, "one class"),
        ((LogisticRegression(), X, np.arange(60) % 3), {"loss": "ramp"}, "needs two classes"),
        ((ours.StableSVC(), X, np.arange(60) % 3), {}, "3 classes"),
        ((Ridge(), X, Y), {"probes": X}, "a pair"),
        ((Ridge(), X, Y), {"probes": (X[:, :2], Y)}, "columns of X"),
        ((Ridge(), X, Y), {"rows": [60]}, "rows must be"),
        ((Ridge(), X, Y), {"rows": 0}, "rows must be"),
        ((Ridge(), X, Y), {"claimed_gamma": -1}, "claimed_gamma must be"),
        ((KNeighborsClassifier(60), X, LABELS), {}, "refit without row 0 failed"),
    ],
)
def test_bad_input(arguments, options, message):
    with pytest.raises(ValueError, match=message):
        stabgen.audit(*arguments, **options)
