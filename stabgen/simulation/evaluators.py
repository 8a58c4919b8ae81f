"""From a batch of a population's datasets to their risks, and to their stability where that is measured."""

import copy
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import starmap
from typing import Any

import numpy as np

from stabgen.core.experiment import Experiment
from stabgen.core.fits import NO_QUANTITIES, Fits, Quantities, one_at_a_time, risks_of, rows_for
from stabgen.core.learner import Learner
from stabgen.core.measure import Change, Outputs
from stabgen.core.population import Sampled, Samples, UnitInterval
from stabgen.core.protocols import Batched, Edit, Refits
from stabgen.core.risks import Risks
from stabgen.fingerprint import is_known_class
from stabgen.learners.adapter import EstimatorAdapter
from stabgen.rows import stacked
from stabgen.stability.changes import WATCHED, Dataset, batch_change, change_between, refits_of
from stabgen.stability.measures import stability_columns
from stabgen.validation import Floats, Integers

_TRAINING, _TEST, _SECOND_TEST, _REPLACEMENTS = range(1, 5)
_CACHED_VALUES = 2**16
# A continuous law stands in the measures of stability as this many evenly spaced quantiles.
_QUANTILES = 2048


@dataclass(frozen=True)
class Draws:
    """For each of ``count`` edits, a position in each dataset, and a uniform number for its substitute.

    Positions are evenly spaced from a uniform start, so that each is uniform and none repeats. They are made
    as they are needed, since all of them would take the memory of n numbers for each dataset.
    """

    n: int
    count: int
    starts: Integers
    rng: np.random.Generator
    datasets: range
    places: Integers | None = None

    @classmethod
    def of_block(cls, plan: Experiment, rng: np.random.Generator) -> "Draws":
        starts = rng.integers(plan.n, size=plan.block_size)
        return cls(plan.n, plan.info.left_out, starts, rng, range(plan.block_size))

    def __getitem__(self, part: slice) -> "Draws":
        return replace(
            self, datasets=self.datasets[part], places=None if self.places is None else self.places[part]
        )

    def __iter__(self) -> Iterator[tuple[Integers, Floats]]:
        stream: Any = copy.copy(self.rng.bit_generator)
        rng, starts = np.random.Generator(stream.advance(self.datasets.start)), self.starts[self.datasets]
        for step in range(self.count):
            at = (starts + step * self.n // self.count) % self.n
            yield at if self.places is None else self.places[np.arange(len(at)), at], rng.random(len(at))
            stream.advance(len(self.starts) - len(at))


def evaluator_of(experiment: Experiment) -> Callable[..., Risks]:
    """A function of a batch and a generator, and also of the `Draws` of the rows that are left out."""
    learner, population = experiment.learner, experiment.population
    if isinstance(population, Sampled):
        return _OnSampler(experiment, population)
    quantities, fits_singly = _quantities(experiment), type(learner).evaluator is Learner.evaluator
    evaluate: Callable[..., Risks]
    if experiment.info.change is None:
        if fits_singly:
            return one_at_a_time(learner, population, quantities)  # type: ignore[arg-type]
        evaluate = learner.evaluator(population, experiment.n)
    elif isinstance(population, UnitInterval):
        evaluate = _on_interval(experiment, population)
    elif fits_singly and not isinstance(learner, Batched):
        return _on_finite(experiment, quantities)
    else:
        evaluate = _on_finite(experiment)
    return _with_single_fits(experiment, evaluate) if quantities else evaluate


def _quantities(experiment: Experiment) -> Quantities:
    learner = experiment.learner
    return {**(learner.quantities if isinstance(learner, EstimatorAdapter) else {}), **experiment.quantities}


def _with_single_fits(experiment: Experiment, evaluate: Callable[..., Risks]) -> Callable[..., Risks]:
    """A batch leaves no models, so for the quantities each dataset is fitted again, in the same order."""
    learner, population, label = experiment.learner, experiment.population, experiment.info.label
    is_interval, is_own = isinstance(population, UnitInterval), not is_known_class(type(learner).evaluator)
    pool = None if is_interval else Fits(learner, *rows_for(learner, population))  # type: ignore[arg-type]

    def single(dataset: Any, rng: np.random.Generator) -> dict[str, Floats]:
        if pool is None:
            fits, rows = Fits(learner, dataset.T, dataset[0]), np.arange(experiment.n)
            return fits.quantities(experiment.quantities, fits.model(rows), rows)
        rows = dataset.rows(rng)[0]
        model = pool.model(rows, 0 if dataset.seeds is None else int(dataset.seeds[0]))
        scored = risks_of(pool.outputs(model, None, rows), dataset, population) if is_own else None  # type: ignore[arg-type]
        return (scored.columns() if scored else {}) | pool.quantities(experiment.quantities, model, rows)

    def with_quantities(batch: Any, rng: np.random.Generator, *draws: Draws) -> Risks:
        order = copy.deepcopy(rng)
        found = _joined([single(batch[at : at + 1], order) for at in range(len(batch))])
        risks = evaluate(batch, rng, *draws)
        if not isinstance(risks, Risks):  # the caller says so
            return risks
        if is_own:
            expected = found.pop("empirical_risk"), found.pop("true_risk")
            _check_one_rule(
                label, np.hstack(risks[:2]), np.hstack(expected), risks.solver_error, "quantities"
            )
        if taken := found.keys() & risks.extra.keys():
            raise ValueError(f"The quantity {min(taken)} takes a name that the evaluator of {label} uses.")
        return risks._replace(extra={**risks.extra, **found})

    return with_quantities


def _check_one_rule(label: str, batched: Floats, single: Floats, error: float, what: str) -> None:
    if batched.shape == single.shape and not np.allclose(batched, single, rtol=1e-4, atol=1e-4 + error):
        raise ValueError(
            f"The evaluator of {label} and its single fits give different risks, so its {what} cannot be "
            "measured. Make evaluator, fit and losses describe one rule."
        )


def _pairs(experiment: Experiment, removed: Callable[[], Change], replaced: Change) -> tuple[Change, Change]:
    """The change that is measured, and the replacement that ``l2_bound`` needs in any case."""
    return replaced if experiment.info.change == "replace" else removed(), replaced


def _joined(tables: Sequence[Any]) -> dict[str, Floats]:
    return {name: np.concatenate([table[name] for table in tables]) for name in tables[0]}


def _on_finite(experiment: Experiment, quantities: Quantities = NO_QUANTITIES) -> Callable[..., Risks]:
    learner, n, population = experiment.learner, experiment.n, experiment.population
    probabilities: Floats = population.probabilities  # type: ignore[attr-defined]
    refit, cumulative = refits_of(learner, population, n, quantities), np.cumsum(probabilities)  # type: ignore[arg-type]
    last, step = np.flatnonzero(probabilities)[-1], max(8, _CACHED_VALUES // len(probabilities))
    # The default evaluator's risks follow from the same fits, so they are not made twice.
    evaluator = None if type(learner).evaluator is Learner.evaluator else learner.evaluator(population, n)
    step = experiment.batch_size if evaluator is None else step  # in the same stacks as without stability
    needs_order = learner.is_randomised or not isinstance(learner, Batched)

    def changes(samples: Samples, refits: Refits, draws: Draws) -> Iterator[tuple[Change, Change]]:
        rows_at = _rows_at(samples)
        for positions, uniforms in draws:
            added = np.minimum(np.searchsorted(cumulative, uniforms, side="right"), last)
            edit = Edit(positions, rows_at(positions), added)
            removal = partial(batch_change, refits, edit._replace(added=None), probabilities)
            yield _pairs(experiment, removal, batch_change(refits, edit, probabilities))

    def evaluate(samples: Samples, rng: np.random.Generator, draws: Draws) -> Risks:
        ordered, draws = _in_order(samples, copy.deepcopy(rng), draws) if needs_order else (samples, draws)
        parts, tables = [], []
        for start in range(0, len(samples), step):
            part = slice(start, start + step)
            refits = refit(some := ordered[part])
            each = changes(some, refits, draws[part])
            tables.append(stability_columns(refits[0], probabilities, each))
            if evaluator is None or not is_known_class(type(learner)):
                parts.append(risks_of(refits[0], samples[part], population))  # type: ignore[arg-type]
        risks = Risks.joined(parts) if evaluator is None else evaluator(samples, rng)
        columns = _joined(tables)
        if parts:
            error = risks.solver_error + float(columns["change_error"].max())
            _check_one_rule(experiment.info.label, risks.true, Risks.joined(parts).true, error, "stability")
        return risks._replace(extra={**risks.extra, **columns})

    return evaluate


def _rows_at(samples: Samples) -> Callable[[Integers], Integers]:
    """Tallied datasets count as sorted, which changes nothing for a uniform position."""
    if (indices := samples.indices) is not None:
        return lambda positions: indices[np.arange(len(indices)), positions]
    ends = samples.counts.astype(np.int64).cumsum(axis=1)
    return lambda positions: np.asarray((ends > positions[:, None]).argmax(axis=1))


def _in_order(samples: Samples, rng: np.random.Generator, draws: Draws) -> tuple[Samples, Draws]:
    """The datasets as the sequences that a learner is fitted to, with draws that mean the same rows there."""
    if samples.indices is not None:
        return samples, draws
    rows = samples.rows(rng)
    return replace(samples, indices=rows, tallies=None), replace(
        draws, places=np.argsort(rows, axis=1, kind="stable")
    )


def _on_interval(experiment: Experiment, population: UnitInterval) -> Callable[..., Risks]:
    """Only the mean learns from a continuous law, and one value moves it by a known amount."""
    mean: Any = experiment.learner
    n, risks = experiment.n, mean.evaluator(population, experiment.n)
    points = population.quantiles((np.arange(_QUANTILES) + 0.5) / _QUANTILES)

    def columns(values: Floats, draws: Draws) -> dict[str, Floats]:
        means, each = values.mean(axis=1), np.arange(len(values))
        base = mean.outputs(means, points)

        def change(old: Floats, moved: Floats) -> Change:
            before, after = (Outputs(mean.losses(at, None, old)[:, None]) for at in (means, moved))
            return change_between(base, mean.outputs(moved, points), (before, after))

        def pair(positions: Integers, uniforms: Floats) -> tuple[Change, Change]:
            old, new = values[each, positions], population.quantiles(uniforms)
            removal = partial(change, old, means + (means - old) / (n - 1))
            return _pairs(experiment, removal, change(old, means + (new - old) / n))

        return stability_columns(base, np.full(_QUANTILES, 1 / _QUANTILES), starmap(pair, draws))

    def evaluate(values: Floats, rng: np.random.Generator, draws: Draws) -> Risks:
        parts = [slice(start, start + 32) for start in range(0, len(values), 32)]
        tables = [columns(values[part], draws[part]) for part in parts]
        found: Risks = risks(values, rng)
        return found._replace(extra=_joined(tables))

    return evaluate


class _OnSampler:
    """Draws each dataset and its own test sample from the dataset's seed.

    Where there is a pick, each model is also scored on a sample that no pick has seen.
    """

    def __init__(self, experiment: Experiment, population: Sampled) -> None:
        self._experiment, self._population = experiment, population

    def __call__(self, seeds: Integers, rng: np.random.Generator, draws: Draws | None = None) -> Risks:
        return Risks.joined(
            self._dataset(int(seed), draws and draws[at : at + 1]) for at, seed in enumerate(seeds)
        )

    def _drawn(self, seed: int, stream: int, n: int) -> Fits:
        learner, population = self._experiment.learner, self._population
        return Fits(learner, *rows_for(learner, population.table(*population.rows(seed, stream, n))))

    def _dataset(self, seed: int, draws: Draws | None) -> Risks:
        n, size, rows = self._experiment.n, self._population.test_size, np.arange(self._experiment.n)
        training, test = self._drawn(seed, _TRAINING, n), self._drawn(seed, _TEST, size)
        model = training.model(rows, seed % 2**31)
        own, base = (
            training.outputs(model, None, rows),
            test.outputs(model, None, None, WATCHED * bool(draws)),
        )
        extra: dict[str, Floats] = {}
        if draws:
            # Not one row alone, since a sampler may misbehave at a size that no dataset has.
            spare = self._drawn(seed, _REPLACEMENTS, max(draws.count, min(n, 1000)))
            X, y = (
                stacked(stacked(training.X, spare.X), test.X),
                np.concatenate([training.y, spare.y, test.y]),
            )
            points = np.arange(len(y) - size, len(y))
            dataset = Dataset(Fits(training.learner, X, y), n, points, model, seed % 2**31, (base, own))
            changes = (
                _pairs(
                    self._experiment,
                    partial(dataset.change, int(row), None),
                    dataset.change(int(row), n + int(uniform * len(spare.y))),
                )
                for (row,), (uniform,) in draws
            )
            extra |= stability_columns(base, np.full(size, 1 / size), changes)
        extra["loss_variance"] = base.losses.var(axis=1, ddof=1)
        if self._experiment.info.has_pick:
            second = self._drawn(seed, _SECOND_TEST, size).outputs(model, None, None)
            extra["second_true_risk"] = second.losses.mean(axis=1)
        extra |= training.quantities(_quantities(self._experiment), model, rows)
        return Risks(own.losses.mean(axis=1), base.losses.mean(axis=1), float(np.max(base.errors)), extra)
