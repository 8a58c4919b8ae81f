"""An audit in sentences, and as a small table."""

from typing import Any

from stabgen.assessment.auditing.findings import Findings
from stabgen.display import DisplayTable
from stabgen.errors import option
from stabgen.guarantees import StabilityKind
from stabgen.stability.measures import BY_NAME
from stabgen.text import bulleted, rounded_up, wrapped

_RANKED_ROWS = 5


def action(audit: Findings) -> str:
    """What was done to a row, as it reads after "on"."""
    if audit.method == "drop_members":
        return "dropping a row's members"
    return "removing a row" if audit.notion is StabilityKind.REMOVE_ONE else "replacing a row"


def is_lower_estimate(audit: Findings) -> bool:
    """Whether the largest change bounds a uniform stability from below."""
    return audit.on == "loss" and audit.method != "drop_members"


def _symbol(audit: Findings) -> str:
    return "gamma" if audit.notion is StabilityKind.REMOVE_ONE else "beta"


def _means(audit: Findings) -> dict[str, float]:
    return {BY_NAME[name].title: value for name, value in audit.measures.items()}


def table(audit: Findings) -> DisplayTable:
    quantity, loss = audit.quantity, audit.loss_name
    rows: list[list[object]] = [["largest change", audit.spread["max"], quantity]]
    if is_lower_estimate(audit):
        rows.append(["lower estimate of gamma", audit.observed_gamma, quantity])
    if audit.stability and audit.limit is not None:
        rows.append([f"{audit.stability.source} {_symbol(audit)}", rounded_up(audit.limit), audit.verdict])
    rows += [[name, value, quantity] for name, value in _means(audit).items()]
    if audit.flip_rate is not None:
        rows.append(["share of predictions that flip", audit.flip_rate, "predicted label"])
    loss = quantity if audit.on == "loss" else loss
    rows += [["leave-one-out loss", audit.loo_error, loss], ["training loss", audit.training_error, loss]]
    notes = [
        f"Measured on {action(audit)}, for {len(audit.rows):,} of {len(audit.per_row):,} rows and "
        f"{audit.probes:,} probes. It is no certificate.",
        *audit.notices,
    ]
    if audit.obstacles:
        notes.append(f"In the way of a proof: {', '.join(dict.fromkeys(o.name for o in audit.obstacles))}.")
    return DisplayTable(title=f"Audit of {audit.estimator}", rows=rows, notes=notes)


def sentences(audit: Findings, row_names: Any, finer_option: tuple[str, str] | None) -> str:
    of_loss = audit.quantity if audit.on == "loss" else f"loss ({audit.loss_name})"
    details = [
        f"Estimator: {audit.estimator}",
        f"Loss: {audit.loss}",
        f"Method: {_method(audit)}",
        f"Change over rows: {', '.join(f'{name} {value:.3g}' for name, value in audit.spread.items())}",
        _ranking(audit, row_names, finer_option),
        f"Mean change in the {audit.quantity}: "
        + ", ".join(f"{name} {value:.3g}" for name, value in _means(audit).items()),
        *([] if audit.flip_rate is None else [f"Share of predictions that flip: {audit.flip_rate:.3g}"]),
        f"Leave-one-out {of_loss}: {audit.loo_error:.4g} (in training: {audit.training_error:.4g})",
    ]
    sections = [wrapped([_headline(audit), *_comparison(audit)]), wrapped(details, hanging="  ")]
    if audit.obstacles:
        sections.append(bulleted("In the way of a proof:", [obstacle.reason for obstacle in audit.obstacles]))
    if audit.obstacles and audit.alternative:
        sections.append(wrapped([f"For a proved constant, use stabgen.estimators.{audit.alternative}."]))
    notices = list(audit.notices)
    if audit.probes_are_training_rows:
        notices.append(
            f"The probes are training rows. Use {option('probes')} for the mean change at new rows."
        )
    if audit.flip_rate is not None:
        notices.append(
            f"Default losses differ. To compare two classifiers, give both {option('loss', 'zero_one')}"
            f", the error rate, or {option('loss', 'brier')} if they give probabilities of two classes."
        )
    return "\n\n".join([*sections, *[bulleted("Notices:", notices)] * bool(notices)])


def _headline(audit: Findings) -> str:
    largest = f"Largest change in the {audit.quantity}: {audit.spread['max']:.4g}."
    if audit.on == "prediction":
        return (
            f"{largest} This is measured and is no certificate. It is not a gamma, which is about the loss."
        )
    if audit.method == "drop_members":
        return (
            f"{largest} This is measured and is no certificate. It stands against a proved beta, but is no "
            "lower estimate of it, since members also differ by chance."
        )
    beta = "" if audit.observed_beta is None else f", half the observed beta of {audit.observed_beta:.4g}"
    return (
        f"Lower estimate of gamma: {audit.observed_gamma:.4g}{beta}, in the {audit.quantity}. This is "
        "measured and is no certificate: other data can move the loss further."
    )


def _comparison(audit: Findings) -> list[str]:
    if audit.stability is None:
        return ["There is no proved or claimed constant to compare it with."] * (audit.on == "loss")
    if not audit.limit or audit.verdict is None:
        zero = f"The {audit.stability.source} constant is 0: {audit.verdict}."
        return [zero if audit.verdict else f"The {audit.stability} says nothing about removing a row."]
    verdict = audit.verdict.upper() if audit.verdict == "violated" else audit.verdict
    return [
        f"The {audit.stability.source} {_symbol(audit)} is {rounded_up(audit.limit)}: {verdict}. The "
        f"largest change is {audit.spread['max'] / audit.limit:.3g} times it."
    ]


def _method(audit: Findings) -> str:
    n, removed = len(audit.per_row), audit.notion is StabilityKind.REMOVE_ONE
    share = f"each of the {n:,}" if len(audit.rows) == n else f"{len(audit.rows):,} of the {n:,}"
    verb, how = {
        "shortcut": ("removed", "exact shortcuts"),
        "refit": ("removed" if removed else "replaced", "refits"),
        "drop_members": ("left out", "dropping the members that saw it"),
    }[audit.method]
    return (
        f"{verb} {share} rows in turn, by {how}, and watched {audit.probes:,} probe points and the row itself"
    )


def _ranking(audit: Findings, row_names: Any, finer_option: tuple[str, str] | None) -> str:
    """The rows that matter most, unless their order would only be that of the table."""
    tied, audited = audit.tied_rows, len(audit.rows)
    if tied <= _RANKED_ROWS and not tied == audited > 1:
        top = [
            f"{f'row {row}' if row_names is None else row_names[row]} ({audit.per_row[row]:.3g})"
            for row in audit.most_influential(_RANKED_ROWS)
            if audit.per_row[row] > 0 or audited == 1
        ]
        return f"Rows that matter most: {', '.join(top)}"
    advice = (
        f"{option(*finer_option)} may separate them"
        if finer_option
        else "No finer loss is at hand for these predictions, but in Python abs(result.changes).mean(axis=1) "
        "may separate them"
    )
    which = f"all {tied:,}" if tied == audited else f"{tied:,} of the {audited:,}"
    return f"No ranking: {which} audited rows tie at a change of {audit.spread['max']:.3g}. {advice}."
