"""Losses, batched solvers and each learner's stability constant."""
