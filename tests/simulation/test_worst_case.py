"""The search for a learner's worst case: what it reports is attained, and it finds what sampling misses."""

import json
import os
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression, Ridge, SGDRegressor
from sklearn.neighbors import KNeighborsClassifier

import stabgen
from stabgen.data.datasets import ball
from stabgen.learners.ridge import Ridge as OurRidge
from stabgen.simulation import searching

SMALL_BALL = {"name": "ball", "size": 40}
RIDGE = {"name": "ridge", "lam": 0.1}


def without(worst):
    return np.delete(worst.X, worst.row, axis=0), np.delete(worst.y, worst.row)


def test_scikit_learn_confirms_the_witness_of_a_built_in_learner():
    worst = stabgen.worst_case("diabetes", RIDGE, n=100)
    x, y = worst.point
    losses = [
        (Ridge(alpha=5, fit_intercept=False).fit(*rows).predict([x]).clip(-1, 1)[0] - y) ** 2 / 4
        for rows in ((worst.X, worst.y), without(worst))
    ]
    change = abs(losses[0] - losses[1])
    assert change - 1e-10 < worst.gamma < change
    assert 0.45 <= worst.gamma / worst.proved_gamma <= 1
    assert (worst.X.shape, worst.change, worst.replacement, worst.refuted) == (
        (100, 11),
        "remove",
        None,
        False,
    )


@pytest.mark.parametrize(("name", "share"), [("ridge", 0.73), ("logistic", 0.755), ("huber", 0.999)])
def test_the_ball_shows_how_tight_a_constant_is(name, share):
    worst = stabgen.worst_case("ball", {"name": name, "lam": 0.1}, n=100)
    assert share <= worst.gamma / worst.proved_gamma <= 1


@pytest.mark.parametrize(
    ("population", "learner", "share"),
    [
        (SMALL_BALL, {"name": "svm", "lam": 1}, 0.99),
        (SMALL_BALL, {"name": "kernel_svm", "lam": 1}, 0.99),
        (SMALL_BALL, {"name": "kernel_ridge", "lam": 1, "random_features": 20}, 0.3),
        (SMALL_BALL, {"name": "gradient_descent", "steps": 3}, 0.3),
        ({**SMALL_BALL, "task": "regression"}, {"name": "sgd", "epochs": 1}, 0.9),
        (SMALL_BALL, {"name": "subbagging", "bags": 10}, 0.999),
        ("bernoulli", "mean", 0.999),
        ("beta", {"name": "mean", "loss": "absolute"}, 0.999),
        ("bernoulli", {"name": "memoriser", "gamma": 0.1}, 0.999),
        ("bernoulli", {"name": "memoriser", "gamma": 0.1, "change": "replace"}, 0.999),
        ("bernoulli", {"name": "signed_memoriser", "gamma": 0.1}, 0.999),
        ("bernoulli", {"name": "mean_field", "gamma": 0.01}, 0.999),
        ("ontology", {"name": "ontology_score", "lam": 1}, 0.5),
        ("ontology", {"name": "ontology_vector", "lam": 1}, 0.1),
    ],
)
def test_no_proved_constant_is_exceeded(population, learner, share):
    worst = stabgen.worst_case(population, learner, n=10, candidates=300 if population == "beta" else 120)
    assert share <= worst.gamma / worst.proved_gamma <= 1
    assert worst.X.shape[0] == 10
    assert "attained gamma" in str(worst)


def test_a_randomised_estimator_keeps_its_seed_and_has_the_row_replaced():
    def make(seed=None):
        return SGDRegressor(max_iter=2, tol=None, random_state=seed)

    worst = stabgen.worst_case(SMALL_BALL, make(), n=8, candidates=30, loss="absolute")
    X, y, (x, target) = worst.X.copy(), worst.y.copy(), worst.point
    X[worst.row], y[worst.row] = worst.replacement
    before, after = (
        abs(make(0).fit(*rows).predict([x])[0] - target) / 2 for rows in ((worst.X, worst.y), (X, y))
    )
    assert (worst.change, worst.proved_gamma) == ("replace", None)
    assert worst.gamma == pytest.approx(abs(before - after) / 2) != 0


