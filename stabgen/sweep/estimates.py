"""A dry run: what each cell would cost, from a few timed fits. Nothing is written."""

import sys
from dataclasses import dataclass, replace
from time import monotonic, perf_counter

from stabgen.core.experiment import Experiment
from stabgen.fingerprint import digest
from stabgen.parallel import results_of
from stabgen.simulation.fitting import Fitter
from stabgen.simulation.further import further
from stabgen.stability.measures import STABILITY_COLUMNS
from stabgen.sweep.directory import RunDirectory
from stabgen.sweep.planning import PlannedCell, Sweep
from stabgen.sweep.store import stored_files
from stabgen.sweep.trial_files import is_intact
from stabgen.text import counted

MEMORY_PER_DATASET, DISK_PER_DATASET, DISK_PER_CELL = 32, 17, 8000
TIMING_SECONDS = 20.0
_JUDGING_SECONDS_PER_CELL, _JUDGING_SECONDS_PER_DATASET = 0.02, 3e-7


@dataclass(frozen=True)
class Estimate:
    """``seconds`` are for one core, and None where the cell was not timed."""

    cell: PlannedCell
    state: str
    seconds: float | None

    @property
    def memory_bytes(self) -> int:
        return (MEMORY_PER_DATASET + self._further_bytes) * self.cell.datasets

    @property
    def disk_bytes(self) -> int:
        each = DISK_PER_DATASET + self._further_bytes
        return 0 if self.state == "stored" else DISK_PER_CELL + each * self.cell.datasets

    @property
    def _further_bytes(self) -> int:
        info = self.cell.plan.info
        return 8 * (len(STABILITY_COLUMNS) * (info.change is not None) + 2 * (info.test_size is not None))


def estimate(sweep: Sweep, directory: RunDirectory) -> list[Estimate]:
    """An estimate for each cell, in the config's order. Timing stops after ``TIMING_SECONDS``."""
    stored = {cell.key for cell in sweep.cells if is_intact(directory.trials(cell.key), cell.datasets)}
    files, fitted = stored_files(directory, sweep), set()
    for cell in sweep.cells:
        sizes = [
            known["datasets"] for path, known in files.get(cell.series, {}).items() if path.stem != cell.key
        ]
        if cell.key in stored or max(sizes, default=0) >= cell.datasets:
            fitted.add(cell.fits)
    timer, estimates = _Timer(), []
    for cell in sweep.in_work_order:
        judging = _JUDGING_SECONDS_PER_CELL + _JUDGING_SECONDS_PER_DATASET * cell.datasets
        if cell.fits in fitted:
            estimates.append(Estimate(cell, "stored" if cell.key in stored else "shares fits", judging))
            continue
        fitted.add(cell.fits)
        try:
            fitting = timer.seconds(cell, sweep.plan(cell))
        except (Exception, SystemExit) as error:
            estimates.append(Estimate(cell, f"fails with {type(error).__name__}", None))
            continue
        state = "begun" if directory.checkpoints(cell.series).exists() else "new"
        estimates.append(Estimate(cell, state, None if fitting is None else fitting + judging))
    return sorted(estimates, key=lambda item: item.cell.index)


class _Timer:
    def __init__(self) -> None:
        self._deadline = monotonic() + TIMING_SECONDS
        self._known: dict[str, tuple[float, float]] = {}

    def seconds(self, cell: PlannedCell, plan: Experiment) -> float | None:
        work = digest([cell.identity.get(name) for name in ("population", "learner", "n", "measure")])
        if work not in self._known:
            if monotonic() > self._deadline:
                return None
            (self._known[work],) = results_of(self._timed, [plan])
        setting_up, per_dataset = self._known[work]
        fits = plan.datasets + sum(further(name).fits(plan) for name in plan.further)
        return setting_up + per_dataset * fits

    @staticmethod
    def _timed(plan: Experiment) -> tuple[float, float]:
        """One dataset warms up and shows whether a block of them is affordable."""
        started = perf_counter()
        fitter = Fitter(replace(plan, info=replace(plan.info, trials=1, m=1)))
        ready = perf_counter()
        fitter(range(1))
        first = perf_counter() - ready
        if 2 < first < 60:  # imports and compiling, which are paid once, can take that long
            ready = perf_counter()
            fitter(range(1))
            first = perf_counter() - ready
        if first > 2:
            return ready - started, first
        fitter.plan, done, spent = plan, 0, 0.0
        while spent < 0.05 and done < plan.batches:
            batches, before = range(done, min(2 * done + 1, plan.batches)), perf_counter()
            fitter(batches)
            done, spent = batches.stop, spent + perf_counter() - before
        return ready - started, spent / plan.datasets_of(range(done)).stop


def estimates_text(estimates: list[Estimate]) -> str:
    """A line for each cell, then the totals."""
    lines = [f"{'datasets':>11}  {'time':>9}  {'memory':>8}  {'disk':>8}  {'state':<11}  cell"]
    lines += [
        f"{item.cell.datasets:>11,}  {_duration(item.seconds):>9}  {_size(item.memory_bytes):>8}  "
        f"{_size(item.disk_bytes):>8}  {item.state:<11}  {item.cell.label}"
        for item in estimates
    ]
    untimed = sum(item.seconds is None for item in estimates)
    memory = max(item.memory_bytes for item in estimates) + _working_set_bytes()
    lines.append(
        f"{counted(len(estimates), 'cell')}, "
        f"{sum(item.state == 'stored' for item in estimates):,} already stored. "
        f"Estimated: {_duration(sum(item.seconds or 0 for item in estimates))} on one core"
        f"{f' (without {untimed:,} not timed)' if untimed else ''}, {_size(memory)} of memory, "
        f"{_size(sum(item.disk_bytes for item in estimates))} of disk. Nothing was written."
    )
    return "\n".join(lines)


def _working_set_bytes() -> int:
    """This process has by now held each population and fitted a batch of it."""
    if sys.platform == "win32":
        return 300 * 10**6
    import resource

    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)


def _duration(seconds: float | None) -> str:
    if seconds is None:
        return "not timed"
    unit, length = ("h", 3600) if seconds >= 5400 else ("min", 60) if seconds >= 90 else ("s", 1)
    return f"{max(seconds / length, 0.1):,.1f} {unit}"


def _size(count: int) -> str:
    unit, size = ("GB", 10**9) if count >= 10**9 else ("MB", 10**6) if count >= 10**6 else ("kB", 10**3)
    return f"{count / size:,.1f} {unit}"
