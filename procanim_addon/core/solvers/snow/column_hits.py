"""Intersects the colliders with a vertical ray through the middle of each column."""

from __future__ import annotations

import numpy as np

from ...compute.jit import kernel
from ...geometry.triangle_bvh import CORNER_ROWS
from ...physics.colliders.records import World
from ...physics.colliders.settings import BOX, CYLINDER, MESH, PLANE, SPHERE
from ...physics.gas.solids import index_range

#: Going down, `entering` is 1 into a solid, -1 out of one, and 0 through a sheet.
HIT = np.dtype(
    [
        *((name, "i4") for name in ("i", "j", "owner", "entering")),
        ("z", "f8"),
        ("slope", "f8", 2),
    ]
)
#: Where in a column its ray stands: a little off, so that it runs along no modelled face.
_RAY_OFFSET = (0.50213, 0.50137)
_MAX_SLOPE = 1e3


def column_hits(world: World, shape: tuple[int, int], spacing: float) -> np.ndarray:
    """Return all the `HIT`s, column by column and from the top down."""
    records, triangles = world.colliders, world.triangles
    parts: list[np.ndarray] = [np.zeros(0, HIT)]
    for index, record in enumerate(records):
        if record["shape"] == MESH:
            count = _mesh_hits(records, index, triangles, shape, spacing, parts[0])
            part: np.ndarray = np.zeros(count, HIT)
            _mesh_hits(records, index, triangles, shape, spacing, part)
            part["entering"] *= record["oriented"]
        else:
            part = _primitive_hits(record, shape, spacing)
        part["owner"] = index
        part["entering"] *= not record["container"]  # Snow may lie both on it and in it.
        parts.append(part)
    hits = np.concatenate(parts)
    hits["slope"] = np.nan_to_num(hits["slope"]).clip(-_MAX_SLOPE, _MAX_SLOPE)
    return hits[np.lexsort((-hits["z"], hits["i"] * shape[1] + hits["j"]))]


def _primitive_hits(record: np.void, shape: tuple[int, int], spacing: float) -> np.ndarray:
    low = np.floor(record["low"][:2] / spacing).clip(0, shape).astype(int)
    high = np.ceil(record["high"][:2] / spacing).clip(0, shape).astype(int)
    columns = np.mgrid[low[0] : high[0], low[1] : high[1]].reshape(2, -1).T
    origins = np.pad((columns + _RAY_OFFSET) * spacing, ((0, 0), (0, 1)))
    # In the space in which the shape spans -1 to 1, a ray is start + z * direction.
    rows = record["axes"] / np.where(record["half"] > 0, record["half"], 1)[:, None].astype(float)
    start, direction = (origins - record["centre"]) @ rows.T, rows[:, 2]
    direction = np.where(direction == 0, 1e-12 * np.abs(rows).max(), direction)
    with np.errstate(invalid="ignore", divide="ignore"):
        if record["shape"] == PLANE:
            z = -start[:, 2] / direction[2]
            is_hit = (np.abs(start + np.outer(z, direction)).max(axis=1) <= 1) | bool(
                record["endless"]
            )
            ends = [(z, rows[2], np.sign(direction[2]) * record["endless"])]
            if record["endless"] and direction[2] < 0:  # Upside down, it is solid up to the sky.
                ends.append((np.full(len(z), np.inf), rows[2], 1))
        else:
            ends = [
                (*_exit_points(record["shape"], start, direction, rows, side), side)
                for side in (1, -1)
            ]
            is_hit = ends[0][0] > ends[1][0]
        hits = np.zeros((len(ends), len(columns)), HIT)
        hits["i"], hits["j"] = columns.T
        for part, (z, normal, entering) in zip(hits, ends, strict=True):
            part["z"], part["entering"] = z, entering
            part["slope"] = -normal[..., :2] / normal[..., 2:]
    return hits[:, is_hit].ravel()


def _exit_points(
    shape: int, start: np.ndarray, direction: np.ndarray, rows: np.ndarray, side: int
) -> tuple[np.ndarray, np.ndarray]:
    """Return the heights and normals where rays leave a solid upward (`side` 1) or down (-1)."""
    curved = {SPHERE: 3, CYLINDER: 2, BOX: 0}[shape]
    heights = [
        side / abs(direction[axis]) - start[:, axis] / direction[axis] for axis in range(curved, 3)
    ]
    normals = [np.broadcast_to(rows[axis], start.shape) for axis in range(curved, 3)]
    if curved:
        start, direction = start[:, :curved], direction[:curved]
        nearest = -(start @ direction) / (direction @ direction)
        miss_squared = np.sum((start + np.outer(nearest, direction)) ** 2, axis=1)
        heights.append(
            nearest + side * np.sqrt((1 - miss_squared) / (direction @ direction))
        )  # NaN for a miss.
        normals.append((start + np.outer(heights[-1], direction)) @ rows[:curved])
    first = np.argmin(side * np.array(heights), axis=0), np.arange(len(start))
    return np.array(heights)[first], np.array(normals)[first]


@kernel
def _mesh_hits(
    records: np.ndarray,
    index: int,
    triangles: np.ndarray,
    shape: tuple[int, int],
    spacing: float,
    hits: np.ndarray,
) -> int:
    """Rasterise a mesh from above. Fill `hits` as far as it goes, and return their number."""
    collider, count, corners = records[index], 0, np.empty((3, 3))
    late = CORNER_ROWS if collider.deforming else 0
    for column in range(collider.first, collider.first + collider.count):
        for row in range(9):
            corners[row // 3, row % 3] = triangles[late + row, column] / spacing
        ax, bx, cx = corners[0, 0], corners[1, 0], corners[2, 0]
        ay, by, cy = corners[0, 1], corners[1, 1], corners[2, 1]
        az, bz, cz = corners[0, 2], corners[1, 2], corners[2, 2]
        area = (bx - ax) * (cy - ay) - (by - ay) * (cx - ax)
        if area == 0:
            continue
        for i in index_range(
            ax - _RAY_OFFSET[0], bx - _RAY_OFFSET[0], cx - _RAY_OFFSET[0], shape[0]
        ):
            for j in index_range(
                ay - _RAY_OFFSET[1], by - _RAY_OFFSET[1], cy - _RAY_OFFSET[1], shape[1]
            ):
                x, y = i + _RAY_OFFSET[0], j + _RAY_OFFSET[1]
                weight_a = ((bx - x) * (cy - y) - (by - y) * (cx - x)) / area
                weight_b = ((cx - x) * (ay - y) - (cy - y) * (ax - x)) / area
                weight_c = ((ax - x) * (by - y) - (ay - y) * (bx - x)) / area
                if min(weight_a, weight_b, weight_c) < 0:
                    continue
                if count < len(hits):
                    hit = hits[count]
                    hit.i, hit.j, hit.entering = i, j, 1 if area > 0 else -1
                    hit.z = (weight_a * az + weight_b * bz + weight_c * cz) * spacing
                    hit.slope[0] = ((bz - az) * (cy - ay) - (cz - az) * (by - ay)) / area
                    hit.slope[1] = ((cz - az) * (bx - ax) - (bz - az) * (cx - ax)) / area
                count += 1
    return count
