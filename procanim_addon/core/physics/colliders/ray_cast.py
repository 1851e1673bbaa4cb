"""Casts segments against one still mesh, with the kernel that the colliders use."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ...compute.blocks import Blocks
from ...geometry import triangle_bvh
from . import modes, slabs, sphere_rows
from .records import COLLIDER, World
from .settings import MESH
from .swept_spheres import collide


@dataclass(frozen=True)
class RayHits:
    """The first hit of each of n segments."""

    hit: np.ndarray  #: (n,) bool.
    fractions: np.ndarray  #: (n,) of the way along the segment; 0 for a miss.
    triangles: np.ndarray  #: (n, 3): the vertices of the triangle hit; arbitrary for a miss.


def cast_rays(
    points: np.ndarray, triangles: np.ndarray, starts: np.ndarray, ends: np.ndarray
) -> RayHits:
    """Find where the segments from `starts` to `ends`, both (n, 3), first meet a mesh."""
    colliders: np.ndarray = np.zeros(1, COLLIDER)
    mesh = colliders[0]
    mesh["shape"], mesh["extent"] = MESH, np.abs(points).max()
    mesh["low"], mesh["high"] = points.min(axis=0), points.max(axis=0)
    bvh = triangle_bvh.build(points, triangles, mesh)
    world = World(colliders, bvh.triangles, bvh.boxes, slabs.allocate(bvh.triangles))
    slabs.fit(mesh, world.triangles, world.slabs)

    def cast(first: int, last: int, block: np.ndarray) -> np.ndarray:
        block[sphere_rows.START_TIME], block[sphere_rows.RADIUS] = 0, 0
        block[sphere_rows.END_TIME] = -1  # Skips the columns past `last`.
        spheres = block[:, : last - first]
        spheres[: sphere_rows.END + 3] = np.hstack([starts[first:last], ends[first:last]]).T
        spheres[sphere_rows.END_TIME] = 1
        collide(world, block, last - first, modes.CAST, 1.0, np.inf, np.zeros(3))
        return spheres[[sphere_rows.TOUCHED, sphere_rows.HIT_TIME, sphere_rows.ANCHOR]]

    touched, fractions, anchors = np.hstack(Blocks(sphere_rows.ROWS).run(cast, 0, len(starts)))
    hit = touched > 0
    columns = np.where(hit, -1 - anchors, 0).astype(int)
    return RayHits(hit, np.where(hit, fractions, 0), bvh.indices[columns])
