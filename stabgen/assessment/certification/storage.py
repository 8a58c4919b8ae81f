"""A saved model's folder: ``model.json``, its arrays, and a pickle only if it holds a foreign estimator.

Every later release must open format 1, of which the tests keep examples. Format 2 has the same files, and
further settings that a release of format 1 would ignore.
"""

import hashlib
import io
import json
import os
import re
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
from filelock import SoftFileLock, Timeout

from stabgen.assessment.certification.pickles import pickled, unpickled
from stabgen.assessment.certification.stored_predictors import Store
from stabgen.assessment.certification.stored_values import from_plain, to_plain
from stabgen.data.inputs import EncodedColumns, Inputs, RawColumn, RawColumns
from stabgen.data.preprocessing import Encoder
from stabgen.data.tables.options import ReadOptions, Template
from stabgen.data.tables.table import Convention
from stabgen.data.targets import ClassTarget, NumericTarget, Target
from stabgen.errors import option
from stabgen.files import replacing
from stabgen.validation import ArgumentError, flag
from stabgen.version import __version__

FORMAT = 2
_MARK, _DESCRIPTION = "stabgen model", "model.json"
# Named by their contents, so that an interrupted save leaves the earlier model whole.
_DATA_FILE = re.compile(r"(arrays|estimator)-([0-9a-f]{16})\.(npz|pkl)")
_LOCK, _LOCK_SECONDS = ".stabgen-saving", 30


@dataclass(frozen=True, eq=False)
class ModelParts:
    """All that a model needs in order to predict, and so all that is saved of it."""

    predictor: Any
    inputs: Inputs
    target: Target
    loss: str
    template: Template
    conventions: Mapping[str, Convention]
    # Our estimators answer with the target's codes, less the centre; a user's with labels or units.
    predicts_codes: bool = True
    centre: float = 0.0


def check_destination(name: str, directory: str | os.PathLike[str], *, overwrite: bool) -> Path:
    """Refuse, before any work, a folder that cannot be written or in which saving would replace something."""
    folder = Path(os.path.realpath(Path(directory).expanduser()))
    nearest = next(each for each in (folder, *folder.parents) if os.path.lexists(each))
    if not nearest.is_dir() or not os.access(nearest, os.W_OK):
        raise ArgumentError(name, str(directory), "a new or empty folder that you may write to")
    if _description(folder) is None:
        # Data files without a description are what an interrupted save left.
        if all(_DATA_FILE.fullmatch(each.name) for each in folder.glob("[!.]*")):
            return folder
        raise ArgumentError(name, str(directory), "a new or empty folder", "It holds other things.")
    if not overwrite:
        hint = f"It holds a saved model. To replace that, pass {option('overwrite', True)}."
        raise ArgumentError(name, str(directory), "a new or empty folder", hint)
    return folder


def check_apart(name: str, path: Path, folder: Path) -> None:
    """Refuse an output that would take the place of the model's ``folder`` or of one of its files."""
    place, folder = (Path(os.path.realpath(each.expanduser())) for each in (path, folder))
    is_inside = place.parent == folder and _is_model_file(place.name.lower())
    if (
        is_inside
        or folder.is_relative_to(place)
        or (place.exists() and any(map(place.samefile, _model_files(folder))))
    ):
        raise ArgumentError(
            name, str(path), "another file than those of the saved model, which are never overwritten"
        )


def _model_files(folder: Path) -> list[Path]:
    return [each for each in folder.glob("*") if _is_model_file(each.name) and each.exists()]


def _is_model_file(name: str) -> bool:
    return name == _DESCRIPTION or _DATA_FILE.fullmatch(name) is not None


def save_model(
    model: ModelParts,
    directory: str | os.PathLike[str],
    certificate: Mapping[str, Any] | None = None,
    *,
    overwrite: bool = False,
) -> None:
    """Write ``model``, and the record of its ``certificate``, into a folder."""
    store, overwrite = Store(), flag("overwrite", overwrite)
    folder = check_destination("directory", directory, overwrite=overwrite)
    description: dict[str, Any] = {
        "kind": _MARK,
        "format": FORMAT,
        "versions": {"stabgen": __version__, "scikit-learn": version("scikit-learn")},
        "certificate": certificate,
        "target": _target_as_plain(model.target),
        "loss": model.loss,
        "centre": model.centre,
        "predicts_codes": model.predicts_codes,
        "reading": {**asdict(model.template), "skipped": sorted(model.template.skipped)},
        "conventions": {name: each._asdict() for name, each in model.conventions.items()},
        "inputs": _inputs_as_plain(model.inputs),
        "predictor": store.describe(model.predictor, is_built_in=model.predicts_codes),
    }
    contents = {}
    if store.arrays:
        np.savez_compressed(buffer := io.BytesIO(), *store.arrays)
        contents[f"arrays-{_digest(buffer.getvalue())}.npz"] = buffer.getvalue()
    if store.foreign:
        data, description["modules"] = pickled(store.foreign)
        contents[f"estimator-{_digest(data)}.pkl"] = data
    description = json.loads(json.dumps({**description, "files": list(contents)}))
    text = json.dumps({**description, "checksum": _checksum(description)}, indent=1) + "\n"
    folder.mkdir(parents=True, exist_ok=True)
    try:
        # Unlike the system's locks, this one works on every file system and leaves no file behind.
        with SoftFileLock(folder / _LOCK, timeout=_LOCK_SECONDS):
            check_destination("directory", directory, overwrite=overwrite)  # another save may have come first
            for name, data in {**contents, _DESCRIPTION: text.encode()}.items():
                with replacing(folder / name) as temporary:
                    temporary.write_bytes(data)
            for stale in _model_files(folder):
                if overwrite and stale.name not in (_DESCRIPTION, *contents):
                    stale.unlink()
    except Timeout:
        raise ValueError(f"Another save is writing to {directory}. If none is, delete its {_LOCK}.") from None


