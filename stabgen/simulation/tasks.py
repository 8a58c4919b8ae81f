"""Cutting a cell's batches into tasks, and doing one."""

import time
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from stabgen.core.experiment import Experiment
from stabgen.core.risks import Risks
from stabgen.opened_files import recording
from stabgen.simulation.fitting import Fitter

# Long enough to hide what Dask, the slowest backend, spends on a task.
TASK_SECONDS = 0.2
_MAX_DATASETS_IN_A_TASK = 2**18


class ClusterError(ConnectionError):
    """The cluster as a whole cannot work, so trying another cell is pointless."""


class TaskResult(NamedTuple):
    batches: range
    risks: Risks
    seconds: float
    opened: set[str]


def spans(marked: NDArray[np.bool_]) -> list[range]:
    """The runs of true values.

    >>> spans(np.array([True, True, False, True]))
    [range(0, 2), range(3, 4)]
    """
    edges = np.flatnonzero(np.diff(marked, prepend=False, append=False)).tolist()
    return [range(start, stop) for start, stop in zip(edges[::2], edges[1::2], strict=True)]


class Backlog:
    """The batches that have not come back yet, and how long one takes."""

    def __init__(self, plan: Experiment, batches: Iterable[range]) -> None:
        self._is_missing = np.zeros(plan.batches, dtype=bool)
        for span in batches:
            self._is_missing[span.start : span.stop] = True
        self._largest = max(1, _MAX_DATASETS_IN_A_TASK // plan.batch_size)
        self.left = int(self._is_missing.sum())
        self.seconds_per_batch: float | None = None

    def tasks(self, jobs: int) -> Iterator[range]:
        """Tasks sized by the latest timing, and small enough to keep ``jobs`` workers busy."""
        for span in spans(self._is_missing):
            while span:
                size = 1 if self.seconds_per_batch is None else int(TASK_SECONDS / self.seconds_per_batch)
                size = max(1, min(size, self._largest, self.left // (2 * jobs - 1)))
                yield span[:size]
                span = span[size:]

    def mark_done(self, done: TaskResult) -> None:
        self._is_missing[done.batches.start : done.batches.stop] = False
        self.left -= len(done.batches)
        self.seconds_per_batch = max(done.seconds / len(done.batches), 1e-6)


class TimedFits:
    """The work on a plan. Each process builds its own fitter, in its first task."""

    def __init__(self, plan: Experiment) -> None:
        self._plan = plan
        self._fitter: Fitter | None = None

    def __call__(self, batches: range) -> TaskResult:
        with recording(enabled=self._plan.has_user_code) as opened:
            self._fitter = self._fitter or Fitter(self._plan)
            started = time.perf_counter()
            risks = self._fitter(batches)
        return TaskResult(batches, risks, time.perf_counter() - started, opened)
