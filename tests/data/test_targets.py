"""How a target column becomes classes or a number."""

import numpy as np
import pytest

from stabgen.data.tables import as_table
from stabgen.data.targets import MAX_CLASSES, NumericTarget, class_target, is_regression, rows_with_target


def column(*values):
    return as_table({"y": list(values)})


@pytest.mark.parametrize(
    ("values", "positive", "is_complete", "message"),
    [
        (["yes", "no"], "yess", True, "Did you mean 'yes'"),
        (["yes", "YES"], None, True, "its rows have only 'yes'"),
        (["yes", "yes"], "yes", True, "its rows have only 'yes'"),
        (["yes", "yes"], None, False, "its public rows have only 'yes'. Pass positive"),
        (range(MAX_CLASSES + 1), None, True, f"the limit is {MAX_CLASSES}"),
    ],
)
def test_labels_that_make_no_classes_are_refused(values, positive, is_complete, message):
    with pytest.raises(ValueError, match=message):
        class_target(column(*values), "y", positive, is_complete=is_complete)


def test_a_positive_label_that_the_pilot_lacks_still_counts():
    pilot = column("no", "no")
    target = class_target(pilot, "y", "yes", is_complete=False)
    assert target.encode(column("no", "Yes", "maybe", None)).tolist() == [-1, 1, -1, -1]
    assert "No public row has the label 'yes'" in pilot.notices[0]


def test_a_models_answer_must_be_a_label():
    labels = column("no", "yes")
    target = class_target(labels, "y", None, is_complete=True)
    assert target.codes_of(np.array(["YES", "no"]), key=labels.key).tolist() == [1, -1]
    with pytest.raises(ValueError, match="'c' is none of the labels"):
        target.codes_of(np.array(["no", "c"]), key=labels.key)


def test_a_target_without_values_or_range_is_refused():
    with pytest.raises(ValueError, match="no value in any row"):
        rows_with_target(column("NA", ""), "y")
    with pytest.raises(ValueError, match="runs from 3 to 3"):
        NumericTarget.spanning("y", np.array([3, np.nan, 3]))


@pytest.mark.parametrize(
    ("task", "positive", "has_range"),
    [("regression", 1, False), (None, 1, True), ("classification", None, True)],
)
def test_settings_for_classes_and_for_numbers_do_not_mix(task, positive, has_range):
    with pytest.raises(ValueError, match="positive must" if positive else "ranges must"):
        is_regression(column(1, 2, 3), "y", task=task, positive=positive, has_range=has_range)
