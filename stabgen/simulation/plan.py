"""Validating one cell's settings, and settling their defaults, before anything is simulated."""

import math
import pkgutil
from collections.abc import Collection
from numbers import Real
from typing import Any, Literal

import numpy as np

from stabgen import bounds
from stabgen.core.experiment import Experiment
from stabgen.core.fits import Fits, loss_of, rows_for
from stabgen.core.info import CellInfo, Change
from stabgen.core.learner import Learner, known_stability
from stabgen.core.population import Population, Sampled
from stabgen.guarantees import StabilityKind
from stabgen.learners import requirements
from stabgen.simulation.claims import resolve_claims
from stabgen.simulation.judging import applies, bound_at
from stabgen.simulation.quantities import check_quantities, resolve_quantities
from stabgen.simulation.registry import build_population, population_at, requested_learner
from stabgen.simulation.request import Request
from stabgen.simulation.selectors import Selector
from stabgen.simulation.settings import FURTHER, Settings
from stabgen.simulation.summary import is_in_use
from stabgen.stability import rule
from stabgen.validation import DELTA, EPSILON, SEED, ArgumentError, Range, whole_numbers

# Raise it with any change that alters stored trials, so that old and new ones are never mixed.
ENGINE_VERSION = 2

MAX_DATASETS = 10**8
MAX_LEFT_OUT = 10**4
ROWS = whole_numbers(1, 10**12)
PARTICLES = whole_numbers(20, 10**4)
TRIALS = whole_numbers(30, MAX_DATASETS)
_CANDIDATES = Range('"auto" or a whole number from 1 to 1,000,000', 1, 10**6, True, True, whole=True)
_EPSILON = Range('"auto", a number >= 0 or .inf', EPSILON.low, EPSILON.high, True, True)
_LEFT_OUT = Range('"all" or a whole number from 1 to 10,000', 1, MAX_LEFT_OUT, True, True, whole=True)
NO_SELECTOR = Selector("none")


def plan_cell(population: Any, learner: Any, **settings: Any) -> Experiment:
    """Validate a cell's `Settings` and settle their defaults, without simulating anything."""
    given = Settings(population=population, learner=learner, **settings)
    n, trials, delta, seed, left_out = checked_numbers(given)
    measures = given.measures
    selector, request = Selector.resolve(given.selector), requested_learner(learner, n)
    population, linked = population_at(population, n)
    population = build_population(population)
    population.block_size(n)
    taken = resolve_quantities(given.quantities, ())
    claims = resolve_claims(given.bounds, settings=_numeric_settings(request.learner, population, taken))
    quantities = resolve_quantities(given.quantities, [claim.name for claim in claims])
    try:
        resolved = _fitting(request.resolved(population, n), population, n)
        changes_rows = measures & {"stability", "worst_case"}
        edit = _change(request, resolved, population, n, measures) if changes_rows else None
        change = edit if left_out else None
        stability, loss = known_stability(resolved, n), loss_of(resolved)
    except ArgumentError as error:
        raise (error if error.args[0] == "n" else error.within("learner")) from None
    has_pick = stability is not None and math.isfinite(loss.bound)
    m = _candidates(given.m, delta, trials, has_pick and "tail" not in measures)
    epsilon = math.nan
    if stability is not None and has_pick:
        auto = bounds.paper_epsilon(n=n, gamma=stability.gamma / loss.bound, m=m)
        epsilon = float(auto if _is(given.epsilon, "auto") else given.epsilon)
        if selector.function is not None:
            trial = np.random.default_rng(0)  # a faulty one is refused before any work
            selector.pick(trial.random((1, m)), trial.random((1, m)), epsilon, 1.0, trial)
    else:
        selector = NO_SELECTOR
    info = CellInfo(
        population=population.name,
        learner=request.learner.name,
        label=request.label,
        loss=loss.name,
        loss_description=loss.description,
        loss_bound=loss.bound,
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
        is_proved_here=stability is not None and stability.source == "proved",
        covers_removal=stability is None or stability.notion is StabilityKind.REMOVE_ONE,
        test_size=population.test_size if isinstance(population, Sampled) else None,
        change=change,
        left_out=left_out,
        linked=linked,
        prediction_range=getattr(resolved, "prediction_range", math.inf),
        proved_distance=resolved.proved_distance(n) if change == rule.declared_change(resolved, n) else None,
    )
    for claim in claims:
        if applies(claim, info) and not claim.measured:
            bound_at(claim, info)  # a faulty one is refused before any work
    experiment = Experiment(
        population=population,
        learner=resolved,
        info=info,
        stability=stability,
        seed=seed,
        selector=selector,
        claims=claims,
        quantities=quantities,
        change=edit,
        particles=int(given.particles),
        further=tuple(name for name in FURTHER if name in measures),
    )
    check_quantities(experiment)
    for name in experiment.further:
        pkgutil.resolve_name(FURTHER[name]).check(experiment)
    return experiment


