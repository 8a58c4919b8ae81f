"""One model: its neighbours, its P@N and its certificate."""

import itertools
import pickle
import runpy
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

from stabgen import bounds
from stabgen.ontology import Ontology, fit
from stabgen.ontology.precision import precisions

TERMS = Ontology()


@pytest.fixture(scope="module")
def model():
    return fit(TERMS, n=150)


def test_ties_count_as_the_mean_over_their_orders():
    scores, reference = np.array([3.0, 1, 1, 1, 0]), np.array([0.1, 0.9, 0.5, 0.2, 0.5])
    orders = [[0, *tied, 4] for tied in itertools.permutations([1, 2, 3])]
    for cutoff, least in ((1, 0.9), (2, 0.5), (3, 0.5)):
        expected = np.mean([np.mean(reference[order[:cutoff]] >= least) for order in orders])
        assert precisions(scores[None], reference[None], [cutoff]) == pytest.approx(expected)


def test_precision_is_that_of_most_similar_against_the_overlap_of_ancestors(model):
    ancestors = [set(np.flatnonzero(row)) for row in TERMS.ancestry.toarray()]
    shares, by_chance = [], []
    for query, own in enumerate(ancestors):
        overlap = np.array([len(own & other) / len(own | other) for other in ancestors])
        third = np.sort(np.delete(overlap, query))[-3]
        found = [TERMS.index(term.id) for term in model.most_similar(TERMS.ids[query], count=3)]
        shares.append(np.mean(overlap[found] >= third))
        by_chance.append(np.mean(np.delete(overlap, query) >= third))
    retrieval, shares = model.retrieval(), np.array(shares)
    for group, members in (("seen", model.seen), ("unseen", ~model.seen)):
        assert retrieval.precision(3, group=group) == pytest.approx(shares[members].mean(), abs=0.01)
    assert retrieval.precision(3, method="random") == pytest.approx(np.mean(by_chance))
    assert {at for row in retrieval.rows for at in row.precision} == {1, 3, 5, 10}


def test_it_says_what_is_not_covered_and_when_cosine_is_better(model):
    assert "ontology_score is worse than text cosine" in str(fit(TERMS, "ontology_score", n=150).retrieval())
    assert "measured, not certified" in str(model.retrieval())
    assert "not P@N" in str(model.certificate())


def test_the_certificate(model):
    gamma = 0.5 / 150**0.5
    expected = bounds.risk(empirical_risk=model.empirical_risk, n=150, gamma=gamma, delta=0.05)
    assert model.certificate(delta=0.1, settings_tried=2).certified_risk == pytest.approx(expected, abs=1e-6)
    assert model.empirical_risk < model.true_risk < min(expected, model.trivial_risk)


def test_terms_by_name_and_after_pickling(model):
    assert model.most_similar(" VIOLIN") == pickle.loads(pickle.dumps(model)).most_similar("violin")
    with pytest.raises(ValueError, match="Did you mean 'violin'"):
        model.most_similar("violinn")


def test_the_experiment_writes_its_table(tmp_path):
    main = runpy.run_path(str(Path(__file__).parents[2] / "experiments" / "ontology.py"))["main"]
    assert CliRunner().invoke(main, [str(tmp_path), "--n", "100"]).exit_code == 0
    table = pd.read_csv(tmp_path / "retrieval.csv")
    assert table.groupby("group").method.nunique().to_dict() == {"seen": 5, "unseen": 5}


@pytest.mark.filterwarnings("ignore::stabgen.TableNotice")
def test_the_plant_ontology(real_data):
    model = fit(real_data("po.obo"), n=20_000)
    assert len(model.ontology) == 1659
    assert model.retrieval(at=10).precision(10) >= 0.42
    assert model.true_risk < model.certificate().certified_risk < model.trivial_risk
