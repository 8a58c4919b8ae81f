"""How time and memory grow with workers, trials, n and rows, and what starting up costs."""

import subprocess
import sys
import tempfile
import time
import tracemalloc
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

import stabgen
from benchmarks import baselines
from benchmarks.timing import (
    at_least,
    at_most,
    in_fresh_process,
    interleaved,
    print_heading,
    print_row,
    printed_by,
)
from stabgen import bounds

LEARNERS = ("ridge", "logistic", "svm")
on_the_wall = partial(interleaved, clock=time.perf_counter)
_TIMED = """
import sys, time
sys.path.insert(0, {folder!r})
import stabgen
from benchmarks import baselines
from sklearn.linear_model import LogisticRegression
from sklearn.tree import DecisionTreeClassifier
name, learner = {setting}
population = stabgen.FinitePopulation(*baselines.table(name, 2000, 10))
stabgen.simulate(population, learner, n=1000, trials=30, m=1)
started = time.perf_counter()
stabgen.simulate(population, learner, n=1000, trials={trials}, m=1, n_jobs={jobs})
print(time.perf_counter() - started)
"""
# The second run only resumes, so the third one's further time is the report's.
_PAPER = """
import time, stabgen
for report in (False, False, True):
    started = time.process_time()
    stabgen.run("paper", {folder!r}, report=report)
    print(time.process_time() - started)
"""


def experiment(learner: str, **settings: object) -> Callable[..., object]:
    population = stabgen.FinitePopulation(*baselines.table(learner, 2000, 10))
    return partial(stabgen.simulate, population, {"name": learner, "lam": 0.01}, **{"n": 1000, **settings})


def peak_bytes(job: Callable[[], object]) -> int:
    tracemalloc.start()
    job()
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    return peak


def two_workers(setting: str, trials: int, rounds: int = 3) -> tuple[float, float]:
    """The seconds of a job that is sized to take about ten, and what two workers gain, start-up included."""

    def seconds(count: int, jobs: int) -> float:
        return printed_by(
            _TIMED.format(setting=setting, trials=count, jobs=jobs, folder=str(Path(__file__).parents[1]))
        )[0]

    for _ in range(2):  # a short run misjudges the pace
        trials = int(trials * min(10 / seconds(trials, 1), 20))
    one, two = np.median([[seconds(trials, jobs) for jobs in (1, 2)] for _ in range(rounds)], axis=0)
    return float(one), float(one / two)


def check(name: str, ratio: float, verdict: Callable[[float, float], str], target: float) -> None:
    print_row(name, ratio, verdict(ratio, target))


def growth() -> None:
    """Trials and n, at d = 10."""
    print_heading("Scaling", ["measure", "ratio", "target"])
    for learner in LEARNERS:
        job = experiment(learner)
        few, many = interleaved(partial(job, trials=300), partial(job, trials=3000), rounds=7)
        check(f"{learner}: time of ten times the trials", many / few, at_most, 11)

        measured = partial(job, measure="stability")
        few, many = interleaved(partial(measured, trials=60), partial(measured, trials=600), rounds=5)
        check(f"{learner}: the same with measure: stability", many / few, at_most, 11)

        small, large = (experiment(learner, n=n, trials=500) for n in (10**5, 10**8))
        seconds = interleaved(small, large, rounds=3)
        check(f"{learner}: time at n = 1e8 over n = 1e5", seconds[1] / seconds[0], at_most, 2)
        check(f"{learner}: memory at n = 1e8 over n = 1e5", peak_bytes(large) / peak_bytes(small), at_most, 2)
    tiny = experiment("ridge", n=100, trials=30)
    serial, auto = on_the_wall(partial(tiny, n_jobs=1), partial(tiny, n_jobs=2), rounds=51)
    check("time of a tiny job on two workers over one", auto / serial, at_most, 1.2)


def workers() -> None:
    """Two workers against one."""
    print_heading("Two workers", ["learner", "seconds on one", "speed of two", "target"])
    settings = {name: (f"{name!r}, {{'name': {name!r}, 'lam': 0.01}}", 50_000, 1.6) for name in LEARNERS}
    settings["your own depth-3 tree"] = ("'tree', DecisionTreeClassifier(max_depth=3)", 500, 1.7)
    settings["your own logistic regression"] = ("'logistic', LogisticRegression()", 500, 1.7)
    for name, (setting, trials, target) in settings.items():
        one, gain = two_workers(setting, trials)
        print_row(name, one, gain, at_least(gain, target))


