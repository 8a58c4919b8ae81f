"""Repeated rows, subjects and series get a true bound, or a question."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from scipy.stats import binom
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.datasets import load_wine
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline

import stabgen
from stabgen.assessment.certification.division import divided
from stabgen.data.pilot import split_table
from stabgen.data.tables import as_table
from tests.assessment.people import FEATURES, certify, people

ROWS = 300
FRAME = people(ROWS)[[*FEATURES, "late"]]
RNG = np.random.default_rng(0)
WHO, DAYS = RNG.integers(100, size=ROWS), pd.date_range("2020-01-01", periods=ROWS)
QUICK = {"estimator": GaussianNB()}
QUESTION = r"group=.*independent=True"


class Lookup(ClassifierMixin, BaseEstimator):
    """Remembers the label of each x, and answers 0 for a new one."""

    def fit(self, X, y):
        self.seen_, self.classes_ = dict(zip(X.x, y, strict=True)), np.unique(y)
        return self

    def predict(self, X):
        return np.array([self.seen_.get(x, 0) for x in X.x])


def pasted(rng):
    rows = pd.DataFrame({"x": rng.random(150), "y": (rng.random(150) < 0.3).astype(int)})
    return pd.concat([rows, *[rows[:30]] * 3]), lambda _: 0.3


def oversampled(rng):
    rows = pd.DataFrame({"x": rng.random(150), "y": (rng.random(150) < 0.15).astype(int)})
    return pd.concat([rows, *[rows[rows.y == 1]] * 3]), lambda _: 0.15


def by_chance(rng):
    """A third of the rows take one of 60 values, all of class 1, and the others never repeat."""
    common = rng.random(150) < 1 / 3
    rows = pd.DataFrame({"x": np.where(common, rng.integers(2, 62, 150), rng.random(150)), "y": common * 1})
    return rows, lambda model: np.mean(model.predict({"x": np.arange(2.0, 62)}) == 0) / 3


@pytest.mark.parametrize("draw", [pasted, oversampled, by_chance])
def test_the_bound_covers_the_risk_under_each_reading(draw, monkeypatch):
    monkeypatch.setattr("stabgen.assessment.certification.procedure.rows_needed", lambda *_: None)
    runs, delta, failures, unguarded = 30, 0.2, 0, 0
    for seed in range(runs):
        table, risk = draw(np.random.default_rng(seed))
        options = {"estimator": make_pipeline(Lookup()), "delta": delta, "seed": seed}
        result = stabgen.certify(table, "y", **options)
        failures += result.certified_risk < risk(result.model)
        if draw is not by_chance:
            assert result.class_bounds[1].bound == 1
            unguarded += stabgen.certify(table, "y", independent=True, **options).certified_risk < risk(None)
    assert failures <= binom.ppf(0.99, runs, delta)
    assert draw is by_chance or unguarded > binom.ppf(0.99, runs, delta)


@pytest.mark.parametrize("share", [0.2, 0.5, 0.7])
def test_every_different_row_has_one_chance_of_a_test_whatever_its_copies(share):
    copies = np.repeat([1, 2, 3, 6, 20], [3000, 600, 300, 200, 100])
    kinds = np.repeat(np.arange(len(copies)), copies)
    table, tested = as_table({"x": kinds + 0.5, "y": kinds % 2}), np.zeros(len(copies))
    for seed in range(20):
        train, (chance, copying) = divided(split_table(table, "y", seed=seed), share, kinds, seed)
        assert not set(train) & set(chance.rows)
        assert not set(kinds[train]) & set(kinds[copying.rows])
        tested += np.bincount(kinds[copying.rows], minlength=len(copies)) / 20
    chances = pd.Series(tested).groupby(copies).mean()
    assert chances.to_numpy() == pytest.approx(chances[1], abs=0.03)
    assert chances[1] > 0.75 * share


def test_the_training_rows_never_depend_on_the_held_out_ones():
    split = split_table(as_table(FRAME), "late")
    kinds = np.r_[np.arange(200), np.arange(100)]
    train, (held_out, _) = divided(split, 0.2, kinds, 0)
    others = kinds.copy()
    others[held_out.rows[held_out.rows >= 200]] = 199
    assert len(train) < 240
    assert np.array_equal(divided(split, 0.2, others, 0).train, train)


def test_a_very_common_row_stays_in_training_and_counts_as_an_error():
    split, kinds = split_table(as_table(FRAME), "late"), np.maximum(np.arange(ROWS) - 40, 0)
    train, (_, copying) = divided(split, 0.5, kinds, 0)
    assert (len(train), kinds[copying.rows[copying.leaked]].tolist()) == (150, [0])


def test_a_very_common_row_proves_nothing_about_its_class():
    table = pd.DataFrame({"x": np.r_[np.arange(200) / 200, [2.0] * 60], "y": [0] * 200 + [1] * 60})
    options = {"estimator": make_pipeline(Lookup()), "holdout_share": 0.5}
    found = {stabgen.certify(table, "y", seed=seed, **options).class_bounds[1] for seed in range(5)}
    assert {each.bound for each in found} == {1}
    assert (1, 1, 1) in found


def test_a_seventh_of_repeats_costs_little():
    clean = people(3000)
    result = certify(pd.concat([clean, clean[:500]]))
    assert result.certified_risk < 1.25 * certify(clean, method="holdout", delta=0.01).certified_risk
    assert (result.repeated_rows, result.method, result.settings_tried) == (500, "holdout", 5)


def test_a_fitted_model_gains_nothing_from_copies_of_its_right_answers():
    fitted = GaussianNB().fit(people(99, 1)[["age"]], people(99, 1).late)
    right = FRAME[fitted.predict(FRAME[["age"]]) == FRAME.late][:200]
    alone, copied = (stabgen.certify(t, "late", model=fitted) for t in (FRAME, pd.concat([FRAME, right])))
    assert (copied.certified_risk, copied.n) == (alone.certified_risk, ROWS)
    assert copied.class_bounds == alone.class_bounds


@pytest.mark.parametrize("options", [{"learner": "svm"}, {"method": "stability"}, {"method": "out_of_bag"}])
def test_the_methods_that_count_training_rows_ask_about_any_repeat(options):
    table = pd.concat([FRAME[:60], FRAME[:1]])
    with pytest.raises(ValueError, match=r"independent=True.*method='holdout'"):
        certify(table, **options)
    assert certify(table, independent=True, **options).n == 51


@pytest.mark.parametrize("estimator", [GaussianNB(), make_pipeline(Lookup())])
@pytest.mark.parametrize(
    "fresh",
    [
        range(600),
        RNG.permutation(600),
        range(6000, 0, -10),
        RNG.integers(10**8, 10**9, 600),
        [f"r{i:x}z" for i in range(600)],
        None,
    ],
    ids=["row number", "shuffled", "descending", "serial", "text", "respelt"],
)
def test_a_table_of_copies_is_asked_about_whatever_hides_them(fresh, estimator):
    twice = pd.concat([FRAME, FRAME.assign(town=FRAME.town.str.upper() + " ")]).assign(x=fresh)
    with pytest.raises(ValueError, match=f"Most rows repeat.*{QUESTION}"):
        stabgen.certify(twice, "late", estimator=estimator)


SIGNS = [
    *(
        (name, WHO)
        for name in ("patient_id", "PatientID", "patientid", "subject", "Customer No.", "MRN", "id")
    ),
    ("user_id", WHO % 5),
    ("who", [f"P{each:04}" for each in WHO]),
    ("contact", [f"a{each}@example.org" for each in WHO]),
    ("account #", WHO * 1.0),
    ("when", DAYS),
    ("when", DAYS[::-1].tz_localize("UTC")),
    ("when", DAYS.date),
    ("when", DAYS.to_period("M")),
    ("when", pd.array(DAYS.date, pd.ArrowDtype(pa.date32()))),
    ("when", np.tile(DAYS[:10], 30)),
    *(
        ("when", DAYS.strftime(form))
        for form in ("%F", "%d.%m.%Y", "%m/%d/%y", "%b %d, %Y", "%Y-%m", "%F %T")
    ),
    ("when", DAYS.strftime("%Y%m%d").astype(int)),
    ("timestamp", 1.6e9 + 60.5 * np.arange(ROWS)),
    ("created_at", 1_600_000_000 + 3600 * np.arange(ROWS)),
    ("k", DAYS.strftime("%Y%m").astype(int)),
    ("k", DAYS.strftime("%Y%m%d%H%M%S").astype(int)),
    ("k", 1_600_000_000_000 + 3_600_000 * np.arange(ROWS)),
    ("k", pd.date_range("2000", periods=ROWS, freq="W").strftime("%d janvier %Y")),
    ("time", pd.to_timedelta(np.arange(ROWS), "min")),
    ("day_care_id", WHO),
    ("patient_id", [f"{2000 + each}-01" for each in WHO]),
    ("Year", np.arange(ROWS) // 30 + 1990),
]


@pytest.mark.parametrize(("name", "values"), SIGNS)
def test_an_identifier_that_repeats_or_dates_in_order_stop_the_run_though_unused(name, values):
    with pytest.raises(ValueError, match=f"Column '{name}' .*{QUESTION}"):
        certify(FRAME.assign(**{name: values}), **QUICK)


def test_the_index_of_a_frame_counts_as_a_column():
    for index in DAYS, pd.Index(WHO, name="patient"):
        with pytest.raises(ValueError, match=QUESTION):
            certify(FRAME.set_axis(index), **QUICK)
    assert certify(FRAME.set_axis(WHO), **QUICK).n == 60


def test_the_target_gives_away_unnamed_subjects_and_a_shuffled_series():
    for values, state in (WHO, WHO), (WHO + 0.5, WHO), (DAYS, np.arange(ROWS) // 10):
        table = FRAME.assign(k=values, late=np.random.default_rng(0).choice(["a", "b"], 100)[state])
        with pytest.raises(ValueError, match=f"Column 'k' .*{QUESTION}"):
            certify(table.sample(frac=1, random_state=0), **QUICK)


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("customer_id", range(ROWS)),
        ("customer_id", [*map(str, range(150)), *[None, "n/a"] * 75]),
        ("customer_id", [None] * ROWS),
        ("region_id", WHO % 6),
        ("customer", np.array(["new", "old", "vip"])[WHO % 3]),
        ("air quality index", WHO),
        ("years", FRAME.age.round()),
        ("paid", WHO),
        ("employees", WHO),
        ("claim", np.where((FRAME.late == FRAME.late[0]) & (WHO < 70), 0, RNG.random(ROWS))),
        ("order_id", 1_500_000_000 + 1000 * np.arange(ROWS)),
        ("k", 20240101 + np.arange(ROWS)),
        ("zip", [f"0{2000 + each}" for each in WHO]),
        ("product", [f"kind {each}" for each in WHO]),
        ("born", pd.Timestamp("2020") - pd.to_timedelta(FRAME.age * 365, "D")),
        ("born", RNG.permutation(DAYS)),
        ("born", DAYS.strftime("%d/%m/%Y")[WHO]),
        ("year", 1990 + WHO // 5),
        ("date", ["2020-01-01"] * ROWS),
        ("size", np.sort(WHO)),
        ("tags", [[1], [2]] * 150),
        ("tag_id", pd.array([[("a", 1)]] * ROWS, pd.ArrowDtype(pa.map_(pa.string(), pa.int8())))),
    ],
)
def test_ordinary_columns_stop_nothing(name, values):
    assert certify(FRAME.assign(**{name: values}), **QUICK).n == 60


def test_subjects_with_many_rows_are_seen_and_a_telling_category_is_none():
    who = np.arange(2400) % 40
    table = pd.DataFrame({"x": RNG.random(2400), "y": RNG.integers(2, size=40)[who]})
    for codes in who, [f"C{each:03}" for each in who]:
        with pytest.raises(ValueError, match=f"Column 'cow' .*{QUESTION}"):
            stabgen.certify(table.assign(weight=who + 0.5, cow=codes), "y", **QUICK)
    assert stabgen.certify(table.assign(kind=[f"kind {each}" for each in who]), "y", **QUICK).n == 480


def test_a_table_that_is_sorted_by_its_class_is_ordinary():
    assert stabgen.certify(load_wine(as_frame=True).frame, "target", **QUICK).n == 36


def test_an_identifier_may_repeat_in_exact_copies():
    table = FRAME.assign(patient_id=range(ROWS))
    assert certify(pd.concat([table, table[:40]]), **QUICK).repeated_rows == 40


def visits(rng, subjects=60):
    """The label is the subject's and pure noise. Subjects of class 0, who are easy, have more rows."""
    labels = (rng.random(subjects) < 0.4).astype(int)
    who = rng.permutation(np.repeat(np.arange(subjects), np.where(labels, 2, 8)))
    return pd.DataFrame({"patient": who, "x": rng.random(subjects)[who], "y": labels[who]})


