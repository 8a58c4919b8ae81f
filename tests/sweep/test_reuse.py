"""Stored trials are reused only for the code and the objects that made them."""

import json
import os
import sys
import types
import warnings
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.tree import DecisionTreeClassifier

import stabgen
from stabgen.learners.mean import Mean
from tests.sweep.scenarios import COIN, REFITS, checks_bytes, fits, probe_config

BIASED = {"population": {"name": "bernoulli", "p": 0.2}, "n": 10, "m": 1, "trials": 30}


def true_risks(out):
    """The mean true risk of each cell of the directory's current config."""
    cells = json.loads((out / "run.json").read_text())["cells"]
    return [pd.read_parquet(out / "trials" / f"{cell['key']}.parquet").true_risk.mean() for cell in cells]


def run(out, *estimators, **options):
    learners = [{"name": "import", "class": each, "claimed_gamma": 0.1} for each in estimators]
    stabgen.run({**BIASED, "learner": learners}, out, report=False, **options)
    return pytest.approx(true_risks(out))


class GuessOutside:
    """No key can see the guess."""

    def fit(self, X, y):
        self.guess = float(os.environ["GUESS"])

    def loss(self, X, y):
        return np.abs(y - self.guess)


def test_a_change_that_no_key_shows_is_found_by_refitting(tmp_path, capsys, monkeypatch):
    monkeypatch.setenv("GUESS", "0")
    assert run(tmp_path, GuessOutside()) == [0.2]
    assert run(tmp_path, GuessOutside()) == [0.2]
    assert capsys.readouterr().err == ""
    monkeypatch.setenv("GUESS", "1")
    assert run(tmp_path, GuessOutside()) == [0.8]
    assert "computed again, because refitting dataset 0 gave" in capsys.readouterr().err
    (kept,) = (tmp_path / "superseded").iterdir()
    assert pd.read_parquet(kept).true_risk.mean() == pytest.approx(0.2)


def test_picks_that_have_changed_are_stored_again(tmp_path, monkeypatch):
    config = {**COIN, "selector": lambda scores: int(os.getenv("PICK"))}
    for pick in (0, 1):
        monkeypatch.setenv("PICK", str(pick))
        checks_bytes(config, tmp_path)
        assert set(stabgen.load(tmp_path).trials(0).query("selected").candidate) == {pick}
    assert len(list(tmp_path.glob("trials/*"))) == 1


def test_trials_that_cannot_be_verified_are_kept_and_not_shown(tmp_path, monkeypatch):
    monkeypatch.setenv("GUESS", "0")
    run(tmp_path, GuessOutside())
    monkeypatch.delenv("GUESS")
    with pytest.raises(RuntimeError, match="KeyError") as failed:
        run(tmp_path, GuessOutside(), overrides=["epsilon=[auto,1]"])
    assert failed.value.checks.empty
    assert len(list((tmp_path / "trials").iterdir())) == 1


def test_unfinished_work_of_other_code_is_not_mixed_in(tmp_path, capsys, monkeypatch):
    class Stopping(GuessOutside):
        def fit(self, X, y):
            super().fit(X, y)
            with (tmp_path / "log").open("a") as log:
                if log.write("x") and log.tell() == 25:
                    raise KeyboardInterrupt

    monkeypatch.setenv("GUESS", "0")
    with pytest.raises(KeyboardInterrupt):
        run(tmp_path / "out", Stopping())
    monkeypatch.setenv("GUESS", "1")
    assert run(tmp_path / "out", Stopping()) == [0.8]
    assert "unfinished trials are computed again" in capsys.readouterr().err


RARE_READER = """
import functools, pathlib

def read():
    return float(pathlib.Path(__file__).with_name("guess").read_text())

class Reader:
    def fit(self, X, y):
        self.guess = read() if y.mean() >= 0.6 else 0

    def loss(self, X, y):
        return abs(y - self.guess)
"""


@pytest.mark.parametrize("kind", ["plain", "remembered", "in processes"])
def test_a_file_that_few_datasets_read_is_in_the_key(tmp_path, capsys, kind):
    def risks(out="out"):
        options = {"n_jobs": 2, "backend": "processes"} if kind == "in processes" else {}
        stabgen.run(tmp_path / "c.yaml", tmp_path / out, report=False, **options)
        return true_risks(tmp_path / out)

    cache = "@functools.cache\n" * (kind == "remembered")
    (tmp_path / "reader.py").write_text(RARE_READER.replace("def read", f"{cache}def read"))
    (tmp_path / "c.yaml").write_text(
        json.dumps({**BIASED, "learner": "reader.Reader", "trials": 1000, "seed": [0, 1]})
    )
    (tmp_path / "guess").write_text("0")
    before = risks()
    assert (risks(), capsys.readouterr().err) == (before, "")
    (tmp_path / "guess").write_text("1")
    after = risks()
    assert capsys.readouterr().err.count("because the file guess has changed") == 2
    assert after == risks("fresh") != before


def test_a_project_moves_with_the_files_that_it_reads(tmp_path, capsys, monkeypatch):
    class Reader(GuessOutside):
        def fit(self, X, y):
            self.guess = float(np.loadtxt("guess"))

    (project := tmp_path / "first").mkdir()
    (project / "guess").write_text("1")
    for name in ("here", "moved"):
        monkeypatch.chdir(project := project.rename(tmp_path / name))
        assert run(project / "out", Reader()) == [0.8]
    assert capsys.readouterr().err == ""


