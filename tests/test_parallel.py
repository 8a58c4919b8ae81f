"""A task meets the same conditions, and fails in the same words, wherever it runs."""

import os
import sys
import threading
import time
import warnings
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import joblib
import numpy as np
import pytest
from threadpoolctl import threadpool_info, threadpool_limits

from stabgen.parallel import checked_jobs, results_of


@pytest.fixture(params=["here", "threads", "processes", "dask"])
def spread(request):
    if request.param == "dask":
        backend = request.getfixturevalue("dask_backend")
        return partial(results_of, n_jobs=2, backend=backend)
    return results_of if request.param == "here" else partial(results_of, n_jobs=2, backend=request.param)


@pytest.fixture(scope="module")
def dask_backend():
    pytest.importorskip("distributed")
    from stabgen.simulation.cluster import Cluster

    cluster = Cluster(1, None)
    yield cluster.backend()
    cluster.close()


def test_results_come_in_the_order_of_their_tasks(spread):
    assert list(spread(lambda task: time.sleep(0.1 * (task == 0)) or -task, range(6))) == [
        0,
        -1,
        -2,
        -3,
        -4,
        -5,
    ]
    assert sorted(spread(abs, range(-3, 0), ordered=False)) == [1, 2, 3]
    assert list(spread(abs, [])) == []


def test_shared_state_is_unpickled_once_and_arrives_as_it_left():
    class Counting:
        def __init__(self):
            self.calls, self.table = 0, np.asfortranarray(np.arange(400_000.0).reshape(-1, 4))

        def __call__(self, task):
            self.calls += 1
            self.table[0, 0] = 7  # a write stays in its own process
            return os.getpid(), self.calls, type(self.table), self.table.flags.f_contiguous, self.table[5, 1]

    work, counted = Counting(), {}
    for process, calls, *seen in results_of(work, range(8), n_jobs=2):
        assert (calls, seen) == (counted.get(process, 0) + 1, [np.ndarray, True, 21])
        counted[process] = calls
    assert (work.calls, work.table[0, 0]) == (0, 0)


def threads_of_libraries(_=None):
    return {pool["num_threads"] for pool in threadpool_info()}


def test_a_task_has_one_thread_of_each_library_and_the_caller_keeps_its_own(spread):
    list(results_of(abs, [0]))  # loads every BLAS
    with threadpool_limits(2):
        assert list(spread(threads_of_libraries, range(4))) == [{1}] * 4
        assert threads_of_libraries() == {2}


def test_a_call_that_ends_leaves_the_limit_to_one_in_another_thread():
    entered, left = threading.Event(), threading.Event()

    def late(_):
        entered.set()
        left.wait()
        return threads_of_libraries()

    def early(_):
        future = pool.submit(list, results_of(late, [0]))
        entered.wait()
        return future

    list(results_of(abs, [0]))
    with threadpool_limits(2, user_api="blas"), ThreadPoolExecutor(1) as pool:
        (future,) = results_of(early, [0])
        left.set()
        assert future.result() == [{1}]


def test_scikit_learns_config_reaches_a_task_and_ends_with_it(spread):
    import sklearn

    def output(_):
        return sklearn.get_config()["transform_output"]

    with sklearn.config_context(transform_output="pandas"):
        assert set(spread(output, range(4))) == {"pandas"}
    assert set(spread(output, range(4))) == {"default"}


@pytest.mark.parametrize(
    "config",
    [{"backend": "multiprocessing"}, {"require": "sharedmem"}, {"prefer": "threads"}, {"mmap_mode": "r"}],
)
def test_a_surrounding_joblib_config_changes_nothing(spread, config):
    def where(_):
        return os.getpid() == here, joblib.effective_n_jobs(None)

    here = os.getpid()
    is_here, _ = next(spread(where, [0]))
    with joblib.parallel_config(n_jobs=5, **config):
        assert set(spread(where, range(3))) == {(is_here, 1)}
        assert (checked_jobs(3), checked_jobs(-1)) == (3, joblib.cpu_count())


def test_a_warning_is_issued_once_with_its_count(spread):
    with pytest.warns(FutureWarning, match="old") as caught:
        list(spread(lambda _: warnings.warn("old", FutureWarning, stacklevel=1), range(5)))
    assert [str(each.message) for each in caught] == ["FutureWarning, raised 5 times while fitting: old"]


class TwoArguments(Exception):
    def __init__(self, wanted, got):
        super().__init__(f"wanted {wanted} and got {got}")


class Reworded(OSError):
    def __init__(self, rows):
        super().__init__(f"only {rows} rows")


class Locked(KeyError):
    def __init__(self):
        self.lock = threading.Lock()

    def __str__(self):
        return f"locked: {self.lock.locked()}"


@pytest.mark.parametrize(
    ("make", "words"),
    [
        (partial(TwoArguments, 2, 1), "wanted 2 and got 1"),
        (partial(Reworded, 3), "only 3 rows"),
        (Locked, "locked: False"),
        (partial(SystemExit, "enough"), "enough"),
    ],
)
def test_the_first_failure_is_raised_with_its_class_words_and_notes(make, words):
    def fail(task):
        time.sleep(0.1 * (task == 0))
        error = make()
        error.add_note(f"task {task}")
        raise error

    with pytest.raises(type(make())) as raised:
        list(results_of(fail, range(2), n_jobs=2))
    assert (raised.typename, str(raised.value)) == (type(make()).__name__, words)
    assert raised.value.__notes__ == ["task 0"]
    assert "in fail" in str(raised.value.__cause__)


def test_a_failure_keeps_its_words_on_every_backend(spread):
    def fail(_):
        raise TwoArguments(2, 1)

    with pytest.raises(TwoArguments, match=r"^wanted 2 and got 1$"):
        list(spread(fail, [0]))


def test_work_that_cannot_be_pickled_is_named():
    with pytest.raises(ValueError, match=r"cannot be sent .*lock.* Use one job"):
        list(results_of(partial(print, threading.Lock()), [0], n_jobs=2))


def test_what_a_dead_process_held_is_done_again(tmp_path):
    def dies_once(task):
        if task == 3 and not (tmp_path / "died").exists():
            (tmp_path / "died").touch()
            os._exit(1)
        return task

    assert list(results_of(dies_once, range(12), n_jobs=2)) == list(range(12))
    assert (tmp_path / "died").exists()


def test_one_isolated_job_works_elsewhere_on_one_task_at_a_time():
    def span(_):
        return time.time(), time.sleep(0.05) or time.time(), os.getpid()

    starts, ends, processes = zip(*results_of(span, range(6), backend="isolated"), strict=True)
    assert os.getpid() not in processes
    assert all(end <= start for end, start in zip(ends, starts[1:], strict=False))


def test_a_worker_imports_scikit_learn_only_for_a_config_that_was_changed():
    import sklearn  # noqa: F401

    joblib.externals.loky.get_reusable_executor().shutdown()
    assert list(results_of(lambda _: "sklearn" in sys.modules, [0], n_jobs=2)) == [False]
