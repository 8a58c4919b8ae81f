"""Finding a config, and resolving it with its overrides."""

import os
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from stabgen.extras import MissingExtraError
from stabgen.importing import importing_from, is_dotted, top_module
from stabgen.simulation.registry import PARTS, settings_typed
from stabgen.sweep import overrides as overriding
from stabgen.sweep.documents import read_document, unspelt
from stabgen.sweep.schema import alternatives, resolved
from stabgen.sweep.values import plain
from stabgen.validation import ArgumentError, one_of, suggestion

ConfigSource = str | os.PathLike[str] | Mapping[str, Any]


@dataclass(frozen=True)
class Config:
    """``document`` has a name and studies that spell out every setting.

    Relative paths start at ``folder``, and a user's classes are sought in ``code_folder``.
    ``study_names`` also has those that were left out of ``document``, so that one may run alone.
    """

    document: dict[str, Any]
    stem: str | None
    folder: Path
    code_folder: Path
    study_names: list[str]


def shipped_configs() -> dict[str, Path]:
    """The configs that come with stabgen: inside the package in a wheel, and beside it in a checkout."""
    package = Path(__file__).parents[1]
    folder = package / "configs" if (package / "configs").is_dir() else package.parent / "configs"
    return {path.stem: path for path in sorted(folder.glob("*.yaml"))}


def load_config(
    source: ConfigSource, overrides: overriding.Overrides = (), study: str | None = None
) -> Config:
    """Read a path, a shipped config's name or a mapping, keep any one ``study``, and apply ``overrides``."""
    if isinstance(source, Mapping):
        document, stem, folder = resolved(plain(source), "run"), None, Path.cwd()
    else:
        path = _located(source)
        document, stem, folder = resolved(plain(read_document(path)), path.stem), path.stem, path.parent
    names = [each["name"] for each in document["studies"]]
    if study is not None:
        document["studies"] = [document["studies"][names.index(one_of("study", study, names))]]
    changes, code_folder = overriding.parsed(overrides), folder
    if folder != Path.cwd():
        changes = [(key, _from_working_directory(key, value)) for key, value in changes]
        if any(_names_code_in(Path.cwd(), *each) and not _names_code_in(folder, *each) for each in changes):
            code_folder = Path.cwd()
    with importing_from(code_folder):
        _settle(document["studies"], changes)
    return Config(document, stem, folder, code_folder, names)


def _settle(studies: list[dict[str, Any]], changes: list[tuple[str, Any]]) -> None:
    for study in studies:
        with within_study(study["name"]):
            study.update({kind: alternatives(kind, study[kind]) for kind in PARTS})
        study.update(plain(study))  # what studies inherit must not be shared
    for key, value in changes:
        overriding.apply(studies, key, value)
    for study in studies:
        for key in (*PARTS, "n"):
            if study[key] is None or (key in PARTS and not study[key]):
                example = "n: 1000" if key == "n" else f"{key}: {{name: {next(iter(PARTS[key]))}}}"
                raise ValueError(f"Study {study['name']!r}: {key} is missing. Add it, as in '{example}'.")
        study.update({kind: [_with_names_as_typed(kind, part) for part in study[kind]] for kind in PARTS})
        study.update(unspelt(study))
        study.update({kind: study[kind][0] for kind in PARTS if len(study[kind]) == 1})


def _with_names_as_typed(kind: str, part: Any) -> Any:
    """A column called 2024_1 or 007 is not the number that YAML makes of it."""
    if not isinstance(part, dict):
        return part
    takes_text = settings_typed(kind, part["name"], r"\bstr\b")
    return {key: unspelt(item, as_text=key in takes_text and key != "params") for key, item in part.items()}


@contextmanager
def within_study(name: str, where: str = "") -> Iterator[None]:
    """Put the study's name before the message of any bad input, of which a user's faulty code is one."""
    try:
        yield
    except (MemoryError, MissingExtraError):
        raise
    except (Exception, SystemExit) as error:
        place = f"Study {name!r} (at {where})" if where else f"Study {name!r}"
        kind = "" if isinstance(error, ValueError) else f"{type(error).__name__}: "
        raise ValueError(f"{place}: {kind}{error}{_spelling_hint(error)}") from error


def _spelling_hint(error: BaseException) -> str:
    value = error.args[1] if isinstance(error, ArgumentError) else None
    if isinstance(value, str) and re.fullmatch(r"[+-]?[.,]?\d[\d.,eE +-]*", value):
        return " That is text: write a number without quotes or commas, and a list as [1, 2]."
    return ""


def _located(source: object) -> Path:
    if not isinstance(source, str | os.PathLike):
        raise ArgumentError("config", source, "a path, the name of a shipped config or a mapping")
    path, shipped = Path(os.path.expanduser(source)), shipped_configs()  # noqa: PTH111 (it never raises)
    if os.path.exists(path) and not path.is_dir():  # noqa: PTH110
        return path.absolute()
    if str(source) in shipped:
        return shipped[str(source)]
    beside = [str(file) for file in path.parent.glob("*.y*ml")]
    allowed = f"the path of a YAML file, or a shipped config ({', '.join(shipped)})"
    raise ArgumentError("config", str(source), allowed, suggestion(source, [*shipped, *beside]))


def _from_working_directory(key: str, value: Any) -> Any:
    if isinstance(value, list):
        return [_from_working_directory(key, item) for item in value]
    if isinstance(value, dict):
        return {
            name: _from_working_directory(key if name == "sweep" else f"{key}.{name}", item)
            for name, item in value.items()
        }
    return str(data_path(Path.cwd(), value)) if key == "population.path" and isinstance(value, str) else value


def data_path(folder: Path, path: str) -> Path:
    """Where a ``path`` written in ``folder`` points."""
    return folder / os.path.expanduser(path)  # noqa: PTH111


def _names_code_in(folder: Path, key: str, value: Any) -> bool:
    if isinstance(value, list):
        return any(_names_code_in(folder, key, item) for item in value)
    if isinstance(value, dict):
        return any(_names_code_in(folder, f"{key}.{name}", item) for name, item in value.items())
    return is_dotted(value) and any(
        (folder / f"{top_module(value)}{end}").is_file() for end in (".py", "/__init__.py")
    )
