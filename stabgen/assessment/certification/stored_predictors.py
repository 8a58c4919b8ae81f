"""Fitted estimators as plain data, and the predictors that are read back from it."""

import math
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor
from sklearn.utils.metaestimators import available_if

from stabgen.assessment.certification.stored_values import from_plain, to_plain
from stabgen.core.population import project
from stabgen.estimators import voters
from stabgen.estimators.relabelling import Relabelled, Rescaled
from stabgen.estimators.scored import class_probabilities
from stabgen.learners.ensemble import ConstantModel, Ensemble
from stabgen.learners.foreign import Recoded
from stabgen.learners.kernels import KernelModel, RandomFeatureModel
from stabgen.learners.linear import LinearModel
from stabgen.learners.trainable import Trainable, has_proof
from stabgen.validation import Floats, Integers


@dataclass(frozen=True, repr=False)
class ScorePredictor:
    """A linear or kernel model on rows that lie within ``row_bound``. It predicts signs or clipped scores."""

    model: Any
    row_bound: float | None
    target_bound: float | None
    has_probabilities: bool

    @property
    def classes_(self) -> Integers:
        return np.array([-1, 1])

    def decision_function(self, X: Floats) -> Floats:
        return np.asarray(self.model.scores(X if self.row_bound is None else project(X, self.row_bound)))

    def predict(self, X: Floats) -> NDArray[Any]:
        scores, bound = self.decision_function(X), self.target_bound
        return np.where(scores > 0, 1, -1) if bound is None else scores.clip(-bound, bound)

    @available_if(lambda predictor: predictor.has_probabilities)  # type: ignore[untyped-decorator]
    def predict_proba(self, X: Floats) -> Floats:
        return class_probabilities(self.decision_function(X))

    def __repr__(self) -> str:
        return f"a stored {type(self.model).__name__}"


@dataclass(frozen=True, repr=False)
class EnsemblePredictor:
    """Subbagged members: their mean or, with ``classes_``, their majority or randomised ``vote``."""

    model: Ensemble
    classes_: Any
    vote: str | None
    seed: int

    def predict_proba(self, X: Any) -> Floats:
        return voters.vote_shares(self.model, X, self.classes_)

    def predict(self, X: Any) -> NDArray[Any]:
        if self.vote is None:
            return self.model.scores(X)
        return voters.voted(self.model, X, self.classes_, self.vote, self.seed)

    def __repr__(self) -> str:
        return f"a stored ensemble of {len(self.model.members)}"


@dataclass(frozen=True)
class Tree:
    """A decision tree as arrays by node. A leaf has no ``left`` child, which is written as -1."""

    left: Integers
    right: Integers
    feature: Integers
    threshold: Floats
    value: NDArray[Any]

    def __post_init__(self) -> None:
        inner = np.flatnonzero(self.left >= 0)
        if (self.left[inner] <= inner).any() or (self.right[inner] <= inner).any():
            raise ValueError("a tree has a cycle")

    @classmethod
    def of(cls, estimator: Any) -> "Tree":
        nodes, values = estimator.tree_, estimator.tree_.value[:, 0]
        value = estimator.classes_[values.argmax(axis=1)] if hasattr(estimator, "classes_") else values[:, 0]
        return cls(nodes.children_left, nodes.children_right, nodes.feature, nodes.threshold, value)

    def predict(self, X: Floats) -> NDArray[Any]:
        # scikit-learn compares rows in single precision with thresholds in double.
        X, at = X.astype(np.float32), np.zeros(len(X), dtype=np.int64)
        while len(rows := np.flatnonzero(self.left[at] >= 0)):
            node = at[rows]
            goes_left = X[rows, self.feature[node]] <= self.threshold[node]
            at[rows] = np.where(goes_left, self.left[node], self.right[node])
        return np.asarray(self.value[at])


