"""A finished cell."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

from stabgen import bounds
from stabgen.arguments import Floats, Integers
from stabgen.guarantees import Stability
from stabgen.learners.base import Risks
from stabgen.simulation.claims import Measurements, judge
from stabgen.simulation.fitting import SELECTION_STREAM
from stabgen.simulation.plan import Plan
from stabgen.simulation.selectors import pick

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True, eq=False, repr=False)
class Cell:
    """The measured trials of one setting, and the verdict on each claim.

    Attributes
    ----------
    empirical_risk, true_risk : ndarray of shape (trials, m)
        Each dataset's mean training loss, and the exact expected loss of its model.
    selected : ndarray of shape (trials,)
        The private pick of each trial, with m for the null option.
    solver_error : float
        The most that an inexact solver moved any risk.
    """

    plan: Plan
    empirical_risk: Floats
    true_risk: Floats
    selected: Integers
    solver_error: float

    @classmethod
    def from_risks(cls, plan: Plan, risks: Risks) -> "Cell":
        """Make the picks, given the risks of all the plan's datasets."""
        empirical, true = (values.reshape(plan.trials, plan.m) for values in risks[:2])
        sensitivity = float(bounds.score_sensitivity(n=plan.n, gamma=plan.stability.gamma))
        rng = plan.rng(SELECTION_STREAM)
        selected = pick(
            plan.selector, empirical, true, epsilon=plan.epsilon, sensitivity=sensitivity, rng=rng
        )
        return cls(plan, empirical, true, selected, risks.solver_error)

    @property
    def stability(self) -> Stability:
        """The learner's constants, and whether they are proved or claimed."""
        return self.plan.stability

    @property
    def gamma(self) -> float:
        """The remove-one stability at which the paper's claims are checked."""
        return self.stability.gamma

    @property
    def m(self) -> int:
        """The datasets in each trial."""
        return self.plan.m

    @property
    def epsilon(self) -> float:
        """The privacy of the pick."""
        return self.plan.epsilon

    def check_rows(self) -> list[dict[str, Any]]:
        """``checks`` as plain values."""
        measured = Measurements(self.plan, self.empirical_risk, self.true_risk, self.selected)
        return judge(measured, self.solver_error)

    @cached_property
    def checks(self) -> "pd.DataFrame":
        """A row for each claim: its estimate, 99.9% interval, bound and verdict."""
        import pandas as pd

        return pd.DataFrame(self.check_rows())

    def __repr__(self) -> str:
        plan = self.plan
        return (
            f"Cell({plan.learner_name} on {plan.population.name}, n={plan.n}, trials={plan.trials}, "
            f"m={plan.m}, epsilon={plan.epsilon:.4g}, {self.stability})"
        )
