"""Quotes, repeated headers, row names, Parquet's encodings and the public `read_table`."""

import io
import tarfile
import warnings

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from stabgen.data.table_population import table
from stabgen.data.tables import as_table, load_table, read_table
from stabgen.data.tables.notices import TableNotice
from stabgen.data.whole_table import WholeTable
from tests.data.workbooks import Stored, rows_as_xml, workbook_of


@pytest.fixture
def saved(tmp_path):
    def save(content):
        (tmp_path / "t").write_bytes(content if isinstance(content, bytes) else content.encode())
        return tmp_path / "t"

    return save


def cells(path, **options):
    return load_table(path, **options).text().to_numpy().tolist()


@pytest.mark.parametrize("separator", ["\t", "|"])
@pytest.mark.parametrize("place", [0, 1, 2])
@pytest.mark.parametrize("titles", [{1: '"Open'}, {1: '"Open', 2: '12"'}, {0: '"Open', 4: '12"'}, {4: '"'}])
def test_a_lone_quote_is_text_where_lines_are_whole_rows(saved, separator, place, titles):
    rows = [[str(row), "7"] for row in range(5)]
    for index, row in enumerate(rows):
        row.insert(place, titles.get(index, "song"))
    path = saved("".join(separator.join(row) + "\n" for row in [["a", "b", "c"], *rows]))
    assert cells(path) == cells(path, quoting=False) == rows
    assert "(override: quoting=True)" in load_table(path).notices[-1]


def test_lone_quotes_on_every_line(saved):
    assert cells(saved("a\tb\n" + '12"\t"Open\n' * 3000)) == [['12"', '"Open']] * 3000


def test_a_true_cell_of_several_lines_stays_one_and_is_reported(saved):
    path = saved('a\tb\n"one\ntwo"\t1\n"x ""y"""\t2\nz\t3\n')
    assert cells(path) == [["one\ntwo", "1"], ['x "y"', "2"], ["z", "3"]]
    assert "first on line 2 (override: quoting=False)" in load_table(path).notices[-1]


def test_quotes_that_swallow_rows_of_a_csv_file_need_an_option(saved):
    path = saved('a,b\n"Open,1\nsong,2\n12",3\nz,4\n')
    with pytest.raises(ValueError, match=r"joins lines 2 to 4.*quoting=False.*quoting=True"):
        load_table(path)
    assert cells(path, quoting=False) == [['"Open', "1"], ["song", "2"], ['12"', "3"], ["z", "4"]]
    assert cells(path, quoting=False, protected=True) == cells(path, quoting=False)
    assert cells(path, quoting=True) == [["Open,1\nsong,2\n12", "3"], ["z", "4"]]
    assert len(table(path=path, target="b", task="regression", features=["a"], quoting=False).features) == 4


@pytest.mark.parametrize(
    "second",
    [
        "Größe,ripe\n",
        "\ufeffGröße,ripe\n",
        '\ufeff"Größe","ripe"\n',
        " GRÖSSE ,Ripe,\n",
        "Report\n\nGröße,ripe\n",
    ],
)
def test_a_repeated_header_is_left_out(saved, second):
    path = saved(f"Report\nGröße,ripe\n1,no\n2,ripe\n{second}3,yes\n4,no\n5,no\n")
    assert cells(path) == [["1", "no"], ["2", "ripe"], ["3", "yes"], ["4", "no"], ["5", "no"]]
    assert "1 line(s) that repeat the header" in load_table(path).notices[-1]


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("a,b\n,\n1,x\n\n , \n2,y\n,\n\n", ["", "1", "", "2", ""]),
        ('Title\n\na\n1\n\n""\n2\n', ["1", "", "", "2"]),
        ("a\r\n\r\n", [""]),
        (workbook_of(rows_as_xml([{"A": "a", "B": "b"}, {"A": 1}, {}, {"A": 2}])), ["1", "", "2"]),
    ],
    ids=["several columns", "one column", "nothing else", "workbook"],
)
@pytest.mark.parametrize("quoting", [None, False])
def test_new_rows_keep_their_empty_ones(saved, content, expected, quoting):
    like = load_table(saved("a,b\n1,x\n,\n"), quoting=quoting).template
    assert [row[0].strip('"') for row in cells(saved(content), like=like)] == expected


