"""A model with its own preprocessing meets the same values in a file as in a frame."""

import numpy as np
import pandas as pd
import pytest
from sklearn.compose import ColumnTransformer
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

import stabgen
from stabgen.data.inputs import RawColumn, RawColumns
from stabgen.data.tables import as_table
from tests.assessment.people import certify, people, pipeline

FRAME = people(200)


def one_hot():
    return make_pipeline(OneHotEncoder(handle_unknown="ignore"), LogisticRegression())


@pytest.mark.parametrize("values", [(True, False), (" Private", " Other"), (1, 2), (0.5, 2)])
def test_a_file_is_read_into_the_objects_that_the_pipeline_was_fitted_to(values, tmp_path):
    frame = pd.DataFrame({"x": pd.Series([*values] * 50, dtype=object), "y": ["a", "b"] * 50})
    frame.loc[0, "x"] = np.nan
    stabgen.certify(frame, "y", estimator=one_hot(), independent=True).save(tmp_path / "model")
    frame.to_csv(tmp_path / "new.csv", index=False)
    model, expected = stabgen.load_model(tmp_path / "model", allow_pickle=True), frame.y[1:].tolist()
    assert model.predict(tmp_path / "new.csv")[1:].tolist() == expected
    assert model.predict(frame[1:].infer_objects()).tolist() == expected


@pytest.mark.parametrize("first", ["True", "", "None"])
def test_a_fitted_model_gets_a_files_flags_as_pandas_reads_them(first, tmp_path):
    path = tmp_path / "flags.csv"
    path.write_text(f"x,y\n{first},a\n" + "True,a\nFalse,b\n" * 50)
    rows = pd.read_csv(path)
    result = stabgen.certify(path, "y", model=one_hot().fit(rows[["x"]], rows.y), independent=True)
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
    [(range(600), 400), ([f"r{i}" for i in range(600)], 400), ([f"note {i} says" for i in range(600)], 0)],
)
def test_an_identifier_does_not_hide_pasted_rows_from_a_pipeline(extra, repeats):
    pasted = pd.concat([FRAME] * 3).assign(extra=extra)
    result = certify(
        pasted, estimator=pipeline(GaussianNB()), features=["age", "town", "extra"], independent=True
    )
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
        certify(frame, estimator=strict, method="out_of_bag", features=["town"], independent=True)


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


@pytest.mark.parametrize("own", ["gold ", " gold", "go\u200bld", "None", "NA", "?", "-", "007"])
@pytest.mark.parametrize("trained_on", ["frame", "file"])
def test_a_pipeline_gets_the_same_cells_from_a_frame_and_from_a_file(own, trained_on, tmp_path):
    frame = pd.DataFrame({"x": [own, "gold", "EU", "+", None], "n": range(5)})
    frame.to_csv(path := tmp_path / "t.csv", index=False)
    table, labels = (as_table(frame), {"x": "x"}) if trained_on == "frame" else (as_table(path), None)
    inputs = RawColumns.of(table, ["x"], labels, np.arange(5))
    for rows in (frame, path):
        assert inputs.rows(as_table(rows)).x.fillna("gap").tolist() == [own, "gold", "EU", "+", "gap"]


def test_the_missing_words_of_a_file_are_missing_to_a_pipeline_that_pandas_fed(tmp_path):
    (path := tmp_path / "t.csv").write_text("x,n\nred,1\nNA,2\nblue,3\n")
    inputs = RawColumns.of(as_table(pd.read_csv(path)), ["x"], {"x": "x"}, np.arange(3))
    assert inputs.rows(as_table(path)).x.isna().tolist() == [False, True, False]


def test_numbers_with_leading_zeros_get_the_answers_of_the_frame_that_pandas_reads(tmp_path):
    (path := tmp_path / "t.csv").write_text("x,n\n01,1\n02,2\n11,3\n")
    table = as_table(path)
    assert table.is_numeric("x")
    inputs = RawColumns.of(table, ["x"], None, np.arange(3))
    assert inputs.rows(table).x.tolist() == inputs.rows(as_table(pd.read_csv(path))).x.tolist() == [1, 2, 11]


def fitted_and_saved(values, path):
    frame = pd.DataFrame({" x": values * 30, "n": np.arange(90.0) ** 0.5 % 1, "y": ["a", "b", "b"] * 30})
    frame.to_csv(path, index=False)
    return make_pipeline(ColumnTransformer([("x", "passthrough", [" x"])]), one_hot()).fit(
        frame[[" x", "n"]], frame.y
    )


@pytest.mark.parametrize(
    "values",
    [[" gold", "gold", "tin"], ["?", "a", "b"], ["$5", "$6", "$7"], ["007", "7", "8"], ["01", "02", "03"]],
)
def test_a_fitted_model_gets_a_files_own_cells(values, tmp_path):
    model = fitted_and_saved(values, path := tmp_path / "t.csv")
    result = stabgen.certify(path, "y", model=model)
    assert result.empirical_risk == 0
    assert result.model.predict(path).tolist() == ["a", "b", "b"] * 30


@pytest.mark.parametrize(("first", "missing"), [("None", ""), (np.nan, "None")])
def test_a_word_that_a_fitted_model_could_have_met_in_two_ways_is_asked_about(first, missing, tmp_path):
    model = fitted_and_saved([first, "mild", "bad"], path := tmp_path / "t.csv")
    path.write_text(path.read_text().replace("\n,", "\nNone,"))
    with pytest.raises(ValueError, match=r"cells of 'x' are text, numbers or missing.*missing="):
        stabgen.certify(path, "y", model=model)
    assert stabgen.certify(path, "y", model=model, missing=missing).empirical_risk == 0


def test_a_column_that_was_saved_without_its_missing_cells_is_still_cleaned():
    column = RawColumn("x", "str", "text", originals=(" a",))
    read = column.read(as_table({"x": ["a", " b ", "?"]}), "x", verbatim=False)
    assert read.fillna("gap").tolist() == [" a", "b", "gap"]
