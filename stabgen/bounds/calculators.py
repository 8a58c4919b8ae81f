"""Decorators that turn a formula for losses in [0, 1] into a public calculator with its metadata."""

import inspect
from collections.abc import Callable
from typing import Any, Protocol, TypeVar, cast

from numpy.typing import ArrayLike

from stabgen.bounds.docstrings import completed
from stabgen.bounds.references import STABGEN, works_to_cite
from stabgen.bounds.units import Values, evaluate
from stabgen.core.bound import Bound, Status
from stabgen.core.citation import Citation
from stabgen.validation import Floats

Function = TypeVar("Function", bound=Callable[..., Any])
Formula = Callable[..., Floats]

_SHOWN_AS_ATTRIBUTES = ("source", "status", "coq_theorem", "published")


def documented(
    *citations: Citation, source: str = "", needs_bounded_loss: bool = True, **facts: Any
) -> Callable[[Function], Function]:
    """Give a function its `Bound` as ``metadata``, a complete docstring and a signature that reads well.

    ``facts`` are further fields of that record. The ``source`` is by default the citations, but for our own.
    """
    others = [citation.short for citation in citations if citation.reference is not STABGEN]

    def decorate(function: Function) -> Function:
        parameters = inspect.signature(function).parameters
        metadata = Bound(
            name=function.__name__,
            function=function,
            # A calculator refuses an infinite loss_bound, even where its value does not depend on it.
            inputs=tuple(name for name in parameters if needs_bounded_loss or name != "loss_bound"),
            needs_bounded_loss=needs_bounded_loss,
            citations=citations,
            source=source or "; ".join(others) or STABGEN.short,
            **facts,
        )
        # help() would spell ArrayLike out in full for every parameter.
        bare = inspect.Signature([each.replace(annotation=each.empty) for each in parameters.values()])
        if function.__doc__:  # python -OO strips docstrings
            function.__doc__ = completed(function.__doc__, parameters, metadata)
        bibtex = "\n\n".join(work.bibtex for work in works_to_cite(metadata))
        vars(function).update({name: getattr(metadata, name) for name in _SHOWN_AS_ATTRIBUTES})
        vars(function).update(metadata=metadata, bibtex=bibtex, __signature__=bare)
        return function

    return decorate


class Calculator(Protocol):
    """A function that ``documented`` has decorated."""

    __name__: str
    metadata: Bound
    source: str
    status: Status
    coq_theorem: str | None
    published: bool
    bibtex: str

    @property
    def __call__(self) -> Callable[..., Values]: ...


class MomentBound(Calculator, Protocol):
    """A bound on the mean squared gap. ``formula`` takes checked arrays, for losses in [0, 1]."""

    formula: Formula

    def __call__(
        self,
        *,
        n: ArrayLike,
        gamma: ArrayLike | None = None,
        beta: ArrayLike | None = None,
        loss_bound: ArrayLike = 1.0,
    ) -> Values: ...


class TailBound(Calculator, Protocol):
    """A level that the gap (one side) or its absolute value (two) exceeds with probability at most delta."""

    formula: Formula
    sides: int

    def __call__(
        self,
        *,
        n: ArrayLike,
        gamma: ArrayLike | None = None,
        delta: ArrayLike,
        beta: ArrayLike | None = None,
        loss_bound: ArrayLike = 1.0,
    ) -> Values: ...


def _named_after(formula: Formula, calculator: Function, **attributes: Any) -> Function:
    # functools.wraps would also make help() show the formula's signature.
    for attribute in ("__module__", "__name__", "__qualname__", "__doc__"):
        setattr(calculator, attribute, getattr(formula, attribute))
    vars(calculator).update(attributes, formula=formula)
    return calculator


def moment_bound(expression: str, *citations: Citation, **facts: Any) -> Callable[[Formula], MomentBound]:
    """Make a calculator of ``formula(n, gamma)``. ``facts`` are further fields of `Bound`."""
    document = documented(*citations, statistic="second_moment", formula=expression, **facts)

    def decorate(formula: Formula) -> MomentBound:
        def calculator(
            *,
            n: ArrayLike,
            gamma: ArrayLike | None = None,
            beta: ArrayLike | None = None,
            loss_bound: ArrayLike = 1.0,
        ) -> Values:
            return evaluate(formula, loss_bound, power=2, n=n, gamma=gamma, beta=beta)

        return cast(MomentBound, document(_named_after(formula, calculator)))

    return decorate


def tail_bound(
    expression: str, *citations: Citation, sides: int = 1, **facts: Any
) -> Callable[[Formula], TailBound]:
    """Make a calculator of ``formula(n, gamma, delta)``. ``facts`` are as for ``moment_bound``."""
    statistic = "absolute_quantile" if sides == 2 else "quantile"
    document = documented(*citations, statistic=statistic, formula=expression, **facts)

    def decorate(formula: Formula) -> TailBound:
        def calculator(
            *,
            n: ArrayLike,
            gamma: ArrayLike | None = None,
            delta: ArrayLike,
            beta: ArrayLike | None = None,
            loss_bound: ArrayLike = 1.0,
        ) -> Values:
            return evaluate(formula, loss_bound, n=n, gamma=gamma, delta=delta, beta=beta)

        return cast(TailBound, document(_named_after(formula, calculator, sides=sides)))

    return decorate
