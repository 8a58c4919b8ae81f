"""Trouble with numba costs time, and never a result."""

import sys

import numpy as np
import pytest

import stabgen
from stabgen.learners.solvers import box

numba = pytest.importorskip("numba")


def test_a_numba_that_cannot_be_imported_is_named_and_not_used(tmp_path, monkeypatch):
    (tmp_path / "numba.py").write_text("raise OSError('no libllvmlite')")
    monkeypatch.syspath_prepend(tmp_path)
    for name in ("numba", "stabgen.learners.solvers.compiled"):
        monkeypatch.delitem(sys.modules, name, raising=False)
    box.has_compiler.cache_clear()
    try:
        with pytest.warns(UserWarning, match="numba cannot be imported.*no libllvmlite"):
            cell = stabgen.simulate("synthetic", {"name": "svm", "lam": 0.1}, n=20, trials=30, m=1)
    finally:
        box.has_compiler.cache_clear()
    assert np.isfinite(cell.true_risk).all()


def tripled(value):
    return 3 * value


def zeros_in_the_middle(data):
    return data[: len(data) // 2] + bytes(64) + data[len(data) // 2 + 64 :]


@pytest.mark.parametrize(
    ("suffix", "damage"),
    [("nbi", lambda data: b""), ("nbc", lambda data: data[:100]), ("nbc", zeros_in_the_middle)],
)
def test_a_damaged_cache_is_written_again(tmp_path, monkeypatch, suffix, damage):
    from stabgen.learners.solvers.compiled import compiled

    def is_from_the_cache():
        function = compiled(tripled)
        assert function(2) == 6
        return bool(function.stats.cache_hits)

    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path))
    assert [is_from_the_cache(), is_from_the_cache()] == [False, True]
    (file,) = tmp_path.rglob(f"*.{suffix}")
    file.write_bytes(damage(file.read_bytes()))
    assert [is_from_the_cache(), is_from_the_cache()] == [False, True]
