"""What a user's subclass of a built-in learner may inherit, given what it overrides.

A built-in's proof and its batched evaluator describe the built-in's rule, and no other.
"""

from typing import Any

from stabgen.fingerprint import is_known_class

_RULE = {"fit", "losses"}
_PROOF = {"proved_stability", "score_stability"}
BATCHED = ("evaluator", "refits", "stability_evaluator", "batch_size", "fit_rows")
# Overriding these changes no loss.
_HARMLESS = {
    *("name", "display_name", "loss_name", "loss_description", "predict", "predictions", "weights"),
    *("runs_in_threads", "batch_size", "makes_short_calls", "tuning_grid", "selection_grid", "_abc_impl"),
    *("is_thread_safe", "releases_gil"),
}


def _overridden(cls: type, names: set[str]) -> set[str] | None:
    """What a user's classes override before a built-in defines one of ``names``. None if they define one."""
    found: set[str] = set()
    for index, each in enumerate(cls.__mro__):
        if names & vars(each).keys():
            return found if is_known_class(each) else None
        if not is_known_class(each):
            later = cls.__mro__[index + 1 :]
            found |= {name for name in vars(each) if any(name in vars(base) for base in later)}
    return None


def changes_rule(cls: type) -> bool:
    """Whether it fits or scores in its own way, which an inherited evaluator would ignore."""
    return bool(_RULE & (_overridden(cls, {"evaluator"}) or set()))


def has_own_evaluator(cls: type) -> bool:
    """Whether a user's code makes a batch's risks or refits."""
    return not all(is_known_class(getattr(cls, name)) for name in BATCHED if name != "batch_size")


def own_flag(cls: type, name: str) -> Any:
    """The flag ``name`` as a user's class sets it, ignoring what a built-in says of its own code."""
    own = (vars(each)[name] for each in cls.__mro__ if name in vars(each) and not is_known_class(each))
    return next(own, False)


def voids_proof(cls: type) -> bool:
    """Whether it inherits a built-in's constant, and overrides something that the proof may rest on."""
    settings = getattr(cls, "__dataclass_fields__", {})
    # A setting's new default enters the constant as any other value would.
    fields = {name for name, field in settings.items() if "ClassVar" not in str(field.type)}
    changed = (_overridden(cls, _PROOF) or set()) - _HARMLESS - fields
    return any(not name.startswith("__") for name in changed)
