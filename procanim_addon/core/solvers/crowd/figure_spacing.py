"""Keeps figures from straying into their neighbours and the walls, which their agents avoid.

In a crush that drags their feet a little, where nobody can see them.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ...compute.jit import routine
from ...physics.avoidance.bodies import Bodies, between, wall_gap
from ...physics.avoidance.neighbourhood import Neighbourhood

#: The share of its radius that a figure may always stray by, as bodies are not quite that wide.
_GIVE = 0.12


class Surroundings(NamedTuple):
    """All the bodies of a group, and what each has round it."""

    bodies: Bodies
    near: Neighbourhood
    walls: np.ndarray


@routine
def keep_clear(
    start: int, stop: int, figures: np.ndarray, shown: np.ndarray, first: int, around: Surroundings
) -> None:
    """Let no figure take more than its half of a gap. Its agent is the body `first` further on."""
    bodies, near, walls = around.bodies, around.near, around.walls
    position, radius, half_length = bodies.position, bodies.radius, bodies.half_length
    for k in range(start, stop):
        i, figure = first + k, figures[k]
        if figure.row < 0:
            continue
        x, y, give = figure.x - shown[k, 0], figure.y - shown[k, 1], _GIVE * radius[i]
        stray = np.sqrt(x * x + y * y) - give
        if stray <= 0:
            continue
        for slot in range(near.counts[i]):
            j = np.uint32(near.lists[i, slot])
            radii = radius[i] + radius[j]
            reach = radii + half_length[i] + half_length[j] + 2 * stray
            dx, dy = position[j, 0] - position[i, 0], position[j, 1] - position[i, 1]
            if dx * dx + dy * dy < reach * reach:
                distance, nx, ny = between(bodies, i, j)
                over = max(x * nx + y * ny - give - max(distance - radii, 0.0) / 2, 0.0)
                x, y = x - over * nx, y - over * ny
        for wall in range(len(walls)):
            nx, ny = walls[wall, i, 0], walls[wall, i, 1]
            gap = max(wall_gap(walls, wall, i, position[i, 0], position[i, 1]), 0.0)
            over = max(-(x * nx + y * ny) - 3 * give - gap, 0.0)
            x, y = x + over * nx, y + over * ny
        figure.x, figure.y = shown[k, 0] + x, shown[k, 1] + y
