"""joblib's Dask backend, on a cluster of our own at 127.0.0.1 or on the user's scheduler."""

import hashlib
import logging
import signal
import sys
import uuid
import warnings
from collections.abc import Callable, Generator, Iterator
from concurrent.futures import CancelledError
from concurrent.futures.process import BrokenProcessPool
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import Any

import dask
import distributed
import numpy as np
from joblib._dask import DaskDistributedBackend

from stabgen.parallel import MAX_JOBS, WarningCounts, results_of
from stabgen.simulation import plan as planning
from stabgen.simulation.tasks import Backlog, ClusterError, TaskResult, TimedFits
from stabgen.validation import ArgumentError
from stabgen.version import __version__

_CONNECT_SECONDS, _FIRST_WORKER_SECONDS = 10, 600


class _Backend(DaskDistributedBackend):  # type: ignore[misc]
    def __init__(self, client: Any, sent: dict[bytes, Any]) -> None:
        super().__init__(client=client, wait_for_workers_timeout=_FIRST_WORKER_SECONDS)
        self._sent = sent

    def effective_n_jobs(self, n_jobs: int) -> int:
        """Given 1, joblib would work in this process and not on the cluster."""
        with _needing_the_cluster():
            return max(2, int(super().effective_n_jobs(n_jobs)))

    def submit(self, func: Any, callback: Any = None) -> Any:
        """joblib never hears of a task that Dask gave up on, and would wait for ever."""
        future = super().submit(func, callback)
        future.add_done_callback(lambda done: done.exception() and callback(done.exception()))
        return future

    def share(self, parts: list[Any]) -> list[Any]:
        """Send the new ones as tasks, which unlike scattered data outlive the workers that held them."""
        digests = [hashlib.sha256(part).digest() for part in parts]
        for stale in self._sent.keys() - digests:
            del self._sent[stale]
        with _needing_the_cluster(), warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sending large graph")
            for digest, part in zip(digests, parts, strict=True):
                if digest not in self._sent:
                    self._sent[digest] = self.client.submit(np.array, part, key=f"shared-{uuid.uuid4().hex}")
        return [self._sent[digest] for digest in digests]


class _SameBuild:
    """Unpickling it fails on a worker with another stabgen, before anything that follows it can."""

    def __reduce__(self) -> tuple[Any, ...]:
        return _require_build, (__version__, planning.ENGINE_VERSION)


def _require_build(*build: object) -> None:
    if build != (own := (__version__, planning.ENGINE_VERSION)):
        raise ClusterError(f"A Dask worker has stabgen {own}, and this machine {build}. Install the same.")


def _fit(_: _SameBuild, fits: TimedFits, batches: range) -> TaskResult:
    return fits(batches)


class Cluster:
    """A connection to ``scheduler``, or else to ``jobs`` new worker processes."""

    def __init__(self, jobs: int, scheduler: str | None) -> None:
        with ExitStack() as stack:
            address = scheduler or stack.enter_context(local_cluster(jobs))
            try:
                client = distributed.Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
            except (OSError, ValueError) as error:
                allowed = "the address of a running Dask scheduler, such as tcp://127.0.0.1:8786"
                raise ArgumentError("scheduler", scheduler, allowed, f"{error}.") from None
            self.backend: Callable[[], _Backend] = partial(_Backend, stack.enter_context(client), {})
            self.close: Callable[[], None] = stack.pop_all().close

    def results(
        self, fits: TimedFits, backlog: Backlog, counts: WarningCounts
    ) -> Generator[TaskResult, None, None]:
        backend, work = self.backend(), partial(_fit, _SameBuild(), fits)
        jobs = min(backend.effective_n_jobs(-1), MAX_JOBS)
        try:
            yield from results_of(
                work, backlog.tasks(jobs), n_jobs=jobs, backend=backend, ordered=False, counts=counts
            )
        except distributed.KilledWorker as error:
            raise BrokenProcessPool(f"Dask gave up on a task whose workers died. {error}") from error
        except CancelledError as error:
            raise _lost(error) from error


@contextmanager
def _needing_the_cluster() -> Iterator[None]:
    try:
        yield
    except (OSError, RuntimeError, CancelledError) as error:
        raise _lost(error) from error


def _lost(error: BaseException) -> ClusterError:
    cause = " ".join(str(error).split())[:200] or type(error).__name__
    return ClusterError(
        f"The Dask cluster is gone or has no workers ({cause}). Repeat the command to resume."
    )


@contextmanager
def local_cluster(jobs: int) -> Iterator[Any]:
    """Single-threaded worker processes. Every port, those for HTTP too, is a free one on 127.0.0.1."""
    # A daemon may start no child process. Dask reads this again whenever it replaces a dead worker.
    with dask.config.set({"distributed.worker.daemon": False}), ExitStack() as stack:
        with _interrupts_deferred():
            cluster = distributed.LocalCluster(
                n_workers=jobs,
                threads_per_worker=1,
                memory_limit=0,
                host="127.0.0.1",
                dashboard_address=None,
                scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
                silence_logs=logging.CRITICAL,
            )
            stack.enter_context(cluster)
        yield cluster


@contextmanager
def _interrupts_deferred() -> Iterator[None]:
    """Threads and processes that start within the block never see Ctrl-C, which leaves it to this thread."""
    if sys.platform == "win32":
        yield
        return
    from multiprocessing import resource_tracker

    resource_tracker.ensure_running()  # starting it unblocks the signal
    before = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)
