"""The sentences and the terminal's table follow the checks."""

from dataclasses import replace

import pytest

import stabgen
from stabgen.report import findings, measurements
from stabgen.report.checks import annotated
from stabgen.report.paper_findings import paper_findings
from stabgen.report.terminal import summary_text
from stabgen.running import reportable


def answers(results):
    found = [*findings.alerts(results.checks), *paper_findings(results), *findings.caveats(results.checks)]
    return {finding.question: f"{finding.answer} {finding.evidence}" for finding in found}


def flat(results):
    return " ".join(summary_text(results).split())


def test_the_four_questions(run):
    found = answers(reportable(run))
    assert found["Do (1) and (2) hold, and how loose are they?"].startswith("Yes")
    # 64 (1 + 4) ln(160) = 1,624
    assert (
        "vacuous at n = 1,000 and informative at 10,000, crossing near 1,600"
        in found["From what n is (2) not vacuous?"]
    )
    assert found["How does the pick’s gap grow with ε and m?"].startswith(
        "It grows with ε, and grows with m."
    )
    printed = found["Do the paper’s claims on the pick, (4) and (5), survive as printed?"]
    assert printed.startswith("No, both are refuted.")


def test_looseness_is_the_bound_over_the_estimate(run):
    sizes = run.table().query("study == 'sizes'")
    factors = sizes.query("claim == 'paper_tail' and verdict == 'holds'").eval("bound / estimate")
    hold, _, printed = answers(replace(reportable(run), table=sizes)).values()
    assert f"{factors.min():.0f}" in hold
    assert printed.startswith("This run does not refute them.")


def test_a_claimed_gamma_is_never_counted_with_proved_ones(run):
    found, text = answers(reportable(run)), summary_text(reportable(run))
    assert found["Is the claimed stability γ credible?"].startswith("No: the claimed stability is refuted.")
    assert "Is anything wrong?" not in found
    tables = [part.splitlines() for part in text.split("\n\n") if part.startswith("At a")]
    assert [table[0][:18] for table in tables] == ["At a proved gamma:", "At a CLAIMED gamma"]
    assert [sum(int(word) for word in table[2].split()[2:6] if word != "-") for table in tables] == [12, 1]
    assert "proved claim is violated" not in text
    assert text.isascii()


def test_the_terminal_states_each_claim_and_credits_the_bounds(run):
    text = flat(reportable(run))
    assert text.startswith("The two stability bounds on the gap")
    assert "mean squared gap <= 64 gamma^2 + 2/n" in text
    assert "(1) and (2) are the bounds of Feldman and Vondrak (2018) at beta = 2 gamma" in text


def test_a_violated_proof_comes_first(run):
    broken = replace(reportable(run), table=run.table().assign(gamma_source="proved"))
    assert next(iter(answers(broken))) == "Is anything wrong?"
    assert "!! A proved claim is violated" in flat(broken)


@pytest.mark.parametrize("source", ["proved", "claimed"])
def test_a_users_bound_or_selector_blames_neither_proof_nor_gamma(own_run, source):
    table = own_run.table().assign(gamma_source=source)
    assert {"too_small", "selected_gap", "selected_gap_as_printed"} <= set(
        table.claim[table.verdict == "violated"]
    )
    results = replace(reportable(own_run), table=table)
    assert [found.statement for found in findings.alerts(results.checks)] == [
        "A claim is violated under your own selector.",
        "A bound of your own is violated.",
    ]
    said = flat(results) + " ".join(answers(results).values())
    assert not [each for each in ("!!", "is refuted", "are refuted", "refuted here") if each in said]


def test_each_kind_of_bound_is_kept_apart(own_run):
    bases = annotated(own_run.checks).groupby("claim").basis.first()
    further = [
        "bousquet_elisseeff",
        "bousquet_elisseeff_pointwise",
        "too_small",
        "selected_gap",
        "paper_tail",
    ]
    assert bases[further].tolist() == ["quoted", "measured", "claimed", "selector", "proved"]


def test_a_sweep_without_claims_prints_its_measurements(tmp_path):
    learner = {
        "name": "import",
        "class": "sklearn.dummy.DummyClassifier",
        "label": "guess",
        "loss": "zero_one",
    }
    stabgen.run({"population": "breast_cancer", "learner": learner, "n": 10, "trials": 30}, tmp_path)
    run = stabgen.load(tmp_path)
    text = summary_text(reportable(run))
    row = next(line for line in text.splitlines() if line.startswith("guess")).split()
    assert float(row[-3]) == pytest.approx(run.cells.gap[0], abs=0.005)
    assert text.startswith("The mean gap")
    assert "No bound was judged" in text
    assert [path.name for path in tmp_path.glob("figures/*.pdf")] == ["run_gap-histogram.pdf"]


@pytest.mark.parametrize(
    ("gaps", "margins", "span"),
    [
        ([0.01, 0.2, -0.3], [0.001] * 3, "from 0.2 (b) to −0.3 (c)"),
        ([0.01, 0.02, 0.5], [0.001, 0.001, 0.6], "from 0.01 (a) to 0.5 (c, too uncertain to tell from 0)"),
        ([0.001, 0.02, 0.5], [0.01] * 3, "from about 0 to 0.5 (c)"),
    ],
)
def test_the_headline_spans_every_gap(run, gaps, margins, span):
    cells = run.cells.iloc[[0, 0, 0]].reset_index(drop=True).assign(label=list("abc"), gap=gaps)
    cells = cells.assign(gap_se=[margin / 3.3 for margin in margins])
    assert f"runs {span} under" in measurements.headline(cells)


def test_the_headline_does_not_say_that_a_vacuous_bound_holds(run):
    whole = reportable(run)
    assert findings.headline(whole).startswith("The two stability bounds")
    is_tail = whole.table["claim"] == "paper_tail"
    untested = replace(
        whole, table=whole.table.assign(verdict=whole.table["verdict"].mask(is_tail, "vacuous"))
    )
    text = findings.headline(untested)
    assert text.startswith("The stability bound on the mean square")
    assert text.endswith("cannot tell for the bound on its tail.")


def test_the_terminal_shows_standard_errors_unless_intervals_are_asked_for(own_run):
    plain, asked = (summary_text(reportable(own_run), intervals) for intervals in (False, True))
    assert ("with standard errors" in plain, " +- " in plain, "[-inf, inf]" in plain) == (True, True, False)
    assert ("with 99.9% intervals" in asked, " +- " in asked, "[-inf, inf]" in asked) == (True, False, True)
