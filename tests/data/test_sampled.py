"""What a population that is given by a function checks and remembers."""

import numpy as np
import pytest

from stabgen import SampledPopulation


def line(n, rng):
    return rng.normal(size=(n, 1)), rng.normal(size=n)


@pytest.mark.parametrize(
    ("sample", "options", "message"),
    [
        ("line", {}, "sample must be a function"),
        (line, {"params": [1]}, "params must be a mapping"),
        (line, {"name": 1}, "name must be text"),
        (line, {"params": {"slope": 1}}, "raised TypeError.*slope"),
    ],
)
def test_bad_arguments_are_refused(sample, options, message):
    with pytest.raises(ValueError, match=message):
        SampledPopulation(sample, **options)


def test_a_dataset_past_the_limit_is_refused_before_it_is_drawn():
    with pytest.raises(ValueError, match="n must be at most 10,000,000"):
        SampledPopulation(line).block_size(10**7 + 1)


def test_forgetting_shows_a_samplers_changed_values():
    labels = np.array([0, 1])
    population = SampledPopulation(lambda n, rng: (np.zeros((n, 1)), rng.choice(labels, n)))
    before = population.data_hash
    assert population.classes.tolist() == [0, 1]
    labels[1] = 2
    population.forget()
    assert population.classes.tolist() == [0, 2]
    assert population.data_hash != before
