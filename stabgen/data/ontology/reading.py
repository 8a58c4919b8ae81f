"""From a local file to a `Listing`. The contents decide between OBO and a table."""

import re
from pathlib import Path
from typing import Any

from stabgen.data.ontology.listing import Listing
from stabgen.data.ontology.obo import read_obo
from stabgen.data.ontology.table import read_links
from stabgen.data.tables import ReadOptions, load_table
from stabgen.data.tables.sources import decoded, read_bytes

_BINARY_TABLES = (b"PAR1", b"PK\x03\x04")
_OBO_LINE = re.compile(r"(?:^|[\r\n])[ \t]*(?:\[term\][ \t]*[!\r\n]|format-version:)", re.IGNORECASE)
_OTHER_FORMATS = re.compile(r'\s*(<|@prefix|@base|Prefix\s*[(:]|Ontology\s*[(:]|\[?\s*\{\s*")')


def read_listing(path: Path, **overrides: Any) -> Listing:
    """The terms and links in a file. ``overrides`` are fields of the table reader's options."""
    listing, data = Listing(str(path)), read_bytes(path)
    listing.check_expansion(len(data))
    options, guesses = ReadOptions.of(overrides), list[str]()
    text = "" if data.startswith(_BINARY_TABLES) else decoded(data, listing.source, options, guesses, None)
    if _OTHER_FORMATS.match(text[:4096]):
        raise listing.error(
            1,
            "this is OWL, RDF, JSON or a web page, and stabgen reads OBO files and tables of child and "
            "parent. Download the ontology's .obo edition, or convert it to one.",
        )
    if _OBO_LINE.search(text) or (text and ".obo" in path.name.lower()[-7:]):
        listing.notices.extend(guesses)
        read_obo(text, listing)
        return listing
    try:
        table = load_table(path, **overrides)
    except ValueError as error:
        raise ValueError(f"{error} (It has no [Term], so it was read as a table.)") from None
    read_links(table, listing)
    listing.notices.extend(table.notices)
    return listing