def _numeric_settings(learner: Learner, population: Population, taken: Collection[str]) -> dict[str, float]:
    """What a user's bound may take besides: the learner's numbers, and the count of the rows' features."""
    owner = getattr(learner, "class_", learner)
    found = dict(owner.get_params() if hasattr(owner, "get_params") else getattr(owner, "__dict__", {}))
    rows: Any = population.preview[0] if isinstance(population, Sampled) else getattr(population, "X", None)
    if getattr(rows, "ndim", 0) == 2:
        found.setdefault("features", rows.shape[1])
    numbers: dict[str, Any] = {name: value for name, value in found.items() if isinstance(value, Real)}
    return {name: value for name, value in numbers.items() if not (name in taken or is_in_use(name, ()))}


def _fitting(learner: Learner, population: Population, n: int) -> Learner:
    """The learner, once it is seen to be able to fit the population's datasets of this size."""
    label, is_sampled = learner.label or learner.name, isinstance(population, Sampled)
    if is_sampled or type(learner).evaluator is Learner.evaluator:  # one dataset at a time
        for method in ("fit", "losses"):
            if getattr(type(learner), method) is getattr(Learner, method):
                raise ValueError(f"The learner {label} must define {method} for this population.")
        table = requirements.finite(label, population)
        rows_for(learner, table)
        if not is_sampled:
            requirements.check_sample_size(label, table, n)
        if getattr(learner, "takes_kernel", False):
            if is_sampled:
                raise requirements.misfit(label, population, "a table, for its precomputed kernel")
            requirements.check_kernel(label, table, n)
    return learner


def _change(request: Request, learner: Learner, population: Population, n: int, measures: set[str]) -> Change:
    """Whether a row is removed or replaced. The trial is as large at every n, so all sizes are alike."""
    if not rule.needs_trial(learner):
        return request.change or rule.declared_change(learner, n)
    table = requirements.finite(request.label, population)
    fits = Fits(learner, *rows_for(learner, table))
    datasets = [rule.trial_rows(fits, table.probabilities, size) for size in (rule.TRIAL_ROWS, min(n, 1000))]
    asks_rows_alone = isinstance(population, Sampled) or "worst_case" in measures
    found = rule.tried_change(fits, datasets, asks_rows_alone=asks_rows_alone)
    return request.change or found


def checked_numbers(given: Settings) -> tuple[int, int, float, int, int]:
    """n, trials, delta, seed and the rows to leave out, after every check that needs no data."""
    n, trials = ROWS.integer("n", given.n), TRIALS.integer("trials", given.trials)
    delta, seed = DELTA.number("delta", given.delta), SEED.integer("seed", given.seed)
    _candidates(given.m, delta, trials, has_pick=False)
    PARTICLES.integer("particles", given.particles)
    if not _is(given.epsilon, "auto"):
        _EPSILON.number("epsilon", given.epsilon)
    left_out = n if _is(given.left_out, "all") else min(n, _LEFT_OUT.integer("left_out", given.left_out))
    if "stability" not in given.measures:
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
        hint = f"A cell holds at most {MAX_DATASETS:,} datasets."
        if _is(m, "auto"):
            hint += f" That m is ln 2 / delta at delta = {delta:g}. Set m, to 1 if you need no pick."
        raise ArgumentError("trials", trials, allowed, hint)
    return candidates


def _is(value: object, word: Literal["auto", "all"]) -> bool:
    return isinstance(value, str) and value == word
