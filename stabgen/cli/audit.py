"""``stabgen audit``."""

from dataclasses import replace
from typing import Any

import click

from stabgen.cli import figure_files
from stabgen.cli import table_options as shared
from stabgen.cli.outputs import check_not_input, json_option, overwrite_option, print_json

_ALL_ROWS_UP_TO, _SAMPLED_ROWS = 1000, 200
_PREPARED = "The columns were encoded once, for the whole table, and that is not part of the audit."
_SCALED = "The target was mapped onto [-1, 1] by its range, so losses and predictions are on that scale."
_AUDIT_OPTIONS = ("on", "loss", "loss_bound", "margin", "claimed_gamma", "label", "change", "seed", "n_jobs")


@click.command("audit")
@shared.column_options
@click.option(
    "--estimator",
    required=True,
    metavar="DOTTED.NAME",
    help="An estimator or its class, such as sklearn.svm.SVC, a Learner, or a built-in one, such as ridge.",
)
@click.option("--param", "params", multiple=True, metavar="KEY=VALUE", help="A parameter of it. Repeatable.")
@click.option("--label", metavar="TEXT", help="What the output calls it.")
@click.option(
    "--on",
    type=click.Choice(["loss", "prediction"]),
    default="loss",
    help="What to compare.",
    show_default=True,
)
@click.option(
    "--loss",
    metavar="NAME",
    help="ramp, symmetric_ramp, brier, zero_one, squared, absolute, or the dotted name of a function.",
)
@click.option("--loss-bound", type=float, help="The largest value of the loss, or inf.  [default: 1]")
@click.option("--margin", type=float, help="The width of a ramp.")
@click.option("--claimed-gamma", type=float, help="A constant of the loss to test.")
@click.option(
    "--rows",
    metavar="N|all",
    help=f"How many rows to audit.  [default: all of {_ALL_ROWS_UP_TO:,} or fewer, else {_SAMPLED_ROWS}]",
)
@click.option(
    "--probes", metavar="TABLE", help="Watch the model on this file's rows.  [default: TABLE's own]"
)
@click.option(
    "--change",
    type=click.Choice(["auto", "remove", "replace", "drop_members"]),
    default="auto",
    show_default=True,
    help="How a row is left out. drop_members needs a bagged ensemble, and no refit.",
)
@click.option(
    "--tail",
    "tails",
    type=float,
    multiple=True,
    metavar="SIZE",
    help="Give the share of changes above it. Repeatable.",
)
@click.option("--seed", type=int, default=0, show_default=True, help="Of the samples and of the estimator.")
@click.option(
    "--jobs", "-j", "n_jobs", type=int, default=1, show_default=True, help="Workers; -1 for every core."
)
@figure_files.option("each row's change")
@figure_files.option("the tail of the changes", "--plot-tail")
@overwrite_option
@json_option
@shared.reader_options
@shared.spelling_flags()
def command(path: str, target: str, probes: str | None, as_json: bool, overwrite: bool, **given: Any) -> None:
    """Measure how far one row of TABLE moves an estimator's loss or predictions.

    The largest change in the loss is a lower estimate of gamma. The class is also sought in the working
    directory, and its code is run.

    \b
      stabgen audit loans.csv --target default --estimator sklearn.svm.SVC --param C=0.1
    """
    from stabgen.validation import NON_NEGATIVE

    tails = [NON_NEGATIVE.number("--tail", size) for size in given["tails"]]
    plots = {name: given[name] for name in ("plot", "plot_tail") if given[name] is not None}
    for name, file in plots.items():
        flag = f"--{name.replace('_', '-')}"
        check_not_input(flag, file, [path, probes])
        figure_files.check(file, flag, overwrite=overwrite)
    if len({file.resolve() for file in plots.values()}) < len(plots):
        raise ValueError("--plot and --plot-tail must name different files.")
    with shared.reading(path, given) as table:
        table.find(target, "target")

        from stabgen.assessment.auditing import audit
        from stabgen.core.learner import Learner
        from stabgen.data.whole_table import WholeTable

        estimator = _estimator(given["estimator"], shared.parsed_settings("--param", given["params"]))
        task = _task_of(estimator, len(table.lines))
        choices = shared.column_choices(table, given)
        whole = WholeTable.of(table, target, **{**choices, "task": choices["task"] or task})
    taker = estimator
    if isinstance(estimator, dict):  # a learner gets what our own estimators get
        taker = Learner() if task == "classification" else None
    X, y = whole.rows_for(taker)
    is_scaled = whole.target.kind == "numeric" and y.tolist() == whole.y.tolist()
    points, clipped = None, list[str]()
    if probes is not None:
        with shared.reading(probes, {}, like=table.template_for(target)) as other:
            points = whole.rows_for(taker, other)
            clipped = _check_probe_targets(whole.target, other, is_scaled)
    options = {name: given[name] for name in _AUDIT_OPTIONS}
    result = audit(estimator, X, y, probes=points, rows=_rows(given["rows"], len(y)), **options)
    prepared = [_PREPARED] * (list(getattr(X, "columns", ())) != whole.features)
    result = replace(result, notices=(*result.notices, *prepared, *[_SCALED] * is_scaled, *clipped))
    # The matrix may be too large to keep, and that must not lose the rest of the audit.
    shares = {}
    try:
        shares = {f"{size:g}": result.tail(size) for size in tails}
        for name, file in plots.items():
            figure_files.draw(file, getattr(result, name), inches=(6.4, 4.6), overwrite=overwrite)
    finally:
        if as_json:
            print_json({**result.to_dict(), "tail": shares, "lines": whole.table.lines.tolist()})
        else:
            click.echo(result.describe([f"{table.row_unit} {line}" for line in whole.table.lines]))
            for size, share in shares.items():
                click.echo(f"Share of changes in the {result.quantity} above {size}: {share:.4g}")


