"""Where the upright line through the middle of each column crosses the colliders."""

from __future__ import annotations

import numpy as np

from ...compute.jit import kernel
from ...geometry.triangle_bvh import CORNER_ROWS
from ...physics.colliders.records import World
from ...physics.colliders.settings import BOX, CYLINDER, MESH, PLANE, SPHERE
from ...physics.gas.solids import index_range

#: Going down, `entering` is 1 into a solid, -1 out of one, and 0 through a sheet.
CROSSING = np.dtype(
    [
        *((name, "i4") for name in ("i", "j", "owner", "entering")),
        ("z", "f8"),
        ("slope", "f8", 2),
    ]
)
#: Where in a column its line stands: a little off, so that it runs along no modelled face.
_MIDDLE = (0.50213, 0.50137)
_STEEPEST = 1e3


def crossings(world: World, shape: tuple[int, int], spacing: float) -> np.ndarray:
    """Column by column, and from the top down."""
    records, triangles, _ = world
    parts: list[np.ndarray] = [np.zeros(0, CROSSING)]
    for index, record in enumerate(records):
        if record["shape"] == MESH:
            count = _of_mesh(records, index, triangles, shape, spacing, parts[0])
            part: np.ndarray = np.zeros(count, CROSSING)
            _of_mesh(records, index, triangles, shape, spacing, part)
            part["entering"] *= record["oriented"]
        else:
            part = _of_primitive(record, shape, spacing)
        part["owner"] = index
        part["entering"] *= not record["container"]  # Snow may lie both on it and in it.
        parts.append(part)
    found = np.concatenate(parts)
    found["slope"] = np.nan_to_num(found["slope"]).clip(-_STEEPEST, _STEEPEST)
    return found[np.lexsort((-found["z"], found["i"] * shape[1] + found["j"]))]


def _of_primitive(record: np.void, shape: tuple[int, int], spacing: float) -> np.ndarray:
    low = np.floor(record["low"][:2] / spacing).clip(0, shape).astype(int)
    high = np.ceil(record["high"][:2] / spacing).clip(0, shape).astype(int)
    columns = np.mgrid[low[0] : high[0], low[1] : high[1]].reshape(2, -1).T
    feet = np.pad((columns + _MIDDLE) * spacing, ((0, 0), (0, 1)))
    # In the space in which the shape spans -1 to 1, a line is start + z * way.
    rows = record["axes"] / np.where(record["half"] > 0, record["half"], 1)[:, None].astype(float)
    start, way = (feet - record["centre"]) @ rows.T, rows[:, 2]
    way = np.where(way == 0, 1e-12 * np.abs(rows).max(), way)
    with np.errstate(invalid="ignore", divide="ignore"):
        if record["shape"] == PLANE:
            z = -start[:, 2] / way[2]
            met = (np.abs(start + np.outer(z, way)).max(axis=1) <= 1) | bool(record["endless"])
            ends = [(z, rows[2], np.sign(way[2]) * record["endless"])]
            if record["endless"] and way[2] < 0:  # Upside down, it is solid up to the sky.
                ends.append((np.full(len(z), np.inf), rows[2], 1))
        else:
            ends = [(*_end(record["shape"], start, way, rows, side), side) for side in (1, -1)]
            met = ends[0][0] > ends[1][0]
        found = np.zeros((len(ends), len(columns)), CROSSING)
        found["i"], found["j"] = columns.T
        for part, (z, normal, entering) in zip(found, ends, strict=True):
            part["z"], part["entering"] = z, entering
            part["slope"] = -normal[..., :2] / normal[..., 2:]
    return found[:, met].ravel()


def _end(
    shape: int, start: np.ndarray, way: np.ndarray, rows: np.ndarray, side: int
) -> tuple[np.ndarray, np.ndarray]:
    """The heights and normals where lines leave a solid going up (`side` 1) or down (-1)."""
    curved = {SPHERE: 3, CYLINDER: 2, BOX: 0}[shape]
    heights = [side / abs(way[axis]) - start[:, axis] / way[axis] for axis in range(curved, 3)]
    normals = [np.broadcast_to(rows[axis], start.shape) for axis in range(curved, 3)]
    if curved:
        start, way = start[:, :curved], way[:curved]
        nearest = -(start @ way) / (way @ way)
        aside = np.sum((start + np.outer(nearest, way)) ** 2, axis=1)
        heights.append(nearest + side * np.sqrt((1 - aside) / (way @ way)))  # NaN for a miss.
        normals.append((start + np.outer(heights[-1], way)) @ rows[:curved])
    first = np.argmin(side * np.array(heights), axis=0), np.arange(len(start))
    return np.array(heights)[first], np.array(normals)[first]


@kernel
def _of_mesh(
    records: np.ndarray,
    index: int,
    triangles: np.ndarray,
    shape: tuple[int, int],
    spacing: float,
    found: np.ndarray,
) -> int:
    """Fill `found` as far as it goes, and return how many there are."""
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
        for i in index_range(ax - _MIDDLE[0], bx - _MIDDLE[0], cx - _MIDDLE[0], shape[0]):
            for j in index_range(ay - _MIDDLE[1], by - _MIDDLE[1], cy - _MIDDLE[1], shape[1]):
                x, y = i + _MIDDLE[0], j + _MIDDLE[1]
                of_a = ((bx - x) * (cy - y) - (by - y) * (cx - x)) / area
                of_b = ((cx - x) * (ay - y) - (cy - y) * (ax - x)) / area
                of_c = ((ax - x) * (by - y) - (ay - y) * (bx - x)) / area
                if min(of_a, of_b, of_c) < 0:
                    continue
                if count < len(found):
                    one = found[count]
                    one.i, one.j, one.entering = i, j, 1 if area > 0 else -1
                    one.z = (of_a * az + of_b * bz + of_c * cz) * spacing
                    one.slope[0] = ((bz - az) * (cy - ay) - (cz - az) * (by - ay)) / area
                    one.slope[1] = ((cz - az) * (bx - ax) - (bz - az) * (cx - ax)) / area
                count += 1
    return count
