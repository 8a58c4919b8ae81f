"""A run directory: what it holds, and who may write to it."""

import math
import os
import re
import shutil
import uuid
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from stabgen.files import TEMPORARY_SUFFIX, replacing
from stabgen.fingerprint import digest
from stabgen.opened_files import content_hash
from stabgen.sweep.manifest import FORMAT, Manifest
from stabgen.sweep.migration import upgraded_manifest
from stabgen.sweep.values import from_json, to_json
from stabgen.validation import ArgumentError

# The marker repeats the format, so that the directory is still recognised if run.json is damaged.
_MARKER, _RUN_LOCK, _REPORT_LOCK = ".stabgen-run", ".stabgen-run.lock", ".stabgen-report.lock"
_WORKING = ".stabgen-working"
_HARMLESS = (_RUN_LOCK, _WORKING, ".DS_Store", "Thumbs.db", ".gitkeep", "lost+found")


class StorageError(OSError):
    """The run directory cannot be written. No cell is to blame, so the run stops."""


@contextmanager
def storing(path: Path) -> Iterator[None]:
    """Turn a failure to write below ``path`` into a `StorageError`."""
    try:
        yield
    except OSError as error:
        raise StorageError(
            f"Cannot write to {path}: {error.strerror or error}. "
            "Saved work is safe; mend the cause and repeat the command to resume."
        ) from error


