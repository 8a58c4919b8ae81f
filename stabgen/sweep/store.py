"""Which stored trials a cell may reuse.

Files of one *series* hold the same fits, for more or fewer datasets. A key cannot show every change to a
user's code, and leaves out the machine. So unless stabgen's own learner made them from the very same rows
with the same NumPy, a little of them is fitted again and compared before they are reused.
"""

import hashlib
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import cache, cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np

from stabgen.core.experiment import Experiment
from stabgen.core.risks import Risks
from stabgen.fingerprint import digest
from stabgen.opened_files import content_hash
from stabgen.simulation.cell import Cell
from stabgen.simulation.further import Data, further
from stabgen.simulation.workers import Workers
from stabgen.sweep.checkpoints import Checkpoints, Origin
from stabgen.sweep.directory import RunDirectory, storing
from stabgen.sweep.keys import series_of
from stabgen.sweep.migration import EarlierTrials, pick_of
from stabgen.sweep.planning import PlannedCell, Sweep
from stabgen.sweep.trial_files import DamagedFileError, has_picks, read_header, write_trials

# Another processor, or threads inside a user's learner, may round in another way.
_RELATIVE, _ABSOLUTE = 1e-9, 1e-13


def stored_files(directory: RunDirectory, sweep: Sweep) -> dict[str, dict[Path, dict[str, Any]]]:
    """By series and file, the number of datasets and whatever an earlier format's header lacks."""
    found: dict[str, dict[Path, dict[str, Any]]] = {}
    earlier = EarlierTrials(sweep.cells, manifest.migrated if (manifest := directory.last_run()) else {})
    for path in sorted(directory.path.glob("trials/*.parquet")):
        with suppress(ValueError, LookupError, TypeError, AttributeError):  # it is damaged
            if "origin" in (header := read_header(path)):
                series, known = {series_of(header["identity"])}, {"datasets": int(header["datasets"])}
            else:
                series, known = earlier.upgraded(header)
            for name in series:
                found.setdefault(name, {})[path] = known
    return found


