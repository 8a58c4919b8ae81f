"""Running a sweep's cells into a run directory, from wherever an earlier run stopped."""

import time
import traceback
from collections.abc import Callable, Iterator
from concurrent.futures.process import BrokenProcessPool
from contextlib import contextmanager, suppress

import numpy as np
from tqdm import tqdm

from stabgen.display import progress_bar, terminal
from stabgen.fingerprint import digest
from stabgen.opened_files import content_hash
from stabgen.simulation.outcome import Outcome
from stabgen.simulation.tasks import ClusterError
from stabgen.simulation.workers import Workers
from stabgen.spreadsheets import write_csv
from stabgen.sweep.directory import RunDirectory, StorageError, storing
from stabgen.sweep.loading import stored_outcomes
from stabgen.sweep.manifest import FORMAT, Manifest, failures_of, manifest_of
from stabgen.sweep.other_studies import with_other_studies
from stabgen.sweep.planning import PlannedCell, Sweep
from stabgen.sweep.results import Run
from stabgen.sweep.store import TrialStore
from stabgen.text import joined, printable


def _notify(message: str) -> None:
    tqdm.write(printable(message), file=terminal())


class Execution:
    """One pass over the cells. The caller holds the directory's lock."""

    def __init__(self, sweep: Sweep, directory: RunDirectory, workers: Workers) -> None:
        self._sweep, self._directory, self._workers = sweep, directory, workers
        self._store, self._manifest = TrialStore(directory, sweep, workers, _notify), manifest_of(sweep)
        # The sweep's cells by their index in it, and those of the other studies by theirs in the manifest.
        self.records = self._manifest.cells
        self._outcomes: dict[int, Outcome] = {}
        self._others: dict[int, Outcome] = {}
        self._first = 0
        self.reused = 0
        self.first_error: BaseException | None = None
        self._is_published, self._next_publication = False, 0.0

    @property
    def results(self) -> Run:
        own = {self._first + index: outcome for index, outcome in self._outcomes.items()}
        return Run(self._directory, self._manifest, self._others | own)

    @property
    def failures(self) -> tuple[str, ...]:
        """Those of this pass, without any that another study was left with."""
        return failures_of(self.records)

    def run(self, *, fail_fast: bool = False) -> Run:
        cells = self._sweep.in_work_order
        with storing(self._directory.path):
            earlier = self._directory.last_run()
            self._keep_other_studies(earlier)
            self._keep_earlier(earlier)
        self._workers.isolated, self._directory.suspects_learner = self._directory.suspects_learner, False
        # First, so that no stale verdict is ever shown as current, and no stored cell as unfinished.
        is_usable = [self._attempt(cell, None) for cell in cells]
        self.reused = len(self._outcomes)
        self._publish()
        total = sum(cell.datasets for cell in cells)
        self._bar = progress_bar(total=total, unit=" datasets", unit_scale=True)
        try:
            done = 0
            for number, cell in enumerate(cells, start=1):
                self._bar.set_description(f"cell {number}/{len(cells)}", refresh=False)
                if not (is_usable[number - 1] and self._attempt(cell, self._advance)) and fail_fast:
                    break
                done += cell.datasets
                self._advance(done - int(self._bar.n))
        except BaseException:
            with suppress(OSError):
                self._publish()
            raise
        finally:
            self._bar.close()
        self._publish()
        return self.results

    def _keep_other_studies(self, earlier: Manifest | None) -> None:
        names, study = self._sweep.config.study_names, self.records[0].study
        if len(names) == len(self._sweep.config.document["studies"]):
            return
        if earlier:
            self._manifest = with_other_studies(self._manifest, self._sweep, earlier)
        others = {index: cell for index, cell in enumerate(self._manifest.cells) if cell.study != study}
        self._first = [cell.study for cell in self._manifest.cells].index(study)
        self._others = stored_outcomes(self._directory, others)
        kept = dict.fromkeys(cell.study for cell in others.values())
        absent = [name for name in names if name not in (study, *kept)]
        for text, studies in (("Kept as last run", kept), ("Not run yet", absent)):
            if studies:
                _notify(f"{text}: {joined(studies, limit=8)}.")

    def _keep_earlier(self, earlier: Manifest | None) -> None:
        """Unless this is a plain resume, the tables and the config are about to be replaced."""
        self._manifest.migrated = earlier.migrated if earlier else {}
        shown = {cell.outcome for cell in self._manifest.cells}
        drops_cells = earlier is None or any(cell.outcome not in shown for cell in earlier.cells)
        if drops_cells or (earlier and digest(earlier.config) != digest(self._manifest.config)):
            kept = self._directory.keep_results(earlier)
            if kept and drops_cells:
                _notify(f"The folder's earlier tables and config are kept in {kept}.")
        if earlier and earlier.format < FORMAT and (begun := self._directory.checkpoints("")).exists():
            self._directory.supersede(begun)  # they do not say which cell they belong to

    def _attempt(self, cell: PlannedCell, advance: Callable[[int], None] | None) -> bool:
        """Stored trials are judged afresh, so that verdicts always come from today's bounds."""
        if cell.index in self._outcomes:
            return True
        try:
            if cell.death:
                raise cell.death
            with self._guarding_others(cell):
                may_finish = advance or self._store.may_hold(cell)
                finished = self._store.finished(cell, advance) if may_finish else None
            outcome = finished[0].outcome if finished else None
            with storing(self._directory.path):
                if finished and outcome:
                    self.records[cell.index].key = finished[1]
                    self._directory.write_outcome(cell.outcome, outcome.to_dict())
                    self._outcomes[cell.index] = outcome
                else:
                    self._directory.drop_outcome(cell.outcome)
        except (StorageError, ClusterError):
            raise
        except (Exception, SystemExit) as error:
            if isinstance(error, BrokenProcessPool):
                self._directory.suspects_learner = self._workers.isolated = True
            record = self.records[cell.index]
            failure = f"{type(error).__name__}: {' '.join(str(error).split()):.500}".rstrip(": ")
            is_repeat = any(other.failure == failure for other in self.records)
            record.failure, record.traceback = failure, "".join(traceback.format_exception(error))[-4000:]
            if not is_repeat:
                _notify(f"Failed: {cell.label}: {failure}")
            if self.first_error is None:
                traceback.clear_frames(error.__traceback__)  # they hold the cell's arrays
                self.first_error = error
            return False
        finally:
            self._is_published = False
        return True

    @contextmanager
    def _guarding_others(self, cell: PlannedCell) -> Iterator[None]:
        """Another study may share the cell's file. If that is replaced, its results no longer stand."""
        path, records = self._directory.trials(cell.key), self._manifest.cells
        sharing = [index for index in self._others if records[index].key == cell.key]
        before = sharing and content_hash(path)
        try:
            yield
        finally:
            for index in sharing if sharing and content_hash(path) != before else ():
                self._directory.drop_outcome(records[index].outcome)
                del self._others[index]

    def _advance(self, datasets: int) -> None:
        self._bar.update(datasets)
        if time.monotonic() >= self._next_publication:
            self._publish()

    def _publish(self) -> None:
        """Bring run.json and the tables up to date. While cells run, that takes at most 2% of the time."""
        if self._is_published:
            return
        started, directory, results = time.monotonic(), self._directory, self.results
        if earlier := self._store.numpy_versions - {np.__version__}:
            versions, name = self._manifest.versions, "numpy of earlier trials"
            versions[name] = ", ".join(sorted(earlier.union(versions.get(name, "").split(", ")) - {""}))
        tables = {directory.checks: results.checks, directory.cells: results.cells}
        with storing(directory.path):
            before = [path.is_file() and path.read_bytes() for path in tables]
            directory.write_manifest(self._manifest)
            for path, table in tables.items():
                write_csv(table, path)
            if [path.read_bytes() for path in tables] != before:
                directory.drop_report()
        self._is_published = True
        self._next_publication = time.monotonic() + 50 * (time.monotonic() - started)