def read_model(folder: Path, *, allow_pickle: bool) -> ModelParts:
    """What `save_model` wrote."""
    if (found := _description(folder)) is None:
        raise ValueError(f"{folder} holds no saved model: it has no readable {_DESCRIPTION} from stabgen.")
    if found.get("format") not in range(1, FORMAT + 1):
        raise ValueError(
            f"The model in {folder} has format {found.get('format')!r:.20}, and this release reads formats "
            f"up to {FORMAT}. Upgrade stabgen."
        )
    try:
        if "checksum" in found and found.pop("checksum") != _checksum(found):
            raise ValueError(f"{_DESCRIPTION} was changed or damaged after it was saved.")
        store = _store(folder, found, allow_pickle=allow_pickle)
        return ModelParts(
            store.restore(found["predictor"]),
            _inputs_from_plain(found["inputs"]),
            _target_from_plain(found["target"]),
            found["loss"],
            _template_from_plain(found["reading"]),
            {name: Convention(**each) for name, each in found["conventions"].items()},
            predicts_codes=found["predicts_codes"],
            centre=found["centre"],
        )
    except Exception as error:  # a pickle can raise anything
        cause = error if type(error) is ValueError else f"{type(error).__name__}: {error}"
        raise ValueError(f"The model in {folder} cannot be loaded: {cause}") from error


def _description(folder: Path) -> dict[str, Any] | None:
    try:
        found = json.loads((folder / _DESCRIPTION).read_bytes())
    except (OSError, ValueError, RecursionError):
        return None
    return found if isinstance(found, dict) and found.get("kind") == _MARK else None


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:16]


def _checksum(description: Mapping[str, Any]) -> str:
    """Of the values and not of the bytes, so that other line endings or indentation do no harm."""
    return _digest(json.dumps(description).encode())


def _store(folder: Path, description: Mapping[str, Any], *, allow_pickle: bool) -> Store:
    store = Store()
    for name in description["files"]:
        if (parts := _DATA_FILE.fullmatch(name)) is None:
            raise ValueError(f"it names the file {name!r:.80}, which is none of a model's.")
        if _digest(data := (folder / name).read_bytes()) != parts[2]:
            raise ValueError(f"{name} was changed or damaged after it was saved.")
        if parts[3] == "npz":
            with np.load(io.BytesIO(data), allow_pickle=False) as arrays:
                store.arrays = [arrays[f"arr_{index}"] for index in range(len(arrays))]
        elif allow_pickle:
            store.foreign = unpickled(data, description.get("modules", {}))
        else:
            raise ValueError(
                "it holds a pickled estimator, whose loading would run code. If you trust the folder, pass "
                f"{option('allow_pickle', True)}."
            )
    return store


def _target_as_plain(target: Target) -> dict[str, Any]:
    if isinstance(target, NumericTarget):
        return dict(vars(target))
    return {"name": target.name, "keys": target.keys, "labels": to_plain(target.labels)}


def _target_from_plain(plain: Mapping[str, Any]) -> Target:
    if "keys" not in plain:
        return NumericTarget(**plain)
    return ClassTarget(plain["name"], tuple(plain["keys"]), from_plain(plain["labels"]))


def _template_from_plain(plain: Mapping[str, Any]) -> Template:
    return Template(
        ReadOptions(**plain["options"]),
        tuple(plain["columns"]),
        plain["separator"],
        plain["headerless_width"],
        frozenset(map(tuple, plain["skipped"])),
        plain["target"],
        revision=plain.get("revision", 1),
    )


def _inputs_as_plain(inputs: Inputs) -> dict[str, Any]:
    if isinstance(inputs, EncodedColumns):
        return {"form": inputs.form, "encoder": inputs.encoder.to_dict()}
    columns = {
        name: {key: to_plain(value) for key, value in vars(column).items()}
        for name, column in inputs.columns.items()
    }
    return {"form": "raw", **vars(inputs), "columns": columns}


def _inputs_from_plain(plain: Mapping[str, Any]) -> Inputs:
    if plain["form"] != "raw":
        return EncodedColumns(Encoder.from_dict(plain["encoder"]), plain["form"])
    columns = {
        name: RawColumn(**{key: from_plain(value) for key, value in column.items()})
        for name, column in plain["columns"].items()
    }
    categories = {name: tuple(keys) for name, keys in plain["categories"].items()}
    return RawColumns(columns, categories, plain["verbatim"], plain["as_array"])
