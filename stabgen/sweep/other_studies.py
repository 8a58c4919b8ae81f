"""When one study of a config runs alone, the others stay as they were last run. None of their code runs."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from stabgen.simulation.settings import SETTINGS
from stabgen.sweep.axes import CellConfig, expand
from stabgen.sweep.manifest import CellRecord, Manifest
from stabgen.sweep.planning import Sweep


def with_other_studies(own: Manifest, sweep: Sweep, earlier: Manifest) -> Manifest:
    """``own``, with the cells and the settings that ``earlier`` has for the config's other studies."""
    [study] = own.config["studies"]
    stored = {each["name"]: each for each in earlier.config["studies"]} | {study["name"]: study}
    studies = [stored[name] for name in sweep.config.study_names if name in stored]
    cells: list[CellRecord] = []
    points: list[CellConfig] = []
    for each in studies:
        if each is study:
            cells += own.cells
            points += [cell.point for cell in sweep.cells]
        else:
            kept = [cell.model_copy() for cell in earlier.cells if cell.study == each["name"]]
            cells += kept
            points += _points(each, len(kept))
    # A key that any study sweeps has a value in every cell. A cell's label names those of its own study.
    columns = dict.fromkeys(name for cell in cells for name in cell.swept if f"{name}=" in cell.label)
    paths = {name: tuple(int(x) if x.isdecimal() else x for x in name.split(".")) for name in columns}
    for cell, point in zip(cells, points, strict=True):
        cell.swept = {name: cell.swept.get(name, point.value(path)) for name, path in paths.items()}
    in_use, hashes = dict.fromkeys(cell.data_hash for cell in cells), {}
    for population in earlier.data_hashes | own.data_hashes:
        both = {*earlier.data_hashes.get(population, ()), *own.data_hashes.get(population, ())}
        if found := [each for each in in_use if each in both]:
            hashes[population] = found
    versions = own.versions | _other_versions(own, earlier) if len(studies) > 1 else own.versions
    config = {**own.config, "studies": studies}
    return own.model_copy(
        update={"config": config, "cells": cells, "data_hashes": hashes, "versions": versions}
    )


def _points(study: dict[str, Any], count: int) -> Sequence[CellConfig]:
    """The settings of a stored study's cells. They are empty if it held objects that text cannot restore."""
    with suppress(ValueError):
        if len(points := expand([dict.fromkeys(SETTINGS) | study])) == count:
            return points
    return [CellConfig(study["name"], {}, ())] * count


def _other_versions(own: Manifest, earlier: Manifest) -> dict[str, str]:
    found: dict[str, set[str]] = {}
    for name, versions in earlier.versions.items():
        package = name.removesuffix(" of earlier trials")
        found.setdefault(package, set()).update(set(versions.split(", ")) - {own.versions.get(package)})
    return {f"{package} of earlier trials": ", ".join(sorted(old)) for package, old in found.items() if old}
