"""Pickling a user's estimators so that they predict the same after their code, or ours, has changed."""

import hashlib
import io
import pickle
import sys
from collections.abc import Mapping
from pathlib import Path
from types import ModuleType
from typing import Any

from stabgen.fingerprint import user_modules
from stabgen.learners.base import IS_LOADING
from stabgen.pickling import packed

# Saved pickles name our classes. A key is a former "module" or "module:name", and its value today's.
MOVED = {
    "stabgen.assessment.certification.inputs": "stabgen.data.inputs",
    "stabgen.learners.base:Learner": "stabgen.core.learner:Learner",
    "stabgen.learners.base:Risks": "stabgen.core.risks:Risks",
    "stabgen.learners.row_losses:Loss": "stabgen.core.loss:Loss",
    # A user's subclass holds these, but a saved model only predicts, and never calls them.
    **{
        f"stabgen.learners.base:Learner.{method}": "stabgen.core.learner:Learner.evaluator"
        for method in ("batch_size", "evaluator", "fit_rows", "refits", "stability_evaluator")
    },
}


def pickled(estimators: list[Any]) -> tuple[bytes, dict[str, str]]:
    """The pickle, and a checksum for each of the user's modules that it mentions.

    The user's own code goes in too, since a later edit of its file would change the certified model. Code
    that cannot be pickled is only named, and then the checksum reveals an edit.
    """
    try:
        data = packed(estimators)
    except Exception as error:
        raise ValueError(f"The estimator cannot be pickled, so nothing was saved: {error}") from error
    return data, {each.__name__: _checksum(each) for each in user_modules() if each.__name__.encode() in data}


def unpickled(data: bytes, checksums: Mapping[str, str]) -> list[Any]:
    """The inverse of `pickled`. It runs code."""

    class Unpickler(pickle.Unpickler):
        def find_class(self, module: str, name: str) -> Any:
            place = MOVED.get(f"{module}:{name}") or f"{MOVED.get(module, module)}:{name}"
            found = super().find_class(*place.split(":"))
            if module in checksums and _checksum(sys.modules[module]) != checksums[module]:
                raise ValueError(
                    f"it runs the code of your module {module}, which has changed since the model was "
                    "certified. Restore that file, or certify again."
                )
            return found

    token = IS_LOADING.set(True)
    try:
        return list(Unpickler(io.BytesIO(data)).load())
    finally:
        IS_LOADING.reset(token)


def _checksum(module: ModuleType) -> str:
    source = Path(str(module.__file__))
    return hashlib.sha256(
        b"\n".join(source.read_bytes().splitlines()) if source.is_file() else b""
    ).hexdigest()
