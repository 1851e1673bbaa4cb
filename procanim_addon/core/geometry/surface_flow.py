"""Estimates how a surface moves between two meshes that have no vertices in common.

Three steps, each on what the one before leaves unexplained:

1. If the vertices are numbered as before, they say where they go, unless they keep to a remesher's
   lattice and step 2 finds another motion.
2. Each connected part is fitted to the new mesh by a rotation, a translation and a uniform scale
   (point-to-plane ICP; Chen and Medioni 1992). Only this can find motion along the surface.
3. Each face moves along its normal to the new mesh, and each vertex to where its faces' planes
   then meet (face offsetting; Jiao 2007), which keeps corners sharp.

Faces that only appear or vanish, and parts that are replaced by others, do not move. Nor do new
facets on the same surface, so the result lies only near the second mesh.
"""

from __future__ import annotations

from functools import cached_property
from typing import NamedTuple

import numpy as np

from .arrays import area_vectors, spread, unit
from .nearest import Nearest
from .solids import components

#: The faces by which a mesh is fitted, and the fewest by which a part of it can be.
_FIT_FACES, _MIN_FIT_FACES = 1500, 6
_FIT_ITERATIONS = 8
#: A fit is taken if it leaves less than this share of the squared distances between the meshes.
_UNEXPLAINED = 0.3
#: Motion that the faces show less of than this, such as a ball's spin, is taken to be none.
_VISIBLE = 0.004
#: In radians: faces that are further out of line with their match count less in a fit.
_ALIGNED = 0.03
#: A face moves at most this fraction of the mesh's size in a frame, beyond its part's own motion.
_MAX_OFFSET = 0.25
#: Likewise for a vertex: the least share of its faces' area that must fix a direction.
_MIN_SHARE = 0.02


class _Mesh:
    def __init__(self, vertices: np.ndarray, triangles: np.ndarray) -> None:
        self.vertices, self.triangles = vertices.astype(float), triangles
        vectors = area_vectors(self.vertices, triangles)
        self.normals, self.areas = unit(vectors), np.linalg.norm(vectors, axis=1) / 2
        self.centres = self.vertices[triangles.T].mean(axis=0)
        self.size = float(np.linalg.norm(np.ptp(self.centres, axis=0)) + self.areas.max() ** 0.5)
        #: A length that covers rounding.
        self.tolerance = 2e-6 * (self.size + float(np.abs(vertices).max()))

    @cached_property
    def nearest(self) -> Nearest:
        return Nearest(self.vertices, self.triangles)

    @cached_property
    def vertex_normals(self) -> np.ndarray:
        return unit(
            _sums(self.triangles.ravel(), self.normals.repeat(3, axis=0), len(self.vertices))
        )

    def match(self, points: np.ndarray, facing: np.ndarray, reach: float) -> _Match:
        found = self.nearest.find(points, reach, facing)
        offsets = np.where(np.isfinite(found.distances)[:, None], found.points - points, 0)
        vectors = area_vectors(self.vertices, found.triangles)
        normals, widths = unit(vectors), np.linalg.norm(vectors, axis=1) ** 0.5
        faceting = widths * np.linalg.norm(normals - facing, axis=1) * np.isfinite(found.distances)
        distances = found.distances.astype(float)
        return _Match(distances, offsets, normals, found.triangles[:, 0], faceting)

    def some_faces(self) -> np.ndarray:
        """Return faces spread evenly by area. A large one comes several times."""
        totals = np.cumsum(self.areas)
        shares = (spread(_FIT_FACES, 2**30) + 0.5) / 2**30
        return np.searchsorted(totals, shares * totals[-1]).clip(max=len(totals) - 1)

    def some_points(self, faces: np.ndarray) -> np.ndarray:
        """Return a point on each of those faces, scattered by the plastic number."""
        u, v = (np.arange(len(faces)) * [[0.7548776662], [0.5698402910]] + 0.3) % 1
        root = np.sqrt(u)
        weights = np.array([1 - root, root * (1 - v), root * v])
        return np.einsum("cn,nca->na", weights, self.vertices[self.triangles[faces]])


