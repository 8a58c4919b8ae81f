"""Differential privacy: mechanisms, sensitivity, budgets and attacks.

The mechanisms here are for simulation, and need an ``rng``. Their output is no private release: a seed
can be replayed, and floating-point noise leaks through its low bits. `release` has the twins for real data.
The works under "References" are cited from memory, and the tests check their results numerically.
"""

from stabgen.privacy import release
from stabgen.privacy.accounting import Noise, gaussian_composition, tight_composition
from stabgen.privacy.attacks import differencing_attack, guessing_bound, reconstruction_attack
from stabgen.privacy.auditing import audit_epsilon
from stabgen.privacy.budget import Budget, BudgetExceeded
from stabgen.privacy.composition import parallel_composition, random_choice, sequential_composition
from stabgen.privacy.costs import Cost, Neighbours
from stabgen.privacy.gaussian_curve import gaussian_delta, gaussian_epsilon, gaussian_sigma
from stabgen.privacy.median import median_local_sensitivity, median_smooth_sensitivity, smooth_median
from stabgen.privacy.noise import gaussian, laplace, laplace_scale
from stabgen.privacy.responses import (
    randomized_response,
    randomized_response_epsilon,
    randomized_response_estimate,
    randomized_response_probabilities,
)
from stabgen.privacy.selection import (
    exponential,
    exponential_log_probabilities,
    exponential_probabilities,
    permute_and_flip,
    permute_and_flip_probabilities,
    selection_shortfall,
)
from stabgen.privacy.sensitivity import Sensitivity, clamp, global_sensitivity, local_sensitivity

__all__ = [
    "Budget",
    "BudgetExceeded",
    "Cost",
    "Neighbours",
    "Noise",
    "Sensitivity",
    "audit_epsilon",
    "clamp",
    "differencing_attack",
    "exponential",
    "exponential_log_probabilities",
    "exponential_probabilities",
    "gaussian",
    "gaussian_composition",
    "gaussian_delta",
    "gaussian_epsilon",
    "gaussian_sigma",
    "global_sensitivity",
    "guessing_bound",
    "laplace",
    "laplace_scale",
    "local_sensitivity",
    "median_local_sensitivity",
    "median_smooth_sensitivity",
    "parallel_composition",
    "permute_and_flip",
    "permute_and_flip_probabilities",
    "random_choice",
    "randomized_response",
    "randomized_response_epsilon",
    "randomized_response_estimate",
    "randomized_response_probabilities",
    "reconstruction_attack",
    "release",
    "selection_shortfall",
    "sequential_composition",
    "smooth_median",
    "tight_composition",
]
