"""The one route for parallel work. Every task meets the same conditions, wherever it runs."""

import os
import pickle
import signal
import sys
import threading
import time
import traceback
import uuid
import warnings
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext, suppress
from functools import cache, lru_cache, partial
from typing import Any, Literal, NamedTuple, Protocol, TypeVar

import joblib
import numpy as np
from threadpoolctl import ThreadpoolController

from stabgen.pickling import LARGE_BYTES, packed, portable
from stabgen.validation import ArgumentError, Range

MAX_JOBS = 1024
_JOBS = Range("a whole number from 1 to 1,024, or -1 for every core", -1, MAX_JOBS, True, True, whole=True)
_MAX_DEATHS_WITHOUT_PROGRESS = 3

Task = TypeVar("Task")
Result = TypeVar("Result")


class UnsendableError(ValueError):
    """The work cannot be pickled, so no task has started."""


class Remote(Protocol):
    """A joblib backend whose workers share no memory with this machine."""

    def share(self, parts: list[Any]) -> list[Any]:
        """Send these arrays of bytes, and return what stands for each in a task's arguments."""


def checked_jobs(n_jobs: int) -> int:
    """How many workers ``n_jobs`` stands for, whatever ``joblib.parallel_config`` says."""
    if _JOBS.integer("n_jobs", n_jobs) == 0:
        raise ArgumentError("n_jobs", 0, _JOBS.allowed)
    return int(joblib.cpu_count() if n_jobs == -1 else n_jobs)


class WarningCounts:
    """For each line of code that warned: its first text, and how often it did."""

    def __init__(self, activity: str = "fitting") -> None:
        self._activity = activity
        self._found: dict[tuple[type[Warning], str, int], tuple[str, int]] = {}

    def add(self, caught: Iterable[tuple[type[Warning], str, int, str]]) -> None:
        for category, file, line, text in caught:
            first, count = self._found.get((category, file, line), (text, 0))
            self._found[category, file, line] = first, count + 1

    def issue(self) -> None:
        """Raise each warning once, with its count, and forget it."""
        found, self._found = self._found, {}
        for (category, file, line), (text, count) in found.items():
            times = "once" if count == 1 else f"{count:,} times"
            message = f"{category.__name__}, raised {times} while {self._activity}: {text.strip()}"
            warning: Warning = UserWarning(message)
            with suppress(TypeError):  # a category may take other arguments
                warning = category(message)
            warnings.warn_explicit(warning, None, file, line)


def results_of(
    work: Callable[[Task], Result],
    tasks: Iterable[Task],
    *,
    n_jobs: int = 1,
    backend: Literal["threads", "processes", "isolated"] | Remote = "processes",
    ordered: bool = True,
    counts: WarningCounts | None = None,
) -> Generator[Result, None, None]:
    """``work(task)`` for each task, in their order or else as they come. Closing it stops the workers.

    ``work`` holds what the tasks share, the user's code included. A process unpickles it once and keeps it
    between tasks, and threads call it at the same time. One job works in the caller's thread, unless the
    backend is remote or "isolated", which is "processes" without that exception.

    A task has one thread of BLAS and OpenMP, and the caller's scikit-learn config. Its exception is raised
    here, in its turn. Its warnings go to ``counts``, or else are issued at the end, each once. What a dead
    process held is done again.
    """
    jobs, tally = checked_jobs(n_jobs), counts or WarningCounts()
    work = partial(_configured, _sklearn_config(), work)
    if jobs == 1 and backend in ("threads", "processes"):
        outcomes = (_attempt(work, task) for task in tasks)
    elif backend == "threads":
        outcomes = _in_threads(work, tasks, jobs, ordered)
    else:
        outcomes = _in_processes(work, tasks, jobs, ordered, None if isinstance(backend, str) else backend)
    try:
        for outcome in outcomes:
            tally.add(outcome.warnings)
            if outcome.error is not None:
                if outcome.trace:
                    outcome.error.__cause__ = RuntimeError(f"In a worker process:\n{outcome.trace}")
                raise outcome.error
            yield outcome.result
    finally:
        outcomes.close()
        if counts is None:
            tally.issue()


