"""The inverses meet their target, and the next value along does not."""

import math

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from stabgen import bounds

sizes = st.integers(1, 10**12)
gammas = st.floats(-13, -0.5).map(lambda exponent: 10**exponent)
deltas = st.floats(-299, -0.01).map(lambda exponent: 10**exponent)
names = st.sampled_from(["tightest", "paper_tail", "cantelli"])


@settings(max_examples=25)
@given(n=sizes, c=st.floats(0, 100), delta=deltas, name=names)
def test_required_n_round_trips(n, c, delta, name):
    def at(size):
        return getattr(bounds, name)(n=size, gamma=c / size, delta=delta)

    found = bounds.required_n(gap=at(n), delta=delta, gamma=lambda size: c / size, bound=name)
    assert at(found) <= at(n)
    assert found <= n
    assert found == 1 or at(found - 1) > at(n)


@settings(max_examples=25)
@given(n=sizes, gamma=gammas, delta=deltas, name=names)
def test_required_gamma_and_delta_round_trip(n, gamma, delta, name):
    bound = getattr(bounds, name)
    gap = bound(n=n, gamma=gamma, delta=delta)
    largest = bounds.required_gamma(gap=gap, delta=delta, n=n, bound=name)
    assert gap * (1 - 1e-9) <= bound(n=n, gamma=largest, delta=delta) <= gap
    least = bounds.required_delta(gap=gap, n=n, gamma=gamma, bound=name)
    assert bound(n=n, gamma=gamma, delta=least) <= gap
    assert math.log(least) == pytest.approx(math.log(delta), rel=1e-6)


def test_answers_derived_by_hand():
    # Hoeffding: n >= ln(1 / delta) / (2 gap^2). The paper: n >= 64 (1 + 4c) ln(8 / delta) / gap^2.
    assert bounds.required_n(gap=0.01, delta=0.05, gamma=0) == math.ceil(math.log(20) / 2e-4)
    assert bounds.required_n(gap=1, delta=0.05, gamma=lambda n: 1 / n, bound="paper_tail") == 1625
    assert bounds.required_n(gap=0.01, delta=0.1, gamma=0, sides=2) == math.ceil(math.log(20) / 2e-4)
    assert bounds.required_delta(gap=0.1, n=200, gamma=0) == pytest.approx(math.exp(-4))
    gamma = bounds.required_gamma(gap=0.8, delta=8 / math.e**4, n=1000, bound="paper_tail")
    assert gamma == pytest.approx((0.0025 - 0.001) / 4)


def test_a_bound_that_falls_and_rises_again_is_searched_at_its_dip():
    point = {"gamma": 1e-4, "delta": 0.05}
    found = bounds.required_n(gap=0.06, bound="bousquet_elisseeff", **point)
    assert (
        bounds.bousquet_elisseeff(n=found, **point) <= 0.06 < bounds.bousquet_elisseeff(n=found - 1, **point)
    )
    assert bounds.bousquet_elisseeff(n=10**6, **point) > 0.06


def test_arrays_give_each_answer():
    found = bounds.required_n(gap=[0.1, 0.05], delta=0.05, beta=lambda n: 2 / n)
    assert found.tolist() == [
        bounds.required_n(gap=gap, delta=0.05, gamma=lambda n: 1 / n) for gap in (0.1, 0.05)
    ]


@pytest.mark.parametrize(
    ("question", "arguments"),
    [
        (bounds.required_n, {"gap": 0.05, "delta": 0.05, "gamma": 0.025}),
        (bounds.required_gamma, {"gap": 0.01, "delta": 0.05, "n": 100}),
        (bounds.required_delta, {"gap": 0.01, "n": 100, "gamma": 0.01}),
    ],
)
def test_no_answer_is_said(question, arguments):
    with pytest.raises(bounds.UnreachableError, match="reaches gap"):
        question(**arguments)
