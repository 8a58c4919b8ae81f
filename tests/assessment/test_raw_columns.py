"""A model with its own preprocessing meets the same values in a file as in a frame."""

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

import stabgen
from stabgen.assessment.certification.inputs import RawColumns
from stabgen.data.tables import as_table
from tests.assessment.people import certify, people, pipeline

FRAME = people(200)


def one_hot():
    return make_pipeline(OneHotEncoder(handle_unknown="ignore"), LogisticRegression())


@pytest.mark.parametrize("values", [(True, False), (" Private", " Other"), (1, 2), (0.5, 2)])
def test_a_file_is_read_into_the_objects_that_the_pipeline_was_fitted_to(values, tmp_path):
    frame = pd.DataFrame({"x": pd.Series([*values] * 50, dtype=object), "y": ["a", "b"] * 50})
    frame.loc[0, "x"] = np.nan
    stabgen.certify(frame, "y", estimator=one_hot()).save(tmp_path / "model")
    frame.to_csv(tmp_path / "new.csv", index=False)
    model, expected = stabgen.load_model(tmp_path / "model"), frame.y[1:].tolist()
    assert model.predict(tmp_path / "new.csv")[1:].tolist() == expected
    assert model.predict(frame[1:].infer_objects()).tolist() == expected


@pytest.mark.parametrize("first", ["True", ""])
def test_a_fitted_model_gets_a_files_flags_as_pandas_reads_them(first, tmp_path):
    path = tmp_path / "flags.csv"
    path.write_text(f"x,y\n{first},a\n" + "True,a\nFalse,b\n" * 50)
    rows = pd.read_csv(path)
    result = stabgen.certify(path, "y", model=one_hot().fit(rows[["x"]], rows.y))
    assert result.class_bounds["b"].errors == 0
    assert result.model.predict({"x": [True, False]}).tolist() == ["a", "b"]


def test_another_spelling_is_unknown_to_a_pipeline_and_not_to_a_learner():
    shouted = FRAME.assign(town=FRAME.town.str.upper())
    with pytest.warns(stabgen.TableNotice, match="200 of 200 values"):
        certify(FRAME, estimator=pipeline(GaussianNB())).model.predict(shouted)
    model = certify(FRAME, params={"C": 1}).model
    assert model.predict(shouted).tolist() == model.predict(FRAME).tolist()
    with pytest.warns(stabgen.TableNotice, match="2 of 3 values, such as 'Fir'"):
        model.predict({"age": [30] * 4, "town": ["Fir", "Fir", "ELM", None]})


@pytest.mark.parametrize(
    ("extra", "repeats"),
    [(range(600), 400), ([f"r{i}" for i in range(600)], 400), ([f"note {i}" for i in range(600)], 0)],
)
def test_an_identifier_does_not_hide_pasted_rows_from_a_pipeline(extra, repeats):
    pasted = pd.concat([FRAME] * 3).assign(extra=extra)
    result = certify(pasted, estimator=pipeline(GaussianNB()), features=["age", "town", "extra"])
    assert result.repeated_rows == repeats


def test_a_model_that_never_answers_the_positive_label_is_refused():
    fitted = GaussianNB().fit(FRAME[["age"]], FRAME.late == "yes")
    with pytest.raises(ValueError, match="never answers 'yes'"):
        certify(FRAME, model=fitted, positive="yes")
    fitted = GaussianNB().fit(FRAME[["age"]], FRAME.band)
    errors = ((fitted.predict(FRAME[["age"]]) == "m") != (FRAME.band == "m")).mean()
    assert certify(FRAME, "band", model=fitted, positive="m").empirical_risk == errors


def test_a_failure_in_a_bag_names_the_way_out():
    frame = FRAME.assign(town=["Fir", *FRAME.town[1:]])
    strict = make_pipeline(OneHotEncoder(), LogisticRegression())
    with pytest.raises(ValueError, match=r"Pipeline could not be subbagged.*holdout.*Fir"):
        certify(frame, estimator=strict, method="best", features=["town"])


def as_the_model_gets(training, new):
    """The values ``new``, in a column that held the two values ``training``."""
    table = as_table(pd.DataFrame({"x": training}))
    return RawColumns.of(table, ["x"], {"x": "x"}, np.arange(2)).rows(as_table({"x": new})).x


DAYS = pd.Series(pd.to_datetime(["2020-01-01 10:00", "2020-07-01 00:00"]))
IN_PARIS = DAYS.dt.tz_localize("Europe/Paris")


@pytest.mark.parametrize(
    "column",
    [
        pd.Series([1, 2]),
        pd.Series([2**53 + 1, 2**53 + 3]),
        pd.Series([True, None], dtype="boolean"),
        pd.Series(["elm", "Elm"], dtype="category"),
        pd.Series([10, 2], dtype="category"),
        DAYS,
        DAYS.where([True, False]),
        IN_PARIS,
        IN_PARIS.astype("timestamp[us, tz=Europe/Paris][pyarrow]"),
    ],
    ids=lambda column: str(column.dtype),
)
def test_text_is_read_into_the_type_that_the_column_had_in_training(column):
    spelt = ["" if pd.isna(value) else str(value) for value in column]
    pd.testing.assert_series_equal(as_the_model_gets(column, spelt), column, check_names=False)


@pytest.mark.parametrize(
    ("training", "new", "wanted"),
    [
        ([True, False], ["1", "maybe"], "true or false"),
        (DAYS, ["2020-01-01", "1/2/2020"], "an ISO 8601 date without a time zone"),
        (DAYS, ["2020-01-01", "2020-01-01T00:00+01:00"], "an ISO 8601 date without a time zone"),
        (IN_PARIS, ["2020-01-01T10:00Z", "2020-01-01 10:00"], "an ISO 8601 date with a time zone"),
    ],
)
def test_a_cell_that_cannot_take_the_training_type_is_named(training, new, wanted):
    with pytest.raises(ValueError, match=f"row 2, column 'x'.* is not {wanted}"):
        as_the_model_gets(training, new)


@pytest.mark.parametrize(("values", "first"), [(1000, " 0a"), (1001, "0a")])
def test_padding_is_restored_unless_the_column_is_free_text(values, first):
    table = as_table(pd.DataFrame({"x": [f" {i}a" for i in range(values)]}))
    column = RawColumns.of(table, ["x"], {"x": "x"}, np.arange(values)).columns["x"]
    assert column.read(as_table({"x": ["0a"]}), "x", verbatim=False)[0] == first
