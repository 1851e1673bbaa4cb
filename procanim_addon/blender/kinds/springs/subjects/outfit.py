"""A shirt over a skirt, as two objects, on a running figure."""

from __future__ import annotations

import bpy
import numpy as np

from .....core.base.settings import Values
from ....assets import parts
from . import fabrics, figure, running

#: Down each garment: a height, and half of its depth and of its width there.
_SHIRT = np.array(
    [
        (1.552, 0.072, 0.074),
        (1.53, 0.082, 0.12),
        (1.505, 0.1, 0.175),
        (1.46, 0.125, 0.2),
        (1.39, 0.14, 0.203),
        (1.27, 0.137, 0.18),
        (1.13, 0.14, 0.175),
        (0.99, 0.19, 0.23),
    ]
)
_SKIRT = np.array(
    [(1.14, 0.108, 0.139), (1.08, 0.12, 0.152), (0.98, 0.16, 0.2), (0.56, 0.36, 0.39)]
)
_SHIRT_GRID, _SKIRT_GRID = (33, 56), (28, 72)
#: An armhole's lowest and highest rows' heights, and its columns on each side of its middle.
_ARMHOLE, _ARMHOLE_COLUMNS = (1.235, 1.5), 4
#: A cuff's middle, the way that it faces, its radius, and the sleeve's rings up to it.
_CUFF, _CUFF_AXIS, _CUFF_RADIUS, _SLEEVE_RINGS = (0, 0.277, 1.235), (0, 0.36, -0.93), 0.063, 11
#: In metres: how far a garment starts from the figure, at least.
_CLEARANCE = 0.01

Quad = tuple[int, ...]


def make(obj: bpy.types.Object, _: Values) -> None:
    rig, body = figure.add(obj)
    running.animate(rig, arms_out=7)
    parts.collider(body, "mesh", friction=0.3)
    points, uvs, faces = _shirt()
    _fill(obj, points, uvs, faces, "jersey")
    figure.skin(obj)
    figure.bind(obj, rig)


def companion(obj: bpy.types.Object) -> bpy.types.Object:
    skirt = parts.helper_object(obj, "Skirt", bpy.data.meshes.new("Skirt"))
    points, uvs, faces = _tube(_SKIRT, *_SKIRT_GRID)
    points[:, :2] *= 1 + (0.05 * uvs[:, 1] * np.cos(24 * np.pi * uvs[:, 0]))[:, None]  # Its folds.
    _fill(skirt, points, uvs, faces, "twill")
    parts.add_group(skirt, parts.PINS, uvs[:, 1] < 0.05)
    figure.skin(skirt, ("Hips",))
    figure.bind(skirt, obj.parent)
    return skirt


def _tube(cut: np.ndarray, rows: int, columns: int) -> tuple[np.ndarray, np.ndarray, list[Quad]]:
    """Return the points, their UVs and the faces of rings that are spaced evenly down a cut."""
    reach = np.cumsum([0, *np.linalg.norm(np.diff(cut[:, [0, 2]], axis=0), axis=1)])
    u, v = (grid[:, :-1].ravel() for grid in parts.uv_grid(rows, columns + 1))
    z, depth, width = (np.interp(v * reach[-1], reach, column) for column in cut.T)
    points = np.column_stack([depth * np.cos(2 * np.pi * u), width * np.sin(2 * np.pi * u), z])
    faces = _bridged(np.arange(len(u)).reshape(rows, columns))
    return points, np.column_stack([u, v]), faces


def _bridged(rings: np.ndarray) -> list[Quad]:
    """Return the quads between (rings, sides) indices."""
    beside = np.roll(rings, -1, axis=1)
    quads = np.dstack([rings[:-1], rings[1:], beside[1:], beside[:-1]])
    return [tuple(quad) for quad in quads.reshape(-1, 4).tolist()]


