"""A saved model predicts as it did, in another process and in later releases."""

import importlib
import inspect
import json
import re
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import get_args

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LinearRegression
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

import stabgen
from stabgen.assessment.certification import pickles
from stabgen.assessment.certification.stored_predictors import Store
from stabgen.cli.certify import command as certify_command
from stabgen.data.inputs import Form
from tests.assessment.people import certify, people, pipeline
from tests.assessment.saved_estimators import NearestCode
from tests.assessment.test_certify_own_models import Centroid, Copied

FRAME, FRESH = people(120), people(200, seed=5)
FORMAT_1, FORMAT_2 = (Path(__file__).with_name(f"saved_format_{number}") for number in (1, 2))
STRONG = {"params": {"C": 1}}


@pytest.mark.parametrize(
    ("target", "options", "is_pickled"),
    [
        ("late", STRONG, False),
        ("late", {"learner": Copied, **STRONG}, False),
        ("late", {"learner": "kernel_svm", **STRONG}, False),
        ("late", {"ranges": {"age": (0, 100)}}, False),
        ("bill", {"learner": "kernel_ridge", "params": {"alpha": 1, "random_features": 20}}, False),
        ("bill", {"learner": "subbagging"}, False),
        ("band", {}, False),
        ("band", {"method": "holdout"}, False),
        ("band", {"estimator": pipeline(GaussianNB())}, True),
        ("band", {"estimator": NearestCode()}, True),
        ("late", {"learner": Centroid}, True),
        ("late", {"estimator": GaussianNB(), "method": "out_of_bag"}, True),
        (
            "bill",
            {"estimator": LinearRegression(), "method": "out_of_bag", "ranges": {"bill": (0, 200)}},
            True,
        ),
    ],
)
def test_a_loaded_model_predicts_the_same(target, options, is_pickled, tmp_path):
    result = certify(FRAME, target, **options)
    result.save(tmp_path / "first")
    stabgen.load_model(tmp_path / "first", allow_pickle=is_pickled).save(tmp_path / "second")
    loaded = stabgen.load_model(tmp_path / "second", allow_pickle=is_pickled)
    for method in ("predict", "predict_proba", "decision_function"):
        assert hasattr(loaded, method) == hasattr(result.model, method)
        if hasattr(loaded, method):
            assert np.array_equal(getattr(loaded, method)(FRESH), getattr(result.model, method)(FRESH))
    assert json.loads((tmp_path / "first/model.json").read_text())["certificate"] == result.to_dict()
    if is_pickled:
        with pytest.raises(ValueError, match=r"would run code.* allow_pickle=True"):
            stabgen.load_model(tmp_path / "first")


def test_a_new_process_reads_a_file_into_the_types_that_the_pipeline_was_fitted_to(tmp_path):
    def typed(frame):
        day = pd.Timestamp("2020-01-01") + pd.to_timedelta(frame.age.round(), unit="D")
        return frame.assign(town=frame.town.astype("category"), day=day, old=frame.age > 50)

    numbers = FunctionTransformer(lambda X: np.column_stack([X.town.cat.codes, X.day.dt.day_of_year, ~X.old]))
    options = {"estimator": make_pipeline(numbers, GaussianNB()), "features": ["town", "day", "old"]}
    result, rows = certify(typed(FRAME), "band", **options), typed(FRESH).query("town != 'Ash'")
    result.save(tmp_path / "model")
    rows.to_csv(tmp_path / "new.csv", index=False)
    command = [
        sys.executable,
        "-m",
        "stabgen",
        "predict",
        "model",
        "new.csv",
        "--out",
        "p.csv",
        "--scores",
        "--allow-pickle",
    ]
    subprocess.run(command, cwd=tmp_path, check=True)
    written = pd.read_csv(tmp_path / "p.csv")
    assert written.prediction.tolist() == result.model.predict(rows).tolist()
    assert written["probability of l"].to_numpy() == pytest.approx(result.model.predict_proba(rows)[:, 1])


@pytest.mark.parametrize(
    "folder",
    [FORMAT_1 / name for name in ("linear", "kernel", "random_features", "trees")]
    + [FORMAT_2 / name for name in ("grouped", "unstated_range", "constant")],
    ids=lambda folder: folder.name,
)
def test_a_stored_model_opens(folder):
    """These folders are never written again. expected.csv has what their models predicted before saving."""
    rows, model = pd.read_csv(folder.with_name("expected.csv")), stabgen.load_model(folder)
    expected = rows[folder.name].tolist()
    assert model.predict(rows).tolist() == (pytest.approx(expected) if model.loss == "squared" else expected)