class _Match(NamedTuple):
    """For each of some points, the closest point of a mesh that faces the same way."""

    distances: np.ndarray  # Infinite where there is none.
    offsets: np.ndarray
    normals: np.ndarray
    vertex: np.ndarray  # One of the triangle's.
    faceting: np.ndarray  # How far two meshes of one smooth surface might be apart there.


def ends(
    vertices: np.ndarray,
    triangles: np.ndarray,
    next_vertices: np.ndarray,
    next_triangles: np.ndarray,
) -> np.ndarray:
    """Return where the first mesh's vertices (v, 3) are once it has become the second."""
    is_numbered = _keeps_numbering(vertices, triangles, next_vertices, next_triangles)
    if not len(triangles) or not len(next_triangles):
        return next_vertices if is_numbered else vertices
    if is_numbered and not _may_be_voxels(vertices, next_vertices):
        return next_vertices
    old, new = _Mesh(vertices, triangles), _Mesh(next_vertices, next_triangles)
    parts = components(len(vertices), np.repeat(triangles[:, 0], 2), triangles[:, 1:].ravel())
    fitted = _fitted(old, new, parts)
    if is_numbered:
        off, whole = (np.abs(fitted.vertices - each).sum() for each in (next_vertices, vertices))
        if fitted is old or off < 0.2 * whole:
            return next_vertices
    was_fitted = (fitted.vertices != old.vertices).any(axis=1)
    moved = fitted.vertices + _offsets(fitted, new, parts, was_fitted)
    is_still = np.abs(moved - vertices).max(axis=1, keepdims=True) <= old.tolerance
    return vertices if is_still.all() else np.where(is_still, vertices, moved.astype(np.float32))


def _keeps_numbering(
    vertices: np.ndarray,
    triangles: np.ndarray,
    next_vertices: np.ndarray,
    next_triangles: np.ndarray,
) -> bool:
    """Return whether the old faces are still whole on the new vertices, as they are numbered."""
    if len(vertices) != len(next_vertices):
        return False
    if np.array_equal(triangles, next_triangles):
        return True
    before, after = (
        each[triangles] - each[np.roll(triangles, 1, 1)] for each in (vertices, next_vertices)
    )
    change = np.linalg.norm(after - before, axis=2)
    return bool((change <= 0.5 * np.linalg.norm(before, axis=2) + 1e-3 * change.mean()).all())


def _may_be_voxels(vertices: np.ndarray, next_vertices: np.ndarray) -> bool:
    """Return whether some vertices keep to a lattice: along an axis they stay, or all hop alike."""
    steps = np.abs(next_vertices - vertices)
    largest = steps.max(axis=0)
    staying, hopping = (steps < 0.02 * largest).mean(axis=0), (steps > 0.98 * largest).mean(axis=0)
    is_lattice = (np.maximum(staying, hopping) > 0.1) & (hopping < 1)
    return bool(is_lattice[largest > 0.1 * largest.max()].any())


def _sums(labels: np.ndarray, rows: np.ndarray, count: int) -> np.ndarray:
    """Return the sums (count, ...) of the rows that have each label."""
    columns = [np.bincount(labels, column, count) for column in rows.reshape(len(rows), -1).T]
    return np.stack(columns, axis=1).reshape(count, *rows.shape[1:])


def _least_squares(
    labels: np.ndarray, rows: np.ndarray, values: np.ndarray, weights: np.ndarray, count: int
) -> tuple[np.ndarray, np.ndarray]:
    """Return each label's normal equations for `rows` x = `values`, with weights that sum to 1."""
    shares = weights / np.maximum(np.bincount(labels, weights, count), 1e-300)[labels]
    weighted = rows * shares[:, None]
    matrices = _sums(labels, weighted[:, :, None] * rows[:, None], count)
    return matrices, _sums(labels, weighted * values[:, None], count)


