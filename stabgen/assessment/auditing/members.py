"""An ensemble without each row and with no refit: the mean of the members whose bags lack that row."""

import warnings
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import joblib
import numpy as np
from numpy.typing import NDArray
from sklearn import ensemble, linear_model, tree
from sklearn.utils.validation import check_array, has_fit_parameter

from stabgen.assessment.auditing.audited import Audited, is_stable_estimator
from stabgen.assessment.auditing.changes import MAX_CHANGES
from stabgen.core.measure import Change, Outputs
from stabgen.errors import option
from stabgen.estimators import OutOfBoundsWarning
from stabgen.learners.adapter import EstimatorAdapter
from stabgen.learners.subbagging import Subbagging
from stabgen.stability.changes import Dataset, change_between
from stabgen.validation import Floats, Integers

_BAGGING = (ensemble.BaggingClassifier, ensemble.BaggingRegressor)
_FORESTS = (
    *(ensemble.RandomForestClassifier, ensemble.RandomForestRegressor),
    *(ensemble.ExtraTreesClassifier, ensemble.ExtraTreesRegressor),
)
# scikit-learn fits a member that takes weights to every row, with a weight of 0 outside its bag.
_IGNORING_ZERO_WEIGHTS = (
    *(tree.DecisionTreeClassifier, tree.DecisionTreeRegressor, tree.ExtraTreeClassifier),
    *(tree.ExtraTreeRegressor, linear_model.LogisticRegression, linear_model.Ridge),
)
_MAX_MEMBER_OUTPUTS = 2 * MAX_CHANGES
_VALUES_IN_A_BLOCK = 2**20


