"""The learners and populations that have a name, and how a name, a mapping or an object becomes one."""

import copy
import inspect
import pkgutil
import re
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any, cast

from stabgen.core.info import AT_N
from stabgen.core.learner import Learner, is_learner_or_class
from stabgen.core.population import Population
from stabgen.importing import is_dotted, locate, name_of
from stabgen.learners.base import BuiltIn
from stabgen.learners.registry import LEARNERS
from stabgen.learners.scaling import for_function, settings_at, values_of_rules
from stabgen.simulation.request import Request
from stabgen.validation import ArgumentError, one_of, suggestion

# Named, not imported, so that a run loads only what it uses.
POPULATIONS = {
    "bernoulli": "stabgen.data.populations:Bernoulli",
    "beta": "stabgen.data.populations:Beta",
    "synthetic": "stabgen.data.datasets:synthetic",
    "ball": "stabgen.data.datasets:ball",
    "gaussian": "stabgen.data.sampled:gaussian",
    "breast_cancer": "stabgen.data.datasets:breast_cancer",
    "digits": "stabgen.data.datasets:digits",
    "diabetes": "stabgen.data.datasets:diabetes",
    "table": "stabgen.data.table_population:table",
    "ontology": "stabgen.data.ontology.population:Ontology",
    "import": "stabgen.data.sampled:imported",
}
PARTS = {"population": POPULATIONS, "learner": {name: entry.dotted_name for name, entry in LEARNERS.items()}}
# Every learner takes these, whether or not its class has such fields.
SCORING, COMMON = ("loss", "loss_bound", "change"), ("label", "claimed_gamma")


def as_mapping(kind: str, given: Any) -> Any:
    """A "learner" or a "population" as a mapping whose ``name`` is built in or stands for a class.

    A `Learner` or a `Population` that is already made stays as it is, or becomes the mapping's ``name``.
    """
    if not isinstance(given, Mapping):
        if _is_made(kind, given):
            return given
        if not (isinstance(given, str) or callable(given) or hasattr(given, "fit")):
            raise ArgumentError(kind, given, _allowed(kind))
    settings = dict(given) if isinstance(given, Mapping) else {"name": given}
    name = settings.get("name")
    if isinstance(name, str) and name in PARTS[kind]:
        return settings
    found = _located(kind, name)
    if kind == "learner" and hasattr(found, "fit") and not is_learner_or_class(found):
        claimed = None if isinstance(found, type) else getattr(found, "claimed_gamma", None)
        return {"name": "import", "class": name, "claimed_gamma": claimed} | settings | {"name": "import"}
    if kind == "population" and not _is_made(kind, found) and _is_sampler(found):
        return settings | {"name": "import", "sample": name}
    if not (
        is_learner_or_class(found) if kind == "learner" else _is_made(kind, found) or _has_signature(found)
    ):
        raise ArgumentError(f"{kind}.name", name, _allowed(kind), suggestion(name, PARTS[kind]))
    return settings


def setting_names(kind: str, name: object) -> list[str]:
    """The keys that the "learner" or "population" called ``name`` accepts, besides ``name``."""
    return list(
        dict.fromkeys([*_keys(_factory(kind, name)), *(SCORING + COMMON if kind == "learner" else ())])
    )


def settings_typed(kind: str, name: object, pattern: str) -> list[str]:
    """Those of them whose declared type has a match for ``pattern``."""
    keys = _keys(_factory(kind, name))
    return [key for key, parameter in keys.items() if re.search(pattern, str(parameter.annotation))]


def population_at(population: Any, n: int) -> tuple[Any, dict[str, float]]:
    """The population with its settings at ``n``, and by their columns the values of those that follow n."""
    given = as_mapping("population", population)
    if not isinstance(given, dict):
        return given, {}
    try:
        settings = settings_at(n, given, _keys(_factory("population", given["name"])))
    except ArgumentError as error:
        raise error.within("population") from None
    if "params" in given and any(values_of_rules(given["params"], settings["params"], "")):
        sample = given.get("sample")
        sample = _located("population", sample) if is_dotted(sample) else sample
        settings["params"] = for_function(settings["params"], _keys(sample) if _has_signature(sample) else {})
    return settings, {path + AT_N: value for path, value in values_of_rules(given, settings, "population")}


def build_population(population: Any) -> Population:
    """A population from an object, a sampler, a name or a config's mapping."""
    given = as_mapping("population", population)
    built = _build("population", given) if isinstance(given, dict) else given
    if not isinstance(built, Population):
        allowed = "a function that returns a FinitePopulation or a SampledPopulation, or a sampler f(n, rng)"
        raise ArgumentError("population.name", given["name"], allowed, f"It returned {built!r:.80}.")
    return built


def make_learner(name: str, /, **settings: Any) -> Learner:
    """Build one of stabgen's learners, so that a learner of your own can hold it and call it.

    Parameters
    ----------
    name : str
        A built-in learner, such as "ridge".
    **settings
        Its keys in a config, such as ``lam=0.1``.

    Returns
    -------
    Learner
        Its `Learner.fit` takes rows of norm at most 1, with targets in [-1, 1] or the classes -1 and +1.

    Raises
    ------
    ValueError
        If the name or a setting is not allowed.

    Examples
    --------
    >>> import numpy as np
    >>> ridge = make_learner("ridge", alpha=1)
    >>> ridge.weights(ridge.fit(np.ones((3, 1)), np.ones(3))).round(6).tolist()
    [0.75]
    """
    return cast(Learner, _build("learner", {**settings, "name": one_of("name", name, LEARNERS)}))


