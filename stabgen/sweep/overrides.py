"""``KEY=VALUE`` overrides, which win in every study that has such a field."""

import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from stabgen.learners.scored import STRENGTHS
from stabgen.simulation.registry import PARTS, setting_names
from stabgen.simulation.settings import SETTINGS
from stabgen.sweep.documents import parse_document
from stabgen.sweep.schema import alternatives, listed
from stabgen.sweep.values import plain
from stabgen.validation import ArgumentError, suggestion

Overrides = Mapping[str, Any] | Iterable[str]

_YAML_VALUE = re.compile(r"""[\[{"'].*|[\w.+-]+""", re.DOTALL)


def parsed(overrides: Overrides) -> list[tuple[str, Any]]:
    """Dotted keys with their values, in order."""
    if isinstance(overrides, Mapping):
        return [(str(key), value) for key, value in plain(overrides).items()]
    return [_parsed(text) for text in ([overrides] if isinstance(overrides, str) else overrides)]


def _parsed(text: str) -> tuple[str, Any]:
    key, _, value = (part.strip() for part in str(text).partition("="))
    if not key or not value:
        raise ArgumentError("An override", text, "KEY=VALUE, such as trials=100 or 'learner.lam=[1,2]'")
    # Anything else is text as typed, so a file's name may hold "#" or ": ".
    is_yaml = _YAML_VALUE.fullmatch(value) and value.strip("-.")
    return key, parse_document(value, f"The override of {key}") if is_yaml else value


def apply(studies: list[dict[str, Any]], key: str, value: Any) -> None:
    """Set ``key`` in each study that has it. Learners and populations are lists of alternatives."""
    kind, *path = key.split(".")
    if key in SETTINGS:
        for study in studies:
            study[key] = alternatives(key, plain(value)) if key in PARTS else plain(value)
        return
    owners = list(_owners(studies, kind, path)) if kind in PARTS and all(path) else []
    if not owners:
        raise ValueError(_unknown(studies, key, value))
    for owner in owners:
        if kind == "learner" and len(path) == 1 and path[0] in STRENGTHS and _has_one_strength(owner):
            for other in STRENGTHS:
                owner.pop(other, None)
        owner[path[-1]] = plain(value)
    for study in studies:
        study[kind] = plain(alternatives(kind, study[kind] or None))


def _has_one_strength(learner: dict[str, Any]) -> bool:
    """In a user's own learner, lam and alpha may well be two settings."""
    name = learner["name"]
    is_built_in = isinstance(name, str) and name in PARTS["learner"]
    return is_built_in or set(STRENGTHS) <= set(setting_names("learner", name))


def _mappings(studies: list[dict[str, Any]], kind: str) -> list[dict[str, Any]]:
    return [entry for study in studies for entry in study[kind] if isinstance(entry, dict)]


def _owners(studies: list[dict[str, Any]], kind: str, path: list[str]) -> list[dict[str, Any]]:
    """The mappings in which the last step of ``path`` is to be set."""
    takers = [
        entry
        for entry in _mappings(studies, kind)
        if path[0] in ("name", *setting_names(kind, entry["name"]))
    ]
    if len(path) == 1:
        return takers
    parents = [parent for entry in takers for parent in _descend(entry, path[:-1])]
    if path[0] != "params":
        return parents if path[-1] in ("scale", "power") else [p for p in parents if path[-1] in p]
    # Only a class knows its parameters, so those that spell this one out are taken to be meant.
    if spelt := [parent for parent in parents if path[-1] in parent]:
        return spelt
    for entry in takers:
        if len(path) == 2 and entry.get("params") is None:
            entry["params"] = {}
            parents.append(entry["params"])
    return parents


def _descend(value: Any, path: list[str]) -> Iterator[dict[str, Any]]:
    if (entries := listed(value)) is not None:
        for entry in entries:
            yield from _descend(entry, path)
    elif isinstance(value, dict):
        yield from _descend(value.get(path[0]), path[1:]) if path else [value]


def _unknown(studies: list[dict[str, Any]], key: str, value: Any) -> str:
    fields = dict.fromkeys(SETTINGS)
    for kind in PARTS:
        for entry in _mappings(studies, kind):
            fields |= dict.fromkeys(
                f"{kind}.{name}" for name in ("name", *setting_names(kind, entry["name"]))
            )
    hint = suggestion(key, fields)
    if nested := [field for field in fields if field.endswith(f".{key}")]:
        hint = f"Did you mean {nested[0]!r}?"
    return (
        f"No study has the field {key:.80}, which an override sets to {value!r:.80}. "
        f"The fields are: {', '.join(fields)}. {hint}".rstrip()
    )
