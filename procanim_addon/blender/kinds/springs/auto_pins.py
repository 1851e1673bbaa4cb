"""Finds the obvious place to pin on an artist's own mesh."""

from __future__ import annotations

import bpy
import numpy as np

from ....core.base.settings import Values
from ...assets import parts
from ...base.bulk import column
from ...base.scenes import scene_of


def add(obj: bpy.types.Object, where: str) -> Values:
    """Add a vertex group for the `hoist`, `top`, `end` or `rim`, and return the setting for it."""
    mesh = obj.data
    points, edges = column(mesh.vertices, "co", "f4", 3), column(mesh.edges, "vertices", "i4", 2)
    if not len(edges):
        return {}
    for layer in scene_of(obj).view_layers:
        layer.update()  # A script may only just have turned the object.
    points = points @ np.array(obj.matrix_world)[:3, :3].T
    lengths = np.linalg.norm(points[edges[:, 0]] - points[edges[:, 1]], axis=1)
    slack, size = 0.45 * float(np.median(lengths)), np.ptp(points, axis=0)
    if where == "rim":
        used = column(mesh.loops, "edge_index", "i4")
        rim = edges[np.bincount(used, minlength=len(edges)) == 1]
        held = np.isin(np.arange(len(points)), rim)
    elif where == "hoist":
        held = _foremost(-points[:, int(size[1] > 1.01 * size[0])], slack)
    elif where == "top":
        axis = 2 if size[2] > 0.1 * size.max() else 1
        held = _foremost(points[:, axis], max(slack, 0.03 * size[axis]))  # A collar is not level.
    elif mesh.polygons:
        axis = int(size.argmax())
        held = _foremost(points[:, axis] * (1 if axis == 2 else -1), slack)
    else:
        held = _upper_ends(points[:, 2], edges, slack)
    return {"pin_group": parts.add_group(obj, parts.PINS, held)} if held.any() else {}


def _foremost(reach: np.ndarray, slack: float) -> np.ndarray:
    """Return which vertices are within `slack` of the furthest."""
    return reach >= reach.max() - slack


def _upper_ends(heights: np.ndarray, edges: np.ndarray, slack: float) -> np.ndarray:
    """Return a mask with one end of each chain: the higher, or of a level chain the first."""
    neighbours: list[list[int]] = [[] for _ in heights]
    for a, b in edges.tolist():
        neighbours[a].append(b)
        neighbours[b].append(a)
    held = np.zeros(len(heights), bool)
    for first in (point for point, near in enumerate(neighbours) if len(near) == 1):
        before, last = first, neighbours[first][0]
        while len(neighbours[last]) == 2:
            before, last = last, sum(neighbours[last]) - before
        if first < last and len(neighbours[last]) == 1:
            held[last if heights[last] > heights[first] + slack else first] = True
    return held
