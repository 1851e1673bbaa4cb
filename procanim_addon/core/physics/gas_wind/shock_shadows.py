"""Finds how much of a shock gets past the colliders to each point."""

from __future__ import annotations

import numpy as np

from ...compute.blocks import Blocks
from ..colliders import modes, sphere_rows
from ..colliders.records import World
from ..colliders.swept_spheres import collide
from .shock import CLEARANCE, WAYPOINTS, Shock


def exposure(shock: Shock, world: World, offsets: np.ndarray) -> np.ndarray:
    """Return the share of the waypoints from which each point is in sight.

    The colliders in `world` and the points `offsets` (3, n) are measured from the charge.
    """
    blocks, (start, paths) = Blocks(sphere_rows.ROWS), shock.ways_round()

    def shorten(first: int, last: int, block: np.ndarray) -> np.ndarray:
        blocked = _cast(world, block, start, start + paths)
        return np.where(blocked, CLEARANCE * block[sphere_rows.HIT_TIME, :WAYPOINTS], 1)

    waypoints = start + paths * blocks.run(shorten, 0, WAYPOINTS)[0]

    def look(first: int, last: int, block: np.ndarray) -> np.ndarray:
        ends = offsets[:, first:last]
        return 1 - np.mean([_cast(world, block, at[:, None], ends) for at in waypoints.T], axis=0)

    return np.concatenate(blocks.run(look, 0, offsets.shape[1]))


def _cast(world: World, block: np.ndarray, start: np.ndarray, ends: np.ndarray) -> np.ndarray:
    """Return whether a collider lies between `start` (3, 1) and each of `ends` (3, n)."""
    block[sphere_rows.END_TIME] = -1  # Skips the columns past the last.
    rays = block[:, : ends.shape[1]]
    rays[sphere_rows.START : sphere_rows.START + 3] = start
    rays[sphere_rows.END : sphere_rows.END + 3] = ends
    rays[sphere_rows.START_TIME], rays[sphere_rows.END_TIME], rays[sphere_rows.RADIUS] = 0, 1, 0
    collide(world, block, ends.shape[1], modes.CAST, 1.0, np.inf, np.zeros(3))
    return rays[sphere_rows.TOUCHED] > 0
