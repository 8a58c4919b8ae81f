"""What stabgen's own learners share, and which of them a user may subclass."""

import math
from contextvars import ContextVar
from dataclasses import dataclass, fields
from typing import Any

import numpy as np

from stabgen.core.fits import predicted_by
from stabgen.core.learner import Learner
from stabgen.core.loss import Loss, OfModel
from stabgen.core.population import Finite
from stabgen.fingerprint import is_known_class
from stabgen.learners.as_estimator import AsEstimator
from stabgen.learners.losses import name_with_scale
from stabgen.validation import ArgumentError, Range

TARGET_GAMMA = Range("a number above 0 and at most 1", 0, 1, includes_high=True)
# Wide enough for any use, and narrow enough that squares and products of settings stay finite.
SCALE = Range("a number from 1e-30 to 1e30", 1e-30, 1e30, includes_low=True, includes_high=True)
# A saved model may hold a subclass that could not be defined today. It only predicts.
IS_LOADING = ContextVar("is_loading", default=False)


def default_gamma(n: int) -> float:
    """A stability that costs about as much as the sampling error does."""
    return 0.5 / float(np.sqrt(n))


@dataclass(frozen=True, kw_only=True)
class BuiltIn(Learner):
    """A `Described` learner. Its proof and its batched code are about its own rule, and no other.

    So a user's subclass may override only what the class lists in its own ``_hooks``.
    """

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        if is_known_class(cls) or IS_LOADING.get():
            return
        base = next(each for each in cls.__mro__ if is_known_class(each))
        hooks = vars(base).get("_hooks")
        members = {name for each in cls.__mro__[: cls.__mro__.index(base)] for name in vars(each)}
        overridden = {name for name in members if hasattr(base, name) and not name.startswith(("__", "_abc"))}
        refused = sorted(overridden - {*(hooks or ()), *(each.name for each in fields(base))})
        if hooks is None or refused:
            what = f"override {', '.join(refused)} of" if hooks else "subclass"
            raise TypeError(
                f"{cls.__name__} cannot {what} the built-in {base.__name__}, whose proof and batched code "
                "are about its own rule. Subclass stabgen.Learner, hold stabgen.make_learner(...) in a "
                "field, and call it."
            )

    @property
    def loss_description(self) -> str:
        """The loss M(S, z), in words."""
        raise NotImplementedError

    @property
    def prediction_range(self) -> float:
        """The most that one of its `predictions` can change."""
        return math.inf

    def own_loss(self) -> Loss:
        scales = (getattr(self, name, None) for name in ("margin", "target_bound"))
        name = name_with_scale(getattr(self, "loss", None) or f"{self.name} loss", *scales)
        return Loss(OfModel(self.losses), 1.0, name, self.loss_description)

    def predictions(self, model: Any, X: Any) -> Any:
        return predicted_by(self, model, X)

    def for_user(self, model: Any) -> Any:
        takes_signs = self.classifies and getattr(self, "takes_signs", False)
        shown = AsEstimator(self, np.array([-1.0, 1.0]) if takes_signs else getattr(model, "classes_", None))
        shown.model_ = model
        return shown

    def rows_of(self, population: Finite) -> tuple[Any, Any]:
        return population.X, population.y

    def with_defaults(self, population: Finite, n: int) -> Learner:
        """As `resolve`, but without the checks that only the proved constants need."""
        return self.resolve(population, n)  # type: ignore[arg-type]

    def _check(self, allowed: Range, *names: str) -> None:
        """Validate numeric fields, and store them as plain numbers so that 1 and 1.0 are one setting."""
        optional = {each.name for each in fields(self) if each.default is None}
        for name in names:
            value = getattr(self, name)
            if value is not None or name not in optional:
                convert = allowed.integer if allowed.whole else allowed.number
                object.__setattr__(self, name, convert(name, value))

    def _at_most_one_of(self, *names: str) -> list[str]:
        """Those of ``names`` that are set."""
        given = [name for name in names if getattr(self, name) is not None]
        if len(given) > 1:
            allowed = f"left out when {given[0]} is set"
            raise ArgumentError(
                given[1], getattr(self, given[1]), allowed, f"Give one of {', '.join(names)}."
            )
        return given
