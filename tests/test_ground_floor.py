"""Argument checks, guarantee records, safe files and lazy loading."""

import math
import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

import stabgen
from stabgen.extras import MissingExtraError, require
from stabgen.files import replacing
from stabgen.guarantees import Stability, effective_gamma
from stabgen.spreadsheets import write_csv
from stabgen.text import rounded_up
from stabgen.validation import COUNT, DELTA, ArgumentError


@pytest.mark.parametrize(
    "value", [0, 1.5, True, [2, True], "3", None, math.nan, math.inf, 10**400, 1j, [1, 2]]
)
def test_a_count_is_one_whole_number(value):
    with pytest.raises(ArgumentError, match=r"^n must be a whole number >= 1") as caught:
        COUNT.integer("n", value)
    assert str(pickle.loads(pickle.dumps(caught.value))) == str(caught.value)


def test_an_array_error_shows_its_first_bad_entry():
    with pytest.raises(ValueError, match=r"delta must be .*; got 1\.0\.$"):
        DELTA.array("delta", [[0.5, 1.0], [2.0, 0.1]])


def test_the_effective_gamma_is_the_smaller_of_gamma_and_half_of_beta():
    assert [effective_gamma(gamma=0.3), effective_gamma(beta=0.3)] == [0.3, 0.15]
    np.testing.assert_array_equal(effective_gamma(gamma=[0.1, 0.3], beta=0.4), [0.1, 0.2])


def test_a_constant_that_is_nan_becomes_the_trivial_one():
    assert Stability.remove_one(math.nan, loss="").gamma == Stability.replace_one(math.nan, loss="").beta == 1


def test_printed_bounds_are_never_rounded_down():
    for value in np.random.default_rng(0).lognormal(-5, 5, 300):
        assert value <= float(rounded_up(value)) <= value * 1.001


def test_a_failed_write_leaves_the_old_file_alone(tmp_path):
    def fail_midway():
        with replacing(path) as temporary:
            temporary.write_text("half")
            raise OSError("full")

    path = tmp_path / "kept.txt"
    path.write_text("old")
    with pytest.raises(OSError, match="full"):
        fail_midway()
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


def test_formulas_stay_text_and_numbers_stay_numbers(tmp_path):
    table = pd.DataFrame({"=name": ["=1+1", "@x", " -a", "-1", "plain"], "value": -1.5})
    write_csv(table, tmp_path / "table.csv")
    lines = (tmp_path / "table.csv").read_text().splitlines()
    assert lines == ["'=name,value", "'=1+1,-1.5", "'@x,-1.5", "' -a,-1.5", "-1,-1.5", "plain,-1.5"]


def test_a_missing_extra_says_how_to_install_it():
    with pytest.raises(MissingExtraError, match=r'pip install "\.\[dask\]"'):
        require("not_installed_anywhere", extra="dask")


def test_every_exported_name_loads():
    assert all(getattr(stabgen, name).__name__.endswith(name) for name in stabgen.__all__)


def test_the_package_and_its_help_load_nothing_heavy():
    script = (
        "import sys, stabgen.cli\n"
        "stabgen.cli.main(['--help'], standalone_mode=False)\n"
        "print(sorted({'matplotlib', 'numpy', 'pandas', 'sklearn'} & set(sys.modules)))"
    )
    printed = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True)
    assert printed.stdout.endswith("[]\n")


def test_a_printed_constant_is_never_below_the_proved_one():
    assert str(Stability.remove_one(0.123401, loss="any")) == "proved gamma = 0.1235, beta = 0.2469"
