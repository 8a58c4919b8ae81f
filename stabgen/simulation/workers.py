"""Spreading a cell's batches over joblib workers. No choice made here changes a result."""

from collections.abc import Callable, Generator, Iterable
from contextlib import closing, suppress
from dataclasses import replace
from functools import partial
from itertools import takewhile
from typing import TYPE_CHECKING, Any, Self

from stabgen.core.experiment import Experiment
from stabgen.core.risks import Risks
from stabgen.display import progress_bar
from stabgen.extras import require
from stabgen.parallel import UnsendableError, WarningCounts, checked_jobs, results_of
from stabgen.simulation.fitting import Fitter, lock_unless
from stabgen.simulation.plan import NO_SELECTOR
from stabgen.simulation.tasks import TASK_SECONDS, Backlog, MakeFitter, TaskResult, TimedFits
from stabgen.validation import ArgumentError, one_of

if TYPE_CHECKING:
    from stabgen.simulation.cluster import Cluster

BACKENDS = ("auto", "threads", "processes", "dask")
# The seconds of work in a run that pay for starting processes, each of which may import scikit-learn.
_WORTH_PROCESSES = 4.0
_MAX_DATASETS_IN_A_TASK = 2**18


class Workers:
    """``n_jobs`` workers of a ``backend``. "auto" times the work and keeps a small job serial.

    Use it in a ``with`` block, whose end closes any Dask cluster and issues the warnings of all fits.
    While ``isolated`` is set, even one job works in another process, so that no learner can end this one.
    ``opened`` gathers the files that a user's code read.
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
        self.isolated = False
        self.opened: set[str] = set()
        self._cluster: Cluster | None = None
        self._seconds_for_processes = 0.0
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

    def fit(
        self, plan: Experiment, batches: range | Iterable[range]
    ) -> Generator[tuple[range, Risks], None, None]:
        """The risks of ``batches``, each once, in ranges that come in any order."""
        spans = [batches] if isinstance(batches, range) else batches
        largest = _MAX_DATASETS_IN_A_TASK // plan.batch_size
        return self._done(plan, Fitter, Backlog(plan.batches, spans, largest))

    def each(
        self, plan: Experiment, make: Callable[[Experiment], Callable[[int], Any]], count: int, activity: str
    ) -> list[Any]:
        """``make(plan)(number)`` for each number below ``count``, with a progress bar.

        Each process calls ``make`` once, and its plan has no claims. A result must follow from its number.
        """
        found: dict[int, Any] = {}
        done = self._done(plan, partial(_numbered, make), Backlog(count, [range(count)], count))
        with closing(done), progress_bar(total=count, desc=activity, delay=0.5) as bar:
            for numbers, results in done:
                found.update(zip(numbers, results, strict=True))
                bar.update(len(numbers))
        return [found[number] for number in range(count)]

    def _done(
        self, plan: Experiment, make: MakeFitter, backlog: Backlog
    ) -> Generator[tuple[range, Any], None, None]:
        plan = replace(plan, selector=NO_SELECTOR, claims=())  # workers only fit
        if backlog.left:
            with closing(self._results(plan, make, backlog)) as results:
                for done in results:
                    backlog.mark_done(done)
                    self.opened |= done.opened
                    yield done.batches, done.result

    def _results(
        self, plan: Experiment, make: MakeFitter, backlog: Backlog
    ) -> Generator[TaskResult, None, None]:
        if self.backend == "dask":
            yield from self._connected().results(TimedFits(plan, make), backlog, self._warnings)
            return
        spread = partial(results_of, n_jobs=self.jobs, ordered=False, counts=self._warnings)
        here, in_threads = TimedFits(plan, make), self.backend == "threads" or plan.runs_in_threads
        if self.backend == "processes" and not self.isolated:
            yield from spread(here, backlog.tasks(self.jobs), backend="processes")
            return
        if not self.isolated:
            alone = takewhile(lambda _: not self._is_worth_sharing(backlog, in_threads), backlog.tasks(1))
            for done in spread(here, alone, n_jobs=1):
                self._seconds_for_processes += 0 if in_threads else done.seconds
                yield done
        if backlog.left and (self.isolated or not in_threads):
            with suppress(UnsendableError):  # nobody asked for processes, so it stays here
                yield from spread(TimedFits(plan, make), backlog.tasks(self.jobs), backend="isolated")
                self._seconds_for_processes = _WORTH_PROCESSES
        if backlog.left:
            yield from spread(here, backlog.tasks(self.jobs), backend="threads")

    def _is_worth_sharing(self, backlog: Backlog, in_threads: bool) -> bool:
        if self.jobs == 1 or backlog.seconds_per_batch is None:
            return False
        left = backlog.seconds_per_batch * backlog.left
        # Processes are reused, so many small cells pay for them as well as one large one does.
        pays = in_threads or left + self._seconds_for_processes >= _WORTH_PROCESSES
        return self.backend == "threads" or (pays and left >= TASK_SECONDS / 2)

    def _connected(self) -> "Cluster":
        from stabgen.simulation.cluster import Cluster

        self._cluster = self._cluster or Cluster(self.jobs, self.scheduler)
        return self._cluster


def _numbered(
    make: Callable[[Experiment], Callable[[int], Any]], plan: Experiment
) -> Callable[[range], list[Any]]:
    work, turn = make(plan), lock_unless(plan.runs_in_threads)

    def results(numbers: range) -> list[Any]:
        with turn:
            return [work(number) for number in numbers]

    return results
