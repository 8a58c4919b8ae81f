"""A differentially private choice among stable learners."""

from stabgen.assessment.selection.choice import select

__all__ = ["select"]
