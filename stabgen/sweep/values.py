"""A config's values: made plain, shown as text, and kept in strict JSON."""

import inspect
import json
import math
import os
from collections.abc import Hashable, Mapping
from contextlib import suppress
from typing import Any

import numpy as np

from stabgen.fingerprint import describe, parameters
from stabgen.sweep.documents import MAX_LEVELS, MAX_VALUES

_NON_FINITE = "$float"


def plain(config: Any) -> Any:
    """A deep copy that shares nothing, with lists for arrays and ranges, and text for paths.

    Objects, such as estimators, stay as they are. So do tuples and arrays inside ``params``.
    """
    left = MAX_VALUES

    def copy(value: Any, level: int, in_params: bool) -> Any:
        nonlocal left
        left -= 1
        if left < 0 or level > MAX_LEVELS:
            raise ValueError(f"A config has at most {MAX_VALUES:,} values, at most {MAX_LEVELS} levels deep.")
        if isinstance(value, Mapping):
            return {
                key: copy(
                    list(item) if _is_axis(key, item) else item, level + 1, in_params or key == "params"
                )
                for key, item in value.items()
            }
        if in_params and ((isinstance(value, np.ndarray) and value.ndim) or hasattr(value, "_fields")):
            return value
        if isinstance(value, np.generic) or (isinstance(value, np.ndarray) and not value.ndim):
            return value.item()
        if isinstance(value, list | tuple | range | np.ndarray):
            items = [copy(item, level + 1, in_params) for item in value]
            return tuple(items) if in_params and isinstance(value, tuple) else items
        return os.fspath(value) if isinstance(value, os.PathLike) else value

    return copy(config, 0, False)


def _is_axis(key: object, value: object) -> bool:
    return key == "sweep" and isinstance(value, tuple | np.ndarray) and np.iterable(value)


def token(value: Any) -> Hashable:
    """Equal for two settings only if they are equal plain values and the very same objects."""
    if isinstance(value, dict):
        return dict, frozenset((token(key), token(item)) for key, item in value.items())
    if isinstance(value, list | tuple):
        return type(value), tuple(map(token, value))
    is_plain = type(value) in (str, int, float, bool, type(None))
    return type(value).__name__, value if is_plain else id(value)


def as_text(value: Any) -> str:
    """``value`` on one line, much as a config would spell it.

    >>> as_text({"scale": 2, "power": [-0.5, None, True]})
    '{scale: 2, power: [-0.5, null, true]}'
    """
    value = describe(value)
    if isinstance(value, dict):
        return "{" + ", ".join(f"{key}: {as_text(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(map(as_text, value)) + "]"
    return json.dumps(value) if isinstance(value, bool | None) else str(value)


def brief_text(value: Any, levels: int = 4) -> str:
    """As ``as_text``, but an estimator is its class and the settings that are not its defaults."""
    if isinstance(value, type) or not hasattr(value, "fit") or not levels:
        return as_text(value)
    if hasattr(value, "named_steps"):
        return " + ".join(brief_text(step, levels - 1) for _, step in value.steps)
    settings = parameters(value)
    with suppress(TypeError, ValueError):  # a compiled class shows no signature
        defaults = inspect.signature(type(value)).parameters
        settings = {
            name: item
            for name, item in settings.items()
            if name not in defaults or as_text(item) != as_text(defaults[name].default)
        }
    given = ", ".join(f"{name}={brief_text(item, levels - 1)}" for name, item in settings.items())
    return f"{type(value).__name__}({given})"


def to_json(value: Any) -> str:
    """JSON that any parser reads: infinity, which JSON lacks, is ``{"$float": "inf"}``."""
    return json.dumps(_tagged(describe(value)), indent=1, allow_nan=False) + "\n"


def from_json(text: str | bytes) -> Any:
    """The inverse of ``to_json``."""
    return json.loads(
        text, object_hook=lambda item: float(item[_NON_FINITE]) if set(item) == {_NON_FINITE} else item
    )


def _tagged(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _tagged(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_tagged(item) for item in value]
    return {_NON_FINITE: str(value)} if isinstance(value, float) and not math.isfinite(value) else value
