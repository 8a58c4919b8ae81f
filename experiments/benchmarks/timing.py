"""Clocks, the machine's floor, and the rows that the benchmark prints."""

import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, partial

import numpy as np


def interleaved(
    *jobs: Callable[[], object], rounds: int = 5, clock: Callable[[], float] = time.process_time
) -> list[float]:
    """Each job's median seconds. Jobs take turns, so that a change in the machine's pace hits all of them."""
    seconds = np.empty((rounds, len(jobs)))
    for turn in range(rounds):
        for place, job in enumerate(jobs):
            started = clock()
            job()
            seconds[turn, place] = clock() - started
    return [float(median) for median in np.median(seconds, axis=0)]


def per_unit(
    jobs: Sequence[Callable[[int], object]], least: Sequence[int], seconds: float = 0.3, rounds: int = 5
) -> list[float]:
    """The seconds that each job takes for a unit of work, in runs that last about ``seconds``."""
    counts = list(least)
    for _ in ("warming up", "sizing"):
        taken = interleaved(*(partial(job, count) for job, count in zip(jobs, counts, strict=True)), rounds=1)
        counts = [
            max(count, min(int(seconds * count / each), 30 * count))
            for count, each in zip(counts, taken, strict=True)
        ]
    taken = interleaved(
        *(partial(job, count) for job, count in zip(jobs, counts, strict=True)), rounds=rounds
    )
    return [each / count for each, count in zip(taken, counts, strict=True)]


def printed_by(code: str) -> list[float]:
    """The numbers that ``code`` prints in a process of its own."""
    return [float(word) for word in subprocess.check_output([sys.executable, "-c", code], text=True).split()]


def in_fresh_process(code: str) -> tuple[float, float]:
    """The seconds and the peak megabytes of running ``code``."""
    # Linux passes ru_maxrss on to a child, so its own high-water mark is read instead.
    report = (
        "\nimport pathlib, resource\n"
        "status = pathlib.Path('/proc/self/status')\n"
        "print(int(status.read_text().split('VmHWM:')[1].split()[0]) * 1024 if status.exists()"
        " else resource.getrusage(resource.RUSAGE_SELF).ru_maxrss)"
    )
    started = time.perf_counter()
    done = subprocess.run(
        [sys.executable, "-c", code + report], stdout=subprocess.PIPE, text=True, check=True
    )
    return time.perf_counter() - started, int(done.stdout.split()[-1]) / 1e6


@dataclass(frozen=True)
class Floor:
    """Seconds for one float64 operation of a matrix product, one random index and one exponential."""

    flop: float
    index: float
    exp: float


@cache
def measured_floor() -> Floor:
    rng = np.random.default_rng(0)
    square, values = rng.random((1000, 1000)), rng.random(50_000)
    product, indices, exponentials = interleaved(
        lambda: square @ square,
        lambda: [rng.integers(2000, size=50_000).size for _ in range(200)],
        lambda: [np.exp(values).size for _ in range(200)],
    )
    return Floor(product / 2e9, indices / 1e7, exponentials / 1e7)


def at_least(value: float, target: float) -> str:
    return f"≥ {target:g}: {'met' if value >= target else 'MISSED'}"


def at_most(value: float, target: float) -> str:
    return f"≤ {target:g}: {'met' if value <= target else 'MISSED'}"


def print_row(*cells: object) -> None:
    """A line of a Markdown table, with three significant digits."""
    texts = [(f"{c:,.0f}" if c >= 100 else f"{c:.3g}") if isinstance(c, float) else str(c) for c in cells]
    print(f"| {' | '.join(texts)} |", flush=True)


def print_heading(title: str, columns: Sequence[str]) -> None:
    print(f"\n## {title}\n")
    print_row(*columns)
    print("|---" * len(columns) + "|")
