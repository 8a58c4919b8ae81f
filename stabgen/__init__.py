"""Generalization bounds from uniform stability: calculate, simulate, certify and audit.

Names load on first use, so importing the package costs nothing.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from stabgen.version import __version__ as __version__

if TYPE_CHECKING:
    from stabgen import bounds, privacy
    from stabgen.assessment.auditing import audit
    from stabgen.assessment.auditing.result import Audit
    from stabgen.assessment.certification import certify
    from stabgen.assessment.certification.model import load_model
    from stabgen.assessment.selection import select
    from stabgen.assessment.selection.result import Selection
    from stabgen.data.populations import FinitePopulation
    from stabgen.data.sampled import SampledPopulation
    from stabgen.data.tables.notices import TableNotice
    from stabgen.data.tables.reading import read_table
    from stabgen.guarantees import Certificate, Stability
    from stabgen.learners.base import Learner, Risks
    from stabgen.learners.row_losses import Loss
    from stabgen.running import CellsFailedError, run
    from stabgen.samples import Population
    from stabgen.simulation.cell import Cell
    from stabgen.simulation.claims import Claim
    from stabgen.simulation.experiment import simulate
    from stabgen.sweep.results import Run, load

__all__ = [
    "Audit",
    "Cell",
    "CellsFailedError",
    "Certificate",
    "Claim",
    "FinitePopulation",
    "Learner",
    "Loss",
    "Population",
    "Risks",
    "Run",
    "SampledPopulation",
    "Selection",
    "Stability",
    "TableNotice",
    "audit",
    "bounds",
    "certify",
    "load",
    "load_model",
    "privacy",
    "read_table",
    "run",
    "select",
    "simulate",
]

_HOMES = {
    "Audit": "assessment.auditing.result",
    "Cell": "simulation.cell",
    "CellsFailedError": "running",
    "Certificate": "guarantees",
    "Claim": "simulation.claims",
    "FinitePopulation": "data.populations",
    "Learner": "learners.base",
    "Loss": "learners.row_losses",
    "Population": "samples",
    "Risks": "learners.base",
    "Run": "sweep.results",
    "SampledPopulation": "data.sampled",
    "Selection": "assessment.selection.result",
    "Stability": "guarantees",
    "TableNotice": "data.tables.notices",
    "audit": "assessment.auditing",
    "certify": "assessment.certification",
    "load": "sweep.results",
    "load_model": "assessment.certification.model",
    "read_table": "data.tables.reading",
    "run": "running",
    "select": "assessment.selection",
    "simulate": "simulation.experiment",
}
_PACKAGES = ("bounds", "estimators", "ontology", "privacy", "report")


def __getattr__(name: str) -> Any:
    if name in _PACKAGES:
        return import_module(f"stabgen.{name}")
    if name in _HOMES:
        return getattr(import_module(f"stabgen.{_HOMES[name]}"), name)
    raise AttributeError(f"module 'stabgen' has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted({*globals(), *_HOMES, *_PACKAGES})
