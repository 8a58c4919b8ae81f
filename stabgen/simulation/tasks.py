"""Cutting a cell's batches into tasks, and doing a task in a worker process."""

import gc
import os
import pickle
import signal
import threading
import time
import uuid
from collections.abc import Callable, Iterable, Iterator
from functools import cache
from typing import Any, NamedTuple

import cloudpickle
import numpy as np
from numpy.typing import NDArray

from stabgen.fingerprint import user_modules
from stabgen.learners.base import Risks
from stabgen.simulation.fit_warnings import WarningCounts, fit_warnings
from stabgen.simulation.fitting import Fitter
from stabgen.simulation.plan import Plan

_MAX_DATASETS_IN_A_TASK = 2**18


class ClusterError(ConnectionError):
    """The cluster as a whole cannot work, so trying another cell is pointless."""


class TaskResult(NamedTuple):
    batches: range
    risks: Risks
    seconds: float
    warnings: WarningCounts


def spans(marked: NDArray[np.bool_]) -> list[range]:
    """The runs of true values.

    >>> spans(np.array([True, True, False, True]))
    [range(0, 2), range(3, 4)]
    """
    edges = np.flatnonzero(np.diff(marked, prepend=False, append=False)).tolist()
    return [range(start, stop) for start, stop in zip(edges[::2], edges[1::2], strict=True)]


class Backlog:
    """The batches that have not come back yet, and how long one takes."""

    def __init__(self, plan: Plan, batches: Iterable[range]) -> None:
        self._is_missing = np.zeros(plan.batches, dtype=bool)
        for span in batches:
            self._is_missing[span.start : span.stop] = True
        self._largest = max(1, _MAX_DATASETS_IN_A_TASK // plan.batch_size)
        self.left = int(self._is_missing.sum())
        self.seconds_per_batch: float | None = None

    def tasks(self, seconds: float, jobs: int) -> Iterator[range]:
        """Tasks of about ``seconds`` by the latest timing, and small enough to keep ``jobs`` workers busy."""
        for span in spans(self._is_missing):
            while span:
                size = 1 if self.seconds_per_batch is None else int(seconds / self.seconds_per_batch)
                size = max(1, min(size, self._largest, self.left // (2 * jobs - 1)))
                yield span[:size]
                span = span[size:]

    def mark_done(self, done: TaskResult) -> tuple[range, Risks]:
        self._is_missing[done.batches.start : done.batches.stop] = False
        self.left -= len(done.batches)
        self.seconds_per_batch = max(done.seconds / len(done.batches), 1e-6)
        return done.batches, done.risks


def timed(fitter: Fitter, batches: range) -> TaskResult:
    started = time.perf_counter()
    with fit_warnings.counting() as warnings:
        risks = fitter(batches)
    return TaskResult(batches, risks, time.perf_counter() - started, warnings)


def packed(value: Any, *, with_code: bool) -> bytes:
    """A pickle for workers. ``with_code`` sends the user's modules as they are here, not their names.

    A worker that imported them itself could hold an older version, or miss a value that was set here.
    """
    registered = cloudpickle.list_registry_pickle_by_value()
    modules = [module for module in user_modules() if module.__name__ not in registered] if with_code else []
    for module in modules:
        cloudpickle.register_pickle_by_value(module)
    try:
        return bytes(cloudpickle.dumps(value))
    except Exception:
        if not modules:
            raise
    finally:
        for module in modules:
            cloudpickle.unregister_pickle_by_value(module)
    return packed(value, with_code=False)  # a module holds something, such as a lock, that cannot travel


_fitters: dict[str, Fitter] = {}
_fitters_lock = threading.Lock()


def kept_fitter(token: str, plan: Callable[[], Plan]) -> Fitter:
    """A worker process keeps one fitter between the tasks that share a ``token``."""
    with _fitters_lock:
        if token not in _fitters:
            _fitters.clear()
            _fitters[token] = Fitter(plan())
        return _fitters[token]


class Sent:
    """A plan on its way to a process. joblib shares a built-in one's large arrays through memory maps."""

    def __init__(self, plan: Plan) -> None:
        self.token, self.parent = uuid.uuid4().hex, os.getpid()
        self._content = packed(plan, with_code=True) if plan.has_user_code else plan

    def unpacked(self) -> Plan:
        plan: Plan = pickle.loads(self._content) if isinstance(self._content, bytes) else self._content
        return plan


def fit_in_process(plan: Sent, batches: range | None) -> TaskResult | None:
    """With no ``batches``, the process only gets ready."""
    is_worker = os.getpid() != plan.parent  # where joblib cannot start processes, it works in ours
    if is_worker:
        _end_with_parent(plan.parent)
    fitter = kept_fitter(plan.token, plan.unpacked)
    if is_worker and not gc.isenabled():
        gc.freeze()  # loky collects once a second, and would go through every imported module
        gc.enable()
    return None if batches is None else timed(fitter, batches)


@cache
def _end_with_parent(parent: int) -> None:
    """Leave Ctrl-C to the parent, and end when it does, even if it is killed."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.5)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    if os.name == "posix" and os.getppid() == parent:
        threading.Thread(target=watch, daemon=True).start()
