"""What a report is made from."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import pandas as pd

from stabgen.arguments import Floats


@dataclass(frozen=True)
class RunResults:
    """The stored results of a run, finished or not.

    Attributes
    ----------
    name : str
        The report's title.
    checks : DataFrame
        The table of ``checks.csv``, which may be empty, with an integer column ``cell``.
    gaps : callable
        Loads one cell's true minus empirical risks, as a flat array.
    config : dict
        The resolved config. The top level and each study may have a ``description``.
    versions : dict
        The version of each package that the run used.
    unfinished : int
        The number of cells that have no result yet.
    failures : tuple of str
        The cause of each failed cell.
    """

    name: str
    checks: pd.DataFrame
    gaps: Callable[[int], Floats]
    config: dict[str, Any]
    versions: dict[str, str]
    unfinished: int = 0
    failures: tuple[str, ...] = ()
