"""Training one module, or many as one stack. Both take the same steps on the same rows."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np
import torch
from torch.func import functional_call, stack_module_state, vmap
from torch.nn import functional

from stabgen.learners.network.model import TrainedNetwork, check_finite, isolated, like
from stabgen.validation import Integers


def perceptron(hidden: Sequence[int], features: int, outputs: int) -> Any:
    """Linear layers with ReLUs between them."""
    layers = [
        layer
        for sizes in pairwise([features, *hidden, outputs])
        for layer in (torch.nn.Linear(*sizes), torch.nn.ReLU())
    ]
    return torch.nn.Sequential(*layers[:-1])


def tensors(module: Any, **options: Any) -> dict[str, Any]:
    """Its parameters and buffers, by name."""
    return dict([*module.named_parameters(**options), *module.named_buffers(**options)])


@dataclass(frozen=True, kw_only=True)
class Trainer:
    """A seed decides a module's first weights, its dropout, and the order of its rows in every epoch.

    Targets are positions in ``classes``, or numbers if that is None.
    """

    make: Callable[[], Any]
    classes: Any
    epochs: int
    batch_size: int
    optimizer: str
    options: dict[str, Any]
    rows_at_once: int = 256

    def started(self, seed: int) -> Any:
        """A new module in training mode. The caller must be `isolated`."""
        torch.default_generator.manual_seed(seed)
        module = self.make()
        module.train()  # a user's own may return nothing
        return module

    def alone(self, X: Any, y: Any, seed: int) -> TrainedNetwork:
        with isolated():
            module, rows = self.started(seed), np.arange(len(y))[None]
            self._descend(module, module.parameters(), like(module, X), like(module, y), rows, [seed])
            return self._trained(module)

    def stacked(self, X: Any, y: Any, rows: Integers, seeds: Sequence[int]) -> list[TrainedNetwork]:
        """A model for each line of ``rows``."""
        with isolated():
            modules = [self.started(seed) for seed in seeds]
            first, size = modules[0], len(modules)
            weights, buffers = stack_module_state(modules)
            weights = {name: _by_columns(each) for name, each in weights.items()}
            stacks = weights | buffers
            # PyTorch's own tying is slow, and fails on a layer that is used twice.
            by_id = {id(each): stacks[name] for name, each in tensors(first).items()}
            state = {
                name: by_id[id(each)]
                for prefix, layer in first.named_modules()
                for name, each in tensors(layer, prefix=prefix, recurse=False, remove_duplicate=False).items()
            }
            forward = vmap(partial(functional_call, first, tie_weights=False))
            given = like(first, X), like(first, y), rows, seeds
            self._descend(lambda x: forward(state, x.view(size, -1, x.shape[1])), weights.values(), *given)
            with torch.no_grad():
                for at, module in enumerate(modules):
                    for name, each in tensors(module).items():
                        each.copy_(stacks[name][at])
            return [self._trained(module) for module in modules]

    def _descend(
        self,
        forward: Callable[[Any], Any],
        weights: Iterable[Any],
        X: Any,
        y: Any,
        rows: Integers,
        seeds: Sequence[int],
    ) -> None:
        """The models' losses are added up, so that each gets the gradient of its own mean."""
        kind = torch.optim.SGD if self.optimizer == "sgd" else torch.optim.Adam
        optimizer, generators = kind(weights, **self.options), [np.random.default_rng(s) for s in seeds]
        for _ in range(self.epochs):
            order = np.stack([rng.permutation(line) for rng, line in zip(generators, rows, strict=True)])
            for batch in torch.from_numpy(order).to(X.device).split(self.batch_size, dim=1):
                at = batch.flatten()
                outputs = forward(X.index_select(0, at)).reshape(len(at), -1)
                if self.classes is None:
                    total = functional.mse_loss(outputs[:, 0], y.index_select(0, at), reduction="sum")
                else:
                    total = functional.cross_entropy(outputs, y.index_select(0, at), reduction="sum")
                optimizer.zero_grad()
                (total / batch.shape[1]).backward()
                optimizer.step()
        optimizer.zero_grad()

    def _trained(self, module: Any) -> TrainedNetwork:
        module.eval()
        model = TrainedNetwork(module, self.classes, self.rows_at_once)
        check_finite(model.weights)
        return model


def _by_columns(weight: Any) -> Any:
    """A linear layer's gradient comes transposed, so a weight that is stored that way spares a copy."""
    if weight.ndim != 3:
        return weight
    return weight.detach().mT.contiguous().mT.requires_grad_(weight.requires_grad)
