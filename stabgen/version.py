"""The version, in the lowest layer so that every package may record it."""

__version__ = "0.3.0"
