"""Measure what three attacks achieve against epsilon, and the accuracy that each mechanism costs.

Run as ``python experiments/privacy.py [FOLDER]``. It writes attacks and accuracy (PNG and PDF), and
privacy.csv with every plotted value and its Monte-Carlo standard error.
"""

import argparse
import math
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from numpy.typing import ArrayLike

from stabgen import privacy

Rng = np.random.Generator
# A series' name, its value, and the value's standard error (NaN for a formula or a confidence limit).
Point = tuple[str, float, float]

DELTA = 1e-5
LIMIT = "proved limit"
# Okabe and Ito's palette; markers repeat the distinction.
STYLES = [("#0072B2", "o"), ("#D55E00", "s"), ("#009E73", "^"), ("#CC79A7", "D"), ("#E69F00", "v")]


def average(series: str, samples: ArrayLike) -> Point:
    values = np.asarray(samples, dtype=float)
    return series, float(values.mean()), float(values.std(ddof=1) / math.sqrt(values.size))


def publisher(epsilon: float, sensitivity: float) -> Callable[[ArrayLike, Rng], Any]:
    return lambda sums, rng: privacy.laplace(sums, epsilon=epsilon, sensitivity=sensitivity, rng=rng)


def differencing(epsilon: float, trials: int, rng: Rng) -> Iterator[Point]:
    secrets = rng.integers(0, 2, trials)
    attack = privacy.differencing_attack(secrets, publisher(epsilon, 2), rng=rng)
    yield average("Laplace", attack.guesses == secrets)
    yield LIMIT, privacy.guessing_bound(epsilon=epsilon), math.nan


