"""Describing a user's objects and code, so that results of different ones are stored apart.

A fingerprint follows an object's state, its classes, and the code and values that those refer to. It cannot
see everything, such as a file that is read during a fit, so a sweep also refits some of what it reuses.
"""

import dis
import hashlib
import inspect
import json
import os
import site
import sys
import sysconfig
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import cache, cached_property
from importlib.util import find_spec
from pathlib import Path
from types import CodeType, FunctionType, MappingProxyType, MethodType, ModuleType
from typing import Any

import numpy as np

_MAX_DEPTH = 80
_MAX_OBJECTS = 10**6
_KNOWN_PACKAGES = ("sklearn", "stabgen")
_ATOMS = (str, bytes, int, float, complex, bool, type(None), type(...))


def digest(value: Any) -> str:
    """A SHA-256 of plain values that is the same in every process."""
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()


def fingerprint(value: Any) -> str:
    """A SHA-256 of any object that is the same in every process, and changes with its state or its code.

    >>> fingerprint(lambda x: x) == fingerprint(lambda x: x) != fingerprint(lambda x: 0 * x)
    True
    """
    return _Hasher().of(value, 0).hex()


def describe(value: Any, _depth: int = 0) -> Any:
    """An object as plain values, for people to read. What they cannot spell shows as a short fingerprint."""
    if isinstance(value, str | int | float | None):
        return value
    if _depth > _MAX_DEPTH:
        return "..."
    if isinstance(value, Mapping):
        return {str(key): describe(item, _depth + 1) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [describe(item, _depth + 1) for item in value]
    if isinstance(value, np.ndarray | np.generic) and value.size <= 1000:
        return describe(value.tolist())
    if inspect.isclass(value) or inspect.isroutine(value):
        return _name(value) if _is_imported_by_name(value) else f"{_name(value)}#{fingerprint(value)[:8]}"
    if not hasattr(value, "fit"):
        return f"{_name(type(value))}#{fingerprint(value)[:8]}"
    code = None if is_plain(value) else fingerprint(value)[:16]
    return {"class": _name(type(value)), "code": code, "params": describe(parameters(value), _depth + 10)}


def parameters(estimator: Any) -> dict[str, Any]:
    """An estimator's own parameters, or the attributes of an object that declares none."""
    if not hasattr(estimator, "get_params"):
        return getattr(estimator, "__dict__", {})
    try:
        return dict(estimator.get_params(deep=False))
    except Exception as error:
        name = type(estimator).__name__
        raise ValueError(f"{name}.get_params raised {type(error).__name__}: {error}") from error


def is_plain(value: Any) -> bool:
    """Whether this is only numbers, text, and unfitted estimators of scikit-learn or stabgen."""
    if type(value) in (str, int, float, bool, type(None)):
        return True
    if type(value) in (list, tuple):
        return all(map(is_plain, value))
    if type(value) is dict:
        return all(type(key) is str and is_plain(item) for key, item in value.items())
    if not (hasattr(value, "get_params") and is_known_class(type(value))):
        return False
    params = value.get_params(deep=False)
    if not is_plain(params):
        return False
    try:
        # Anything that was set after construction, as fit and set_output do, is state of its own.
        return fingerprint(vars(value)) == fingerprint(vars(type(value)(**params)))
    except (TypeError, ValueError):
        return False


def is_known_class(cls: Any) -> bool:
    """Whether scikit-learn or stabgen itself defines the class, or the function."""
    return str(getattr(cls, "__module__", "")).partition(".")[0] in _KNOWN_PACKAGES


def user_modules() -> list[ModuleType]:
    """The loaded Python modules that are not installed libraries, and so may change at any time."""
    return [
        module
        for name, module in list(sys.modules.items())
        if isinstance(module, ModuleType)
        and vars(module).get("__name__") == name != "__main__"
        and str(vars(module).get("__file__")).endswith(".py")
        and not _is_library(module)
    ]


def _name(value: Any) -> str:
    return f"{getattr(value, '__module__', '')}.{getattr(value, '__qualname__', type(value).__name__)}"


@cache
def _library_folders() -> tuple[str, ...]:
    paths = sysconfig.get_paths()
    folders = [paths["stdlib"], paths["platstdlib"], *site.getsitepackages(), site.getusersitepackages()]
    return tuple(f"{folder}{os.sep}" for folder in folders)


def is_library_file(file: str) -> bool:
    return file.startswith(_library_folders()) or f"{os.sep}site-packages{os.sep}" in file


def _is_library(module: ModuleType) -> bool:
    name, file = vars(module).get("__name__", ""), vars(module).get("__file__")
    if name.partition(".")[0] in _KNOWN_PACKAGES:
        return True
    if name == "__main__":
        return False
    return name.partition(".")[0] in sys.stdlib_module_names if file is None else is_library_file(str(file))


def _is_imported_by_name(value: Any) -> bool:
    """Whether a class or function is the one that an installed library has under its name."""
    found: Any = sys.modules.get(getattr(value, "__module__", None) or "")
    if found is None or not _is_library(found):
        return False
    for part in getattr(value, "__qualname__", "").split("."):
        found = getattr(found, part, None)
    return found is value


def _release(module: ModuleType) -> Iterator[str | bytes]:
    """What is known of a library's code. A user's own package may be reinstalled under the same version."""
    top = module.__name__.partition(".")[0]
    yield module.__name__
    if top not in (*_KNOWN_PACKAGES, "numpy", "scipy", *sys.stdlib_module_names):
        yield str(getattr(sys.modules.get(top), "__version__", ""))
        yield _source(vars(module).get("__file__"))


def _source(file: object) -> bytes:
    with suppress(OSError):
        if str(file).endswith(".py"):
            return Path(str(file)).read_bytes()
    return b""


class _Hasher:
    def __init__(self) -> None:
        # Each object is kept, so that its id cannot pass to another.
        self._seen: dict[int, tuple[Any, bytes]] = {}

    def of(self, value: Any, depth: int) -> bytes:
        if type(value) in _ATOMS:
            text = value if isinstance(value, bytes) else ascii(value).encode()
            return hashlib.sha256(type(value).__name__.encode() + text).digest()
        if id(value) not in self._seen:
            self._seen[id(value)] = value, b"cycle"
            total = hashlib.sha256(type(value).__qualname__.encode())
            if depth < _MAX_DEPTH and len(self._seen) < _MAX_OBJECTS:
                # Whatever cannot be inspected, such as a lock, counts by its type alone.
                with suppress(Exception):
                    for part in self._parts(value, depth):
                        total.update(self.of(part, depth + 1))
            self._seen[id(value)] = value, total.digest()
        return self._seen[id(value)][1]

    def _parts(self, value: Any, depth: int) -> Iterator[Any]:
        if type(value) in (list, tuple):
            yield from value
        elif type(value) in (dict, MappingProxyType):
            yield from (part for item in value.items() for part in item)
        elif type(value) in (set, frozenset):
            yield from sorted(self.of(item, depth + 1) for item in value)
        elif type(value) is np.ndarray and not value.dtype.hasobject:
            yield from (str(value.dtype), value.shape, hashlib.sha256(value.tobytes()).digest())
        elif isinstance(value, ModuleType):
            yield from _release(value) if _is_library(value) else _members(value)
        elif (inspect.isclass(value) or callable(value)) and _is_imported_by_name(value):
            yield from (_name(value), *_release(sys.modules[value.__module__]))
        elif inspect.isclass(value):
            yield from (value.__qualname__, value.__bases__, *_members(value))
        elif isinstance(value, FunctionType):
            yield from _function_parts(value)
        elif isinstance(value, CodeType):
            yield from (value.co_code, value.co_consts, value.co_names, value.co_varnames)
        elif isinstance(value, MethodType | staticmethod | classmethod):
            yield from (value.__func__, getattr(value, "__self__", None))
        elif isinstance(value, property):
            yield from (value.fget, value.fset)
        elif isinstance(value, cached_property):
            yield value.func
        else:
            yield from _state(value)


def _members(owner: Any) -> Iterator[Any]:
    """The attributes of a class or a module, without those that Python keeps for itself."""
    for name, member in sorted(vars(owner).items()):
        if not name.startswith("_abc_") and (not name.startswith("__") or isinstance(member, FunctionType)):
            yield from (name, member)


def _function_parts(function: FunctionType) -> Iterator[Any]:
    yield from (function.__code__, function.__defaults__, function.__kwdefaults__, vars(function))
    for cell in function.__closure__ or ():
        with suppress(ValueError):  # an empty cell
            yield cell.cell_contents
    for instruction in instructions(function.__code__):
        if instruction.opname in ("LOAD_GLOBAL", "LOAD_NAME"):
            yield function.__globals__.get(instruction.argval)
    yield from _imported_sources(function.__code__, function.__globals__.get("__package__") or "", set())


def _imported_sources(code: CodeType, package: str, seen: set[str]) -> Iterator[bytes]:
    """An import inside a function may not have happened yet, so the files that it can reach stand for it."""
    steps = [step for step in instructions(code) if step.opname != "EXTENDED_ARG"]
    for level, step in zip(steps, steps[2:], strict=False):
        if step.opname != "IMPORT_NAME":
            continue
        top = (package if level.argval else step.argval).partition(".")[0]
        if top in seen or top in (*_KNOWN_PACKAGES, *sys.stdlib_module_names):
            continue
        seen.add(top)
        yield from (sources := [_source(file) for file in _files_of(top)])
        if len(sources) == 1:  # a package may be too large to compile
            with suppress(SyntaxError, ValueError):
                yield from _imported_sources(compile(sources[0], top, "exec"), top, seen)


def _files_of(top: str) -> list[str]:
    """Those of a user's module, or of a whole package."""
    with suppress(ImportError, ValueError):
        if (spec := find_spec(top)) and spec.origin and not is_library_file(spec.origin):
            folders = spec.submodule_search_locations or ()
            return sorted(str(file) for each in folders for file in Path(each).rglob("*.py")) or [spec.origin]
    return []


def instructions(code: CodeType) -> Iterator[dis.Instruction]:
    """Those of ``code``, and of the code that is nested in it."""
    yield from dis.get_instructions(code)
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from instructions(constant)


def _state(value: Any) -> Iterator[Any]:
    """What pickle would keep of an instance, slots included, or else its attributes."""
    yield type(value)
    if callable(value) and hasattr(value, "__wrapped__"):  # a cached or compiled function
        yield value.__wrapped__
        if _is_imported_by_name(type(value)):  # a user's own wrapper may have settings
            return
    if hasattr(value, "__dlpack__") and not isinstance(value, np.ndarray):
        with suppress(Exception):  # a tensor's pickle holds its address
            yield np.asarray(value.detach() if hasattr(value, "detach") else value)
            return
    try:
        reduced = value.__reduce_ex__(4)
    except Exception:
        reduced = [getattr(value, "__dict__", None)]
    for part in [reduced] if isinstance(reduced, str) else reduced:
        yield list(part) if isinstance(part, Iterator) else part
