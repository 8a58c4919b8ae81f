"""Trial steps, which show how large a module is, and whether it can be used and stacked."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import torch

from stabgen.learners import independence
from stabgen.learners.network.model import TrainedNetwork, isolated, like
from stabgen.learners.network.training import Trainer

_SEEDS = (0, 1, 2, 3)


class Footprint(NamedTuple):
    """The bytes of a module's parameters and buffers, and of what it keeps of each row for the gradient."""

    state: int
    row: int


def footprint(trainer: Trainer, X: Any) -> Footprint:
    """It also refuses a module that does not give each row of X the right number of outputs."""
    kept, outputs = list[Any](), 1 if trainer.classes is None else len(trainer.classes)
    with isolated(), torch.enable_grad():
        module = trainer.make().train()
        if not any(each.requires_grad for each in module.parameters()):
            raise ValueError("it has no parameter to train")
        with torch.autograd.graph.saved_tensors_hooks(lambda each: kept.append(each), lambda _: None):
            answer = module(like(module, X))
    shape = tuple(answer.shape) if isinstance(answer, torch.Tensor) else type(answer).__name__
    if shape != (len(X), outputs) and (shape, outputs) != ((len(X),), 1):
        raise ValueError(
            f"for an input of shape {X.shape}, its output must be {len(X), outputs}, not {shape}"
        )
    state = _storage([*module.parameters(), *module.buffers()])
    rows = sum(size for address, size in _storage([*kept, answer]).items() if address not in state)
    return Footprint(sum(state.values()), rows // len(X))


def _storage(tensors: list[Any]) -> dict[int, int]:
    return {each.untyped_storage().data_ptr(): each.untyped_storage().nbytes() for each in tensors}


def obstacle(trainer: Trainer, X: Any, y: Any) -> str | None:
    """Why the module cannot be stacked, or None. It refuses one whose answers cannot be repeated."""
    # Plain steps that cannot diverge. Adam would turn the rounding of a zero gradient into a whole step.
    options = {"lr": 1e-3 / _scale(X) ** 2}
    gentle = replace(trainer, epochs=1, batch_size=len(y) // 2, optimizer="sgd", options=options)
    y = y / _scale(y) if trainer.classes is None else y
    starts = [replace(gentle, epochs=0).alone(X, y, seed) for seed in _SEEDS]
    alone = [gentle.alone(X, y, seed) for seed in _SEEDS]
    if not _agree(starts[0], alone[0], gentle.alone(X, y, _SEEDS[0]), X):
        raise ValueError("two runs with one seed differ, so draw its random numbers with PyTorch alone")
    together = alone[0].outputs(X)
    if independence.differ(together[:0:-2], alone[0].outputs(X[:0:-2]), _scale(together)):
        raise ValueError("in evaluation mode, its output for a row is random or depends on the other rows")
    try:
        rows = np.tile(np.arange(len(y)), (len(_SEEDS), 1))
        stacked = gentle.stacked(X, y, rows, _SEEDS)
    except Exception as error:
        return "it draws random numbers" if "randomness" in str(error) else str(error).partition("\n")[0]
    is_alike = all(_agree(*models, X) for models in zip(starts, alone, stacked, strict=True))
    return None if is_alike else "it holds a state that is neither a parameter nor a buffer"


def _scale(values: Any) -> float:
    return max(1.0, float(np.abs(values).max()))


def _agree(start: TrainedNetwork, one: TrainedNetwork, other: TrainedNetwork, X: Any) -> bool:
    """Whether two runs from one ``start`` differ by much less than they moved."""
    weights, outputs = zip(*((each.weights, each.outputs(X)) for each in (start, one, other)), strict=True)
    return all(
        np.abs(first - second).max() <= 1e-3 * np.abs(first - before).max() + rounding * np.abs(first).max()
        for (before, first, second), rounding in ((weights, 1e-6), (outputs, 1e-4))
    )
