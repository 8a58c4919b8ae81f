"""The learner network. These tests need PyTorch, so `make test-torch` runs them."""

import math
import random
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from torch import nn

import stabgen
from stabgen.learners.network.learner import Network
from stabgen.learners.network.training import Trainer

RNG = np.random.default_rng(0)
X = RNG.standard_normal((120, 4))
TARGETS = {
    "two": np.where(X[:, 0] + RNG.standard_normal(120) > 0, "yes", "no"),
    "three": 5 * X[:, :3].argmax(axis=1),
    "number": 3 * X[:, 1] + RNG.standard_normal(120),
}


def population(target="two"):
    return stabgen.FinitePopulation(X, TARGETS[target])


def simulate(target="two", *, n=24, trials=30, measure="risk", n_jobs=1, backend="auto", **settings):
    learner = {"name": "network", "epochs": 2, **settings}
    return stabgen.simulate(
        population(target), learner, n=n, trials=trials, measure=measure, n_jobs=n_jobs, backend=backend
    )


def plain(features, outputs):
    return nn.Sequential(nn.Linear(features, 32), nn.ReLU(), nn.Linear(32, outputs))


def normalised(features, outputs):
    return nn.Sequential(
        nn.Linear(features, 7, bias=False), nn.BatchNorm1d(7), nn.GELU(), nn.Linear(7, outputs)
    )


def convolved(features, outputs):
    layers = nn.Unflatten(1, (1, 2, 2)), nn.Conv2d(1, 3, 2, padding=1), nn.Tanh(), nn.Flatten()
    return nn.Sequential(*layers, nn.Linear(27, outputs)).double()


def tied_and_frozen(features, outputs):
    first, second, third = (nn.Linear(features, features) for _ in range(3))
    third.weight = second.weight
    return nn.Sequential(
        first.requires_grad_(False), second, nn.Tanh(), third, third, nn.Linear(features, outputs)
    )


def dropping(features, outputs):
    return nn.Sequential(nn.Linear(features, 8), nn.Dropout(0.3), nn.Linear(8, outputs))


class Projected(nn.Linear):
    """Its random matrix is a plain attribute, so a stack would give all models the first one's."""

    def __init__(self, features, outputs):
        super().__init__(6, outputs)
        self.projection = torch.randn(features, 6)

    def forward(self, x):
        return super().forward(x @ self.projection)


class InPlace(nn.Linear):
    """It writes into its input, and its train returns nothing."""

    def __init__(self, features, outputs):
        super().__init__(features, outputs, dtype=torch.float64)

    def forward(self, x):
        return super().forward(x.mul_(2))

    def train(self, mode=True):
        super().train(mode)


class Counting(nn.Linear):
    """Its counter shows only after more steps than a trial takes."""

    def forward(self, x):
        self.steps = getattr(self, "steps", 0) + int(self.training)
        return super().forward(x) * (1 + (self.steps > 5))


class CountingInBuffer(Counting):
    def __init__(self, features, outputs):
        super().__init__(features, outputs)
        self.register_buffer("steps", torch.zeros(()))


def with_closure(features, outputs):
    module = plain(features, outputs)
    module[1].forward = lambda x: x.relu() + module[0].bias
    return module


def clipping(features, outputs):
    module = plain(features, outputs)
    module[2].weight.register_hook(lambda gradient: gradient.clamp(-0.05, 0.05))
    return module


def masked(features, outputs):
    """Only the hook knows the mask."""
    module, mask = plain(features, outputs), torch.rand(32)
    module[0].register_forward_hook(lambda layer, x, output: output * mask)
    return module


class Branching(nn.Linear):
    def forward(self, x):
        return super().forward(x if x.abs().max() < 100 else x / 100)


def looped(make, rows, y, seed, optimizer, options):
    """The usual PyTorch loop, with the initialisation and the order that the manual states."""
    classes, codes = np.unique(y, return_inverse=True)
    regresses = y.dtype.kind == "f"
    torch.manual_seed(seed)
    module, rng = make(4, 1 if regresses else len(classes)), np.random.default_rng(seed)
    features = torch.tensor(X, dtype=next(module.parameters()).dtype)
    targets = torch.tensor(y, dtype=features.dtype)[:, None] if regresses else torch.tensor(codes)
    criterion, steps = (
        nn.MSELoss() if regresses else nn.CrossEntropyLoss(),
        optimizer(module.parameters(), **options),
    )
    for _ in range(3):
        for batch in torch.tensor(rows[rng.permutation(len(rows))]).split(10):
            steps.zero_grad()
            criterion(module(features[batch]), targets[batch]).backward()
            steps.step()
    module.eval()
    return nn.utils.parameters_to_vector(module.parameters()).detach(), module(features).detach()


