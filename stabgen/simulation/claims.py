"""The claims that every cell gets and those that a user adds, each resolved to a `Bound`."""

import math
from collections.abc import Callable, Iterable, Mapping
from dataclasses import KW_ONLY, dataclass, replace
from typing import Any

from stabgen import bounds
from stabgen.bounds.metadata import STATISTICS
from stabgen.bounds.resolving import resolve_bound
from stabgen.core.bound import Bound
from stabgen.core.info import CellInfo
from stabgen.importing import is_dotted, locate
from stabgen.simulation.failures import OF_EACH_DATASET
from stabgen.simulation.measurements import Measurements
from stabgen.validation import ArgumentError, Range


@dataclass(frozen=True)
class Claim:
    """State that a statistic of a cell's trials is at most a bound, so that a simulation can judge it.

    Pass it in ``bounds=``. A bare function there is short for a claim on the ``"quantile"``.

    Parameters
    ----------
    name : str
        What the table of checks calls it.
    statistic : str or callable
        One of "quantile" and "absolute_quantile" (at level 1 - delta), "second_moment" and "mean_gap"; a
        quantity of `Run.cells`, such as "hypothesis_stability"; or a function. That function gets the
        trials, with the arrays ``gaps``, ``empirical_risk`` and ``true_risk`` of shape (trials, m) and the
        mapping ``quantities``. It returns a number or a boolean for each dataset or trial, which must depend
        on that one alone, and their mean is judged.
    bound : callable or str
        A function of any of the keywords n, gamma, beta, delta and loss_bound, or its dotted path. It may
        also take features and the learner's numeric settings, such as lam. If it takes empirical_risk or a
        quantity, it claims that at most delta of all datasets exceed it.
    range : (float, float), optional
        The least and the largest value that such a function, or a learner's further quantity, can take on any
        dataset. It is checked against every value. Only a finite upper end lets the claim hold, and only a
        finite lower end lets it be violated. Booleans need none.
    label, statement : str, optional
        A short name for legends, and the claim as a formula.

    Examples
    --------
    >>> import stabgen
    >>> claim = Claim("mean_absolute_gap", lambda trials: abs(trials.gaps), lambda n: n**-0.5, range=(0, 1))
    >>> cell = stabgen.simulate("bernoulli", "mean", n=100, trials=100, bounds=[claim])
    >>> cell.checks.set_index("claim").verdict["mean_absolute_gap"]
    'holds'
    """

    name: str
    statistic: str | Callable[[Measurements], Any]
    bound: Any
    _: KW_ONLY
    range: tuple[float, float] | None = None
    label: str = ""
    statement: str = ""

    def __post_init__(self) -> None:
        for field in ("name", "label", "statement"):
            if not isinstance(value := getattr(self, field), str) or (field == "name" and not value):
                raise ArgumentError(f"A claim's {field}", value, "text")
        if not (isinstance(self.statistic, str) or callable(self.statistic)):
            raise ArgumentError(f"The statistic of {self.name}", self.statistic, "a name or a function")
        if self.range is not None:
            field, allowed = f"The range of {self.name}", "a pair of numbers (low, high) with low < high"
            ends = Range(allowed, -math.inf, math.inf, True, True).array(field, self.range)
            if ends.shape != (2,) or ends[0] >= ends[1]:
                raise ArgumentError(field, self.range, allowed)
            object.__setattr__(self, "range", tuple(ends.tolist()))


def _worded(bound: Bound) -> Bound:
    """``bound`` with a statement and a label, if it lacks them."""
    name = str(getattr(bound.statistic, "__name__", bound.statistic))
    left = STATISTICS[name].meaning if bound.statistic == name and name in STATISTICS else name
    statement = bound.statement or f"{left} <= {bound.formula}"
    if bound.depends_on_data:
        if not (callable(bound.statistic) or name in OF_EACH_DATASET):
            allowed = f"a function, or one of {', '.join(OF_EACH_DATASET)}"
            hint = (
                f"Its bound takes {bound.measured[-1]}, which is no setting here, so each dataset is held "
                "against its own value."
            )
            raise ArgumentError(f"The statistic of {bound.name}", name, allowed, hint)
        left = name if callable(bound.statistic) else STATISTICS[name].symbol
        statement = bound.statement or f"P[{left} > {bound.formula}] <= delta"
    return replace(bound, statement=statement, label=bound.label or bound.name)


