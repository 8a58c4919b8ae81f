"""A learner as the user asked for it, and how a population settles it. Sweeps and audits share this."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

from stabgen.core.fits import loss_of
from stabgen.core.info import Change
from stabgen.core.learner import Learner
from stabgen.core.loss import Loss
from stabgen.learners import requirements
from stabgen.learners.adapter import EstimatorAdapter
from stabgen.learners.as_estimator import AsEstimator, of_own_model
from stabgen.learners.base import BuiltIn
from stabgen.learners.row_losses import checked_loss
from stabgen.validation import ArgumentError


@dataclass(frozen=True)
class Request:
    """``scoring`` holds a ``loss`` or ``loss_bound`` that the learner cannot take itself.

    ``change`` overrides the choice between removing and replacing a row.
    """

    learner: Learner
    scoring: Mapping[str, Any] = field(default_factory=dict)
    change: Change | None = None

    @property
    def label(self) -> str:
        return self.learner.label or self.learner.name

    def resolved(self, population: Any, n: int) -> Learner:
        """The learner with its defaults settled. Under another loss it has no gamma, and no batches."""
        return (self._rescored(population, n) if self.scoring else self.learner).resolve(population, n)

    def _rescored(self, population: Any, n: int) -> EstimatorAdapter:
        """Without a constant to protect, the rows and targets need not lie within the learner's bounds."""
        given, table = self.learner, requirements.finite(self.label, population)
        learner = (
            given.with_defaults(table, n) if isinstance(given, BuiltIn) else given.resolve(population, n)
        )
        loss, bound = checked_loss(self.scoring.get("loss")), self.scoring.get("loss_bound")
        if type(learner).fit is Learner.fit:
            allowed = f"left out, or one of its own, for the learner {given.name}, which fits no model"
            raise ArgumentError("loss", loss or bound, allowed)
        classes = None
        if learner.classifies:
            (requirements.signs if getattr(learner, "takes_signs", False) else requirements.labels)(
                self.label, table
            )
            classes = requirements.classes(table)
        if callable(loss) and not isinstance(learner, BuiltIn):
            own = loss if isinstance(loss, Loss) else Loss(loss, bound or 1.0)
            loss = (
                own if own.takes_predictions else replace(own, function=partial(of_own_model, own.function))
            )
        return EstimatorAdapter(
            class_=AsEstimator(learner, classes),
            loss=loss or getattr(learner, "loss", None) or loss_of(learner).name,
            loss_bound=bound,
            margin=getattr(learner, "margin", 1.0),
            claimed_gamma=given.claimed_gamma,
            label=self.label,
        )
