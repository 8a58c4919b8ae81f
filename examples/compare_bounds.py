"""
Which bound is tightest, and how many rows does it need?
========================================================

A learner has the stability γ = 1/n, as a strongly penalised linear model does. Every tail bound then falls
roughly like 1/√n, but their constants differ widely. A bound in the grey band is above the largest loss,
and says nothing.
"""

import matplotlib.pyplot as plt
import numpy as np

from stabgen import bounds, report

print(bounds.compare(n=10_000, gamma=1e-4, delta=0.05))
for bound in ("paper_tail", "bousquet_elisseeff", "tightest"):
    rows = bounds.required_n(gap=0.05, delta=0.05, gamma=lambda n: 1 / n, bound=bound)
    print(f"{bound} needs {rows:,} rows to promise a gap of 0.05.")

n = np.geomspace(100, 1e7, 30).round()
figure, ax = plt.subplots(figsize=(6.4, 4.8))
report.plot_bounds_against_n(ax, n=n, gamma=1 / n, delta=0.05, title="Tail bounds at γ = 1/n and δ = 0.05")
report.save_figure(figure, "compare_bounds.png")
