"""Spreading a cell's batches over joblib workers. No choice made here changes a result."""

import time
from collections.abc import Iterator
from dataclasses import dataclass

from joblib import Parallel, delayed, effective_n_jobs

from stabgen.arguments import ArgumentError, Range, one_of
from stabgen.learners.base import Risks
from stabgen.simulation.fitting import Fitter
from stabgen.simulation.plan import Plan

BACKENDS = ("auto", "threads", "processes")
_JOBS = Range("a whole number from 1 to 1,024, or -1 for every core", -1, 1024, True, True, whole=True)
# For each joblib backend: the work that pays for starting it, and the work to put in a task, in seconds.
_WORTH_STARTING = {"threading": 0.1, "loky": 8.0}
_TASK_SECONDS = {"threading": 0.05, "loky": 0.3}

_last_fitter: dict[str, Fitter] = {}


def _fit_in_worker(plan: Plan, batches: range) -> tuple[range, Risks]:
    """A worker process keeps its fitter between the tasks of a cell."""
    fitter = _last_fitter.get(plan.key)
    if fitter is None:
        _last_fitter.clear()
        fitter = _last_fitter[plan.key] = Fitter(plan)
    return batches, fitter(batches)


@dataclass(frozen=True)
class Workers:
    """``n_jobs`` workers of a ``backend``. "auto" times a first batch and keeps a small job serial."""

    n_jobs: int = 1
    backend: str = "auto"

    def __post_init__(self) -> None:
        if _JOBS.integer("n_jobs", self.n_jobs) == 0:
            raise ArgumentError("n_jobs", 0, _JOBS.allowed)
        one_of("backend", self.backend, BACKENDS)

    def fit(self, plan: Plan, batches: range) -> Iterator[tuple[range, Risks]]:
        """The risks of ``batches``, in ranges that come in any order."""
        fitter = Fitter(plan)
        started = time.perf_counter()
        first = fitter(batches[:1])
        seconds = max(time.perf_counter() - started, 1e-5)
        yield batches[:1], first
        rest, jobs = batches[1:], effective_n_jobs(int(self.n_jobs))
        in_threads = plan.learner.runs_in_threads if self.backend == "auto" else self.backend == "threads"
        backend = "threading" if in_threads else "loky"
        size = max(1, min(int(_TASK_SECONDS[backend] / seconds), len(rest) // (2 * jobs)))
        tasks = (rest[start : start + size] for start in range(0, len(rest), size))
        if jobs == 1 or (self.backend == "auto" and seconds * len(rest) < _WORTH_STARTING[backend]):
            yield from ((task, fitter(task)) for task in tasks)
            return
        parallel = Parallel(n_jobs=jobs, backend=backend, return_as="generator_unordered", batch_size=1)
        if in_threads:
            yield from parallel(delayed(lambda task: (task, fitter(task)))(task) for task in tasks)
        else:
            yield from parallel(delayed(_fit_in_worker)(plan, task) for task in tasks)
