"""What the commands share in handing over a result: JSON on stdout, and files."""

import json
import math
import os
import sys
from collections.abc import Iterable
from contextlib import redirect_stdout
from pathlib import Path
from typing import Any

import click

from stabgen.cli.streams import SafeStream

_RESERVED = "stabgen.stdout"
# What may be written there is for each output's own check to say.
OUTPUT = click.Path(readable=False, path_type=Path)


def reserve_stdout() -> None:
    """Send all that is printed from now on to stderr, except by `print_json`.

    The descriptor is never given back, since C code, child processes and exit hooks print late.
    """
    context, stdout = click.get_current_context(), sys.stdout
    if sys.stderr and isinstance(stdout, SafeStream) and stdout.unfiltered is sys.__stdout__:
        stdout.flush()
        stdout = SafeStream(context.with_resource(os.fdopen(os.dup(1), "w", encoding=stdout.encoding)))
        os.dup2(2, 1)
    context.meta[_RESERVED] = stdout
    context.with_resource(redirect_stdout(sys.stderr))


def _reserving(_: click.Context, __: click.Parameter, as_json: bool) -> bool:
    if as_json:
        reserve_stdout()
    return as_json


json_option = click.option(
    "--json", "as_json", is_flag=True, callback=_reserving, help="Print JSON, and nothing else, on stdout."
)
overwrite_option = click.option(
    "--overwrite", is_flag=True, help="Let an output replace what is in its place, unless that is an input."
)


def _finite(value: Any) -> Any:
    """JSON has no infinity, so it becomes null."""
    if isinstance(value, dict):
        return {key: _finite(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_finite(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


def print_json(values: dict[str, Any]) -> None:
    """Print the document of a command that has `json_option`."""
    stdout = click.get_current_context().meta[_RESERVED]
    print(json.dumps(_finite(values), indent=2, allow_nan=False), file=stdout, flush=True)


def check_not_input(option: str, path: Path, inputs: Iterable[str | None]) -> None:
    """Refuse an output that is one of the inputs, under whatever name."""
    from stabgen.validation import ArgumentError

    file, sources = path.expanduser(), [Path(each).expanduser() for each in inputs if each]
    if file.is_file() and any(source.exists() and file.samefile(source) for source in sources):
        raise ArgumentError(option, str(path), "another file than the inputs, which are never overwritten")
