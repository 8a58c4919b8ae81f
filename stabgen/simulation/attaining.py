"""`worst_case`, the search on its own, and the witness that it returns."""

import math
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from stabgen.core.info import CellInfo, Change
from stabgen.display import DisplaysAsTable, DisplayTable
from stabgen.importing import importing_from
from stabgen.simulation.intervals import Interval
from stabgen.simulation.judging import verdict
from stabgen.simulation.plan import plan_cell
from stabgen.simulation.searching import CANDIDATES, searched
from stabgen.simulation.simulating import with_settings
from stabgen.simulation.workers import Workers
from stabgen.stability.search import fits_of, pool_of
from stabgen.text import rounded_up
from stabgen.validation import whole_numbers

_CANDIDATES = whole_numbers(6, 10**6)


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class WorstCase(DisplaysAsTable):
    """Record the least stable dataset that `worst_case` found.

    Attributes
    ----------
    gamma : float
        What the witness attains, less the solver's error and rounding. The learner's gamma is at least this.
        Where the row was replaced it is half of the change, which stands against beta / 2.
    proved_gamma, claimed_gamma : float or None
        The learner's gamma, if it is proved, or if it is claimed. A claim takes the place of a proof.
    refuted : bool
        Whether ``gamma`` exceeds that constant, or beta / 2 for a replaced row. False confirms nothing.
    X, y : array-like
        The dataset, as the learner's ``fit`` takes it.
    row : int
        The index of the changed row in the dataset.
    change : {"remove", "replace"}
        What was done to that row.
    replacement : tuple or None
        The row (x, y) that took its place, if one did.
    point : tuple
        The test point (x, y) at which the loss moved. Of a frame or a sparse matrix, x is a table of one row.
    note : str
        Which rows a sampler lent, and how many datasets were skipped because the learner failed, and why.
    info : CellInfo
        The settings, such as ``info.n`` and ``info.loss``.

    Examples
    --------
    >>> import stabgen
    >>> worst = stabgen.worst_case("bernoulli", "mean", n=4, loss="absolute", claimed_gamma=0.2)
    >>> round(worst.gamma, 6), worst.refuted
    (0.25, True)
    """

    gamma: float
    proved_gamma: float | None
    claimed_gamma: float | None
    refuted: bool
    X: Any
    y: Any
    row: int
    change: Change
    replacement: tuple[Any, Any] | None
    point: tuple[Any, Any]
    note: str
    info: CellInfo

    def _display_table(self) -> DisplayTable:
        info, rows = self.info, [["attained gamma", rounded_up(-self.gamma).lstrip("-")]]
        name = f"{info.gamma_source} {'beta / 2' if self.change == 'replace' else 'gamma'}"
        if not math.isnan(info.gamma_for_change):
            rows.append([name, rounded_up(info.gamma_for_change)])
        edit, times = ("Replacing", "twice ") if self.change == "replace" else ("Removing", "")
        notes = [
            f"{edit} row {self.row:,} of .X and .y moves the loss at .point by {times}the attained gamma.",
            f"Loss: {info.loss_description}.",
            f"The {name} is false." if self.refuted else "The true gamma may be larger.",
            self.note,
        ]
        return DisplayTable(
            title=f"The worst case found for {info.label} on {info.population}, at n = {info.n:,}",
            rows=rows,
            notes=[note for note in notes if note],
        )


def worst_case(
    population: Any,
    learner: Any,
    *,
    n: int,
    candidates: int = CANDIDATES,
    seed: int = 0,
    loss: Any = None,
    loss_bound: float | None = None,
    claimed_gamma: float | None = None,
    n_jobs: int = 1,
    backend: str = "auto",
    scheduler: str | None = None,
) -> WorstCase:
    """Search for the dataset, the row and the test point at which a learner is least stable.

    The result is a lower bound on the learner's gamma, with a witness that two plain fits have confirmed.

    Parameters
    ----------
    population, learner : object, mapping or str
        As in `simulate`. Datasets and test points are made of the population's rows, with any repeats.
    n : int
        The size of each dataset, up to 100,000.
    candidates : int
        The datasets to try, from 6 to 1,000,000. Each costs two fits.
    seed : int
        The seed of the search. An estimator's open ``random_state`` is 0 in every fit.
    loss, loss_bound, claimed_gamma : optional
        As in `simulate`.
    n_jobs, backend, scheduler : optional
        As in `simulate`. They change no result.

    Returns
    -------
    WorstCase
        The attained ``gamma``, any constant that it stands against, and the witness.

    Raises
    ------
    ValueError
        For a bad setting, or a learner whose fits cannot be repeated or that fails on every dataset.

    Examples
    --------
    >>> worst = worst_case("ball", {"name": "huber", "lam": 1}, n=50, candidates=300)
    >>> 0.9 < worst.gamma / worst.proved_gamma <= 1
    True
    """
    candidates, workers = _CANDIDATES.integer("candidates", candidates), Workers(n_jobs, backend, scheduler)
    with importing_from(Path.cwd(), afresh=False):
        learner = with_settings(learner, loss=loss, loss_bound=loss_bound, claimed_gamma=claimed_gamma)
        experiment = plan_cell(population, learner, n=n, seed=seed, measure="worst_case")
    with workers:
        gamma, witness, note = searched(experiment, workers, candidates)
    assert experiment.change is not None
    info = replace(experiment.info, change=experiment.change)
    fits = fits_of(experiment.learner, pool_of(experiment))
    constant = None if math.isnan(info.gamma_for_change) else info.gamma

    def pair(row: int) -> tuple[Any, Any]:
        x, y = (
            each[0] if isinstance(each, np.ndarray | list) else each
            for each in fits.rows(np.array([row]), witness.rows)
        )
        return x, y

    X, y = fits.rows(witness.rows, witness.rows)
    return WorstCase(
        gamma=gamma,
        proved_gamma=constant if info.is_proved_here else None,
        claimed_gamma=None if info.is_proved_here else constant,
        refuted=verdict(Interval(gamma, gamma, math.inf), info.gamma_for_change, 0.0, math.inf) == "violated",
        X=X,
        y=y,
        row=witness.position,
        change=experiment.change,
        replacement=None if witness.substitute is None else pair(witness.substitute),
        point=pair(witness.point),
        note=note,
        info=info,
    )
