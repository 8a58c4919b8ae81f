"""``stabgen certify``."""

from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from stabgen.cli import table_options as shared
from stabgen.cli.outputs import OUTPUT, check_not_input, json_option, overwrite_option, print_json
from stabgen.cli.predict import check_out, write_predictions

if TYPE_CHECKING:
    from stabgen.data.tables import Table


@click.command("certify")
@shared.column_options
@click.option("--learner", metavar="NAME", help=f"{shared.LEARNER_HELP} Default: several.")
@click.option("--estimator", metavar="DOTTED.NAME", help="Any scikit-learn estimator, or its class.")
@click.option(
    "--method",
    type=click.Choice(["best", "stability", "out_of_bag", "holdout"]),
    help="How to bound the risk. Default: best, which tries several models, unless you name or set one.",
)
@click.option(
    "--group", metavar="COLUMN", help="The column that names each row's subject, which the bound then counts."
)
@click.option(
    "--independent",
    is_flag=True,
    help="State that the rows are independent, whatever repeats or dates they hold.",
)
@click.option(
    "--holdout-share", type=float, help="The share of the rows that a holdout tests.  [default: 0.2]"
)
@click.option("--delta", type=float, default=0.05, show_default=True, help="The chance that the bound fails.")
@click.option("--seed", type=int, default=0, show_default=True, help="Of the split. Do not shop for one.")
@click.option("--loss", metavar="NAME", help="For a numeric target: squared or absolute.")
@click.option("--vote", metavar="NAME", help="For subbagged classes: randomised (the default) or majority.")
@click.option(
    "--param", "params", multiple=True, metavar="KEY=VALUE", help="Fix a setting, such as C=0.01 or svc__C=3."
)
@click.option("--goal", type=float, help="The risk for which to estimate the rows needed.")
@shared.range_option
@shared.pilot_option
@click.option("--predict", metavar="TABLE", help="Predict the rows of this file with the certified model.")
@click.option("--out", type=OUTPUT, metavar="FILE", help="The CSV for the predictions.")
@click.option("--save", type=OUTPUT, metavar="DIR", help="Store the model, for stabgen predict.")
@overwrite_option
@json_option
@shared.reader_options
@shared.spelling_flags()
def command(path: str, target: str, as_json: bool, overwrite: bool, **given: Any) -> None:
    """Train a model on TABLE, and prove a bound on its risk on new rows.

    TABLE is a CSV, TSV, xlsx or Parquet file, gzipped or not. A dotted name is also sought in the working
    directory, and its code is run.

    \b
      stabgen certify loans.csv --target default --save loan-model
      stabgen certify loans.csv --target default --estimator sklearn.ensemble.HistGradientBoostingClassifier
    """
    predict, out, save = given["predict"], given["out"], given["save"]
    if (predict is None) != (out is None):
        raise ValueError("--predict TABLE and --out FILE go together. Give both, or neither.")
    _check_outputs(save, out, [path, predict], overwrite=overwrite)
    names = ("learner", "estimator", "method", "holdout_share", "delta", "seed", "loss", "vote", "goal")
    settings = {name: given[name] for name in (*names, "pilot_share", "group", "independent")}
    settings["ranges"] = shared.parsed_ranges(given["ranges"])
    settings["params"] = shared.parsed_settings("--param", given["params"])
    with ExitStack() as context:
        with shared.reading(path, given) as table:
            like = table.template_for(target)
            settings |= shared.column_choices(table, given)
            if predict is not None:
                new_rows = context.enter_context(shared.reading(predict, {}, like=like))
                _check_columns(new_rows, table, target, settings)

            from stabgen.assessment.certification import certify

            certificate = certify(table, target, **settings)

        # The training is done, so one result that cannot be handed over must not cost the others.
        failures: list[Exception] = []
        with _kept_in(failures):
            if as_json:
                print_json(certificate.to_dict())
            else:
                click.echo(str(replace(certificate, notices=())))
        if save is not None:
            with _kept_in(failures):
                certificate.save(save, overwrite=overwrite)
                click.echo(f"Saved the model in {save}", err=True)
        if out is not None:
            with _kept_in(failures):
                write_predictions(certificate.model.prediction_blocks(new_rows), out, overwrite=overwrite)
    if failures:
        for failure in failures[:-1]:
            click.echo(f"Error: {failure}", err=True)
        raise failures[-1]


@contextmanager
def _kept_in(failures: list[Exception]) -> Iterator[None]:
    try:
        yield
    except (ValueError, OSError) as error:
        failures.append(error)


def _check_outputs(save: Path | None, out: Path | None, inputs: list[str | None], *, overwrite: bool) -> None:
    from stabgen.assessment.certification.storage import check_apart, check_destination

    if save is not None:
        check_destination("--save", save, overwrite=overwrite)
    if out is not None:
        check_not_input("--out", out, inputs)
        if save is not None:
            check_apart("--out", out, save)
        check_out(out, overwrite=overwrite)


def _check_columns(new_rows: "Table", table: "Table", target: str, settings: Mapping[str, Any]) -> None:
    """Refuse, before training, new rows that lack a feature or have a word among its numbers."""
    from stabgen.data.columns import feature_names, looks_like_identifier

    table, new_rows = table.quiet(), new_rows.quiet()
    group = settings.get("group") and table.find(settings["group"], "group")
    for name in feature_names(table, table.find(target, "target"), settings["features"], settings["drop"]):
        try:
            is_numeric = table.is_numeric(name)
            column = table.numbers(name) if is_numeric else table.labels(name)
        except (ValueError, TypeError):  # a fault of the training table, which is for certify to judge
            continue
        if name == group or looks_like_identifier(name, column) or table.text([name])[name].nunique() == 1:
            continue  # the model may do without it
        found = new_rows.find(name, "a feature")
        if is_numeric:
            new_rows.following({name: table.convention(name)}).numbers(found)
