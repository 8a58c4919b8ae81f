"""What the methods of certification share: the table's split, a model to train, and a bound's record."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from stabgen.assessment.certification.division import Division
from stabgen.assessment.certification.model import TableModel
from stabgen.assessment.estimator_specs import EstimatorSpec
from stabgen.data.inputs import EncodedColumns, Inputs, RawColumns
from stabgen.data.pilot import Split
from stabgen.data.preprocessing import Encoder
from stabgen.data.targets import NumericTarget, Target
from stabgen.guarantees import Certificate
from stabgen.validation import Floats, Integers


@dataclass(frozen=True)
class Task:
    """A split table. ``raw_names`` are the columns of a model that takes them unencoded.

    Rows that share a number in ``kinds`` are about one subject, or may be copies of each other.
    """

    split: Split
    seed: int
    division: Division
    kinds: Integers
    raw_names: list[str] | None = None
    frame_labels: Mapping[str, Any] | None = None

    @property
    def given_target(self) -> Target:
        """The target with the labels that a user's estimator gets."""
        if isinstance(target := self.split.target, NumericTarget):
            return target
        return replace(target, labels=tuple(target.for_estimator(self.split.table).tolist()))

    @property
    def classifies(self) -> bool:
        return self.split.target.kind != "numeric"

    @property
    def lacks_range(self) -> bool:
        return isinstance(self.split.target, NumericTarget) and not self.split.target.is_stated

    @property
    def may_have_copies(self) -> bool:
        return len(self.division.tests) > 1

    def losses(self, loss: str, codes: Any, rows: Integers) -> Floats:
        """The certified loss of these predictions. Within a stated range, it never passes its cap of 1."""
        y = self.split.y[rows]
        if self.classifies:
            return np.asarray(codes != y, dtype=np.float64)
        return np.asarray(np.fmin(np.abs(codes - y) / 2, 1) ** (2 if loss == "squared" else 1))

    def weights(self, rows: Integers) -> Floats:
        """A weight for each row, such that each subject's add up to 1."""
        subjects = self.split.subjects[rows]
        return np.asarray(1 / np.bincount(subjects)[subjects])

    def mean(self, losses: Floats, rows: Integers) -> float:
        """The mean over subjects of each one's mean loss."""
        return min(1.0, float(np.average(losses, weights=self.weights(rows))))

    def best_constant(self, loss: str, rows: Integers) -> Any:
        """The commonest class among these rows, or their mean or median."""
        values, places = np.unique(self.split.y[rows], return_inverse=True)
        mass = np.bincount(places, self.weights(rows))
        if self.classifies:
            return values[mass.argmax()]
        median = values[np.searchsorted(mass.cumsum(), mass.sum() / 2)]
        return np.clip(np.average(values, weights=mass) if loss == "squared" else median, -1, 1)

    def trivial_risk(self, loss: str, rows: Integers) -> float:
        return self.mean(self.losses(loss, self.best_constant(loss, rows), rows), rows)

    def inputs_for(self, spec: EstimatorSpec | None, encoder: Encoder, seen: Integers) -> Inputs:
        """How rows reach the estimator of ``spec``, or else a user's, that trains on the ``seen`` ones."""
        if self.raw_names is not None:
            return RawColumns.of(self.split.table, self.raw_names, self.frame_labels, seen)
        if spec is None or spec.base_target is not None:
            return EncodedColumns(encoder, "named")
        return EncodedColumns(encoder, "unit_ball" if spec.learner.needs_scaled_rows else "standardised")

    def rows(self, inputs: Inputs, rows: Integers) -> Any:
        """These rows of the table, as `TableModel.predict` would prepare them."""
        if isinstance(inputs, EncodedColumns):
            return inputs.encoded(self.split.features.take(rows))
        table = self.split.table
        return inputs.rows(table.take(rows).following(inputs.conventions(table)))

    def model(self, predictor: Any, inputs: Inputs, loss: str, **options: Any) -> TableModel:
        table, target = self.split.table, self.split.target
        template = table.template_for(target.name)
        return TableModel(predictor, inputs, target, loss, template, inputs.conventions(table), **options)


class ClassBound(NamedTuple):
    """A proved bound on the error rate among rows of one class, with the test rows and errors behind it."""

    bound: float
    errors: int
    rows: int


@dataclass(frozen=True, kw_only=True)
class Certified:
    """A model with its bound, the rows that the bound counts, and the model's predictions for them.

    ``forecast`` estimates the bound if it counted another number of rows. ``class_bounds`` takes a delta.
    ``excess`` is how far the model's loss was above the best constant's in cross-validation or, without
    one, on the counted rows.
    """

    certificate: Certificate
    model: TableModel
    method: str
    learner: str
    settings: Mapping[str, Any] = field(default_factory=dict)
    rows: Integers
    codes: NDArray[Any]
    training_n: int
    forecast: Callable[[int], float]
    excess: float
    class_bounds: Callable[[float], dict[Any, ClassBound]] = lambda _: {}

    @property
    def is_constant(self) -> bool:
        return bool(np.all(self.codes == self.codes[0]))
