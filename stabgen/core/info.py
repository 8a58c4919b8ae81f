"""What is known about a cell besides its trials. It is plain data, so a stored run can be judged again."""

import math
from dataclasses import dataclass, field
from typing import Literal

Change = Literal["remove", "replace"]
# It ends the column of a setting that follows n, which is therefore no axis of its own.
AT_N = "_at_n"


@dataclass(frozen=True, kw_only=True)
class CellInfo:
    """A cell's settings, with its defaults settled.

    Attributes
    ----------
    population, learner, label : str
        The names of the population and of the kind of learner, and what results call this learner.
    loss, loss_description, loss_bound : str, str, float
        The loss's name, its meaning, and its largest value, which may be infinite.
    n, m, trials, delta : int, int, int, float
        As in `simulate`.
    epsilon, selector : float, str
        NaN and "none" where there is no pick.
    is_private : bool
        Whether the selector's privacy is proved.
    gamma, beta, gamma_source : float, float, str
        The uniform stability, which is "proved" or "claimed"; or NaN, NaN and "none".
    is_proved_here : bool
        Whether the proof of that stability is stabgen's, and not taken on a user's word.
    covers_removal : bool
        False where only beta is known, so that gamma stands for beta / 2.
    test_size : int or None
        The rows on which each true risk was estimated. None where true risks are exact.
    change, left_out : {"remove", "replace"} or None, int
        How stability was measured, if it was, and on how many rows of each dataset.
    prediction_range : float
        The most that a prediction can change.
    proved_distance : float or None
        The most that the change can move the weights, where that is proved.
    linked : dict
        The value of each setting of the population that follows n, by the name of its column.
    """

    population: str
    learner: str
    label: str
    loss: str
    loss_description: str = ""
    loss_bound: float = 1.0
    n: int
    m: int
    epsilon: float
    delta: float
    trials: int
    selector: str
    is_private: bool = True
    gamma: float
    beta: float
    gamma_source: str
    is_proved_here: bool = False
    covers_removal: bool = True
    test_size: int | None = None
    change: Change | None = None
    left_out: int = 0
    prediction_range: float = math.inf
    proved_distance: float | None = None
    linked: dict[str, float] = field(default_factory=dict, hash=False)

    @property
    def has_gamma(self) -> bool:
        return not math.isnan(self.gamma)

    @property
    def has_pick(self) -> bool:
        """The pick's sensitivity needs a gamma and a bounded loss."""
        return not math.isnan(self.epsilon)

    @property
    def gamma_for_change(self) -> float:
        """What ``observed_gamma`` stands against: gamma, or beta / 2 where rows were replaced."""
        if self.change == "replace":
            return self.beta / 2
        return self.gamma if self.covers_removal else math.nan
