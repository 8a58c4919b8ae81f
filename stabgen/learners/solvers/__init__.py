"""Batched solvers of min over w of ||w||^2 / 2 + sum_j phi_j(<w, x_j>), each with a certified error."""
