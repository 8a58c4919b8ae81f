"""Compiling with numba, and the vectorised pieces that the compiled solvers share.

``columns`` holds a dataset's rows by feature, so that every inner loop runs along the rows.
"""

import pickle
import zlib
from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.core import caching, serialize
from numba.extending import intrinsic

_Function = TypeVar("_Function", bound=Callable[..., object])

IS_ENABLED: bool = not numba.config.DISABLE_JIT


class _Checksummed(caching.CompileResultCacheImpl):  # type: ignore[misc]
    """Damaged machine code could crash or give wrong numbers. zlib checks what it unpacks."""

    def reduce(self, result: Any) -> bytes:
        return zlib.compress(serialize.dumps(super().reduce(result)))

    def rebuild(self, context: Any, payload: bytes) -> Any:
        return super().rebuild(context, pickle.loads(zlib.decompress(payload)))


class _Cache(caching.FunctionCache):  # type: ignore[misc]
    """A cache that cannot be read or written only costs a compilation."""

    _impl_class = _Checksummed

    def load_overload(self, *arguments: Any) -> Any:
        with suppress(Exception):
            return super().load_overload(*arguments)
        with suppress(OSError):
            self.flush()
        return None

    def save_overload(self, *arguments: Any) -> None:
        with suppress(Exception):
            super().save_overload(*arguments)


def compiled(function: _Function) -> _Function:
    dispatcher = numba.njit(nogil=True, fastmath={"reassoc", "contract"}, error_model="numpy")(function)
    with suppress(RuntimeError):  # no writable folder for the cache
        dispatcher._cache = _Cache(function)
    return cast(_Function, dispatcher)


def _float_from_bits(context: Any, bits: Any) -> Any:
    result = numba.float64 if bits.bitwidth == 64 else numba.float32

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.bitcast(arguments[0], context.get_value_type(result))

    return result(bits), generate


float_from_bits = intrinsic(_float_from_bits)


@compiled
def miss_probabilities(margins: Any, costs: Any, size: int) -> None:
    """Overwrite each margin with its cost times sigmoid(-margin). The C library's exp does not vectorise."""
    for j in range(size):
        x = min(max(margins[j], -700.0), 700.0) * 1.4426950408889634
        power = np.floor(x + 0.5)
        r = (x - power) * 0.6931471805599453
        series = 1 / 40320 + r * (1 / 362880 + r * (1 / 3628800 + r * (1 / 39916800 + r * (1 / 479001600))))
        series = 1 / 24 + r * (1 / 120 + r * (1 / 720 + r * (1 / 5040 + r * series)))
        series = 1 + r * (1 + r * (1 / 2 + r * (1 / 6 + r * series)))
        margins[j] = costs[j] / (1 + series * float_from_bits((np.int64(np.int32(power)) + 1023) << 52))


@compiled
def rough_miss_probabilities(margins: Any, costs: Any, size: int) -> None:
    """The same in single precision."""
    f = np.float32
    for j in range(size):
        x = min(max(margins[j], f(-80)), f(80)) * f(1.442695041)
        power = np.floor(x + f(0.5))
        r = (x - power) * f(0.693147181)
        series = f(1 / 24) + r * (f(1 / 120) + r * (f(1 / 720) + r * f(1 / 5040)))
        series = f(1) + r * (f(1) + r * (f(1 / 2) + r * (f(1 / 6) + r * series)))
        margins[j] = costs[j] / (f(1) + series * float_from_bits(np.int32((np.int32(power) + 127) << 23)))


@compiled
def score(columns: Any, weights: Any, scores: Any, size: int) -> None:
    """scores = rows @ weights. Four features at a time keep the loads and stores few."""
    dimension = len(weights)
    for j in range(size):
        scores[j] = weights[0] * columns[0, j]
    for k in range(1, dimension - 3, 4):
        a, b, c, d = weights[k], weights[k + 1], weights[k + 2], weights[k + 3]
        p, q, r, s = columns[k], columns[k + 1], columns[k + 2], columns[k + 3]
        for j in range(size):
            scores[j] += a * p[j] + b * q[j] + c * r[j] + d * s[j]
    for k in range(dimension - (dimension - 1) % 4, dimension):
        a, p = weights[k], columns[k]
        for j in range(size):
            scores[j] += a * p[j]


@compiled
def combine(columns: Any, factors: Any, total: Any, size: int) -> None:
    """total = factors @ rows."""
    dimension, zero = len(total), factors.dtype.type(0)
    for k in range(0, dimension - 3, 4):
        a, b, c, d = zero, zero, zero, zero
        p, q, r, s = columns[k], columns[k + 1], columns[k + 2], columns[k + 3]
        for j in range(size):
            a += factors[j] * p[j]
            b += factors[j] * q[j]
            c += factors[j] * r[j]
            d += factors[j] * s[j]
        total[k], total[k + 1], total[k + 2], total[k + 3] = a, b, c, d
    for k in range(dimension - dimension % 4, dimension):
        a, p = zero, columns[k]
        for j in range(size):
            a += factors[j] * p[j]
        total[k] = a


@compiled
def dot(features: Any, row: int, vector: Any) -> float:
    total = 0.0
    for i in range(len(vector)):
        total += features[row, i] * vector[i]
    return total


@compiled
def add(weights: Any, factor: float, features: Any, row: int) -> None:
    for i in range(len(weights)):
        weights[i] += factor * features[row, i]
