"""Differential privacy: mechanisms, sensitivity, budgets and attacks."""

from stabgen.privacy.selection import (
    exponential,
    exponential_log_probabilities,
    exponential_probabilities,
    permute_and_flip,
    permute_and_flip_probabilities,
    selection_shortfall,
)

__all__ = [
    "exponential",
    "exponential_log_probabilities",
    "exponential_probabilities",
    "permute_and_flip",
    "permute_and_flip_probabilities",
    "selection_shortfall",
]
