"""What the commands write arrives whole, and takes the place of nothing that is the user's."""

import csv
import io
import json
import os
import subprocess
import sys
import tracemalloc
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline

import stabgen
from stabgen import report
from stabgen.spreadsheets import csv_bytes

PREDICT, ANSWERS = "predict model new.csv --out", "prediction\nup\ndown\n"
FRAME = pd.DataFrame(np.random.default_rng(0).normal(size=(200, 2)).round(4), columns=["a", "b"])
FRAME["y"] = np.where(FRAME.a > 0, "up", "down")
LOUD = """
import atexit, ctypes, os, subprocess, sys
from sklearn.naive_bayes import GaussianNB

print("on import")
atexit.register(print, "on exit")

class Loud(GaussianNB):
    def predict(self, X):
        print("from Python", file=sys.__stdout__)
        ctypes.CDLL(None).puts(b"from C")
        subprocess.run(["echo", "from a child"])
        return super().predict(X)
"""


class Untrainable(GaussianNB):
    def fit(self, X, y):
        raise AssertionError("The training began.")


class Unsavable(GaussianNB):
    def __getstate__(self):
        if hasattr(self, "classes_"):
            raise TypeError("it holds a handle")
        return super().__getstate__()


@pytest.fixture(scope="module")
def model():
    return stabgen.certify(FRAME, "y", params={"C": 1}).model


@pytest.fixture(autouse=True)
def _files(stabgen_command, model):
    FRAME.to_csv("t.csv", index=False)
    Path("new.csv").write_text("a,b\n2,0\n-2,0\n")
    model.save("model")


def in_a_process(line, **streams):
    command = [sys.executable, "-m", "stabgen", *line.split()]
    return subprocess.run(command, text=True, check=True, **(streams or {"capture_output": True}))


@pytest.mark.parametrize(
    "content",
    [b"a,b\n1,2\n", b"prediction,checked\nup,yes\n", b"prediction\nup,wrong\n", b"predictions\n", b"\xff\0"],
)
def test_another_file_is_replaced_only_on_request(stabgen_command, content):
    Path("p.csv").write_bytes(content)
    for line in (
        PREDICT,
        f"certify t.csv --target y --estimator {__name__}.Untrainable --predict new.csv --out",
    ):
        assert "--overwrite" in stabgen_command(f"{line} p.csv", status=2).stderr
    assert Path("p.csv").read_bytes() == content
    stabgen_command(f"{PREDICT} p.csv --overwrite")
    assert Path("p.csv").read_text() == ANSWERS


def test_predictions_get_no_name_of_another_format(stabgen_command):
    assert "written as CSV" in stabgen_command(f"{PREDICT} p.xlsx", status=2).stderr
    assert not Path("p.xlsx").exists()


def test_earlier_predictions_are_replaced_and_stay_private(stabgen_command):
    Path("p.csv").touch(0o600)
    stabgen_command(f"{PREDICT} p.csv --scores")
    stabgen_command(f"{PREDICT} p.csv")
    assert (Path("p.csv").read_text(), Path("p.csv").stat().st_mode & 0o777) == (ANSWERS, 0o600)


@pytest.mark.parametrize("link", [Path.symlink_to, Path.hardlink_to])
def test_predictions_go_through_a_link_unless_they_fail(stabgen_command, link):
    Path("shared.csv").write_text(earlier := "prediction\n" + "earlier\n" * 9)
    link(Path("link.csv"), "shared.csv")
    Path("bad.csv").write_text("a\n1\n")
    stabgen_command("predict model bad.csv --out link.csv", status=2)
    assert Path("shared.csv").read_text() == earlier
    stabgen_command(f"{PREDICT} link.csv")
    assert Path("shared.csv").read_text() == ANSWERS


def test_predictions_go_through_a_pipe(stabgen_command):
    os.mkfifo("pipe")
    with os.fdopen(os.open("pipe", os.O_RDONLY | os.O_NONBLOCK)) as reader:
        stabgen_command(f"{PREDICT} pipe")
        assert reader.read() == ANSWERS


@pytest.mark.parametrize("link", [Path.symlink_to, Path.hardlink_to])
def test_no_link_leads_predictions_into_the_model(stabgen_command, link):
    link(Path("link.csv"), "model/model.json")
    assert "never overwritten" in stabgen_command(f"{PREDICT} link.csv --overwrite", status=2).stderr


def test_a_saved_model_is_replaced_only_on_request(stabgen_command):
    line = "certify t.csv --target y --features a --save model --estimator"
    assert "--overwrite" in stabgen_command(f"{line} {__name__}.Untrainable", status=2).stderr
    assert stabgen.load_model("model").features == ["a", "b"]
    stabgen_command(f"{line} stabgen.estimators.StableSVC --overwrite")
    assert stabgen.load_model("model").features == ["a"]


@pytest.mark.parametrize("suffix", ["png", "pdf", "svg"])
def test_a_figure_replaces_only_a_figure_of_ours(suffix):
    figure, path = Figure(figsize=(1, 1)), Path(f"figure.{suffix}")
    figure.text(0, 0, "stabgen")
    figure.savefig(path)
    own = path.read_bytes()
    with pytest.raises(ValueError, match="overwrite=True"):
        report.save_figure(figure, path)
    assert path.read_bytes() == own
    report.save_figure(figure, path, overwrite=True)
    (link := Path(f"link.{suffix}")).symlink_to(path)
    before = path.read_bytes()
    figure.text(0, 0.5, "more")
    report.save_figure(figure, link)
    assert link.is_symlink()
    assert path.read_bytes() not in (own, before)


