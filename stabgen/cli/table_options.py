"""The options that every command on a table shares, and reporting what its reader guessed."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import fields
from typing import TYPE_CHECKING, Any, TypeVar

import click

from stabgen.learners.registry import table_learners

if TYPE_CHECKING:
    from stabgen.data.tables import Table, Template

_Command = TypeVar("_Command", bound=Callable[..., Any])

LEARNER_HELP = f"{', '.join(table_learners())}, or the dotted name of a Learner subclass."

_READER_OPTIONS = [
    click.option("--encoding", metavar="NAME", help="Such as utf-8, cp1252 or utf-16."),
    click.option("--separator", metavar="S", help="A character, or comma, semicolon, tab, pipe, space."),
    click.option(
        "--quoting/--no-quoting", default=None, help="Whether double quotes enclose cells, or are only text."
    ),
    click.option("--decimal", metavar="MARK", help="The decimal mark: point or comma."),
    click.option("--header-row", type=int, metavar="N", help="The header's line from 1; 0 for none."),
    click.option(
        "--row-names/--no-row-names", default=None, help="Whether rows start with a name that has no heading."
    ),
    click.option("--first-row", type=int, metavar="N", help="The first line of data."),
    click.option("--last-row", type=int, metavar="N", help="The last line of data."),
    click.option("--sheet", metavar="NAME", help="The worksheet, by name or by number from 1."),
    click.option(
        "--missing",
        multiple=True,
        metavar="WORD",
        help="Means no value, in place of the usual words. Repeatable.",
    ),
    click.option(
        "--text", "text_columns", multiple=True, metavar="COLUMN", help="Holds categories. Repeatable."
    ),
    click.option("--keep-case", is_flag=True, help="Yes and YES are different labels."),
]
_COLUMN_OPTIONS = [
    click.argument("path", metavar="TABLE"),
    click.option("--target", required=True, metavar="COLUMN", help="The column to predict."),
    click.option("--positive", metavar="LABEL", help="Set this class against the rest."),
    click.option(
        "--task", type=click.Choice(["classification", "regression"]), help="By default, from the target."
    ),
    click.option(
        "--features", multiple=True, metavar="A,B", help="The columns to use.  [default: all others]"
    ),
    click.option("--drop", multiple=True, metavar="A,B", help="Columns not to use."),
]
range_option = click.option(
    "--range", "ranges", multiple=True, metavar="COLUMN=LOW:HIGH", help="A publicly known range. Repeatable."
)
pilot_option = click.option(
    "--pilot-share", type=float, default=0.1, show_default=True, help="The share of the rows in the pilot."
)


def _with(options: Iterable[Callable[[Any], Any]]) -> Callable[[_Command], _Command]:
    def decorate(command: _Command) -> _Command:
        for option in reversed(list(options)):
            command = option(command)
        return command

    return decorate


column_options, reader_options = _with(_COLUMN_OPTIONS), _with(_READER_OPTIONS)


@contextmanager
def spelling_flags() -> Iterator[None]:
    """Name options in errors and notices by the running command's flags."""
    from stabgen.errors import command_line_spelling

    options = [each for each in click.get_current_context().command.params if isinstance(each, click.Option)]
    with command_line_spelling({str(each.name): each.opts[0] for each in options}):
        yield


@contextmanager
def reading(
    path: str, given: Mapping[str, Any], *, protected: bool = False, like: "Template | None" = None
) -> Iterator["Table"]:
    """The table. Its notices go to stderr when the block ends, even by an error that they may explain."""
    from stabgen.data.tables import load_table
    from stabgen.data.tables.options import ReadOptions

    names = (field.name for field in fields(ReadOptions))
    overrides = {name: given[name] for name in names if given.get(name) not in (None, ())}
    table = load_table(path, protected=protected, like=like, **overrides)
    try:
        yield table
    finally:
        for notice in table.notices:
            click.echo(notice, err=True)


def column_choices(table: "Table", given: Mapping[str, Any]) -> dict[str, Any]:
    """``positive``, ``task``, ``features`` and ``drop``. A name that holds a comma may be given whole."""

    def names(texts: Iterable[str]) -> list[str] | None:
        parts = (text.split(",") if text not in table.columns else [text] for text in texts)
        return [name for part in parts for name in part if name.strip()] or None

    features, drop = names(given["features"]), names(given["drop"])
    return {"positive": given["positive"], "task": given["task"], "features": features, "drop": drop}


def parsed_ranges(texts: Iterable[str]) -> dict[str, tuple[float, float]]:
    from stabgen.validation import ArgumentError

    ranges = {}
    for text in texts:
        name, _, ends = text.rpartition("=")
        try:
            low, high = map(float, ends.split(":"))
        except ValueError:
            raise ArgumentError("--range", text, "COLUMN=LOW:HIGH, such as age=0:120") from None
        ranges[name] = (low, high)
    return ranges


def parsed_settings(option: str, texts: Iterable[str], *, as_lists: bool = False) -> dict[str, Any]:
    """KEY=VALUE pairs, with values as in YAML and Python's None too."""
    from stabgen.sweep.documents import parse_document
    from stabgen.validation import ArgumentError

    settings = {}
    for text in texts:
        key, _, spelling = (part.strip() for part in text.partition("="))
        if not key or not spelling.strip("[], "):
            raise ArgumentError(option, text, "KEY=V1,V2" if as_lists else "KEY=VALUE")
        if key in settings:
            raise ArgumentError(option, text, "given once for each key")
        value = parse_document(f"[{spelling.strip('[]')}]" if as_lists else spelling, f"{option} {key}")
        values = [None if item == "None" else item for item in (value if as_lists else [value])]
        settings[key] = values if as_lists else values[0]
    return settings