def _solved(matrices: np.ndarray, sides: np.ndarray, least: float) -> np.ndarray:
    """Solve normal equations, leaving out what has eigenvalues well below `least`."""
    damped = matrices @ matrices + least**2 * np.eye(sides.shape[1])
    return np.linalg.solve(damped, matrices @ sides[..., None])[..., 0]


def _fitted(old: _Mesh, new: _Mesh, parts: np.ndarray) -> _Mesh:
    """Return the old mesh with each part moved as a whole, where that makes it the new mesh."""
    faces, reach = old.some_faces(), old.size
    sampled = np.bincount(parts[old.triangles[faces, 0]], minlength=parts.max() + 1)
    # Label 0 is for all the parts that are too small to be fitted alone, as a Build's faces are.
    is_alone = sampled >= _MIN_FIT_FACES
    groups, count = (np.cumsum(is_alone) * is_alone)[parts], int(is_alone.sum()) + 1
    labels, normals = groups[old.triangles[faces, 0]], old.normals[faces]
    points, sizes = old.some_points(faces), np.maximum(np.bincount(labels, minlength=count), 1)
    first = new.match(points, normals, reach)
    if (first.distances <= old.tolerance).all():
        return old
    centres = _sums(labels, points, count) / sizes[:, None]
    arms = points - centres[labels]
    radii = np.sqrt(_sums(labels, (arms**2).sum(axis=1), count) / sizes) + old.tolerance
    turns, scales = np.tile(np.eye(3), (count, 1, 1)), np.ones(count)
    shifts, match, turned, facing = np.zeros((count, 3)), first, arms, normals
    for iteration in range(_FIT_ITERATIONS):
        levers, found = turned / radii[labels, None], np.isfinite(match.distances)
        along = match.normals
        rows = np.column_stack([along, np.cross(levers, along), (levers * along).sum(axis=1)])
        if iteration < 2:  # From far off, the closest points would shrink it.
            rows[:, 3:] = 0
        gaps = (match.offsets * along).sum(axis=1)
        weights = found * 1.0
        if iteration >= 3:  # A remesher cuts corners differently on each frame.
            weights /= 1 + ((along - facing) ** 2).sum(axis=1) / _ALIGNED**2
        steps = _solved(*_least_squares(labels, rows, gaps, weights, count), _VISIBLE)
        shifts += steps[:, :3]
        turns = _rotations(steps[:, 3:6] / radii[:, None]) @ turns
        scales *= np.exp((steps[:, 6] / radii).clip(-0.5, 0.5))
        turned = np.einsum("nab,nb->na", turns[labels], arms) * scales[labels, None]
        facing = np.einsum("nab,nb->na", turns[labels], normals)
        match = new.match(centres[labels] + shifts[labels] + turned, facing, reach)
        if iteration >= 3 and (np.abs(steps).max(axis=1) < 2e-4 * radii).all():
            break

    offsets = np.einsum("nab,nb->na", turns[groups], old.vertices - centres[groups])
    moved = (centres + shifts)[groups] + offsets * scales[groups, None]
    trial = _Mesh(moved, old.triangles)
    is_taken = _explains(old, trial, new, groups, labels, first, match)
    if not is_taken.any():
        return old
    if is_taken[labels].all():
        return trial
    return _Mesh(np.where(is_taken[groups, None], moved, old.vertices), old.triangles)


