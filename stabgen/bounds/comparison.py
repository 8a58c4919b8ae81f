"""Every tail bound at the same arguments, side by side."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, fields
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from stabgen.bounds.calculators import TailBound, documented
from stabgen.bounds.catalogue import TAILS
from stabgen.bounds.numerics import Mask
from stabgen.bounds.tightest_bounds import PROOFS, SIDES, at_sides, tail_bounds, tightest_name
from stabgen.bounds.units import Values, evaluate
from stabgen.core.bound import Status
from stabgen.display import DisplaysAsTable, DisplayTable
from stabgen.text import rounded_up

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True, kw_only=True)
class BoundRecord:
    """One bound's value and source, as ``compare`` returns it.

    Attributes
    ----------
    name : str
        The function of ``stabgen.bounds``.
    value : float or ndarray
        The bound, in the units of the loss.
    sides : int
        1 if it bounds the gap, 2 if it bounds the gap's absolute value.
    vacuous : bool or ndarray
        Whether it is at least ``loss_bound``, and so says nothing.
    tightest : bool or ndarray
        Whether it is the one that ``tightest`` uses.
    source : str
        Where it comes from.
    status : {"proved", "quoted"}
        Proved in our docs (model-written, not peer-reviewed), or resting on a published
        theorem that is not proved again here.
    published : bool
        Whether ``published_only`` keeps it.
    coq_theorem : str or None
        The theorem of ``proofs/Statements.v`` in which Coq proves it for finite populations, or None.
        The section "What Coq checks" of docs/proofs.md says what that leaves out.

    Examples
    --------
    >>> record = compare(n=1000, gamma=1e-3, delta=0.05)[0]
    >>> record.name, record.vacuous, record.status
    ('tilt', False, 'proved')
    """

    name: str
    value: Values
    sides: int
    vacuous: bool | Mask
    tightest: bool | Mask
    source: str
    status: Status
    published: bool = False
    coq_theorem: str | None = None

    @property
    def bibtex(self) -> str:
        """The works to cite for this bound, as BibTeX."""
        return TAILS[self.name].bibtex


def bounds_table(rows: Iterable[Mapping[str, Any]], title: str = "") -> DisplayTable:
    """A table of bounds at one point, rounded up. Each row has the fields of a ``BoundRecord``."""
    cells = []
    for row in rows:
        note = ", ".join(mark for mark in ("tightest", "vacuous") if row.get(mark))
        value, sides = rounded_up(row["value"]), row.get("sides", "-")
        cells.append(
            (row["name"], value, sides, note, row["status"], row["coq_theorem"] or "-", row["source"])
        )
    return DisplayTable(
        title=title, header=("bound", "value", "sides", "note", "status", "Coq theorem", "source"), rows=cells
    )


class Comparison(DisplaysAsTable, list[BoundRecord]):
    """The list of records that ``compare`` returns, which displays as a table and converts to a DataFrame.

    Parameters
    ----------
    records : iterable of BoundRecord
        The bounds.
    arguments : mapping, optional
        The n, gamma, beta, delta and loss_bound that they were evaluated at.

    Examples
    --------
    >>> comparison = compare(n=1000, gamma=1e-3, delta=0.05)
    >>> comparison[0].name, len(comparison) == len(comparison.to_frame())
    ('tilt', True)
    """

    def __init__(
        self, records: Iterable[BoundRecord] = (), arguments: Mapping[str, ArrayLike | None] | None = None
    ) -> None:
        super().__init__(records)
        given = (arguments or {}).items()
        self._arguments = {name: np.array(value, dtype=float) for name, value in given if value is not None}

    def _shape(self) -> tuple[int, ...]:
        return np.broadcast_shapes(
            *map(np.shape, [*self._arguments.values(), *(each.value for each in self)])
        )

    def to_frame(self) -> pd.DataFrame:
        """Convert to a DataFrame with one row for each bound at each combination of the arguments.

        Returns
        -------
        pandas.DataFrame
            The columns are ``n``, ``gamma`` and ``beta`` as far as they were given, ``delta`` and
            ``loss_bound``, and then the attributes of ``BoundRecord``. Every cell holds a single value.

        Examples
        --------
        >>> frame = compare(n=[100, 1000], gamma=1e-3, delta=0.05).to_frame()
        >>> frame[frame.tightest][["n", "name", "value"]].round(4)
               n  name   value
        0    100  tilt  0.1248
        11  1000  tilt  0.0428
        """
        import pandas as pd

        def column(values: list[Any]) -> Any:
            spread = [np.broadcast_to(value, shape).ravel() for value in values]
            return np.array(spread).T.ravel()

        shape = self._shape()
        columns = {name: column([value] * len(self)) for name, value in self._arguments.items()}
        if "n" in columns and (columns["n"] < 2**63).all():
            columns["n"] = columns["n"].astype(np.int64)
        for field in fields(BoundRecord):
            values = [getattr(record, field.name) for record in self]
            # An array of objects shares each text, where an array of strings would copy it into every row.
            columns[field.name] = column(
                [np.array(v, dtype=object) if isinstance(v, str) else v for v in values]
            )
        return pd.DataFrame(columns)

    def _display_table(self) -> DisplayTable:
        single = [f"{name} = {value:g}" for name, value in self._arguments.items() if not value.ndim]
        count = int(np.prod(self._shape()))
        if not self._shape():
            return bounds_table(map(vars, self), f"Bounds on the gap at {', '.join(single)}")
        rows = [
            (
                record.name,
                *(rounded_up(end(record.value)) if count else None for end in (np.min, np.max)),
                record.sides,
                np.count_nonzero(record.tightest),
                np.count_nonzero(record.vacuous),
                record.status,
                record.coq_theorem or "-",
            )
            for record in self
        ]
        return DisplayTable(
            title=", ".join([f"Bounds on the gap at {count:,} points", *single]),
            header=(
                "bound",
                "least",
                "greatest",
                "sides",
                "times tightest",
                "times vacuous",
                "status",
                "Coq theorem",
            ),
            rows=rows,
            notes=["to_frame() gives every value."],
        )


def with_sides(bound: TailBound, sides: int, loss_bound: ArrayLike, **given: ArrayLike | None) -> Values:
    """``at_sides`` of a caller's arguments."""
    return evaluate(partial(at_sides, bound, sides=sides), loss_bound, power=1, **given)


