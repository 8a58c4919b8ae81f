"""``stabgen refute``: search for a stable learner that breaks a bound."""

from pathlib import Path
from typing import Any

import click

from stabgen.cli import figure_files
from stabgen.cli.outputs import json_option, overwrite_option, print_json


def _values(_: click.Context, __: click.Parameter, text: str | None) -> Any:
    if text is None:
        return None
    try:
        if ":" in text:
            low, high = map(float, text.split(":"))
            return low, high
        return [float(each) for each in text.split()]
    except ValueError:
        raise click.BadParameter(
            f"{text!r} is not a number, a range such as 10:1e4, or a list such as '10 100'. Write no commas."
        ) from None


@click.command()
@click.argument("bound")
@click.option(
    "--statistic",
    metavar="NAME",
    help="What a function bounds: quantile, absolute_quantile, loo_quantile, second_moment or mean_gap.  "
    "[default: quantile]",
)
@click.option("--n", callback=_values, metavar="N", help="The sizes to search.  [default: 1:1e12]")
@click.option("--gamma", callback=_values, metavar="G", help="The remove-one stabilities.  [default: 0:0.5]")
@click.option("--delta", callback=_values, metavar="D", help="The probabilities.  [default: 1e-300:0.999]")
@json_option
@figure_files.option("where the bound fails")
@overwrite_option
def command(
    *, bound: str, statistic: str | None, as_json: bool, plot: Path | None, overwrite: bool, **ranges: Any
) -> None:
    """Search for a stable learner that breaks BOUND, for a loss in [0, 1].

    BOUND is a name of the catalogue, or the dotted path of a function or a Claim: my_study.my_tail is
    my_tail(n, gamma, delta) in ./my_study.py. A bound that is refuted is false. One that is not refuted is
    not thereby proved. The exit status is 0 in both cases. --json has the config that simulates a failure.

    Each of --n, --gamma and --delta takes a number, a range LOW:HIGH, or several numbers in quotes.

    \b
    stabgen refute my_study.my_tail
    stabgen refute my_study.my_tail --n 100:1e6 --delta 0.05 --plot fails.png
    stabgen refute my_study.my_moment --statistic second_moment --json
    """
    from stabgen.errors import command_line_spelling
    from stabgen.refutation.instances import STATISTICS
    from stabgen.simulation.conjectures import refute
    from stabgen.validation import one_of

    if plot is not None:
        figure_files.check(plot, overwrite=overwrite)
    entry: Any = bound
    if statistic is not None:
        module, _, function = bound.rpartition(".")
        name = function if module else f"{bound}_on_{statistic}"  # the catalogue's own names are taken
        entry = {"name": name, "statistic": one_of("--statistic", statistic, STATISTICS), "bound": bound}
    with command_line_spelling({key: f"--{key}" for key in ranges}):
        found = refute(entry, **ranges)
    if plot is not None:
        from stabgen.report.refutation_figure import plot_refutation

        figure_files.draw(plot, lambda ax: plot_refutation(found, ax=ax), inches=(7, 5), overwrite=overwrite)
    if as_json:
        print_json(found.to_dict())
    else:
        click.echo(found)
