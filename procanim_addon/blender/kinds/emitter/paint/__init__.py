"""Reads the colours of an emitter's source, and gives them to its particles."""
