"""
What is the rate of my bound, and of the gap?
=============================================

Logistic regression is scored by the ramp loss, on rows of norm at most 1. By Rademacher complexity, no
weights of norm up to k have a gap above 2k/√n + √(ln(1/δ)/(2n)), except with probability δ. The norm is known
only after the fit, so each k = 1, 2, ... gets the share 1/(k(k + 1)) of δ. The stability bound rests on
stabgen's own proofs, and mixes the rates 1/n and 1/√n. Both are bounds on the 95% quantile of the gap, which
falls more slowly than its mean.
"""

from typing import Any

import matplotlib.pyplot as plt
import numpy as np

import stabgen
from stabgen import report


def weight_norm(model: Any, X: np.ndarray, y: np.ndarray) -> float:
    return float(np.linalg.norm(model.coef_))


def norm_bound(*, n: int, delta: float, weight_norm: float) -> float:
    k = np.floor(weight_norm) + 1
    return 2 * k / np.sqrt(n) + np.sqrt(np.log(k * (k + 1) / delta) / (2 * n))


config = {"population": "breast_cancer", "learner": {"name": "logistic", "lam": 0.1}, "m": 1, "trials": 400}
config |= {"n": [30, 100, 300, 1000], "quantities": [weight_norm], "bounds": [norm_bound]}
stabgen.run(config, "norm-bound", report=False)
run = stabgen.load("norm-bound")

names = {"norm_bound": "norm bound", "tightest_tail": "stability bound"}
names |= {"tightest_tail_estimate": "95% quantile", "gap": "mean gap"}
print(run.rate(list(names))[["quantity", "exponent", "exponent_se", "fits"]].round(2))

figure, ax = plt.subplots(figsize=(5.5, 4.2))
report.plot_curve(run.with_bounds(), y=list(names), ax=ax, rate=True, labels=names)
ax.set_ylabel("gap in the ramp loss")
report.save_figure(figure, "norm_bound.pdf")
print(run.to_latex(["n", "weight_norm", *names], labels={**names, "weight_norm": report.Tex(r"$\|w\|$")}))
