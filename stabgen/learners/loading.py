"""Building an estimator from a dotted name and its parameters. This runs the user's code."""

import inspect
from collections.abc import Mapping
from contextlib import suppress
from numbers import Integral
from typing import Any

from stabgen.importing import locate
from stabgen.learners.scaling import OfN, whole
from stabgen.validation import ArgumentError

_DOTTED_NAME = "the dotted name of an instance or of a class, such as sklearn.svm.SVC"


def instantiate(field: str, source: Any, params: Mapping[str, Any] | None) -> Any:
    """An estimator from a dotted name, a class or an instance.

    Inside ``params``, a mapping with the key ``class`` is instantiated too, and need not be an estimator.
    One with the key ``function`` stands for that function.
    """
    found = locate(field, source, _DOTTED_NAME) if isinstance(source, str) else source
    if not callable(getattr(found, "fit", None)):
        hint = "A function is not called: name its result in your module, and give that name."
        allowed = f"{_DOTTED_NAME}, that has a fit(X, y) method"
        raise ArgumentError(field, source, allowed, hint if inspect.isfunction(found) else "")
    return _built(found, params)


def _built(found: Any, params: Mapping[str, Any] | None) -> Any:
    if not isinstance(params, Mapping | None):
        raise ArgumentError("params", params, "a mapping from parameter names to values")
    arguments = {name: _argument(name, value) for name, value in (params or {}).items()}
    for name, value in arguments.items():
        if isinstance(value, list) and _takes_tuple(found, name):
            arguments[name] = tuple(value)
        elif isinstance(value, OfN):
            arguments[name] = whole(value) if _takes_whole_number(found, name, value) else float(value)
    try:
        if isinstance(found, type):
            instance = found(**arguments)
        else:
            instance = fresh_copy(found).set_params(**arguments) if arguments else found
        # scikit-learn would only notice a bad value in fit, after the work has begun.
        if hasattr(instance, "_parameter_constraints"):
            instance._validate_params()
    except (Exception, SystemExit) as error:
        cause = str(error) if isinstance(error, TypeError | ValueError) else repr(error)
        raise ArgumentError("params", params or {}, "what the class accepts", cause) from error
    return instance


def _argument(name: str, value: Any) -> Any:
    if isinstance(value, Mapping) and "class" in value:
        source = value["class"]
        found = locate(f"params.{name}.class", source, _DOTTED_NAME) if isinstance(source, str) else source
        if not (isinstance(found, type) or hasattr(found, "fit")):
            raise ArgumentError(f"params.{name}.class", source, _DOTTED_NAME)
        return _built(found, value.get("params"))
    if isinstance(value, Mapping) and list(value) == ["function"]:
        field, source, allowed = f"params.{name}.function", value["function"], "the dotted path of a function"
        if not callable(found := locate(field, source, allowed) if isinstance(source, str) else source):
            raise ArgumentError(field, source, allowed)
        return found
    if type(value) is dict:  # such as a grid of parameters
        return {key: _argument(f"{name}.{key}", item) for key, item in value.items()}
    if type(value) in (list, tuple):
        return type(value)(_argument(name, item) for item in value)
    return value


def _takes_whole_number(found: Any, name: str, value: float) -> bool:
    """Whether the class declares an integer here. A default such as 1 does not show that."""
    kinds = getattr(found, "_parameter_constraints", {}).get(name, ())
    ranges = [kind for kind in kinds if hasattr(kind, "closed")]
    if any(kind.type is Integral for kind in ranges):
        return not any(float(value) in kind for kind in ranges if kind.type is not Integral)
    with suppress(KeyError, TypeError, ValueError):
        parameters = inspect.signature(found if isinstance(found, type) else type(found)).parameters
        return parameters[name].annotation in (int, "int")
    return False


def _takes_tuple(found: Any, name: str) -> bool:
    """YAML has no tuples, so a list stands for one wherever the class shows that it wants one."""
    owner, _, own_name = str(name).rpartition("__")
    if owner and not isinstance(found, type) and hasattr(found, "get_params"):
        found = found.get_params().get(owner)
    kinds = list(getattr(found, "_parameter_constraints", {}).get(own_name, ()))
    if any(kind is list or (isinstance(kind, str) and kind == "array-like") for kind in kinds):
        return False
    with suppress(KeyError, TypeError, ValueError):
        parameter = inspect.signature(found if isinstance(found, type) else type(found)).parameters[own_name]
        kinds.append(type(parameter.default))
    return any(kind is tuple for kind in kinds)


def fresh_copy(estimator: Any) -> Any:
    """An unfitted copy of a scikit-learn estimator, or a deep copy of anything else."""
    from sklearn.base import clone

    return clone(estimator, safe=False)
