"""A table's certificate in plain words, and as a small table."""

from stabgen.assessment.certification.record import Alternative, Record
from stabgen.data.targets import NumericTarget
from stabgen.display import DisplayTable
from stabgen.errors import option
from stabgen.learners.registry import LEARNERS
from stabgen.text import bulleted, listed, rounded_up, shown, wrapped

MEASURES = {"squared": "root mean squared error", "absolute": "mean absolute error"}


def in_sentences(result: Record) -> str:
    header, rows = _figures(result)
    table = str(DisplayTable(header=header, rows=rows))
    notices = [notice for notice in result.notices if notice not in result.caveats]
    sections = [
        wrapped([*_warning(result), _guarantee(result), *result.caveats]),
        "\n".join(f"  {line}" for line in table.splitlines()),
        wrapped([*_verdict(result), *_class_note(result), _outlook(result)]),
        wrapped(_details(result), hanging="  "),
        bulleted("Assumptions:", result.assumptions),
        bulleted("Notices:", notices) if notices else "",
    ]
    return "\n\n".join(filter(None, sections))


def as_table(result: Record) -> DisplayTable:
    header, rows = _figures(result)
    title = (
        f"Certificate of {result.learner} for {shown(result.model.target.name)}, at delta = {result.delta:g}"
    )
    notes = [
        *_warning(result),
        *result.caveats,
        *_class_note(result),
        "print() gives the assumptions and notices.",
    ]
    return DisplayTable(title=title, header=header, rows=rows, notes=notes)


def _warning(result: Record) -> list[str]:
    """What a reader must know before the guarantee, and where a better model is."""
    if result.learner == "constant" and result.settings_tried > 1:
        return [
            f"No model was seen to beat a constant prediction, so this one always answers {_answer(result)}. "
            "It takes more rows, better features or another estimator to do better."
        ]
    if result.is_constant:
        trouble = f"This model always gives the same answer, {_answer(result)}, on the rows that judged it."
    elif result.model_risk > result.trivial_risk:
        trouble = (
            f"This model loses to a constant prediction: its measured loss is {result.model_risk:.4g}, and "
            f"the constant's is {result.trivial_risk:.4g}."
        )
    elif result.useless:
        trouble = (
            "This bound loses to a constant prediction, so it does not show that the model is of any use."
        )
    else:
        return []
    if result.best == "holdout" and result.method != "holdout":
        advice = (
            f"The holdout's model is better, with a bound of {rounded_up(result.holdout_bound)}. "
            f"{option('method', 'holdout')} returns such a model, and {option('method', 'best')} the best of "
            "several."
        )
    elif result.settings_tried == 1 and result.method != "holdout":
        advice = f"Try {option('method', 'best')}, or a model of your own with {option('estimator')}."
    else:
        advice = "It takes more rows, better features or another estimator to do better."
    return [f"{trouble} {advice}"]


def _answer(result: Record) -> str:
    answer = result.constant_answer
    return f"{answer:.6g}" if isinstance(result.model.target, NumericTarget) else shown(answer)


def _unit(result: Record) -> str:
    return "rows" if result.group is None else "subjects"


def _guarantee(result: Record) -> str:
    target, risk = result.model.target, result.certified_risk
    opening = f"Except with probability {result.delta:g} over the draw of the table, this model's"
    if result.status == "claimed":
        opening = f"If the stability that {result.learner} claims is right, then e{opening[1:]}"
    new = "new rows" if result.group is None else f"a random row of a new {shown(result.group)}"
    if not isinstance(target, NumericTarget):
        averaged = ", on average over its random votes" * (result.settings.get("vote") == "randomised")
        return f"{opening} error rate on {new} is at most {rounded_up(risk)}{averaged}."
    if not result.has_units:
        power = "^2" * (result.model.loss == "squared")
        return (
            f"{opening} risk on {new} is at most {rounded_up(risk)}: that is the mean of min(1, |error| / "
            f"{target.width:.10g}){power}. For a figure in the units of {shown(target.name)}, give a "
            f"range that holds all of its values with {option('ranges')}."
        )
    return (
        f"{opening} {MEASURES[result.model.loss]} on {new} is at most "
        f"{_plain(rounded_up(result.in_target_units(risk)))} in the units of {shown(target.name)}: a "
        f"risk of {rounded_up(risk)}."
    )


def _status(rival: Alternative) -> str:
    return "claimed" if rival.method == "stability" and rival.learner not in LEARNERS else "proved"


