"""The command's output streams, which show users' text as text and outlive a closed pipe."""

import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stderr, redirect_stdout, suppress
from typing import Any, TextIO, cast

from stabgen.text import printable


class SafeStream:
    """A progress bar, which needs control characters, writes to ``unfiltered``."""

    def __init__(self, stream: TextIO) -> None:
        self.unfiltered = stream
        if hasattr(stream, "reconfigure"):
            # A console that cannot show a user's text must not end the run.
            stream.reconfigure(errors="backslashreplace")

    def __getattr__(self, name: str) -> Any:
        if name == "buffer":  # click would write around this wrapper
            raise AttributeError(name)
        return getattr(self.unfiltered, name)

    def write(self, text: str) -> int:
        if not isinstance(text, str):
            raise TypeError(f"write() takes text, not {type(text).__name__}")
        self._unless_closed(lambda: self.unfiltered.write(printable(text)))
        return len(text)

    def flush(self) -> None:
        self._unless_closed(self.unfiltered.flush)

    def _unless_closed(self, action: Callable[[], object]) -> None:
        try:
            action()
        except BrokenPipeError:
            # Nobody reads any more, but the work is still wanted.
            with suppress(OSError):
                nowhere = os.open(os.devnull, os.O_WRONLY)
                os.dup2(nowhere, self.unfiltered.fileno())
                os.close(nowhere)


@contextmanager
def safe_streams() -> Iterator[None]:
    """Send all that is printed within the block through a `SafeStream`."""
    out, err = (stream and cast(TextIO, SafeStream(stream)) for stream in (sys.stdout, sys.stderr))
    with redirect_stdout(out), redirect_stderr(err):
        try:
            yield
        finally:
            if out:
                out.flush()
