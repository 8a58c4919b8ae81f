"""The stability that subbagging gives to any learner."""

import numpy as np
from numpy.typing import ArrayLike

from stabgen.bounds.calculators import documented
from stabgen.bounds.references import SOLOFF_BARBER_WILLETT, our_proof
from stabgen.bounds.units import Values, common_shape, plain
from stabgen.core.citation import Citation
from stabgen.validation import COUNT, NON_NEGATIVE, ArgumentError, whole_numbers


@documented(
    Citation(SOLOFF_BARBER_WILLETT, "Theorem 8", "original"),
    our_proof("subbagging_stability"),
    published=True,
)
def subbagging_stability(*, n: ArrayLike, bag_size: ArrayLike, epsilon: ArrayLike) -> Values:
    """Bound the share of rows whose removal moves a subbagged prediction by more than epsilon.

    With ``p = bag_size / n``, for every dataset and every test point::

        share <= min(1, p / (4 (n - 1) (1 - p) epsilon^2))

    Parameters
    ----------
    n : array_like
        The number of rows, a whole number from 2.
    bag_size : array_like
        The number of rows in a bag, which is drawn without replacement; from 1 to n - 1.
    epsilon : array_like
        The change of the prediction that counts as large, at least 0. It is not a privacy level.

    Notes
    -----
    The base learner is arbitrary, with outputs in [0, 1], and nothing is assumed about the data. The
    prediction is the mean over all bags, and without a row it is the mean over the bags that lack that
    row. With finitely many random bags, sampling noise adds to the changes.

    Examples
    --------
    >>> round(subbagging_stability(n=500, bag_size=250, epsilon=0.05), 4)
    0.2004
    """
    arrays = {
        "n": whole_numbers(2).array("n", n),
        "bag_size": COUNT.array("bag_size", bag_size),
        "epsilon": NON_NEGATIVE.array("epsilon", epsilon),
    }
    common_shape(**arrays)
    rows, bag, change = np.broadcast_arrays(*arrays.values())
    if (full := bag >= rows).any():
        raise ArgumentError("bag_size", int(bag[full][0]), f"below n, which is {rows[full][0]:,.0f}")
    with np.errstate(all="ignore"):
        return plain(np.fmin(bag / (rows - bag) / (rows - 1) / 4 / change**2, 1))
