"""False bounds are refuted, true ones are not, and a witness is what it is said to be."""

import json
import math

import pytest
from click.testing import CliRunner
from scipy.stats import binom

import stabgen
from stabgen import Claim, bounds, refute, report
from stabgen.bounds.catalogue import CATALOGUE
from stabgen.cli import main
from tests.refutation.conjectures import COMMON, FALSE, TRUE, hoeffding, no_linear_term


def one_gamma(n, gamma, delta):
    return gamma + hoeffding(n, delta)


@pytest.mark.parametrize("name", COMMON)
def test_the_common_guesses_are_refuted(name):
    statistic, function, least = COMMON[name]
    found = refute(Claim(name, statistic, function))
    assert found.refuted
    assert found.ratio == found.to_frame().ratio.max() > least
    assert found.witness.attained > found.witness.bound


@pytest.mark.parametrize("name", FALSE)
def test_a_false_bound_is_refuted(name):
    assert refute(FALSE[name]).refuted


@pytest.mark.parametrize(
    "bound", [*CATALOGUE, "tightest", *TRUE.values()], ids=[*CATALOGUE, "tightest", *TRUE]
)
def test_a_true_bound_is_not_refuted_and_not_called_proved(bound):
    found = refute(bound)
    assert found.ratio <= 1 + 1e-12
    assert not found.refuted
    assert found.instance is found.n is found.gamma is found.delta is found.config is None
    assert "Not refuted" in str(found)
    assert "no proof" in str(found)


def test_a_function_without_delta_is_told_that_it_was_read_as_a_tail_bound():
    def moment(n):
        return 1 / n

    assert "takes no delta" in str(refute(moment, n=100, gamma=0))
    assert "takes no delta" not in str(refute(Claim("mine", "second_moment", moment), n=100, gamma=0))
    assert "takes no delta" not in str(refute(hoeffding, n=100, gamma=0))


@pytest.mark.parametrize(
    ("path", "ending"),
    [
        ("guess.py", r"my_name in .*my_file\.py\."),
        ("guess.py:my_tail", r"my_name in .*my_file\.py\."),
        ("gess.my_tail", r"my_name in .*my_file\.py\."),
        ("guess.my_tial", r"Did you mean 'my_tail'\?"),
        ("faulty.my_tail", r"No module named 'not_installed'\."),
    ],
)
def test_a_path_that_leads_nowhere_says_how_to_write_it(path, ending, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "guess.py").write_text("def my_tail(n): return 1")
    (tmp_path / "faulty.py").write_text("import not_installed")
    with pytest.raises(ValueError, match=f"{ending}$"):
        refute(path)


def test_the_ratio_at_one_point_is_the_exact_one():
    # P[K <= 42] = 0.067 and P[K <= 41] = 0.044, for 100 fair coins.
    found = refute(lambda: 0.05, n=100, gamma=0.01, delta=0.05)
    assert (found.instance, found.p, len(found.to_frame())) == ("coin_memoriser", 0.5, 1)
    assert found.witness.ratio == pytest.approx((0.02 + 0.98 * 0.08) / 0.05)


def test_a_climb_finds_a_failure_between_the_points_of_the_grid():
    def dented(n, gamma):
        return 2 * gamma * (0.999 + abs(math.log(gamma / 0.007 + 1e-9)) / 10 + abs(math.log(n / 70)) / 100)

    found = refute(Claim("dented", "mean_gap", dented))
    assert found.refuted
    assert (found.largest.n, found.largest.gamma) == pytest.approx((70, 0.007), rel=0.05)


def test_the_witness_is_the_mildest_and_stays_within_the_search():
    found = refute(one_gamma, n=(50, 5000), gamma=[0, 0.2], delta=(1e-6, 0.03))
    frame = found.to_frame()
    assert (found.n, found.gamma, found.delta) == (50, 0.2, 0.03)
    assert (frame.n.min(), frame.n.max(), frame.delta.min(), frame.delta.max()) == (50, 5000, 1e-6, 0.03)
    assert set(frame.gamma) == {0, 0.2}
    assert set(frame.gamma[frame.refuted]) == {0.2}


def test_a_failure_that_no_learner_can_show_has_no_config():
    found = refute(no_linear_term)
    assert (found.instance, found.config) == ("many_features", None)
    assert found.n == found.to_frame().query("refuted").n.min()
    at = {"n": found.n, "gamma": found.gamma, "delta": found.delta}
    assert bounds.many_features(**at) > no_linear_term(**at)


@pytest.mark.parametrize(
    ("bound", "ranges"),
    [
        (one_gamma, {"n": (100, 10**4), "delta": 0.05}),
        (one_gamma, {"n": 10**9, "delta": 1e-30}),
        (hoeffding, {}),
        *((FALSE[name], {}) for name in ("only_on_a_biased_coin", "central_limit", "no_bias", "gamma")),
        *((FALSE[name], {}) for name in ("one_side_for_two", "plain_memoriser", "with_delta")),
    ],
)
def test_the_config_shows_the_witness_as_violated(bound, ranges, tmp_path):
    found = refute(bound, **ranges)
    check = stabgen.run(found.config, tmp_path, report=False).set_index("claim").loc[found.name]
    assert (check.verdict, check.n, check.gamma) == ("violated", found.n, found.gamma)
    assert check.bound == found.witness.bound
    assert check.low - 1e-12 <= found.witness.attained <= check.high + 1e-12


