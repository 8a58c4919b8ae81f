"""The learner ``network``: its settings, and what it needs of a population."""

import warnings
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from inspect import signature
from itertools import pairwise
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np

from stabgen.core.loss import LOSS_BOUND, Loss
from stabgen.core.population import Finite, Population, Sampled, power_of_two_below
from stabgen.extras import require
from stabgen.importing import locate, name_of
from stabgen.learners import requirements
from stabgen.learners.adapter import EstimatorAdapter
from stabgen.learners.as_estimator import AsEstimator
from stabgen.learners.base import SCALE, BuiltIn
from stabgen.learners.losses import MARGIN_LOSSES
from stabgen.learners.row_losses import checked_loss
from stabgen.learners.scaling import for_function
from stabgen.validation import NON_NEGATIVE, ArgumentError, Floats, Integers, Range, one_of, whole_numbers

if TYPE_CHECKING:
    from stabgen.learners.network.model import TrainedNetwork
    from stabgen.learners.network.training import Trainer

MAX_STACK, STACK_BYTES = 256, 2**27
_MAX_WEIGHTS, _TRIAL_ROWS = 10**8, 14
_STEP_SIZES = {"sgd": 0.05, "adam": 0.001}
_MOMENTUM = Range("a number from 0 to below 1", 0, 1, includes_low=True)
_MODULE = "a function f(features, outputs) that returns a torch.nn.Module"


