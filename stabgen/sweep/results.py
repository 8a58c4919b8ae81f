"""The finished cells of a run directory, as tables."""

import math
import os
from collections.abc import Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd

from stabgen.core.bound import Bound
from stabgen.display import DisplaysAsTable, DisplayTable
from stabgen.importing import importing_from
from stabgen.simulation.claims import BUILT_IN, resolve_claims
from stabgen.simulation.conjectures import Counterexamples
from stabgen.simulation.judging import judge
from stabgen.simulation.outcome import CHECK_COLUMNS, CHECK_DETAILS, Outcome, checks_table
from stabgen.simulation.summary import LEADING, OUTDATED, RISKS, STUDENT, SUFFIXES, TRAILING, summarise
from stabgen.simulation.tail.measure import tail_frame, with_tail
from stabgen.stability.measures import BY_NAME
from stabgen.sweep.directory import RunDirectory
from stabgen.sweep.manifest import CellRecord, Manifest
from stabgen.sweep.old_outcomes import upgraded_outcome
from stabgen.sweep.schema import listed
from stabgen.sweep.trial_files import is_intact, read_gaps, read_measurements, read_table
from stabgen.validation import POSITIVE, ArgumentError, Floats, flag, whole_numbers

# These have no column among the swept keys of checks.csv, which has one for each of them anyway.
_SWEPT_SETTINGS = ("epsilon", "delta", "selector")


