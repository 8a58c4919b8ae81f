"""
How far is the gap from the paper's bound?
==========================================

This is one setting of ``stabgen run paper``. Datasets are drawn from a table of tumours, so each model's
true risk is known exactly. The paper's tail bound (2) holds, and at δ = 0.05 it is some 200 times the level
that it bounds. The tightest bound rests on stabgen's own proofs.
"""

import matplotlib.pyplot as plt

import stabgen
from stabgen import report

cell = stabgen.simulate("breast_cancer", {"name": "logistic", "lam": 0.1}, n=100_000, trials=200)
print(cell)

figure, ax = plt.subplots(figsize=(5.5, 4))
report.plot_gap_tail(ax, cell.gaps, cell.checks)
report.save_figure(figure, "paper_experiment.png")
