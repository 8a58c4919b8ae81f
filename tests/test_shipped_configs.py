"""What the shipped configs promise, on fewer trials than they run with."""

from unittest.mock import Mock

import pytest
from click.testing import CliRunner

import stabgen
from stabgen.cli import main
from stabgen.learners.registry import LEARNERS
from stabgen.sweep.config import load_config, shipped_configs
from stabgen.sweep.planning import Sweep


def run(name, folder, *overrides):
    return stabgen.run(name, folder, overrides=["trials=30", *overrides], report=False)


def unexpected(checks):
    return checks[(checks.verdict == "violated") & ~checks.claim.str.endswith("_as_printed")]


def test_paper(tmp_path):
    assert min(study["trials"] for study in load_config("paper").document["studies"]) >= 1000
    checks = run("paper", tmp_path)
    assert (set(checks.gamma_source), checks.n.max()) == ({"proved"}, 10**8)
    assert unexpected(checks).empty
    assert set(checks.learner[checks.verdict == "violated"]) <= {"memoriser"}
    # Thirty picks cannot rule out a rare one, so the counterexample runs at its shipped size.
    studies = [study for study in load_config("paper").document["studies"] if study["name"] == "memoriser"]
    violated = stabgen.run({"studies": studies}, tmp_path / "whole", report=False).query(
        "verdict == 'violated'"
    )
    assert set(violated.claim) == {"selected_risk_as_printed", "selected_gap_as_printed"}
    held = set(checks[checks.verdict == "holds"][["learner", "population", "claim"]].itertuples(index=False))
    for setting in (("ridge", "diabetes"), ("logistic", "breast_cancer")):
        assert {(*setting, "paper_second_moment"), (*setting, "paper_tail")} <= held


@pytest.mark.parametrize(
    ("name", "overrides"), [("learners", ["n=20"]), ("ontology", ["n=30"]), ("tightness", [])]
)
def test_no_proved_claim_is_violated(tmp_path, name, overrides):
    checks = run(name, tmp_path, "m=1", *overrides)
    assert unexpected(checks).empty
    assert "holds" in set(checks.verdict)


def test_every_config_is_valid_and_together_they_run_every_learner():
    names = set()
    for name in shipped_configs().keys() - {"sgd"}:  # tests/network runs that one
        with Sweep(load_config(name)) as sweep:
            names |= {cell.plan.info.learner for cell in sweep.cells}
    assert names == set(LEARNERS) - {"network"}


def test_stability(tmp_path):
    run("stability", tmp_path, "n=[15,90]")
    cells = stabgen.load(tmp_path).cells
    assert set(zip(cells.loss, cells.gamma_source, strict=True)) == {("zero_one", "none")}
    assert cells.groupby("label").change.first().to_dict() == {
        **dict.fromkeys(("nearest neighbour", "tree", "logistic regression"), "remove"),
        "network": "replace",
    }
    small, large = (cells[cells.n == n].hypothesis_stability.mean() for n in (15, 90))
    assert small > 2 * large > 0


@pytest.mark.parametrize("config", ["sgd", "own.yaml"])
def test_a_network_says_what_to_install(config, tmp_path, monkeypatch):
    monkeypatch.setattr("stabgen.extras.import_module", Mock(side_effect=ImportError))
    monkeypatch.chdir(tmp_path)
    (tmp_path / "own.py").write_text("from torch import nn")
    (tmp_path / "own.yaml").write_text("{population: digits, n: 9, learner: {name: network, module: own.f}}")
    result = CliRunner().invoke(main, ["run", config, "--out", "out"])
    assert result.exit_code == 2
    assert result.output.count('pip install ".[torch]"') == 1


def test_convex_sgd(tmp_path):
    run({"studies": load_config("sgd").document["studies"][:1]}, tmp_path, "n=30", "learner.epochs=[2,8]")
    convex = stabgen.load(tmp_path).cells
    distances = convex.parameter_distance.to_numpy().reshape(2, 2)
    assert (distances[1] > 2 * distances[0]).all()
    assert (distances[:, 1] > 2 * distances[:, 0]).all()
    assert convex.proved_distance.tolist() == pytest.approx([0.04, 0.16, 0.16, 0.64])
    largest = [stabgen.load(tmp_path).trials(index).parameter_distance.max() for index in convex.index]
    assert (largest <= convex.proved_distance).all()
