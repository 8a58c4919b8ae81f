"""Reading a table, training the models that the options ask for, and reporting the least bound."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import fields, replace
from typing import Any

import numpy as np

from stabgen.assessment.certification import choice, dependence, user_models
from stabgen.assessment.certification.division import divided
from stabgen.assessment.certification.forecast import rows_needed
from stabgen.assessment.certification.options import METHODS, Attempt, Options
from stabgen.assessment.certification.record import Alternative
from stabgen.assessment.certification.result import TableCertificate
from stabgen.assessment.certification.task import Certified, Task
from stabgen.assessment.estimator_specs import located_learner
from stabgen.data.columns import feature_names
from stabgen.data.inputs import takes_raw_columns
from stabgen.data.pilot import Split, split_table
from stabgen.data.tables import Table, as_table
from stabgen.data.tables.options import as_names
from stabgen.data.targets import NumericTarget
from stabgen.errors import option
from stabgen.text import one_line, shown
from stabgen.validation import DELTA, SEED, ArgumentError, Integers, Range, flag, one_of

_GOAL = Range("a risk above 0 and at most 1", 0, 1, includes_high=True)
_HOLDOUT_SHARE = Range("a share above 0 and at most 0.9", 0, 0.9, includes_high=True)
_DEFAULT_HOLDOUT_SHARE = 0.2
_NEVER_SEEN = (
    "The bound is void if the model saw any of these rows, in training or in tuning. stabgen cannot check "
    "that."
)


def certify(
    frame: Any,
    target: Any,
    *,
    learner: Any = None,
    estimator: Any = None,
    model: Any = None,
    method: str | None = None,
    group: Any = None,
    independent: bool = False,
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

    Whatever the options, ``certified_risk`` is about exactly the ``model`` of the result. With no other
    option than the target, it tries several models and a constant, and returns the best.

    Parameters
    ----------
    frame : DataFrame or path
        Rows drawn independently from the distribution that new rows will come from.
    target : str
        The column to predict.
    learner : str or Learner, optional
        One of logistic, svm, kernel_svm, ridge, kernel_ridge, huber, sgd and subbagging. For a ``method`` or
        ``params``, the default is logistic for two classes, subbagging for more, and ridge for a number. It
        may also be a `Learner`, its class or its dotted name, whose constant then rests on its author's
        proof.
    estimator : estimator, class or dotted name, optional
        Any scikit-learn-compatible estimator, of which an unfitted copy is trained. A Pipeline, or a search
        over one, gets the raw columns under their names. Any other gets numbers in their own units, text as
        one-hot codes and the mean in a gap. Both get the table's own labels or units. stabgen's linear and
        kernel estimators count as the ``learner`` that they stand for. A precomputed kernel is refused.
    model : fitted model, optional
        A model that was fitted elsewhere. It must never have seen these rows. A copy of it is tested on
        the columns that it was fitted to. If it recorded no names, list them in its order as ``features``.
        For a number with no range, the pilot sets the scale of the loss.
    method : {"best", "stability", "out_of_bag", "holdout"}, optional
        How the risk is bounded. The default is "best", which shares ``delta`` equally among up to four
        models and a constant. It is the holdout for an ``estimator``, a ``model`` or a number with no range,
        and otherwise, with a ``learner`` or ``params``, out_of_bag for subbagging and stability for the
        rest. "out_of_bag" subbags an ``estimator``.
    group : str, optional
        The column that names each row's subject. No subject is on both sides of a split, and the bound
        counts subjects. The risk is then the loss on a random row of a new subject. The column is no feature
        unless ``features`` lists it.
    independent : bool, default False
        State that the rows, or the subjects of ``group``, are independent draws, though they repeat, share
        identifiers or are in the order of a date.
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
        scales, and a numeric target, there is no pilot. A figure in the target's units needs its range.
    pilot_share : float, default 0.1
        The share of the rows in the pilot, which has at least ten. The pilot sets the preprocessing and
        the tuned settings, and no bound counts its rows.
    loss : {"squared", "absolute"}, optional
        For a numeric target. For classes the certificate is always on the error rate.
    vote : {"randomised", "majority"}, optional
        How a subbagged classifier predicts; randomised by default. The majority's bound is twice as large.
    params : mapping, optional
        Settings of the learner or the estimator, chosen without the table. ``step__name`` reaches a nested
        one. A learner's strength, such as ``C``, turns its tuning off. For subbagging, ``estimator`` names
        another base than a tree.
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
        holds a frozen part, or its answers depend on chance or on the other rows in the call. Also for a
        table whose rows look dependent, unless ``group`` or ``independent`` settles that.

    See Also
    --------
    load_model : Open a model that was saved.

    Notes
    -----
    "best" tries a named learner by its own method and by a holdout, and an estimator by "holdout" and
    "out_of_bag". From 4,000 test rows on it tries only holdouts, which are the tightest there. A model that
    fails is left out with a notice, and its share of ``delta`` is lost.

    With another method and no named model, "holdout" returns the constant if that wins in tuning. The other
    two have no ``delta`` left for a constant, so they stop if their model is clearly worse than one. A model
    that you name is then returned however it does.

    A pipeline or a fitted model gets a frame's cells unchanged, and a file's text as it is written. A file's
    numbers are parsed, and true and false become booleans. An empty cell is NaN, and so is a word that pandas
    takes for missing, unless it was a label of the training table. A new date must have a time zone exactly
    if its column had one. With ``missing``, ``decimal`` or ``text_columns``, a frame is read as a file is.

    A file does not say whether a fitted model met None, 007 or $5 as text. So it is also offered the cells as
    ``pandas.read_csv`` gives them, and as they are written. If its answers differ, `certify` stops.

    References
    ----------
    Clopper and Pearson (1934) give the holdout bound for classes, and Hoeffding (1963, Theorem 1) that for
    a number. The stability bound is `stabgen.bounds.risk`. docs/learners.md derives the out-of-bag bound.

    Examples
    --------
    >>> x = np.random.default_rng(0).normal(size=2000)
    >>> table = {"x": x, "side": np.where(x > 0, "right", "left")}
    >>> certificate = certify(table, "side")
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
    is_open = not flag("independent", independent)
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
    if group is not None and table.find(group, "group") == table.find(target, "target"):
        raise ArgumentError("group", group, "a column other than the target")
    if group is not None and features is None and not hasattr(model, "feature_names_in_"):
        drop = [*as_names("drop", () if drop is None else drop), table.find(group, "group")]
    raw_names = _raw_names(table, table.find(target, "target"), options, features, drop)
    choices = {"positive": positive, "task": task, "features": features, "drop": drop, "ranges": ranges}
    split = split_table(
        table, target, pilot_share=pilot_share, seed=seed, encodes=not raw_names, group=group, **choices
    )
    if model is not None:
        split = user_models.with_models_classes(split, model)
    kinds = dependence.repeats(split, raw_names or list(split.encoder.parts))
    repeated = int(split.subjects.max() - kinds.max())
    if is_open:
        dependence.check_independent(split, kinds, getattr(frame, "index", None))
    copies = kinds if is_open and repeated else None
    division = divided(split, share if model is None else None, copies, seed)
    if isinstance(split.target, NumericTarget) and split.target.name not in split.ranges:
        split = _scaled_by(split, division.train)
    kinds = split.subjects if copies is None else copies
    work = Task(split, seed, division, kinds, raw_names, _frame_labels(frame, table))

    attempts, comparison = options.attempts(work)
    tried = choice.trained(work, attempts, delta)
    chosen = choice.least(work, tried)
    if options.names_no_model:
        choice.check_beats_constant(work, chosen)
    holdouts = tried if comparison is None else choice.trained(work, [comparison], delta)
    tested = choice.least(work, [each for each in holdouts if each.method == "holdout"])
    share = share if model is None else 1.0
    return _result(
        work, attempts, tried, chosen, tested, delta=delta, goal=goal, share=share, repeated=repeated
    )


def _scaled_by(split: Split, train: Integers) -> Split:
    """With no stated range, the training rows set a scale for the loss, and no target is clipped."""
    name = split.target.name
    target = replace(NumericTarget.spanning(name, split.table.numbers(name)[train]), is_stated=False)
    return replace(split, target=target, y=target.encode(split.table))


def _refuse_beside(given: str, **others: Any) -> None:
    for name, value in others.items():
        if value is not None:
            raise ArgumentError(name, value, f"left out when {option(given)} is given")


def _raw_names(
    table: Table, target: str, options: Options, features: Sequence[str] | None, drop: Sequence[str] | None
) -> list[str] | None:
    """The columns of a model that brings its own preprocessing, or None for any other."""
    if options.model is None and not takes_raw_columns(options.estimator):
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
    task: Task,
    attempts: list[Attempt],
    tried: list[Certified],
    chosen: Certified,
    tested: Certified,
    *,
    delta: float,
    goal: float | None,
    share: float,
    repeated: int,
) -> TableCertificate:
    split, model = task.split, chosen.model
    trivial = task.trivial_risk(model.loss, chosen.rows)
    if goal is None:
        goal = _next_goal(chosen, tested, trivial)
    if task.may_have_copies:
        split.table.note(
            f"{repeated:,} of the {split.subjects.max() + 1:,} {split.unit} repeat an earlier one. The bound "
            "holds whether they are copies or chance. If they are chance, "
            f"{option('independent', True)} may lower it."
        )
    is_fitted_elsewhere = not chosen.training_n
    clipped_share = _clipped_share(split)
    proved = replace(
        chosen.certificate,
        delta=delta,
        settings_tried=len(attempts),
        assumptions=(*_assumptions(task), *chosen.certificate.assumptions),
    )
    return TableCertificate(
        **{item.name: getattr(proved, item.name) for item in fields(proved)},
        model=model,
        method=chosen.method,
        alternatives=tuple(Alternative(e.learner, e.method, e.certificate.certified_risk) for e in tried),
        # The choice among holdouts saw the test rows, so each of them takes its share.
        class_bounds=chosen.class_bounds(delta / max(1, sum(each.method == "holdout" for each in attempts))),
        trivial_risk=trivial,
        model_risk=task.mean(task.losses(model.loss, chosen.codes, chosen.rows), chosen.rows),
        is_constant=chosen.is_constant,
        constant_answer=model.target.decode(chosen.codes[:1]).tolist()[0] if chosen.is_constant else None,
        holdout_bound=tested.certificate.certified_risk,
        holdout_risk=tested.certificate.empirical_risk,
        holdout_n=tested.certificate.n,
        holdout_method=tested.certificate.bound,
        holdout_share=share,
        learner=chosen.learner,
        settings=_described(chosen.settings),
        training_n=chosen.training_n,
        pilot_n=split.pilot_size,
        seed=task.seed,
        clipped_share=clipped_share,
        repeated_rows=repeated,
        group=split.group,
        goal=goal,
        rows_needed=rows_needed(chosen, goal, len(split.order)),
        notices=tuple(split.table.notices),
        caveats=(*_clipping(split, clipped_share), *[_NEVER_SEEN] * is_fitted_elsewhere),
    )


def _next_goal(chosen: Certified, tested: Certified, trivial: float) -> float:
    certified, holdout_bound = chosen.certificate.certified_risk, tested.certificate.certified_risk
    if certified >= trivial:
        return trivial
    return holdout_bound if tested is not chosen and certified >= holdout_bound else 0.8 * certified


def _assumptions(task: Task) -> list[str]:
    split = task.split
    in_range = "New targets lie within the stated range. Beyond it, the loss is against the nearer end."
    return [
        f"The rows that have a target{', apart from exact copies' * task.may_have_copies}, and new rows, are "
        "independent draws from one distribution. Near-copies, and subjects or times that no column names, "
        "cannot be seen."
        if split.group is None
        else f"The subjects in {shown(split.group)}, and new ones, are independent draws from one "
        "distribution. Each weighs the same, however many rows it has.",
        "The file's dialect, the column types and the set of labels count as known beforehand.",
        "The seed, the columns, the learner, the method and any ranges or settings that you gave were fixed "
        "before you saw a result. After K attempts, ask for delta / K.",
        *[in_range] * (not task.classifies and not task.lacks_range),
    ]


def _clipped_share(split: Split) -> float | None:
    if not isinstance(target := split.target, NumericTarget):
        return None
    values = split.table.numbers(target.name)
    return float(np.mean(target.clipped(values) != values))


def _clipping(split: Split, share: float | None) -> list[str]:
    if not share or not isinstance(target := split.target, NumericTarget):
        return []
    return [
        f"Errors are measured against the target clipped to [{target.low:.10g}, {target.high:.10g}], and "
        f"{share:.2%} of the targets lie outside that range. The error against the unclipped target is not "
        "bounded, so no figure is given in its units."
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
