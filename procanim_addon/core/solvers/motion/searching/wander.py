"""Makes a random route, for a character that has no path."""

from __future__ import annotations

import math

import numpy as np

from ....characters import planar

_STEP = 0.1  # m, for a grown person.


def roam(
    start: np.ndarray, length: float, radius: float, curvature: float, size: float, seed: int
) -> np.ndarray:
    """Return points from the placement `start` that keep within about `radius` of the origin."""
    step = _STEP * size
    count = int(length / step) + 2
    noise = np.random.default_rng([seed, 1]).standard_normal(count + 200)
    random_turns = (planar.gaussian_smooth(noise, 15)[100:] * 3 * curvature).tolist()
    x, y, heading = start.tolist()
    points = []
    for random_turn in random_turns[:count]:
        points.append((x, y))
        to_origin = math.remainder(math.atan2(-y, -x) - heading, math.tau)
        # It must begin to turn a turning circle before the edge.
        return_weight = min(max((math.hypot(x, y) - radius) * curvature + 1.5, 0), 1)
        turn = (1 - return_weight) * random_turn + return_weight * to_origin * 2 * curvature
        heading += min(max(turn, -curvature), curvature) * step
        x, y = x + step * math.cos(heading), y + step * math.sin(heading)
    return np.array(points)
