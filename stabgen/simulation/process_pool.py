"""Processes that share a cell with this one, which goes on fitting while they start."""

import gc
from collections.abc import Generator
from concurrent.futures import Future, as_completed
from typing import Any

from joblib.externals.loky import ProcessPoolExecutor

from stabgen.simulation.fitting import Fitter
from stabgen.simulation.tasks import Backlog, Sent, TaskResult, fit_in_process, timed

_TASK_SECONDS = 0.1
_IDLE_SECONDS = 300
_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")

# Kept between cells and calls, since starting one costs seconds.
_pools: dict[int, Any] = {}


def fit_beside(fitter: Fitter, backlog: Backlog, processes: int) -> Generator[TaskResult, None, None]:
    """Work through the backlog here and in ``processes`` others. The death of one breaks the pool."""
    if processes not in _pools:
        shut_down()
        # Imports make many objects and little garbage, so collecting starts only after them.
        _pools[processes] = ProcessPoolExecutor(
            processes, timeout=_IDLE_SECONDS, env=_ONE_THREAD, initializer=gc.disable
        )
    sent = Sent(fitter.plan)
    tasks, running = backlog.tasks(_TASK_SECONDS, processes + 1), dict[Future[TaskResult], int]()
    try:
        # A process gets work only once it has started, so that the cell never waits for that.
        starting = {_pools[processes].submit(fit_in_process, sent, None) for _ in range(processes)}
        for task in tasks:
            ready = {future for future in starting if future.done() and future.result() is None}
            starting -= ready
            for future in [future for future in running if future.done()]:
                del running[future]
                yield future.result()
            # Near the end their queue must not outlast the work that is left for this process.
            is_their_share = sum(running.values()) + len(task) <= backlog.left * processes / (processes + 1)
            if is_their_share and len(running) < 3 * (processes - len(starting)):
                running[_pools[processes].submit(fit_in_process, sent, task)] = len(task)
            else:
                yield timed(fitter, task)
        yield from (future.result() for future in as_completed(running))
    except BaseException:
        shut_down()
        raise


def shut_down() -> None:
    while _pools:
        _pools.popitem()[1].shutdown(wait=False, kill_workers=True)
