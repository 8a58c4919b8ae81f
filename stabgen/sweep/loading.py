"""Opening a run directory."""

import os
from collections.abc import Mapping
from pathlib import Path

from stabgen.simulation.outcome import Outcome
from stabgen.sweep.directory import RunDirectory
from stabgen.sweep.manifest import CellRecord
from stabgen.sweep.old_outcomes import upgraded_outcome
from stabgen.sweep.results import Run
from stabgen.sweep.trial_files import is_intact
from stabgen.validation import ArgumentError


def load(path: str | os.PathLike[str]) -> Run:
    """Open a run directory, finished or not, of this or any earlier release.

    It reads the stored results alone: it loads no population, and runs none of the config's code.

    Parameters
    ----------
    path : str or path
        The folder that `run` or ``stabgen run`` wrote.

    Returns
    -------
    Run
        Its finished cells. One whose files are damaged counts as unfinished.

    Raises
    ------
    ValueError
        If the folder is not a run directory, or a newer release wrote it.

    Examples
    --------
    >>> import stabgen, tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     _ = stabgen.run({"population": "beta", "learner": "mean", "n": 50}, folder, report=False)
    ...     cells = stabgen.load(folder).cells
    >>> cells[["label", "n", "gamma_source"]].values.tolist()
    [['mean', 50, 'proved']]
    """
    if not isinstance(path, str | os.PathLike):
        raise ArgumentError("path", path, "the path of a run directory")
    directory = RunDirectory(Path(path).expanduser())
    manifest = directory.read_manifest()
    return Run(directory, manifest, stored_outcomes(directory, dict(enumerate(manifest.cells))))


def stored_outcomes(directory: RunDirectory, cells: Mapping[int, CellRecord]) -> dict[int, Outcome]:
    """Those of the ``cells`` that finished, and whose files are sound."""
    outcomes = {}
    for index, cell in cells.items():
        stored, trials = directory.read_outcome(cell.outcome), directory.trials(cell.key)
        if cell.failure is None and stored and is_intact(trials, cell.datasets):
            is_current = "interval_method" in stored
            outcomes[index] = Outcome.from_dict(stored) if is_current else upgraded_outcome(stored, trials)
    return outcomes
