"""OBO files: the clauses that give a term's name, definition and parents, each with its line."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field

from stabgen.data.ontology.listing import Link, Listing, Term, relation_name
from stabgen.data.tables.spelling import tidy
from stabgen.text import listed, shown

MAX_LINES = 10_000_000

_LINE_END = re.compile(r"\r\n?|\f")
_HEADING = re.compile(r"\[\s*(\w+)\s*\]\s*(!.*)?")
_CLAUSE = re.compile(r"((?:[\w.-]|\\.)++)\s*:(.*)")
# What cannot be the rest of the line above. An id has no space after its colon.
_FRESH_LINE = re.compile(r"$|!|\[\w+\] ?(!|$)|[a-z_-]+: |(id|name|def|is_a|relationship|is_obsolete):")
_QUOTED = re.compile(r'"((?:[^"\\]|\\.)*+)"')
_BEFORE_REMARKS = re.compile(r"(?:[^!{\\]|\\.)*+")
_QUALIFIER = re.compile(r'[{,] ?([^\s=,{}]++) ?= ?(?:"((?:[^"\\]|\\.)*+)"|([^,}]*+)) ?')
# Chemical names hold braces, so only ' {key=' starts a name's qualifiers.
_AFTER_NAME = re.compile(r'(?:^| )(?:!|\{[\w:]++ ?=|\{[^\s=,{}]++=")')
_ESCAPES = {"n": " ", "t": " ", "W": " "}
_SINGLE_TAGS = ("id", "name", "def", "is_obsolete")
_TEXT_TAGS = ("name", "def")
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
    has_second_text: bool = False


def read_obo(text: str, listing: Listing) -> None:
    """Add the terms and links of an OBO file's ``text`` to ``listing``."""
    synonyms: dict[str, str] = {}
    for term, stanza in _by_id(_stanzas(text, listing, synonyms), listing).items():
        name, definition = (
            _unescaped(stanza.single.get("name", term)),
            _unescaped(stanza.single.get("def", "")),
        )
        obsolete = stanza.single.get("is_obsolete") == "true"
        listing.terms[term] = Term(term, name, definition, stanza.line, obsolete)
        for (tag, value), line in stanza.clauses.items():
            if tag == "alt_id":
                listing.former_ids[value] = term
            elif tag in ("is_a", "relationship"):
                relation, parent = (tag, value) if tag == "is_a" else value.split()
                relation = synonyms.get(relation) or relation_name(relation)
                listing.links.append(Link(term, relation, parent, line))


def _by_id(stanzas: Iterator[_Stanza], listing: Listing) -> dict[str, _Stanza]:
    """Stanzas that share an id describe one term, unless they give it different names."""
    found: dict[str, _Stanza] = {}
    for stanza in stanzas:
        if "id" not in stanza.single:
            raise listing.error(stanza.line, "this [Term] has no id. Add a line such as 'id: EX:0001'.")
        first = found.setdefault(stanza.single["id"], stanza)
        if first is stanza:
            continue
        for tag in ("name", "is_obsolete"):
            if len({each.single[tag] for each in (first, stanza) if tag in each.single}) > 1:
                repeat = f"the id {shown(stanza.single['id'])} was already used on line {first.line}"
                raise listing.error(stanza.line, f"{repeat}, with another {tag}. Change it, or one id.")
        first.has_second_text |= stanza.has_second_text
        for (tag, value), line in stanza.clauses.items():
            _add(first, tag, value, line)
    if not found:
        raise ValueError(f"{listing.source} has no [Term] from line 1 to its end, so it is no ontology.")
    if several := [term for term, stanza in found.items() if stanza.has_second_text]:
        listing.note(f"took the first name and definition of terms that have several: {listed(several, 3)}.")
    return found


