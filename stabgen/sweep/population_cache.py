"""Building each population of a run once, while only one at a time is in memory."""

import pickle
import tempfile
from collections.abc import Hashable, Mapping
from pathlib import Path
from typing import Any

from stabgen.core.population import Population, Sampled
from stabgen.fingerprint import is_known_class
from stabgen.simulation.registry import build_population
from stabgen.sweep.config import data_path
from stabgen.sweep.values import token

_KEPT_IN_MEMORY_BYTES = 32 * 2**20


class PopulationCache:
    """Populations that are not in use wait in a nameless temporary file, which ends with the process.

    So a run works on the data that it validated and hashed, even if a table is edited meanwhile.
    """

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._file = tempfile.SpooledTemporaryFile(_KEPT_IN_MEMORY_BYTES)  # noqa: SIM115 (see close)
        self._offsets: dict[Hashable, int] = {}
        self._kept: dict[Hashable, Population] = {}
        self._in_use: dict[Hashable, Population] = {}

    def population(self, settings: Any) -> Population:
        if not isinstance(settings, Mapping):
            return build_population(settings)
        name = token(settings)
        if name in self._kept:
            return self._kept[name]
        if name not in self._in_use:
            self._put_away()
            if name in self._offsets:
                self._file.seek(self._offsets[name])
                self._in_use[name] = pickle.load(self._file)
            else:
                built = self._built(dict(settings))
                if isinstance(built, Sampled) or not is_known_class(type(built)):
                    return self._kept.setdefault(name, built)  # a user's code may not survive pickling
                self._in_use[name] = built
        return self._in_use[name]

    def close(self) -> None:
        self._file.close()
        self._in_use.clear()

    def _put_away(self) -> None:
        for name, population in self._in_use.items():
            if name not in self._offsets:
                offset = self._file.seek(0, 2)
                pickle.dump(population, self._file, protocol=5)
                self._offsets[name] = offset
        self._in_use.clear()

    def _built(self, settings: dict[str, Any]) -> Population:
        if isinstance(settings.get("path"), str):
            settings["path"] = str(data_path(self._folder, settings["path"]))
        try:
            return build_population(settings)
        except OSError as error:
            raise ValueError(f"The population {settings['name']} cannot be read: {error}") from error
