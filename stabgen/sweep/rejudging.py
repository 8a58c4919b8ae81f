"""Judging further bounds against the stored trials of a run."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from stabgen.core.bound import Bound
from stabgen.importing import importing_from
from stabgen.simulation.claims import BUILT_IN, resolve_claims
from stabgen.simulation.conjectures import Counterexamples
from stabgen.simulation.judging import judge
from stabgen.simulation.outcome import Outcome
from stabgen.simulation.summary import summarise
from stabgen.simulation.tail.measure import with_tail
from stabgen.sweep.trial_files import read_measurements


def rejudged(bounds: Any, outcomes: Sequence[Outcome], trials: Sequence[Path]) -> Iterator[Outcome]:
    """Each outcome with the checks of ``bounds`` in place of its own. ``trials`` are their files."""
    with importing_from(Path.cwd(), afresh=False):
        claims = resolve_claims(bounds, with_built_in=True)
    # One that depends on the data is judged where its quantities are, and refused if that is nowhere.
    possible = [each for each in claims if each.depends_on_data and any(_suits(at, each) for at in outcomes)]
    counterexamples = Counterexamples()
    for outcome, file in zip(outcomes, trials, strict=True):
        measured = with_tail(read_measurements(file, outcome.info), outcome.further)
        asked = [each for each in claims if outcome.info.has_pick or each.name not in BUILT_IN]
        asked = [each for each in asked if each not in possible or _suits(outcome, each)]
        summary = summarise(measured)  # an earlier release may have stored other intervals
        checks = judge(counterexamples.marked(asked, outcome.info), measured, summary)
        yield Outcome(outcome.info, summary, checks)


def _suits(outcome: Outcome, bound: Bound) -> bool:
    return all(name in outcome.summary.quantities for name in bound.measured)
