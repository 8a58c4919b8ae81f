"""Every public calculator cites its proof, and says the same as it computes."""

import re
import subprocess
import sys
from pathlib import Path

import mpmath
import pytest

from stabgen import bounds
from stabgen.bounds.references import STABGEN

DOCS = Path(__file__).parents[2] / "docs"
FORMULAS = {name: getattr(bounds, name).metadata.formula for name in bounds.__all__ if name.islower()}
each_function = pytest.mark.parametrize("name", FORMULAS)


@each_function
def test_a_bound_marked_as_proved_cites_a_section_of_the_proofs(name):
    metadata = getattr(bounds, name).metadata
    proofs = (DOCS / "proofs.md").read_text(encoding="utf-8").replace("`", "")
    sections = {citation.place for citation in metadata.citations if citation.reference is STABGEN}
    assert sections <= set(re.findall(r"^#+ (.*)$", proofs, re.MULTILINE))
    assert sections or metadata.status != "proved"
    bibtex = getattr(bounds, name).bibtex
    assert bibtex.startswith("@")
    assert bibtex.count("{") == bibtex.count("}")


@pytest.mark.parametrize(
    "name",
    [
        name
        for name, formula in FORMULAS.items()
        if formula and " over " not in formula and name != "tightest_tail"
    ],
)
def test_the_printed_formula_is_the_computed_one(name):
    bound = getattr(bounds, name).metadata
    point = {"n": 37, "gamma": 0.011, "beta": 0.022, "delta": 0.07, "m": 5, "epsilon": 0.3}
    point |= {"hypothesis_stability": 0.013, "pointwise_stability": 0.029}
    # Juxtaposition is a product, except after the name of a function.
    code = re.sub(r"(?<=[\w)]) (?=[\w(])|(?<=\d)(?=n)|(?<=\))(?=\()", "*", bound.formula).replace("^", "**")
    printed = eval(
        code, {"sqrt": mpmath.sqrt, "ln": mpmath.log, "exp": mpmath.exp, "tanh": mpmath.tanh, **point}
    )
    assert bound.evaluate(**point) == pytest.approx(float(printed), rel=1e-12)


def test_the_calculators_work_without_docstrings():
    code = "from stabgen import bounds; print(bounds.mean_gap(gamma=0.25))"
    assert subprocess.check_output([sys.executable, "-OO", "-c", code], text=True).strip() == "0.5"
