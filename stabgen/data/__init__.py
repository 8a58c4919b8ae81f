"""Populations, file readers and pilot preprocessing."""
