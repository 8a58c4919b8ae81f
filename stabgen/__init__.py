"""Generalization bounds from uniform stability: calculate, simulate, certify and audit.

Names load on first use, so importing the package costs nothing.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from stabgen.version import __version__ as __version__

if TYPE_CHECKING:
    from stabgen import bounds, privacy
    from stabgen.assessment.auditing import audit
    from stabgen.assessment.certification import certify
    from stabgen.assessment.selection import select
    from stabgen.data.populations import FinitePopulation
    from stabgen.guarantees import Certificate, Stability
    from stabgen.running import run
    from stabgen.simulation import simulate

__all__ = [
    "Certificate",
    "FinitePopulation",
    "Stability",
    "audit",
    "bounds",
    "certify",
    "privacy",
    "run",
    "select",
    "simulate",
]

_HOMES = {
    "Certificate": "guarantees",
    "FinitePopulation": "data.populations",
    "Stability": "guarantees",
    "audit": "assessment.auditing",
    "certify": "assessment.certification",
    "run": "running",
    "select": "assessment.selection",
    "simulate": "simulation",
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
