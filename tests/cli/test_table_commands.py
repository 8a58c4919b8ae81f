"""``certify`` and ``audit``, and a sweep on a table, as a user runs them."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import stabgen

RIDGE = "--estimator stabgen.estimators.StableRidge"


@pytest.fixture(autouse=True)
def frame(stabgen_command):
    rng = np.random.default_rng(0)
    size, kind = rng.uniform(1, 9, 200).round(2), rng.choice(["a", "b"], 200)
    frame = pd.DataFrame({"size": size, "kind": kind, "big": np.where(size > 5, "=1+1", "small")})
    frame.to_csv("t.csv", index=False)
    return frame


def test_certify_prints_json_alone_and_equals_the_function(stabgen_command, frame):
    frame.to_csv("german.csv", index=False, sep=";", decimal=",", encoding="utf-16")
    result = stabgen_command("certify german.csv --target BIG --seed 3 --delta 0.1 --json")
    found, expected = json.loads(result.stdout), stabgen.certify(frame, "big", seed=3, delta=0.1).to_dict()
    for key in ("certified_risk", "empirical_risk", "trivial_risk", "holdout_bound", "n", "delta", "gamma"):
        assert found[key] == expected[key]
    assert [found[key] for key in ("bound", "loss", "assumptions")] == [
        expected[k] for k in ("bound", "loss", "assumptions")
    ]
    for guess in ("utf-16", "semicolon", "decimal marks"):
        assert guess in result.stderr


def test_predictions_are_the_certified_models_in_order_and_stay_text(stabgen_command, frame):
    frame[::-1][["kind", "size"]].to_excel("new.xlsx", index=False)
    text = stabgen_command(
        "certify t.csv --target big --learner subbagging --independent --predict new.xlsx --out p.csv"
    ).stdout
    assert "80/20 holdout" in text
    expected = stabgen.certify(frame, "big", learner="subbagging", independent=True).model.predict(
        frame[::-1]
    )
    assert pd.read_csv("p.csv").prediction.tolist() == [label.replace("=", "'=") for label in expected]
    assert set(expected) == {"=1+1", "small"}


def test_columns_ranges_and_settings(stabgen_command):
    line = "certify t.csv --target size --drop big --range size=0:10 --param alpha=50 --loss absolute --json"
    found = json.loads(stabgen_command(f"{line} --independent").stdout)
    assert (found["features"], found["pilot_n"], found["target_range"]) == (["kind"], 0, [0, 10])
    assert found["settings"] == {"loss": "absolute", "alpha": 50}


@pytest.mark.parametrize("out", ["t.csv", "new.csv", "link.csv"])
def test_an_input_is_never_overwritten(stabgen_command, out):
    before = Path("t.csv").read_bytes()
    Path("new.csv").write_bytes(before)
    Path("link.csv").hardlink_to("t.csv")
    result = stabgen_command(
        f"certify t.csv --target big --predict new.csv --out {out} --overwrite", status=2
    )
    assert "never overwritten" in result.stderr
    assert Path(out).read_bytes() == before


def test_audit(stabgen_command):
    found = json.loads(stabgen_command(f"audit t.csv --target size {RIDGE} --param alpha=1e2 --json").stdout)
    assert (found["verdict"], found["rows_audited"], found["lines"][0]) == ("not refuted", 200, 2)
    assert 0 < found["observed_gamma"] == max(found["per_row"]) < found["stability"]["gamma"]
    line = "audit t.csv --target big --estimator sklearn.svm.SVC --param class_weight=None --rows 5"
    text = stabgen_command(f"{line} --probes t.csv --claimed-gamma 0 --plot a.png").stdout
    for part in ("Lower estimate", "5 of the 200", "matter most: line", "intercept", "StableSVC"):
        assert part in text
    assert Path("a.png").read_bytes().startswith(b"\x89PNG")


def test_a_sweep_on_a_table_reports_its_guesses_plainly(stabgen_command, frame):
    frame.to_csv("t.csv", index=False, sep=";")
    Path("c.yaml").write_text(
        "{population: {name: table, path: t.csv, target: big},"
        " learner: {name: logistic, lam: 1}, n: 1e5, trials: 30}"
    )
    result = stabgen_command("run c.yaml --no-report --out out")
    assert pd.read_csv("out/checks.csv").set_index("claim").verdict["paper_tail"] == "holds"
    assert result.stderr.endswith("took the semicolon as the separator (override: separator=).\n")
    assert len(result.stderr.splitlines()) == 1


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("certify absent.csv --target big", "no file absent.csv"),
        ("certify empty.csv --target big", "is empty"),
        ("certify t.csv --target bigg", "Did you mean 'big'"),
        ("certify t.csv --target big --last-row 12", "too few rows"),
        ("certify t.csv --target big --learner forest", "learner must be one of"),
        ("certify t.csv --target big --predict t.csv", "go together"),
        ("certify t.csv --target big --predict t.csv --out absent/p.csv", "existing folder"),
        ("certify t.csv --target big --range size=3", "COLUMN=LOW:HIGH"),
        ("certify t.csv --target big --param C", "KEY=VALUE"),
        ("audit t.csv --target big --estimator sklearn.svm.Nope", "dotted name"),
        ("audit t.csv --target big --estimator sklearn.svm.SVC --param c=1", "what the class accepts"),
        (f"audit t.csv --target size {RIDGE} --loss r2", "means nothing on one row"),
        (f"audit t.csv --target big {RIDGE}", "not a finite number"),
        (f"audit t.csv --target size {RIDGE} --rows some", "--rows must be"),
    ],
)
def test_bad_input_exits_2_with_one_message(stabgen_command, line, message):
    Path("empty.csv").touch()
    result = stabgen_command(line, status=2)
    assert (message in result.stderr, len(result.stderr.splitlines()), result.stdout) == (True, 1, "")


def test_an_estimator_is_certified_saved_and_used(stabgen_command, frame):
    frame.to_csv("german.csv", index=False, sep=";", decimal=",")
    line = "certify german.csv --target big --estimator sklearn.svm.SVC --param C=3 --holdout-share 0.5"
    found = json.loads(stabgen_command(f"{line} --save model --json").stdout)
    expected = stabgen.certify(frame, "big", estimator="sklearn.svm.SVC", params={"C": 3}, holdout_share=0.5)
    assert (found["certified_risk"], found["n"]) == (expected.certified_risk, expected.n)
    frame.assign(kind="z").to_csv("new.csv", index=False)
    assert "200 of 200 values" in stabgen_command("predict model new.csv --out p.csv --allow-pickle").stderr
    stabgen_command("predict model german.csv --out p.csv --scores --allow-pickle")
    assert pd.read_csv("p.csv")["score of small"].tolist() == pytest.approx(
        expected.model.decision_function(frame)
    )
    for flag in ("", "--no-pickle"):
        assert "--allow-pickle" in stabgen_command(f"predict model t.csv --out p.csv {flag}", status=2).stderr
    assert (
        "never overwritten" in stabgen_command("predict model t.csv --out model/model.json", status=2).stderr
    )
    assert "--save must be" in stabgen_command(f"{line} --save .", status=2).stderr


def test_subjects_are_asked_about_and_counted(stabgen_command, frame):
    frame.assign(shop_id=np.arange(200) // 4).to_csv("t.csv", index=False)
    line = "certify t.csv --target big --estimator sklearn.svm.SVC --json"
    assert all(flag in stabgen_command(line, status=2).stderr for flag in ("--group", "--independent"))
    found = json.loads(stabgen_command(f"{line} --group shop_id").stdout)
    assert (found["n"], found["group"], found["features"]) == (10, "shop_id", ["size", "kind"])


def test_advice_is_spelt_as_flags(stabgen_command):
    assert (
        "--method holdout"
        in stabgen_command("certify t.csv --target big --param C=1e-9 --independent").stdout
    )
    assert (
        "--task regression" in stabgen_command("certify t.csv --target big --learner ridge", status=2).stderr
    )
