"""Simulating a learner that is fitted to one dataset at a time, through its ``fit`` and ``losses``."""

import copy
import warnings
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from stabgen.fingerprint import is_known_class
from stabgen.learners import foreign, measures
from stabgen.learners.base import Evaluator, Learner, Risks, StabilityEvaluator, checked_losses
from stabgen.learners.independence import check_no_fresh_noise, depends_on_batch
from stabgen.learners.measures import Draw, Outputs, Refit
from stabgen.learners.randomisation import check_repeatable
from stabgen.samples import Finite, Sampled, Samples
from stabgen.validation import Floats, Integers

_TRAINING, _TEST, _SECOND_TEST, _REPLACEMENTS = range(1, 5)
_TRIAL_ROWS = 200


def _losses(learner: Learner, model: Any, X: Any, y: Any, columns: Integers | None = None) -> Floats:
    # Copies, since a user's code may write into what it is given.
    values = learner.losses(model, foreign.take(X, None, columns), y.copy())
    return checked_losses(values, len(y), f"{learner.display_name}.losses", learner.largest_loss)


def _outputs(learner: Learner, model: Any, X: Any, y: Any, rows: Any = None, *, in_full: bool) -> Outputs:
    """Those of one model, which was fitted to the ``rows`` of X if that is a precomputed kernel."""
    columns = rows if learner.takes_kernel else None
    losses, error = _losses(learner, model, X, y, columns)[None], getattr(model, "solver_error", 0.0)
    error = error if isinstance(error, float) else 0.0
    if not in_full:
        return Outputs(losses, errors=error)
    predictions = _stacked([learner.predictions(model, foreign.take(X, None, columns))])
    if predictions is not None and predictions.shape != losses.shape:
        predictions = None  # several outputs for each row have no one change
    return Outputs(losses, predictions, _stacked([learner.weights(model)]), error)


def _fitted(learner: Learner, X: Any, y: Any, datasets: Integers, *, in_full: bool) -> Outputs:
    """Fit each line of ``datasets``, and score every row."""
    each = [_outputs(learner, learner.fit_rows(X, y, rows), X, y, rows, in_full=in_full) for rows in datasets]
    losses, predictions, weights, errors, _ = map(list, zip(*each, strict=True))
    return Outputs(np.concatenate(losses), _stacked(predictions), _stacked(weights), np.array(errors))


def _stacked(arrays: list[Any]) -> Any:
    if any(array is None for array in arrays) or len({np.shape(array) for array in arrays}) > 1:
        return None
    return np.stack([np.ravel(array) for array in arrays])


def _risks(outputs: Outputs, samples: Samples, population: Finite) -> Risks:
    error = float(np.max(outputs.errors))
    return Risks(samples.mean(outputs.losses), outputs.losses @ population.probabilities, error)


def on_finite(learner: Learner, population: Finite) -> Evaluator:
    """Fit each dataset, and score the whole population."""
    X, y = learner.rows_of(population)

    def evaluate(samples: Samples, rng: np.random.Generator) -> Risks:
        return _risks(_fitted(learner, X, y, samples.rows(rng), in_full=False), samples, population)

    return evaluate


def with_stability(learner: Learner, population: Finite, n: int, *, replaces: bool) -> StabilityEvaluator:
    """The risks of the learner's own evaluator, with the columns of stability."""
    batched = learner.refits(population, n)
    # The default evaluator's risks follow from the same fits, so they are not made twice.
    evaluator = None if type(learner).evaluator is Learner.evaluator else learner.evaluator(population, n)
    refit = batched or _one_at_a_time(learner, population)

    def evaluate(samples: Samples, rng: np.random.Generator, draws: Sequence[Draw]) -> Risks:
        ordered = samples
        if batched is None or learner.is_randomised:
            ordered, draws = measures.in_order(samples, copy.deepcopy(rng), draws)
        parts = measures.on_finite(refit, ordered, population.probabilities, draws, replaces=replaces)
        if evaluator is None:
            bases, tables = zip(*parts, strict=True)
            losses = np.concatenate([base.losses for base in bases])
            error = max(float(np.max(base.errors)) for base in bases)
            risks = _risks(Outputs(losses, errors=error), samples, population)
        else:
            true, tables = zip(
                *((base.losses @ population.probabilities, table) for base, table in parts), strict=True
            )
            risks = evaluator(samples, rng)
            _check_agreement(learner, risks, np.concatenate(true), tables)
        return risks._replace(extra={**risks.extra, **measures.joined_columns(tables)})

    return evaluate


def _one_at_a_time(learner: Learner, population: Finite) -> Callable[[Samples], measures.Refits]:
    X, y = learner.rows_of(population)

    def outputs(samples: Samples) -> Outputs:
        assert samples.indices is not None
        return _fitted(learner, X, y, samples.indices, in_full=True)

    return measures.refitting_by(outputs)


def _check_agreement(
    learner: Learner, risks: Risks, true: Floats, tables: Sequence[dict[str, Floats]]
) -> None:
    """A subclass may change its evaluator and inherit the refits of another rule."""
    if is_known_class(type(learner)):
        return
    room = 1e-4 + risks.solver_error + max(float(table["change_error"].max()) for table in tables)
    if not np.allclose(risks.true, true, rtol=1e-4, atol=room):
        raise ValueError(
            f"The evaluator of {learner.display_name} and its single fits give different true risks, so its "
            "stability cannot be measured. Make evaluator, fit and losses describe one rule."
        )