def _explains(
    old: _Mesh,
    trial: _Mesh,
    new: _Mesh,
    groups: np.ndarray,
    labels: np.ndarray,
    before: _Match,
    after: _Match,
) -> np.ndarray:
    """Return which groups of vertices are where the new mesh has them in `trial`, but not in `old`.

    The matches are those of the same points on both, which are in the groups `labels`.
    """
    count, limit = int(groups.max()) + 1, _MAX_OFFSET * old.size

    def misfits(owners: np.ndarray, early: _Match, late: _Match) -> np.ndarray:
        squares = np.minimum([early.distances, late.distances], limit) ** 2
        floor = np.minimum(squares[1], late.faceting**2)
        return _sums(owners, np.transpose([*(squares - floor), floor + old.tolerance**2]), count).T

    # The new mesh must be explained too, or a part could hide inside what it has grown into.
    faces = new.some_faces()
    probes = new.some_points(faces), new.normals[faces], old.size
    back = trial.match(*probes)
    own, other = (
        misfits(labels, before, after),
        misfits(groups[back.vertex], old.match(*probes), back),
    )
    was, left, floor = own + other
    # A part that vanishes must not fly to a twin that was there all along.
    lands_anew = other[0] - other[1] > 0.1 * (own[0] - own[1])
    return (left < _UNEXPLAINED * was) & (was - left > 0.1 * floor) & lands_anew


def _rotations(vectors: np.ndarray) -> np.ndarray:
    """Return the matrices (n, 3, 3) of small rotation vectors, by Cayley's transform."""
    half = np.cross(np.eye(3), vectors[:, None] / 2)
    return np.linalg.solve(np.eye(3) - half, np.eye(3) + half)


def _offsets(old: _Mesh, new: _Mesh, parts: np.ndarray, was_fitted: np.ndarray) -> np.ndarray:
    """Return the vertices' displacements that take each face along its normal to the new mesh."""
    reach, tolerance = _MAX_OFFSET * old.size, old.tolerance
    match = new.match(old.centres, old.normals, reach)
    gaps = (match.offsets * match.normals).sum(axis=1)
    is_apart = match.distances > tolerance
    # A face that hangs over the new mesh's edge was cut away.
    moves = is_apart & (np.abs(gaps) > 0.7 * match.distances)
    if not moves.any():
        return np.zeros_like(old.vertices)
    # So was one whose match was there before, as the next step of a stair is.
    targets = (old.centres + match.offsets)[moves]
    back = old.nearest.find(targets, reach, match.normals[moves])
    moves[moves] = back.distances > 0.5 * match.distances[moves]

    # A part that has lost more than it has moved was replaced, as one letter is by another.
    owners, count = parts[old.triangles[:, 0]], parts.max() + 1
    is_lost = is_apart & ~moves
    lost, moved = (np.bincount(owners, old.areas * each, count) for each in (is_lost, moves))
    moves &= (moved > lost)[owners]

    # What only comes of new facets is no motion. It would kick whatever lies there.
    corners = old.triangles.ravel()
    own = np.sqrt(2 * old.areas) * np.linalg.norm(match.normals - old.normals, axis=1) * moves
    faceting = np.repeat(np.maximum(match.faceting, own), 3)
    around = np.bincount(corners, faceting) / np.bincount(corners).clip(1)
    # Where a fit has found the motion, neither are the bevels that a remesher gives to creases.
    bends = np.linalg.norm(old.normals[:, None] - old.vertex_normals[old.triangles], axis=2)
    creases = np.zeros(len(parts))
    np.maximum.at(creases, corners, (bends * np.sqrt(2 * old.areas)[:, None]).ravel())
    around = np.pad(around, (0, len(parts) - len(around))) + 0.5 * creases * was_fitted
    noise = around[old.triangles].mean(axis=1) + tolerance
    gaps *= 1 - 1 / (1 + (gaps / noise) ** 4)

    weights = old.areas * (moves | ~is_apart)
    directions = np.where(moves[:, None], match.normals, old.normals)
    rows, values, shares = (
        np.repeat(each, 3, axis=0) for each in (directions, gaps * moves, np.sqrt(weights))
    )
    return _solved(*_least_squares(corners, rows, values, shares, len(parts)), _MIN_SHARE)
