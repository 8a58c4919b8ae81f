"""From a local file to a `Listing`. The contents decide between OBO and a table."""

import re
from pathlib import Path
from typing import Any

from stabgen.data.ontology.listing import Listing
from stabgen.data.ontology.obo import read_obo
from stabgen.data.ontology.table import read_links
from stabgen.data.tables import ReadOptions, load_table
from stabgen.data.tables.delimited import first_bad_line, marked_encoding
from stabgen.data.tables.sources import read_bytes

_BINARY_TABLES = (b"PAR1", b"PK\x03\x04")
_OBO_LINE = re.compile(r"(?:^\ufeff?|[\r\n])[ \t]*(?:\[term\][ \t]*[!\r\n]|format-version:)", re.IGNORECASE)
_OTHER_FORMATS = re.compile(r'\ufeff?\s*(<|@prefix|@base|Prefix\s*[(:]|Ontology\s*[(:]|\[?\s*\{\s*")')


def read_listing(path: Path, **overrides: Any) -> Listing:
    """The terms and links in a file. ``overrides`` are fields of the table reader's options."""
    listing, data = Listing(str(path)), read_bytes(path)
    listing.check_expansion(len(data))
    encoding = ReadOptions.of(overrides).encoding or _encoding_of(data)
    text = "" if data.startswith(_BINARY_TABLES) else data.decode(encoding, errors="replace")
    if _OTHER_FORMATS.match(text[:4096]):
        raise listing.error(
            1,
            "this is OWL, RDF, JSON or a web page, and stabgen reads OBO files and tables of child and "
            "parent. Download the ontology's .obo edition, or convert it to one.",
        )
    if _OBO_LINE.search(text) or (text and ".obo" in path.name.lower()[-7:]):
        if overrides.get("encoding") is None and encoding != "utf-8":
            listing.note(f"read as {encoding} (override: encoding).")
        if "\ufffd" in text and (line := first_bad_line(data, encoding)):
            raise listing.error(line, f"this is not {encoding} text. Save it as UTF-8, or set encoding.")
        read_obo(text, listing)
        return listing
    try:
        table = load_table(path, **overrides)
    except ValueError as error:
        raise ValueError(f"{error} (It has no [Term], so it was read as a table.)") from None
    read_links(table, listing)
    listing.notices.extend(table.notices)
    return listing


def _encoding_of(data: bytes) -> str:
    if marked := marked_encoding(data):
        return marked
    if 0 in data[:2]:
        return "utf-16-le" if data[0] else "utf-16-be"
    try:
        data.decode()
    except UnicodeDecodeError:
        # A file that is UTF-8 but for a stray byte is damaged, and cp1252 would garble the rest.
        return "cp1252" if data.decode(errors="ignore").isascii() else "utf-8"
    return "utf-8"
