"""YAML 1.2 text as plain values, within limits that are checked before anything is built."""

import math
import re
from pathlib import Path
from typing import Any, cast

from bs4 import UnicodeDammit
from ruamel.yaml import YAML, events
from ruamel.yaml.constructor import SafeConstructor
from ruamel.yaml.error import MarkedYAMLError, YAMLError

MAX_BYTES = 256 * 1024
MAX_VALUES = 50_000
MAX_LEVELS = 30

_ALLOWED_TAGS = {f"tag:yaml.org,2002:{tag}" for tag in ("str", "int", "float", "bool", "null", "seq", "map")}
# Pasted from a web page into the indentation or after a key, where YAML would take it for a part of the key.
_NO_BREAK_SPACE = re.compile(r"^[ -]*(\w+:)?\xa0", re.MULTILINE)


class Spelt:
    """A number that remembers its ``text``, as ``2024_1`` or ``007``, for a setting that takes a name."""

    text: str


class _SpeltInt(Spelt, int):
    pass


class _SpeltFloat(Spelt, float):
    pass


def _spelt(number: float, text: str) -> Spelt:
    spelt = _SpeltInt(number) if isinstance(number, int) else _SpeltFloat(number)
    spelt.text = text
    return spelt


class _Constructor(SafeConstructor):
    def as_text(self, node: Any) -> Any:
        if node.value == "Infinity" and not node.style:  # as Python's json module writes it
            return _spelt(math.inf, node.value)
        # JSON writes a character beyond the first 65,536 as two escapes.
        return str(self.construct_scalar(node)).encode("utf-16", "surrogatepass").decode("utf-16")

    def as_number(self, node: Any) -> Any:
        is_whole = str(node.tag).endswith("int")
        number = self.construct_yaml_int(node) if is_whole else self.construct_yaml_float(node)
        return number if str(number) == node.value else _spelt(number, node.value)


# No setting is a date, but a study or a column may be named like one.
for _tag in ("str", "timestamp", "value"):
    _Constructor.add_constructor(f"tag:yaml.org,2002:{_tag}", _Constructor.as_text)
for _tag in ("int", "float"):
    _Constructor.add_constructor(f"tag:yaml.org,2002:{_tag}", _Constructor.as_number)


def unspelt(value: Any, *, as_text: bool = False) -> Any:
    """``value`` with each `Spelt` number made a plain number, or else the text that was typed."""
    if isinstance(value, Spelt):
        return value.text if as_text else (int if isinstance(value, int) else float)(cast(Any, value))
    if type(value) is dict:
        return {unspelt(key): unspelt(item, as_text=as_text) for key, item in value.items()}
    return [unspelt(item, as_text=as_text) for item in value] if type(value) is list else value


def read_document(path: Path) -> Any:
    """The content of a YAML or JSON file."""
    try:
        with path.open("rb") as file:
            content = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise ValueError(f"Cannot read the config {path}: {error.strerror}.") from None
    if len(content) > MAX_BYTES:
        raise ValueError(f"{path} is too large: a config has at most {MAX_BYTES:,} bytes.")
    text = UnicodeDammit(content or b"\n", user_encodings=["utf-8", "windows-1252"]).unicode_markup or ""
    return parse_document(text.rstrip("\x1a").replace("\r\n", "\n").replace("\r", "\n"), str(path))


def parse_document(text: str, source: str) -> Any:
    """The value that ``text`` spells. Errors begin with ``source``."""
    if pasted := _NO_BREAK_SPACE.search(text):
        line = text.count("\n", 0, pasted.end()) + 1
        raise ValueError(f"{source}, line {line}: a no-break space stands where YAML needs a plain one.")
    reader = YAML(typ="safe", pure=True)
    reader.Constructor = _Constructor
    try:
        _check_limits(text)
        documents = [document for document in reader.load_all(text) if document is not None]
    except MarkedYAMLError as error:
        raise ValueError(_located(error, text, source)) from None
    except (YAMLError, ValueError, TypeError, LookupError, AssertionError) as error:
        raise ValueError(f"{source} is not usable YAML: {' '.join(str(error).split()):.300}") from None
    if len(documents) > 1:
        raise ValueError(f"{source} holds {len(documents)} YAML documents. Make them one, with studies.")
    return documents[0] if documents else None


def _check_limits(text: str) -> None:
    """Count values as if every alias were written out, without writing any out."""
    values, sizes = 0, dict[str, int]()
    opened: list[tuple[str | None, int]] = []
    for event in YAML(typ="safe", pure=True).parse(text):
        anchor, tag = getattr(event, "anchor", None), getattr(event, "tag", None)
        if isinstance(event, events.AliasEvent):
            values += sizes.get(str(anchor), 1)
        elif isinstance(event, events.ScalarEvent):
            weight = 1 + len(event.value) // 100
            values += weight
            sizes[str(anchor)] = weight
        elif isinstance(event, events.CollectionStartEvent):
            opened.append((anchor, values))
            values += 1
            sizes[str(anchor)] = MAX_VALUES  # an alias inside its own anchor never ends
        elif isinstance(event, events.CollectionEndEvent):
            anchor, before = opened.pop()
            sizes[str(anchor)] = values - before
        problem = None
        if tag is not None and str(tag) not in _ALLOWED_TAGS:
            problem = f"the tag {str(tag)!r:.80} is not allowed in a config"
        elif values > MAX_VALUES:
            problem = f"a config has at most {MAX_VALUES:,} values, with its aliases written out"
        elif len(opened) > MAX_LEVELS:
            problem = f"a config is nested at most {MAX_LEVELS} levels deep"
        if problem:
            raise MarkedYAMLError(problem=problem, problem_mark=event.start_mark)


def _located(error: MarkedYAMLError, text: str, source: str) -> str:
    problem = " ".join(str(error.problem).split())[:300]
    if error.problem_mark is None:
        return f"{source} is not usable YAML: {problem}."
    number = error.problem_mark.line
    line = "".join(text.split("\n")[number : number + 1])
    message = f"{source}, line {number + 1}: not usable YAML: {problem}"
    if error.context and error.context_mark is not None and error.context_mark.line != number:
        message += f", {error.context} from line {error.context_mark.line + 1}"
    if "\t" in line:
        return f"{message}. Use spaces in place of tabs."
    if line.startswith("```"):
        return f"{message}. Remove the Markdown fence."
    if "escape" in problem:
        return f"{message}. Put a path with backslashes in single quotes."
    return f"{message}. The line is {line.strip()[:80]!r}." if line.strip() else f"{message}."