class RunDirectory:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.checks, self.cells = path / "checks.csv", path / "cells.csv"
        self.manifest, self.report = path / "run.json", path / "report.html"
        self.suspects_learner = False

    def trials(self, key: str) -> Path:
        return self.path / "trials" / f"{key}.parquet"

    def checkpoints(self, series: str) -> Path:
        return self.path / "checkpoints" / series

    def check_writable(self) -> None:
        """Refuse anything but a new or empty folder, or a run directory of a known format."""
        allowed = "a new or empty folder, or a run directory"
        if any(path.exists() and not path.is_dir() for path in (self.path, *self.path.parents)):
            raise ArgumentError("out", str(self.path), allowed, "A file is in the way.")
        if self.path.exists() and not self._is_ours():
            others = sorted(
                path.name
                for path in self.path.iterdir()
                if path.name not in _HARMLESS and not path.name.endswith(TEMPORARY_SUFFIX)
            )
            if others:
                hint = f"It holds other things, such as {others[0]!r}, and was left alone. Choose another."
                raise ArgumentError("out", str(self.path), allowed, hint)

    @contextmanager
    def watching(self) -> Iterator[None]:
        """Leave a mark if this process dies, or ends with ``suspects_learner``, which such a mark sets."""
        mark, new = (
            self.path / _WORKING,
            [path for path in (self.path, *self.path.parents) if not path.exists()],
        )
        self.suspects_learner = mark.exists()
        with suppress(OSError):  # `writing` reports it
            self.path.mkdir(parents=True, exist_ok=True)
            mark.touch()
        try:
            yield
        finally:
            with suppress(OSError):
                if not self.suspects_learner:
                    mark.unlink(missing_ok=True)
                    for path in new:  # bad input leaves no empty folder
                        path.rmdir()

    @contextmanager
    def writing(self) -> Iterator[None]:
        """Be the only writer. The lock is the operating system's, so it ends with the process."""
        self.check_writable()
        with self._locked(_RUN_LOCK, timeout=0):
            _write_if_changed(self.path / _MARKER, to_json({"program": "stabgen", "format": FORMAT}))
            for folder in ("trials", "outcomes"):
                (self.path / folder).mkdir(exist_ok=True)
            for folder in (".", "trials", "outcomes", "checkpoints/*"):
                for leftover in self.path.glob(f"{folder}/.*{TEMPORARY_SUFFIX}"):
                    leftover.unlink(missing_ok=True)
            yield

    def reporting(self) -> AbstractContextManager[Any]:
        """Wait for any other report. A run may go on meanwhile."""
        return self._locked(_REPORT_LOCK, timeout=-1)

    def _locked(self, name: str, timeout: float) -> AbstractContextManager[Any]:
        try:
            self.path.mkdir(parents=True, exist_ok=True)
            return FileLock(self.path / name).acquire(timeout=timeout)
        except Timeout:
            raise ValueError(
                f"Another run is writing to {self.path}. Wait until it ends, or choose another folder."
            ) from None
        except (OSError, NotImplementedError) as error:
            allowed = "a folder that you may write to, on a file system that can lock files"
            raise ArgumentError("out", str(self.path), allowed, f"Locking it failed: {error}") from None

    def read_manifest(self) -> Manifest:
        if not self._is_ours():
            allowed = "a run directory, made by 'stabgen run' (by default, results/runs/NAME)"
            raise ArgumentError("The folder", str(self.path), allowed)
        if (manifest := self.last_run()) is None:
            raise ValueError(
                f"{self.manifest} is missing or damaged. Repeat the 'stabgen run' command, which restores it "
                "and reuses the stored trials."
            )
        return manifest

    def last_run(self) -> Manifest | None:
        """What ``run.json`` holds, unless it is missing or damaged."""
        stored = _read_json(self.manifest)
        with suppress(ValueError, LookupError, TypeError, AttributeError):
            is_old = stored["format"] in (1, 2) and "sha256" not in stored
            return Manifest.model_validate(upgraded_manifest(stored) if is_old else _checked(stored, "run"))
        return None

    def write_manifest(self, manifest: Manifest) -> None:
        _write_checked(self.manifest, "run", manifest.model_dump(exclude_defaults=True))

    def read_outcome(self, name: str) -> dict[str, Any] | None:
        """What is stored of a cell's results, unless it is missing or damaged."""
        return _checked(_read_json(self._outcome(name)), name)

    def write_outcome(self, name: str, outcome: dict[str, Any]) -> None:
        _write_checked(self._outcome(name), name, outcome)

    def drop_outcome(self, name: str) -> None:
        self._outcome(name).unlink(missing_ok=True)

    def _outcome(self, name: str) -> Path:
        return self.path / "outcomes" / f"{name}.json"

    def supersede(self, path: Path) -> None:
        """Move trials that cannot be reused out of the way. Nothing is deleted."""
        folder = self.path / "superseded"
        folder.mkdir(exist_ok=True)
        path.rename(folder / f"{path.stem}-{uuid.uuid4().hex[:8]}{path.suffix}")

    def keep_results(self, manifest: Manifest | None) -> Path | None:
        """Make the finished cells a run directory of their own. The same results get the same one."""
        cells = [cell for cell in manifest.cells if self._outcome(cell.outcome).exists()] if manifest else []
        if not (cells if manifest else self.checks.is_file()):
            return None
        files = [path for path in (self.report, self.cells, self.checks, self.manifest) if path.is_file()]
        name = digest([content_hash(path) for path in files if path != self.report])[:8]
        kept = RunDirectory(self.path / "superseded" / f"run-{name}")
        for folder in ("trials", "outcomes"):
            (kept.path / folder).mkdir(parents=True, exist_ok=True)
        for cell in cells:
            # No file is ever changed in place, so a link is as good as a copy. Without links, the tables do.
            with suppress(OSError):
                os.link(self.trials(cell.key), kept.trials(cell.key))
            with suppress(OSError):
                os.link(self._outcome(cell.outcome), kept._outcome(cell.outcome))
        for path in files:
            with replacing(kept.path / path.name) as temporary:
                shutil.copyfile(path, temporary)
        return kept.path

    def drop_checkpoints(self, series: str, up_to: float = math.inf) -> None:
        """Remove those that cells of at most ``up_to`` datasets left."""
        folder = self.checkpoints(series)
        for path in folder.glob(f"{series}-*-*.parquet"):
            if int(path.name.split("-")[1]) <= up_to:
                path.unlink(missing_ok=True)
        with suppress(OSError):
            folder.rmdir()
            folder.parent.rmdir()

    def drop_report(self) -> None:
        """Remove a page that shows other results, with the figures that it names."""
        if (page := self.report).is_file():
            html = page.read_bytes()
            named = {stem.decode(errors="replace") for stem in re.findall(rb'<figure id="([^"]+)"', html)}
            for figure in self.path.glob("figures/*.*"):
                if figure.stem in named and figure.suffix in (".pdf", ".png"):
                    figure.unlink(missing_ok=True)
            page.unlink(missing_ok=True)

    def _is_ours(self) -> bool:
        records = [_read_json(self.path / name) for name in ("run.json", _MARKER)]
        formats = [record.get("format") for record in records if record.get("program") == "stabgen"]
        for found in formats:
            if found is not None and found not in range(1, FORMAT + 1):
                raise ValueError(
                    f"{self.path} has the run format {found!r:.20}, but this stabgen knows only formats up "
                    f"to {FORMAT}. A newer stabgen made it: upgrade, or choose another folder."
                )
        return bool(formats) or (self.path / _MARKER).is_file()


def _read_json(path: Path) -> dict[str, Any]:
    """The object in the file, or an empty one."""
    try:
        content = from_json(path.read_bytes())
    except (FileNotFoundError, NotADirectoryError, IsADirectoryError, ValueError, TypeError, RecursionError):
        return {}
    return content if isinstance(content, dict) else {}


def _checked(stored: dict[str, Any], name: str) -> dict[str, Any] | None:
    """``stored`` if its checksum matches. That of an outcome of format 1 covers its checks alone."""
    checksum = stored.pop("sha256", None)
    content = stored["checks"] if stored.keys() == {"checks"} else stored
    return stored if checksum == digest([name, content]) else None


def _write_checked(path: Path, name: str, content: dict[str, Any]) -> None:
    _write_if_changed(path, to_json({**content, "sha256": digest([name, content])}))


def _write_if_changed(path: Path, text: str) -> None:
    if not (path.is_file() and path.read_bytes() == text.encode()):
        with replacing(path) as temporary:
            temporary.write_bytes(text.encode())
