"""What settings, quantities and losses are called where people read them."""

from stabgen.text import joined

_SYMBOLS = {"epsilon": "ε", "delta": "δ", "gamma": "γ", "claimed_gamma": "claimed γ"}
_QUANTITIES = {
    "gap": "gap",
    "gap_quantile": "1 − δ quantile",
    "loo_risk": "leave-one-out risk",
    "l2_stability": "L2 stability",
    "l2_bound": "L2 bound",
    "observed_gamma": "observed γ",
    "gamma": "γ",
}
_CHANGES = {"remove": "removing", "replace": "replacing"}
# What follows an estimate, by whether the caller asked for ``intervals``.
UNCERTAINTY = {False: "standard errors", True: "99.9% intervals"}
LOSSES_DIFFER = "losses differ"
# These quantities do not depend on the loss, and those not on how a row was changed.
WITHOUT_LOSS = ("prediction_change", "parameter_distance", "proved_distance")
WITHOUT_CHANGE = (
    "gap_quantile",
    "empirical_risk",
    "true_risk",
    "gap",
    "squared_gap",
    "loss_variance",
    "gamma",
)


def axis_name(axis: str) -> str:
    """A config key as figures and tables show it.

    >>> axis_name("epsilon"), axis_name("learner.params.depth"), axis_name("population.seed")
    ('ε', 'depth', 'population.seed')
    """
    if axis.endswith(".seed"):
        return axis
    short = axis.removeprefix("learner.").removeprefix("population.").removeprefix("params.")
    return _SYMBOLS.get(short, short)


def quantity_name(quantity: str) -> str:
    return _QUANTITIES.get(quantity, quantity.replace("_", " "))


def loss_name(loss: str) -> str:
    return loss if "loss" in loss.lower() else f"{loss} loss"


def change_name(changes: list[str]) -> str:
    """Such as "removing a row".

    >>> change_name(["remove", "replace", ""])
    'removing or replacing a row'
    """
    verbs = joined(_CHANGES[change] for change in changes if change in _CHANGES)
    return verbs and f"{verbs.replace(' and ', ' or ')} a row"