@pytest.mark.parametrize(
    "content",
    [
        "5.1,3.5,setosa\n4.9,3,virginica\n4.7,3.2,setosa\n",
        "?,3.5,rare\n4.9,3,setosa\n4.7,3.2,setosa\n",
        "Ann,0,1\nBob,1,1\nCy,0,0\n",
        "ham\tSee you\nspam\tWin now\nham\tAt six\nham\tFine\nspam\tFree\n",
        "2024-01-31,Ann\n2024-02-01,Bob\n2024-02-02,Cy\n",
        "Flowers\n\n5.1,3.5,a\n4.9,3,b\n4.7,3.2,a\n",
    ],
)
def test_a_first_row_that_looks_like_data_is_not_taken_for_the_header(saved, content):
    with pytest.raises(ValueError, match=r"looks like data.*header_row=0"):
        load_table(saved(content))


@pytest.mark.parametrize("header", ["land,2019,2020", "y,0,1", "land,size,2020", ",x1,x2"])
def test_numbers_can_be_names(saved, header):
    assert len(load_table(saved(header + "\nPeru,5,7\nChad,6,8\nPeru,4,9\n"))) == 3


def test_a_last_row_is_one_of_totals_only_if_it_adds_up(saved):
    like = load_table(saved("kind,cost\npart,1\nnone,2\nTotal,3\n")).template
    path = saved("kind,cost\npart,1\nnone,2\ntotal,9\n")
    with pytest.raises(ValueError, match=r"last_row=3 to leave it out, or last_row=4"):
        load_table(path)
    assert len(load_table(path, like=like)) == len(load_table(path, last_row=4)) == 3


def test_a_label_that_reads_total_loses_no_row(saved):
    like = load_table(saved("knee,stays\npartial,1\npartial,2\n")).template
    assert len(load_table(saved("knee,stays\npartial,1\ntotal,1\n"), like=like)) == 2
    with pytest.raises(ValueError, match="holds no column's sum"):
        load_table(saved("knee,falls,age\npartial,0,60\npartial,0,70\ntotal,0,65\n"))


def test_the_rule_of_a_markdown_table_is_no_row(saved):
    assert cells(saved("| a | b |\n|---|:---:|\n| 1 | x |\n")) == [["1", "x"]]


def test_a_repeated_header_in_another_order_is_refused(saved):
    with pytest.raises(ValueError, match="line 3, repeats the header with its columns in another order"):
        load_table(saved("a,b\nx,y\nb,a\ny,x\n"))


def test_data_that_equal_the_header_by_chance_are_kept(saved):
    assert cells(saved("0,1\n1,1\n0,1\n"), header_row=1) == [["1", "1"], ["0", "1"]]
    assert cells(saved("a,b\nb,a\na,b\na,a\n"), header_row=1) == [["b", "a"], ["a", "b"], ["a", "a"]]


def test_a_repeated_header_in_a_frame_is_no_class():
    whole = WholeTable.of(as_table({"w": ["1", "w", "2", "3"], "y": ["no", "y", "yes", "no"]}), "y")
    assert (whole.y.tolist(), whole.encoder.is_numeric) == ([-1, 1, -1], {"w": True})


@pytest.mark.parametrize("separator", ["\t", " ", ",", ";"])
@pytest.mark.parametrize("names", [["1", "2", "3"], ["Fiat", "Audi", "Kia"]])
@pytest.mark.parametrize("first", [["10", "80", "10"], ["red", "green", "red"]])
def test_the_row_names_of_r_are_left_out(saved, separator, names, first):
    rows = [list(row) for row in zip(first, ["no", "yes", "no"], strict=True)]
    lines = ['"a" "b"', *(f'"{name}" {a} "{b}"' for name, (a, b) in zip(names, rows, strict=True))]
    path = saved("\n".join(lines).replace(" ", separator))
    assert load_table(path).columns == ["a", "b"]
    assert cells(path) == cells(path, protected=True, row_names=True) == rows


def test_a_decimal_comma_or_a_last_separator_does_not_pass_for_row_names(saved):
    assert cells(saved("a,b\n1,x,\n2,y,\n")) == [["1", "x"], ["2", "y"]]
    for content in ("id,price\n1,2,5\n2,3,75\n", "price\n1,5\n2,75\n"):
        with pytest.raises(ValueError, match=r"row_names=True.*decimal comma"):
            load_table(saved(content), header_row=1)


@pytest.mark.parametrize("encoding", ["PLAIN", "DELTA_BYTE_ARRAY", "DELTA_LENGTH_BYTE_ARRAY"])
@pytest.mark.parametrize("kind", [pa.string(), pa.large_string(), pa.binary()])
def test_parquet_encodings(saved, encoding, kind):
    columns = pa.table({"x": [0.5, 1.5, 2], "n": [1, None, 3], "y": pa.array(["a", None, "ab"]).cast(kind)})
    encodings = {"x": "BYTE_STREAM_SPLIT", "n": "DELTA_BINARY_PACKED", "y": encoding}
    pq.write_table(columns, content := io.BytesIO(), use_dictionary=False, column_encoding=encodings)
    assert cells(saved(content.getvalue())) == [["0.5", "1", "a"], ["1.5", "", ""], ["2", "3", "ab"]]


