"""The version, on the ground floor so that every package may record it."""

__version__ = "0.1.0"
