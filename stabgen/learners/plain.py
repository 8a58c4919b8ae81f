"""A user's `Learner` that has only ``fit``, ``losses`` and perhaps ``predict``, made fit for a table."""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from stabgen.core.fits import loss_of
from stabgen.core.learner import Learner, known_stability
from stabgen.guarantees import Stability
from stabgen.learners.losses import ScoreLoss, named_loss
from stabgen.learners.trainable import ParameterGrid, Trainable
from stabgen.validation import ArgumentError, Floats


@dataclass(frozen=True)
class PlainModel:
    """The user's ``model``, whose predictions serve as scores."""

    learner: Learner
    model: Any

    @property
    def solver_error(self) -> float:
        return float(getattr(self.model, "solver_error", 0.0))

    def scores(self, X: Floats) -> Floats:
        answers = self.learner.predict(self.model, X.copy())
        if answers is None or np.size(answers) != len(X):
            raise ValueError(f"The learner {self.learner.name} must predict(model, X) a value for each row.")
        return np.ravel(answers).astype(np.float64)


@dataclass(frozen=True, kw_only=True)
class PlainLearner(Trainable):
    """Its constant is about its own loss, so only a holdout covers its predictions."""

    methods: ClassVar[tuple[str, ...]] = ("holdout",)

    learner: Learner

    def __post_init__(self) -> None:
        super().__post_init__()
        if (bound := loss_of(self.learner).bound) > 1:
            raise ArgumentError("loss_bound", bound, "at most 1 for a learner on a table")

    @property
    def classifies(self) -> bool:  # type: ignore[override]
        return self.learner.classifies

    @property
    def loss_function(self) -> ScoreLoss:
        return named_loss(
            "zero_one" if self.classifies else self.loss or "squared", classifies=self.classifies
        )

    def fit(self, X: Any, y: Any) -> PlainModel:
        return PlainModel(self.learner, self.learner.fit(X.copy(), y.copy()))

    def losses(self, model: PlainModel, X: Any, y: Any) -> Floats:
        return loss_of(self.learner)(model.model, X.copy(), y.copy())

    @property
    def loss_description(self) -> str:
        return loss_of(self.learner).description

    def stability(self, n: int) -> Stability:
        """Without a constant of its own, that which every loss in [0, 1] has."""
        return known_stability(self.learner, n) or Stability.remove_one(1, loss=self.loss_description)

    def check_trainable(self, n: int, features: int, labels: Any = None) -> None:
        if known_stability(self.learner, n) is None:
            raise ValueError(
                f"The learner {self.learner.name} has no gamma for its loss ({self.loss_description})."
            )

    @classmethod
    def selection_grid(cls, n: int, *, classifies: bool) -> ParameterGrid:
        return {}
