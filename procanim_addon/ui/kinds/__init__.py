"""Operators and panels that only one kind of simulation has."""
