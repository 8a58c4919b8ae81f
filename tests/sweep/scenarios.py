"""Configs, and a learner beside them that logs its fits and misbehaves on request."""

import math
import os
import signal
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pytest

import stabgen

COIN = {"population": "bernoulli", "learner": "mean", "n": 100, "trials": 30, "m": 2}

# The first and the last batch of stored trials are fitted again before any is reused.
REFITS = 8

# A file named after a mishap arms it; a mishap that ends the process disarms itself, unless it is "always".
PROBE = """
import os, signal, time
from pathlib import Path

import numpy as np


def clipped(values):
    return np.minimum(values, 1)


class Probe:
    def __init__(self, home, shift=0.0):
        self.home, self.shift = home, shift

    def fit(self, X, y):
        home = Path(self.home)
        with (home / "fits").open("a") as log:
            print(os.getpid(), file=log)
            fits = log.tell() // (len(str(os.getpid())) + 1)
        if fits == 100 and disarm(home / "interrupt"):
            raise KeyboardInterrupt
        if (home / "always").exists():
            os.kill(os.getpid(), signal.SIGKILL)
        if (home / "raise").exists() and self.shift:
            raise OSError("no luck today")
        if (home / "slow").exists():
            time.sleep(0.6 if fits == 10 else 0.02)
        if fits >= 30 and disarm(home / "kill"):
            os.kill(os.getpid(), signal.SIGKILL)
        if fits >= 30 and disarm(home / "hang"):
            (home / "hanging").touch()
            time.sleep(60)
        self.centre = float(np.mean(y)) + self.shift

    def loss(self, X, y):
        return clipped((y - self.centre) ** 2)


def disarm(path):
    try:
        path.unlink()
    except FileNotFoundError:
        return False
    return True
"""


def probe_config(home: Path, shift="0") -> Path:
    """A config of 60 datasets for each ``shift``."""
    (home / "probe_learner.py").write_text(PROBE)
    path = home / "probe.yaml"
    path.write_text(
        "population: {name: synthetic, size: 50, features: 2}\n"
        "learner:\n  name: import\n  class: probe_learner.Probe\n  claimed_gamma: 0.1\n"
        f"  params: {{home: '{home}', shift: {shift}}}\n"
        "n: 20\ntrials: 30\nm: 2\n"
    )
    return path


@contextmanager
def another_processor():
    """Functions that IEEE 754 does not fix to the last bit round the other way."""
    with pytest.MonkeyPatch.context() as patch:
        for module, name in ((np, "log1p"), (np, "tanh"), (math, "exp")):
            exact = getattr(module, name)
            patch.setattr(module, name, lambda *x, f=exact, **more: f(*x, **more) * (1 - 2**-51))
        yield


def fits(home: Path) -> list[int]:
    """The process of each fit since the last call."""
    log = home / "fits"
    processes = [int(line) for line in log.read_text().split()] if log.exists() else []
    log.unlink(missing_ok=True)
    return processes


def checks_bytes(config, out: Path, **options) -> bytes:
    stabgen.run(config, out, report=False, **options)
    return (out / "checks.csv").read_bytes()


def start(config: Path, out: Path, *arguments: str, preexec_fn=lambda: None) -> subprocess.Popen:
    """``stabgen run`` in a process group of its own, as in the foreground of a shell."""

    def prepare():
        # A background job ignores SIGINT and nohup SIGHUP, and children inherit that and the blocked signals.
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT):
            signal.signal(number, signal.SIG_DFL)
        signal.pthread_sigmask(signal.SIG_SETMASK, ())
        preexec_fn()

    command = [sys.executable, "-m", "stabgen", "run", str(config), "--out", str(out), "--no-report"]
    return subprocess.Popen(
        [*command, *arguments],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
        cwd=out.parent,
        env={**os.environ, "PYTHONPATH": str(Path(stabgen.__file__).parent.parent)},
        preexec_fn=prepare,
    )


def wait_for(condition) -> None:
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)
