"""``stabgen audit`` with a user's own labels, learners and losses."""

import json
from concurrent.futures.process import BrokenProcessPool
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

OWN_CODE = """
import numpy as np
from sklearn.dummy import DummyClassifier
import stabgen

def check(y):
    assert set(y) == {"late", "on time"}, set(y)

class Picky(DummyClassifier):
    def fit(self, X, y):
        check(y)
        return super().fit(X, y)

class Share(stabgen.Learner):
    classifies = True
    def fit(self, X, y):
        check(y)
        return np.mean(y == "late")
    def losses(self, model, X, y):
        return abs((y == "late") - model)

def build():
    from sklearn.compose import make_column_transformer
    from sklearn.pipeline import make_pipeline
    return make_pipeline(make_column_transformer(("passthrough", ["a"])), DummyClassifier())

by_name = build()

def tenfold(y_true, y_pred):
    check(y_true)
    return 10.0 * (y_true != y_pred)
"""
AUDIT = "audit t.csv --target status --estimator"
LOGISTIC = f"{AUDIT} sklearn.linear_model.LogisticRegression --param C=100"


@pytest.fixture
def run(stabgen_command):
    a, b, noise = np.random.default_rng(0).normal(size=(3, 40))
    status = np.where(a + noise > 0, "late", "on time")
    pd.DataFrame({"a": a, "b": b, "status": status}).to_csv("t.csv", index=False)
    Path("audit_study.py").write_text(OWN_CODE)
    return stabgen_command


@pytest.mark.parametrize(
    "estimator",
    [
        ["audit_study.Picky"],
        ["audit_study.Share"],
        [
            "stabgen.estimators.SubbaggingClassifier",
            "--param",
            "estimator={class: audit_study.Picky}",
            "--param",
            "bags=2",
        ],
        ["logistic", "--param", "C=1", "--loss", "audit_study.tenfold", "--loss-bound", "10"],
    ],
    ids=lambda words: words[0],
)
def test_the_tables_own_labels_are_handed_over(run, estimator):
    found = json.loads(run(AUDIT, *estimator, "--probes", "t.csv", "--rows", "2", "--json").stdout)
    assert found["rows_audited"] == 2
    assert found["training_error"] >= 0


def test_a_learner_by_its_dotted_name(run):
    found = json.loads(run(f"{AUDIT} audit_study.Share --label mine --json").stdout)
    share = (pd.read_csv("t.csv").status == "late").mean()
    assert (found["estimator"], found["observed_gamma"]) == (
        "mine",
        pytest.approx(max(share, 1 - share) / 39),
    )


def test_predictions_their_tail_and_its_plot(run):
    found = json.loads(run(f"{LOGISTIC} --on prediction --tail 0 --tail 1 --plot-tail t.png --json").stdout)
    assert (found["tail"], found["observed_gamma"], found["verdict"]) == ({"0": 1, "1": 0}, None, None)
    assert 0 < found["prediction_change"] < found["l2_stability"] < max(found["per_row"])
    assert Path("t.png").read_bytes().startswith(b"\x89PNG")


def test_advice_is_spelt_in_flags(run):
    text = " ".join(run(f"{LOGISTIC} --loss zero_one --tail 0.5").stdout.split())
    for part in ("No ranking", "--loss brier may separate", "give both --loss zero_one", "loss above 0.5: "):
        assert part in text


@pytest.mark.parametrize(
    ("line", "message"),
    [
        (
            f"{LOGISTIC} --on prediction --claimed-gamma 0.1",
            "--claimed-gamma must be left out with --on prediction",
        ),
        (f"{LOGISTIC} --change drop_members", "--change drop_members needs"),
        (f"{LOGISTIC} --loss-bound -1", "--loss-bound must be"),
        (f"{LOGISTIC} --tail -1", "--tail must be"),
        (f"{LOGISTIC} --plot-tail t.txt", "--plot-tail must be"),
        (f"{LOGISTIC} --plot-tail t.png --plot t.png", "different files"),
        (f"{AUDIT} stabgen.estimators.PrivateClassifier", "cannot be audited"),
        (f"{AUDIT} logistc", "logistic"),
    ],
)
def test_bad_input(run, line, message):
    assert message in run(line, status=2).stderr


def test_workers_that_die_are_named_without_a_traceback(run, monkeypatch):
    def dying(*_, **__):
        raise BrokenProcessPool("Worker processes died 3 times in a row.")

    monkeypatch.setattr("stabgen.assessment.auditing.refits.results_of", dying)
    assert "Error: Worker processes died" in run(f"{LOGISTIC} --jobs 2", status=1).stderr


def test_probes_with_other_labels_are_refused_unless_they_are_the_rest(run):
    Path("p.csv").write_text(Path("t.csv").read_text().replace("on time", "punctual"))
    line = f"{LOGISTIC} --rows 2 --json --probes"
    assert "training table lacks: 'punctual'" in run(f"{line} p.csv", status=2).stderr
    assert run(f"{line} p.csv --positive late").stdout == run(f"{line} t.csv --positive late").stdout


def test_clipped_targets_of_probes_are_counted(run):
    table = pd.read_csv("t.csv")
    table.assign(a=[100, -100, *[0] * 38]).to_csv("p.csv", index=False)
    found = json.loads(
        run("audit t.csv --target a --estimator ridge --param lam=1 --probes p.csv --json").stdout
    )
    assert found["notices"][-1] == "The targets of 2 probe(s) lie outside that range, and were clipped."


def test_a_pipeline_gets_the_raw_columns(run):
    found = json.loads(run(f"{AUDIT} audit_study.by_name --probes t.csv --json").stdout)
    assert (str(found["observed_gamma"]), found["probes"]) == ("0.0", 40)


@pytest.mark.parametrize("command", ["audit", "certify"])
def test_a_function_is_told_apart_from_an_instance(run, command):
    error = run(f"{command} t.csv --target status --estimator audit_study.build", status=2).stderr
    assert "an instance or of a class" in error
    assert "A function is not called" in error
