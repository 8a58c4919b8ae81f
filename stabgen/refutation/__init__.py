"""Holding a bound against the exact laws of the hard instances. `stabgen.refute` is the way in."""
