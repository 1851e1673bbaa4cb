"""A collider's own motion within a step, apart from deformation.

A path is swept against the collider as it is at the end of the step, with both of the path's ends
moved along to there. That leaves no gap, however the collider moves or rotates.
"""

from __future__ import annotations

import numpy as np

from ...compute.jit import bare_helper
from ...compute.lanes import dot, vec
from ...compute.vectors import Lanes, Record, Vec, triple


@bare_helper
def matrix_row(matrix: np.ndarray, row: int) -> Vec:
    return vec(matrix[row, 0], matrix[row, 1], matrix[row, 2])


@bare_helper
def transform(matrix: np.ndarray, v: Vec) -> Vec:
    return vec(
        dot(matrix_row(matrix, 0), v), dot(matrix_row(matrix, 1), v), dot(matrix_row(matrix, 2), v)
    )


@bare_helper
def displacement_at(collider: Record, point: Vec) -> Vec:
    """Return how far a point fixed to the collider moves in a whole step."""
    if collider.rotating:
        return triple(collider.shift) + transform(collider.spin, point - triple(collider.centre))
    return triple(collider.shift)


@bare_helper
def to_end_of_step(collider: Record, point: Vec, time: Lanes) -> Vec:
    """Return where a point fixed to the collider at `time` is when the step ends."""
    return point + displacement_at(collider, point) * (1.0 - time) if collider.moving else point
