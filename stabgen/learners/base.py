"""What every learner offers to the simulation."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, fields
from functools import cached_property
from typing import Any, ClassVar, Literal, NamedTuple, TypeGuard

import numpy as np

from stabgen.fingerprint import describe, fingerprint, is_known_class, is_plain
from stabgen.guarantees import Stability, StabilityKind
from stabgen.learners import inheritance, measures, requirements
from stabgen.samples import Finite, Population, Sampled, Samples
from stabgen.validation import NON_NEGATIVE, ArgumentError, Floats, Integers, Range

TARGET_GAMMA = Range("a number above 0 and at most 1", 0, 1, includes_high=True)
# Wide enough for any use, and narrow enough that squares and products of settings stay finite.
SCALE = Range("a number from 1e-30 to 1e30", 1e-30, 1e30, includes_low=True, includes_high=True)
LOSS_BOUND = Range("a number from 1e-30 up, or infinity", 1e-30, includes_low=True, includes_high=True)
REFIT_BATCH_SIZE = 4
# Its fourth power, which the interval of a squared gap needs, is still finite.
_LARGEST_LOSS = 1e70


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
StabilityEvaluator = Callable[[Any, np.random.Generator, Sequence[measures.Draw]], Risks]


def checked_losses(values: Any, rows: int, owner: str, bound: float = 1.0) -> Floats:
    """A user's losses, which must be one finite number from 0 to ``bound`` for each row."""
    try:
        losses = np.asarray(values, dtype=np.float64)
    except (TypeError, ValueError):
        raise ValueError(f"{owner} must give numbers; got {values!r:.80}.") from None
    if losses.shape != (rows,):
        raise ValueError(f"{owner} must give one value for each of {rows:,} rows; got shape {losses.shape}.")
    if not (losses.min() >= 0 and losses.max() <= min(bound, _LARGEST_LOSS)):
        row = np.flatnonzero(~((losses >= 0) & (losses <= min(bound, _LARGEST_LOSS))))[0]
        allowed = f"values in [0, {bound:g}]" if bound <= _LARGEST_LOSS else "finite values >= 0"
        hint = " If it can be larger, set loss_bound." if bound < losses[row] else ""
        raise ValueError(f"{owner} must give {allowed}; got {losses[row]} in row {row}.{hint}")
    return losses


def default_gamma(n: int) -> float:
    """A stability that costs about as much as the sampling error does."""
    return 0.5 / float(np.sqrt(n))


