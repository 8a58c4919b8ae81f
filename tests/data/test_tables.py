"""Files as people save them give the clean file's values, or a message that names the cause."""

import gzip
import io

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from stabgen.data.tables import load_table, sources

HEADER = ["town", "income", "late"]
ROWS = [["Zürich", 1234.5, "yes"], ["Köln", 987.25, "no"], ["Zürich", None, "no"], ["Sète", 20500.0, "yes"]]


def text(separator=",", number=str, missing="", header=HEADER, label=str, end="\n"):
    rows = [[town, missing if income is None else number(income), label(late)] for town, income, late in ROWS]
    return "".join(separator.join(row) + end for row in [header, *rows])


def german(value):
    return f"{value:,.2f}".translate(str.maketrans(",.", ".,"))


def workbook(above=(), cover=False):
    book = openpyxl.Workbook()
    sheet = book.create_sheet("data") if cover else book.active
    book.active.append(["Report"] if cover else [])
    for row in [*above, HEADER, *ROWS]:
        sheet.append(row)
    book.save(content := io.BytesIO())
    return content.getvalue()


CLEAN = text()
# The contents, and a part of the notice that reports the guess.
VARIANTS = {
    "clean": (CLEAN, None),
    "tabs": (text("\t"), "tab"),
    "semicolons and decimal commas": (text(";", german), "decimal marks"),
    "thousands": (text(number=lambda value: f'"{value:,}"'), None),
    "spaced thousands": (text(";", lambda value: f"{value:,}".replace(",", "\u202f")), "semicolon"),
    "currency": (text(number=lambda value: f"${value}"), "unit '$'"),
    "sep line": ("sep=|\n" + text("|"), None),
    "byte-order mark": (CLEAN.encode("utf-8-sig"), None),
    "cp1252": (CLEAN.encode("cp1252"), "windows-1252"),
    "code fence": (f"```csv\n{CLEAN}```\n", None),
    "utf-16": (text("\t").encode("utf-16"), "utf-16"),
    "a NUL in a cell": (CLEAN.replace("yes", "yes\0"), None),
    "crlf": (text(end="\r\n"), None),
    "cr": (text(end="\r"), None),
    "title": ("Loans of 2024\nExported, by hand\n\n" + CLEAN, "line 4"),
    "padded title": ("Loans,,\n,,\n" + CLEAN, "line 3"),
    "blank rows": (text(end="\n,,\n\n"), None),
    "totals": (CLEAN + "Total,22721.75,\n", "totals"),
    "padding and case": (text(" , ", header=[" Town", "INCOME ", "Late"]), None),
    "cased labels": (CLEAN.replace("yes", " YES ", 1), "one label"),
    **{
        f"missing {word}": (text(missing=word), "as missing")
        for word in ("NA", "n/a", "NULL", "?", "-", "#N/A")
    },
    "gzip": (gzip.compress(CLEAN.encode()), None),
    "xlsx": (workbook(), None),
    "xlsx with a cover and a title": (workbook([["Loans"], []], cover=True), "sheet 'data'"),
    "parquet": (pd.DataFrame(ROWS, columns=HEADER).to_parquet(), None),
}


@pytest.fixture
def read(tmp_path):
    def from_content(content, **options):
        (tmp_path / "t").write_bytes(content if isinstance(content, bytes) else content.encode())
        return load_table(tmp_path / "t", **options)

    return from_content


@pytest.mark.parametrize("name", VARIANTS)
def test_a_variant_gives_the_clean_values(read, name):
    content, notice = VARIANTS[name]
    table = read(content)
    town, income, late = map(table.find, HEADER)
    assert [table.is_numeric(column) for column in (town, income, late)] == [False, True, False]
    assert table.numbers(income) == pytest.approx([1234.5, 987.25, np.nan, 20500], nan_ok=True)
    assert (table.labels(town).keys, table.labels(town).codes.tolist()) == (
        ["zürich", "köln", "sète"],
        [0, 1, 0, 2],
    )
    assert (table.labels(late).keys, table.labels(late).codes.tolist()) == (["yes", "no"], [0, 1, 1, 0])
    assert notice is None or notice in " ".join(table.notices)
    assert name != "clean" or not table.notices


def test_an_ambiguous_mark_is_refused_until_an_option_settles_it(read):
    content = "a;b\n1.234;x\n5.678;y\n"
    with pytest.raises(ValueError, match=r"line 2, column 'a'.*decimal='point'"):
        read(content).numbers("a")
    assert read(content, decimal="comma").numbers("a").tolist() == [1234, 5678]
    assert read(content, decimal="point").numbers("a").tolist() == [1.234, 5.678]


