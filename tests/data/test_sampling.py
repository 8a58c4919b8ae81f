"""Every way of drawing a sample has the multinomial law."""

import numpy as np
import pytest
from scipy import stats

from stabgen.data import sampling
from stabgen.data.sampling import draw_uniform


@pytest.mark.parametrize(
    ("size", "n"),
    [
        (100, 1),
        (100, 25),
        (100, 26),
        (100, 90),
        (100, 101),
        (100, 700),
        (100, 3000),
        (100, 10**6),
        (5, 40),
        (100, 10**12),
    ],
)
def test_counts_are_multinomial(size, n):
    datasets = 4000
    counts = draw_uniform(np.random.default_rng(0), size, datasets, n).counts
    assert (counts.sum(axis=1) == n).all()
    assert counts.min() >= 0
    # One row's count is binomial; a uniform jitter makes its distribution function exactly uniform.
    for column in (counts[:, 0], counts[:, -1], counts[np.arange(datasets), np.arange(datasets) % size]):
        law, jitter = stats.binom(n, 1 / size), np.random.default_rng(1).random(datasets)
        assert stats.kstest(law.cdf(column - 1) + jitter * law.pmf(column), "uniform").pvalue > 1e-3
    pearson = ((counts - n / size) ** 2).sum(axis=1) / (n / size)
    assert pearson.mean() == pytest.approx(size - 1, abs=4 * np.sqrt(2 * size / datasets))


@pytest.mark.parametrize(("rooms", "bits"), [((60,), 16), ((10**7,), 16), ((0, 500, 30_000), 12)])
def test_the_tables_are_the_poisson_law(rooms, bits):
    tables = sampling._PoissonTables(100, rooms, bits)
    for index, room in enumerate(rooms):
        law, cdf = stats.poisson((room - 3 * room**0.5) / 100), tables.cdf[index]
        np.testing.assert_allclose(cdf, law.cdf(tables.least[index] + np.arange(len(cdf))), atol=1e-11)
        settled = np.flatnonzero(tables.by_slot[index] >= 0)[::37]
        for offset in (0.001, 0.999):
            uniforms = (settled + offset) / 2**bits
            np.testing.assert_array_equal(tables.by_slot[index, settled], law.ppf(uniforms))
            np.testing.assert_array_equal(
                tables._inverse(np.full(len(settled), index), uniforms), law.ppf(uniforms)
            )


@pytest.mark.parametrize("room", [17, 45, 100, 200, 300, 3000])
def test_every_slot_is_used_once_and_settles_its_own_count(room):
    """Exactness, for comparisons (the small rooms) as for look-ups."""
    tables = sampling._PoissonTables(100, (room,), 16)
    assert (tables._staircase is not None) == (room <= 200)
    drawn, unsettled, slots = tables._settle(np.arange(2**16, dtype=np.uint16)[None], np.zeros(1, dtype=int))
    assert len(set(slots.tolist())) == len(unsettled) < 200
    others = np.delete(tables.by_slot[0], slots)
    assert others.min() >= 0
    np.testing.assert_array_equal(np.delete(drawn, unsettled), others)


def test_rows_from_counts_come_in_random_order():
    rng = np.random.default_rng(0)
    samples = draw_uniform(rng, 10, 3000, 50)
    rows = samples.rows(rng)
    assert [np.bincount(line, minlength=10).tolist() for line in rows] == samples.counts.tolist()
    assert stats.chisquare(np.bincount(rows[:, 0] * 10 + rows[:, 1])).pvalue > 1e-3


def test_a_generator_of_32_bit_words_samples_evenly():
    counts = draw_uniform(np.random.Generator(np.random.MT19937(0)), 64, 200, 6400).counts
    assert np.abs(counts.mean(axis=0) - 100).max() < 4


def test_a_layer_draws_each_dataset_from_the_table_for_its_room():
    """The second layer is too small a part of a sample for a fault in it to show there."""
    rooms = (0, 3000, 40_000)
    counts, totals = sampling._PoissonTables(2000, rooms, 12).draw(np.random.default_rng(0), np.add(rooms, 9))
    assert totals.tolist() == counts.sum(axis=1).tolist()
    assert totals[0] == 0
    for line, room in zip(counts[1:], rooms[1:], strict=True):
        law, jitter = stats.poisson((room - 3 * room**0.5) / 2000), np.random.default_rng(1).random(2000)
        assert stats.kstest(law.cdf(line - 1) + jitter * law.pmf(line), "uniform").pvalue > 1e-3
