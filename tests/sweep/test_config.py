"""Reading configs, their axes and overrides, and refusing bad ones before any work."""

import json
import math
from pathlib import Path

import numpy as np
import pytest

import stabgen
from stabgen.learners.loading import instantiate
from stabgen.sweep import population_cache
from stabgen.sweep.axes import expand
from stabgen.sweep.config import load_config, shipped_configs
from stabgen.sweep.documents import parse_document, read_document
from stabgen.sweep.planning import Sweep
from tests.sweep.scenarios import COIN

TWO_STUDIES = {
    "trials": 50,
    "n": 10,
    "population": {"name": "synthetic", "size": 40},
    "learner": {"name": "ridge", "lam": 1, "margin": 2},
    "studies": [
        {"name": "inherits"},
        {
            "name": "own",
            "trials": 70,
            "population": "bernoulli",
            "learner": {"name": "memoriser", "gamma": 0.1},
        },
    ],
}


def studies(config, *overrides):
    return load_config(config, overrides).document["studies"]


def points(**changes):
    return expand(studies({**COIN, **changes}))


def test_a_study_inherits_settings_and_replaces_a_learner_whole():
    first, second = studies(TWO_STUDIES)
    assert (first["trials"], second["trials"], second["n"], second["delta"]) == (50, 70, 10, 0.05)
    assert second["learner"] == {"name": "memoriser", "gamma": 0.1}


def test_an_override_wins_in_every_study_that_has_the_field():
    first, second = studies(TWO_STUDIES, "trials=1e2", "learner.C=[1,2]", "population.p=0.3")
    assert first["trials"] == second["trials"] == 100
    assert first["learner"] == {"name": "ridge", "margin": 2, "C": [1, 2]}
    assert second["learner"] == {"name": "memoriser", "gamma": 0.1}
    assert (first["population"].get("p"), second["population"]["p"]) == (None, 0.3)
    assert TWO_STUDIES["learner"]["lam"] == 1


def test_an_override_reaches_each_learner_of_a_list_that_takes_it():
    (study,) = studies({**COIN, "learner": {"name": ["mean", "ridge"]}}, "learner.lam=2")
    assert study["learner"] == [{"name": "mean"}, {"name": "ridge", "lam": 2}]


def test_overrides_of_params_prefer_the_learners_that_spell_them():
    learners = [{"name": "import", "class": "a.A", "params": {"k": 1}}, {"name": "import", "class": "b.B"}]
    (study,) = studies({**COIN, "learner": learners}, "learner.params.k=5", "learner.params.j=[1,2]")
    assert [learner["params"] for learner in study["learner"]] == [{"k": 5, "j": [1, 2]}, {"j": [1, 2]}]


def test_an_override_reaches_into_a_setting_that_depends_on_n():
    config = {**COIN, "learner": {"name": "memoriser", "gamma": {"power": -0.5}}}
    with Sweep(load_config(config, {"learner.gamma.scale": np.array([1, 2])})) as sweep:
        assert [sweep.plan(cell).stability.gamma for cell in sweep.cells] == pytest.approx([0.1, 0.2])
        assert sweep.swept_values(sweep.cells[1]) == {"learner.gamma.scale": 2}


@pytest.mark.parametrize(
    ("override", "message"),
    [
        ("trails=5", "No study has the field trails.*Did you mean 'trials'"),
        ("learner.bandwidth=1", "No study has the field learner.bandwidth"),
        ("lam=1", "Did you mean 'learner.lam'"),
        ("learner.lam.scale=1", "No study has"),
        ("learner.=1", "No study has"),
        ("trials", "KEY=VALUE"),
        ("n=[1,", "The override of n, line"),
        ("learner.name=rigde", "Did you mean 'ridge'"),
    ],
)
def test_bad_overrides(override, message):
    with pytest.raises(ValueError, match=message):
        studies(TWO_STUDIES, override)


