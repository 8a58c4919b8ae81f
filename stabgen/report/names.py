"""What settings, quantities and losses are called where people read them."""

from collections.abc import Mapping

from stabgen.bounds.metadata import STATISTICS
from stabgen.stability.measures import MEASURES
from stabgen.text import joined
from stabgen.validation import ArgumentError

_SYMBOLS = {"epsilon": "ε", "delta": "δ", "gamma": "γ", "claimed_gamma": "claimed γ"}
# A run's observed gamma is the measure's largest change, halved where the row was replaced.
_QUANTITIES = {each.name: each.title for each in MEASURES} | {
    **_SYMBOLS,
    "observed_gamma": "observed γ",
    "l2_bound": "L2 bound",
    "gap_quantile": "1 − δ quantile",
}
_CHANGES = {"remove": "removing", "replace": "replacing"}
# What follows an estimate, by whether the caller asked for ``intervals``.
UNCERTAINTY = {False: "standard errors", True: "99.9% intervals"}
LOSSES_DIFFER = "losses differ"
# These quantities do not depend on the loss, and those depend on how a row was changed.
WITHOUT_LOSS = ("prediction_change", "parameter_distance", "proved_distance")
WITH_CHANGE = (*(each.name for each in MEASURES), "l2_bound", "proved_distance")

Labels = Mapping[str, str]
# Each Tex label travels as one private character, so that joining, wrapping and cutting never break it.
MATHEMATICS: dict[str, str] = {}
_STAND_INS: dict[str, str] = {}


class Tex(str):
    r"""A label that is meant as mathematics. Every other text stays text.

    It can be a ``title``, a value of ``labels`` or a key of ``theory``. A figure sets what is between dollar
    signs with matplotlib's mathtext, and a LaTeX table takes the whole text as it is.

    Parameters
    ----------
    text : str
        The label, with its dollar signs.

    Examples
    --------
    >>> import pandas as pd
    >>> from stabgen import report
    >>> cells = pd.DataFrame({"n": [50, 500], "norm": [2.0, 1.5]})
    >>> print(report.plot_curve(cells, y="norm", labels={"norm": report.Tex(r"$\|w\|$")}).get_ylabel())
    $\|w\|$
    """

    __slots__ = ()

    def __new__(cls, text: str) -> "Tex":
        return super().__new__(cls, text)


def marked(label: object) -> str:
    """A label as plain text, in which a `Tex` is its character of ``MATHEMATICS``."""
    if not isinstance(label, Tex):
        return str(label)
    character = _STAND_INS.setdefault(label, chr(0x10F000 - len(_STAND_INS)))
    MATHEMATICS[character] = str(label)
    return character


def checked_labels(labels: Labels | None) -> dict[str, str]:
    if labels is not None and not isinstance(labels, Mapping):
        raise ArgumentError("labels", labels, "a mapping from names to the text to show, or None")
    return {str(key): marked(text) for key, text in (labels or {}).items()}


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
    return _QUANTITIES.get(quantity) or quantity.replace("_", " ").replace(" gamma", " γ")


def statistic_name(statistic: str) -> str:
    """What a claim is about, such as "mean squared gap"."""
    if statistic not in STATISTICS:
        return "claim’s own statistic" if statistic == "own" else quantity_name(statistic)
    return STATISTICS[statistic].meaning.removeprefix("the ").replace("1 - delta", "1 − δ")


def loss_name(loss: str) -> str:
    return loss if "loss" in loss.lower() else f"{loss} loss"


def change_name(changes: list[str]) -> str:
    """Such as "removing a row".

    >>> change_name(["remove", "replace", ""])
    'removing or replacing a row'
    """
    verbs = joined(_CHANGES[change] for change in changes if change in _CHANGES)
    return verbs and f"{verbs.replace(' and ', ' or ')} a row"
