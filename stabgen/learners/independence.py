"""Checks of what subbagging and holdouts assume: an answer depends on the training rows and its row alone.

What a base holds can be read off it. What its code does can only be sampled, so a pass proves nothing.
"""

import functools
import inspect
import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from types import CodeType
from typing import Any

import numpy as np
from numpy.typing import NDArray

from stabgen.fingerprint import instructions
from stabgen.learners.loading import fresh_copy
from stabgen.validation import Integers

# The estimators of these modules keep no state outside themselves, and map each row on its own.
_ROW_WISE_MODULES = (
    *(
        f"sklearn.{name}."
        for name in (
            *("calibration", "compose", "decomposition._pca", "decomposition._truncated_svd"),
            *("discriminant_analysis", "ensemble", "feature_extraction", "feature_selection", "impute._base"),
            *("kernel_approximation", "kernel_ridge", "linear_model", "model_selection", "multiclass"),
            *("naive_bayes", "neighbors", "neural_network._multilayer_perceptron", "pipeline"),
            *("preprocessing", "svm", "tree"),
        )
    ),
    "xgboost.sklearn.",
    "stabgen.estimators.",
)
_PLAIN = (str, bytes, int, float, slice, range, type(None), np.generic, np.random.RandomState)
_ROWS_ASKED_ALONE = 12
_ROUNDING = 1e-5


def _held_by(value: Any, seen: dict[int, Any]) -> Iterator[Any]:
    """The objects and functions that ``value`` is or holds, or that the user's code in it names."""
    # Not by recursion, since a user's objects may be linked in long chains.
    waiting = [value]
    while waiting:
        value = waiting.pop()
        if isinstance(value, _PLAIN) or id(value) in seen:
            continue
        seen[id(value)] = value
        if isinstance(value, np.ndarray):
            held = list(value.flat) if value.dtype == object else []
        elif isinstance(value, Mapping | list | tuple | set | frozenset):
            held = list(value.values() if isinstance(value, Mapping) else value)
        else:
            yield value
            held = _parts_of(value)
        waiting.extend(reversed(held))


def _parts_of(value: Any) -> list[Any]:
    if isinstance(value, functools.partial):
        return [value.func, value.args, value.keywords]
    if inspect.ismethod(value):
        return [value.__self__]
    if isinstance(value, staticmethod | classmethod | property):
        return [value.fget if isinstance(value, property) else value.__func__]
    if inspect.isfunction(value):
        used = [*(value.__defaults__ or ()), *(value.__kwdefaults__ or {}).values()]
        for cell in value.__closure__ or ():
            with suppress(ValueError):  # a variable that is not yet assigned
                used.append(cell.cell_contents)
        if _is_users(value.__globals__.get("__name__")):
            return [*used, *map(value.__globals__.get, _global_names(value.__code__))]
        # scikit-learn wraps the methods of a user's transformer.
        return [item for item in used if _is_estimator(item) or inspect.isroutine(item)]
    if inspect.ismodule(value):
        return []
    if isinstance(value, type):
        return [list(vars(kind).values()) for kind in value.__mro__ if _is_users(kind.__module__)]
    attributes = getattr(value, "__dict__", {})
    held = [item for name, item in attributes.items() if not name.startswith("_metadata")]
    return [*held, type(value)] if _is_users(type(value).__module__) else held


def _global_names(code: CodeType) -> Iterator[str]:
    """Unlike `inspect.getclosurevars`, this reads nested code, and takes no attribute for a variable."""
    yield from (step.argval for step in instructions(code) if step.opname == "LOAD_GLOBAL")


def _is_users(module: Any) -> bool:
    """Whether the module of this name is neither Python's, ours nor an installed package's."""
    package = str(module).partition(".")[0]
    if package == "stabgen" or package in sys.stdlib_module_names:
        return False
    path = str(getattr(sys.modules.get(str(module)), "__file__", ""))
    return "site-packages" not in path and "dist-packages" not in path


def _is_estimator(value: Any) -> bool:
    return callable(getattr(type(value), "fit", None))


def _looks_fitted(estimator: Any) -> bool:
    """By scikit-learn's rule, leaving aside what the constructor sets."""
    state = {
        name
        for name, value in getattr(estimator, "__dict__", {}).items()
        if name.endswith("_") and not name.startswith("_") and value is not None
    }
    if state:
        with suppress(Exception):
            settings = estimator.get_params(deep=False) if hasattr(estimator, "get_params") else {}
            state -= {name for name, value in vars(type(estimator)(**settings)).items() if value is not None}
    return bool(state)


