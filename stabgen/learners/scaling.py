"""Settings that depend on the size of a dataset: ``{scale: 2, power: -0.5}`` is 2 / sqrt(n)."""

import inspect
import math
import re
from collections.abc import Iterator, Mapping
from typing import Any

from stabgen.validation import FINITE, POSITIVE, ArgumentError, flag


class OfN(float):
    """A computed parameter, which is rounded if its class turns out to want a whole number."""


def settings_at(n: int, settings: Mapping[str, Any], keys: Mapping[str, inspect.Parameter]) -> dict[str, Any]:
    """A part's ``settings`` with each rule evaluated. Those declared as whole numbers are rounded."""
    evaluated = dict(settings)
    for key, value in settings.items():
        declared = _declared(key, keys)
        if key == "params" or (isinstance(value, Mapping) and "of_n" in value):
            evaluated[key] = _inside_params(key, value, n)
        elif isinstance(value, Mapping) and (
            "power" in value or re.match(r"(<class ')?(int|float)", declared)
        ):
            evaluated[key] = _evaluated(key, value, n)
        if isinstance(number := evaluated[key], OfN):
            is_count = key == "bag_size" and number >= 1  # below 1 it is a share
            evaluated[key] = whole(number) if is_count or _is_whole(declared) else float(number)
    return evaluated


def for_function(value: Any, keys: Mapping[str, inspect.Parameter], declared: str = "") -> Any:
    """Evaluated ``params`` as plain numbers, for a function with these ``keys``.

    A whole value becomes an int, which can serve as a size. Only an annotation rounds any other.
    """
    if type(value) is dict:
        return {key: for_function(item, {}, _declared(key, keys)) for key, item in value.items()}
    if type(value) in (list, tuple):
        return type(value)(for_function(item, {}, declared) for item in value)
    if not isinstance(value, OfN):
        return value
    is_whole = _is_whole(declared) or (
        math.isclose(value, whole(value), rel_tol=1e-12) and "float" not in declared
    )
    return whole(value) if is_whole else float(value)


def values_of_rules(given: Any, evaluated: Any, path: str) -> Iterator[tuple[str, float]]:
    """The dotted path of each rule in the settings ``given``, with the number that it became."""
    if isinstance(given, Mapping) and isinstance(evaluated, int | float):
        yield path, evaluated
    elif isinstance(given, Mapping | list | tuple):
        for key in given if isinstance(given, Mapping) else range(len(given)):
            yield from values_of_rules(given[key], evaluated[key], f"{path}.{key}")


def _declared(key: str, keys: Mapping[str, inspect.Parameter]) -> str:
    return str(keys[key].annotation) if key in keys else ""


def _is_whole(declared: str) -> bool:
    return bool(re.search(r"\bint\b", declared)) and "float" not in declared


def whole(number: float) -> int:
    """The nearest whole number from 1."""
    return max(1, round(number))


def _inside_params(field: str, value: Any, n: int) -> Any:
    if type(value) is dict:
        if "of_n" not in value:
            return {key: _inside_params(f"{field}.{key}", item, n) for key, item in value.items()}
        if len(value) > 1:
            raise ArgumentError(field, value, "{of_n: {scale: ..., power: ...}}, with nothing beside it")
        return _evaluated(f"{field}.of_n", value["of_n"], n)
    if type(value) in (list, tuple):
        return type(value)(_inside_params(field, item, n) for item in value)
    return value


def _evaluated(field: str, rule: Any, n: int) -> float:
    if not isinstance(rule, Mapping) or "power" not in rule or not set(rule) <= {"scale", "power", "round"}:
        raise ArgumentError(field, rule, "a number, or a mapping with scale and power")
    scale = POSITIVE.number(f"{field}.scale", rule.get("scale", 1))
    power = FINITE.number(f"{field}.power", rule["power"])
    if abs(power) > 10:
        raise ArgumentError(f"{field}.power", power, "a number from -10 to 10")
    value = FINITE.number(field, scale * float(n) ** power)
    return whole(value) if flag(f"{field}.round", rule.get("round", False)) else OfN(value)
