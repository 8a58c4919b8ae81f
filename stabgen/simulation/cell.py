"""A finished cell."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

from stabgen import bounds
from stabgen.core.experiment import Experiment
from stabgen.core.risks import Risks
from stabgen.display import DisplaysAsTable, DisplayTable
from stabgen.guarantees import Stability
from stabgen.simulation.fitting import SELECTION_STREAM
from stabgen.simulation.further import Data, further
from stabgen.simulation.measurements import Measurements
from stabgen.simulation.outcome import Outcome, checks_table
from stabgen.simulation.summary import WITHOUT_INTERVAL
from stabgen.simulation.tail.measure import tail_frame, with_tail
from stabgen.validation import Floats, Integers

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True, eq=False, repr=False)
class Cell(DisplaysAsTable):
    """The trials of one learner on one population at one n, as `simulate` returns them.

    Attributes
    ----------
    empirical_risk, true_risk : ndarray of shape (trials, m)
        Each dataset's mean training loss, and the expected loss of its model. The second is exact, except
        on a `SampledPopulation`.
    gaps : ndarray of shape (trials, m)
        The true risks less the empirical ones.
    quantities : dict
        Any further arrays of that shape, such as those of ``measure="stability"``.
    selected : ndarray of shape (trials,), or None
        The private pick of each trial, with m for the null option. A cell without a gamma has none.
    solver_error : float
        The most that an inexact solver moved any risk.
    summary : Series
        The cell's row of `Run.cells`: its settings, and each quantity with its standard error and its
        99.9% interval.
    checks : DataFrame
        A row for each claim: its estimate, 99.9% interval, bound and verdict.
    tail : DataFrame
        With ``measure="tail"``, a row for each ``level``: the ``probability`` of a gap above it, and its
        standard error ``probability_se``. Otherwise it has no rows.
    stability : Stability or None
        The learner's constants, and whether they are proved or claimed.
    gamma, m, epsilon : float, int, float
        The stability at which claims are checked, the datasets in a trial, and the privacy of the pick.
        Without a proved or claimed stability, gamma and epsilon are NaN.

    Examples
    --------
    >>> import stabgen
    >>> cell = stabgen.simulate("bernoulli", "mean", n=100, trials=50)
    >>> cell.gaps.shape, cell.summary["gamma_source"]
    ((50, 14), 'proved')
    """

    plan: Experiment
    empirical_risk: Floats
    true_risk: Floats
    selected: Integers | None
    solver_error: float
    quantities: dict[str, Floats] = field(default_factory=dict)
    further: dict[str, Data] = field(default_factory=dict)

    @classmethod
    def from_risks(cls, plan: Experiment, risks: Risks) -> "Cell":
        """Make the picks, given the risks of all the plan's datasets."""
        info, selected = plan.info, None
        shaped = Measurements.of(info, risks, None)
        empirical, true = shaped.empirical_risk, shaped.true_risk
        if info.has_pick:
            unit = info.loss_bound
            sensitivity = unit * float(bounds.score_sensitivity(n=info.n, gamma=info.gamma / unit))
            rng = plan.rng(SELECTION_STREAM)
            selected = plan.selector.pick(empirical, true, info.epsilon, sensitivity, rng)
        return cls(plan, empirical, true, selected, risks.solver_error, dict(shaped.quantities))

    @property
    def stability(self) -> Stability | None:
        return self.plan.stability

    @property
    def gamma(self) -> float:
        return self.plan.info.gamma

    @property
    def m(self) -> int:
        return self.plan.m

    @property
    def epsilon(self) -> float:
        return self.plan.epsilon

    @property
    def gaps(self) -> Floats:
        return self.true_risk - self.empirical_risk

    @cached_property
    def outcome(self) -> Outcome:
        """`summary` and `checks` as plain values."""
        arrays = (self.empirical_risk, self.true_risk, self.selected)
        measured = Measurements(self.plan.info, *arrays, self.solver_error, self.quantities)
        outcome = Outcome.of(with_tail(measured, self.further), self.plan.claims)
        for name, data in self.further.items():
            outcome = further(name).reported(outcome, data, self.plan.claims)
        return replace(outcome, further=self.further)

    @cached_property
    def summary(self) -> "pd.Series[Any]":
        import pandas as pd

        return pd.Series({"study": "", **self.outcome.summary.row(self.plan.info)})

    @cached_property
    def checks(self) -> "pd.DataFrame":
        return checks_table([self.outcome])

    @cached_property
    def tail(self) -> "pd.DataFrame":
        return tail_frame(self.further)

    def _display_table(self) -> DisplayTable:
        info, summary = self.plan.info, self.outcome.summary
        means = {row["claim"] for row in self.outcome.checks if "mean_bound" in row}
        rows = [
            [
                name + " (mean bound)" * (name in means),
                found.estimate,
                "" if name in WITHOUT_INTERVAL else f"{found.se:.2g}",
            ]
            for name, found in summary.quantities.items()
        ]
        verdicts = [row["verdict"] for row in self.outcome.checks]
        counts = ", ".join(f"{verdicts.count(name)} {name}" for name in sorted(set(verdicts)))
        notes = [
            f"Loss: {info.loss_description}.",
            f"Uniform stability: {self.stability or 'none is proved or claimed'}.",
            info.test_size and f"True risks were estimated, each on {info.test_size:,} new rows.",
            info.change and f"Stability was measured by refits that {info.change} a row.",
            "The 99.9% intervals are in .summary.",
            counts and f"Verdicts in .checks: {counts}.",
            *(f"{row['claim']} is violated." for row in self.outcome.checks if row["verdict"] == "violated"),
            *(
                f"{row['claim']} held for this learner, and is false in general. "
                f"It fails for {row['counterexample']}."
                for row in self.outcome.checks
                if "counterexample" in row and row["verdict"] == "holds"
            ),
            summary.note,
        ]
        return DisplayTable(
            title=f"{info.label} on {info.population}: {self.plan.datasets:,} datasets of n = {info.n:,}",
            header=["measured", "estimate", "standard error"],
            rows=rows,
            notes=[str(note) for note in notes if note],
        )
