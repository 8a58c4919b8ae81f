"""``stabgen predict``."""

import csv
import re
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from stabgen.cli import table_options as shared
from stabgen.cli.outputs import OUTPUT, check_not_input, overwrite_option, reserve_stdout

if TYPE_CHECKING:
    import pandas as pd

_COLUMN = re.compile(r"prediction|(probability|score) of .*", re.DOTALL)
_OTHER_FORMATS = (".xlsx", ".xls", ".parquet", ".json", ".gz")


@click.command("predict")
@click.argument("directory", metavar="DIR", type=click.Path(path_type=Path))
@click.argument("path", metavar="TABLE")
@click.option("--out", required=True, type=OUTPUT, metavar="FILE", help="The CSV for the predictions.")
@click.option("--scores", is_flag=True, help="Add each class's probability, or else the model's score.")
@click.option(
    "--allow-pickle/--no-pickle", help="Open a model whose loading runs code.  [default: --no-pickle]"
)
@overwrite_option
@shared.reader_options
@shared.spelling_flags()
def command(
    directory: Path, path: str, out: Path, scores: bool, allow_pickle: bool, overwrite: bool, **given: Any
) -> None:
    """Predict each row of TABLE with the model that certify --save stored in DIR.

    An estimator that is not stabgen's own is stored as a pickle. Loading one runs code, so it takes
    --allow-pickle, which is only for a folder that you trust.

    \b
      stabgen predict loan-model new.csv --out answers.csv
    """
    from stabgen.assessment.certification.model import load_model
    from stabgen.assessment.certification.storage import check_apart

    check_apart("--out", out, directory)
    check_not_input("--out", out, [path])

    def blocks() -> Iterable["pd.DataFrame"]:
        reserve_stdout()  # it may be where the predictions go
        model = load_model(directory, allow_pickle=allow_pickle)
        with shared.reading(path, given, like=model.template) as table:
            yield from model.prediction_blocks(table, scores=scores)

    write_predictions(blocks(), out, overwrite=overwrite)


def check_out(path: Path, *, overwrite: bool) -> Path:
    """Refuse a file that predictions cannot or must not replace."""
    from stabgen.files import check_output

    if path.suffix.lower() in _OTHER_FORMATS:
        raise ValueError(f"--out is written as CSV, so {path.name} would not open. End its name in .csv.")
    return check_output("--out", path, "earlier predictions", _holds_predictions, overwrite=overwrite)


def _holds_predictions(path: Path) -> bool:
    """Not if someone has added a column, with or without a name."""
    with path.open(encoding="utf-8-sig", errors="replace", newline="") as file:
        try:
            header = next(rows := csv.reader(file), [])
            is_ours = header[:1] == ["prediction"] and all(map(_COLUMN.fullmatch, header))
            return is_ours and all(len(row) <= len(header) for row in rows)
        except csv.Error:
            return False


def write_predictions(blocks: Iterable["pd.DataFrame"], path: Path, *, overwrite: bool) -> None:
    from stabgen.files import output
    from stabgen.spreadsheets import csv_bytes

    count = 0
    with output(check_out(path, overwrite=overwrite)) as file:
        for block in blocks:
            file.write(csv_bytes(block, with_header=not count))
            count += len(block)
    click.echo(f"Wrote {count:,} predictions to {path}", err=True)
