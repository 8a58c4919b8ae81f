import pytest

from stabgen.learners.solvers import box


@pytest.fixture(params=["compiled", "numpy"])
def either_box_solver(request, monkeypatch):
    """Run a test with and without the ``fast`` extra."""
    monkeypatch.setattr(box, "has_compiler", lambda: request.param == "compiled")
