"""A loss: a fitted model's cost on each row, with its largest value and its name."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from stabgen.importing import name_of
from stabgen.validation import ArgumentError, Floats, Range

LOSS_BOUND = Range("a number from 1e-30 up, or infinity", 1e-30, includes_low=True, includes_high=True)
# Its fourth power, which the interval of a squared gap needs, is still finite.
_LARGEST_LOSS = 1e70


class OfModel(partial[Floats]):
    """A function of ``(model, X, y)`` that belongs to the learner, so that its errors are the learner's."""


@dataclass(frozen=True)
class Loss:
    """Keep a loss function of your own together with its bound and its name.

    Pass it as ``loss=``. A bare function there is short for ``Loss(function, loss_bound)``.

    Parameters
    ----------
    function : callable
        ``f(y_true, y_pred)`` or ``f(model, X, y)``, which returns a value from 0 to ``bound`` for each row.
    bound : float
        The largest value of the loss, or infinity.
    name, description : str, optional
        What tables and figures call it, and its meaning in words. The default is the function's name.

    Examples
    --------
    >>> import stabgen
    >>> from sklearn.linear_model import Ridge
    >>> loss = Loss(lambda y_true, y_pred: abs(y_true - y_pred), bound=float("inf"), name="distance")
    >>> stabgen.simulate("diabetes", Ridge(), n=50, trials=30, loss=loss).summary["loss"]
    'distance'
    """

    function: Callable[..., Any]
    bound: float = 1.0
    name: str = ""
    description: str = ""

    def __post_init__(self) -> None:
        if not callable(self.function):
            raise ArgumentError("loss", self.function, "a function f(y_true, y_pred) or f(model, X, y)")
        name = str(self.name or name_of(self.function))
        object.__setattr__(self, "bound", LOSS_BOUND.number("loss_bound", self.bound))
        object.__setattr__(self, "name", name)
        object.__setattr__(self, "description", self.description or f"the function {name}")

    def __call__(self, model: Any, X: Any, y: Any) -> Floats:
        """The fitted model's loss on each row. An error names this loss if a value is not allowed."""
        if isinstance(self.function, OfModel):
            return self._checked(self.function(model, X, y), len(y), self.description)
        arguments = (y, flat(model.predict(X))) if self.takes_predictions else (model, X, y)
        try:
            values = self.function(*arguments)
        except Exception as error:
            raise ValueError(f"The loss {self.name} raised {type(error).__name__}: {error}") from error
        if np.ndim(values) == 0:
            hint = (
                "It gave one number for all rows, and a score such as R² means nothing on one row. "
                "Name a loss such as zero_one or squared, or pass a function that gives a value for each row."
            )
            raise ArgumentError("loss", self.name, "a loss that each row has on its own", hint)
        return self._checked(values, len(y), f"The loss {self.name}")

    @property
    def takes_predictions(self) -> bool:
        """Whether it is ``f(y_true, y_pred)``, as scikit-learn's metrics are, and not ``f(model, X, y)``."""
        if isinstance(self.function, OfModel):
            return False
        try:
            inspect.signature(self.function).bind(None, None)
        except TypeError:
            return False
        except ValueError:  # a compiled function shows no signature
            pass
        return True

    def _checked(self, values: Any, rows: int, owner: str) -> Floats:
        try:
            losses = np.asarray(values, dtype=np.float64)
        except (TypeError, ValueError):
            raise ValueError(f"{owner} must give numbers; got {values!r:.80}.") from None
        if losses.shape != (rows,):
            raise ValueError(
                f"{owner} must give one value for each of {rows:,} rows; got shape {losses.shape}."
            )
        largest = min(self.bound, _LARGEST_LOSS)
        if not (losses.min() >= 0 and losses.max() <= largest):
            row = np.flatnonzero(~((losses >= 0) & (losses <= largest)))[0]
            allowed = f"values in [0, {largest:g}]" if self.bound == largest else "finite values >= 0"
            hint = " If it can be larger, set loss_bound." if self.bound < losses[row] else ""
            raise ValueError(f"{owner} must give {allowed}; got {losses[row]} in row {row}.{hint}")
        return losses


def flat(answers: Any) -> Any:
    """Predictions that come as a column, made flat, since they would be broadcast against the targets."""
    return np.ravel(answers) if np.shape(answers)[1:] == (1,) else answers
