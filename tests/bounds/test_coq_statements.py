"""The calculators compute the formulas of the theorems that they name. No Coq is needed to see that."""

import inspect
import itertools
import json
import re
from pathlib import Path

import mpmath
import numpy as np
import pytest
from click.testing import CliRunner

import stabgen
from stabgen import bounds
from stabgen.bounds.metadata import COQ_SCOPE
from stabgen.bounds.tilting import _lambda_for_guess, best_lambda
from stabgen.cli import main
from tests.bounds.coq_formulas import FORMULAS, STATEMENTS, THEOREMS

CALCULATORS = {name: getattr(bounds, name) for name in bounds.__all__ if name.islower()}
CHECKED = {name: each for name, each in CALCULATORS.items() if each.coq_theorem}
OTHER_ARGUMENTS = {
    "empirical_risk": 0.13,
    "epsilon": 0.3,
    "variance": 0.17,
    "loss_stability": 0.05,
    "pointwise_stability": 0.02,
}
POINTS = [
    {"n": n, "gamma": gamma, "delta": delta, **OTHER_ARGUMENTS}
    for n, gamma, delta in [
        (1000, 1e-3, 0.05),
        (10_000, 5e-3, 0.1),
        (2, 0.1, 0.01),
        (100, 1e-4, 1e-6),
        (50, 1e-9, 0.05),
        (1, 0.01, 0.5),
    ]
]


def called(function, point):
    return function(**{name: point[name] for name in inspect.signature(function).parameters if name in point})


def in_coq(name, point, **more):
    """``NAME_bound`` at the point, by default with the lambda that the calculators choose."""
    values = {**point, "r": point["empirical_risk"], "lam": chosen_lambda(point), **more}
    with mpmath.workdps(40):
        return float(called(FORMULAS[f"{name}_bound"], {key: mpmath.mpf(x) for key, x in values.items()}))


def chosen_lambda(point, choose=best_lambda):
    with np.errstate(all="ignore"):
        lam = float(choose(np.float64(point["n"]), np.float64(point["gamma"]), -np.log(point["delta"])))
    with mpmath.workdps(40):
        assert FORMULAS["admissible"](*map(mpmath.mpf, (point["n"], point["gamma"], lam))), point
    return lam


@pytest.mark.parametrize("name", CHECKED)
def test_a_calculator_computes_the_formula_of_its_theorem(name):
    theorem = CHECKED[name].coq_theorem
    formula = name if CHECKED[name].status == "false" else theorem
    assert theorem in THEOREMS
    assert re.search(rf"\b{formula}_bound\b", STATEMENTS[theorem])
    for point in POINTS:
        assert called(CHECKED[name], point) == pytest.approx(in_coq(formula, point), rel=1e-11, abs=0)


def test_two_sides():
    assert {"tightest_two_sided", "both_sides"} <= THEOREMS
    for point in POINTS:
        lam = chosen_lambda({**point, "delta": point["delta"] / 2})
        expected = in_coq("tightest_two_sided", point, lam=lam)
        assert called(bounds.tightest, {**point, "sides": 2}) == pytest.approx(expected, rel=1e-11)


def test_a_tie_within_rounding_gives_the_risk_of_the_theorem_tilt_risk():
    # At gamma = 0, tilt equals martingale. Both branches of risk_bound are valid, whichever is taken.
    point = {**POINTS[0], "gamma": 0.0}
    assert called(bounds.risk, point) == pytest.approx(in_coq("tilt_risk", point), rel=1e-11)


def test_the_points_reach_every_branch():
    winners = {
        called(bounds.tightest_name, {**point, "sides": sides}) for point in POINTS for sides in (1, 2)
    }
    assert winners == {"tilt", "cantelli", "martingale", "chebyshev"}


def test_each_lambda_of_the_grid_is_the_least_somewhere_and_agrees():
    least = set()
    for risk, n in [(0.4, 1000), (0.03, 1000), (0.0, 1000)]:
        point = {"empirical_risk": risk, "n": n, "gamma": 1e-5, "delta": 0.05}
        value = bounds.tilt_risk_grid(**point)
        assert value == pytest.approx(in_coq("tilt_risk_grid", point), rel=1e-11)
        for factor in (1, 3, 9):
            lam = float(FORMULAS["grid_lambda"](n, 1e-5, 0.05, factor))
            if value == pytest.approx(bounds.tilt_risk(**point | {"delta": 0.05 / 3}, lam=lam), rel=1e-11):
                least.add(factor)
    assert least == {1, 3, 9}