def report() -> None:
    """The shipped config ``paper``, in CPU time on one core."""
    print_heading("The paper's run", ["simulation (s)", "report (s)", "report over simulation", "target"])
    with tempfile.TemporaryDirectory() as folder:
        simulation, again, both = printed_by(_PAPER.format(folder=folder))
    print_row(simulation, both - again, (both - again) / simulation, at_most((both - again) / simulation, 1))


def calculators() -> None:
    """Start-up, and the tightest bound on arrays."""
    print_heading("Calculators", ["measure", "ratio", "target"])
    script = Path(sys.executable).with_name("stabgen")
    commands = [
        [sys.executable, "-c", "import numpy"],
        [script, "--help"],
        [script, "bound", "--n", "10000", "--gamma", "1e-4"],
    ]
    runs = (partial(subprocess.run, command, check=True, stdout=subprocess.DEVNULL) for command in commands)
    numpy, usage, bound = on_the_wall(*runs, rounds=11)
    check("`stabgen --help` over importing NumPy", usage / numpy, at_most, 4)
    check("`stabgen bound` over importing NumPy", bound / numpy, at_most, 4)

    exponents = np.random.default_rng(0).uniform((1, -8, -12), (9, -1, -0.5), (100_000, 3)).T
    n, gamma, delta = np.ascontiguousarray(10**exponents)
    formulas = (
        partial(f, n=n.round(), gamma=gamma, delta=delta) for f in (bounds.paper_tail, bounds.tightest)
    )
    paper, tightest = on_the_wall(*formulas, rounds=11)
    check("`tightest` over `paper_tail` on 100,000 points", tightest / paper, at_most, 500)


def obo_term(index: int) -> str:
    """A term with a definition of twenty words and, unless it is the root, up to two parents."""
    words = " ".join(f"w{index * place % 9973}" for place in range(1, 21))
    parents = "".join(f"is_a: T:{parent}\n" for parent in {index // 3, index // 7} - {index})
    return f'[Term]\nid: T:{index}\nname: term {index}\ndef: "{words}" []\n{parents}\n'


def large_inputs() -> None:
    """Whole processes, with their peak memory."""
    print_heading("Large inputs", ["job", "seconds", "peak MB", "target"])
    with tempfile.TemporaryDirectory() as folder:
        config = {"population": {"name": "bernoulli"}, "learner": {"name": "mean"}, "n": 1000, "m": 10}
        run = f"import stabgen; stabgen.run({ ({**config, 'trials': 10**6})!r}, out={folder + '/run'!r})"
        seconds, megabytes = in_fresh_process(run)
        print_row("a run with ten million datasets in one cell", seconds, megabytes, at_most(megabytes, 1000))
        ontology = Path(folder, "large.obo")
        ontology.write_text("".join(map(obo_term, range(50_000))))
        seconds, megabytes = in_fresh_process(
            f"from stabgen.ontology import Ontology; Ontology({str(ontology)!r})"
        )
        print_row("loading an ontology of 50,000 terms", seconds, megabytes, at_most(megabytes, 2000))
        for learner in LEARNERS:
            costs = []
            for rows in (50_000, 500_000):
                X, y = baselines.table(learner, rows, 10)
                path = f"{folder}/table.csv"
                pd.DataFrame(X).add_prefix("x").assign(y=y).to_csv(path, index=False, float_format="%.5f")
                arguments = ["certify", path, "--target", "y", "--learner", learner]
                costs.append(
                    in_fresh_process(
                        f"from stabgen.cli import main; main({arguments}, standalone_mode=False)"
                    )
                )
                grown = float(np.divide(costs[-1], costs[0]).max())
                target = f"growth {grown:.2g}, {at_most(grown, 10)}" if rows > 50_000 else ""
                print_row(f"`certify --learner {learner}` on {rows:,} rows", *costs[-1], target)
