"""Whatever is audited, as a `Learner` with its settings and its seed held fixed, and its full model."""

import warnings
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from stabgen.assessment.auditing.changes import Outputs
from stabgen.assessment.auditing.rows import Data
from stabgen.data.populations import FinitePopulation
from stabgen.errors import option
from stabgen.estimators import OutOfBoundsWarning
from stabgen.estimators.from_learner import LearnerEstimator
from stabgen.fingerprint import is_known_class
from stabgen.guarantees import Stability
from stabgen.learners import foreign, independence
from stabgen.learners.adapter import EstimatorAdapter, final_step
from stabgen.learners.base import LOSS_BOUND, SCALE, Learner, checked_losses, is_learner_or_class
from stabgen.learners.estimator_losses import has_own_loss
from stabgen.learners.loading import seeded
from stabgen.learners.randomisation import check_repeatable
from stabgen.learners.rescored import Rescored
from stabgen.learners.row_losses import Loss, checked_loss
from stabgen.learners.scored import Scored
from stabgen.learners.trainable import has_proof
from stabgen.simulation.registry import build_learner
from stabgen.text import one_line
from stabgen.validation import FINITE, ArgumentError, Floats, Integers

_POPULATION = "of the audited rows"


class LossOptions(NamedTuple):
    """What the user asked for. None leaves it to the estimator."""

    loss: Any
    loss_bound: float | None
    margin: float | None
    target_bound: float | None

    @classmethod
    def checked(cls, loss: Any, loss_bound: Any, margin: Any, target_bound: Any) -> "LossOptions":
        return cls(
            checked_loss(loss),
            None if loss_bound is None else LOSS_BOUND.number("loss_bound", loss_bound),
            None if margin is None else SCALE.number("margin", margin),
            None if target_bound is None else SCALE.number("target_bound", target_bound),
        )

    def given(self) -> dict[str, Any]:
        return {name: value for name, value in self._asdict().items() if value is not None}

    @property
    def is_built_in(self) -> bool:
        """Whether our learners can score by it themselves."""
        return not callable(self.loss) and self.loss_bound in (None, 1)

    def applied_to(self, learner: Any, n: int) -> Any:
        """One of our pinned learners, training as before but scored as chosen."""
        if self.target_bound not in (None, learner.target_bound):
            allowed = "left out for a stabgen estimator, which has its own"
            raise ArgumentError("target_bound", self.target_bound, allowed)
        return replace(learner, loss=self.loss or learner.loss, margin=self.margin or learner.margin).pinned(
            n
        )


