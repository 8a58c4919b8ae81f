"""``stabgen bound``: compare every bound at one point, or solve for n, gamma or delta."""

import math
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import click

from stabgen.cli import figure_files
from stabgen.cli.outputs import json_option, overwrite_option, print_json

_DEFAULT_DELTA = 0.05
_SCHEDULE = re.compile(r"(?P<scale>[^/]+)(?:/(?:(?P<root>sqrt\(n\))|(?P<n>n)(?:\^(?P<power>\d*\.?\d+))?))?")

Results = dict[str, Any]


@dataclass(frozen=True)
class _Schedule:
    """A stability of scale / n^power."""

    text: str
    scale: float
    power: float

    def __call__(self, n: float) -> float:
        return self.scale / math.pow(n, self.power)

    @classmethod
    def parse(cls, name: str, text: str) -> "_Schedule":
        from stabgen.validation import NON_NEGATIVE, ArgumentError

        text = text.replace(" ", "")
        refusal = ArgumentError(name, text, "a number >= 0, or C/n, C/sqrt(n) or C/n^P with P up to 10")
        if not (match := _SCHEDULE.fullmatch(text)):
            raise refusal
        try:
            scale = float(match["scale"])
        except ValueError:
            raise refusal from None
        power = 0.5 if match["root"] else float(match["power"] or 1) if match["n"] else 0.0
        if power > 10:
            raise refusal
        return cls(text, NON_NEGATIVE.number(name, scale), power)


def _at(schedules: dict[str, _Schedule], n: float) -> dict[str, Any]:
    return {name: schedule(n) for name, schedule in schedules.items()}


def _solve(n: int | None, schedules: dict[str, _Schedule], delta: float | None, **target: Any) -> Results:
    """The one of n, gamma and delta that was left out."""
    from stabgen import bounds

    level = _DEFAULT_DELTA if delta is None else delta
    answer: Results
    if n is None and schedules:
        target |= schedules
        answer = {"n": bounds.required_n(delta=level, **target)}
    elif n is not None and not schedules:
        answer = {"gamma": bounds.required_gamma(n=n, delta=level, **target)}
    elif n is not None and delta is None:
        answer = {"delta": bounds.required_delta(n=n, **target, **_at(schedules, n))}
    else:
        raise ValueError(
            "With --gap, leave out the one thing to solve for: --n, the stability (--gamma or --beta), or "
            f"--delta. Got {'all three' if schedules else 'neither --n nor a stability'}."
        )
    ((unknown, value),) = answer.items()
    return {"solved_for": unknown, "value": value, "gap": target["gap"], "bound": target["bound"]}


def _bibliography(name: str | None, published_only: bool) -> str:
    """The references of one calculator, or of them all."""
    from stabgen import bounds
    from stabgen.bounds.wording import bibliography
    from stabgen.validation import one_of

    known = {each: getattr(getattr(bounds, each), "metadata", None) for each in bounds.__all__}
    cited = {
        each: metadata
        for each, metadata in known.items()
        if metadata is not None and metadata.status is not None and (metadata.published or not published_only)
    }
    if name == "tightest" and published_only:
        raise ValueError("Which published bound is tightest depends on the point. Give --n and --gamma too.")
    names = list(cited) if name is None else [one_of("bound", name, cited)]
    return bibliography((each, cited[each]) for each in names)


def _draw(ax: Any, results: Results, schedules: dict[str, _Schedule]) -> None:
    import numpy as np

    from stabgen.report.bound_figures import plot_bounds_against_n

    n = results["n"]
    sizes = np.unique(np.rint(np.geomspace(max(1, n / 1000), n * 1000.0, 200)))
    stability: dict[str, Any] = {name: [at(size) for size in sizes] for name, at in schedules.items()}
    settings = {name: results[name] for name in ("delta", "sides", "loss_bound", "published_only")}
    plot_bounds_against_n(ax, n=sizes, **stability, **settings)
    ax.axvline(n, color="grey", linewidth=0.8, linestyle="dotted")
    given = ", ".join(f"{name} = {schedule.text}" for name, schedule in schedules.items())
    ax.set_title(f"{ax.get_title()}, {given}")


