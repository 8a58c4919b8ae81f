"""A run's finished cells, as its user meets them."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any

import pandas as pd

from stabgen.display import DisplaysAsTable, DisplayTable
from stabgen.simulation.outcome import Outcome
from stabgen.simulation.summary import OUTDATED, RISKS
from stabgen.simulation.tail.measure import tail_frame
from stabgen.stability.measures import BY_NAME
from stabgen.sweep import tables
from stabgen.sweep.directory import RunDirectory
from stabgen.sweep.manifest import CellRecord, Manifest
from stabgen.sweep.rejudging import rejudged
from stabgen.sweep.trial_files import read_gaps, read_table
from stabgen.validation import POSITIVE, ArgumentError, Floats, flag, whole_numbers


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
        self._by_place = dict(sorted(outcomes.items()))
        self._records = [manifest.cells[place] for place in self._by_place]
        self.outcomes = list(self._by_place.values())

    @cached_property
    def cells(self) -> pd.DataFrame:
        return tables.cells_of(self.manifest, self._by_place)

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
        judged = rejudged(bounds, self.outcomes, [self.directory.trials(each.key) for each in self._records])
        by_place = dict(zip(self._by_place, judged, strict=True))
        return tables.checks_of(self.manifest, by_place).drop(columns="cell")

    def with_bounds(self) -> pd.DataFrame:
        """`cells`, with each claim's bound and what it was held against, to draw with `report.plot_curve`.

        Returns
        -------
        DataFrame
            The bound's column has the claim's name. ``NAME_estimate``, with its error and interval, is the
            ``estimate`` of `checks`, such as a quantile of the gap or a failure rate. Both are NaN where the
            claim does not apply.
        """
        return tables.with_bounds(self.cells, self.table())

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
        checks = checks[checks["cell"].isin(chosen.index)]
        width = width if width is None else POSITIVE.number("width", width)
        if flag("verdicts", verdicts):
            return verdicts_table(checks, columns, labels, width)
        return cells_table(chosen, checks, columns, labels, flag("intervals", intervals), width)

    def table(self) -> pd.DataFrame:
        """The columns of ``checks.csv``, then ``cell``, which is the index in `cells`."""
        return tables.checks_of(self.manifest, self._by_place)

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
        if not self._records:
            raise ArgumentError("index", index, "that of a finished cell", "This run has none.")
        return self._records[whole_numbers(0, len(self._records) - 1).integer("index", index)]

    def _display_table(self) -> DisplayTable:
        from stabgen.report.grid import as_text, is_outdated
        from stabgen.report.measurements import swept_keys

        cells, swept = self.cells, swept_keys(self.cells)
        varying = [name for name in ("study", "population", "m", *swept) if cells[name].nunique() > 1]
        shown = [*varying, "label", "loss", "n", *RISKS[:3]]
        notes = [
            f"{len(self.failures):,} cells failed; see .failures." if self.failures else "",
            f"{self.unfinished:,} cells are unfinished." if self.unfinished else "",
            "These are measured means. .cells has their errors and intervals, and .checks the verdicts.",
            OUTDATED if is_outdated(cells) else "",
        ]
        values = cells[shown].map(lambda value: as_text(value) if isinstance(value, str) else value)
        rows = [[None if pd.isna(each) else each for each in row] for row in values.itertuples()]
        title, header = f"Run {self.name}", ["cell", *shown]
        return DisplayTable(title=title, header=header, rows=rows, notes=[note for note in notes if note])
