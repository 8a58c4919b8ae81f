"""
How unstable can my learner be?
===============================

Uniform stability γ is a worst case, of which random datasets show only a part. A search for the least stable
dataset comes closer to the proved γ. It also shows that ridge loses that γ once it fits an intercept.
"""

import matplotlib.pyplot as plt
import pandas as pd
from sklearn.linear_model import Ridge

import stabgen
from stabgen import report

ridge, measure = {"name": "ridge", "lam": 1}, ["stability", "worst_case"]
cells = pd.DataFrame(
    stabgen.simulate("diabetes", ridge, n=n, trials=2000, m=1, measure=measure).summary
    for n in (30, 100, 300, 1000)
)
figure, ax = plt.subplots(figsize=(5.5, 4.2))
labels = {"gamma": "proved γ", "attained_gamma": "search", "observed_gamma": "2,000 random datasets"}
report.plot_curve(cells, x="n", y=list(labels), labels=labels, ax=ax)
ax.set_ylabel("largest change in the squared loss")
report.save_figure(figure, "worst_case.png")

# The same penalty at n = 100, with an intercept that is not penalised.
print(stabgen.worst_case("ball", Ridge(alpha=50), n=100, candidates=200, claimed_gamma=cells["gamma"][1]))