class TrialStore:
    """The trials of a run directory, for one pass over the cells of ``sweep``."""

    def __init__(
        self, directory: RunDirectory, sweep: Sweep, workers: Workers, notify: Callable[[str], None]
    ) -> None:
        self._directory, self._sweep = directory, sweep
        self._workers, self._notify = workers, notify
        self._file = cache(partial(_file, sweep.config.folder.resolve()))
        self._is_usable: dict[tuple[str, Path], bool] = {}
        self._opened_so_far: set[str] = set()
        self._refits: tuple[str, dict[int, Risks]] = "", {}
        self.numpy_versions: set[str] = set()

    def may_hold(self, cell: PlannedCell) -> bool:
        """Whether a file claims to have all the cell's datasets."""
        return self._directory.trials(cell.key).exists() or any(
            header["datasets"] >= cell.datasets for header in self._series.get(cell.series, {}).values()
        )

    def finished(self, cell: PlannedCell, advance: Callable[[int], None] | None) -> tuple[Cell, str] | None:
        """The cell and the key of its file. Without ``advance``, None in place of any new fits."""
        plan, own, opened = self._sweep.plan(cell), self._directory.trials(cell.key), set(cell.opened)
        self._newly_opened(set())  # those of a cell that failed are not this one's

        def on_fitted(datasets: int) -> Origin:
            assert advance is not None
            advance(datasets)
            # Code that opens nothing may still remember a file that it read for an earlier cell.
            files = self._newly_opened(opened) or (self._opened_so_far if plan.has_user_code else set())
            return _today(cell) | self._files(files)

        progress = Checkpoints(self._directory.checkpoints(cell.series), plan, on_fitted)
        pick, holder = pick_of({**cell.identity, "epsilon": plan.info.epsilon}), None
        for source, lacking in self._sources(cell, pick):
            is_first = not progress.fitted
            if self._is_usable.get((cell.series, source), True):
                accepts = partial(self._accepts, cell, progress, source, opened)
                progress.restore_from(partial(self._restore, cell, progress, source, lacking), accepts)
            if not progress.missing:
                holder = source if is_first and (source == own or lacking.get("pick") == pick) else None
                break
        if progress.missing:
            if advance is None:
                return None
            advance(sum(rows.stop - rows.start for rows in map(plan.datasets_of, progress.fitted)))
        finished = Cell.from_risks(plan, progress.complete(self._workers))
        with storing(self._directory.path):
            # Picks are made afresh, since a proved gamma or a user's selector may have changed.
            if holder is None or not has_picks(holder, finished):
                holder = own
                write_trials(own, finished, {"identity": cell.identity, "origin": sorted(progress.origin)})
                self._series.setdefault(cell.series, {})[own] = {"datasets": cell.datasets}
                self._is_usable[cell.series, own] = True
            self._directory.drop_checkpoints(cell.series, up_to=cell.datasets)
        self.numpy_versions |= {version for kind, version in progress.origin if kind == "numpy"}
        found = {name: self._further(name, cell, finished, advance is not None) for name in plan.further}
        done = {name: data for name, data in found.items() if data is not None}
        return (replace(finished, further=done), holder.stem) if len(done) == len(found) else None

    def _further(self, name: str, cell: PlannedCell, finished: Cell, may_fit: bool) -> Data | None:
        """It is filed under the cell's risks too, so whatever has changed those cannot meet it again."""
        plan, risks = finished.plan, hashlib.sha256(finished.true_risk.data)
        risks.update(finished.empirical_risk.data)
        made_from = [cell.series, sorted(_today(cell)), risks.hexdigest(), further(name).depends_on(plan)]
        key = f"{name}-{digest(made_from)[:24]}"
        if stored := self._directory.read_outcome(key):
            files = {(kind, value) for kind, value in stored["files"]}
            if files == self._files({kind.removeprefix("file ") for kind, _ in files}):
                return dict(stored["data"])
        if not may_fit:
            return None
        data = further(name).compute(plan, self._workers)
        self._newly_opened(set(cell.opened))
        files = self._files(self._opened_so_far if plan.has_user_code else set())
        with storing(self._directory.path):
            self._directory.write_outcome(key, {"data": data, "files": sorted(files)})
        return data

    def _sources(self, cell: PlannedCell, pick: str) -> Iterator[tuple[Path, dict[str, Any]]]:
        """The cell's own file, the others of its series from the likeliest, and the folder of checkpoints."""
        if (own := self._directory.trials(cell.key)).exists():
            yield own, {}
        others = [item for item in self._series.get(cell.series, {}).items() if item[0] != own]
        others.sort(key=lambda item: (item[1]["datasets"] != cell.datasets, -item[1]["datasets"]))
        yield from sorted(others, key=lambda item: item[1].get("pick") != pick)
        yield self._directory.checkpoints(cell.series), {}

    @cached_property
    def _series(self) -> dict[str, dict[Path, dict[str, Any]]]:
        return stored_files(self._directory, self._sweep)

    def _restore(self, cell: PlannedCell, progress: Checkpoints, source: Path, lacking: Any) -> Origin:
        origin: Origin = set()
        for path in [source] if source.is_file() else sorted(source.glob(f"{source.name}-*.parquet")):
            try:
                origin |= progress.restore(path, lacking)
            except (DamagedFileError, LookupError, TypeError):  # a header is used before its checksum
                self._notify(f"{path} is damaged, so its datasets are made again.")
                self._is_usable[cell.series, path] = False
        return origin

    def _accepts(
        self,
        cell: PlannedCell,
        progress: Checkpoints,
        source: Path,
        opened: set[str],
        batches: list[range],
        origin: Origin,
    ) -> bool:
        found = None
        if (cell.series, source) not in self._is_usable and (cell.needs_refits or not _today(cell) <= origin):
            found = self._difference(cell, progress.plan, progress.risks(), batches)
            then = {pair for pair in origin if pair[0].startswith("file ")}
            paths = {kind.removeprefix("file ") for kind, _ in then} | self._newly_opened(opened)
            if changed := then ^ self._files(paths):
                found = found or f"the {min(changed)[0]} has changed, or is read for the first time."
        if found:
            is_own, is_begun = source == self._directory.trials(cell.key), source.is_dir()
            what = "stored" if is_own else "unfinished" if is_begun else "earlier"
            self._notify(f"{cell.label}: the {what} trials are computed again, because {found}")
            with storing(self._directory.path):
                if is_own:
                    self._directory.supersede(source)
                elif is_begun:
                    self._directory.drop_checkpoints(cell.series)
                    return False  # the folder is filled anew
        self._is_usable[cell.series, source] = not found
        return not found

    def _newly_opened(self, opened: set[str]) -> set[str]:
        """Add what the workers have opened since the last call. The run's own files do not count."""
        ours = self._directory.path.absolute()
        opened.update(path for path in self._workers.opened if not Path(path).is_relative_to(ours))
        self._workers.opened.clear()
        self._opened_so_far |= opened
        return opened

    def _files(self, paths: set[str]) -> Origin:
        return {found for found in map(self._file, paths) if found}

    def _difference(
        self, cell: PlannedCell, plan: Experiment, stored: Risks, batches: list[range]
    ) -> str | None:
        """How the ``stored`` risks differ from today's in the first or last of ``batches``, if they do."""
        if self._refits[0] != cell.fits:
            self._refits = cell.fits, {}
        refits = self._refits[1]
        for batch in sorted({batches[0][0], batches[-1][-1]}):
            one = range(batch, batch + 1)
            if batch not in refits:
                [(_, refits[batch])] = self._workers.fit(plan, one)
            datasets = plan.datasets_of(one)
            old, new = stored.take(datasets).columns(), refits[batch].columns()
            if old.keys() != new.keys():
                return f"their columns differ from today's in {', '.join(sorted(old.keys() ^ new.keys()))}."
            # Our solvers may stop elsewhere on another processor, and they bound the error of the risks.
            room = 0.0 if cell.needs_refits else stored.solver_error + refits[batch].solver_error
            for name in new if cell.needs_refits else ("empirical_risk", "true_risk"):
                is_same = np.isclose(old[name], new[name], _RELATIVE, _ABSOLUTE + room, equal_nan=True)
                if not is_same.all():
                    at = int(is_same.argmin())
                    return (
                        f"refitting dataset {datasets.start + at:,} gave the {name} {new[name][at]:.12g}, "
                        f"where {old[name][at]:.12g} was stored. The code, something that it reads, or a "
                        "package such as NumPy has changed, or it draws random numbers without a seed."
                    )
        return None


def _file(folder: Path, name: str) -> tuple[str, str] | None:
    """A file in the config's ``folder`` is named from there, so that a project may move."""
    path = folder / name
    name = str(path.relative_to(folder) if path.is_relative_to(folder) else path)
    return (f"file {name}", found) if (found := content_hash(path)) else None


def _today(cell: PlannedCell) -> Origin:
    return {("numpy", np.__version__), ("data", cell.data_hash)}
