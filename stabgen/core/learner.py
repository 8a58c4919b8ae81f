"""A learning rule. What only some learners can do is in `protocols`."""

from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, TypeGuard

from stabgen.core.fits import loss_of, one_at_a_time
from stabgen.core.population import Population
from stabgen.core.risks import Evaluator
from stabgen.fingerprint import is_known_class
from stabgen.guarantees import Stability
from stabgen.validation import NON_NEGATIVE, ArgumentError, Floats

REFIT_BATCH_SIZE = 4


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
        measured by replacing a row, since removing one would reshuffle the rest. Trial fits look for it too.
    runs_in_threads : bool
        Set it to True if fits share no state, and are made of NumPy calls long enough for threads to overlap.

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
    >>> stabgen.simulate("bernoulli", ShrunkMean(), n=20, trials=30, m=1).gaps.shape
    (30, 1)
    """

    name: ClassVar[str] = ""
    classifies: ClassVar[bool] = False
    loss_bound: ClassVar[float] = 1.0
    is_randomised: ClassVar[bool] = False
    runs_in_threads: ClassVar[bool] = False

    claimed_gamma: float | None = None
    label: str | None = field(default=None, compare=False)

    def __init_subclass__(cls) -> None:
        if "name" not in vars(cls) and not is_known_class(cls):
            cls.name = cls.__name__

    def __post_init__(self) -> None:
        if self.claimed_gamma is not None:
            object.__setattr__(
                self, "claimed_gamma", NON_NEGATIVE.number("claimed_gamma", self.claimed_gamma)
            )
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
            None by default. Results call your constants claimed, since stabgen cannot check your proof.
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
        return one_at_a_time(self, population)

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


def is_learner_or_class(given: object) -> TypeGuard[Learner | type[Learner]]:
    return isinstance(given, Learner) or (isinstance(given, type) and issubclass(given, Learner))


def known_stability(learner: Learner, n: int) -> Stability | None:
    """The claimed constants if there is a claim, else the learner's own. Only stabgen's count as proved."""
    loss = loss_of(learner)
    if learner.claimed_gamma is not None:
        if learner.claimed_gamma > loss.bound:
            raise ArgumentError("claimed_gamma", learner.claimed_gamma, f"a number from 0 to {loss.bound:g}")
        return Stability.remove_one(
            learner.claimed_gamma, loss=loss.description, source="claimed", loss_bound=loss.bound
        )
    if (own := learner.proved_stability(n)) is None:
        return None
    if not isinstance(own, Stability):
        raise ValueError(f"{learner.name}.proved_stability must return a Stability; got {own!r:.80}.")
    if own.beta >= own.loss_bound < loss.bound:
        raise ValueError(
            f"The constants of {learner.name} were capped at {own.loss_bound:g}, but its loss can be "
            f"{loss.bound:g}. Pass that as loss_bound= when you make the Stability."
        )
    return own if is_known_class(type(learner)) else replace(own, source="claimed")
