"""From a config to cells to a run directory: validate, schedule and resume."""