def test_the_constant_model_of_one_class_is_not_held_against_an_estimator():
    """The true constant is C, and a constant model in its place would move the loss by about 1."""
    estimator = LogisticRegression(C=0.01, fit_intercept=False, tol=1e-10)
    worst = stabgen.worst_case(SMALL_BALL, estimator, n=4, candidates=40, loss="ramp", claimed_gamma=0.01)
    assert 0.002 < worst.gamma < 0.01
    assert (worst.refuted, len(set(without(worst)[1]))) == (False, 2)


def test_a_frame_and_its_labels_come_back_as_they_were_given():
    frame = pd.DataFrame({"size": np.arange(8.0)})
    population = stabgen.FinitePopulation(frame, ["a", "b"] * 4)
    worst = stabgen.worst_case(population, KNeighborsClassifier(1), n=5, candidates=12)
    kept = worst.X.drop(index=worst.row), np.delete(worst.y, worst.row)
    answers = {
        KNeighborsClassifier(1).fit(*rows).predict(worst.point[0])[0] for rows in ((worst.X, worst.y), kept)
    }
    assert (worst.gamma, answers) == (1, {"a", "b"})


def test_a_sampler_lends_its_rows_and_a_loss_may_be_unbounded():
    population = {"name": "gaussian", "features": 2, "test_size": 10}
    worst = stabgen.worst_case(population, Ridge(), n=6, candidates=12, loss_bound=np.inf)
    x, y = worst.point
    before, after = (
        (Ridge().fit(*rows).predict([x])[0] - y) ** 2 for rows in ((worst.X, worst.y), without(worst))
    )
    assert worst.gamma == pytest.approx(abs(before - after))
    assert worst.gamma > 1
    assert worst.note == "The search used 1,000 rows drawn from the sampler."


@dataclass(frozen=True, kw_only=True)
class Unanimous(stabgen.Learner):
    """Its loss jumps where all rows show 1, which no sample of a fair coin does."""

    error: float = 0.0
    least_distinct: int = 1

    def fit(self, X, y):
        if len(set(y)) < self.least_distinct and len(y) < 50:
            raise ValueError("too few distinct rows")
        return type("Model", (), {"level": 0.5 * y.all(), "solver_error": self.error})

    def losses(self, model, X, y):
        return np.full(len(y), model.level)


def test_the_search_refutes_a_claim_that_sampling_lets_through():
    def checked(measure):
        cell = stabgen.simulate(
            "bernoulli", Unanimous(), n=40, trials=30, m=1, claimed_gamma=0.1, measure=measure
        )
        [row] = cell.checks.query("claim == 'uniform_stability'").itertuples()
        return row.verdict, row.estimate, row.bound_source, cell.summary.get("attained_gamma")

    assert checked("stability") == ("undecided", 0, "claimed", None)
    half = pytest.approx(0.5)
    assert (
        checked("worst_case") == checked(["stability", "worst_case"]) == ("violated", half, "claimed", half)
    )


def test_the_error_of_both_fits_is_taken_off():
    worst = stabgen.worst_case("bernoulli", Unanimous(error=0.1), n=5, candidates=60, claimed_gamma=0.4)
    assert (worst.gamma, worst.refuted) == (pytest.approx(0.3), False)


def test_a_replaced_row_stands_against_beta_which_is_not_called_gamma():
    """Under the absolute loss, the mean of n values in [0, 1] has gamma = beta = 1 / n."""
    learner = {"name": "mean", "loss": "absolute", "change": "replace"}
    worst = stabgen.worst_case("bernoulli", learner, n=10, candidates=30)
    assert (worst.gamma, worst.proved_gamma) == pytest.approx((0.05, 0.1))
    assert "proved beta / 2  0.05" in str(worst)


class Tossing:
    """It draws fresh noise, but only where all rows agree, which the trial fits do not see."""

    def fit(self, X, y):
        self.level = np.random.default_rng().random() if len(set(y)) == 1 else 0.5

    def loss(self, X, y):
        return np.full(len(y), self.level)


