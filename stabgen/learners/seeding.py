"""Finding every ``random_state`` of an estimator, and fixing it in a copy."""

from collections.abc import Iterator, Mapping
from typing import Any

from stabgen.learners.independence import private_parts
from stabgen.learners.loading import fresh_copy

# Far from 1, since a user's next seed should not meet this one's parts again.
_STRIDE = 1_327_217_885


def parts_of(value: Any, _seen: set[int] | None = None) -> Iterator[Any]:
    """The estimator, and every estimator and splitter among its settings, however deep."""
    seen = set() if _seen is None else _seen
    if isinstance(value, Mapping | list | tuple):
        for item in value.values() if isinstance(value, Mapping) else value:
            yield from parts_of(item, seen)
    elif not isinstance(value, str | bytes) and id(value) not in seen and _is_part(type(value)):
        seen.add(id(value))
        yield value
        if type(value).__name__ != "FrozenEstimator":  # its copies share what it holds
            yield from parts_of(_settings(value), seen)


def _is_part(kind: type) -> bool:
    return hasattr(kind, "fit") or hasattr(kind, "split")


def _settings(part: Any) -> Mapping[str, Any]:
    return part.get_params(deep=False) if hasattr(part, "get_params") else getattr(part, "__dict__", {})


class Seeder:
    """Makes fresh copies of an estimator with a seed. With ``keep_given``, only open seeds are set.

    Parts of one class get different seeds, or the members of a vote would be copies of each other.
    A private estimator keeps its own, since a known seed gives its noise away. So does whatever holds one,
    which may hand its seed down.
    """

    def __init__(self, estimator: Any, *, keep_given: bool = False) -> None:
        self._estimator = estimator
        self._places = [
            place
            for place, part in enumerate(parts_of(fresh_copy(estimator)))
            if "random_state" in (settings := _settings(part))
            and (settings["random_state"] is None or not keep_given)
            and not private_parts(part)
        ]

    def __call__(self, seed: int) -> Any:
        copy = fresh_copy(self._estimator)
        parts = list(parts_of(copy)) if self._places else []
        seeds: dict[type, int] = {}
        for part in map(parts.__getitem__, self._places):
            own = seeds.get(type(part), seed)
            seeds[type(part)] = (own + _STRIDE) % 2**31
            if hasattr(part, "set_params"):
                part.set_params(random_state=own)
            else:
                vars(part)["random_state"] = own
        return copy


def seeded(estimator: Any, seed: int, *, keep_given: bool = False) -> Any:
    """One copy from a `Seeder`."""
    return Seeder(estimator, keep_given=keep_given)(seed)
