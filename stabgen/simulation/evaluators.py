"""From a batch of a population's datasets to their risks, and to their stability where that is measured."""

import copy
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import starmap
from typing import Any

import numpy as np

from stabgen.core.experiment import Experiment
from stabgen.core.fits import Fits, risks_of, rows_for
from stabgen.core.learner import Learner
from stabgen.core.measure import Change, Outputs
from stabgen.core.population import Sampled, Samples, UnitInterval
from stabgen.core.protocols import Batched, Edit, Refits
from stabgen.core.risks import Risks
from stabgen.fingerprint import is_known_class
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
    def of_block(cls, rng: np.random.Generator, size: int, n: int, count: int) -> "Draws":
        return cls(n, count, rng.integers(n, size=size), rng, range(size))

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
    if experiment.info.change is None:
        return learner.evaluator(population, experiment.n)
    return (
        _on_interval(experiment, population)
        if isinstance(population, UnitInterval)
        else _on_finite(experiment)
    )


def _pairs(experiment: Experiment, removed: Callable[[], Change], replaced: Change) -> tuple[Change, Change]:
    """The change that is measured, and the replacement that ``l2_bound`` needs in any case."""
    return replaced if experiment.info.change == "replace" else removed(), replaced


def _joined(tables: Sequence[Any]) -> dict[str, Floats]:
    return {name: np.concatenate([table[name] for table in tables]) for name in tables[0]}


def _on_finite(experiment: Experiment) -> Callable[..., Risks]:
    learner, n, population = experiment.learner, experiment.n, experiment.population
    probabilities: Floats = population.probabilities  # type: ignore[attr-defined]
    refit, cumulative = refits_of(learner, population, n), np.cumsum(probabilities)  # type: ignore[arg-type]
    last, step = np.flatnonzero(probabilities)[-1], max(8, _CACHED_VALUES // len(probabilities))
    # The default evaluator's risks follow from the same fits, so they are not made twice.
    evaluator = None if type(learner).evaluator is Learner.evaluator else learner.evaluator(population, n)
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
        risks, columns = (
            Risks.joined(parts) if evaluator is None else evaluator(samples, rng),
            _joined(tables),
        )
        room = 1e-4 + risks.solver_error + float(columns["change_error"].max())
        if parts and not np.allclose(risks.true, Risks.joined(parts).true, rtol=1e-4, atol=room):
            raise ValueError(
                f"The evaluator of {experiment.info.label} and its single fits give different true risks, so "
                "its stability cannot be measured. Make evaluator, fit and losses describe one rule."
            )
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
        extra = dict(own.extra)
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
        return Risks(own.losses.mean(axis=1), base.losses.mean(axis=1), float(np.max(base.errors)), extra)
