"""What may void a certificate stands in its display and in its opening paragraph."""

import html

import pytest
from sklearn.linear_model import LinearRegression
from sklearn.naive_bayes import GaussianNB

import stabgen
from tests.assessment.people import FEATURES, certify, people, pipeline

FRAME = people(100).assign(customer_id=[f"C{i}" for i in range(100)])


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
    assert is_prominent(f"clipped to [0, 100], and {(FRAME.bill > 100).mean():.2%} of the targets", result)
    assert is_prominent("unclipped target is not bounded", result)
    assert result.to_dict()["caveats"] == list(result.caveats)
    with pytest.raises(ValueError, match="holds every value"):
        result.in_target_units(result.certified_risk)


@pytest.mark.parametrize("y", [FRAME.late, FRAME.late.to_numpy(), FRAME.late.tolist()])
def test_the_target_is_a_name(y):
    with pytest.raises(ValueError, match="target must be the name of one column"):
        stabgen.certify(FRAME[FEATURES], y)


def test_a_model_shows_its_encoder_unless_it_takes_raw_columns():
    encoded = certify(FRAME, estimator=GaussianNB()).model
    assert list(encoded.encoder.parts) == encoded.features
    assert certify(FRAME, estimator=pipeline(GaussianNB())).model.encoder is None
