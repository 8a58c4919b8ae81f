"""The simulation against the scikit-learn loop and the NumPy loop."""

from functools import partial

import numpy as np

import stabgen
from benchmarks import baselines
from benchmarks.baselines import M
from benchmarks.timing import at_least, interleaved, measured_floor, print_heading, print_row

SIZES = {"a": (100, 5), "b": (1000, 10), "c": (10_000, 20)}
TARGETS = {"ridge": (90, 35, 17), "logistic": (50, 22, 35), "svm": (15, 7, 15)}
GOALS = {"ridge": (300, 100, 50), "logistic": (100, 100, 100), "svm": (60, 30, 50)}
CLIFFS = {
    "lam = 0.001": {"n": 1000, "d": 10, "lam": 0.001},
    "d = 200": {"n": 1000, "d": 200},
    "50,000 rows, n = 1,000": {"n": 1000, "d": 20, "rows": 50_000},
    "50,000 rows, n = 20,000": {"n": 20_000, "d": 20, "rows": 50_000},
}


def race(learner: str, n: int, d: int, lam: float = 0.01, rows: int = 2000) -> tuple[list[float], float]:
    """Microseconds per dataset of stabgen, scikit-learn and NumPy, and their largest disagreement."""
    X, y = baselines.table(learner, rows, d)
    simulate = partial(stabgen.simulate, stabgen.FinitePopulation(X, y), n=n)
    ours, plain = {"name": learner, "lam": lam}, baselines.numpy_fit(learner, lam)

    checked = simulate(ours, trials=30, m=1)
    disagreement = 0.0
    for fit in (baselines.scikit_learn_fit(learner, lam, tight=True), plain):
        other = simulate(baselines.OwnLearner(learner, fit), trials=30, m=1)
        differences = [other.true_risk - checked.true_risk, other.empirical_risk - checked.empirical_risk]
        disagreement = max(disagreement, float(np.abs(differences).max()))
    if disagreement > 1e-6:
        raise SystemExit(f"{learner} at n = {n}, d = {d} differs from a baseline by {disagreement:.2g}.")

    def run_ours(trials: int) -> object:
        return simulate(ours, trials=trials, m=M).checks

    loops = (
        partial(baselines.loop, learner, fit, X, y, n)
        for fit in (baselines.scikit_learn_fit(learner, lam), plain)
    )
    jobs, least = [run_ours, *loops], [30, 1, 1]
    trial_runs = interleaved(*(partial(job, count) for job, count in zip(jobs, least, strict=True)), rounds=1)
    trials = [
        max(count, int(0.5 * count / seconds)) for count, seconds in zip(least, trial_runs, strict=True)
    ]
    seconds = interleaved(*(partial(job, count) for job, count in zip(jobs, trials, strict=True)), rounds=3)
    return [1e6 * taken / (count * M) for taken, count in zip(seconds, trials, strict=True)], disagreement


def floor_microseconds(learner: str, n: int, d: int, rows: int = 2000) -> float:
    """One random number and one Gram update for each row in play, and one score for every row."""
    floor, in_play = measured_floor(), min(n, rows)
    flops = in_play * (d + 1) * (d + 2) + 2 * rows * d
    return 1e6 * (flops * floor.flop + in_play * (floor.index + floor.exp * (learner == "logistic")))


def workloads() -> None:
    """Three learners at three sizes."""
    columns = ["learner", "size", "µs per dataset", "times scikit-learn", "must reach", "goal"]
    print_heading("Simulation", [*columns, "times NumPy", "times the floor", "largest difference"])
    for learner in TARGETS:
        for (size, (n, d)), target, goal in zip(SIZES.items(), TARGETS[learner], GOALS[learner], strict=True):
            (ours, scikit_learn, numpy), difference = race(learner, n, d)
            ratio, floors = scikit_learn / ours, ours / floor_microseconds(learner, n, d)
            verdicts = at_least(ratio, target), at_least(ratio, goal)
            print_row(learner, size, ours, ratio, *verdicts, numpy / ours, floors, f"{difference:.0e}")


def cliffs() -> None:
    """Settings that the fast paths were not made for."""
    print_heading(
        "Hard settings", ["learner", "setting", "µs per dataset", "times scikit-learn", "must reach"]
    )
    for learner in TARGETS:
        for name, settings in CLIFFS.items():
            (ours, scikit_learn, _), _ = race(learner, **settings)
            print_row(learner, name, ours, scikit_learn / ours, at_least(scikit_learn / ours, 1))
