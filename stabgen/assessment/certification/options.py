"""From the options of `certify` to the models that it trains, and the method that bounds each."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from stabgen.assessment.certification import holdout, user_models
from stabgen.assessment.certification.task import Certified, Task
from stabgen.assessment.certification.training_bounds import by_training_rows
from stabgen.assessment.estimator_specs import NOT_FOR_TABLES, EstimatorSpec, spec_for
from stabgen.data.targets import NumericTarget
from stabgen.errors import option
from stabgen.estimators.from_learner import LearnerEstimator
from stabgen.estimators.voters import VOTES
from stabgen.learners.estimator_losses import is_classifier
from stabgen.learners.losses import REGRESSION_LOSSES
from stabgen.learners.trainable import has_proof
from stabgen.validation import ArgumentError, one_of

METHODS = ("best", "stability", "out_of_bag", "holdout")
# The out-of-bag bound needs no stability: half the rows train each member, and half judge it.
_BAGS = {"bags": 15, "bag_size": 0.5}

# On so many test rows a holdout is tighter than the other methods, which take most of the time.
_LARGE_TEST = 4000


class Attempt(NamedTuple):
    """``run`` trains one model, and bounds its risk at a given delta."""

    learner: str
    method: str
    run: Callable[[float], Certified]


@dataclass(frozen=True, kw_only=True)
class Options:
    """What to certify. At most one of ``learner``, ``estimator`` and ``model`` is set."""

    learner: Any
    estimator: Any
    model: Any
    method: str | None
    loss: str | None
    vote: str | None
    params: Mapping[str, Any]

    @property
    def names_no_model(self) -> bool:
        """Whether the choice of the model is left to us."""
        named = (self.learner, self.estimator, self.model, self.vote)
        return not self.params and all(each is None for each in named)

    def attempts(self, task: Task) -> tuple[list[Attempt], Attempt | None]:
        """The models that share delta, and a holdout for comparison if none of them has one."""
        if self.loss is not None:
            if task.classifies:
                raise ArgumentError(
                    "loss", self.loss, "left out for classes, where the error rate is certified"
                )
            one_of("loss", self.loss, REGRESSION_LOSSES)
        if self.model is not None:
            run = partial(holdout.of_model, task, self.model, self._plain_loss(task))
            return [Attempt(user_models.name_of(self.model), "holdout", run)], None
        if task.lacks_range and self.method in ("stability", "out_of_bag"):
            raise ValueError(
                f"The method {self.method} needs a range of the target that you knew without the table. Give "
                f"it with {option('ranges')}, or use {option('method', 'holdout')}."
            )
        if self.estimator is not None:
            return self._for_estimator(task)
        learner = "subbagging" if self.learner is None and self.method == "out_of_bag" else self.learner
        spec = self._spec(task, learner, self.params)
        if self.method == "best" or (self.method is None and self.names_no_model):
            specs = [spec]
            if self.learner is None and not self.params and spec.name != "subbagging":
                specs.append(self._spec(task, "subbagging", {}))
            self._check_vote(task, any("vote" in each.setting_names for each in specs))
            pairs = [(each, m) for each in specs for m in dict.fromkeys((each.learner.methods[0], "holdout"))]
            return _for_best(
                task, [self._attempt(task, *pair) for pair in pairs], holdout.loss_of(task, spec)
            )
        method = self.method or ("holdout" if task.lacks_range else spec.learner.methods[0])
        if method not in spec.learner.methods:
            allowed = f"one of best, {', '.join(spec.learner.methods)} for the learner {spec.name}"
            raise ArgumentError("method", method, allowed)
        self._check_vote(task, "vote" in spec.setting_names and method != "holdout")
        if method == "holdout":
            return [self._attempt(task, spec, method)], None
        # Of the params only a base estimator carries over: the comparison's settings are tuned afresh.
        kept = {
            key: value for key, value in spec.given.items() if key == "estimator" or key not in self.params
        }
        afresh = replace(spec, given=kept)
        return [self._attempt(task, spec, method)], self._attempt(task, afresh, "holdout")

    def _for_estimator(self, task: Task) -> tuple[list[Attempt], Attempt | None]:
        if (own := self._as_learner(task)) is not None:
            return own.attempts(task)
        self._check_vote(task, self.method in ("out_of_bag", "best"))
        name, loss = user_models.name_of(self.estimator), self._plain_loss(task)
        tested = Attempt(name, "holdout", partial(holdout.of_estimator, task, self.estimator, loss))
        if self.method in (None, "holdout"):
            return [tested], None
        if self.method == "stability":
            hint = f"{name} has no proved stability here."
            raise ArgumentError("method", "stability", "holdout, out_of_bag or best for an estimator", hint)
        spec = self._spec(task, "subbagging", {"estimator": self.estimator})
        # Our own regressors have no intercept, and do best on a target from -1 to 1.
        takes_codes = has_proof(self.estimator) and getattr(self.estimator, "target_bound", 0) in (None, 1)
        target = None if takes_codes else task.given_target

        def bagged(delta: float) -> Certified:
            action = (
                "be subbagged, where a copy trains on half of the rows and predicts the others "
                f"({option('method', 'holdout')} does without that)"
            )
            with user_models.failure_named(self.estimator, action):
                return self._attempt(task, replace(spec, base_target=target), "out_of_bag").run(delta)

        out_of_bag = Attempt(spec.name, "out_of_bag", bagged)
        if self.method == "best":
            return _for_best(task, [out_of_bag, tested], loss)
        return [out_of_bag], self._attempt(task, spec, "holdout") if takes_codes else tested

    def _as_learner(self, task: Task) -> "Options | None":
        """One of our linear or kernel estimators as its learner, for which a table is scaled into bounds."""
        if not has_proof(self.estimator) or self.method == "out_of_bag":
            return None
        learner, params = self.estimator.learner_at(len(task.split.main)), self.estimator.get_params()
        if not learner.needs_scaled_rows or any(
            params.pop(name, 1) not in (None, 1) for name in NOT_FOR_TABLES
        ):
            return None
        own_loss = params.pop("loss")
        loss = self.loss or (None if task.classifies else own_loss)
        method = self.method or "holdout"
        return replace(self, estimator=None, learner=learner.name, method=method, params=params, loss=loss)

    def _plain_loss(self, task: Task) -> str:
        return "zero_one" if task.classifies else self.loss or "squared"

    def _check_vote(self, task: Task, has_vote: bool) -> None:
        if self.vote is None:
            return
        if not (has_vote and task.classifies):
            allowed = "left out, except for the learner subbagging on classes, without a holdout"
            raise ArgumentError("vote", self.vote, allowed)
        one_of("vote", self.vote, VOTES)

    def _spec(self, task: Task, learner: Any, params: Mapping[str, Any]) -> EstimatorSpec:
        split = task.split
        spec = spec_for(learner, split.target, rows=len(split.order), seed=task.seed, required=params)
        for name in params:
            one_of(f"a key of params for {spec.name}", name, spec.setting_names)
        for name in sorted(params.keys() & {"loss", "vote"}):
            raise ArgumentError(f"params.{name}", params[name], f"given as {option(name)}, not among params")
        spec = replace(spec, given={**spec.given, **params})
        if task.classifies and is_classifier(params.get("estimator")):
            spec = replace(spec, base_target=task.given_target)
        is_users = isinstance(spec.template, LearnerEstimator)
        # Of a score's losses, only the ramp is never below the error rate.
        loss = "ramp" if task.classifies and is_users and "stability" in spec.learner.methods else self.loss
        if loss is not None:
            if "loss" not in spec.setting_names:
                raise ArgumentError("loss", loss, f"left out for {spec.name}, which has no such setting")
            given = {key: value for key, value in spec.given.items() if key != "loss"}
            spec = replace(spec, fixed={**spec.fixed, "loss": loss}, given=given)
        can_centre = (
            isinstance(split.target, NumericTarget) and spec.learner.needs_scaled_rows and not is_users
        )
        if can_centre and len(pilot := np.intersect1d(split.pilot, task.division.train)):
            is_squared = spec.build(spec.given).learner_at(len(split.main)).loss == "squared"
            spec = replace(spec, centre=float((np.mean if is_squared else np.median)(split.y[pilot])))
        return spec

    def _attempt(self, task: Task, spec: EstimatorSpec, method: str) -> Attempt:
        fixed = dict(spec.fixed)
        if "vote" in spec.setting_names:
            fixed["vote"] = "majority" if method == "holdout" else self.vote or "randomised"
        if "out_of_bag" in spec.learner.methods and method != "stability" and "gamma" not in spec.given:
            fixed |= _BAGS
        spec = replace(spec, fixed=fixed)
        if method == "holdout":
            or_constant = self.method == "holdout" and self.names_no_model
            return Attempt(
                spec.name, method, partial(holdout.of_learner, task, spec, or_constant=or_constant)
            )
        spec.build(spec.given).stability_at(len(task.split.main))
        return Attempt(spec.name, method, partial(by_training_rows, task, spec, method))


def _for_best(task: Task, attempts: list[Attempt], loss: str) -> tuple[list[Attempt], None]:
    """Those of ``attempts`` that are worth a share of delta, and the constant."""
    tested = task.split.subjects[task.division.tests[0].rows]
    if task.lacks_range or len(np.unique(tested)) >= _LARGE_TEST:
        attempts = [each for each in attempts if each.method == "holdout"]
    return [*attempts, Attempt("constant", "holdout", partial(holdout.of_constant, task, loss))], None
