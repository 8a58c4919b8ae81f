"""A certificate is valid, blind to the main rows until training, and about the model that it returns."""

import pickle

import numpy as np
import pandas as pd
import pytest
from scipy.stats import binom
from sklearn.tree import DecisionTreeClassifier

import stabgen
from stabgen import bounds
from stabgen.data.columns import Features
from stabgen.data.pilot import split_table
from stabgen.data.tables import as_table
from stabgen.text import rounded_up
from tests.assessment.people import FEATURES, certify, people

FRESH = people(20_000, seed=99)
BILLS = {"bill": (50, 160)}


def true_risk(certificate, target):
    predicted = certificate.model.predict(FRESH)
    if target != "bill":
        return np.mean(predicted != FRESH[target])
    span = certificate.model.target
    errors = np.abs(predicted - FRESH.bill) / span.width
    return np.mean(errors ** (2 if certificate.model.estimator.loss == "squared" else 1))


@pytest.mark.parametrize(
    ("target", "learner", "expected"),
    [
        *(("late", name, name) for name in ("logistic", "svm", "kernel_svm", "sgd", "subbagging")),
        *(("bill", name, name) for name in ("ridge", "huber", "kernel_ridge", "sgd", "subbagging")),
        ("band", "subbagging", "subbagging"),
    ],
)
def test_every_learner_certifies_the_model_that_it_returns(target, learner, expected):
    result = certify(people(400), target, learner=learner, ranges=BILLS if target == "bill" else None)
    assert (result.learner, result.n, result.pilot_n, result.holdout_n) == (expected, 360, 40, 80)
    assert true_risk(result, target) < result.certified_risk < 0.7
    assert result.holdout_risk < result.holdout_bound
    assert result.empirical_risk < result.trivial_risk
    assert np.array_equal(
        pickle.loads(pickle.dumps(result.model)).predict(FRESH[:9]), result.model.predict(FRESH[:9])
    )


def test_the_figures_are_the_bounds_at_the_models_own_values():
    frame = people(500)
    result, main = certify(frame, method="stability", delta=0.01), split_table(as_table(frame), "late").main
    ramp = np.clip(1 - _margins(result, frame.iloc[main]) / result.settings["margin"], 0, 1).mean()
    assert result.empirical_risk == pytest.approx(ramp)
    assert result.gamma == result.model.estimator.stability_at(450).gamma
    expected = bounds.risk(empirical_risk=ramp, n=450, gamma=result.gamma, delta=0.01)
    assert result.certified_risk == pytest.approx(expected, abs=1e-8)
    errors = round(result.holdout_risk * 100)
    assert result.holdout_bound == bounds.clopper_pearson(errors=errors, n=100, delta=0.01)
    assert result.trivial_risk == pytest.approx(frame.late.iloc[main].value_counts(normalize=True).min())


def test_the_regression_holdout_counts_only_the_rows_that_test_it():
    result = certify(people(400), "bill", method="holdout", delta=0.01)
    risk, bound = result.holdout_risk, result.holdout_bound
    divergence = risk * np.log(risk / bound) + (1 - risk) * np.log((1 - risk) / (1 - bound))
    assert divergence == pytest.approx(np.log(100) / 80, rel=1e-6)


def _margins(result, frame):
    model = result.model
    X = model.inputs.encoder.in_ball(Features.read(as_table(frame), model.inputs.encoder.is_numeric))
    assert np.linalg.norm(X, axis=1).max() <= 1
    return model.estimator.decision_function(X) * np.where(frame.late == "yes", 1, -1)


@pytest.mark.parametrize(
    ("target", "learner"), [("late", "logistic"), ("bill", "ridge"), ("band", "subbagging")]
)
def test_no_main_row_influences_preprocessing_or_tuning(target, learner):
    frame = people(300)
    split = split_table(as_table(frame), target)
    assert sorted([*split.pilot, *split.main]) == list(range(300))
    wild = people(300, seed=1).assign(
        age=lambda rows: rows.age * 1e3, town="New", bill=lambda rows: -rows.bill
    )
    other = frame.copy()
    other.iloc[split.main] = wild.iloc[split.main]
    other.loc[split.main[:9], "age"] = np.nan
    first, second = (
        certify(rows, target, learner=learner, independent=True, ranges=BILLS if target == "bill" else None)
        for rows in (frame, other)
    )
    assert (first.model.inputs.encoder, first.model.target) == (
        second.model.inputs.encoder,
        second.model.target,
    )
    assert first.settings == second.settings
    assert first.empirical_risk != second.empirical_risk


