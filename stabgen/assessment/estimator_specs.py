"""From a learner's name, or a user's learner, to its estimator on a table."""

import pkgutil
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from numpy.typing import NDArray

from stabgen import estimators
from stabgen.core.learner import Learner, is_learner_or_class
from stabgen.data.targets import NumericTarget, Target
from stabgen.errors import option
from stabgen.estimators import from_learner
from stabgen.estimators.base import StableEstimator
from stabgen.estimators.relabelling import Relabelled, Rescaled
from stabgen.guarantees import Stability, StabilityKind
from stabgen.importing import is_dotted, locate
from stabgen.learners.loading import fresh_copy
from stabgen.learners.losses import named_loss
from stabgen.learners.registry import DEFAULT_LEARNERS, LEARNERS, table_learners
from stabgen.learners.trainable import Settings, Trainable
from stabgen.validation import ArgumentError, Floats, suggestion

# Preprocessing makes rows and targets fit the default bounds.
NOT_FOR_TABLES = ("feature_bound", "target_bound", "learner")
_STRENGTHS = ("lam", "C", "alpha", "gamma", "step_size")


@dataclass(frozen=True)
class EstimatorSpec:
    """An unfitted estimator, the class of its learner, and the settings that we fix or the user gave."""

    name: str
    template: StableEstimator
    learner: type[Trainable]
    fixed: Mapping[str, Any] = field(default_factory=dict)
    given: Mapping[str, Any] = field(default_factory=dict)
    base_target: Target | None = None
    """Set for a user's base estimator, which is then shown this target's own labels or units."""
    centre: float = 0.0
    """What a regressor's scores are added to, in the target's scale from -1 to 1."""

    @property
    def setting_names(self) -> list[str]:
        return [name for name in self.template.get_params(deep=False) if name not in NOT_FOR_TABLES]

    def build(self, settings: Settings) -> StableEstimator:
        """An unfitted estimator."""
        settings = {**self.fixed, **settings}
        if isinstance(target := self.base_target, NumericTarget):
            settings["estimator"] = Rescaled(settings["estimator"], target.low, target.high)
        elif target is not None:
            settings["estimator"] = Relabelled(settings["estimator"], target.labels)
        if self.centre:
            settings["target_bound"] = self.target_bound
            if isinstance(settings.get("gamma"), int | float):
                settings["gamma"] /= self.target_bound
        estimator: StableEstimator = fresh_copy(self.template).set_params(**settings)
        return estimator

    @property
    def tunes_strength(self) -> bool:
        return self.learner.strength_name is not None and not any(name in self.given for name in _STRENGTHS)

    def is_tuned(self, *, classifies: bool) -> bool:
        """Whether any setting is left to choose. A strength that the user gave turns all tuning off."""
        if self.learner.strength_name is not None:
            return self.tunes_strength
        return self.learner.tuning_grid(self.given, classifies=classifies) != [dict(self.given)]

    @property
    def target_bound(self) -> float:
        """The largest size of a target, once the centre is taken from it."""
        return 1 + abs(self.centre)

    def centred(self, y: NDArray[Any]) -> NDArray[Any]:
        """The targets as the estimator learns them."""
        return y - self.centre if self.centre else y

    def score_losses(self, learner: Trainable, scores: Floats, y: NDArray[Any]) -> Floats:
        """The certified loss of the learner's scores, against targets that are not centred."""
        if not self.centre:
            return learner.loss_function(scores, y)
        return named_loss(learner.loss_function.name, classifies=False)(scores + self.centre, y)

    def stability(self, learner: Trainable, n: int) -> Stability:
        """The constants of the certified loss.

        The learner's own are a Lipschitz constant times the most that a score moves. The loss on the range
        from -1 to 1 has a Lipschitz constant that is ``target_bound`` times as large.
        """
        own, factor = learner.stability(n), self.target_bound
        if not self.centre:
            return own
        loss = named_loss(learner.loss_function.name, classifies=False).description
        if own.notion is StabilityKind.REPLACE_ONE:
            return Stability.replace_one(factor * own.beta, loss=loss, source=own.source)
        return Stability.remove_one(factor * own.gamma, beta=factor * own.beta, loss=loss, source=own.source)


def located_learner(learner: Any) -> str | Learner | type[Learner] | None:
    """A built-in's name, or the user's learner that ``learner`` is or names."""
    names = table_learners()
    if learner is None or (isinstance(learner, str) and learner in names):
        return learner
    allowed = f"one of {', '.join(names)}, or a subclass of stabgen.Learner or its dotted name"
    found = locate("learner", learner, allowed) if is_dotted(learner) else learner
    if is_learner_or_class(found):
        return found
    hint = "A scikit-learn estimator is no Learner." if hasattr(found, "fit") else suggestion(learner, names)
    raise ArgumentError("learner", learner, allowed, hint)


def spec_for(
    learner: Any, target: Target, *, rows: int, seed: int, required: Settings | None = None
) -> EstimatorSpec:
    """The spec of ``learner``, or the default for ``target``, on a table of ``rows`` rows.

    ``required`` has values for any settings without which a user's class cannot be made.
    """
    found = located_learner(learner) or DEFAULT_LEARNERS[target.kind]
    if not isinstance(found, str):
        return _users_spec(found, target, rows, required or {})
    if (estimator := LEARNERS[found].estimator_for(target.kind)) is None:
        allowed = f"one of {', '.join(table_learners(target.kind))} for the {target.kind} target {target}"
        raise ArgumentError("learner", found, allowed, _advice(target.kind))
    cls = pkgutil.resolve_name(LEARNERS[found].dotted_name)
    template = (
        getattr(estimators, estimator)()
        if hasattr(estimators, estimator)
        else getattr(from_learner, estimator)(cls)
    )
    return _with_table_settings(found, template, cls, {"random_state": seed, **cls.table_settings(rows)})


def _users_spec(
    learner: Learner | type[Learner], target: Target, rows: int, required: Settings
) -> EstimatorSpec:
    is_class = isinstance(learner, type)
    needed = {name: value for name, value in required.items() if is_class and not hasattr(learner, name)}
    template = from_learner.estimator_of(learner, **needed)
    made, name = template.learner_at(rows), template.learner.__name__
    if (kind := "binary" if made.classifies else "numeric") != target.kind:
        allowed = f"one for the {target.kind} target {target}, and not for a {kind} one"
        raise ArgumentError("learner", name, allowed, _advice(target.kind))
    if made.target_bound != 1:
        raise ArgumentError("target_bound", made.target_bound, "1, to which a table's target is scaled")
    own = {
        key: value for key, value in template.get_params().items() if value is not None and key != "learner"
    }
    defaults = {key: value for key, value in made.table_settings(rows).items() if key not in own}
    return replace(_with_table_settings(name, template, type(made), defaults), given=own)


def _with_table_settings(
    name: str, template: StableEstimator, learner: type[Trainable], settings: Settings
) -> EstimatorSpec:
    known = template.get_params(deep=False)
    return EstimatorSpec(name, template, learner, {key: settings[key] for key in settings if key in known})


def _advice(kind: str) -> str:
    return {
        "binary": f"To treat two values as numbers, pass {option('task', 'regression')}.",
        "numeric": f"To classify, pass {option('positive')} or {option('task', 'classification')}.",
        "multi-class": f"Or set one class against the rest with {option('positive')}.",
    }[kind]
