"""Loops a crowd: `streams` for one that walks to a goal, and `returns` for any other."""
