"""Deep tails of the gap, by multilevel splitting."""
