"""Brings a flock round to its first frame. docs/methods/closing.md gives the method."""
