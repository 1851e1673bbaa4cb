"""A mesh's area vectors, and the volumes that it keeps."""

from __future__ import annotations

from typing import Any, TypeAlias

import numpy as np

from ...compute.float4 import gather_edges, scatter_add
from ...compute.jit import aligned, bare_helper, bare_kernel, routine
from ...compute.lanes import WIDTH
from ...compute.vectors import Record, cross
from .batches import in_order
from .mesh import Mesh

#: Triangles (3, m) that face out of closed parts;
#: each point's part; one point of each part; the parts'
#: numbers; and each point's share of the surface, as a vector, which is also the volume's slope.
Surface: TypeAlias = tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray, np.ndarray]
_REST, _VOLUME, _GIVE = range(3)


def surface_of(mesh: Mesh, rows: int) -> Surface:
    inside_out = mesh.volumes[mesh.parts[mesh.triangles[:, 0]]] < 0
    triangles = np.where(inside_out[:, None], mesh.triangles[:, ::-1], mesh.triangles)
    anchors, parts = np.unique(mesh.parts, return_index=True)[1], np.zeros((len(mesh.volumes), 3))
    parts[:, _REST] = np.abs(mesh.volumes)
    return in_order(triangles, [], [0] * 3)[0], mesh.parts, anchors, parts, aligned(rows, 4)


@bare_kernel
def measure(surface: Surface, places: np.ndarray, moves: np.ndarray, ahead: np.float32) -> None:
    """Find the areas as they will be so many steps on."""
    triangles, areas = surface[0], surface[-1]
    flat = areas.reshape(-1)
    for i in range(len(flat)):
        flat[i] = 0
    for i in range(0, triangles.shape[1], WIDTH):
        one, other = (
            gather_edges(places, moves, ahead, triangles, 1, i),
            gather_edges(places, moves, ahead, triangles, 2, i),
        )
        third = cross(one, other) * (1 / 6)
        for corner in range(3):
            scatter_add(areas, triangles, corner, i, third)


@routine
def inflate(
    surface: Surface, places: np.ndarray, moves: np.ndarray, out: np.ndarray, step: Record
) -> None:
    """Keep each closed part's volume, as `constraints` keep their measures."""
    ahead = np.float32(step.implicit)
    measure(surface, places, moves, ahead)
    _, owners, anchors, parts, slopes = surface
    for part in range(len(parts)):
        parts[part, _VOLUME] = parts[part, _GIVE] = 0
    lag = step.damping / (step.stiffness * step.h)  # Steps by which damping looks ahead.
    for i in range(len(owners)):
        x, y, z = slopes[i, 0], slopes[i, 1], slopes[i, 2]
        # From a point of the part itself, so that its size sets the rounding and not its place.
        u, v, w = _side(places, moves, np.uint32(anchors[owners[i]]), np.uint32(i), ahead)
        parts[owners[i], _VOLUME] += (x * u + y * v + z * w) * (1 / 3)
        if step.implicit:
            parts[owners[i], _GIVE] += (x * x + y * y + z * z) * moves[i, 3]
        else:
            parts[owners[i], _VOLUME] += (x * moves[i, 0] + y * moves[i, 1] + z * moves[i, 2]) * lag
    for part in range(len(parts)):
        rest = parts[part, _REST]
        spring = step.bulk * step.h * step.h / rest if rest > 0 else 0.0
        parts[part, _GIVE] = (
            spring * (parts[part, _VOLUME] - rest) / (1 + spring * parts[part, _GIVE])
        )
    for i in range(len(owners)):
        push = np.float32(parts[owners[i], _GIVE]) * moves[i, 3]
        for axis in range(3):
            out[i, axis] -= push * slopes[i, axis]


@bare_helper
def _side(places: np.ndarray, moves: np.ndarray, a: np.uint32, b: np.uint32, ahead: Any) -> Any:
    return (
        places[b, 0] - places[a, 0] + (moves[b, 0] - moves[a, 0]) * ahead,
        places[b, 1] - places[a, 1] + (moves[b, 1] - moves[a, 1]) * ahead,
        places[b, 2] - places[a, 2] + (moves[b, 2] - moves[a, 2]) * ahead,
    )
