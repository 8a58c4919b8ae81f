"""Turning a dotted name in a config into an object. This runs the user's code."""

import hashlib
import inspect
import pkgutil
import sys
from collections.abc import Mapping
from importlib import import_module, invalidate_caches
from importlib.machinery import PathFinder
from pathlib import Path
from typing import Any

from stabgen.arguments import ArgumentError

_DOTTED_NAME = "the dotted name of a class, such as sklearn.svm.SVC"


def instantiate(field: str, source: Any, params: Mapping[str, Any] | None, folder: Path | None = None) -> Any:
    """An unfitted object from a dotted name, a class or an instance. ``folder`` is searched first.

    Inside ``params``, a mapping with the key ``class`` is instantiated too.
    """
    if not isinstance(params, Mapping | None):
        raise ArgumentError("params", params, "a mapping from parameter names to values")
    arguments = {name: _argument(name, value, folder) for name, value in (params or {}).items()}
    found = _locate(field, source, folder) if isinstance(source, str) else source
    if not callable(getattr(found, "fit", None)):
        raise ArgumentError(field, source, f"{_DOTTED_NAME}, that has a fit(X, y) method")
    try:
        if isinstance(found, type):
            instance = found(**arguments)
        else:
            instance = fresh_copy(found).set_params(**arguments) if arguments else found
        # scikit-learn would only notice a bad value in fit, after the work has begun.
        if hasattr(instance, "_parameter_constraints"):
            instance._validate_params()
    except (TypeError, ValueError, AttributeError) as error:
        raise ArgumentError("params", params or {}, "what the class accepts", str(error)) from error
    return instance


def _argument(name: str, value: Any, folder: Path | None) -> Any:
    if isinstance(value, Mapping) and "class" in value:
        return instantiate(f"params.{name}.class", value["class"], value.get("params"), folder)
    if isinstance(value, list):
        return [_argument(name, item, folder) for item in value]
    return value


def _locate(field: str, name: str, folder: Path | None) -> Any:
    top = name.replace(":", ".").partition(".")[0]
    invalidate_caches()
    try:
        spec = PathFinder.find_spec(top, [str(folder)]) if folder is not None and top else None
        if spec is not None and spec.origin is not None:
            return _locate_beside(name, top, str(folder))
        return pkgutil.resolve_name(name)
    except Exception as error:
        raise ArgumentError(field, name, _DOTTED_NAME, f"{type(error).__name__}: {error}") from error


def _locate_beside(name: str, top: str, folder: str) -> Any:
    """Import from ``folder`` and then forget the modules, so that workers get the code itself by value."""

    def is_its(module: str) -> bool:
        return module.partition(".")[0] == top

    hidden = {module: sys.modules.pop(module) for module in list(sys.modules) if is_its(module)}
    before, wrote_bytecode = set(sys.modules), sys.dont_write_bytecode
    sys.path.insert(0, folder)
    sys.dont_write_bytecode = True  # a cached copy can hide an edit made within the same second
    try:
        import_module(top)
        found = pkgutil.resolve_name(name)
    finally:
        sys.path.remove(folder)
        sys.dont_write_bytecode = wrote_bytecode
        local = [module for module in set(sys.modules) - before if _lies_in(module, Path(folder))]
        files = sorted(str(sys.modules.pop(module).__file__) for module in local)
        sys.modules.update(hidden)
    if isinstance(found, type) and found.__module__ in local:
        code = b"".join(Path(file).read_bytes() for file in files)
        found._stabgen_code_hash = hashlib.sha256(code).hexdigest()  # type: ignore[attr-defined]
    return found


def _lies_in(module: str, folder: Path) -> bool:
    """Whether ``folder`` itself, and not an environment somewhere below it, provided the module."""
    file = getattr(sys.modules[module], "__file__", None)
    top = module.partition(".")[0]
    return file is not None and (Path(file) == folder / f"{top}.py" or folder / top in Path(file).parents)


def fresh_copy(estimator: Any) -> Any:
    """An unfitted copy of a scikit-learn estimator, or a deep copy of anything else."""
    from sklearn.base import clone

    return clone(estimator, safe=False)


def seeded(estimator: Any, seed: int, *, keep_given: bool = False) -> Any:
    """A fresh copy whose every ``random_state``, nested ones included, is fixed."""
    copy = fresh_copy(estimator)
    if hasattr(copy, "get_params"):
        states = {
            name: seed
            for name, value in copy.get_params().items()
            if name.rpartition("__")[2] == "random_state" and (value is None or not keep_given)
        }
        copy.set_params(**states)
    return copy


def describe(value: Any) -> Any:
    """An object as plain values that change when its settings, or a user's own code, change."""
    if isinstance(value, str | int | float | None):
        return value
    if isinstance(value, Mapping):
        return {str(key): describe(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [describe(item) for item in value]
    if hasattr(value, "tolist"):
        return describe(value.tolist())
    if inspect.isclass(value) or inspect.isroutine(value):
        return f"{getattr(value, '__module__', '')}.{value.__qualname__}"
    if not hasattr(value, "fit"):
        return repr(value)
    settings = (
        value.get_params(deep=False) if hasattr(value, "get_params") else getattr(value, "__dict__", {})
    )
    return {"class": describe(type(value)), "code": _code_hash(type(value)), "params": describe(settings)}


def _code_hash(cls: type) -> str | None:
    if cls.__module__.partition(".")[0] in ("sklearn", "stabgen"):
        return None
    if hasattr(cls, "_stabgen_code_hash"):
        return str(cls._stabgen_code_hash)
    try:
        return hashlib.sha256(Path(inspect.getfile(cls)).read_bytes()).hexdigest()
    except (OSError, TypeError):
        return None