def test_no_pilot_row_is_trained_or_certified_on():
    frame, settings = people(300), {"C": 0.1}
    other, pilot = frame.copy(), split_table(as_table(frame), "late").pilot
    other.loc[pilot, "late"] = frame.late[pilot[::-1]].to_numpy()
    assert certify(frame, params=settings).certified_risk == certify(other, params=settings).certified_risk


def test_the_holdout_never_trains_on_the_rows_that_test_it():
    noise = people(400).assign(late=np.random.default_rng(0).choice(["a", "b"], 400))
    result = certify(noise, learner="subbagging", params={"estimator": DecisionTreeClassifier()})
    assert result.holdout_risk > 0.35
    assert (result.best, result.useless) == ("trivial", True)
    assert "The certificate is useless" in str(result)


def test_the_majority_vote_has_its_own_figure():
    randomised, majority = (certify(people(400), "band", vote=vote) for vote in ("randomised", "majority"))
    assert (randomised.model.estimator.vote, majority.model.estimator.vote) == ("randomised", "majority")
    assert majority.certified_risk == pytest.approx(2 * randomised.certified_risk)
    assert true_risk(majority, "band") < true_risk(randomised, "band")


def test_regression_speaks_in_the_targets_units():
    result = certify(people(400), "bill", learner="ridge", ranges={"bill": (0, 200)})
    units = result.to_dict()["target_units"]
    assert units["certified_risk"] == pytest.approx(200 * result.certified_risk**0.5)
    assert units["trivial_risk"] == pytest.approx(people(400).bill.std(), rel=0.05)
    absolute = certify(people(400), "bill", ranges={"bill": (0, 200)}, loss="absolute")
    assert absolute.in_target_units(0.1) == 20
    assert "mean absolute error" in str(absolute)


def test_public_ranges_replace_the_pilot():
    result = certify(people(200), method="stability", ranges={"age": (0, 120)})
    assert (result.n, result.pilot_n) == (200, 0)
    partial = certify(people(200), "bill", ranges={"age": (0, 120)})
    assert (partial.pilot_n, "no public range covers 'bill'" in partial.notices[0]) == (20, True)


def test_new_rows_are_read_as_the_table_was():
    frame = people(400)
    written = frame.assign(age=[f"{1000 * age:,.0f} kg".replace(",", ".") for age in frame.age], other="3,5")
    model = certify(written).model
    assert np.array_equal(model.predict(written[FEATURES]), model.predict(written))
    assert np.mean(model.predict(written[FEATURES]) == frame.late) > 0.8
    with pytest.raises(ValueError, match="'70 lb' stands where the first table had the unit 'kg'"):
        model.predict({"age": "70 lb", "town": "Oak"})


def test_one_class_against_the_rest():
    result = certify(people(300), "band", positive="h")
    assert set(result.model.predict(FRESH[:200])) == {"h", "not h"}


def test_the_estimate_of_the_rows_needed_comes_true_roughly():
    needed = certify(people(600), goal=0.2, method="stability").rows_needed
    assert 600 < needed < 20_000
    assert certify(people(needed), method="stability").certified_risk == pytest.approx(0.2, abs=0.04)
    assert certify(people(600), goal=0.001, method="stability").rows_needed is None


def test_messy_columns_just_work():
    frame = people(300)[[*FEATURES, "late"]].assign(
        one=1, row_id=np.arange(300), name=[f"p{i}" for i in range(300)]
    )
    frame.loc[::7, "age"], frame.loc[::9, "town"], frame.loc[:4, "late"] = np.nan, None, None
    result = stabgen.certify(frame, "late", method="stability", independent=True)
    assert (result.model.features, result.n + result.pilot_n) == (FEATURES, 295)
    for part in ("5 row(s) whose target is missing", "identifiers: 'row_id', 'name'", "constant"):
        assert part in " ".join(result.notices)
    rows = [{"age": 79, "town": "Unseen"}, {"age": 21, "town": None}]
    with pytest.warns(stabgen.TableNotice, match="1 of 1 values, such as 'Unseen'"):
        assert result.model.predict(rows).tolist() == ["yes", "no"]


