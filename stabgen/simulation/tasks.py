"""Cutting a cell's batches into tasks, and doing one."""

import time
from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from stabgen.core.experiment import Experiment
from stabgen.opened_files import recording

# Long enough to hide what Dask, the slowest backend, spends on a task.
TASK_SECONDS = 0.2

MakeFitter = Callable[[Experiment], Callable[[range], Any]]


class ClusterError(ConnectionError):
    """The cluster as a whole cannot work, so trying another cell is pointless."""


class TaskResult(NamedTuple):
    batches: range
    result: Any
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

    def __init__(self, count: int, batches: Iterable[range], largest_task: int) -> None:
        self._is_missing = np.zeros(count, dtype=bool)
        for span in batches:
            self._is_missing[span.start : span.stop] = True
        self._largest = largest_task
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

    def __init__(self, plan: Experiment, make: MakeFitter) -> None:
        self._plan, self._make = plan, make
        self._fitter: Callable[[range], Any] | None = None

    def __call__(self, batches: range) -> TaskResult:
        with recording(enabled=self._plan.has_user_code) as opened:
            self._fitter = self._fitter or self._make(self._plan)
            started = time.perf_counter()
            result = self._fitter(batches)
        return TaskResult(batches, result, time.perf_counter() - started, opened)
