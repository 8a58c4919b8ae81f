"""The one migration from run formats 1 and 2. It reads their files as format 3, and changes none of them."""

import itertools
import json
from collections.abc import Mapping, Sequence
from typing import Any

from stabgen.simulation.registry import PARTS
from stabgen.sweep import keys
from stabgen.sweep.planning import PlannedCell
from stabgen.sweep.schema import listed

_CHANGED_IN_ENGINE_2 = ("logistic", "svm", "sgd", "kernel_ridge", "kernel_svm")
# Unless one of the settings is chosen, these never use their random_state.
_IGNORE_SEED = ("Ridge", "RidgeClassifier", "LogisticRegression", "Lasso", "ElasticNet", "SVC", "NuSVC")
_SEEDED_SETTINGS = {("solver", "sag"), ("solver", "saga"), ("solver", "liblinear")}
_SEEDED_SETTINGS |= {("selection", "random"), ("probability", "True")}


def upgraded_manifest(stored: dict[str, Any]) -> dict[str, Any]:
    """An old ``run.json``, with what the headers of its trials leave out under ``migrated``."""
    studies = stored["config"]["studies"]
    cells, named = stored["cells"], {study["name"]: study for study in studies}
    if not all(cell["swept"].keys() == cells[0]["swept"].keys() and _agrees(cell, named) for cell in cells):
        raise ValueError("its cells contradict themselves")
    parts = [part for study in studies for part in listed(study["population"]) or [study["population"]]]
    populations: dict[str, Any] = {}
    for name in keys.GENERATED:
        asked = [
            keys.generated(dict(zip(part, values, strict=True)))
            for part in parts
            if isinstance(part, dict) and part.get("name") == name
            for values in itertools.product(*(listed(value) or [value] for value in part.values()))
        ]
        # Hashes are listed in the order in which the config first asks for them.
        distinct = list({json.dumps(each, sort_keys=True): each for each in asked}.values())
        if len(hashes := stored["data_hashes"].get(name, [])) == len(distinct):
            populations.update(zip(hashes, distinct, strict=True))
    return {**stored, "migrated": {"numpy": stored["versions"].get("numpy"), "populations": populations}}


def _agrees(cell: dict[str, Any], studies: dict[str, Any]) -> bool:
    """An old ``run.json`` has no checksum, but a cell's label and its study repeat its settings."""
    study, label = studies[cell["study"]], f", {cell['label'].removeprefix(cell['study'])[2:-1]},"
    return cell["label"].startswith(cell["study"]) and all(
        f", {name}={value!s:.60}," in label or f", {name}=" not in label
        if "." in name
        else name != "seed" or value in (listed(study["seed"]) or [study["seed"]])
        for name, value in cell["swept"].items()
    )


class EarlierTrials:
    """Tells which of today's ``cells`` the trials of an earlier format can serve."""

    def __init__(self, cells: Sequence[PlannedCell], migrated: Mapping[str, Any]) -> None:
        self._numpy = migrated.get("numpy") or "unknown"
        self._populations = {(cell.population, cell.data_hash): cell.identity["population"] for cell in cells}
        for data_hash, settings in migrated.get("populations", {}).items():
            self._populations[settings["name"], data_hash] = settings
        self._series: dict[str, set[str]] = {}
        for cell in cells:
            shared = {name: value for name, value in cell.identity.items() if name != "made_from"}
            self._series.setdefault(keys.series_of(shared), set()).add(cell.series)

    def upgraded(self, header: dict[str, Any]) -> tuple[set[str], dict[str, Any]]:
        """The series that a file belongs to, and what its header lacks."""
        old = header["identity"]
        learner, population = old["learner"], self._populations.get((old["population"], old["data_hash"]))
        is_outdated = old["engine"] == 1 and learner["name"] in _CHANGED_IN_ENGINE_2
        # An open seed was 0 for every dataset. A few refits need not show that it no longer is.
        if is_outdated or population is None or _has_open_seed(learner.get("class_")):
            return set(), {}
        identity = {name: old[name] for name in ("seed", "n", "second_test_sample", "measure") if name in old}
        identity |= {"engine": 2, "population": population, "learner": _learner(learner)}
        identity |= {"twin": old["twin"]} if old.get("twin") else {}
        origin = [["numpy", self._numpy], ["data", old["data_hash"]]]
        lacking = {"datasets": old["trials"] * old["m"], "origin": origin, "pick": pick_of(old)}
        return self._series.get(keys.series_of(identity), set()), lacking


def pick_of(identity: keys.Identity) -> str:
    """An old file that agrees with a cell in this can serve as it is, and needs no copy under the new key."""
    return str(keys.rounded([identity[name] for name in ("trials", "m", "selector", "epsilon")]))


def _learner(old: dict[str, Any]) -> keys.Identity:
    learner = dict(old)
    if learner["name"] == "ontology_score":
        learner["target"] = learner.pop("label")
    if isinstance(wrapper := learner.get("class_"), dict) and wrapper["class"].endswith(".AsEstimator"):
        inner = wrapper["params"]["learner"]
        names = {dotted.rpartition(":")[2]: name for name, dotted in PARTS["learner"].items()}
        package, _, cls = inner["class"].rpartition(".")
        if package.startswith("stabgen."):
            learner["class_"] = keys.essential({**inner["params"], "name": names[cls]})
    if any(isinstance(learner.get(name), dict) for name in ("class_", "base")):
        learner.pop("fingerprint", None)  # the description of a user's estimator has one of its own
    return keys.essential(learner)


def _has_open_seed(value: Any) -> bool:
    if not isinstance(value, dict):
        return isinstance(value, list) and any(map(_has_open_seed, value))
    cls, params = str(value.get("class")), value.get("params")
    if cls.endswith(".AsEstimator"):
        return False
    if isinstance(params, dict) and params.get("random_state", 0) is None:
        is_unused = cls.startswith("sklearn.") and cls.rpartition(".")[2] in _IGNORE_SEED
        if not is_unused or _SEEDED_SETTINGS & {(name, str(item)) for name, item in params.items()}:
            return True
    return any(map(_has_open_seed, value.values()))
