"""The experiment on one setting: draw datasets, fit, measure, and compare with bounds."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from stabgen.importing import importing_from
from stabgen.simulation.cell import Cell
from stabgen.simulation.conjectures import Counterexamples
from stabgen.simulation.further import further
from stabgen.simulation.plan import plan_cell
from stabgen.simulation.progress import Progress
from stabgen.simulation.registry import as_mapping
from stabgen.simulation.settings import Settings
from stabgen.simulation.workers import Workers


def with_settings(learner: Any, **settings: Any) -> Any:
    """The learner as it was given, with those of the ``settings`` that are not None."""
    if not (settings := {key: value for key, value in settings.items() if value is not None}):
        return learner
    given = as_mapping("learner", learner)
    return {**(given if isinstance(given, Mapping) else {"name": given}), **settings}


def simulate(
    population: Any,
    learner: Any,
    *,
    n: int,
    trials: int = Settings.trials,
    m: int | str = Settings.m,
    epsilon: float | str = Settings.epsilon,
    delta: float = Settings.delta,
    seed: int = Settings.seed,
    selector: Any = Settings.selector,
    loss: Any = None,
    loss_bound: float | None = None,
    claimed_gamma: float | None = None,
    label: str | None = None,
    bounds: Any = Settings.bounds,
    quantities: Any = Settings.quantities,
    measure: str | Sequence[str] | None = Settings.measure,
    left_out: int | str = Settings.left_out,
    particles: int = Settings.particles,
    n_jobs: int = 1,
    backend: str = "auto",
    scheduler: str | None = None,
) -> Cell:
    """Fit a learner to many datasets, measure its risks and gaps, and judge bounds against them.

    A learner with a proved or claimed gamma also gets the paper's experiment: one of the m datasets of
    each trial is picked privately, and every built-in claim is judged.

    Parameters
    ----------
    population : FinitePopulation, SampledPopulation, callable, mapping or str
        An object, a sampler ``f(n, rng)``, or what a config would hold, such as
        ``{"name": "bernoulli", "p": 0.3}``.
    learner : estimator, Learner, mapping or str
        Any scikit-learn estimator, an object with ``fit(X, y)`` and ``loss(X, y)``, a `Learner`, or what a
        config would hold, such as ``{"name": "ridge", "lam": 0.1}``.
    n : int
        The size of each dataset.
    trials : int
        The number of trials, at least 30.
    m : int or "auto"
        The datasets in each trial; "auto" is ceil(ln 2 / delta), or 1 with "tail" or without a pick.
    epsilon : float or "auto"
        The privacy of the pick; "auto" is sqrt((4 gamma + 1/n) ln(m + 1)), and infinity the plain argmax.
    delta : float
        The failure probability of the tail bounds.
    seed : int
        Learners that share a seed, a population and n meet the same datasets.
    selector : str or callable
        "exponential" (the paper's) or "permute_and_flip", either with or without the suffix "_monotone";
        or your own ``f(scores)``, which returns an index and has no proved privacy.
    loss : str, callable or Loss, optional
        A name such as "zero_one", ``f(y_true, y_pred)`` or ``f(model, X, y)``, which gives a value for
        each row. By default it is the learner's own.
    loss_bound : float, optional
        The largest value of the loss: 1 by default, and infinity for an unbounded loss. With any other
        bound than 1, "squared" and "absolute" are in the target's own units.
    claimed_gamma : float, optional
        A uniform stability that you assert. It is marked as claimed wherever it shows.
    label : str, optional
        What results call the learner.
    bounds : list, optional
        Further bounds to judge: names from `stabgen.bounds`, `Claim` objects, and functions of any of the
        keywords n, gamma, beta, delta and loss_bound that bound the 1 - delta quantile of the gap. They may
        also take features and the learner's numeric settings. One that needs a gamma is left out if the
        learner has none. One that takes empirical_risk or a quantity is judged by the share of datasets whose
        gap exceeds it.
    quantities : list or mapping, optional
        Functions ``f(model, X, y)`` of a fitted model and its training rows, or their dotted paths. Each
        gives a number for each dataset, which results hold under the function's name or the mapping's key.
    measure : str or list of str, optional
        What to measure besides the risks. "stability" refits each dataset without a row, and with that row
        replaced. "worst_case" adds the ``attained_gamma`` of `worst_case`. "tail" estimates P[gap > level]
        down to ``delta``, which may be 1e-12, by multilevel splitting. That can find a tail bound violated,
        and never that it holds.
    left_out : int or "all"
        How many rows of each dataset "stability" tries.
    particles : int
        For "tail", the datasets that each climb keeps, from 20 to 10,000. The work grows in proportion.
    n_jobs : int
        The number of joblib workers, or -1 for every core. It changes no result.
    backend : {"auto", "threads", "processes", "dask"}
        What the workers are. It changes no result.
    scheduler : str, optional
        The address of your Dask scheduler. Without it, "dask" starts a cluster on 127.0.0.1.

    Returns
    -------
    Cell
        The risks of every dataset, their ``summary`` with intervals, and the ``checks`` of the claims.

    Raises
    ------
    ValueError
        For a bad setting, or when one of your functions returns something that it must not.

    Examples
    --------
    >>> cell = simulate("bernoulli", {"name": "memoriser", "gamma": 0.1}, n=1000, epsilon=0.01)
    >>> cell.checks.query("verdict == 'violated'").claim.tolist()
    ['selected_risk_as_printed', 'selected_gap_as_printed']

    Least squares on 10 Gaussian features has the training error 1 - 10/n:

    >>> from sklearn.linear_model import LinearRegression
    >>> least_squares = LinearRegression(fit_intercept=False)
    >>> summary = simulate("gaussian", least_squares, n=40, trials=50, loss_bound=float("inf")).summary
    >>> summary.empirical_risk_low < 0.75 < summary.empirical_risk_high
    True
    """
    workers = Workers(n_jobs, backend, scheduler)
    with importing_from(Path.cwd(), afresh=False):
        plan = plan_cell(
            population,
            with_settings(
                learner, loss=loss, loss_bound=loss_bound, claimed_gamma=claimed_gamma, label=label
            ),
            n=n,
            trials=trials,
            m=m,
            epsilon=epsilon,
            delta=delta,
            seed=seed,
            selector=selector,
            bounds=bounds,
            quantities=quantities,
            measure=measure,
            left_out=left_out,
            particles=particles,
        )
        plan = replace(plan, claims=Counterexamples().marked(plan.claims, plan.info))
    with workers:
        risks = Progress(plan).complete(workers)
        found = {name: further(name).compute(plan, workers) for name in plan.further}
    cell = replace(Cell.from_risks(plan, risks), further=found)
    if plan.claims:
        _ = cell.outcome  # a faulty statistic is reported here, and not on first use
    return cell
