"""
Is my bound true of every stable learner?
=========================================

The conjecture adds Hoeffding's sampling error to the largest mean gap, 2γ. Ordinary learners never come near
it. A learner that bets on the best of very many random bits breaks it, and by more the smaller δ is.
"""

import math

import matplotlib.pyplot as plt

import stabgen
from stabgen import report


def conjecture(*, n: int, gamma: float, delta: float) -> float:
    return 2 * gamma + math.sqrt(math.log(1 / delta) / (2 * n))


found = stabgen.refute(conjecture, n=(100, 100_000), gamma=(1e-4, 0.5), delta=(1e-24, 0.1))
print(found)

figure, ax = plt.subplots(figsize=(6.4, 4.8))
report.plot_refutation(found, x="delta", y="gamma", ax=ax)
report.save_figure(figure, "refute_bound.png")
