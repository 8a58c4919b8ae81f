"""Fitting and scoring any learner, one dataset at a time. Every caller goes through `Fits`."""

import copy
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from typing import Any

import numpy as np

from stabgen.core.loss import Loss, OfModel, flat
from stabgen.core.measure import Outputs
from stabgen.core.population import Finite, Samples
from stabgen.core.protocols import Described, Seeded, Stacked
from stabgen.core.risks import Evaluator, Risks
from stabgen.rows import take
from stabgen.text import listed
from stabgen.validation import Floats, Integers

Quantities = Mapping[str, Callable[[Any, Any, Any], Any]]
"""Functions of a model and its training rows, by name."""
NO_QUANTITIES: Quantities = {}
# The sum of the squares of a cell's values stays finite.
_LARGEST_QUANTITY = 1e100


def loss_of(learner: Any) -> Loss:
    """The learner's ``losses``, with their bound and name."""
    if isinstance(learner, Described):
        return learner.own_loss()
    given, method = getattr(learner, "loss", None), f"{type(learner).__name__}.losses"
    name = given if isinstance(given, str) else f"{learner.name} loss"
    return Loss(
        OfModel(learner.losses), 1.0 if learner.loss_bound is None else learner.loss_bound, name, method
    )


def rows_for(learner: Any, table: Finite) -> tuple[Any, Any]:
    """The table's rows and targets, as the learner's ``fit`` takes them."""
    if isinstance(learner, Described):
        return learner.rows_of(table)
    if learner.classifies and table.labels is None:
        raise ValueError(f"The learner {learner.name} needs class labels, and {table.name} has none.")
    return table.X, table.labels if learner.classifies else table.y


def predicted_by(learner: Any, model: Any, X: Any) -> Any:
    """The learner's predictions, as floats or else as labels. None if it makes none."""
    if (answers := learner.predict(model, X)) is None:
        return None
    is_label = learner.classifies or np.asarray(answers).dtype.kind not in "iuf"
    return np.asarray(flat(answers), object if is_label else np.float64)