def test_a_group_bounds_the_risk_of_a_new_subject_by_counting_subjects():
    runs, delta, bounds = 30, 0.2, []
    for seed in range(runs):
        options = {"estimator": make_pipeline(Lookup()), "holdout_share": 0.5, "delta": delta, "seed": seed}
        result = stabgen.certify(visits(np.random.default_rng(seed)), "y", group="patient", **options)
        assert (result.n, result.model.features, result.class_bounds[1].bound) == (30, ["x"], 1)
        bounds.append((result.empirical_risk, result.certified_risk))
    measured, bound = np.array(bounds).T
    assert measured.mean() == pytest.approx(0.4, abs=0.04)
    assert np.sum(bound < 0.4) <= delta * runs
    divergence = measured * np.log(measured / bound) + (1 - measured) * np.log((1 - measured) / (1 - bound))
    assert divergence == pytest.approx(np.log(1 / delta) / 30, rel=1e-6)
    assert "a random row of a new 'patient'" in " ".join(str(result).split())


def test_a_subject_that_was_entered_twice_is_a_copy():
    table = visits(np.random.default_rng(0), 600)
    again = table[table.y == 1].assign(patient=lambda rows: rows.patient + 600)
    options = {"group": "patient", "estimator": make_pipeline(Lookup())}
    result = stabgen.certify(pd.concat([table, again]), "y", **options)
    assert (result.repeated_rows, result.class_bounds[1].bound) == (again.patient.nunique(), 1)
    stated = stabgen.certify(pd.concat([table, again]), "y", independent=True, **options)
    assert stated.certified_risk < 0.3 < 0.4 < result.certified_risk


