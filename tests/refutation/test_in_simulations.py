"""A bound that held for one learner, and is false of another, is never shown as simply holding."""

import math
import time

import pytest
from click.testing import CliRunner

import stabgen
from stabgen.cli import main
from stabgen.simulation import conjectures
from tests.refutation.conjectures import hoeffding, safe

COIN = {"population": "bernoulli", "learner": "mean", "trials": 100}
STUDY = """
import math

def guess(n, beta, delta):
    if (n, beta, delta) == (10**12, 1, 0.4):
        with open("searches", "a") as file:
            file.write("x")
    return beta / 2 + math.sqrt(math.log(1 / delta) / (2 * n))
"""


def partial(n, gamma, delta):
    """It raises an error at n = 1 and at gamma = 0."""
    return gamma + hoeffding(n, delta) + 0 * math.log(math.log(n) * gamma)


def test_a_cell_names_the_bounds_that_it_violates():
    def zero():
        return 0

    text = str(stabgen.simulate(**COIN, n=10, bounds=[zero, safe]))
    assert [line for line in text.splitlines() if "is violated" in line] == ["zero is violated."]


def test_a_cell_says_which_of_the_bounds_that_held_are_false():
    cell = stabgen.simulate(**COIN, n=1000, bounds=[partial, safe, hoeffding, "tilt"])
    checks = cell.checks.set_index("claim").tail(4)
    assert set(checks.verdict) == {"holds"}
    assert checks.counterexample["partial"].startswith("coin_memoriser at n = 2, gamma = ")
    assert checks.counterexample.notna().tolist() == [True, False, False, False]
    assert "partial held for this learner, and is false in general" in str(cell)
    assert str(cell).count("false in general") == 1


def test_a_bound_is_held_to_the_cells_value_of_what_it_does_not_take():
    def at_this_delta(n, gamma):
        return safe(n, gamma, 0.05)

    def at_this_size(gamma, delta):
        return safe(1000, gamma, delta)

    def too_small(gamma):
        return gamma + hoeffding(1000, 0.05)

    cell = stabgen.simulate(**COIN, n=1000, bounds=[at_this_delta, at_this_size, too_small])
    *true, false = cell.checks.counterexample.tail(3).fillna("")
    assert true == ["", ""]
    assert "n = 1,000" in false
    assert false.endswith("delta = 0.05")


@pytest.mark.parametrize("largest", [0.25, 4.0])
def test_the_instances_take_the_range_of_the_cells_loss(largest):
    def for_this_range(n, gamma, delta):
        return largest * safe(n, gamma / largest, delta)

    def wrongly_scaled(n, gamma, delta, loss_bound):
        return safe(n, gamma, delta) * min(loss_bound**2, 1)

    moment = stabgen.Claim(
        "moment", "second_moment", lambda n, beta: (beta + largest / math.sqrt(4 * n)) ** 2
    )
    loss = stabgen.Loss(lambda y, predicted: abs(y - predicted) / 4, bound=largest)
    claims = [for_this_range, moment, wrongly_scaled]
    cell = stabgen.simulate(**COIN, n=10, m=1, loss=loss, claimed_gamma=0.025, bounds=claims)
    *true, false = cell.checks.counterexample.tail(3).fillna("")
    assert true == ["", ""]
    assert false.endswith(f"scaled to [0, {largest:g}]")


def test_a_slow_bound_does_not_hold_up_a_simulation(monkeypatch):
    calls = []

    def slow(gamma):
        calls.append(time.sleep(0.01))
        return 1.0

    monkeypatch.setattr(conjectures, "_SECONDS", 0.05)
    stabgen.simulate(**COIN, n=100, bounds=[slow])
    assert len(calls) < 10


@pytest.fixture
def command(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return lambda line: " ".join(CliRunner().invoke(main, line, catch_exceptions=False).stdout.split())


def test_a_run_searches_once_and_keeps_the_answer_without_the_code(command, tmp_path):
    (tmp_path / "study.py").write_text(STUDY)
    (tmp_path / "sweep.yaml").write_text(str({**COIN, "n": [100, 1000], "bounds": ["study.guess"]}))
    sentence = "Your bound guess held for mean, and is false in general."
    printed = command("run sweep.yaml --out out --no-report")
    assert sentence in printed
    assert "guess (false in general) 2" in printed
    assert (tmp_path / "searches").read_text() == "x"

    (tmp_path / "study.py").unlink()
    assert sentence in command("report out")
    page = (tmp_path / "out" / "report.html").read_text(encoding="utf-8")
    assert sentence in page
    assert "<mark>false in general</mark>" in page
    assert set(stabgen.load("out").checks.dropna(subset="counterexample").claim) == {"guess"}


def test_a_bound_that_is_judged_later_is_searched_too(tmp_path):
    stabgen.run({**COIN, "n": 1000}, tmp_path, report=False)
    checks = stabgen.load(tmp_path).judge([partial, safe])
    assert checks.verdict.tolist() == ["holds", "holds"]
    assert checks.counterexample.notna().tolist() == [True, False]
