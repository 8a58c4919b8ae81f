import itertools
import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from stabgen import privacy
from tests.privacy.laws import REFERENCE, floats, has_law

UNIT = {"epsilon": 1, "sensitivity": 1}
SELECTORS = [
    (privacy.exponential, privacy.exponential_probabilities),
    (privacy.permute_and_flip, privacy.permute_and_flip_probabilities),
]
both = pytest.mark.parametrize(("draw", "law"), SELECTORS, ids=["exponential", "permute_and_flip"])


@pytest.mark.parametrize("case", REFERENCE["selection"])
def test_reference_values(case):
    scores = floats(case["scores"])
    settings = {
        "epsilon": float(case["eps"]),
        "sensitivity": float(case["sensitivity"]),
        "monotone": case["monotonic"],
    }
    logs = privacy.exponential_log_probabilities(scores, **settings)
    assert_allclose(logs, floats(case["exponential_log"]), rtol=1e-13)
    bound = privacy.selection_shortfall(candidates=len(scores), **settings)
    for draw, law in SELECTORS:
        probabilities = law(scores, **settings)
        assert_allclose(probabilities, floats(case[draw.__name__]), rtol=1e-12)
        shortfall = probabilities @ (scores.max() - scores)
        assert shortfall == pytest.approx(float(case[f"expected_gap_{draw.__name__}"]), rel=1e-12, abs=0)
        assert shortfall <= bound


@both
@pytest.mark.parametrize("monotone", [False, True])
def test_draws_follow_the_law_alone_and_in_rows(draw, law, monotone):
    rows = np.array([[0, 1, 2], [3, 0, 3]])
    settings = {**UNIT, "monotone": monotone}
    assert has_law(draw(rows[0], **settings, rng=0, size=20_000), law(rows[0], **settings))
    for picks in (
        draw(np.tile(rows, (20_000, 1, 1)), **settings, rng=1),
        draw(rows, **settings, rng=2, size=20_000),
    ):
        assert has_law(3 * picks[:, 0] + picks[:, 1], np.outer(*law(rows, **settings)).ravel())


@both
def test_shapes_and_seeds(draw, law):
    assert type(draw([0, 1], **UNIT, rng=0)) is int
    assert draw(np.zeros((4, 5, 3)), **UNIT, rng=0, size=(2, 6)).shape == (2, 6, 4, 5)
    assert draw(np.zeros((0, 3)), **UNIT, rng=0).shape == draw([1], **UNIT, rng=0, size=0).shape == (0,)
    runs = [draw(np.zeros(9), **UNIT, size=50, rng=rng).tolist() for rng in (3, 3, 4, 5)]
    assert runs[0] == runs[1] != runs[2] != runs[3]


def test_permute_and_flip_fills_every_block():
    scores = np.r_[np.zeros(2**18), 1000]
    assert privacy.permute_and_flip(scores, **UNIT, size=7, rng=0).tolist() == [2**18] * 7


def test_permute_and_flip_law_is_that_of_the_procedure():
    scores = np.array([0.3, -1, 2, 2, 0])
    stops, expected = np.exp((scores - 2) / 2), np.zeros(5)
    for order in itertools.permutations(range(5)):
        reached = 1 / 120
        for candidate in order:
            expected[candidate] += reached * stops[candidate]
            reached *= 1 - stops[candidate]
    assert_allclose(privacy.permute_and_flip_probabilities(scores, **UNIT), expected, rtol=1e-12)


def test_permute_and_flip_law_among_many():
    count, stop = 20_000, math.exp(-0.5)
    law = privacy.permute_and_flip_probabilities(np.r_[1, np.zeros(count - 1)], **UNIT)
    assert law[0] == pytest.approx(1 / (count * stop), rel=1e-10)


@both
@given(pairs=st.lists(st.tuples(st.floats(-9, 9), st.floats(-1, 1)), min_size=1, max_size=6))
def test_neighbours_differ_by_at_most_epsilon(draw, law, pairs):
    scores, shifts = np.array(pairs).T
    for moved, monotone in (shifts, False), (np.abs(shifts), True):
        laws = law([scores, scores + moved], **UNIT, monotone=monotone)
        assert np.abs(np.log(laws[0] / laws[1])).max() <= 1 + 1e-9


