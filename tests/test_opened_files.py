"""Only what is read and not written counts as a learner's input."""

import runpy
import threading
from pathlib import Path

import numpy as np

from stabgen.opened_files import recording


def test_files_that_are_only_read_are_recorded(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("before", "relative", "by_thread", "log", "code.py", "mapped"):
        (tmp_path / name).write_text("1")
    (tmp_path / "before").read_text()
    with recording() as outer:
        with recording() as inner:
            np.loadtxt("relative")
        thread = threading.Thread(target=(tmp_path / "by_thread").read_bytes)
        thread.start()
        thread.join()
        (tmp_path / "log").write_text((tmp_path / "log").read_text() + "1")
        runpy.run_path("code.py")
        np.memmap("mapped")
        Path(__file__).read_text()  # a module, which a fingerprint covers
    assert inner == {str(tmp_path / "relative")}
    assert outer == inner | {str(tmp_path / name) for name in ("by_thread", "code.py", "mapped")}
