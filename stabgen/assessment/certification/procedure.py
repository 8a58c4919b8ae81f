"""Reading a table, training the models that the options ask for, and reporting the least bound."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import fields, replace
from typing import Any

import numpy as np

from stabgen.assessment.certification import holdout, notices, user_models
from stabgen.assessment.certification.forecast import rows_needed
from stabgen.assessment.certification.inputs import RawColumns
from stabgen.assessment.certification.options import METHODS, Options
from stabgen.assessment.certification.result import Alternative, TableCertificate
from stabgen.assessment.certification.task import Certified, Task
from stabgen.assessment.estimator_specs import located_learner
from stabgen.data.columns import feature_names
from stabgen.data.pilot import Split, split_table
from stabgen.data.tables import Table, as_table
from stabgen.data.targets import NumericTarget
from stabgen.errors import option
from stabgen.learners.losses import named_loss
from stabgen.text import one_line
from stabgen.validation import DELTA, SEED, ArgumentError, Range, one_of

_GOAL = Range("a risk above 0 and at most 1", 0, 1, includes_high=True)
_HOLDOUT_SHARE = Range("a share above 0 and at most 0.9", 0, 0.9, includes_high=True)
_DEFAULT_HOLDOUT_SHARE = 0.2
_NEVER_SEEN = (
    "The bound is void if the model saw any of these rows, in training or in tuning. stabgen cannot check "
    "that."
)
_CLEANED = (
    "The bound is about .model.predict, which cleans cells before the model gets them: it strips spaces, "
    "takes words such as NA for missing values, and parses numbers. On cells that are read in another way, "
    "the model itself can err far more. To have them handed over unchanged, pass stabgen.certify a "
    "DataFrame, without reader options."
)


def certify(
    frame: Any,
    target: Any,
    *,
    learner: Any = None,
    estimator: Any = None,
    model: Any = None,
    method: str | None = None,
    holdout_share: float | None = None,
    delta: float = 0.05,
    seed: int = 0,
    positive: Any = None,
    task: str | None = None,
    features: Sequence[str] | None = None,
    drop: Sequence[str] | None = None,
    ranges: Mapping[str, tuple[float, float]] | None = None,
    pilot_share: float = 0.1,
    loss: str | None = None,
    vote: str | None = None,
    params: Mapping[str, Any] | None = None,
    goal: float | None = None,
    **reader_options: Any,
) -> TableCertificate:
    """Train a model on a table, or take a fitted one, and prove a bound on its risk on new rows.

    Whatever the options, ``certified_risk`` is about exactly the ``model`` of the result. For the least
    bound, pass ``method="best"``, or a good ``estimator`` of your own.

    Parameters
    ----------
    frame : DataFrame or path
        Rows drawn independently from the distribution that new rows will come from.
    target : str
        The column to predict.
    learner : str or Learner, optional
        One of logistic, svm, kernel_svm, ridge, kernel_ridge, huber, sgd and subbagging.
        The default is logistic
        for two classes, subbagging for more, and ridge for a number. It may also be a `Learner`, its class
        or its dotted name, whose constant then rests on its author's proof.
    estimator : estimator, class or dotted name, optional
        Any scikit-learn-compatible estimator, of which an unfitted copy is trained. A Pipeline, or a search
        over one, gets the raw columns under their names. Any other gets them standardised and one-hot
        encoded. Both get the table's own labels or units.
    model : fitted model, optional
        A model that was fitted elsewhere. It must never have seen these rows. A copy of it is tested on
        the columns that it was fitted to. A frame's cells reach it unchanged. A file's are cleaned first,
        and the bound is then about the model together with that cleaning.
    method : {"best", "stability", "out_of_bag", "holdout"}, optional
        How the risk is bounded. The default is the holdout for an ``estimator`` or a ``model``, out_of_bag
        for subbagging, and stability for the other learners. "out_of_bag" subbags an ``estimator``. "best"
        shares ``delta`` equally among up to four models, and returns the one with the least bound.
    holdout_share : float, default 0.2
        The share of the rows that a holdout tests on. On a few hundred rows, 0.5 often gives a lower bound.
    delta : float, default 0.05
        The probability that the bound may fail.
    seed : int, default 0
        Of the split and the learner. Trying seeds until the figure pleases voids the certificate.
    positive : optional
        One class to set against the rest.
    task : {"classification", "regression"}, optional
        By default that of the estimator or the model. Without one, a column of numbers with more than two
        values is a regression target.
    features, drop : list of str, optional
        The columns to use, and not to use.
    ranges : mapping, optional
        (low, high) by column, known without the table. If they cover every numeric column that stabgen
        scales, and a numeric target, there is no pilot.
    pilot_share : float, default 0.1
        The share of the rows in the pilot, which has at least ten. The pilot sets the preprocessing, the
        tuned settings and the target's range, and no bound counts its rows.
    loss : {"squared", "absolute"}, optional
        For a numeric target. For classes the certificate is always on the error rate.
    vote : {"randomised", "majority"}, optional
        How a subbagged classifier predicts; randomised by default. The majority's bound is twice as large.
    params : mapping, optional
        Settings of the learner or the estimator, chosen without the table. ``step__name`` reaches a nested
        one. A learner's strength, such as ``C``, turns its tuning off.
    goal : float, optional
        The risk for which ``rows_needed`` is estimated. By default, the next baseline to beat.
    **reader_options
        Overrides of the table reader's guesses, as in `read_table`.

    Returns
    -------
    TableCertificate
        A `Certificate` with ``model``, ``trivial_risk``, ``holdout_bound`` and ``save``. Print it.

    Raises
    ------
    ValueError
        For a bad option or table, and for an estimator or a model that is seen to break an assumption: it
        holds a frozen part, or its answers depend on chance or on the other rows in the call.

    See Also
    --------
    load_model : Open a model that was saved.

    References
    ----------
    Clopper and Pearson (1934) give the holdout bound for classes, and Hoeffding (1963, Theorem 1) that for
    a number. The stability bound is `stabgen.bounds.risk`. docs/learners.md derives the out-of-bag bound.

    Examples
    --------
    >>> x = np.random.default_rng(0).normal(size=2000)
    >>> table = {"x": x, "side": np.where(x > 0, "right", "left")}
    >>> certificate = certify(table, "side", method="best")
    >>> certificate.certified_risk < 0.03, certificate.model.predict({"x": [-1, 2]}).tolist()
    (True, ['left', 'right'])
    >>> from sklearn.naive_bayes import GaussianNB
    >>> certify(table, "side", estimator=GaussianNB()).method
    'holdout'
    """
    delta, seed = DELTA.number("delta", delta), SEED.integer("seed", seed)
    goal = None if goal is None else _GOAL.number("goal", goal)
    share = _DEFAULT_HOLDOUT_SHARE if holdout_share is None else holdout_share
    share = _HOLDOUT_SHARE.number("holdout_share", share)
    if not isinstance(params, Mapping | None):
        raise ArgumentError("params", params, "a mapping from the estimator's settings to values")
    params, early_notices = dict(params or {}), list[str]()
    if method is not None:
        one_of("method", method, METHODS)
    if estimator is not None:
        _refuse_beside("estimator", learner=learner, model=model)
        estimator = user_models.unfitted_copy(estimator, params, seed, early_notices)
    if model is not None:
        other = None if method in ("holdout", "best") else method
        unused = {"holdout_share": holdout_share, "vote": vote, "params": params or None}
        _refuse_beside("model", learner=learner, method=other, **unused)
        model = user_models.private_copy(model)
    options = Options(
        learner=located_learner(learner),
        estimator=estimator,
        model=model,
        method=method,
        loss=loss,
        vote=vote,
        params=params,
    )

    table = as_table(frame, **reader_options)
    table.notices.extend(early_notices)
    if (users := estimator if model is None else model) is not None:
        task = user_models.task_of(users, task, positive)
    raw_names = _raw_names(table, table.find(target, "target"), options, features, drop)
    choices = {"positive": positive, "task": task, "features": features, "drop": drop, "ranges": ranges}
    split = split_table(table, target, pilot_share=pilot_share, seed=seed, encodes=not raw_names, **choices)
    if model is not None:
        split = user_models.with_models_classes(split, model)
    work = Task(split, seed, share, raw_names, _frame_labels(frame, table))

    attempts, comparison = options.attempts(work)
    tried = [attempt(delta / len(attempts)) for attempt in attempts]
    holdouts = (
        [each for each in tried if each.method == "holdout"] if comparison is None else [comparison(delta)]
    )
    return _result(work, tried, holdouts, delta=delta, goal=goal)


def _refuse_beside(given: str, **others: Any) -> None:
    for name, value in others.items():
        if value is not None:
            raise ArgumentError(name, value, f"left out when {option(given)} is given")


def _raw_names(
    table: Table, target: str, options: Options, features: Sequence[str] | None, drop: Sequence[str] | None
) -> list[str] | None:
    """The columns of a model that brings its own preprocessing, or None for any other."""
    if options.model is None and not user_models.takes_raw_columns(options.estimator):
        return None
    names = feature_names(table, target, features, drop)
    own = user_models.fitted_columns(options.model, table, target)
    if own is None:
        # A model without column names goes by position, so the order that the user gave counts.
        listed = names if features is None or isinstance(features, str) else map(table.find, features)
        return [name for name in dict.fromkeys(listed) if name in names]
    if lacking := [name for name in own if name not in names]:
        raise ValueError(f"The model needs {lacking}. Check {option('features')} and {option('drop')}.")
    return own


def _frame_labels(frame: Any, table: Table) -> dict[str, Any] | None:
    """The names in the user's own frame, which may be numbers or have padding, by the table's names."""
    if isinstance(frame, str | os.PathLike | Table):
        return None
    own = list(frame) if isinstance(frame, Mapping) else list(getattr(frame, "columns", ()))
    if isinstance(frame, np.ndarray):
        own = list(range(len(table.columns)))
    is_usable = all(isinstance(name, str | int) for name in own) and len(set(own)) == len(table.columns)
    return dict(zip(table.columns, own, strict=True)) if is_usable else {}


def _result(
    task: Task, tried: list[Certified], holdouts: list[Certified], *, delta: float, goal: float | None
) -> TableCertificate:
    split = task.split
    chosen, tested = (min(each, key=lambda one: one.certificate.certified_risk) for each in (tried, holdouts))
    model, y = chosen.model, split.y[chosen.rows]
    if task.classifies:
        trivial = float(1 - np.unique(y, return_counts=True)[1].max() / len(y))
    else:
        trivial = named_loss(model.loss, classifies=False).of_best_constant(y)
    if goal is None:
        goal = _next_goal(chosen, tested, trivial)
    ignored = notices.identifiers(split.table, task.raw_names or ())
    compared = [name for name in (*model.features, split.target.name) if name not in ignored]
    repeats = notices.repeated_rows(split.table, compared)
    dependence = notices.dependence(split.table, split.target.name, compared, ignored, repeats)
    for notice in dependence:
        split.table.note(notice)
    cleaned = [_CLEANED] * (isinstance(model.inputs, RawColumns) and not model.inputs.verbatim)
    # Only a model that was fitted elsewhere has a life outside .model.
    fitted_elsewhere = [] if chosen.training_n else [_NEVER_SEEN, *cleaned]
    clipped_share = _clipped_share(split, chosen)
    proved = replace(
        chosen.certificate,
        delta=delta,
        settings_tried=len(tried),
        assumptions=(*_assumptions(split), *chosen.certificate.assumptions, *cleaned),
    )
    return TableCertificate(
        **{item.name: getattr(proved, item.name) for item in fields(proved)},
        model=model,
        method=chosen.method,
        alternatives=tuple(Alternative(e.learner, e.method, e.certificate.certified_risk) for e in tried),
        # The choice among holdouts saw the test rows, so each of them takes its share.
        class_bounds=holdout.class_bounds(chosen, y, delta / len(holdouts)),
        trivial_risk=trivial,
        model_risk=float(model.losses(chosen.codes, y).mean()),
        is_constant=chosen.is_constant,
        constant_answer=model.target.decode(chosen.codes[:1]).tolist()[0] if chosen.is_constant else None,
        holdout_bound=tested.certificate.certified_risk,
        holdout_risk=tested.certificate.empirical_risk,
        holdout_n=tested.certificate.n,
        holdout_method=tested.certificate.bound,
        holdout_share=task.holdout_share if tested.training_n else 1.0,
        learner=chosen.learner,
        settings=_described(chosen.settings),
        training_n=chosen.training_n,
        pilot_n=split.pilot_size,
        seed=task.seed,
        clipped_share=clipped_share,
        repeated_rows=repeats,
        goal=goal,
        rows_needed=rows_needed(chosen, goal, len(split.order)),
        notices=tuple(split.table.notices),
        caveats=(*_clipping(split, chosen, clipped_share), *fitted_elsewhere, *dependence),
    )


def _next_goal(chosen: Certified, tested: Certified, trivial: float) -> float:
    certified, holdout_bound = chosen.certificate.certified_risk, tested.certificate.certified_risk
    if certified >= trivial:
        return trivial
    return holdout_bound if tested is not chosen and certified >= holdout_bound else 0.8 * certified


def _assumptions(split: Split) -> list[str]:
    clipped = "The loss compares the prediction with the target, both clipped to its range."
    return [
        "The rows that have a target, and new rows, are independent draws from one distribution. Time "
        "series, repeated subjects and duplicated rows are not.",
        "The file's dialect, the column types and the set of labels count as known beforehand.",
        "The seed, the columns, the learner, the method and any ranges or settings that you gave were fixed "
        "before you saw a result. After K attempts, ask for delta / K.",
        *[clipped] * isinstance(split.target, NumericTarget),
    ]


def _clipped_share(split: Split, chosen: Certified) -> float | None:
    if not isinstance(split.target, NumericTarget):
        return None
    values = split.table.numbers(split.target.name)[chosen.rows]
    return float(np.mean((values < split.target.low) | (values > split.target.high)))


def _clipping(split: Split, chosen: Certified, share: float | None) -> list[str]:
    if not isinstance(target := split.target, NumericTarget):
        return []
    return [
        f"Errors are measured against the target clipped to [{target.low:.10g}, {target.high:.10g}]; "
        f"{share:.2%} of the {'test' if chosen.method == 'holdout' else 'training'} "
        "targets lay outside that range. The error against the unclipped target is not bounded, and can be "
        "far larger."
    ]


def _described(settings: Mapping[str, Any]) -> dict[str, Any]:
    """Settings as plain values, without the seed, which is reported on its own."""
    plain = {
        name: value.item() if isinstance(value, np.generic) else value for name, value in settings.items()
    }
    return {
        name: value if isinstance(value, str | int | float) else one_line(value)
        for name, value in plain.items()
        if value is not None and name != "random_state"
    }
