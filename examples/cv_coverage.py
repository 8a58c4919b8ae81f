"""
Does a cross-validation interval cover the true risk?
=====================================================

The usual 95% interval around the cross-validated error treats the n losses as independent. They are nearly
so if one row hardly changes the model. For least squares on two features that change falls like 1/n, and the
interval misses the true risk little more often than it should. On n/2 features the change falls only like
1/√n, and the interval keeps missing on one dataset in six.
"""

from dataclasses import dataclass

import matplotlib.pyplot as plt
import numpy as np

import stabgen
from stabgen import report


@dataclass
class LeastSquares:
    width: int

    def fit(self, X: np.ndarray, y: np.ndarray) -> "LeastSquares":
        X = X[:, : self.width]
        self.weights = np.linalg.solve(X.T @ X + 1e-6 * np.eye(self.width), X.T @ y)
        return self

    def predict(self, X: np.ndarray) -> np.ndarray:
        return np.where(X[:, : self.width] @ self.weights > 0, 1, -1)


def cv_risk(model: LeastSquares, X: np.ndarray, y: np.ndarray) -> float:
    folds = np.arange(len(y)) % 5 == np.arange(5)[:, None]
    return float(np.mean([LeastSquares(model.width).fit(X[~f], y[~f]).predict(X[f]) != y[f] for f in folds]))


def half_width(*, n: int, cv_risk: float) -> float:
    return 1.96 * np.sqrt(cv_risk * (1 - cv_risk) / n)


rows = np.random.default_rng(0).normal(size=(2000, 101))
population = stabgen.FinitePopulation(rows[:, 1:], np.sign(rows[:, 1] + rows[:, 0]), name="noisy sign")
widths = {"2 features": 2, "n/2 features": {"of_n": {"scale": 0.5, "power": 1, "round": True}}}
learner = {"name": "import", "class": LeastSquares, "loss": "zero_one"}
learners = [{**learner, "params": {"width": width}, "label": label} for label, width in widths.items()]
claim = stabgen.Claim("cv", lambda trials: abs(trials.true_risk - trials.quantities["cv_risk"]), half_width)
config = {"population": population, "learner": learners, "n": [50, 100, 200], "trials": 500}
config |= {"measure": "stability", "quantities": [cv_risk], "bounds": [claim]}
stabgen.run(config, "cv-coverage", report=False)
run = stabgen.load("cv-coverage")
cells, names = run.with_bounds(), {"cv_estimate": "share of misses", "zero_one": "0/1"}

figure, (left, right) = plt.subplots(1, 2, figsize=(8, 3.8))
report.plot_curve(cells, y="hypothesis_stability", ax=left, labels=names, rate=True)
report.plot_curve(cells, y="cv_estimate", ax=right, labels=names, theory={"5%": lambda n: 0.05}, xscale="log")
report.save_figure(figure, "cv_coverage.pdf")
print(run.to_latex(["label", "n", "hypothesis_stability", "cv_estimate"], labels=names))