def reconstruction(epsilon: float, trials: int, rng: Rng) -> Iterator[Point]:
    def gaussian(sums: ArrayLike, rng: Rng) -> Any:
        return privacy.gaussian(sums, epsilon=epsilon, delta=DELTA, sensitivity=math.sqrt(256), rng=rng)

    for series, mechanism in ("Laplace", publisher(epsilon, 256)), ("Gaussian", gaussian):
        attacks = [
            privacy.reconstruction_attack(secrets, mechanism, queries=256, rng=rng)
            for secrets in rng.integers(0, 2, (max(2, trials // 100), 64))
        ]
        yield average(series, [attack.accuracy for attack in attacks])
    yield LIMIT, privacy.guessing_bound(epsilon=epsilon, delta=DELTA), math.nan


def audit(epsilon: float, trials: int, rng: Rng) -> Iterator[Point]:
    def local_median(data: list[int], **settings: Any) -> Any:
        local = privacy.median_local_sensitivity(data, bounds=(0, 10))
        return privacy.laplace(sorted(data)[2], sensitivity=local, **settings)

    def lower_bound(mechanism: Callable[..., Any], pair: tuple[Any, Any]) -> float:
        def run(data: Any, rng: Rng, size: int) -> Any:
            return mechanism(data, epsilon=epsilon, rng=rng, size=size)

        result = privacy.audit_epsilon(run, *pair, epsilon=epsilon, trials=25 * trials, batched=True, rng=rng)
        return result.measured_lower_bound

    mixed = [0] * 10, [-1] + [1] * 9
    cases: dict[str, tuple[Callable[..., Any], tuple[Any, Any]]] = {
        "Laplace": (partial(privacy.laplace, sensitivity=1), (0, 1)),
        "exponential": (partial(privacy.exponential, sensitivity=1), mixed),
        "broken: half the Laplace scale": (partial(privacy.laplace, sensitivity=0.5), (0, 1)),
        "broken: monotone on mixed shifts": (
            partial(privacy.exponential, sensitivity=1, monotone=True),
            mixed,
        ),
        "broken: local sensitivity": (local_median, ([0, 0, 0, 0, 10], [0, 0, 0, 10, 10])),
    }
    for series, (mechanism, pair) in cases.items():
        yield series, lower_bound(mechanism, pair), math.nan
    yield "claimed", epsilon, math.nan


def count(epsilon: float, trials: int, rng: Rng) -> Iterator[Point]:
    settings: dict[str, Any] = {"epsilon": epsilon, "sensitivity": 1, "rng": rng, "size": trials}
    yield average("Laplace", np.abs(privacy.laplace(0, **settings)))
    yield average("Gaussian", np.abs(privacy.gaussian(0, delta=DELTA, **settings)))
    answers = np.arange(1000) < 300
    surveys = privacy.randomized_response(answers, epsilon=epsilon, rng=rng, size=trials // 4)
    shares = np.array(
        [privacy.randomized_response_estimate(row, epsilon=epsilon).shares[1] for row in surveys]
    )
    yield average("randomized response", np.abs(1000 * shares - 300))


def selection(epsilon: float, trials: int, rng: Rng) -> Iterator[Point]:
    shortfalls = np.arange(100)
    for series, select in (
        ("exponential", privacy.exponential),
        ("permute-and-flip", privacy.permute_and_flip),
    ):
        yield average(series, select(-shortfalls, epsilon=epsilon, sensitivity=1, rng=rng, size=5 * trials))
    yield LIMIT, privacy.selection_shortfall(candidates=100, epsilon=epsilon, sensitivity=1), math.nan


def median(epsilon: float, trials: int, rng: Rng) -> Iterator[Point]:
    data, bounds = np.linspace(0, 1, 1001), (0, 1)
    settings: dict[str, Any] = {"epsilon": epsilon, "rng": rng, "size": trials}
    worst = privacy.global_sensitivity("median", neighbours="bounded", bounds=bounds)
    for series, noisy in {
        "global, Laplace": privacy.laplace(0.5, sensitivity=worst, **settings),
        "smooth, Cauchy": privacy.smooth_median(data, bounds=bounds, **settings),
        "smooth, Laplace": privacy.smooth_median(data, bounds=bounds, delta=DELTA, **settings),
    }.items():
        # Cauchy noise has no mean. Clamping to the bounds is free, and gives it one.
        yield average(series, np.abs(privacy.clamp(noisy, bounds=bounds) - 0.5))


WIDE, MIDDLE, NARROW = np.geomspace(0.1, 1000, 13), np.geomspace(0.01, 10, 10), np.linspace(0.25, 3, 12)
# Each panel: its measurement, epsilons, title, vertical label, and the scales of its two axes.
FIGURES = {
    "attacks": [
        (differencing, WIDE, "Differencing: 2 sums", "share of bits guessed", "log", "linear"),
        (
            reconstruction,
            WIDE,
            "Reconstruction: 256 sums of 64 bits",
            "share of bits guessed",
            "log",
            "linear",
        ),
        (audit, NARROW, "Audit, at 99.9% confidence", "measured lower bound on ε", "linear", "linear"),
    ],
    "accuracy": [
        (count, MIDDLE, "A count among 1,000 people", "mean absolute error", "log", "log"),
        (selection, MIDDLE[:-1], "The best of the scores 0 to 99", "mean shortfall", "log", "log"),
        (
            median,
            MIDDLE,
            "The median of 1,001 values in [0, 1]",
            "mean absolute error, clamped",
            "log",
            "log",
        ),
    ],
}


def draw(ax: Axes, table: pd.DataFrame) -> None:
    styles = iter(STYLES)
    for series, rows in table.groupby("series", sort=False):
        if series in (LIMIT, "claimed"):
            ax.plot(rows["epsilon"], rows["value"], "k--", linewidth=1, label=series)
            continue
        colour, marker = next(styles)
        ax.plot(rows["epsilon"], rows["value"], color=colour, marker=marker, markersize=4, label=series)
        radius = 2 * rows["standard_error"]
        ax.fill_between(
            rows["epsilon"], rows["value"] - radius, rows["value"] + radius, color=colour, alpha=0.2, lw=0
        )
    ax.grid(alpha=0.25)
    ax.legend(**({"loc": (0.02, 0.56)} if "Audit" in ax.get_title() else {}), fontsize=8)


def main(arguments: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", nargs="?", type=Path, default=Path("results/privacy"))
    parser.add_argument("--trials", type=int, default=4000, help="draws per point, from 100 to 100,000")
    options = parser.parse_args(arguments)
    if not 100 <= options.trials <= 100_000:
        parser.error(f"--trials must be from 100 to 100,000; got {options.trials}")
    try:
        options.folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        parser.error(f"cannot make the folder: {error}")
    rng, tables = np.random.default_rng(0), []
    for name, panels in FIGURES.items():
        figure = Figure(figsize=(13, 4.2), layout="constrained")
        for position, (measure, epsilons, title, label, xscale, yscale) in enumerate(panels):
            rows = [
                (measure.__name__, epsilon, *point)
                for epsilon, child in zip(epsilons, rng.spawn(len(epsilons)), strict=True)
                for point in measure(float(epsilon), options.trials, child)
            ]
            tables.append(
                pd.DataFrame(rows, columns=["panel", "epsilon", "series", "value", "standard_error"])
            )
            ax = figure.add_subplot(1, len(panels), position + 1)
            ax.set(title=title, xlabel="ε in total", ylabel=label, xscale=xscale, yscale=yscale)
            draw(ax, tables[-1])
        note = f"Bands are two standard errors. Gaussian noise and smooth Laplace noise have δ = {DELTA:g}."
        figure.supxlabel(note, fontsize=9)
        figure.savefig(options.folder / f"{name}.png", dpi=120)
        figure.savefig(options.folder / f"{name}.pdf", metadata={"CreationDate": None})
    pd.concat(tables).to_csv(options.folder / "privacy.csv", index=False, float_format="%.5g")
    print(f"Wrote attacks, accuracy and privacy.csv to {options.folder}")


if __name__ == "__main__":
    main()
