"""A Parquet file as a frame, unpacked only once it is known to be of a safe size."""

from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from stabgen.data.tables import sources
from stabgen.data.tables.sources import check_size
from stabgen.text import listed, shown

# In this encoding each text may repeat the one before it at no cost, so metadata do not show its size.
_SHARED_PREFIXES = "DELTA_BYTE_ARRAY"
_MIN_BATCH_ROWS = 8


def read_parquet(data: bytes, source: str, notices: list[str], *, protected: bool) -> pd.DataFrame:
    """The columns of a Parquet file, with their own types. A named index counts as a column."""
    try:
        table = _read_within_limits(data, source, notices, protected=protected)
        columns = list(map(_plain, table.columns))
        for position, (name, column) in enumerate(zip(table.column_names, columns, strict=True)):
            # Python refuses some dates, so that a protected one must never be tried.
            if pa.types.is_temporal(column.type) and (protected or not _fits_python(column)):
                columns[position] = _as_integers(column)
                if not protected:
                    notices.append(
                        f"{source}: column {shown(name)} holds an impossible date, so it is read as numbers."
                    )
        frame: pd.DataFrame = pa.table(columns, names=table.column_names).to_pandas(types_mapper=_nullable)
    except (pa.ArrowException, OSError, OverflowError) as error:
        raise ValueError(
            f"{source} is a damaged Parquet file, or one that Arrow cannot read ({error}). "
            "Copy or export it again."
        ) from None
    return frame


def _read_within_limits(data: bytes, source: str, notices: list[str], *, protected: bool) -> Any:
    file = pq.ParquetFile(pa.BufferReader(data))
    about, fields = file.metadata, [f for f in file.schema_arrow if not f.name.startswith("__index_level_")]
    groups = [about.row_group(index) for index in range(about.num_row_groups)]
    rows = max(about.num_rows, sum(group.num_rows for group in groups))
    check_size(source, rows=rows, columns=about.num_columns)
    nested = {field.name for field in fields if pa.types.is_nested(_storage(field.type))}
    # The length of a protected list is secret, so it may not count towards a limit.
    unread, dictionaries, in_batches, size, values = set(nested if protected else ()), [], {}, 0, 0
    for index, (name, *_) in enumerate(file.reader.column_paths):
        leaf, chunks = about.schema.column(index), [group.column(index) for group in groups]
        count, stored = sum(c.num_values for c in chunks), sum(c.total_uncompressed_size for c in chunks)
        encodings = {encoding for chunk in chunks for encoding in chunk.encodings}
        if leaf.physical_type == "BYTE_ARRAY" and name not in unread:
            has_dictionary = any("DICTIONARY" in encoding for encoding in encodings)
            if has_dictionary and not any("DELTA" in encoding for encoding in encodings):
                dictionaries.append(leaf.path)
            elif has_dictionary or _SHARED_PREFIXES in encodings:
                if name in nested and count * stored > sources.MAX_BYTES:
                    unread.add(name)
                else:
                    in_batches[leaf.path] = max(chunk.total_uncompressed_size for chunk in chunks)
        if name not in unread:
            size, values = size + max(stored, count * max(8, leaf.length or 0)), values + count
    check_size(source, size=size, cells=values)
    if unread and not protected:
        notices.append(f"{source}: the lists in {listed(sorted(unread))} may be huge, and count as missing.")
    _check_in_batches(file, in_batches, source)
    # As a dictionary, a long text that is repeated in every row is held once, and can be measured.
    file = pq.ParquetFile(pa.BufferReader(data), read_dictionary=dictionaries)
    names = list(dict.fromkeys(field.name for field in fields if field.name not in unread))
    table = file.read(columns=names) if len(names) < len(file.schema_arrow) else file.read()
    check_size(source, size=sum(_unpacked_size(chunk) for column in table.columns for chunk in column.chunks))
    for position, field in enumerate(fields):
        if field.name in unread:
            table = table.add_column(position, field.name, pa.nulls(rows, pa.string()))
    return table


def _check_in_batches(file: Any, longest_possible: dict[str, int], source: str) -> None:
    """Measure columns that Arrow cannot hold as dictionaries, a safe number of rows at a time."""
    unpacked = 0
    for path, length in longest_possible.items():
        batch_rows = max(_MIN_BATCH_ROWS, sources.MAX_BYTES // 4 // max(length, 1))
        for batch in file.iter_batches(min(batch_rows, 65_536), columns=[path], use_threads=False):
            unpacked += batch.nbytes
            check_size(source, size=unpacked)


def _storage(kind: Any) -> Any:
    return getattr(kind, "storage_type", kind)


def _unpacked_size(array: Any) -> int:
    """The bytes that ``array`` takes once each use of a dictionary's text is written out."""
    array = getattr(array, "storage", array)
    if pa.types.is_struct(array.type):
        return sum(map(_unpacked_size, array.flatten()))
    if pa.types.is_nested(array.type):
        return _unpacked_size(array.values)
    if pa.types.is_dictionary(array.type) and _is_text(array.type.value_type):
        lengths = pc.binary_length(array.dictionary).cast(pa.int64())
        return int(pc.sum(lengths.take(array.indices)).as_py() or 0)
    return int(array.nbytes)


def _is_text(kind: Any) -> bool:
    return "string" in str(kind).partition("<")[0] or "binary" in str(kind).partition("<")[0]


def _plain(column: Any) -> Any:
    """A column whose cells pandas converts one by one, so that none can fail or change another."""
    column = column.cast(_storage(column.type))
    if pa.types.is_dictionary(column.type):
        kind = pa.large_binary() if _is_text(column.type.value_type) else column.type.value_type
        column = pa.chunked_array([c.dictionary.cast(kind).take(c.indices) for c in column.chunks], kind)
    if _is_text(column.type):
        cells = column.cast(pa.large_binary())
        try:
            return cells.cast(pa.large_string())
        except pa.ArrowInvalid:
            texts = [(cell or b"").decode(errors="backslashreplace") for cell in cells.to_pylist()]
            return pa.array(texts, pa.large_string())
    return column


def _as_integers(times: Any) -> Any:
    return times.cast(pa.int32() if times.type.bit_width == 32 else pa.int64())


def _fits_python(times: Any) -> bool:
    counts = _as_integers(times)
    try:
        pa.array(pc.min_max(counts).as_py().values(), counts.type).cast(times.type).to_pylist()
    except (OverflowError, ValueError):
        return False
    return True


def _nullable(kind: Any) -> Any:
    """Otherwise one null would turn a column's whole numbers into floats."""
    is_kept = pa.types.is_integer(kind) or pa.types.is_boolean(kind) or pa.types.is_large_string(kind)
    return pd.ArrowDtype(kind) if is_kept else None
