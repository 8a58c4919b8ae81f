"""What stored trials are filed under: what the user asked for, in a form that no processor changes."""

import inspect
import pkgutil
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import fields
from functools import cached_property
from typing import Any

from stabgen.core.experiment import Experiment
from stabgen.data.sampled import SampledPopulation
from stabgen.fingerprint import describe, digest, fingerprint, is_known_class
from stabgen.simulation.plan import ENGINE_VERSION
from stabgen.simulation.registry import COMMON, PARTS

# Their settings say what they are, whereas the last bits of their rows depend on the processor.
GENERATED = ("synthetic", "ball", "gaussian", "breast_cancer", "digits", "diabetes")
_DECIDE_NO_FIT = ("claimed_gamma", "epsilon", "selector", "trials", "m")

Identity = dict[str, Any]


def identity_of(plan: Experiment, asked: Mapping[str, Any]) -> Identity:
    """All that is known to decide the trials of ``plan``, which was made from the settings ``asked``."""
    info, learner, claim = plan.info, asked["learner"], getattr(plan.learner, "claimed_gamma", None)
    if isinstance(learner, Mapping):
        claim = rule if isinstance(rule := learner.get("claimed_gamma"), Mapping) else claim
        learner = {key: learner[key] for key in sorted(learner) if key not in COMMON}
    identity = {
        "engine": ENGINE_VERSION,
        "population": _population(plan.population, asked["population"]),
        "learner": essential(_learner(plan.learner)),
        "seed": plan.seed,
        **{name: getattr(info, name) for name in ("n", "trials", "m", "selector")},
        "epsilon": "auto" if asked["epsilon"] == "auto" or not info.has_pick else info.epsilon,
        "claimed_gamma": claim,
    }
    if plan.selector.function is not None:
        identity["selector"] = fingerprint(plan.selector.function)
    takes_given = plan.learner.name == "import" or getattr(plan.learner, "has_own_base", False)
    if takes_given and (given := getattr(plan.population, "given_hash", None)):
        identity["given_rows"] = given
    if plan.quantities:
        identity["quantities"] = {name: fingerprint(function) for name, function in plan.quantities.items()}
    if plan.is_sampled:
        identity["second_test_sample"] = info.has_pick
    if info.change is not None:
        identity["measure"] = [info.change, info.left_out]
    # This keeps the digits that rounding would drop, and arguments that a user's object does not show.
    if plan.has_user_code or rounded(typed := describe(learner)) != typed:
        identity["made_from"] = fingerprint(learner)
    return identity


def series_of(identity: Identity) -> str:
    """The same for cells whose first datasets, as far as both go, get the same fits."""
    return digest({name: value for name, value in identity.items() if name not in _DECIDE_NO_FIT})[:24]


def needs_refits(plan: Experiment) -> bool:
    """Whether the risks depend on code that may change, or be upgraded, under the same key."""
    holds_estimator = any(hasattr(value, "fit") for value in _settings(plan.learner).values())
    return plan.has_user_code or holds_estimator or plan.learner.name == "network"


def rounded(value: Any) -> Any:
    """Floats to nine digits, since the last ones of a calibrated C or a power of n depend on the processor.

    >>> rounded({"C": [0.1 + 0.2, 1.0, 1]})
    {'C': [0.3, 1.0, 1]}
    """
    if type(value) is dict:
        return {key: rounded(item) for key, item in value.items()}
    if type(value) is list:
        return [rounded(item) for item in value]
    return float(f"{value:.9g}") if isinstance(value, float) else value


def generated(settings: Mapping[str, Any]) -> Identity:
    """One of `GENERATED`, by its settings."""
    typed = {key: value if isinstance(value, str) else float(value) for key, value in settings.items()}
    defaults = _defaults(PARTS["population"][settings["name"]])
    return {key: value for key, value in typed.items() if value != defaults.get(key)}


def essential(learner: Identity) -> Identity:
    """A described learner, by the settings that differ from its defaults."""
    if "fingerprint" in learner or learner["name"] not in PARTS["learner"]:
        return {"name": learner["name"], "fingerprint": learner.get("fingerprint")}
    defaults = _defaults(PARTS["learner"][learner["name"]])
    settings = {
        name: _without_defaults(rounded(value))
        for name, value in learner.items()
        if name in defaults and name not in COMMON and value != defaults[name]
        if not (name in ("loss_bound", "target_bound") and value == 1)
    }
    return {"name": learner["name"], **settings}


def _without_defaults(value: Any) -> Any:
    """An estimator keeps its key when a release of scikit-learn gives it a further parameter."""
    if isinstance(value, list):
        return [_without_defaults(item) for item in value]
    if not isinstance(value, dict):
        return value
    if value.keys() == {"class", "code", "params"} and value["class"].startswith(("sklearn.", "stabgen.")):
        defaults = _defaults(value["class"])
        params = {  # digests tell 1 from 1.0
            name: item
            for name, item in value["params"].items()
            if name not in defaults or digest(item) != digest(rounded(describe(defaults[name])))
        }
        value = {**value, "params": params}
    return {key: _without_defaults(item) for key, item in value.items()}


def _defaults(dotted_name: str) -> dict[str, Any]:
    with suppress(ImportError, AttributeError, TypeError, ValueError):  # a stored name may be gone
        parameters = inspect.signature(pkgutil.resolve_name(dotted_name)).parameters
        return {name: each.default for name, each in parameters.items()}
    return {}


def _settings(learner: Any) -> dict[str, Any]:
    names = [each.name for each in fields(learner) if each.compare and each.name != "claimed_gamma"]
    return {name: getattr(learner, name) for name in names}


def _learner(learner: Any) -> Identity:
    settings = _settings(learner)
    if not is_known_class(cls := type(learner)) or learner.name not in PARTS["learner"]:
        # A cached property is on the class too, and follows from the rest.
        others = vars(learner).keys() - {each.name for each in fields(learner)}
        state = {
            name: vars(learner)[name]
            for name in sorted(others)
            if not isinstance(getattr(cls, name, None), cached_property)
        }
        return {"name": learner.name, "fingerprint": fingerprint([cls, rounded(settings), rounded(state)])}
    if (wrapper := type(settings.get("class_"))).__name__ == "AsEstimator" and is_known_class(wrapper):
        settings["class_"] = essential(_learner(settings["class_"].learner))
    return {"name": learner.name, **describe(settings)}


def _population(population: Any, asked: Any) -> Identity:
    if isinstance(asked, Mapping) and asked["name"] in GENERATED:
        return generated(asked)
    if type(population) is SampledPopulation:  # its hash covers rows that it drew
        return {"name": population.name, "sampler": fingerprint([population.sample, population.test_size])}
    identity = {"name": population.name, "data_hash": population.data_hash}
    if not is_known_class(type(population)):
        identity["fingerprint"] = fingerprint(population)
    return identity