def requested_learner(learner: Any, n: int) -> Request:
    """From an object, an estimator, a name or a config's mapping, with its settings at ``n``."""
    given = as_mapping("learner", learner)
    if isinstance(given, Learner):
        return Request(given)
    name = given.pop("name")
    keys = _keys(_factory("learner", name))
    try:
        settings = {"name": name, **settings_at(n, given, keys)}
        change = None if "change" in keys else settings.pop("change", None)
        if change is not None:
            one_of("change", change, ("remove", "replace"))
    except ArgumentError as error:
        raise error.within("learner") from None
    # A subclass with an __init__ of its own may not take these, and an instance need not be made again.
    common = {
        key: settings.pop(key)
        for key in COMMON
        if key in settings and (key not in keys or not isinstance(name, str | type))
    }
    scoring: dict[str, Any] = {key: settings.pop(key) for key in ("loss", "loss_bound") if key in settings}
    loss, bound = scoring.get("loss"), scoring.get("loss_bound")
    is_own_loss = loss is None or ("loss" in keys and isinstance(loss, str) and not is_dotted(loss))
    takes_any_loss = getattr(_factory("learner", name), "takes_any_loss", False)
    if takes_any_loss or (is_own_loss and ("loss_bound" in keys or bound is None or bound == 1)):
        settings, scoring = settings | {key: value for key, value in scoring.items() if key in keys}, {}
    built = _build("learner", settings)
    if scoring and loss is None and "loss" not in keys and not isinstance(built, BuiltIn):
        common, scoring = common | {"loss_bound": bound}, {}  # only the bound of its own losses is set
    if common := {key: value for key, value in common.items() if value is not None}:
        built = copy.copy(built)
        vars(built).update(common)
        try:
            Learner.__post_init__(built)
        except ArgumentError as error:
            raise error.within("learner") from None
    return Request(built, scoring, change)


def _allowed(kind: str) -> str:
    objects = "an estimator, a Learner" if kind == "learner" else "a FinitePopulation, a sampler f(n, rng)"
    return f"a mapping with a name, which is one of {', '.join(PARTS[kind])}; or {objects} or its dotted path"


def _is_made(kind: str, found: Any) -> bool:
    return not isinstance(found, type) and isinstance(found, Learner if kind == "learner" else Population)


def _has_signature(found: Any) -> bool:
    """Whether it can be called, and shows its parameters, as some compiled functions do not."""
    try:
        inspect.signature(found)
    except (TypeError, ValueError):
        return False
    return True


def _is_sampler(found: Any) -> bool:
    """Whether it starts as ``f(n, rng)`` does, and so is not a function that makes a population."""
    if isinstance(found, type) or not _has_signature(found):
        return False
    first = list(inspect.signature(found).parameters.values())[:2]
    return len(first) == 2 and (first[0].name == "n" or first[1].name in ("rng", "generator", "random_state"))


def _located(kind: str, name: Any) -> Any:
    if is_dotted(name):
        return locate(f"{kind}.name", name, "the dotted path of something that can be imported")
    if isinstance(name, str | int | float | list | dict | None):
        allowed = f"one of {', '.join(PARTS[kind])}, or a dotted path"
        raise ArgumentError(f"{kind}.name", name, allowed, suggestion(name, PARTS[kind]))
    return name


def _factory(kind: str, name: Any) -> Any:
    if isinstance(name, str) and name in PARTS[kind]:
        return pkgutil.resolve_name(PARTS[kind][name])
    return _located(kind, name)


def _keys(factory: Any) -> dict[str, inspect.Parameter]:
    """Config keys with their parameters; ``class`` is spelt ``class_`` in Python."""
    if isinstance(factory, Learner):
        parameters = inspect.signature(type(factory)).parameters.values()
        return {each.name.rstrip("_"): each.replace(default=None) for each in parameters}
    if _is_made("population", factory):
        return {}
    parameters = inspect.signature(factory).parameters.values()
    variadic = (inspect.Parameter.VAR_POSITIONAL, inspect.Parameter.VAR_KEYWORD)
    return {each.name.rstrip("_"): each for each in parameters if each.kind not in variadic}


def _build(kind: str, mapping: Mapping[str, Any]) -> Any:
    settings = dict(mapping)
    given = settings.pop("name")
    factory, name = _factory(kind, given), given if isinstance(given, str) else name_of(given)
    keys = _keys(factory)
    for key, value in settings.items():
        if key not in keys:
            hint = suggestion(key, keys) or ("Put it inside params." if "params" in keys else "")
            raise ValueError(
                f"{kind}.{key} (set to {value!r:.80}) is not a setting of {name}, whose settings are: "
                f"{', '.join(keys) or 'none'}. {hint}".rstrip()
            )
    for key, parameter in keys.items():
        if parameter.default is parameter.empty and key not in settings:
            raise ValueError(f"{kind}.{key} is missing: the {kind} {name} needs it.")
    arguments = {keys[key].name: value for key, value in settings.items()}
    make: Callable[..., Any] = factory
    try:
        if _is_made(kind, factory):
            return replace(factory, **arguments) if arguments else factory
        return make(**arguments)
    except ArgumentError as error:
        raise error.within(kind) from None
    except (Exception, SystemExit) as error:
        if name in PARTS[kind]:
            raise
        raise ValueError(f"The {kind} {name} cannot be made: {type(error).__name__}: {error}") from error
