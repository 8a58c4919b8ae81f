import math

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from stabgen import privacy
from tests.privacy.laws import REFERENCE, has_law


@pytest.mark.parametrize("case", REFERENCE["randomized_response"])
def test_epsilon_of_a_design(case):
    for design in {"truth": float(case["p_truth"])}, {"honest": float(case["p_forced_truth"])}:
        epsilon = privacy.randomized_response_epsilon(**design, categories=case["categories"])
        assert epsilon == pytest.approx(float(case["eps"]), rel=1e-14, abs=0)


@pytest.mark.parametrize("case", REFERENCE["randomized_response_from_eps"])
def test_probabilities(case):
    found = privacy.randomized_response_probabilities(
        epsilon=float(case["eps"]), categories=case["categories"]
    )
    assert_allclose(found, [float(case["p_truth"]), float(case["p_lie"])], rtol=1e-14)


@pytest.mark.parametrize(("epsilon", "law"), [(0, [0.25] * 4), (math.log(7), [0.1, 0.1, 0.7, 0.1])])
def test_law(epsilon, law):
    assert has_law(privacy.randomized_response(2, epsilon=epsilon, categories=4, size=20_000, rng=0), law)


@pytest.mark.parametrize("epsilon", [1000, math.inf])
@pytest.mark.parametrize(
    ("answers", "categories"),
    [
        ([True, False], 2),
        (np.array([[0.0, 2.0]]), 3),
        (pd.Series(["b", "long"]), ["long", "b"]),
        ([1, "1", None], [None, "1", 1]),
        ("b", ["a", "b"]),
        ([], 2),
    ],
)
def test_answers_survive_without_noise(epsilon, answers, categories):
    reports = privacy.randomized_response(answers, epsilon=epsilon, categories=categories, rng=0)
    assert np.asarray(reports).tolist() == np.asarray(answers, dtype=object).tolist()


def test_estimate_is_unbiased_with_the_right_standard_error():
    rng, shares = np.random.default_rng(0), [0.7, 0.3, 0.0]
    surveys = privacy.randomized_response(
        rng.choice(3, (1500, 400), p=shares), epsilon=1, categories=3, rng=rng
    )
    estimates = [privacy.randomized_response_estimate(row, epsilon=1, categories=3) for row in surveys]
    found = np.array([estimate.shares for estimate in estimates])
    assert_allclose(found.mean(axis=0), shares, atol=0.006)
    assert_allclose(
        found.std(axis=0), np.mean([each.standard_errors for each in estimates], axis=0), rtol=0.06
    )


@pytest.mark.parametrize("categories", [1, 2.5, 10**9, "ab", {"a", "b"}, [0, 0], [0, math.nan], [[0], [1]]])
def test_bad_categories(categories):
    with pytest.raises(ValueError, match="categories must"):
        privacy.randomized_response([0], epsilon=1, categories=categories)


@pytest.mark.parametrize("answers", [[2], np.array([-1]), np.array([2]), [0.5], [math.nan], ["0"], [[0], 1]])
def test_unknown_answers(answers):
    with pytest.raises(ValueError, match="answers must"):
        privacy.randomized_response(answers, epsilon=1)


def test_bad_designs_and_estimates():
    for design in {}, {"truth": 0.6, "honest": 0.2}, {"truth": 0.4}, {"honest": 1.1}:
        with pytest.raises(ValueError, match=r"truth|honest"):
            privacy.randomized_response_epsilon(**design)
    assert privacy.randomized_response_epsilon(truth=1) == math.inf
    assert privacy.randomized_response_epsilon(truth=1 / 3, categories=3) == 0
    with pytest.raises(ValueError, match="epsilon"):
        privacy.randomized_response_estimate([0, 1], epsilon=0)
    with pytest.raises(ValueError, match="at least one"):
        privacy.randomized_response_estimate([], epsilon=1)
