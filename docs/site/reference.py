"""What the API reference covers, and its pages. The check of the docstrings uses the same list."""

import inspect
from collections.abc import Iterator
from importlib import import_module
from typing import Any

import click

from stabgen.cli import main

MODULES = (
    "stabgen",
    "stabgen.bounds",
    "stabgen.privacy",
    "stabgen.privacy.release",
    "stabgen.estimators",
    "stabgen.ontology",
    "stabgen.report",
)
# Methods that only stabgen's other packages call, by the class that defines them or one of its bases.
_INTERNAL = {
    "BaseEstimator": "bounded_rows learner_at pinned_params training_rows",
    "Cell": "from_risks",
    "FinitePopulation": "block_size draw for_estimator forget",
    "Ontology": "block_size draw",
    "Risks": "columns from_columns joined take",
    "Run": "table",
    "SampledPopulation": "block_size draw forget rows table",
    "TableModel": "codes prediction_blocks",
}


def exported(module: str) -> dict[str, Any]:
    """The functions and classes in a module's ``__all__``, by their dotted names."""
    package = import_module(module)
    values = {f"{module}.{name}": getattr(package, name) for name in package.__all__}
    return {name: value for name, value in values.items() if not inspect.ismodule(value)}


def public_methods(value: Any) -> list[str]:
    """The names of the methods that stabgen gives a class for its users."""
    if not inspect.isclass(value):
        return []
    internal = {name for base in value.__mro__ for name in _INTERNAL.get(base.__name__, "").split()}
    return [
        name
        for name, method in inspect.getmembers(value, inspect.isroutine)
        if not name.startswith("_")
        and name not in internal
        and (inspect.ismethod(method) or inspect.isfunction(method))
        and (method.__module__ or "").startswith("stabgen.")
    ]


def pages() -> Iterator[tuple[str, str]]:
    """The name and the reStructuredText of a page for each module, and for each name that it exports."""
    for module in MODULES:
        values = exported(module)
        # `Run` and `run` would share a file where letter case is ignored.
        files = {name: name + "-class" * inspect.isclass(value) for name, value in values.items()}
        names = [name.rpartition(".")[2] for name in values]
        yield (
            f"{module}-module",
            _title(module)
            + _directive(f"automodule:: {module}")
            + _directive("autosummary::", ":signatures: none", "", *names)
            + _directive("toctree::", ":hidden:", "", *files.values()),
        )
        for (dotted, value), name in zip(values.items(), names, strict=True):
            members = [f"\n   .. automethod:: {method}" for method in public_methods(value)]
            kind = "autoclass" if inspect.isclass(value) else "autofunction"
            body = _directive(f"currentmodule:: {module}") + _directive(f"{kind}:: {name}", *members)
            yield files[dotted], _title(name) + body


def commands_page() -> str:
    """The reStructuredText of the help of every command."""
    return _title("The command line") + "".join(
        _directive(f"click:: stabgen.cli.{name}:command", f":prog: stabgen {name}")
        for name in main.list_commands(click.Context(main))
    )


def _title(text: str) -> str:
    return f"{text}\n{'=' * len(text)}\n\n"


def _directive(head: str, *lines: str) -> str:
    return "\n   ".join([f".. {head}", *lines]) + "\n\n"