class _Outcome(NamedTuple):
    result: Any
    warnings: list[tuple[type[Warning], str, int, str]]
    error: BaseException | None = None
    trace: str = ""


_Outcomes = Generator[_Outcome, None, None]


def _joblib(call: Callable[..., Any], tasks: Iterable[Any], jobs: int, ordered: bool, backend: Any) -> Any:
    """All that a surrounding ``parallel_config`` could change for the worse is spelt out."""
    return joblib.Parallel(
        n_jobs=max(2, jobs),  # given 1, joblib would work in this process
        pre_dispatch=1 if jobs == 1 else 2 * jobs,
        backend=backend,
        return_as="generator" if ordered else "generator_unordered",
        batch_size=1,
        max_nbytes=LARGE_BYTES,
        mmap_mode="c",
        prefer=None,
        require=None,
    )(joblib.delayed(call)(*arguments) for arguments in tasks)


@contextmanager
def _cancelling(results: Any) -> Iterator[Any]:
    try:
        yield results
    finally:
        with warnings.catch_warnings(action="ignore"):  # joblib remarks on the tasks that it cancels
            results.close()


def _in_threads(work: Callable[[Any], Any], tasks: Iterable[Any], jobs: int, ordered: bool) -> _Outcomes:
    def attempt(task: Any) -> _Outcome:
        # Some limits are a thread's own. None is put back, since a cancelled task may outlast the call.
        _thread_pools(len(sys.modules)).limit(limits=1)
        return _attempt(work, task, nullcontext)

    with _conditions(), _cancelling(_joblib(attempt, zip(tasks), jobs, ordered, "threading")) as outcomes:
        for outcome in outcomes:  # noqa: UP028, since "yield from" would close it with a remark
            yield outcome


def _in_processes(
    work: Callable[[Any], Any], tasks: Iterable[Any], jobs: int, ordered: bool, remote: Remote | None
) -> _Outcomes:
    """A worker's death breaks the whole pool, so a new pool takes over what has not come back."""
    large: list[pickle.PickleBuffer] = []
    try:
        content = packed(work, large)
    except Exception as error:
        raise UnsendableError(f"The work cannot be sent to other processes: {error}. Use one job.") from error
    # joblib writes a large array to a memory map once, and the processes then share its pages.
    buffers = (pickle.PickleBuffer(content), *large)
    parts = [np.frombuffer(buffer.raw(), dtype=np.uint8) for buffer in buffers]
    shared = (uuid.uuid4().hex, *((None, remote.share(parts)) if remote else (os.getpid(), parts)))
    # joblib takes the import of PyTorch for a leak, and replaces that worker, which loses no task.
    warnings.filterwarnings("ignore", "A worker stopped while some jobs were given", UserWarning)
    numbered, deaths = enumerate(tasks), 0
    unanswered: dict[int, Any] = {}

    def calls(again: list[tuple[int, Any]]) -> Iterator[tuple[Any, ...]]:
        for source in (again, numbered):
            for number, task in source:
                unanswered[number] = task
                yield *shared, number, task

    while True:
        try:
            started = _joblib(_in_worker, calls(list(unanswered.items())), jobs, ordered, remote or "loky")
            with _cancelling(started) as answers:
                for number, outcome in answers:
                    del unanswered[number]
                    deaths = 0
                    yield outcome
            return
        except BrokenProcessPool as error:
            if (deaths := deaths + 1) == _MAX_DEATHS_WITHOUT_PROGRESS:
                raise BrokenProcessPool(f"Worker processes died {deaths} times in a row. {error}") from error


_kept: dict[str, Callable[[Any], Any]] = {}
_kept_lock = threading.Lock()