@pytest.mark.filterwarnings("ignore::stabgen.TableNotice")
@pytest.mark.parametrize("name", pd.read_csv(FORMAT_1 / "answers.csv").columns)
def test_format_1_reads_a_file_as_it_did(name, tmp_path):
    """answers.csv has what these models predicted for rows.csv before saving."""
    model = stabgen.load_model(FORMAT_1 / name, allow_pickle=any((FORMAT_1 / name).glob("*.pkl")))
    predicted, expected = model.predict(FORMAT_1 / "rows.csv"), pd.read_csv(FORMAT_1 / "answers.csv")[name]
    model.save(tmp_path)
    saved_again = stabgen.load_model(tmp_path, allow_pickle=True)
    assert np.array_equal(saved_again.predict(FORMAT_1 / "rows.csv"), predicted)
    if model.loss == "zero_one":
        assert list(map(str, predicted)) == expected.tolist()
    else:
        assert predicted == pytest.approx(expected.to_numpy())


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.InconsistentVersionWarning")
@pytest.mark.parametrize("name", pd.read_csv(FORMAT_1 / "own_classes.csv").columns[2:])
def test_format_1_opens_with_our_classes_in_its_pickle(name):
    """own_classes.csv has what these models predicted before saving. Those named code_* hold bytecode."""
    if name.startswith("code_") and sys.version_info[:2] != (3, 11):
        pytest.skip("Only the version of Python that made bytecode can run it.")
    rows = pd.read_csv(FORMAT_1 / "own_classes.csv")
    assert b"stabgen." in next((FORMAT_1 / name).glob("*.pkl")).read_bytes()
    model, expected = stabgen.load_model(FORMAT_1 / name, allow_pickle=True), rows[name].tolist()
    predicted = model.predict(rows[["age", "town"]]).tolist()
    assert predicted == (pytest.approx(expected) if model.loss == "squared" else expected)


def test_a_pickle_finds_a_class_that_has_moved(monkeypatch):
    monkeypatch.setitem(pickles.MOVED, "former", "stabgen.estimators")
    monkeypatch.setitem(pickles.MOVED, "former:Old", "stabgen:Learner")
    found = pickles.unpickled(b"(cformer\nStableSVC\ncformer\nOld\nl.", {})
    assert found == [stabgen.estimators.StableSVC, stabgen.Learner]


def test_format_2_opens_with_columns_in_their_own_units():
    """Never written again. Its estimator answers as the nearest age, and the labels change at 50."""
    model = stabgen.load_model(FORMAT_2 / "named", allow_pickle=True)
    assert model.predict({"age": [25, 45, 55, 75]}).tolist() == ["no", "no", "yes", "yes"]


def test_the_formats_have_an_example_of_every_part_and_form_of_rows():
    kept = "".join(path.read_text() for path in FORMAT_1.parent.glob("saved_format_*/*/model.json"))
    parts = re.findall(r'case "(\w+)"', inspect.getsource(Store.restore))
    assert parts
    assert [part for part in parts if f'"kind": "{part}"' not in kept] == []
    assert set(re.findall(r'"form": "(\w+)"', kept)) == {"raw", *get_args(Form)}


def test_only_a_saved_model_is_replaced_and_only_on_request(tmp_path):
    certify(FRAME, estimator=GaussianNB()).save(tmp_path)
    (tmp_path / "notes.txt").write_text("mine")
    model, before = certify(FRAME, **STRONG).model, {path: path.read_bytes() for path in tmp_path.iterdir()}
    with pytest.raises(ValueError, match=r"holds a saved model.* overwrite=True"):
        model.save(tmp_path)
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before
    model.save(tmp_path, overwrite=True)
    assert sorted(each.suffix for each in tmp_path.iterdir()) == [".json", ".npz", ".txt"]
    (tmp_path / "model.json").write_text("{}")
    for place in (tmp_path, tmp_path / "notes.txt", tmp_path / "notes.txt/below"):
        with pytest.raises(ValueError, match="a new or empty folder"):
            model.save(place, overwrite=True)
    assert (tmp_path / "model.json").read_text() == "{}"


def test_a_model_is_saved_through_a_link_to_a_folder_that_is_still_to_be_made(tmp_path):
    (tmp_path / "link").symlink_to("models/first")
    certify(FRAME, **STRONG).save(tmp_path / "link")
    assert stabgen.load_model(tmp_path / "models/first").target.name == "late"


