"""How a chunk holds a mesh whose topology differs from that of the job's first frame.

Such a *series* has one mesh for each whole frame, both ends of the chunk included, so that no
solver's step spans a change. Each of a mesh's arrays is stored end to end with those of the other
frames, and only once while it stays the same. NumPy only, as Blender writes them.
"""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from ..base.job import CHUNK_FRAMES, Arrays, Chunk

#: The arrays of every mesh: (v, 3) float32 in its object's space, and (t, 3) int32. Both may be
#: empty. `WEIGHTS` is (v,) float32, if a vertex group was asked for.
VERTICES, TRIANGLES, WEIGHTS = "vertices", "triangles", "weights"
#: (1,) bool: whether the next frame's mesh replaces this one at a stroke, as when text changes.
JUMPS = "jumps"


def _data(name: str, key: str) -> str:
    return f"{name}.series.{key}"


def _rows(name: str, key: str) -> str:
    return f"{name}.series_rows.{key}"


def pack(name: str, meshes: Sequence[Arrays]) -> Arrays:
    """Return a chunk's arrays for the meshes of its whole frames, which have the same keys."""
    arrays = {}
    for key in meshes[0]:
        parts: list[np.ndarray] = []
        rows, end = [], 0
        for mesh in meshes:
            if not parts or not np.array_equal(mesh[key], parts[-1]):
                parts.append(mesh[key])
                end += len(mesh[key])
            rows.append((end - len(parts[-1]), end))
        arrays[_data(name, key)] = np.concatenate(parts)[None]
        arrays[_rows(name, key)] = np.array(rows, np.int64)
    return arrays


def is_in(inputs: Chunk, name: str) -> bool:
    return _rows(name, VERTICES) in inputs.arrays


def names(arrays: Arrays, name: str) -> list[str]:
    """Return the names of all the arrays that hold a series."""
    return [each for each in arrays if each.startswith((_data(name, ""), _rows(name, "")))]


def _row(inputs: Chunk, frame: int) -> int:
    return frame - inputs.job.first_frame - inputs.index * CHUNK_FRAMES


def in_row(arrays: Arrays, name: str, row: int) -> Arrays:
    """Return the mesh so many frames into a chunk, or its last. The arrays are views."""
    prefix, mesh = _rows(name, ""), {}
    for each, rows in arrays.items():
        if each.startswith(prefix):
            key, (first, last) = each.removeprefix(prefix), rows[min(row, len(rows) - 1)]
            mesh[key] = arrays[_data(name, key)][0, first:last]
    return mesh


def at(inputs: Chunk, name: str, frame: int) -> Arrays:
    """Return the mesh at a whole frame of a chunk."""
    return in_row(inputs.arrays, name, _row(inputs, frame))


def place(inputs: Chunk, name: str, frame: int) -> list[int]:
    """Return numbers that are the same for two frames of a chunk only if their meshes are."""
    tables = (inputs.arrays[_rows(name, key)] for key in (VERTICES, TRIANGLES))
    return [int(n) for rows in tables for n in rows[min(_row(inputs, frame), len(rows) - 1)]]


def is_still(inputs: Chunk, name: str) -> bool:
    """Return whether a chunk has one and the same mesh at every frame."""
    tables = (inputs.arrays[_rows(name, key)] for key in (VERTICES, TRIANGLES))
    return all((rows == rows[0]).all() for rows in tables)


def changes(inputs: Chunk, name: str, frame: int, key: str = VERTICES) -> bool:
    """Return whether one of the mesh's arrays differs between `frame` and the next."""
    rows, row = inputs.arrays[_rows(name, key)], _row(inputs, frame)
    return row + 1 < len(rows) and bool((rows[row] != rows[row + 1]).any())


def jumps(inputs: Chunk, name: str, frame: int) -> bool:
    """Return whether the next frame's mesh replaces that of `frame`, with no motion between."""
    return bool(np.any(at(inputs, name, frame).get(JUMPS, False)))


def all_vertices(inputs: Chunk, name: str) -> np.ndarray:
    """Return the vertices (n, 3) of all of a chunk's frames together."""
    return inputs.arrays[_data(name, VERTICES)][0]