@dataclass(frozen=True, kw_only=True)
class Learner:
    """Define a learning rule of your own, which then works wherever a built-in one does.

    Subclass it as a frozen dataclass, whose fields become the keys of its mapping in a config, and write
    `fit` and `losses`. Everything else is optional: `proved_stability` if you have a proof, `predict` and
    `weights` for the measures that need them, and `evaluator` to fit many datasets at once.

    Parameters
    ----------
    claimed_gamma : float, optional
        A uniform stability that is asserted without proof. It replaces any proved constant.
    label : str, optional
        What results call the learner.

    Attributes
    ----------
    name : str
        The kind of learner; by default the name of the class.
    classifies : bool
        Set it to True to get a population's labels in place of its numeric targets.
    loss_bound : float
        Set it where the loss can exceed 1. It may be infinite.
    is_randomised : bool
        Set it to True if a seed decides what happens to each position of a dataset. Stability is then
        measured by replacing a row, since removing one would reshuffle the rest.

    Examples
    --------
    >>> from dataclasses import dataclass
    >>> import stabgen
    >>> @dataclass(frozen=True, kw_only=True)
    ... class ShrunkMean(Learner):
    ...     weight: float = 0.5
    ...     def fit(self, X, y):
    ...         return self.weight * y.mean()
    ...     def losses(self, model, X, y):
    ...         return abs(y - model)
    >>> stabgen.simulate("bernoulli", ShrunkMean(), n=20, trials=30).summary["label"]
    'ShrunkMean'
    """

    name: ClassVar[str] = ""
    runs_in_threads: ClassVar[bool] = False
    """Whether fits share no state, and are made of NumPy calls long enough for threads to overlap."""
    is_randomised: ClassVar[bool] = False
    engine_version: ClassVar[int] = 1
    """The `ENGINE_VERSION` that last changed this learner's stored bits."""

    claimed_gamma: float | None = None
    label: str | None = field(default=None, compare=False)

    def __init_subclass__(cls) -> None:
        if not cls.name and not is_known_class(cls):
            cls.name = cls.__name__
        changes_rule = inheritance.changes_rule(cls)
        if changes_rule:
            for method in inheritance.BATCHED:
                if is_known_class(getattr(cls, method)):
                    setattr(cls, method, getattr(Learner, method))
        if changes_rule or inheritance.has_own_evaluator(cls):
            cls.runs_in_threads = inheritance.own_flag(cls, "runs_in_threads")

    def __post_init__(self) -> None:
        self._check(NON_NEGATIVE, "claimed_gamma")
        if self.label is not None and not (isinstance(self.label, str) and 0 < len(self.label) <= 200):
            raise ArgumentError("label", self.label, "text of 1 to 200 characters")

    def fit(self, X: Any, y: Any) -> Any:
        """Train a model on these rows.

        Parameters
        ----------
        X : array-like
            The features, with one entry for each row.
        y : ndarray
            The target or the label of each row.

        Returns
        -------
        object
            The model, which must not be the learner itself. If it has an attribute ``solver_error``, that
            bounds the error of any loss.
        """
        raise NotImplementedError(f"The learner {self.name} must define fit(X, y).")

    def losses(self, model: Any, X: Any, y: Any) -> Floats:
        """Return the model's loss on each row.

        Parameters
        ----------
        model : object
            What `fit` returned.
        X : array-like
            The features, with one entry for each row.
        y : ndarray
            The target or the label of each row.

        Returns
        -------
        ndarray of shape (rows,)
            Numbers from 0 to ``loss_bound``.
        """
        raise NotImplementedError(f"The learner {self.name} must define losses(model, X, y).")

    def proved_stability(self, n: int) -> Stability | None:
        """Return the constants that are proved on n rows, if there are any.

        Parameters
        ----------
        n : int
            The number of rows in a dataset.

        Returns
        -------
        Stability or None
            None by default. Results call your constants proved on your word.
        """
        return None

    def proved_distance(self, n: int) -> float | None:
        """Return the most that the measured change of one row can move the `weights`, if that is proved.

        Parameters
        ----------
        n : int
            The number of rows in a dataset.

        Returns
        -------
        float or None
            A Euclidean distance. It is None by default.
        """
        return None

    def predict(self, model: Any, X: Any) -> Any:
        """Return the model's label or value for each row, or None if it makes no predictions.

        Parameters
        ----------
        model : object
            What `fit` returned.
        X : array-like
            The features, with one entry for each row.

        Returns
        -------
        array-like or None
            By default ``model.predict(X)``, where the model has that method.
        """
        return model.predict(X) if hasattr(model, "predict") else None

    def predictions(self, model: Any, X: Any) -> Any:
        """Return what ``prediction_change`` compares: probabilities or values as floats, or labels."""
        if (answers := self.predict(model, X)) is None:
            return None
        is_label = getattr(self, "classifies", False) or np.asarray(answers).dtype.kind not in "iuf"
        return np.asarray(answers, object if is_label else np.float64)

    def weights(self, model: Any) -> Floats | None:
        """Return the parameters that ``parameter_distance`` compares, if the model has any.

        Parameters
        ----------
        model : object
            What `fit` returned.

        Returns
        -------
        ndarray or None
            By default the model's attribute ``weights``.
        """
        return getattr(model, "weights", None)

    def resolve(self, population: Population, n: int) -> "Learner":
        """Return this learner with its defaults settled, or refuse a population or n that it does not fit.

        Parameters
        ----------
        population : Population
            What the datasets are drawn from.
        n : int
            The number of rows in a dataset.

        Returns
        -------
        Learner
            The learner to simulate, which may be a copy with other settings.

        Raises
        ------
        ValueError
            If the learner cannot be used on this population at this n.
        """
        is_sampled = isinstance(population, Sampled)
        if type(self).evaluator is Learner.evaluator or is_sampled:
            for method in ("fit", "losses"):
                if getattr(type(self), method) is getattr(Learner, method):
                    raise ValueError(f"The learner {self.name} must define {method} for this population.")
            if not is_sampled:
                requirements.check_sample_size(self.name, requirements.finite(self.name, population), n)
        return self

    def evaluator(self, population: Any, n: int) -> Evaluator:
        """Return a function from a batch of the population's datasets, and a generator, to their `Risks`.

        Parameters
        ----------
        population : Population
            What the datasets are drawn from.
        n : int
            The number of rows in a dataset.

        Returns
        -------
        callable
            ``evaluate(batch, rng)``. The default calls `fit` and `losses` for one dataset at a time.
        """
        from stabgen.learners import refitting

        return refitting.on_finite(self, population)

    def batch_size(self, population: Any, n: int) -> int:
        """Return the most datasets that the evaluator should get at once.

        Parameters
        ----------
        population : Population
            What the datasets are drawn from.
        n : int
            The number of rows in a dataset.

        Returns
        -------
        int
            Lower it if your `evaluator` needs much memory for each dataset.
        """
        return REFIT_BATCH_SIZE if type(self).evaluator is Learner.evaluator else 1 << 20

    @property
    def loss_name(self) -> str:
        """What tables call the loss."""
        loss = getattr(self, "loss", None)
        return loss if isinstance(loss, str) else f"{self.name} loss"

    @property
    def loss_description(self) -> str:
        """The loss M(S, z), in words."""
        return f"{type(self).__name__}.losses"

    @property
    def largest_loss(self) -> float:
        bound = getattr(self, "loss_bound", None)
        return 1.0 if bound is None else LOSS_BOUND.number("loss_bound", bound)

    @property
    def prediction_range(self) -> float:
        """The most that one of its `predictions` can change."""
        return math.inf

    @property
    def takes_kernel(self) -> bool:
        """Whether X is a precomputed kernel, of which a model sees only its training rows' columns."""
        return False

    @property
    def kind(self) -> str:
        return self.name

    @property
    def display_name(self) -> str:
        inherits_name = "name" not in vars(type(self))
        return self.label or (type(self).__name__ if inherits_name else self.name)

    @property
    def is_labelled(self) -> bool:
        return self.label is not None

    def with_defaults(self, population: Finite, n: int) -> "Learner":
        """As `resolve`, but without the checks that only the proved constants need."""
        return self.resolve(population, n)

    def resolve_sampled(self, population: Sampled, n: int) -> "Learner":
        """As `resolve`, for rows that are drawn by a function."""
        return self.resolve(population, n)

    def rows_of(self, population: Finite) -> tuple[Any, Any]:
        """The population's rows and targets, as `fit` takes them."""
        if getattr(self, "classifies", False) or population.targets is None:
            return population.features, requirements.labels(self.display_name, population)
        return population.features, population.targets

    def sampled_rows(self, population: Sampled, X: Any, y: Any) -> tuple[Any, Any]:
        """The same for rows that a function drew. Here a learner checks what its proof assumes."""
        return X, y

    def fit_rows(self, X: Any, y: Any, rows: Integers) -> Any:
        """Fit a copy of the ``rows`` at these positions."""
        from stabgen.learners.foreign import take

        model = self.fit(take(X, rows, rows if self.takes_kernel else None), y[rows])
        if model is self:
            raise ValueError(
                f"{type(self).__name__}.fit must return a model of its own, and not the learner, which all "
                "datasets share. A class whose fit returns self is an estimator: do not subclass Learner."
            )
        return model

    def change_for(self, population: Any, n: int) -> Literal["remove", "replace"]:
        """Which change to a dataset measures this learner's stability."""
        has_own_refits = type(self).refits is not Learner.refits
        if type(self).fit is Learner.fit and not has_own_refits:
            raise ValueError(
                f"The learner {self.name} must define fit and losses to have its stability measured."
            )
        if not is_known_class(type(self)) and type(self).fit is not Learner.fit:
            from stabgen.learners import refitting

            refitting.check_repeatable_fits(self, population, n)
        return "replace" if self.replaces_rows(n) else "remove"

    def replaces_rows(self, n: int) -> bool:
        """Whether the learner declares, or its proof shows, that a row can only be replaced."""
        proved = self.proved_stability(n)
        return self.is_randomised or (proved is not None and proved.notion is StabilityKind.REPLACE_ONE)

    def refits(self, population: Any, n: int) -> Callable[[Samples], measures.Refits] | None:
        """A batched way to fit datasets and their neighbours, if the learner has one."""
        return None

    def stability_evaluator(self, population: Any, n: int, *, replaces: bool) -> StabilityEvaluator:
        """As `evaluator`, with the same risks, and the columns of `measures` for the rows that are drawn."""
        from stabgen.learners import refitting

        return refitting.with_stability(self, population, n, replaces=replaces)

    def makes_short_calls(self, population: Any, n: int) -> bool:
        """Whether threads gain less than processes do, so that a long job should pay for starting those."""
        return False

    def stability(self, n: int) -> Stability:
        """As `known_stability`, for a caller that cannot do without."""
        if (known := self.known_stability(n)) is None:
            raise ValueError(
                f"The learner {self.name} has no proved gamma for its loss ({self.loss_description})."
            )
        return known

    def known_stability(self, n: int) -> Stability | None:
        """The claimed constants if there is a claim, else the proved ones if there are any."""
        if self.claimed_gamma is None:
            proved = None if inheritance.voids_proof(type(self)) else self.proved_stability(n)
            if not isinstance(proved, Stability | None):
                raise ValueError(f"{self.name}.proved_stability must return a Stability; got {proved!r:.80}.")
            if proved and proved.beta >= proved.loss_bound < self.largest_loss:
                raise ValueError(
                    f"The constants of {self.name} were capped at {proved.loss_bound:g}, but its loss can be "
                    f"{self.largest_loss:g}. Pass that as loss_bound= when you make the Stability."
                )
            return proved
        if self.claimed_gamma > (bound := self.largest_loss):
            raise ArgumentError("claimed_gamma", self.claimed_gamma, f"a number from 0 to {bound:g}")
        loss = self.loss_description
        return Stability.remove_one(self.claimed_gamma, loss=loss, source="claimed", loss_bound=bound)

    def identity(self) -> dict[str, Any]:
        """Everything that decides this learner's risks, as plain values."""
        settings = self._settings()
        identity = {"name": self.name, **describe(settings)}
        if self.has_user_code:
            declared = {each.name for each in fields(self)}
            # A cached property is on the class too, and follows from the rest.
            state = {
                name: value
                for name, value in vars(self).items()
                if name not in declared and not isinstance(getattr(type(self), name, None), cached_property)
            }
            identity["fingerprint"] = fingerprint([type(self), settings, state])
        return identity

    @property
    def has_user_code(self) -> bool:
        """Whether anything but stabgen and scikit-learn decides the risks."""
        return not (is_known_class(type(self)) and is_plain(self._settings()))

    @property
    def is_thread_safe(self) -> bool:
        """Whether fits are known to share no state, such as a global generator."""
        return self.runs_in_threads or not (self.has_user_code or self.holds_estimator)

    @property
    def releases_gil(self) -> bool:
        """Whether threads can overlap single fits that are long, although `runs_in_threads` is False."""
        return False

    @property
    def holds_estimator(self) -> bool:
        """Whether another package's code, which may have been upgraded, decides the risks."""
        return any(hasattr(value, "fit") for value in self._settings().values())

    def _settings(self) -> dict[str, Any]:
        names = [each.name for each in fields(self) if each.compare and each.name != "claimed_gamma"]
        return {name: getattr(self, name) for name in names}

    def _check(self, allowed: Range, *names: str) -> None:
        """Validate numeric fields, and store them as plain numbers so that 1 and 1.0 are one setting."""
        optional = {each.name for each in fields(self) if each.default is None}
        for name in names:
            value = getattr(self, name)
            if value is not None or name not in optional:
                convert = allowed.integer if allowed.whole else allowed.number
                object.__setattr__(self, name, convert(name, value))

    def _at_most_one_of(self, *names: str) -> list[str]:
        """Those of ``names`` that are set."""
        given = [name for name in names if getattr(self, name) is not None]
        if len(given) > 1:
            allowed = f"left out when {given[0]} is set"
            raise ArgumentError(
                given[1], getattr(self, given[1]), allowed, f"Give one of {', '.join(names)}."
            )
        return given


def is_learner_or_class(given: object) -> TypeGuard[Learner | type[Learner]]:
    return isinstance(given, Learner) or (isinstance(given, type) and issubclass(given, Learner))
