"""Binary PLY files of points and meshes, as Blender's Import PLY node reads them."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

import numpy as np

from . import direct_io

#: What 1.0 is in a `short` that holds a component of a quaternion.
UNIT = 32767.0
#: A file with no points is an error to Blender, so it gets one that has this property set.
EMPTY = "empty"

#: A face. To PLY it is a list, whose `count` is always 4.
QUAD = np.dtype([("count", "|u1"), *((corner, "<i4") for corner in "abcd")])
_QUAD_PROPERTY = "property list uchar int vertex_indices"

_TYPES = {"float": "<f4", "short": "<i2", "ushort": "<u2", "uchar": "|u1", "double": "<f8"}
_NAMES = {code: name for name, code in _TYPES.items()}
_GROUPS = {
    "position": ("x", "y", "z"),
    "velocity": ("vx", "vy", "vz"),
    "rotation": ("qw", "qx", "qy", "qz"),
}


@dataclass(frozen=True)
class Mesh:
    """One frame's mesh of quads, as structured arrays."""

    vertices: np.ndarray
    faces: np.ndarray  # Of QUAD.
    #: Further elements by name, which Blender passes over.
    tables: dict[str, np.ndarray]


def write(path: Path, points: np.ndarray, **others: np.ndarray) -> None:
    """Write packed structured arrays, one field a property: the vertices, and other elements."""
    if not len(points):
        points = np.zeros(1, [*points.dtype.descr, (EMPTY, "|u1")])
        points[EMPTY] = 1
    elements = {"vertex": points} | others
    direct_io.write(
        path, [_header_of(elements), *(rows.view(np.uint8) for rows in elements.values())]
    )


def new_points(count: int, row: np.dtype, allocate: Callable[[int], np.ndarray]) -> np.ndarray:
    """Return rows that are placed so that `write` need not copy them on their way to the disk.

    They lie in the float32 array that `allocate` gives for a length, and hold what it holds.
    """
    size = count * row.itemsize
    memory = allocate((size + direct_io.SECTOR) // 4 + 1).view(np.uint8)
    header = _header_of({"vertex": memory[:size].view(row)})
    return memory[(len(header) - memory.ctypes.data) % direct_io.SECTOR :][:size].view(row)


def _header_of(elements: dict[str, np.ndarray]) -> bytes:
    lines = ["ply", "format binary_little_endian 1.0"]
    for name, rows in elements.items():
        lines.append(f"element {name} {len(rows)}")
        if rows.dtype == QUAD:
            lines.append(_QUAD_PROPERTY)
        else:
            lines += [f"property {_NAMES[field[1]]} {field[0]}" for field in rows.dtype.descr]
    return "\n".join([*lines, "end_header\n"]).encode()


def _header(file: BinaryIO) -> dict[str, tuple[int, np.dtype]]:
    """Read the header. Returns each element's count and row type, in the file's order."""
    elements: dict[str, tuple[int, list]] = {}
    fields: list = []
    while (line := file.readline(200)) != b"end_header\n":
        match line.decode("ascii").split():
            case ["element", name, number]:
                elements[name] = int(number), (fields := [])
            case ["property", kind, name] if kind in _TYPES:
                fields.append((name, _TYPES[kind]))
            case words if words == _QUAD_PROPERTY.split():
                fields += QUAD.descr
            case ["ply"] | ["format", "binary_little_endian", _]:
                pass
            case _:
                raise ValueError("not a ProcAnim PLY file")
    return {name: (count, np.dtype(fields)) for name, (count, fields) in elements.items()}


def is_whole(path: Path) -> bool:
    """Return whether the file exists and is as long as its header says."""
    try:
        with path.open("rb") as file:
            size = sum(count * dtype.itemsize for count, dtype in _header(file).values())
            return path.stat().st_size == file.tell() + size
    except (OSError, ValueError):
        return False


def read_elements(path: Path) -> dict[str, np.ndarray]:
    """Read every element of a file, as a structured array."""
    with path.open("rb") as file:
        header = _header(file)
        return {name: np.fromfile(file, dtype, count) for name, (count, dtype) in header.items()}


def read(path: Path) -> dict[str, np.ndarray]:
    """Read a file's points as `position`, `velocity`, `id` and whatever else it holds."""
    return grouped(read_elements(path)["vertex"])


def grouped(points: np.ndarray) -> dict[str, np.ndarray]:
    """Combine stored columns into vectors, which gives the form that `read` returns."""
    names = points.dtype.names or ()
    points = points[:0] if EMPTY in names else points
    arrays = {name: points[name] for name in names if name != EMPTY}
    for group, names in _GROUPS.items():
        if names[0] in arrays:
            arrays[group] = np.stack([arrays.pop(name) for name in names], axis=1)
    if "rotation" in arrays:
        arrays["rotation"] = arrays["rotation"] / np.float32(UNIT)
    arrays["id"] = np.arange(len(points))
    return arrays
