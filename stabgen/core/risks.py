"""What an evaluator returns."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any, NamedTuple

import numpy as np

from stabgen.validation import Floats


class Risks(NamedTuple):
    """Hold the risks of a batch of datasets, as the function from `Learner.evaluator` returns them.

    Attributes
    ----------
    empirical, true : ndarray of shape (datasets,)
        The mean training loss of each dataset's model, and its expected loss on a new row.
    solver_error : float
        The most that an inexact solver moved any of those risks. It is 0 by default.
    extra : mapping of str to ndarray
        Further quantities, each with a number for each dataset. They become columns of the results.

    Examples
    --------
    >>> import numpy as np
    >>> risks = Risks(empirical=np.array([0.25, 0.5]), true=np.array([0.5, 0.5]))
    >>> (risks.true - risks.empirical).tolist()
    [0.25, 0.0]
    """

    empirical: Floats
    true: Floats
    solver_error: float = 0.0
    extra: Mapping[str, Floats] = {}

    @classmethod
    def from_columns(cls, columns: Mapping[str, Floats], solver_error: float) -> "Risks":
        extra = dict(columns)
        return cls(extra.pop("empirical_risk"), extra.pop("true_risk"), solver_error, extra)

    def columns(self) -> dict[str, Floats]:
        return {"empirical_risk": self.empirical, "true_risk": self.true, **self.extra}

    def take(self, datasets: Any) -> "Risks":
        columns = {name: values[datasets] for name, values in self.columns().items()}
        return self.from_columns(columns, self.solver_error)

    @classmethod
    def joined(cls, parts: Iterable["Risks"]) -> "Risks":
        tables, errors = zip(*((part.columns(), part.solver_error) for part in parts), strict=True)
        columns = {name: np.concatenate([table[name] for table in tables]) for name in tables[0]}
        return cls.from_columns(columns, max(errors))


Evaluator = Callable[[Any, np.random.Generator], Risks]
