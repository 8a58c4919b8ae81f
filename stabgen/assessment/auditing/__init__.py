"""Measure what one training row does to any estimator's loss."""

from stabgen.assessment.auditing.procedure import audit

__all__ = ["audit"]
