"""Reference values, and checks that samples follow a law."""

import json
from pathlib import Path

import numpy as np
from scipy import stats

REFERENCE = json.loads(Path(__file__).with_name("reference.json").read_text())
# Releases take no seed, so their tests must almost never fail by chance.
FALSE_ALARM = 1e-9


def floats(texts):
    return np.array([float(text) for text in texts])


def has_law(picks, probabilities):
    counts = np.bincount(np.ravel(picks), minlength=len(probabilities))
    return stats.chisquare(counts, np.asarray(probabilities) * counts.sum()).pvalue > FALSE_ALARM


def follows(samples, distribution):
    return stats.kstest(np.ravel(samples), distribution.cdf, method="asymp").pvalue > FALSE_ALARM
