"""The colliders' shapes (see `shapes`), and where their vertices are.

A primitive gets a mesh too, inscribed in it. Vertices meet the true primitive (see `primitives`),
so the mesh is there for its rims and corners, which would else show through the cloth.
"""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ....base.job import Chunk
from ....geometry import mesh_series
from ....geometry.arrays import area_vectors, unit
from ....geometry.solids import mend
from ....physics.colliders import frame_meshes, settings
from ....physics.colliders.frame_meshes import FrameMesh
from ....physics.colliders.settings import BOX, CYLINDER, KINDS, MATRICES, MESH, PLANE, SPHERE
from ..mesh import triangle_sides
from .inside import CAPPED, WATERTIGHT
from .shapes import Shape, in_tree_orders

#: As a fraction of the thickness: how far a facet may lie under a round primitive.
MAX_SAG = 0.25
_MIN_SEGMENTS, _MAX_SEGMENTS = 16, 128
#: The sine of the angle below which two faces count as one plane.
_FLAT = 1e-4


class Variant(NamedTuple):
    """All that decides a collider's shape in one chunk."""

    collider: int
    deforming: bool = False
    segments: int = 0  # Round a sphere or a cylinder.
    radius: float = 0.0  # A sphere's least radius of curvature, rounded down to a power of two.
    series: tuple[int, ...] = ()  # The `FrameMesh.key`, if its topology changes.


@dataclass(frozen=True)
class ColliderShape(Shape):
    """A collider's shape. Its `points` are in its own space, and its faces face the free side."""

    variant: Variant
    is_primitive: bool
    is_container: bool
    grades: np.ndarray  # For each face, how closed its part is (see `inside`).
    mesh: FrameMesh | None = None  # Only for a variant with a series.

    def vertices_at(self, inputs: Chunk, frame: int, fraction: float) -> np.ndarray:
        """Return its points (n, 3) in its own space, at a fraction of a frame."""
        local = self.points
        if self.variant.deforming:
            name = settings.vertices(self.variant.collider)
            local = self.mesh.at(fraction) if self.mesh else inputs.at(name, frame + fraction)
        return np.ascontiguousarray(local, float)


def has_series(inputs: Chunk) -> bool:
    """Return whether the `variants` may differ between the frames of a chunk."""
    count = len(inputs.job.static.get(KINDS, ()))
    return any(frame_meshes.is_in(inputs, index) for index in range(count))


def variants(inputs: Chunk, frame: int, thickness: float) -> list[Variant]:
    """Return the colliders that need a shape in a frame, for cloth no thinner than `thickness`."""
    found = []
    for index, (shape, container, endless, *_) in enumerate(inputs.job.static.get(KINDS, ())):
        if key := frame_meshes.key(inputs, index, frame):
            if len(mesh_series.at(inputs, settings.mesh(index), frame)[mesh_series.TRIANGLES]):
                found.append(Variant(index, frame_meshes.changes(inputs, index, frame), series=key))
        elif shape == MESH:
            if len(inputs.job.static[settings.triangles(index)]):
                found.append(Variant(index, deforming=settings.vertices(index) in inputs.arrays))
        elif endless if shape == PLANE else container:
            continue  # It has no edge to show through.
        elif shape in (PLANE, BOX):
            found.append(Variant(index))
        else:
            axes = inputs.arrays[MATRICES][:, index, :3, : 3 if shape == SPHERE else 2]
            sizes = np.maximum(np.linalg.norm(axes, axis=1), 1e-9)
            segments = math.pi * math.sqrt(sizes.max() / (2 * MAX_SAG * max(thickness, 1e-9)))
            segments = min(_MIN_SEGMENTS * math.ceil(segments / _MIN_SEGMENTS), _MAX_SEGMENTS)
            radius = 2.0 ** math.floor(math.log2(sizes.min() ** 2 / sizes.max()))
            found.append(Variant(index, False, segments, radius * (shape == SPHERE)))
    return found


