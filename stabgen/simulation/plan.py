"""One cell's validated settings, from which every random number of the cell follows."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

import numpy as np

from stabgen import bounds
from stabgen.core.bound import Bound
from stabgen.fingerprint import digest, fingerprint, is_known_class
from stabgen.guarantees import Stability, StabilityKind
from stabgen.learners.base import REFIT_BATCH_SIZE, Learner
from stabgen.learners.losses import name_with_target_bound
from stabgen.samples import Population, Sampled, power_of_two_below
from stabgen.simulation.claims import resolve_claims
from stabgen.simulation.info import CellInfo, Change
from stabgen.simulation.judging import applies, bound_at
from stabgen.simulation.registry import build_learner, build_population
from stabgen.simulation.selectors import Selector
from stabgen.simulation.settings import Settings
from stabgen.validation import DELTA, EPSILON, SEED, ArgumentError, Range, one_of, whole_numbers

# Raise it with any change that alters stored trials, so that old and new ones are never mixed. Give the new
# number to the learners that the change concerns, or to SHARED_VERSION if it concerns them all.
ENGINE_VERSION = 2
SHARED_VERSION = 1

MAX_DATASETS = 10**8
MAX_LEFT_OUT = 10**4
ROWS = whole_numbers(1, 10**12)
TRIALS = whole_numbers(30, MAX_DATASETS)
_CANDIDATES = Range('"auto" or a whole number from 1 to 1,000,000', 1, 10**6, True, True, whole=True)
_EPSILON = Range('"auto", a number >= 0 or .inf', EPSILON.low, EPSILON.high, True, True)
_LEFT_OUT = Range('"all" or a whole number from 1 to 10,000', 1, MAX_LEFT_OUT, True, True, whole=True)
NO_SELECTOR = Selector("none")


@dataclass(frozen=True, kw_only=True)
class Plan:
    """What to simulate. Dataset ``t * m + l`` is candidate l of trial t.

    Datasets are drawn in seeded blocks, whose size depends on the population and n alone, so every learner
    meets the same datasets. They are fitted in batches, each of which is a slice of one block.
    """

    population: Population
    learner: Learner
    info: CellInfo
    stability: Stability | None
    seed: int
    selector: Selector
    claims: tuple[Bound, ...] = ()

    @property
    def n(self) -> int:
        return self.info.n

    @property
    def trials(self) -> int:
        return self.info.trials

    @property
    def m(self) -> int:
        return self.info.m

    @property
    def epsilon(self) -> float:
        return self.info.epsilon

    @property
    def datasets(self) -> int:
        return self.trials * self.m

    @property
    def is_sampled(self) -> bool:
        return self.info.test_size is not None

    @cached_property
    def block_size(self) -> int:
        return self.population.block_size(self.n)

    @cached_property
    def batch_size(self) -> int:
        most = REFIT_BATCH_SIZE if self.is_sampled else self.learner.batch_size(self.population, self.n)
        return min(self.block_size, power_of_two_below(most))

    @property
    def batches(self) -> int:
        return -(-self.datasets // self.batch_size)

    def datasets_of(self, batches: range) -> slice:
        return slice(batches.start * self.batch_size, min(batches.stop * self.batch_size, self.datasets))

    @property
    def runs_in_threads(self) -> bool:
        return self.learner.runs_in_threads and not self.is_sampled

    @property
    def is_thread_safe(self) -> bool:
        """A user's sampler may seed a global generator, as a learner may."""
        return self.learner.is_thread_safe and not (self.is_sampled and self.has_user_code)

    @cached_property
    def has_user_code(self) -> bool:
        """Whether anything but stabgen and scikit-learn decides the risks."""
        is_own = not is_known_class(type(self.population)) or getattr(self.population, "has_user_code", False)
        return is_own or self.learner.has_user_code

    @cached_property
    def identity(self) -> dict[str, Any]:
        """Everything that is known to decide the cell's trials, as plain values."""
        info = self.info
        identity = {
            "engine": max(SHARED_VERSION, self.learner.engine_version),
            "population": self.population.name,
            "data_hash": self.population.data_hash,
            "learner": self.learner.identity(),
            "seed": self.seed,
            **{name: getattr(info, name) for name in ("gamma", "n", "trials", "m", "epsilon", "selector")},
        }
        if not is_known_class(type(self.population)):
            identity["population_fingerprint"] = fingerprint(self.population)
        if self.selector.function is not None:
            identity["selector"] = fingerprint(self.selector.function)
        if self.is_sampled:
            identity["second_test_sample"] = info.has_pick
        if info.change is not None:
            identity["measure"] = [info.change, info.left_out]
        return identity

    @cached_property
    def _entropy(self) -> int:
        return int(digest([self.seed, self.population.name, self.n])[:32], 16)

    def rng(self, *stream: int) -> np.random.Generator:
        """An independent generator for each ``stream``."""
        return np.random.default_rng(np.random.SeedSequence(self._entropy, spawn_key=stream))