@both
@pytest.mark.parametrize(
    ("scores", "epsilon", "sensitivity", "expected"),
    [
        ([1e308, -1e308, 1e308], 1, 1, [0.5, 0, 0.5]),
        ([1e308, -1e308], 0, 1, [0.5, 0.5]),
        ([1e308] * 4, 1000, 1e-300, [0.25] * 4),
        ([0, 5, 4], 1000, 0.1, [0, 1, 0]),
        ([2, 1, 2], math.inf, 1, [0.5, 0, 0.5]),
        ([2, 1, 2], 1e-9, 0, [0.5, 0, 0.5]),
        ([2, 1], 0, 0, [0.5, 0.5]),
        ([0, 5e-324], math.inf, 1, [0, 1]),
    ],
)
def test_extremes(draw, law, scores, epsilon, sensitivity, expected):
    settings = {"epsilon": epsilon, "sensitivity": sensitivity}
    assert_allclose(law(scores, **settings), expected, atol=1e-15)
    assert set(draw(scores, **settings, size=200, rng=0)) == set(np.flatnonzero(expected))


@both
@pytest.mark.parametrize("unit", [1e308, 1e-308, 5e-324])
def test_the_law_does_not_depend_on_the_unit(draw, law, unit):
    assert_allclose(
        law([-unit, 0, unit], epsilon=3, sensitivity=unit), law([-1, 0, 1], epsilon=3, sensitivity=1)
    )


def test_base_measure():
    weights = np.array([4, 0, 1]) * np.exp([0, 0.5, 1])
    law = privacy.exponential_probabilities([0, 1, 2], **UNIT, measure=[4, 0, 1])
    assert_allclose(law, weights / weights.sum())
    picks = privacy.exponential([0, 1, 2], **UNIT, measure=[4, 0, 1], size=9000, rng=0)
    assert 1 not in picks
    assert has_law(picks // 2, law[::2])


@pytest.mark.parametrize("epsilon", [0, 1, math.inf])
def test_a_leader_without_mass_is_ignored(epsilon):
    law = privacy.exponential_probabilities(
        [0, 1e308, 0], epsilon=epsilon, sensitivity=1, measure=[0.5e308, 0, 1.5e308]
    )
    assert_allclose(law, [0.25, 0, 0.75])


def test_shortfall_bounds():
    bound = privacy.selection_shortfall
    assert bound(candidates=8, epsilon=0.5, sensitivity=3) == pytest.approx(36 * math.log(2))
    assert bound(candidates=8, **UNIT, monotone=True, failure=0.25) == pytest.approx(5 * math.log(2))
    assert bound(candidates=2, epsilon=0, sensitivity=1) == math.inf
    assert bound(candidates=2, epsilon=math.inf, sensitivity=1) == 0


def test_permute_and_flip_is_not_as_concentrated_as_the_exponential_mechanism():
    divergences = []
    for _, law in SELECTORS:
        first, second = law([[0, 0], [1, -1]], **UNIT)
        divergences.append(first @ np.log(first / second))
    assert divergences[0] <= 1 / 8
    assert divergences[1] == pytest.approx(0.255, abs=5e-4)


@both
@pytest.mark.parametrize(
    ("name", "value"),
    [
        *(("scores", bad) for bad in ([], 3, [0, math.nan], [0, -math.inf], ["1"], [[1], [1, 2]])),
        *(("epsilon", bad) for bad in (-1, math.nan, "1", [1, 2], True)),
        *(("sensitivity", bad) for bad in (-1, math.nan, math.inf)),
        ("monotone", "no"),
        ("size", -1),
        ("rng", "seed"),
    ],
)
def test_bad_input_draws_nothing(draw, law, name, value):
    rng = np.random.default_rng(0)
    with pytest.raises(ValueError, match=name):
        draw(**{"scores": [0, 1], **UNIT, "rng": rng, name: value})
    assert rng.random() == np.random.default_rng(0).random()


@pytest.mark.parametrize("measure", [[0, 0], [1, -1], [1], [1, math.inf], 1])
def test_bad_measure(measure):
    with pytest.raises(ValueError, match="measure"):
        privacy.exponential([0, 1], **UNIT, measure=measure)