def test_paths_start_at_the_config_or_at_the_working_directory(tmp_path, monkeypatch):
    (tmp_path / "configs").mkdir()
    for path, rows in ((tmp_path / "configs" / "t #1.csv", 20), (tmp_path / "t #1.csv", 30)):
        path.write_text("a,b,y\n" + "".join(f"{i % 7}.5,{i % 5}.5,{i % 2}\n" for i in range(rows)))
    config = tmp_path / "configs" / "c.yaml"
    config.write_text(
        "population: {name: table, path: 't #1.csv', target: y, features: [a, b]}\n"
        "learner: {name: logistic, C: 1}\nn: 10\n"
    )
    monkeypatch.chdir(tmp_path)
    for overrides, rows in (((), 20), (("population.path=t #1.csv",), 30)):
        with Sweep(load_config("configs/c.yaml", overrides)) as sweep:
            (cell,) = sweep.cells
            assert len(sweep.plan(cell).population.features) == rows


def test_an_override_sets_a_path_that_the_config_leaves_out(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for study in studies("ontology", "population.path=po.obo", "population.relations=[is_a,part_of]"):
        assert Path(study["population"]["path"]) == Path.cwd() / "po.obo"
        assert {point.label.partition("=")[0] for point in expand([study])} == {"n"}


def test_a_class_named_in_an_override_is_found_in_the_working_directory(tmp_path, monkeypatch):
    (tmp_path / "mine.py").touch()
    monkeypatch.chdir(tmp_path)
    assert load_config("controls", ["learner.class=mine.Model"]).code_folder == Path.cwd()
    assert load_config("controls").code_folder == shipped_configs()["controls"].parent


def test_cells_are_the_product_of_the_lists():
    found = points(n=[1, 2], learner=[{"name": "ridge", "lam": [3, 4]}, "mean"])
    assert [(point.settings["learner"].get("lam"), point.settings["n"]) for point in found] == [
        (lam, n) for lam in (3, 4, None) for n in (1, 2)
    ]
    assert found[0].label == "learner.name=ridge, learner.lam=3, n=1"


def test_inside_params_a_list_is_a_value_and_sweep_is_an_axis():
    params = {"sizes": [1, 2], "k": {"sweep": [None, [3, 4]]}, "steps": [["a", {"sweep": [True, False]}]]}
    found = points(learner={"name": "import", "class": "a.A", "params": params})
    assert len(found) == 4
    assert found[-1].settings["learner"]["params"] == {"sizes": [1, 2], "k": [3, 4], "steps": [["a", False]]}
    assert found[0].label == "learner.params.k=null, learner.params.steps.0.1=true"


def test_a_setting_that_takes_a_list_is_swept_with_sweep():
    table = {"name": "table", "missing": ["?", "-"], "drop": {"sweep": [["a"], ["a", "b"]]}}
    assert [point.label for point in points(population=table)] == [
        "population.drop=[a]",
        "population.drop=[a, b]",
    ]


def test_listed_learners_of_one_name_are_told_apart():
    found = points(
        learner=[{"name": "ridge", "lam": 1, "margin": 2}, {"name": "ridge", "lam": 3, "margin": 2}]
    )
    assert [point.label for point in found] == [f"learner.name=ridge, learner.lam={lam}" for lam in (1, 3)]


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"trails": 5}, r"trails \(set to 5\) is not a key.*Did you mean 'trials'"),
        ({"studies": [{}, {"nn": 1}]}, "Study 2: nn .* is not a key of a study"),
        ({"studies": []}, "studies must be a list of one or more"),
        ({"studies": [3]}, "studies must be a list of one or more"),
        ({"studies": [{"name": "a"}, {"name": "a"}]}, "unlike that of any other study; got 'a'"),
        ({"name": ["a"]}, "name must be text"),
        ({"n": None}, "n is missing"),
        ({"learner": None}, "learner is missing"),
        ({"studies": [{}, {"name": "b", "n": [5, 0]}]}, "Study 'b': n must be a whole number from 1 .*got 0"),
        ({"n": True}, "n must be .*got True"),
        ({"n": "1,000"}, "without quotes or commas"),
        ({"n": {"from": 1}}, "n must be"),
        ({"n": []}, r"n must be one value, or a list of at least one; got \[\]"),
        ({"n": [[1, 2]]}, "not lists"),
        ({"n": [10, 10.0]}, "without repeats"),
        ({"n": {"sweep": 3}}, "with a list"),
        ({"n": 10**13}, "n must be a whole number from 1 to 1,000,000,000,000"),
        ({"m": 10**7}, "m must be"),
        ({"trials": 10**8}, "A cell holds at most"),
        ({"n": range(1, 102), "seed": range(100)}, "10,100 cells; at most 10,000"),
        ({"n": range(1, 10**12)}, "at most 50,000 values"),
        ({"delta": 1}, "delta must be a number strictly between 0 and 1; got 1"),
        ({"epsilon": math.nan}, "epsilon must be .*got nan"),
        ({"selector": ["exponential", "best"]}, "selector must be one of exponential"),
        ({"learner": {"name": "sgd", "lr": 0.1}}, "Did you mean 'step_size'"),
        ({"learner": "maen"}, "learner.name must be one of .*Did you mean 'mean'"),
        ({"learner": []}, "learner must be one value"),
        ({"learner": 3}, "learner must be a mapping with a name"),
        ({"learner": {"lam": 3}}, "learner.name must be one of"),
        ({"learner": {"name": "mean", "lam": 1}}, "learner.lam .* is not a setting of mean"),
        (
            {"learner": {"name": "ridge", "lam": [1, -1]}},
            r"\(at learner.lam=-1\): learner.lam must be .*got -1",
        ),
        ({"population": "beta", "learner": "ridge"}, "ridge"),
        ({"population": {"name": "table", "path": "absent.csv", "target": "y"}}, "absent.csv"),
        ({"learner": {"name": "sklearn.linear_model.Ridge", "alpha": 1}}, "Put it inside params"),
    ],
)
def test_a_bad_config_is_refused_before_any_work(tmp_path, changes, message):
    with pytest.raises(ValueError, match=message):
        stabgen.run({**COIN, **changes}, tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_limits_are_checked_before_any_population_is_built(monkeypatch):
    monkeypatch.setattr(population_cache, "build_population", lambda _: pytest.fail("built"))
    with pytest.raises(ValueError, match="trials must be"):
        Sweep(load_config({**COIN, "trials": [30, 29]}))


def test_yaml_is_version_1_2_and_dates_are_text():
    text = "a: 1e-5\nb: .inf\nc: no\nd: 2024-01-31\ne: 10_000\nf: &f {x: 1}\ng: {<<: *f, y: 2}\n---\n"
    expected = {"a": 1e-5, "b": math.inf, "c": "no", "d": "2024-01-31", "e": 10_000}
    assert parse_document(text, "c") == {**expected, "f": {"x": 1}, "g": {"x": 1, "y": 2}}


ALIAS_BOMB = "a0: &a0 [1, 1]\n" + "".join(f"a{i + 1}: &a{i + 1} [*a{i}, *a{i}]\n" for i in range(40))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"n: [1, 2\nm: 3\n", "line 2: not usable YAML"),
        (b"n: 1\nn: 2\n", "line 2.*duplicate key"),
        (b"a:\n\tb: 1\n", "line 2.*tabs"),
        (b'path: "C:\\data"\n', "single quotes"),
        (b"```yaml\nn: 1\n```\n", "Markdown fence"),
        ("a: 1\nn:\u00a01\n".encode(), "line 2: a no-break space"),
        ("n: 1\n".encode("utf-16-le"), "unacceptable character"),
        (b"n: 1\n---\nn: 2\n", "2 YAML documents"),
        (b"n: !!python/name:os.getcwd\n", "tag .* is not allowed"),
        (b"n: !!int many\n", "not usable YAML"),
        (b"n: *nowhere\n", "undefined alias"),
        (b"", "empty"),
        (b"- 1\n", "must be a mapping"),
        (b"a: &a [*a]\n", "aliases written out"),
        pytest.param(ALIAS_BOMB.encode(), "aliases written out", id="alias bomb"),
        pytest.param(b"[" * 200, "levels deep", id="deep"),
        pytest.param(b"#" * 300_000, "too large", id="large"),
    ],
)
def test_bad_yaml(tmp_path, content, message):
    (tmp_path / "c.yaml").write_bytes(content)
    with pytest.raises(ValueError, match=message):
        load_config(tmp_path / "c.yaml")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-32", "cp1252"])
