"""Turning a name of the catalogue, a user's function or its dotted path into a bound that can be judged."""

import inspect
import sys
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

from stabgen.bounds.catalogue import CATALOGUE
from stabgen.bounds.tightest_bounds import risk, tightest_tail
from stabgen.bounds.tilting import tilt_risk, tilt_risk_grid
from stabgen.core.bound import SETTINGS, Bound
from stabgen.importing import is_dotted, locate, name_of
from stabgen.validation import ArgumentError, suggestion

_INPUTS = ("n", "gamma", "beta", "delta", "loss_bound")
_OWN_INPUTS = "any of n, gamma, beta, delta and loss_bound, by keyword"


def _less_empirical_risk(calculator: Callable[..., Any], **arguments: Any) -> Any:
    return calculator(**arguments) - arguments["empirical_risk"]


def _on_gap(calculator: Any) -> Bound:
    """A bound on the true risk, as one on the gap."""
    name, inputs = calculator.__name__, (*_INPUTS, "empirical_risk")
    metadata: Bound = calculator.metadata
    return replace(
        metadata,
        statistic="quantile",
        function=partial(_less_empirical_risk, calculator),
        inputs=inputs,
        formula=f"{name}(empirical_risk) - empirical_risk",
    )


_BUILT_IN = {
    "tightest": replace(tightest_tail.metadata, name="tightest"),
    "tightest_tail": tightest_tail.metadata,
    **{name: calculator.metadata for name, calculator in CATALOGUE.items()},
    **{calculator.__name__: _on_gap(calculator) for calculator in (risk, tilt_risk, tilt_risk_grid)},
}


def _own_inputs(function: Callable[..., Any], name: str, field: str) -> tuple[str, ...]:
    """The settings that it takes, and then each other keyword that has no default."""
    try:
        parameters = inspect.signature(function).parameters.values()
        keywords = [
            each for each in parameters if each.kind in (each.POSITIONAL_OR_KEYWORD, each.KEYWORD_ONLY)
        ]
        takes_all = any(each.kind is each.VAR_KEYWORD for each in parameters)
        inputs = [name for name in _INPUTS if takes_all or any(each.name == name for each in keywords)]
        inputs += [each.name for each in keywords if each.default is each.empty and each.name not in SETTINGS]
        inspect.signature(function).bind(**dict.fromkeys(inputs))
    except (TypeError, ValueError) as error:
        raise ArgumentError(field, name, f"a function that takes {_OWN_INPUTS}", f"({error})") from None
    return tuple(inputs)


def resolve_bound(bound: object, *, field: str = "bound") -> Bound:
    """The ``Bound`` for a name of the catalogue, a function, or a function's dotted path.

    ``field`` is what errors call the argument. Dotted paths are found by ``importing.locate``.

    >>> bound = resolve_bound("paper_second_moment")
    >>> bound.statistic, bound.formula, bound.evaluate(n=50, gamma=0.5, delta=0.05)
    ('second_moment', '64 gamma^2 + 2/n', 16.04)
    """
    if isinstance(bound, Bound):
        return bound
    if isinstance(bound, str) and bound in _BUILT_IN:
        return _BUILT_IN[bound]
    function = locate(field, str(bound), "the dotted path of a function") if is_dotted(bound) else bound
    allowed = f"a function of your own, its dotted path (my_file.my_bound), or one of {', '.join(_BUILT_IN)}"
    if not callable(function) or isinstance(function, type):
        raise ArgumentError(field, bound, allowed, suggestion(bound, _BUILT_IN))
    name = name_of(function)
    if function is getattr(sys.modules["stabgen.bounds"], name, None):
        if name in _BUILT_IN:
            return _BUILT_IN[name]
        raise ArgumentError(field, name, allowed, "That calculator is not among them.")
    inputs = _own_inputs(function, name, field)
    return Bound(
        name=name,
        statistic="quantile",
        formula=f"{name}({', '.join(inputs)})",
        source="your own function",
        status="claimed",
        inputs=inputs,
        function=function,
    )
