"""A Parquet file as a frame, read only once its metadata show it to be of a safe size."""

from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from stabgen.data.tables.sources import check_size


def read_parquet(data: bytes, source: str, *, protected: bool) -> pd.DataFrame:
    """The columns of a Parquet file, with their own types. A named index counts as a column."""
    try:
        about = pq.read_metadata(pa.BufferReader(data))
        groups = [about.row_group(index) for index in range(about.num_row_groups)]
        chunks = [group.column(index) for group in groups for index in range(group.num_columns)]
        size = max(sum(group.total_byte_size for group in groups), 8 * sum(c.num_values for c in chunks))
        check_size(source, rows=about.num_rows, columns=about.num_columns)
        check_size(source, size=size)
        # As a dictionary, a long text that is repeated in every row is held once.
        texts = list({chunk.path_in_schema for chunk in chunks if chunk.physical_type == "BYTE_ARRAY"})
        table = pq.ParquetFile(pa.BufferReader(data), read_dictionary=texts).read()
        table = table.drop_columns([name for name in table.column_names if name.startswith("__index_level_")])
        if protected:
            table = pa.table([_beyond_error(column) for column in table.columns], names=table.column_names)
        frame: pd.DataFrame = table.to_pandas(ignore_metadata=True, types_mapper=_nullable)
    except (pa.ArrowException, OSError) as error:
        raise ValueError(f"{source} is a damaged Parquet file ({error}). Copy or export it again.") from None
    return frame


def _nullable(kind: Any) -> Any:
    """Otherwise one null would turn a column's whole numbers into floats."""
    return pd.ArrowDtype(kind) if pa.types.is_integer(kind) or pa.types.is_boolean(kind) else None


def _beyond_error(column: Any) -> Any:
    """Python refuses some dates, also inside lists, and its error would quote a secret cell."""
    if pa.types.is_nested(column.type):
        return pa.nulls(len(column), pa.string())
    if pa.types.is_temporal(column.type):
        return column.cast(pa.int32() if column.type.bit_width == 32 else pa.int64())
    return column