@pytest.mark.parametrize(
    ("target", "options", "message"),
    [
        ("lat", {}, "Did you mean 'late'"),
        ("late", {"learner": "ridge"}, "binary target"),
        ("band", {"learner": "logistic"}, "positive="),
        ("band", {"positive": "x"}, "a label of 'band'"),
        ("late", {"delta": 1}, "delta must be"),
        ("late", {"method": "bset"}, "best, stability"),
        ("late", {"learner": "svm", "method": "out_of_bag"}, "for the learner svm"),
        ("late", {"holdout_share": 0.95}, "holdout_share must be"),
        ("late", {"holdout_share": 0.6, "pilot_share": 0.5}, "leave 50 of the 100 rows"),
        ("band", {"method": "holdout", "vote": "randomised"}, "vote must be"),
        ("late", {"features": ["late"]}, "other than the target"),
        ("late", {"vote": "majority"}, "vote must be"),
        ("late", {"params": {"alpha": 1}}, "a key of params"),
        ("late", {"ranges": {"age": (5, 1)}}, "low < high"),
    ],
)
def test_bad_input(target, options, message):
    with pytest.raises(ValueError, match=message):
        certify(people(100), target, **options)


@pytest.mark.parametrize(
    ("options", "most"),
    [
        ({"learner": "logistic", "independent": True}, 0.12),
        ({"learner": "subbagging", "independent": True}, 0.05),
        ({}, 0.025),
        ({"estimator": "sklearn.ensemble.HistGradientBoostingClassifier"}, 0.03),
    ],
)
def test_diamonds(real_data, options, most):
    frame = pd.read_csv(real_data("diamonds.csv"))
    assert stabgen.certify(frame.assign(price=frame.price > 2500), "price", **options).certified_risk < most


SKEWED = {"bill": (0, 30)}


def skewed(rows, seed=0):
    return people(rows, seed).assign(bill=np.random.default_rng(seed + 1).lognormal(size=rows))


@pytest.mark.parametrize("learner", ["ridge", "huber", "kernel_ridge", "sgd"])
def test_a_regressor_is_centred_by_the_pilot(learner):
    result, fresh = certify(skewed(500), "bill", learner=learner, ranges=SKEWED), skewed(5000, seed=7)
    bills = fresh.bill.clip(result.model.target.low, result.model.target.high)
    errors = result.model.predict(fresh) - bills
    if result.model.loss == "squared":
        assert np.mean(errors**2) < 1.1 * bills.var()
    else:
        assert errors.abs().mean() < 1.1 * (bills - bills.median()).abs().mean()


def test_the_centred_certificate_has_the_constant_of_the_loss_that_it_reports():
    frame, alpha = skewed(500), 400.0
    result = certify(frame, "bill", params={"alpha": alpha}, ranges=SKEWED)
    split = split_table(as_table(frame), "bill")
    pilot, main = frame.bill.iloc[split.pilot], frame.iloc[split.main]
    centre = 2 * pilot.mean() / 30 - 1
    # Targets reach 1 + |centre| from the centre, and the squared loss on [-1, 1] is 1-Lipschitz.
    t, rho = np.linspace(0, 1, 200_001), (449 / alpha) ** 0.5
    gamma = (1 + abs(centre)) * np.max(t * (1 + rho * np.sqrt(t * (1 - t)))) / alpha
    assert centre < -0.3
    assert result.gamma == pytest.approx(gamma, rel=1e-6)
    errors = (result.model.predict(main) - main.bill.clip(0, 30)) / 30
    expected = bounds.risk(empirical_risk=np.mean(errors**2), n=450, gamma=gamma, delta=0.05)
    assert result.certified_risk == pytest.approx(expected, rel=1e-5)
    assert certify(frame, "bill", params={"gamma": 0.01}, ranges=SKEWED).gamma == pytest.approx(0.01)


