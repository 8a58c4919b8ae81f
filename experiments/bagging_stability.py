"""Soloff, Barber and Willett's curves: how far one row moves logistic regression, plain and subbagged.

Writes bagging_stability.png, bagging_stability.pdf and bagging_stability.csv. Every draw is seeded.
"""

from functools import partial
from pathlib import Path

import click
import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from matplotlib.figure import Figure
from numpy.typing import NDArray
from sklearn.ensemble import BaggingClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

import stabgen
from stabgen import bounds, report

Floats = NDArray[np.float64]
Changes = dict[str, Floats]

SIZES, FEATURES, TEST_POINTS, BAGS = (500, 1000), 200, 300, 4000
EPSILON = 0.05


def draw_rows(n: int, features: int, rng: np.random.Generator) -> tuple[Floats, NDArray[np.bool_]]:
    X = rng.standard_normal((n, features))
    return X, rng.random(n) < 1 / (1 + np.exp(-0.1 * X.sum(axis=1)))


def measure(n: int, *, features: int = FEATURES, test_points: int = TEST_POINTS, bags: int = BAGS) -> Changes:
    """Each learner's changes in the predicted probability, training rows by test points."""
    X, y = draw_rows(n, features, np.random.default_rng([0, n]))
    probes = draw_rows(test_points, features, np.random.default_rng(1))
    plain = LogisticRegression(C=1000 / n, fit_intercept=False, tol=1e-6, max_iter=1000)
    # Inside a pipeline a member gets its bag alone, where a bare one would get every row with a weight.
    bagged = BaggingClassifier(make_pipeline(plain), n_estimators=bags, max_samples=n // 2, bootstrap=False)
    audit = partial(stabgen.audit, X=X, y=y, probes=probes, on="prediction", loss="brier", progress=False)
    return {"plain": audit(plain).changes, "subbagged": audit(bagged, change="drop_members").changes}


def guarantee(n: int, epsilon: Floats | float) -> Floats:
    return np.asarray(bounds.subbagging_stability(n=n, bag_size=n // 2, epsilon=epsilon))


def least_stable(changes: Floats) -> Floats:
    """The changes at the test point where their mean square is largest."""
    return changes[:, np.square(changes).mean(axis=0).argmax()]


def crosses(changes: Floats) -> NDArray[np.bool_]:
    """Whether each column's curve is above the guarantee anywhere. It is highest just left of a change."""
    ordered, n = -np.sort(-np.abs(changes), axis=0), len(changes)
    return np.asarray((np.arange(1, n + 1)[:, None] / n > guarantee(n, ordered)).any(axis=0))


def tabulate(results: dict[int, Changes]) -> pd.DataFrame:
    """The shares are of the rows that move the probability by more than EPSILON."""
    return pd.DataFrame(
        {
            "n": n,
            "learner": name,
            "epsilon": EPSILON,
            "guarantee": float(guarantee(n, EPSILON)),
            "share_over_all_points": np.mean(np.abs(changes) > EPSILON),
            "share_at_least_stable_point": np.mean(np.abs(least_stable(changes)) > EPSILON),
            "largest_change": np.abs(changes).max(),
            "points_that_cross": crosses(changes).sum(),
            "points": changes.shape[1],
        }
        for n, learners in results.items()
        for name, changes in learners.items()
    )


def draw(results: dict[int, Changes]) -> Figure:
    """A column for each n: the least stable test point above, and the mean over all of them below."""
    figure = Figure(figsize=(3.9 * len(results), 5.8), layout="constrained")
    axes = figure.subplots(2, len(results), squeeze=False)
    for (above, below), (n, learners) in zip(axes.T, results.items(), strict=True):
        points = learners["plain"].shape[1]
        panels = (
            (
                above,
                "least stable test point",
                {k: least_stable(v) for k, v in learners.items()},
            ),
            (below, f"mean over {points} test points", learners),
        )
        for ax, title, curves in panels:
            report.plot_change_tail(
                curves,
                quantity="predicted probability",
                bound=partial(guarantee, n),
                max_size=0.5,
                ax=ax,
                title=f"n = {n:,}: {title}",
                labels={"bound": "subbagging's guarantee", "share above ε": "share of rows above ε"},
            )
            ax.set_yticks([0.001, 0.01, 0.1, 1], ["0.001", "0.01", "0.1", "1"])
            ax.set_ylim(0.5 / max(results), 1.3)
    return figure


@click.command(help=__doc__)
@click.argument(
    "folder", default="results/bagging_stability", type=click.Path(file_okay=False, path_type=Path)
)
def main(folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    results = dict(zip(SIZES, Parallel(n_jobs=2)(delayed(measure)(n) for n in SIZES), strict=True))
    figure = draw(results)
    for suffix in ("png", "pdf"):
        report.save_figure(figure, folder / f"bagging_stability.{suffix}", dpi=130, overwrite=True)
    tabulate(results).to_csv(folder / "bagging_stability.csv", index=False, float_format="%.4g")
    click.echo(f"Wrote bagging_stability.png, .pdf and .csv to {folder}", err=True)


if __name__ == "__main__":
    main()
