"""Fit one model to an ontology, retrieve similar terms with it, and certify its loss."""

from stabgen.data.ontology.population import Ontology
from stabgen.ontology.model import OntologyModel, fit

__all__ = ["Ontology", "OntologyModel", "fit"]