@pytest.mark.parametrize("draws_alike", [True, False])
def test_trials_of_another_numpy_are_compared_and_recorded(tmp_path, monkeypatch, draws_alike):
    config, default_rng = {**COIN, "population": "beta", "n": 2**16, "m": 1}, np.random.default_rng
    with monkeypatch.context() as earlier:
        earlier.setattr(np, "__version__", "2.0.99")
        if not draws_alike:
            earlier.setattr(np.random, "default_rng", lambda seed: default_rng(seed).spawn(1)[0])
        checks_bytes(config, tmp_path / "out")
    fresh = checks_bytes({**config, "trials": 40}, tmp_path / "fresh")
    for _ in range(2):
        assert checks_bytes({**config, "trials": 40}, tmp_path / "out") == fresh
        versions = json.loads((tmp_path / "out" / "run.json").read_text())["versions"]
        assert versions.get("numpy of earlier trials") == ("2.0.99" if draws_alike else None)


def test_trials_that_were_fitted_in_other_batches_are_not_extended(tmp_path, monkeypatch):
    population = stabgen.FinitePopulation([[1], [0.5]], [1, -1])
    config = {**BIASED, "population": population, "learner": {"name": "sgd", "step_size": 0.1}, "n": 100}
    with monkeypatch.context() as earlier:
        earlier.setattr("stabgen.core.experiment.power_of_two_below", lambda most: 2)
        other = checks_bytes(config, tmp_path / "out")
    monkeypatch.setattr("stabgen.core.experiment.power_of_two_below", lambda most: 4)
    assert checks_bytes(config, tmp_path / "same") != other  # rows are shuffled batch by batch
    more = {**config, "trials": 40}
    assert checks_bytes(more, tmp_path / "out") == checks_bytes(more, tmp_path / "fresh")


def test_two_objects_that_look_the_same_share_nothing(tmp_path, monkeypatch):
    class Hidden:
        def __init__(self, guess):
            monkeypatch.setenv(f"GUESS_{id(self)}", str(guess))

        def __deepcopy__(self, _):
            return self

        def fit(self, X, y):
            pass

        def loss(self, X, y):
            import os

            return np.abs(y - int(os.environ[f"GUESS_{id(self)}"]))

    zero, one = Hidden(0), Hidden(1)
    assert run(tmp_path, zero, one) == [0.2, 0.8]
    assert run(tmp_path, one, zero) == [0.8, 0.2]


def test_two_lambdas_in_one_run(tmp_path):
    pipelines = [
        make_pipeline(FunctionTransformer(function), DecisionTreeClassifier())
        for function in (lambda x: x, lambda x: 0 * x)
    ]
    assert run(tmp_path, *pipelines, overrides=["n=200"]) == [0, 0.2]


def test_an_edited_evaluator(tmp_path):
    def subclass(factor):
        @dataclass(frozen=True, kw_only=True)
        class Scaled(stabgen.Learner):
            def evaluator(self, population, n):
                plain = Mean().evaluator(population, n)
                return lambda *given: (risks := plain(*given))._replace(true=factor * risks.true)

        return Scaled()

    found = []
    for learner in (Mean(), subclass(0.5), subclass(0.25)):
        stabgen.run({**BIASED, "learner": learner}, tmp_path, report=False)
        found += true_risks(tmp_path)
    assert found == pytest.approx([found[0], found[0] / 2, found[0] / 4])


def test_workers_run_the_code_and_values_that_are_loaded_here(tmp_path, monkeypatch):
    source = (
        "import numpy as np\nGUESS = 0\nclass L:\n def fit(self, X, y): pass\n"
        " def loss(self, X, y): return np.abs(y - GUESS)\n"
    )
    module = types.ModuleType("lab_module")
    module.__file__ = str(tmp_path / "lab_module.py")
    exec(source, vars(module))
    monkeypatch.setitem(sys.modules, "lab_module", module)
    for module.GUESS, risk in ((0, 0.2), (1, 0.8)):
        assert run(tmp_path / "out", module.L(), n_jobs=2, backend="processes") == [risk]


def test_a_population_that_was_edited_in_place(tmp_path):
    population = stabgen.FinitePopulation([[0.0], [1.0]], [0.0, 1.0])
    config = {**BIASED, "population": population, "learner": "mean"}
    stabgen.run(config, tmp_path, report=False)
    population.targets[:] = 0.5
    stabgen.run(config, tmp_path, report=False)
    assert true_risks(tmp_path) == [0]


def test_a_learner_that_holds_a_generator_resumes(tmp_path):
    config = probe_config(tmp_path)
    code = tmp_path / "probe_learner.py"
    code.write_text(
        code.read_text().replace("home, shift\n", "home, shift; self.r = np.random.default_rng(0)\n")
    )
    expected = checks_bytes(config, tmp_path / "out")
    fits(tmp_path)
    assert checks_bytes(config, tmp_path / "out") == expected
    assert len(fits(tmp_path)) == REFITS


class Warns:
    def fit(self, X, y):
        with warnings.catch_warnings():  # as scikit-learn does, which makes Python forget what it has shown
            pass
        warnings.warn(f"slow after {y.sum()} steps", FutureWarning, stacklevel=1)

    def loss(self, X, y):
        return 0 * y


@pytest.mark.parametrize("backend", ["auto", "threads", "processes"])
def test_a_warning_is_shown_once_with_its_count(tmp_path, backend):
    with pytest.warns(FutureWarning) as caught:
        run(tmp_path, Warns(), n_jobs=2, backend=backend, overrides=["n=[5,6]"])
    assert [str(warning.message)[:52] for warning in caught] == [
        "FutureWarning, raised 60 times while fitting: slow a"
    ]
