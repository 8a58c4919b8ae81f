"""With no option but the target, the model is the best of several, and the figures are about real targets."""

import io

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LinearRegression

import stabgen
from stabgen.estimators import StableLogisticRegression, SubbaggingClassifier
from tests.assessment.people import certify, people


def noise(rows, seed=0):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(rng.normal(size=(rows, 4)), columns=list("abcd"))
    return frame.assign(y=rng.choice(["ok", "late", "lost"], rows, p=[0.6, 0.2, 0.2]))


@pytest.mark.parametrize("method", [None, "holdout"])
def test_no_model_of_our_choice_is_clearly_worse_than_a_constant(method):
    fresh = noise(2000, seed=99)
    for seed in range(6):
        model = stabgen.certify(noise(150, seed), "y", method=method).model
        # The features say nothing, so the error rate is 0.4 plus 0.4 times the share of other answers.
        assert np.mean(model.predict(fresh) != "ok") < 0.1


def test_the_constant_is_a_whole_model(tmp_path):
    result = stabgen.certify(noise(300), "y")
    assert (result.learner, result.constant_answer, result.useless) == ("constant", "ok", True)
    assert str(result).startswith("No model was seen to beat a constant")
    result.save(tmp_path / "model")
    model, row = stabgen.load_model(tmp_path / "model"), noise(1)
    assert dict(zip(model.classes_, model.predict_proba(row)[0], strict=True)) == {
        "late": 0,
        "lost": 0,
        "ok": 1,
    }
    with pytest.raises(ValueError, match="overwrite"):
        result.save(tmp_path / "model")
    result.save(tmp_path / "model", overwrite=True)


def test_a_method_that_loses_clearly_is_refused_unless_its_learner_was_named():
    with pytest.raises(ValueError, match="clearly worse than a constant"):
        stabgen.certify(noise(300), "y", method="out_of_bag", ranges=dict.fromkeys("abcd", (-5, 5)))
    named = stabgen.certify(noise(300), "y", learner="subbagging", ranges=dict.fromkeys("abcd", (-5, 5)))
    assert (named.learner, named.useless) == ("subbagging", True)


def test_a_failing_candidate_keeps_its_share_of_delta_and_sinks_no_other(monkeypatch):
    def fail(*_):
        raise MemoryError("no room")

    monkeypatch.setattr(SubbaggingClassifier, "fit", fail)
    result = certify(people(200))
    assert (result.learner, len(result.alternatives), result.settings_tried) == ("logistic", 3, 5)
    assert "Left out subbagging by holdout, which failed: no room" in result.notices
    monkeypatch.setattr(StableLogisticRegression, "fit", fail)
    with pytest.raises(MemoryError):
        certify(people(200))


@pytest.mark.parametrize("is_terminal", [True, False])
def test_progress_shows_on_a_terminal_alone(is_terminal, monkeypatch):
    stream = type("Stream", (io.StringIO,), {"isatty": lambda _: is_terminal})()
    monkeypatch.setattr("sys.stderr", stream)
    certify(people(60), "band")
    assert ("subbagging, holdout" in stream.getvalue()) if is_terminal else not stream.getvalue()


def test_without_a_range_nothing_is_clipped_and_no_figure_has_units(tmp_path):
    x = np.linspace(0, 1, 200)
    table = pd.DataFrame(
        {
            "x": x,
            "cost": 10 * x + 1000.0 * np.isin(range(200), np.random.default_rng(0).permutation(200)[-5:]),
        }
    )
    fitted = LinearRegression().fit(table[["x"]], 10 * x)
    result = stabgen.certify(table, "cost", model=fitted)
    assert result.model.target.high < 11
    assert result.empirical_risk == pytest.approx(5 / 180)
    assert "target_units" not in result.to_dict()
    assert "mean of min(1, |error|" in " ".join(str(result).split())
    with pytest.raises(ValueError, match="ranges="):
        result.in_target_units(result.certified_risk)
    result.save(tmp_path / "model")
    assert stabgen.load_model(tmp_path / "model", allow_pickle=True).predict({"x": 7}) == pytest.approx(70)


def test_without_a_range_only_a_holdout_is_used_and_no_test_row_sets_its_scale():
    frame = people(200)
    result = certify(frame, "bill")
    assert {each.method for each in result.alternatives} == {"holdout"}
    assert certify(frame, "bill", learner="ridge").method == "holdout"
    frame.loc[np.random.default_rng(0).permutation(200)[-1], "bill"] = 1e9
    wild = certify(frame, "bill")
    assert wild.model.target == result.model.target
    assert wild.empirical_risk == pytest.approx(result.empirical_risk + 1 / 40, abs=0.002)
    for method in "stability", "out_of_bag":
        with pytest.raises(ValueError, match="needs a range of the target"):
            certify(frame, "bill", method=method)
