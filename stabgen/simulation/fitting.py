"""Drawing and fitting a range of a cell's batches: the work that one task does."""

import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np

from stabgen.core.experiment import Experiment
from stabgen.core.population import Samples
from stabgen.core.protocols import Seeded, Stacked
from stabgen.core.risks import Risks
from stabgen.fingerprint import is_known_class
from stabgen.simulation.evaluators import Draws, evaluator_of
from stabgen.simulation.judging import ROUNDING
from stabgen.simulation.summary import is_taken
from stabgen.validation import NON_NEGATIVE

DATA_STREAM, ORDER_STREAM, SELECTION_STREAM, NEIGHBOUR_STREAM, SEED_STREAM = range(5)


@cache
def _keep_freed_memory() -> None:
    """Once glibc has freed a block this large, it reuses smaller ones and stops faulting in fresh pages."""
    np.empty(30 * 2**20, dtype=np.uint8)


def lock_unless(overlaps: bool) -> AbstractContextManager[Any]:
    return nullcontext() if overlaps else threading.Lock()


class Fitter:
    """Fits batches of one plan. Within `results_of`, a batch's bits never depend on the task."""

    def __init__(self, plan: Experiment) -> None:
        self.plan, self._is_own = plan, not is_known_class(type(plan.learner))
        self._is_seeded = isinstance(plan.learner, Seeded)
        # A stack is always whole, since its shape decides the last bits, which training then magnifies.
        self._is_stacked = isinstance(plan.learner, Stacked) and not plan.is_sampled
        self._last_block: tuple[int, tuple[Any, Draws | None]] = -1, (None, None)
        self._turn = lock_unless(plan.runs_in_threads)
        self._turn_to_draw = lock_unless(is_known_class(type(plan.population)))
        _keep_freed_memory()
        self._evaluate = evaluator_of(plan)

    def __call__(self, batches: range) -> Risks:
        with self._turn:
            return Risks.joined(self._each(batches))

    def _block(self, block: int) -> tuple[Any, Draws | None]:
        """A slow learner takes many tasks over one block, so the last one is kept."""
        plan, (number, drawn) = self.plan, self._last_block
        if number != block:
            with self._turn_to_draw:
                samples = plan.population.draw(plan.rng(DATA_STREAM, block), plan.block_size, plan.n)
            if self._is_seeded and isinstance(samples, Samples):
                seeds = plan.rng(SEED_STREAM, block).integers(2**31, size=len(samples))
                samples = replace(samples, seeds=seeds)
            draws = Draws.of_block(plan, plan.rng(NEIGHBOUR_STREAM, block)) if plan.info.left_out else None
            drawn = samples, draws
            if plan.batch_size < plan.block_size and not self._is_own:  # a user's evaluator may write into it
                self._last_block = block, drawn
        return drawn

    def _each(self, batches: range) -> Iterator[Risks]:
        plan, drawn = self.plan, None
        for batch in batches:
            datasets = plan.datasets_of(range(batch, batch + 1))
            block, start = divmod(datasets.start, plan.block_size)
            if drawn is None or start == 0:
                drawn, draws = self._block(block)
            wanted = datasets.stop - datasets.start
            part = slice(start, start + (plan.batch_size if self._is_stacked else wanted))
            arguments = [drawn[part], plan.rng(ORDER_STREAM, batch)]
            if draws is not None:
                arguments.append(draws[part])
            try:
                risks = self._evaluate(*arguments)
            except Exception as error:
                error.add_note(f"This was raised while fitting or scoring the learner {plan.info.label}.")
                raise
            risks = checked_risks(risks, plan, part.stop - part.start) if self._is_own else risks
            yield risks.take(slice(wanted)) if self._is_stacked else risks


def checked_risks(risks: Any, plan: Experiment, datasets: int) -> Risks:
    """What a user's own evaluator returned, with anything that cannot be a risk refused."""
    owner, bound = f"The evaluator of {plan.info.label}", plan.info.loss_bound
    if not isinstance(risks, Risks):
        raise ValueError(f"{owner} must return Risks; got {type(risks).__name__}.")
    if taken := [name for name in risks.extra if is_taken(name, risks.extra)]:
        raise ValueError(f"{owner} must not call a further quantity {taken[0]!r}, which is a column already.")
    columns = {name: np.array(values, dtype=np.float64) for name, values in risks.columns().items()}
    for name, values in columns.items():
        if values.shape != (datasets,):
            raise ValueError(
                f"{owner} must give one {name} for each of {datasets} datasets; got shape {values.shape}."
            )
        is_risk = (
            (values >= -ROUNDING * min(bound, 1)) & (values <= bound * (1 + ROUNDING)) & np.isfinite(values)
        )
        if name not in risks.extra and not is_risk.all():
            raise ValueError(f"{owner} must give each {name} in [0, {bound:g}]; got {values[~is_risk][0]}.")
    return Risks.from_columns(columns, NON_NEGATIVE.number(f"{owner}: solver_error", risks.solver_error))
