"""Moves bodies that overlap apart, and out of their walls."""

from __future__ import annotations

import numpy as np

from ...compute.jit import bare_helper, bare_kernel, parallel
from .bodies import Bodies, between, wall_gap
from .neighbourhood import Neighbourhood

#: An overlap is left alone below this share of the two radii, so that bodies come to rest.
_TOLERANCE = 0.01


def part(bodies: Bodies, near: Neighbourhood, walls: np.ndarray, max_rounds: int = 8) -> bool:
    """Part the bodies in plan. Return whether they ended clear of each other.

    Each round finds every move before it makes any, so the order of the bodies plays no part.
    """
    moves, order, any_moves = np.empty((len(near.order), 2)), near.order, np.zeros(1, bool)
    for _ in range(max_rounds):
        any_moves[0] = False
        parallel(_find_moves, len(order), bodies, near, walls, moves, any_moves, grain=1024)
        if not any_moves[0]:
            return True
        _make_moves(bodies.position, order, moves)
    return False


@bare_helper
def behind_walls(walls: np.ndarray, i: int, x: float, y: float) -> tuple[float, float]:
    """Return a place moved out of a body's walls. Where they leave no room, the first one wins."""
    for wall in range(len(walls) - 1, -1, -1):
        gap = wall_gap(walls, wall, i, x, y)
        if gap < -1e-4:
            x, y = x - gap * walls[wall, i, 0], y - gap * walls[wall, i, 1]
    return x, y


@bare_kernel
def _find_moves(
    start: int,
    stop: int,
    bodies: Bodies,
    near: Neighbourhood,
    walls: np.ndarray,
    moves: np.ndarray,
    any_moves: np.ndarray,
) -> None:
    position, radius, half_length = bodies.position, bodies.radius, bodies.half_length
    for item in range(start, stop):
        i = near.order[item]
        x, y, move_x, move_y, contacts = position[i, 0], position[i, 1], 0.0, 0.0, 0
        for slot in range(near.counts[i]):
            j = np.uint32(near.lists[i, slot])
            radii = radius[i] + radius[j]
            reach = radii + half_length[i] + half_length[j]
            if (position[j, 0] - x) ** 2 + (position[j, 1] - y) ** 2 >= reach * reach:
                continue
            distance, nx, ny = between(bodies, i, j)
            if radii - distance > _TOLERANCE * radii:
                share = radius[j] ** 2 / (radius[i] ** 2 + radius[j] ** 2)  # The small one yields.
                move_x -= nx * (radii - distance) * share
                move_y -= ny * (radii - distance) * share
                contacts += 1
        scale = min(3 / max(contacts, 1), 1.0)  # Many contacts on one side would overshoot.
        x, y = behind_walls(walls, i, x + move_x * scale, y + move_y * scale)
        moves[item, 0], moves[item, 1] = x - position[i, 0], y - position[i, 1]
        if moves[item, 0] != 0 or moves[item, 1] != 0:
            any_moves[0] = True


@bare_kernel
def _make_moves(position: np.ndarray, order: np.ndarray, moves: np.ndarray) -> None:
    for item in range(len(order)):
        if moves[item, 0] != 0 or moves[item, 1] != 0:
            position[order[item], 0] += moves[item, 0]
            position[order[item], 1] += moves[item, 1]