class Fits:
    """Fits a learner to some rows of a pool, and scores its models on others. Its code only gets copies.

    Of a precomputed kernel, a model sees the columns of its training rows alone.
    """

    def __init__(self, learner: Any, X: Any, y: Any) -> None:
        self.learner, self.X, self.y, self.loss = learner, X, y, loss_of(learner)
        self.takes_kernel: bool = getattr(learner, "takes_kernel", False)
        self._is_seeded, self._is_described = isinstance(learner, Seeded), isinstance(learner, Described)

    def rows(self, points: Integers | None, training: Integers | None = None) -> tuple[Any, Any]:
        """A copy of the ``points``, or of all rows, for a model of the ``training`` rows."""
        return take(self.X, points, training if self.takes_kernel else None), take(self.y, points)

    def model(self, training: Integers, seed: int = 0) -> Any:
        learner, rows = self.learner, self.rows(training, training)
        with self._naming_missing_classes(training):
            model = learner.fit_seeded(*rows, seed) if self._is_seeded else learner.fit(*rows)
        if model is learner:
            raise ValueError(
                f"{type(learner).__name__}.fit must return a model of its own, and not the learner, which "
                "all datasets share. A class whose fit returns self is an estimator: do not subclass Learner."
            )
        return model

    def outputs(
        self, model: Any, points: Integers | None, training: Integers | None, wanted: Sequence[str] = ()
    ) -> Outputs:
        """The model's losses, and those of its "predictions", "labels" and "weights" that are ``wanted``."""
        learner, found = self.learner, dict[str, Any]()
        with self._naming_missing_classes(training):
            losses = self.loss(model, *self.rows(points, training))[None]
            if "predictions" in wanted:
                X = self.rows(points, training)[0]
                answers = (
                    learner.predictions(model, X) if self._is_described else predicted_by(learner, model, X)
                )
                # Several outputs for each row have no one change.
                found["predictions"] = _lines([answers]) if np.size(answers) == losses.size else None
            if "labels" in wanted and learner.classifies:
                found["labels"] = _lines([learner.predict(model, self.rows(points, training)[0])])
            if "weights" in wanted:
                found["weights"] = _lines([learner.weights(model)])
        error = getattr(model, "solver_error", 0.0)
        return Outputs(losses, errors=error if isinstance(error, float) else 0.0, **found)

    def quantities(self, functions: Quantities, model: Any, training: Integers) -> dict[str, Floats]:
        """The value of each function. One may change the model, so this must be its last use."""
        found = {}
        for left, (name, function) in zip(range(len(functions), 0, -1), functions.items(), strict=True):
            own = model
            with suppress(Exception):  # not every model can be copied
                own = copy.deepcopy(model) if left > 1 else model
            shown = self.learner.for_user(own) if self._is_described else own
            with self._naming_missing_classes(training):
                found[name] = _quantity(name, function, shown, *self.rows(training, training))
        return found

    def of_batch(
        self,
        samples: Samples,
        rows: Integers,
        wanted: Sequence[str] = (),
        quantities: Quantities = NO_QUANTITIES,
    ) -> Outputs:
        """Fit each line of ``rows``, and score the whole pool."""
        seeds = [0] * len(rows) if samples.seeds is None else samples.seeds.tolist()
        models: Iterator[Any] = (self.model(at, seed) for at, seed in zip(rows, seeds, strict=True))
        if isinstance(self.learner, Stacked):
            models = self.learner.fit_stacked(self.X, self.y, rows, seeds)
        each = [
            self.outputs(model, None, at, wanted)._replace(extra=self.quantities(quantities, model, at))
            for model, at in zip(models, rows, strict=True)
        ]
        return Outputs(
            np.concatenate([one.losses for one in each]),
            _lines([one.predictions for one in each]),
            _lines([one.weights for one in each]),
            np.array([one.errors for one in each]),
            extra={name: np.concatenate([one.extra[name] for one in each]) for name in each[0].extra},
        )

    @contextmanager
    def _naming_missing_classes(self, training: Integers | None) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            if training is None or not self.learner.classifies:
                raise
            known = getattr(self.learner, "classes", None)
            missing = np.setdiff1d(self.y if known is None else known, self.y[training])
            if not len(missing):
                raise
            raise ValueError(
                f"A dataset of {len(training):,} rows lacks the class {listed(missing.tolist())}, which may "
                f"be why the learner failed. A larger n makes that rarer. {type(error).__name__}: {error}"
            ) from error


def _quantity(name: str, function: Callable[..., Any], *arguments: Any) -> Floats:
    try:
        value = np.asarray(function(*arguments))
    except (Exception, SystemExit) as error:
        raise ValueError(f"The quantity {name} raised {type(error).__name__}: {error}") from error
    if value.size != 1 or value.dtype.kind not in "biuf" or not abs(float(value.item())) <= _LARGEST_QUANTITY:
        shown = f"{value.item()!r:.80}" if value.size == 1 else f"an array of shape {value.shape}"
        raise ValueError(f"The quantity {name} must give one finite number, within ±1e100; got {shown}.")
    return value.astype(np.float64).reshape(1)


def _lines(arrays: list[Any]) -> Any:
    if any(array is None for array in arrays) or len({np.shape(array) for array in arrays}) > 1:
        return None
    return np.stack([np.ravel(array) for array in arrays])


def risks_of(outputs: Outputs, samples: Samples, population: Finite) -> Risks:
    """The risks of models that were scored on the whole population."""
    true, error = outputs.losses @ population.probabilities, float(np.max(outputs.errors))
    return Risks(samples.mean(outputs.losses), true, error, outputs.extra)


def one_at_a_time(learner: Any, population: Finite, quantities: Quantities = NO_QUANTITIES) -> Evaluator:
    """The default evaluator: fit each dataset, and score the whole population."""
    fits = Fits(learner, *rows_for(learner, population))
    return lambda samples, rng: risks_of(
        fits.of_batch(samples, samples.rows(rng), quantities=quantities), samples, population
    )