@dataclass(frozen=True, kw_only=True)
class Network(BuiltIn):
    """``epochs`` passes of SGD or Adam over shuffled batches, on the mean cross-entropy or squared error.

    The network has ReLU layers of the sizes ``hidden``, or is ``module(features, outputs, **params)``.
    It is scored as a user's estimator is, under any loss, and nothing is proved about it.
    """

    name: ClassVar[str] = "network"
    is_randomised: ClassVar[bool] = True
    takes_any_loss: ClassVar[bool] = True

    hidden: Sequence[int] | int | None = None
    module: Any = None
    params: Mapping[str, Any] | None = None
    objective: str | None = None
    epochs: int = 8
    batch_size_: int = 10
    optimizer: str = "sgd"
    step_size: float | None = None
    momentum: float = 0.0
    weight_decay: float = 0.0
    loss: Any = None
    loss_bound: float | None = None  # type: ignore[assignment, misc]
    margin: float = 1.0
    target_bound: float | None = None
    scorer: EstimatorAdapter = field(default=None, init=False, compare=False, repr=False)  # type: ignore[assignment]
    trainer: "Trainer" = field(default=None, init=False, compare=False, repr=False)  # type: ignore[assignment]
    stack: int = field(default=1, init=False, compare=False, repr=False)

    def __post_init__(self) -> None:
        super().__post_init__()
        self._check(whole_numbers(1, 10**6), "epochs")
        self._check(SCALE, "step_size", "margin", "target_bound")
        self._check(_MOMENTUM, "momentum")
        self._check(NON_NEGATIVE, "weight_decay")
        self._check(LOSS_BOUND, "loss_bound")
        self._at_most_one_of("module", "hidden")
        if one_of("optimizer", self.optimizer, _STEP_SIZES) == "adam" and self.momentum:
            raise ArgumentError("momentum", self.momentum, "left out for adam, which has its own")
        if self.objective is not None:
            one_of("objective", self.objective, ("cross_entropy", "squared"))
        settle = partial(object.__setattr__, self)
        settle("batch_size_", whole_numbers(1, 10**9).integer("batch_size", self.batch_size_))
        settle("step_size", self.step_size or _STEP_SIZES[self.optimizer])
        settle("loss", checked_loss(self.loss))
        if self.params is not None and not (self.module and isinstance(self.params, Mapping)):
            raise ArgumentError("params", self.params, "a mapping of further keywords for a module")
        if isinstance(self.module, str):
            require("torch", extra="torch")  # before the user's file fails to import it
            settle("module", locate("module", self.module, _MODULE))
        if self.module is None:
            sizes = whole_numbers(1, 10**6).array("hidden", 32 if self.hidden is None else self.hidden)
            settle("hidden", tuple(int(size) for size in sizes.flat))
        elif not callable(self.module) or (
            hasattr(self.module, "forward") and not isinstance(self.module, type)
        ):
            hint = "Each dataset needs a new module, so give the function that makes one."
            raise ArgumentError("module", self.module, _MODULE, hint)

    @property
    def classifies(self) -> bool:  # type: ignore[override]
        return self.objective != "squared"

    @property
    def prediction_range(self) -> float:
        return 1.0 if self.classifies else np.inf

    def with_defaults(self, population: Finite, n: int) -> Self:
        return self.resolve(population, n)  # type: ignore[arg-type]

    def resolve(self, population: Population, n: int) -> Self:
        require("torch", extra="torch")
        label, table = self.label or self.name, requirements.finite(self.label or self.name, population)
        classifies = self.loss in MARGIN_LOSSES if isinstance(self.loss, str) else table.labels is not None
        learner = replace(self, objective=self.objective or ("cross_entropy" if classifies else "squared"))
        classes = None
        if learner.classifies:
            requirements.labels(label, table)
            classes = requirements.classes(table)
        scoring = {name: getattr(self, name) for name in ("loss", "loss_bound", "margin", "target_bound")}
        scorer = EstimatorAdapter(class_=AsEstimator(learner, classes), label=label, **scoring)
        scorer = scorer.resolve(population, n)  # type: ignore[assignment]
        learner = replace(learner, **{name: getattr(scorer, name) for name in scoring})
        object.__setattr__(learner, "scorer", scorer)
        learner._prepare(table, classes, n, 1 if isinstance(population, Sampled) else _most(population, n))
        return learner

    def _prepare(self, table: Finite, classes: Any, n: int, most: int) -> None:
        """Try the module out, and size its stack from the problem alone."""
        from stabgen.learners.network import training, trial

        X, y = self.rows_of(table)
        sizes = X.shape[1], 1 if classes is None else len(classes)
        hidden = self.hidden if isinstance(self.hidden, tuple) else ()
        if sum(a * b for a, b in pairwise([sizes[0], *hidden, sizes[1]])) > _MAX_WEIGHTS:
            raise ArgumentError("hidden", self.hidden, f"layers with at most {_MAX_WEIGHTS:,} weights in all")
        options = {"lr": self.step_size, "weight_decay": self.weight_decay}
        params = for_function(dict(self.params), signature(self.module).parameters) if self.params else {}
        trainer = training.Trainer(
            make=partial(self.module or partial(training.perceptron, hidden), *sizes, **params),
            classes=classes,
            epochs=self.epochs,
            batch_size=self.batch_size_,
            optimizer=self.optimizer,
            options=options | ({"momentum": self.momentum} if self.momentum else {}),
        )
        some = np.random.default_rng(0).integers(len(y), size=_TRIAL_ROWS)
        try:
            if self.module:
                trainer = replace(trainer, make=trial.unshared(trainer.make))
            size = trial.footprint(trainer, X[some])
            obstacle = self.module and trial.obstacle(trainer, X[some], _coded(y[some], classes))
        except Exception as error:
            cause = str(error) if type(error) is ValueError else f"{type(error).__name__}: {error}"
            raise ValueError(
                f"The module {name_of(self.module)} cannot be used: {cause.rstrip('.')}. "
                f"It was called with (features, outputs) = {sizes}."
            ) from error
        # Weights, gradients and the optimiser's state; a batch's activations; the rows; and the results.
        each = 16 * size.state + 3 * size.row * min(n, self.batch_size_) + 32 * n + 80 * len(y)
        stack = power_of_two_below(min(most, STACK_BYTES / each))
        if obstacle and stack > 1:
            notice = (
                f"The module {name_of(self.module)} cannot be stacked, so it is trained one model at a time"
            )
            warnings.warn(f"{notice}: {obstacle.rstrip('.')}.", stacklevel=2)
        object.__setattr__(self, "stack", 1 if obstacle else stack)
        object.__setattr__(self, "trainer", replace(trainer, rows_at_once=max(1, 2**24 // size.row)))

    def rows_of(self, population: Finite) -> tuple[Any, Any]:
        label, y = self.label or self.name, self.scorer.rows_of(population)[1]
        targets = y if self.classifies else requirements.targets(label, population, -np.inf, np.inf)
        return requirements.features(label, population), targets

    def own_loss(self) -> Loss:
        return self.scorer.own_loss()

    def losses(self, model: Any, X: Any, y: Any) -> Floats:
        return self._settled(X, y).own_loss()(model, X, y)

    def _settled(self, X: Any, y: Any) -> Self:
        """A network that a user's own learner holds may never have met a population."""
        return self if self.trainer else self.with_defaults(Finite(X, np.asarray(y), name="rows"), len(y))

    def predictions(self, model: Any, X: Any) -> Any:
        if self.classifies and len(model.classes_) == 2:
            return model.predict_proba(X)[:, 1]
        return super().predictions(model, X)

    def for_user(self, model: Any) -> Any:
        return model

    def batch_size(self, population: Any, n: int) -> int:
        return self.stack

    def fit(self, X: Any, y: Any) -> "TrainedNetwork":
        return self.fit_seeded(X, y, 0)

    def fit_seeded(self, X: Any, y: Any, seed: int) -> "TrainedNetwork":
        trainer = self._settled(X, y).trainer
        return trainer.alone(np.asarray(X, dtype=np.float64), _coded(y, trainer.classes), seed)

    def fit_stacked(self, X: Any, y: Any, rows: Integers, seeds: Sequence[int]) -> Iterator["TrainedNetwork"]:
        targets = _coded(y, self.trainer.classes)
        for start in range(0, len(rows), self.stack):
            part = slice(start, start + self.stack)
            if len(rows[part]) == 1:
                yield self.trainer.alone(X[rows[start]], targets[rows[start]], seeds[start])
            else:
                yield from self.trainer.stacked(X, targets, rows[part], seeds[part])


def _most(population: Any, n: int) -> int:
    return min(MAX_STACK, population.block_size(n)) if isinstance(population, Population) else 1


def _coded(y: Any, classes: Any) -> Any:
    """Labels as their positions among the ``classes``, or numbers as floats."""
    if classes is None:
        return np.asarray(y, dtype=np.float64)
    if not (is_known := np.isin(y, classes)).all():
        new = np.asarray(y)[~is_known].tolist()[0]
        raise ValueError(f"The network has no output for the class {new!r}, which its trial sample lacked.")
    return np.searchsorted(classes, y)
