"""Each candidate's training loss, and the most that replacing one row can move it."""

import io
import logging
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from dataclasses import dataclass
from typing import Any

from stabgen.assessment.selection.guarding import Guarded
from stabgen.estimators.from_learner import LearnerEstimator
from stabgen.estimators.private import PrivateEstimator
from stabgen.estimators.records import Records, silenced
from stabgen.guarantees import Stability
from stabgen.learners.seeding import seeded
from stabgen.learners.trainable import Trainable, has_proof
from stabgen.validation import ArgumentError


@contextmanager
def _muted() -> Iterator[None]:
    """Discard what a user's estimator prints or logs, such as its progress on the protected rows."""
    level = logging.root.manager.disable
    logging.disable()
    try:
        with redirect_stdout(io.StringIO()) as sink, redirect_stderr(sink):
            yield
    finally:
        logging.disable(level)


@dataclass(frozen=True)
class Candidate:
    """A learner on n rows. ``tolerance``, set before any row is seen, bounds its solver's error in a loss."""

    learner: Trainable
    stability: Stability
    tolerance: float
    n: int

    @classmethod
    def of(cls, estimator: Any, n: int, features: int, labels: Any = None) -> "Candidate":
        if isinstance(estimator, PrivateEstimator):
            hint = "Choose among the stable ones, and pass the choice to a private one as estimator=."
            raise ArgumentError("candidates", estimator, "stable estimators, not private ones", hint)
        if not has_proof(estimator):
            allowed = "estimators from stabgen.estimators, since the privacy rests on their proved stability"
            raise ArgumentError("candidates", estimator, allowed, "Subbagging makes any estimator stable.")
        # A learner's own estimator leaves every setting None that the learner itself has.
        if getattr(estimator, "target_bound", 1) is None and not isinstance(estimator, LearnerEstimator):
            hint = "Targets are clipped to it without notice, and it cannot be read off protected rows."
            raise ArgumentError("each candidate's target_bound", None, "the largest size of a target", hint)
        learner = seeded(estimator, 0, keep_given=True).learner_at(n)
        stability = learner.stability(n)
        learner.check_trainable(n, features, labels)
        return cls(learner.with_wrapped_base(Guarded), stability, learner.solver_tolerance(n), n)

    @property
    def sensitivity(self) -> float:
        """The other rows' losses move by beta, the replaced row's by 1, and both fits may be inexact."""
        return self.stability.beta + 1 / self.n + 2 * self.tolerance

    def training_loss(self, records: Records, sensitivity: float) -> tuple[float, float]:
        """A loss that one row moves by at most the mechanism's ``sensitivity``, and a bound on its error."""
        try:
            with silenced(), _muted():
                X, y = records.seen_by(self.learner)
                model = self.learner.fit(X, y)
                loss, error = float(self.learner.losses(model, X, y).mean()), model.solver_error
        except Exception:  # a matrix that is singular to rounding, or a message that may quote a row
            loss, error = 1.0, 1.0
        # Any value in [0, 1] has sensitivity 1. Below that, a less stable rival leaves room for more error.
        if sensitivity >= 1 or error <= self.tolerance + (sensitivity - self.sensitivity) / 2:
            return loss, max(error, self.tolerance)
        raise ValueError(
            f"The solver of {self.learner.name} missed the accuracy that the privacy rests on, so nothing "
            "was chosen. This depends on the rows: keep it private, and regularise more strongly. Any "
            "budget stays charged."
        )
