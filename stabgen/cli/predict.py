"""``stabgen predict``."""

from pathlib import Path
from typing import Any

import click

from stabgen.cli import table_options as shared


@click.command("predict")
@click.argument("directory", metavar="DIR", type=click.Path(path_type=Path))
@click.argument("path", metavar="TABLE")
@click.option(
    "--out",
    required=True,
    type=click.Path(path_type=Path),
    metavar="FILE",
    help="The CSV for the predictions.",
)
@click.option("--scores", is_flag=True, help="Add each class's probability, or else the model's score.")
@click.option("--no-pickle", is_flag=True, help="Refuse a model whose loading would run code.")
@shared.reader_options
def command(directory: Path, path: str, out: Path, scores: bool, no_pickle: bool, **given: Any) -> None:
    """Predict the rows of TABLE with the model that certify --save stored in DIR.

    An estimator that is not stabgen's own is stored as a pickle, and loading a pickle runs code. Open only
    folders that you trust, or pass --no-pickle.

    \b
      stabgen predict loan-model new.csv --out answers.csv
    """
    from stabgen.assessment.certification.model import load_model
    from stabgen.assessment.certification.storage import model_files

    shared.check_output("--out", out, [path, *map(str, model_files(directory))])
    model = load_model(directory, allow_pickle=not no_pickle)
    with shared.reading(path, given, like=model.template) as table:
        columns = {"prediction": model.predict(table), **(_scores(model, table) if scores else {})}
    write_predictions(columns, out)


def _scores(model: Any, table: Any) -> dict[str, Any]:
    if hasattr(model, "predict_proba"):
        name, values = "probability", model.predict_proba(table)
    elif hasattr(model, "decision_function"):
        name, values = "score", model.decision_function(table)
    else:
        raise ValueError("This model has no probabilities or scores. Leave out --scores.")
    if values.ndim == 1:
        return {f"{name} of {model.classes_[1]}": values}
    return {f"{name} of {label}": column for label, column in zip(model.classes_, values.T, strict=True)}


def write_predictions(columns: dict[str, Any], path: Path) -> None:
    import pandas as pd

    from stabgen.files import write_csv

    write_csv(pd.DataFrame(columns), path)
    click.echo(f"Wrote {len(columns['prediction']):,} predictions to {path}", err=True)
