"""Which files a user's code reads, so that what it gave is not reused once they have changed."""

import hashlib
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any

from stabgen.fingerprint import is_library_file, user_modules

_SYSTEM = ("/proc/", "/sys/", "/dev/", "/etc/", "/usr/share/", f"{Path(__file__).parent}{os.sep}")
_CACHES = (".pyc", ".nbi", ".nbc")
_listeners: dict[int, dict[str, bool]] = {}


@contextmanager
def recording(*, enabled: bool = True) -> Iterator[set[str]]:
    """Yield a set that, once the block ends, has the path of each file that was read and not made anew.

    It covers every thread of this process, but not a compiled library that opens a file by itself.
    """
    read: set[str] = set()
    if not enabled:
        yield read
        return
    _listen()
    is_written: dict[str, bool] = {}
    _listeners[id(is_written)] = is_written
    try:
        yield read
    finally:
        del _listeners[id(is_written)]
        read.update(path for path in list(is_written) if not is_written[path] and _is_data(path))


def content_hash(path: Path) -> str | None:
    """The SHA-256 of a regular file, or None if there is none to read."""
    with suppress(OSError):
        if path.is_file():
            with path.open("rb") as file:
                return hashlib.file_digest(file, "sha256").hexdigest()
    return None


def _is_data(path: str) -> bool:
    if path.endswith(_CACHES) or path.startswith(_SYSTEM) or is_library_file(path):
        return False
    # A fingerprint covers modules, and unlike a file's hash it ignores comments and unrelated functions.
    modules = [sys.modules["__main__"], *user_modules()] if path.endswith(".py") else []
    is_module = any(vars(module).get("__file__") == path for module in modules)
    return not is_module and os.path.isfile(path)  # noqa: PTH113 (it never raises)


@cache
def _listen() -> None:
    def hear(event: str, arguments: tuple[Any, ...]) -> None:
        if event == "open" and _listeners and not isinstance(arguments[0], int):
            with suppress(OSError, TypeError):  # an error here would fail the user's own call
                path = os.path.abspath(os.fsdecode(arguments[0]))  # noqa: PTH100 (links stay links)
                writes = bool(arguments[2] & (os.O_WRONLY | os.O_CREAT))  # not r+, as np.memmap reads
                for is_written in list(_listeners.values()):
                    is_written[path] = writes or is_written.get(path, False)

    sys.addaudithook(hear)
