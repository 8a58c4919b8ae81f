"""The public plots of a claim's statistic and its bounds, along an axis of a sweep."""

import pandas as pd
from matplotlib.axes import Axes

from stabgen.report.grid import CellGrid
from stabgen.report.layout import Labels, optional_axes
from stabgen.report.statistics import PICK_GAP, PICK_RISK, QUANTILE, SECOND_MOMENT, draw


@optional_axes
def plot_second_moment(
    ax: Axes | None,
    checks: pd.DataFrame,
    *,
    x: str | None = None,
    title: str | None = None,
    labels: Labels | None = None,
    intervals: bool = False,
) -> Axes:
    """Draw the mean squared gap, against the paper's (1), its sharper form and any further bounds.

    Parameters
    ----------
    ax : Axes, optional
        Where to draw. If it is None or left out, a new figure.
    checks : DataFrame
        Rows of ``checks.csv``, or what ``stabgen.run`` or ``Cell.checks`` gives.
    x : str, optional
        The column to plot against. By default n if it was swept, or else another swept setting.
        Each combination of the other settings is a line.
    title : str, optional
        A title in place of the built-in one. The empty text gives none.
    labels : mapping of str to str, optional
        New names for legend entries, for the names within them, and for the axes' keys or labels.
    intervals : bool, default False
        Whether the bars are the 99.9% intervals, on which verdicts rest, and not one standard error each way.

    Returns
    -------
    Axes
        The axes that were drawn on.

    Raises
    ------
    ValueError
        If ``checks`` lacks a column or has no claim on this statistic, or ``x`` is not a setting.

    Examples
    --------
    >>> import stabgen
    >>> cell = stabgen.simulate("bernoulli", "mean", n=50, trials=30)
    >>> plot_second_moment(cell.checks).get_title()
    'Second moment of the gap'
    """
    return draw(ax, CellGrid(checks), SECOND_MOMENT, x, title, labels, intervals)


@optional_axes
def plot_quantile(
    ax: Axes | None,
    checks: pd.DataFrame,
    *,
    x: str | None = None,
    title: str | None = None,
    labels: Labels | None = None,
    intervals: bool = False,
) -> Axes:
    """Draw the gap's 1 - delta quantile, against the paper's (2), the tightest bound and any further ones.

    Parameters
    ----------
    ax : Axes, optional
        Where to draw. If it is None or left out, a new figure.
    checks : DataFrame
        Rows of ``checks.csv``, or what ``stabgen.run`` or ``Cell.checks`` gives.
    x : str, optional
        The column to plot against. By default n if it was swept, or else another swept setting.
        Each combination of the other settings is a line.
    title : str, optional
        A title in place of the built-in one. The empty text gives none.
    labels : mapping of str to str, optional
        New names for legend entries, for the names within them, and for the axes' keys or labels.
    intervals : bool, default False
        Whether the bars are the 99.9% intervals, on which verdicts rest, and not one standard error each way.

    Returns
    -------
    Axes
        The axes that were drawn on.

    Raises
    ------
    ValueError
        If ``checks`` lacks a column or has no claim on this statistic, or ``x`` is not a setting.

    Examples
    --------
    >>> import stabgen
    >>> cell = stabgen.simulate("bernoulli", "mean", n=50, trials=30)
    >>> plot_quantile(cell.checks).get_title()
    'Tail of the gap'
    """
    return draw(ax, CellGrid(checks), QUANTILE, x, title, labels, intervals)


@optional_axes
def plot_pick_gap(
    ax: Axes | None,
    checks: pd.DataFrame,
    *,
    x: str | None = None,
    title: str | None = None,
    labels: Labels | None = None,
    intervals: bool = False,
) -> Axes:
    """Draw the absolute mean gap of the private pick, against (5) as printed and its correction.

    Parameters
    ----------
    ax : Axes, optional
        Where to draw. If it is None or left out, a new figure.
    checks : DataFrame
        Rows of ``checks.csv``, or what ``stabgen.run`` or ``Cell.checks`` gives.
    x : str, optional
        The column to plot against. By default epsilon or m if it was swept, or else another swept setting.
        Each combination of the other settings is a line.
    title : str, optional
        A title in place of the built-in one. The empty text gives none.
    labels : mapping of str to str, optional
        New names for legend entries, for the names within them, and for the axes' keys or labels.
    intervals : bool, default False
        Whether the bars are the 99.9% intervals, on which verdicts rest, and not one standard error each way.

    Returns
    -------
    Axes
        The axes that were drawn on.

    Raises
    ------
    ValueError
        If ``checks`` lacks a column or has no claim on this statistic, or ``x`` is not a setting.

    Examples
    --------
    >>> import stabgen
    >>> cell = stabgen.simulate("bernoulli", "mean", n=50, trials=30)
    >>> plot_pick_gap(cell.checks).get_title()
    'Gap of the pick'
    """
    return draw(ax, CellGrid(checks), PICK_GAP, x, title, labels, intervals)


@optional_axes
def plot_pick_risk(
    ax: Axes | None,
    checks: pd.DataFrame,
    *,
    x: str | None = None,
    title: str | None = None,
    labels: Labels | None = None,
    intervals: bool = False,
) -> Axes:
    """Draw the pick's mean of R - e^epsilon R_hat, against (4) as printed and its correction.

    Parameters
    ----------
    ax : Axes, optional
        Where to draw. If it is None or left out, a new figure.
    checks : DataFrame
        Rows of ``checks.csv``, or what ``stabgen.run`` or ``Cell.checks`` gives.
    x : str, optional
        The column to plot against. By default epsilon or m if it was swept, or else another swept setting.
        Each combination of the other settings is a line.
    title : str, optional
        A title in place of the built-in one. The empty text gives none.
    labels : mapping of str to str, optional
        New names for legend entries, for the names within them, and for the axes' keys or labels.
    intervals : bool, default False
        Whether the bars are the 99.9% intervals, on which verdicts rest, and not one standard error each way.

    Returns
    -------
    Axes
        The axes that were drawn on.

    Raises
    ------
    ValueError
        If ``checks`` lacks a column or has no claim on this statistic, or ``x`` is not a setting.

    Examples
    --------
    >>> import stabgen
    >>> cell = stabgen.simulate("bernoulli", "mean", n=50, trials=30)
    >>> plot_pick_risk(cell.checks).get_title()
    'Excess risk of the pick'
    """
    return draw(ax, CellGrid(checks), PICK_RISK, x, title, labels, intervals)
