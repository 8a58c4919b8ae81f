"""The random generator behind every simulated mechanism."""

import numpy as np

from stabgen.validation import SEED, ArgumentError

Seed = int | np.random.SeedSequence | np.random.BitGenerator | np.random.Generator | None
Size = int | tuple[int, ...] | None


def generator(rng: Seed) -> np.random.Generator:
    """``rng`` as a generator; ``None`` takes fresh entropy."""
    try:
        if not isinstance(rng, bool):
            return np.random.default_rng(rng)
    except (TypeError, ValueError):
        pass
    raise ArgumentError("rng", rng, "a whole number >= 0, a SeedSequence or a numpy Generator")


def simulation_generator(rng: Seed) -> np.random.Generator:
    """As `generator`, but ``rng`` is required: a mechanism that drew without one would pass for a release."""
    if rng is None:
        hint = (
            "This function only simulates, and its output must not be published. "
            "For real data, use stabgen.privacy.release."
        )
        raise ArgumentError("rng", rng, "a seed or a numpy Generator", hint)
    return generator(rng)


def repeats(size: Size) -> tuple[int, ...]:
    """The leading axes that ``size`` independent draws add to a mechanism's output."""
    if size is None:
        return ()
    lengths = size if isinstance(size, tuple | list) else (size,)
    return tuple(SEED.integer("size", length) for length in lengths)
