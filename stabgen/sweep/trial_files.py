"""A finished cell's trials as one Parquet file, written and read a row group at a time."""

import hashlib
import itertools
import json
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from numpy.typing import NDArray

from stabgen.core.info import CellInfo
from stabgen.core.risks import Risks
from stabgen.files import replacing
from stabgen.simulation.cell import Cell
from stabgen.simulation.measurements import Measurements
from stabgen.validation import Floats

Columns = dict[str, NDArray[Any]]

PICK_COLUMNS = ("trial", "candidate", "selected")
_GROUP_ROWS = 2**17
_HEADER, _CHECKSUM = b"stabgen", b"stabgen.sha256"


class DamagedFileError(ValueError):
    """A stored file is cut short, altered or in the wrong place."""


def write_groups(path: Path, header: dict[str, Any], groups: Iterable[Columns]) -> None:
    """Write atomically, with ``header`` and a checksum of it and of every value in the file's metadata."""
    first = next(groups := iter(groups))
    encoded = json.dumps({**header, "key": path.stem, "columns": list(first)}, sort_keys=True).encode()
    checksum = hashlib.sha256(encoded)
    encodings = {name: "DELTA_BINARY_PACKED" for name in first if first[name].dtype.kind == "i"}
    options = {"compression": "zstd", "compression_level": 1, "use_dictionary": False}
    with (
        replacing(path) as temporary,
        temporary.open("wb") as file,
        pq.ParquetWriter(file, pa.table(first).schema, column_encoding=encodings, **options) as writer,
    ):
        for group in itertools.chain([first], groups):
            writer.write_table(pa.table(group))
            for values in group.values():
                checksum.update(values.data)
        writer.add_key_value_metadata({_HEADER: encoded, _CHECKSUM: checksum.hexdigest()})


def read_groups(path: Path) -> Iterator[tuple[dict[str, Any], Columns]]:
    """Each row group with the header. Nothing may be trusted until the iteration has ended without error."""
    try:
        with path.open("rb") as file, pq.ParquetFile(file, pre_buffer=False) as stored:
            metadata = stored.metadata.metadata or {}
            header, checksum = json.loads(metadata[_HEADER]), hashlib.sha256(metadata[_HEADER])
            if header["key"] != path.stem or header["columns"] != stored.schema_arrow.names:
                raise ValueError("it is not this cell's")
            for index in range(stored.num_row_groups):
                table = stored.read_row_group(index, use_threads=False)
                group = {name: table[name].to_numpy() for name in header["columns"]}
                for values in group.values():
                    checksum.update(values.data)
                yield header, group
            if checksum.hexdigest().encode() != metadata[_CHECKSUM]:
                raise ValueError("its checksum does not match")
    except (MemoryError, PermissionError):
        raise
    except (OSError, ValueError, LookupError, TypeError, pa.ArrowException) as error:
        raise DamagedFileError(f"{path} is damaged ({str(error).strip():.100})") from error


def has_picks(path: Path, cell: Cell) -> bool:
    """Whether an intact file of the cell's trials has the same picks too."""
    picks = cell.selected
    return all(
        np.array_equal(
            group["selected"], group["candidate"] == (-1 if picks is None else picks[group["trial"]])
        )
        for _, group in read_groups(path)
    )


def write_trials(path: Path, cell: Cell, header: dict[str, Any]) -> None:
    """Store a row for each dataset. No row of a trial is ``selected`` when the null option was."""
    plan = cell.plan
    empirical, true = cell.empirical_risk.reshape(-1), cell.true_risk.reshape(-1)
    further = {name: values.reshape(-1) for name, values in cell.quantities.items()}

    def group(start: int) -> Columns:
        stop = min(start + _GROUP_ROWS, plan.datasets)
        trial, candidate = np.divmod(np.arange(start, stop, dtype=np.int32), np.int32(plan.m))
        return {
            "trial": trial,
            "candidate": candidate,
            "empirical_risk": empirical[start:stop],
            "true_risk": true[start:stop],
            "selected": candidate == (-1 if cell.selected is None else cell.selected[trial]),
            **{name: values[start:stop] for name, values in further.items()},
        }

    sizes = {"datasets": plan.datasets, "batch_size": plan.batch_size}
    header = {**header, **sizes, "solver_error": float(cell.solver_error)}
    write_groups(path, header, map(group, range(0, plan.datasets, _GROUP_ROWS)))


def _placed(path: Path, datasets: int) -> Iterator[tuple[slice, dict[str, Any], Columns]]:
    start = 0
    for header, group in read_groups(path):
        stop = start + len(group["trial"])
        if stop > datasets:
            raise DamagedFileError(f"{path} is damaged (it has too many rows)")
        yield slice(start, stop), header, group
        start = stop
    if start != datasets:
        raise DamagedFileError(f"{path} is damaged (it has too few rows)")


def read_header(path: Path) -> dict[str, Any]:
    """The header alone, whose checksum is not verified."""
    try:
        header: dict[str, Any] = json.loads(pq.read_metadata(path).metadata[_HEADER])
    except (OSError, ValueError, LookupError, TypeError, pa.ArrowException) as error:
        raise DamagedFileError(f"{path} is damaged ({str(error).strip():.100})") from error
    return header


def read_table(path: Path, datasets: int, without: Collection[str] = ()) -> tuple[float, Columns]:
    """The solver's error, and the columns."""
    table: Columns = {}
    for rows, header, group in _placed(path, datasets):
        error = header.get("solver_error", 0.0)
        for name, values in group.items():
            if name not in without:
                if name not in table:
                    table[name] = np.empty(datasets, values.dtype)
                table[name][rows] = values
    return error, table


def read_measurements(path: Path, info: CellInfo) -> Measurements:
    error, table = read_table(path, info.trials * info.m, without=("trial", "candidate"))
    is_picked = table.pop("selected").reshape(info.trials, info.m)
    picks = np.where(is_picked.any(axis=1), is_picked.argmax(axis=1), info.m)
    return Measurements.of(info, Risks.from_columns(table, error), picks if info.has_pick else None)


def read_gaps(path: Path, datasets: int) -> Floats:
    """Each dataset's true risk less its empirical risk."""
    gaps = np.empty(datasets)
    for rows, _, group in _placed(path, datasets):
        gaps[rows] = group["true_risk"] - group["empirical_risk"]
    return gaps


def is_intact(path: Path, datasets: int) -> bool:
    """Whether the file exists and passes its checksum."""
    try:
        return sum(1 for _ in _placed(path, datasets)) > 0
    except DamagedFileError:
        return False
