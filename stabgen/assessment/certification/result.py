"""A table's certificate, with its model and its baselines."""

import os
from dataclasses import dataclass, fields
from typing import Any

from stabgen.assessment.certification import wording
from stabgen.assessment.certification.record import Record
from stabgen.assessment.certification.storage import save_model
from stabgen.data.targets import NumericTarget
from stabgen.display import DisplayTable


@dataclass(frozen=True, kw_only=True, repr=False)
class TableCertificate(Record):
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
    useless, best : bool, str
        Whether the bound fails to beat that constant, and which figure is least: "certificate", "holdout"
        or "trivial".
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
        For a numeric target, the share of the rows whose target lies outside its stated range.
    repeated_rows : int
        How many rows, or subjects of a ``group``, repeat an earlier one in every feature and in the target.
    group : str or None
        The column of subjects, which ``n`` and ``holdout_n`` then count.
    goal, rows_needed : float, int or None
        A risk worth certifying, and an estimate of how many rows the table needs for it. None says that
        more rows alone would not do it.
    notices : tuple of str
        The guesses made in reading the table, what was left out, and any repeated rows.
    caveats : tuple of str
        What may void this bound, or narrows what it is about. Both the display and ``print`` show them.

    Examples
    --------
    >>> import stabgen
    >>> table = {"x": [-1, 1] * 100, "y": ["no", "yes"] * 100}
    >>> certificate = stabgen.certify(table, "y", method="holdout", independent=True)
    >>> round(certificate.certified_risk, 4), certificate.n, certificate.class_bounds["yes"].errors
    (0.0722, 40, 0)
    """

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
        """Return the certificate and its baselines as plain values, for JSON.

        Returns
        -------
        dict
            The attributes but ``model``, and ``target_units`` if there is a figure in the target's units.
        """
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
        if not self.has_units:
            return values | {
                "target_range" if target.is_stated else "target_scale": [target.low, target.high]
            }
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
