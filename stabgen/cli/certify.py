"""``stabgen certify``."""

from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import Any

import click

from stabgen.cli import table_options as shared
from stabgen.cli.predict import write_predictions


@click.command("certify")
@shared.column_options
@click.option(
    "--learner",
    metavar="NAME",
    help=f"{shared.LEARNER_HELP} Default: by target.",
)
@click.option("--estimator", metavar="DOTTED.NAME", help="Any scikit-learn estimator, or its class.")
@click.option(
    "--method",
    type=click.Choice(["best", "stability", "out_of_bag", "holdout"]),
    help="How to bound the risk; best returns the model with the least bound. Default: by learner.",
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
@click.option("--out", type=click.Path(path_type=Path), metavar="FILE", help="The CSV for the predictions.")
@click.option(
    "--save", type=click.Path(path_type=Path), metavar="DIR", help="Store the model, for stabgen predict."
)
@shared.json_option
@shared.reader_options
def command(
    path: str,
    target: str,
    predict: str | None,
    out: Path | None,
    save: Path | None,
    as_json: bool,
    **given: Any,
) -> None:
    """Train a model on TABLE, and prove a bound on its risk on new rows.

    TABLE is a CSV, TSV, xlsx or Parquet file, gzipped or not. For the least bound, pass --method best or a
    good --estimator. A dotted name is also sought in the working directory, and its code is run.

    \b
      stabgen certify loans.csv --target default --method best --save loan-model
      stabgen certify loans.csv --target default --estimator sklearn.ensemble.HistGradientBoostingClassifier
    """
    if (predict is None) != (out is None):
        raise ValueError("--predict TABLE and --out FILE go together. Give both, or neither.")
    if out is not None:
        shared.check_output("--out", out, [path, predict])
    if save is not None:
        from stabgen.assessment.certification.storage import check_apart, check_destination

        check_destination("--save", save, overwrite=False)
        if out is not None:
            check_apart("--out", out, save)
    names = ("learner", "estimator", "method", "holdout_share", "delta", "seed", "loss", "vote", "goal")
    settings = {name: given[name] for name in (*names, "pilot_share")}
    settings["ranges"] = shared.parsed_ranges(given["ranges"])
    settings["params"] = shared.parsed_settings("--param", given["params"])
    with ExitStack() as files:
        table = files.enter_context(shared.reading(path, given))
        template = table.template_for(target)
        new_rows = predict and files.enter_context(shared.reading(predict, {}, like=template))

        from stabgen.assessment.certification import certify

        certificate = certify(table, target, **settings, **shared.column_choices(table, given))
        if save is not None:
            certificate.save(save)
            click.echo(f"Saved the model in {save}", err=True)
        if new_rows and out is not None:
            write_predictions({"prediction": certificate.model.predict(new_rows)}, out)
        text = str(replace(certificate, notices=()))
    if as_json:
        shared.print_json(certificate.to_dict())
    else:
        click.echo(text)
