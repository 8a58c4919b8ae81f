"""The checked graph of an ontology, and the labels that follow from it. Nothing here recurses."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from graphlib import CycleError, TopologicalSorter

import numpy as np
from scipy.sparse import csr_array

from stabgen.data.ontology.listing import Link, Listing, Term
from stabgen.text import listed, shown
from stabgen.validation import ArgumentError, Integers, suggestion

HIERARCHY = ("is_a", "part_of")
MAX_ANCESTOR_PAIRS = 20_000_000
# Files that were converted from OWL name it as the parent of their roots, and never declare it.
_EVERYTHING = ("owl:Thing", "http://www.w3.org/2002/07/owl#Thing")


@dataclass(frozen=True)
class Graph:
    """An acyclic graph on the current terms. They are sorted by id, so the order of a file is immaterial."""

    terms: list[Term]
    parents: list[list[int]]
    children: list[list[int]]
    order: list[int]
    """Every term, after its parents."""

    @classmethod
    def of(cls, listing: Listing, relations: Sequence[str], *, ignore_dangling: bool) -> "Graph":
        terms = sorted(term for term in listing.terms.values() if not term.obsolete)
        if obsolete := len(listing.terms) - len(terms):
            listing.note(f"left out {obsolete:,} obsolete term(s).")
        places = {term.id: place for place, term in enumerate(terms)}
        lines: list[dict[int, int]] = [{} for _ in terms]
        dangling = []
        for link in _chosen_links(listing, relations):
            parent = places.get(link.parent, places.get(listing.former_ids.get(link.parent, "")))
            if parent is not None:
                lines[places[link.child]].setdefault(parent, link.line)
            elif link.parent not in _EVERYTHING:
                dangling.append(link)
        _account_for(listing, dangling, ignore=ignore_dangling)
        if not any(lines):
            raise ValueError(
                f"{listing.source} has no {' or '.join(relations)} link between two of its {len(terms):,} "
                "current term(s), so there is no hierarchy to learn. Add links, or set relations."
            )
        children: list[list[int]] = [[] for _ in terms]
        for child, parents in enumerate(lines):
            for parent in parents:
                children[parent].append(child)
        return cls(terms, [sorted(each) for each in lines], children, _order(listing, terms, lines))

    def ancestors(self) -> csr_array:
        """A row for each term, with 1 at the term itself and at each of its ancestors."""
        rows, pairs = [np.empty(0, dtype=np.int32)] * len(self.terms), 0
        for term in self.order:
            inherited = [rows[parent] for parent in self.parents[term]]
            together = np.concatenate([*inherited, np.array([term], dtype=np.int32)])
            rows[term] = np.unique(together) if len(inherited) > 1 else together
            pairs += len(rows[term])
            if pairs > MAX_ANCESTOR_PAIRS:
                raise ValueError(
                    f"The ontology is too deep: the limit is {MAX_ANCESTOR_PAIRS:,} pairs of a term and an "
                    f"ancestor, and {shown(self.terms[term].id)} (line {self.terms[term].line}), which has "
                    f"{len(rows[term]) - 1:,} ancestors, passes it. Use one branch, or fewer relations."
                )
        return indicator_rows(np.concatenate(rows), [len(row) for row in rows], len(rows))

    def depths(self) -> Integers:
        """The number of links on each term's longest path to a root."""
        depths = [0] * len(self.terms)
        for term in self.order:
            depths[term] = max((depths[parent] + 1 for parent in self.parents[term]), default=0)
        return np.array(depths)

    def positions(self) -> Integers:
        """When a depth-first walk, taking roots and children by id, first meets each term."""
        positions: dict[int, int] = {}
        stack = [term for term in reversed(range(len(self.terms))) if not self.parents[term]]
        while stack:
            if (term := stack.pop()) not in positions:
                positions[term] = len(positions)
                stack.extend(reversed(self.children[term]))
        return np.array([positions[term] for term in range(len(self.terms))])


def indicator_rows(columns: np.ndarray, lengths: Sequence[int], width: int) -> csr_array:
    """Rows of ones, at consecutive runs of ``columns``."""
    starts = np.cumsum([0, *lengths], dtype=np.int32)
    matrix = csr_array((np.ones(len(columns)), columns, starts), shape=(len(lengths), width))
    matrix.sort_indices()
    return matrix


def _chosen_links(listing: Listing, relations: Sequence[str]) -> list[Link]:
    links = [link for link in listing.links if not listing.terms[link.child].obsolete]
    present = Counter(link.relation for link in links)
    for relation in relations:
        if relation not in present and relation not in HIERARCHY:
            allowed = f"among those of {listing.source} ({listed(sorted(present))})"
            raise ArgumentError("relations", relation, allowed, suggestion(relation, present))
    if others := [name for name, _ in present.most_common() if name not in relations]:
        count = sum(present[name] for name in others)
        listing.note(f"left out {count:,} link(s) by {listed(others, 4)} (override: relations).")
    return [link for link in links if link.relation in relations]


def _account_for(listing: Listing, dangling: list[Link], *, ignore: bool) -> None:
    """In a file that declares imports, a parent whose id has a foreign prefix is no mistake."""
    own = {"", *map(_prefix, listing.terms)}
    imported, missing = list[Link](), list[Link]()
    for link in dangling:
        (imported if listing.imports and _prefix(link.parent) not in own else missing).append(link)
    if missing and not ignore:
        raise _dangling_error(listing, missing)
    for links, kind in ((imported, "terms of imported ontologies"), (missing, "missing or obsolete terms")):
        if links:
            parents = listed(sorted({link.parent for link in links}), 3)
            listing.note(f"left out {len(links):,} link(s) to {kind}: {parents}.")


def _prefix(term: str) -> str:
    return term.rpartition(":")[0].casefold()


def _dangling_error(listing: Listing, dangling: list[Link]) -> ValueError:
    link = min(dangling, key=lambda link: link.line)
    state = "is obsolete" if link.parent in listing.terms else "is not a term of this file"
    others = f" {len(dangling) - 1:,} more link(s) are like it." if len(dangling) > 1 else ""
    return listing.error(
        link.line,
        f"the parent {shown(link.parent)} of {shown(link.child)} {state}.{others} Correct the link, add the "
        "term, or set ignore_dangling to true to leave such links out.",
    )


def _order(listing: Listing, terms: list[Term], lines: list[dict[int, int]]) -> list[int]:
    """Parents before children, or an error that walks round a cycle."""
    try:
        return list(TopologicalSorter(dict(enumerate(lines))).static_order())
    except CycleError as error:
        cycle = error.args[1][::-1]
    names = [shown(terms[member].id) for member in cycle]
    path = " -> ".join(
        names if len(names) <= 12 else [*names[:9], f"({len(names) - 11:,} more)", *names[-2:]]
    )
    raise listing.error(
        lines[cycle[0]][cycle[1]],
        f"{names[0]} is its own ancestor, by the cycle {path}. Remove one of these links, or its relation.",
    )
