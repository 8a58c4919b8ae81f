"""Time stabgen beside the loops that it replaces, and print Markdown. Run it on an idle machine.

Usage: python experiments/benchmark.py [PART ...]
"""

import os
import platform
from importlib import import_module
from importlib.metadata import version
from pathlib import Path

import click
from benchmarks import auditing, peers, scaling, simulation
from benchmarks.timing import measured_floor
from threadpoolctl import threadpool_limits

PARTS = {
    "simulation": simulation.workloads,
    "learners": peers.learners,
    "stability": peers.stability,
    "networks": lambda: import_module("benchmarks.networks").race(),  # only this part needs PyTorch
    "audit": auditing.shortcuts,
    "cliffs": simulation.cliffs,
    "scaling": scaling.growth,
    "workers": scaling.workers,
    "report": scaling.report,
    "calculators": scaling.calculators,
    "large": scaling.large_inputs,
}


def processor() -> str:
    info = Path("/proc/cpuinfo")
    lines = info.read_text().splitlines() if info.exists() else []
    return next((line.split(": ")[1] for line in lines if line.startswith("model name")), platform.machine())


@click.command(help=__doc__)
@click.argument("parts", nargs=-1, type=click.Choice(list(PARTS)))
def main(parts: tuple[str, ...]) -> None:
    with threadpool_limits(1):
        floor = measured_floor()
        packages = ", ".join(f"{name} {version(name)}" for name in ("numpy", "scikit-learn", "numba"))
        print(f"{processor()}, {os.cpu_count()} cores; Python {platform.python_version()}, {packages}.")
        print(
            f"Floor: {1e-9 / floor.flop:.0f} GFLOP/s in a float64 matrix product, "
            f"{1e9 * floor.index:.1f} ns for a random index, {1e9 * floor.exp:.1f} ns for an exponential."
        )
        for part in parts or PARTS:
            PARTS[part]()


if __name__ == "__main__":
    main()
