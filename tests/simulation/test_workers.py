"""Every backend gives the serial bits, also when workers die. Clusters here are our own, on 127.0.0.1."""

import multiprocessing
import os
import random
import socket
import sys
import threading
import time
from concurrent.futures.process import BrokenProcessPool
from dataclasses import dataclass

import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.svm import LinearSVC
from sklearn.tree import DecisionTreeClassifier

import stabgen
from stabgen.simulation import plan as planning
from stabgen.simulation import tasks
from stabgen.simulation import workers as spreading
from stabgen.simulation.plan import plan_cell
from stabgen.simulation.tasks import ClusterError
from stabgen.simulation.workers import Workers
from tests.sweep.scenarios import COIN, checks_bytes, fits, probe_config

LOGISTIC = {
    "population": "synthetic",
    "learner": {"name": "logistic", "lam": 0.01},
    "n": 600,
    "trials": 150,
    "m": 7,
}
TREE = DecisionTreeClassifier(max_depth=2)
needs_signals = pytest.mark.skipif(sys.platform == "win32", reason="uses POSIX signals")


@pytest.fixture(scope="module")
def cluster():
    pytest.importorskip("distributed")
    from stabgen.simulation.cluster import local_cluster

    with local_cluster(1) as started:
        yield started


def assert_same_bits(**workers):
    serial, spread = stabgen.simulate(**LOGISTIC), stabgen.simulate(**LOGISTIC, **workers)
    assert serial.plan.batches > 4
    for name in ("empirical_risk", "true_risk", "selected", "solver_error"):
        assert np.array_equal(getattr(serial, name), getattr(spread, name))


@pytest.mark.parametrize("backend", ["auto", "threads", "processes"])
def test_backends_give_the_serial_bits(backend):
    assert_same_bits(n_jobs=2, backend=backend)


def globally_seeded(seed, n):
    random.seed(seed)
    time.sleep(1e-3)  # where another thread would seed it again
    return np.array([random.random() for _ in range(n)])


@dataclass(frozen=True, kw_only=True)
class GloballySeededMean(stabgen.Learner):
    def fit(self, X, y):
        return np.mean(y * globally_seeded(float(X.sum()), len(y)))

    def losses(self, model, X, y):
        return np.abs(y - model) / 2


def globally_seeded_sampler(n, rng):
    return rng.random((n, 2)) / 2, globally_seeded(rng.random(), n)


@dataclass(frozen=True, kw_only=True)
class GloballySeededEvaluator(stabgen.Learner):
    def batch_size(self, population, n):
        return 4

    def evaluator(self, population, n):
        return lambda samples, rng: stabgen.Risks(*[globally_seeded(rng.random(), len(samples))] * 2)


class GloballySeededPopulation(stabgen.FinitePopulation):
    def block_size(self, n):
        return 4

    def draw(self, rng, datasets, n):
        return super().draw(
            np.random.default_rng(int(1e9 * globally_seeded(rng.random(), 1)[0])), datasets, n
        )


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize(
    ("population", "learner"),
    [
        ("synthetic", LinearSVC(loss="hinge", C=10)),
        ("synthetic", LogisticRegression(solver="liblinear", dual=True, C=10)),
        ("synthetic", GloballySeededMean()),
        (stabgen.SampledPopulation(globally_seeded_sampler, test_size=100), {"name": "ridge", "lam": 0.01}),
        ("synthetic", GloballySeededEvaluator()),
        (GloballySeededPopulation(np.eye(3), [0.1, 0.5, 0.9]), {"name": "ridge", "lam": 0.01}),
    ],
    ids=["svm", "liblinear", "subclass", "sampler", "evaluator", "population"],
)
def test_threads_take_turns_at_a_shared_generator(monkeypatch, population, learner):
    monkeypatch.setattr(tasks, "TASK_SECONDS", 0)
    serial, spread = (
        stabgen.simulate(population, learner, n=500, trials=40, m=1, n_jobs=jobs, backend="threads")
        for jobs in (1, 2)
    )
    assert np.array_equal(serial.true_risk, spread.true_risk)


def test_a_subclass_with_its_own_evaluator_runs_in_threads_only_if_it_says_so():
    class Declared(GloballySeededEvaluator):
        runs_in_threads = True

    assert not plan_cell("synthetic", GloballySeededEvaluator(), n=50).runs_in_threads
    assert plan_cell("synthetic", Declared(), n=50).runs_in_threads


@pytest.mark.parametrize("workers", [(1, "auto"), (2, "threads"), (2, "processes")])
def test_any_set_of_batches_comes_back_once(workers):
    plan = plan_cell("bernoulli", "mean", n=10, trials=10**5, m=1)
    wanted = [range(1), range(3, 9), range(12, 13)]
    arrivals = list(Workers(*workers).fit(plan, wanted))
    assert sorted(batch for batches, _ in arrivals for batch in batches) == [0, 3, 4, 5, 6, 7, 8, 12]
    assert list(Workers(*workers).fit(plan, [])) == []


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((0,), "n_jobs must be"),
        ((1.5,), "n_jobs must be"),
        ((1, "thread"), "Did you mean 'threads'"),
        ((1, "threads", "tcp://127.0.0.1:1"), "dask when a scheduler is given"),
        ((1, "dask", ""), "scheduler must be"),
    ],
)
def test_bad_workers(arguments, message):
    with pytest.raises(ValueError, match=message):
        Workers(*arguments)


