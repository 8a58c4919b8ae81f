"""The ontology learners against independent solutions, and against their constants."""

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import minimize
from scipy.sparse import csr_array
from sklearn.svm import LinearSVR

import stabgen
from stabgen.core.population import Samples
from stabgen.core.protocols import Edit
from stabgen.learners.ontology import vector_solver
from stabgen.learners.ontology.score import OntologyScore
from stabgen.learners.ontology.vector import OntologyVector
from stabgen.ontology import Ontology

TERMS = Ontology(buckets=12)
ROWS = np.random.default_rng(0).integers(len(TERMS), size=25)


def exact_vector_losses(C):
    X, Y = TERMS.vectors.toarray(), TERMS.ancestry.toarray()

    def objective(flat):
        W = flat.reshape(X.shape[1], -1)
        residuals = Y[ROWS] - X[ROWS] @ W
        r = np.linalg.norm(residuals, axis=1)
        value = flat @ flat / 2 + C * np.where(r < 0.1, r**2 / 0.2, r - 0.05).sum()
        return value, (W - C * X[ROWS].T @ (residuals / np.maximum(r, 0.1)[:, None])).ravel()

    options = {"gtol": 1e-11, "ftol": 0, "maxiter": 5000}
    best = minimize(
        objective, np.zeros(X.shape[1] * Y.shape[1]), jac=True, method="L-BFGS-B", options=options
    ).x
    return np.minimum(1, np.linalg.norm(Y - X @ best.reshape(X.shape[1], -1), axis=1) / 2)


@pytest.mark.parametrize("C", [0.05, 2])
def test_the_vector_learner_is_scipys_minimiser_and_owns_up_to_stopping_early(C, monkeypatch):
    learner, exact = OntologyVector(C=C), exact_vector_losses(C)

    def miss_and_error():
        model = learner.fit(TERMS.vectors[ROWS], TERMS.ancestry[ROWS])
        return np.abs(learner.losses(model, TERMS.vectors, TERMS.ancestry) - exact).max(), model.solver_error

    assert max(miss_and_error()) < 1e-6
    monkeypatch.setattr(vector_solver, "MAX_ROUNDS", 1)
    miss, error = miss_and_error()
    assert 1e-4 < miss <= error


@pytest.mark.parametrize("label", ["depth", "position"])
def test_the_score_learner_is_linear_svr(label):
    X, y = TERMS.vectors[ROWS], getattr(TERMS, label)[ROWS]
    expected = (
        LinearSVR(C=0.2, fit_intercept=False, tol=1e-10, max_iter=10**6, random_state=0).fit(X, y).coef_
    )
    assert OntologyScore(C=0.2, label=label).fit(X, y).weights == pytest.approx(expected, abs=1e-6)
    assert np.abs(expected).max() > 0.05


@pytest.mark.parametrize("kind", [OntologyScore, OntologyVector])
def test_gamma_is_half_of_c_and_is_attained_but_never_exceeded(kind):
    learner = kind(C=0.05)
    assert learner.stability(25).gamma == 0.025

    def change(X, y, rows, removed):
        full, less = (learner.fit(X[each], y[each]) for each in (rows, np.delete(rows, removed)))
        return np.abs(learner.losses(full, X, y) - learner.losses(less, X, y)).max()

    apart = csr_array(np.eye(2))
    assert change(
        apart, apart if kind is OntologyVector else np.ones(2), np.array([0, 0, 1]), 2
    ) == pytest.approx(0.025)
    assert (
        0.005 < max(change(TERMS.vectors, learner.labels_of(TERMS), ROWS, row) for row in range(8)) <= 0.025
    )


@pytest.mark.parametrize("kind", [OntologyScore, OntologyVector])
def test_simulated_risks_are_those_of_plain_fits(kind):
    learner = kind(C=0.05)
    samples, labels = TERMS.draw(np.random.default_rng(0), 2, 60), learner.labels_of(TERMS)
    risks = learner.evaluator(TERMS, 60)(samples, None)
    for dataset, rows in enumerate(samples.rows(np.random.default_rng(0))):
        losses = learner.losses(learner.fit(TERMS.vectors[rows], labels[rows]), TERMS.vectors, labels)
        found = risks.empirical[dataset], risks.true[dataset]
        assert found == pytest.approx((losses[rows].mean(), losses.mean()), abs=risks.solver_error + 1e-6)


@pytest.mark.parametrize("kind", [OntologyScore, OntologyVector])
@pytest.mark.parametrize("added", [None, 7])
def test_refits_are_plain_fits_at_the_same_c(kind, added):
    learner = kind(C=0.05)
    X, y = TERMS.vectors, learner.labels_of(TERMS)
    before, refit = learner.refits(TERMS, 25)(Samples(25, len(TERMS), indices=ROWS[None]))
    after = refit(Edit(np.array([0]), ROWS[:1], added and np.array([added])))
    for outputs, rows in ((before, ROWS), (after, np.array([*ROWS[1:], *filter(None, [added])]))):
        model = learner.fit(X[rows], y[rows])
        assert outputs.losses[0] == pytest.approx(learner.losses(model, X, y), abs=1e-6)
        assert outputs.errors[0] < 1e-6
        if kind is OntologyScore:
            assert outputs.predictions[0] == pytest.approx(X @ model.weights, abs=2e-6)
    assert np.abs(before.losses - after.losses).max() > 1e-3


def test_a_sweep_does_not_reuse_the_results_of_labels_that_were_edited(tmp_path):
    terms, risks = Ontology(buckets=12), []
    learner = {"name": "ontology_score", "C": 0.05, "target": "depth"}
    for _ in range(2):
        config = {"population": terms, "learner": learner, "n": 5, "trials": 30, "m": 1}
        stabgen.run(config, tmp_path, report=False)
        risks += pd.read_csv(tmp_path / "cells.csv").true_risk.tolist()
        terms.depth[:] = 0
    assert risks[0] > 0.05
    assert risks[1] == pytest.approx(0, abs=1e-6)


def test_learner_and_population_must_match():
    for population, name in (("digits", "ontology_vector"), (TERMS, "logistic")):
        with pytest.raises(ValueError, match="does not fit"):
            stabgen.simulate(population, {"name": name, "C": 1}, n=10)


def test_vectors_that_are_too_long_get_no_gamma():
    terms = Ontology(buckets=12)
    terms.vectors = terms.vectors * 1.001
    with pytest.raises(ValueError, match="length at most 1"):
        stabgen.simulate(terms, {"name": "ontology_score", "C": 0.01}, n=20, trials=30, m=1)
    with pytest.raises(ValueError, match="length at most 1"):
        OntologyScore(C=0.01).fit(terms.vectors, terms.depth)