def assert_agrees_with_the_loop(make, target, settings):
    table, y = population(target), TARGETS[target]
    options = {
        "lr": 0.02,
        **{name: settings[name] for name in settings.keys() & {"momentum", "weight_decay"}},
    }
    optimizer = torch.optim.Adam if "optimizer" in settings else torch.optim.SGD
    module = {} if make is plain else {"module": make}
    learner = stabgen.make_learner("network", epochs=3, step_size=0.02, **module, **settings).resolve(
        table, 24
    )
    rows, seeds = np.random.default_rng(1).integers(120, size=(3, 24)), [5, 6, 7]
    for at, seed, model in zip(rows, seeds, learner.fit_stacked(X, y, rows, seeds), strict=True):
        weights, outputs = looped(make, at, y, seed, optimizer, options)
        for each in (model, learner.fit_seeded(X[at], y[at], seed)):
            np.testing.assert_allclose(each.weights, weights, atol=1e-5)
            np.testing.assert_allclose(each.outputs(X), outputs, atol=1e-5, rtol=1e-5)
    return learner


@pytest.mark.parametrize(
    ("make", "target", "settings"),
    [
        (plain, "two", {}),
        (plain, "three", {"momentum": 0.9, "weight_decay": 0.1}),
        (plain, "number", {"optimizer": "adam", "weight_decay": 0.1}),
        (normalised, "three", {}),
        (convolved, "number", {}),
        (InPlace, "two", {}),
        (tied_and_frozen, "two", {"weight_decay": 0.1}),
    ],
)
def test_a_stack_agrees_with_a_plain_loop(make, target, settings):
    assert assert_agrees_with_the_loop(make, target, settings).stack > 100


@pytest.mark.parametrize(
    ("make", "reason"),
    [
        (dropping, "random numbers"),
        (Projected, "nor a buffer"),
        (Branching, "control flow"),
        (Counting, "nor a buffer"),
        (CountingInBuffer, "updated in place"),
        (with_closure, "nor a buffer"),
        (clipping, "hooks"),
        (masked, "other models"),
    ],
)
def test_a_module_that_cannot_be_stacked_is_trained_alone(make, reason):
    with pytest.warns(UserWarning, match=f"cannot be stacked.*{reason}"):
        assert_agrees_with_the_loop(make, "two", {})


def test_a_run_gives_that_notice_once(tmp_path):
    (tmp_path / "mine.py").write_text(
        "from torch import nn\ndef make(d, k): return nn.Sequential(nn.Dropout(), nn.Linear(d, k))"
    )
    (tmp_path / "study.yaml").write_text(
        "{population: synthetic, learner: {name: network, module: mine.make, epochs: [1, 2]}, n: [10, 12],"
        " trials: 30, measure: stability}"
    )
    command = [sys.executable, "-m", "stabgen", "run", "study.yaml", "--out", "out", "--no-report"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True)
    assert done.stderr.count("cannot be stacked") == 1


def error_rate(y_true, y_pred):
    return y_true != y_pred


def own_error_rate(model, X, y):
    return model.classes_[model.module(torch.tensor(X).float()).argmax(dim=1)] != y


def own_brier(model, X, y):
    logits = model.module(torch.tensor(X).float()).detach()
    return (logits.softmax(dim=1)[:, 1].numpy() - (y == "yes")) ** 2


def own_ramp(model, X, y):
    margins = model.module(torch.tensor(X).float()).detach().diff().numpy()[:, 0] * np.where(
        y == "yes", 1, -1
    )
    return np.clip(1 - margins / 0.5, 0, 1)


def scaled_square(y_true, y_pred):
    bound = np.abs(TARGETS["number"]).max()
    return ((y_pred.clip(-bound, bound) - y_true) / (2 * bound)) ** 2