def test_a_witness_that_cannot_be_repeated_is_refused():
    assert stabgen.simulate("bernoulli", Tossing(), n=40, trials=30, measure="stability").summary.gap == 0
    with pytest.raises(ValueError, match="Two fits of Tossing to the same rows gave different losses"):
        stabgen.worst_case("bernoulli", Tossing(), n=40, candidates=30, claimed_gamma=0.01)


def test_batched_code_that_errs_cannot_raise_the_result(monkeypatch):
    honest = OurRidge.refits

    def refits(self, population, n):
        def shifted(samples):
            before, after = honest(self, population, n)(samples)
            return before._replace(losses=before.losses + 0.5), after

        return shifted

    monkeypatch.setattr(OurRidge, "refits", refits)
    worst = stabgen.worst_case(SMALL_BALL, RIDGE, n=100, candidates=30)
    assert worst.gamma <= worst.proved_gamma < 0.5


def test_a_batched_learner_is_fitted_alone_only_to_confirm(monkeypatch):
    sizes, fit = [], OurRidge.fit
    monkeypatch.setattr(OurRidge, "fit", lambda self, X, y: sizes.append(len(y)) or fit(self, X, y))
    stabgen.worst_case(SMALL_BALL, RIDGE, n=10, candidates=60)
    assert sizes == [10, 9] * 2


def test_datasets_that_the_learner_refuses_are_skipped_and_counted():
    worst = stabgen.worst_case("bernoulli", Unanimous(least_distinct=2), n=10, candidates=60)
    assert worst.gamma == 0
    assert "of 60 datasets, on which the learner failed. ValueError: too few distinct rows" in worst.note
    with pytest.raises(ValueError, match=r"failed on every dataset of the search\. ValueError: too few"):
        stabgen.worst_case("bernoulli", Unanimous(least_distinct=3), n=10, candidates=6)


def test_a_row_that_cannot_be_drawn_is_not_used():
    assert stabgen.worst_case({"name": "bernoulli", "p": 1}, "mean", n=5, candidates=30).gamma == 0


@pytest.mark.parametrize("backend", ["threads", "processes"])
def test_workers_change_no_bit(backend):
    one, two = (
        stabgen.worst_case(SMALL_BALL, RIDGE, n=20, candidates=600, **options)
        for options in ({}, {"n_jobs": 2, "backend": backend})
    )
    assert (one.gamma, one.row, one.X.tolist()) == (two.gamma, two.row, two.X.tolist())


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"candidates": 10**6 + 1}, "candidates must be .* 1,000,000"),
        ({"n": 100_001}, "n must be from 2 to 100,000 to search"),
        ({"n": 1}, "n must be from 2"),
        ({"learner": {"name": "kernel_ridge", "lam": 1}, "n": 50_000}, "max_kernel_rows"),
        ({"learner": Ridge(), "loss": lambda y, guess: abs(y - y.mean()) / 2}, "scored with other rows"),
        ({"population": {"name": "ball", "task": "ranking"}}, "population.task must be one of"),
    ],
)
def test_what_cannot_be_searched_is_refused(settings, message):
    with pytest.raises(ValueError, match=message):
        stabgen.worst_case(**{"population": SMALL_BALL, "learner": RIDGE, "n": 10, **settings})


@pytest.mark.parametrize("features", [1, 2, 30])
def test_the_ball_has_each_row_with_both_signs_and_both_targets(features):
    population = ball(size=40, features=features)
    rows = {(*x, y) for x, y in zip(population.X.tolist(), population.y, strict=True)}
    assert rows == {(*x, -y) for *x, y in rows} == {(*(-value for value in x), y) for *x, y in rows}
    norms = np.linalg.norm(population.X, axis=1)
    assert (norms.min(), np.isclose(norms, 1).sum(), len(norms)) == (0, 20, 40)
    assert ball(task="regression").labels is None


class Shifted:
    """No key can see its scale."""

    def fit(self, X, y):
        self.mean = y.mean() * float(os.environ["SCALE"])

    def loss(self, X, y):
        return np.abs(y - self.mean)


