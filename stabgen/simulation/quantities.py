"""A user's quantities: functions of a fitted model and its training rows, and the columns they may take."""

import inspect
from collections.abc import Collection, Iterable, Mapping
from typing import Any

from stabgen.core.experiment import Experiment
from stabgen.core.fits import Quantities, rows_for
from stabgen.core.learner import Learner
from stabgen.core.population import Finite, Sampled, UnitInterval
from stabgen.fingerprint import is_known_class
from stabgen.importing import is_dotted, locate, name_of
from stabgen.learners import requirements
from stabgen.simulation.claims import BUILT_IN
from stabgen.simulation.failures import check_inputs
from stabgen.simulation.summary import is_in_use
from stabgen.validation import ArgumentError

_FUNCTION = "a function f(model, X, y), or its dotted path"
_RENAME = "Rename the function, or give quantities as a mapping from names to functions."


def resolve_quantities(given: Any, claims: Collection[str]) -> Quantities:
    """By name, from one function, a list, or a mapping of names. ``claims`` names the user's bounds."""
    if isinstance(given, Mapping):
        named = [(name, _function(entry)) for name, entry in given.items()]
    else:
        is_one = isinstance(given, str) or not isinstance(given, Iterable)
        functions = map(_function, () if given is None else [given] if is_one else given)
        named = [(name_of(function), function) for function in functions]
    names = [name for name, _ in named]
    for name in names:
        if not (isinstance(name, str) and name.isidentifier()):
            raise ArgumentError("A quantity's name", name, "one that a keyword could have", _RENAME)
    for name in names:
        if names.count(name) > 1 or name in (*claims, *BUILT_IN) or is_in_use(name, names):
            raise ValueError(f"The quantity {name} takes a name that is in use. {_RENAME}")
    return dict(named)


def _function(entry: Any) -> Any:
    function = locate("quantities", entry, _FUNCTION) if is_dotted(entry) else entry
    if not callable(function):
        raise ArgumentError("A quantity", entry, _FUNCTION)
    try:
        inspect.signature(function).bind(None, None, None)
    except TypeError as error:
        raise ArgumentError("A quantity", name_of(function), _FUNCTION, f"({error})") from None
    except ValueError:  # a compiled function shows no signature
        pass
    return function


def check_quantities(experiment: Experiment) -> None:
    """Refuse, before any work, a quantity that cannot be measured or a bound that asks for one in vain."""
    learner = experiment.learner
    if experiment.quantities:
        _check_has_models(experiment)
    if is_known_class(type(learner).evaluator):  # a user's own may return further quantities
        columns = [*experiment.quantities, *["loo_risk"] * (experiment.info.change is not None)]
        for claim in experiment.claims:
            check_inputs(claim, columns)


def _check_has_models(experiment: Experiment) -> None:
    """Refuse quantities where a dataset has no model, or no list of rows, to give them."""
    learner, population, name = experiment.learner, experiment.population, next(iter(experiment.quantities))
    is_ours = is_known_class(type(learner))
    if type(learner).fit is Learner.fit or not (is_ours or isinstance(population, Finite | Sampled)):
        raise ValueError(
            f"The quantity {name} needs a model and its rows, and {experiment.info.label} fits none on "
            f"{population.name}." + " Its evaluator can return the number in Risks.extra." * (not is_ours)
        )
    if not isinstance(population, Sampled | UnitInterval):
        most = requirements.most_listed_rows(rows_for(learner, population)[0])  # type: ignore[arg-type]
        if experiment.n > most:
            allowed = f"at most {most:,} for the quantity {name}, which gets every row of a dataset"
            raise ArgumentError("n", experiment.n, allowed)
