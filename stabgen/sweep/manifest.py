"""``run.json``: what a run directory's current config is, and where each of its cells is stored."""

import platform
import subprocess
from contextlib import suppress
from importlib import metadata
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BaseModel, Field

from stabgen.simulation.plan import ENGINE_VERSION, MAX_DATASETS
from stabgen.sweep.planning import Sweep
from stabgen.sweep.values import from_json, to_json
from stabgen.version import __version__

FORMAT = 3
_PACKAGES = ("numpy", "scipy", "scikit-learn", "pandas", "pyarrow", "joblib", "matplotlib", "numba", "dask")

# These become file names, so a run directory from elsewhere cannot point outside itself.
_Digest = Annotated[str, Field(pattern="^[0-9a-f]{24}$")]


class CellRecord(BaseModel):
    study: str
    label: str
    swept: dict[str, int | float | str | None]
    datasets: int = Field(ge=1, le=MAX_DATASETS)
    data_hash: str
    key: _Digest
    outcome: _Digest
    failure: str | None = None
    traceback: str | None = None


class Manifest(BaseModel):
    program: Literal["stabgen"]
    format: int
    engine: int
    name: str
    config: dict[str, Any]
    versions: dict[str, str]
    data_hashes: dict[str, list[str]]
    cells: list[CellRecord]
    migrated: dict[str, Any] = {}
    """What is known of the trials that an earlier format left in the directory."""

    @property
    def failures(self) -> tuple[str, ...]:
        return failures_of(self.cells)


def failures_of(cells: list[CellRecord]) -> tuple[str, ...]:
    return tuple(f"{cell.label}: {cell.failure}" for cell in cells if cell.failure is not None)


def manifest_of(sweep: Sweep) -> Manifest:
    hashes: dict[str, list[str]] = {}
    for population, data_hash in dict.fromkeys((cell.population, cell.data_hash) for cell in sweep.cells):
        hashes.setdefault(population, []).append(data_hash)
    return Manifest(
        program="stabgen",
        format=FORMAT,
        engine=ENGINE_VERSION,
        name=sweep.config.document["name"],
        config=from_json(to_json(sweep.config.document)),
        versions=_versions(),
        data_hashes=hashes,
        cells=[
            CellRecord(
                study=cell.point.study,
                label=cell.label,
                swept=sweep.swept_values(cell),
                datasets=cell.datasets,
                data_hash=cell.data_hash,
                key=cell.key,
                outcome=cell.outcome,
            )
            for cell in sweep.cells
        ],
    )


def _versions() -> dict[str, str]:
    versions = {"stabgen": __version__, "python": platform.python_version()}
    for package in _PACKAGES:
        with suppress(metadata.PackageNotFoundError):
            versions[package] = metadata.version(package)
    checkout = Path(__file__).parents[2]
    if (checkout / ".git").exists():
        with suppress(OSError, subprocess.SubprocessError):
            commit = _git(checkout, "rev-parse", "--short=12", "HEAD")
            changes = _git(checkout, "status", "--porcelain", "--", "stabgen", "configs")
            versions["git"] = f"{commit}-dirty" if changes else commit
    return versions


def _git(checkout: Path, *arguments: str) -> str:
    command = ["git", "--no-optional-locks", *arguments]
    return subprocess.check_output(
        command, cwd=checkout, text=True, stderr=subprocess.DEVNULL, timeout=5
    ).strip()