@click.command()
@click.option("--n", type=float, metavar="N", help="The number of examples; 1e5 is accepted.")
@click.option("--gamma", metavar="G", help="Remove-one stability: a number, C/n, C/sqrt(n) or C/n^P.")
@click.option(
    "--beta",
    metavar="B",
    help="Replace-one stability, in the same forms. Bousquet and Elisseeff's beta is remove-one: give it as "
    "--gamma.",
)
@click.option(
    "--delta", type=float, metavar="D", help=f"The failure probability.  [default: {_DEFAULT_DELTA}]"
)
@click.option("--sides", type=int, default=1, metavar="1|2", help="2 bounds the absolute gap.  [default: 1]")
@click.option("--loss-bound", type=float, default=1.0, show_default=True, help="The largest possible loss.")
@click.option("--empirical-risk", type=float, help="The training loss; adds a bound on the true risk.")
@click.option("--gap", type=float, help="Plan: solve for whichever of n, gamma and delta is left out.")
@click.option(
    "--bound",
    metavar="NAME",
    help="The bound to cite or to plan with; or the dotted path of your own.  [default: tightest]",
)
@click.option(
    "--published-only", is_flag=True, help="Leave out the bounds that rest on stabgen's own proofs."
)
@click.option(
    "--bibtex", is_flag=True, help="Print only references: of the answer, of --bound, or of every bound."
)
@json_option
@figure_files.option("the bounds against n")
@overwrite_option
def command(
    *,
    n: float | None,
    gamma: str | None,
    beta: str | None,
    delta: float | None,
    empirical_risk: float | None,
    gap: float | None,
    bound: str | None,
    bibtex: bool,
    as_json: bool,
    plot: Path | None,
    overwrite: bool,
    **settings: Any,
) -> None:
    """Calculate and compare bounds on the gap between true and training risk, or plan n, gamma or delta.

    The examples must be independent draws from one distribution, and the stability must be proved. A
    measured one is only a lower estimate, and certifies nothing.

    \b
    stabgen bound --n 10000 --gamma 1e-4             every bound
    stabgen bound --gap 0.05 --gamma 1/n             how many examples?
    stabgen bound --gap 0.05 --n 10000               how stable?
    stabgen bound --gap 0.02 --n 10000 --gamma 1e-4  how sure?
    stabgen bound --bibtex --bound paper_tail        what to cite?
    stabgen bound --bibtex --bound tightest          how to cite stabgen?

    The bounds named paper_* are those of Zhu, Hua and Gao (2022), and equal the earlier ones of Feldman and
    Vondrák (2018) at beta = 2 gamma.
    """
    from stabgen.bounds.resolving import resolve_bound
    from stabgen.bounds.summary import summarise
    from stabgen.bounds.wording import describe, describe_plan
    from stabgen.validation import whole_numbers

    published_only = settings["published_only"]
    if bibtex and as_json:
        raise ValueError("--bibtex and --json each set what is printed. Give one of them.")
    if bibtex and all(option is None for option in (n, gamma, beta, gap, plot)):
        click.echo(_bibliography(bound, published_only))
        return
    if plot is not None:
        figure_files.check(plot, overwrite=overwrite)
    name = "tightest" if bound is None else bound
    size = None if n is None else whole_numbers(1, 10**15).integer("n", n)
    texts = {"gamma": gamma, "beta": beta}
    schedules = {name: _Schedule.parse(name, text) for name, text in texts.items() if text is not None}
    plan = {}
    if gap is not None:
        plan = _solve(size, schedules, delta, gap=gap, bound=name, **settings)
        match plan["solved_for"], plan["value"]:
            case "n", value:
                size = value
            case "gamma", value:
                schedules = {"gamma": _Schedule(f"{value:.4g}", value, 0)}
            case "delta", value:
                delta = value
    elif bound is not None and not bibtex:
        raise ValueError("--bound names the bound to plan with. Add --gap, or leave it out to see them all.")
    if size is None or not schedules:
        missing = "--n" if size is None else "--gamma (or --beta)"
        raise ValueError(
            f"{missing} is missing. Give --n and --gamma, or give --gap to solve for one of them."
        )
    point = {"n": size, **_at(schedules, size), "delta": _DEFAULT_DELTA if delta is None else delta}
    results = summarise(**point, empirical_risk=empirical_risk, **settings)
    if plot is not None:
        figure_files.draw(
            plot, lambda ax: _draw(ax, results, schedules), inches=(8.5, 4.8), overwrite=overwrite
        )
    if bibtex:
        click.echo(_bibliography(results["tightest_name"] if name == "tightest" else name, published_only))
    elif as_json:
        print_json({"plan": plan, **results} if plan else results)
    elif plan:
        click.echo(describe_plan(**plan, built_in=resolve_bound(name).built_in))
        if plan["solved_for"] == "n" and any(each.scale and each.power <= 0.5 for each in schedules.values()):
            click.echo("Some bounds rise again with n at such a stability, so check the n that you will use.")
        click.echo(f"\n{describe(results)}")
    else:
        click.echo(describe(results))
