"""``stabgen select``."""

from contextlib import ExitStack
from pathlib import Path
from typing import Any

import click

from stabgen.cli import table_options as shared
from stabgen.cli.outputs import json_option, print_json


@click.command("select")
@shared.column_options
@click.option("--epsilon", type=float, required=True, help="The privacy of the choice.")
@click.option(
    "--learner", "learners", multiple=True, metavar="NAME", help=f"{shared.LEARNER_HELP} Repeatable."
)
@click.option("--grid", multiple=True, metavar="KEY=V1,V2", help="Settings to choose among. Repeatable.")
@click.option(
    "--mechanism",
    type=click.Choice(["exponential", "permute_and_flip"]),
    default="exponential",
    show_default=True,
)
@click.option("--seed", type=int, help="Simulate the choice. The result is then NOT private.")
@click.option(
    "--disclose", is_flag=True, help="Also print the losses and the certificate, which are NOT private."
)
@click.option("--delta", type=float, default=0.05, show_default=True, help="Of that certificate.")
@click.option("--public", metavar="SAMPLE", help="A table of like rows that need no protection.")
@shared.range_option
@json_option
@shared.reader_options
@shared.spelling_flags()
def command(
    path: str, target: str, public: str | None, learners: tuple[str, ...], as_json: bool, **given: Any
) -> None:
    """Choose among stable learners or their settings, with differential privacy for every row of TABLE.

    The column types, the labels and the scaling come from a --public sample, or from a --range or --text
    for each column. Bad values in TABLE are mapped by a fixed rule, without notice.

    --grid takes any setting of the estimators, such as C or estimator__max_depth, and up to 1,000 candidates.
    Without it, the choice is among four margins for a linear classifier, three values of gamma for a linear
    regressor, three bandwidths for a kernel and four depths for subbagging.

    \b
      stabgen select loans.csv --target default --epsilon 1 --public sample.csv --grid C=0.001,0.01
    """
    from stabgen.assessment.selection.from_table import prepare_rows, select_on_table

    grid = shared.parsed_settings("--grid", given["grid"], as_lists=True)
    ranges = shared.parsed_ranges(given["ranges"])
    with ExitStack() as stack:
        table, sample = stack.enter_context(shared.reading(path, given, protected=True)), None
        if public is not None and Path(public).exists() and Path(public).samefile(path):
            raise ValueError("--public must be another file than TABLE, since its rows are not protected.")
        if public is not None:
            sample = stack.enter_context(shared.reading(public, {**given, "last_row": None}))
        rows = prepare_rows(table, target, sample, ranges=ranges, **shared.column_choices(table, given))

    options = {name: given[name] for name in ("epsilon", "mechanism", "seed", "disclose", "delta")}
    selection = select_on_table(rows, learners, grid, **options)
    if as_json:
        print_json(selection.to_dict())
    else:
        click.echo(selection)
