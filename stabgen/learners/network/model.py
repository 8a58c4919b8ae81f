"""A trained network, and the conditions under which stabgen runs any PyTorch code."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch

from stabgen.validation import Floats

_TURN = threading.RLock()


@contextmanager
def isolated() -> Iterator[None]:
    """Set what PyTorch keeps for the whole process, so that every worker gets one result. Then put it back.

    A module can only draw from the one global generator, so threads take turns.
    """
    with _TURN, torch.inference_mode(False), torch.enable_grad(), torch.autocast("cpu", enabled=False):
        state, threads, dtype = torch.get_rng_state(), torch.get_num_threads(), torch.get_default_dtype()
        torch.default_generator.manual_seed(0)
        torch.set_num_threads(1)
        torch.set_default_dtype(torch.float32)
        try:
            yield
        finally:
            torch.set_rng_state(state)
            torch.set_num_threads(threads)
            torch.set_default_dtype(dtype)


def like(module: Any, values: Any) -> Any:
    """A copy of an array on the module's device, and in its precision unless it holds whole numbers."""
    weight = next(each for each in module.parameters() if each.is_floating_point())
    tensor = torch.from_numpy(np.require(values, requirements=["C", "W"]))
    return tensor.to(weight.device, weight.dtype if tensor.is_floating_point() else None, copy=True)


def check_finite(values: Any) -> None:
    if not np.isfinite(values).all():
        raise ValueError(
            "The training of a network diverged: its weights or outputs are not finite. Lower step_size, or "
            "scale the features and the targets."
        )


@dataclass(frozen=True, eq=False)
class TrainedNetwork:
    """A ``module`` in evaluation mode that answers as a scikit-learn estimator does.

    A classifier has an output for each of its ``classes_``. A regressor has one output, and no classes.
    """

    module: Any
    classes_: Any
    rows_at_once: int

    @property
    def weights(self) -> Floats:
        """All parameters, in the module's order."""
        flat = torch.cat([each.detach().flatten() for each in self.module.parameters()])
        return np.asarray(flat.cpu().double().numpy())

    def outputs(self, X: Any) -> Floats:
        """The module's outputs, with the shape (rows, outputs)."""
        with isolated(), torch.no_grad():
            parts = like(self.module, np.asarray(X, dtype=np.float64)).split(self.rows_at_once)
            values = torch.cat([self.module(part).reshape(len(part), -1) for part in parts])
            outputs = np.asarray(values.cpu().double().numpy())
        check_finite(outputs)
        return outputs

    def predict(self, X: Any) -> Any:
        outputs = self.outputs(X)
        return outputs[:, 0] if self.classes_ is None else self.classes_[outputs.argmax(axis=1)]

    def predict_proba(self, X: Any) -> Floats:
        # NumPy is slow along a short last axis.
        logits = np.ascontiguousarray(self.outputs(X).T)
        odds = np.exp(logits - logits.max(axis=0))
        return np.asarray((odds / odds.sum(axis=0)).T)

    def decision_function(self, X: Any) -> Floats:
        """The log-odds of the second of two classes, or else the outputs themselves."""
        outputs = self.outputs(X)
        return outputs[:, 1] - outputs[:, 0] if outputs.shape[1] == 2 else outputs