def _estimator(name: str, params: dict[str, Any]) -> Any:
    """An estimator, or the mapping of a learner."""
    from stabgen.assessment.auditing.audited import is_learner
    from stabgen.importing import locate
    from stabgen.learners.loading import instantiate
    from stabgen.learners.registry import LEARNERS

    built_in = ", ".join(LEARNERS)
    allowed = f"the dotted name of an estimator or of a class, such as sklearn.svm.SVC, or one of {built_in}"
    if name in LEARNERS or is_learner(locate("--estimator", name, allowed)):
        return {**params, "name": name}
    return instantiate("--estimator", name, params)


def _task_of(estimator: Any, n: int) -> str | None:
    """The task that it is for, if it says."""
    from sklearn.base import is_regressor

    from stabgen.learners.estimator_losses import is_classifier
    from stabgen.learners.scored import Penalised
    from stabgen.simulation.registry import requested_learner

    if isinstance(estimator, dict):
        learner = requested_learner(estimator, max(n, 2)).learner
        if learner.classifies:
            return "classification"
        return "regression" if isinstance(learner, Penalised) else None
    if is_classifier(estimator):
        return "classification"
    return "regression" if hasattr(estimator, "__sklearn_tags__") and is_regressor(estimator) else None


def _check_probe_targets(target: Any, probes: Any, is_scaled: bool) -> list[str]:
    """Refuse a label that would count as the first class, and return a notice of any clipped numbers."""
    from stabgen.text import listed, shown

    name = probes.find(target.name, "target")
    probes = probes.without_repeated_headers(name)
    probes = probes.take(~probes.is_missing(name))
    if target.kind == "numeric":
        values = probes.numbers(name)
        outside = int(((values < target.low) | (values > target.high)).sum())
        notice = f"The targets of {outside:,} probe(s) lie outside that range, and were clipped."
        return [notice] * (is_scaled and outside > 0)
    column = probes.labels(name)
    unknown = [label for key, label in zip(column.keys, column.values, strict=True) if key not in target.keys]
    # With --positive, the first class is every other label.
    if unknown and None not in target.keys:
        raise ValueError(
            f"The probes' target {shown(name)} has labels that the training table lacks: {listed(unknown)}. "
            f"Its labels are {listed(target.labels)}."
        )
    return []


def _rows(text: str | None, n: int) -> int | None:
    from stabgen.validation import ArgumentError

    if text is None and n > _ALL_ROWS_UP_TO:
        click.echo(f"Auditing a sample of {_SAMPLED_ROWS} of the {n:,} rows (override: --rows).", err=True)
        return _SAMPLED_ROWS
    if text is None or text == "all":
        return None
    if not text.isdecimal() or not int(text):
        raise ArgumentError("--rows", text, "a whole number >= 1, or all")
    return int(text)
