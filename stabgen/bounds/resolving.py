"""Turning a name of the catalogue, a user's function or its dotted path into a bound that can be judged."""

import inspect
import sys
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from stabgen.bounds.catalogue import CATALOGUE
from stabgen.bounds.tightest_bounds import tightest, tightest_tail
from stabgen.core.bound import Bound
from stabgen.importing import is_dotted, locate, name_of
from stabgen.validation import ArgumentError, suggestion

_BUILT_IN = {
    "tightest": replace(tightest_tail.metadata, name="tightest"),
    "tightest_tail": tightest_tail.metadata,
    **{name: calculator.metadata for name, calculator in CATALOGUE.items()},
}
_INPUTS = ("n", "gamma", "beta", "delta", "loss_bound")
_OWN_INPUTS = "any of n, gamma, beta, delta and loss_bound, by keyword"


def _own_inputs(function: Callable[..., Any], name: str, field: str) -> tuple[str, ...]:
    try:
        parameters = inspect.signature(function).parameters.values()
        keywords = {each.name for each in parameters if each.kind is not each.POSITIONAL_ONLY}
        takes_all = any(each.kind is each.VAR_KEYWORD for each in parameters)
        inputs = tuple(each for each in _INPUTS if takes_all or each in keywords)
        inspect.signature(function).bind(**dict.fromkeys(inputs))
    except (TypeError, ValueError) as error:
        raise ArgumentError(field, name, f"a function that takes {_OWN_INPUTS}", f"({error})") from None
    return inputs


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
    allowed = f"a function of your own, its dotted path, or one of {', '.join(_BUILT_IN)}"
    if not callable(function) or isinstance(function, type):
        raise ArgumentError(field, bound, allowed, suggestion(bound, _BUILT_IN))
    name = name_of(function)
    if function is tightest or (name in _BUILT_IN and function is _BUILT_IN[name].function):
        return _BUILT_IN[name]
    if function is getattr(sys.modules["stabgen.bounds"], name, None):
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
