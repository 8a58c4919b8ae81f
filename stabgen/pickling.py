"""Pickles that stand on their own: a user's objects with their code, and exceptions with their words."""

from contextlib import suppress
from pickle import PickleBuffer, loads
from typing import Any

import cloudpickle

from stabgen.fingerprint import user_modules

LARGE_BYTES = 2**20


def packed(value: Any, large: list[PickleBuffer] | None = None) -> bytes:
    """A pickle that holds the user's modules as they are here, and not their names.

    A process that imported them itself could find another version, or miss a value that was set here.
    Arrays of over ``LARGE_BYTES`` go into the list ``large``, if there is one, and not into the pickle.
    """
    registered = cloudpickle.list_registry_pickle_by_value()
    modules = [module for module in user_modules() if module.__name__ not in registered]
    for module in modules:
        cloudpickle.register_pickle_by_value(module)
    try:
        with suppress(Exception):  # a module may hold something, such as a lock, that cannot travel
            return _dumps(value, large)
    finally:
        for module in modules:
            cloudpickle.unregister_pickle_by_value(module)
    return _dumps(value, large)


def _dumps(value: Any, large: list[PickleBuffer] | None) -> bytes:
    if large is None:
        return bytes(cloudpickle.dumps(value))

    def stays_in(buffer: PickleBuffer) -> bool:
        if buffer.raw().nbytes <= LARGE_BYTES:
            return True
        large.append(buffer)
        return False

    large.clear()
    return bytes(cloudpickle.dumps(value, buffer_callback=stays_in))


class _Words(Exception):
    """A base that overrides whatever an exception's own class does with its arguments."""

    def __init__(self, words: str) -> None:
        self.args = (words,)

    def __str__(self) -> str:
        return str(self.args[0])

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), self.args, vars(self)


def portable(error: BaseException) -> BaseException:
    """``error`` if a pickle keeps its words, or else a namesake with those words and its notes.

    >>> class TooFew(ValueError):
    ...     def __init__(self, wanted, got):
    ...         super().__init__(f"wanted {wanted} and got {got}")
    >>> copy = loads(packed(portable(TooFew(2, 1))))
    >>> copy, isinstance(copy, TooFew)
    (TooFew('wanted 2 and got 1'), True)
    """
    kind, words = type(error), str(error)
    for base in (None, *kind.__mro__):
        with suppress(Exception):
            copy = error
            if base is not None:
                copy = type(kind.__name__, (_Words, base), {"__module__": kind.__module__})(words)
                copy.__notes__ = list(getattr(error, "__notes__", ()))
            if str(loads(cloudpickle.dumps(copy))) == words:
                return copy
    return _Words(words)
