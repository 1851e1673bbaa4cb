"""Bodies as seen from above, and the walls that they meet."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from ...compute.jit import bare_helper


class Bodies(NamedTuple):
    """Capsules: each is all within `radius` of its *spine*, a level line along the way it faces.

    The arrays are contiguous, with a row for each body, and float32 but for the first.
    """

    position: np.ndarray  #: (n, 3) float64: on the ground, under the middle of its spine.
    facing: np.ndarray  #: (n, 2): a unit vector.
    radius: np.ndarray
    half_length: np.ndarray  #: Of its spine. At 0 the body is round.
    height: np.ndarray


#: Walls are a float64 array (w, n, 3): for each body, w lines that its position must stay behind.
#: A line is its unit normal toward the free side, and the least value of normal · position.
NO_WALL = (1.0, 0.0, -np.inf)


def no_walls(count: int) -> np.ndarray:
    return np.empty((0, count, 3))


@bare_helper
def wall_gap(walls: np.ndarray, wall: int, i: int, x: float, y: float) -> float:
    """Return how far body `i` would be from one of its walls, if it stood at `x`, `y`."""
    return walls[wall, i, 0] * x + walls[wall, i, 1] * y - walls[wall, i, 2]


@bare_helper
def clamp(value: float, low: float, high: float) -> float:
    return min(max(value, low), high)


@bare_helper
def between(bodies: Bodies, i: int, j: int) -> tuple[float, float, float]:
    """Return the distance from one spine to another, and the unit vector along it."""
    position, facing = bodies.position, bodies.facing
    px, py = position[j, 0] - position[i, 0], position[j, 1] - position[i, 1]
    x, y, own, other = px, py, bodies.half_length[i], bodies.half_length[j]
    if own + other > 0:
        ux, uy, vx, vy = facing[i, 0], facing[i, 1], facing[j, 0], facing[j, 1]
        cosine, along_u, along_v = ux * vx + uy * vy, px * ux + py * uy, px * vx + py * vy
        s = clamp((along_u - cosine * along_v) / max(1 - cosine * cosine, 1e-6), -own, own)
        t = clamp(s * cosine - along_v, -other, other)
        s = clamp(t * cosine + along_u, -own, own)
        x, y = px + t * vx - s * ux, py + t * vy - s * uy
    distance = math.sqrt(x * x + y * y)
    if distance > 1e-3 * bodies.radius[i]:
        inverse = 1 / distance
        return distance, x * inverse, y * inverse
    distance = math.sqrt(px * px + py * py)  # The spines cross.
    if distance > 0:
        return 0.0, px / distance, py / distance
    sign = 1.0 if i < j else -1.0  # At one spot, each pair parts along a line of its own.
    return 0.0, sign * math.cos(i + j), sign * math.sin(i + j)
