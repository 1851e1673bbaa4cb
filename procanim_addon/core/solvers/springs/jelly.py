"""Makes a solid of a mesh as it was modelled: caps its holes, and ties on its loose parts."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from ...geometry.solids import mend
from ...physics.colliders.ray_cast import cast_rays
from .interior_springs import interior_springs
from .limits import MAX_JELLY_HOLES
from .mesh import Mesh, cross_products
from .topology import SpringSet

#: A loose point is tied to the nearest points of the jelly in these places by distance. The
#: further ones give the ties a wide base, so that they hold in every direction.
_TIE_RANKS = np.array([1, 2, 3, 4, 7, 12, 20, 32])
#: A point's ties together are this many times as stiff, for its mass, as the jelly beside it.
_TIE_STIFFNESS = 16
#: An open part belongs to a jelly that is nearer than this fraction of the part's diagonal.
_REACH = 0.25
#: Oblique, so that they run along no modelled edge.
_RAYS = np.array([(0.53, 0.34, 0.78), (-0.81, 0.47, -0.35), (0.29, -0.88, -0.38)])


def enclosure(mesh: Mesh) -> Mesh:
    """Return the mesh with only the faces that enclose a volume, turned outward and capped."""
    mended = mend(mesh.points, mesh.triangles, MAX_JELLY_HOLES)
    triangles = np.vstack([mended.triangles[mended.solid], mended.caps])
    pattern = mesh.pattern and mesh.pattern._replace(corners=mesh.pattern.points[triangles])
    return replace(mesh, triangles=triangles, pattern=pattern)


def filling(mesh: Mesh, closed: Mesh) -> SpringSet:
    """Return the springs through the inside of `closed`, and those that hold loose parts on."""
    chords = interior_springs(closed)
    walls = np.bincount(closed.triangles.ravel(), minlength=len(mesh.points)) > 0
    if not len(chords.pairs) or (walls.all() and not mesh.parts.any()):
        return chords
    ties = [*_ties_of_open_parts(mesh, walls), *_ties_of_embedded_parts(closed, walls)]
    if not ties:
        return chords
    pairs = np.vstack(ties).astype(np.int32)
    pairs = pairs[mesh.lengths(pairs) > 0]

    areas = mesh.sum_at_points(mesh.triangles, mesh.areas)
    areas = np.where(areas > 0, areas, np.median(areas[walls]))
    firmness = np.median(mesh.sum_at_points(chords.pairs, chords.weights)[walls] / areas[walls])
    # A finely modelled part shares the few points beside it, and must not make those rigid.
    shares = areas[pairs] / np.bincount(pairs.ravel())[pairs]
    weights = _TIE_STIFFNESS * firmness * shares.min(axis=1)
    return SpringSet(np.vstack([chords.pairs, pairs]), np.append(chords.weights, weights))


def _ties(mesh: Mesh, loose: np.ndarray, anchors: np.ndarray) -> np.ndarray:
    """Return (n, ranks, 2): each of the points `loose` with some of the nearest `anchors`."""
    from scipy.spatial import KDTree  # Slow to import, and most jellies are in one piece.

    ranks = _TIE_RANKS[len(anchors) >= _TIE_RANKS]
    nearest = anchors[KDTree(mesh.points[anchors]).query(mesh.points[loose], ranks.tolist())[1]]
    return np.stack(np.broadcast_arrays(loose[:, None], nearest), axis=2)


def _ties_of_open_parts(mesh: Mesh, walls: np.ndarray) -> list[np.ndarray]:
    """Tie down what has no volume of its own, such as an eye or a label, where it is near."""
    loose = np.flatnonzero(~walls)
    if not len(loose):
        return []
    ties, parts = _ties(mesh, loose, np.flatnonzero(walls)), mesh.parts[loose]
    low, high = np.full((2, mesh.parts.max() + 1, 3), np.inf)
    np.minimum.at(low, parts, mesh.points[loose])
    np.minimum.at(high, parts, -mesh.points[loose])
    # A point on a face may be most of an edge away from its nearest corner.
    spacing = np.zeros(len(mesh.points))
    np.maximum.at(spacing, mesh.edges.ravel(), np.repeat(mesh.lengths(mesh.edges), 2))
    reach = _REACH * np.linalg.norm(low + high, axis=1)[parts] + 0.75 * spacing[ties[:, 0, 1]]
    return [ties[mesh.lengths(ties[:, 0]) <= reach].reshape(-1, 2)]


def _ties_of_embedded_parts(closed: Mesh, walls: np.ndarray) -> list[np.ndarray]:
    """Tie the points of closed parts to the other parts that they lie inside."""
    parts, points = closed.parts, closed.points
    face_parts, ties = parts[closed.triangles[:, 0]], []
    along_x = np.flatnonzero(walls)[np.argsort(points[walls, 0], kind="stable")]
    order, xs = np.argsort(face_parts, kind="stable"), points[along_x, 0]
    for faces in np.split(order, np.flatnonzero(np.diff(face_parts[order])) + 1):
        triangles = closed.triangles[faces]
        own = np.unique(triangles)
        low, high = points[own].min(axis=0), points[own].max(axis=0)
        near = along_x[slice(*np.searchsorted(xs, [low[0], high[0]]))]
        near = near[((points[near] > low) & (points[near] < high)).all(axis=1)]
        near = near[parts[near] != parts[own[0]]]
        if len(near):
            near = near[_inside(closed, triangles, near, float(np.linalg.norm(high - low)))]
        if len(near):
            ties.append(_ties(closed, near, own).reshape(-1, 2))
    return ties


def _inside(closed: Mesh, triangles: np.ndarray, tested: np.ndarray, size: float) -> np.ndarray:
    """Return which of the points `tested` see only the inner side of one part's triangles."""
    starts = np.repeat(closed.points[tested], len(_RAYS), axis=0)
    rays = np.tile(_RAYS, (len(tested), 1))
    hits = cast_rays(closed.points, triangles, starts, starts + size * rays)
    a, b, c = closed.corners(hits.triangles)
    leaving = (cross_products(b - a, c - a) * rays.T).sum(axis=0)
    leaving *= closed.volumes[closed.parts[triangles[0, 0]]]
    return (hits.hit & (leaving > 0)).reshape(-1, len(_RAYS)).all(axis=1)
