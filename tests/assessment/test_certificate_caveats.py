"""What may void a certificate stands in its display and in its opening paragraph."""

import html

import pandas as pd
import pyarrow as pa
import pytest
from sklearn.linear_model import LinearRegression
from sklearn.naive_bayes import GaussianNB

import stabgen
from stabgen.assessment.certification.notices import dependence
from stabgen.data.tables import as_table
from tests.assessment.people import FEATURES, certify, people, pipeline

FRAME = people(100).assign(customer_id=[f"C{i}" for i in range(100)])
PANEL = pd.concat([FRAME, FRAME.assign(age=FRAME.age + 0.01)])


def is_prominent(words, result):
    """Whether the opening paragraph and both displays have these words. They must agree."""
    views = str(result).split("\n\n")[0], repr(result), html.unescape(result._repr_html_())
    (found,) = {words in " ".join(view.split()) for view in views}
    return found


def test_a_fitted_model_must_not_have_seen_the_rows():
    fitted = pipeline(GaussianNB()).fit(FRAME[FEATURES], FRAME.late)
    assert is_prominent("void if the model saw any of these rows", certify(FRAME, model=fitted))
    afresh = certify(FRAME, estimator=fitted)
    assert afresh.caveats == ()
    assert "stabgen.certify(table, target, model=...) in Python" in afresh.notices[0]


def test_clipping_is_shown():
    fitted = LinearRegression().fit(FRAME[["age"]], FRAME.bill)
    result = certify(FRAME, "bill", model=fitted, ranges={"bill": (0, 100)})
    assert is_prominent(f"clipped to [0, 100]; {(FRAME.bill > 100).mean():.2%} of the test targets", result)
    assert is_prominent("unclipped target is not bounded", result)
    assert result.to_dict()["caveats"] == list(result.caveats)


def test_a_repeated_identifier_is_reported_though_it_is_dropped():
    result = certify(PANEL, estimator=GaussianNB(), drop=["customer_id"])
    assert is_prominent("'customer_id' is named like an identifier, and has only 100 values in 200", result)
    assert is_prominent("the bound is then void: keep one row for each subject", result)
    assert result.notices == result.caveats
    assert str(result).count("customer_id") == 1


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("customer_id", range(200)),
        ("customer_id", [*map(str, range(100)), *[None, "n/a"] * 50]),
        ("customer_id", [None] * 200),
        ("mass index", [20.5, 21, 22, 23] * 50),
        ("yes_no", ["yes", "no"] * 100),
        ("paid", [1, 2, 3, 4] * 50),
        (
            "tag_id",
            pd.arrays.ArrowExtensionArray(pa.array([[("a", 1)]] * 200, pa.map_(pa.string(), pa.int8()))),
        ),
    ],
)
def test_other_columns_are_not_taken_for_subjects(name, values):
    table = as_table(PANEL[["age", "late"]].assign(**{name: values}))
    assert dependence(table, "late", ["age", "late"], [], 0) == []


def test_copies_are_told_from_repeats_that_may_be_chance():
    pasted = pd.concat([FRAME, FRAME[:30]])
    copied = certify(pasted, estimator=GaussianNB())
    assert is_prominent("In 30 of them 'customer_id' repeats too, so they look like copies", copied)
    assert is_prominent("the bound is then void", copied)
    assert len(copied.caveats) == 1
    for identifiers in range(130), pasted.town:
        unsure = certify(pasted.assign(customer_id=identifiers), estimator=GaussianNB())
        assert is_prominent("by chance. If they are copies, the rows are not independent", unsure)
        assert not is_prominent("look like copies", unsure)


def test_nothing_is_said_of_protected_rows():
    arguments = "late", ["age", "late"], [], 0
    assert dependence(as_table(PANEL), *arguments)
    assert dependence(as_table(PANEL, protected=True), *arguments) == []


@pytest.mark.parametrize("y", [FRAME.late, FRAME.late.to_numpy(), FRAME.late.tolist()])
def test_the_target_is_a_name(y):
    with pytest.raises(ValueError, match="target must be the name of one column"):
        stabgen.certify(FRAME[FEATURES], y)


def test_a_model_shows_its_encoder_unless_it_takes_raw_columns():
    encoded = certify(FRAME, estimator=GaussianNB()).model
    assert list(encoded.encoder.parts) == encoded.features
    assert certify(FRAME, estimator=pipeline(GaussianNB())).model.encoder is None
