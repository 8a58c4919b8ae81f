"""Spreading a cell's batches over joblib workers. No choice made here changes a result."""

import warnings
from collections.abc import Generator, Iterable
from concurrent.futures.process import BrokenProcessPool
from dataclasses import replace
from typing import TYPE_CHECKING, Self

from joblib import Parallel, delayed, effective_n_jobs

from stabgen.extras import require
from stabgen.learners.base import Risks
from stabgen.simulation.fit_warnings import WarningCounts, fit_warnings
from stabgen.simulation.fitting import Fitter, single_threaded_blas
from stabgen.simulation.plan import NO_SELECTOR, Plan
from stabgen.simulation.tasks import Backlog, Sent, TaskResult, fit_in_process, timed
from stabgen.validation import ArgumentError, Range, one_of

if TYPE_CHECKING:
    from stabgen.simulation.cluster import Cluster

BACKENDS = ("auto", "threads", "processes", "dask")
_JOBS = Range("a whole number from 1 to 1,024, or -1 for every core", -1, 1024, True, True, whole=True)
# In seconds of work: a task's size, the least that a cell must have left to be shared out, and what pays for
# starting processes, which takes longer if they must import scikit-learn.
_THREAD_TASK, _PROCESS_TASK = 0.05, 0.3
_WORTH_THREADS, _WORTH_PROCESSES, _WORTH_STARTING_PROCESSES = 0.1, 0.4, 2.5
_WORTH_LEAVING_THREADS, _WORTH_LEAVING_THREADS_OF_LONG_FITS = 3.0, 15.0
# scikit-learn holds the GIL for about half of this around each fit, so a fit this long feeds one thread.
_FIT_SECONDS_PER_THREAD = 1.2e-3
_MAX_DEATHS_WITHOUT_PROGRESS = 3

Results = Generator[tuple[range, Risks], None, None]


def checked_jobs(n_jobs: int) -> int:
    """How many workers ``n_jobs`` stands for."""
    if _JOBS.integer("n_jobs", n_jobs) == 0:
        raise ArgumentError("n_jobs", 0, _JOBS.allowed)
    return int(effective_n_jobs(int(n_jobs)))


