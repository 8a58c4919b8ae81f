"""Rows of text as a file holds them, before any row is known to be the header."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from stabgen.data.tables.sources import check_size
from stabgen.validation import Integers

Record = tuple[int, list[str]]
_BATCH_CELLS = 200_000


@dataclass(frozen=True)
class RawRows:
    """Rows of any length: one Arrow array of cells, and each row's start in it, length and line.

    The cells have lost their padding. If any had some, ``padded`` holds them as they were.
    """

    cells: Any
    starts: Integers
    lengths: Integers
    lines: Integers
    padded: Any = None

    @classmethod
    def of(cls, records: Iterable[Record], source: str) -> "RawRows":
        """From (line, cells) pairs. Only a batch is ever held as objects."""
        batches, lines, widest = [pa.array([], pa.large_list(pa.large_string()))], [], 0
        for batch in _batches(records):
            rows = [cells for _, cells in batch]
            lines += [line for line, _ in batch]
            widest = max(widest, *map(len, rows))
            check_size(source, rows=len(lines) - 1, columns=widest)
            batches.append(pa.array(rows, batches[0].type))
        joined = pa.concat_arrays(batches)
        offsets = joined.offsets.to_numpy()
        cells = pc.utf8_trim_whitespace(joined.values)
        padded = None if cells.equals(joined.values) else joined.values
        return cls(cells, offsets[:-1], np.diff(offsets), np.array(lines, dtype=np.int64), padded)

    def __len__(self) -> int:
        return len(self.lines)

    def take(self, rows: Any) -> "RawRows":
        return replace(self, starts=self.starts[rows], lengths=self.lengths[rows], lines=self.lines[rows])

    def without_first_column(self) -> "RawRows":
        return replace(self, starts=self.starts + 1, lengths=self.lengths - 1)

    def with_empty_rows(self, lines: Integers) -> "RawRows":
        places = np.searchsorted(self.lines, lines)
        starts, lengths = np.insert(self.starts, places, 0), np.insert(self.lengths, places, 0)
        return replace(self, starts=starts, lengths=lengths, lines=np.insert(self.lines, places, lines))

    def row(self, index: int) -> list[str]:
        return list(self.cells.slice(self.starts[index], self.lengths[index]).to_pylist())

    def column(self, position: int) -> Any:
        """One column as an Arrow array, with '' where a row is too short."""
        return self.cells.take(pa.array(self.starts + position, mask=self.lengths <= position)).fill_null("")

    def filled_from(self, position: int) -> Integers:
        """How many cells of each row, from ``position`` on, are not empty."""
        running = np.zeros(len(self.cells) + 1, dtype=np.int32)
        np.cumsum(pc.not_equal(self.cells, "").to_numpy(zero_copy_only=False), out=running[1:])
        ends = self.starts + self.lengths
        return np.asarray(running[ends] - running[np.minimum(self.starts + position, ends)], dtype=np.int64)


def _batches(records: Iterable[Record]) -> Iterator[list[Record]]:
    batch, cells = [], 0
    for record in records:
        batch.append(record)
        cells += len(record[1]) + 1
        if cells >= _BATCH_CELLS:
            yield batch
            batch, cells = [], 0
    if batch:
        yield batch