def test_files_saved_on_windows(tmp_path, encoding):
    (tmp_path / "c.yaml").write_bytes("name: café\r\nn: 5\r\n".encode(encoding))
    assert read_document(tmp_path / "c.yaml") == {"name": "café", "n": 5}


def test_an_unknown_config_lists_the_shipped_ones():
    with pytest.raises(ValueError, match="Did you mean 'controls'"):
        load_config("control")


def test_a_wheel_holds_its_configs_inside_the_package(tmp_path, monkeypatch):
    (tmp_path / "stabgen" / "configs").mkdir(parents=True)
    (tmp_path / "stabgen" / "configs" / "packed.yaml").touch()
    monkeypatch.setattr("stabgen.sweep.config.__file__", str(tmp_path / "stabgen" / "sweep" / "config.py"))
    assert list(shipped_configs()) == ["packed"]


@pytest.mark.parametrize("name", shipped_configs())
def test_shipped_configs_expand(name):
    assert expand(studies(name))


@pytest.mark.parametrize("name", ["2024_1", "007", "1e3", "1.10", "0x1F"])
def test_a_name_that_looks_like_a_number_stays_as_typed(tmp_path, name):
    path = tmp_path / "c.yaml"
    path.write_text(
        f"name: {name}\npopulation: {{name: table, path: t.csv, target: a, drop: [{name}], header_row: 01}}\n"
        "learner: mean\nn: 1_000\n"
    )
    (study,) = studies(path, f"population.target={name}")
    population = study["population"]
    assert (study["name"], population["target"], population["drop"]) == (name, name, [name])
    assert [(type(value), value) for value in (study["n"], population["header_row"])] == [
        (int, 1000),
        (int, 1),
    ]


