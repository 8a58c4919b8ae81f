"""Small learning problems within the default bounds."""

import numpy as np


def problem(n, d, *, classifies, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.standard_normal((n, d)) / np.sqrt(d)
    X /= np.maximum(np.linalg.norm(X, axis=1, keepdims=True), 1)
    score = X.sum(axis=1) + 0.4 * rng.standard_normal(n)
    return X, np.sign(score) if classifies else np.tanh(score)
