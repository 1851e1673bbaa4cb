"""Tests places for new grains against the colliders, as those are at the end of their step."""

from __future__ import annotations

import numpy as np

from ....compute.blocks import Blocks
from ....compute.jit import bare_helper, bare_kernel, parallel
from ....compute.lanes import reduce_max, scratch, splat, splat_vec
from ....compute.vectors import Record, Vec, triple
from ....geometry.mesh_queries import closest_surface, contains
from ....physics.colliders import modes, sphere_rows
from ....physics.colliders.primitives import signed_distance
from ....physics.colliders.records import World
from ....physics.colliders.settings import MESH
from ....physics.colliders.sweep import distance_to_bounds
from ....physics.colliders.swept_spheres import collide


def are_clear(
    world: World, centres: np.ndarray, radii: np.ndarray, source: np.ndarray
) -> np.ndarray:
    """Return which spheres, (3, n) and (n,), touch no collider and are on the free side of all.

    That is the inside of a container which holds the point `source`, and else the outside.
    """
    clear = np.ones(len(radii), bool)
    if not len(world.colliders):
        return clear
    spheres = np.ascontiguousarray(np.vstack([centres, radii]), np.float32)
    parallel(_keep_clear, len(clear), world, spheres, source.astype(np.float32), clear, grain=2048)
    return clear


def are_blocked(world: World, starts: np.ndarray, ends: np.ndarray, blocks: Blocks) -> np.ndarray:
    """Return which of the lines from `starts` to `ends`, both (3, n), meet a collider."""

    def cast(first: int, last: int, block: np.ndarray) -> np.ndarray:
        block[sphere_rows.START_TIME], block[sphere_rows.RADIUS] = 0, 0
        block[sphere_rows.END_TIME] = -1  # Skips the columns past `last`.
        lines = block[:, : last - first]
        lines[: sphere_rows.END + 3] = np.vstack([starts[:, first:last], ends[:, first:last]])
        lines[sphere_rows.END_TIME] = 1
        collide(world, block, last - first, modes.CAST, 1.0, np.inf, np.zeros(3))
        return lines[sphere_rows.TOUCHED] > 0

    return np.concatenate([np.zeros(0, bool), *blocks.run(cast, 0, starts.shape[1])])


@bare_helper
def _distance(world: World, collider: Record, point: Vec) -> np.float32:
    """Return the distance to a collider's surface, negative inside it."""
    if collider.shape != MESH:
        return reduce_max(signed_distance(collider, point, splat(0.0), True)[0])
    triangles, boxes, end = world.triangles, world.boxes, splat(1.0)
    distance = reduce_max(closest_surface(collider, triangles, boxes, point, end, splat(0.0))[0])
    if collider.closed and contains(collider, triangles, boxes, point, end, 1.0):
        return -distance
    return distance


@bare_kernel
def _keep_clear(
    start: int, stop: int, world: World, spheres: np.ndarray, source: np.ndarray, clear: np.ndarray
) -> None:
    work = scratch()
    for index in range(len(world.colliders)):
        collider = world.colliders[index]
        holds = collider.container > 0 and _distance(world, collider, triple(source)) <= 0
        for i in range(start, stop):
            for axis in range(3):
                work[axis, 0] = spheres[axis, i]
            point, radius = splat_vec(work, 0, 0), spheres[3, i]
            if reduce_max(distance_to_bounds(collider, point, point)) > radius:
                clear[i] &= not holds
            elif clear[i]:
                distance = _distance(world, collider, point)
                clear[i] = (-distance if holds else distance) >= radius
