"""Tables with a row for each child and parent."""

import re
from collections.abc import Iterable

from stabgen.data.ontology.listing import Link, Listing, Term, relation_name
from stabgen.data.tables import Table
from stabgen.data.tables.spelling import MISSING_WORDS, fold, label_key
from stabgen.text import listed, shown

MAX_LINKS = 2_000_000
# The headings of each column, the likeliest first, without case, spaces or underscores.
_HEADINGS = {
    "child": ("child", "childid", "id", "termid", "term"),
    "parent": ("parent", "parentid", "parents"),
    "relation": ("relation", "relationship"),
    "name": ("name", "label", "childname"),
    "definition": ("definition", "def", "description"),
    "obsolete": ("obsolete", "isobsolete"),
}
_TRUTHS = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False, "": False}


def read_links(table: Table, listing: Listing) -> None:
    """Add the terms and links of ``table`` to ``listing``."""
    columns, lines = _columns(table, listing), table.lines.tolist()
    for row, line in enumerate(lines):
        _add_term(
            listing, line, *(columns[role][row] for role in ("child", "name", "definition", "obsolete"))
        )
    cells = [cell if cell in listing.terms else _value(cell) for cell in columns["parent"]]
    ids = _Spellings(listing, [*listing.terms, *(cell for cell in cells if not re.search("[|;,]", cell))])
    for child, relation, cell, line in zip(columns["child"], columns["relation"], cells, lines, strict=True):
        relation = relation_name(_value(relation) or "is_a")
        listing.links.extend(Link(child, relation, parent, line) for parent in ids.parents_in(cell))
    # A table that gives some root a row must give every term one. A bare list of links cannot.
    if all(cells):
        _add_roots(listing)
    listing.terms.update(
        {key: term._replace(name=key) for key, term in listing.terms.items() if not term.name}
    )


def _columns(table: Table, listing: Listing) -> dict[str, list[str]]:
    headings = {re.sub(r"[\s_-]", "", fold(column)): column for column in reversed(table.columns)}
    found = {
        role: next((headings[name] for name in names if name in headings), None)
        for role, names in _HEADINGS.items()
    }
    if not (found["child"] and found["parent"]):
        raise ValueError(
            f"{listing.source} is no ontology: no line is an OBO heading, [Term], and the header above line "
            f"{table.lines[0]} has the columns {listed(table.columns)}, where a table needs child and "
            "parent. Name them so; relation, name, definition and obsolete are optional."
        )
    if len(table) > MAX_LINKS:
        raise ValueError(
            f"{listing.source} is too large: the limit is {MAX_LINKS:,} rows, and it has {len(table):,}. "
            "Use one branch of the ontology."
        )
    if unused := [column for column in table.columns if column not in found.values()]:
        listing.note(f"ignored the column(s) {listed(unused)}; those read are {', '.join(_HEADINGS)}.")
    size = 0
    for column in table.columns:
        size += sum(len(str(cell)) + 1 for cell in table.cells[column])
        listing.check_expansion(size)
    text = table.text()
    repeats = (text[found["child"]] == found["child"]) & (text[found["parent"]] == found["parent"])
    if repeats.any():
        raise listing.error(table.lines[repeats.to_numpy()][0], "this row repeats the header. Remove it.")
    return {role: text[column].tolist() if column else [""] * len(table) for role, column in found.items()}


def _value(cell: str) -> str:
    return "" if cell.casefold() in MISSING_WORDS else cell


def _add_term(listing: Listing, line: int, child: str, name: str, definition: str, obsolete: str) -> None:
    if not child:
        raise listing.error(line, "the child is empty. Name it, or remove the row.")
    truth = _TRUTHS.get(label_key(_value(obsolete)))
    if truth is None:
        raise listing.error(line, f"obsolete must be true, false or empty; got {shown(obsolete)}.")
    name, definition = _value(name), _value(definition)
    known = listing.terms.get(child, Term(child, name, definition, line))
    for role, old, new in (("name", known.name, name), ("definition", known.definition, definition)):
        if old and new and fold(old) != fold(new):
            clash = f"{shown(child)} has the {role} {shown(new)} here, and {shown(old)} above"
            raise listing.error(line, f"{clash}. Keep one, or give the two terms different ids.")
    listing.terms[child] = Term(
        child, known.name or name, known.definition or definition, known.line, known.obsolete or truth
    )


class _Spellings:
    """Finds the term that a parent's cell means, where case differs or 7 has become 7.0."""

    def __init__(self, listing: Listing, ids: Iterable[str]) -> None:
        self._listing, self._noted = listing, False
        self._by_key: dict[str, str] = {}
        for known in ids:
            self._by_key.setdefault(label_key(known), known)

    def parents_in(self, cell: str) -> list[str]:
        parts = [cell]
        if label_key(cell) not in self._by_key:
            pieces = self._split(cell, "|;,")
            if "|" in cell or any(label_key(piece) in self._by_key for piece in pieces):
                parts = pieces
        return [self._find(part) for part in parts if part]

    def _split(self, text: str, separators: str) -> list[str]:
        """Split at each separator in turn, but never inside a known term."""
        if not separators or label_key(text) in self._by_key:
            return [text]
        parts = filter(None, map(str.strip, text.split(separators[0])))
        return [piece for part in parts for piece in self._split(part, separators[1:])]

    def _find(self, spelling: str) -> str:
        found = (
            spelling if spelling in self._listing.terms else self._by_key.get(label_key(spelling), spelling)
        )
        if found != spelling and not self._noted:
            self._noted = True
            self._listing.note(f"read parents such as {shown(spelling)} as {shown(found)}.")
        return found


def _add_roots(listing: Listing) -> None:
    roots = {link.parent: link.line for link in reversed(listing.links) if link.parent not in listing.terms}
    listing.terms.update({root: Term(root, root, "", line) for root, line in roots.items()})
    if roots:
        listing.note(f"took the parents that are never a child as roots: {listed(sorted(roots))}.")