@pytest.mark.parametrize("word", ["twelve", "inf", "1.2.3"])
def test_a_stray_word_is_reported_by_line_and_column(read, word):
    content = f"a,b\n1,x\n\n2,x\n{word},y\n4,y\n"
    with pytest.raises(ValueError, match=f"line 5, column 'a': '{word}'"):
        read(content).numbers("a")
    assert np.isnan(read(content, missing=[word]).numbers("a")[2])
    assert not read(content, text_columns=["a"]).is_numeric("a")


def test_commas_in_names_and_numbers_are_no_separators(read):
    assert read("size, m;mass, kg\n1,5;2,5\n3,25;4,5\n").columns == ["size, m", "mass, kg"]
    table = read("size, m;mass\n1,5;2\n3,25;4\n7,5;6\n")
    assert (table.columns, table.numbers("size, m").tolist()) == (["size, m", "mass"], [1.5, 3.25, 7.5])


def test_a_stated_encoding_must_fit(read):
    assert read(CLEAN.encode("utf-16-be"), encoding="utf-16-be").columns == HEADER
    with pytest.raises(ValueError, match=r"not valid text.*0xfc.*encoding="):
        read(CLEAN.encode("cp1252"), encoding="utf-8")


def test_overrides(read):
    table = read("1 2\nkg m\n3 4\n5 6\n7 8\n", separator="space", header_row=1, first_row=3, last_row=4)
    assert table.numbers("2").tolist() == [4, 6]
    assert read("1,2\n3,4\n", header_row=0).columns == ["column 1", "column 2"]
    assert read("a,b\nПётр,1\n".encode("cp1251"), encoding="cp1251").labels("a").values == ["Пётр"]
    assert read("a,b\nyes,1\nYES,2\n", keep_case=True).labels("a").values == ["yes", "YES"]
    assert read('a,b\n"two\nlines",1\nz,2\n').lines.tolist() == [2, 4]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        (" \n\n", "is empty"),
        ("a,b\n", "no rows"),
        ("1,2\n3,4\n", "header_row=0"),
        ("a,b\n1,2\n3,4\n5,6,7\n8,9\n", "line 4, has 3 fields"),
        ('a,b\n1,"x\n2,y\n3,z\n', "line 2, opens a quote"),
        ("<!DOCTYPE html><p>", "HTML"),
        (bytes(range(1, 9)) * 9, "not a text file"),
        (b"%PDF-1.4", "not a text file"),
        (b"\xd0\xcf\x11\xe0", "Save the table as"),
        (CLEAN.encode("utf-16-le"), "UTF-16.*encoding="),
        (gzip.compress(b"a,b\n1,2\n")[:-6], "damaged gzip"),
        (workbook()[:300], "damaged"),
        (b"PAR1\x15 and no more", "damaged Parquet"),
    ],
    ids=lambda value: value if isinstance(value, str) else "bytes",
)
def test_a_bad_file_names_its_fault(read, content, message):
    with pytest.raises(ValueError, match=message):
        read(content)


def test_only_local_files_are_read(tmp_path):
    for path, message in (
        (tmp_path / "absent", "no file"),
        (tmp_path, "folder"),
        ("file://x/t.csv", "never URLs"),
    ):
        with pytest.raises(ValueError, match=message):
            load_table(path)


@pytest.mark.parametrize("variant", ["clean", "gzip", "xlsx", "parquet"])
@pytest.mark.parametrize(
    ("limit", "value"), [("MAX_ROWS", 3), ("MAX_COLUMNS", 2), ("MAX_CELLS", 11), ("MAX_BYTES", 70)]
)
def test_limits(read, monkeypatch, variant, limit, value):
    monkeypatch.setattr(sources, limit, value)
    with pytest.raises(ValueError, match=f"the limit is {value}"):
        read(VARIANTS[variant][0])


@pytest.mark.parametrize(
    "record",
    [
        '"' + "x" * 140_000 + ",z" * 5 + '",1',
        "",
        "a\rb,1",
        '"unclosed,1',
        "x,1,2,3,4",
        "Total",
        ",",
        'x,"1,5"',
        "\x00\x01,inf",
    ],
    ids=lambda record: repr(record[:12]),
)
def test_a_protected_record_changes_nothing_but_itself(read, record):
    table = read(f"a,b\nu,1.234\n{record}\nv,7\n", protected=True)
    assert (len(table), table.numbers("b")[[0, 2]].tolist()) == (3, [1.234, 7])
    assert (table.text().a[[0, 2]].tolist(), table.notices) == (["u", "v"], [])


def test_a_protected_parquet_cell_changes_nothing_but_itself(read):
    days = pa.array([0, 3_000_000, 1], pa.int32()).cast(pa.date32())
    pq.write_table(pa.table({"code": [10**17, None, 10**17 + 1], "day": days}), content := io.BytesIO())
    table = read(content.getvalue(), protected=True)
    assert table.labels("code").codes.tolist() == [0, -1, 1]
    assert table.numbers("day").tolist() == [0, 3_000_000, 1]