@pytest.mark.parametrize(
    ("target", "named", "own"),
    [
        ("three", {}, {"loss": error_rate}),
        ("two", {"loss": "zero_one"}, {"loss": own_error_rate}),
        ("two", {"loss": "brier"}, {"loss": own_brier}),
        ("two", {"loss": "ramp", "margin": 0.5}, {"loss": own_ramp}),
        ("number", {}, {"loss": scaled_square}),
        (
            "number",
            {"loss": "absolute", "loss_bound": 2},
            {"loss": stabgen.Loss(lambda y, p: np.minimum(abs(y - p), 2), 2)},
        ),
        (
            "three",
            {"loss": "squared", "loss_bound": math.inf, "step_size": 0.01},
            {
                "loss": lambda y, p: (y - p) ** 2,
                "loss_bound": math.inf,
                "objective": "squared",
                "step_size": 0.01,
            },
        ),
    ],
)
def test_every_loss_is_taken_in_stacks(target, named, own, monkeypatch):
    monkeypatch.delattr(Trainer, "alone")
    first, second = simulate(target, **named), simulate(target, **own)
    np.testing.assert_allclose(first.true_risk, second.true_risk, rtol=1e-5)
    assert first.true_risk.std() > 0
    assert first.summary["gamma_source"] == "none"


def test_results_depend_on_neither_workers_nor_trials_nor_the_measure():
    # Brier scores show float32's last bit, which a stack of another shape would change.
    settings = {"module": normalised, "loss": "brier", "n": 13, "epochs": 1}
    whole = simulate(trials=520, **settings).true_risk
    for backend in ("threads", "processes", "dask"):
        np.testing.assert_array_equal(
            simulate(trials=520, n_jobs=2, backend=backend, **settings).true_risk, whole
        )
    for others in ({"trials": 31}, {"trials": 259, "measure": "stability"}):
        np.testing.assert_allclose(
            simulate(**others, **settings).true_risk, whole[: others["trials"]], rtol=1e-13
        )


@pytest.mark.filterwarnings("ignore:.*cannot be stacked")
@pytest.mark.parametrize("module", [plain, dropping])
def test_the_global_state_of_pytorch_is_neither_used_nor_changed(module):
    risks = []
    for seed, dtype, threads in ((1, torch.float64, 2), (2, torch.float32, 1)):
        state = torch.manual_seed(seed).get_state()
        torch.set_default_dtype(dtype)
        torch.set_num_threads(threads)
        with torch.inference_mode(seed == 1), torch.autocast("cpu", enabled=seed == 1):
            risks.append(simulate(module=module, loss="brier").true_risk)
        assert torch.equal(torch.get_rng_state(), state)
        assert (torch.get_default_dtype(), torch.get_num_threads()) == (dtype, threads)
        with ThreadPoolExecutor(1) as fresh:  # it sees the count that MKL goes by
            assert fresh.submit(torch.get_num_threads).result() == threads
    np.testing.assert_array_equal(*risks)


@pytest.mark.filterwarnings("ignore:.*cannot be stacked")
@pytest.mark.parametrize("module", [plain, dropping])
def test_a_neighbour_shares_the_initialisation_and_the_order(module, tmp_path):
    """Of two possible rows, half of the replacements change nothing, and then no weight may move."""
    table, learner = (
        stabgen.FinitePopulation(X[:2], [0, 1]),
        {"name": "network", "module": module, "epochs": 2},
    )
    config = {"population": table, "learner": learner, "n": 20, "trials": 60, "measure": "stability"}
    stabgen.run(config, tmp_path, report=False)
    run = stabgen.load(tmp_path)
    assert run.cells.change[0] == "replace"
    distances = run.trials(0).parameter_distance
    assert min((distances == 0).sum(), (distances > 1e-3).sum()) > 15


def test_layers_that_a_function_shares_are_not_trained():
    shared = plain(4, 2)
    before = shared[0].weight.clone()
    assert simulate(module=lambda *_: shared, loss="brier").true_risk.std() > 0
    assert torch.equal(shared[0].weight, before)
    for shared in (with_closure(4, 2), clipping(4, 2)):
        with pytest.raises(ValueError, match="cannot be copied"):
            simulate(module=lambda *_, shared=shared: shared)


