"""Train on a user's table, and certify the risk of the model on new rows."""

from stabgen.assessment.certification.procedure import certify

__all__ = ["certify"]