def build(inputs: Chunk, frame: int, first_matrices: np.ndarray, variant: Variant) -> ColliderShape:
    """Return a collider's shape. `first_matrices` (n, 4, 4) says which ones are mirrored."""
    job, index = inputs.job, variant.collider
    shape, container = job.static[KINDS][index, :2]
    mesh = FrameMesh(inputs, index, frame) if variant.series else None
    if mesh:
        points, triangles = mesh.vertices.astype(float), mesh.triangles
    elif shape == MESH:
        points = job.static[settings.vertices(index)].astype(float)
        triangles = job.static[settings.triangles(index)]
    else:
        points, triangles = _primitive_mesh(shape, variant.segments)
    faces, caps, solid, watertight = mend(points, triangles)
    proper = (faces != np.roll(faces, 1, axis=1)).all(axis=1)
    faces, grades = faces[proper], np.where(watertight, WATERTIGHT, CAPPED)[proper] * solid[proper]
    is_container = bool(container and grades.any())
    if is_container:
        faces, caps = faces[:, ::-1], caps[:, ::-1]
    edges = _prominent_edges(points, faces, grades > 0, variant.deforming)
    if np.linalg.det(first_matrices[index, :3, :3]) < 0:
        faces, caps = faces[:, ::-1], caps[:, ::-1]

    centres = points[faces].mean(axis=1), np.arange(len(faces))[:, None]
    lists = [(points, edges), centres, (points, np.unique(edges)[:, None]), (points, caps)]
    edges, numbers, vertices, caps = in_tree_orders(lists)
    order = numbers[:, 0]
    return ColliderShape(
        points=points,
        vertices=vertices,
        edges=edges,
        faces=faces[order],
        caps=caps,
        variant=variant,
        is_primitive=shape != MESH,
        is_container=is_container,
        grades=grades[order],
        mesh=mesh,
    )


def _prominent_edges(
    points: np.ndarray, faces: np.ndarray, solid: np.ndarray, deforming: bool
) -> np.ndarray:
    """Return the edges that can touch a face first: none in a plane, nor in a solid's creases."""
    sides = np.sort(triangle_sides(faces), axis=1).astype(np.int64)
    keys = sides[:, 0] * len(points) + sides[:, 1]
    order = np.argsort(keys, kind="stable")
    _, first, uses = np.unique(keys[order], return_index=True, return_counts=True)
    hidden = (uses == 2) & (not deforming)
    one, other = order[first[hidden]], order[first[hidden] + 1]
    normals, far = unit(area_vectors(points, faces)), np.roll(faces, 1, axis=1).ravel()
    bend = np.linalg.norm(normals[one // 3] - normals[other // 3], axis=1)
    rise = np.sum(normals[one // 3] * unit(points[far[other]] - points[sides[one, 0]]), axis=1)
    hidden[hidden] = (bend < _FLAT) | (solid[one // 3] & (rise > _FLAT))
    return sides[order[first[~hidden]]]


def _primitive_mesh(shape: int, segments: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the points and triangles of a primitive that spans -1 to 1 on each axis."""
    square = np.array([(1.0, 1), (-1, 1), (-1, -1), (1, -1)])
    if shape == PLANE:
        return np.pad(square, ((0, 0), (0, 1))), np.array([(0, 1, 2), (0, 2, 3)])
    angles = np.arange(segments) * (2 * math.pi / max(segments, 1))
    section = square if shape == BOX else np.column_stack([np.cos(angles), np.sin(angles)])
    # The radius and the height of each ring. `mend` welds the first and the last into points.
    profile = np.array([(0.0, -1), (1, -1), (1, 1), (0, 1)])
    if shape not in (BOX, CYLINDER):
        latitudes = np.linspace(0, math.pi, segments // 2 + 1)
        profile = np.column_stack([np.sin(latitudes).round(12), -np.cos(latitudes)])
    count = len(section)
    points = np.column_stack([np.kron(profile[:, :1], section), profile[:, 1].repeat(count)])
    a = np.arange(count * (len(profile) - 1))
    b = a - a % count + (a + 1) % count
    return points, np.hstack([[a, b, b + count], [a, b + count, a + count]]).T