def _flags(mask: ArrayLike) -> bool | Mask:
    flags = np.asarray(mask, dtype=bool)
    return flags if flags.ndim else bool(flags)


@documented(*PROOFS, status=None)
def compare(
    *,
    n: ArrayLike,
    gamma: ArrayLike | None = None,
    delta: ArrayLike,
    beta: ArrayLike | None = None,
    sides: int = 1,
    loss_bound: ArrayLike = 1.0,
    published_only: bool = False,
) -> Comparison:
    """Evaluate every tail bound of the catalogue at the same arguments.

    With ``sides=2``, the one-sided bounds are taken at delta/2.

    Returns
    -------
    Comparison
        A list of ``BoundRecord``, least first, which displays as a table and has ``to_frame()``. With
        arrays, each record holds arrays and the list is in the catalogue's order.

    Examples
    --------
    >>> best, *others = compare(n=1000, gamma=1e-3, delta=0.05)
    >>> best.name, round(best.value, 4)
    ('tilt', 0.0428)
    >>> [record.name for record in others if record.vacuous]
    ['paper_tail', 'bousquet_klochkov_zhivotovskiy']
    """
    sides = SIDES.integer("sides", sides)
    point: dict[str, Any] = {"n": n, "gamma": gamma, "beta": beta, "delta": delta, "loss_bound": loss_bound}
    winner = tightest_name(**point, sides=sides, published_only=published_only)
    records = []
    for bound in tail_bounds(published_only):
        name, value = bound.__name__, with_sides(bound, sides, **point)
        record = BoundRecord(
            name=name,
            value=value,
            sides=max(sides, bound.sides),
            vacuous=_flags(value >= np.asarray(loss_bound, dtype=float)),
            tightest=_flags(winner == name),
            source=bound.source,
            status=bound.status,
            published=bound.published,
            coq_theorem=bound.coq_theorem,
        )
        records.append(record)
    if isinstance(winner, str):
        # Exact ties, as at gamma = 0, differ in their last digits only.
        records.sort(key=lambda record: (float(f"{record.value:.12g}"), not record.tightest))
    return Comparison(records, point)
