"""Every public name documents itself, and its signature reads well in ``help()``."""

import inspect
import re

import pytest
from numpydoc.docscrape import NumpyDocString
from numpydoc.validate import validate

import stabgen
from docs.site.reference import MODULES, exported, public_methods

EXPORTED = {name: value for module in MODULES for name, value in exported(module).items()}
METHODS = {
    f"{name}.{method}": getattr(value, method)
    for name, value in EXPORTED.items()
    for method in public_methods(value)
}
PUBLIC = EXPORTED | METHODS
# The summary shares a line with the quotes, and neither a longer summary nor "See Also" is required.
OPTIONAL = {"GL01", "GL02", "ES01", "SA01"}
# These are not built from arguments of the user's, so they list Attributes in place of Parameters.
RECORDS = {
    *("Audit", "BoundRecord", "Cell", "CellsFailedError", "Certificate", "OntologyModel", "Population"),
    *("Refutation", "Risks", "Run", "Selection", "Stability", "TableCertificate", "TableModel", "WorstCase"),
}
WITHOUT_PARAMETERS = (stabgen.privacy.Neighbours, stabgen.privacy.BudgetExceeded)


def sections(value):
    return {heading for heading, content in NumpyDocString(inspect.getdoc(value)).items() if content}


def signature(value):
    is_plain_error = inspect.isclass(value) and issubclass(value, Exception)
    if is_plain_error and not inspect.isfunction(value.__init__):
        return inspect.Signature()
    return inspect.signature(value)


def is_calculator(name):
    return name.startswith("stabgen.bounds.") and name.islower()


def is_about_privacy(name):
    return name in EXPORTED and name.startswith(("stabgen.privacy.", "stabgen.select"))


@pytest.mark.parametrize("name", PUBLIC)
def test_the_docstring_passes_numpydoc(name):
    value, excused = PUBLIC[name], set(OPTIONAL)
    if name in METHODS:
        excused.add("EX01")
    elif value.__name__ in RECORDS:
        assert "Attributes" in sections(value)
        excused.add("PR01")
    elif value in WITHOUT_PARAMETERS:
        excused.add("PR01")
    assert [error for error in validate(name)["errors"] if error[0] not in excused] == []


@pytest.mark.parametrize("name", [name for name in PUBLIC if is_calculator(name) or is_about_privacy(name)])
def test_a_formula_cites_its_source_and_says_what_it_refuses(name):
    value = PUBLIC[name]
    assert "References" in sections(value)
    assert "Raises" in sections(value) or value in WITHOUT_PARAMETERS
    assert "Returns" in sections(value) or inspect.isclass(value)


@pytest.mark.parametrize("name", PUBLIC)
def test_the_signature_is_short(name):
    shown = signature(PUBLIC[name])
    assert not re.search(r"numpy\._typing", str(shown)), "Quote the alias, or postpone the annotations."
    longest = 45 if is_about_privacy(name) else 120
    assert all(len(str(each.annotation)) < longest for each in shown.parameters.values())
    assert len(str(shown)) < 120 or not is_calculator(name)
