"""What a reader found in a file, before the graph is checked."""

import re
from dataclasses import dataclass, field
from typing import NamedTuple

_RELATION_SPELLINGS = {
    "isa": "is_a",
    "subclassof": "is_a",
    "rdfs:subclassof": "is_a",
    "partof": "part_of",
    "bfo:0000050": "part_of",
}


class Term(NamedTuple):
    """A vertex, with the line that introduces it."""

    id: str
    name: str
    definition: str
    line: int
    obsolete: bool = False


class Link(NamedTuple):
    """``child`` stands in ``relation`` to ``parent``."""

    child: str
    relation: str
    parent: str
    line: int


@dataclass(frozen=True)
class Listing:
    """Terms by id, their links, and the former ids that now mean another term."""

    source: str
    terms: dict[str, Term] = field(default_factory=dict)
    links: list[Link] = field(default_factory=list)
    former_ids: dict[str, str] = field(default_factory=dict)
    imports: list[str] = field(default_factory=list)
    """Other ontologies that the file refers to. They are never opened."""
    notices: list[str] = field(default_factory=list)

    def error(self, line: int, message: str) -> ValueError:
        return ValueError(f"{self.source}, line {line}: {message}")

    def note(self, message: str) -> None:
        self.notices.append(f"{self.source}: {message}")


def relation_name(spelling: str) -> str:
    """The one name of a relation, however a file spells it.

    >>> relation_name("Part of"), relation_name("BFO:0000050"), relation_name("IS-A")
    ('part_of', 'part_of', 'is_a')
    """
    name = re.sub(r"[\s-]+", "_", spelling.strip().casefold())
    return _RELATION_SPELLINGS.get(name, name)
