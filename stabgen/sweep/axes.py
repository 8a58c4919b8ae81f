"""Turning a study's lists into the points of their product."""

import itertools
import math
from collections.abc import Callable, Hashable, Iterable, Iterator
from dataclasses import dataclass, fields
from typing import Any, NamedTuple

from stabgen.core.learner import Learner
from stabgen.data.sampled import SampledPopulation
from stabgen.simulation.registry import PARTS, settings_typed
from stabgen.simulation.settings import SETTINGS
from stabgen.sweep.config import within_study
from stabgen.sweep.values import as_text, brief_text, token
from stabgen.validation import ArgumentError

MAX_CELLS = 10_000
_ABSENT = object()
_LISTS = ("bounds", "quantities", "measure")
_LIST_TYPE = r"\b(list|tuple|Sequence|Collection|Iterable)\["

Path = tuple[Any, ...]


@dataclass(frozen=True)
class CellConfig:
    """One cell's settings, and the paths of those that its study sweeps."""

    study: str
    settings: dict[str, Any]
    swept: tuple[Path, ...]

    def value(self, path: Path) -> Any:
        """The setting at ``path`` as a number or text, or None if this cell has no such setting."""
        found = _at(self.settings, path)
        if found is _ABSENT or (found is None and path[1:] == ("label",)):
            return None
        return found if isinstance(found, int | float) and not isinstance(found, bool) else brief_text(found)

    @property
    def label(self) -> str:
        """What tells this cell from the others of its study."""
        values = ((dotted(path), self.value(path)) for path in self.swept)
        return ", ".join(f"{name}={value!s:.60}" for name, value in values if value is not None)


def dotted(path: Path) -> str:
    return ".".join(map(str, path))


def expand(studies: list[dict[str, Any]]) -> list[CellConfig]:
    """Every cell, in the order of the studies and their lists."""
    trees = []
    for study in studies:
        with within_study(study["name"]):
            trees.append(
                _product({key: _parsed(study[key], (key,), list_is_value=key in _LISTS) for key in SETTINGS})
            )
    cells = sum(tree.size for tree in trees)
    if cells > MAX_CELLS:
        shown = f"{cells:,}" if cells < 10**18 else "over 10^18"
        raise ValueError(
            f"The config has {shown} cells; at most {MAX_CELLS:,} are allowed. Shorten or split its axes."
        )
    points = []
    for study, tree in zip(studies, trees, strict=True):
        cells_of_study = list(tree.values())
        swept = tuple(dict.fromkeys([*tree.axes, *_differences(cells_of_study)]))
        swept = tuple(path for path in swept if not any(_is_inside(path, other) for other in swept))
        points += [CellConfig(study["name"], settings, swept) for settings in cells_of_study]
    return points


class _Node(NamedTuple):
    """How many ``values`` a setting has, which is known before any is made, and the paths of its axes."""

    size: int
    axes: list[Path]
    values: Callable[[], Iterable[Any]]


def _product(parts: dict[Any, _Node], *, is_list: bool = False) -> _Node:
    def values() -> Iterator[Any]:
        for each in itertools.product(*(part.values() for part in parts.values())):
            yield list(each) if is_list else dict(zip(parts, each, strict=True))

    axes = [path for part in parts.values() for path in part.axes]
    return _Node(math.prod(part.size for part in parts.values()), axes, values)


def _parsed(value: Any, path: Path, *, list_is_value: bool = False) -> _Node:
    if isinstance(value, dict) and "sweep" in value:
        if len(value) > 1 or not isinstance(value["sweep"], list):
            raise ArgumentError(dotted(path), value, "{sweep: [...]} with a list, and nothing beside it")
        return _axis(value["sweep"], path, list_is_value)
    if isinstance(value, list) and not list_is_value:
        return _axis(value, path, list_is_value)
    if isinstance(value, list):
        items = {at: _parsed(item, (*path, at), list_is_value=True) for at, item in enumerate(value)}
        return _product(items, is_list=True)
    if not isinstance(value, dict):
        return _Node(1, [], lambda: [value])
    is_part = len(path) == 1 and path[0] in PARTS
    list_valued = settings_typed(path[0], value["name"], _LIST_TYPE) if is_part else []
    inside_params = list_is_value or path[1:] == ("params",)
    return _product(
        {
            key: _parsed(item, (*path, key), list_is_value=inside_params or key in list_valued)
            for key, item in value.items()
        }
    )


def _axis(values: list[Any], path: Path, list_is_value: bool) -> _Node:
    if not values:
        raise ArgumentError(dotted(path), values, "one value, or a list of at least one")
    seen = set()
    for value in values:
        if isinstance(value, list) and not list_is_value:
            raise ArgumentError(dotted(path), values, "one value, or a list of values that are not lists")
        # To an estimator, 1 may be a count and 1.0 a share.
        mark = value if type(value) in (int, float) and "params" not in path else token(value)
        if mark in seen:
            raise ArgumentError(
                dotted(path), values, "a list without repeats", f"{as_text(value):.80} repeats."
            )
        seen.add(mark)
    options = [_parsed(value, path, list_is_value=list_is_value) for value in values]
    own = (*path, "name") if path[0] in PARTS and len(path) == 1 else path
    axes = [own] * (path[1:] != ("params",)) + [inner for each in options for inner in each.axes]
    size = sum(each.size for each in options)
    return _Node(size, axes, lambda: (value for each in options for value in each.values()))


def _differences(cells: list[dict[str, Any]]) -> Iterator[Path]:
    """Settings that differ between learners, or populations, of one name and label."""
    for kind in PARTS:
        by_name: dict[tuple[Hashable, Hashable], list[dict[str, Any]]] = {}
        for cell in cells:
            if isinstance(part := _fields(cell[kind]), dict):
                by_name.setdefault((token(part["name"]), token(part.get("label"))), []).append(part)
        if len({label for _, label in by_name}) > 1:
            yield (kind, "label")
        for mappings in by_name.values():
            yield from _differing(mappings, (kind,))


def _fields(value: Any) -> Any:
    """An object as the mapping that would make it, so that two of them can be told apart."""
    if isinstance(value, SampledPopulation):
        return {"name": value.name, "params": value.params, "test_size": value.test_size}
    if not isinstance(value, Learner):
        return value
    return {
        "name": value.name,
        **{each.name: getattr(value, each.name) for each in fields(value) if each.init},
    }


def _differing(values: list[Any], path: Path) -> Iterator[Path]:
    if path[1:] == ("params",):
        values = [{} if value is _ABSENT or value is None else value for value in values]
    keys: Iterable[Any] | None = None
    if all(isinstance(value, dict) for value in values):
        keys = dict.fromkeys(key for value in values for key in value)
    elif (
        all(isinstance(value, list) and len(value) == len(values[0]) for value in values) and "params" in path
    ):
        keys = range(len(values[0]))
    if keys is not None:
        for key in keys:
            yield from _differing([_at(value, (key,)) for value in values], (*path, key))
    elif len({as_text(value) for value in values}) > 1:
        yield path


def _at(value: Any, path: Path) -> Any:
    for step in path:
        value = _fields(value)
        in_list = isinstance(value, list) and isinstance(step, int) and step < len(value)
        if not (in_list or (isinstance(value, dict) and step in value)):
            return _ABSENT
        value = value[step]
    return value


def _is_inside(path: Path, other: Path) -> bool:
    return len(path) > len(other) and path[: len(other)] == other