def _is_fitted(part: Any) -> bool:
    return _is_estimator(part) and (type(part).__name__ == "FrozenEstimator" or _looks_fitted(part))


def holds_fitted(estimator: Any) -> bool:
    """Whether the estimator or any part of it was fitted."""
    return any(map(_is_fitted, _held_by(estimator, {})))


def fitted_part(estimator: Any) -> Any:
    """A part that is frozen or stays fitted in a fresh copy, or None."""
    return next(filter(_is_fitted, _held_by(fresh_copy(estimator), {})), None)


def private_parts(value: Any) -> list[Any]:
    """The differentially private estimators, or their classes, that ``value`` is, holds or names."""

    def is_private(part: Any) -> bool:
        kind = part if isinstance(part, type) else type(part)
        is_others = any(each.__module__.startswith("diffprivlib.") for each in kind.__mro__)
        return is_others or getattr(kind, "_needs_secret_noise", False) is True

    return list(filter(is_private, _held_by(value, {})))


def check_no_fresh_noise(value: Any, need: str) -> None:
    """Refuse an unseeded private estimator where fits must repeat. ``need`` says why they must."""
    for part in private_parts(value):
        if getattr(part, "random_state", 0) is None:
            raise ValueError(
                f"{need}, but {type(part).__name__} draws new noise in each fit, and stabgen never seeds a "
                "private estimator. On rows that need no protection, set its random_state yourself."
            )


def check_clonable(estimator: Any) -> None:
    """Refuse an estimator of which a part is shared among its copies."""
    first, second = (list(_held_by(fresh_copy(estimator), {})) for _ in range(2))
    for part in filter(_is_estimator, first):
        if any(part is other for other in second) and fresh_copy(part) is part:
            raise ValueError(
                f"Cloning {type(part).__name__} returns the same object, so all copies would share its "
                "state, which voids the guarantee. Use an estimator that can be cloned."
            )


def check_unfitted(base: Any) -> None:
    """Refuse a base whose copies hold something that was fitted already, or that cannot be copied."""
    if (part := fitted_part(base)) is not None:
        raise ValueError(
            f"The base holds a {type(part).__name__} that is frozen or was fitted already, and may have seen "
            "the rows outside a bag, which voids the guarantee. Pass it unfitted. If it was fitted to other "
            "rows, apply it to X before subbagging. If fit stores it on a class or in a global variable, it "
            "is shared between members: keep it on the instance."
        )
    check_clonable(base)
    check_no_fresh_noise(base, "Subbagging's guarantee is for members with fixed seeds")


def is_known_row_wise(base: Any) -> bool:
    """Whether the base is built only of library code that is known to map each row on its own."""

    def is_known(part: Any) -> bool:
        if isinstance(part, np.ufunc):
            return part.signature is None
        if isinstance(part, type):
            return issubclass(part, np.generic | float | int)
        if inspect.isfunction(part):
            return part.__module__.startswith("sklearn.feature_selection.")
        # The randomised vote counts a row's repeats within a call.
        is_listed = f"{type(part).__module__}.".startswith(_ROW_WISE_MODULES)
        return is_listed and getattr(part, "vote", None) != "randomised"

    return all(map(is_known, _held_by(fresh_copy(base), {})))


def differ(first: NDArray[Any], second: NDArray[Any], scale: float | None) -> bool:
    """Whether classes differ at all, or numbers by more than single precision explains at this ``scale``."""
    return bool((first != second if scale is None else np.abs(first - second) > _ROUNDING * scale).any())


def depends_on_batch(
    answer: Callable[[Integers], NDArray[Any]], together: NDArray[Any], scale: float | None
) -> bool:
    """Whether ``answer(rows)``, on a few groups and single rows, departs from the answers ``together``."""
    values, firsts, ranks = np.unique(
        together.astype(str) if together.dtype == object else together, return_index=True, return_inverse=True
    )
    rng = np.random.default_rng(0)
    shuffled = rng.permutation(len(together))
    # Groups of like answers are as unlike the whole batch as groups can be.
    by_answer = shuffled[np.argsort(ranks[shuffled], kind="stable")]
    spread = firsts[np.linspace(0, len(values) - 1, _ROWS_ASKED_ALONE // 2).astype(int)]
    alone = np.union1d(spread, shuffled[: _ROWS_ASKED_ALONE // 2])
    groups = [*alone[:, None], *(group[:1000] for group in np.array_split(by_answer, 3) if len(group))]
    return any(differ(answer(rows), together[rows], scale) for rows in groups)