class Workers:
    """``n_jobs`` workers of a ``backend``. "auto" times the work and keeps a small job serial.

    Use it in a ``with`` block, whose end closes any Dask cluster and issues the warnings of all fits.
    """

    def __init__(self, n_jobs: int = 1, backend: str = "auto", scheduler: str | None = None) -> None:
        self.jobs = checked_jobs(n_jobs)
        one_of("backend", backend, BACKENDS)
        if scheduler is not None:
            if not isinstance(scheduler, str) or not scheduler.strip():
                raise ArgumentError("scheduler", scheduler, "an address such as tcp://127.0.0.1:8786")
            if backend not in ("auto", "dask"):
                raise ArgumentError("backend", backend, "dask when a scheduler is given")
            backend = "dask"
        if backend == "dask":
            require("distributed", extra="dask")
        self.backend, self.scheduler = backend, scheduler
        self._cluster: Cluster | None = None
        self._seconds_without_processes = 0.0
        self._warnings = WarningCounts()

    def __enter__(self) -> Self:
        if self.scheduler is not None:
            self._connected()  # a wrong address is bad input, to be refused before any work
        return self

    def __exit__(self, *_: object) -> None:
        if self._cluster is not None:
            self._cluster.close()
            self._cluster = None
        self._warnings.issue()

    def fit(self, plan: Plan, batches: range | Iterable[range]) -> Results:
        """The risks of ``batches``, each once, in ranges that come in any order."""
        plan = replace(plan, selector=NO_SELECTOR, claims=())  # workers only fit
        backlog = Backlog(plan, [batches] if isinstance(batches, range) else batches)
        if not backlog.left:
            return
        if self.backend == "dask":
            results = self._connected().fit(plan, backlog)
        elif self.backend == "processes" and self.jobs > 1:
            results = self._in_processes(plan, backlog)
        else:
            results = self._starting_here(plan, backlog)
        try:
            for done in results:
                self._warnings.update(done.warnings)
                yield backlog.mark_done(done)
        finally:
            with warnings.catch_warnings():
                # joblib remarks on the tasks that it cancels when a run is stopped.
                warnings.filterwarnings("ignore", category=UserWarning, module="joblib")
                results.close()

    def _connected(self) -> "Cluster":
        from stabgen.simulation.cluster import Cluster

        self._cluster = self._cluster or Cluster(self.jobs, self.scheduler)
        return self._cluster

    def _starting_here(self, plan: Plan, backlog: Backlog) -> Generator[TaskResult, None, None]:
        fitter = Fitter(plan)
        for tasks_done, task in enumerate(backlog.tasks(_THREAD_TASK, 1)):
            if backend := self._worthwhile_backend(plan, backlog, tasks_done):
                break
            done = timed(fitter, task)
            self._seconds_without_processes += 0 if plan.runs_in_threads else done.seconds
            yield done
        else:
            return
        if backend == "threads":
            tasks = backlog.tasks(_THREAD_TASK, self.jobs)
            with single_threaded_blas(), fit_warnings.hooked():
                yield from self._parallel("threading")(delayed(timed)(fitter, task) for task in tasks)
        else:
            self._seconds_without_processes = _WORTH_STARTING_PROCESSES
            from stabgen.simulation.process_pool import fit_beside

            try:
                yield from fit_beside(fitter, backlog, self.jobs - 1)
            except BrokenProcessPool:  # what killed a worker must not run here
                yield from self._in_processes(plan, backlog)

    def _worthwhile_backend(self, plan: Plan, backlog: Backlog, tasks_done: int) -> str | None:
        """Where to share out the rest of a cell, or None to go on alone."""
        if self.jobs == 1 or backlog.seconds_per_batch is None:
            return None
        if self.backend == "threads":
            return "threads"
        left = backlog.seconds_per_batch * backlog.left

        def pays_for_processes(least: float) -> bool:
            # Processes are reused, so many small cells pay for them as well as one large one does.
            return left >= max(_WORTH_PROCESSES, least - self._seconds_without_processes)

        if not plan.runs_in_threads:
            fit = backlog.seconds_per_batch / plan.batch_size / (1 + 2 * plan.info.left_out)
            is_long = fit >= self.jobs * _FIT_SECONDS_PER_THREAD
            if not (is_long and plan.learner.releases_gil and plan.is_thread_safe):
                return "processes" if pays_for_processes(_WORTH_STARTING_PROCESSES) else None
            if pays_for_processes(_WORTH_LEAVING_THREADS_OF_LONG_FITS):
                return "processes"
        elif plan.learner.makes_short_calls(plan.population, plan.n) and pays_for_processes(
            _WORTH_LEAVING_THREADS
        ):
            # The first batch also builds tables, so its time alone overstates the job.
            return "processes" if tasks_done > 1 else None
        return "threads" if left >= _WORTH_THREADS else None

    def _in_processes(self, plan: Plan, backlog: Backlog) -> Generator[TaskResult, None, None]:
        """A worker's death breaks the whole pool, so a new pool takes over what has not come back."""
        sent, deaths = Sent(plan), 0
        while backlog.left:
            left, tasks = backlog.left, backlog.tasks(_PROCESS_TASK, self.jobs)
            try:
                yield from self._parallel("loky")(delayed(fit_in_process)(sent, task) for task in tasks)
            except BrokenProcessPool as error:
                deaths = deaths + 1 if backlog.left == left else 1
                if deaths == _MAX_DEATHS_WITHOUT_PROGRESS:
                    raise RuntimeError(f"Worker processes died {deaths} times in a row. {error}") from error

    def _parallel(self, backend: str) -> Parallel:
        return Parallel(n_jobs=self.jobs, backend=backend, return_as="generator_unordered", batch_size=1)
