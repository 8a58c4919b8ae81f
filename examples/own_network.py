"""
Does my network grow less stable as it trains?
==============================================

Each dataset and a neighbour with one other row are trained from the same first weights, in the same order.
The curve is the mean change in the Brier score at a new point, which is called hypothesis stability. It is
a measurement on this population, and not a proved constant. This example needs the extra ``torch``.
"""

import matplotlib.pyplot as plt
import pandas as pd
from torch import nn

import stabgen
from stabgen import report


def make_net(features: int, outputs: int) -> nn.Module:
    return nn.Sequential(nn.Linear(features, 24), nn.LayerNorm(24), nn.Tanh(), nn.Linear(24, outputs))


rows = []
for optimizer in ("sgd", "adam"):
    for epochs in (1, 2, 4, 8, 16):
        learner = {"name": "network", "module": make_net, "optimizer": optimizer, "epochs": epochs}
        cell = stabgen.simulate(
            "digits", learner, n=100, trials=1000, loss="brier", measure="stability", label=optimizer
        )
        rows.append({**cell.summary, "epochs": epochs})
cells = pd.DataFrame(rows)
print(cells[["label", "epochs", "gap", "hypothesis_stability", "parameter_distance"]].round(4))

figure, ax = plt.subplots(figsize=(5.5, 4))
report.plot_curve(cells, x="epochs", y="hypothesis_stability", ax=ax)
report.save_figure(figure, "own_network.png")
