"""The words for what a bound is about, and for how well it is established."""

from typing import NamedTuple

from stabgen.core.bound import Status

STATUS_MEANINGS: dict[Status, str] = {
    "proved": "see stabgen's docs/proofs.md, which is model-written and not peer-reviewed",
    "quoted": "rests on a published theorem, which is not proved again here",
    "textbook": "a standard result, which is not proved again here",
    "false": "kept only so that simulations can refute it",
    "claimed": "a function of your own, which stabgen has not proved",
}

COQ_SCOPE = (
    "Coq checks the theorem for finite populations. It does not check the step to other distributions, the "
    "scaling by loss_bound, the stability that you give it, or the floating-point code."
)


class Statistic(NamedTuple):
    """What a bound can be about: its ``meaning``, and its ``symbol`` in a calculator's docstring.

    It is in the loss's units to the ``power``. ``error_factor`` is the most that it moves for each unit of
    error in the risks.
    """

    meaning: str
    symbol: str = ""
    power: int = 1
    error_factor: float = 2.0
    of_pick: bool = False


# Each is an attribute of a simulation's `Measurements`. X and Y are the pick's mean empirical and true risk.
STATISTICS = {
    "second_moment": Statistic("the mean squared gap", "E gap^2", power=2, error_factor=4.0),
    "mean_gap": Statistic("the absolute value of the mean gap", "|E gap|"),
    "quantile": Statistic("the 1 - delta quantile of the gap", "gap"),
    "absolute_quantile": Statistic("the 1 - delta quantile of the absolute gap", "|gap|"),
    "loo_quantile": Statistic(
        "the 1 - delta quantile of the true risk less the leave-one-out error",
        "true risk - leave-one-out error",
    ),
    "risk_excess": Statistic(
        "the pick's mean of (true risk - exp(epsilon) empirical risk)", "Y - exp(epsilon) X", of_pick=True
    ),
    "risk_shortfall": Statistic(
        "the pick's mean of (exp(-epsilon) empirical risk - true risk)", "exp(-epsilon) X - Y", of_pick=True
    ),
    "selected_gap": Statistic("the absolute value of the pick's mean gap", "|Y - X|", of_pick=True),
    "regret": Statistic(
        "the mean of (largest gap, or 0) less the pick's gap",
        "E max(0, the m gaps) - (Y - X)",
        error_factor=4.0,
        of_pick=True,
    ),
    "maximum": Statistic("the mean of (largest gap, or 0)", "E max(0, the m gaps)"),
    "observed_gamma": Statistic("the largest change in the loss that one row made"),
}
