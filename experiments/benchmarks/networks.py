"""Stacked networks against the usual PyTorch loop."""

from functools import partial

import numpy as np
import torch
from torch import nn

import stabgen
from benchmarks.timing import at_least, interleaved, print_heading, print_row
from stabgen.data.datasets import digits

N, EPOCHS, BATCH, STEP = 300, 8, 10, 0.05
STACKED, LOOPED = 256, 12


def perceptron(features: int, outputs: int) -> nn.Module:
    return nn.Sequential(nn.Linear(features, 32), nn.ReLU(), nn.Linear(32, outputs))


def loop(X: torch.Tensor, y: torch.Tensor, optimizer: type, fits: int) -> list[float]:
    """Train one model at a time, and score each on the whole population."""
    gaps = []
    for _ in range(fits):
        rows, model = torch.randint(len(y), (N,)), perceptron(X.shape[1], 2)
        features, labels, steps = X[rows], y[rows], optimizer(model.parameters(), lr=STEP)
        for _ in range(EPOCHS):
            for batch in torch.randperm(N).split(BATCH):
                steps.zero_grad()
                nn.functional.cross_entropy(model(features[batch]), labels[batch]).backward()
                steps.step()
        with torch.no_grad():
            errors = (model(X).argmax(dim=1) != y).float()
        gaps.append(float(errors.mean() - errors[rows].mean()))
    return gaps


def race() -> None:
    """One hidden layer of 32 units on the digits. A measure of stability needs two fits for each dataset."""
    torch.set_num_threads(1)
    population = digits()
    X, y = torch.tensor(population.X, dtype=torch.float32), torch.tensor(np.asarray(population.y > 0, int))
    columns = ["network", "ms per fit", "ms per fit in the loop", "times the loop", "target"]
    print_heading(f"Networks, with PyTorch {torch.__version__}", columns)
    for title, settings, measure in (
        ("`hidden: [32]`", {}, "risk"),
        ("the user's `module`", {"module": perceptron}, "risk"),
        ("Adam", {"optimizer": "adam"}, "risk"),
        ("`measure: stability`", {}, "stability"),
    ):
        learner = {"name": "network", "epochs": EPOCHS, "batch_size": BATCH, "step_size": STEP, **settings}
        ours = partial(stabgen.simulate, population, learner, n=N, trials=STACKED, measure=measure)
        theirs = partial(loop, X, y, torch.optim.Adam if "optimizer" in settings else torch.optim.SGD, LOOPED)
        stacked, looped = interleaved(ours, theirs)
        stacked, looped = stacked / STACKED / (2 if measure == "stability" else 1), looped / LOOPED
        print_row(title, 1e3 * stacked, 1e3 * looped, looped / stacked, at_least(looped / stacked, 10))
