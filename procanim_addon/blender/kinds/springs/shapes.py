"""Tells a jelly from a garment by its shape."""

from __future__ import annotations

import numpy as np

from ....core.geometry.solids import components, mend
from ....core.solvers.springs.limits import MAX_JELLY_HOLES

#: A jelly's holes have at most this fraction of its area.
_MAX_HOLES = 0.05
#: And together at most this many times the section of a tube with its volume and area. A sleeve's
#: have 2 at any length, and a sock's 1.
_MAX_OPENING = 0.75
#: A closed part is a blanket if its mean thickness is less than this fraction of its width.
_MIN_THICKNESS = 0.03


def enclosed_volume(points: np.ndarray, triangles: np.ndarray) -> float:
    """Return the volume that the solver would fill, however thin it is."""
    mended = mend(points, triangles, MAX_JELLY_HOLES)
    closed = np.vstack([mended.triangles[mended.solid], mended.caps])
    a, b, c = (points - points.mean(axis=0))[closed.T]
    return abs(float(np.sum(a * np.cross(b, c)))) / 6


def has_loose_jelly(points: np.ndarray, triangles: np.ndarray) -> bool:
    """Return whether one of several closed parts stands clear of the others, as a letter does."""
    mended = mend(points, triangles, _MAX_HOLES)
    walls = mended.triangles[mended.solid]
    used = np.unique(walls)
    parts = components(len(points), walls[:, :2].ravel(), walls[:, 1:].ravel())[used]
    order = np.argsort(parts, kind="stable")
    starts = np.flatnonzero(np.diff(parts[order], prepend=-1))
    if len(starts) < 2:
        return False
    lows, highs = (end.reduceat(points[used[order]], starts) for end in (np.minimum, np.maximum))
    return any(
        np.count_nonzero(((lows <= high) & (highs >= low)).all(axis=1)) == 1
        for low, high in zip(lows, highs, strict=True)
    )


def jelly_volume(points: np.ndarray, triangles: np.ndarray) -> float:
    """Return the volume of a mesh that is mostly bulky and all but closed, or else 0."""
    mended = mend(points, triangles, _MAX_HOLES)
    walls = mended.triangles[mended.solid]
    if not len(walls):
        return 0
    parts = components(len(points), walls[:, :2].ravel(), walls[:, 1:].ravel())
    points = points - points.mean(axis=0)

    def by_part(faces: np.ndarray) -> list[np.ndarray]:
        a, b, c = points[faces.T]
        normals = np.cross(b - a, c - a)
        measures = np.linalg.norm(normals, axis=1) / 2, np.sum(a * normals, axis=1) / 6
        return [np.bincount(parts[faces[:, 0]], values, len(points)) for values in measures]

    (areas, volumes), (holes, cap_volumes) = by_part(walls), by_part(mended.caps)
    volumes = np.abs(volumes + cap_volumes)
    # That of a slab, and the radius of a tube.
    thickness = 2 * volumes / np.maximum(areas, 1e-300)
    bulky = thickness > _MIN_THICKNESS * np.sqrt(areas / 2)
    bulky &= holes <= _MAX_OPENING * np.pi * thickness**2
    mostly = areas[bulky].sum() > by_part(triangles)[0].sum() / 2
    return float(volumes.sum()) if mostly else 0
