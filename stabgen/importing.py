"""Finding the object that a dotted name stands for. This runs the user's code."""

import pkgutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import partial
from importlib import invalidate_caches
from importlib.machinery import PathFinder
from pathlib import Path
from types import ModuleType
from typing import Any

from stabgen.validation import ArgumentError, suggestion


def is_dotted(name: object) -> bool:
    """Whether this is text of the form ``module.attribute``."""
    parts = name.replace(":", ".").split(".") if isinstance(name, str) else []
    return len(parts) > 1 and all(part.isidentifier() for part in parts)


def locate(field: str, name: str, allowed: str) -> Any:
    """The object called ``name``, which is the value of ``field`` and should be what is ``allowed``."""
    folder = _FOLDER.get()
    if folder is None:
        with importing_from(Path.cwd(), afresh=False):
            return locate(field, name, allowed)
    try:
        return folder.locate(name)
    except SystemExit as error:
        hint = (
            f"Importing it called sys.exit({error.code!r}). Put the part of that file which is a script "
            "under: if __name__ == '__main__'."
        )
        raise ArgumentError(field, name, allowed, hint) from error
    except Exception as error:
        hint = f"{type(error).__name__}: {str(error).rstrip('.')}. {_advice(name, error, folder.path)}"
        raise ArgumentError(field, name, allowed, hint) from error


def _advice(name: str, error: Exception, folder: Path) -> str:
    """How to mend a name that leads nowhere. A fault inside the user's module gets none."""
    parts = name.replace(":", ".").split(".")
    if isinstance(error, AttributeError) and error.name in parts and "py" not in parts:
        return suggestion(error.name, (each for each in dir(error.obj) if not each.startswith("_")))
    if "py" in parts or (isinstance(error, ModuleNotFoundError) and error.name == parts[0]):
        return f"Write my_file.my_name for my_name in {folder / 'my_file.py'}."
    return ""


def name_of(function: Any) -> str:
    """What results call a user's function or object."""
    while isinstance(function, partial) and not hasattr(function, "__name__"):
        function = function.func
    return str(getattr(function, "__name__", type(function).__name__))


def top_module(name: str) -> str:
    """The package or module that a dotted name starts with."""
    return name.replace(":", ".").partition(".")[0]


@contextmanager
def importing_from(path: Path, *, afresh: bool = True) -> Iterator[None]:
    """Let ``locate`` search ``path`` first, and read each module there once.

    Those modules are then forgotten, so that an edit shows next time and workers get the code itself.
    Unless ``afresh``, a module that is loaded already is used as it is.
    """
    folder = _Folder(path, afresh)
    token = _FOLDER.set(folder)
    try:
        yield
    finally:
        _FOLDER.reset(token)
        folder.forget()


class _Folder:
    def __init__(self, path: Path, afresh: bool) -> None:
        self.path, self._afresh = path, afresh
        self._hidden: dict[str, ModuleType] = {}
        self._loaded: set[str] = set()
        invalidate_caches()

    def locate(self, name: str) -> Any:
        top = top_module(name)
        if not self._holds(top) or (top in sys.modules and not self._afresh and top not in self._loaded):
            return pkgutil.resolve_name(name)
        if top not in self._loaded:
            earlier = [module for module in sys.modules if top_module(module) == top]
            self._hidden |= {module: sys.modules.pop(module) for module in earlier}
        before, wrote_bytecode = set(sys.modules), sys.dont_write_bytecode
        sys.path.insert(0, str(self.path))
        sys.dont_write_bytecode = True  # a cached copy can hide an edit made within the same second
        try:
            return pkgutil.resolve_name(name)
        finally:
            sys.path.remove(str(self.path))
            sys.dont_write_bytecode = wrote_bytecode
            self._loaded |= {module for module in set(sys.modules) - before if self._provided(module)}

    def forget(self) -> None:
        for module in self._loaded:
            sys.modules.pop(module, None)
        sys.modules.update(self._hidden)

    def _holds(self, top: str) -> bool:
        # A checkout of stabgen may be the folder, and must not be loaded a second time.
        spec = PathFinder.find_spec(top, [str(self.path)]) if top and top != "stabgen" else None
        return spec is not None and spec.origin is not None

    def _provided(self, module: str) -> bool:
        """Whether the folder itself, and not an environment somewhere below it, provided the module."""
        file, top = getattr(sys.modules[module], "__file__", None), top_module(module)
        if file is None or top == "stabgen":
            return False
        return Path(file) == self.path / f"{top}.py" or self.path / top in Path(file).parents


_FOLDER: ContextVar[_Folder | None] = ContextVar("folder", default=None)
