"""One protected row changes neither whether `select` answers, nor what it warns, nor a score by much."""

import warnings
from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import stabgen
from stabgen import estimators as ours

N = 200
CLASSIFIERS = [
    ours.StableSVC(C=0.02),
    ours.StableSVC(C=0.02, kernel="rbf"),
    ours.StableLogisticRegression(C=0.02),
    ours.StableSGDClassifier(gamma=0.02, epochs=1),
]
REGRESSORS = [
    ours.StableRidge(alpha=100, target_bound=1),
    ours.StableKernelRidge(alpha=100, target_bound=1),
    ours.StableHuberRegressor(threshold=1e-9, C=2e7, target_bound=1),
]


class Unreadable:
    def __float__(self):
        warnings.warn("a secret", stacklevel=1)
        raise RuntimeError("a secret")

    __str__ = __float__


NUMBERS = [-0.0, np.nan, np.inf, -np.inf, 1e308, -5e-324, 7.0]
OBJECTS = [*NUMBERS, None, pd.NA, pd.NaT, "x" * 10**5, "\ud800", b"\xff", Decimal("sNaN"), [1], Unreadable()]


def as_polars(X, y):
    polars = pytest.importorskip("polars")
    return polars.DataFrame(X), polars.Series(y, nan_to_null=True)


FORMS = {
    "array": lambda X, y: (X, y),
    "single precision": lambda X, y: (X.astype(np.float32), y.astype(np.float32)),
    "nullable": lambda X, y: (pd.DataFrame(X).astype("Float64"), pd.DataFrame(y).astype("Float32")),
    "arrow": lambda X, y: (pa.Table.from_pandas(pd.DataFrame(X)), pa.array(y, from_pandas=True)),
    "polars": as_polars,
    "list of objects": lambda X, y: (X.tolist(), y.tolist()),
    "frame of objects": lambda X, y: (pd.DataFrame(X, dtype=object), pd.Series(y, dtype=object)),
}


def assert_alike(candidates, first, second, **options):
    with warnings.catch_warnings(record=True, action="always") as caught, np.errstate(all="raise"):
        one, other = (
            stabgen.select(candidates, *rows, epsilon=0, seed=0, disclose=True, **options)
            for rows in (first, second)
        )
    assert not caught
    assert one.sensitivity == other.sensitivity < 0.06
    assert np.abs(np.subtract(one.empirical_risks, other.empirical_risks)).max() <= one.sensitivity
    return one.empirical_risks


@pytest.mark.parametrize("classifies", [True, False])
@pytest.mark.parametrize("form", FORMS)
def test_neighbours_with_odd_cells_among_near_ties(form, classifies):
    rng = np.random.default_rng(list(FORMS).index(form))
    X = rng.choice([-0.6, 0.6], (N, 1)) + 1e-7 * rng.normal(size=(N, 2))
    y = 1.0 * (X[:, 0] + 0.3 * rng.normal(size=N) > 0)
    cells, kind = (OBJECTS, object) if "objects" in form else (NUMBERS, float)
    candidates, classes = (CLASSIFIERS, [1, 0]) if classifies else (REGRESSORS, None)
    for place, cell in enumerate(cells):
        other_X, other_y, row = X.astype(kind), y.astype(kind), rng.integers(2) * rng.integers(N)
        other_X[row, 0], other_y[row] = cells[rng.integers(len(cells))], cell
        with np.errstate(all="ignore"):
            pair = FORMS[form](X.astype(kind), y.astype(kind)), FORMS[form](other_X, other_y)
        assert_alike([candidates[place % len(candidates)]], *pair, classes=classes)


SIDES = np.tile([[-0.9], [0.9]], (N // 2, 1))


@pytest.mark.parametrize("zero", [-0.0, np.float32(-0.0), Decimal("-0"), False])
def test_every_zero_is_one_label(zero):
    y = [0.0, 1.0] * (N // 2)
    assert assert_alike(CLASSIFIERS[:1], (SIDES, y), (SIDES, [zero, *y[1:]]), classes=[1, 0])[0] < 0.01


@pytest.mark.parametrize(
    "column",
    [pa.array, pd.Categorical, lambda y: pd.Series(y, dtype="Int64"), lambda y: pa.table({"y": y})],
    ids=["arrow", "categorical", "nullable", "table"],
)
def test_one_gap_does_not_round_the_other_labels(column):
    classes = [2**60, 2**60 + 1]
    y = classes * (N // 2)
    pair = (SIDES, column(y)), (SIDES, column([None, *y[1:]]))
    assert assert_alike(CLASSIFIERS[:1], *pair, classes=classes)[0] < 0.01


def test_one_gap_does_not_decide_whether_columns_have_a_common_type():
    def table(first):
        days = pa.array(range(N), pa.timestamp("s"))
        return pa.table({"a": SIDES[:, 0], "day": days, "flag": [first] + [False] * (N - 1)})

    assert_alike(CLASSIFIERS[:1], (table(True), SIDES > 0), (table(None), SIDES > 0), classes=[0, 1])
