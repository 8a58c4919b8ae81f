"""Replacing one protected row of a file shows in nothing but the choice, and moves no score too far."""

import csv
import gzip
import io
import json
import os
from decimal import Decimal
from itertools import cycle
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from stabgen.assessment.selection.from_table import prepare_rows
from stabgen.data.tables import load_table
from tests.data.workbooks import Stored, rows_as_xml, workbook_of

# Set higher for a longer search.
PAIRS = int(os.environ.get("STABGEN_NEIGHBOUR_PAIRS", "4"))
ROWS = 60
HEADER = ["size", "kind", "y", "note"]
ODD_TEXTS = [
    *(
        "",
        " ",
        "NA",
        "-0",
        "-0.0",
        "1e999",
        "-1e308",
        "1e-999",
        "nan",
        "1,234",
        "1.234,5",
        "(7)",
        "5 kg",
        "٣",
        "1.",
    ),
    *("0\0x", "b\0", "B", "b.", "new", "Total", "size", "\ufeff", "\x1b[2J", "😀", "9" * 5000, "x" * 140_000),
    *('12"', '"open', 'a "b" c', '""', "one\ntwo", "a\rb", "\x0c\x85\u2028", "a,b;c\td|e"),
    *("12%", "None", "mW", "MW", "12345678901234567890"),
]
ODD_STORED = [
    *(Stored('s="2"', "4155550123"), Stored('s="1"', "-1e17"), Stored('t="d"', "2016-12-31T23:59:60")),
    *(Stored('t="e"', "#SPILL!"), Stored('t="s"', "99"), Stored('t="b"', "1"), Stored('t="n"', "word")),
    *(Stored('t="str"', "&#1;"), -0.0, 1e308, float("nan")),
]
ODD_FLOATS = [-0.0, None, np.nan, np.inf, -1e308, 5e-324, 0.5]
COMMANDS = [
    "--target y --drop note --public sample.csv",
    "--target y --positive 0 --range size=0:9 --text kind --features size,kind --decimal point",
    "--target size --features kind,y --last-row 61 --public sample.csv --decimal point",
]


def clean_rows():
    rng = np.random.default_rng(1)
    sizes, kinds = rng.uniform(1, 9, ROWS).round(3).tolist(), rng.choice(["a", "b"], ROWS).tolist()
    return [[size, kind, float(size > 7), "x"] for size, kind in zip(sizes, kinds, strict=True)]


def pick(rng, choices):
    return choices[rng.integers(len(choices))]


def text_file(separator, encoding="utf-8", end="\n", pack=bytes, quoting=csv.QUOTE_MINIMAL):
    def write(rows, row, rng):
        if rng:
            texts = [text for text in ODD_TEXTS if end[-1] not in text]
            rows[row] = [pick(rng, texts) for _ in range(pick(rng, [0, 2, 4, 4, 4, 9]))]
        lines = []
        for cells in [HEADER, *rows]:
            csv.writer(line := io.StringIO(), delimiter=separator, quoting=quoting).writerow(cells)
            lines.append(line.getvalue().removesuffix("\r\n") + end)
        return pack("".join(lines).encode(encoding, errors="replace"))

    return write


def unquoted_file(separator):
    def write(rows, row, rng):
        # Two fixed rows hold a lone quote each, which the replaced row could pair with.
        rows[9][3], rows[-9][3] = '"Unfinished', 'Mix 12"'
        if rng:
            rows[row] = [pick(rng, ['"', '"a', 'b"', '""', "1", "Köln"]) for _ in HEADER]
        return "".join(separator.join(map(str, cells)) + "\n" for cells in [HEADER, *rows]).encode("cp1252")

    return write


def workbook_file(rows, row, rng):
    rows = [dict(zip("BCDE", cells, strict=True)) for cells in [HEADER, *rows]]
    if rng:
        columns = pick(rng, ["BCDE", "BCDE", "ABCDE", [*"BCDE", "XFD"], ""])
        rows[row + 1] = {column: pick(rng, pick(rng, [ODD_TEXTS, ODD_STORED])) for column in columns}
    return workbook_of(rows_as_xml(rows))


def parquet_file(**options):
    def write(rows, row, rng):
        rows = [[size, kind.encode(), y, b"x", 0, [1], Decimal(1)] for size, kind, y, _ in rows]
        if rng:
            texts = [None, b"M\xfcller", pick(rng, ODD_TEXTS).encode()]
            rows[row] = [
                *(pick(rng, ODD_FLOATS), pick(rng, texts), pick(rng, [-0.0, *ODD_FLOATS]), pick(rng, texts)),
                *(pick(rng, [None, 2**62]), pick(rng, [None, [], [2] * 999]), pick(rng, [None, Decimal(0)])),
            ]
        kinds = [
            pa.float64(),
            pa.binary(),
            pa.float64(),
            pa.binary(),
            pa.timestamp("ms"),
            None,
            pa.decimal128(3),
        ]
        columns = [pa.array(cells, kind) for cells, kind in zip(zip(*rows, strict=True), kinds, strict=True)]
        columns[1] = columns[1].view(pa.string())
        table = pa.table(columns, names=[*HEADER, "when", "list", "price"])
        pq.write_table(table, content := io.BytesIO(), row_group_size=25, **options)
        return content.getvalue()

    return write