@dataclass(frozen=True, eq=False)
class AuditedEstimator:
    """``model`` is the ``learner``'s fit to the first ``n`` rows of ``pool``. The probes are in it too.

    The pool is as the learner takes it: within its bounds, or a kernel with a column for each training row.
    ``estimator`` is the scikit-learn estimator that the learner stands for, if there is one, and ``on`` says
    whether losses or predictions are compared.
    """

    learner: Learner
    pool: Data
    n: int
    model: Any
    stability: Stability | None
    name: str
    estimator: Any = None
    on: str = "loss"

    @property
    def classifies(self) -> bool:
        return bool(getattr(self.learner, "classifies", False))

    @property
    def is_stable(self) -> bool:
        return is_stable_estimator(self.estimator)

    def claiming(self, gamma: float | None) -> "AuditedEstimator":
        """With a claimed constant, if there is one, in place of its own."""
        if gamma is None:
            return self
        bound, loss = self.learner.largest_loss, self.learner.loss_description
        if gamma > bound:
            raise ArgumentError("claimed_gamma", gamma, f"a number from 0 to {bound:g}")
        return replace(
            self, stability=Stability.remove_one(gamma, loss=loss, source="claimed", loss_bound=bound)
        )

    def rows_at(self, points: Integers | None, training: Integers | None = None) -> Data:
        """A copy of the ``points``, or of all rows, for a model of the ``training`` rows, or of all ``n``."""
        return self.pool.take(points, training if self.learner.takes_kernel else None)

    def outputs_at(self, points: Integers | None, model: Any, training: Integers | None = None) -> Outputs:
        return self.outputs_of(lambda _: model, points, training)

    def outputs_of(
        self, model_for: Callable[[Any], Any], points: Integers | None, training: Integers | None = None
    ) -> Outputs:
        """Those of ``model_for(X)``. Each call gets rows of its own, since a model may write into them."""
        learner, (X, y) = self.learner, self.rows_at(points, training)
        values = learner.losses(model_for(X), X, y)
        values = losses = checked_losses(
            values, len(y), f"{learner.display_name}.losses", learner.largest_loss
        )
        if self.on == "prediction":
            X = self.rows_at(points, training).X
            values = self._checked_predictions(learner.predictions(model_for(X), X), len(y))
        labels = None
        if self.classifies:
            X = self.rows_at(points, training).X
            labels = learner.predict(model_for(X), X)
        return Outputs(losses, values, None if labels is None else np.array(labels).ravel())

    def _checked_predictions(self, predictions: Any, rows: int) -> Any:
        needs = f"{option('on', 'prediction')} needs one finite number or one label for each row"
        if predictions is None:
            raise ValueError(f"{needs}, and {self.name} has no predict method.")
        values = np.array(predictions)
        if values.shape != (rows,):
            raise ValueError(f"{needs}; {self.name} gave the shape {values.shape} for {rows:,} rows.")
        if values.dtype.kind not in "iuf":
            return values.astype(object)
        if not np.isfinite(values).all():
            raise ValueError(f"{needs}; {self.name} gave {values[~np.isfinite(values)][0]}.")
        return values.astype(np.float64)

    def solver_error(self, model: Any) -> float:
        error = 0.0 if isinstance(self.learner, EstimatorAdapter) else getattr(model, "solver_error", 0.0)
        return float(error)

    def is_randomised(self, seed: int) -> bool:
        """Whether removing a row would reshuffle the others. Trial fits tell, for a foreign estimator."""
        learner, training = self.learner, np.arange(self.n)
        if isinstance(learner, EstimatorAdapter):
            losses = learner.losses(self.model, *self.rows_at(training))
            return learner.change_on(*self.pool.take(training), seed=seed, losses=losses) == "replace"
        if not is_known_class(type(learner)):
            models = self.model, learner.fit_rows(*self.pool, training)
            check_repeatable(self.name, *(self.outputs_at(training, model).losses for model in models))
        return learner.replaces_rows(self.n)

    def depends_on_batch(self, full: Outputs) -> bool:
        """Whether a user's code is seen to answer a row by the other rows in the call."""
        if not isinstance(self.learner, EstimatorAdapter) and is_known_class(type(self.learner)):
            return False
        if self.estimator is not None and independence.is_known_row_wise(self.estimator):
            return False
        # A loss can hide what a prediction shows. A model that refuses a single row shows nothing.
        for view in (self, replace(self, on="prediction"))[: 1 + (self.on == "loss")]:
            with suppress(Exception), warnings.catch_warnings(action="ignore"):
                together = full.values if view is self else view._values_at(None)
                scale = None if together.dtype == object else max(1.0, float(np.abs(together).max()))
                if independence.depends_on_batch(view._values_at, together, scale):
                    return True
        return False

    def _values_at(self, points: Integers | None) -> Any:
        return self.outputs_at(points, self.model).values


def is_stable_estimator(estimator: Any) -> bool:
    """Whether it has a proved constant for each named loss. A user's learner may score in its own way."""
    return has_proof(estimator) and not isinstance(estimator, LearnerEstimator)


def is_learner(given: Any) -> bool:
    """Whether the registry has to build it. Anything else must be an estimator."""
    return isinstance(given, str | Mapping) or is_learner_or_class(given)


def fit_audited(given: Any, pool: Data, n: int, options: LossOptions, seed: int) -> AuditedEstimator:
    """Fit an estimator, or whatever a sweep takes as a learner, to the first ``n`` rows of the pool."""
    if not is_learner(given):
        return _fit_estimator(given, pool, n, options, seed)
    if overrides := options.given():
        given = {**(given if isinstance(given, Mapping) else {"name": given}), **overrides}
    learner = build_learner(given, n)
    if not isinstance(learner, EstimatorAdapter):
        return _fit_learner(learner, pool, n)
    margin = None if learner.margin == 1 else learner.margin
    options = LossOptions(learner.loss, learner.loss_bound, margin, learner.target_bound)
    audited = _fit_estimator(learner.class_, pool, n, options, seed).claiming(learner.claimed_gamma)
    return replace(audited, name=learner.label or audited.name)


