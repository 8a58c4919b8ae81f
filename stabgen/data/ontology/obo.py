"""OBO files, through obonet.

obonet keeps no line numbers, merges repeated ids, and needs a blank line before each stanza and none inside
it. So the lines are screened first, and it gets a regular copy of those that matter.
"""

import io
import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from stabgen.data.ontology.listing import Link, Listing, Term, relation_name
from stabgen.data.tables.spelling import shown, tidy
from stabgen.extras import require

_HEADING = re.compile(r"\[\s*(\w+)\s*\]\s*(!.*)?")
_CLAUSE = re.compile(r"([\w.-]+)\s*:(.*)")
_QUOTED = re.compile(r'"((?:[^"\\]|\\.)*)"')
_BEFORE_REMARKS = re.compile(r"(?:[^!{\\]|\\.)*")
_ESCAPES = {"n": " ", "t": " ", "W": " "}
_SINGLE_TAGS = ("id", "name", "def", "is_obsolete")
# How many ids each of these tags takes, and how it is written.
_ID_TAGS = {
    "id": (1, "id: ID"),
    "alt_id": (1, "alt_id: ID"),
    "is_a": (1, "is_a: ID"),
    "relationship": (2, "relationship: RELATION ID"),
}


@dataclass
class _Stanza:
    """A term's clauses, each as (tag, value), with their lines."""

    line: int
    clauses: dict[tuple[str, str], int] = field(default_factory=dict)
    single: dict[str, str] = field(default_factory=dict)


def read_obo(text: str, listing: Listing) -> None:
    """Add the terms and links of an OBO file's ``text`` to ``listing``."""
    obonet = require("obonet", extra="ontology")
    stanzas = _by_id(_stanzas(text, listing), listing)
    regular = io.StringIO()
    regular.write("ontology: screened\n")
    for stanza in stanzas.values():
        regular.write("\n[Term]\n" + "".join(f"{tag}: {value}\n" for tag, value in stanza.clauses))
    regular.seek(0)
    # Given a name instead of an open file, obonet would fetch URLs.
    graph = obonet.read_obo(regular, ignore_obsolete=False)
    for term, stanza in stanzas.items():
        tags = graph.nodes[term]
        name, definition = _unescaped(tags.get("name") or term), _unescaped(tags.get("def", '""')[1:-1])
        obsolete = tags.get("is_obsolete") == "true"
        listing.terms[term] = Term(term, name, definition, stanza.line, obsolete)
        listing.former_ids.update(dict.fromkeys(tags.get("alt_id", ()), term))
        for _, parent, relation in graph.out_edges(term, keys=True):
            lines = stanza.clauses
            line = lines.get(("relationship", f"{relation} {parent}")) or lines["is_a", parent]
            listing.links.append(Link(term, relation_name(relation), parent, line))


def _by_id(stanzas: Iterator[_Stanza], listing: Listing) -> dict[str, _Stanza]:
    found: dict[str, _Stanza] = {}
    for stanza in stanzas:
        if "id" not in stanza.single:
            raise listing.error(stanza.line, "this [Term] has no id. Add a line such as 'id: EX:0001'.")
        first = found.setdefault(stanza.single["id"], stanza)
        if first is not stanza:
            repeat = f"the id {shown(stanza.single['id'])} was already used on line {first.line}"
            raise listing.error(stanza.line, f"{repeat}. Merge the two terms, or change one id.")
    if not found:
        raise ValueError(f"{listing.source} has no [Term] from line 1 to its end, so it is no ontology.")
    return found


def _stanzas(text: str, listing: Listing) -> Iterator[_Stanza]:
    stanza, in_header, conditional = None, True, 0
    for number, line in _lines(text):
        if heading := _HEADING.fullmatch(line):
            if stanza:
                yield stanza
            kind, in_header = heading[1].casefold(), False
            if kind not in ("term", "typedef", "instance", "annotation"):
                raise listing.error(number, f"{shown(line)} must be [Term], [Typedef] or [Instance].")
            stanza = _Stanza(number) if kind == "term" else None
            continue
        clause = _CLAUSE.fullmatch(line)
        if not clause:
            wanted = "a heading such as [Term] nor 'tag: value'"
            raise listing.error(number, f"{shown(line)} is neither {wanted}. Mend it, or start it with '!'.")
        tag, value = clause[1].casefold(), clause[2].strip()
        if in_header and tag in _ID_TAGS:
            raise listing.error(number, f"{shown(line)} belongs to no term. Put [Term] above it.")
        if in_header and tag == "import":
            listing.imports.append(value)
        elif tag in ("is_a", "relationship") and "gci_relation" in value:
            conditional += 1
        elif stanza and (tag in _ID_TAGS or tag in _SINGLE_TAGS):
            try:
                _add(stanza, tag, _regular(tag, value), number)
            except ValueError as error:
                raise listing.error(number, f"{shown(line)} {error}.") from None
    if stanza:
        yield stanza
    if conditional:
        listing.note(f"left out {conditional:,} link(s) that hold only under a condition (gci_relation).")


def _lines(text: str) -> Iterator[tuple[int, str]]:
    """The lines that are not blank or comments. A backslash at the end continues a line."""
    parts: list[str] = []
    for number, raw in enumerate(io.StringIO(text + "\n\n", newline=None), start=1):
        line = " ".join(tidy(raw).split())
        if line.startswith("!") and not parts:
            continue
        if (len(line) - len(line.rstrip("\\"))) % 2:
            parts.append(line[:-1])
        elif line or parts:
            yield number - len(parts), "".join([*parts, line]).strip()
            parts = []


def _add(stanza: _Stanza, tag: str, value: str, line: int) -> None:
    if not value:
        return
    if tag in _SINGLE_TAGS and stanza.single.setdefault(tag, value) != value:
        raise ValueError(
            f"is a second {tag} of the term on line {stanza.line}. Remove one, or add the missing [Term]"
        )
    stanza.clauses.setdefault((tag, value), line)


def _regular(tag: str, value: str) -> str:
    """A value without trailing modifiers and comments, in a form that obonet takes whole."""
    if tag == "def":
        quoted = _QUOTED.match(value)
        if value.startswith('"') and not quoted:
            raise ValueError("opens a quote that does not close. Close it, or download the file again")
        return f'"{_escaped(quoted[1] if quoted else value)}"'
    if tag == "name":
        # Chemical names hold braces, so only ' {key=' starts a modifier here.
        return _escaped(re.split(r"(?:^| )(?:!|\{[\w:]+ ?=)", value, maxsplit=1)[0])
    before = _BEFORE_REMARKS.match(value)
    words = before[0].split() if before else []
    if tag == "is_obsolete":
        if (truth := " ".join(words).casefold()) not in ("true", "false"):
            raise ValueError("must say true or false")
        return truth
    count, form = _ID_TAGS[tag]
    if len(words) != count:
        raise ValueError(f"must have the form '{form}', with no space inside an id and '!' before a comment")
    return " ".join(words)


def _escaped(text: str) -> str:
    return re.sub(r"(\\.)|[!{}]", lambda match: match[1] or "\\" + match[0], text)


def _unescaped(text: str) -> str:
    return re.sub(r"\\(.)", lambda match: _ESCAPES.get(match[1], match[1]), text).strip()