@dataclass
class Store:
    """The arrays and the foreign objects to which a description refers by their positions."""

    arrays: list[NDArray[Any]] = field(default_factory=list)
    foreign: list[Any] = field(default_factory=list)

    def describe(self, predictor: Any, *, is_built_in: bool) -> dict[str, Any]:
        """Plain values for a predictor. One that the user supplied is kept whole."""
        if not is_built_in:
            return self._foreign(predictor)
        if _has_essentials(predictor):
            predictor = _essentials(predictor)
        match predictor:
            case ScorePredictor(model, row_bound, target_bound, has_probabilities):
                bounds = {"row_bound": row_bound, "target_bound": target_bound}
                return {"kind": "score", "model": self._part(model), **bounds, "logistic": has_probabilities}
            case EnsemblePredictor(model, classes, vote, seed):
                settings = {"classes": to_plain(classes), "vote": vote, "seed": seed, "bound": model.bound}
                return {"kind": "ensemble", "members": [self._part(m) for m in model.members], **settings}
        return self._part(predictor)

    def _part(self, part: Any) -> dict[str, Any]:
        """Types are matched exactly, since a subclass may predict otherwise."""
        kind = type(part)
        if kind is LinearModel:
            return {"kind": "linear", **self._arrays(weights=part.weights)}
        if kind is KernelModel:
            arrays = self._arrays(support=part.support, coefficients=part.coefficients)
            return {"kind": "kernel", "bandwidth": part.bandwidth, **arrays}
        if kind is RandomFeatureModel:
            return {
                "kind": "random_features",
                **self._arrays(frequencies=part.frequencies, weights=part.weights),
            }
        if kind in (Tree, DecisionTreeClassifier, DecisionTreeRegressor):
            return {"kind": "tree", **self._arrays(**vars(part if kind is Tree else Tree.of(part)))}
        if kind is ConstantModel:
            return {"kind": "constant", "label": to_plain(part.label)}
        if kind is Relabelled:
            return {
                "kind": "relabelled",
                "labels": to_plain(part.labels),
                "model": self._foreign(part.model_),
            }
        if kind is Rescaled:
            return {
                "kind": "rescaled",
                "low": part.low,
                "high": part.high,
                "model": self._foreign(part.model_),
            }
        return self._foreign(part)

    def _foreign(self, model: Any) -> dict[str, Any]:
        if type(model) is Recoded:
            return {
                "kind": "recoded",
                "classes": to_plain(model.classes_),
                "model": self._foreign(model.model),
            }
        self.foreign.append(model)
        return {"kind": "pickled", "index": len(self.foreign) - 1}

    def _arrays(self, **arrays: NDArray[Any]) -> dict[str, dict[str, int]]:
        start = len(self.arrays)
        self.arrays.extend(arrays.values())
        return {"arrays": {name: start + offset for offset, name in enumerate(arrays)}}

    def restore(self, described: dict[str, Any]) -> Any:
        """The predictor that `describe` wrote."""
        arrays = {name: self.arrays[index] for name, index in described.get("arrays", {}).items()}
        inner: Any = self.restore(described["model"]) if "model" in described else None
        match described["kind"]:
            case "score":
                bounds = described["row_bound"], described["target_bound"]
                return ScorePredictor(inner, *bounds, described["logistic"])
            case "ensemble":
                model = Ensemble(tuple(map(self.restore, described["members"])), described["bound"])
                classes = np.array(from_plain(described["classes"]))
                return EnsemblePredictor(model, classes, described["vote"], described["seed"])
            case "linear":
                return LinearModel(arrays["weights"])
            case "kernel":
                return KernelModel(arrays["support"], arrays["coefficients"], described["bandwidth"], 0.0)
            case "random_features":
                return RandomFeatureModel(arrays["frequencies"], LinearModel(arrays["weights"]))
            case "tree":
                return Tree(**arrays)
            case "constant":
                return ConstantModel(from_plain(described["label"]))
            case "relabelled":
                return _holding(Relabelled(None, from_plain(described["labels"])), inner)
            case "rescaled":
                return _holding(Rescaled(None, described["low"], described["high"]), inner)
            case "recoded":
                return Recoded(inner, np.array(from_plain(described["classes"])))
            case "pickled":
                return self.foreign[described["index"]]
        raise ValueError(f"it has a part of the unknown kind {described['kind']!r}")


def _holding(wrapper: Any, model: Any) -> Any:
    wrapper.model_ = model
    return wrapper


def _has_essentials(estimator: Any) -> bool:
    """Plain data cannot say how a user's learner bounds its rows, if it does so in its own way."""
    learner: Any = getattr(estimator, "learner_", None)
    return has_proof(estimator) and type(learner).bounded is Trainable.bounded


def _essentials(estimator: Any) -> ScorePredictor | EnsemblePredictor:
    """What one of our fitted estimators needs in order to predict."""
    learner, model = estimator.learner_, estimator.model_
    if type(model) is Ensemble:
        classes = getattr(estimator, "classes_", ())
        return EnsemblePredictor(model, classes, getattr(estimator, "vote_", None), learner.seed)
    row_bound = learner.row_bound if math.isfinite(learner.row_bound) else None
    target_bound = None if learner.classifies else learner.target_bound
    return ScorePredictor(model, row_bound, target_bound, hasattr(estimator, "predict_proba"))
