"""Builds the poses of a herd or of perching birds, in the rows of `core.solvers.flock.builds`."""
