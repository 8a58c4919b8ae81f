"""The one record of a bound: a calculator of the catalogue, a built-in claim, or a user's own."""

import math
import reprlib
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np

from stabgen.core.citation import Citation
from stabgen.validation import EPSILON, ArgumentError, Floats, Range

Status = Literal["proved", "quoted", "textbook", "false", "claimed"]
# What is known of a cell before any trial. Any other input of a bound is measured.
SETTINGS = ("n", "gamma", "beta", "delta", "loss_bound", "m", "epsilon")
# A bound takes these as means over a cell, and every other measured input for each dataset.
_MEANS = ("hypothesis_stability", "pointwise_stability", "l2_stability", "error_stability")
_ANY_NUMBER = Range("a number", -math.inf, math.inf, True, True)


@dataclass(frozen=True, kw_only=True)
class Bound:
    """The statement that ``statistic`` is at most ``function`` of ``inputs``, and what it rests on."""

    name: str
    statistic: str | Callable[..., Any] | None = None
    """A name or a user's function of the trials. None for a calculator that no simulation can judge."""
    range: tuple[float, float] | None = None
    """What a user says of the values that the statistic averages."""
    function: Callable[..., Any]
    inputs: tuple[str, ...]
    fixed: tuple[tuple[str, float], ...] = ()
    """The settings of one cell's learner and population that ``function`` also takes, with their values."""
    needs_removal: bool = False
    """Whether it is about removing a row, so that replace-one constants cannot stand in."""
    needs_bounded_loss: bool = False

    status: Status | None = "proved"
    """A user's is "claimed". None for a definition or a search, which asserts nothing."""
    citations: tuple[Citation, ...] = ()
    source: str = ""
    """The origin in a few words."""
    published: bool = False
    """Whether a published statement gives these constants, at most by way of Markov's inequality."""
    coq_theorem: str | None = None
    """The theorem of proofs/Statements.v that proves it, or refutes it if its status is "false"."""
    counterexample: str = ""
    """A hard instance and a point at which a user's bound fails, once a search has found one."""
    same_as: str | None = None
    """The bound that has the same values, and stands for this one in comparisons."""

    formula: str = ""
    """The right side in ASCII, for a loss in [0, 1]. For a user's function it is the call."""
    statement: str = ""
    label: str = ""
    number: str = ""
    """The whole claim, a short name for legends, and the number of the paper's formula."""

    @property
    def built_in(self) -> bool:
        return self.status != "claimed"

    @property
    def needs_gamma(self) -> bool:
        """Whether it takes a uniform stability, as gamma or as beta."""
        return "gamma" in self.inputs or "beta" in self.inputs

    @property
    def measured(self) -> tuple[str, ...]:
        """The measured quantities that it takes. At the estimate of a mean it is no guarantee."""
        return tuple(name for name in self.inputs if name not in SETTINGS)

    @property
    def depends_on_data(self) -> bool:
        """Whether it has a value of its own for each dataset."""
        return any(name not in _MEANS for name in self.measured)

    def given(self, settings: Mapping[str, float]) -> "Bound":
        """With these values for those of its inputs that would otherwise have to be measured."""
        fixed = {name: settings[name] for name in self.measured if name in settings and not self.built_in}
        inputs = tuple(name for name in self.inputs if name not in fixed)
        return replace(self, inputs=inputs, fixed=tuple(fixed.items())) if fixed else self

    def evaluate(self, **point: float | None) -> float:
        """The bound at one point, in the units of its statistic. What it does not take is ignored.

        ``gamma`` is a remove-one constant, so pass None where only ``beta`` is known.
        """
        arguments = self._arguments(**point)
        return math.inf if arguments is None else self._checked(arguments)

    def at_datasets(self, columns: Mapping[str, Floats], **point: float | None) -> Floats:
        """As `evaluate`, for each dataset, whose measured inputs are in ``columns``. It may be negative."""
        if (arguments := self._arguments(**point, **columns)) is None:
            return np.full(len(columns[self.measured[0]]), math.inf)
        if self.built_in:  # the calculators take arrays
            return np.asarray(self.function(**arguments))
        rows = zip(*(column.tolist() for column in columns.values()), strict=True)
        return np.array(
            [self._checked(arguments | dict(zip(columns, row, strict=True)), _ANY_NUMBER) for row in rows]
        )

    def _arguments(
        self, /, gamma: Any = None, beta: Any = None, loss_bound: Any = 1.0, **rest: Any
    ) -> dict[str, Any] | None:
        """None where it needs a bounded loss, and this one is not."""
        if self.needs_gamma and gamma is None:
            if self.needs_removal:
                raise ValueError(f"{self.name} needs gamma, the stability under removal; beta will not do.")
            if beta is None:
                raise ValueError(
                    f"{self.name} needs a stability. Give gamma (remove-one) or beta (replace-one)."
                )
            gamma = beta / 2  # for a bound on the gap, either constant gives the other: see docs/proofs.md
        if missing := [name for name in self.measured if name not in rest]:
            raise ValueError(f"{self.name} needs {' and '.join(missing)}, from measure: stability.")
        if self.needs_bounded_loss and loss_bound == math.inf:
            return None
        beta = 2 * gamma if beta is None and gamma is not None else beta
        given: dict[str, Any] = {"gamma": gamma, "beta": beta, "loss_bound": loss_bound, **rest}
        return {name: int(given[name]) if name == "n" else given[name] for name in self.inputs}

    def _checked(self, arguments: dict[str, float], allowed: Range = EPSILON) -> float:
        def fault(what: str) -> ValueError:
            point = ", ".join(f"{name}={value:g}" for name, value in arguments.items())
            return ValueError(f"The bound {self.name}({point}) {what}")

        try:
            with np.errstate(all="ignore"):
                value = self.function(**arguments, **dict(self.fixed))
        except (ZeroDivisionError, OverflowError):
            return math.inf  # as 1/(n - 1) at n = 1: nothing is guaranteed there
        except Exception as error:
            raise fault(f"raised {type(error).__name__}: {error}") from error
        try:
            return allowed.number(self.name, value)
        except ArgumentError:
            if isinstance(value, np.ndarray | np.generic):
                shown = f"an array of shape {value.shape}" if value.ndim else repr(value.item())
            else:
                shown = reprlib.repr(value)
            least = " >= 0" * (allowed.low == 0)
            raise fault(f"returned {shown}. It must return one number{least}, or infinity.") from None