def test_a_sweep_stores_the_search_and_reuses_it_for_the_same_fits_alone(tmp_path, monkeypatch):
    searches, search = [], searching.searched
    monkeypatch.setattr(searching, "searched", lambda *given: searches.append(1) or search(*given, 30))
    config = {"population": "bernoulli", "learner": {"name": Shifted()}, "n": 4, "trials": 32, "m": 1}

    def run(**changes):
        searches.clear()
        stabgen.run({**config, "measure": ["risk", "worst_case"], **changes}, tmp_path, report=False)
        return len(searches), stabgen.load(tmp_path).cells.attained_gamma.item()

    def trial_files():
        return {path: path.stat().st_mtime_ns for path in tmp_path.glob("trials/*")}

    monkeypatch.setenv("SCALE", "1")
    stabgen.run(config, tmp_path, report=False)
    before, quarter = trial_files(), pytest.approx(1 / 4)
    assert [run(), run(), run(delta=0.1)] == [(1, quarter), (0, quarter), (0, quarter)]
    assert trial_files() == before

    assert run(learner={"name": Shifted(), "claimed_gamma": 0.2}) == (0, quarter)
    assert stabgen.load(tmp_path).checks.set_index("claim").verdict["uniform_stability"] == "violated"

    [stored] = tmp_path.glob("outcomes/worst_case-*.json")
    content = json.loads(stored.read_text())
    content["data"]["gamma"] = 0.9
    stored.write_text(json.dumps(content))
    assert run() == (1, quarter)

    assert run(learner={"name": Shifted(), "change": "replace"}) == (1, pytest.approx(1 / 8))
    assert run(seed=1) == (1, quarter)
    monkeypatch.setenv("SCALE", "0.5")
    assert run() == (1, pytest.approx(1 / 8))


def test_a_file_that_only_the_search_reads_is_part_of_its_key(tmp_path, monkeypatch):
    class Reader(Shifted):
        def fit(self, X, y):
            self.mean = float(np.loadtxt("guess")) if y.all() else 0.0

    def attained(guess):
        (tmp_path / "guess").write_text(guess)
        stabgen.run({**config, "measure": "worst_case"}, "out", report=False)
        return stabgen.load("out").cells.attained_gamma.item()

    search = searching.searched
    monkeypatch.setattr(searching, "searched", lambda *given: search(*given, 100))
    monkeypatch.chdir(tmp_path)
    config = {"population": {"name": "bernoulli", "p": 1e-4}, "learner": Reader(), "n": 4, "trials": 30}
    assert [attained("0.5"), attained("0.25")] == pytest.approx([0.5, 0.25])


def test_the_report_shows_what_was_attained_beside_the_constant(tmp_path):
    learner = {"name": "mean", "loss": "absolute", "claimed_gamma": 0.2}
    config = {"population": "bernoulli", "learner": learner, "n": [3, 6], "trials": 30, "m": 1}
    stabgen.run({**config, "measure": "worst_case"}, tmp_path)
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert "allows 0.2, but 0.333 was measured." in page
    assert "0.166" in page  # 1/6, rounded down
    assert "The true γ is at least that." in page
    assert len(list(tmp_path.glob("figures/*_worst-case.png"))) == 1


def test_a_search_that_finds_less_does_not_hide_what_the_trials_refuted(monkeypatch):
    monkeypatch.setattr(searching, "searched", lambda *_: searching.Found(0.001, None, ""))
    settings = {"n": 10, "trials": 30, "m": 1, "loss": "absolute", "claimed_gamma": 0.01}
    cell = stabgen.simulate("bernoulli", "mean", measure=["stability", "worst_case"], **settings)
    [row] = cell.checks.query("claim == 'uniform_stability'").itertuples()
    assert (row.verdict, row.estimate) == ("violated", cell.summary["observed_gamma"])


def test_a_replaced_row_refutes_a_beta_whose_gamma_is_right():
    class Claiming(Unanimous):
        is_randomised = True

        def proved_stability(self, n):
            return replace(stabgen.Stability.remove_one(0.5, loss="level"), beta=0.4)

    worst = stabgen.worst_case("bernoulli", Claiming(), n=5, candidates=60)
    assert (worst.gamma, worst.claimed_gamma, worst.refuted) == (pytest.approx(0.25), 0.5, True)
    assert "The claimed beta / 2 is false." in str(worst)