def test_the_centred_certificate_keeps_the_solvers_error():
    result = certify(skewed(500), "bill", learner="huber", ranges=SKEWED)
    uncentred = result.model.estimator.certificate().solver_error
    assert uncentred > 0
    assert result.solver_error == pytest.approx((1 + abs(result.model.centre)) * uncentred, rel=1e-9, abs=0)


def test_a_plain_call_says_first_that_its_model_has_one_answer():
    frame = people(1500).assign(late=lambda rows: np.where(rows.age > 72, "yes", "no"))
    result = certify(frame, params={"C": 1e-4})
    assert (result.is_constant, result.constant_answer) == (True, "no")
    first = " ".join(str(result).split("\n\n")[0].split())
    assert first.startswith("This model always gives the same answer, 'no'")
    assert "method='holdout'" in first
    better = certify(frame, method="holdout")
    assert better.certified_risk == result.holdout_bound < result.trivial_risk
    assert str(better).startswith("Except with probability")


def test_a_model_that_loses_to_a_constant_says_so_first():
    noise = people(400).assign(late=np.random.default_rng(1).choice(["a", "b"], 400, p=[0.8, 0.2]))
    assert str(certify(noise, estimator=DecisionTreeClassifier())).startswith(
        "This model loses to a constant"
    )


@pytest.mark.parametrize("target", ["late", "bill", "band"])
def test_best_returns_the_least_of_bounds_that_share_delta(target):
    frame = people(300)
    ranges = BILLS if target == "bill" else None
    best = certify(frame, target, delta=0.1, ranges=ranges)
    count = len(best.alternatives)
    assert (count, best.delta, best.settings_tried) == (3 if target == "band" else 5, 0.1, count)
    alone = [
        certify(frame, target, learner=a.learner, method=a.method, delta=0.1 / count, ranges=ranges)
        for a in best.alternatives[:-1]
    ]
    assert best.alternatives[-1].learner == "constant"
    assert [each.certified_risk for each in alone] == [each.certified_risk for each in best.alternatives[:-1]]
    least = min(alone, key=lambda each: each.certified_risk)
    assert best.certified_risk == least.certified_risk
    assert np.array_equal(best.model.predict(FRESH[:500]), least.model.predict(FRESH[:500]))
    holdouts = sum(each.method == "holdout" for each in best.alternatives)
    for each in best.class_bounds.values():
        share = 0.1 / holdouts / len(best.class_bounds)
        assert binom.cdf(each.errors, each.rows, each.bound) == pytest.approx(share)


def test_the_classes_share_a_delta_of_their_own():
    frame = people(400)
    result = certify(frame, "band", method="holdout", holdout_share=0.5)
    test = frame.iloc[split_table(as_table(frame), "band").order[-200:]]
    wrong = result.model.predict(test) != test.band
    assert binom.cdf(wrong.sum(), 200, result.certified_risk) == pytest.approx(0.05)
    assert sorted(result.class_bounds) == ["h", "l", "m"]
    for label, (bound, errors, rows) in result.class_bounds.items():
        assert (errors, rows) == (wrong[test.band == label].sum(), (test.band == label).sum())
        assert binom.cdf(errors, rows, bound) == pytest.approx(0.05 / 3)
    assert not certify(frame, "band", method="out_of_bag").class_bounds


def test_subbagging_by_stability():
    result = certify(people(400), "band", method="stability")
    assert result.gamma == result.model.estimator.stability_.gamma < 0.03
    assert true_risk(result, "band") < result.certified_risk < 1


def test_certificates_display_as_tables_and_keep_text_as_text():
    result = certify(people(200).replace({"yes": "<b>"}), method="holdout")
    assert "class '&lt;b&gt;'" in result._repr_html_().replace("&#x27;", "'")
    assert "<b>" not in result._repr_html_()
    assert repr(result).splitlines()[2].split()[:2] == ["certificate", rounded_up(result.certified_risk)]
    plain = result.model.estimator.certificate()
    assert rounded_up(plain.certified_risk) in repr(plain).splitlines()[1]
    assert "<table>" in plain._repr_html_()
    assert str(plain).startswith("Certified risk: at most")
