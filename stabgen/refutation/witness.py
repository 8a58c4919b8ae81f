"""The mildest point at which a bound fails, and the simulation that shows it."""

import itertools
import math
from typing import Any, NamedTuple

import numpy as np

from stabgen.bounds.coins import Coins
from stabgen.refutation.instances import FAIR, LEARNERS, QUANTILES, Law, coins_of, laws, ratios
from stabgen.refutation.search import Points
from stabgen.validation import Floats

TRIALS = (10**3, 10**4, 10**5, 10**6, 10**7)
# In place of the trials, this stands for `measure: tail`, which reaches down to that delta.
_SPLITTING, _DEEPEST = 0, 1e-12
# The leave-one-out error needs two rows, and a refit for each.
_LOO_SIZES = range(2, 101)
_OF_GAP = ("quantile", "absolute_quantile")

Settings = dict[str, Any]


class Point(NamedTuple):
    """A row of `Refutation.to_frame`. ``delta`` is None where it plays no part."""

    n: int
    gamma: float
    delta: float | None
    instance: str
    p: float
    attained: float
    bound: float
    ratio: float

    @classmethod
    def of(cls, row: Any) -> "Point":
        point = cls(*row.item())
        return point._replace(delta=None) if math.isnan(row["delta"]) else point

    def __str__(self) -> str:
        """The instance and its place."""
        coin = "" if self.p == FAIR else f" on a coin with p = {self.p}"
        delta = "" if self.delta is None else f", delta = {self.delta}"
        return f"{self.instance}{coin} at n = {self.n:,}, gamma = {self.gamma}{delta}"


def mildest(statistic: str, failures: Points) -> tuple[Point, Settings | None]:
    """The failure with the least n and then the largest delta, and the settings of a cell that shows it.

    Those that plain trials can show come first, and then those that splitting can. Others get no settings.
    """
    for efforts, n in itertools.product((TRIALS, [_SPLITTING]), np.unique(failures["n"]).tolist()):
        # A simulation refuses a negative bound.
        here = failures[(failures["n"] == n) & (failures["bound"] >= 0)]
        if not len(here) or (statistic == "loo_quantile" and n not in _LOO_SIZES):
            continue
        coins, delta = coins_of(n), np.nan_to_num(here["delta"])
        shown = [
            (-delta[row], p[row] != FAIR, trials, here["gamma"][row], row, law.instance, p[row])
            for trials in efforts
            for law in _confirmed(statistic, coins, here["gamma"], here["delta"], trials)
            for p in [np.broadcast_to(law.p, here.shape)]
            for row in np.flatnonzero(law.attained > here["bound"] * (1 + 1e-6) + 1e-10)
            if law.instance in LEARNERS
        ]
        if shown:
            _, _, trials, _, row, instance, bias = min(shown)
            settings = {"trials": trials} if trials != _SPLITTING else {"trials": 100, "measure": "tail"}
            return _of_instance(statistic, here[[row]], instance, float(bias)), settings
    order = np.lexsort((-failures["ratio"], -failures["delta"], failures["n"]))
    return Point.of(failures[order[0]]), None


def _confirmed(statistic: str, coins: Coins, gamma: Floats, delta: Floats, trials: int) -> list[Law]:
    """What the lower end of a simulation's interval is all but sure to reach, for each instance."""
    if trials == _SPLITTING:
        # Its test needs a probability of about 3 delta. It finds no way up on a coin that is nearly certain.
        is_reached = (delta >= _DEEPEST) & (delta < 0.01)
        fair = Coins(coins.n) if coins.biases else coins
        level = 20 * delta * (1 + (statistic == "absolute_quantile"))  # it climbs one side only
        found = laws(statistic, fair, gamma, np.minimum(level, 0.5)) if statistic in _OF_GAP else ()
        return [law._replace(attained=np.where(is_reached, law.attained, -np.inf)) for law in found]
    if statistic in QUANTILES:
        # kl(a || b) is at least the squared difference of arcsin sqrt(a) and arcsin sqrt(b). By Chernoff's
        # bound, a count then parts delta from this level, but for the judge's 5e-4 and another 1e-6.
        angle = np.arcsin(np.sqrt(delta)) + math.sqrt(42 / trials)
        level = np.sin(np.minimum(angle, 1.57)) ** 2
        found = laws(statistic, coins, gamma, level)
        return [law._replace(attained=np.where(angle < 1.57, law.attained, -np.inf)) for law in found]
    (law,) = laws(statistic, coins, gamma, delta)
    # Ten standard deviations, and what a valid interval adds for values that are too rare to be seen.
    if statistic == "mean_gap":
        spread, span = (1 - 2 * gamma) / math.sqrt(4 * coins.n), np.full_like(gamma, 2.0)
    else:
        spread, span = math.sqrt(2) * law.attained, law.attained
    return [law._replace(attained=law.attained - 10 * spread / math.sqrt(trials) - 50 * span / trials)]


def _of_instance(statistic: str, row: Points, instance: str, p: float) -> Point:
    """The point with the values of this instance, which need not be the worst there."""
    coins = Coins(int(row["n"][0]), () if p == FAIR else (p,))
    found = laws(statistic, coins, row["gamma"], row["delta"])
    attained = next(law.attained for law in found if law.instance == instance and np.all(law.p == p))
    ratio = ratios(attained, row["bound"])
    return Point.of(row[0])._replace(instance=instance, p=p, attained=attained.item(), ratio=ratio.item())


def config_of(witness: Point, statistic: str, settings: Settings, bound: object) -> Settings:
    """The config in which ``bound``, an entry of ``bounds``, comes out as violated."""
    return {
        "name": "witness",
        "population": {"name": "bernoulli", "p": witness.p},
        "learner": {"name": LEARNERS[witness.instance], "gamma": witness.gamma},
        "n": witness.n,
        **({} if witness.delta is None else {"delta": witness.delta}),
        **settings,
        "m": 1,
        **({"measure": "stability", "left_out": "all"} if statistic == "loo_quantile" else {}),
        "bounds": [bound],
    }