def plan_cell(population: Any, learner: Any, **settings: Any) -> Plan:
    """Validate a cell's `Settings` and settle their defaults, without simulating anything."""
    given = Settings(population=population, learner=learner, **settings)
    n, trials, delta, seed, left_out = checked_numbers(given)
    selector, claims = Selector.resolve(given.selector), resolve_claims(given.bounds)
    named = build_learner(learner, n)
    population = build_population(population)
    population.block_size(n)
    try:
        is_sampled = isinstance(population, Sampled)
        resolved = named.resolve_sampled(population, n) if is_sampled else named.resolve(population, n)
        if not is_sampled and type(resolved).evaluator is Learner.evaluator:
            Learner.resolve(resolved, population, n)  # a subclass may have left its parent's evaluator
        change: Change | None = resolved.change_for(population, n) if left_out else None
        stability = resolved.known_stability(n)
    except ArgumentError as error:
        raise (error if error.args[0] == "n" else error.within("learner")) from None
    has_pick = stability is not None and math.isfinite(resolved.largest_loss)
    m = _candidates(given.m, delta, trials, has_pick)
    epsilon = math.nan
    if stability is not None and has_pick:
        auto = bounds.paper_epsilon(n=n, gamma=stability.gamma / resolved.largest_loss, m=m)
        epsilon = float(auto if _is(given.epsilon, "auto") else given.epsilon)
        if selector.function is not None:
            trial = np.random.default_rng(0)  # a faulty one is refused before any work
            selector.pick(trial.random((1, m)), trial.random((1, m)), epsilon, 1.0, trial)
    else:
        selector = NO_SELECTOR
    info = CellInfo(
        population=population.name,
        learner=named.kind,
        label=named.display_name,
        loss=_loss_with_scale(resolved),
        loss_description=resolved.loss_description,
        loss_bound=resolved.largest_loss,
        n=n,
        m=m,
        epsilon=epsilon,
        delta=delta,
        trials=trials,
        selector=selector.name,
        is_private=selector.function is None,
        gamma=stability.gamma if stability else math.nan,
        beta=stability.beta if stability else math.nan,
        gamma_source=stability.source if stability else "none",
        is_proved_here=stability is not None
        and stability.source == "proved"
        and is_known_class(type(resolved)),
        covers_removal=stability is None or stability.notion is StabilityKind.REMOVE_ONE,
        test_size=getattr(population, "test_size", None) if is_sampled else None,
        change=change,
        left_out=left_out,
        prediction_range=resolved.prediction_range,
        proved_distance=resolved.proved_distance(n) if change else None,
    )
    for claim in claims:
        if applies(claim, info) and not claim.measured:
            bound_at(claim, info)  # a faulty one is refused before any work
    return Plan(
        population=population,
        learner=resolved,
        info=info,
        stability=stability,
        seed=seed,
        selector=selector,
        claims=claims,
    )


def checked_numbers(given: Settings) -> tuple[int, int, float, int, int]:
    """n, trials, delta, seed and the rows to leave out, after every check that needs no data."""
    n, trials = ROWS.integer("n", given.n), TRIALS.integer("trials", given.trials)
    delta, seed = DELTA.number("delta", given.delta), SEED.integer("seed", given.seed)
    _candidates(given.m, delta, trials, has_pick=False)
    if not _is(given.epsilon, "auto"):
        _EPSILON.number("epsilon", given.epsilon)
    left_out = n if _is(given.left_out, "all") else min(n, _LEFT_OUT.integer("left_out", given.left_out))
    if given.measure is None or one_of("measure", given.measure, ("risk", "stability")) == "risk":
        return n, trials, delta, seed, 0
    if n < 2:
        raise ArgumentError("n", n, "at least 2 to measure stability")
    if left_out > MAX_LEFT_OUT:
        raise ArgumentError("left_out", given.left_out, f"at most {MAX_LEFT_OUT:,} rows, and n is {n:,}")
    return n, trials, delta, seed, left_out


def _candidates(m: Any, delta: float, trials: int, has_pick: bool) -> int:
    if not _is(m, "auto"):
        candidates = _CANDIDATES.integer("m", m)
    elif has_pick and delta < 1e-6:
        raise ArgumentError("delta", delta, "at least 1e-6 while m is auto, since m = ln 2 / delta", "Set m.")
    else:
        candidates = int(bounds.paper_m(delta=delta)) if has_pick else 1
    if trials * candidates > MAX_DATASETS:
        allowed = f"at most {MAX_DATASETS // candidates:,} with m = {candidates:,}"
        raise ArgumentError("trials", trials, allowed, f"A cell holds at most {MAX_DATASETS:,} datasets.")
    return candidates


def _is(value: object, word: Literal["auto", "all"]) -> bool:
    return isinstance(value, str) and value == word


def _loss_with_scale(learner: Learner) -> str:
    """The loss's name, with any setting that makes it another loss, so that the two never pass for one."""
    name, margin = learner.loss_name, getattr(learner, "margin", 1)
    if name in ("ramp", "symmetric_ramp") and margin != 1:
        return f"{name} (margin {margin:g})"
    if name in ("squared_error", "absolute_error") and "capped" in learner.loss_description:
        return f"{name} (at most {learner.largest_loss:g})"
    return name_with_target_bound(name, getattr(learner, "target_bound", None))
