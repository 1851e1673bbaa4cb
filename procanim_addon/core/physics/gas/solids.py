"""Voxelises colliders into solid cells.

A cell is solid if its centre is inside a collider. Where a surface passes between two neighbouring
centres, one of them is solid too, so that no wall leaks however thin or open it is.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ...compute.jit import bare_kernel, kernel, parallel
from ...compute.lanes import WIDTH, bits, lane_numbers, maximum, splat, vec
from ...compute.vectors import max_component
from ...geometry.bvh import FAR
from ...geometry.triangle_bvh import CORNER_ROWS
from ..colliders.primitives import signed_distance
from ..colliders.scene import Colliders
from ..colliders.settings import MESH
from .domain import Domain

#: Where in a cell its centre is taken to be: a little off, so that no modelled face is just on it.
_CENTRE = np.array([0.5013, 0.5007, 0.5019])


@dataclass(frozen=True)
class Solids:
    """The solid cells of a grid, and how they move."""

    mask: np.ndarray  # bool [x, y, z].
    #: The cells that move, as (3, n) indices, and how far in the colliders' step, as (3, n) m.
    moving: np.ndarray
    displacements: np.ndarray


class Voxeliser:
    """Turns colliders into solid cells, and reuses the result while they stand still."""

    def __init__(self, domain: Domain, colliders: Colliders) -> None:
        self._domain, self._colliders = domain, colliders
        self._tables: list[np.ndarray] = []
        self._solids: Solids | None = None

    def solids(self) -> Solids:
        """Return the solid cells at the end of the colliders' current step."""
        tables = self._colliders.world.colliders, self._colliders.world.triangles
        if not self._solids or not all(map(np.array_equal, tables, self._tables)):
            self._tables = [table.copy() for table in tables]
            self._solids = voxelise(self._domain, self._colliders)
        return self._solids


def voxelise(domain: Domain, colliders: Colliders) -> Solids:
    """Voxelise colliders that are in the domain's space, as they are at the end of their step."""
    records, triangles = colliders.world.colliders, colliders.world.triangles
    mask = np.zeros(domain.shape, bool)
    moving, displacements = [np.zeros((3, 0), np.int64)], [np.zeros((3, 0), np.float32)]
    for index, record in enumerate(records):
        low = np.clip(np.floor(record["low"] / domain.cell) - 1, 0, domain.shape).astype(np.int64)
        high = np.clip(np.ceil(record["high"] / domain.cell) + 1, 0, domain.shape).astype(int)
        if (low >= high).any():
            continue
        solid = np.zeros(high - low, bool)
        deformation = np.zeros(
            (3, *solid.shape) if record["deforming"] else (0, 0, 0, 0), np.float32
        )
        if record["shape"] == MESH:
            _fill_mesh(records, index, triangles, low, domain.cell, solid, deformation)
        else:
            parallel(_fill_primitive, len(solid), records, index, low, domain.cell, solid, grain=32)
        mask[low[0] : high[0], low[1] : high[1], low[2] : high[2]] |= solid
        if record["moving"] or record["deforming"]:
            moving.append(np.array(np.nonzero(solid)) + low[:, None])
            arms = (moving[-1] + 0.5) * domain.cell - record["centre"][:, None]
            rigid = record["shift"][:, None] + record["spin"] @ arms
            displacements.append(rigid + deformation[:, solid] if record["deforming"] else rigid)
    return Solids(mask, np.hstack(moving), np.hstack(displacements).astype(np.float32))


