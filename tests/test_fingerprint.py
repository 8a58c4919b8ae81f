"""A fingerprint follows state and code, and nothing that differs between processes."""

import subprocess
import sys
import threading

import numpy as np
import pytest
from sklearn.frozen import FrozenEstimator
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier

from stabgen.fingerprint import describe, fingerprint, is_plain

SOURCES = {
    "method": "class L:\n def fit(self): return @\nvalue = L()",
    "base class": "class B:\n def fit(self): return @\nclass L(B): pass\nvalue = L()",
    "class attribute": "class L: k = @\nvalue = L()",
    "property": "class L:\n k = property(lambda self: @)\nvalue = L()",
    "static method": "class L:\n k = staticmethod(lambda: @)\nvalue = L()",
    "slots": "class L: __slots__ = 'k',\nvalue = L(); value.k = @",
    "closure": "value = (lambda k: lambda: k)(@)",
    "default": "def value(k=@): pass",
    "keyword default": "def value(*, k=@): pass",
    "global": "K = {'a': [@]}\ndef value(): return [K for _ in 'a']",
    "helper": "def helper(): return @\ndef value(): return helper()",
    "cached helper": "import functools\nh = functools.cache(lambda: @)\ndef value(): return h()",
    "own decorator": "class D:\n __wrapped__ = abs\n def __call__(self): return @\nvalue = D()",
    "module": "import types\nm = types.ModuleType('mine'); m.k = @\ndef value(): return m.k",
    "partial": "import functools\nvalue = functools.partial(max, @)",
    "bound method": "value = [@].count",
    "long array": "import numpy\nvalue = numpy.zeros(10**4); value[5000] = @",
    "data frame": "import pandas\nvalue = pandas.DataFrame({'a': [@], 'b': ['x']})",
    "generator": "import numpy\nvalue = numpy.random.default_rng(@)",
    "set": "value = {'a', 'b', 'c', @}",
    "cycle": "value = [@]; value.append(value)",
    "beside a lock": "import threading\nclass L: pass\nvalue = L(); value.a = threading.Lock(); value.k = @",
    "dataclass": "import dataclasses\nvalue = dataclasses.make_dataclass('L', [('k', int, @)])",
}


def made(source, number):
    namespace = {"__name__": "notebook"}
    exec(source.replace("@", str(number)), namespace)
    return fingerprint(namespace["value"])


@pytest.mark.parametrize("source", SOURCES.values(), ids=SOURCES)
def test_an_edit_shows_and_nothing_else_does(source):
    assert made(source, 1) == made("\n\n" + source + "\n# a remark", 1) != made(source, 2)


@pytest.mark.parametrize("line", ["from lazy_pack.part import K", "from .part import K", "import lazy_first"])
def test_an_import_inside_a_function_covers_the_files_that_it_reaches(tmp_path, monkeypatch, line):
    (tmp_path / "lazy_pack").mkdir()
    (tmp_path / "lazy_pack" / "__init__.py").touch()
    (tmp_path / "lazy_first.py").write_text("import lazy_first, lazy_pack.part")
    monkeypatch.syspath_prepend(tmp_path)

    def after(text):
        (tmp_path / "lazy_pack" / "part.py").write_text(text)
        return made(f"__package__ = 'lazy_pack'\ndef value():\n {line}", 0)

    assert after("K = 1") == after("K = 1") != after("K = 2")


def test_another_process_gives_the_same_fingerprints():
    script = (
        "from stabgen.fingerprint import fingerprint\n"
        f"for source in {list(SOURCES.values())!r}:\n"
        "    exec(source.replace('@', '1'), names := {'__name__': 'notebook'})\n"
        "    print(fingerprint(names['value']))"
    )
    printed = subprocess.check_output([sys.executable, "-c", script], text=True)
    assert printed.split() == [made(source, 1) for source in SOURCES.values()]


@pytest.mark.parametrize(
    ("first", "second"),
    [
        (GaussianProcessRegressor(RBF(1.00001)), GaussianProcessRegressor(RBF(1.00002))),
        (DecisionTreeClassifier(class_weight={0: 2}), DecisionTreeClassifier(class_weight={"0": 2})),
        (StandardScaler(), StandardScaler().set_output(transform="pandas")),
        tuple(FrozenEstimator(Ridge().fit([[0], [1]], [0, y])) for y in (1, 2)),
        (Ridge(np.float32([0.5])), Ridge(np.float64([0.5]))),
    ],
)
def test_estimators_that_print_alike_are_described_apart(first, second):
    assert describe(first) != describe(second)


def test_only_unfitted_library_estimators_are_plain():
    assert is_plain(make_pipeline(StandardScaler(), Ridge(alpha=2)))
    assert not any(map(is_plain, [Ridge().fit([[0]], [0]), type("Mine", (Ridge,), {})(), threading.Lock()]))
