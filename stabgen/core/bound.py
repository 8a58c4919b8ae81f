"""The one record of a bound: a calculator of the catalogue, a built-in claim, or a user's own."""

import math
import reprlib
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from stabgen.core.citation import Citation
from stabgen.validation import EPSILON, ArgumentError

Status = Literal["proved", "quoted", "textbook", "false", "claimed"]
# What is known of a cell before any trial. Any other input of a bound is measured.
SETTINGS = ("n", "gamma", "beta", "delta", "loss_bound", "m", "epsilon")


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
        """The measured quantities that it takes. At their estimates it is no guarantee."""
        return tuple(name for name in self.inputs if name not in SETTINGS)

    def evaluate(
        self, *, gamma: float | None = None, beta: float | None = None, loss_bound: float = 1.0, **rest: float
    ) -> float:
        """The bound at one point, in the units of its statistic. What it does not take is ignored.

        ``gamma`` is a remove-one constant, so pass None where only ``beta`` is known.
        """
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
            return math.inf
        beta = 2 * gamma if beta is None and gamma is not None else beta
        given: dict[str, Any] = {"gamma": gamma, "beta": beta, "loss_bound": loss_bound, **rest}
        return self._checked({name: int(given[name]) if name == "n" else given[name] for name in self.inputs})

    def _checked(self, arguments: dict[str, float]) -> float:
        def fault(what: str) -> ValueError:
            point = ", ".join(f"{name}={value:g}" for name, value in arguments.items())
            return ValueError(f"The bound {self.name}({point}) {what}")

        try:
            with np.errstate(all="ignore"):
                value = self.function(**arguments)
        except (ZeroDivisionError, OverflowError):
            return math.inf  # as 1/(n - 1) at n = 1: nothing is guaranteed there
        except Exception as error:
            raise fault(f"raised {type(error).__name__}: {error}") from error
        try:
            return EPSILON.number(self.name, value)
        except ArgumentError:
            if isinstance(value, np.ndarray | np.generic):
                shown = f"an array of shape {value.shape}" if value.ndim else repr(value.item())
            else:
                shown = reprlib.repr(value)
            raise fault(f"returned {shown}. It must return one number >= 0, or infinity.") from None
