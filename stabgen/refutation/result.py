"""What a search for a counterexample found."""

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from stabgen.bounds.metadata import STATISTICS
from stabgen.core.bound import Bound
from stabgen.display import DisplaysAsTable, DisplayTable
from stabgen.refutation.instances import refutes
from stabgen.refutation.search import Axis, Points
from stabgen.refutation.witness import Point, config_of, mildest
from stabgen.text import counted

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class Refutation(DisplaysAsTable):
    """Record how a bound fared against the hard instances. `refute` returns it.

    Attributes
    ----------
    name, statistic : str
        The bound, and what it is a bound on.
    refuted : bool
        Whether some stable learner breaks the bound. False does not mean that it is proved.
    ratio : float
        The largest value of an instance over the bound, among the points searched.
    largest : Point
        Where that is. A point is a named tuple with the columns of `to_frame`.
    witness : Point or None
        The mildest failure: that of the least n, and then of the largest delta. A failure that a simulation
        can show goes before one that it cannot.
    instance, n, gamma, delta, p : str, int, float, float, float
        The witness's, or None if there is none. ``p`` is the probability that its coin shows 1.
    config : dict or None
        A config for `run`, in which the bound is ``violated`` at the witness. It is None if no built-in
        learner shows a failure in ten million datasets, or with ``measure: tail``.
    axes, points : list, ndarray
        The grid of n, gamma and delta, and every point searched.

    Examples
    --------
    >>> import stabgen
    >>> found = stabgen.refute(lambda n, gamma: 2 * gamma + n**-0.5, n=100, gamma=0.01, delta=0.01)
    >>> found.instance, round(found.witness.attained, 4), round(found.witness.bound, 4)
    ('coin_memoriser', 0.1376, 0.12)
    """

    name: str
    statistic: str
    largest: Point
    witness: Point | None
    config: dict[str, Any] | None
    axes: list[Axis]
    points: Points
    _ignores_delta: bool

    @classmethod
    def _of(cls, bound: Bound, entry: object, axes: list[Axis], points: Points) -> "Refutation":
        """``entry`` is the bound as a config names it."""
        statistic, failures = str(bound.statistic), points[refutes(points["ratio"])]
        witness, settings = mildest(statistic, failures) if len(failures) else (None, None)
        return cls(
            name=bound.name,
            statistic=statistic,
            largest=Point.of(points[points["ratio"].argmax()]),
            witness=witness,
            config=config_of(witness, statistic, settings, entry) if witness and settings else None,
            axes=axes,
            points=points,
            _ignores_delta=statistic == "quantile" and "delta" not in bound.inputs,
        )

    @property
    def refuted(self) -> bool:
        return self.witness is not None

    @property
    def ratio(self) -> float:
        return self.largest.ratio

    @property
    def instance(self) -> str | None:
        return self.witness.instance if self.witness else None

    @property
    def n(self) -> int | None:
        return self.witness.n if self.witness else None

    @property
    def gamma(self) -> float | None:
        return self.witness.gamma if self.witness else None

    @property
    def delta(self) -> float | None:
        return self.witness.delta if self.witness else None

    @property
    def p(self) -> float | None:
        return self.witness.p if self.witness else None

    def to_frame(self) -> "pd.DataFrame":
        """Return every point searched.

        Returns
        -------
        DataFrame
            Its ``n``, ``gamma`` and ``delta``; the worst ``instance`` there, with the ``p`` of its coin; the
            value ``attained``, the ``bound`` and their ``ratio``; and whether the bound is ``refuted`` there.
        """
        import pandas as pd

        return pd.DataFrame(self.points).assign(refuted=refutes(self.points["ratio"]))

    def to_dict(self) -> dict[str, Any]:
        """Return all but the points, as ``stabgen refute --json`` prints it.

        Returns
        -------
        dict
            The attributes. In place of the points it has ``searched``, with their number and their ranges.
        """
        names = ("name", "statistic", "refuted", "ratio", "instance", "n", "gamma", "delta", "p")
        ends = {axis.name: axis.values[[0, -1]].tolist() for axis in self._used_axes}
        return {name: getattr(self, name) for name in names} | {
            "witness": self.witness._asdict() if self.witness else None,
            "largest": self.largest._asdict(),
            "config": self.config,
            "searched": {"points": len(self.points), "excluded": self._excluded, **ends},
        }

    @property
    def _used_axes(self) -> list[Axis]:
        return self.axes[:2] if self.largest.delta is None else self.axes

    @property
    def _excluded(self) -> int:
        return int((self.points["bound"] == math.inf).sum())

    def _display_table(self) -> DisplayTable:
        notes = [f"Searched {counted(len(self.points), 'point')}: {', '.join(map(str, self._used_axes))}."]
        if self._excluded:
            notes.append(f"The bound is infinite at {self._excluded:,} of them.")
        if self._ignores_delta:
            notes.append("It takes no delta. If it is no tail bound, say so by --statistic or in a Claim.")
        if not self.refuted:
            notes.append("This is no proof: the bound may fail for another learner, or at another point.")
        elif self.config and self.config.get("measure") == "tail":
            notes.append("Its config shows the mildest failure by splitting, with measure: tail.")
        elif self.config:
            notes.append(f"Its config shows the mildest failure in {self.config['trials']:,} datasets.")
        else:
            notes.append("There is no config, since no simulation of a built-in learner is sure to show it.")
        rows = {"mildest failure": self.witness, "largest ratio": self.largest}
        verdict = "Refuted" if self.refuted else "Not refuted"
        return DisplayTable(
            title=f"{verdict}: {self.name}, as a bound on {STATISTICS[self.statistic].meaning}",
            header=["", *Point._fields],
            rows=[[name, *_cells(point)] for name, point in rows.items() if point],
            notes=notes,
        )


def _cells(point: Point) -> list[object]:
    """The place in full, so that it can be typed again, and digits enough to tell the ratio from 1."""
    place = [f"{value:.12g}" if isinstance(value, float) else value for value in point[:5]]
    digits = next((count for count in range(4, 11) if f"{point.ratio:.{count}g}" != "1"), 4)
    return [*place, *(f"{value:.{digits}g}" for value in point[5:])]
