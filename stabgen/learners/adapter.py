"""Any scikit-learn estimator, or a user's own M(S, z), as a learner."""

import math
import warnings
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, ClassVar, Literal

import numpy as np

from stabgen.fingerprint import is_plain
from stabgen.learners import bare, estimator_losses, foreign, refitting, requirements
from stabgen.learners.base import LOSS_BOUND, SCALE, Learner
from stabgen.learners.loading import instantiate, seeded
from stabgen.learners.losses import REGRESSION_LOSSES, name_with_target_bound
from stabgen.learners.randomisation import is_randomised
from stabgen.learners.row_losses import Loss, checked_loss, resolve_loss
from stabgen.learners.trainable import has_proof
from stabgen.samples import Finite, Population, Sampled
from stabgen.validation import ArgumentError, Floats, Integers, one_of


def final_step(estimator: Any) -> Any:
    """The last step of a pipeline, or else the estimator itself."""
    while isinstance(steps := getattr(estimator, "steps", None), list) and hasattr(estimator, "named_steps"):
        estimator = steps[-1][1]
    return estimator


@dataclass(frozen=True, kw_only=True)
class EstimatorAdapter(Learner):
    """Fits ``class_(**params)`` to each dataset. An unset ``random_state`` is fixed at 0.

    A class with ``fit(X, y)`` and ``loss(X, y)`` brings its own loss. Only stabgen's own estimators have a
    proved gamma. ``change`` overrides the choice between removing and replacing a row to measure stability.
    """

    name: ClassVar[str] = "import"

    class_: Any
    params: Mapping[str, Any] | None = None
    loss: Any = None
    loss_bound: float | None = None
    margin: float = 1.0
    target_bound: float | None = None
    change: str | None = field(default=None, compare=False)
    classes: Any = field(default=None, init=False, compare=False, repr=False)

    def __post_init__(self) -> None:
        super().__post_init__()
        self._check(SCALE, "margin", "target_bound")
        self._check(LOSS_BOUND, "loss_bound")
        if self.change is not None:
            one_of("change", self.change, ("remove", "replace"))
        object.__setattr__(self, "class_", instantiate("class", self.class_, self.params))
        object.__setattr__(self, "params", None)
        object.__setattr__(self, "loss", checked_loss(self.loss))
        if self.loss is None and not (
            estimator_losses.has_own_loss(self.class_) or hasattr(self.class_, "predict")
        ):
            raise ArgumentError("class", self.class_, "a class with predict(X) or loss(X, y)")

    @cached_property
    def row_loss(self) -> Loss:
        """The loss of a resolved adapter, whose defaults are settled for its targets."""
        return resolve_loss(
            self.loss,
            self.class_,
            [0],
            bound=self.loss_bound,
            margin=self.margin,
            target_bound=self.target_bound,
        )

    @cached_property
    def _template(self) -> Any:
        return seeded(self.class_, 0, keep_given=True)

    @cached_property
    def takes_kernel(self) -> bool:
        return foreign.is_pairwise(self.class_)

    @cached_property
    def classifies(self) -> bool:
        if hasattr(self.class_, "__sklearn_tags__"):
            return estimator_losses.is_classifier(self.class_)
        return isinstance(self.loss, str) and self.loss not in REGRESSION_LOSSES

    @property
    def loss_name(self) -> str:
        name = self.row_loss.name
        return name_with_target_bound(name, self.target_bound) if isinstance(self.loss, str) else name

    @property
    def loss_description(self) -> str:
        return self.row_loss.description

    @property
    def largest_loss(self) -> float:
        return self.row_loss.bound

    @property
    def display_name(self) -> str:
        steps = [step for _, step in self.class_.steps] if final_step(self.class_) is not self.class_ else []
        names = [type(step).__name__ for step in steps or [self.class_] if hasattr(step, "fit")]
        return self.label or " + ".join(names)

    @property
    def prediction_range(self) -> float:
        return math.inf if self._predicts in ("predict", "decision_function") else 1.0

    def _settings(self) -> dict[str, Any]:
        settings = {**super()._settings(), "target_bound": self.target_bound or 1.0}
        return {
            name: value for name, value in settings.items() if name != "loss_bound" or value not in (None, 1)
        }

    def resolve(self, population: Population, n: int) -> Learner:
        if (ours := self._our_learner(n)) is not None:
            return ours.resolve(population, n)
        table = requirements.finite(self.display_name, population)
        requirements.check_sample_size(self.display_name, table, n)
        if self.takes_kernel:
            requirements.check_kernel(self.display_name, table, n)
        return self._settled(table, n)

    def resolve_sampled(self, population: Sampled, n: int) -> Learner:
        if (ours := self._our_learner(n)) is not None:
            return ours.resolve_sampled(population, n)
        if self.takes_kernel:
            raise requirements.misfit(self.display_name, population, "a table, for its precomputed kernel")
        table, learner = population.table(None, population.preview[1]), self
        # No sample shows the range of all targets, so one that leaves [-1, 1] has no range to be scaled by.
        is_wide = table.targets is not None and np.abs(table.targets).max() > 1
        if is_wide and self._scales_targets and self.target_bound is None:
            is_open = self.loss_bound is None
            learner = replace(self, loss_bound=math.inf) if is_open else replace(self, target_bound=1.0)
        return learner._settled(table, n)

    def _our_learner(self, n: int) -> Learner | None:
        """The learner inside one of our estimators, where its proved constant covers the chosen loss."""
        if not has_proof(self.class_) or callable(self.loss) or self.loss_bound not in (None, 1):
            return None
        ours = self._template.learner_at(n)
        if self.change not in (None, own := "replace" if ours.is_randomised else "remove"):
            raise ArgumentError("change", self.change, f"{own}, which this estimator's constant is about")
        chosen = {
            name: value
            for name in ("margin", "target_bound")
            if (value := getattr(self, name)) not in (None, 1)
        }
        learner: Learner = replace(
            ours, claimed_gamma=self.claimed_gamma, loss=self.loss or ours.loss, **chosen
        )
        return learner

    @property
    def _scales_targets(self) -> bool:
        """Whether the loss is a named one that clips the targets to ``target_bound``."""
        is_named = isinstance(self.loss, str) or (
            self.loss is None and not estimator_losses.has_own_loss(self.class_)
        )
        return is_named and not self.classifies and self.loss_bound in (None, 1)

    def _settled(self, table: Finite, n: int) -> "EstimatorAdapter":
        learner = self.for_targets(table, n)
        learner.rows_of(table)
        return learner

    def for_targets(self, table: Finite, n: int) -> "EstimatorAdapter":
        """This adapter with the classes, the default loss and the scale that the table's targets give it."""
        changes: dict[str, Any] = {}
        if has_proof(self.class_):  # its strength must not follow the size of a dataset that lost a row
            changes["params"] = self.class_.pinned_params(n)
        classes = requirements.classes(table)
        if self.loss is None and not estimator_losses.has_own_loss(self.class_):
            changes["loss"] = estimator_losses.default_loss_name(
                self.class_, 0 if classes is None else len(classes)
            )
            if classes is not None and len(classes) == 2 and not hasattr(self.class_, "__sklearn_tags__"):
                warnings.warn(
                    f"{self.display_name} does not say whether it classifies, so it is scored as a "
                    "regressor, by a squared error that is scaled into [0, 1]. Give the loss zero_one for "
                    "its error rate, or squared to keep this.",
                    stacklevel=2,
                )
        if self._scales_targets and self.target_bound is None and table.targets is not None:
            largest = float(np.abs(table.targets).max())
            changes["target_bound"] = largest if largest > 1 + requirements.ROUNDING else 1.0
        learner = replace(self, **changes)
        object.__setattr__(learner, "classes", classes)
        _ = learner.row_loss
        return learner

    def rows_of(self, population: Finite) -> tuple[Any, Any]:
        name, bound = self.display_name, self.target_bound or 1.0
        if self._scales_targets:
            return population.features, requirements.targets(name, population, -bound, bound)
        if self.classifies and isinstance(self.loss, str) and self.loss != "zero_one":
            requirements.signs(name, population)
        return super().rows_of(population)

    def sampled_rows(self, population: Sampled, X: Any, y: Any) -> tuple[Any, Any]:
        return X, self.rows_of(population.table(None, y))[1] if self._scales_targets else y

    def fit(self, X: Any, y: Any) -> Any:
        return foreign.fitted(self._template, X, y)

    def fit_rows(self, X: Any, y: Any, rows: Integers) -> Any:
        return foreign.fitted(self._template, X, y, rows, is_bare=self._is_bare)

    @cached_property
    def _is_bare(self) -> bool:
        return bare.is_bare(self._template) and not self.takes_kernel

    @property
    def is_thread_safe(self) -> bool:
        return self._is_bare and bare.is_thread_safe(self._template) and not callable(self.loss)

    @property
    def releases_gil(self) -> bool:
        return self.is_thread_safe and bare.is_tree(self._template)

    def losses(self, model: Any, X: Any, y: Any) -> Floats:
        if self._is_bare and isinstance(self.loss, str):
            model = bare.for_scoring(model, X, self.loss)
        return self.row_loss(model, X, y)

    @cached_property
    def _predicts(self) -> Literal["predict_proba", "decision_function", "labels", "predict"]:
        if not self.classifies:
            return "predict"
        if self.classes is not None and len(self.classes) == 2:
            if hasattr(self.class_, "predict_proba"):
                return "predict_proba"
            if hasattr(self.class_, "decision_function"):
                return "decision_function"
        return "labels"

    def predictions(self, model: Any, X: Any) -> Any:
        if self._predicts == "predict_proba":  # a small dataset may lack the second class
            is_second = np.asarray(getattr(model, "classes_", self.classes)) == self.classes[1]
            return np.asarray(model.predict_proba(X), dtype=np.float64)[:, : len(is_second)] @ is_second
        if self._predicts == "decision_function":
            return np.ravel(model.decision_function(X)).astype(np.float64)
        if not hasattr(model, "predict"):
            return None
        answers = np.ravel(model.predict(X))
        is_label = self._predicts == "labels" or answers.dtype.kind not in "iuf"
        return answers.astype(object if is_label else np.float64)

    def weights(self, model: Any) -> Floats | None:
        last = final_step(model)
        layers = getattr(last, "coefs_", None) or [getattr(last, "coef_", None)]
        if layers[0] is None:
            return None
        return np.concatenate(
            [np.ravel(each.toarray() if hasattr(each, "toarray") else each) for each in layers]
        )

    def change_for(self, population: Any, n: int) -> Literal["remove", "replace"]:
        X, y = refitting.check_repeatable_fits(self, population, n)
        tree = self.class_
        # Its seed only breaks ties between equally good splits, which some datasets have and others lack.
        is_greedy_tree = (
            is_plain(tree) and getattr(tree, "splitter", None) == "best" and not tree.max_features
        )
        return "remove" if is_greedy_tree and self.change is None else self.change_on(X, y)

    def change_on(
        self, X: Any, y: Any, *, seed: int = 0, losses: Floats | None = None
    ) -> Literal["remove", "replace"]:
        """As `change_for`, from trial fits to these rows. ``losses`` are theirs, if they are known."""

        def losses_after(estimator: Any, order: Integers | None) -> Floats:
            model = foreign.fitted(estimator, X, y, order)
            return self.row_loss(model, foreign.take(X, None, order if self.takes_kernel else None), y.copy())

        with warnings.catch_warnings(action="ignore"):  # the same ones come from the real fits
            try:
                losses = losses_after(self._template, None) if losses is None else losses
            except Exception as error:
                raise ValueError(
                    f"A trial fit of {self.display_name} failed. {type(error).__name__}: {error}"
                ) from error
            is_replaced = is_randomised(self._template, losses, losses_after, seed)
        return "replace" if (is_replaced if self.change is None else self.change == "replace") else "remove"
