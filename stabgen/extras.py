"""Optional dependencies, imported on first use."""

from importlib import import_module
from types import ModuleType


class MissingExtraError(ImportError):
    """An optional dependency is not installed."""


def require(module: str, *, extra: str) -> ModuleType:
    """Import ``module``, or say how to install the ``extra`` that provides it."""
    try:
        return import_module(module)
    except ImportError as error:
        raise MissingExtraError(
            f"This needs stabgen's {extra!r} extra, and importing {module} failed ({error}). "
            f'Run pip install "stabgen[{extra}]", or in a clone of stabgen, pip install ".[{extra}]".'
        ) from error