@pytest.mark.parametrize("indent", [None, 2, "\t"])
def test_json_as_python_writes_it(tmp_path, indent):
    config = {**COIN, "name": "ok \U0001f600", "delta": 1e-05, "epsilon": math.inf}
    (tmp_path / "c.json").write_text(json.dumps(config, indent=indent))
    assert read_document(tmp_path / "c.json") == config


def test_a_list_stands_for_a_tuple_where_the_class_wants_one():
    scaler = {"class": "sklearn.preprocessing.MinMaxScaler", "params": {"feature_range": [-1, 1]}}
    kernel = {"class": "sklearn.gaussian_process.kernels.RBF", "params": {"length_scale_bounds": [1, 2]}}
    last = {"class": "sklearn.gaussian_process.GaussianProcessRegressor", "params": {"kernel": kernel}}
    pipeline = instantiate("class", "sklearn.pipeline.Pipeline", {"steps": [["a", scaler], ["b", last]]})
    assert (pipeline[0].feature_range, pipeline[1].kernel.length_scale_bounds) == ((-1, 1), (1, 2))
    assert instantiate("class", pipeline, {"a__feature_range": [0, 2]})[0].feature_range == (0, 2)


def test_an_array_inside_params_reaches_the_class_as_it_is():
    weights = np.array([0.5, 2], dtype=np.float32)
    params = {"weights": weights, "k": {"sweep": np.arange(2)}}
    first, second = points(learner={"name": "import", "class": "a.A", "params": params})
    assert first.settings["learner"]["params"]["weights"] is weights
    assert second.settings["learner"]["params"]["k"] == 1
