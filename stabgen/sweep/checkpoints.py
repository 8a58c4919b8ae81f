"""The risks of a cell in progress: gathered from stored files, and saved in small ones as they arrive."""

import time
import uuid
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from stabgen.core.experiment import Experiment
from stabgen.core.risks import Risks
from stabgen.simulation.progress import Progress
from stabgen.simulation.tasks import spans
from stabgen.simulation.workers import Workers
from stabgen.sweep.directory import storing
from stabgen.sweep.trial_files import PICK_COLUMNS, DamagedFileError, read_groups, write_groups

# Saving slows from the first to the second as a cell ages, so that a night's work is not a million files.
_SOONEST_SECONDS, _LATEST_SECONDS = 0.5, 30.0
_MAX_UNSAVED_DATASETS = 2**18

Origin = set[tuple[str, str]]
"""What made some trials, beyond their key: ("numpy", version), ("data", hash) and ("file PATH", hash)."""


class Checkpoints(Progress):
    """The risks of ``plan`` so far. ``on_fitted`` hears each result's size, and returns its origin."""

    def __init__(self, folder: Path, plan: Experiment, on_fitted: Callable[[int], Origin]) -> None:
        super().__init__(plan)
        self._folder, self._on_fitted = folder, on_fitted
        self.origin: Origin = set()
        self._unsaved: list[slice] = []
        self._unsaved_datasets = 0
        self._started = self._saved = time.monotonic()

    def restore(self, path: Path, lacking: dict[str, Any]) -> Origin:
        """Take the missing batches that a file of the cell's series has, and return their origin."""
        plan, start, taken, is_checkpoint = self.plan, 0, [], path.parent == self._folder
        for stored, group in read_groups(path):
            header, size = stored | lacking, len(group["true_risk"])
            datasets = group.pop("dataset") if is_checkpoint else np.arange(start, start := start + size)
            # A batch of another size, or one that is cut short, has other bits.
            is_alike = header.get("batch_size", plan.batch_size) == plan.batch_size
            end = min(header["datasets"], plan.datasets) // plan.batch_size * plan.batch_size * is_alike
            if header["datasets"] == plan.datasets and (is_alike or not is_checkpoint):
                end = plan.datasets
            rows = np.flatnonzero((datasets >= 0) & (datasets < end))
            if len(rows := rows[self._is_missing[datasets[rows] // plan.batch_size]]):
                columns = {name: values[rows] for name, values in group.items() if name not in PICK_COLUMNS}
                if self._columns and self._columns.keys() != columns.keys():
                    raise DamagedFileError(f"{path} has other quantities than the rest of its cell")
                self._place(datasets[rows], Risks.from_columns(columns, 0.0))
                taken.append(np.unique(datasets[rows] // plan.batch_size))
        for batches in taken:  # only now is the checksum known to match
            self._is_missing[batches] = False
            self._solver_error = max(self._solver_error, header.get("solver_error", 0.0))
        return {(kind, value) for kind, value in header["origin"]} if taken else set()

    def restore_from(
        self, restore: Callable[[], Origin], accepts: Callable[[list[range], Origin], bool]
    ) -> None:
        """Keep the batches that ``restore`` brings only if ``accepts`` says so."""
        missing, error = self._is_missing.copy(), self._solver_error
        origin = restore()
        if (batches := spans(missing & ~self._is_missing)) and accepts(batches, origin):
            self.origin |= origin
        else:
            self._is_missing, self._solver_error = missing, error
            self._columns = {} if missing.all() else self._columns

    def add(self, batches: range, risks: Risks) -> None:
        super().add(batches, risks)
        self.origin |= self._on_fitted(len(risks.true))
        self._unsaved.append(self.plan.datasets_of(batches))
        self._unsaved_datasets += len(risks.true)
        now = time.monotonic()
        wait = min(max(_SOONEST_SECONDS, (now - self._started) / 50), _LATEST_SECONDS)
        if now - self._saved >= wait or self._unsaved_datasets >= _MAX_UNSAVED_DATASETS:
            with storing(self._folder):
                self._save()

    def complete(self, workers: Workers) -> Risks:
        try:
            return super().complete(workers)
        except BaseException:
            with suppress(OSError):
                self._save()
            raise

    def _save(self) -> None:
        if self._unsaved:
            plan, datasets = self.plan, np.concatenate([np.arange(s.start, s.stop) for s in self._unsaved])
            group = {"dataset": datasets, **self.risks().take(datasets).columns()}
            header = {"datasets": plan.datasets, "batch_size": plan.batch_size, "origin": sorted(self.origin)}
            self._folder.mkdir(parents=True, exist_ok=True)
            path = self._folder / f"{self._folder.name}-{plan.datasets}-{uuid.uuid4().hex}.parquet"
            write_groups(path, {**header, "solver_error": self._solver_error}, [group])
        self._unsaved, self._unsaved_datasets, self._saved = [], 0, time.monotonic()