def _claim(calculator: Any, label: str, number: str = "", *, takes_beta: bool = False) -> Bound:
    """The paper's claims take gamma alone. Those that take beta too consume min(gamma, beta / 2)."""
    inputs = tuple(name for name in calculator.metadata.inputs if takes_beta or name != "beta")
    return _worded(replace(calculator.metadata, inputs=inputs, label=label, number=number))


# Every cell with a gamma and a bounded loss gets these.
_CLAIMS = (
    _claim(bounds.paper_second_moment, "(1)", "(1)"),
    _claim(bounds.sharp_second_moment, "sharper (1)", takes_beta=True),
    _claim(bounds.paper_tail, "(2)", "(2)"),
    _claim(bounds.tightest_tail, "tightest tail", takes_beta=True),
    _claim(bounds.selected_risk_upper, "(4') upper", "(4')"),
    _claim(bounds.selected_risk_lower, "(4') lower", "(4')"),
    _claim(bounds.selected_gap, "(5')", "(5')"),
    _claim(bounds.selected_risk_as_printed, "(4) as printed", "(4)"),
    _claim(bounds.selected_gap_as_printed, "(5) as printed", "(5)"),
    _claim(bounds.selector_utility, "utility"),
    _claim(bounds.expected_maximum, "maximum"),
)
# A measurement can only refute it.
_UNIFORM_STABILITY = Bound(
    name="uniform_stability",
    statistic="observed_gamma",
    function=lambda gamma: gamma,
    inputs=("gamma",),
    label="uniform stability",
    statement="removing a row moves the loss by at most gamma, or replacing one by at most beta",
)
BUILT_IN = {claim.name: claim for claim in (*_CLAIMS, _UNIFORM_STABILITY)}


def built_in_claims(info: CellInfo) -> list[Bound]:
    """Those that the cell gets without asking."""
    claims = list(_CLAIMS) if info.has_pick else []
    if info.change is not None and not math.isnan(info.gamma_for_change):
        claim = replace(_UNIFORM_STABILITY, function=lambda gamma: info.gamma_for_change)
        claims.append(claim if info.gamma_source == "proved" else replace(claim, status="claimed"))
    return claims


def resolve_claims(
    given: Any, *, with_built_in: bool = False, settings: Mapping[str, float] | None = None
) -> tuple[Bound, ...]:
    """The records for ``bounds``: names of the catalogue, functions, `Claim` objects, or dotted paths.

    Those that every cell gets anyway are left out, unless ``with_built_in``. ``settings`` are those of
    a cell's learner and population, which a user's function may take.
    """
    is_one = isinstance(given, str) or not isinstance(given, Iterable)
    if isinstance(given, dict):
        raise ArgumentError("bounds", given, "a list of names, functions or claims")
    claims: dict[str, Bound] = {}
    for entry in () if given is None else [given] if is_one else given:
        found = locate("bounds", entry, "the dotted path of a function") if is_dotted(entry) else entry
        found = _from_mapping(found) if isinstance(found, dict) else found
        name = found if isinstance(found, str) else None
        if built_in := [each for each in _CLAIMS if found is each.function or name == each.name]:
            claims |= {built_in[0].name: built_in[0]} if with_built_in else {}
            continue
        claim = _resolved(found) if isinstance(found, Claim) else resolve_bound(found, field="bounds")
        claim = _worded(claim.given(settings or {}))
        if claim.name in claims or claim.name in BUILT_IN:
            hint = "Rename the function, or name it with stabgen.Claim(name, 'quantile', function)."
            raise ArgumentError("bounds", claim.name, "names that differ from every other claim's", hint)
        claims[claim.name] = claim
    return tuple(claims.values())


def _from_mapping(entry: dict[str, Any]) -> Claim:
    try:
        return Claim(**entry)
    except TypeError:
        raise ArgumentError("A claim in bounds", entry, "a mapping with name, statistic and bound") from None


def _resolved(claim: Claim) -> Bound:
    bound = resolve_bound(claim.bound, field=f"The bound of {claim.name}")
    # A bound of the catalogue is proved of its own statistic alone.
    status = bound.status if claim.statistic == bound.statistic else "claimed"
    return replace(
        bound,
        name=claim.name,
        statistic=claim.statistic,
        range=claim.range,
        status=status,
        label=claim.label,
        statement=claim.statement,
    )
