"""Refusing an estimator that may remember rows from an earlier fit, because cloning does not reset it."""

import inspect
from collections.abc import Iterator
from typing import Any

from sklearn.base import BaseEstimator, clone

from stabgen.fingerprint import fingerprint


def check_resettable(estimator: Any) -> None:
    """Each part that is copied with its state must equal one that is newly made with the same settings."""
    for part in _parts(clone(estimator, safe=False), set()):
        cloner = getattr(type(part), "__sklearn_clone__", BaseEstimator.__sklearn_clone__)
        is_reset = hasattr(part, "get_params") and cloner is BaseEstimator.__sklearn_clone__
        if not is_reset and not _is_new(part):
            raise ValueError(
                f"{type(part).__name__} holds more than a new one does, so it may have been fitted to these "
                "rows already, which voids the bound. Cloning cannot reset it. Pass a new one or its class, "
                "or give it scikit-learn's get_params."
            )


def _parts(value: Any, seen: set[int]) -> Iterator[Any]:
    """The objects with a ``fit`` that ``value`` is, or has among its attributes at any depth."""
    if id(value) in seen:
        return
    seen.add(id(value))
    held = value.values() if isinstance(value, dict) else value if isinstance(value, list | tuple) else ()
    if _can_fit(value):
        yield value
        held = getattr(value, "__dict__", {}).values()
    for item in held:
        yield from _parts(item, seen)


def _can_fit(value: Any) -> bool:
    return callable(getattr(type(value), "fit", None))


def _is_setting(value: Any) -> bool:
    """A list or an array that the constructor takes may as well be a memory of rows."""
    if isinstance(value, tuple):
        return all(map(_is_setting, value))
    return isinstance(value, str | int | float | None) or callable(value) or _can_fit(value)


def _is_new(part: Any) -> bool:
    try:
        if hasattr(part, "get_params"):
            settings = part.get_params(deep=False)
        else:
            names = inspect.signature(type(part)).parameters
            own = {name: getattr(part, name, getattr(part, f"_{name}", [])) for name in names}
            settings = {name: value for name, value in own.items() if _is_setting(value)}
        return fingerprint(type(part)(**settings)) == fingerprint(part)
    except Exception:
        return False
