"""An audit as its user gets it: in sentences, plots and plain values."""

from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from stabgen.assessment.auditing import wording
from stabgen.assessment.auditing.findings import Findings
from stabgen.display import DisplaysAsTable, DisplayTable
from stabgen.guarantees import StabilityKind

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from stabgen.report.layout import Labels

_PLAIN_VALUES = (
    *("observed_gamma", "observed_beta", "verdict", "limit", "spread", "loo_error", "training_error"),
    *("estimator", "loss", "method", "probes", "solver_error", "alternative", "on", "quantity", "loss_name"),
    *("hypothesis_stability", "pointwise_stability", "l2_stability", "error_stability", "prediction_change"),
    *("flip_rate", "tied_rows", "probes_are_training_rows"),
)


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Audit(Findings, DisplaysAsTable):
    """Hold what `audit` measured on one dataset, which can refute a stability constant but never prove one.

    A change is the full model's loss or prediction less that of the model without a row. The result displays
    as a small table, and ``print`` explains it in sentences.

    Attributes
    ----------
    on : {"loss", "prediction"}
        What was compared. Every change below is a change of this.
    quantity : str
        The same in a few words, such as "ramp loss" or "predicted probability".
    changes : ndarray of shape (audited rows, probes)
        The signed changes at the probes alone, with a line for each of ``rows``. It is read-only.
    per_row : ndarray of shape (n,)
        Each row's largest change, at the probes or at itself. It is NaN for a row that was not audited.
    rows : ndarray of int
        The positions of the audited rows.
    spread : dict
        Quantiles of ``per_row``.
    tied_rows : int
        How many rows share the largest change.
    observed_gamma, observed_beta : float or None
        Lower estimates of the uniform stability of the loss, unless members were dropped.
    hypothesis_stability, pointwise_stability, l2_stability, error_stability : float
        Means of the changes over the audited rows.
    measures : dict
        The same by name.
    prediction_change : float or None
        The mean absolute change of the predictions, if they were compared.
    flip_rate : float or None
        For a classifier, the share of the labels predicted at the probes that change.
    loo_error, loo_risk, training_error : float
        The mean loss of the audited rows, each under the model without it (two names) and the full model.
    notion : StabilityKind
        "remove-one" or "replace-one": whether changes in the loss stand against gamma or beta.
    stability : Stability or None
        The proved or claimed constants, if there are any and the loss was compared.
    limit : float or None
        The one of them that covers this kind of change.
    verdict : {"violated", "not refuted", "vacuous"} or None
        How the largest change stands against ``limit``.
    estimator : str
        What was audited, or its label.
    loss, loss_name, loss_bound : str, str and float
        The loss in words, its short name, and its largest value.
    method : {"shortcut", "refit", "drop_members"}
        How the model without a row was found.
    probes : int
        The number of points at which the model was watched, besides the changed row itself.
    probes_are_training_rows : bool
        True if no probes were given.
    solver_error : float
        The most that our solvers' inexactness adds to a change in the loss.
    obstacles : tuple of Obstacle
        What stands in the way of a proof. Each has a ``name`` and a ``reason``.
    alternative : str or None
        The stabgen estimator to use instead.
    notices : tuple of str
        Rows that could not be audited, and anything else that qualifies the figures.

    References
    ----------
    Bousquet and Elisseeff (2002), "Stability and generalization", define the hypothesis, pointwise, error and
    uniform stability of a learner. These are their counterparts on one dataset.

    Examples
    --------
    >>> import stabgen
    >>> result = stabgen.audit({"name": "mean", "loss": "absolute"}, [[0]] * 4, [0, 0, 1, 1])
    >>> round(result.hypothesis_stability, 4), result.limit, result.verdict
    (0.1667, 0.25, 'not refuted')
    """

    def plot(
        self, ax: "Axes | None" = None, *, title: str | None = None, labels: "Labels | None" = None
    ) -> "Axes":
        """Draw each row's largest change, the largest first, beside the proved or claimed constant.

        Parameters
        ----------
        ax : Axes, optional
            Where to draw. By default a new figure is made.
        title : str, optional
            The title, by default the estimator.
        labels : mapping, optional
            New text for an axis label or a legend entry, by its present text.

        Returns
        -------
        Axes
            The axes that were drawn on.
        """
        from stabgen.report.audit_figure import plot_row_changes

        limit = None if self.stability is None or self.limit is None else (self.stability.source, self.limit)
        return plot_row_changes(
            ax,
            self.per_row[self.rows],
            subject=self.estimator,
            quantity=self.quantity,
            action=wording.action(self),
            symbol="γ" if self.notion is StabilityKind.REMOVE_ONE else "β",
            is_lower_estimate=wording.is_lower_estimate(self),
            is_violated=self.verdict == "violated",
            limit=limit,
            title=title,
            labels=labels,
        )

    def plot_tail(
        self, ax: "Axes | None" = None, *, title: str | None = None, labels: "Labels | None" = None
    ) -> "Axes":
        """Draw the share of ``changes`` that are above each size.

        Parameters
        ----------
        ax : Axes, optional
            Where to draw. By default a new figure is made.
        title : str, optional
            The title, by default the estimator.
        labels : mapping, optional
            New text for an axis label or a legend entry, by its present text.

        Returns
        -------
        Axes
            The axes that were drawn on.
        """
        from stabgen.report.audit_figure import plot_change_tail

        title = self.estimator if title is None else title
        curves = {f"measured, on {wording.action(self)}": self.changes}
        return plot_change_tail(curves, quantity=self.quantity, ax=ax, title=title, labels=labels)

    def to_dict(self) -> dict[str, Any]:
        """Return the audit as plain values, for JSON.

        Returns
        -------
        dict
            Everything but ``changes``. A row that was not audited is None in ``per_row``, and so is an
            infinite ``loss_bound``.
        """
        return {
            "status": f"measured: {'a lower estimate, ' * wording.is_lower_estimate(self)}not a certificate",
            **{name: getattr(self, name) for name in _PLAIN_VALUES},
            "loss_bound": self.loss_bound if np.isfinite(self.loss_bound) else None,
            "notion": str(self.notion),
            "stability": self.stability and asdict(self.stability),
            "n": len(self.per_row),
            "rows_audited": len(self.rows),
            "most_influential": self.most_influential().tolist(),
            "obstacles": [obstacle._asdict() for obstacle in self.obstacles],
            "notices": list(self.notices),
            "per_row": [None if np.isnan(change) else change for change in self.per_row.tolist()],
        }

    def describe(self, row_names: Any = None) -> str:
        """Return the audit in sentences, as ``print`` shows it.

        Parameters
        ----------
        row_names : sequence of str, optional
            A name for each training row. The default is its position.

        Returns
        -------
        str
            The text, in lines of at most 100 characters.
        """
        return wording.sentences(self, row_names, self._finer_option)

    def __str__(self) -> str:
        return self.describe()

    def _display_table(self) -> DisplayTable:
        return wording.table(self)
