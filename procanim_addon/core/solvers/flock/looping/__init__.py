"""Brings a flock round to its first frame. docs/methods/loops.md gives the method."""
