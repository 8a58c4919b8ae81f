"""Why a bound on the mean squared gap is loose: the steps from the paper's bound down to the measurement."""

import math
from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from stabgen.report.checks import claim_pair
from stabgen.report.grid import as_text, describe_settings
from stabgen.report.measurements import PICK_SETTINGS, swept_keys
from stabgen.report.tally import factor_text, is_above_zero
from stabgen.simulation.outcome import Outcome

Outcomes = Sequence[Outcome] | Mapping[int, Outcome]
STEPS = ("paper", "sharp", "observed", "l2_bound", "measured")
# What each step changes, in the order of STEPS after the first.
_CAUSES = (
    "the constants of the theorem",
    "a γ that allows for the worst case",
    "using the loss’s range and its largest change, in place of its variance and typical change",
    "the slack of the L2 bound",
)


def step_factors(cells: pd.DataFrame, outcomes: Outcomes) -> pd.DataFrame:
    """Each step over the measured mean squared gap, for the cells that measured stability and a clear gap.

    ``cells`` are rows of `Run.cells`, whose index is the place in ``outcomes``.
    """
    paper, sharp = claim_pair("second_moment")
    rows = {}
    for cell in cells.index:
        info, found = outcomes[cell].info, outcomes[cell].summary.quantities
        has_bound = "l2_bound" in found and found["l2_bound"].estimate > 0
        if not (has_bound and is_above_zero(found["squared_gap"]._asdict())):
            continue
        stored = {check["claim"]: check["bound"] for check in outcomes[cell].checks}
        observed, unit = math.nan, info.loss_bound
        if math.isfinite(unit):
            # The observed change takes gamma's place. A known beta stays, unless that change refutes it.
            change = found["observed_gamma"].estimate
            is_known = info.has_gamma and (info.gamma_source == "proved" or change <= info.gamma)
            beta = {"beta": info.beta / unit} if is_known else {}
            observed = unit**2 * sharp.function(n=info.n, gamma=change / unit, **beta)
        bounds = [stored.get(claim.name, math.nan) for claim in (paper, sharp)]
        measured = found["squared_gap"].estimate
        rows[cell] = np.array([*bounds, observed, found["l2_bound"].estimate, measured], float) / measured
    return pd.DataFrame(list(rows.values()), list(rows), list(STEPS), dtype=float)


def step_sentences(cells: pd.DataFrame, outcomes: Outcomes) -> list[str]:
    """One cell's steps in words, the largest step of all cells, and which steps are guarantees."""
    factors = step_factors(cells, outcomes)
    factors = factors[((factors > 0) & (factors < math.inf)).all(axis=1)]
    if factors.empty:
        return []
    cells, paper = cells.loc[factors.index], claim_pair("second_moment")[0]
    cell, sources = int(cells.index[int(cells["n"].argmax())]), set(cells["gamma_source"])
    first, sharp, observed, l2, _ = (factor_text(factors[step][cell]) for step in STEPS)
    keys = [key for key in ("label", "population", *swept_keys(cells), "n") if key not in PICK_SETTINGS]
    name = describe_settings({key: as_text(cells[key][cell]) for key in keys})
    drops = factors.to_numpy()[:, :-1] / factors.to_numpy()[:, 1:]
    wins = np.bincount(drops.argmax(axis=1))
    share = "all" if wins.max() == len(drops) else f"{wins.max():,} of the"
    where = f"In {share} {len(drops):,} cells with these steps, the" if len(drops) > 1 else "The"
    if "claimed" not in sources:
        caveat = "Only the first two bounds are guarantees: the others are computed from measurements."
    elif "proved" in sources:
        caveat = "Only the first two bounds are guarantees, and neither is where γ is claimed."
    else:
        caveat = "None of these bounds is a guarantee: γ is claimed, and the others come from measurements."
    return [
        f"For {name}, the bound {paper.number} is {first} times the measured mean squared "
        f"gap. Its sharper form at the same {cells['gamma_source'][cell]} γ is {sharp} times it. With the "
        f"largest change that was observed in place of γ, it is {observed} times. The L2 bound, which takes "
        f"the loss’s variance and mean squared changes, is {l2} times.",
        f"{where} largest factor comes from {_CAUSES[wins.argmax()]}.",
        caveat,
    ]