@bare_kernel
def _fill_primitive(
    start: int,
    stop: int,
    records: np.ndarray,
    index: int,
    low: np.ndarray,
    cell: float,
    solid: np.ndarray,
) -> None:
    collider = records[index]
    thinnest = min(collider.half[0], collider.half[1], collider.half[2])
    if collider.endless or collider.container:
        thinnest = np.float32(0 if collider.container else FAR)
    for i in range(start, stop):
        for j in range(solid.shape[1]):
            for k in range(0, solid.shape[2], WIDTH):
                z = lane_numbers() + (low[2] + k + _CENTRE[2])
                point = vec(low[0] + i + _CENTRE[0], low[1] + j + _CENTRE[1], z) * cell
                distance, normal = signed_distance(collider, point, splat(0.0), True)
                reach = max_component(abs(normal)) * (0.5 * cell)
                if collider.container:
                    distance = abs(distance)  # Only its walls.
                found = bits(distance < maximum(reach - thinnest, 0.0))
                for lane in range(min(WIDTH, solid.shape[2] - k) if found else 0):
                    solid[i, j, k + lane] = found >> lane & 1


@kernel
def _fill_mesh(
    records: np.ndarray,
    index: int,
    triangles: np.ndarray,
    low: np.ndarray,
    cell: float,
    solid: np.ndarray,
    deformation: np.ndarray,
) -> None:
    """Mark where triangles cross the lines of cell centres, and fill a closed mesh by winding."""
    collider = records[index]
    filled = collider.closed and not collider.container
    crossings = np.zeros(solid.shape if filled else (0, 0, 0), np.int8)
    late = CORNER_ROWS if collider.deforming else 0
    corners, indices = np.empty((3, 3)), np.empty(3, np.int64)
    for column in range(collider.first, collider.first + collider.count):
        for row in range(9):
            axis = row % 3
            corners[row // 3, axis] = (
                triangles[late + row, column] / cell - low[axis] - _CENTRE[axis]
            )
        for axis in range(3):
            p, q = (axis + 1) % 3, (axis + 2) % 3
            a, b, c = corners[0], corners[1], corners[2]
            area = (b[p] - a[p]) * (c[q] - a[q]) - (b[q] - a[q]) * (c[p] - a[p])
            if area == 0:
                continue
            for u in index_range(a[p], b[p], c[p], solid.shape[p]):
                for v in index_range(a[q], b[q], c[q], solid.shape[q]):
                    of_a = ((b[p] - u) * (c[q] - v) - (b[q] - v) * (c[p] - u)) / area
                    of_b = ((c[p] - u) * (a[q] - v) - (c[q] - v) * (a[p] - u)) / area
                    of_c = ((a[p] - u) * (b[q] - v) - (a[q] - v) * (b[p] - u)) / area
                    if min(of_a, of_b, of_c) < 0:
                        continue
                    depth = min(max(of_a * a[axis] + of_b * b[axis] + of_c * c[axis], -2), 1e6)
                    if filled and axis == 2 and np.ceil(depth) < solid.shape[2]:
                        crossings[u, v, max(int(np.ceil(depth)), 0)] += 1 if area > 0 else -1
                    indices[p], indices[q], indices[axis] = u, v, int(np.floor(depth + 0.5))
                    if not 0 <= indices[axis] < solid.shape[axis]:
                        continue
                    solid[indices[0], indices[1], indices[2]] = True
                    for part in range(len(deformation)):
                        change = 0.0
                        for row, weight in ((part, of_a), (part + 3, of_b), (part + 6, of_c)):
                            change += weight * (
                                triangles[late + row, column] - triangles[row, column]
                            )
                        deformation[part, indices[0], indices[1], indices[2]] = change
    for i in range(crossings.shape[0]):
        for j in range(crossings.shape[1]):
            winding = 0
            for k in range(crossings.shape[2]):
                winding += crossings[i, j, k]
                solid[i, j, k] |= (winding if collider.oriented else winding % 2) != 0


@kernel
def index_range(a: float, b: float, c: float, count: int) -> range:
    """Return the indices below `count` that lie between the least and the greatest of a, b, c."""
    first, last = min(max(min(a, b, c), 0), count), max(min(max(a, b, c), count - 1), -1)
    return range(int(np.ceil(first)), int(np.floor(last)) + 1)