def _fit_learner(learner: Learner, pool: Data, n: int) -> AuditedEstimator:
    """As in a sweep, a built-in learner refuses rows that are outside the bounds of its proof."""
    inner = learner.learner if isinstance(learner, Rescored) else learner
    if type(inner).fit is Learner.fit or type(inner).losses is Learner.losses:
        raise ValueError(f"The learner {inner.name} must define fit and losses to be audited.")
    try:
        table = FinitePopulation(*pool, name=_POPULATION)
    except ValueError:
        if isinstance(inner, Scored):
            raise
        table = _targets_alone(pool.y)
    resolved = learner.resolve(table, n)
    X, y = resolved.rows_of(table)
    # Frames and texts reach a learner as they were given, unless it has prepared the rows.
    pool = Data(pool.X if X is table.features and not isinstance(inner, Scored) else X, y)
    model = resolved.fit_rows(*pool, np.arange(n))
    return AuditedEstimator(resolved, pool, n, model, resolved.known_stability(n), learner.display_name)


def _fit_estimator(estimator: Any, pool: Data, n: int, options: LossOptions, seed: int) -> AuditedEstimator:
    for part in independence.private_parts(estimator):
        kind = part if isinstance(part, type) else type(part)
        raise ValueError(
            f"{kind.__name__} cannot be audited: each fit spends privacy and draws noise, which "
            "would drown the effect of a row, and an audit's output is not private. On rows that need no "
            "protection, audit the stable estimator underneath, with the C_ of a private fit as its C."
        )
    template, training = seeded(estimator, seed, keep_given=True), np.arange(n)
    name = type(estimator).__name__ if (text := one_line(estimator)).startswith("<") else text
    if foreign.is_pairwise(template):
        foreign.check_square(pool.take(training).X)
    if is_stable_estimator(template) and options.is_built_in:
        fitted = template.fit(*pool.take(training))
        with warnings.catch_warnings(action="ignore", category=OutOfBoundsWarning):
            pool = Data(*fitted.bounded_rows(*pool))
        ours = options.applied_to(fitted.learner_, n).with_defaults(_targets_alone(pool.y[:n]), n)
        proved = fitted.stability_ and ours.proved_stability(n)
        return AuditedEstimator(ours, pool, n, fitted.model_, proved, name, estimator)
    stability = None
    if is_stable_estimator(last := final_step(template)):
        last.set_params(**last.pinned_params(n))
        ours = last.learner_at(n)
        if options.is_built_in:
            ours = options.applied_to(ours, n)
            # The proof does not cover the earlier steps, so for the pipeline it is only a claim.
            stability = (proved := ours.proved_stability(n)) and replace(proved, source="claimed")
            loss = Loss(partial(_last_step_losses, ours), 1.0, ours.loss_name, ours.loss_description)
            options = LossOptions(loss, None, None, None)
        elif options.loss is None:
            options = options._replace(loss=ours.loss_name, margin=options.margin or ours.margin)
    learner = _adapter(template, pool.y, n, options)
    return AuditedEstimator(learner, pool, n, learner.fit_rows(*pool, training), stability, name, estimator)


def _adapter(template: Any, y: Any, n: int, options: LossOptions) -> EstimatorAdapter:
    try:
        adapter = EstimatorAdapter(class_=template, **options.given())
        is_named = isinstance(adapter.loss, str) or (adapter.loss is None and not has_own_loss(template))
        if is_named and not adapter.classifies:
            y = FINITE.array("a regressor's y", y)
        # Labels of any type give the number of classes. A user's own loss may take any targets.
        table = _targets_alone(y if is_named and not adapter.classifies else np.zeros(len(y)))
        table.labels = y if adapter.classifies else None
        return adapter.for_targets(table, n)
    except ArgumentError as error:
        if error.args[0] != "class":
            raise
        raise ArgumentError("estimator", *error.args[1:]) from None


def _targets_alone(y: Any) -> FinitePopulation:
    """A table for a learner to settle its defaults on. An audit proves nothing, so it may read the rows."""
    return FinitePopulation(np.zeros((len(y), 1)), y, name=_POPULATION)


def _last_step_losses(learner: Learner, pipeline: Any, X: Any, y: Any) -> Floats:
    while (last := final_step(pipeline)) is not pipeline:
        X, pipeline = pipeline[:-1].transform(X) if len(pipeline) > 1 else X, pipeline[-1]
    return learner.losses(last.model_, *last.bounded_rows(X, y))