def test_a_quantity_gets_the_model_that_was_scored():
    def own_risk(model, X, y):
        return own_brier(model, X, y).mean()

    learner = {"name": "network", "module": normalised, "epochs": 2, "loss": "brier"}
    cell = stabgen.simulate(
        population(), learner, n=24, trials=30, quantities=[own_risk], measure="stability"
    )
    assert cell.summary["own_risk"] == pytest.approx(cell.empirical_risk.mean(), rel=1e-5)


def test_each_dataset_has_a_seed_of_its_own():
    same_rows = stabgen.FinitePopulation(X[[0, 0]], [0.5, 0.5])
    cell = stabgen.simulate(same_rows, {"name": "network", "epochs": 1}, n=4, trials=30)
    assert len(np.unique(cell.true_risk.round(5))) > 15


def test_a_samplers_neighbour_shares_the_seed():
    alike = stabgen.SampledPopulation(lambda n, rng: (rng.normal(1, 1e-9, (n, 2)), np.full(n, 0.5)))
    cell = stabgen.simulate(alike, {"name": "network", "epochs": 1}, n=4, trials=30, measure="stability")
    assert cell.summary["parameter_distance"] < 1e-6 < cell.true_risk.std()


def test_a_run_resumes_unless_the_module_was_edited(tmp_path):
    def risks(activation, trials, out):
        (tmp_path / "mine.py").write_text(
            f"from torch import nn\ndef make(d, k): return nn.Sequential(nn.Linear(d, k), nn.{activation}())"
        )
        (tmp_path / "study.yaml").write_text(
            "{population: synthetic, learner: {name: network, module: mine.make, loss: brier}, n: 10,"
            f" trials: {trials}}}"
        )
        stabgen.run(tmp_path / "study.yaml", tmp_path / out, report=False)
        return stabgen.load(tmp_path / out).trials(0).true_risk.to_numpy()

    first = risks("Tanh", 30, "one")
    np.testing.assert_allclose(risks("Tanh", 40, "one")[:30], first, rtol=1e-13)
    edited = risks("ELU", 40, "one")
    np.testing.assert_array_equal(edited, risks("ELU", 40, "two"))
    assert not np.allclose(edited[:30], first)


def test_a_run_sweeps_the_keywords_of_a_module(tmp_path):
    def make(features, outputs, width):
        return nn.Sequential(nn.Linear(features, width), nn.Linear(width, outputs))

    def first_layer(model, X, y):
        return model.module[0].out_features

    widths = {"sweep": [2, {"of_n": {"scale": 0.5, "power": 1}}]}
    learner = {"name": "network", "module": make, "params": {"width": widths}, "epochs": 1}
    config = {"population": "synthetic", "learner": learner, "n": 10, "trials": 30}
    stabgen.run(config | {"quantities": [first_layer]}, tmp_path, report=False)
    assert stabgen.load(tmp_path).cells.first_layer.tolist() == [2, 5]
    with pytest.raises(ValueError, match="further keywords for a module"):
        stabgen.simulate("synthetic", {"name": "network", "params": {"width": 2}}, n=10)


def test_samplers_frames_audits_and_plain_fits():
    learner = {"name": "network", "hidden": [5, 5], "epochs": 1}
    assert (
        stabgen.simulate("gaussian", learner, n=20, trials=30, measure="stability").summary[
            "parameter_distance"
        ]
        > 0
    )
    frame = stabgen.FinitePopulation(pd.DataFrame(X), TARGETS["two"])
    np.testing.assert_array_equal(
        *(stabgen.simulate(each, learner, n=20, trials=30).true_risk for each in (frame, population()))
    )
    network = stabgen.make_learner("network", optimizer="adam", step_size=0.02)
    assert network.losses(network.fit(X, TARGETS["three"]), X, TARGETS["three"]).mean() < 0.1
    assert stabgen.audit(network, X[:30], TARGETS["two"][:30]).observed_gamma > 0


