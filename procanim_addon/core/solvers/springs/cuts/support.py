"""Finds what bears the weight of an unpinned object: what it is worn on, or lies on."""

from __future__ import annotations

import numpy as np

from ....base.job import Chunk
from ....compute.blocks import Blocks
from ....physics.colliders import modes, sphere_rows
from ....physics.colliders.scene import Colliders
from ....physics.colliders.settings import KINDS, MESH
from ....physics.colliders.swept_spheres import collide
from ... import group
from ..member import Member
from .detection import radii

#: A surface bears weight where the upward part of its normal is above this.
_MIN_SLOPE = 0.2


def reach(member: Member) -> float:
    """Return in metres how near something must be to count as touching, with a layer between."""
    body = member.body
    size = max(0.6 * body.mesh.spacing, 0.05 * float(radii(body.reference_points)))
    return 3 * body.thickness(member.job.settings) + size


def weight_shares(member: Member, inputs: Chunk, frame: int) -> np.ndarray:
    """Return the fraction of a member's weight on each collider: all 0 if it touches none."""
    body, used = member.body, group.colliders_used(member.job)
    if not used.any():
        return np.zeros(len(used))
    points = member.state.positions[: body.count, :3]
    touched, normals = _nearest_colliders(points, reach(member), body.origin, inputs, frame)
    touched[~used[touched]] = -1
    gravity = np.array(inputs.settings_at(frame)["gravity"])
    up = -gravity / max(np.linalg.norm(gravity), 1e-30)
    bearing = np.maximum(normals @ up - _MIN_SLOPE, 0) * (touched >= 0)
    if not bearing.any():  # It is held by friction, or weightless.
        counts = np.bincount(touched[touched >= 0], minlength=len(used))
        return counts / max(counts.sum(), 1)

    # A point that rests on nothing hangs from the supports above it, or else stands on them all.
    order = np.argsort(points @ -up, kind="stable")
    touched, bearing, masses = touched[order], bearing[order], body.masses[order]
    above, hanging = np.cumsum(bearing), masses * (bearing == 0)
    per_support = np.cumsum((hanging / np.where(above > 0, above, np.inf))[::-1])[::-1]
    per_support += hanging[above == 0].sum() / above[-1]
    loads = bearing * per_support + masses - hanging
    return np.bincount(touched[bearing > 0], loads[bearing > 0], len(used)) / body.mass


def _nearest_colliders(
    points: np.ndarray, radius: float, origin: np.ndarray, inputs: Chunk, frame: int
) -> tuple[np.ndarray, np.ndarray]:
    """Return for each point the collider within `radius`, or -1, and that one's normal."""
    scene = Colliders(inputs.job, inputs, origin)
    scene.move(inputs, frame, 0, 0)

    def cast(first: int, last: int, block: np.ndarray) -> np.ndarray:
        block[sphere_rows.START_TIME], block[sphere_rows.RADIUS] = 0, radius
        block[sphere_rows.END_TIME] = -1  # Skips the columns past `last`.
        spheres = block[:, : last - first]
        spheres[: sphere_rows.END + 3] = np.tile(points[first:last], 2).T
        spheres[sphere_rows.END_TIME] = 1
        collide(scene.world, block, last - first, modes.CAST, 1.0, np.inf, np.zeros(3))
        normal = range(sphere_rows.HIT_NORMAL, sphere_rows.HIT_NORMAL + 3)
        return spheres[[sphere_rows.TOUCHED, sphere_rows.ANCHOR, *normal]]

    hit, anchors, *normals = np.hstack(Blocks(sphere_rows.ROWS).run(cast, 0, len(points)))
    anchors = np.where(hit > 0, anchors, 0).astype(int)
    touched, meshes = anchors - 1, np.flatnonzero(inputs.job.static[KINDS][:, 0] == MESH)
    columns = -1 - anchors[anchors < 0]
    firsts = scene.world.colliders["first"][meshes]
    touched[anchors < 0] = meshes[np.searchsorted(firsts, columns, "right") - 1]
    return touched, np.where(hit > 0, normals, 0).T
