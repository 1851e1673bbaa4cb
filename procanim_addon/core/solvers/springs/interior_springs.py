"""Fills a closed mesh with springs from wall to wall.

Rays that leave the surface evenly, and by the cosine of their angle to it, cross the inside evenly
in every direction (Cauchy and Crofton). As springs they make an isotropic elastic solid, with no
tetrahedra to build, and Young's modulus is the sum of k L² over six times the volume.
"""

from __future__ import annotations

import numpy as np

from ...geometry.arrays import unit
from ...physics.colliders.ray_cast import cast_rays
from .mesh import Mesh
from .topology import NO_SPRINGS, SpringSet

_MIN_RAYS_PER_TRIANGLE, _MIN_RAYS = 6, 20_000
#: Roberts's low-discrepancy sequence in four dimensions.
_R4_STRIDES = np.array([0.8566748839, 0.7338918566, 0.6287067210, 0.5385972572])


def interior_springs(mesh: Mesh) -> SpringSet:
    """Return springs along chords of each closed part, weighted for a Young's modulus of 1."""
    volumes = mesh.volumes[mesh.parts[mesh.triangles[:, 0]]]
    rays_per_triangle = max(_MIN_RAYS_PER_TRIANGLE, _MIN_RAYS // max(len(volumes), 1))
    faces = np.repeat(np.flatnonzero((volumes != 0) & (mesh.areas > 0)), rays_per_triangle)
    if not len(faces):
        return NO_SPRINGS
    u, v, sine_squared, azimuth = np.outer(_R4_STRIDES, np.arange(1, len(faces) + 1)) % 1
    barycentric = np.array([1 - np.sqrt(u), np.sqrt(u) * (1 - v), np.sqrt(u) * v])
    a, b, c = corners = mesh.points[mesh.triangles[faces].T]
    inward = unit(np.cross(b - a, c - a)) * -np.sign(volumes[faces])[:, None]
    tangent = unit(b - a)
    sideways = tangent * np.cos(2 * np.pi * azimuth)[:, None]
    sideways += np.cross(inward, tangent) * np.sin(2 * np.pi * azimuth)[:, None]
    directions = (
        inward * np.sqrt(1 - sine_squared)[:, None] + sideways * np.sqrt(sine_squared)[:, None]
    )

    size = float(np.linalg.norm(np.ptp(mesh.points, axis=0)))
    starts = np.einsum("cn,cna->na", barycentric, corners) + inward * (1e-4 * size)
    hits = cast_rays(mesh.points, mesh.triangles, starts, starts + directions * size)
    fractions, hit_triangles = hits.fractions, hits.triangles
    ends = starts + directions * (size * fractions)[:, None]
    nearest = np.linalg.norm(mesh.points[hit_triangles] - ends[:, None], axis=2).argmin(axis=1)
    rows = np.arange(len(faces))
    pairs = np.column_stack(
        [mesh.triangles[faces, barycentric.argmax(axis=0)], hit_triangles[rows, nearest]]
    )
    kept = hits.hit & (pairs[:, 0] != pairs[:, 1]) & np.equal(*mesh.parts[pairs.T])

    keys, which = np.unique(mesh.pair_keys(pairs[kept]), return_inverse=True)
    pairs = mesh.key_pairs(keys)
    filled = np.bincount(which, (mesh.areas[faces] * fractions)[kept], len(keys))
    part = mesh.parts[pairs[:, 0]]
    filled *= np.abs(mesh.volumes)[part] / np.maximum(np.bincount(part, filled)[part], 1e-300)
    return SpringSet(pairs, 6 * filled / mesh.lengths(pairs) ** 2)