def test_a_search_trains_stacks_and_lone_fits_confirm_its_witness(monkeypatch):
    stacks, fit_stacked = [], Network.fit_stacked
    monkeypatch.setattr(Network, "fit_stacked", lambda *given: stacks.append(given[3]) or fit_stacked(*given))
    settings = {"hidden": [2], "epochs": 1, "loss": "brier"}
    worst = stabgen.worst_case(population(), {"name": "network", **settings}, n=8, candidates=126)
    assert min(map(len, stacks[:40])) > 1

    network = stabgen.make_learner("network", **settings).resolve(population(), 8)
    rows, labels, (x, y) = worst.X.copy(), worst.y.copy(), worst.point
    rows[worst.row], labels[worst.row] = worst.replacement
    before, after = (
        network.losses(network.fit(*each), x[None], np.array([y]))[0]
        for each in ((worst.X, worst.y), (rows, labels))
    )
    assert worst.gamma == pytest.approx(abs(before - after) / 2) != 0


def test_a_stack_shrinks_as_its_weights_or_activations_grow():
    def stack(n=24, **settings):
        return stabgen.make_learner("network", **settings).resolve(population(), n).stack

    assert stack() == 256
    assert stack(hidden=[2000, 2000]) == 1
    assert 1 < stack(1000, hidden=1000, batch_size=1000) <= 16 < stack(1000, hidden=1000)


class Noisy(nn.Linear):
    def forward(self, x):
        return nn.functional.dropout(super().forward(x))


class RarelyUnseeded(nn.Linear):
    def forward(self, x):
        return super().forward(x * (random.random() > 1e-6))


class Unseeded(nn.Linear):
    def forward(self, x):
        return super().forward(x + self.training * np.random.default_rng().standard_normal())


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"module": lambda d, k: nn.Linear(d, 1)}, r"output must be \(14, 2\), not \(14, 1\)"),
        ({"module": nn.GRU}, "output must be .* not tuple"),
        ({"module": lambda d, k: nn.Linear(d + 1, k)}, "cannot be used: RuntimeError: mat1"),
        ({"module": lambda d, k: None}, "must return a torch.nn.Module"),
        ({"module": lambda d, k: nn.ReLU()}, "no parameter"),
        ({"module": nn.Linear(4, 2)}, "give the function that makes one"),
        ({"module": Noisy}, "random or depends on the other rows"),
        ({"module": RarelyUnseeded}, "with PyTorch alone"),
        ({"module": Unseeded}, "two runs with one seed differ"),
        (
            {
                "module": lambda d, k: nn.Sequential(
                    nn.Linear(d, k), nn.BatchNorm1d(k, track_running_stats=False)
                )
            },
            "depends on the other rows",
        ),
        ({"module": plain, "hidden": [3]}, "learner.hidden must be left out"),
        ({"hidden": [0]}, "learner.hidden must be a whole number"),
        ({"hidden": [10**5, 10**5]}, "at most 100,000,000 weights"),
        ({"batch_size": 0}, "learner.batch_size must be"),
        ({"optimizer": "adam", "momentum": 0.9}, "left out for adam"),
        ({"loss": "squared"}, "needs a numeric target"),
        ({"target": "three", "loss": "brier"}, "needs two classes"),
        ({"target": "number", "loss": "zero_one"}, "needs class labels"),
        ({"target": "number", "step_size": 1e4}, "diverged.*Lower step_size"),
    ],
)
def test_a_fault_gets_one_clear_message(settings, message):
    with pytest.raises(ValueError, match=message):
        simulate(**settings)


def test_the_manuals_example(tmp_path):
    page = (Path(__file__).parents[2] / "docs" / "networks.md").read_text(encoding="utf-8")
    for name, text in re.findall(r"^# file: (\S+)\n(.*?)^```", page, re.MULTILINE | re.DOTALL):
        (tmp_path / name).write_text(text, encoding="utf-8")
    stabgen.run(tmp_path / "networks.yaml", tmp_path / "out", overrides=["n=20", "trials=30"], report=False)
    assert (stabgen.load(tmp_path / "out").cells.parameter_distance > 0).tolist() == [True] * 4


def test_the_shipped_experiment(tmp_path):
    stabgen.run("sgd", tmp_path, overrides=["trials=30", "n=30", "learner.epochs=[2,8]"], report=False)
    distances = (
        stabgen.load(tmp_path).cells.query("learner == 'network'").parameter_distance.to_numpy().reshape(2, 2)
    )
    assert (distances[1] > 2 * distances[0]).all()
    assert (distances[:, 1] > 2 * distances[:, 0]).all()
