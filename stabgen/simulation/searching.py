"""A cell's search for its learner's worst case: the stages, and what a cell reports of the result."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from stabgen.core.bound import Bound
from stabgen.core.experiment import Experiment
from stabgen.core.population import Finite, Sampled
from stabgen.learners import requirements
from stabgen.learners.kernels import Kernelised
from stabgen.rows import shape_of
from stabgen.simulation.claims import built_in_claims
from stabgen.simulation.further import Data, Further
from stabgen.simulation.intervals import Interval
from stabgen.simulation.judging import verdict
from stabgen.simulation.outcome import Outcome
from stabgen.simulation.workers import Workers
from stabgen.stability.search import Candidate, Climb, Search, fits_of, needs_two_classes, pool_of
from stabgen.validation import ArgumentError

CANDIDATES, MAX_ROWS = 2000, 100_000
# Raise it with any change to what a search finds, so that a run searches again.
_VERSION = 1
_STREAM = 5
# Sixths of the budget. The first stage tries new datasets, and each later one improves fewer of the best.
_STAGES = (2, 1, 1, 1, 1)
_CANDIDATES_IN_A_TASK, _MAX_TASKS, _STEPS_IN_A_TASK, _FINALISTS = 80, 32, 20, 8


class Found(NamedTuple):
    """``note`` tells of a sampler's rows, and of candidates that the learner failed on."""

    gamma: float
    witness: Candidate
    note: str


def searched(experiment: Experiment, workers: Workers, candidates: int = CANDIDATES) -> Found:
    """The tasks follow from the budget alone, so the workers change nothing."""
    ranked: list[Candidate] = []
    failed, error = 0, ""
    for stage in range(len(_STAGES)):
        spent, until = (candidates * sum(_STAGES[:end]) // sum(_STAGES) for end in (stage, stage + 1))
        tasks = min(math.ceil((until - spent) / _CANDIDATES_IN_A_TASK), _MAX_TASKS)
        make = partial(_climber, stage, ranked[: max(1, 2 * tasks >> stage)], until - spent, tasks)
        climbs: list[Climb] = workers.each(experiment, make, tasks, f"search {stage + 1}/{len(_STAGES)}")
        bests = [climb.best for climb in climbs if climb.best]
        # Tasks that could not improve their start all return it.
        distinct = {each.change: each for each in [*ranked, *bests]}.values()
        ranked = sorted(distinct, key=lambda each: -each.change)[:_MAX_TASKS]
        failed += sum(climb.failed for climb in climbs)
        error = error or next((" ".join(climb.error.split())[:200] for climb in climbs if climb.error), "")
    if not ranked:
        raise ValueError(f"{experiment.info.label} failed on every dataset of the search. {error}")
    [best] = workers.each(experiment, partial(_confirmer, ranked[:_FINALISTS]), 1, "confirming")
    notes = []
    if isinstance(experiment.population, Sampled):
        notes.append(f"The search used {len(pool_of(experiment).y):,} rows drawn from the sampler.")
    if failed:
        skipped = f"The search skipped {failed:,} of {candidates:,} datasets, on which the learner failed."
        notes += [skipped, error]
    return Found(max(0.0, best.change) / _times(experiment.change), best, " ".join(notes))


def _climber(
    stage: int, starts: list[Candidate], budget: int, tasks: int, experiment: Experiment
) -> Callable[[int], Climb]:
    search = Search(experiment)

    def climb(task: int) -> Climb:
        start, share = starts[task % len(starts)] if starts else None, len(range(task, budget, tasks))
        step = min(math.ceil(share / _STEPS_IN_A_TASK), 64)
        return search.climb(start, share, step, experiment.rng(_STREAM, stage, task))

    return climb


def _confirmer(finalists: list[Candidate], experiment: Experiment) -> Callable[[int], Candidate]:
    def confirm(_: int) -> Candidate:
        """A loss that jumps may round another way in a batch, and then the next one gets its turn."""
        search = Search(experiment)
        best = search.confirmed(finalists[0])
        for other in finalists[1:]:
            if best.change < 0.99 * other.change:
                best = max(best, search.confirmed(other), key=lambda each: each.change)
        return best

    return confirm


def _times(change: str | None) -> int:
    """A replacement stands against beta, which is at most twice gamma."""
    return 2 if change == "replace" else 1


def _check(experiment: Experiment) -> None:
    learner, n, pool = experiment.learner, experiment.n, pool_of(experiment)
    width = math.prod(shape_of(fits_of(learner, pool).X)[1:]) if isinstance(pool, Finite) else 1
    least, most = 2 + needs_two_classes(learner), min(MAX_ROWS, requirements.MAX_LISTED_VALUES // width)
    if not least <= n <= most:
        allowed = f"from {least} to {most:,} to search for the worst case of {experiment.info.label}"
        raise ArgumentError("n", n, allowed, "Its witness is refitted row by row." if n > most else "")
    if isinstance(learner, Kernelised):  # a plain fit merges no repeats
        learner.check_size(n)


def _computed(experiment: Experiment, workers: Workers) -> Data:
    found = searched(experiment, workers)
    return {"gamma": found.gamma, "change": experiment.change, "note": found.note}


def _reported(outcome: Outcome, data: Data, _: Sequence[Bound]) -> Outcome:
    """The search and the trials each hold the constant against what they saw, in one row of the checks."""
    info, gamma = replace(outcome.info, change=data["change"]), data["gamma"]
    attained = Interval(gamma, gamma, max(info.loss_bound / _times(info.change), gamma))
    note = "The search replaced a row, so attained_gamma is half of its largest change. " * (
        info.change == "replace"
    )
    outcome = outcome.extended({"attained_gamma": attained}, note + data["note"])
    claim = next((each for each in built_in_claims(info) if each.name == "uniform_stability"), None)
    if claim is None:
        return outcome
    row = {
        "claim": claim.name,
        **attained._asdict(),
        "bound": info.gamma_for_change,
        "verdict": verdict(attained, info.gamma_for_change, 0.0, attained.high),
        "statistic": claim.statistic,
        "statement": claim.statement,
        "claim_label": claim.label,
        "bound_source": claim.status,
    }
    rivals = [each for each in outcome.checks if each["claim"] == claim.name]
    strongest = max([row, *rivals], key=lambda each: (each["verdict"] == "violated", each["low"]))
    others = [each for each in outcome.checks if each["claim"] != claim.name]
    return replace(outcome, checks=[*others, strongest])


WORST_CASE = Further(
    check=_check,
    compute=_computed,
    fits=lambda experiment: 2 * CANDIDATES,
    depends_on=lambda experiment: [_VERSION, experiment.change],
    reported=_reported,
)
