"""The text that ``stabgen bound`` prints."""

from collections.abc import Iterable

from stabgen.bounds import lower
from stabgen.bounds.catalogue import CATALOGUE
from stabgen.bounds.comparison import bounds_table
from stabgen.bounds.metadata import COQ_SCOPE, STATUS_MEANINGS
from stabgen.bounds.references import works_to_cite
from stabgen.bounds.summary import Summary
from stabgen.core.bound import Bound
from stabgen.text import rounded_up


def _rounded_down(value: float) -> str:
    return f"{-float(rounded_up(-value)):.4g}"


def _distance_to_lower_bound(summary: Summary) -> str:
    if summary["published_only"]:
        return "Only published bounds are shown."
    if not summary["lower_bounds"]:
        return f"Lower bounds need n <= {lower.MAX_N:,} and gamma <= {summary['loss_bound'] / 2:g}."
    best = max(summary["lower_bounds"], key=lambda instance: instance["value"])
    line = (
        "No bound on the gap from n, gamma and delta alone can be less than "
        f"{_rounded_down(best['value'])} ({best['name']})"
    )
    if best["value"] <= 0:
        return f"{line}."
    return f"{line}; the tightest is {summary['tightest'] / best['value']:.3g} times that."


def describe_plan(*, solved_for: str, value: float, gap: float, bound: str, built_in: bool) -> str:
    """The answer to a planning question, rounded so that the printed number still meets the target."""
    if solved_for == "n":
        answer = f"Least n: {value:,}"
    elif solved_for == "gamma":
        answer = f"Largest gamma: {_rounded_down(value)} (beta: {_rounded_down(2 * value)})"
    else:
        answer = f"Least delta: {rounded_up(value)}"
    caveat = "" if built_in else f" It is {STATUS_MEANINGS['claimed']}."
    if bound != "tightest":
        caveat += " What follows compares the built-in bounds at that point."
    return f"{answer}, for {bound} to be at most {gap}.{caveat}"


def bibliography(bounds: Iterable[tuple[str, Bound]]) -> str:
    """The BibTeX entry of each work that the named bounds cite, under a comment that lists them."""
    citing: dict[str, list[str]] = {}
    for name, metadata in bounds:
        for reference in works_to_cite(metadata):
            citing.setdefault(reference.bibtex, []).append(name)
    return "\n\n".join(f"% {', '.join(names)}\n{entry}" for entry, names in citing.items())


def describe(summary: Summary) -> str:
    """``summary`` as text, with upper bounds rounded up and lower bounds rounded down."""
    loss_bound, tails = summary["loss_bound"], summary["bounds"]

    def at_most(value: float) -> str:
        return f"at most {rounded_up(value)}{' (vacuous)' * (value >= loss_bound)}"

    gap = "|true risk - training risk|" if summary["sides"] == 2 else "true risk - training risk"
    stability, change = f"gamma = {summary['gamma']:g}", "removing one moves the loss by at most gamma"
    if summary["beta"] is not None:
        stability = f"beta = {summary['beta']:g} (gamma stands for beta/2)"
        change = "replacing one moves the loss by at most beta"
    lines = [
        f"n = {summary['n']:,}, {stability}, loss in [0, {loss_bound:g}]",
        f"Except with probability {rounded_up(summary['delta'])}, {gap} is "
        f"{at_most(summary['tightest'])}, by {summary['tightest_name']}.",
    ]
    if "risk" in summary:
        lines.append(
            f"As a separate statement at the same delta: with training risk {summary['empirical_risk']:g}, "
            f"the true risk is {at_most(summary['risk'])}."
        )
    if summary["delta"] > 0.5:
        lines.append("delta is the probability of failure. For 95% confidence, give --delta 0.05.")
    lines.append(f"This assumes independent examples from one distribution, and a proof that {change}.")
    header, *rows = str(bounds_table([*tails, *summary["second_moments"]])).splitlines()
    least = summary["second_moment_lower_bound"]
    floor = (
        ""
        if least is None
        else f", on which no bound can be less than {_rounded_down(least)} (signed_memoriser)"
    )
    lines += [
        _distance_to_lower_bound(summary),
        f"Averaged over datasets, the gap is within {rounded_up(summary['mean_gap'])} of 0, by mean_gap.",
        "",
        header,
        *rows[: len(tails)],
        "",
        f"Mean squared gap{floor}:",
        *rows[len(tails) :],
        "",
        *(
            f"{name} is {each.metadata.same_as} at beta = 2 gamma."
            for name, each in CATALOGUE.items()
            if each.metadata.same_as
        ),
    ]
    statuses = sorted({row["status"] for row in (*tails, *summary["second_moments"])})
    lines += [f"{status}: {STATUS_MEANINGS[status]}" for status in statuses]
    used = ", ".join(filter(None, summary["coq_theorems"].values()))
    lines += [
        "Coq theorem: its name in proofs/Statements.v of stabgen's source, or - if Coq has not checked it",
        f"Of the results above the table, Coq has checked only: {used}.",
        COQ_SCOPE,
    ]
    return "\n".join(lines)