@pytest.mark.parametrize("overwrite", [False, True])
def test_saves_at_once_leave_one_whole_model(overwrite, tmp_path):
    models = [certify(FRAME, params={"C": C}).model for C in (0.1, 1, 10)]
    scores, barrier = [each.decision_function(FRESH).tolist() for each in models], threading.Barrier(3)

    def save(model, folder):
        barrier.wait()
        model.save(folder, overwrite=overwrite)

    with ThreadPoolExecutor(3) as pool:
        for folder in (tmp_path / str(count) for count in range(8)):
            saves = [pool.submit(save, model, folder) for model in models]
            saved = [each for each, done in zip(scores, saves, strict=True) if done.exception() is None]
            assert len(saved) == (3 if overwrite else 1)
            assert stabgen.load_model(folder).decision_function(FRESH).tolist() in saved
            assert len(list(folder.iterdir())) == 2


def test_damage_and_later_formats_are_named(tmp_path):
    with pytest.raises(ValueError, match="holds no saved model"):
        stabgen.load_model(tmp_path)
    certify(FRAME, **STRONG).save(tmp_path)
    next(tmp_path.glob("*.npz")).write_bytes(b"PK")
    with pytest.raises(ValueError, match="changed or damaged"):
        stabgen.load_model(tmp_path)
    description = tmp_path / "model.json"
    description.write_text(description.read_text().replace('"format": 2', '"format": 3'))
    with pytest.raises(ValueError, match="has format 3"):
        stabgen.load_model(tmp_path)


def test_a_changed_description_is_refused_and_a_reformatted_one_is_not(tmp_path):
    result, path = certify(FRAME, "bill", params={"alpha": 1}), tmp_path / "model.json"
    result.save(tmp_path)
    description = json.loads(path.read_text())
    path.write_text(json.dumps(description, indent=4), newline="\r\n")
    assert np.array_equal(stabgen.load_model(tmp_path).predict(FRESH), result.model.predict(FRESH))
    description["target"]["high"] += 100
    path.write_text(json.dumps(description))
    with pytest.raises(ValueError, match=r"model\.json was changed or damaged"):
        stabgen.load_model(tmp_path)


def test_editing_the_users_module_leaves_the_saved_model_alone(tmp_path, monkeypatch):
    source = tmp_path / "own_steps.py"
    source.write_text("def older(X):\n    return X[['age']] - 50\n")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    step = FunctionTransformer(importlib.import_module("own_steps").older)
    result = certify(FRAME, estimator=make_pipeline(step, GaussianNB()))
    result.save(tmp_path / "model")
    del sys.modules["own_steps"]
    source.write_text("def older(X):\n    return 50 - X[['age']]\n")
    assert stabgen.load_model(tmp_path / "model", allow_pickle=True).predict(
        {"age": [20, 80], "town": ["Ash"] * 2}
    ).tolist() == ["no", "yes"]


def test_code_that_can_only_be_named_is_refused_once_it_is_edited(tmp_path, monkeypatch):
    code = "import threading\nlock = threading.Lock()\ndef older(X):\n    with lock: return X[['age']] - 50\n"
    (source := tmp_path / "locked_steps.py").write_text(code)
    monkeypatch.syspath_prepend(tmp_path)
    step = FunctionTransformer(importlib.import_module("locked_steps").older)
    result = certify(FRAME, estimator=make_pipeline(step, GaussianNB()))
    result.save(folder := tmp_path / "model")
    loaded = stabgen.load_model(folder, allow_pickle=True)
    assert np.array_equal(loaded.predict(FRESH), result.model.predict(FRESH))
    del sys.modules["locked_steps"]
    source.write_text(code.replace("- 50", "* -1.0"))
    with pytest.raises(ValueError, match="locked_steps, which has changed"):
        stabgen.load_model(folder, allow_pickle=True)


@pytest.mark.parametrize(("folder", "out"), [("kept", "kept/model.json"), ("new", "new")])
def test_predictions_never_take_the_place_of_the_saved_model(folder, out, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    FRAME.to_csv("t.csv", index=False)
    Path("kept").mkdir()
    arguments = f"t.csv --target late --save {folder} --predict t.csv --out {out}".split()
    with pytest.raises(ValueError, match="another file than those of the saved model"):
        certify_command.main(arguments, standalone_mode=False)
    assert not Path(out).exists()