def _stanzas(text: str, listing: Listing, synonyms: dict[str, str]) -> Iterator[_Stanza]:
    """The terms' stanzas. ``synonyms`` gets the relations that a [Typedef] declares to be part_of."""
    stanza, kind, relation, left_out = None, "header", "", Counter[str]()
    for number, line in _lines(text, listing):
        if heading := _HEADING.fullmatch(line):
            if stanza:
                yield stanza
            kind = heading[1].casefold()
            if kind not in ("term", "typedef", "instance", "annotation"):
                raise listing.error(number, f"{shown(line)} must be [Term], [Typedef] or [Instance].")
            stanza = _Stanza(number) if kind == "term" else None
            continue
        clause = _CLAUSE.fullmatch(line)
        if not clause:
            wanted = "a heading such as [Term] nor 'tag: value'"
            raise listing.error(number, f"{shown(line)} is neither {wanted}. Mend it, or start it with '!'.")
        tag, value = clause[1].casefold(), clause[2].strip()
        if kind == "header" and tag in _ID_TAGS:
            raise listing.error(number, f"{shown(line)} belongs to no term. Put [Term] above it.")
        if kind == "header" and tag == "import":
            listing.imports.append(value)
        elif kind == "typedef" and tag in ("id", "xref") and value:
            word = value.split()[0]
            if tag == "id":
                relation = word
            elif relation_name(word) == "part_of" and ":" in word:
                synonyms[relation] = "part_of"
        elif stanza and tag in ("is_a", "relationship") and (reason := _why_no_link(value)):
            left_out[reason] += 1
        elif stanza and (tag in _ID_TAGS or tag in _SINGLE_TAGS):
            try:
                _add(stanza, tag, _regular(tag, value), number)
            except ValueError as error:
                raise listing.error(number, f"{shown(line)} {error}.") from None
    if stanza:
        yield stanza
    for reason, count in left_out.items():
        listing.note(f"left out {count:,} link(s) that {reason}.")


def _why_no_link(value: str) -> str | None:
    """Why a clause's qualifiers keep it from saying that every such thing has this parent, if they do."""
    before = _BEFORE_REMARKS.match(value)
    qualifiers, place = {}, before.end() if before else 0
    while found := _QUALIFIER.match(value, place):
        qualifiers[found[1].casefold()], place = (found[2] or found[3] or "").strip().casefold(), found.end()
    if "gci_relation" in qualifiers or "gci_filler" in qualifiers:
        return "hold only under a condition (gci_relation)"
    fewest = qualifiers.get("cardinality", qualifiers.get("mincardinality"))
    if qualifiers.get("all_some") == "true" or (fewest or "").strip("0"):
        return None
    if qualifiers.get("all_only") == "true":
        return "only restrict what a parent may be (all_only)"
    if fewest is not None or "maxcardinality" in qualifiers:
        return "allow no such parent at all (a cardinality of 0, or only a maximum)"
    return None


def _lines(text: str, listing: Listing) -> Iterator[tuple[int, str]]:
    """Lines that are not blank or comments. A final backslash joins the next, unless that is a clause."""
    text = _LINE_END.sub("\n", text)
    if (count := text.count("\n")) > MAX_LINES:
        raise ValueError(
            f"{listing.source} is too large: the limit is {MAX_LINES:,} lines, and it has {count:,}. "
            "Use one branch of the ontology."
        )
    parts: list[str] = []
    number, place, first, is_quoted = 1, 0, 1, False
    for found in re.finditer(r"\S.*", text):
        skipped, place = text.count("\n", place, found.start()), found.start()
        number, line = number + skipped, " ".join(tidy(found[0]).split())
        if parts and (skipped > 1 or (not is_quoted and _FRESH_LINE.match(line))):
            yield first, "".join(parts).strip()
            parts = []
        if not parts:
            if not line or line.startswith("!"):
                continue
            first, is_quoted = number, False
        if (len(line) - len(line.rstrip("\\"))) % 2:
            parts.append(line[:-1])
            is_quoted ^= parts[0].startswith("def:") and re.sub(r"\\.", "", line).count('"') % 2 == 1
        else:
            yield first, "".join([*parts, line]).strip()
            parts = []
    if parts:
        yield first, "".join(parts).strip()


def _add(stanza: _Stanza, tag: str, value: str, line: int) -> None:
    if not value:
        return
    if tag not in _SINGLE_TAGS or stanza.single.setdefault(tag, value) == value:
        stanza.clauses.setdefault((tag, value), line)
    elif tag in _TEXT_TAGS:  # conversion from OWL writes every label and definition
        stanza.has_second_text = True
    else:
        raise ValueError(
            f"is a second {tag} of the term on line {stanza.line}. Remove one, or add the missing [Term]"
        )


def _regular(tag: str, value: str) -> str:
    """A value without trailing modifiers and comments."""
    if tag == "def":
        quoted = _QUOTED.match(value)
        if value.startswith('"') and not quoted:
            raise ValueError("opens a quote that does not close. Close it, or download the file again")
        return quoted[1] if quoted else value
    if tag == "name":
        return _AFTER_NAME.split(value, maxsplit=1)[0]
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


def _unescaped(text: str) -> str:
    return re.sub(r"\\(.)", lambda match: _ESCAPES.get(match[1], match[1]), text).strip()
