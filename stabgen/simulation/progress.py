"""Collecting a cell's risks as workers return them, in any order."""

from contextlib import closing

import numpy as np

from stabgen.core.experiment import Experiment
from stabgen.core.risks import Risks
from stabgen.simulation.tasks import spans
from stabgen.simulation.workers import Workers
from stabgen.validation import Floats


class Progress:
    """The risks of ``plan`` so far, in memory."""

    def __init__(self, plan: Experiment) -> None:
        self.plan = plan
        self._columns: dict[str, Floats] = {}
        self._solver_error = 0.0
        self._is_missing = np.ones(plan.batches, dtype=bool)

    @property
    def missing(self) -> list[range]:
        """The batches that are still to be fitted."""
        return spans(self._is_missing)

    @property
    def fitted(self) -> list[range]:
        return spans(~self._is_missing)

    def add(self, batches: range, risks: Risks) -> None:
        self._place(self.plan.datasets_of(batches), risks)
        self._is_missing[batches.start : batches.stop] = False

    def complete(self, workers: Workers) -> Risks:
        """Fit whatever is missing, and return the risks of every dataset."""
        with closing(workers.fit(self.plan, self.missing)) as results:
            for batches, risks in results:
                self.add(batches, risks)
        if self.missing:
            raise RuntimeError(f"The workers returned no risks for the batches {self.missing[:3]}.")
        return self.risks()

    def risks(self) -> Risks:
        """Only the datasets of the ``fitted`` batches have meaningful values."""
        return Risks.from_columns(self._columns, self._solver_error)

    def _place(self, datasets: slice | np.ndarray, risks: Risks) -> None:
        columns = risks.columns()
        self._columns = self._columns or {name: np.empty(self.plan.datasets) for name in columns}
        if columns.keys() != self._columns.keys():
            raise ValueError(
                f"The learner {self.plan.learner.name} must give the same quantities for every dataset; "
                f"got {', '.join(columns)} after {', '.join(self._columns)}."
            )
        for name, values in columns.items():
            self._columns[name][datasets] = values
        self._solver_error = max(self._solver_error, float(risks.solver_error))
