"""Whatever is audited, resolved as a sweep resolves it, with its full model."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from stabgen.assessment.auditing.rows import Data
from stabgen.core.fits import Fits, rows_for
from stabgen.core.info import Change
from stabgen.core.learner import Learner, is_learner_or_class, known_stability
from stabgen.core.population import Finite
from stabgen.estimators.from_learner import LearnerEstimator
from stabgen.guarantees import Stability
from stabgen.learners import foreign
from stabgen.learners.adapter import EstimatorAdapter
from stabgen.learners.independence import private_parts
from stabgen.learners.seeding import seeded
from stabgen.learners.trainable import has_proof
from stabgen.simulation.registry import requested_learner
from stabgen.text import one_line
from stabgen.validation import ArgumentError


@dataclass(frozen=True, eq=False)
class Audited:
    """The pool of ``fits`` is as the learner takes it: ``n`` training rows, and then any probes.

    ``estimator`` is the scikit-learn estimator that the learner stands for, if there is one, and ``change``
    what its mapping asked for.
    """

    fits: Fits
    n: int
    stability: Stability | None
    name: str
    estimator: Any
    change: Change | None

    @property
    def learner(self) -> Learner:
        learner: Learner = self.fits.learner
        return learner


def is_stable_estimator(estimator: Any) -> bool:
    """Whether it has a proved constant for each named loss. A user's learner may score in its own way."""
    return has_proof(estimator) and not isinstance(estimator, LearnerEstimator)


def is_learner(given: Any) -> bool:
    """Whether it names a learner, or is one. Anything else must be an estimator."""
    return isinstance(given, str | Mapping) or is_learner_or_class(given)


def audited_of(given: Any, pool: Data, n: int, options: Mapping[str, Any], seed: int) -> Audited:
    """An estimator, or whatever a sweep takes as a learner, with the ``options`` of its mapping."""
    try:
        mapping = given if isinstance(given, Mapping) else {"name": given}
        return _audited({**mapping, **options} if options else given, pool, n, seed)
    except ArgumentError as error:
        field = str(error.args[0]).removeprefix("learner.")
        raise ArgumentError(
            "estimator" if field in ("class", "learner") else field, *error.args[1:]
        ) from None


def _audited(given: Any, pool: Data, n: int, seed: int) -> Audited:
    request, table = requested_learner(given, n), Finite(*pool, name="of the audited rows")
    named, label = request.learner, request.label
    estimator: Any = None
    if type(named).fit is Learner.fit or type(named).losses is Learner.losses:
        raise ValueError(f"The learner {named.name} must define fit and losses to be audited.")
    if private := private_parts(named):
        raise ValueError(
            f"{type(private[0]).__name__} cannot be audited: each fit spends privacy and draws noise, which "
            "would drown the effect of a row, and an audit's output is not private. On rows that need no "
            "protection, audit the stable estimator underneath, with the C_ of a private fit as its C."
        )
    ours = None
    if isinstance(named, EstimatorAdapter):
        estimator = named.class_
        is_labelled, text = isinstance(given, Mapping) and given.get("label"), one_line(estimator)
        label = label if is_labelled or text.startswith("<") else text
        if foreign.is_pairwise(estimator):
            foreign.check_square(pool.take(np.arange(n)).X)
        named = replace(named, class_=seeded(estimator, seed, keep_given=True))
        request, ours = replace(request, learner=named), named.last_learner(table, n)
    if ours is not None and is_stable_estimator(estimator):
        # Our estimators bring rows within their bounds, where a learner refuses them.
        if ours.target_bound != estimator.learner_at(n).target_bound:
            allowed = "left out for a stabgen estimator, which has its own"
            raise ArgumentError("target_bound", ours.target_bound, allowed)
        rows = estimator.training_rows(*pool.take())
        ours = replace(ours, claimed_gamma=named.claimed_gamma).pinned(n)
        learner = ours.with_defaults(Finite(*rows, name=table.name), n)
    else:
        learner = request.resolved(table, n)
        # An audit proves nothing, so a target beyond a stated bound is scored as its loss clips it.
        rows = pool if isinstance(learner, EstimatorAdapter) else rows_for(learner, table)
    stability = known_stability(learner, n)
    if stability is None and ours is not None and (proved := ours.proved_stability(n)):
        stability = replace(proved, source="claimed")  # the proof does not cover a pipeline's earlier steps
    return Audited(Fits(learner, *rows), n, stability, label, estimator, request.change)