def _figures(result: Record) -> tuple[list[str], list[list[str]]]:
    tested = f"{result.holdout_risk:.4g} measured on {result.holdout_n:,} {_unit(result)}"
    own = f"{result.status} bound for this model{f' ({tested})' * (result.method == 'holdout')}"
    figures = [("certificate", result.certified_risk, own)]
    if result.settings_tried > 1:
        rivals = [
            e for e in result.alternatives if e != (result.learner, result.method, result.certified_risk)
        ]
        figures += [
            (f"{e.learner}, {e.method}", e.certified_risk, f"{_status(e)} bound for another model")
            for e in rivals
        ]
    elif result.method != "holdout":
        name = f"{100 * (1 - result.holdout_share):.3g}/{100 * result.holdout_share:.3g} holdout"
        figures.append((name, result.holdout_bound, f"proved bound for another model ({tested})"))
    figures += [
        (
            f"class {shown(label)}",
            e.bound,
            f"proved bound within the class ({e.errors:,} wrong of {e.rows:,})",
        )
        for label, e in result.class_bounds.items()
    ]
    figures.append(("trivial", result.trivial_risk, "measured for the best constant prediction"))
    is_numeric, rows = isinstance(result.model.target, NumericTarget), []
    for name, risk, status in figures:
        written = rounded_up if "bound" in status else "{:.4g}".format
        units = [_plain(written(result.in_target_units(risk)))] if result.has_units else []
        rows.append([name, written(risk), *units, status])
    return ["", "risk" if is_numeric else "error rate", *["in units"] * result.has_units, ""], rows


def _verdict(result: Record) -> list[str]:
    useless = "The certificate is useless: it does not show that the model beats a constant prediction. "
    if result.settings_tried > 1:
        shared = (
            f"This is the best of {len(result.alternatives)} models. Each was given delta / "
            f"{result.settings_tried}, so the choice among them is paid for."
        )
        return [useless * result.useless + shared]
    if result.method == "holdout":
        return [useless.strip()] * result.useless
    either = f"If you report whichever bound is lower, it may fail with probability {2 * result.delta:g}."
    if result.best == "trivial":
        return [f"{useless}Nor does the holdout, so the trivial predictor's figure is the best."]
    if result.best == "holdout":
        valid = f"{option('method', 'best')} makes that choice within delta, and returns the better model."
        return [f"{useless * result.useless}The holdout bound is the best of the three. {either} {valid}"]
    return [f"The certificate is the best of the three. {either}"]


def _class_note(result: Record) -> list[str]:
    note = f"The classes' bounds hold together, except with a probability of {result.delta:g} of their own."
    return [note] * bool(result.class_bounds)


def _outlook(result: Record) -> str:
    names = {
        result.holdout_bound: " (today's holdout bound)",
        result.trivial_risk: " (the trivial predictor)",
    }
    goal = f"a certificate below {result.goal:.4g}{names.get(result.goal, '')}"
    if result.certified_risk < result.goal:
        return f"The table already has enough rows for {goal}."
    if result.rows_needed is None and result.method == "holdout":
        return f"Estimate: more test rows alone would not give {goal}. That takes a better model."
    if result.rows_needed is None:
        return f"Estimate: more rows alone would not give {goal}. Try another learner, or better features."
    return f"Estimate: a table of about {result.rows_needed:,} rows would give {goal}."


def _details(result: Record) -> list[str]:
    settings = ", ".join(f"{name}={value}" for name, value in result.settings.items())
    stability = "" if result.gamma is None else f", at gamma = {rounded_up(result.gamma)}"
    counted = f"{result.n:,}" if result.group is None else f"those of {result.n:,} subjects"
    if result.method != "holdout":
        rows = f"{result.n:,} to train and certify, {result.pilot_n:,} in the pilot"
    elif result.training_n:
        rows = f"{result.training_n:,} to train, {counted} to test"
    else:
        rows = f"{counted} to test, {result.pilot_n:,} in the pilot"
    return [
        f"Target: {result.model.target}",
        f"Features: {listed(result.model.features)}",
        f"Learner: {result.learner}{f' ({settings})' * bool(settings)}",
        f"Rows: {rows} (seed {result.seed})",
        f"Loss: {result.loss}",
        f"Bound: {result.bound}{stability}, from a measured loss of {result.empirical_risk:.4g}",
    ]


def _plain(number: str) -> str:
    """12350 where a rounded number would read 1.235e+04."""
    return f"{float(number):.10g}"