def check_repeatable_fits(learner: Learner, population: Finite | Sampled, n: int) -> tuple[Any, Any]:
    """Refuse a learner whose refits differ by chance, and return the rows of the trial.

    They are as many at every n, if the learner accepts that, so that a sweep treats all its sizes alike.
    """
    check_no_fresh_noise(learner, "A measure of stability compares fits that differ by one row alone")
    sizes = list(dict.fromkeys([_TRIAL_ROWS, min(n, 1000)]))
    while True:
        rows = np.arange(size := sizes.pop(0))
        if isinstance(population, Sampled):
            X, y = learner.sampled_rows(population, *population.rows(0, 0, 2 * size))
            X = foreign.as_rows(X)
        else:
            X, y = learner.rows_of(population)
            drawn = np.random.default_rng(0).choice(len(y), 2 * size, p=population.probabilities)
            X, y = foreign.take(X, drawn, drawn if learner.takes_kernel else None), y[drawn]
        try:
            # New rows too, since any two fits of an interpolating learner agree on their own.
            with warnings.catch_warnings(action="ignore"):  # the same ones come from the real fits
                first, again = (_fitted(learner, X, y, rows[None], in_full=False).losses for _ in range(2))
        except Exception as error:
            if sizes:
                continue
            cause = f"{type(error).__name__}: {error}"
            raise ValueError(f"A trial fit of {learner.display_name} failed. {cause}") from error
        check_repeatable(learner.display_name, first, again)
        if isinstance(population, Sampled) and learner.has_user_code:
            _check_row_wise(learner, X, y, rows)
        return foreign.take(X, rows, rows if learner.takes_kernel else None), y[rows]


def _check_row_wise(learner: Learner, X: Any, y: Any, training: Integers) -> None:
    """On a sampled population, a left-out row is scored alone, which must not change its loss."""
    with warnings.catch_warnings(action="ignore"):
        model = learner.fit_rows(X, y, training)

        def losses(rows: Integers) -> Floats:
            return _losses(learner, model, foreign.take(X, rows), y[rows])

        together = losses(np.arange(len(y)))
        if depends_on_batch(losses, together, max(1.0, float(together.max()))):
            raise ValueError(
                f"{learner.display_name} gave a row another loss when it was scored with other rows, so its "
                "stability cannot be measured. Compute what it needs, such as a mean or a threshold, in fit."
            )


class SampledEvaluator:
    """Draws each dataset and its own test sample from the dataset's seed.

    With ``second_test``, each model is also scored on a sample that no pick has seen.
    """

    def __init__(
        self, learner: Learner, population: Sampled, n: int, *, second_test: bool, replaces: bool
    ) -> None:
        self._learner, self._population, self._n = learner, population, n
        self._second_test, self._replaces = second_test, replaces

    def __call__(self, seeds: Integers, rng: np.random.Generator, draws: Sequence[Draw] = ()) -> Risks:
        return Risks.joined(
            self._dataset(int(seed), [draw.take(at) for draw in draws]) for at, seed in enumerate(seeds)
        )

    def _rows(self, seed: int, stream: int, n: int) -> tuple[Any, Any]:
        X, y = self._learner.sampled_rows(self._population, *self._population.rows(seed, stream, n))
        return foreign.as_rows(X), y

    def _dataset(self, seed: int, draws: Sequence[Draw]) -> Risks:
        learner, size = self._learner, self._population.test_size
        training, test = self._rows(seed, _TRAINING, self._n), self._rows(seed, _TEST, size)
        model = learner.fit_rows(*training, np.arange(self._n))
        own, base = _losses(learner, model, *training), _outputs(learner, model, *test, in_full=bool(draws))
        extra = {}
        if draws:
            refits = self._refits(seed, training, test, own, draws)
            extra = measures.stability_columns(base, np.full(size, 1 / size), refits)
        extra["loss_variance"] = base.losses.var(axis=1, ddof=1)
        if self._second_test:
            extra["second_true_risk"] = _losses(learner, model, *self._rows(seed, _SECOND_TEST, size))[
                None
            ].mean(1)
        return Risks(own[None].mean(axis=1), base.losses.mean(axis=1), float(np.max(base.errors)), extra)

    def _refits(
        self, seed: int, training: tuple[Any, Any], test: tuple[Any, Any], own: Floats, draws: Sequence[Draw]
    ) -> Iterator[tuple[Refit, Refit]]:
        learner, n = self._learner, self._n
        # Not one row alone, since a sampler may misbehave at a size that no dataset has.
        spare = self._rows(seed, _REPLACEMENTS, max(len(draws), min(n, 1000)))
        X, y = foreign.stacked(training[0], spare[0]), np.concatenate([training[1], spare[1]])

        def refitted(rows: Integers, position: Integers) -> Refit:
            model, at = learner.fit_rows(X, y, rows), np.atleast_1d(position)
            after = _losses(learner, model, foreign.take(X, at), y[at])
            return Refit(_outputs(learner, model, *test, in_full=True), own[at], after)

        for position, uniform in draws:
            rows = np.arange(n)
            rows[position] = n + int(uniform * len(spare[1]))
            replaced = refitted(rows, position)
            yield replaced if self._replaces else refitted(np.delete(rows, position), position), replaced