@pytest.mark.parametrize(
    "line",
    [
        "bound --n 100 --gamma 0.01 --plot",
        "audit t.csv --target y --estimator sklearn.naive_bayes.GaussianNB --rows 2 --plot-tail",
    ],
)
def test_a_plot_replaces_another_file_only_on_request(stabgen_command, line):
    Path("paper.svg").write_text("mine")
    refused = stabgen_command(f"{line} paper.svg", status=2)
    assert ("--overwrite" in refused.stderr, refused.stdout, Path("paper.svg").read_text()) == (
        True,
        "",
        "mine",
    )
    stabgen_command(f"{line} paper.svg --overwrite")
    assert "<svg" in Path("paper.svg").read_text()


@pytest.mark.parametrize(
    ("rows", "message"), [("a\n1\n", "got 'b'"), ("a,b\n1,2\n3,x\n", "not a finite number")]
)
def test_new_rows_are_checked_before_the_training(stabgen_command, rows, message):
    Path("new.csv").write_text(rows)
    line = f"certify t.csv --target y --estimator {__name__}.Untrainable --predict new.csv --out p.csv"
    assert message in stabgen_command(line, status=2).stderr


def test_new_rows_may_lack_a_column_that_the_model_leaves_out(stabgen_command):
    FRAME.assign(id=range(200), country="NZ").to_csv("t.csv", index=False)
    stabgen_command("certify t.csv --target y --param C=1 --predict new.csv --out p.csv")
    assert Path("p.csv").read_text() == ANSWERS


def test_subjects_are_counted_and_new_rows_need_no_subject(stabgen_command):
    FRAME.assign(patient_id=np.arange(200) // 2).to_csv("t.csv", index=False)
    line = "certify t.csv --target y --method holdout --json"
    assert "--group" in stabgen_command(line, status=2).stderr
    grouped = stabgen_command(f"{line} --group patient_id --predict new.csv --out p.csv")
    rows = stabgen_command(f"{line} --independent")
    assert [json.loads(each.stdout)["n"] for each in (grouped, rows)] == [20, 40]
    assert Path("p.csv").read_text() == ANSWERS


def test_a_failed_save_costs_neither_the_certificate_nor_the_predictions(stabgen_command):
    line = f"certify t.csv --target y --estimator {__name__}.Unsavable --json --predict new.csv --out p.csv"
    result = stabgen_command(f"{line} --save other", status=2)
    assert "cannot be pickled" in result.stderr
    assert 0 < json.loads(result.stdout)["certified_risk"] < 0.5
    assert Path("p.csv").read_text() == ANSWERS


def test_an_empty_row_is_predicted_or_named(stabgen_command):
    Path("new.csv").write_text("a,b\n2,0\n,\n-2,0\n")
    stabgen_command(f"{PREDICT} p.csv")
    assert pd.read_csv("p.csv").prediction.tolist()[::2] == ["up", "down"]
    stabgen.certify(FRAME, "y", estimator=make_pipeline(LogisticRegression())).save("model", overwrite=True)
    assert "'a' is empty in line 3" in stabgen_command(f"{PREDICT} p.csv --allow-pickle", status=2).stderr


def test_every_label_stays_one_cell():
    labels = ["a\r=1", "a\nb", "a\r\nb", 'say "no"', "a,b", "a;=1", "a\t=1", " ", "", None, "a\u2028b"]
    text = csv_bytes(pd.DataFrame({"of\r=1": labels})).decode()
    for delimiter in ",;\t":
        rows = list(csv.reader(io.StringIO(text, newline=""), delimiter=delimiter))
        assert rows == [["of\r=1"], *([label or ""] for label in labels)]
    assert len(pd.read_csv(io.StringIO(text))) == len(labels)


@pytest.mark.parametrize("options", [{"params": {"C": 1}}, {"estimator": make_pipeline(GaussianNB())}])
def test_blocks_join_up_in_order(stabgen_command, options):
    model = stabgen.certify(FRAME, "y", **options).model
    model.save("model", overwrite=True)
    pd.concat([FRAME] * 45).to_csv("new.csv", index=False)
    stabgen_command(f"{PREDICT} p.csv --scores --allow-pickle")
    written, expected = pd.read_csv("p.csv"), np.tile(model.predict_proba(FRAME)[:, 1], 45)
    assert written.prediction.tolist() == model.predict(FRAME).tolist() * 45
    assert written["probability of up"].to_numpy() == pytest.approx(expected)
    assert model.predict_proba(pd.read_csv("new.csv"))[:, 1] == pytest.approx(expected)


def test_the_encoded_rows_are_never_all_in_memory():
    words = np.random.default_rng(0).choice([f"v{i}" for i in range(45)], (40_000, 6))
    frame = pd.DataFrame(words).add_prefix("c")
    model = stabgen.certify(frame[:2000].assign(y=frame.c0 < "v3"), "y", params={"C": 0.1}).model
    tracemalloc.start()
    try:
        model.predict(frame)
        assert tracemalloc.get_traced_memory()[1] < 8 * len(frame) * model.encoder.check_size(1)
    finally:
        tracemalloc.stop()


@pytest.mark.skipif(os.name != "posix", reason="It calls the C library, and writes to /dev/stdout.")
def test_stdout_holds_the_result_alone_whatever_an_estimator_prints():
    Path("loud.py").write_text(LOUD)
    done = in_a_process("certify t.csv --target y --estimator loud.Loud --json --save model --overwrite")
    assert json.loads(done.stdout)["learner"] == "Loud"
    assert {"on import", "on exit", "from Python", "from C", "from a child"} <= set(done.stderr.splitlines())
    Path("log").write_text("earlier\n")
    with Path("log").open("a") as log:
        in_a_process(f"{PREDICT} /dev/stdout --allow-pickle", stdout=log, stderr=subprocess.DEVNULL)
    assert Path("log").read_text() == f"earlier\n{ANSWERS}"