@pytest.mark.parametrize(
    "odd", [Stored('s="2"', "4155550123"), Stored('t="e"', "#SPILL!"), Stored('s="1"', "-1e17")]
)
def test_an_odd_cell_in_an_unused_column_of_a_workbook_is_no_error(saved, odd):
    rows = [{"A": "a", "B": "b"}, {"A": 1.5, "B": odd}, {"A": 2, "B": "x"}]
    assert load_table(saved(workbook_of(rows_as_xml(rows)))).numbers("a").tolist() == [1.5, 2]


@pytest.mark.parametrize("protected", [False, True])
def test_arff_is_named(saved, protected):
    with pytest.raises(ValueError, match="is an ARFF file"):
        load_table(saved("% Iris\n\n@RELATION iris\n@attribute a real\n@data\n1\n"), protected=protected)


def test_an_impossible_date_in_parquet_is_a_number(saved):
    pq.write_table(pa.table({"day": pa.array([0, 3_000_000], pa.date32())}), content := io.BytesIO())
    found = load_table(saved(content.getvalue()))
    assert found.numbers("day").tolist() == [0, 3_000_000]
    assert "'day' holds an impossible date" in found.notices[0]


def test_a_protected_row_does_not_make_a_file_arff(saved):
    assert len(load_table(saved("% fat,y\n@relation a,1\n2,0\n"), protected=True)) == 2


def test_a_number_finds_a_column_without_a_name(saved):
    assert load_table(saved("1,2\n3,4\n"), header_row=0).find(2) == "column 2"
    with pytest.raises(ValueError, match="a column of"):
        load_table(saved("a,b\n3,4\n")).find(2)


@pytest.mark.parametrize(
    ("column", "is_numeric"),
    [(["1", "2", "3+"], False), (["02134", "10115", "75001"], False), (["1,5", "2", None], True)],
)
@pytest.mark.parametrize("dtype", [object, "string", "category"])
def test_a_frames_text_is_text_unless_it_is_all_numbers(column, is_numeric, dtype):
    frame = as_table(pd.DataFrame({"a": pd.Series(column, dtype=dtype)}))
    assert frame.is_numeric("a") == is_numeric
    assert f"read as {'numbers' if is_numeric else 'categories'}" in frame.notices[0]


def test_read_table_gives_a_frame_and_warns_of_its_guesses(saved):
    path = saved(
        "Stock\nid;n;price;kind\n90071992547409931;1;1.120,5;Pear\n2;2;NA;pear\n3;3;7;\n4;4;8;Pear\n"
    )
    with pytest.warns(TableNotice) as caught:
        frame = read_table(path)
    expected = {
        "id": [90071992547409931, 2, 3, 4],
        "n": [1, 2, 3, 4],
        "price": [1120.5, np.nan, 7, 8],
        "kind": ["Pear", "Pear", np.nan, "Pear"],
    }
    pd.testing.assert_frame_equal(frame, pd.DataFrame(expected), check_exact=True)
    assert "(override: header_row=)" in " ".join(str(each.message) for each in caught)
    assert {each.filename for each in caught} == {__file__}


def test_read_table_keeps_parquets_types(saved):
    days = pd.to_datetime(["2024-02-29", "2024-03-01"]).as_unit("ms")
    frame = pd.DataFrame({"n": [1, 2], "x": [0.5, np.nan], "ok": [True, False], "day": days, "t": ["a", "b"]})
    with warnings.catch_warnings(action="error"):
        pd.testing.assert_frame_equal(read_table(saved(frame.to_parquet())), frame)


@pytest.mark.parametrize("layout", [tarfile.GNU_FORMAT, tarfile.PAX_FORMAT])
def test_a_tar_archive_is_refused_and_a_row_cannot_pass_for_one(saved, tmp_path, layout):
    with tarfile.open(tmp_path / "packed", "w:gz", format=layout) as archive:
        archive.add(saved("a,b\n" + "1,2\n" * 500), "t.csv")
    with pytest.raises(ValueError, match="not a text file"):
        load_table(tmp_path / "packed")
    assert len(cells(saved("a,b\n1,".ljust(257, "x") + "ustar\0\n"), protected=True)) == 1


def test_row_names_that_repeat_are_refused_with_the_option_that_reads_them(saved):
    path = saved('"a" "b"\n"1" 5 "no"\n"2" 6 "yes"\n' * 2)
    with pytest.raises(ValueError, match="row_names=True"):
        load_table(path)
    assert cells(path, row_names=True) == [["5", "no"], ["6", "yes"]] * 2