class Members:
    """The members of an audited ensemble. ``lacks`` is (members, training rows), true outside each bag."""

    def __init__(self, audited: Audited, dataset: Dataset) -> None:
        self.audited, self._dataset, self._model = audited, dataset, dataset.model
        self._subbagging, self._ensemble = _subbagging_of(audited), dataset.model
        if self._subbagging is None:
            _check_sound(self._model)
        elif self._subbagging is not audited.learner:
            self._ensemble = self._model.model_
            if getattr(self._model, "vote_", None) == "randomised":
                raise ValueError(
                    f"{option('change', 'drop_members')} takes this loss only with the majority vote."
                )
        count = len(self._ensemble.members if self._subbagging else self._model.estimators_)
        bags = self._subbagging.bag_rows(audited.n) if self._subbagging else self._model.estimators_samples_
        self.lacks = np.ones((count, audited.n), dtype=bool)
        for member, bag in enumerate(bags):
            self.lacks[member, bag] = False
        self._classes = None
        if audited.learner.classifies:
            self._classes = np.unique(audited.fits.y[: audited.n])

    def auditable(self, rows: Integers) -> tuple[Integers, list[str]]:
        """Those of the rows that some bag lacks, and a notice of the others."""
        kept = rows[self.lacks.sum(axis=0)[rows] > 0]
        if not len(kept):
            raise ValueError(
                "Every bag holds each row to audit, so no member would be left. Use smaller bags."
            )
        lost = len(rows) - len(kept)
        return kept, [f"{lost:,} row(s) were not audited: they are in every bag."] * bool(lost)

    def changes(self, rows: Integers) -> Iterator[Change]:
        """Each member is asked once, at the probes and the rows together."""
        probes, count, size = self._dataset.points, len(self.lacks), len(self._dataset.points)
        methods = _methods(self._model, self._classes is not None, self._subbagging)
        width = 1 if self._classes is None else len(self._classes)
        X, y = self.audited.fits.rows(np.append(probes, rows))
        if is_stable_estimator(self.audited.estimator) and self._model is not self._ensemble:
            with warnings.catch_warnings(action="ignore", category=OutOfBoundsWarning):
                X = self._model.bounded_rows(X, y)[0]
        answers = {method: self._stacked_answers(method, X) for method in methods}
        whole = {method: values.mean(axis=0) for method, values in answers.items()}
        step = max(1, _VALUES_IN_A_BLOCK // max(count, size * width))
        for start in range(0, len(rows), step):
            shares = self.lacks[:, rows[start : start + step]].T.astype(np.float64)
            # Whole votes are summed before they are divided, so that a tie stays a tie.
            sums = {method: np.tensordot(shares, values[:, :size], 1) for method, values in answers.items()}
            for index, weights in enumerate(shares):
                own, points = size + start + index, np.append(probes, rows[start + index])
                before = {method: np.append(mean[:size], mean[[own]], 0) for method, mean in whole.items()}
                after = {
                    method: np.append(sums[method][index], [weights @ values[:, own]], 0) / weights.sum()
                    for method, values in answers.items()
                }
                full, rest = self._outputs(before, points), self._outputs(after, points)
                at_row = full.at([-1]), rest.at([-1])
                yield change_between(full.at(np.s_[:-1]), rest.at(np.s_[:-1]), at_row, self._dataset.on)

    def _stacked_answers(self, method: str, X: Any) -> Floats:
        if self._subbagging is not None:
            each = self._ensemble.predictions(X)
            if self._classes is not None:
                each = (votes[:, None] == self._classes for votes in each)
        else:
            X = check_array(X, accept_sparse=["csr", "csc"], dtype=None, ensure_all_finite=False)
            members = self._model.estimators_
            columns = getattr(self._model, "estimators_features_", [slice(None)] * len(members))
            each = (self._answer(one, method, X[:, seen]) for one, seen in zip(members, columns, strict=True))
        first = next(each)
        stacked = np.empty((len(self.lacks), *first.shape))
        stacked[0] = first
        for index, values in enumerate(each, start=1):
            stacked[index] = values
        return stacked

    def _answer(self, member: Any, method: str, X: Any) -> Any:
        """As scikit-learn averages it. A member's classes are positions among the ensemble's."""
        if method != "predict_proba":
            return getattr(member, method)(X)
        positions = np.arange(len(self._model.classes_))
        if not hasattr(member, "predict_proba"):
            return member.predict(X)[:, None] == positions
        return member.predict_proba(X) @ (np.asarray(member.classes_)[:, None] == positions)

    def _outputs(self, means: dict[str, Floats], points: Integers) -> Outputs:
        fits, learner = self.audited.fits, self.audited.fits.learner
        if not isinstance(learner, Subbagging):
            averaged = _Averaged(means, self._classes, fits.rows(points)[0])
            return fits.outputs(averaged, points, None, self._dataset.wanted)
        y = fits.y[points]
        if self._classes is None:
            losses, predictions, labels = learner.loss_function(means["predict"], y), means["predict"], None
        else:
            shares = means["predict_proba"]
            margins = 2 * np.vecdot(shares, y[:, None] == self._classes) - 1
            losses, labels = learner.loss_function(margins, np.ones(1)), self._classes[shares.argmax(axis=1)]
            predictions = labels.astype(object)
            if learner.second_class is not None:
                predictions = shares @ (self._classes == learner.second_class)
        return Outputs(losses[None], predictions[None], labels=None if labels is None else labels[None])


class _Averaged:
    """Stands for an ensemble at the rows ``X``, where the ``means`` of its members are known."""

    def __init__(self, means: dict[str, Floats], classes: NDArray[Any] | None, X: Any) -> None:
        self._means, self._rows, self.classes_ = means, joblib.hash(X), classes

    def predict(self, X: Any) -> Any:
        if self.classes_ is None:
            return self._mean("predict", X)
        return self.classes_[self._mean("predict_proba", X).argmax(axis=1)]

    def __getattr__(self, name: str) -> Callable[[Any], Floats]:
        if name.startswith("_") or name not in self._means:
            raise AttributeError(f"An ensemble with dropped members only predicts, and has no {name}.")
        return partial(self._mean, name)

    def _mean(self, method: str, X: Any) -> Floats:
        if joblib.hash(X) != self._rows:
            raise ValueError("With dropped members, a loss must ask the model about the very X that it gets.")
        return self._means[method].copy()


def _subbagging_of(audited: Audited) -> Subbagging | None:
    """Our learner, whether bare or inside an estimator that is scored by another loss."""
    learner: Any = audited.learner
    if isinstance(learner, EstimatorAdapter):
        inner = learner.class_
        learner = (
            inner.learner_at(audited.n) if is_stable_estimator(inner) else getattr(inner, "learner", None)
        )
    return learner if type(learner) is Subbagging else None


def _methods(model: Any, classifies: bool, subbagging: Subbagging | None) -> list[str]:
    has_scores = subbagging is None and hasattr(model, "decision_function")
    return ["predict_proba" if classifies else "predict", *["decision_function"] * has_scores]


def check_members(audited: Audited, points: int) -> None:
    """Refuse, before any member is trained, what is no bagged ensemble or would take too much memory."""
    subbagging, model, classifies = _subbagging_of(audited), audited.estimator, audited.learner.classifies
    if subbagging is None and type(model) not in (*_BAGGING, *_FORESTS):
        raise ValueError(
            f"{option('change', 'drop_members')} needs stabgen's subbagging, or scikit-learn's bagging, "
            "random forest or extra trees, outside any pipeline, whose earlier steps would have seen every "
            f"row; got {audited.learner.name if model is None else type(model).__name__}."
        )
    members = subbagging.layout(audited.n)[0] if subbagging else model.n_estimators
    width = len(np.unique(audited.fits.y[: audited.n])) if classifies else 1
    values = members * max(audited.n // 8, points * width * len(_methods(model, classifies, subbagging)))
    if values > _MAX_MEMBER_OUTPUTS:
        raise ValueError(
            f"Dropping members from {members:,} would hold {8 * values / 1e6:,.0f} MB, and the limit is "
            f"{8 * _MAX_MEMBER_OUTPUTS / 1e6:,.0f} MB. Use fewer members or probes, or set {option('rows')}."
        )


def _check_sound(model: Any) -> None:
    name, choice = type(model).__name__, option("change", "drop_members")
    base = model.estimators_[0]
    settings = {**base.get_params(), **model.get_params()}
    is_balanced = any(
        key.endswith("class_weight") and isinstance(value, str) for key, value in settings.items()
    )
    if has_fit_parameter(base, "sample_weight") and (type(base) not in _IGNORING_ZERO_WEIGHTS or is_balanced):
        raise ValueError(
            f"{choice} is not sound here: {name} shows each {type(base).__name__} every row, with a "
            "weight of 0 outside its bag, and those rows may still move it. Bag make_pipeline(estimator), "
            "which gets its bag alone."
        )