@pytest.mark.parametrize("ones", range(4920, 4980, 6))
def test_the_configs_trials_are_all_but_sure_to_be_enough(ones):
    found = refute(lambda: 0.5 - (ones + 0.5) / 10**4, n=10**4, gamma=0, delta=0.05)
    trials, exceeds = found.config["trials"], binom.cdf(ones, 10**4, 0.5)
    assert binom.cdf(binom.isf(0.0005, trials, 0.05), trials, exceeds) < 1e-6


@pytest.mark.parametrize("statistic", ["quantile", "absolute_quantile"])
def test_a_failure_too_rare_for_plain_trials_is_shown_by_splitting(statistic, tmp_path):
    claim = Claim("deep", statistic, lambda n, delta: 0.8 * hoeffding(n, delta))
    found = refute(claim, n=1000, gamma=0, delta=1e-12)
    assert (found.config["measure"], "splitting" in str(found)) == ("tail", True)
    assert stabgen.run(found.config, tmp_path, report=False).verdict.iloc[-1] == "violated"
    assert refute(claim, n=1000, gamma=0, delta=1e-13).config is None


@pytest.mark.parametrize(
    ("bound", "ranges", "message"),
    [
        (lambda n: math.log(math.log(n)), {}, r"<lambda>\(n=1\) raised ValueError.*math\.inf"),
        (lambda n: math.nan if n > 1e6 else 0.0, {}, r"\(n=1e\+08\) returned nan"),
        (lambda: "small", {}, "returned 'small'"),
        (lambda rows: 1, {}, "which takes rows. It needs a bound in n,"),
        ("tilted", {}, "Did you mean 'tilt'"),
        ("selected_gap", {}, "cannot judge selected_gap"),
        (Claim("mine", lambda trials: trials.gaps, hoeffding), {}, "cannot judge mine"),
        (Claim("mine", "hypothesis_stability", hoeffding), {}, "cannot judge mine"),
        ({"name": "mine", "bound": hoeffding}, {}, "name, statistic and bound"),
        ([hoeffding, one_gamma], {}, "one function"),
        (hoeffding, {"n": 10**13}, "n must be a whole number from 1 to"),
        (hoeffding, {"n": range(1, 10**12)}, "1 to 1,000 numbers"),
        (hoeffding, {"n": (100, 10)}, r"a tuple \(low, high\)"),
        (hoeffding, {"gamma": 0.6}, "from 0 to 0.5"),
        (hoeffding, {"delta": []}, "1 to 1,000 numbers"),
        (
            hoeffding,
            {"n": range(1, 1001), "gamma": [k / 200 for k in range(100)]},
            "at most 1,000,000 points",
        ),
    ],
)
def test_what_cannot_be_searched_gets_a_message(bound, ranges, message):
    with pytest.raises(ValueError, match=message):
        refute(bound, **ranges)


def test_the_figure_shades_the_failures_and_marks_the_witness():
    def partly(n, gamma):
        return math.inf if n == 10 else 0.15 if n == 100 else 0.08

    found = refute(Claim("a $b$", "mean_gap", partly), n=[10, 100, 200], gamma=[0, 0.05, 0.1, 0.5])
    ax = report.plot_refutation(found)
    assert ax.collections[0].get_array().T.tolist() == [[0, 0, 0, 0], [1, 2, 5, 6], [1, 5, 6, 6]]
    assert [line.get_xydata().tolist() for line in ax.lines[:2]] == [[[1, 3]], [[2, 3]]]
    assert not ax.title.get_parse_math()
    with pytest.raises(ValueError, match="y must be one of gamma, delta"):
        report.plot_refutation(found, x="n", y="n")


def test_the_command_prints_draws_and_gives_a_config_that_runs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "guess.py").write_text("def moment(n, gamma):\n    print('called')\n    return gamma**2\n")

    def command(*arguments):
        return CliRunner().invoke(main, arguments)

    arguments = ("refute", "guess.moment", "--statistic", "second_moment", "--n", "20:1e3")
    document = json.loads(command(*arguments, "--json", "--plot", "fails.png").stdout)
    assert (document["refuted"], document["n"], document["delta"], document["ratio"]) == (
        True,
        20,
        None,
        None,
    )
    assert (tmp_path / "fails.png").stat().st_size
    (tmp_path / "witness.yaml").write_text(json.dumps(document["config"]))
    checks = stabgen.run("witness.yaml", "witness", report=False).set_index("claim")
    assert (checks.statistic["moment"], checks.verdict["moment"]) == ("second_moment", "violated")

    assert command("refute", "tilt", "--delta", "0.05 0.1").stdout.startswith("Not refuted: tilt")
    assert command("refute", "tilt", "--statistic", "absolute_quantile").stdout.startswith("Refuted")
    for wrong, message in (("1,000", "Write no commas"), ("0", "--n must be a whole number")):
        refused = command("refute", "tilt", "--n", wrong)
        assert refused.exit_code == 2
        assert message in refused.output
