"""Small files that stand for huge tables are refused before they are unpacked."""

import gzip
import io
import tracemalloc

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import stabgen
from stabgen.data import preprocessing
from stabgen.data.tables import load_table, sources
from tests.data.workbooks import workbook_of

LONG = "a" * 100_000


def parquet(column, copies=1, **options):
    table = pa.table({"t": column})
    with pq.ParquetWriter(content := io.BytesIO(), table.schema, compression="zstd", **options) as writer:
        for _ in range(copies):
            writer.write_table(table)
    return content.getvalue()


def repeated(count):
    return pa.DictionaryArray.from_arrays(np.zeros(count, np.int32), [LONG])


def shared(cell):
    rows = "".join(f'<row r="{line}">{cell.format(line)}</row>' for line in range(1, 400))
    return workbook_of(rows, f"<sst><si><t>{LONG}</t></si></sst>")


DELTA = {"use_dictionary": False, "column_encoding": {"t": "DELTA_BYTE_ARRAY"}}
BOMBS = {
    "long line": (lambda: gzip.compress(b"x,y\n" + b"ab," * 2_000_000), "characters and 5,000 columns"),
    "wide line": (lambda: b"x,y\n" + b"ab," * 6000, "5,000 columns"),
    "wide record of many lines": (lambda: b"x,y\n" + b'"\n",' * 6000 + b"z", "5,000 columns"),
    "short lines": (lambda: gzip.compress(b"x\r" * 6_000_000), "5,000,000 rows"),
    "far cell": (lambda: workbook_of('<row r="99999"><c r="ZZ99999"><v>1</v></c></row>'), "cells"),
    "far cell without an address": (
        lambda: workbook_of('<row r="19000">' + "<c/>" * 4999 + "<c><v>1</v></c></row>"),
        "cells",
    ),
    "shared text": (lambda: shared('<c r="A{}" t="s"><v>0</v></c>'), "bytes"),
    "shared text, oddly written": (lambda: shared("<c t='s'><v> 0</v></c>"), "bytes"),
    "fixed width": (lambda: parquet(pa.array([LONG.encode()] * 20, pa.binary(len(LONG))), 20), "bytes"),
    "dictionary": (lambda: parquet(repeated(400)), "bytes"),
    "dictionary in a list": (lambda: parquet(pa.ListArray.from_arrays([0, 400], repeated(400))), "bytes"),
    "shared prefixes": (lambda: parquet(pa.array([LONG] * 40), 10, **DELTA), "bytes"),
    "runs in a list": (
        lambda: parquet(pa.ListArray.from_arrays([0, 10**6], np.zeros(10**6, bool)), 4),
        "bytes",
    ),
}


@pytest.mark.parametrize("name", BOMBS)
def test_a_small_file_that_stands_for_a_huge_table_is_refused(tmp_path, monkeypatch, name):
    monkeypatch.setattr(sources, "MAX_BYTES", 20_000_000)
    make, limit = BOMBS[name]
    (tmp_path / "t").write_bytes(make())
    tracemalloc.start()
    try:
        with pytest.raises(ValueError, match=f"too large: the limit is .*{limit}"):
            load_table(tmp_path / "t")
        assert tracemalloc.get_traced_memory()[1] < 100e6
    finally:
        tracemalloc.stop()


def test_a_nearly_empty_sheet_is_read_without_filling_it(tmp_path):
    rows = '<row r="1"><c r="A1" t="str"><v>a</v></c></row><row r="9000"><c r="GJH9000"><v>1</v></c></row>'
    (tmp_path / "t").write_bytes(workbook_of(rows))
    tracemalloc.start()
    try:
        assert load_table(tmp_path / "t", header_row=1).lines.tolist() == [9000]
        assert tracemalloc.get_traced_memory()[1] < 100e6
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("limit", [1000, 3000])
def test_too_many_encoded_values_are_refused_before_any_fit(monkeypatch, limit):
    """The pilot's 20 rows meet fewer categories than the table has, so only the table passes 3,000."""
    rng = np.random.default_rng(0)
    kinds = np.where(rng.random(200) < 0.7, "usual", [f"k{code}" for code in rng.integers(40, size=200)])
    monkeypatch.setattr(preprocessing, "MAX_ENCODED_VALUES", limit)
    monkeypatch.setattr(preprocessing.Encoder, "in_ball", lambda *_: pytest.fail("Rows were encoded."))
    with pytest.raises(ValueError, match=f"200 rows of .* pass the limit of {limit:,} values"):
        stabgen.certify(pd.DataFrame({"kind": kinds, "y": [0, 1] * 100}), "y")


def test_protected_lines_are_counted_before_they_are_split(tmp_path, monkeypatch):
    monkeypatch.setattr("stabgen.data.tables.protected._cells", lambda *_: pytest.fail("split"))
    (tmp_path / "t.csv").write_bytes(b"a,y\r" + b"1\r" * 10_000_001)
    with pytest.raises(ValueError, match="5,000,000 rows"):
        load_table(tmp_path / "t.csv", protected=True)
