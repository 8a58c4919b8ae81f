"""A table's certificate, with its model and its baselines."""

import math
import os
from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from typing import Any, NamedTuple

from stabgen.assessment.certification import wording
from stabgen.assessment.certification.holdout import ClassBound
from stabgen.assessment.certification.model import TableModel
from stabgen.assessment.certification.storage import save_model
from stabgen.data.targets import NumericTarget
from stabgen.display import DisplayTable
from stabgen.guarantees import Certificate


class Alternative(NamedTuple):
    """A model that was tried, and its proved bound at its share of delta."""

    learner: str
    method: str
    certified_risk: float


@dataclass(frozen=True, kw_only=True, repr=False)
class TableCertificate(Certificate):
    """Hold a `Certificate` for ``model``, with what is needed to judge whether it is worth having.

    `stabgen.certify` returns one. It displays as a table, and ``print`` explains it in sentences.

    Attributes
    ----------
    certified_risk : float
        The proved bound on the risk of exactly ``model``. The other attributes of `Certificate` apply too.
    model : TableModel
        The certified predictor. ``model.predict`` takes raw rows.
    method : {"stability", "out_of_bag", "holdout"}
        How its risk was bounded.
    alternatives : tuple of (learner, method, certified_risk)
        The models that shared ``delta``: the returned one, and for ``method="best"`` its rivals.
    class_bounds : dict
        For a classifier whose method is the holdout, each label's ``bound`` on the error rate among rows
        of that class, with its test ``errors`` and ``rows``. All hold together, except with a further
        probability ``delta``. For any other model it is empty.
    model_risk, trivial_risk : float
        The measured loss of the model's predictions, and of the best constant one, on the same ``n`` rows.
    is_constant, constant_answer : bool, object
        Whether the model gives one answer for all of those rows, and that answer or None.
    holdout_bound : float
        A proved bound for a model that was tested on held-out rows. Unless ``method`` is the holdout, that
        is another model than ``model``.
    holdout_risk, holdout_n, holdout_method, holdout_share : float, int, str, float
        That model's measured loss, the number of test rows, the bound's name, and their share of the table.
    learner, settings : str, mapping
        The name of the learner or the estimator, and a learner's settings that were given or tuned.
    training_n, pilot_n, seed : int
        The rows that trained the model, the rows in the pilot, and the seed of every draw.
    clipped_share : float or None
        For a numeric target, the share of the ``n`` rows whose target lay outside its range.
    repeated_rows : int
        How many rows repeat an earlier one in every feature and in the target.
    goal, rows_needed : float, int or None
        A risk worth certifying, and an estimate of how many rows the table needs for it. None says that
        more rows alone would not do it.
    notices : tuple of str
        The guesses made in reading the table, what was left out, and any repeated rows or identifiers.
    caveats : tuple of str
        What may void this bound, or narrows what it is about. Both the display and ``print`` show them.

    Examples
    --------
    >>> import stabgen
    >>> table = {"x": [-1, 1] * 100, "y": ["no", "yes"] * 100}
    >>> certificate = stabgen.certify(table, "y", method="holdout")
    >>> round(certificate.certified_risk, 4), certificate.n, certificate.class_bounds["yes"].errors
    (0.0722, 40, 0)
    """

    model: TableModel = field(compare=False)
    method: str
    alternatives: tuple[Alternative, ...]
    class_bounds: Mapping[Any, ClassBound] = field(hash=False)
    model_risk: float
    trivial_risk: float
    is_constant: bool
    constant_answer: Any
    holdout_bound: float
    holdout_risk: float
    holdout_n: int
    holdout_method: str
    holdout_share: float
    learner: str
    settings: Mapping[str, Any] = field(hash=False)
    training_n: int
    pilot_n: int
    seed: int
    clipped_share: float | None
    repeated_rows: int
    goal: float
    rows_needed: int | None
    notices: tuple[str, ...]
    caveats: tuple[str, ...] = ()

    @property
    def useless(self) -> bool:
        """Whether the certificate fails to show that the model beats a constant prediction."""
        return self.certified_risk >= self.trivial_risk

    @property
    def best(self) -> str:
        """Which figure is least: "trivial", "holdout" or "certificate". A tie goes to the earlier."""
        figures = {
            "trivial": self.trivial_risk,
            "holdout": self.holdout_bound,
            "certificate": self.certified_risk,
        }
        return min(figures, key=figures.__getitem__)

    def in_target_units(self, risk: float) -> float:
        """Convert a regression risk to the target's units.

        Parameters
        ----------
        risk : float
            A risk from 0 to 1, such as ``certified_risk``.

        Returns
        -------
        float
            The root mean squared error or, for the absolute loss, the mean absolute error.
        """
        target = self.model.target
        if not isinstance(target, NumericTarget):
            raise ValueError(f"The target {target} has classes, so its risk is an error rate, with no units.")
        return target.width * (math.sqrt(risk) if self.model.loss == "squared" else risk)

    def save(self, directory: str | os.PathLike[str], *, overwrite: bool = False) -> None:
        """Store the model and a record of this certificate, for `stabgen.load_model`.

        Parameters
        ----------
        directory : path
            A new or empty folder.
        overwrite : bool, default False
            Whether to replace a model that is saved there. No other file is ever replaced.
        """
        save_model(self.model, directory, self.to_dict(), overwrite=overwrite)

    def to_dict(self) -> dict[str, Any]:
        """Return the certificate and its baselines as plain values, for JSON."""
        target, answer = self.model.target, self.constant_answer
        own = [item.name for item in fields(self) if item.name != "model"]
        values = {name: getattr(self, name) for name in own} | super().to_dict()
        values |= {
            "settings": dict(self.settings),
            "notices": list(self.notices),
            "caveats": list(self.caveats),
            "alternatives": [each._asdict() for each in self.alternatives],
            "class_bounds": {str(label): each._asdict() for label, each in self.class_bounds.items()},
            "constant_answer": answer if isinstance(answer, str | int | float | None) else str(answer),
            "best": self.best,
            "useless": self.useless,
            "target": target.name,
            "task": target.kind,
            "features": self.model.features,
        }
        if not isinstance(target, NumericTarget):
            return values | {"classes": [str(label) for label in target.labels]}
        figures = ("certified_risk", "holdout_bound", "trivial_risk")
        units = {name: self.in_target_units(getattr(self, name)) for name in figures}
        return values | {
            "target_range": [target.low, target.high],
            "target_units": {"measure": wording.MEASURES[self.model.loss], **units},
        }

    def _display_table(self) -> DisplayTable:
        return wording.as_table(self)

    def __str__(self) -> str:
        return wording.in_sentences(self)
