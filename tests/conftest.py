import gc
import os
from pathlib import Path

import pytest
from hypothesis import settings
from threadpoolctl import threadpool_limits

os.environ.setdefault("MPLBACKEND", "Agg")
# Test workers already fill the cores.
os.environ.setdefault("OMP_NUM_THREADS", "1")
threadpool_limits(1)
# Each full collection walks every collected test and every library.
gc.set_threshold(50_000, 20, 50)

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=50, database=None)
settings.load_profile("seeded")


@pytest.fixture
def real_data():
    """Find a public data set in the folder that STABGEN_TEST_DATA names, or skip the test."""

    def find(name):
        folder = os.environ.get("STABGEN_TEST_DATA")
        if not folder or not (Path(folder) / name).exists():
            pytest.skip(f"{name} is not in the folder STABGEN_TEST_DATA")
        return Path(folder) / name

    return find
