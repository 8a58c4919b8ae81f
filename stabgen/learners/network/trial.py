"""Trial steps, which show how large a module is, and whether it can be used and stacked."""

import copy
import random
from collections.abc import Callable
from dataclasses import replace
from types import FunctionType
from typing import Any, NamedTuple

import numpy as np
import torch

from stabgen.fingerprint import fingerprint
from stabgen.learners import independence
from stabgen.learners.network.model import TrainedNetwork, isolated, like
from stabgen.learners.network.training import Trainer, tensors

_SEEDS = (0, 1, 2, 3)
_UNREPEATABLE = "two runs with one seed differ, so draw its random numbers with PyTorch alone"
_OF_EVERY_MODULE = frozenset(vars(torch.nn.Module()))


def unshared(make: Callable[[], Any]) -> Callable[[], Any]:
    """A user's function, with its modules copied if it hands out the same layers twice, as pretrained ones.

    Others are not copied, since a copy loses its gradient hooks, and its closures call the original.
    """
    with isolated():
        first, second = make(), make()
    if not isinstance(first, torch.nn.Module):
        raise ValueError(f"it must return a torch.nn.Module, and returned {first!r:.80}")
    if not _addresses(first) & _addresses(second):
        return make
    held = [
        each
        for layer in first.modules()
        for table in (vars(layer), layer._forward_hooks, layer._forward_pre_hooks)
        for each in table.values()
    ]
    if _has_hooks(first) or any(isinstance(each, FunctionType) and each.__closure__ for each in held):
        raise ValueError("its hooks or closures cannot be copied, so every call must make all layers anew")
    return lambda: copy.deepcopy(make())


def _addresses(module: Any) -> set[int]:
    made = [each for each in tensors(module).values() if not torch.nn.parameter.is_lazy(each)]
    return {*map(id, module.modules()), *_storage(made)} - {0}


def _has_hooks(module: Any) -> bool:
    return any(each._backward_hooks or each._post_accumulate_grad_hooks for each in module.parameters())


class Footprint(NamedTuple):
    """The bytes of a module's parameters and buffers, and of what it keeps of each row for the gradient."""

    state: int
    row: int


def footprint(trainer: Trainer, X: Any) -> Footprint:
    """It also refuses a module that does not give each row of X the right number of outputs."""
    kept, outputs = list[Any](), 1 if trainer.classes is None else len(trainer.classes)
    with isolated():
        module = trainer.started(0)
        if not any(each.requires_grad for each in module.parameters()):
            raise ValueError("it has no parameter to train")
        with torch.autograd.graph.saved_tensors_hooks(lambda each: kept.append(each), lambda _: None):
            answer = module(like(module, X))
    shape = tuple(answer.shape) if isinstance(answer, torch.Tensor) else type(answer).__name__
    if shape != (len(X), outputs) and (shape, outputs) != ((len(X),), 1):
        raise ValueError(
            f"for an input of shape {X.shape}, its output must be {len(X), outputs}, not {shape}"
        )
    state = _storage([*tensors(module).values()])
    rows = sum(size for address, size in _storage([*kept, answer]).items() if address not in state)
    return Footprint(sum(state.values()), rows // len(X))


def _storage(values: list[Any]) -> dict[int, int]:
    return {each.untyped_storage().data_ptr(): each.untyped_storage().nbytes() for each in values}


def obstacle(trainer: Trainer, X: Any, y: Any) -> str | None:
    """Why the module cannot be stacked, or None. It refuses one whose answers cannot be repeated."""
    # Plain steps that cannot diverge. Adam would turn the rounding of a zero gradient into a whole step.
    options = {"lr": 1e-3 / _scale(X) ** 2}
    gentle = replace(trainer, epochs=1, batch_size=len(y) // 2, optimizer="sgd", options=options)
    y = y / _scale(y) if trainer.classes is None else y
    starts = [replace(gentle, options={"lr": 0}).alone(X, y, seed) for seed in _SEEDS]
    alone = [gentle.alone(X, y, seed) for seed in _SEEDS]
    if not _agree(starts[0], alone[0], gentle.alone(X, y, _SEEDS[0]), X):
        raise ValueError(_UNREPEATABLE)
    together = alone[0].outputs(X)
    if independence.differ(together[:0:-2], alone[0].outputs(X[:0:-2]), _scale(together)):
        raise ValueError("in evaluation mode, its output for a row is random or depends on the other rows")
    if _has_loose_state(trainer, X):
        return "it keeps a state that is neither a parameter nor a buffer updated in place"
    if _has_hooks(alone[0].module):
        return "it has hooks on its gradients"
    try:
        rows = np.tile(np.arange(len(y)), (len(_SEEDS), 1))
        stacked = gentle.stacked(X, y, rows, _SEEDS)
    except Exception as error:
        first_sentence = str(error).partition("\n")[0].partition(". ")[0]
        return "it draws random numbers" if "randomness" in str(error) else first_sentence
    is_alike = all(_agree(*models, X) for models in zip(starts, alone, stacked, strict=True))
    return None if is_alike else "a trial stack gave other models"


def _has_loose_state(trainer: Trainer, X: Any) -> bool:
    """A stack would share or lose such a state. A counter or a rare draw may not show in a few steps."""

    def attributes(module: Any) -> str:
        layers = map(vars, module.modules())
        return fingerprint([{k: v for k, v in each.items() if k not in _OF_EVERY_MODULE} for each in layers])

    def generators() -> str:
        return fingerprint([random.getstate(), np.random.get_state()])  # noqa: NPY002

    with isolated():
        modules = [trainer.started(seed) for seed in _SEEDS]
        first, seen = modules[0], {attributes(module) for module in modules}
        before, undrawn = tensors(first), generators()
        first(like(first, X))
    if generators() != undrawn:
        raise ValueError(_UNREPEATABLE)
    is_rebound = any(each is not before.get(name) for name, each in tensors(first).items())
    return is_rebound or seen != {attributes(first)}


def _scale(values: Any) -> float:
    return max(1.0, float(np.abs(values).max()))


def _agree(start: TrainedNetwork, one: TrainedNetwork, other: TrainedNetwork, X: Any) -> bool:
    """Whether two runs from one ``start`` differ by much less than they moved."""
    weights, outputs = zip(*((each.weights, each.outputs(X)) for each in (start, one, other)), strict=True)
    return all(
        np.abs(first - second).max() <= 1e-3 * np.abs(first - before).max() + rounding * np.abs(first).max()
        for (before, first, second), rounding in ((weights, 1e-6), (outputs, 1e-4))
    )
