"""A collider's own motion. A path is swept against the collider as it is at the end of the step,
with both of its ends carried along to there. That is tight however the collider moves or turns.
"""

from __future__ import annotations

import numpy as np

from ...compute.jit import bare_helper
from ...compute.lanes import dot, vec
from ...compute.vectors import Lanes, Record, Vec, triple


@bare_helper
def row_of(matrix: np.ndarray, row: int) -> Vec:
    return vec(matrix[row, 0], matrix[row, 1], matrix[row, 2])


@bare_helper
def times(matrix: np.ndarray, v: Vec) -> Vec:
    return vec(dot(row_of(matrix, 0), v), dot(row_of(matrix, 1), v), dot(row_of(matrix, 2), v))


@bare_helper
def carry_of(collider: Record, point: Vec) -> Vec:
    """How far a point fixed to the collider moves in a whole step."""
    if collider.turning:
        return triple(collider.shift) + times(collider.spin, point - triple(collider.centre))
    return triple(collider.shift)


@bare_helper
def carried(collider: Record, point: Vec, time: Lanes) -> Vec:
    """Where a point fixed to the collider at `time` is when the step ends."""
    return point + carry_of(collider, point) * (1.0 - time) if collider.moving else point
