import numpy as np
import pandas as pd
import pytest
from scipy import stats

from stabgen import FinitePopulation
from stabgen.data import datasets
from stabgen.data.populations import Beta


@pytest.mark.parametrize(
    ("make", "rows", "positives"),
    [(datasets.breast_cancer, 569, 357), (datasets.digits, 1797, 906), (datasets.diabetes, 442, None)],
)
def test_real_data_lies_within_the_default_bounds(make, rows, positives):
    population = make()
    assert len(population.features) == rows
    assert np.linalg.norm(population.features, axis=1).max() == pytest.approx(1)
    assert (population.targets.min(), population.targets.max()) == (-1, 1)
    assert positives == (None if population.labels is None else (population.labels > 0).sum())


def test_synthetic_labels_are_the_signs_of_its_targets():
    population = datasets.synthetic(size=5000, features=4, noise=0.3)
    np.testing.assert_array_equal(population.labels, np.sign(population.targets))
    assert np.std(np.arctanh(population.targets) - population.features.sum(axis=1)) == pytest.approx(
        0.3, 0.03
    )
    assert population.data_hash != datasets.synthetic(size=5000, features=4, noise=0.3, seed=1).data_hash


@pytest.mark.parametrize("point", [0, 0.2, 0.9, 1])
def test_beta_risks_against_quadrature(point):
    law, points = stats.beta(2, 5), np.array([float(point)])
    population = Beta(a=2, b=5)
    assert population.mean_squared_distance(points) == pytest.approx(law.expect(lambda z: (z - point) ** 2))
    absolute = law.expect(lambda z: point - z, ub=point) + law.expect(lambda z: z - point, lb=point)
    assert population.mean_absolute_distance(points) == pytest.approx(absolute)


def test_a_population_copies_its_rows_and_hashes_their_values():
    X = np.array([[0.1], [0.2]])
    population = FinitePopulation(X, pd.Series(["a", "b"]))
    X[0] = 9
    assert population.data_hash == FinitePopulation(pd.DataFrame([0.1, 0.2]), ["a", "b"]).data_hash
    assert population.data_hash != FinitePopulation([[0.1], [0.2]], ["b", "a"]).data_hash


@pytest.mark.parametrize(
    ("X", "y", "message"),
    [
        ([[0.0], [np.nan]], [0, 1], "row 1, column 0 is nan"),
        ([[0.0], [1.0]], [0, np.inf], "row 1 is inf"),
        ([[0.0], [1.0]], ["a", None], "all numbers or all text"),
        ([[0.0], [1.0]], [0], "one value for each"),
        ([0.0, 1.0], [0, 1], "shape"),
        (np.empty((0, 2)), [], "shape"),
        ([["x"]], [0], "real numbers"),
    ],
)
def test_bad_rows_are_refused(X, y, message):
    with pytest.raises(ValueError, match=message):
        FinitePopulation(X, y)
