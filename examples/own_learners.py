"""
How stable are my learners as n grows?
======================================

Each dataset is fitted with and without one of its rows. The curve is the mean change in the 0/1 loss at a
new point, which is called hypothesis stability, with a fitted power of n. It is a measurement on this
population, and not a proved constant.
"""

import matplotlib.pyplot as plt
import pandas as pd
from sklearn.neighbors import KNeighborsClassifier
from sklearn.tree import DecisionTreeClassifier

import stabgen
from stabgen import report

learners = {"3-NN": KNeighborsClassifier(3), "tree": DecisionTreeClassifier()}
cells = pd.DataFrame(
    stabgen.simulate(
        "breast_cancer", learner, n=n, trials=150, loss="zero_one", measure="stability", label=label
    ).summary
    for label, learner in learners.items()
    for n in (20, 60, 180)
)
print(cells[["label", "n", "gap", "hypothesis_stability"]].round(4))

figure, ax = plt.subplots(figsize=(5.5, 4))
report.plot_curve(cells, x="n", y="hypothesis_stability", ax=ax, rate=True)
report.save_figure(figure, "own_learners.png")
