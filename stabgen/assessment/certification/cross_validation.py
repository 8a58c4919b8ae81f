"""Cross-validated fits on a sample of rows, by which tuning compares settings."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from stabgen.assessment.estimator_specs import EstimatorSpec
from stabgen.learners.trainable import Settings, Trainable
from stabgen.validation import Floats, Integers

FOLDS = 3


class Fold(NamedTuple):
    """A fitted model, with the positions of the rows that it saw and did not see."""

    learner: Trainable
    model: Any
    seen: Integers
    unseen: Integers


def with_strength(spec: EstimatorSpec, settings: Settings, scaled_C: float, n: int) -> dict[str, Any]:
    """``settings`` with the strength that gives ``scaled_C``, which is C n, on n rows."""
    if not spec.tunes_strength or (name := spec.learner.strength_name) is None:
        return dict(settings)
    return {**settings, name: spec.build(settings).learner_at(n).strength_at(scaled_C, n)}


def cross_fit(
    spec: EstimatorSpec,
    settings: Settings,
    scaled_C: float,
    X: Floats,
    y: NDArray[Any],
    kinds: Integers | None = None,
) -> Iterator[Fold]:
    """One fit per fold, with rows of one kind together. A fold may hold one class, so learners are bare."""
    folds = (np.arange(len(y)) if kinds is None else pd.factorize(kinds)[0]) % FOLDS
    for fold in range(FOLDS):
        seen, unseen = np.flatnonzero(folds != fold), np.flatnonzero(folds == fold)
        trial = {**with_strength(spec, settings, scaled_C, len(seen)), **spec.learner.trial_settings}
        learner, targets = spec.build(trial).learner_at(len(seen)), spec.centred(y[seen])
        model = learner.fit(X[seen], targets.astype(np.float64) if learner.takes_signs else targets)
        yield Fold(learner, model, seen, unseen)
