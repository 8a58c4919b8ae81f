"""Writing files so that nothing is lost, and no half of one is left."""

import os
import shutil
import tempfile
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

from stabgen.errors import option
from stabgen.validation import ArgumentError, flag

TEMPORARY_SUFFIX = ".stabgen-partial"


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a temporary path that takes the place of ``path`` once the block succeeds."""
    temporary = path.with_name(f".{uuid.uuid4().hex}{TEMPORARY_SUFFIX}")
    try:
        temporary.touch(0o600 if path.exists() else 0o666)
        yield temporary
        with temporary.open("rb+") as written:
            os.fsync(written.fileno())
        with suppress(OSError):  # a private file stays private, where there is one and it has a mode
            shutil.copymode(path, temporary)
        temporary.replace(path)
    except OSError as error:
        if error.errno and error.filename in (None, str(temporary)):
            error.filename = str(path)  # a full disk names no file, and the temporary one means nothing
        raise
    finally:
        temporary.unlink(missing_ok=True)


def check_output(
    name: str, path: str | os.PathLike[str], kind: str, is_of_kind: Callable[[Path], bool], *, overwrite: bool
) -> Path:
    """The argument ``name`` as a file that can be written, and that holds nothing or an earlier ``kind``."""
    file = Path(path).expanduser()
    folder = Path(os.path.realpath(file)).parent
    if file.is_dir() or not (file.exists() or folder.is_dir()):
        raise ArgumentError(name, str(path), "a file in an existing folder")
    if _standard_stream(file):
        return file
    places = [file] * file.exists() + [folder] * _is_replaceable(file)
    if not all(os.access(place, os.W_OK) for place in places):
        raise ArgumentError(name, str(path), "a file that you may write, in a folder that you may write to")
    if not flag("overwrite", overwrite) and file.is_file() and file.stat().st_size and not is_of_kind(file):
        hint = f"It holds something else. To replace that, pass {option('overwrite', True)}."
        raise ArgumentError(name, str(path), f"a new file, or {kind}", hint)
    return file


@contextmanager
def output(path: Path) -> Iterator[IO[bytes]]:
    """Yield a file whose content reaches ``path``, through any link or pipe, once the block succeeds."""
    stream = _standard_stream(path)
    if not stream and _is_replaceable(path):
        with replacing(Path(os.path.realpath(path))) as temporary, temporary.open("wb") as file:
            yield file
        return
    # Opening a standard stream afresh would lose its position, and with it what the shell appends to.
    with (
        os.fdopen(os.dup(stream), "wb") if stream else path.open("ab") as end,
        tempfile.TemporaryFile() as spool,
    ):
        yield spool
        if not stream and path.is_file():
            end.truncate(0)
        spool.seek(0)
        shutil.copyfileobj(spool, end)


def _is_replaceable(path: Path) -> bool:
    """A pipe, a device and a file of several names have to be written in place."""
    return not path.exists() or (path.is_file() and path.stat().st_nlink == 1)


def _standard_stream(path: Path) -> int | None:
    """The descriptor of stdout or stderr, if that is where ``path`` leads."""
    for descriptor in (1, 2):
        with suppress(OSError):
            if os.path.samestat(path.stat(), os.fstat(descriptor)):
                return descriptor
    return None
