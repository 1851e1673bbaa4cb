"""Builds the motion graph from clips."""
