"""Finds the graph walk that best meets a request. `planning` is the outline."""