def test_dask_names_its_extra_when_it_is_missing(monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    with pytest.raises(ImportError, match=r"\.\[dask\]"):
        Workers(1, "dask")


def test_auto_keeps_a_small_job_here_and_moves_a_large_one_to_processes(tmp_path, monkeypatch):
    config = probe_config(tmp_path)
    monkeypatch.setattr(spreading, "_WORTH_PROCESSES", 1e9)
    expected = checks_bytes(config, tmp_path / "small", n_jobs=2)
    assert set(fits(tmp_path)) == {os.getpid()}
    monkeypatch.setattr(spreading, "_WORTH_PROCESSES", 0)
    monkeypatch.setattr(spreading, "TASK_SECONDS", 0)
    assert checks_bytes(config, tmp_path / "large", n_jobs=2) == expected
    processes = fits(tmp_path)
    assert len(processes) == 60
    assert processes[0] == os.getpid() != processes[-1]


@pytest.mark.parametrize(("learner", "expected"), [(LOGISTIC["learner"], "threads"), (TREE, "isolated")])
def test_auto_gives_threads_only_to_a_learner_that_runs_in_them(monkeypatch, learner, expected):
    monkeypatch.setattr(spreading, "_WORTH_PROCESSES", 0)
    monkeypatch.setattr(spreading, "TASK_SECONDS", 0)
    used, results_of = [], spreading.results_of

    def recorded(*arguments, **options):
        used.append(options["backend"] if options["n_jobs"] > 1 else "here")
        return results_of(*arguments, **options)

    settings = {**LOGISTIC, "learner": learner, **({"trials": 30, "m": 1} if learner is TREE else {})}
    serial = stabgen.simulate(**settings)
    monkeypatch.setattr(spreading, "results_of", recorded)
    assert np.array_equal(stabgen.simulate(**settings, n_jobs=2).true_risk, serial.true_risk)
    assert used == ["here", expected]


class Troubled:
    def __init__(self, trouble):
        self.trouble = trouble

    def fit(self, X, y):
        self.trouble()

    def loss(self, X, y):
        return 0 * y


def troubled(trouble):
    """A config of one cell, whose learner calls ``trouble`` in every process but this one."""
    here = os.getpid()
    learner = Troubled(lambda: os.getpid() == here or trouble())
    return {"population": "synthetic", "learner": learner, "n": 10, "trials": 30}


def test_isolated_workers_outlive_a_learner_that_ends_its_process():
    plan, workers = plan_cell(**troubled(lambda: os._exit(1))), Workers()
    assert len(list(workers.fit(plan, range(1)))) == 1
    workers.isolated = True
    with pytest.raises(BrokenProcessPool, match="died 3 times"):
        list(workers.fit(plan, range(1)))


def test_a_learner_that_cannot_be_pickled_stays_here_unless_processes_were_asked_for():
    lock = threading.Lock()
    plan, workers = plan_cell(**troubled(lambda: lock.locked())), Workers()
    workers.isolated = True
    assert len(list(workers.fit(plan, range(1)))) == 1
    with pytest.raises(ValueError, match="cannot be sent to other processes"):
        list(Workers(2, "processes").fit(plan, range(1)))


class TooFew(Exception):
    def __init__(self, wanted, got):
        super().__init__(f"wanted {wanted} and got {got}")


@pytest.mark.parametrize("backend", ["processes", "dask"])
def test_a_workers_failure_is_one_line_in_its_own_words(tmp_path, request, capfd, backend):
    def trouble():
        raise TooFew(2, 1)

    scheduler = request.getfixturevalue("cluster").scheduler_address if backend == "dask" else None
    with pytest.raises(stabgen.CellsFailedError):
        checks_bytes(troubled(trouble), tmp_path, n_jobs=2, backend=backend, scheduler=scheduler)
    (line,) = capfd.readouterr().err.splitlines()
    assert line.endswith("TooFew: wanted 2 and got 1")


def test_a_learner_may_start_a_process_on_our_own_cluster(cluster):
    def trouble():
        child = multiprocessing.get_context("fork").Process(target=int)
        child.start()
        child.join()

    if sys.platform != "linux":
        pytest.skip("forks")
    assert stabgen.simulate(**troubled(trouble), scheduler=cluster.scheduler_address).true_risk.size == 30


@needs_signals
def test_a_dead_process_is_replaced(tmp_path):
    config = probe_config(tmp_path)
    expected = checks_bytes(config, tmp_path / "serial")
    fits(tmp_path)
    (tmp_path / "kill").touch()
    assert checks_bytes(config, tmp_path / "out", n_jobs=2, backend="processes") == expected
    assert not (tmp_path / "kill").exists()


def test_processes_that_always_die_fail_the_cell(tmp_path):
    with pytest.raises(stabgen.CellsFailedError, match="died 3 times"):
        checks_bytes(troubled(lambda: os._exit(1)), tmp_path, n_jobs=2, backend="processes")


def test_our_own_cluster_gives_the_serial_bits_and_listens_on_loopback_only():
    psutil = pytest.importorskip("psutil")
    pytest.importorskip("distributed")
    plan, here = plan_cell(**LOGISTIC), psutil.Process()
    serial, earlier = stabgen.simulate(**LOGISTIC), set(here.children())
    with Workers(2, "dask") as workers:
        for batches, risks in workers.fit(plan, range(plan.batches)):
            assert np.array_equal(risks.true, serial.true_risk.ravel()[plan.datasets_of(batches)])
        started = [child for child in set(here.children()) - earlier if child.net_connections()]
        sockets = [item for process in (here, *started) for item in process.net_connections()]
        assert {item.laddr.ip for item in sockets if item.status == "LISTEN"} == {"127.0.0.1"}
    assert len(started) == 2
    assert not psutil.wait_procs(started, timeout=30)[1]


@needs_signals
def test_a_dask_worker_killed_midway_with_the_only_copy_of_the_population(tmp_path, cluster, monkeypatch):
    import distributed

    config, options = probe_config(tmp_path, "{sweep: [0, 0.1]}"), {"scheduler": cluster.scheduler_address}
    config.write_text(config.read_text().replace("size: 50", "size: 100000"))  # 1.6 MB of features
    expected = checks_bytes(config, tmp_path / "serial")
    fits(tmp_path)
    sizes, submit = [], distributed.Client.submit

    def recorded(self, *arguments, key, **keywords):
        (tmp_path / "probe_learner.py").unlink(missing_ok=True)  # workers have no file to read it from
        sizes.append(arguments[1].nbytes if key.startswith("shared") else 0)
        return submit(self, *arguments, key=key, **keywords)

    monkeypatch.setattr(distributed.Client, "submit", recorded)
    (tmp_path / "kill").touch()
    assert checks_bytes(config, tmp_path / "out", **options) == expected
    assert len(set(fits(tmp_path)) - {os.getpid()}) == 2
    assert sizes.count(1_600_000) == 1


@needs_signals
def test_a_task_that_dask_gives_up_on_fails_the_cell(tmp_path, cluster, monkeypatch):
    monkeypatch.setattr(cluster.scheduler, "allowed_failures", 0)
    (tmp_path / "kill").touch()
    with pytest.raises(RuntimeError, match="BrokenProcessPool: Dask gave up"):
        checks_bytes(probe_config(tmp_path), tmp_path / "out", scheduler=cluster.scheduler_address)


def test_simulate_on_a_scheduler(cluster):
    assert_same_bits(scheduler=cluster.scheduler_address)


def test_workers_with_another_engine_stop_the_run(tmp_path, cluster, monkeypatch):
    monkeypatch.setattr(planning, "ENGINE_VERSION", -1)
    with pytest.raises(ClusterError, match="Install the same"):
        checks_bytes(COIN, tmp_path, scheduler=cluster.scheduler_address)


def test_a_scheduler_that_does_not_answer_is_bad_input(tmp_path, monkeypatch):
    pytest.importorskip("distributed")
    monkeypatch.setattr("stabgen.simulation.cluster._CONNECT_SECONDS", 0.2)
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        with pytest.raises(ValueError, match="scheduler must be the address of a running"):
            stabgen.run(COIN, tmp_path / "out", scheduler=f"tcp://127.0.0.1:{reserved.getsockname()[1]}")
    assert not (tmp_path / "out").exists()


def test_a_scheduler_that_ends_midway_stops_the_run(tmp_path, monkeypatch):
    pytest.importorskip("distributed")
    import dask

    from stabgen.simulation import cluster as clustering
    from tests.sweep.scenarios import wait_for

    monkeypatch.setattr(clustering, "_CONNECT_SECONDS", 2)
    config = probe_config(tmp_path)
    (tmp_path / "hang").touch()
    # Closing the cluster waits this long for its dead scheduler.
    with dask.config.set({"distributed.comm.timeouts.connect": "5s"}), clustering.local_cluster(1) as doomed:

        def end():
            wait_for((tmp_path / "hanging").exists)
            doomed.sync(doomed.scheduler.close)

        ending = threading.Thread(target=end)
        ending.start()
        with pytest.raises(ClusterError, match="Repeat the command"):
            checks_bytes(config, tmp_path / "out", scheduler=doomed.scheduler_address)
        ending.join()
    fits(tmp_path)
    checks_bytes(config, tmp_path / "out")
    assert len(fits(tmp_path)) < 60
