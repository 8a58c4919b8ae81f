"""Which bound wins where, and how far the tightest is from the best lower bound.

Writes which_bound_wins.png, which_bound_wins.pdf and which_bound_wins.csv. Nothing here is random.
"""

from itertools import product
from pathlib import Path

import click
import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from stabgen import bounds
from stabgen.report import plot_tightness, plot_winners

DELTAS = (0.05, 1e-3, 1e-6)
SIZES = (100, 10_000, 1_000_000)
N_TIMES_GAMMA = (0.1, 1, 10, 50, 1000)


def draw() -> Figure:
    """A column for each delta: the winners above, the room that is left below."""
    figure = Figure(figsize=(12, 7.5), layout="constrained")
    axes = figure.subplots(2, len(DELTAS), sharex=True, sharey="row")
    sizes, gammas = np.unique(np.rint(np.geomspace(1, 1e6, 240))), np.geomspace(1e-6, 0.5, 240)
    for (above, below), delta in zip(axes.T, DELTAS, strict=True):
        plot_winners(above, n=sizes, gamma=gammas, delta=delta)
        plot_tightness(below, n=SIZES, gamma=gammas, delta=delta)
    # The row shares its scale, and the largest delta reaches lowest.
    axes[1, 0].set_ylim(bottom=bounds.coin_memoriser(n=max(SIZES), gamma=0, delta=max(DELTAS)) / 2)
    for ax in axes.flat:
        ax.label_outer()
    return figure


def tabulate() -> pd.DataFrame:
    """Every bound at a few points where the lower bounds exist."""
    rows = []
    for n, c, delta in product(SIZES, N_TIMES_GAMMA, DELTAS):
        if (gamma := c / n) >= 0.5:
            continue
        point = {"n": n, "gamma": gamma, "delta": delta}
        records = bounds.compare(n=n, gamma=gamma, delta=delta)
        lower = {each.__name__: each(**point) for each in (bounds.coin_memoriser, bounds.many_features)}
        best = records[0]
        verdict = {"winner": best.name, "tightest": best.value, "vacuous": best.vacuous}
        ratio = best.value / max(float(value) for value in lower.values())
        rows.append({**point, **verdict, **lower, "ratio": ratio, **{r.name: r.value for r in records}})
    return pd.DataFrame(rows)


@click.command(help=__doc__)
@click.argument("folder", default="results/tightness", type=click.Path(file_okay=False, path_type=Path))
def main(folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    figure = draw()
    # Without a date in the PDF, a second run gives the same bytes.
    for suffix, metadata in (("png", None), ("pdf", {"CreationDate": None})):
        figure.savefig(folder / f"which_bound_wins.{suffix}", dpi=130, metadata=metadata)
    tabulate().to_csv(folder / "which_bound_wins.csv", index=False)
    click.echo(f"Wrote which_bound_wins.png, .pdf and .csv to {folder}", err=True)


if __name__ == "__main__":
    main()
