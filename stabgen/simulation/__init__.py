"""One cell of the experiment: validate, draw, fit, select and judge."""

from stabgen.simulation.cell import Cell
from stabgen.simulation.simulating import simulate

__all__ = ["Cell", "simulate"]
