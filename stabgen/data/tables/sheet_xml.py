"""A workbook's cells as they are stored, one at a time: no cell can fail, and a date is its serial number."""

import io
import re
import zipfile
from collections.abc import Iterator
from typing import Any, NamedTuple
from xml.parsers import expat

from stabgen.data.tables.spelling import cell_text

_PIECE_CHARACTERS = 1 << 18
# XML forbids these characters, yet programs write them into cells.
_FORBIDDEN = re.compile("[\0-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]|&#(?:x([0-9a-fA-F]{1,8})|([0-9]{1,8}));")
_ADDRESS = re.compile(r"([A-Za-z]{1,8})([0-9]{1,12})")


class Sheet(NamedTuple):
    """A sheet's name, the archive member that holds it, and whether it is a visible worksheet."""

    name: str
    member: str
    is_visible: bool


def sheets(archive: zipfile.ZipFile) -> list[Sheet]:
    """The workbook's sheets, in order."""
    links = {
        found.get("Id"): found
        for tag, found in _events(archive, "xl/_rels/workbook.xml.rels")
        if tag == "Relationship"
    }
    listed, stored_names = [], {name.lower(): name for name in archive.namelist()}
    for tag, found in _events(archive, "xl/workbook.xml"):
        if tag == "sheet":
            link = links[next((value for key, value in found.items() if key.endswith(":id")), None)]
            member = "xl/" + link["Target"].removeprefix("/").removeprefix("xl/")
            member = stored_names.get(member.lower(), member)
            is_visible = found.get("state", "visible") == "visible" and "chartsheet" not in member
            listed.append(Sheet(found["name"], member, is_visible))
    return listed


def shared_texts(archive: zipfile.ZipFile) -> list[str]:
    """The texts that cells refer to by number."""
    texts: list[str] = []
    for member in archive.namelist():
        if member.lower() == "xl/sharedstrings.xml":
            texts += (text for tag, _, text in _elements(archive, member, "si") if tag == "si")
    return texts


def stored_cells(
    archive: zipfile.ZipFile, member: str, texts: list[str], decimal: str | None = None
) -> Iterator[tuple[int, int, str]]:
    """The row, the column (both from 1) and the text of each cell. Column 0 marks the start of a row."""
    row = column = 0
    for tag, attributes, text in _elements(archive, member, "c"):
        address = attributes.get("r", "")
        if tag == "row":
            row, column = int(address) if re.fullmatch("[0-9]{1,12}", address) else row + 1, 0
            yield row, 0, ""
        elif found := _ADDRESS.fullmatch(address):
            column = column_number(found[1])
            yield int(found[2]), column, text and _value(attributes.get("t", "n"), text, texts, decimal)
        else:
            column += 1
            yield row, column, text and _value(attributes.get("t", "n"), text, texts, decimal)


def column_number(letters: str) -> int:
    """The number of the column with these letters.

    >>> column_number("A"), column_number("AB")
    (1, 28)
    """
    number = 0
    for letter in letters.upper():
        number = 26 * number + ord(letter) - 64
    return number


def number_text(value: float, decimal: str | None) -> str:
    """A stored number, written with the decimal mark that the sheet's text is read with."""
    return cell_text(value).replace(".", decimal or ".")


def _value(kind: str, text: str, texts: list[str], decimal: str | None) -> str:
    if kind == "s":
        index = int(text) if re.fullmatch("[0-9]{1,12}", text) else 0
        return texts[index] if index < len(texts) else ""
    if kind == "b":
        return str(text != "0")
    if kind == "e":
        return ""
    if kind == "n" and re.fullmatch("-?[0-9]+", text):
        return text
    try:
        return number_text(float(text), decimal) if kind == "n" else text
    except ValueError:
        return text


def _elements(archive: zipfile.ZipFile, member: str, wanted: str) -> Iterator[tuple[str, Any, str]]:
    """Each row as it opens and each ``wanted`` element as it closes, with its attributes and its text."""
    attributes: Any = {}
    parts: list[str] = []
    in_text = in_phonetics = False
    for tag, found in _events(archive, member):
        if not tag:
            if in_text and not in_phonetics:
                parts.append(found)
            continue
        in_text = tag in ("v", "t")
        if tag == wanted:
            attributes, parts = found, []
        elif tag == "row":
            yield tag, found, ""
        elif tag == "rPh" or tag == "/rPh":
            in_phonetics = tag == "rPh"
        elif tag[0] == "/" and tag[1:] == wanted:
            yield wanted, attributes, "".join(parts)


def _events(archive: zipfile.ZipFile, member: str) -> Iterator[tuple[str, Any]]:
    """(tag, attributes) where an element opens, ("/tag", None) where it closes, and ("", text) between."""
    events: list[tuple[str, Any]] = []
    parser = expat.ParserCreate("utf-8")
    parser.buffer_text = True
    parser.StartElementHandler = lambda tag, found: events.append((tag.rpartition(":")[2], found))
    parser.EndElementHandler = lambda tag: events.append(("/" + tag.rpartition(":")[2], None))
    parser.CharacterDataHandler = lambda text: events.append(("", text))
    parser.StartDoctypeDeclHandler = _refuse_entities
    name = next((name for name in archive.namelist() if name.lower() == member.lower()), member)
    with io.TextIOWrapper(archive.open(name), "utf-8-sig", "replace") as stream:
        while piece := stream.read(_PIECE_CHARACTERS):
            while re.search("&[#x0-9a-fA-F]{0,10}$", piece[-11:]) and (more := stream.read(1)):
                piece += more
            parser.Parse(_FORBIDDEN.sub(_if_allowed, piece))
            yield from events
            events.clear()
    parser.Parse("", True)
    yield from events


def _if_allowed(found: re.Match[str]) -> str:
    code = int(found[1], 16) if found[1] else int(found[2] or 0)
    is_allowed = (
        code in (9, 10, 13) or 32 <= code < 0xD800 or 0xE000 <= code < 0xFFFE or 0xFFFF < code < 0x110000
    )
    return found[0] if is_allowed else "\ufffd"


def _refuse_entities(*_: Any) -> None:
    raise expat.ExpatError("it declares a document type")