class Run(DisplaysAsTable):
    """The stored results of a sweep, as `load` returns them.

    Attributes
    ----------
    cells : DataFrame
        A row for each finished cell, as in ``cells.csv``: its settings, the swept keys, and each measured
        quantity ``q`` with its standard error ``q_se`` and the ends ``q_low`` and ``q_high`` of its
        99.9% interval.
    checks : DataFrame
        A row for each finished cell and claim, as in ``checks.csv``.
    name, path, config : str, Path, dict
        The run's name, its directory, and its config with every default spelt out.
    failures : tuple of str
        The cause of each cell that failed.
    unfinished : int
        The number of cells that have neither finished nor failed.

    Examples
    --------
    >>> import stabgen, tempfile
    >>> folder = tempfile.TemporaryDirectory()
    >>> config = {"population": "bernoulli", "learner": "mean", "n": [100, 1000], "trials": 30}
    >>> _ = stabgen.run(config, folder.name, report=False)
    >>> run = stabgen.load(folder.name)
    >>> run.cells.n.tolist(), len(run.trials(0))
    ([100, 1000], 420)
    >>> run.judge(bounds=["martingale"]).verdict.tolist()
    ['holds', 'holds']
    >>> folder.cleanup()
    """

    def __init__(self, directory: RunDirectory, manifest: Manifest, outcomes: dict[int, Outcome]) -> None:
        self.directory, self.manifest = directory, manifest
        self.path, self.name, self.config = directory.path, manifest.name, manifest.config
        self.failures = manifest.failures
        self.unfinished = len(manifest.cells) - len(outcomes) - len(self.failures)
        self._places = sorted(outcomes)
        self.outcomes = [outcomes[place] for place in self._places]

    @cached_property
    def cells(self) -> pd.DataFrame:
        rows = [outcome.summary.row(outcome.info) for outcome in self.outcomes]
        named = dict.fromkeys(name for row in rows for name in row)
        always = [f"{name}{end}" for name in RISKS for end in ("", *SUFFIXES)]
        quantities = [
            name for name in {**dict.fromkeys(always), **named} if name not in (*LEADING, *TRAILING)
        ]
        table = pd.DataFrame(rows, columns=[*LEADING, *quantities, *TRAILING])
        swept = self._swept(range(len(rows)))
        for name in _SWEPT_SETTINGS:
            if any(isinstance(study.get(name), list | dict) for study in self.config["studies"]):
                swept[name] = [self._given(at, name) for at in range(len(rows))]
        studies = pd.DataFrame({"study": [self._record(at).study for at in range(len(rows))]})
        return pd.concat([studies, table[list(LEADING)], swept, table.drop(columns=list(LEADING))], axis=1)

    @cached_property
    def checks(self) -> pd.DataFrame:
        return self.table().drop(columns="cell")

    def trials(self, index: int) -> pd.DataFrame:
        """Read the stored rows of one cell.

        Parameters
        ----------
        index : int
            The cell's index in `cells`.

        Returns
        -------
        DataFrame
            A row for each dataset, with ``trial``, ``candidate``, ``empirical_risk``, ``true_risk``,
            ``selected``, and whatever else was measured.
        """
        record = self._record(index)
        return pd.DataFrame(read_table(self.directory.trials(record.key), record.datasets)[1])

    def tail(self, index: int) -> pd.DataFrame:
        """Return the deep tail of one cell.

        Parameters
        ----------
        index : int
            The cell's index in `cells`.

        Returns
        -------
        DataFrame
            The same as ``Cell.tail``. It has no rows unless the cell had ``measure: tail``.
        """
        self._record(index)
        return tail_frame(self.outcomes[index].further)

    def judge(self, bounds: Any) -> pd.DataFrame:
        """Judge further bounds against the stored trials, with no refit. The directory is not changed.

        Parameters
        ----------
        bounds : list
            As in `simulate`: names from `stabgen.bounds`, functions, `Claim` objects, or dotted paths.

        Returns
        -------
        DataFrame
            A row for each of these bounds in each cell where it applies, with the columns of `checks`. Its
            ``counterexample`` says where a bound of yours that takes gamma or beta is false in general.
        """
        with importing_from(Path.cwd(), afresh=False):
            claims = resolve_claims(bounds, with_built_in=True)
        judged, counterexamples = [], Counterexamples()
        for index, outcome in enumerate(self.outcomes):
            record = self._record(index)
            measured = read_measurements(self.directory.trials(record.key), outcome.info)
            measured = with_tail(measured, outcome.further)
            asked = [each for each in claims if outcome.info.has_pick or each.name not in BUILT_IN]
            # One that depends on the data is judged where its quantities are, and refused if that is nowhere.
            lacking = [each for each in asked if each.depends_on_data and not _has_inputs(outcome, each)]
            asked = [
                each
                for each in asked
                if each not in lacking or not any(_has_inputs(other, each) for other in self.outcomes)
            ]
            summary = summarise(measured)  # an earlier release may have stored other intervals
            checks = judge(counterexamples.marked(asked, outcome.info), measured, summary)
            judged.append(Outcome(outcome.info, summary, checks))
        return self.table(judged).drop(columns="cell")

    def with_bounds(self) -> pd.DataFrame:
        """`cells`, with each claim's bound and what it was held against, to draw with `report.plot_curve`.

        Returns
        -------
        DataFrame
            The bound's column has the claim's name. ``NAME_estimate``, with its error and interval, is the
            ``estimate`` of `checks`, such as a quantile of the gap or a failure rate. Both are NaN where the
            claim does not apply.
        """
        cells = self.cells
        found: dict[str, Any] = {}
        for claim, rows in self.table().set_index("cell").groupby("claim", sort=False):
            name = str(claim)
            if name not in cells:  # its empty error marks it as an outcome, and not a setting
                found |= {name: rows["bound"], f"{name}_se": math.nan}
            if (measured := f"{name}_estimate") not in cells:
                found |= {measured + end: rows[end[1:] or "estimate"] for end in ("", *SUFFIXES)}
        ends = list(TRAILING)
        return pd.concat([cells.drop(columns=ends), pd.DataFrame(found, cells.index), cells[ends]], axis=1)

    def rate(
        self, y: str | Sequence[str], x: str = "n", *, cells: pd.DataFrame | None = None
    ) -> pd.DataFrame:
        """Fit a power law, ``coefficient * x ** exponent``, to each line of `report.plot_curve`.

        The fit is by weighted least squares on the logarithms. A value within five standard errors of 0 is
        fitted as it stands, so it may be negative. The exponent's error allows for cells that share their
        datasets, and grows if the points scatter by more than their own errors.

        Parameters
        ----------
        y : str or list of str
            Columns of `with_bounds`: quantities, the names of claims for their bounds, or ``NAME_estimate``.
        x : str, default "n"
            A column of numbers, such as ``"learner.lam"``.
        cells : DataFrame, optional
            The rows of `cells` to fit, such as ``run.cells.query("n >= 100")``.

        Returns
        -------
        DataFrame
            A row for each ``curve`` and ``quantity``, with ``exponent``, ``exponent_se``, ``coefficient``,
            the number of ``points`` used, whether the law ``fits``, and a ``note`` that says why not.

        Raises
        ------
        ValueError
            If ``x`` or ``y`` is not a column of numbers, or ``cells`` are not rows of this run.

        Examples
        --------
        >>> import stabgen, tempfile
        >>> config = {"population": "bernoulli", "learner": "mean", "n": [100, 300, 1000], "trials": 30}
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     _ = stabgen.run(config, folder, report=False)
        ...     rates = stabgen.load(folder).rate("gamma")
        >>> rates[["curve", "exponent", "fits"]].round(2).values.tolist()
        [['mean', -1.0, True]]
        """
        from stabgen.report.rates import rate_table

        chosen = self._chosen(cells)
        return rate_table(chosen, x, y, lambda at, name: self._per_dataset(int(chosen.index[at]), name))

    def _chosen(self, cells: pd.DataFrame | None) -> pd.DataFrame:
        from stabgen.report.measurements import chosen_rows

        if (chosen := chosen_rows(self.with_bounds(), cells)).empty:
            raise ValueError("There is no finished cell to show. Resume the run, or check the filter.")
        return chosen

    def _per_dataset(self, index: int, name: str) -> Floats | None:
        """The values whose mean gives a quantity of one cell, if they were stored."""
        trials = self.trials(index)
        gaps = trials["true_risk"] - trials["empirical_risk"]
        trials = trials.assign(gap=gaps, squared_gap=gaps**2)
        column = trials.get(BY_NAME[name].column if name in BY_NAME else name)
        return None if column is None else column.to_numpy(float)

    def to_latex(
        self,
        columns: Sequence[str] | None = None,
        *,
        cells: pd.DataFrame | None = None,
        labels: Mapping[str, str] | None = None,
        intervals: bool = False,
        verdicts: bool = False,
        width: float | None = 345,
    ) -> str:
        r"""Write the measurements as a LaTeX table with a row for each cell, or the verdicts on each claim.

        Each quantity comes with its standard error, to the digits that this supports. Errors and upper bounds
        are rounded up. Notes under the table name the loss, and say whether true risks were estimated, how
        stability was measured, and what each gamma and bound rests on.

        Parameters
        ----------
        columns : list of str, optional
            Columns of `with_bounds`, without the errors and the ends of intervals, so a claim's name gives
            a bound. By default, the settings that tell the cells apart, the gap, the measured stability or
            else the risks, your own quantities, and any gamma. Where the notes could not say which row has
            which loss or change, that column is added.
        cells : DataFrame, optional
            The rows of `cells` to show, in their order, such as ``run.cells.query("n >= 100")``. They
            must keep their index and their values.
        labels : mapping of str to str, optional
            New names for columns, claims, learners, populations or losses, such as ``{"learner.lam": "λ"}``.
            They are text, and only a `report.Tex` is LaTeX.
        intervals : bool, default False
            Whether to give the 99.9% intervals, rounded outwards, in place of the standard errors.
        verdicts : bool, default False
            Whether to give a row for each claim, with the number of cells that gave each verdict. Then
            ``columns`` chooses the claims.
        width : float or None, default 345
            The width of the text in points; the default is that of LaTeX's ``article``. A wider table gets
            headings of several lines and smaller print, and then goes on in a further ``tabular``, as a long
            one does. None gives one plain ``tabular`` of any size.

        Returns
        -------
        str
            The table, which needs ``\usepackage{booktabs}`` alone.

        Raises
        ------
        ValueError
            If a column is unknown, ``cells`` are not rows of this run, or there is no finished cell to show.

        Examples
        --------
        >>> import stabgen, tempfile
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     _ = stabgen.run({"population": "beta", "learner": "mean", "n": 50}, folder, report=False)
        ...     table = stabgen.load(folder).to_latex(columns=["label", "n", "gap"])
        >>> print(*table.splitlines()[:3], sep="\n")
        \begin{tabular}{lrr}
        \toprule
        learner & $n$ & gap \\
        """
        from stabgen.report.latex import cells_table, verdicts_table

        chosen, checks = self._chosen(cells), self.table()
        checks, width = (
            checks[checks["cell"].isin(chosen.index)],
            width if width is None else POSITIVE.number("width", width),
        )
        if flag("verdicts", verdicts):
            return verdicts_table(checks, columns, labels, width)
        return cells_table(chosen, checks, columns, labels, flag("intervals", intervals), width)

    def table(self, outcomes: Sequence[Outcome] | None = None) -> pd.DataFrame:
        """The columns of ``checks.csv``, then ``cell``, which is the index in `cells`."""
        outcomes = self.outcomes if outcomes is None else outcomes
        owners = [index for index, outcome in enumerate(outcomes) for _ in outcome.checks]
        table, swept = checks_table(outcomes), self._swept(owners)
        studies = pd.DataFrame(
            {"study": [self._record(at).study for at in owners]}, dtype=table["claim"].dtype
        )
        whole = pd.concat([studies, table[list(CHECK_COLUMNS)], swept, table[list(CHECK_DETAILS)]], axis=1)
        return whole.assign(cell=pd.Series(owners, dtype="int64"))

    def gaps(self, index: int) -> Floats:
        """Read the gap of each dataset of one cell.

        Parameters
        ----------
        index : int
            The cell's index in ``cells``.

        Returns
        -------
        ndarray
            Each dataset's true risk less its empirical risk.
        """
        record = self._record(index)
        return read_gaps(self.directory.trials(record.key), record.datasets)

    def _record(self, index: int) -> CellRecord:
        if type(index) is not int or not 0 <= index < len(self._places):
            if not self._places:
                raise ArgumentError("index", index, "that of a finished cell", "This run has none.")
            index = whole_numbers(0, len(self._places) - 1).integer("index", index)
        return self.manifest.cells[self._places[index]]

    def _given(self, index: int, name: str) -> Any:
        """A cell's setting. An automatic epsilon follows from n, and is no value of an axis."""
        value, study = getattr(self.outcomes[index].info, name), self._record(index).study
        given = next(each for each in self.config["studies"] if each["name"] == study).get(name)
        return math.nan if name == "epsilon" and value not in (listed(given) or [given]) else value

    def _swept(self, indices: Sequence[int]) -> pd.DataFrame:
        """The swept keys of these cells. A column's type follows from all cells, finished or not."""
        records, places = self.manifest.cells, [self._places[index] for index in indices]
        table = pd.DataFrame(index=pd.RangeIndex(len(places)))
        for name in records[0].swept if records else ():
            values = [record.swept[name] for record in records]
            if any(isinstance(value, str) for value in values):
                values = [None if value is None else str(value) for value in values]
            table[name] = pd.Series(values).iloc[places].reset_index(drop=True)
        return table

    def _display_table(self) -> DisplayTable:
        from stabgen.report.grid import as_text
        from stabgen.report.measurements import swept_keys

        cells, swept = self.cells, swept_keys(self.cells)
        varying = [name for name in ("study", "population", "m", *swept) if cells[name].nunique() > 1]
        shown = [*varying, "label", "loss", "n", *RISKS[:3]]
        notes = [
            f"{len(self.failures):,} cells failed; see .failures." if self.failures else "",
            f"{self.unfinished:,} cells are unfinished." if self.unfinished else "",
            "These are measured means. .cells has their errors and intervals, and .checks the verdicts.",
            OUTDATED if (cells["interval_method"] == STUDENT).any() else "",
        ]
        return DisplayTable(
            title=f"Run {self.name}",
            header=["cell", *shown],
            rows=cells[shown]
            .map(lambda value: as_text(value) if isinstance(value, str) else value)
            .reset_index()
            .astype(object)
            .where(lambda x: x.notna(), None)
            .to_numpy()
            .tolist(),
            notes=[note for note in notes if note],
        )


def _has_inputs(outcome: Outcome, bound: Bound) -> bool:
    return all(name in outcome.summary.quantities for name in bound.measured)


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
