"""What only some learners can do. Each is optional, and its absence costs at most speed."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple, Protocol, runtime_checkable

import numpy as np

from stabgen.core.loss import Loss
from stabgen.core.measure import Outputs
from stabgen.core.population import Finite, Samples
from stabgen.validation import Floats, Integers


class Edit(NamedTuple):
    """Each dataset loses the row ``removed``, which stands at ``positions``, and gains ``added``, if any."""

    positions: Integers
    removed: Integers
    added: Integers | None

    def applied(self, samples: Samples) -> Samples:
        n, each = samples.n - (self.added is None), np.arange(len(samples))
        if samples.indices is None:
            counts = samples.counts.copy()
            counts[each, self.removed] -= 1
            if self.added is not None:
                counts[each, self.added] += 1
            return Samples(n, samples.size, tallies=counts, seeds=samples.seeds)
        if self.added is None:
            indices = samples.indices[np.arange(samples.n) != self.positions[:, None]].reshape(-1, n)
        else:
            indices = samples.indices.copy()
            indices[each, self.positions] = self.added
        return Samples(n, samples.size, indices=indices, seeds=samples.seeds)


Refits = tuple[Outputs, Callable[[Edit], Outputs]]
"""The outputs of a batch's models, and a function that refits them after an edit."""


def refitting_by(outputs: Callable[[Samples], Outputs]) -> Callable[[Samples], Refits]:
    """For a learner that gains nothing from knowing the model before the edit."""
    return lambda samples: (outputs(samples), lambda edit: outputs(edit.applied(samples)))


@runtime_checkable
class Batched(Protocol):
    """Fits many datasets of a finite population, and their neighbours, at once."""

    def refits(self, population: Any, n: int) -> Callable[[Samples], Refits]: ...


class LeftOutScores(NamedTuple):
    """For each removed row, the refitted model's scores at the probes and at that row."""

    at_probes: Floats
    at_removed: Floats
    solver_error: float


@runtime_checkable
class LeavesOneOut(Protocol):
    """Knows its exact scores without each row of one dataset, a block of rows at a time, with no refit."""

    def scores_without(
        self, X: Floats, y: Floats, removed: Integers, probes: Floats
    ) -> Iterator[LeftOutScores]: ...


@runtime_checkable
class Seeded(Protocol):
    """Takes a seed for each dataset, which the dataset shares with its neighbours."""

    def fit_seeded(self, X: Any, y: Any, seed: int) -> Any: ...


@runtime_checkable
class Stacked(Protocol):
    """Gives the model of `Seeded.fit_seeded` for each line of ``rows``, and trains them together."""

    def fit_stacked(self, X: Any, y: Any, rows: Integers, seeds: Sequence[int]) -> Iterator[Any]: ...


@runtime_checkable
class Described(Protocol):
    """Says more of its rows, its loss and its predictions than a plain learner does."""

    def rows_of(self, population: Finite) -> tuple[Any, Any]:
        """The rows and targets as ``fit`` takes them. Here a learner checks what its proof assumes."""

    def own_loss(self) -> Loss:
        """Its ``losses``, with their bound and name."""

    def predictions(self, model: Any, X: Any) -> Any:
        """What ``prediction_change`` compares: probabilities or values as floats, or labels."""

    def for_user(self, model: Any) -> Any:
        """The model as a user's quantity gets it."""
