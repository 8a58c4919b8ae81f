"""What a cell means: long numbers, units, letter case, and words that may or may not be missing."""

from dataclasses import replace

import pandas as pd
import pytest

from stabgen.data.tables import as_table, load_table, read_table
from stabgen.data.targets import class_target, rows_with_target
from tests.data.workbooks import Stored, rows_as_xml, workbook_of

pytestmark = pytest.mark.filterwarnings("ignore::stabgen.TableNotice")
LONG = 1234567890123456789


@pytest.fixture
def saved(tmp_path):
    def save(*cells, content=None):
        text = "x,n\n" + "".join(f'"{cell}",{row}\n' for row, cell in enumerate(cells))
        (tmp_path / "t").write_bytes(content or text.encode())
        return tmp_path / "t"

    return save


@pytest.mark.parametrize(
    "cells",
    [
        [LONG, LONG + 1],
        [LONG, "", -LONG],
        [LONG * 100, LONG * 100 + 1],
        [LONG * 100, 5],
        [f"{LONG:,}", f"{LONG + 1:,}"],
        ["02134", "", "2134"],
        [f"0{LONG}", LONG],
    ],
)
def test_an_identifier_keeps_every_digit(saved, cells):
    found = read_table(saved(*cells)).x
    assert ["" if pd.isna(cell) else str(cell) for cell in found] == list(map(str, cells))


@pytest.mark.parametrize("form", ["csv", "parquet", "xlsx"])
def test_long_integers_with_a_gap_stay_apart_in_every_format(saved, form):
    frame = pd.DataFrame({"x": pd.array([LONG, None, LONG + 1], dtype="Int64"), "n": [1, 2, 3]})
    rows = [
        {"A": "x", "B": "n"},
        {"A": Stored("", LONG), "B": 1},
        {"B": 2},
        {"A": Stored("", LONG + 1), "B": 3},
    ]
    content = {
        "csv": frame.to_csv(index=False).encode(),
        "parquet": frame.to_parquet(),
        "xlsx": workbook_of(rows_as_xml(rows)),
    }
    pd.testing.assert_frame_equal(read_table(path := saved(content=content[form])), frame, check_exact=True)
    table = load_table(path)
    assert (table.is_numeric("x"), table.labels("x").codes.tolist()) == (False, [0, -1, 1])


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["6.02e23", "1"], [6.02e23, 1]),
        (["08.5", "10"], [8.5, 10]),
        (["12%", "0", "0", "15 %"], [12, 0, 0, 15]),
        (["$5", "6", "7"], [5, 6, 7]),
    ],
)
def test_measurements_stay_numbers(saved, cells, values):
    path = saved(*cells)
    assert read_table(path).x.tolist() == values
    table = load_table(path)
    assert table.following({"x": table.convention("x")}).numbers("x").tolist() == values


@pytest.mark.parametrize(
    ("cells", "line"),
    [
        (["12%", "0.12", "15%"], 3),
        (["0.12", "0.2", "15%"], 2),
        (["1.2 M", "800", "3 M"], 3),
        (["5 kg", "300 g", "2 kg"], 3),
        (["$5", "€6", "£7"], 3),
    ],
)
def test_mixed_units_are_refused(saved, cells, line):
    with pytest.raises(ValueError, match=f"line {line}, column 'x'.*one unit, or pass text_columns"):
        read_table(saved(*cells))
    assert read_table(saved(*cells), text_columns="x").x.tolist() == cells


@pytest.mark.parametrize(
    ("first", "new"), [("12%", ["0.12"]), ("12%", ["5%", "7"]), ("0.12", ["12%"]), ("$5", ["€5"])]
)
def test_new_rows_in_another_unit_are_refused(saved, first, new):
    conventions = {"x": load_table(saved(first)).convention("x")}
    with pytest.raises(ValueError, match="where the first table had"):
        load_table(saved(*new)).following(conventions).numbers("x")


@pytest.mark.parametrize(
    ("labels", "count"),
    [
        (["Yes", "yes", "YES", "no", "No", "NO"], 2),
        (["Bank of Italy", "BANK OF ITALY", "Köln", "KÖLN"], 2),
        (["mW", "MW", "5 mAh", "5 MAH", "Mb/s", "MB/s"], 6),
        (["AA", "Aa", "aa", "a", "A"], 5),
        (["None", "Mild", "nil", "Na", "NA", ""], 4),
    ],
)
def test_which_labels_are_one(saved, labels, count):
    for table in (load_table(saved(*labels)), as_table({"x": labels})):
        assert len(table.labels("x").keys) == count


def test_the_first_rules_still_serve_the_models_that_were_saved_under_them(saved):
    like = replace(load_table(saved("a")).template, revision=1)
    for rows in (saved("mW", "MW", "None"), {"x": ["mW", "MW", "None"]}):
        assert as_table(rows, like=like).labels("x").codes.tolist() == [0, 0, -1]
    assert load_table(saved("12%", "3", "5%"), like=like).numbers("x").tolist() == [12, 3, 5]


@pytest.mark.parametrize(
    ("cells", "gaps"),
    [(["EU", "NA", ""], 1), (["+", "-", "n/a"], 1), (["red", "NA", "-"], 2), (["1", "None", "2"], 1)],
)
def test_a_word_that_is_written_like_the_labels_is_one(saved, cells, gaps):
    assert read_table(saved(*cells)).x.isna().sum() == gaps


def classes(path, **options):
    return class_target(
        rows_with_target(load_table(path, **options), "x"), "x", None, is_complete=True
    ).labels


def test_none_is_a_class_and_a_few_missing_targets_are_left_out(saved):
    assert classes(saved(*["None", "Mild"] * 10, "NA", "?", "")) == ("Mild", "None")
    assert classes(saved(*["0", "1", "NA"] * 10, "None")) == ("0", "1")


@pytest.mark.parametrize(
    ("cells", "word"),
    [(["EU", "AS"] * 20 + ["NA"], "NA"), (["null", "real"] * 5, "null"), (["1", "None"] * 5, "None")],
)
def test_a_target_word_that_could_be_a_class_is_asked_about(saved, cells, word):
    with pytest.raises(ValueError, match=f"is '{word}' in .* name it in missing="):
        classes(saved(*cells))
    assert word in classes(saved(*cells), missing="")
