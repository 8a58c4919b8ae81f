"""Estimators for a learner that has none of its own, such as a user's subclass of `Learner`."""

from dataclasses import MISSING, fields
from typing import Any, Self

from stabgen.core.learner import Learner
from stabgen.estimators.scored import ScoredClassifier, ScoredEstimator, ScoredRegressor
from stabgen.fingerprint import is_known_class
from stabgen.learners.plain import PlainLearner
from stabgen.learners.scored import Scored
from stabgen.learners.trainable import Trainable
from stabgen.validation import ArgumentError, one_of


class LearnerEstimator(ScoredEstimator):
    """Fits the class ``learner``, whose fields are this estimator's parameters. None leaves a default."""

    def __init__(self, learner: type[Learner], **settings: Any) -> None:
        self.learner = learner
        self._settings: dict[str, Any] = {}
        self.set_params(**settings)

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        return {"learner": self.learner, **dict.fromkeys(_setting_names(self.learner)), **self._settings}

    def set_params(self, **params: Any) -> Self:
        for name, value in params.items():
            allowed = _setting_names(self.learner)
            self._settings[one_of(f"a setting of {self.learner.__name__}", name, allowed)] = value
        return self

    def _given(self) -> dict[str, Any]:
        return {name: value for name, value in self._settings.items() if value is not None}

    def _learner(self, n: int) -> Trainable:
        try:
            if issubclass(self.learner, Scored):
                scored = self.learner.configured(n, **self._given())
                return scored if scored.proved_stability(n) else PlainLearner(learner=scored)
            return PlainLearner(learner=self.learner(**self._given()))
        except TypeError as error:
            raise ValueError(f"The learner {self.learner.__name__} cannot be made: {error}") from error

    def _own_assumptions(self) -> list[str]:
        return [*super()._own_assumptions(), *authors_proof(self)]

    def __repr__(self) -> str:
        settings = ", ".join(f"{name}={value!r}" for name, value in self._given().items())
        return f"{self.learner.__name__}({settings})"


class LearnerClassifier(LearnerEstimator, ScoredClassifier):
    """A learner of two classes, which it gets as -1 and +1."""

    _has_proof = True


class LearnerRegressor(LearnerEstimator, ScoredRegressor):
    """A learner of a number."""

    _has_proof = True


def estimator_of(learner: Learner | type[Learner], **settings: Any) -> LearnerEstimator:
    """The estimator of a learner or its class. ``settings`` override the learner's own."""
    cls = learner if isinstance(learner, type) else type(learner)
    if learner.claimed_gamma is not None:
        hint = "A guarantee needs a constant from proved_stability."
        raise ArgumentError("claimed_gamma", learner.claimed_gamma, "left out here", hint)
    if not isinstance(learner, type):
        defaults = {each.name: each.default for each in fields(cls)}
        own = {name: getattr(learner, name) for name in _setting_names(cls)}
        settings = {name: value for name, value in own.items() if _differs(value, defaults[name])} | settings
    classifier = LearnerClassifier(cls, **settings)
    return classifier if classifier._learner(100).classifies else LearnerRegressor(cls, **settings)


def authors_proof(estimator: Any) -> list[str]:
    """The caveat for an estimator of a user's learner, or nothing for any other."""
    if not isinstance(estimator, LearnerEstimator) or is_known_class(estimator.learner):
        return []
    name = estimator.learner.__name__
    return [f"The stability constant of {name} rests on its author's proof, which stabgen has not checked."]


def _setting_names(learner: type[Learner]) -> list[str]:
    return [
        each.name for each in fields(learner) if each.init and each.name not in ("claimed_gamma", "label")
    ]


def _differs(value: Any, default: Any) -> bool:
    return default is MISSING or not isinstance(value, str | int | float | None) or value != default