def test_a_given_or_tuned_lambda():
    point = POINTS[0]
    tuned = chosen_lambda(point, lambda *rest: _lambda_for_guess(np.float64(0.01), *rest))
    for option, lam in [({"lam": 0.2}, 0.2), ({"risk_guess": 0.01}, tuned)]:
        expected = in_coq("tilt_risk", point, lam=lam)
        assert called(bounds.tilt_risk, point | option) == pytest.approx(expected, rel=1e-11)
    assert not FORMULAS["admissible"](point["n"], point["gamma"], 0.2503)
    with pytest.raises(ValueError, match="lam must be"):
        called(bounds.tilt_risk, point | {"lam": 0.2503})


def test_the_chosen_lambda_is_admissible_at_the_extremes():
    extremes = itertools.product([1, 2, 1e3, 1e15], [0, 1e-12, 1e-3, 0.5, 10], [1e-300, 0.05, 1 - 1e-9])
    for n, gamma, delta in extremes:
        assert 0 < chosen_lambda({"n": n, "gamma": gamma, "delta": delta}) < np.inf


def test_every_formula_has_a_calculator_and_every_statement_a_theorem():
    formulas = {name.removesuffix("_bound") for name in FORMULAS if name.endswith("_bound")}
    assert formulas - CHECKED.keys() == {"tightest_two_sided"}
    assert STATEMENTS.keys() == THEOREMS


def test_a_theorem_has_the_sides_of_its_calculator():
    for each in CHECKED.values():
        if each.metadata.statistic in ("quantile", "absolute_quantile"):
            assert (each.sides == 2) == ("holds two_sided" in STATEMENTS[each.coq_theorem])


def test_the_manual_lists_every_theorem_and_exactly_the_checked_calculators():
    page = (Path(__file__).parents[2] / "docs/proofs.md").read_text(encoding="utf-8")
    listed, theorems = {}, set()
    for row in re.findall(r"^\| (`[^|\n]*)\|(.*)$", page, re.MULTILINE):
        named, others = (re.findall(r"`(\w+)`", cell) for cell in row)
        theorems.update(named)
        listed |= {name: name for name in named if name in CALCULATORS} | dict.fromkeys(others, named[0])
    assert theorems == THEOREMS
    assert listed == {name: each.coq_theorem for name, each in CHECKED.items()}


def test_docstrings_and_records_name_the_theorem():
    assert COQ_SCOPE in " ".join(bounds.tilt.__doc__.split())
    assert "Coq theorem: ``paper_tail``" in bounds.feldman_vondrak_tail.__doc__
    assert "which refutes it" in bounds.selected_gap_as_printed.__doc__
    assert "Coq has not checked it" in bounds.tuned_selector.__doc__
    records = bounds.compare(n=1000, gamma=1e-3, delta=0.05)
    assert all(record.coq_theorem == CALCULATORS[record.name].coq_theorem for record in records)
    column = records.to_frame().set_index("name").coq_theorem
    assert (column["cantelli"], column.isna()["bousquet_elisseeff"]) == ("cantelli", True)


@pytest.mark.parametrize(
    ("options", "tightest", "risk"),
    [("", "tightest", "risk"), ("--sides 2", "tightest_two_sided", "risk"), ("--published-only", None, None)],
)
def test_the_command_names_the_theorems_of_the_bounds_that_it_used(options, tightest, risk):
    line = f"bound --n 10000 --gamma 1e-4 --empirical-risk 0.1 {options}"
    result, text = (
        json.loads(CliRunner().invoke(main, f"{line} --json").stdout),
        CliRunner().invoke(main, line).stdout,
    )
    assert result["coq_theorems"] == {"tightest": tightest, "risk": risk, "mean_gap": "mean_gap"}
    assert result["coq_scope"] == COQ_SCOPE in text
    assert f"only: {', '.join(filter(None, [tightest, risk, 'mean_gap']))}." in text
    for row in result["bounds"] + result["second_moments"]:
        assert row["coq_theorem"] == CALCULATORS[row["name"]].coq_theorem
        assert re.search(
            rf"^{row['name']} .* {row['status']} +{row['coq_theorem'] or '-'} ", text, re.MULTILINE
        )


@pytest.mark.parametrize(
    ("learner", "words"), [("logistic", "(theorem risk)"), ("subbagging", "Coq has not")]
)
def test_a_certificate_says_whether_coq_checked_its_bound(learner, words):
    x = np.linspace(-1, 1, 200)
    certificate = stabgen.certify({"x": x, "y": x > 0}, "y", learner=learner, ranges={"x": (-1, 1)})
    (note,) = (each for each in certificate.assumptions if "Coq" in each)
    assert words in note