def _shirt() -> tuple[np.ndarray, np.ndarray, list[Quad]]:
    points, uvs, faces = _tube(_SHIRT, *_SHIRT_GRID)
    grid = np.arange(len(points)).reshape(_SHIRT_GRID)
    heights = points[grid[:, 0], 2]
    rows = np.flatnonzero((_ARMHOLE[0] < heights) & (heights < _ARMHOLE[1]))
    for side, middle in ((1, grid.shape[1] // 4), (-1, 3 * grid.shape[1] // 4)):
        hole = grid[rows, middle - _ARMHOLE_COLUMNS : middle + _ARMHOLE_COLUMNS + 1]
        cut_out = set(hole.ravel().tolist())
        faces = [face for face in faces if not cut_out.issuperset(face)]
        rim = np.concatenate([hole[0, :-1], hole[:-1, -1], hole[-1, :0:-1], hole[:0:-1, 0]])
        sleeve = _sleeve(points[rim] * (1, side, 1)) * (1, side, 1)
        rings = len(points) + np.arange(sleeve[..., 0].size).reshape(sleeve.shape[:2])
        faces += _bridged(np.vstack([rim, rings]))
        along = np.repeat(np.linspace(0.1, 0.33, len(sleeve)), len(rim))
        uvs = np.vstack([uvs, np.column_stack([np.tile(uvs[rim, 0], len(sleeve)), along])])
        points = np.vstack([points, sleeve.reshape(-1, 3)])
    used, corners = np.unique(np.ravel(faces), return_inverse=True)
    quads = corners.reshape(-1, 4)
    return _relaxed(points[used], quads), uvs[used], [tuple(quad) for quad in quads.tolist()]


def _sleeve(rim: np.ndarray) -> np.ndarray:
    """Return the rings of the left sleeve, from its armhole's points to its cuff."""
    offsets = (rim - rim.mean(axis=0)) / np.ptp(rim, axis=0)
    angles = np.arctan2(offsets[:, 2], offsets[:, 0])
    outward = np.cross((1, 0, 0), _CUFF_AXIS)
    circle = np.outer(np.cos(angles), (1, 0, 0)) + np.outer(np.sin(angles), outward)
    cuff = _CUFF + _CUFF_RADIUS * circle
    # The upper side goes out over the shoulder before it turns down the arm.
    elbow = (rim + cuff) / 2 + 0.07 * np.outer(np.maximum(np.sin(angles), 0), outward)
    t = np.linspace(0, 1, _SLEEVE_RINGS + 1)[1:, None, None]
    return (1 - t) ** 2 * rim + 2 * t * (1 - t) * elbow + t**2 * cuff


def _relaxed(points: np.ndarray, quads: np.ndarray) -> np.ndarray:
    """Smooth all but a mesh's borders, and keep it clear of the figure."""
    sides = np.sort(np.dstack([quads, np.roll(quads, 1, axis=1)]).reshape(-1, 2))
    edges, uses = np.unique(sides, axis=0, return_counts=True)
    inner = ~np.isin(np.arange(len(points)), edges[uses == 1])[:, None]
    for _ in range(6):
        sums = np.zeros_like(points)
        np.add.at(sums, edges, points[edges[:, ::-1]])
        means = sums / np.bincount(edges.ravel())[:, None]
        points = figure.kept_clear(points + 0.5 * inner * (means - points), _CLEARANCE)
    return points


def _fill(
    obj: bpy.types.Object, points: np.ndarray, uvs: np.ndarray, faces: list[Quad], fabric: str
) -> None:
    obj.data.from_pydata(points.tolist(), [], faces, shade_flat=False)
    corners = uvs[np.array(faces)]
    corners[..., 0] += corners[..., 0] < corners[..., :1].max(axis=1) - 0.5  # Where U wraps round.
    obj.data.uv_layers.new().data.foreach_set("uv", corners.ravel())
    fabrics.dress(obj, fabric)
    parts.subdivide(obj, 1)
