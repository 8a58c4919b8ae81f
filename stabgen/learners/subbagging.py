"""Subbagging, which makes any base learner stable by letting each row into few bags."""

import math
import warnings
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray

from stabgen.core.population import Finite, Population
from stabgen.guarantees import Stability
from stabgen.learners import bare, foreign, independence, requirements
from stabgen.learners.base import SCALE, TARGET_GAMMA, default_gamma
from stabgen.learners.ensemble import ConstantModel, Ensemble
from stabgen.learners.estimator_losses import is_classifier
from stabgen.learners.loading import instantiate
from stabgen.learners.losses import ScoreLoss, named_loss
from stabgen.learners.seeding import Seeder
from stabgen.learners.trainable import ParameterGrid, Settings, Trainable
from stabgen.rows import take
from stabgen.validation import POSITIVE, SEED, ArgumentError, Floats, Integers, whole_numbers

_CHECKED_MEMBERS = 4
_MAX_TRIAL_FIT_ROWS = 2000
_LEAF_SIZES = (1, 3, 10, 30)


def _tree(classifies: bool, **settings: Any) -> Any:
    from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

    return (DecisionTreeClassifier if classifies else DecisionTreeRegressor)(**settings)


@dataclass(frozen=True, kw_only=True)
class Subbagging(Trainable):
    """Averages ``bags`` copies of ``base``, each fitted to ``bag_size`` rows (a count, or a share below 1).

    Bags are cut from shuffles drawn from ``seed``, so they overlap as little as they can. If no row is in
    more than N of the Q bags and predictions span a length W, then beta = L W N / Q. A classifier's margin
    is the share of right votes less the share of wrong ones, so its default loss is the error rate of a vote
    drawn at random, for any number of classes.
    """

    name: ClassVar[str] = "subbagging"
    is_randomised: ClassVar[bool] = True
    takes_signs: ClassVar[bool] = False
    # Trees need no bound, and projecting would only blur them.
    needs_scaled_rows: ClassVar[bool] = False
    methods: ClassVar[tuple[str, ...]] = ("out_of_bag", "stability", "holdout")
    trial_settings: ClassVar[Settings] = {"bags": 5, "bag_size": 0.5, "gamma": None}

    base: Any = None
    params: Mapping[str, Any] | None = None
    bags: int | None = None
    bag_size: float | None = None
    gamma: float | None = None
    seed: int = 0
    second_class: Any = field(default=None, init=False, compare=False, repr=False)
    has_own_base: bool = field(default=False, init=False, compare=False, repr=False)
    skips_checks: bool = field(default=False, init=False, compare=False, repr=False)

    def __post_init__(self) -> None:
        super().__post_init__()
        self._check(SCALE, "margin", "target_bound")
        self._check(whole_numbers(1, 10**6), "bags")
        self._check(POSITIVE, "bag_size")
        self._check(TARGET_GAMMA, "gamma")
        self._check(SEED, "seed")
        self._at_most_one_of("gamma", "bags")
        self._at_most_one_of("gamma", "bag_size")
        if self.bag_size is not None and self.bag_size > 1 and self.bag_size % 1:
            raise ArgumentError("bag_size", self.bag_size, "a whole number of rows, or a share below 1")
        if self.base is not None:
            object.__setattr__(self, "base", instantiate("base", self.base, self.params))
            object.__setattr__(self, "params", None)
            independence.check_unfitted(self.base)
            object.__setattr__(self, "loss", self.loss_function.name)

    @property
    def classifies(self) -> bool:  # type: ignore[override]
        return is_classifier(self.base)

    @property
    def loss_function(self) -> ScoreLoss:
        name = self.loss or ("symmetric_ramp" if self.classifies else "squared")
        return named_loss(
            name, classifies=self.classifies, margin=self.margin, target_bound=self.target_bound
        )

    @property
    def loss_description(self) -> str:
        if self.loss_function.name == "symmetric_ramp" and self.margin == 1:
            return "error rate of the randomised vote"
        return self.loss_function.description

    def layout(self, n: int) -> tuple[int, int]:
        """The number of bags on n rows, and their size."""
        if self.bag_size is not None:
            size = max(1, int(self.bag_size * n if self.bag_size < 1 else self.bag_size))
            if size > n:
                raise ArgumentError("bag_size", size, f"at most the number of rows, n_samples={n}")
            return self.bags or n // size, size
        if self.bags is not None:
            return self.bags, max(1, n // self.bags)
        if not math.isfinite(self._largest_loss_change):
            raise ArgumentError("loss", self.loss, "a Lipschitz loss, unless bags or bag_size is set")
        bags = math.ceil(self._largest_loss_change / (2 * (self.gamma or default_gamma(n))))
        if bags > n and self.gamma is not None:
            least = self._largest_loss_change / (2 * n)
            allowed = f"at least {least:.6g} on {n:,} rows, where each bag has one row"
            raise ArgumentError("gamma", self.gamma, allowed)
        return min(bags, n), max(1, n // bags)

    def pinned(self, n: int) -> Self:
        """The same learner with its bags on n rows."""
        bags, size = self.layout(n)
        return replace(self, bags=bags, bag_size=size, gamma=None)

    def pinned_settings(self) -> dict[str, Any]:
        return {"bags": self.bags, "bag_size": self.bag_size}

    def check_trainable(self, n: int, features: int, labels: Any = None) -> None:
        """Fit a bag of made-up rows, so that a base estimator that can never work gets an error."""
        rows = min(self.layout(n)[1], _MAX_TRIAL_FIT_ROWS)
        X, y = np.random.default_rng(0).random((rows, features)), np.arange(rows) % 2 * self.target_bound
        if self.classifies:
            y = np.resize(np.array(["0", "1"]) if labels is None else labels, rows)
        one_bag = replace(self, bags=1, bag_size=rows)
        with warnings.catch_warnings(action="ignore"):
            one_bag.losses(one_bag.fit(X, y), X, y)

    def with_wrapped_base(self, wrap: Callable[[Any], Any]) -> Self:
        return replace(self, base=wrap(self.base))

    @classmethod
    def tuning_grid(cls, given: Settings, *, classifies: bool) -> list[dict[str, Any]]:
        if "estimator" in given:
            return [dict(given)]
        return [{"estimator": _tree(classifies, min_samples_leaf=size), **given} for size in _LEAF_SIZES]

    @classmethod
    def selection_grid(cls, n: int, *, classifies: bool) -> ParameterGrid:
        return {"estimator__max_depth": (1, 2, 4, 8)}

    def bag_rows(self, n: int) -> Iterator[Integers]:
        bags, size = self.layout(n)
        rng, per_shuffle = np.random.default_rng(self.seed), n // size
        for done in range(0, bags, per_shuffle):
            yield from rng.permutation(n)[: min(per_shuffle, bags - done) * size].reshape(-1, size)

    def proved_stability(self, n: int) -> Stability | None:
        if not math.isfinite(self._largest_loss_change):
            return None
        bags, size = self.layout(n)
        shuffles = -(-bags // (n // size))
        return Stability.replace_one(self._largest_loss_change * shuffles / bags, loss=self.loss_description)

    @property
    def _largest_loss_change(self) -> float:
        """L W: the most that the loss moves if every bag's prediction changes."""
        return self.loss_function.lipschitz * 2 * (1.0 if self.classifies else self.target_bound)

    def fit(self, X: Any, y: Any) -> Ensemble:
        """Fit the members, and refuse a base that is seen to break what the proofs assume of it."""
        # A check that raises would tell of protected rows, so their base is row-wise by construction.
        # A tree only compares a row's own values with thresholds.
        if self.skips_checks or getattr(self.base, "is_guarded", False) or bare.is_tree(self.base):
            return self._fit(X, y)
        model = self._fit(X, y) if independence.is_known_row_wise(self.base) else self._fit_isolated(X, y)
        trained = [
            index for index, member in enumerate(model.members) if not isinstance(member, ConstantModel)
        ]
        for index in trained[:: math.ceil(len(trained) / _CHECKED_MEMBERS) or 1]:
            if independence.depends_on_batch(
                partial(model.answers, index, X), model.answers(index, X), model.bound
            ):
                raise ValueError(
                    "The base does not answer each row on its own: a prediction changed with the other rows "
                    "in the call, which voids the guarantee. Use steps that learn in fit, such as "
                    "StandardScaler in place of FunctionTransformer(scale), and rescale rows so large that "
                    "rounding decides the answer."
                )
        return model

    def _bags(self, n: int) -> Iterator[tuple[Integers, int]]:
        """Each bag's rows, and its member's seed."""
        seeds = np.random.default_rng([self.seed, 1])
        return ((rows, int(seeds.integers(2**31))) for rows in self.bag_rows(n))

    def _is_constant(self, labels: NDArray[Any]) -> bool:
        return self.classifies and bool((labels == labels[0]).all())

    def _fit(self, X: Any, y: Any, bags: list[tuple[Integers, int]] | None = None) -> Ensemble:
        if is_pairwise := foreign.is_pairwise(self.base):
            foreign.check_square(X)
        members, columns = [], []
        for rows, seed in bags or self._bags(len(y)):
            if self._is_constant(y[rows]):
                members.append(ConstantModel(y[rows[0]]))
            else:
                member = bare.fitted(self.base, take(X, rows), y[rows], seed) if self._is_bare else None
                make = partial(self._seeder, seed)
                members.append(foreign.fitted(self.base, X, y, rows, make=make) if member is None else member)
            if is_pairwise:
                columns.append(rows)
        bound = None if self.classifies else self.target_bound
        return Ensemble(tuple(members), bound, columns=tuple(columns) or None)

    def _fit_isolated(self, X: Any, y: Any) -> Ensemble:
        """Fit one bag before and after all the others. State that members share changes its answers."""
        bag = next((bag for bag in self._bags(len(y)) if not self._is_constant(y[bag[0]])), None)
        if bag is None:
            return self._fit(X, y)
        draws = np.random.get_state()  # noqa: NPY002
        early = self._fit(X, y, [bag])
        before, model = early.answers(0, X), self._fit(X, y)
        if sum(not isinstance(member, ConstantModel) for member in model.members) == 1:
            # No other bag could have left a trace, so other targets must.
            with suppress(ValueError):
                self._fit(X, np.roll(y, 1), [bag])
        after, later_draws = early.answers(0, X), np.random.get_state()  # noqa: NPY002
        # A base that draws from NumPy's global generator is sound, so it gets the same draws again.
        np.random.set_state(draws)  # noqa: NPY002
        try:
            again = self._fit(X, y, [bag]).answers(0, X)
        finally:
            np.random.set_state(later_draws)  # noqa: NPY002
        if any(independence.differ(before, answers, model.bound) for answers in (after, again)):
            raise ValueError(
                "The base gave other answers for the same bag and the same rows once other members were "
                "fitted. State that is shared between members, or kept from an earlier fit or call, voids "
                "the guarantee: keep what is learnt on the instance, and start each fit afresh. If the base "
                "is only random, give it a random_state parameter."
            )
        return model

    def losses(self, model: Ensemble, X: Any, y: Any) -> Floats:
        scores = sum(self._member_scores(model, X, y)) / len(model.members)
        return self._loss_of(np.asarray(scores), y)

    def training_risks(self, model: Ensemble, X: Any, y: Any) -> tuple[float, float]:
        """On the training rows: the ensemble's loss, and the mean of each member's own outside its bag."""
        total, out_of_bag = np.zeros(len(y)), []
        for scores, bag in zip(self._member_scores(model, X, y), self.bag_rows(len(y)), strict=True):
            total += scores
            unseen = np.delete(self._loss_of(scores, y), bag)
            out_of_bag.append(unseen.mean() if len(unseen) else 1.0)
        return float(self._loss_of(total / len(out_of_bag), y).mean()), float(np.mean(out_of_bag))

    def _member_scores(self, model: Ensemble, X: Any, y: Any) -> Iterator[Floats]:
        for predicted in model.predictions(X):
            yield np.where(predicted == y, 1.0, -1.0) if self.classifies else predicted

    def _loss_of(self, scores: Floats, y: Any) -> Floats:
        return self.loss_function(scores, np.ones(1) if self.classifies else y)

    @property
    def takes_kernel(self) -> bool:
        return foreign.is_pairwise(self.base)

    @property
    def prediction_range(self) -> float:
        return 1.0 if self.classifies else 2 * self.target_bound

    def predict(self, model: Ensemble, X: Any) -> Any:
        """A regressor's mean, or the commonest vote."""
        if not self.classifies:
            return model.scores(X)
        votes = np.stack(list(model.predictions(X)))
        labels = np.unique(votes)
        return labels[np.argmax([(votes == label).sum(axis=0) for label in labels], axis=0)]

    def predictions(self, model: Ensemble, X: Any) -> Any:
        if self.second_class is None:
            return super().predictions(model, X)
        return np.mean([votes == self.second_class for votes in model.predictions(X)], axis=0)

    def with_defaults(self, population: Finite, n: int) -> Self:
        tree = f"sklearn.tree.DecisionTree{'Regressor' if population.labels is None else 'Classifier'}"
        learner = (replace(self, base=tree) if self.base is None else self).pinned(n)
        object.__setattr__(learner, "has_own_base", self.base is not None)
        classes = requirements.classes(learner._given(population))
        if learner.classifies and classes is not None and len(classes) == 2:
            object.__setattr__(learner, "second_class", classes[1])
        # In an experiment, every model scores the same rows in one call, so its rounding is the same for all.
        object.__setattr__(learner, "skips_checks", independence.is_known_row_wise(learner.base))
        return learner

    def resolve(self, population: Population, n: int) -> Self:
        return self.with_defaults(requirements.finite(self.name, population), n)

    def _given(self, population: Finite) -> Finite:
        return population.for_estimator(self.base) if self.has_own_base else population

    def rows_of(self, population: Finite) -> tuple[Any, Any]:
        """A regressor's targets keep the scale that its bound is about."""
        given, bound = self._given(population), self.target_bound
        if self.classifies:
            return given.X, requirements.labels(self.name, given)
        return given.X, requirements.targets(self.name, population, -bound, bound)

    @cached_property
    def _seeder(self) -> Seeder:
        return Seeder(self.base)

    @cached_property
    def _is_bare(self) -> bool:
        return bare.is_bare(self.base) and not self.takes_kernel