def test_a_subject_is_one_in_any_letter_case():
    table = FRAME.assign(patient=[f"{'AB' if row % 2 else 'ab'}{row // 2}" for row in range(ROWS)])
    assert certify(table, group="patient", **QUICK).n == 30
    assert certify(table, group="patient", keep_case=True, **QUICK).n == 60


def test_a_group_does_not_hide_a_wider_subject():
    table = FRAME.assign(visit=np.arange(ROWS) // 2, day=DAYS, device_id=WHO)
    assert certify(table, group="visit", **QUICK).n == 30
    with pytest.raises(ValueError, match=f"Column 'patient_id' .*{QUESTION}"):
        certify(table.assign(patient_id=table.visit // 3), group="visit", **QUICK)


@pytest.mark.parametrize(("method", "n"), [("stability", 180), ("out_of_bag", 180), ("holdout", 40)])
def test_no_method_or_tuning_learns_a_subjects_noise(method, n):
    table = visits(np.random.default_rng(0), 200)
    learner = "logistic" if method == "stability" else "subbagging"
    result = stabgen.certify(table, "y", group="patient", method=method, learner=learner)
    assert result.n == n
    assert min(result.certified_risk, result.holdout_bound) > 0.4
    assert method != "holdout" or "min_samples_leaf" in result.settings["estimator"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"group": "late"}, "other than the target"),
        ({"group": "town"}, "too few subjects in 'town': 3"),
        ({"group": "gaps"}, "row 1, column 'gaps': the subject is missing"),
        ({"group": "nobody"}, "group must be a column"),
        ({"independent": "no"}, "true or false"),
    ],
)
def test_bad_input(options, message):
    with pytest.raises(ValueError, match=message):
        certify(FRAME.assign(gaps=[None, *range(ROWS - 1)]), **options)
