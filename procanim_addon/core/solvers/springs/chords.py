"""Fills a closed mesh with springs from wall to wall.

Lines that leave the surface evenly, and by the cosine of their angle to it, cross the inside evenly
in every direction (Cauchy and Crofton). As springs they make an isotropic elastic solid, with no
tetrahedra to build, and Young's modulus is the sum of k L² over six times the volume.
"""

from __future__ import annotations

import numpy as np

from ...compute.blocks import Blocks
from ...geometry import bvh_build
from ...physics.colliders import layout as ball
from ...physics.colliders.settings import MESH
from ...physics.colliders.swept_spheres import collide
from .mesh import Mesh
from .topology import NONE, Springs

#: Lines a triangle, and in all, at the least.
_EACH, _FEWEST = 6, 20_000
_STRIDES = np.array([0.8566748839, 0.7338918566, 0.6287067210, 0.5385972572])  # Roberts's sequence.


def chords(mesh: Mesh) -> Springs:
    volumes = mesh.volumes[mesh.parts[mesh.triangles[:, 0]]]
    each = max(_EACH, _FEWEST // max(len(volumes), 1))
    faces = np.repeat(np.flatnonzero((volumes != 0) & (mesh.areas > 0)), each)
    if not len(faces):
        return NONE
    u, v, slant, turn = np.outer(_STRIDES, np.arange(1, len(faces) + 1)) % 1
    blend = np.array([1 - np.sqrt(u), np.sqrt(u) * (1 - v), np.sqrt(u) * v])
    a, b, c = corners = mesh.points[mesh.triangles[faces].T]
    inward = _unit(np.cross(b - a, c - a)) * -np.sign(volumes[faces])[:, None]
    east = _unit(b - a)
    aside = east * np.cos(2 * np.pi * turn)[:, None]
    aside += np.cross(inward, east) * np.sin(2 * np.pi * turn)[:, None]
    ways = inward * np.sqrt(1 - slant)[:, None] + aside * np.sqrt(slant)[:, None]

    size = float(np.linalg.norm(np.ptp(mesh.points, axis=0)))
    starts = np.einsum("cn,cna->na", blend, corners) + inward * (1e-4 * size)
    hit, shares, far = _cast(mesh, starts, starts + ways * size)
    ends = starts + ways * (size * shares)[:, None]
    nearest = np.linalg.norm(mesh.points[far] - ends[:, None], axis=2).argmin(axis=1)
    rows = np.arange(len(faces))
    pairs = np.column_stack([mesh.triangles[faces, blend.argmax(axis=0)], far[rows, nearest]])
    kept = hit & (pairs[:, 0] != pairs[:, 1]) & np.equal(*mesh.parts[pairs.T])

    keys, which = np.unique(mesh.keys(pairs[kept]), return_inverse=True)
    pairs = mesh.pairs(keys)
    filled = np.bincount(which, (mesh.areas[faces] * shares)[kept], len(keys))
    part = mesh.parts[pairs[:, 0]]
    filled *= np.abs(mesh.volumes)[part] / np.maximum(np.bincount(part, filled)[part], 1e-300)
    return Springs(pairs, 6 * filled / mesh.lengths(pairs) ** 2)


def _unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


def _cast(mesh: Mesh, starts: np.ndarray, ends: np.ndarray) -> tuple[np.ndarray, ...]:
    """Whether each line meets the mesh, at what share of its way, and that triangle's points."""
    records, triangles = np.zeros(1, ball.COLLIDER), bvh_build.ordered(mesh.points, mesh.triangles)
    record = records[0]
    record["shape"], record["count"] = MESH, len(mesh.triangles)
    record["low"], record["high"] = mesh.points.min(axis=0), mesh.points.max(axis=0)
    record["extent"] = np.abs(mesh.points).max()
    tables = bvh_build.tables([record])
    bvh_build.refit(record, mesh.points.astype(np.float32), triangles, *tables)

    def work(first: int, last: int, block: np.ndarray) -> np.ndarray:
        block[ball.FROM_TIME], block[ball.TO_TIME], block[ball.SIZE] = 0, -1, 0
        balls = block[:, : last - first]
        balls[: ball.TO + 3] = np.hstack([starts[first:last], ends[first:last]]).T
        balls[ball.TO_TIME] = 1
        collide((records, *tables), block, last - first, ball.LOOK, 1.0, np.inf, np.zeros(3))
        return balls[[ball.TOUCHED, ball.HIT_TIME, ball.STUCK]]

    touched, shares, anchors = np.hstack(Blocks(ball.BALL_ROWS).run(work, 0, len(starts)))
    hit = touched > 0
    return hit, np.where(hit, shares, 0), triangles[np.where(hit, -1 - anchors, 0).astype(int)]
