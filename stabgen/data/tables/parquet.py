"""A Parquet file as a frame, read only once its metadata show it to be of a safe size."""

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from stabgen.data.tables.sources import check_size


def read_parquet(data: bytes, source: str) -> pd.DataFrame:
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
        frame: pd.DataFrame = table.to_pandas(ignore_metadata=True)
    except (pa.ArrowException, OSError) as error:
        raise ValueError(f"{source} is a damaged Parquet file ({error}). Copy or export it again.") from None
    return frame