def _in_worker(token: str, parent: int | None, parts: list[Any], number: int, task: Any) -> Any:
    if parent not in (None, os.getpid()):  # where joblib cannot start processes, it works in the caller's
        _end_with_parent(parent)
    try:
        with _kept_lock:
            if token not in _kept:
                _kept.clear()
                _kept[token] = pickle.loads(parts[0], buffers=parts[1:])
            work = _kept[token]
    except Exception as error:
        outcome = _Outcome(None, [], error)
    else:
        with joblib.parallel_config("threading"):  # or Dask would spread an estimator's own loops
            outcome = _attempt(work, task)
    if outcome.error is not None:
        trace = "".join(traceback.format_exception(outcome.error))
        outcome = outcome._replace(error=portable(outcome.error), trace=trace)
    return number, outcome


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


class _Conditions:
    """One thread of BLAS and OpenMP, since their sums depend on that number, and a record of warnings.

    Both belong to the whole process, in which a Dask worker or a caller may run several tasks at once. So the
    first to come sets them, and the last to leave puts them back.
    """

    def __init__(self) -> None:
        self._lock, self._users, self._held = threading.Lock(), 0, ExitStack()
        self._caught: list[warnings.WarningMessage] = []

    @contextmanager
    def __call__(self) -> Iterator[None]:
        import scipy.linalg  # noqa: F401, since SciPy's own BLAS must be loaded to be limited

        pools = _thread_pools(len(sys.modules))
        with self._lock:
            if not self._users:
                # Under the limit PyTorch reports one thread, so code that restores its count there loses it.
                if torch := sys.modules.get("torch"):
                    self._held.callback(torch.set_num_threads, torch.get_num_threads())
                self._held.enter_context(pools.limit(limits=1))
                self._caught = self._held.enter_context(warnings.catch_warnings(record=True))
                warnings.simplefilter("always", append=True)  # the user's own filters come first
            self._users += 1
        try:
            with pools.limit(limits=1):  # some limits are a thread's own
                yield
        finally:
            with self._lock:
                self._users -= 1
                if not self._users:
                    self._held.close()

    def take_warnings(self) -> list[tuple[type[Warning], str, int, str]]:
        with self._lock:
            taken = self._caught[:]
            del self._caught[: len(taken)]
        return [(each.category, each.filename, each.lineno, str(each.message)) for each in taken]


_conditions = _Conditions()


@lru_cache(maxsize=1)
def _thread_pools(modules: int) -> Any:
    """Finding them takes milliseconds, so that is done again only when more ``modules`` are loaded."""
    return ThreadpoolController()


def _attempt(
    work: Callable[[Any], Any],
    task: Any,
    conditions: Callable[[], AbstractContextManager[None]] = _conditions,
) -> _Outcome:
    with conditions():
        try:
            return _Outcome(work(task), _conditions.take_warnings())
        except (Exception, SystemExit) as error:
            return _Outcome(None, _conditions.take_warnings(), error)


def _sklearn_config() -> dict[str, Any]:
    """What the caller has changed, so that a worker need not import scikit-learn for nothing."""
    if (sklearn := sys.modules.get("sklearn")) is None:
        return {}
    return {key: value for key, value in sklearn.get_config().items() if value != _defaults(sklearn)[key]}


@lru_cache(maxsize=1)
def _defaults(sklearn: Any) -> Any:
    with ThreadPoolExecutor(1) as fresh:  # a new thread has the defaults
        return fresh.submit(sklearn.get_config).result()


def _configured(config: dict[str, Any], work: Callable[[Any], Any], task: Any) -> Any:
    # An estimator's own loops get the jobs that it asks for, and not those of a surrounding parallel_config.
    with joblib.parallel_config(n_jobs=1):
        if not config:
            return work(task)
        import sklearn

        with sklearn.config_context(**config):
            return work(task)