FORMATS = {
    "csv": text_file(","),
    "csv with every cell quoted": text_file(",", end="\r\n", quoting=csv.QUOTE_ALL),
    "gzipped cp1252": text_file(";", "cp1252", pack=gzip.compress),
    "utf-16 with tabs": text_file("\t", "utf-16", "\r"),
    "tabs without quoting": unquoted_file("\t"),
    "commas without quoting": unquoted_file(","),
    "xlsx": workbook_file,
    "parquet": parquet_file(),
    "delta parquet": parquet_file(use_dictionary=False, column_encoding={"kind": "DELTA_BYTE_ARRAY"}),
}


def neighbours(name, pairs):
    """The clean file first, then files that differ from it in one protected row."""
    yield FORMATS[name](clean_rows(), None, None), None
    for seed in range(pairs):
        rng = np.random.default_rng(seed)
        # The first and last rows are the likeliest to set something for the others.
        row = pick(rng, [0, ROWS - 1, rng.integers(ROWS)])
        yield FORMATS[name](clean_rows(), row, rng), row


@pytest.fixture(autouse=True)
def sample(stabgen_command):
    Path("sample.csv").write_bytes(FORMATS["csv"](clean_rows()[::2], None, None))


@pytest.mark.parametrize("name", FORMATS)
def test_every_other_row_is_encoded_as_before(tmp_path, name):
    before = None
    for content, row in neighbours(name, 6 * PAIRS):
        (tmp_path / "t").write_bytes(content)
        table = load_table(tmp_path / "t", protected=True, decimal="point")
        prepared = prepare_rows(table, "y", load_table("sample.csv"), features=["size", "kind"])
        rows = np.column_stack([prepared.X, prepared.y, table.lines])
        before = before or (rows, table.notices)
        assert (rows.shape, table.notices) == (before[0].shape, before[1])
        assert set(np.flatnonzero((rows != before[0]).any(axis=1))) <= {row}
        assert np.isfinite(rows).all()
    assert before[0].shape[0] == ROWS
    assert set(before[0][:, -2]) == {-1, 1}


@pytest.mark.parametrize(("name", "options"), list(zip(FORMATS, cycle(COMMANDS), strict=False)))
def test_the_command_differs_only_in_its_choice(stabgen_command, capfd, name, options):
    seen = []
    for content, _ in neighbours(name, PAIRS):
        Path("t").write_bytes(content)
        result = stabgen_command(f"select t {options} --epsilon 1 --seed 0 --json --disclose")
        found = json.loads(result.stdout)
        risks = np.array(found.pop("empirical_risks"))
        public = {key: found[key] for key in found.keys() - {"index", "estimator", "certificate"}}
        seen.append((risks, public, result.stderr, capfd.readouterr().err))
        assert seen[-1][1:] == seen[0][1:]
        assert np.abs(risks - seen[0][0]).max() <= found["sensitivity"] < 0.5
    assert any((risks != seen[0][0]).any() for risks, *_ in seen)


def test_a_file_without_a_header_shows_nothing_of_its_first_row(stabgen_command):
    messages = set()
    for first in ("Ann;4;4", "Bob;5;6"):
        Path("t").write_text(f"{first}\nCy;1;2\n")
        messages.add(stabgen_command("select t --target y --epsilon 1", status=2).stderr)
    (message,) = messages
    assert "needs a header" in message


def test_a_negative_zero_is_zero(tmp_path):
    pq.write_table(pa.table({"y": [-0.0, 0.0, 1.0]}), tmp_path / "t")
    assert load_table(tmp_path / "t", protected=True).labels("y").keys == ["0", "1"]


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r", "\r\r\n"])
def test_one_line_is_one_record(tmp_path, end):
    (tmp_path / "t").write_bytes(
        end.join(["a,b", '"open,1', "", 'shut",3', ' "x,""y""" ,4', "", ""]).encode()
    )
    cells = load_table(tmp_path / "t", protected=True).text().to_numpy().tolist()
    assert cells == [['"open', "1"], ["", ""], ['shut"', "3"], ['x,"y"', "4"], ["", ""]]


def test_no_record_is_too_long_or_counts_twice_towards_a_limit(tmp_path, monkeypatch):
    monkeypatch.setattr("stabgen.data.tables.sources.MAX_ROWS", 2)
    monkeypatch.setattr("stabgen.data.tables.sources.MAX_RECORD_CHARACTERS", 10)
    (tmp_path / "t").write_bytes(b'a\tb\n"' + b"\r\t" * 6000 + b"\nx\t2\n")
    assert load_table(tmp_path / "t", protected=True).lines.tolist() == [2, 3]
    (tmp_path / "t").write_text("a,b\nx,1\nx,2\nx,3\n")
    with pytest.raises(ValueError, match="the limit is 2 rows"):
        load_table(tmp_path / "t", protected=True)
